"""The loop that takes SMO's place when there is no intercept."""

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.runtime.compiler import compiled
from svmforms.solvers.smo.loops import I, key
from svmforms.spaces.blocks import sum_rows


@compiled
def descend_singly(
    K: Array, rows: tuple, beta: Array, values: Array, tol: float, most: int, trail: Array
) -> tuple[int, float]:
    """As ``descend``, without an intercept: one β moves at a time, the one that gains the most."""
    points, t, d, lo, hi, _ = rows
    n, mask, violation = len(beta), I(1), 0.0
    while mask < n:
        mask = I(2 * mask + 1)
    r, bend, moves = np.empty(n), np.empty(n), np.zeros(len(values))
    for k in range(n):
        r[k] = t[k] - values[points[k]] - d[k] * beta[k]
        bend[k] = max(K[points[k], points[k]] + d[k], 1e-150)
    inverse, step, steps, i = 1 / bend, 0.0, 0, 0
    unit, size = bend.mean() / (np.abs(r).max() ** 2 + 1e-150), 8 * EPS * np.abs(values).max()
    while True:
        row, best, violation = K[points[i]], I(0), 0.0
        for u in range(np.uint64(n)):
            now = r[u] - step * row[points[u]]
            r[u], move = now, min(max(now * inverse[u], lo[u] - beta[u]), hi[u] - beta[u])
            best = max(best, key(unit * move * (now - bend[u] * move / 2), u, mask))
            violation = max(violation, abs(now) * (move != 0))
        if violation <= max(tol, size) or steps == most:
            break
        i = int(best & mask)
        new = min(max(beta[i] + r[i] * inverse[i], lo[i]), hi[i])
        if new == beta[i]:
            break
        step, beta[i], steps = new - beta[i], new, steps + 1
        r[i], moves[points[i]] = r[i] - d[i] * step, moves[points[i]] + step
        if steps <= len(trail):
            trail[steps - 1, :2], trail[steps - 1, 2:] = i, new
    moved = np.flatnonzero(moves)
    sum_rows(values, K, moved, moves[moved], 0)
    return steps, violation
