"""The interior-point method on tall data: only a band of points near the margin needs it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from svmforms.arrays import Array
from svmforms.problems import BoxQP, Point
from svmforms.solvers.interior.mehrotra import interior_point
from svmforms.solvers.interior.newton import minimise, origin
from svmforms.solvers.interior.smoothing import smoothed_optimum
from svmforms.solvers.monitor import Monitor


def solve(qp: BoxQP, start: Point | None, monitor: Monitor) -> Point:
    """Guess the margin by a smoothed loss, solve the band exactly, and add the points missed."""
    if qp.quadratic:  # the polish solves its one linear system
        return origin(qp)
    if qp.smooth:
        return minimise(qp, start or origin(qp), monitor, 1e-6 * qp.reach(qp.sums))
    size = 4 * qp.space.size + 120
    if not qp.space.explicit or len(qp) <= 3 * size + 500:
        return interior_point(qp, None, monitor)
    point = smoothed_optimum(qp, start, size, monitor)
    return on_band(qp, point, int(1.8 * size), partial(interior_point, monitor=monitor, tol=1e-7))


def on_band(qp: BoxQP, point: Point, count: int, solver: Callable[[BoxQP, Point], Point]) -> Point:
    """Solve for the ``count`` rows nearest the margin of ``point``, then for any missed."""
    r = qp.residuals(point.values, point.b)
    beta = qp.feasible(point.beta, r)
    in_band = nearest(qp, r, count) | ((qp.lo < beta) & (beta < qp.hi))
    while True:
        rows = np.flatnonzero(in_band)
        inner = solver(qp.restrict(rows, beta), point._replace(beta=beta[rows]))
        beta[rows] = inner.beta
        values = qp.space.values(inner.w)
        missed = ~in_band & (qp.response(qp.residuals(values, inner.b)) != beta)
        if not missed.any():
            return Point(beta, inner.w, inner.b, values)
        if np.count_nonzero(missed) > len(rows):  # the band was too narrow to hold w in place
            in_band |= nearest(qp, r, 3 * len(rows))
        else:
            in_band |= missed | nearest(qp, r, int(1.3 * len(rows)))


def nearest(qp: BoxQP, r: Array, count: int) -> Array:
    """A mask of about ``count`` rows with the least |r|, shared among the groups."""
    mask, distance = np.zeros(len(qp), dtype=bool), np.abs(r)
    for rows in qp.parts:
        part = distance[rows]
        k = min(count // len(qp.parts), len(part) - 1)
        mask[rows] = part <= np.partition(part, k)[k]
    return mask
