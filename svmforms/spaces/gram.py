"""Points that are known through their inner products alone."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from svmforms.arrays import EPS, Array, Matrix, most_terms, row_norms2, take
from svmforms.kernels import Kernel, Linear, Pairing
from svmforms.precision.floats import Split, U
from svmforms.precision.tiles import Tile, tiled_product
from svmforms.predictors import TILE_COLUMNS, Expansion, kernel_product
from svmforms.runtime.threads import blas_threads, spread
from svmforms.spaces.base import Space
from svmforms.spaces.features import FeatureSpace
from svmforms.spaces.storage import Use


class KernelSpace(Space):
    """Kernel values computed as they are needed, in bounded memory."""

    explicit = False
    _last = np.empty(0), np.empty(0)  # a w and its values, since a pass can take minutes

    def __init__(self, kernel: Kernel, pairing: Pairing, prepared: Matrix, diagonal: Array):
        self.kernel, self.pairing, self.prepared = kernel, pairing, prepared
        self.diagonal = diagonal
        self.N = self.size = len(diagonal)

    def combine(self, coef: Array, points: Array | None = None) -> Array:
        return coef.copy() if points is None else np.bincount(points, coef, self.N)

    def values(self, w: Array, points: Array | None = None) -> Array:
        used, (last, values) = np.flatnonzero(w), self._last
        if points is not None or not len(used):
            prepared = self.prepared if points is None else take(self.prepared, points)
            return kernel_product(self.pairing.subset(used), prepared, w[used])
        if not np.array_equal(w, last):
            values = kernel_product(self.pairing.subset(used), self.prepared, w[used])
            self._last = w.copy(), values
        return values.copy()

    def inner(self, u: Array, w: Array, values: Array) -> float:
        return float(u @ values)

    def norm2_near(self, v: Array, w: Array, values: Array) -> float:
        step, norm2 = v - w, float(w @ values)
        step2 = float(np.square(np.abs(step) @ self.lengths))  # by the triangle inequality
        if step2 > EPS * norm2:
            return float(v @ self.values(v))
        return norm2 + 2 * float(step @ values) + step2

    def noise(self, w: Array) -> Array:
        return np.sqrt(EPS * self.norm2_noise(w)) * self.lengths

    @property
    def jitter(self) -> float:
        return self.pairing.jitter

    @cached_property
    def rounding(self) -> Array:
        """Kᵢⱼ is off by at most U·roundingᵢ·roundingⱼ."""
        return np.sqrt(self.pairing.rounding(self.pairing.fixed))

    @cached_property
    def _sizes(self) -> Array:
        """No entry exceeds the product of two. A tested kernel's diagonal says so only roughly."""
        return (
            self.lengths if self.kernel.semidefinite else np.full(self.N, 1.5 * self.lengths.max())
        )

    def _depth(self, terms: int) -> float:
        """The most additions that one of so many terms goes through in ``values``."""
        return min(terms, TILE_COLUMNS) + terms / TILE_COLUMNS

    def error(self, w: Array) -> Array:
        sizes, lengths, rounding = np.abs(w), self._sizes, self.rounding
        sums = (self._depth(int(np.count_nonzero(w))) + 1) * (lengths @ sizes)
        return U * (sums * lengths + (rounding @ sizes) * rounding)

    def sharp_values(self, w: Array, points: Array, X: Matrix | None) -> Split:
        if X is not None and self.kernel.semidefinite:
            needed, places = np.unique(np.append(points, np.flatnonzero(w)), return_inverse=True)
            tiles = self.kernel.sharp_tiles(take(X, needed))
            return tiled_product(tiles, places[: len(points)], w[needed], self._sizes[needed])
        error = U * float((self.rounding / (self._sizes + 1e-300)).max() ** 2 + (X is None))
        return tiled_product(lambda *at: Tile(self.block(*at), 0.0, error), points, w, self._sizes)

    def norm2_noise(self, w: Array) -> float:
        return EPS * float(np.abs(self.diagonal) @ w**2)

    def gram(self, points: Array | None = None) -> Array:
        points = np.arange(self.N) if points is None else points
        return self.block(points, points)

    def block(self, rows: Array, columns: Array) -> Array:
        """A new array with the kernel's values between two sets of points."""
        fixed = take(self.pairing.fixed, columns)
        if len(rows) * len(columns) <= 2**17:
            return self.pairing.evaluate(take(self.prepared, rows), fixed)
        K = np.empty((len(rows), len(columns)))

        def fill(part: slice) -> None:
            K[part] = self.pairing.evaluate(take(self.prepared, rows[part]), fixed)

        spread(fill, len(rows), max(32, 2**17 // len(columns)))
        return K

    def stored(self) -> GramSpace:
        """This space with its whole Gram matrix computed once, for many solves to share."""
        return GramSpace(self.kernel, self.pairing, self.gram())

    def held_for(self, use: Use) -> KernelSpace:
        return self.stored() if use >= self.N else self

    def restrict(self, points: Array) -> KernelSpace:
        pairing, prepared = self.pairing.subset(points), take(self.prepared, points)
        return KernelSpace(self.kernel, pairing, prepared, self.diagonal[points])

    def split(self, rest: Array, points: Array, part: Space) -> tuple[Space, Array, Array | float]:
        return part.held_for(Use.ANY), np.zeros(part.N), self.values(rest, points)

    def with_constant(self, c: float) -> KernelSpace:
        if not c:
            return self
        evaluate = self.pairing.evaluate
        pairing = replace(self.pairing, evaluate=lambda A, B: evaluate(A, B) + c)
        if isinstance(self, GramSpace):
            return GramSpace(self.kernel, pairing, self.K + c, self.diagonal + c)
        return KernelSpace(self.kernel, pairing, self.prepared, self.diagonal + c)

    def predictor(self, w: Array, b: float | Array) -> Expansion:
        used = np.flatnonzero(w.reshape(self.N, -1).any(axis=1))
        return Expansion(self.kernel, self.pairing.subset(used), w[used], b)

    def intercept(self, w: Array, b: float) -> float:
        return b


def through_gram(space: FeatureSpace) -> KernelSpace:
    """Explicit features as a kernel, for when there are fewer points than features."""

    def rounding(X: Matrix) -> Array:
        blurred = np.sqrt(row_norms2(X)) + np.linalg.norm(space.blur) / U
        return (most_terms(X) + 2 * space.roundings + 1) * blurred**2

    pairing = Pairing(Linear().matrix, space.X, rounding=rounding)
    if space.N <= Use.BAND and 4 * space.size >= space.N:
        with blas_threads():
            return GramSpace(space.kernel, pairing, space.gram())
    return KernelSpace(space.kernel, pairing, space.X, space.diagonal)


class GramSpace(KernelSpace):
    """Kernel values held as the matrix K."""

    def __init__(self, kernel: Kernel, pairing: Pairing, K: Array, diagonal: Array | None = None):
        super().__init__(
            kernel, pairing, None, K.diagonal().copy() if diagonal is None else diagonal
        )
        self.K = K

    def values(self, w: Array, points: Array | None = None) -> Array:
        used = np.flatnonzero(w)
        if points is not None and 4 * len(points) < min(self.N, 4 * len(used)):
            return self.K.take(points, axis=0) @ w
        if self.N <= 1000:
            values = w[used] @ self.K.take(used, axis=0) if 4 * len(used) < self.N else self.K @ w
        elif 2 * len(used) < self.N:  # by symmetry, the used rows serve as columns
            sums = spread(
                lambda part: w[used[part]] @ self.K[used[part]], len(used), 2**17 // self.N + 1
            )
            values = sum(sums, np.zeros(self.N))
        else:
            values = np.concatenate(spread(lambda part: self.K[part] @ w, self.N, self.N // 2 + 1))
        return values if points is None else values[points]

    def _depth(self, terms: int) -> float:
        return terms

    def gram(self, points: Array | None = None) -> Array:
        return self.K.copy() if points is None else self.block(points, points)

    def block(self, rows: Array, columns: Array) -> Array:
        K = np.empty((len(rows), len(columns)))
        step = max(16, 2**16 // self.N)  # whole rows first, while they are in the cache
        for start in range(0, len(rows), step):
            whole = self.K.take(rows[start : start + step], axis=0)
            whole.take(columns, axis=1, out=K[start : start + step], mode="clip")
        return K

    def stored(self) -> GramSpace:
        return self

    def restrict(self, points: Array) -> GramSpace:
        pairing = self.pairing.subset(points)
        return GramSpace(self.kernel, pairing, self.gram(points), self.diagonal[points])

    def centring(self) -> tuple[Array, Array]:
        """What is taken from each column of K, and then from each row, to centre it."""
        means = self.K.mean(axis=0)
        return means, (means - means.mean())[:, None]

    def centred(self) -> Array:
        """The Gram matrix of the points less their mean, which is all that an intercept leaves."""
        by_column, by_row = self.centring()
        K = self.K - by_column
        K -= by_row
        return K

    def factor(self, centred: bool, noise: float = 8) -> FeatureSpace:
        """Features L with LLᵀ = K, or the centred K, as few as its rank allows.

        A pivot within ``noise`` rounding errors of zero adds no feature.
        """
        K = self.centred() if centred else self.gram()
        with blas_threads(self.N > Use.ANY):
            U, order, rank, _ = lapack.dpstrf(
                K.T, tol=noise * EPS * self.diagonal.max(), overwrite_a=True
            )
        features = np.zeros((self.N, max(rank, 1)))
        features[order - 1, :rank] = np.tril(U.T[:, :rank])
        return FeatureSpace(self.kernel, features, np.zeros(features.shape[1]))
