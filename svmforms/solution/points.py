"""Getting the training points back, which a large solution does not keep."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmforms.arrays import Matrix
from svmforms.data.dataset import KEPT_ENTRIES
from svmforms.solution.rules import TrainedFunction


def training_points(solution: Any, X: Any) -> Matrix:
    """A solution's own X, or the caller's once a sample of it has given the same f."""
    data = solution.data
    if X is None:
        if data.X is None:
            raise ValueError(
                f"A Solution keeps X only up to {KEPT_ENTRIES:,} entries. Pass the training "
                f"points as X=."
            )
        return data.X
    X, rows = data.queries(X, solution.n_features), np.arange(data.N)
    if hasattr(solution, "parts"):
        rows, solution = solution.rows(solution.keys()[0]), solution.parts[0]
    some, size = slice(None, None, 1 + len(rows) // 100), np.abs(solution.f).max()
    if X.shape[0] != data.N or not np.allclose(
        TrainedFunction(solution, X[rows[some]]).values, solution.f[some], 0, 1e-4 * size
    ):
        raise ValueError(
            f"X must be the {data.N:,} training points, in the order in which they were solved."
        )
    return X
