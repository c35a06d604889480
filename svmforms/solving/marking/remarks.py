"""What a marker would write beside a wrong answer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svmforms.certificate import KKTReport
from svmforms.display import listed
from svmforms.lagrangian import notation
from svmforms.problems import Budgeted
from svmforms.problems.lowerings import TUBE
from svmforms.solving.answer import Answer
from svmforms.solving.box_answer import BoxAnswer
from svmforms.solving.marking.candidate import Candidate
from svmforms.spaces import FeatureSpace


def verdict(parts: Iterable[str], wrong: Sequence[str]) -> str:
    """As in "w is right; b is not"."""

    def are(names: Sequence[str]) -> str:
        *first, last = (notation.name(name).text for name in names)
        return f"{', '.join(first)} and {last} are" if first else f"{last} is"

    right = [name for name in parts if name not in wrong]
    return f"{are(right)} right; {are(wrong)} not" if right else f"{are(wrong)} not right"


def reason(candidate: Candidate, answer: Answer, report: KKTReport) -> str | None:
    """The plainest failure in the candidate's report, with its numbers if the dual is a box."""
    if not report.failed:
        return None
    # A failure that is small beside the worst may be only the rounding of a wrong part.
    worst = min(1.0, max(condition.residual for condition in report.conditions))
    report = replace(report, tol=max(report.tol, worst / 5))
    if isinstance(answer, BoxAnswer) and (found := _in_numbers(candidate, answer, report)):
        return found
    part = next(p for c in report.conditions for p in c.parts if not p.largest <= report.tol)
    where = f" at {part.over} {listed(part.failing(report.tol).tolist())}" if part.over else ""
    return f"“{part.formula}” fails{where}"


def _number(value: Any) -> str:
    return f"{float(value) + 0.0:.6g}".replace("-", "−", int(value < 0))


def _in_numbers(candidate: Candidate, answer: BoxAnswer, report: KKTReport) -> str | None:
    problem, training = answer.box.problem, answer.statement.training
    textbook = answer.statement.trusted or candidate.multipliers.keys() <= set(TUBE)
    usual = training.data.task in ("classification", "regression") and textbook
    if not usual or problem.budget is not None or problem.penalty == "l1":
        return None
    rows = _Rows(answer, bool(candidate.multipliers))
    if len(worst := report.dual_feasibility.worst):
        return rows.out_of_bounds(worst[0])
    if not report.dual_feasibility:
        return rows.unbalanced(report.tol)
    if len(worst := report.primal_feasibility.worst):
        return rows.misplaced(worst[0], infeasible=True)
    if not (rows.given or report.stationarity or isinstance(answer.certificate.problem, Budgeted)):
        own, best = map(_number, answer.objectives)
        return f"the objective is {own}, and it can be {best}"
    space, (beta, w, _, _) = training.space, answer.certificate.point
    if rows.given and candidate.w is not None and isinstance(space, FeatureSpace):
        v = answer.certificate.problem.combine(beta)
        if not np.allclose(v, w, 0, report.tol * np.abs(v).max()):
            v = np.where(np.abs(v) > 1e-12 * np.abs(w).max(), v, 0)
            gives, has = (listed(each, show=_number) for each in (v, w))
            return f"the multipliers give w = ({gives}), and not ({has})"
    if len(worst := report.complementary_slackness.worst) and not np.any(problem.ridge):
        return rows.misplaced(worst[0], infeasible=False)
    return None


class _Rows:
    """A candidate's α, and how far each row falls short, as tables of shape (blocks, N)."""

    def __init__(self, answer: BoxAnswer, given: bool) -> None:
        self.answer, self.given, self.problem = answer, given, answer.box.problem
        problem, (beta, _, b, values) = self.problem, answer.certificate.point
        self.data, tables = answer.box.data, np.zeros((2, problem.signs.size))
        tables[:, problem.used] = problem.lam * beta, answer.certificate.box.residuals(values, b)
        self.alpha, self.short = problem.signs * tables.reshape(2, *problem.signs.shape)
        self.lower, self.upper = (
            np.broadcast_to(end, problem.signs.shape) for end in (problem.lower, problem.upper)
        )
        self.tube = self.data.task == "regression"

    def _point(self, row: int) -> int | None:
        rows = self.answer.statement.training.rows
        return int(np.searchsorted(rows, row)) if row in rows else None

    def _symbol(self, at: tuple[int, int]) -> str:
        return "α*" if self.tube and self.problem.signs[at] > 0 else "α"

    def out_of_bounds(self, row: int) -> str:
        if (k := self._point(row)) is None:
            return f"row {row} has no weight, so its multiplier must be 0"
        at = int(np.maximum(self.lower - self.alpha, self.alpha - self.upper)[:, k].argmax()), k
        alpha, low, high = self.alpha[at], self.lower[at], self.upper[at]
        limit = f"below {_number(low)}" if alpha < low else f"above its cap of {_number(high)}"
        return f"row {row} has {self._symbol(at)} = {_number(alpha)}, which is {limit}"

    def unbalanced(self, tol: float) -> str:
        problem, alpha = self.problem, self.alpha
        name, total, due = "Σ α y", (problem.signs * alpha).sum(), problem.balance
        name = "Σ (α* − α)" if self.tube else name
        if problem.total is not None and abs(total - due) <= tol * np.abs(alpha).sum():
            name, total, due = "Σ (α* + α)" if self.tube else "Σ α", alpha.sum(), problem.total
        return f"{name} is {_number(total)}, and must be {_number(due)}"

    def misplaced(self, row: int, infeasible: bool) -> str:
        k = self._point(row)
        assert k is not None
        floored, capped = self.alpha <= self.lower, self.alpha >= self.upper
        contradiction = np.where(self.short > 0, self.short * ~capped, -self.short * ~floored)
        at = int(contradiction[:, k].argmax()), k
        y, f, short = self.data.y[k], self.answer.values["f"][k], self.short[at]
        name, value, due = "y·f", y * f, y * f + short
        if self.tube:
            name, value = ("y − f", y - f) if self.problem.signs[at] > 0 else ("f − y", f - y)
            due = value - short
        one_sided = infeasible or floored[at] or capped[at]
        way = "at least" if (short > 0) != self.tube else "at most"
        noise = 1e-12 * max(abs(y), abs(f), abs(short))
        value, due = (_number(each * (abs(each) > noise)) for each in (value, due))
        since = f", since its {self._symbol(at)} is {_number(self.alpha[at])}"
        return (
            f"row {row} has {name} = {value}, and needs {way if one_sided else 'exactly'} {due}"
            + since * (self.given and not infeasible)
        )
