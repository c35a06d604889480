"""Mehrotra's predictor-corrector interior-point method for a ``BoxQP`` with a finite box."""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array
from svmforms.problems import BoxQP, Point
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.systems import factorise

WALLS = np.array([[1.0], [-1.0]])  # how the distances to (lo, hi) change with β


def interior_point(qp: BoxQP, start: Point | None, monitor: Monitor, tol: float = 1e-9) -> Point:
    """Follow the central path, distance∘price = μ, until μ and the residuals are negligible.

    ``distance`` holds β − lo and hi − β, and ``price`` their multipliers: surplus and slack.
    """
    space, rows = qp.space, np.arange(len(qp))
    beta, w, b, price = _start(qp, start)
    distance, infeasibility = np.array([beta - qp.lo, qp.hi - beta]), 1.0
    for _ in range(80):
        values = space.values(w)
        r, gap = qp.residuals(values, b), np.vdot(distance, price)
        point = Point(beta, w, b, values)
        if infeasibility <= tol and gap <= tol * qp.reach(b) * np.abs(beta).sum():
            break
        stiffness = price / distance
        system = factorise(qp, rows, stiffness[0] + stiffness[1])
        drift, lack = qp.combine(beta) - w, qp.shortfall(beta)

        # Predict: head for μ = 0, and see how far that gets.
        move = WALLS * system.solve(r, drift, lack)[0]
        dprice = -price - stiffness * move
        length = _longest(distance, move, price, dprice)
        predicted = np.vdot(distance + length * move, price + length * dprice)

        # Correct: aim for a μ that is the smaller the better the prediction went.
        aim = ((predicted / gap) ** 3 * gap / distance.size - move * dprice) / distance
        dbeta, dw, db = system.solve(r + aim[0] - aim[1], drift, lack)
        move = WALLS * dbeta
        dprice = aim - price - stiffness * move
        length = 0.995 * _longest(distance, move, price, dprice)
        if not (length > 1e-8 and np.isfinite(dw).all()):
            break
        beta, w, b = beta + length * dbeta, w + length * dw, b + length * db
        distance, price = distance + length * move, price + length * dprice
        infeasibility *= 1 - length
        monitor.step(qp, beta, w, "interior point")
    return point


def _start(qp: BoxQP, start: Point | None) -> tuple[Array, Array, Array, Array]:
    beta, b = (qp.lo + qp.hi) / 2, np.zeros(len(qp.sums)) if start is None else start.b
    beta = beta if start is None else 0.2 * beta + 0.8 * start.beta
    w = np.zeros(qp.space.size) if start is None else start.w
    w = w if qp.space.explicit else qp.combine(beta)
    r = qp.residuals(qp.space.values(w), b)
    return beta, w, b, np.maximum(-WALLS * r, 0) + (np.abs(r).mean() or qp.reach(b))


def _longest(distance: Array, move: Array, price: Array, dprice: Array) -> float:
    """The longest step, up to 1, that keeps every distance and price positive."""
    return -1 / min((move / distance).min(), (dprice / price).min(), -1.0)
