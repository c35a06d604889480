"""The ranges of B and ν, before any solve."""

from __future__ import annotations

from typing import Any

from svmforms.formulations.c_svc import CSVC
from svmforms.kernels import Linear
from svmforms.runtime.threads import own_threads
from svmforms.solving.ranges import ValidRanges


def valid_ranges(
    X: Any, y: Any, sample_weight: Any = None, *, kernel: Any = None, intercept: bool = True
) -> ValidRanges:
    """The values of ``BudgetSVC``'s B and ``NuSVC``'s ν that work on these data."""
    with own_threads():
        training = CSVC(kernel=kernel or Linear()).prepare(X, y, sample_weight)
        return ValidRanges.of(training, intercept)
