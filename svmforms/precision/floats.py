"""Sums and products that keep more digits than float64 has, by splitting their terms.

Each operation in float64 is off by at most ``U`` times its result, barring underflow. So a sum of
n terms, in any order, is off by at most n·U times the sum of their magnitudes. But terms that are
whole multiples of one coarse unit add up exactly, and what that leaves of them is small.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, row_lengths
from svmforms.runtime.threads import spread

U = 1.001 * 2.0**-53  # the thousandth covers products of errors, and the bounds' own rounding
HALF = 2.0**-24  # of a product: more than what the product of its factors' first halves lacks
TILE = 2**15  # entries that stay in a core's own cache


class Split(NamedTuple):
    """Numbers that lie within ``error`` of high + low."""

    high: Any
    low: Any
    error: Any


def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """a + b as it is rounded, and exactly what that lacks."""
    rounded = a + b
    part = rounded - a
    return rounded, (a - (rounded - part)) + (b - part)


def halves(x: Any) -> tuple[Array, Array]:
    """The first 26 bits of each number, and the rest. Two first halves have an exact product."""
    x = np.asarray(x, dtype=float)
    high = (x.view(np.int64) & -(2**27)).view(float)
    return high, x - high


def coarse(x: Any, size: Any, bits: int = 50) -> Any:
    """x rounded to a multiple of a power of two that is at most 2^−bits of twice ``size``.

    No entry may exceed ``size``.
    """
    shift = np.ldexp(1.5, np.frexp(size)[1] + 52 - bits)
    return (x + shift) - shift


def total(terms: Array) -> tuple[float, float]:
    """The sum, and a bound on its error that is hardly more than one rounding."""
    size = np.abs(terms).sum()
    high = coarse(terms, size)
    low = terms - high
    value = float(high.sum() + low.sum())
    return value, U * (abs(value) + len(terms) * float(np.abs(low).sum()))


def product(A: Matrix, x: Array) -> Split:
    """A @ x for a dense or CSR matrix, with about seven more digits."""
    step = max(TILE * A.shape[0] // max(A.size, 1), 1)
    parts = spread(lambda rows: _product(A[rows], x), A.shape[0], step)
    return Split(*map(np.concatenate, zip(*parts, strict=True)))


def _product(A: Matrix, x: Array) -> Split:
    is_sparse = sparse.issparse(A)
    entries, factors = (A.data, x[A.indices]) if is_sparse else (A, x)
    ones, terms = np.ones(len(x)), row_lengths(A) if is_sparse else np.count_nonzero(x)

    def summed(values: Array) -> Array:
        return (
            sparse.csr_array((values, A.indices, A.indptr), A.shape) if is_sparse else values
        ) @ ones

    (a, a_rest), (b, b_rest) = halves(entries), halves(factors)
    exact = a * b
    size = summed(np.abs(exact))
    high = coarse(exact, size.repeat(terms) if is_sparse else size[:, None])
    low = (exact - high) + (a * b_rest + a_rest * factors)
    return Split(summed(high), summed(low), (terms + 3) * 2 * U * HALF * size)
