"""From a box's optimum to that of a nearby box, along the straight path between the two.

The old optimum, moved into the new box, is optimal for other targets and sums. Those then go to
their true values. Meanwhile β is piecewise linear, and at each breakpoint one row joins or leaves
the *basis*, whose residuals are held at zero. With one row's box shrunk to nothing, this is the
decremental method of Cauwenberghs and Poggio.
"""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate.estimates import midpoints
from svmforms.problems import BoxQP, Point
from svmforms.solvers.systems import factorise
from svmforms.solvers.tableau import Sweeps, Tableau

STILL = 1e-11  # of the largest rate: a slower row is only moved by rounding
SETTLED = 1e-9  # of the margin's level: the violation that an answer may have
MOST_ENTRIES = 100_000_000  # in the basis's rows of the kernel


class Nearby:
    """Holds the basis of an optimum, from which any number of nearby boxes can be solved.

    The KKT matrix has a row for each of the box's, and then one for each group's sum. Its block
    K + diag(d) is divided by ``unit``, and gains 1 within each group, which makes it definite and
    changes no step that keeps the sums.
    """

    def __init__(self, qp: BoxQP, optimum: Point, basis: Array) -> None:
        self.qp, self.point = qp, optimum
        self.r = qp.residuals(optimum.values, optimum.b) - qp.d * optimum.beta
        self.unit = float(qp.space.diagonal.mean()) or 1.0
        self.members = 1.0 * (qp.group == np.arange(len(qp.sums))[:, None])
        seated = len(qp) + np.flatnonzero(self.members[:, basis].any(axis=1))
        self.tableau = Tableau(self._column, len(qp) + len(qp.sums), np.append(basis, seated))

    @classmethod
    def of(cls, qp: BoxQP, optimum: Point) -> Nearby | None:
        """The basis, unless it is so large that solving afresh is quicker or needs less memory."""
        free = np.flatnonzero((qp.lo < optimum.beta) & (optimum.beta < qp.hi))
        if len(free) * len(qp) > MOST_ENTRIES:
            return None
        if len(free) and len(set(qp.group[free])) >= len(qp.sums):
            free = factorise(qp, free, qp.d[free]).independent
        try:
            return cls(qp, optimum, free)
        except np.linalg.LinAlgError:
            return None

    def _column(self, j: int) -> Array:
        qp, G = self.qp, self.members
        if j >= len(qp):
            return np.append(G[j - len(qp)], np.zeros(len(G)))
        K = qp.per_row(qp.space.values(qp.space.combine(np.ones(1), qp.points(np.array([j])))))
        K[j] += qp.d[j]
        return np.append(K / self.unit + G[:, j] @ G, G[:, j])

    def solve(self, qp: BoxQP) -> Point | None:
        """The optimum of a box with the same space and ridge, if the path reaches it.

        Its KKT conditions are checked on all rows, with f recomputed from the kernel.
        """
        old, (start, w, b, values), space = self.qp, self.point, qp.space
        beta = np.where(start == old.hi, qp.hi, np.where(start == old.lo, qp.lo, start))
        beta, r = np.clip(beta, qp.lo, qp.hi), self.r

        def moved(beta: Array) -> tuple[Array, Array]:
            step = space.combine(qp.per_point(beta - start)) + qp.pull - old.pull
            return w + step, values + space.values(step)

        sweeps, (own, fitted) = Sweeps(self.tableau), moved(beta)
        for _ in range(2):  # the second pass removes what rounding has left
            push = qp.residuals(fitted, b) - qp.d * beta - r
            if not (end := self._follow(qp, sweeps, beta, b, r, push)):
                return None
            (beta, b, r), near = end, 1e-12 * np.abs(end[0]).max()
            beta = np.where(qp.hi - beta < near, qp.hi, np.where(beta - qp.lo < near, qp.lo, beta))
            own, fitted = moved(beta)
            worst = qp.violations(beta, qp.residuals(fitted, b) - qp.d * beta).max()
            if worst <= SETTLED * qp.reach(b) and (np.abs(qp.shortfall(beta)) <= 1e3 * near).all():
                ends = qp.intercept_range(beta, fitted)
                return (
                    Point(beta, own, midpoints(*ends, b), fitted)
                    if np.isfinite(ends).all()
                    else None
                )
        return None

    def _follow(
        self, qp: BoxQP, sweeps: Sweeps, beta: Array, b: Array, r: Array, push: Array
    ) -> tuple[Array, Array, Array] | None:
        """β, b and r once the targets have moved by ``push``, and the sums to their own values.

        x holds what is free to move: β for a row of the basis, r for any other, and then b.
        """
        n, unit, basic = len(qp), self.unit, sweeps.swept
        beta, lo, hi, lack = unit * beta, unit * qp.lo, unit * qp.hi, unit * qp.shortfall(beta)
        x, far = np.append(np.where(basic[:n], beta, r), b), np.full(len(b), np.inf)
        floor = np.append(np.where(basic[:n], lo, np.where(beta > lo, 0, -np.inf)), -far)
        ceiling = np.append(np.where(basic[:n], hi, np.where(beta < hi, 0, np.inf)), far)
        sweeps.start(np.append(push + lack @ self.members, lack))
        counts, rates, left = self.members @ basic[:n], sweeps.rates, 1.0

        def exchange(j: int, wall: float) -> bool:
            """Row j joins the basis, or leaves it with β at this wall."""
            g = qp.group[j : j + len(b[:1])]
            if basic[j] and counts[g].sum() == 1:
                sweeps.sweep(n + g[0])
            if not sweeps.sweep(j):
                return False
            counts[g] += 1 if basic[j] else -1
            if basic[j]:
                x[j], floor[j], ceiling[j] = beta[j], lo[j], hi[j]
            else:
                beta[j], x[j] = wall, 0
                floor[j], ceiling[j] = (
                    (0 if wall > lo[j] else -np.inf),
                    (0 if wall < hi[j] else np.inf),
                )
            return True

        for j in np.flatnonzero(basic[:n] & (lo == hi)).tolist():
            exchange(j, lo[j])
        for _ in range(100 + n):
            if not basic[n:].all():  # no row holds this group's b, so it moves until one does
                g = int(basic[n:].argmin())
                side, own = (1.0 if lack[g] >= 0 else -1.0), np.flatnonzero(self.members[g])
                able = (ceiling if side > 0 else floor)[own] == 0
                j = own[np.where(able, side * x[own], -np.inf).argmax()]
                x[n + g] += x[j]
                x[own] -= x[j]
                if not (able.any() and exchange(j, 0) and sweeps.sweep(n + g)):
                    return None
                continue
            walls, speed = np.where(rates > 0, ceiling, floor), np.abs(rates)
            times = np.where(speed > STILL * speed.max(), (walls - x) / rates, np.inf)
            j = int(times.argmin())
            step = min(max(times[j], 0.0), left)
            x += step * rates
            left -= step
            if not left > 0:
                return np.where(basic[:n], x[:n], beta) / unit, x[n:], np.where(basic[:n], 0, x[:n])
            if not exchange(j, walls[j]):  # it depends on the basis, so it can't really move
                rates[j] = 0
        return None
