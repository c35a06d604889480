"""The values of B and ν that give a useful classifier on given data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmforms.arrays import Array
from svmforms.display import Table, Tabular
from svmforms.errors import Interval, ParameterRangeError
from svmforms.solvers.simplex.overlap import overlap
from svmforms.statement.training import Training

SAMPLE = 1000  # rows whose overlap stands in when that of all rows is too large to measure


@dataclass(frozen=True, repr=False)
class ValidRanges(Tabular):
    """B in [B_min, B_max) and ν in (B_min/N, B_max/N], where N is the total weight.

    B_min = min Σ(1 − y f)₊ in feature space, and B_max = 2·min(N₊, N₋), or N without an intercept.
    """

    B: Interval
    nu: Interval

    @classmethod
    def of(cls, training: Training, intercept: bool) -> ValidRanges:
        """The ranges, which cost a linear program."""
        return cls._from(_overlap(training, intercept), training, intercept)

    @classmethod
    def at_widest(cls, training: Training, intercept: bool) -> ValidRanges:
        """Ranges at any size, outside which no value works. Their lower ends may be too low."""
        return cls._from(proved_overlap(training, intercept)[0], training, intercept)

    @classmethod
    def _from(cls, alpha: Array, training: Training, intercept: bool) -> ValidRanges:
        least, most = float(alpha.sum()), largest_budget(training, intercept)
        least, N = min(least, most), training.data.total_weight
        return cls(
            Interval(least, most, includes_high=False),
            Interval(least / N, most / N, includes_low=False),
        )

    @property
    def separable(self) -> bool:
        """Whether a hard margin exists."""
        return self.B.low == 0

    def __getitem__(self, name: str) -> Interval:
        return {"B": self.B, "nu": self.nu}[name]

    def _table(self) -> Table:
        rows = [("BudgetSVC", f"B in {self.B}"), ("NuSVC", f"nu in {self.nu}")]
        rows.append(("HardMargin", "separable" if self.separable else "not separable"))
        return Table("Valid ranges on these data", rows)


def _overlap(training: Training, intercept: bool) -> Array:
    """Multipliers that put a point in both convex hulls, and add up to the least budget."""
    key = "overlap" if intercept else "overlap without b"
    if key not in training.remembered:
        training.remembered[key] = overlap(training.data, training.space, intercept)
    return training.remembered[key]


def proved_overlap(training: Training, intercept: bool) -> tuple[Array, bool]:
    """The overlap's multipliers, and whether they are those of all rows.

    Past the size limit they are a sample's. Those are feasible for all rows too, so they still give
    a point in both hulls, and their sum is at most B_min.
    """
    try:
        return _overlap(training, intercept), True
    except ValueError:  # a limit on the diagnosis must not refuse a problem that can be solved
        data, random = training.data, np.random.default_rng(0)
        sides = (random.permutation(np.flatnonzero(data.y == s))[: SAMPLE // 2] for s in (1, -1))
        rows, alpha = np.concatenate(list(sides)), np.zeros(data.N)
        alpha[rows] = overlap(data.subset(rows), training.space.restrict(rows), intercept)
        return alpha, False


def largest_budget(training: Training, intercept: bool = True) -> float:
    """B_max: the slack of the constant classifier that favours the larger class."""
    y, weights = training.data.y, training.data.weights
    if not intercept:
        return training.data.total_weight
    return 2 * float(np.minimum(weights[y > 0].sum(), weights[y < 0].sum()))


def out_of_range(
    name: str, value: float, cause: str, training: Training, intercept: bool
) -> ParameterRangeError:
    """The error for B or ν, with its range on these data."""
    allowed = ValidRanges.at_widest(training, intercept)[name]
    advice = f"Choose {name} in {allowed}."
    if not proved_overlap(training, intercept)[1]:
        advice += " The true lower end may be higher, but there are too many rows to find it."
    if allowed.high - allowed.low <= 1e-9 * allowed.high:
        advice = "No value works here, as no classifier beats a constant one. Try a kernel or CSVC."
    message = f"{name} = {value:g} is out of range for these data: {cause}. {advice}"
    return ParameterRangeError(message, allowed)
