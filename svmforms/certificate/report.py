"""The KKT report: four conditions, each with a residual, a verdict and its worst points."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmforms.arrays import Array
from svmforms.display import Table, Tabular, listed

PRIMAL = "primal feasibility"
DUAL = "dual feasibility"
STATIONARITY = "stationarity"
SLACKNESS = "complementary slackness"
DEFAULT_TOL = 1e-6
UNPROVED = "These figures are residuals. They prove no bound on the optimal value."


@dataclass(frozen=True, eq=False)
class Residual:
    """How far one formula of a condition is from holding, relative to the data's scale.

    ``values`` has one entry for each of what ``over`` names (``"rows"``, ``"features"``), or a
    single entry when ``over`` is None.
    """

    condition: str
    formula: str
    values: Array
    over: str | None = None

    @property
    def largest(self) -> float:
        """The worst of the values, where NaN counts as infinite."""
        largest = float(np.max(self.values, initial=0)) + 0.0
        return np.inf if np.isnan(largest) else largest

    def failing(self, tol: float) -> Array:
        """The entries above ``tol``, worst first."""
        return _worst_first(self.values, tol)


def _worst_first(values: Array, tol: float) -> Array:
    failing = np.flatnonzero(~(values <= tol))
    return failing[np.argsort(-values[failing], kind="stable")]


@dataclass(frozen=True, eq=False, repr=False)
class Condition:
    """One of the four KKT conditions."""

    name: str
    parts: tuple[Residual, ...]
    tol: float

    @property
    def residual(self) -> float:
        """The largest relative residual."""
        return max((part.largest for part in self.parts), default=0.0)

    @property
    def ok(self) -> bool:
        """Whether the condition holds to the tolerance."""
        return self.residual <= self.tol

    @property
    def worst(self) -> Array:
        """The rows at which it fails, worst first."""
        by_row = [part.values for part in self.parts if part.over == "rows"]
        return _worst_first(np.max(by_row, axis=0) if by_row else np.zeros(0), self.tol)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        where = f" at rows {listed(self.worst.tolist())}" if len(self.worst) else ""
        return f"{self.name} {'holds' if self.ok else 'fails'}{where}: residual {self.residual:.1e}"


@dataclass(frozen=True, eq=False, repr=False)
class KKTReport(Tabular):
    """Whether a candidate satisfies the KKT conditions, one by one.

    ``gap`` is the relative duality gap that the candidate proves, or None if no bound is proved.
    If it was marked, ``wrong`` names those of w, b and the multipliers that no optimum has, to the
    ``decimals`` that were asked for.
    """

    residuals: tuple[Residual, ...]
    gap: float | None
    tol: float = DEFAULT_TOL
    notes: tuple[str, ...] = ()
    wrong: tuple[str, ...] = ()
    decimals: int | None = None

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """The four conditions in the textbook's order."""
        return tuple(
            Condition(name, tuple(r for r in self.residuals if r.condition == name), self.tol)
            for name in (PRIMAL, DUAL, STATIONARITY, SLACKNESS)
        )

    @property
    def primal_feasibility(self) -> Condition:
        """The primal's constraints hold."""
        return self.conditions[0]

    @property
    def dual_feasibility(self) -> Condition:
        """The multipliers lie in the dual's feasible set."""
        return self.conditions[1]

    @property
    def stationarity(self) -> Condition:
        """The Lagrangian's gradient is zero."""
        return self.conditions[2]

    @property
    def complementary_slackness(self) -> Condition:
        """No constraint is both slack and priced."""
        return self.conditions[3]

    @property
    def failed(self) -> tuple[str, ...]:
        """The names of the conditions that fail."""
        return tuple(condition.name for condition in self.conditions if not condition.ok)

    @property
    def ok(self) -> bool:
        """Whether all four hold, and the gap is within the tolerance too."""
        return not (self.failed or self.wrong) and (self.gap is None or self.gap <= self.tol)

    def __bool__(self) -> bool:
        return self.ok

    def _table(self) -> Table:
        rows = []
        for condition in self.conditions:
            for index, part in enumerate(condition.parts):
                failing = part.failing(self.tol)
                where = (
                    f"{part.over} {listed(failing.tolist())}" if part.over and len(failing) else ""
                )
                verdict = "FAILS" if len(failing) else "holds"
                name = "" if index else condition.name
                rows.append((name, part.formula, f"{part.largest:.1e}", verdict, where))
        failed = self.failed or (() if self.ok else ("the duality gap",))
        verdict = f"not optimal, by {', '.join(failed)}" if failed else "all hold"
        gap = (UNPROVED if self.gap is None else f"Proved relative duality gap: {self.gap:.1e}",)
        header = ("condition", "formula", "residual", "verdict", "worst")
        title = f"KKT conditions to {self.tol:g}: {verdict}"
        if self.decimals is not None:
            title = f"{'Right' if self.ok else 'Not right'} to {self.decimals} decimals"
        return Table(title, rows, header, gap + self.notes)
