"""Pivoting to the optimum of a kernel's box, however many rows crowd the margin.

Only the rows of a *basis* have their residuals held at zero. Any other row stays where it is, at a
bound or between, until it violates its condition. So the basis is no larger than the kernel's
numerical rank on the margin, and a pivot costs the square of that, with thousands of rows free.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from svmforms.arrays import EPS, Array
from svmforms.certificate.estimates import residual_noise
from svmforms.problems import BoxQP
from svmforms.problems.box import by_group
from svmforms.runtime.threads import blas_threads
from svmforms.solvers import policy
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.pivoting.factor import forward
from svmforms.solvers.pivoting.loops import pivot
from svmforms.solvers.smo import stored_gram
from svmforms.solvers.smo.row_cache import rows_of
from svmforms.spaces import KernelSpace, Use
from svmforms.spaces.factor import THREADED

BATCH = 160  # candidates in a round, after which all residuals are brought up to date
SPREAD = np.arange(BATCH) / BATCH
ROUND_WORK = 5e8  # squares of the basis's size: a round then ends, for the clock to be read
RIDGE = 32 * EPS  # of the diagonal: the least curvature, which is as much as rounding can hide


def solve(qp: BoxQP, beta: Array, monitor: Monitor) -> tuple[Array, Array, bool]:
    """β and b from a feasible β near the optimum, and whether they have reached it."""
    free = int(np.count_nonzero((qp.lo < beta) & (beta < qp.hi)))
    search = Pivots(qp, beta, monitor)
    if free > policy.SMALL_BASIS and not search.run(policy.SMALL_BASIS):
        # So many rows are independent that SMO may converge quickly, or else one factor serves.
        if len(qp) <= min(Use.BAND, 2 * free):
            qp, beta = qp.stored(), search.beta
            values = search.values
            b, done = stored_gram.run(qp, beta, values, monitor, search.tolerance, free**2 // 60)
            if done:
                return beta, b, True
            search = Pivots(qp, beta, monitor, values)
        search.take_free_rows()
    done = search.run(policy.LARGEST_FACTOR)
    return search.beta, search.b, done


class Pivots:
    """Holds β, its values, the ``basis``, and the factor U of the basis's matrix H.

    H is K measured from one of the points, with a constant added within each group. Where the sums
    are fixed that changes no step, keeps a flat kernel's digits, and makes H definite.
    """

    def __init__(
        self, qp: BoxQP, beta: Array, monitor: Monitor, values: Array | None = None
    ) -> None:
        assert isinstance(qp.space, KernelSpace)
        self.qp, self.space, self.monitor, self.beta = qp, qp.space, monitor, beta.copy()
        self.values = qp.space.values(qp.combine(beta)) if values is None else values
        self.kernel_rows = rows_of(qp.space, False, BATCH, True)
        self.basis, self.U, self.sides = np.zeros(0, np.intp), np.empty((0, 0)), np.empty((3, 0))
        self.b, self.tolerance = np.zeros(len(qp.sums)), 0.0
        self.lo, self.hi = np.maximum(qp.lo, -1e300), np.minimum(qp.hi, 1e300)
        self.caps = qp.hi - qp.lo
        size, self.shift, self.constant = np.abs(qp.space.diagonal), np.zeros(qp.space.N), 0.0
        if len(qp.sums):
            origin = size.argmin(keepdims=True)
            column = qp.space.block(origin, np.arange(qp.space.N))[0]
            self.shift, size = column - column[origin] / 2, size + size[origin]
            self.constant = float(
                np.abs(qp.space.diagonal - 2 * self.shift).mean() + EPS * size.mean()
            )
        self.least = RIDGE * qp.per_row(size) + 1e-300

    def run(self, largest: int) -> bool:
        """Whether the optimum is reached before the basis outgrows ``largest`` rows."""
        qp, pivots = self.qp, 0
        while pivots < policy.PIVOTS_PER_ROW * len(qp):
            r = self._residuals()
            gains = qp.violations(self.beta, r)
            gains[self.basis] = 0
            worst, drift = gains.max(), np.abs(r[self.basis]).max(initial=0)
            if not max(worst, drift) > self.tolerance:
                return bool(np.isfinite(r).all())
            if len(self.basis) >= largest:
                return False
            # The very worst rows tend to be neighbours, of which one pivot mends all.
            batch = np.flatnonzero(gains > max(self.tolerance, worst / 100))
            ranks = (max(len(batch), 1) ** SPREAD).astype(int) + np.arange(BATCH) - 1
            batch = batch[np.argsort(-gains[batch])[ranks[ranks < len(batch)]]]
            pivots += max(self._round(batch, r), 20)
        return False

    def _residuals(self) -> Array:
        """r, with b and the ``tolerance`` that go with it."""
        qp, groups = self.qp, self.qp.group[self.basis]
        r = qp.t - qp.per_row(self.values) - qp.d * self.beta
        for g in range(len(self.b)):
            own = r[self.basis[groups == g]]
            self.b[g] = own.mean() if len(own) else qp.best_intercepts(self.values)[g]
        noise = residual_noise(qp, qp.combine(self.beta), self.b).max()
        # A violation costs the row's whole cap, which may be far more than its multiplier.
        share = min(10 * np.abs(self.beta).sum() / (self.caps @ (self.beta != 0) or 1.0), 1)
        self.tolerance = policy.SETTLED * share * qp.reach(self.b) + 8 * noise
        return r - by_group(self.b, qp.group)

    def _matrix(self, rows: Array, columns: Array) -> Array:
        """H between the last of the ``columns``, which are ``rows``, and all of them."""
        qp, (left, right) = self.qp, map(self.qp.points, (rows, columns))
        H = self.space.block(left, right)
        H -= self.shift[right]
        H -= (self.shift[left] - self.constant)[:, None]
        if len(qp.sums) > 1:
            H -= self.constant * (qp.group[rows, None] != qp.group[columns])
        own = np.arange(len(rows))
        H[own, own + len(columns) - len(rows)] += qp.d[rows] + self.least[rows]
        return H

    def _make_room(self, size: int) -> None:
        if size > len(self.U):
            m, size = len(self.basis), min(size + size // 4 + BATCH, len(self.qp)) | 8
            U, sides = np.empty((size, size)), np.zeros((3, size))
            U[:m, :m], sides[:, :m] = self.U[:m, :m], self.sides[:, :m]
            self.U, self.sides = U, sides

    def _round(self, batch: Array, r: Array) -> int:
        qp, rows, groups = self.qp, np.append(self.basis, batch), len(self.b)
        self._make_room(len(rows))
        state, sums, order = np.zeros((7, len(rows))), np.zeros((3, 2)), np.arange(len(rows))
        state[:5] = [each[rows] for each in (self.lo, self.hi, self.beta, r, self.least)]
        sums[0, :groups], sums[1] = qp.shortfall(self.beta), -1
        sums[1, :groups] = np.bincount(qp.group[self.basis], minlength=2)[:groups]
        m, pivots = pivot(
            self._matrix(batch, rows), self.U, self.sides, order, state, qp.group[rows], sums,
            self.tolerance, ROUND_WORK,
        )  # fmt: skip
        beta = np.clip(state[2], state[0], state[1])
        self.kernel_rows.add(self.values, qp.points(rows), beta - self.beta[rows])
        self.beta[rows], self.basis = beta, rows[order[:m]]
        self.monitor.pivots += pivots
        self.monitor.step(qp, self.beta, None, "polish", 0, self.values)
        return pivots

    def take_free_rows(self) -> None:
        """Make the basis of all free rows that are independent, by one factorisation."""
        qp, r = self.qp, self._residuals()
        free = np.flatnonzero((qp.lo < self.beta) & (self.beta < qp.hi))[: policy.LARGEST_FACTOR]
        # A row with less curvature than this would be thrown against a bound at once.
        floor = max(np.abs(r[free]).mean() / np.abs(self.beta).max(), 100 * self.least.max())
        with blas_threads(len(free) > THREADED):
            L, order, m, _ = lapack.dpstrf(self._matrix(free, free).T, floor, True, True)
        self.basis, self.U = free[:0], self.U[:0]
        self._make_room(m + BATCH)
        self.basis, self.U[:m, :m] = free[order[:m] - 1], L.T[:m, :m]
        for g in range(len(self.b)):
            self.sides[g + 1, :m] = qp.group[self.basis] == g
            forward(self.U, self.sides[g + 1], m)
