"""Checking somebody's own candidate for the optimum."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.certificate import KKTReport, Residual, relative_gap
from svmforms.certificate.report import DUAL, PRIMAL
from svmforms.data import read_numbers
from svmforms.data.copies import row_ids
from svmforms.errors import NotCertifiedError, NotSeparableError, ParameterRangeError, require
from svmforms.internals.of_cvxpy import kind_of
from svmforms.problems.lowerings import TUBE
from svmforms.solvers import policy
from svmforms.solving import search
from svmforms.solving.answer import Answer, Problem
from svmforms.solving.job import Job
from svmforms.solving.results import by_given_rows
from svmforms.statement.reader import LINEAR_CONSTRAINTS

ROUNDED = 1e-2  # the residuals that an answer written with three digits leaves
LARGEST = 1e300  # entry of a candidate. A thin margin's α can be far beyond what data may hold.


class Candidate(NamedTuple):
    """What the user gave, in the formulation's own units, on the rows of positive weight."""

    w: Array | None
    b: Any
    multipliers: dict[str, Array]

    def times(self, k: float) -> Candidate:
        """With w and b multiplied by k."""
        w, b = (None if part is None else k * part for part in (self.w, self.b))
        return self._replace(w=w, b=b)


def check_candidate(
    job: Job, w: Any, b: Any, multipliers: Mapping[str, Any], tol: float, hints: bool = True
) -> KKTReport:
    """The KKT report for (w, b), or some multipliers, or both.

    With ``hints``, the notes say which slip on paper would explain a failure.
    """
    require("tol", tol)
    given = {name: value for name, value in multipliers.items() if value is not None}
    if w is None and not given:
        names = list(job.statement.program.constraints) or ["alpha"]
        raise ValueError(f"Pass a candidate: w and b, or multipliers from {names}, or both.")
    if job.box and job.form.task == "regression" and given and given.keys() < set(TUBE):
        raise ValueError("Pass both alpha_star and alpha, since f depends on their difference.")
    read = {name: _read_multiplier(job, name, value) for name, value in given.items()}
    given = job.statement.program.scattered({name: value for name, (value, _) in read.items()})
    candidate = Candidate(*read_function(job, w, b), given)
    checker = _Checker(job, candidate, tol, tuple(r for _, r in read.values() if r is not None))
    report, notes = checker.report(candidate), checker.notes
    if hints and not report.ok and (report.dual_feasibility or not checker.boxed):
        report = checker.but_for_rounding(candidate) or report
    if hints and not report.ok and policy.hinted(job.training.space, checker.boxed):
        slips = (slip for slip, mended in checker.slips(candidate) if checker.report(mended).ok)
        notes += list(filter(None, [next(slips, None)]))
        if tol < ROUNDED and not replace(report, tol=ROUNDED).failed:
            notes.append(
                f"All hold to tol={ROUNDED}. If the numbers are rounded, give more digits."
            )
    if report.failed and report.gap is not None and report.gap <= tol:
        notes.append("The gap is small because it is that of a rescaled or repaired candidate.")
    return replace(report, notes=tuple(notes))


