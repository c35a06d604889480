"""Homework: a small problem for each seed, whose answer is unique and in small fractions.

A few random points are solved again and again, until the answer is simple. Points that are clear of
the margin are then added, which changes nothing in it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np

from svmforms.arrays import Array, frozen
from svmforms.certificate import KKTReport
from svmforms.errors import NotCertifiedError, NotSeparableError, ParameterRangeError
from svmforms.formulations.base import Formulation, require_formulation
from svmforms.formulations.hard_margin import HardMargin
from svmforms.lagrangian.notation import commas, name, sentence, words
from svmforms.lagrangian.pages import Section
from svmforms.rational import ExactSolution
from svmforms.solution import Solution
from svmforms.teaching.sheets import Sheet, data_table
from svmforms.teaching.worked import MOST_POINTS, Worked, worked

DRAWS = 600  # before it gives up
SMALL, PATIENCE = 12, 40  # the denominator to aim for, and the draws after which it doubles
IDLE = 50  # the denominator that is as bad as a soft margin with no slack
LARGEST = 1000  # denominator that is ever accepted
MOST_FEATURES = 3


@dataclass(frozen=True, eq=False, repr=False)
class Exercise(Sheet):
    """A problem with its key. It shows as the question alone, and ``latex()`` gives that source."""

    formulation: Formulation
    X: Array
    y: Array
    answer: ExactSolution

    def worked(self) -> Worked:
        """The worked solution."""
        return worked(self.formulation, self.X, self.y)

    def check(self, **answer: Any) -> KKTReport:
        """Mark an answer: ``w``, ``b``, ``alpha`` and ``decimals``, as for ``form.check``."""
        return self.formulation.check(self.X, self.y, **answer)

    def _sections(self) -> list[Section]:
        wanted = ["w"] * (self.answer.weights is not None) + ["b"]
        wanted += [key for key in ("alpha_star", "alpha") if key in self.answer.multipliers]
        task = sentence("Find ", commas(list(map(name, wanted))), " for ")
        heading = sentence(task, words(f"{self.formulation!r} on these points."))
        return [data_table(heading, range(len(self.y)), self.X.tolist(), self.y.tolist())]


def exercise(
    form: Formulation,
    seed: int = 0,
    *,
    n_points: int = 6,
    n_features: int | None = None,
    degenerate: bool = False,
) -> Exercise:
    """A problem with whole coordinates, and with unique w, b and α in small fractions.

    Some point violates a soft margin or a tube, unless C is too large for that in small fractions.

    Parameters
    ----------
    form
        The formulation, with its parameters as the students get them. It needs ``exact()``.
    seed
        A whole number, such as a student's. The same seed gives the same problem.
    n_points
        From 4 to 20. Only a few of them are support vectors.
    n_features
        From 1 to 3. By default it is 2, or 1 in a regression that is not degenerate.
    degenerate
        Whether some point lies on the margin with its multiplier at a bound. By default none does.
    """
    require_formulation(form, "exercise")
    if form.task not in ("classification", "regression") or form.kernel.precomputed:
        raise ValueError(f"An exercise needs two classes or one target, and points: not {form!r}.")
    usual = 1 if form.task == "regression" and not degenerate else 2
    n = usual if n_features is None else n_features
    _require_whole("seed", seed, 0, math.inf)
    _require_whole("n_points", n_points, 4, MOST_POINTS)
    _require_whole("n_features", n, 1, MOST_FEATURES)
    rng, cores = np.random.default_rng(seed), []
    for draw, core in enumerate(_cores(form, rng, n_points, n, degenerate)):
        cores += [(_rank(core), draw, core)] if core else []
        while cores and min(cores)[0] <= min(SMALL * 2 ** (draw / PATIENCE), LARGEST):
            cores.remove(simplest := min(cores))
            if answer := _completed(simplest[2], rng, n_points, degenerate):
                X, y = (frozen(part.astype(int)) for part in (answer.data.X, answer.data.y))
                return Exercise(form, X, y, answer)
    raise ValueError(
        f"None of {DRAWS} problems for {form!r} has a unique answer with denominators up to "
        f"{LARGEST}. Try rounder parameters such as C = 1, a lower degree, or other n_features."
    )


def _require_whole(label: str, value: Any, least: int, most: float) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        span = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
        raise ValueError(f"{label} must be a whole number {span}, but it is {value!r}.")


def _solved(form: Formulation, X: Array, y: Array) -> Solution | None:
    try:
        return form.solve(X, y, progress=False)
    except (NotSeparableError, ParameterRangeError, NotCertifiedError):
        return None


def _cores(
    form: Formulation, rng: Any, most: int, n: int, degenerate: bool
) -> Iterator[Solution | None]:
    """The solutions on a few distinct points, with None for each that teaches nothing."""
    tested = False
    for draw in range(DRAWS):
        # Later draws spread wider, as a small C needs if any multiplier is to stay below it. They
        # also have more points, since none can be added where the costs depend on N.
        bold = draw // PATIENCE
        reach = (3 if form.kernel.explicit or n == 1 else 1) + rng.integers(2 + bold)
        X = rng.permutation(_grid(-reach, reach, n))[: min(rng.integers(3, 5 + bold), most)]
        N = len(X)
        y = rng.permutation([-1, 1, *rng.choice([-1, 1], N - 2)])
        core = _solved(form, X, rng.integers(-3, 6, N) if form.task == "regression" else y)
        if core and not tested:
            tested = bool(core.exact())  # which says why, if this formulation has no fractions
        yield core if core and _is_instructive(core, degenerate) else None


def _grid(low: Any, high: Any, n: int) -> Array:
    """Every point with whole coordinates in a box."""
    low, high = np.broadcast_to(low, n), np.broadcast_to(high, n)
    return np.indices((high - low + 1).astype(int)).reshape(n, -1).T + low


def _is_instructive(solution: Solution, degenerate: bool) -> bool:
    """Whether b is unique, f varies, and no point is degenerate that shouldn't be."""
    low, high = solution.b_interval
    # Two support vectors are too easy, but a third may leave no room for α to be unique.
    cramped = degenerate or (solution.formulation.kernel.explicit and solution.n_features == 1)
    varies = np.ptp(solution.fitted) > 1e-6 and len(solution.support) >= (2 if cramped else 3)
    return bool(low == high and varies and (degenerate or not len(solution.categories.degenerate)))


