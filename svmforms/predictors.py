"""Trained functions f(x), each holding no more than prediction needs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmforms.arrays import Array, Matrix, dense, shifted
from svmforms.kernels import Kernel, Pairing
from svmforms.precision import digits
from svmforms.runtime.threads import spread

TILE_ROWS, TILE_COLUMNS = 192, 512  # a tile of kernel values stays in a core's own cache


def kernel_product(pairing: Pairing, prepared: Matrix, coef: Array) -> Array:
    """Σⱼ K(x, zⱼ) coefⱼ for each prepared point x, in tiles. ``coef`` may have several columns."""
    M, N = prepared.shape[0], len(coef)
    result = np.zeros((M, *coef.shape[1:]))
    tiles = [
        (pairing.fixed[start : start + TILE_COLUMNS], coef[start : start + TILE_COLUMNS])
        for start in range(0, N, TILE_COLUMNS)
    ]

    def fill(part: slice) -> None:
        points = prepared[part]
        for fixed, weights in tiles:
            result[part] += pairing.evaluate(points, fixed) @ weights

    spread(fill, M, TILE_ROWS * max(1, TILE_COLUMNS // max(N, 1)))
    return result


@dataclass(frozen=True, eq=False)
class Hyperplane:
    """f(x) = w·(φ(x) − origin) + b. Measuring from the origin keeps the digits of offset data."""

    kernel: Kernel
    origin: Array
    w: Array
    b: float | Array

    def __call__(self, X: Matrix) -> Array:
        def values(part: slice) -> Array:
            return shifted(self.kernel.features(X[part]), self.origin) @ self.w + self.b

        step = max(256, 2**20 // len(self.w)) if isinstance(X, np.ndarray) else 2**14
        return np.concatenate(spread(values, X.shape[0], step))


@dataclass(frozen=True, eq=False)
class Expansion:
    """f(x) = Σ coefᵢ K(xᵢ, x) + b, over the support vectors."""

    kernel: Kernel
    support: Pairing
    coef: Array
    b: float | Array

    def __call__(self, X: Matrix) -> Array:
        step = max(TILE_ROWS, 2**23 // X.shape[1])  # bounds the prepared copy
        chunks = (self.support.prepare(X[at : at + step]) for at in range(0, X.shape[0], step))
        return np.concatenate([kernel_product(self.support, c, self.coef) for c in chunks]) + self.b


@dataclass(frozen=True, eq=False)
class LongExpansion:
    """An expansion whose terms cancel to so many digits that it is evaluated with ``bits``."""

    kernel: Kernel
    points: Array
    coef: Array
    b: Any
    bits: int

    def __call__(self, X: Matrix) -> Array:
        with digits.working(self.bits):
            pairing, step = self.kernel.long_pairing(self.points), 2**14 // len(self.coef) + 1
            tiles = (pairing(dense(X[at : at + step])) for at in range(0, X.shape[0], step))
            return np.concatenate([(K @ self.coef + self.b).astype(float) for K in tiles])

    def mapped(self, factor: float, offset: float) -> LongExpansion:
        """factor·f + offset."""
        with digits.working(self.bits):
            return replace(self, coef=self.coef * factor, b=self.b * factor + offset)


Predictor = Hyperplane | Expansion | LongExpansion
