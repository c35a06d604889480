"""What leaving out one row does to f there, where that can be had without a solve."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.data import Data
from svmforms.problems import BoxQP, Logistic
from svmforms.problems.margin import MarginProblem
from svmforms.sensitivity.motion import Reshaped
from svmforms.sensitivity.of_box import is_plain_box, with_its_box
from svmforms.sensitivity.of_cone import as_cone, conditions, restated
from svmforms.solution import Solution
from svmforms.solvers.nearby import Nearby
from svmforms.solving import search
from svmforms.solving.box_answer import BoxAnswer
from svmforms.solving.cone_answer import ConeAnswer
from svmforms.solving.job import Job
from svmforms.statement.training import Training

TABLES = ("signs", "targets", "upper", "lower", "ridge")  # of a margin problem, by point


def without(training: Training, k: int) -> Data:
    """The data as it was given, with no weight on the k-th row that has any."""
    given = training.given
    weights, row = given.weights.copy(), training.rows[k]
    weights[row] = 0
    if given.classes is not None and not weights[given.y == given.y[row]].any():
        raise ValueError("Leaving out this row leaves its class empty. Each class needs two rows.")
    return replace(given, weights=weights)


class _ToRead(Training):
    """Data on which a statement is only read, so its kernel's values are never asked for."""

    has_origin = True


class Removal(ABC):
    """The full optimum, ready to lose any one row."""

    def __init__(self, training: Training, answer: Any) -> None:
        self.training, self.answer, self.form = training, answer, answer.statement.form

    @abstractmethod
    def change(self, k: int) -> tuple[str, float] | None:
        """The way and what f gains at the k-th row without it, or None if it takes a solve."""

    def _rest(self, k: int) -> Training:
        space = self.training.space
        if space.explicit:
            space = space.restrict(np.delete(np.arange(space.N), k))
        return _ToRead(without(self.training, k), space)


def removal_for(solution: Solution, training: Training) -> Removal | None:
    """The way that suits this formulation, if there is any."""
    job = Job(solution.formulation, training)
    answer = search.optimum(job, start=solution)
    if is_plain_box(answer):
        return _FromBox(training, answer)
    if isinstance(answer, BoxAnswer) and not training.space.explicit:
        return None  # a kernel is not factored just for this
    return _FromCone(training, as_cone(job, answer))


class _FromBox(Removal):
    answer: BoxAnswer

    @cached_property
    def qp(self) -> BoxQP:
        return with_its_box(self.answer.certificate)

    @cached_property
    def nearby(self) -> Nearby | None:
        usable = not (isinstance(self.qp, Logistic) or self.form.states_rule)
        return Nearby.of(self.qp, self.answer.certificate.point) if usable else None

    @cached_property
    def _rows_stand_alone(self) -> bool:
        """Whether it is a built-in in which no row's cost depends on the others, as by 1/N."""
        return self.answer.statement.trusted and self._restated(0) is self.qp

    @cached_property
    def _unique(self) -> bool:
        low, high = self.answer.interval
        return low == high

    def change(self, k: int) -> tuple[str, float] | None:
        old, (beta, _, b, values) = self.qp, self.answer.certificate.point
        qp = old if self._rows_stand_alone else self._restated(k)
        if qp is None:
            return None
        own = [k] if old.samples is None else np.flatnonzero(old.samples == k)
        if qp is old and self._unique and not (beta[own].any() or self._on_the_edge[k]):
            return "free", 0.0
        lo, hi = qp.lo.copy(), qp.hi.copy()
        lo[own] = hi[own] = 0
        found = self.nearby and self.nearby.solve(qp.plain(lo=lo, hi=hi))
        if not found:
            return None
        moved = (found.b - b).mean() if len(b) else 0.0
        return "path", float(found.values[k] - values[k] + moved)

    @cached_property
    def _on_the_edge(self) -> Array:
        """The points that may hold b in place without any multiplier."""
        zone, tolerance, _, _ = self.answer.places
        return np.maximum(zone.up, zone.down) >= -tolerance

    def _problem(self, k: int) -> MarginProblem | None:
        """The margin problem without the k-th point, if there is one with the same penalty."""
        if self.answer.statement.trusted:
            data = self.training.data
            rest = Data(np.empty((data.N - 1, 0)), np.delete(data.y, k), np.delete(data.weights, k))
            return self.form._lowering(rest).problem
        try:
            found = Job(self.form, self._rest(k)).box
        except ValueError:  # the solve will say why
            return None
        same = found and not (found.box.relaxed or np.any(found.box.prior != self.answer.box.prior))
        return found.box.problem if found and same else None

    def _restated(self, k: int) -> BoxQP | None:
        """The box without the k-th point, which keeps its rows as they were. If all do, ``qp``."""
        problem, full, old = self._problem(k), self.answer.box.problem, self.qp
        blocks, N = full.signs.shape
        if not problem or problem.signs.shape != (blocks, N - 1) or _kind(problem) != _kind(full):
            return None
        targets = problem.targets + problem.signs * (problem.offset - full.offset)
        problem, every = replace(problem, targets=targets), np.arange(blocks * N)
        tables: dict[str, Any] = {
            name: np.insert(_table(problem, name), k, _table(full, name)[:, k], 1)
            for name in TABLES
        }
        problem = replace(problem, **tables)
        same_rows = np.array_equal(every[problem.used], every[full.used])
        if not (same_rows and np.array_equal(problem.signs, full.signs)):
            return None
        qp = problem.on(self.answer.statement.training.space)
        if not _close(qp.d, old.d):
            return None
        changes = {name: getattr(qp, name) for name in ("t", "lo", "hi", "sums", "pull")}
        same = all(_close(new, getattr(old, name)) for name, new in changes.items())
        return old if same else old.plain(**changes)


