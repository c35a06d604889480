"""Coordinate descent's loop. Unsigned indices spare the test for negative ones."""

import numpy as np

from svmforms.arrays import Array
from svmforms.runtime.compiler import compiled


@compiled
def descend(
    csr: tuple[Array, Array, Array],
    rows: tuple[Array, ...],
    active: Array,
    state: tuple[Array, ...],
    stiffness: float,
    drop: float,
    seed: int,
) -> tuple[int, float]:
    """One pass of dual coordinate descent over ``active``, in random order.

    The intercept of a group acts as b + stiffness·excess, where ``excess`` is what the group's sum
    is over. The rows act as x − μ without being changed: ``along`` holds each x·μ, and ``mean``
    holds w·μ and μ·μ. Rows that their bound holds by more than ``drop`` leave ``active``.
    Returns how many are left, and the largest violation that was met.
    """
    data, indices, indptr = csr
    point, group, t, lo, hi, d, diagonal, along = rows
    beta, w, b, excess, mean = state
    total = excess.sum()
    for k in range(len(active) - 1, 0, -1):
        seed = seed * 6364136223846793005 + 1442695040888963407
        other = (((seed >> 33) & 0x7FFFFFFF) * (k + 1)) >> 31
        active[k], active[other] = active[other], active[k]
    left, worst = 0, 0.0
    for i in active:
        g, first, last = group[i], np.uint64(indptr[point[i]]), np.uint64(indptr[point[i] + 1])
        r = t[i] - d[i] * beta[i] - b[g] - stiffness * excess[g]
        r += mean[0] + total * (along[i] - mean[1])
        for k in range(first, last):
            r -= data[k] * w[np.uint32(indices[k])]
        held = (r >= 0 and beta[i] >= hi[i]) or (r <= 0 and beta[i] <= lo[i])
        if not (held and abs(r) > drop):
            active[left] = i
            left += 1
        if not held:
            worst = max(worst, abs(r))
            new = min(max(beta[i] + r / (diagonal[i] + d[i] + stiffness), lo[i]), hi[i])
            step, beta[i] = new - beta[i], new
            excess[g] += step
            total += step
            mean[0] += step * along[i]
            for k in range(first, last):
                w[np.uint32(indices[k])] += step * data[k]
    return left, worst
