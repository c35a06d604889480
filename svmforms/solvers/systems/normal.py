"""Systems in which every row has a ridge, so that dβ can be eliminated."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from svmforms.arrays import Array, take
from svmforms.problems import BoxQP
from svmforms.problems.box import by_group
from svmforms.solvers.systems.base import Step, System
from svmforms.solvers.systems.cholesky import Cholesky
from svmforms.spaces import FeatureSpace
from svmforms.spaces.products import times, transposed_times, weighted_gram


class NormalSystem(System):
    """Eliminates dβ, which needs a ridge, and leaves a matrix as small as the features are few."""

    def __init__(self, qp: BoxQP, rows: Array, ridge: Array) -> None:
        assert isinstance(qp.space, FeatureSpace)
        whole = qp.samples is None and len(rows) == len(qp)
        self.X = X = qp.space.X if whole else take(qp.space.X, qp.points(rows))
        self.independent, self.group, self.h = rows, qp.group[rows], 1 / ridge
        self.n, groups = X.shape[1], len(qp.sums)
        one = groups == 1
        self.hG = self.h[None] if one else self.h * (self.group == np.arange(groups)[:, None])
        H = np.zeros((self.n + groups, self.n + groups))
        H[: self.n, : self.n] = weighted_gram(X, self.h)
        H.reshape(-1)[:: len(H) + 1][: self.n] += 1
        for g, h in enumerate(self.hG, start=self.n):
            H[g, : self.n], H[g, g] = transposed_times(X, h), h.sum()
        # Collinear columns leave the penalty as the only curvature, and rounding can erase it.
        self.factor = Cholesky(H.copy)

    def descent(self, drift: Array, shortfall: Array) -> tuple[Array, Array]:
        step = self.factor.solve(np.concatenate([drift, -shortfall]))
        return step[: self.n], step[self.n :]

    def solve(self, residual: Array, drift: Array, shortfall: Array) -> Step:
        pushed = transposed_times(self.X, self.h * residual)
        dw, db = self.descent(drift + pushed, shortfall - self.hG @ residual)
        moved = times(self.X, dw) + by_group(db, self.group)
        return self.h * (residual - moved), dw, db


class PairedSystem(System):
    """All the rows of a regression. A point's two rows act as one, whose 1/ridge is their sum."""

    def __init__(self, qp: BoxQP, ridge: Array, factorise: Callable[..., System]) -> None:
        self.independent, self.ridge = np.arange(len(qp)), ridge.reshape(2, -1)
        self.total = self.ridge.sum(axis=0)
        self.share = self.ridge[::-1] / self.total
        self.merged = factorise(qp, np.arange(qp.space.N), self.ridge[0] * self.share[0])

    def solve(self, residual: Array, drift: Array, shortfall: Array) -> Step:
        pairs = residual.reshape(2, -1)
        both, dw, db = self.merged.solve((self.share * pairs).sum(axis=0), drift, shortfall)
        return (self.share * both + (pairs - pairs[::-1]) / self.total).ravel(), dw, db

    def descent(self, drift: Array, shortfall: Array) -> tuple[Array, Array]:
        return self.merged.descent(drift, shortfall)
