"""Tiles of a Gram matrix as sums of two floats, and their products with a vector."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, dense, most_terms, row_lengths, row_norms2, take
from svmforms.precision.floats import Split, U, coarse, halves, two_sum
from svmforms.runtime.threads import spread

ROWS, COLUMNS = 48, 512  # of a tile that stays in a core's own cache
POINT_BITS, VALUE_BITS, COEF_BITS = 24, 21, 30  # of the coarse parts, whose products are exact
STEP_ERROR = U / 256  # of one sum or product of tiles


class Tile(NamedTuple):
    """Kᵢⱼ is high + low, to within ``error``·√(KᵢᵢKⱼⱼ) + ``relative``·Kᵢⱼ."""

    high: Any
    low: Any = 0.0
    error: float = 0.0
    relative: float = 0.0

    def plus(self, other: Tile) -> Tile:
        """The sum of two kernels."""
        high, low = two_sum(self.high, other.high)
        error = max(self.error + self.relative, other.error + other.relative)
        return Tile(high, low + self.low + other.low, error + STEP_ERROR)

    def times(self, other: Tile) -> Tile:
        """The product of two kernels."""
        (a, a_low), (b, b_low) = two_sum(*self[:2]), two_sum(*other[:2])
        (a, a_rest), (b_high, b_rest) = halves(a), halves(b)
        low = a * (b_rest + b_low) + (a_rest + a_low) * b
        return Tile(a * b_high, low, sum(self[2:] + other[2:]) + STEP_ERROR)


Tiles = Callable[[Array, Array], Tile]  # from the points of its rows and of its columns


def split_rows(X: Matrix, sizes: Array, small: Any = 0.0) -> tuple[Matrix, Matrix]:
    """X + ``small`` as rows that are coarse for their ``sizes``, and the rest."""
    if not sparse.issparse(X):
        high = coarse(X, sizes[:, None], POINT_BITS)
        return high, (X - high) + small
    high = coarse(X.data, sizes.repeat(row_lengths(X)), POINT_BITS)
    high, low = (
        sparse.csr_array((v, X.indices, X.indptr), X.shape) for v in (high, X.data - high + small)
    )
    return high, low


def split_error(X: Matrix) -> float:
    """The error in an inner product of two such rows, over the product of their sizes."""
    n = most_terms(X)
    return (4 * n + 20) * 2 * U * (np.sqrt(n) + 1) * 2.0**-POINT_BITS


def inner_products(X: Matrix) -> Tiles:
    """The tiles of XXᵀ."""
    high, low = split_rows(X, 1.001 * np.sqrt(row_norms2(X)))
    error = split_error(X)

    def tile(rows: Array, columns: Array) -> Tile:
        left, right = take(high, rows), take(high, columns).T
        rest = left @ take(low, columns).T + take(low, rows) @ take(X, columns).T
        return Tile(dense(left @ right), dense(rest), error)

    return tile


def tiled_product(tiles: Tiles, rows: Array, coef: Array, lengths: Array) -> Split:
    """K[rows] @ coef, for a matrix whose entries are at most the products of these ``lengths``."""
    used = np.flatnonzero(coef)
    units = np.ldexp(1.0, np.frexp(lengths * 0.999)[1])  # powers of two, which scale exactly
    c, even = coef[used] * units[used], np.ptp(units) == 0
    mass = float(np.abs(c).sum())
    c_high = coarse(c, mass, COEF_BITS)
    parts = np.c_[c_high, c - c_high, np.abs(c)]

    def sums(part: slice) -> Array:
        found, error, relative = np.zeros((part.stop - part.start, 3)), 0.0, 0.0
        for at in (slice(start, start + COLUMNS) for start in range(0, len(c), COLUMNS)):
            K, low, *errors = tiles(rows[part], used[at])
            error, relative = max(error, errors[0]), max(relative, errors[1])
            if not (even and units[0] == 1):
                scale = 1 / np.outer(units[rows[part]], units[used[at]])
                K, low = K * scale, low * scale
            K_high = coarse(K + low, 1.5, VALUE_BITS)
            K -= K_high
            K += low
            found += K_high @ parts[at]
            found[:, 1] += K @ c[at]
        found[:, 2] = error * 1.01 * mass + relative * (found[:, 2] + mass * 2.0**-VALUE_BITS)
        return found

    step = ROWS * max(COLUMNS // len(c), 1)
    high, low, error = np.concatenate(spread(sums, len(rows), step)).T * units[rows]
    rests = mass * 2.0**-VALUE_BITS + np.abs(parts[:, 1]).sum()
    depth = min(len(c), COLUMNS) + 2 * len(c) / COLUMNS + 4
    return Split(high, low, error + depth * U * rests * units[rows])
