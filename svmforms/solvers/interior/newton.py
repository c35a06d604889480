"""Newton's method on the primal, for a loss that is smooth or has been smoothed."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from svmforms.arrays import Array
from svmforms.problems import BoxQP, Point
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.systems import factorise


def origin(qp: BoxQP) -> Point:
    """w = 0 and b = 0."""
    return Point(
        np.zeros(len(qp)), np.zeros(qp.space.size), np.zeros(len(qp.sums)), np.zeros(qp.space.N)
    )


def minimise(qp: BoxQP, start: Point, monitor: Monitor, tol: float, steps: int = 200) -> Point:
    """Take steps until one changes the residuals by less than ``tol``, in the mean square."""
    space, (_, w, b, values) = qp.space, start
    r = qp.residuals(values, b)
    beta, previous = qp.response(r), np.inf
    for _ in range(steps):
        rows, ridge = _curved(qp, beta, r)
        dw, db = factorise(qp, rows, ridge, 1e-3).descent(qp.combine(beta) - w, qp.shortfall(beta))
        change = space.values(dw)
        dr = qp.fitted(change, db)
        fixed = space.inner(w - qp.pull, dw, change) + qp.sums @ db
        length, r, beta = _line_search(qp, r, beta, dr, fixed, space.inner(dw, dw, change))
        w, b, values = w + length * dw, b + length * db, values + length * change
        monitor.step(qp, beta, w, "Newton")
        moved = length * (dr @ dr / len(dr)) ** 0.5
        if not moved > tol or previous <= moved < 1e-9 * qp.reach(b):
            break
        previous = moved
    return Point(beta, w, b, values)


def _curved(qp: BoxQP, beta: Array, r: Array) -> tuple[Array, Array]:
    """The rows where the loss is curved, and one over their curvature."""
    rows, ridge = qp.curved(beta)
    for g in range(len(qp.sums)):
        if not (len(rows) if len(qp.sums) == 1 else (qp.group[rows] == g).any()):
            # The group's intercept needs one row to hold on to.
            row = np.where(qp.group == g, np.abs(r - qp.d * beta), np.inf).argmin()
            rows, ridge = (
                np.append(rows, row),
                np.append(ridge, qp.d[row] or 1 / (qp.hi - qp.lo)[row]),
            )
            order = np.argsort(rows)
            rows, ridge = rows[order], ridge[order]
    return rows, ridge


def _line_search(
    qp: BoxQP, r: Array, beta: Array, dr: Array, fixed: float, norm2: float
) -> tuple[float, Array, Array]:
    """The length at which the objective stops falling along a step, and r and β there."""
    reached = (0.0, r, beta)

    def slope(length: float) -> float:
        nonlocal reached
        moved = r - length * dr
        reached = (length, moved, qp.response(moved))
        return fixed + length * norm2 - reached[2] @ dr

    _approach_root(slope, fixed - beta @ dr)
    return reached


def _approach_root(slope: Callable[[float], float], at_low: float) -> None:
    """Call an increasing function at 1, then nearer its root until its value is a tenth of f(0)."""
    if not at_low < 0:
        return
    near, low, high, at_high = -0.1 * at_low, 0.0, 1.0, slope(1.0)
    while at_high < -near and high < 1e12:
        low, at_low, high = high, at_high, 4 * high
        at_high = slope(high)
    value = at_high
    for _ in range(60):
        if abs(value) <= near or not at_high > 0:
            break
        length = low + min(max(at_low / (at_low - at_high), 0.1), 0.9) * (high - low)
        value = slope(length)
        if value < 0:
            low, at_low = length, value
        else:
            high, at_high = length, value


def refined(qp: BoxQP, start: Point) -> tuple[Array, Array, Array]:
    """(β, w, b) to the last digit, where no multiplier is ever at a bound.

    β = loss′(r) magnifies the rounding in r, so a last step corrects β along with w.
    """
    _, w, b, values = start
    r = qp.residuals(values, b)
    beta = qp.response(r)
    rows, ridge = _curved(qp, beta, r)
    step = factorise(qp, rows, ridge).solve(0 * ridge, qp.combine(beta) - w, qp.shortfall(beta))
    beta[rows] += step[0]
    beta = np.clip(beta, qp.lo, qp.hi)
    return beta, w + step[1] if qp.space.explicit else qp.combine(beta), b + step[2]
