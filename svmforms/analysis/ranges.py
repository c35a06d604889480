"""The ranges of B and ν, before any solve."""

from __future__ import annotations

from typing import Any

from svmforms.data import read_data
from svmforms.kernels import Linear
from svmforms.runtime.threads import own_threads
from svmforms.solving.ranges import ValidRanges
from svmforms.statement.training import Training


def valid_ranges(X: Any, y: Any, sample_weight: Any = None, *, kernel: Any = None) -> ValidRanges:
    """The values of ``BudgetSVC``'s B and ``NuSVC``'s ν that work on these data."""
    with own_threads():
        data = read_data(X, y, sample_weight, "classification")
        return ValidRanges.of(Training.of(data, Linear() if kernel is None else kernel))
