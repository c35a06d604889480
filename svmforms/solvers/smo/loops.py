"""SMO's loops. Bounds are finite here, since the compiler may assume that all numbers are.

Each round solves for the unsettled rows in single precision, measured from the current point and
in units of the current violation, and then corrects the values in double precision. As in
iterative refinement, the rounds go on gaining digits long after single precision has run out.
"""

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.runtime.compiler import compiled
from svmforms.spaces.blocks import add_rows

# Each result is cast back, or numba would widen it and halve the speed. Unsigned indices need no
# test for wrapping around, which would keep a loop from being vectorised.
F, I, U = np.float32, np.int32, np.uint64

BLOCKED = F(-1e30)  # added to the residual of a row that cannot move in some direction
OVERSHOOT = (
    1.3  # as in successive over-relaxation: below 2 a step still gains, and fewer are needed
)
LANES = 64  # each group is padded to a multiple of this, so that no loop has a scalar tail


@compiled
def _key(score: float, index: int, mask: np.int32) -> np.int32:
    """An integer that sorts as the score does and ends in the index, so that argmax vectorises."""
    bits = F(score).view(I)
    return I(I(I(bits ^ I(I(bits >> I(31)) & I(0x7FFFFFFF))) & I(~mask)) | I(index))


@compiled
def _fetch(
    source: Array, points: Array, shift: Array, own: float, scale: float, out: Array
) -> None:
    for k in range(len(points)):
        out[k] = (source[points[k]] - shift[k] - own) * scale


@compiled
def _round(
    K: Array,
    points: Array,
    state: Array,
    ends: Array,
    unit: float,
    tol: float,
    most: int,
    cache: Array,
) -> int:
    """Move pairs of β, each within a group, until none is off by tol·unit. Returns the count.

    ``state`` holds the rows' ridge, box, β and residuals over ``unit``. Their groups lie between
    successive ``ends``.
    """
    d, lo, hi, beta, m = state[0], state[1], state[2], state[3], ends[-1]
    # Moving the origin to one of the points keeps the digits of a nearly constant kernel.
    origin, shift, scale = K[points[0]], np.empty(m), 1e-300
    for k in range(m):
        shift[k] = origin[points[k]] - origin[points[0]] / 2
        scale = max(scale, K[points[k], points[k]] - 2 * shift[k] + d[k])
    r, diagonal, up, down = np.empty(m, F), np.empty(m, F), np.empty(m, F), np.empty(m, F)
    slot = np.empty(m, np.intp)  # where each row is in the cache
    for k in range(m):
        r[k], diagonal[k] = state[4, k], (K[points[k], points[k]] - 2 * shift[k] + d[k]) / scale
        up[k], down[k], slot[k] = BLOCKED * (beta[k] >= hi[k]), BLOCKED * (beta[k] <= lo[k]), -1
    mask, used = I(1), 0
    while mask < m:
        mask = I(2 * mask + 1)

    def row(k: int) -> np.uint64:
        nonlocal used
        if slot[k] < 0:
            slot[k], used = used, used + m
            _fetch(K[points[k]], points[:m], shift, shift[k], 1 / scale, cache[slot[k] : used])
            cache[slot[k] + k] = diagonal[k]
        return U(slot[k])

    Ki = Kj = row(0)
    moved, centres = F(0), np.zeros(len(ends) - 1, F)
    for steps in range(most):
        # Apply the last step, and find the group whose extreme rows are furthest apart.
        worst, group, i, j = F(tol), -1, 0, 0
        for g in range(len(centres)):
            top = bottom = I(-(2**31))
            centre = centres[g]
            for u in range(U(ends[g]), U(ends[g + 1])):
                now = r[u] - moved * (cache[Ki + u] - cache[Kj + u]) - centre
                r[u] = now
                top = max(top, _key(now + up[u], u, mask))
                bottom = max(bottom, _key(down[u] - now, u, mask))
            high, low = int(top & mask), int(bottom & mask)
            centres[g] = (r[high] + r[low]) / F(2)
            if r[high] + up[high] - r[low] + down[low] > worst:
                worst, group, i, j = r[high] - r[low], g, high, low
        if group < 0 or used + 2 * m > len(cache):
            return steps
        # Row i rises. Its partner is the row whose fall gains the most, to second order.
        Ki, best, peak, own = row(i), I(0), r[i], diagonal[i]
        least = F(1e-6) * own + F(1e-20)
        for u in range(U(ends[group]), U(ends[group + 1])):
            slope = max(peak - r[u] + down[u], F(0))
            bend = max(own + diagonal[u] - F(2) * cache[Ki + u], least)
            best = max(best, I(I(F(slope * slope / bend).view(I) & I(~mask)) | I(u)))
        j = int(best & mask) if best > mask else j  # unless every gain underflowed
        Kj = row(j)
        curvature = max(np.float64(own) + diagonal[j] - 2 * cache[Ki + U(j)], least)
        rise, fall = hi[i] - beta[i], beta[j] - lo[j]
        step = min(OVERSHOOT * (r[i] - r[j]) / curvature * (unit / scale), rise, fall)
        beta[i] = hi[i] if step == rise else beta[i] + step
        beta[j] = lo[j] if step == fall else beta[j] - step
        for k in (i, j):
            up[k], down[k] = BLOCKED * (beta[k] >= hi[k]), BLOCKED * (beta[k] <= lo[k])
        moved = F(step * (scale / unit))
    return most


