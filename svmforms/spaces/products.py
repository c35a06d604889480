"""Products with a dense or CSR matrix.

SciPy's sparse products hold the GIL, so a large sparse matrix goes through compiled loops that
threads can share. A small one does not, as it is not worth waiting for the compiler.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np
from scipy.linalg import blas

from svmforms.arrays import Array, Matrix, dense, row_norms2
from svmforms.runtime.threads import blas_threads, spread

ALL = slice(None)


@cache
def _loops() -> ModuleType:
    return import_module("svmforms.spaces.loops")


def _compiled(X: Matrix) -> bool:
    return not isinstance(X, np.ndarray) and len(X.data) > 5000


def _ends(X: Matrix, rows: slice) -> Array:
    return X.indptr if rows is ALL else X.indptr[rows.start : rows.stop + 1]


def times(X: Matrix, w: Array, rows: slice = ALL) -> Array:
    """X[rows] w."""
    if _compiled(X) and w.ndim == 1:
        return _loops().times(X.data, X.indices, _ends(X, rows), w)
    return (X if rows is ALL else X[rows]) @ w


def transposed_times(X: Matrix, coef: Array, rows: slice = ALL) -> Array:
    """X[rows]ᵀ coef[rows]."""
    if _compiled(X) and coef.ndim == 1:
        return _loops().transposed_times(X.data, X.indices, _ends(X, rows), coef[rows], X.shape[1])
    return (X if rows is ALL else X[rows]).T @ coef[rows]


def squares(X: Matrix) -> Array:
    """Each row's squared length."""
    return _loops().squares(X.data, X.indptr) if _compiled(X) else row_norms2(X)


def weighted_gram(X: Matrix, weights: Array) -> Array:
    """Xᵀ diag(weights) X, of which only the lower triangle is sure to be filled."""
    (N, n), is_dense = X.shape, isinstance(X, np.ndarray)
    if not (is_dense or _compiled(X)):
        return dense(X.T @ (X * weights[:, None]).tocsr())

    def part(rows: slice) -> Array:
        if not is_dense:
            return _loops().lower_gram(X.data, X.indices, _ends(X, rows), weights[rows], n)
        scaled = X[rows] * np.sqrt(weights[rows, None])
        return scaled.T @ scaled

    tasks = (
        min(X.size * n // 2**22, max(2, X.size // 2**18), 2**25 // n**2)
        if is_dense
        else 2 * (X.size > 2**16)
    )
    if tasks < 2:
        return part(ALL)
    first, *others = spread(part, N, -(-N // (tasks + tasks % 2)))
    return sum(others, first)


def cross(X: Matrix, M: Matrix, Z: Matrix) -> Array:
    """XᵀMZ as a dense matrix, for a sparse M. If X is Z, only its lower triangle may be filled."""
    used = np.flatnonzero(np.diff(M.indptr))
    if not (isinstance(X, np.ndarray) and isinstance(Z, np.ndarray)):
        return dense(X.T @ (M @ Z))
    rows, large = X if len(used) == len(X) else X[used], X.size * Z.shape[1] > 2**28
    with blas_threads(large):
        if X is Z and np.array_equal(M.indices, used) and M.data.min() > 0:
            return blas.dsyrk(1.0, (rows * np.sqrt(M.data)[:, None]).T).T
        return blas.dgemm(1.0, ((M if rows is X else M[used]) @ Z).T, rows.T, trans_b=1).T
