"""SMO on kernel values that are at hand: a whole stored Gram matrix, or a working set's block."""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import Certificate, certify
from svmforms.problems import BoxQP, Point
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.polish.bands import exact, fragile
from svmforms.solvers.smo.loops import LANES, descend
from svmforms.spaces import GramSpace

ROUNDING = 1e-14  # a violation, as a share of the targets' scale, that leaves nothing to polish
NEAR = 1e-4  # and one from which the polish can take over
DOUBTFUL = 1e-8  # of the largest multiplier: one this near its bound is left to the polish
FIRST_TURN = 10_000  # steps, which are few enough for NumPy
TURN = 2**29  # steps times rows between two readings of the clock
CACHE = 2**26  # single-precision kernel values: 270 MB


class Patience:
    """How long SMO goes on before pivots take over, which cost more the more rows are free."""

    def __init__(self, qp: BoxQP, monitor: Monitor) -> None:
        self.monitor, self.start, self.rows = monitor, monitor.iterations, len(qp)

    def spend(self, steps: int) -> None:
        """Count other work as so many steps."""
        self.start -= steps

    def left(self, qp: BoxQP, beta: Array) -> int:
        """The steps that it may still take from this β."""
        free = int(np.count_nonzero((qp.lo < beta) & (beta < qp.hi)))
        most = min(2000 + 10 * self.rows + free**2 // 8, 20_000 + 300 * self.rows)
        return max(self.start + most - self.monitor.iterations, 0)


def solve(qp: BoxQP, beta: Array, values: Array, monitor: Monitor, tol: float = ROUNDING) -> Point:
    """From a feasible β and its values to violations within ``tol``, if SMO gets there quickly."""
    patience, done = Patience(qp, monitor), False
    while not done and (most := patience.left(qp, beta)):
        b, done = run(qp, beta, values, monitor, tol * qp.reach(values), most)
    return Point(beta, qp.combine(beta), b, values)


def run(
    qp: BoxQP, beta: Array, values: Array, monitor: Monitor, tol: float, most: int
) -> tuple[Array, bool]:
    """Improve ``beta`` and ``values`` in place. Returns b, and whether fewer steps were enough."""
    assert isinstance(qp.space, GramSpace)
    b = values
    while True:
        turn = min(most, TURN // len(qp), FIRST_TURN + 2 * monitor.iterations)
        trail = monitor.trail(beta, turn)
        steps, _, b = improve(qp, None, qp.space.K, beta, values, tol, qp.reach(b), turn, trail)
        monitor.batch(qp, beta, values, steps, trail)
        most -= steps
        if steps < turn or most <= 0:
            return b, steps < turn


def improve(
    qp: BoxQP,
    rows: Array | None,
    K: Array,
    beta: Array,
    values: Array,
    tol: float,
    reach: float,
    most: int,
    trail: Array,
) -> tuple[int, float, Array]:
    """``loops.descend`` on all rows, or on ``rows`` if K, β and the values are theirs."""
    n, chosen = len(beta), slice(None) if rows is None else rows
    points = qp.points(np.arange(n)) if rows is None else np.arange(n)
    t, d, group = (np.array(each[chosen]) for each in (qp.t, qp.d, qp.group))
    lo, hi = np.maximum(qp.lo[chosen], -1e300), np.minimum(qp.hi[chosen], 1e300)
    b = np.zeros(len(qp.sums))
    K, rows_and_box = np.ascontiguousarray(K), (points.astype(np.uint32), t, d, lo, hi, group)
    if not len(b):
        from svmforms.solvers.smo.singly import descend_singly  # numba is slow to load

        steps, violation = descend_singly(K, rows_and_box, beta, values, tol, most, trail)
        return steps, violation, b
    cache = np.empty(min((n + 3) * (n + len(b) * LANES), CACHE), np.float32)
    steps, violation = descend(K, rows_and_box, beta, values, b, tol, reach, most, cache, trail)
    return steps, violation, b


def bounds(qp: BoxQP, point: Point) -> Certificate:
    """What a point from ``solve`` proves, with no polish."""
    beta = qp.feasible(point.beta)
    return certify(qp, beta, qp.combine(beta), point.b, settle=True)


def as_it_stands(qp: BoxQP, point: Point) -> Certificate | None:
    """The point's bounds if it is exact, with no doubt about which multipliers are at a bound."""
    beta = point.beta
    room = np.minimum(beta - qp.lo, qp.hi - beta)
    doubtful = ((room > 0) & (room < DOUBTFUL * np.abs(beta).max())).any()
    opposed = qp.opposed and (beta.reshape(2, -1) != 0).all(axis=0).any()  # α and α*
    if doubtful or opposed or not isinstance(qp.space, GramSpace):
        return None
    found = bounds(qp, point)
    return found if exact(found) and not fragile(found) else None


def to_tolerance(
    qp: BoxQP, earlier: Certificate | None, tol: float, monitor: Monitor
) -> Certificate:
    """SMO from a related problem's answer until the gap is within ``tol``, if that comes easily."""
    found = bounds(qp, solve(qp, *following(qp, earlier), monitor, tol))
    if tol < found.gap < 1e3 * tol:  # the gap is mostly well below the violation
        found = bounds(qp, solve(qp, *following(qp, found), monitor, tol**2 / found.gap / 10))
    return found


def following(qp: BoxQP, earlier: Certificate | None) -> tuple[Array, Array]:
    """A feasible β and its values from a related problem's answer, grown as the caps have grown."""
    if earlier is None or len(earlier.problem) != len(qp):
        beta = qp.feasible(np.zeros(len(qp)))
        return beta, qp.space.values(qp.combine(beta))
    old = earlier.point.beta
    caps, new_caps = (np.where(old > 0, box.hi, box.lo) for box in (earlier.problem, qp))
    capped = (old == caps) & (old != 0) & np.isfinite(new_caps)
    first = capped.argmax()
    growth = new_caps[first] / caps[first] if capped[first] else 1
    beta = qp.feasible(np.where(capped, new_caps, growth * old))
    if np.abs(beta - growth * old).sum() <= 1e-14 * np.abs(beta).sum():  # spares a pass over K
        return beta, growth * earlier.point.values
    return beta, qp.space.values(qp.combine(beta))