def _close(new: Array, old: Array) -> bool:
    """Whether they differ by rounding at most."""
    return np.array_equal(new, old) or np.allclose(new, old, 1e-13, 1e-15 * np.abs(old).max())


def _kind(problem: MarginProblem) -> tuple[Any, ...]:
    constant = problem.b_price and problem.lam / problem.b_price
    return problem.loss, problem.total is None, bool(problem.b_price), constant


def _table(problem: MarginProblem, name: str) -> Array:
    return np.broadcast_to(getattr(problem, name), problem.signs.shape) * 1.0


class _FromCone(Removal):
    answer: ConeAnswer

    @cached_property
    def _optimum(self) -> tuple[Array, Array, Array, Array]:
        """ξ, z, the Lagrangian's gradient and the slack."""
        answer = self.answer.settled
        xi, z = answer.xi, answer.verdict.z
        return xi, z, *conditions(answer.reading.program, xi, z)[:2]

    @cached_property
    def _idle(self) -> Array:
        """The points that pull on no function, and are clear of every edge."""
        answer, N = self.answer.settled, self.answer.statement.training.data.N
        zone, tolerance, _, _ = answer.places
        clear = (np.maximum(zone.up, zone.down) < -tolerance) & np.all(np.equal(*answer.interval))
        return clear & ~answer.pulls.reshape(-1, N).any(axis=0)

    def change(self, k: int) -> tuple[str, float] | None:
        """Nothing changes if the other rows' KKT conditions hold as they did."""
        if not self._idle[k]:
            return None
        reading, (xi, z, gradient, s) = self.answer.reading, self._optimum
        try:
            rest = restated(reading, self.form, self._rest(k))
        except (ValueError, Reshaped):  # the solve will say why
            return None
        rows, columns = (owner != k for owner in reading.owners)
        same_shape = rest.program.A.shape == (rows.sum(), columns.sum())
        if not same_shape or _kernels(rest) != _kernels(reading):
            return None
        new = conditions(rest.program, xi[columns], z[rows])[:2]
        pairs = zip(new, (gradient[columns], s[rows]), strict=True)
        same = all(np.allclose(a, b, 1e-11, 1e-11 * np.abs(b).max(initial=0)) for a, b in pairs)
        return ("free", 0.0) if same else None


def _kernels(reading: Any) -> list[Any]:
    return [f.training.space.kernel for f in reading.statement.functions]
