"""An active-set method in numbers of the working precision.

With digits to spare it needs none of float64's care. Each group's sum is held by a stiff penalty,
whose force is the intercept, so only the box is left. The free rows' factor is updated.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.precision.digits import long
from svmforms.problems import BoxQP
from svmforms.solvers.precise.factor import Factor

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
        self.stiffness = long(2.0) ** (bits // 4) * (self.size + 1)
        self.noise = long(0.5) ** (bits // 2)
        self.beta, self.lo, self.hi = (long(a) for a in (np.zeros(len(qp)), qp.lo, qp.hi))
        self.free: list[int] = []
        self.factor = Factor()
        self._columns: dict[int, Array] = {}
        pressed = t + self.stiffness * long(qp.sums)[qp.group] if len(qp.sums) else t
        self._known = self.beta.copy(), pressed

    def _of(self, j: Any) -> Array:
        """A column of H."""
        if j not in self._columns:
            qp = self.qp
            together = (qp.group == qp.group[j]) & (len(qp.sums) > 0)
            own = qp.per_row(self.column(int(qp.points(np.array(j))))) + self.stiffness * together
            own[j] += qp.d[j]
            self._columns[j] = own
        return self._columns[j]

    def within(self, lo: Array, hi: Array) -> ActiveSet:
        """A search that goes on from here by itself, in another box."""
        twin = copy(self)
        twin.beta, twin.lo, twin.hi = self.beta.copy(), long(lo), long(hi)
        return twin

    def start_at(self, beta: Array, lo: Array, hi: Array) -> None:
        """Hold every row at this β, or at its own bound where β has reached ``lo`` or ``hi``."""
        inside = np.clip(long(beta), self.lo, self.hi)
        self.beta = np.where(beta >= hi, self.hi, np.where(beta <= lo, self.lo, inside))
        self.free, self.factor = [], Factor()

    def curvature(self, move: Array) -> Any:
        """The objective's curvature along this move of the held rows, as the free ones follow."""
        pushed: Any = sum((self._of(j) * move[j] for j in np.flatnonzero(move)), 0 * move)
        row = self.factor.forward(pushed[self.free])
        return move @ pushed - row @ (row * self.factor.D)

    @property
    def lack(self) -> Array:
        """What each group's sum lacks."""
        return self.qp.sums - np.array([self.beta[rows].sum() for rows in self.qp.members], object)

    @property
    def tolerance(self) -> Any:
        """A violation that is only rounding."""
        return self.noise * (np.abs(self.beta).sum() * self.size + 1) * 2**16

    def residuals(self) -> Array:
        """The objective's gradient, brought up to date by the rows that have moved."""
        before, r = self._known
        moved = np.flatnonzero(self.beta != before)
        self.spend(len(r) * (len(moved) + 4))
        r = sum((self._of(j) * (before[j] - self.beta[j]) for j in moved), r)
        self._known = self.beta.copy(), r
        return r

    def solve(self) -> None:
        """Let in the rows that violate their conditions most, until none does."""
        while True:
            r, free, tolerance = self.residuals(), self.free, self.tolerance
            if np.abs(r[free]).max(initial=0) > tolerance:
                raise OutOfDigits
            movable = np.where(r > 0, self.beta < self.hi, self.beta > self.lo)
            gains = np.where(movable, np.abs(r), 0)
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
        row = self.factor.forward(self._of(j)[self.free])
        curvature = max(self._of(j)[j] - row @ (row * self.factor.D), self.noise**1.5 * self.size)
        while True:
            self.spend(len(row) ** 2 + 20 * len(row) + 200)
            rows, direction = [*self.free, j], np.append(self.factor.backward(row), -1) * -sign
            walls = np.where(direction > 0, self.hi[rows], self.lo[rows])
            moving = np.flatnonzero(np.abs(direction) > self.noise)
            limits = (walls - beta[rows])[moving] / direction[moving]
            k, length = moving[limits.argmin()], max(limits.min(), 0)
            if curvature > self.noise * self.size and abs(slope) <= curvature * length:
                beta[rows] += direction * (abs(slope) / curvature)
                self.free, self.factor = rows, self.factor.plus(row, curvature)
                return
            if not length < np.inf:
                raise OutOfDigits
            beta[rows] += direction * length
            beta[rows[k]], slope = walls[k], slope - sign * length * curvature
            if rows[k] == j:
                return
            self.free = self.free[:k] + self.free[k + 1 :]
            self.factor, row, curvature = self.factor.plus(row, curvature).without(k).last()
