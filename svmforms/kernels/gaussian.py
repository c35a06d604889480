"""exp(−γ‖x − z‖²) with three more digits than float64 has, at the speed of matrix products.

The points are split into coarse parts, whose inner products are exact, and small rests. The
exponential is a tabulated exp(−k/STEPS) times that of what is left.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, dense, row_norms2, take
from svmforms.precision import digits
from svmforms.precision.floats import U, coarse, two_sum
from svmforms.precision.tiles import Tile, Tiles, split_error, split_rows

STEPS, LAST = 1024, 46  # exp(−LAST) is below the error of the rest
VALUE_ERROR = 4e-19  # of one kernel value with its share of a sum, given its exponent
WORST_EXPONENT = 2 * U  # the error past which a point is too far out for the matrix product


@cache
def _table() -> tuple[Array, Array]:
    """exp(−k/STEPS), and what that lacks, as the products of two short tables."""
    with digits.working(100):
        exponents = np.arange(LAST + 1.0)[:, None], np.arange(STEPS) / STEPS
        whole, part = (digits.exp(-digits.long(k)) for k in exponents)
        product = _split(whole).times(_split(part))
    return two_sum(product.high.ravel(), product.low.ravel())


def _split(long: Any) -> Tile:
    high = np.asarray(long).astype(float)
    return Tile(high, np.asarray(long - high).astype(float))


def _exponents(gamma: float, A: Array, B: Array) -> Tile:
    """−γ‖a − b‖² for the pairs of rows, by subtracting them."""
    difference = Tile(*two_sum(A, -B))
    high, low, *_ = difference.times(difference)
    exact = coarse(high, high.sum(axis=1, keepdims=True))
    return Tile(exact.sum(axis=1), (high - exact + low).sum(axis=1)).times(Tile(-gamma))


def _beside(*parts: Any) -> Matrix:
    if sparse.issparse(parts[0]):
        return sparse.hstack([p[:, None] if p.ndim == 1 else p for p in parts], format="csr")
    return np.column_stack(parts)


def gaussian_tiles(gamma: float, X: Matrix) -> Tiles:
    """The tiles of the Gram matrix. With p = √(2γ)x, its exponent is p·q − ‖p‖²/2 − ‖q‖²/2."""
    with digits.working(100):
        root = _split((2 * digits.long(gamma)) ** 0.5)
    if sparse.issparse(X):
        p, small, *_ = Tile(X.data).times(root)
        p = sparse.csr_array((p, X.indices, X.indptr), X.shape)
    else:
        centre = np.median(X[:: len(X) // 64 + 1], axis=0)
        p, small, *_ = Tile(*two_sum(X, -centre)).times(root)
    sizes, ones = 1.001 * np.sqrt(row_norms2(p)), np.ones(X.shape[0])
    far = split_error(X) * sizes**2 > WORST_EXPONENT
    radius = sizes[~far].max(initial=0)
    high, low = split_rows(p, np.maximum(sizes, radius), small)
    norms, rest = -row_norms2(high) / 2, -(low * (high + low / 2)).sum(axis=1)
    left = _beside(high, norms, ones), _beside(high, low, rest, ones)
    right = _beside(high, ones, norms), _beside(low, high + low, ones, rest)
    (table, table_low), relative = _table(), split_error(X) * radius**2 + U / 64

    def tile(rows: Array, columns: Array) -> Tile:
        exponent, more = (
            dense(take(a, rows) @ take(b, columns).T) for a, b in zip(left, right, strict=True)
        )
        if far[rows].any() or far[columns].any():
            lost = far[rows, None] | far[columns]
            doubt = (left[1].shape[1] + 8) * U * (sizes[rows, None] + sizes[columns]) ** 2
            i, j = np.nonzero(lost & (exponent + more + doubt > -LAST))
            exponent[lost], more[lost] = -LAST, 0
            for at in np.array_split(np.arange(len(i)), 1 + len(i) * X.shape[1] // 2**16):
                pairs = (dense(take(X, points)) for points in (rows[i[at]], columns[j[at]]))
                exact, lacking = two_sum(*_exponents(gamma, *pairs)[:2])
                exponent[i[at], j[at]], more[i[at], j[at]] = exact, lacking * (exact > -LAST)
        np.maximum(exponent, -LAST, out=exponent)
        steps = coarse(exponent, 1.0 * LAST, 16)  # a multiple of 1/STEPS
        exponent -= steps
        more += exponent
        steps *= -STEPS
        index = steps.astype(np.intp)
        K, more = table.take(index, mode="clip"), np.expm1(more, out=more)
        more *= K
        more += table_low.take(index, mode="clip")
        return Tile(K, more, VALUE_ERROR, relative)

    return tile