class _Checker:
    """Judges candidates that give the same things as ``first``, in the form that suits them."""

    def __init__(
        self, job: Job, first: Candidate, tol: float, strays: tuple[Residual, ...]
    ) -> None:
        self.job, self.tol, self.strays, given = job, tol, strays, first.multipliers
        self.boxed = bool(job.box and job.box.takes(given) and job.box.box.implies(given))
        self.cone = None if self.boxed else job.cone(smooth=False)
        self.problem: Problem = self.cone or job.box  # type: ignore[assignment]
        if self.cone and (unknown := given.keys() - job.statement.program.constraints.keys()):
            raise _no_such_multiplier(job, unknown.pop())
        # An optimal w satisfies the conditions with any optimal α, and the other way round.
        self.formed = bool(job.box and self.boxed and job.box.box.problem.penalty == "l2")
        self.notes = [] if given else ["α was not given, so an optimal one stands in for it."]
        if first.w is None:
            how = "it is formed from α" if self.formed else "an optimal one stands in for it"
            self.notes.append(f"w was not given, so {how}.")
        if first.b is None:
            self.notes.append("b was not given, so the best one for this w is used.")
        if not self.boxed:
            self.notes.append(
                "Whatever else was not given takes its best value for this candidate."
            )

    @cached_property
    def optimum(self) -> Answer:
        return search.optimum(self.job, self.cone)

    def _answer(self, candidate: Candidate) -> Answer:
        w, b, given = candidate
        variables = {name: value for name, value in {"w": w, "b": b}.items() if value is not None}
        if not self.boxed:
            return self.problem.candidate(variables, given, self.optimum)
        if w is None and not self.formed:
            variables["w"] = self.optimum.values["w"]
        if not given:
            given = dict(self.optimum.details().losses) | dict(self.optimum.multipliers)
        return self.problem.candidate(variables, given)

    def but_for_rounding(self, candidate: Candidate) -> KKTReport | None:
        """Another report, which is ok if only its rounding to float64 makes the candidate fail.

        With large features or multipliers, rounding α can move the w that it gives a long way.
        """
        if self.boxed and candidate.b is not None:
            unrounded = self._answer(candidate._replace(b=None))
            close = np.isclose(unrounded.functions[0].b, candidate.b, 4 * EPS, 0)
            if close and (report := self.report(candidate, unrounded)):
                return report
        try:
            best = self.optimum
        except (NotCertifiedError, NotSeparableError, ParameterRangeError):
            return None
        if _is_rounded(candidate, best.settled):
            return self.report(candidate, best.settled)
        w = candidate.w
        formed = w is None and self.formed and self.job.training.space.explicit
        return self.report(candidate._replace(w=best.values["w"])) if formed else None

    def report(self, candidate: Candidate, answer: Answer | None = None) -> KKTReport:
        with np.errstate(all="ignore"):
            answer = (answer or self._answer(candidate)).sharpened(self.tol)
            residuals = by_given_rows(self.job.training, answer.residuals())
            residuals += self.strays + tuple(self._scales(candidate))
            gap = relative_gap(*answer.objectives) if answer.proved else None
        return KKTReport(residuals, gap, self.tol)

    def _scales(self, candidate: Candidate) -> Iterator[Residual]:
        """The budget form's conditions, which its box rescales away."""
        budget = self.job.box.box.problem.budget if self.job.box and self.boxed else None
        if budget is not None and candidate.multipliers:
            alpha = candidate.multipliers["alpha"]
            mu = (alpha / self.job.training.data.weights).max()
            off = abs(alpha.sum() - 1 - mu * budget) / max(alpha.sum(), 1)
            yield Residual(DUAL, "Σ α = 1 + μB", np.array([off]))
        if budget is not None and candidate.w is not None:
            yield Residual(PRIMAL, "‖w‖ = 1", np.abs([np.linalg.norm(candidate.w) - 1]))

    def slips(self, candidate: Candidate) -> Iterator[tuple[str, Candidate]]:
        """The mistakes that are often made on paper, each with the candidate that undoes it."""
        (w, b, given), classes = candidate, self.job.training.given.classes

        def with_alpha(change: Any) -> Candidate:
            return candidate._replace(multipliers={n: change(v) for n, v in given.items()})

        if np.any(b):
            yield "It is optimal with −b for b: here f = w·x + b.", candidate._replace(b=-b)
        if self.job.training.given.task == "classification" and classes is not None:
            second = f"y = +1 is the class {classes[1]}"
            yield (
                f"It is optimal with the signs of w and b reversed: here {second}.",
                candidate.times(-1),
            )
        if given:
            yield (
                "It is optimal with |α| for α: here α does not carry y's sign.",
                with_alpha(np.abs),
            )
            for k in 2.0, 0.5:
                slip = f"It is optimal with α times {k:g}: check the ½ before ‖w‖²."
                yield slip, with_alpha(lambda alpha, k=k: k * alpha)
        if w is not None and w.any():
            right = self._answer(candidate._replace(w=None, b=None)).values["w"]
            k = float(np.linalg.norm(right) / np.linalg.norm(w))
            yield f"The boundary is right, but w and b need the factor {k:.6g}.", candidate.times(k)


