"""What every kernel offers, and the sums, products and multiples of kernels."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from svmforms.arrays import (
    Array,
    Matrix,
    as_objects,
    dense,
    holds_objects,
    most_terms,
    row_norms2,
    take,
)
from svmforms.errors import require
from svmforms.precision.digits import long
from svmforms.precision.floats import U
from svmforms.precision.tiles import Tile, Tiles, inner_products

LongPairing = Callable[[Array], Array]

LARGEST_GRAM = 20_000  # rows of a Gram matrix that has to be held whole: 3.2 GB


def require_gram_fits(N: int, limit: int, purpose: str, advice: str) -> None:
    """Refuse an N × N matrix before it is allocated."""
    if limit < N:
        raise ValueError(
            f"{purpose} needs the whole {N:,} × {N:,} Gram matrix ({8 * N * N / 1e9:.1f} GB), "
            f"which is too large: the limit is {limit:,} rows. {advice}"
        )


def unchanged(X: Matrix) -> Matrix:
    """X itself."""
    return X


def no_rounding(X: Matrix) -> Array:
    """A zero for each row."""
    return np.zeros(X.shape[0])


@dataclass(frozen=True, eq=False)
class Pairing:
    """A kernel against fixed points z, ready for tiles: K(x, z) = evaluate(prepare(x), fixed)."""

    evaluate: Callable[[Matrix, Matrix], Array]
    fixed: Matrix
    prepare: Callable[[Matrix], Matrix] = unchanged
    single: bool = False  # whether float32 arguments give K to about six digits
    rounding: Callable[[Matrix], Array] = no_rounding  # ``Kernel.rounding``, from ``fixed``
    jitter: float = 0.0  # what was added to the diagonal of the training points' own matrix

    def subset(self, points: Array) -> Pairing:
        """The pairing against some of the fixed points."""
        return replace(self, fixed=take(self.fixed, points))


class Kernel(ABC):
    """K(x, z) = ⟨φ(x), φ(z)⟩. ``kernel(A, B)`` is the matrix of K between the rows of A and B."""

    __array_ufunc__ = None  # so that a NumPy number times a kernel reaches __rmul__

    @abstractmethod
    def matrix(self, A: Matrix, B: Matrix) -> Array:
        """K between the rows of two clean matrices, for a kernel that has been fitted."""

    def __call__(self, A: Any, B: Any = None) -> Array:
        """K between the rows of A and B (or A). Defaults that depend on data are taken from B."""
        A, B = (self._points(P) for P in (A, A if B is None else B))
        return self.fit(B, np.ones(B.shape[0])).matrix(A, B)

    def _points(self, P: Any) -> Matrix:
        if self.takes_objects and holds_objects(P):
            return as_objects(P)
        if sparse.issparse(P):
            return sparse.csr_array(P, dtype=float)
        return np.asarray(P, dtype=float).reshape(len(P), -1)

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        """This kernel with every default that depends on the training data filled in."""
        return self

    def pairing(self, X: Matrix, rows: Array) -> Pairing:
        """The kernel against these rows of the training data."""
        return Pairing(
            self.matrix, take(X, rows), rounding=self.rounding if self.semidefinite else no_rounding
        )

    def diagonal(self, X: Matrix) -> Array:
        """K(x, x) for each row."""
        tiles = (X[start : start + 64] for start in range(0, X.shape[0], 64))
        return np.concatenate([self.matrix(tile, tile).diagonal() for tile in tiles])

    def dimension(self, n: int) -> float:
        """The length of φ(x) for n inputs, or infinity if ``features`` cannot form it."""
        return np.inf

    def features(self, X: Matrix) -> Matrix:
        """φ(x) for each row."""
        raise NotImplementedError(f"{self!r} has no explicit features.")

    def rounding(self, X: Matrix) -> Array:
        """ρ for each row, such that ``matrix`` is off by at most √(ρᵢρⱼ) roundings of 1.

        By default the values, as they are computed, define the kernel.
        """
        return no_rounding(X)

    @property
    def feature_rounding(self) -> int:
        """The most roundings in one of the ``features``."""
        return 0

    def long_pairing(self, B: Array) -> LongPairing:
        """A ↦ K(A, B) for dense matrices, in the working precision of ``digits``."""
        return lambda A: long(self.matrix(A, B))

    def sharp_tiles(self, X: Matrix) -> Tiles:
        """The tiles of the Gram matrix of X, with more digits than ``matrix`` has if it can."""
        error = U * float((self.rounding(X) / (self.diagonal(X) + 1e-300)).max())
        return lambda rows, columns: Tile(self.matrix(take(X, rows), take(X, columns)), 0.0, error)

    @property
    def explicit(self) -> bool:
        """Whether the user knows φ, so that w has a meaning."""
        return False

    @property
    def semidefinite(self) -> bool:
        """Whether every Gram matrix is known to be positive semidefinite. If not, it is tested."""
        return True

    @property
    def universal(self) -> bool:
        """Whether distinct points always have independent features, and so can be separated."""
        return False

    @property
    def precomputed(self) -> bool:
        """Whether X holds kernel values, one column for each training row."""
        return False

    @property
    def takes_objects(self) -> bool:
        """Whether the points may be strings or other objects, which it gets as lists."""
        return False

    def __add__(self, other: Kernel) -> Kernel:
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return Product(self, other)
        return Scaled(self, float(other)) if isinstance(other, Real) else NotImplemented

    __rmul__ = __mul__


class Mapped(Kernel):
    """A kernel that is defined by its ``features``."""

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        return dense(self.features(A) @ self.features(B).T)

    def long_pairing(self, B: Array) -> LongPairing:
        right = long(self.features(B)).T
        return lambda A: long(self.features(A)) @ right

    def sharp_tiles(self, X: Matrix) -> Tiles:
        return inner_products(self.features(X))

    def rounding(self, X: Matrix) -> Array:
        features = self.features(X)
        return most_terms(features) * row_norms2(features)


def _require_points(*kernels: Kernel) -> None:
    if any(kernel.precomputed for kernel in kernels):
        raise ValueError(
            "Precomputed can't be combined. Combine the matrices, and pass the result."
        )


@dataclass(frozen=True, repr=False)
class _Pair(Kernel):
    first: Kernel
    second: Kernel

    def __post_init__(self) -> None:
        _require_points(self.first, self.second)

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        return replace(self, first=self.first.fit(X, weights), second=self.second.fit(X, weights))

    @property
    def semidefinite(self) -> bool:
        return self.first.semidefinite and self.second.semidefinite

    @property
    def takes_objects(self) -> bool:
        return self.first.takes_objects and self.second.takes_objects

    @property
    def feature_rounding(self) -> int:
        return self.first.feature_rounding + self.second.feature_rounding


class Sum(_Pair):
    """K₁ + K₂, whose features are those of both."""

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        return self.first.matrix(A, B) + self.second.matrix(A, B)

    def long_pairing(self, B: Array) -> LongPairing:
        first, second = self.first.long_pairing(B), self.second.long_pairing(B)
        return lambda A: first(A) + second(A)

    def sharp_tiles(self, X: Matrix) -> Tiles:
        first, second = self.first.sharp_tiles(X), self.second.sharp_tiles(X)
        return lambda rows, columns: first(rows, columns).plus(second(rows, columns))

    def rounding(self, X: Matrix) -> Array:
        return self.first.rounding(X) + self.second.rounding(X) + self.diagonal(X)

    def dimension(self, n: int) -> float:
        return self.first.dimension(n) + self.second.dimension(n)

    def features(self, X: Matrix) -> Matrix:
        parts = [self.first.features(X), self.second.features(X)]
        if any(map(sparse.issparse, parts)):
            return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
        return np.hstack(parts)

    @property
    def explicit(self) -> bool:
        return self.first.explicit and self.second.explicit

    @property
    def universal(self) -> bool:
        return self.semidefinite and (self.first.universal or self.second.universal)

    def __repr__(self) -> str:
        return f"({self.first!r} + {self.second!r})"


class Product(_Pair):
    """K₁ K₂, whose features are the products of theirs."""

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        return self.first.matrix(A, B) * self.second.matrix(A, B)

    def long_pairing(self, B: Array) -> LongPairing:
        first, second = self.first.long_pairing(B), self.second.long_pairing(B)
        return lambda A: first(A) * second(A)

    def sharp_tiles(self, X: Matrix) -> Tiles:
        first, second = self.first.sharp_tiles(X), self.second.sharp_tiles(X)
        return lambda rows, columns: first(rows, columns).times(second(rows, columns))

    def rounding(self, X: Matrix) -> Array:
        a, b = self.first.diagonal(X), self.second.diagonal(X)
        return self.first.rounding(X) * b + a * self.second.rounding(X) + a * b

    @property
    def feature_rounding(self) -> int:
        return super().feature_rounding + 1

    def dimension(self, n: int) -> float:
        return self.first.dimension(n) * self.second.dimension(n)

    def features(self, X: Matrix) -> Matrix:
        first, second = dense(self.first.features(X)), dense(self.second.features(X))
        return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)

    def __repr__(self) -> str:
        return f"{self.first!r} * {self.second!r}"


@dataclass(frozen=True, repr=False)
class Scaled(Kernel):
    """factor · K."""

    kernel: Kernel
    factor: float

    def __post_init__(self) -> None:
        require("A kernel's factor", self.factor)
        _require_points(self.kernel)

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        return self.factor * self.kernel.matrix(A, B)

    def long_pairing(self, B: Array) -> LongPairing:
        inner = self.kernel.long_pairing(B)
        return lambda A: self.factor * inner(A)

    def sharp_tiles(self, X: Matrix) -> Tiles:
        inner = self.kernel.sharp_tiles(X)
        return lambda rows, columns: inner(rows, columns).times(Tile(self.factor))

    def rounding(self, X: Matrix) -> Array:
        return self.factor * self.kernel.rounding(X) + self.diagonal(X)

    @property
    def feature_rounding(self) -> int:
        return self.kernel.feature_rounding + 2

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        return replace(self, kernel=self.kernel.fit(X, weights))

    def dimension(self, n: int) -> float:
        return self.kernel.dimension(n)

    def features(self, X: Matrix) -> Matrix:
        return np.sqrt(self.factor) * self.kernel.features(X)

    @property
    def explicit(self) -> bool:
        return self.kernel.explicit

    @property
    def semidefinite(self) -> bool:
        return self.kernel.semidefinite

    @property
    def universal(self) -> bool:
        return self.kernel.universal

    @property
    def takes_objects(self) -> bool:
        return self.kernel.takes_objects

    def __repr__(self) -> str:
        return f"{self.factor:g} * {self.kernel!r}"
