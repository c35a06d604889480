"""Dual coordinate descent for sparse and wide data.

One multiplier moves at a time, which Σβ = 0 would forbid. So the sum is priced instead, by the
method of multipliers: its multiplier is the intercept, which therefore stays unpenalised.
The rows are centred implicitly, which removes the direction that slows descent most.
"""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array
from svmforms.problems import BoxQP, Point
from svmforms.solvers.coordinate.loops import descend
from svmforms.solvers.monitor import Monitor
from svmforms.spaces import FeatureSpace

TOL = 1e-4  # of the targets' scale: near enough for the polish
PASSES = 1000  # the work allowed, in passes over all the rows


def solve(qp: BoxQP, start: Point | None, monitor: Monitor) -> Point:
    """A point whose violations are within ``TOL``, or as far as descent gets at a useful pace."""
    space, everything = qp.space, np.arange(len(qp))
    assert isinstance(space, FeatureSpace)
    csr, groups = _csr_parts(space), len(qp.sums)
    beta = np.clip(0, qp.lo, qp.hi) if start is None else qp.feasible(start.beta)
    w, mu = qp.combine(beta), space.combine(np.full(space.N, bool(groups) / space.N))
    mean, along = np.array([w @ mu, mu @ mu]), qp.per_row(space.values(mu))
    # Without an intercept, the loop is given one that stays at zero.
    b = np.zeros(groups or 1) if start is None or not groups else start.b + mean[0]
    state = (beta, w, b, excess := -qp.shortfall(beta) if groups else np.zeros(1), mean)
    diagonal = np.maximum(qp.per_row(space.diagonal) - 2 * along + mean[1], 0)
    lo, hi = np.maximum(qp.lo, -1e300), np.minimum(qp.hi, 1e300)
    rows = (qp.points(everything), qp.group, qp.t, lo, hi, qp.d, diagonal, along)
    curvature = float(np.mean(diagonal + qp.d)) or 1.0
    stiffness, before = 0.1 * curvature * bool(groups), np.zeros(len(b))
    active, drop, work = everything.copy(), 1e300, 0
    revisit = 8 * len(qp)
    while work < PASSES * len(qp):
        full = len(active) == len(qp)
        left, worst = descend(csr, rows, active, state, stiffness, drop, work)
        b += stiffness * excess
        swinging = (excess * before < 0) & (stiffness * np.abs(excess) > 0.3 * worst)
        if swinging.any():  # the intercept overshoots when few rows are free to answer it
            stiffness = min(1.3 * stiffness, curvature)
        before = excess.copy()
        work += len(active) + 200
        monitor.step(qp, beta, w, "coordinate descent")
        worst = max(worst, stiffness * np.abs(excess).max())
        settled = worst <= TOL * qp.reach(b)
        if settled and full:
            break
        if settled or work > revisit:  # rows that were dropped may be the only ones that can help
            active, revisit = everything.copy(), work + 8 * len(qp)
        else:
            active, drop = active[:left], 0.5 * worst + 0.01 * qp.reach(b)
    return Point(beta, w, (b - mean[0])[:groups], space.values(w))


def _csr_parts(space: FeatureSpace) -> tuple[Array, Array, Array]:
    """(data, indices, indptr), sharing the data even if it is dense."""
    X = space.X
    if space.sparse:
        return X.data, X.indices, X.indptr
    indices = np.tile(np.arange(space.size, dtype=np.int32), space.N)
    return X.reshape(-1), indices, np.arange(0, X.size + 1, space.size)
