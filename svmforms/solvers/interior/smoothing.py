"""Finding the margin roughly, by Newton's method on a hinge whose kink is rounded off.

The rounding is narrowed in stages. The first ones see only a sample of the rows, and the later
ones only the rows near the margin, so that few steps touch all of the data.
"""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array
from svmforms.problems import BoxQP, Point
from svmforms.solvers.interior.newton import minimise, origin
from svmforms.solvers.monitor import Monitor
from svmforms.spaces import FeatureSpace

NARROWING = 4  # the ratio of one stage's width to the next, at most
THINNING = 6  # and of a problem's rows to its sample's


def smoothed_optimum(qp: BoxQP, start: Point | None, size: int, monitor: Monitor) -> Point:
    """Narrow the smoothing until about ``size`` rows are left in its curved zone."""
    return _narrowed(qp, start, size, monitor)[0]


def _narrowed(qp: BoxQP, start: Point | None, size: int, monitor: Monitor) -> tuple[Point, float]:
    if start is not None:
        point, width = start, 0.2 * qp.reach(start.b)
    elif len(qp) > THINNING * (10 * qp.space.size + 300):
        sample = _thinned(qp)
        zone = 4 * np.sqrt(len(sample) * (qp.space.size + 1))  # its sampling error is as wide
        (_, w, b, _), width = _narrowed(sample, None, int(zone), monitor)
        point = Point(qp.t, w, b, qp.space.values(w))
    else:
        point = origin(qp)
        width = 2.5 * qp.reach(point.b)
    for stage in range(25):
        if stage == 6 and qp.scale_free:  # a margin that goes on shrinking may mean too small a ν
            monitor.diagnose()
        point = _at_width(qp, point, width, monitor)
        curved = np.count_nonzero((qp.lo < point.beta) & (point.beta < qp.hi))
        if curved <= size or width < 1e-3 * qp.reach(point.b):
            break
        width /= min(max(1.3 * curved / size, 2), NARROWING)
    return point, width


def _thinned(qp: BoxQP) -> BoxQP:
    """Every few rows of each sign, with boxes widened to stand for the rest."""
    chosen, factors = [], []
    for side in (qp.lo + qp.hi > 0, qp.lo + qp.hi <= 0):
        rows = np.flatnonzero(side)
        part = rows[:: min(THINNING, len(rows) // 100 + 1)]
        size = qp.hi[part].sum() - qp.lo[part].sum()
        chosen.append(part)
        factors.append(np.full(len(part), (qp.hi - qp.lo) @ side / (size or 1.0)))
    sample, factor = qp.within(np.concatenate(chosen), np.zeros(len(qp))), np.concatenate(factors)
    return sample.plain(lo=sample.lo * factor, hi=sample.hi * factor, pull=qp.pull)


def _at_width(qp: BoxQP, point: Point, width: float, monitor: Monitor) -> Point:
    """The optimum with the kinks rounded over ±width/2, from the rows near them if they suffice."""
    r = qp.residuals(point.values, point.b)
    for span in (2.7 * width, 8 * width):
        near = np.abs(r) < span
        rows = np.flatnonzero(near)
        if not 2 * qp.space.size < len(rows) < 0.5 * len(qp) - 500:
            continue
        beta = qp.response(r)
        part = qp.restrict(rows, beta)
        if (part.shortfall(part.lo) <= 0).any() or (part.shortfall(part.hi) >= 0).any():
            continue
        inner = _minimised(
            part, point._replace(values=point.values[qp.points(rows)]), width, monitor
        )
        values = qp.space.values(inner.w)
        crossed = np.count_nonzero((qp.residuals(values, inner.b) * r < 0) & ~near)
        if crossed <= 0.02 * len(rows):
            beta[rows] = inner.beta
            return Point(beta, inner.w, inner.b, values)
    return _minimised(qp, point, width, monitor)


def _minimised(qp: BoxQP, point: Point, width: float, monitor: Monitor) -> Point:
    d: Array = width / (qp.hi - qp.lo)
    rounded = qp.plain(d=d, t=qp.t + d * (qp.lo + qp.hi) / 2)
    # Rare features move few rows, so a sparse problem's steps look small before it has settled.
    share = 0.1 if isinstance(qp.space, FeatureSpace) and qp.space.sparse else 0.25
    return minimise(rounded, point, monitor, share * width, 30)
