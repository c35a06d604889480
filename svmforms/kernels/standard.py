"""The linear, polynomial, RBF and tanh kernels."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from svmforms.arrays import (
    EPS,
    Array,
    Matrix,
    dense,
    most_terms,
    offsets,
    row_norms2,
    shifted,
    take,
)
from svmforms.errors import FINITE, Interval, require
from svmforms.kernels.base import Kernel, LongPairing, Mapped, Pairing
from svmforms.kernels.gaussian import gaussian_tiles
from svmforms.precision import digits
from svmforms.precision.tiles import Tile, Tiles, inner_products

# ‖x‖² + ‖z‖² − 2x·z loses digits in proportion to γ‖x‖². Past this, subtract the points instead.
LARGEST_EXPONENT = 2e3
CARED_FOR = 100  # and then do so for each pair in which they add up to more than this
FEW_COLUMNS = 8  # or for all pairs, if that is as quick
MANY_POINTS, SMALL_TILE = 2500, 4096  # up to either, NumPy's exp spares the wait for the compiler
UNDERFLOW = -700.0  # exp is many times slower below this, where it is zero to any purpose


@dataclass(frozen=True)
class Linear(Mapped):
    """K(x, z) = x·z."""

    def dimension(self, n: int) -> float:
        return n

    def features(self, X: Matrix) -> Matrix:
        return X

    @property
    def explicit(self) -> bool:
        return True


@dataclass(frozen=True)
class Polynomial(Kernel):
    """K(x, z) = (gamma x·z + coef0)^degree. With a negative ``coef0`` it is mostly indefinite."""

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        require("degree", self.degree, Interval(1, 100))
        if self.degree != int(self.degree):
            raise ValueError(f"degree must be a whole number, but it is {self.degree}.")
        object.__setattr__(self, "degree", int(self.degree))
        require("gamma", self.gamma)
        require("coef0", self.coef0, FINITE)

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        base = dense(A @ B.T)
        base *= self.gamma
        base += self.coef0
        K = base.copy()
        for _ in range(self.degree - 1):  # many times faster than pow
            K *= base
        return K

    def long_pairing(self, B: Array) -> LongPairing:
        inner = Linear().long_pairing(B)
        return lambda A: (self.gamma * inner(A) + self.coef0) ** self.degree

    def sharp_tiles(self, X: Matrix) -> Tiles:
        inner = inner_products(X)

        def tile(rows: Array, columns: Array) -> Tile:
            base = inner(rows, columns).times(Tile(self.gamma)).plus(Tile(self.coef0))
            return reduce(Tile.times, [base] * self.degree)

        return tile

    def rounding(self, X: Matrix) -> Array:
        diagonal = (self.gamma * row_norms2(X) + self.coef0) ** self.degree
        return self.degree * (most_terms(X) + 3) * diagonal

    @property
    def feature_rounding(self) -> int:
        return 6 * self.degree

    def dimension(self, n: int) -> float:
        return min(math.comb(n + self.degree, n), 1e300) if self.semidefinite else np.inf

    def features(self, X: Matrix) -> Matrix:
        """The monomials of the multinomial theorem, each times the root of its coefficient."""
        base = np.c_[np.full(X.shape[0], np.sqrt(self.coef0)), np.sqrt(self.gamma) * dense(X)]
        columns, terms = base.T.copy(), np.ones((1, len(base)))
        last, repeats = np.zeros(1, dtype=int), np.zeros(1, dtype=int)
        for k in range(1, self.degree + 1):  # extend each term by its last factor or a later one
            term, factor = np.nonzero(last[:, None] <= np.arange(len(columns)))
            last, repeats = factor, np.where(factor == last[term], repeats[term] + 1, 1)
            terms = terms[term] * columns[factor]
            terms *= np.sqrt(k / repeats)[:, None]
        return np.ascontiguousarray(terms.T)

    @property
    def semidefinite(self) -> bool:
        return self.coef0 >= 0


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """K(x, z) = tanh(gamma x·z + coef0). It is mostly indefinite: see ``Clipped``."""

    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        require("gamma", self.gamma)
        require("coef0", self.coef0, FINITE)

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        return np.tanh(self.gamma * dense(A @ B.T) + self.coef0)

    @property
    def semidefinite(self) -> bool:
        return False


@dataclass(frozen=True)
class RBF(Kernel):
    """K(x, z) = exp(−gamma ‖x − z‖²).

    ``gamma`` defaults to 1 over the sum of the columns' weighted variances, which is 1/n on
    standardised data and does not change when a column is shifted.
    """

    gamma: float | None = None

    def __post_init__(self) -> None:
        if self.gamma is not None:
            require("gamma", self.gamma)

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        if self.gamma is not None:
            return self
        share = weights / weights.sum()
        X = shifted(X, offsets(X) if sparse.issparse(X) else X[np.argmax(weights)])
        mean = share @ X
        variance = float(share @ row_norms2(X) - mean @ mean)
        return replace(self, gamma=1 / variance if variance > 0 else 1.0)

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        pairing = self.pairing(B, np.arange(B.shape[0]))
        return pairing.evaluate(pairing.prepare(A), pairing.fixed)

    def pairing(self, X: Matrix, rows: Array) -> Pairing:
        assert self.gamma is not None
        gamma, Z = float(self.gamma), take(X, rows)
        if _stays_sparse(Z):
            lift = partial(_lift_sparse, gamma, offsets(Z))
        else:
            Z = dense(Z)
            lift = partial(_lift, gamma, np.ones(len(Z)) @ Z / len(Z))
        fixed = lift(Z, swap=True)
        sizes = -dense(fixed[:, -1:])
        many = len(rows) > MANY_POINTS
        if sizes.max() > LARGEST_EXPONENT:
            return Pairing(
                partial(_exp_with_care, gamma, lift, many=many),
                Z,
                sparse.csr_array if sparse.issparse(Z) else dense,
                rounding=_rounding_with_care,
            )
        single = not sparse.issparse(Z) and sizes.mean() < 20
        evaluate = partial(_exp_of_product, many=many)
        return Pairing(evaluate, fixed, lift, bool(single), _rounding_of_product)

    def long_pairing(self, B: Array) -> LongPairing:
        assert self.gamma is not None
        gamma, right = float(self.gamma), digits.long(B) - B[0]
        right, sizes = 2 * gamma * right.T, gamma * (right * right).sum(axis=1)

        def matrix(A: Array) -> Array:
            left = digits.long(A) - B[0]
            return digits.exp(left @ right - sizes - gamma * (left * left).sum(axis=1)[:, None])

        return matrix

    def rounding(self, X: Matrix) -> Array:
        # Each tile is measured from its own mean, or from zero if it is sparse.
        assert self.gamma is not None
        size = 4 * self.gamma * row_norms2(X if sparse.issparse(X) else X - X[0]).max()
        return np.full(X.shape[0], _roundings(X.shape[1]) * (3 * min(size, LARGEST_EXPONENT) + 1))

    def sharp_tiles(self, X: Matrix) -> Tiles:
        assert self.gamma is not None
        return gaussian_tiles(float(self.gamma), X if _stays_sparse(X) else dense(X))

    def diagonal(self, X: Matrix) -> Array:
        return np.ones(X.shape[0])

    @property
    def universal(self) -> bool:
        return True


def _stays_sparse(X: Matrix) -> bool:
    """Past 3% of entries, a dense product beats a sparse one."""
    return sparse.issparse(X) and X.nnz < 0.03 * X.shape[0] * X.shape[1]


def _lift(gamma: float, origin: Array, X: Matrix, swap: bool = False) -> Array:
    """Rows (√(2γ) x, −γ‖x‖², 1), so that one matrix product gives the whole exponent."""
    lifted = np.ones((X.shape[0], X.shape[1] + 2))
    points = np.subtract(dense(X), origin, out=lifted[:, :-2])
    points *= np.sqrt(2 * gamma)
    lifted[:, -1 if swap else -2] = -row_norms2(points) / 2
    return lifted


def _lift_sparse(gamma: float, origin: Array, X: Matrix, swap: bool = False) -> Matrix:
    points = np.sqrt(2 * gamma) * shifted(sparse.csr_array(X), origin)
    ends = np.ones((X.shape[0], 2))
    ends[:, int(swap)] = -row_norms2(points) / 2
    return sparse.hstack([points, sparse.csr_array(ends)], format="csr")


def _roundings(n: int) -> int:
    """An exponent's error with n terms a point, in roundings of γ(‖x‖² + ‖z‖²), and exp's own."""
    return 3 * n + 24


def _rounding_of_product(lifted: Matrix) -> Array:
    # With a² and b² for the two sizes, K ≤ exp(−(a − b)²), so that K(a² + b²) ≤ 1/e + 2ab.
    return _roundings(most_terms(lifted)) * (0.5 - 2 * dense(lifted[:, -1:])[:, 0])


def _rounding_with_care(X: Matrix) -> Array:
    subtracted = X.shape[1] <= FEW_COLUMNS and not sparse.issparse(X)
    return np.full(X.shape[0], _roundings(2 * most_terms(X)) * (1.0 if subtracted else CARED_FOR))


def _exp(exponent: Array, many: bool) -> Array:
    """exp in place: compiled, for a large tile of a kernel on ``many`` points."""
    if many and exponent.size > SMALL_TILE and exponent.dtype == float:
        from svmforms.kernels.exponential import exp_in_place  # numba is slow to load

        exponent = np.ascontiguousarray(exponent)
        exp_in_place(exponent.reshape(-1), float(UNDERFLOW))
        return exponent
    return np.exp(exponent, out=exponent)


def _exp_of_product(A: Matrix, B: Matrix, many: bool = False) -> Array:
    return _exp(dense(A @ B.T), many)


def _exp_with_care(
    gamma: float, lift: Callable[..., Matrix], A: Matrix, B: Matrix, many: bool = False
) -> Array:
    """By the product, and then by subtracting the points wherever the product has lost digits."""
    if A.shape[1] <= FEW_COLUMNS and not sparse.issparse(A):
        return _exp(np.maximum(-gamma * cdist(A, B, "sqeuclidean"), UNDERFLOW), many)
    left, right = lift(A), lift(B, swap=True)
    own, other = -dense(left[:, -2:-1])[:, 0], -dense(right[:, -1:])[:, 0]
    exponent = dense(left @ right.T)
    # The error in K is about K·size·eps, so it matters only where K is above one over the size.
    largest = own.max(initial=0) + other.max(initial=0)
    near = exponent > -np.log1p(largest) - _roundings(most_terms(right)) * EPS * largest
    rows, columns = np.divmod(np.flatnonzero(near), near.shape[1] or 1)
    large = own[rows] + other[columns] > CARED_FOR
    rows, columns = rows[large], columns[large]
    for start in range(0, len(rows), 4096):
        i, j = rows[start : start + 4096], columns[start : start + 4096]
        exponent[i, j] = -gamma * row_norms2(take(A, i) - take(B, j))
    return _exp(np.maximum(exponent, UNDERFLOW, out=exponent), many)
