"""Training data, checked as a whole."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from svmforms.arrays import Array, Matrix, as_objects, frozen, holds_objects, take
from svmforms.data.extras import Extras
from svmforms.data.numbers import (
    column_names,
    read_matrix,
    read_numbers,
    read_queries,
    read_table,
    read_vector,
    read_weights,
    rows_in_words,
)
from svmforms.display import listed
from svmforms.precision.floats import total

Task = Literal["classification", "regression", "multiclass", "unlabelled"]

KEPT_ENTRIES = 1_000_000  # a Solution keeps its own copy of an X up to this size


@dataclass(frozen=True, eq=False)
class Data:
    """Checked training data. A statement sees only the rows with a positive weight.

    Attributes
    ----------
    X
        N × n, float64, dense or CSR. Strings or other objects are one column of those.
    y
        ±1 in classification, the targets in regression, and ones when there are no labels. In
        multiclass, the index into ``classes``, or −1 for a label that only weightless rows have.
        Several targets have a column each.
    weights
        A weight of k stands for k copies of the row.
    extra
        The further arrays that were passed to ``solve``.
    classes
        The user's labels in order. Of two, the second is +1.
    columns, index
        The labels of a DataFrame's columns and rows.
    objects
        Whether the points are objects that only a kernel function understands.
    """

    X: Matrix
    y: Array
    weights: Array
    extra: Extras = field(default_factory=lambda: Extras({}))
    task: Task = "classification"
    classes: Array | None = None
    columns: tuple[Any, ...] | None = None
    index: Any = None
    objects: bool = False

    @property
    def N(self) -> int:
        """The number of rows."""
        return len(self.y)

    @property
    def n(self) -> int:
        """The number of columns."""
        return self.X.shape[1]

    @property
    def total_weight(self) -> float:
        """Σ weights: what a formula's N becomes when rows are weighted."""
        return total(self.weights)[0]

    def queries(self, X: Any, n: int) -> Matrix:
        """New points of the same kind as these, which have n columns."""
        return as_objects(X) if self.objects else read_queries(X, n, self.columns)

    def subset(self, rows: Array) -> Data:
        """The same data on ``rows`` alone."""
        return replace(
            self,
            X=None if self.X is None else take(self.X, rows),
            y=self.y[rows],
            weights=self.weights[rows],
            extra=self.extra.subset(rows),
            index=None if self.index is None else self.index[rows],
        )


def read_data(
    X: Any,
    y: Any,
    sample_weight: Any,
    task: Task,
    extra: Mapping[str, Any] | None = None,
    *,
    objects: bool = False,
    several: bool = False,
) -> Data:
    """Check everything that was passed to ``solve``. The caller's arrays are never written to.

    With ``objects``, X may be a sequence of anything. With ``several``, y has a column a target.
    """
    columns = column_names(X)
    index = X.index if hasattr(X, "iloc") else None
    for name, values in {"y": y, "sample_weight": sample_weight, **(extra or {})}.items():
        require_aligned(X, values, name)
        if columns and (own := column_names(values)) and own != columns and {*own} == {*columns}:
            raise ValueError(
                f"{name} has the columns of X in another order. Pass {name}[X.columns]."
            )
    if isinstance(y, str):  # before X is read, since X then still holds the labels' column
        raise ValueError(
            f"y must hold one value a row, but it is the text {y!r}. For a DataFrame's column, "
            f"pass frame.drop(columns={y!r}) and frame[{y!r}]."
        )
    X = frozen(as_objects(X)) if objects and holds_objects(X) else read_matrix(X)
    N = X.shape[0]
    weights = read_weights(sample_weight, N)
    classes = None
    if task == "unlabelled":
        y = np.ones(N)
    elif y is None:
        raise ValueError(f"y is missing: {task} needs one value for each row of X.")
    elif task == "regression":
        y = read_table(y, "y", N) if several else read_numbers(y, "y", N)
    else:
        labels = read_labels(y, N)
        classes = _classes(labels if weights.all() else labels[weights > 0], task)
        if task == "multiclass":
            y = np.where(np.isin(labels, classes), np.searchsorted(classes, labels), -1)
        else:
            y = 2.0 * (labels == classes[1]) - 1
    extras = Extras.of(extra or {}, N)
    objects = X.dtype == object
    return Data(X, frozen(y), frozen(weights), extras, task, classes, columns, index, objects)


def require_aligned(X: Any, values: Any, name: str) -> None:
    """Rows are paired by position, so refuse pandas objects whose labels pair them otherwise."""
    if not (hasattr(X, "iloc") and hasattr(values, "iloc")) or X.index.equals(values.index):
        return
    if len(X) == len(values) and set(X.index) == set(values.index):
        raise ValueError(
            f"By its index, {name} has the rows of X in another order. Pass {name}.loc[X.index] to "
            f"pair them by label, or {name}.to_numpy() to pair them by position."
        )


def read_labels(y: Any, N: int) -> Array:
    """One class label for each row, none of them missing."""
    # NumPy would turn a NaN in a list of text into the label "nan".
    mixed = isinstance(y, list | tuple) and np.asarray(y).dtype.kind == "U"
    labels = read_vector(np.array(y, dtype=object) if mixed else y, "y", N)
    if labels.dtype == object:
        import pandas as pd

        missing = pd.isna(labels)
    else:
        missing = labels != labels
    if missing.any():
        raise ValueError(
            f"y has missing labels (NaN) in rows {rows_in_words(np.flatnonzero(missing), y)}. "
            f"Drop those rows."
        )
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("y mixes text and numbers, which have no order. Use one kind of label.")
    return labels.astype(str) if mixed else labels


def _classes(labels: Array, task: Task) -> Array:
    others = labels.compress(labels != labels[0])
    if len(others) == 0:
        raise ValueError(
            f"y has only one class, {labels[:1].tolist()[0]!r}, among the rows with a positive "
            f"weight. Classification needs two classes."
        )
    if task == "multiclass":
        return frozen(np.unique(labels))
    if (others != others[0]).any():
        classes = np.unique(labels).tolist()
        raise ValueError(
            f"y has {len(classes)} classes ({listed(classes)}), but this formulation separates "
            f"two. Wrap it in OneVsOne or OneVsRest, or use EpsilonSVR if y is a quantity."
        )
    return frozen(np.sort(np.concatenate([labels[:1], others[:1]])))
