"""Points whose features are explicit."""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np
from scipy import sparse

from svmforms.arrays import (
    EPS,
    Array,
    Matrix,
    column_moments,
    dense,
    geometric_means,
    most_terms,
    shifted,
    take,
)
from svmforms.kernels import Kernel
from svmforms.precision.floats import Split, U, product
from svmforms.predictors import Hyperplane
from svmforms.runtime.threads import spread
from svmforms.spaces.base import OUTSIZED, Space
from svmforms.spaces.products import squares, times, transposed_times

PER_THREAD = {False: 2**19, True: 2**18}  # dense and sparse entries that are worth a task


class FeatureSpace(Space):
    """The rows of X = φ − origin, dense or sparse.

    An entry is off by at most ``roundings`` of itself, plus its column's ``blur``.
    """

    explicit = True

    def __init__(self, kernel: Kernel, X: Matrix, origin: Array, scale: Array | None = None):
        self.kernel, self.X, self.origin = kernel, X, origin
        self.N, self.size = X.shape
        self.sparse = sparse.issparse(X)
        self.roundings = kernel.feature_rounding + int(origin.any())
        self.blur = U * kernel.feature_rounding * np.abs(origin)
        if scale is not None:
            self.scale = scale

    @cached_property
    def scale(self) -> Array:
        """The typical size of each column's entries, which a few huge ones do not change."""
        return np.fmin(np.hypot(*column_moments(self.X)), OUTSIZED * geometric_means(self.X))

    @cached_property
    def divisor(self) -> Array:
        """``scale``, with 1 for an empty column, so that it can be divided by."""
        return np.where(self.scale > 0, self.scale, 1.0)

    @cached_property
    def typical_scale(self) -> float:
        """The size of a middling column."""
        used = np.sort(self.scale[self.scale > 0])
        return float(used[len(used) // 2]) if len(used) else 1.0

    @cached_property
    def uneven(self) -> bool:
        """Whether some columns are so large that inner products lose the digits of others."""
        least = (
            self.typical_scale
            if self.sparse
            else self.scale.min(where=self.scale > 0, initial=np.inf)
        )
        return bool(self.scale.max() > 100 * least)

    @cached_property
    def diagonal(self) -> Array:
        return squares(self.X)

    @cached_property
    def _step(self) -> int:
        """The rows that one thread takes at a time."""
        tasks = min(-(-self.X.size // PER_THREAD[self.sparse]), 2 if self.sparse else 64)
        return -(-self.N // max(tasks, 1))

    def combine(self, coef: Array, points: Array | None = None) -> Array:
        if points is not None:
            if self._few(points):
                return transposed_times(take(self.X, points), coef)
            coef = np.bincount(points, coef, self.N)
        if self._step >= self.N:
            return transposed_times(self.X, coef)
        return np.sum(spread(partial(transposed_times, self.X, coef), self.N, self._step), axis=0)

    def values(self, w: Array, points: Array | None = None) -> Array:
        if points is not None:
            return times(take(self.X, points), w) if self._few(points) else self.values(w)[points]
        if self._step >= self.N:
            return times(self.X, w)
        return np.concatenate(spread(partial(times, self.X, w), self.N, self._step))

    def _few(self, points: Array) -> bool:
        """Whether copying these rows out is quicker than a pass over all of them."""
        return 4 * len(points) < self.N and self.X.size > (100_000 if self.sparse else 10_000)

    def inner(self, u: Array, w: Array, values: Array) -> float:
        return float(u @ w)

    def norm2_near(self, v: Array, w: Array, values: Array) -> float:
        return float(v @ v)

    def noise(self, w: Array) -> Array:
        usual, rows, terms = self._outsized(w)
        noise = np.full(self.N, EPS * usual)
        noise[rows] = EPS * np.maximum(terms, usual)
        return noise

    @cached_property
    def _longest(self) -> float:
        return float(self.diagonal.max()) ** 0.5

    def _outsized(self, w: Array) -> tuple[float, Array, Array]:
        """The usual size of Σⱼ|xⱼwⱼ|, the rows where it may be far larger, and its value there."""
        usual, norm = float(self.scale @ np.abs(w)), float(w @ w) ** 0.5
        if not self._longest * norm > OUTSIZED * usual:
            return usual, np.empty(0, np.intp), np.empty(0)
        rows = np.flatnonzero(self.lengths * norm > OUTSIZED * usual)
        parts = np.array_split(rows, 1 + len(rows) // self._step)
        return usual, rows, np.concatenate([abs(take(self.X, at)) @ np.abs(w) for at in parts])

    def error(self, w: Array) -> Array:
        rounding, (_, rows, terms) = U * (most_terms(self.X) + self.roundings), self._outsized(w)
        error = self.lengths * (rounding * float(w @ w) ** 0.5)  # by Cauchy and Schwarz
        error[rows] = rounding * terms
        return error + self.blur @ np.abs(w) if self.roundings else error

    def sharp_values(self, w: Array, points: Array, X: Matrix | None) -> Split:
        rows = take(self.X, points)
        high, low, error = product(rows, w)
        inexact = U * self.roundings * (abs(rows) @ np.abs(w)) if self.roundings else 0
        return Split(high, low, error + inexact + self.blur @ np.abs(w))

    def sharp_combination(self, coef: Array, points: Array) -> Split:
        """``combine`` with more digits."""
        columns, sizes = take(self.X, points).T, np.abs(coef)
        high, low, error = product(columns.tocsr() if self.sparse else columns, coef)
        inexact = U * self.roundings * (abs(columns) @ sizes) if self.roundings else 0
        return Split(high, low, error + inexact + self.blur * sizes.sum())

    def norm2_noise(self, w: Array) -> float:
        return 0.0

    def gram(self, points: Array | None = None) -> Array:
        X = self.X if points is None else take(self.X, points)
        return dense(X @ X.T)

    def restrict(self, points: Array) -> FeatureSpace:
        return FeatureSpace(self.kernel, take(self.X, points), self.origin, self.scale)

    def split(self, rest: Array, points: Array, part: Space) -> tuple[Space, Array, Array | float]:
        return part, rest, 0.0

    def with_constant(self, c: float) -> FeatureSpace:
        X, more = shifted(self.X, -self.origin), np.full((self.N, 1), np.sqrt(c))
        if c:
            X = sparse.hstack([X, sparse.csr_array(more)], "csr") if self.sparse else np.c_[X, more]
        space = FeatureSpace(self.kernel, X, np.zeros(X.shape[1]))
        space.roundings += 3  # the origin was taken away and put back
        space.blur[: self.size] = U * self.roundings * np.abs(self.origin)
        return space

    def predictor(self, w: Array, b: float | Array) -> Hyperplane:
        return Hyperplane(self.kernel, self.origin, w, b)

    def intercept(self, w: Array, b: float) -> float:
        return b - self.origin @ w
