"""An interior-point method in ``decimal`` arithmetic, which finds optimal values to 50 digits."""

from decimal import Decimal

import numpy as np

DIGITS = 200
INFINITY = Decimal("Infinity")


def exactly(values):
    return np.frompyfunc(lambda x: x if isinstance(x, Decimal) else Decimal(float(x)), 1, 1)(values)


def factorised(M):
    """What solves Mx = v, by Gauss's elimination with pivoting."""
    M, order = M.copy(), np.arange(len(M))
    for k in range(len(M)):
        pivot = k + np.abs(M[k:, k]).argmax()
        M[[k, pivot]], order[[k, pivot]] = M[[pivot, k]], order[[pivot, k]]
        rows = k + 1 + np.flatnonzero(M[k + 1 :, k])
        M[rows, k] /= M[k, k]
        M[rows, k + 1 :] -= np.outer(M[rows, k], M[k, k + 1 :])

    def solve(v):
        v = v[order]
        for k in range(len(v)):
            v[k] -= M[k, :k] @ v[:k]
        for k in reversed(range(len(v))):
            v[k] = (v[k] - M[k, k + 1 :] @ v[k + 1 :]) / M[k, k]
        return v

    return solve


def minimise(P, q, E, e, lo, hi, curved=None):
    """The least ½xᵀPx + qᵀx + g(x) with Ex = e and lo ≤ x ≤ hi; that x; and the value's error.

    ``curved(x)`` gives g, its gradient and the diagonal of its Hessian.
    """
    n, m, one, tiny = len(q), len(e), Decimal(1), Decimal("1e-150")
    walls = np.r_[np.flatnonzero(lo > -INFINITY), np.flatnonzero(hi < INFINITY)]
    signs = exactly(np.where(np.arange(len(walls)) < np.count_nonzero(lo > -INFINITY), 1, -1))
    ends = np.where(signs > 0, lo[walls], hi[walls])
    x = np.array(
        [
            0 * one if a == -b == -INFINITY else a + 1 if b == INFINITY else (a + b) / 2
            for a, b in zip(lo, hi, strict=True)
        ]
    )
    y, room = exactly(np.zeros(m)), signs * (x[walls] - ends)
    price = (np.abs(P @ x + q).max() + 1) * room.max(initial=one) / room
    size = np.abs(q) @ np.abs(x) + np.abs(P).max() * (x @ x) * Decimal("1e-20") or one

    def summed(values):
        total = exactly(np.zeros(n))
        np.add.at(total, walls, values)
        return total

    for _ in range(600):
        g, slope, bend = curved(x) if curved else (0, 0, 0)
        value, room = x @ (P @ x / 2 + q) + g, signs * (x[walls] - ends)
        gradient, lack, gap = P @ x + q + slope + y @ E, e - E @ x, room @ price
        error = (
            gap
            + np.abs(gradient - summed(signs * price)) @ (np.abs(x) + (not curved))
            + np.abs(lack) @ (np.abs(y) + 1)
        )
        if error <= max(abs(value) * Decimal("1e-55"), size * Decimal("1e-100")):
            return value, x, error
        M = np.block(
            [
                [P + np.diag(summed(price / room) + bend + tiny), E.T],
                [E, np.diag(np.full(m, -tiny))],
            ]
        )
        solve, aim = factorised(exactly(M)), 0 * room
        for predicting in True, False:
            step = solve(np.r_[summed(signs * aim / room) - gradient, lack])
            move = signs * step[walls]
            change = (aim - price * move) / room - price
            length = 1 / np.r_[-move / room, -change / price, one].max()
            if predicting and len(walls):
                share = (room + length * move) @ (price + length * change) / gap
                aim = max(share**3, Decimal("1e-4") if curved else 0) * gap / len(
                    walls
                ) - move * change * (length > 0.3)
        length *= Decimal("0.99") if len(walls) else 1
        x, y, price = x + length * step[:n], y + length * step[n:], price + length * change
    raise ArithmeticError("the judge's own solver did not converge")
