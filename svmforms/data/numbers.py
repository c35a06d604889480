"""Tables and vectors of finite numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, dense, frozen
from svmforms.display import listed

LARGEST_VALUE = 1e100  # the squares and sums of anything larger overflow


def column_names(X: Any) -> tuple[Any, ...] | None:
    """A table's column names. An Arrow table's ``columns`` are its data, not their names."""
    names = getattr(X, "column_names", None) if hasattr(X, "schema") else None
    names = getattr(X, "columns", None) if names is None else names
    return None if names is None else _comparable(names)


def _comparable(names: Any) -> tuple[Any, ...]:
    """The names with None for each missing one, since NaN equals nothing."""
    gaps = names.to_flat_index().isna() if hasattr(names, "to_flat_index") else [False] * len(names)
    return tuple(None if gap else name for name, gap in zip(names, gaps, strict=True))


def rows_in_words(rows: Array, source: Any) -> str:
    """Rows by position, and by a pandas object's own labels where those differ."""
    positions = rows.tolist()
    labels = source.index[rows].tolist() if hasattr(source, "iloc") else positions
    return listed(positions) + ("" if labels == positions else f" (index {listed(labels)})")


def read_matrix(X: Any) -> Matrix:
    """X as a finite float64 matrix, dense or CSR. A flat X is one feature."""
    source = X
    if sparse.issparse(X):
        X = sparse.csr_array(X.reshape(-1, 1) if X.ndim == 1 else X)
        X = sparse.csr_array((_numbers(X.data, "X", source), X.indices, X.indptr), X.shape)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    else:
        X = _numbers(X, "X", source)
        X = X[:, None] if X.ndim == 1 else X
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(
            f"X must be a table with one row a sample and one column a feature, "
            f"but its shape is {X.shape}."
        )
    if not sparse.issparse(X):
        X = frozen(np.ascontiguousarray(X))
    require_finite(X, "X", source)
    return X


def read_queries(X: Any, n: int, columns: tuple[Any, ...] | None) -> Matrix:
    """New points, which must have the training data's ``n`` columns."""
    one_row = hasattr(X, "iloc") and X.ndim == 1 and n > 1
    given = _comparable(X.index) if one_row else column_names(X)
    if columns is not None and given is not None and given != columns:
        missing = [name for name in columns if name not in given]
        unknown = [name for name in given if name not in columns]
        cause = f"missing {missing}, unexpected {unknown}" if missing or unknown else "reordered"
        dummies = " If get_dummies saw fewer categories, reindex the columns with fill_value=0."
        raise ValueError(
            f"The columns differ from those used in training ({cause}). "
            f"Pass these, in this order: {listed(columns, 12)}.{dummies if missing else ''}"
        )
    points = read_matrix(X)
    if points.shape == (n, 1) and np.ndim(X) == 1:
        points = dense(points).T
    if points.shape[1] != n:
        raise ValueError(
            f"X has {points.shape[1]} columns, but the training data had {n}. Pass the same "
            f"features (with Precomputed, one column for each training row)."
        )
    return points


def read_vector(values: Any, name: str, N: int) -> Array:
    """One value for each row, from anything flat or column-shaped."""
    vector = np.asarray(_unmasked(dense(values)))
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        several = " For several targets, derive from MultiRegression." * (name == "y")
        raise ValueError(
            f"{name} must hold one value a row, but its shape is {vector.shape}.{several}"
        )
    if len(vector) != N:
        dropped = hasattr(values, "iloc") and len(vector) > N
        raise ValueError(
            f"X has {N} rows but {name} has {len(vector)}: their lengths must match."
            + (f" If rows were dropped from X, pass {name}.loc[X.index]." if dropped else "")
        )
    return vector


def read_numbers(values: Any, name: str, N: int, limit: float = LARGEST_VALUE) -> Array:
    """One finite number for each row, in a new array."""
    numbers = _numbers(read_vector(values, name, N), name, values)
    require_finite(numbers, name, values, limit)
    return numbers.copy()


