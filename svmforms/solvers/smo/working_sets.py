"""Sequential minimal optimisation, on a stored Gram matrix or on working sets with shrinking.

Without a stored matrix, each round takes the rows that violate the KKT conditions most, optimises
them on their own small Gram matrix, and brings f up to date with one batch of kernel rows. Once
most rows have settled on a bound, the others become a smaller problem, solved the same way.
"""

from __future__ import annotations

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.problems import BoxQP, Point
from svmforms.problems.box import by_group
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.smo import stored_gram
from svmforms.solvers.smo.row_cache import CachedRows
from svmforms.solvers.smo.stored_gram import NEAR, Patience
from svmforms.spaces import GramSpace, KernelSpace

BLOCK = 512  # rows of a working set
SHARES = np.array([0.25, 0.03, 0.003, 1e-4])  # of the violation, which a round aims for in turn
WHOLE = 1000  # points of a shrunken problem whose Gram matrix is simply computed
SINGLE = float(np.finfo(np.float32).eps) / EPS


def solve(qp: BoxQP, start: Point | None, monitor: Monitor) -> Point:
    """A point that is near enough for the polish, or as far as SMO gets at a useful pace.

    On a stored Gram matrix, steps are so cheap that it mostly goes all the way to the optimum.
    """
    beta = qp.feasible(np.zeros(len(qp)) if start is None else start.beta)
    values = qp.space.values(qp.combine(beta))
    if isinstance(qp.space, GramSpace):
        return stored_gram.solve(qp, beta, values, monitor)
    search = _Search(qp, beta, values, monitor, Patience(qp, monitor))
    search.run()
    return Point(beta, qp.combine(beta), search.intercepts(), values)


class _Search:
    """Improves ``beta`` and ``values`` in place, while its ``patience`` lasts."""

    def __init__(
        self,
        qp: BoxQP,
        beta: Array,
        values: Array,
        monitor: Monitor,
        patience: Patience,
        single: bool = True,
        nested: bool = False,
    ) -> None:
        self.qp, self.beta, self.values, self.monitor = qp, beta, values, monitor
        self.kept = np.zeros(0, dtype=np.intp)
        self.patience, self.single, self.nested = patience, single, nested
        self.stiff, self.rng = False, np.random.default_rng(monitor.iterations)
        self._open()
        self._survey()

    def _open(self) -> None:
        space = self.qp.space
        assert isinstance(space, KernelSpace)
        self.rows = CachedRows(space, self.single, BLOCK, self.nested)

    def _survey(self) -> None:
        """Each row's residual if it can rise and if it can fall, and each group's extremes."""
        qp = self.qp
        self.r = qp.t - qp.per_row(self.values)
        if qp.smooth:
            self.r -= qp.d * self.beta
        self.up = np.where(self.beta < qp.hi, self.r, -np.inf)
        self.down = np.where(self.beta > qp.lo, self.r, np.inf)
        # Without an intercept, b = 0 is both one of the highest and one of the lowest.
        start = np.inf if len(qp.sums) else 0
        self.high = np.array([self.up[rows].max(initial=-start) for rows in qp.parts])
        self.low = np.array([self.down[rows].min(initial=start) for rows in qp.parts])

    def intercepts(self) -> Array:
        """The middle of each group's extremes."""
        high, low = self.high[: len(self.qp.sums)], self.low[: len(self.qp.sums)]
        return (np.where(np.isinf(high), low, high) + np.where(np.isinf(low), high, low)) / 2

    def run(self, enough: float = 0.0, outer_reach: float = 0.0) -> None:
        """Rounds until the violation is ``enough``, or ``NEAR`` on the whole problem's scale."""
        rounds = 0
        while self.patience.left(self.qp, self.beta):
            violation = (self.high - self.low).max()
            reach = outer_reach or self.qp.reach(self.intercepts())
            noise = (
                self.qp.space.noise(self.qp.per_point(self.beta)).max() if rounds % 8 == 0 else 0
            )
            if not violation > max(NEAR * reach, 100 * noise, enough):
                return
            if self.single and noise * SINGLE > 2e-3 * reach:
                if self.nested:
                    return  # only the whole problem can compute its values afresh
                self.single = False
                self._open()
                self.values[:] = self.qp.space.values(self.qp.combine(self.beta))
            elif not (rounds % 4 == 3 and self._shrunk(violation, reach)):
                self._round(violation, reach)
            self._survey()
            rounds += 1

    def _round(self, violation: float, reach: float) -> None:
        qp = self.qp
        rows = self._working_set()
        points, before = qp.points(rows), self.beta[rows]
        K, beta = self.rows.block(points), before.copy()
        most, values, steps = 4 * len(rows), self.values[points], 0
        trail = self.monitor.trail(self.beta, most)
        # After only a few steps the round goes further, or its rows were fetched in vain.
        for tol in np.maximum(violation * SHARES, 0.9 * NEAR * reach):
            steps += stored_gram.improve(
                qp, rows, K, beta, values, tol, reach, most - steps, trail[steps:]
            )[0]
            if steps >= min(most, len(rows) // 4):
                break
        self.beta[rows], self.stiff = beta, tol < 0.1 * violation and violation > reach
        self.rows.add(self.values, points, beta - before)
        self.kept = rows[(qp.lo[rows] < beta) & (beta < qp.hi[rows])]
        self.monitor.batch(qp, self.beta, self.values, steps, trail, rows)
        self.patience.spend(BLOCK * (most > BLOCK or steps < most))  # for the rows' kernel values

    def _working_set(self) -> Array:
        """The worst violators from both ends of each group, and the last round's free rows."""
        kept = self.kept
        if len(kept) > BLOCK // 2:
            kept = self.rng.permutation(kept)[: BLOCK // 2]
        count, chosen = (BLOCK - len(kept)) // (2 * len(self.qp.parts)), [kept]
        # Where a few rows move all of f, the worst alone would only swing it to and fro.
        sample = 3 * count // 4 if self.stiff else 0
        for scores in (-self.up, self.down.copy()):
            scores[kept] = np.inf
            for members in self.qp.parts:
                part = scores[members]
                best = np.argpartition(part, min(count - sample, len(part) - 1))[: count - sample]
                best = best[part[best] < np.inf]
                if sample:
                    best = np.append(
                        best, self.rng.permutation(np.flatnonzero(part < np.inf))[:sample]
                    )
                chosen.append(best if isinstance(members, slice) else members[best])
        return np.unique(np.concatenate(chosen))

    def _shrunk(self, violation: float, reach: float) -> bool:
        """Solve for the unsettled rows alone, if they are few enough to be worth it."""
        qp = self.qp
        b = by_group(self.intercepts(), qp.group)
        slack = 0.15 * violation + 0.02 * reach
        unsettled = (self.up > b - slack) | (self.down < b + slack)
        rows = np.flatnonzero(unsettled)
        points = qp.points(rows)
        if len(rows) > 0.3 * qp.space.N or len(np.unique(qp.group[rows])) < len(qp.sums):
            return False
        before = self.beta[rows]
        part, values = qp.within(rows, self.beta), self.values[points]
        beta, enough = before.copy(), 0.15 * violation if violation > 0.1 * reach else 0
        if len(rows) <= WHOLE:
            tol, most = max(enough, 0.5 * NEAR * reach), self.patience.left(qp, self.beta)
            stored_gram.run(part.stored(), beta, values, self.monitor, tol, most)
        else:
            _Search(part, beta, values, self.monitor, self.patience, self.single, True).run(
                enough, reach
            )
        if (beta == before).all():
            return False
        self.beta[rows] = beta
        self.rows.add(self.values, points, beta - before)
        return True