def _rank(core: Solution) -> float:
    """Its denominator. A soft margin that nothing violates is taken only if there is no better."""
    idle = not (len(core.categories.violating) or isinstance(core.formulation, HardMargin))
    return max(_denominator(core), IDLE * idle)


def _denominator(solution: Solution) -> float:
    """The largest denominator in the answer, or infinity."""
    values = [solution.b, *solution.dual_coef, *solution.variables.get("w", ())]
    near = [Fraction(value).limit_denominator(LARGEST) for value in values]
    exactly = np.allclose(np.array(near, dtype=float), values, 0, 1e-10)
    return max(each.denominator for each in near) if exactly else math.inf


def _completed(core: Solution, rng: Any, N: int, degenerate: bool) -> ExactSolution | None:
    """The answer with N points, if it is unique and as simple as the core's."""
    found = _solved(core.formulation, *_filled(core, rng, N, degenerate))
    if not (found and _is_instructive(found, degenerate)) or _denominator(found) > _denominator(
        core
    ):
        return None
    answer, asked = found.exact(), (found.data.N, len(found.categories.degenerate) > 0)
    return answer if asked == (N, degenerate) and not answer.several_alphas else None


def _filled(core: Solution, rng: Any, N: int, degenerate: bool) -> tuple[Array, Array]:
    """The core's points, and others near them that bear no load, in a random order."""
    X, y = core.data.X, core.data.y
    spare = 2 if X.shape[1] > 1 else N
    others = rng.permutation(_grid(X.min(axis=0) - spare, X.max(axis=0) + spare, X.shape[1]))
    others = others[~(others[:, None] == X).all(axis=2).any(axis=1)]
    f = core.decision_function(others)
    if core.data.task == "regression":
        labels = np.round(f + rng.uniform(-1, 1, len(f)) * core.level)
        room = core.level - np.abs(labels - f)
    else:
        labels, room = np.sign(f), np.abs(f) - core.level
    on, clear = np.flatnonzero(np.abs(room) < 1e-9), np.flatnonzero(room > 1e-9)
    chosen = np.r_[on[: int(degenerate and not len(core.categories.degenerate))], clear][
        : N - len(y)
    ]
    order = rng.permutation(len(y) + len(chosen))
    return np.r_[X, others[chosen]][order], np.r_[y, labels[chosen]][order]
