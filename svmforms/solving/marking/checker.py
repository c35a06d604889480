"""The KKT report of a candidate, with what it leaves out filled in."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from svmforms.arrays import EPS
from svmforms.certificate import KKTReport, Residual, relative_gap
from svmforms.certificate.report import DUAL, PRIMAL
from svmforms.data.copies import row_ids
from svmforms.errors import NotCertifiedError, NotSeparableError, ParameterRangeError
from svmforms.solving import search
from svmforms.solving.answer import Answer, Problem
from svmforms.solving.job import Job
from svmforms.solving.marking.candidate import Candidate, no_such_multiplier
from svmforms.solving.results import by_given_rows

NO_OPTIMUM = (NotCertifiedError, NotSeparableError, ParameterRangeError)


class Checker:
    """Judges candidates that give the same things as ``first``, in the form that suits them."""

    def __init__(
        self, job: Job, first: Candidate, tol: float, strays: tuple[Residual, ...]
    ) -> None:
        self.job, self.tol, self.strays, given = job, tol, strays, first.multipliers
        self.boxed = bool(job.box and job.box.takes(given) and job.box.box.implies(given))
        self.cone = None if self.boxed else job.cone(smooth=False)
        self.problem: Problem = self.cone or job.box  # type: ignore[assignment]
        if self.cone and (unknown := given.keys() - job.statement.program.constraints.keys()):
            raise no_such_multiplier(job, unknown.pop())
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

    def answer(self, candidate: Candidate) -> Answer:
        """The candidate with the rest filled in."""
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
            unrounded = self.answer(candidate._replace(b=None))
            close = np.isclose(unrounded.functions[0].b, candidate.b, 4 * EPS, 0)
            if close and (report := self.report(candidate, unrounded)):
                return report
        try:
            best = self.optimum
        except NO_OPTIMUM:
            return None
        if _is_rounded(candidate, best.settled):
            return self.report(candidate, best.settled)
        w = candidate.w
        formed = w is None and self.formed and self.job.training.space.explicit
        return self.report(candidate._replace(w=best.values["w"])) if formed else None

    def report(self, candidate: Candidate, answer: Answer | None = None) -> KKTReport:
        with np.errstate(all="ignore"):
            answer = (answer or self.answer(candidate)).sharpened(self.tol)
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