def _is_rounded(candidate: Candidate, answer: Answer) -> bool:
    """Whether what was given is the answer in float64, but for how equal rows share their α."""
    f, known = answer.functions[0], dict(answer.details().losses) | dict(answer.multipliers)
    data = answer.statement.training.data
    pairs: list[Any] = [(candidate.w, f.w), (candidate.b, f.b)]
    copies = np.unique(np.c_[row_ids(data.X), data.y], axis=0, return_inverse=True)[1].ravel()
    for name, value in candidate.multipliers.items():
        pair = value, known.get(name, np.nan * value)
        by_point = value.shape == copies.shape
        pairs.append([np.bincount(copies, each) for each in pair] if by_point else pair)
    return all(own is None or np.allclose(own, value, 16 * EPS, 0) for own, value in pairs)


def _entries(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    """An array of this shape, or of its size if that is a vector's."""
    if len(shape) == 2 and np.shape(value) != shape:
        raise ValueError(f"{name} must have the shape {shape}, but it has {np.shape(value)}.")
    return read_numbers(np.ravel(value), name, int(np.prod(shape)), LARGEST).reshape(shape)


def read_function(job: Job, w: Any, b: Any) -> tuple[Array | None, Any]:
    """A candidate's w and b as arrays of the statement's shapes, where they are given."""
    f, kernel = job.statement.functions[0], job.training.space.kernel
    if w is not None and not kernel.explicit:
        raise ValueError(f"With {kernel!r} the features are not explicit. Pass alpha, not w.")
    if w is not None and f.w.ndim == 1 and np.size(w) != f.w.size:
        raise ValueError(f"w has {np.size(w)} entries, but there are {f.w.size} features.")
    if b is not None and np.size(b) != f.b.size:
        wanted = f"have one entry for each of {f.b.size} classes" if f.b.shape else "be one number"
        raise ValueError(f"b must {wanted}, but it has {np.size(b)} entries.")
    w, b = (
        None if value is None else _entries(value, v.name(), v.shape)
        for value, v in ((w, f.w), (b, f.b))
    )
    return w, b


def _no_such_multiplier(job: Job, name: str) -> ValueError:
    names = list(job.statement.program.gathered(dict.fromkeys(job.statement.program.constraints)))
    return ValueError(
        f"{job.statement.owner} has no equation or inequality named {name!r}. Pass "
        f"multipliers={{name: values}} with names from {names}."
    )


def _read_multiplier(job: Job, name: str, value: Any) -> tuple[Array, Residual | None]:
    """The multiplier's entries, and how far it is from zero on the rows without weight."""
    training, program = job.training, job.statement.program
    linear = {n: c for n, c in program.constraints.items() if kind_of(c) in LINEAR_CONSTRAINTS}
    blanks = program.gathered({n: np.broadcast_to(0.0, c.shape) for n, c in linear.items()})
    if name not in blanks and (name not in TUBE or name in program.constraints):
        raise _no_such_multiplier(job, name)
    shape = blanks[name].shape if name in blanks else (training.data.N,)
    by_point = shape[:1] == (training.data.N,) and np.shape(value)[:1] != shape[:1]
    if training.data is training.given or not by_point:
        return _entries(value, name, shape), None
    table = _entries(value, name, (training.given.N, *shape[1:]))
    largest = np.abs(table).reshape(len(table), -1).max(axis=1)
    stray = largest * (training.given.weights == 0) / (largest.max() or 1.0)
    formula = f"{'α' if name == 'alpha' else name} = 0 where the weight is 0"
    return table[training.rows], Residual(DUAL, formula, stray, "rows")