def read_table(values: Any, name: str, N: int) -> Array:
    """One or more columns of finite numbers, in a new array."""
    table = _numbers(dense(values), name, values)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != N or not table.size:
        raise ValueError(
            f"{name} needs a row for each of the {N} rows of X, and a column for each target, but "
            f"its shape is {table.shape}."
        )
    require_finite(table, name, values)
    return table.copy()


def read_weights(sample_weight: Any, N: int) -> Array:
    """Non-negative weights, which are ones by default."""
    if sample_weight is None:
        return np.ones(N)
    weights = read_numbers(sample_weight, "sample_weight", N)
    if weights.min() < 0:
        negative = rows_in_words(np.flatnonzero(weights < 0), sample_weight)
        raise ValueError(
            f"sample_weight is negative in rows {negative}. "
            f"A weight counts copies of a row: use 0 to leave one out."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero, which leaves no data.")
    return weights


def _unmasked(values: Any) -> Any:
    return values.astype(float).filled(np.nan) if np.ma.is_masked(values) else values


def _numbers(values: Any, name: str, source: Any) -> Array:
    try:
        array = np.asarray(_unmasked(values))
    except ValueError as error:
        raise ValueError(f"The rows of {name} have different lengths.") from error
    if array.dtype.kind in "cmM":
        raise ValueError(f"{name} holds {array.dtype} values. Convert them to real numbers first.")
    if array.dtype.kind not in "biuf":
        array = _parse(array, name, source)
    return array.astype(float, copy=False)


def _parse(array: Array, name: str, source: Any) -> Array:
    """Numbers from an array of objects, or the names of the columns that hold something else."""
    import pandas as pd

    table = np.where(pd.isna(array), np.nan, array.astype(object))
    table = table if array.ndim == 2 else table.reshape(-1, 1)
    text = [j for j, column in enumerate(table.T) if not _numeric(column)]
    if text:
        where = f" in column {_columns_in_words(text, source)}" if array.ndim == 2 else ""
        column = table[:, text[0]]
        row = next(i for i in range(len(column)) if not _numeric(column[i : i + 1]))
        advice = {
            "X": "Correct them, drop them, or encode categories with pandas.get_dummies. For "
            "strings as points, pass a function as the kernel.",
            "y": "Regression needs numbers. For classes, use a classifier such as CSVC. For "
            "ordered categories, pass their ranks, as y.cat.codes has them.",
        }.get(name, "Pass numbers, such as 0.5 or Fraction(1, 2).")
        raise ValueError(
            f"{name} holds text or other non-numeric values{where}, such as {column[row]!r:.40} in "
            f"row {rows_in_words(np.array([row]), source)}. {advice}"
        )
    return table.astype(float).reshape(array.shape)


def _columns_in_words(positions: list[int], source: Any) -> str:
    columns = column_names(source)
    return listed([repr(columns[j] if columns else j) for j in positions])


def _numeric(values: Array) -> bool:
    try:
        values.astype(float)
    except (TypeError, ValueError):
        return False
    return True


def require_finite(X: Matrix, name: str, source: Any, limit: float = LARGEST_VALUE) -> None:
    """Raise if X holds NaN or would overflow, naming rows and columns as its ``source`` does."""
    values = X.data if sparse.issparse(X) else X.reshape(-1)
    with np.errstate(all="ignore"):
        if np.sqrt(values @ values) < limit:
            return
    bad = ~(np.abs(values) < limit)
    if not bad.any():
        return
    at = (
        [a[bad] for a in X.tocoo().coords] if sparse.issparse(X) else bad.reshape(X.shape).nonzero()
    )
    where = f"rows {rows_in_words(np.unique(at[0]), source)}"
    if X.ndim == 2:
        where += f" (column {_columns_in_words(np.unique(at[1]).tolist(), source)})"
    if np.isnan(values).any():
        raise ValueError(f"{name} has missing values (NaN) in {where}. Drop or impute them first.")
    raise ValueError(
        f"{name} has infinite values, or values beyond {limit:g}, in {where}. "
        f"Drop or rescale them first."
    )
