"""The explorer's data, and the four ways to edit them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from svmforms.arrays import dense
from svmforms.data import column_names, read_labels, read_matrix, read_numbers
from svmforms.data.dataset import require_aligned
from svmforms.data.numbers import read_weights
from svmforms.plot.cloud import MOST_SHOWN, is_quantity

_names = count()


class Points:
    """X and y. Those that can be edited are copies of the caller's.

    Attributes
    ----------
    matrix, labels, weights, columns
        X as numbers, y or else zeros, the sample weights, and a DataFrame's column names.
    quantity, classes
        Whether y is a regression's target, and if not, the labels that it had at the start.
    editable, resizable
        Whether points can be changed, and whether they can be added and removed too.
    names
        A number for each point that, unlike its row, outlasts the removal of others.
    """

    def __init__(self, X: Any, y: Any, tasks: set[str], extra: Mapping[str, Any]) -> None:
        for name, values in {"y": y, **extra}.items():
            require_aligned(X, values, name)
        self.matrix, self.columns = read_matrix(X), column_names(X)
        self.labelled = y is not None
        self.labels = np.array(read_labels(y, self.N)) if self.labelled else np.zeros(self.N)
        self.weights = read_weights(extra.get("sample_weight"), self.N)
        values = np.unique(self.labels)
        self.quantity = self.labelled and (
            tasks == {"regression"}
            or (is_quantity(values) and (not tasks or "regression" in tasks))
        )
        self.classes = values[:0] if self.quantity or not self.labelled else values
        if self.quantity:
            self.labels = np.array(read_numbers(y, "y", self.N))
        self.editable = self.n <= 2 and self.N <= MOST_SHOWN
        # A new point would have no entry in an extra array, and those that hold rows would shift.
        self.resizable = all(value is None or np.isscalar(value) for value in extra.values())
        self.names: list[int] = []
        self._given, self._index = X, X.index if hasattr(X, "iloc") else None
        if self.editable:
            self.matrix = np.array(dense(self.matrix))
            self.names = [next(_names) for _ in range(self.N)]

    @property
    def N(self) -> int:
        """The number of rows."""
        return self.matrix.shape[0]

    @property
    def n(self) -> int:
        """The number of features."""
        return self.matrix.shape[1]

    @property
    def relabellable(self) -> bool:
        """Whether a click changes a point's label. With one feature, a drag sets a target."""
        return len(self.classes) > 1 or (self.quantity and self.n == 2)

    @property
    def X(self) -> Any:
        """The features as they now are, under their names if they had any."""
        if not self.editable:
            return self._given
        matrix = self.matrix.copy()
        return pd.DataFrame(matrix, self._index, list(self.columns)) if self.columns else matrix

    @property
    def y(self) -> Any:
        """The labels as they now are, or None if there never were any."""
        return self.labels.copy() if self.labelled else None

    def add(self, at: Sequence[float], label: Any) -> None:
        """Put a new point in the last row."""
        self.matrix = np.vstack([self.matrix, at[: self.n]])
        self.labels, self.weights = np.append(self.labels, label), np.append(self.weights, 1)
        self.names, self._index = [*self.names, next(_names)], None
        self.move(self.N - 1, at)

    def move(self, row: int, at: Sequence[float]) -> None:
        """Put a point at a place in the picture. In a tube's, the height is y."""
        self.matrix[row] = at[: self.n]
        if self.quantity and len(at) > self.n:
            self.labels[row] = at[1]

    def relabel(self, row: int, value: Any) -> None:
        """Give a point the next class, or in regression this value."""
        if len(self.classes):
            following = np.searchsorted(self.classes, self.labels[row]) + 1
            value = self.classes[following % len(self.classes)]
        self.labels[row] = value

    def remove(self, row: int) -> None:
        """Take a point away, unless it is the last: a picture needs one."""
        if self.N > 1:
            kept = np.arange(self.N) != row
            self.matrix, self.labels = self.matrix[kept], self.labels[kept]
            self.weights, self._index = self.weights[kept], None
            del self.names[row]
