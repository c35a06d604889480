"""What a factored system offers, and the elimination of the groups' sums."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from svmforms.arrays import Array
from svmforms.problems import BoxQP
from svmforms.problems.box import by_group

Step = tuple[Array, Array, Array]


class System(ABC):
    """A factored system. ``independent`` holds the rows whose equations it satisfies."""

    independent: Array

    @abstractmethod
    def solve(self, residual: Array, drift: Array, shortfall: Array) -> Step:
        """(dβ on the rows, dw, db)."""

    @abstractmethod
    def descent(self, drift: Array, shortfall: Array) -> tuple[Array, Array]:
        """(dw, db) when the residual is zero, which is Newton's step on the primal."""


class Anchored(System):
    """Eliminates the sums: one anchor row in each group balances the moves of the others.

    What remains is (AAᵀ + ridge terms) dβ = r, where A holds the other rows less their anchors.
    """

    def __init__(self, qp: BoxQP, rows: Array, ridge: Array) -> None:
        self.space, self.points, self.ridge = qp.space, qp.points(rows), ridge
        size, group = ridge + qp.space.diagonal[self.points], qp.group[rows]
        groups = range(len(qp.sums))
        self.anchors = np.array([np.where(group == g, size, np.inf).argmin() for g in groups], int)
        is_other = np.ones(len(rows), dtype=bool)
        is_other[self.anchors] = False
        self.others, self.group = np.flatnonzero(is_other), group[is_other]
        self.size = size[self.others] + by_group(size[self.anchors], self.group) + 1e-300
        if len(self.others):
            self.factor()
        self.independent = rows[np.sort(np.concatenate([self.anchors, self.others]))]

    @abstractmethod
    def factor(self) -> None:
        """Factor the reduced matrix, and ``keep`` the rows that are independent."""

    def keep(self, order: Array) -> None:
        """Go on with these of the other rows, in this order."""
        self.others, self.group, self.size = self.others[order], self.group[order], self.size[order]

    @abstractmethod
    def reduced(self, r: Array) -> Array:
        """dβ on the other rows."""

    def differences(self, per_row: Array) -> Array:
        """The other rows' values less their anchors'."""
        return per_row[self.others] - by_group(per_row[self.anchors], self.group)

    def balanced(self, moves: Array) -> Array:
        """dβ on all rows, from that on the others."""
        dbeta = np.zeros(len(self.points))
        dbeta[self.others] = moves
        groups = len(self.anchors)
        dbeta[self.anchors] = -np.bincount(self.group, moves, groups)[:groups]
        return dbeta

    def move(self, residual: Array, drift: Array) -> tuple[Array, Array]:
        """(dβ, dw) when nothing is short."""
        r = self.differences(residual - self.space.values(drift, self.points))
        dbeta = self.balanced(self.reduced(r))
        return dbeta, drift + self.space.combine(dbeta, self.points)

    def solve(self, residual: Array, drift: Array, shortfall: Array) -> Step:
        anchors, at = self.anchors, self.points[self.anchors]
        dbeta = np.zeros(len(self.points))
        dbeta[anchors] = shortfall
        dw = drift + self.space.combine(shortfall, at)
        if len(self.others):
            moves, dw = self.move(residual - self.ridge * dbeta, dw)
            dbeta += moves
        return dbeta, dw, (residual - self.ridge * dbeta)[anchors] - self.space.values(dw, at)

    def descent(self, drift: Array, shortfall: Array) -> tuple[Array, Array]:
        return self.solve(np.zeros(len(self.points)), drift, shortfall)[1:]