@compiled
def _survey(rows: tuple, beta: Array, values: Array, r: Array, b: Array) -> float:
    """Fill in the residuals and the middle of each group's extremes. Returns the violation."""
    points, t, d, lo, hi, group = rows
    violation = largest = 0.0
    for g in range(len(b)):
        high, low = -1e300, 1e300
        for k in range(len(beta)):
            if group[k] == g:
                r[k] = t[k] - values[points[k]] - d[k] * beta[k]
                high = max(high, r[k] if beta[k] < hi[k] else -1e300)
                low = min(low, r[k] if beta[k] > lo[k] else 1e300)
                largest = max(largest, abs(values[points[k]]))
        b[g] = low if high == -1e300 else high if low == 1e300 else (high + low) / 2
        violation = max(violation, high - low)
    return violation if violation > 8 * EPS * largest else 0.0


@compiled
def descend(
    K: Array,
    rows: tuple,
    beta: Array,
    values: Array,
    b: Array,
    tol: float,
    reach: float,
    most: int,
    cache: Array,
) -> tuple[int, float]:
    """Improve β, its values and b in place, until no pair is off by ``tol`` or ``most`` steps.

    ``rows`` holds each row's point in K, target, ridge, box and group. Returns the steps taken and
    the violation that is left.
    """
    points, _, d, lo, hi, group = rows
    n, room, steps = len(beta), len(beta) + len(b) * LANES, 0
    r, change, state = np.empty(n), np.empty(n), np.empty((5, room))
    chosen, at, ends = (
        np.empty(room, np.intp),
        np.empty(room, np.uint32),
        np.zeros(len(b) + 1, np.intp),
    )
    violation = _survey(rows, beta, values, r, b)
    for _ in range(100):
        if violation <= tol or steps >= most:
            break
        m, near = 0, violation / 2 + 1e-3 * reach
        for g in range(len(b)):
            for k in range(n):
                off = r[k] - b[g]
                unsettled = (beta[k] < hi[k] and off > -near) or (beta[k] > lo[k] and off < near)
                if group[k] == g and unsettled:
                    chosen[m], at[m] = k, points[k]
                    for field, value in enumerate((d[k], lo[k], hi[k], beta[k], off / violation)):
                        state[field, m] = value
                    m += 1
            while m % LANES or m == ends[g]:  # rows with an empty box never move
                chosen[m], at[m], state[:, m] = -1, at[0] if m else 0, 0.0
                m += 1
            ends[g + 1] = m
        # While rows are still changing sides, a round that aims far wastes its steps.
        aim = max(0.05 if violation > 0.02 * reach else 1e-4, 0.9 * tol / violation)
        steps += _round(K, at, state, ends, violation, aim, min(20 * m + 1000, most - steps), cache)
        moved = 0
        for k in range(m):
            if chosen[k] >= 0 and state[3, k] != beta[chosen[k]]:
                change[moved], beta[chosen[k]] = state[3, k] - beta[chosen[k]], state[3, k]
                chosen[moved] = at[k]
                moved += 1
        if not moved:
            break
        sums = np.zeros(len(values))  # apart, so that small changes are not rounded one by one
        add_rows(sums, K, chosen[:moved], change, 0)
        for k in range(len(values)):
            values[k] += sums[k]
        violation = _survey(rows, beta, values, r, b)
    return steps, violation


@compiled
def descend_singly(
    K: Array, rows: tuple, beta: Array, values: Array, tol: float, most: int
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
        for u in range(U(n)):
            now = r[u] - step * row[points[u]]
            r[u], move = now, min(max(now * inverse[u], lo[u] - beta[u]), hi[u] - beta[u])
            best = max(best, _key(unit * move * (now - bend[u] * move / 2), u, mask))
            violation = max(violation, abs(now) * (move != 0))
        if violation <= max(tol, size) or steps == most:
            break
        i = int(best & mask)
        new = min(max(beta[i] + r[i] * inverse[i], lo[i]), hi[i])
        if new == beta[i]:
            break
        step, beta[i], steps = new - beta[i], new, steps + 1
        r[i], moves[points[i]] = r[i] - d[i] * step, moves[points[i]] + step
    moved = np.flatnonzero(moves)
    add_rows(values, K, moved, moves[moved], 0)
    return steps, violation
