"""Kernels from series expansions in one variable, multiplied over the coordinates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, dense, take
from svmforms.errors import FINITE, POSITIVE, Interval, require
from svmforms.kernels.base import Kernel, LongPairing
from svmforms.precision import digits
from svmforms.precision.floats import U
from svmforms.precision.tiles import Tile, Tiles

# A spline's factor takes under twelve roundings, of terms that add up to at most 2√(KᵢᵢKⱼⱼ).
FACTOR_ROUNDINGS = 24


def _per_column(name: str, values: Any, allowed: Interval) -> Any:
    """None, one number for all columns, or a tuple with one for each."""
    for value in () if values is None else np.ravel(values).tolist():
        require(name, value, allowed)
    return tuple(np.ravel(values).tolist()) if np.ndim(values) else values


def _require_width(name: str, values: Any, X: Matrix) -> None:
    if np.ndim(values) and len(values) != X.shape[1]:
        raise ValueError(
            f"{name} has {len(values)} values, but X has {X.shape[1]} columns. "
            f"Give one number, or one for each column."
        )


@dataclass(frozen=True)
class Spline(Kernel):
    """K = Π (1 + uv + uvt − (u + v)t²/2 + t³/3), with t = min(u, v), over the coordinates.

    This is the linear spline with a knot at every point above ``origin``, and u = x − origin.
    The origin defaults to zero, or to a column's least value where that is negative. Below the
    origin there are no knots (t = 0), so the function goes on as a straight line.
    """

    origin: float | tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "origin", _per_column("origin", self.origin, FINITE))

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        if self.origin is not None:
            _require_width("origin", self.origin, X)
            return self
        least = dense(take(X, np.flatnonzero(weights)).min(axis=0)).ravel()
        return replace(self, origin=tuple(np.minimum(least, 0).tolist()))

    def _columns(self, X: Matrix) -> Iterator[tuple[Any, Array]]:
        """Each column's rows, and u there. Any other row has u = 0, and so a factor of 1."""
        origins = np.broadcast_to(np.asarray(self.origin), X.shape[1])
        if isinstance(X, np.ndarray):
            yield from ((slice(None), u) for u in (X - origins).T)
            return
        X = X.tocsc()
        for origin, start, stop in zip(origins, X.indptr, X.indptr[1:], strict=False):
            rows, x = X.indices[start:stop], X.data[start:stop]
            if origin:
                whole = np.zeros(X.shape[0], X.dtype)
                whole[rows] = x
                rows, x = slice(None), whole - origin
            yield rows, x

    def _product(self, X: Matrix, factor: Callable[[Array], Array]) -> Array:
        product = np.ones(X.shape[0])
        for rows, u in self._columns(X):
            product[rows] *= factor(u)
        return product

    def diagonal(self, X: Matrix) -> Array:
        return self._product(X, lambda u: 1 + u**2 + np.maximum(u, 0) ** 3 / 3)

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        A, B = (A, B) if type(A) is type(B) else (sparse.csr_array(A), sparse.csr_array(B))
        K = np.ones((A.shape[0], B.shape[0]), A.dtype)
        for (rows, u), (columns, v) in zip(self._columns(A), self._columns(B), strict=True):
            if not (len(u) and len(v)):
                continue
            # The factor is uv(1 + t/2) + (1 − t³/6). Both brackets are monotone in t, so each is
            # worked out once a point, and the smaller point's is chosen for each pair.
            p, q = np.maximum(u, 0)[:, None], np.maximum(v, 0)
            factor, spare = np.minimum(1 + p / 2, 1 + q / 2), u[:, None] * v
            factor *= spare
            factor += np.maximum(1 - p**3 / 6, 1 - q**3 / 6, out=spare)
            K[rows if isinstance(rows, slice) else rows[:, None], columns] *= factor
        return K

    def long_pairing(self, B: Array) -> LongPairing:
        v = digits.long(B) - self.origin

        def matrix(A: Array) -> Array:
            u = digits.long(A)[:, None] - self.origin
            t = np.maximum(np.minimum(u, v), digits.long(0.0))
            return (1 + u * v * (1 + t) - (u + v) * t**2 / 2 + t**3 / 3).prod(axis=2)

        return matrix

    def _factors(self, X: Matrix) -> Array:
        """How many of each row's factors can differ from 1."""
        counts = np.zeros(X.shape[0])
        for rows, u in self._columns(X):
            counts[rows] += u != 0
        return counts

    def rounding(self, X: Matrix) -> Array:
        return FACTOR_ROUNDINGS * self._factors(X) * self.diagonal(X)

    def sharp_tiles(self, X: Matrix) -> Tiles:
        """In ``longdouble``, which has three more digits on x86, and on some machines none."""
        unit = float(np.finfo(np.longdouble).eps) / 2
        error, X = FACTOR_ROUNDINGS * unit * self._factors(X).max() + U * U, X.astype(np.longdouble)

        def tile(rows: Array, columns: Array) -> Tile:
            K = self.matrix(take(X, rows), take(X, columns))
            high = K.astype(float)
            return Tile(high, (K - high).astype(float), error)

        return tile


@dataclass(frozen=True)
class Fourier(Kernel):
    """K = Π (½ + Σₖ cos(2πk(u − v)/period)), for k up to ``order``: the Dirichlet kernel.

    ``period`` defaults to twice each column's range, so that the data's two ends don't meet.
    """

    order: int = 5
    period: float | tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        require("order", self.order, Interval(1, 1000))
        if self.order != int(self.order):
            raise ValueError(f"order must be a whole number, but it is {self.order}.")
        object.__setattr__(self, "period", _per_column("period", self.period, POSITIVE))

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        if self.period is not None:
            _require_width("period", self.period, X)
            return self
        span = np.ptp(dense(X)[weights > 0], axis=0)
        return replace(self, period=tuple(np.where(span > 0, 2 * span, 1.0).tolist()))

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        period = np.asarray(self.period)
        turns = [(np.remainder(dense(P), period) / period).T for P in (A, B)]
        K = np.ones((A.shape[0], B.shape[0]))
        for u, v in zip(*turns, strict=True):
            K *= self._waves(u) @ self._waves(v).T + 0.5
        return K

    def long_pairing(self, B: Array) -> LongPairing:
        def matrix(A: Array) -> Array:
            angles = 2 * digits.pi() * (digits.long(A)[:, None] - B) / self.period
            waves = digits.cos(angles[..., None] * np.arange(1, int(self.order) + 1))
            return (waves.sum(axis=3) + 0.5).prod(axis=2)

        return matrix

    def rounding(self, X: Matrix) -> Array:
        # An angle is off by five roundings of 2π·order, at each of the two points.
        return 80 * (self.order + 1) * X.shape[1] * self.diagonal(X)

    def _waves(self, turns: Array) -> Array:
        angles = 2 * np.pi * np.outer(turns, np.arange(1, self.order + 1))
        return np.hstack([np.cos(angles), np.sin(angles)])
