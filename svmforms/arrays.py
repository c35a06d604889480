"""Array types, and the few operations that must treat dense and sparse matrices alike."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

Array: TypeAlias = np.ndarray
Matrix: TypeAlias = Any  # a float64 ndarray or a scipy.sparse.csr_array

EPS = float(np.finfo(float).eps)


def dense(X: Matrix) -> Array:
    """X as an ndarray."""
    return X.toarray() if sparse.issparse(X) else X


def holds_objects(X: Any) -> bool:
    """Whether X is a sequence of things that are neither numbers nor equally long rows of them."""
    if sparse.issparse(X) or not hasattr(X, "__len__") or isinstance(X, str):
        return False
    try:
        array = np.asarray(X)
    except ValueError:  # sequences of different lengths
        return True
    if array.ndim > 2 or array.dtype.kind in "biufcmM":
        return array.ndim > 2
    import pandas as pd

    entries = array[~pd.isna(array)]
    if array.size == len(array):  # text such as "0110" is not the number
        return not all(isinstance(entry, Number) for entry in entries)
    try:
        entries.astype(float)
    except (TypeError, ValueError):
        return True
    return False


def as_objects(items: Any) -> Array:
    """A column that holds each item as it is. A table's items are its rows, or its only column."""
    if hasattr(items, "iloc"):
        items = items.to_numpy()
    if isinstance(items, np.ndarray) and items.shape[1:] == (1,):
        items = items[:, 0]
    items = [items] if isinstance(items, str) else items
    return np.fromiter(items, object, len(items))[:, None]


def take(X: Matrix, rows: Array) -> Matrix:
    """X[rows], by the quicker call for an ndarray."""
    return X.take(rows, axis=0) if isinstance(X, np.ndarray) else X[rows]


def entry_rows(A: Matrix) -> Array:
    """The row of each stored entry of a CSR matrix."""
    rows, lengths = np.arange(A.shape[0]), row_lengths(A)
    return rows if len(A.indices) == len(rows) and lengths.all() else rows.repeat(lengths)


def row_lengths(A: Matrix) -> Array:
    """The number of stored entries in each row of a CSR matrix."""
    return A.indptr[1:] - A.indptr[:-1]


def most_terms(X: Matrix) -> int:
    """The most entries that a row stores."""
    return X.shape[1] if isinstance(X, np.ndarray) else int(row_lengths(X).max(initial=0))


def where(mask: Array) -> Array | slice:
    """The entries that a mask selects, as a slice if that is all of them, which copies nothing."""
    return slice(None) if mask.all() else mask.nonzero()[0]


def either(mask: Array, a: Array | float, b: Array | float) -> Array:
    """``np.where`` for floats, without the branches that slow it fourfold on an irregular mask."""
    if mask.size < 2000:
        return np.where(mask, a, b)
    first, second = (np.asarray(each, np.float64).view(np.int64) for each in (a, b))
    return ((first ^ second) * mask ^ second).view(np.float64)


def row_norms2(X: Matrix) -> Array:
    """‖xᵢ‖² for each row."""
    if isinstance(X, np.ndarray):
        return np.einsum("ij,ij->i", X, X)
    return sparse.csr_array((X.data**2, X.indices, X.indptr), X.shape) @ np.ones(X.shape[1])


def offsets(X: Matrix) -> Array:
    """A value from each column that lies far from zero, and zero for the others.

    Subtracting it removes the cancellation that an offset causes. A value from the data is
    subtracted exactly, and a sparse column has one only if it is full, so nothing fills in.
    """
    mean, spread = column_moments(X)
    far = np.abs(mean) > 3 * spread
    if not far.any():
        return np.zeros(len(far))
    if sparse.issparse(X):
        far &= np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    return np.where(far, dense(X[:1])[0], 0.0)


def middle(values: Array) -> float:
    """A median that is one of the values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def shifted(X: Matrix, origin: Array) -> Matrix:
    """X − origin, which is X itself where the origin is zero."""
    if not origin.any():
        return X
    if sparse.issparse(X):
        return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None])
    return X - origin


def column_moments(X: Matrix) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, estimated from evenly spaced rows."""
    N, n = X.shape
    if sparse.issparse(X):
        part = X[np.arange(0, N, step)] if (step := min(X.nnz // 50_000, N // 100)) > 1 else X
        mean = np.bincount(part.indices, part.data, n) / part.shape[0]
        square = np.bincount(part.indices, part.data**2, n) / part.shape[0]
        return mean, np.sqrt(np.maximum(square - mean**2, 0))
    part = X[:: max(1, N // 1024)]
    part = part - part[0]
    mean = np.ones(len(part)) @ part / len(part)
    square = np.einsum("ij,ij->j", part, part) / len(part)
    return X[0] + mean, np.sqrt(np.maximum(square - mean**2, 0))


def geometric_means(X: Matrix) -> Array:
    """That of each column's non-zero magnitudes, from a few rows. NaN if those have none."""
    step = X.shape[0] // 32 + 1
    with np.errstate(all="ignore"):
        if isinstance(X, np.ndarray):
            sizes = np.abs(X[::step])
            return np.exp(np.log(sizes + (sizes == 0)).sum(axis=0) / (sizes > 0).sum(axis=0))
        step = len(X.data) // 50_000 + 1
        sizes, columns = np.abs(X.data[::step]), X.indices[::step]
        logs, counts = (
            np.bincount(columns, v, X.shape[1]) for v in (np.log(sizes + (sizes == 0)), sizes > 0)
        )
        return np.exp(logs / counts)


def typical(values: Array, quantile: float = 0.5) -> float:
    """A quantile of the non-zero magnitudes, from a sample of them. Zero if there are none."""
    sizes = values[:: 2 * (len(values) // 4000) + 1]
    if np.count_nonzero(sizes) < len(sizes) / 10:
        sizes = values[values != 0]
    sizes = np.sort(np.abs(sizes[sizes != 0]))
    return float(sizes[int(quantile * len(sizes))]) if len(sizes) else 0.0


def usual_size(values: Array) -> float:
    """The mean magnitude, unless a few huge values make that far more than most have."""
    return min(float(np.abs(values).mean()), 10 * typical(values, 0.49))


def eigenvalue_rounding(N: int, size: float) -> float:
    """How far below zero rounding can push an eigenvalue, for N × N entries up to ``size``."""
    return 100 * N * EPS * size + 1e-300


def frozen(value: Any) -> Any:
    """A read-only view of an array, or a float for a scalar."""
    if np.ndim(value) == 0:
        return float(value)
    view = np.asarray(value).view()
    view.flags.writeable = False
    return view


class Named(Mapping[str, Any]):
    """Read-only arrays and numbers by name."""

    def __init__(self, items: Mapping[str, Any]) -> None:
        self._items = {name: frozen(value) for name, value in items.items()}

    def __getitem__(self, name: str) -> Any:
        if name not in self._items:
            raise KeyError(f"There is no {name!r} here. The names are {list(self._items)}.")
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return Named, (self._items,)
