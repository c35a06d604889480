"""An active-set method in numbers of the working precision.

With digits to spare it needs none of float64's care. Each group's sum is held by a stiff penalty,
whose force is the intercept, so only the box is left. The free rows' inverse is updated in place.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.precision.digits import long
from svmforms.problems import BoxQP

BATCH = 12  # of the worst rows, which are tried before all residuals are computed again


class OutOfDigits(Exception):
    """The working precision is too low for this problem."""


class ActiveSet:
    """Maximises tᵀβ − ½βᵀHβ over the box, for H = K + diag(d) + ``stiffness`` within each group.

    ``column(i)`` is K's for the point i, and ``spend(count)`` is told of each batch of operations.
    """

    def __init__(
        self,
        qp: BoxQP,
        t: Array,
        column: Callable[[int], Array],
        bits: int,
        spend: Callable[[int], None],
    ) -> None:
        self.qp, self.t, self.column, self.spend = qp, t, column, spend
        self.size = max(float(np.abs(column(int(qp.space.lengths.argmax()))).max()), 1e-300)
        self.stiffness, self.noise = (
            long(2.0) ** (bits // 4) * (self.size + 1),
            long(0.5) ** (bits // 2),
        )
        self.beta, self.lo, self.hi = (long(a) for a in (np.zeros(len(qp)), qp.lo, qp.hi))
        self.free: list[int] = []
        self.inverse = np.empty((0, 0), dtype=object)
        self._columns: dict[int, Array] = {}

    def _of(self, j: Any) -> Array:
        """A column of H."""
        if j not in self._columns:
            qp, own = self.qp, self.qp.per_row(self.column(int(self.qp.points(np.array(j)))))
            self._columns[j] = (
                own + self.stiffness * (qp.group == qp.group[j]) if len(qp.sums) else own.copy()
            )
            self._columns[j][j] += qp.d[j]
        return self._columns[j]

    def copy(self) -> ActiveSet:
        """A search that goes on from here by itself."""
        twin = copy(self)
        twin.beta, twin.free = self.beta.copy(), list(self.free)
        return twin

    def limit(self, lo: Array, hi: Array) -> None:
        """Take another box, which must hold β."""
        self.lo, self.hi = lo, hi

    def start_at(self, beta: Array, lo: Array, hi: Array) -> None:
        """Hold every row at this β, or at its own bound where β has reached ``lo`` or ``hi``."""
        inside = np.clip(long(beta), self.lo, self.hi)
        self.beta = np.where(beta >= hi, self.hi, np.where(beta <= lo, self.lo, inside))
        self.free, self.inverse = [], np.empty((0, 0), dtype=object)

    def curvature(self, move: Array) -> Any:
        """The objective's curvature along this move of the held rows, as the free ones follow."""
        pushed: Any = sum((self._of(j) * move[j] for j in np.flatnonzero(move)), 0 * move)
        return move @ pushed - pushed[self.free] @ self.inverse @ pushed[self.free]

    @property
    def lack(self) -> Array:
        """What each group's sum lacks."""
        return self.qp.sums - np.array([self.beta[rows].sum() for rows in self.qp.members], object)

    def residuals(self) -> Array:
        """The objective's gradient."""
        qp, used = self.qp, np.flatnonzero(self.beta)
        self.spend(len(qp) * len(used))
        t = self.t + self.stiffness * long(qp.sums)[qp.group] if len(qp.sums) else self.t
        return sum((self._of(j) * -self.beta[j] for j in used), t)

    def solve(self) -> None:
        """Let in the rows that violate their conditions most, until none does."""
        while True:
            r, free = self.residuals(), self.free
            tolerance = self.noise * (np.abs(self.beta).sum() * self.size + 1) * 2**16
            if np.abs(r[free]).max(initial=0) > tolerance:
                raise OutOfDigits
            gains = np.where(
                np.where(r > 0, self.beta < self.hi, self.beta > self.lo), np.abs(r), 0
            )
            worst = [j for j in np.argsort(-gains.astype(float))[:BATCH] if gains[j] > tolerance]
            if not worst:
                return
            before = self.beta.copy()
            for j in worst:
                moved = np.flatnonzero(self.beta != before)
                slope = r[j] - self._of(j)[moved] @ (self.beta - before)[moved]
                if abs(slope) > max(tolerance, gains[j] / 4) and slope * r[j] > 0:
                    self._enter(j, slope)

    def _enter(self, j: int, slope: Any) -> None:
        """Move βⱼ while the free rows keep their residuals at zero, until its own is zero too."""
        sign, beta = 1 if slope > 0 else -1, self.beta
        u = self.inverse @ self._of(j)[self.free]
        while True:
            self.spend(2 * len(u) ** 2 + 200)
            rows, direction = [*self.free, j], np.append(u, -1) * -sign
            curvature = self._of(j)[j] - self._of(j)[self.free] @ u
            walls = np.where(direction > 0, self.hi[rows], self.lo[rows])
            moving = np.flatnonzero(np.abs(direction) > self.noise)
            limits = (walls - beta[rows])[moving] / direction[moving]
            k, length = moving[limits.argmin()], max(limits.min(), 0)
            if curvature > self.noise * self.size and abs(slope) <= curvature * length:
                beta[rows] += direction * (abs(slope) / curvature)
                return self._add(j, u, curvature)
            if not length < np.inf:
                raise OutOfDigits
            beta[rows] += direction * length
            beta[rows[k]], slope = walls[k], slope - sign * length * curvature
            if rows[k] == j:
                return None
            u = self._remove(k, u)

    def _add(self, j: int, u: Array, curvature: Any) -> None:
        u, inverse = np.append(u, -1), np.zeros((len(u) + 1,) * 2, dtype=object)
        inverse[:-1, :-1] = self.inverse
        self.inverse = _plus_outer(inverse, u, u / curvature)
        self.free.append(j)

    def _remove(self, k: int, u: Array) -> Array:
        """Take out the k-th free row. Returns what u = H⁻¹h becomes without it."""
        others = np.flatnonzero(np.arange(len(u)) != k)
        row = self.inverse[k, others]
        scaled = row / -self.inverse[k, k]
        self.inverse = _plus_outer(self.inverse[np.ix_(others, others)], row, scaled)
        del self.free[k]
        return u[others] + scaled * u[k]


def _plus_outer(H: Array, a: Array, b: Array) -> Array:
    """H + abᵀ in place, where both are symmetric."""
    i, j = np.tril_indices(len(a))
    H[i, j] = H[j, i] = H[i, j] + a[i] * b[j]
    return H
