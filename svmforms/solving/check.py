"""Checking somebody's own candidate for the optimum."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from svmforms.arrays import usual_size
from svmforms.certificate import KKTReport
from svmforms.errors import require
from svmforms.problems import Budgeted
from svmforms.rational.reading import NotRationalError, fraction
from svmforms.solvers import policy
from svmforms.solving import search
from svmforms.solving.box_answer import BoxAnswer
from svmforms.solving.cone_answer import ConeAnswer
from svmforms.solving.job import Job
from svmforms.solving.marking import remarks
from svmforms.solving.marking.candidate import PRIMAL_PARTS, Candidate, read_candidate
from svmforms.solving.marking.checker import NO_OPTIMUM, Checker
from svmforms.solving.marking.optima import BoxOptima, ConeOptima, Optima, Span, Written, fits
from svmforms.solving.marking.slips import Slips

MOST_DECIMALS = 8  # the optimum's own digits must be far surer than the last of these
BY_HAND = range(2, 7)  # the decimals of an answer that looks rounded. With fewer it looks exact.
CLOSE = 0.02  # the residuals that a solver's own tolerance may leave


@np.errstate(all="ignore")  # a wild candidate's overflow only makes it fail
def check_candidate(
    job: Job,
    w: Any,
    b: Any,
    multipliers: Mapping[str, Any],
    tol: float,
    hints: bool = True,
    decimals: int | None = None,
) -> KKTReport:
    """The KKT report for (w, b), or some multipliers, or both.

    With ``hints``, the notes say what is wrong, and which slip would explain it.
    """
    require("tol", tol)
    if decimals is not None and not (
        isinstance(decimals, Integral) and 0 <= decimals <= MOST_DECIMALS
    ):
        raise ValueError(
            f"decimals must be a whole number from 0 to {MOST_DECIMALS}, but it is {decimals!r}. "
            f"For an answer that is not rounded, leave it out."
        )
    candidate, strays = read_candidate(job, w, b, multipliers)
    checker = Checker(job, candidate, tol, strays)
    report = checker.report(candidate)
    if decimals is not None:
        report = _Marker(checker, candidate, report, decimals).marked()
    elif hints and not report.ok:
        if report.dual_feasibility or not checker.boxed:
            report = checker.but_for_rounding(candidate) or report
        if not report.ok and policy.hinted(job.training.space, checker.boxed):
            with suppress(*NO_OPTIMUM):
                report = _Marker(checker, candidate, report, None).marked()
    return replace(report, notes=(*report.notes, *checker.notes, *_small_gap(checker, report)))


def _small_gap(checker: Checker, report: KKTReport) -> list[str]:
    """Why a candidate that fails proves a small gap, if that is the gap of another."""
    box = checker.job.box
    if not (box and checker.boxed and report.failed and (report.gap or 0) <= report.tol):
        return []
    if not report.dual_feasibility:
        return ["The gap is small because α was made feasible for it."]
    rescaled = isinstance(box.qp, Budgeted) and report.gap is not None
    return ["The gap is small because w and b were rescaled for it."] * rescaled


class _Marker:
    """Compares a candidate, whose plain ``report`` this is, with every optimum."""

    def __init__(
        self, checker: Checker, candidate: Candidate, report: KKTReport, decimals: int | None
    ) -> None:
        self.checker, self.job, self.parts = checker, checker.job, candidate.parts
        self.report, self.decimals = report, decimals

    @cached_property
    def optima(self) -> Optima:
        best = self.checker.optimum
        if isinstance(best, BoxAnswer):
            if best.box.problem.penalty == "l2" and best.box.problem.budget is None:
                return BoxOptima(best)
            best = search.optimum(self.job, self.job.cone(smooth=False))
        assert isinstance(best, ConeAnswer)
        return ConeOptima(best)

    def marked(self) -> KKTReport:
        """The report with the marker's notes. A rounded part that is right is made exact in it."""
        decimals = self._apparent_decimals() if self.decimals is None else self.decimals
        if decimals is None:
            written = self._within(self.report.tol)
        else:
            written = {name: Span.rounding_to(v, decimals) for name, v in self.parts.items()}
        wrong, mended = self._compared(written)
        if self.decimals is None and not wrong:
            rounded = f"It is right when rounded to {decimals} decimals. Pass decimals={decimals}."
            notes = [rounded] if decimals and not self._strays else self._close()
            return replace(self.report, notes=tuple(notes))
        answer = self.checker.answer(mended) if wrong else self.checker.optimum.settled
        report = self.checker.report(mended, answer)
        why = remarks.reason(mended, answer, report)
        if wrong:
            remark = remarks.verdict(self.parts, wrong) + (f": {why}." if why else ".")
            notes = self._notes(written, wrong, remark)
        else:
            notes = [f"{why}." if why else "The figures are those of the optimum before rounding."]
        shown = self.report if self.decimals is None else report
        return replace(shown, notes=tuple(notes), wrong=wrong, decimals=self.decimals)

    @property
    def _strays(self) -> bool:
        return any(stray.largest > self.report.tol for stray in self.checker.strays)

    def _compared(self, written: Written) -> tuple[tuple[str, ...], Candidate]:
        """The parts that are wrong, and the candidate with the exact values of the others."""
        function = [name for name in written if name in PRIMAL_PARTS]
        multipliers = [name for name in written if name not in function]
        right: dict[str, Span] = {}
        for names in filter(None, [*([name] for name in function), multipliers]):
            more = right | {name: written[name] for name in names}
            right = more if fits(self.optima, more) else right
        exact = self.optima.nearest(right)
        mended = Candidate.of(self.parts | {name: exact[name] for name in right})
        return tuple(name for name in written if name not in right), mended

    def _notes(self, written: Written, wrong: tuple[str, ...], remark: str) -> list[str]:
        if not policy.hinted(self.job.training.space, self.checker.boxed):
            return [remark]
        slips = Slips(self.job, self.optima)
        if named := slips.named(written):
            return [remark, *named]
        if not self._by_machine or (wrong == ("b",) and len(written) > 1):
            return [remark, *self._close()]
        return self._close() or [remark, *slips.named(self._within(CLOSE / 2))]

    def _close(self) -> list[str]:
        """What to tell the author of an answer that nearly holds."""
        worst = max(condition.residual for condition in self.report.conditions)
        if not worst <= CLOSE or (self.decimals is not None and not self._by_machine):
            return []
        holds = f"the conditions hold to {worst:.1e}"
        if not self._by_machine:
            return [f"It is close: {holds}. If its numbers are rounded, pass decimals."]
        return [
            f"It is what a correct solver gives when it stops at its own tolerance: {holds}. "
            f"Tighten that tolerance to get closer."
        ]

    def _within(self, share: float) -> Written:
        """Each part to within a share of its size. That of w or b is at least what makes f."""
        f, lengths = usual_size(self.checker.optimum.values["f"]), self.job.training.space.lengths
        least = {"b": f, "w": f / (lengths.max() or 1.0)}
        sizes = {
            name: np.abs(value).max(initial=least.get(name, 0))
            for name, value in self.parts.items()
        }
        return {name: Span(v, share * (sizes[name] or 1.0)) for name, v in self.parts.items()}

    @property
    def _numbers(self) -> Any:
        return np.concatenate([value.ravel() for value in self.parts.values()])

    def _apparent_decimals(self) -> int | None:
        """How many decimals the answer has, if it looks rounded."""
        numbers = self._numbers
        places = (d for d in range(BY_HAND.stop) if (np.round(numbers, d) == numbers).all())
        found = next(places, None)
        return found if found in BY_HAND else None

    @cached_property
    def _by_machine(self) -> bool:
        """Whether it has a number that nobody would write down."""
        try:
            for number in np.unique(self._numbers):
                fraction(number, "the candidate")
        except NotRationalError:
            return True
        return False
