"""Near the ℓ₁ program's optimum by the quadratic solvers, to leave the simplex method few rows."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import sparse

from svmforms.arrays import Array
from svmforms.problems import BoxQP, Point, SparseLP
from svmforms.solvers.interior.band import on_band
from svmforms.solvers.interior.mehrotra import interior_point
from svmforms.solvers.interior.smoothing import smoothed_optimum
from svmforms.solvers.monitor import Monitor
from svmforms.spaces import FeatureSpace

STEEP = 1e3  # how far a penalty row's feature outweighs the intercept


def near_optimum(qp: SparseLP, start: Point | None, monitor: Monitor) -> Point:
    """A rough point by reweighting, then the interior-point method on a wide band around it."""
    space = qp.space
    assert isinstance(space, FeatureSpace)
    scale = space.divisor
    radius = np.maximum(qp.radius, 1e-5 * scale * (qp.hi - qp.lo).mean())
    count = max(len(qp) // 12, 8 * space.size + 200)
    if start is None:
        start = _reweighted(qp, scale, radius, count // 2, monitor)
    return on_band(qp, start, count, partial(_interior, scale, radius, monitor))


def _stretched(qp: BoxQP, unit: Array) -> FeatureSpace:
    """The features in which w is measured in ``unit``."""
    assert isinstance(qp.space, FeatureSpace)
    X = (qp.space.X * unit).tocsr() if qp.space.sparse else qp.space.X * unit
    return FeatureSpace(qp.space.kernel, X, 0 * unit)


def _reweighted(qp: SparseLP, scale: Array, radius: Array, size: int, monitor: Monitor) -> Point:
    """|w| lies below w²/2|w₀| + |w₀|/2 and touches it at w₀, so a ridge can stand in for it."""
    w, point = 0.3 / scale, None
    for _ in range(3):
        unit = np.sqrt((np.abs(w) + 0.01 / scale) / radius)
        ridged = qp.plain(space=_stretched(qp, unit))
        start = point and point._replace(w=w / unit)
        point = smoothed_optimum(ridged, start, size, Monitor())
        w = point.w * unit
        monitor.step(qp, point.beta, w, "Newton")
    assert point is not None
    return point._replace(w=w)


def _interior(scale: Array, radius: Array, monitor: Monitor, qp: BoxQP, start: Point) -> Point:
    """The program as a QP: each |wⱼ| is the loss of one more row, and ‖w‖² is made negligible."""
    stretch = np.sqrt(1e6 / (qp.hi - qp.lo).sum())
    unit, n = stretch / scale, len(scale)
    space, steep = _stretched(qp, unit), STEEP * stretch * sparse.eye_array(n)
    X = sparse.vstack([space.X, steep], "csr") if space.sparse else np.r_[space.X, steep.toarray()]
    cap, zeros = radius / (STEEP * scale), np.zeros(n)
    t, lo, hi, d = np.r_[qp.t, zeros], np.r_[qp.lo, -cap], np.r_[qp.hi, cap], np.r_[qp.d, zeros]
    space, group = FeatureSpace(space.kernel, X, zeros), np.zeros(len(t), dtype=np.intp)
    whole = BoxQP(space, None, t, lo, hi, d, group, qp.sums, qp.pull * unit)
    start = start._replace(beta=np.r_[start.beta, zeros], w=start.w / unit)
    beta, w, b, values = interior_point(whole, start, Monitor(), 1e-6)
    monitor.step(qp, beta[:-n], w * unit, "interior point")
    return Point(beta[:-n], w * unit, b, values[:-n])
