"""SMO's loops. Bounds are finite here, since the compiler may assume that all numbers are.

Each round solves for the unsettled rows in single precision, measured from the current point and
in units of the current violation, and then corrects the values in double precision. As in
iterative refinement, the rounds go on gaining digits long after single precision has run out.
"""

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.runtime.lanes import either_way, greatest, lanes, larger, part, pick, unsigned
from svmforms.spaces.blocks import sum_rows

F, I, D = np.float32, np.int32, np.float64  # each result is cast back, or numba would widen it

BLOCKED = F(-1e30)  # added to the residual of a row that cannot move in some direction
OVERSHOOT = 1.3  # as in over-relaxation: below 2 a step still gains, and fewer are needed
LANES = 64  # each group is padded to a multiple of this, so that no loop has a scalar tail


@part
def key(score: Array | float, index: Array | int, mask: np.int32) -> np.int32:
    """An integer that sorts as the score does and ends in the index, so that argmax vectorises."""
    bits = F(score).view(I)
    return I(I(I(bits ^ I(I(bits >> I(31)) & I(0x7FFFFFFF))) & I(~mask)) | I(index))


@part
def _fetch(
    K: Array, point: int, points: Array, shift: Array, own: float, scale: float, out: Array
) -> None:
    source = K[point]
    for k in lanes(0, len(out)):
        out[k] = (source[points[k]] - shift[k] - own) * scale


@part
def _round(
    K: Array, points: Array, state: Array, ends: Array, unit: float, tol: float, most: int,
    cache: Array, chosen: Array, trail: Array,
) -> int:  # fmt: skip
    """Move pairs of β, each within a group, until none is off by tol·unit. Returns the count.

    ``state`` holds the rows' ridge, box, β and residuals over ``unit``. Their groups lie between
    successive ``ends``, and ``chosen`` has their numbers for the ``trail``.
    """
    d, lo, hi, beta, m = state[0], state[1], state[2], state[3], ends[-1]
    # Moving the origin to one of the points keeps the digits of a nearly constant kernel.
    origin, shift, scale = K[points[0]], np.empty(m), 1e-300
    for k in lanes(0, m):
        shift[k] = origin[points[k]] - origin[points[0]] / 2
        scale = greatest(scale, K[points[k], points[k]] - 2 * shift[k] + d[k])
    r, diagonal, up, down = np.empty(m, F), np.empty(m, F), np.empty(m, F), np.empty(m, F)
    slot = np.empty(m, np.intp)  # where each row is in the cache
    for k in lanes(0, m):
        r[k], diagonal[k] = state[4, k], (K[points[k], points[k]] - 2 * shift[k] + d[k]) / scale
        up[k], down[k], slot[k] = BLOCKED * (beta[k] >= hi[k]), BLOCKED * (beta[k] <= lo[k]), -1
    mask, used = I(1), 0
    while mask < m:
        mask = I(2 * mask + 1)

    def row(k: int) -> int:
        nonlocal used
        if slot[k] < 0:
            slot[k], used = used, used + m
            _fetch(K, points[k], points, shift, shift[k], 1 / scale, cache[slot[k] : used])
            cache[slot[k] + k] = diagonal[k]
        return unsigned(slot[k])

    Ki = Kj = row(0)
    moved, centres = F(0), np.empty(len(ends) - 1, F)
    centres[0] = centres[-1] = 0
    for steps in range(most):
        # Apply the last step, and find the group whose extreme rows are furthest apart.
        worst, group, i, j = F(tol), -1, 0, 0
        for g in range(len(centres)):
            top = bottom = I(-(2**31))
            centre = centres[g]
            for u in lanes(ends[g], ends[g + 1]):
                now = r[u] - moved * (cache[Ki + u] - cache[Kj + u]) - centre
                r[u] = now
                top = greatest(top, key(now + up[u], u, mask))
                bottom = greatest(bottom, key(down[u] - now, u, mask))
            high, low = int(top & mask), int(bottom & mask)
            centres[g] = (r[high] + r[low]) / F(2)
            if r[high] + up[high] - r[low] + down[low] > worst:
                worst, group, i, j = r[high] - r[low], g, high, low
        if group < 0 or used + 2 * m > len(cache):
            return steps
        # Row i rises. Its partner is the row whose fall gains the most, to second order.
        Ki, best, peak, own = row(i), I(0), r[i], diagonal[i]
        least = F(1e-6) * own + F(1e-20)
        for u in lanes(ends[group], ends[group + 1]):
            slope = larger(peak - r[u] + down[u], F(0))
            bend = larger(own + diagonal[u] - F(2) * cache[Ki + u], least)
            best = greatest(best, I(I(F(slope * slope / bend).view(I) & I(~mask)) | I(u)))
        j = int(best & mask) if best > mask else j  # unless every gain underflowed
        Kj = row(j)
        curvature = larger(D(own) + D(diagonal[j]) - 2 * D(cache[Ki + unsigned(j)]), D(least))
        rise, fall = hi[i] - beta[i], beta[j] - lo[j]
        step = min(OVERSHOOT * D(r[i] - r[j]) / curvature * (unit / scale), rise, fall)
        beta[i] = hi[i] if step == rise else beta[i] + step
        beta[j] = lo[j] if step == fall else beta[j] - step
        up[i], down[i] = BLOCKED * (beta[i] >= hi[i]), BLOCKED * (beta[i] <= lo[i])
        up[j], down[j] = BLOCKED * (beta[j] >= hi[j]), BLOCKED * (beta[j] <= lo[j])
        moved = F(step * (scale / unit))
        if steps < len(trail):
            trail[steps, 0], trail[steps, 1] = chosen[i], chosen[j]
            trail[steps, 2], trail[steps, 3] = beta[i], beta[j]
    return most


@part
def _survey(rows: tuple, beta: Array, values: Array, r: Array, b: Array) -> float:
    """Fill in the residuals and the middle of each group's extremes. Returns the violation."""
    points, t, d, lo, hi, group = rows
    violation = largest = 0.0
    for k in lanes(0, len(beta)):
        r[k] = t[k] - values[points[k]] - d[k] * beta[k]
        largest = greatest(largest, abs(values[points[k]]))
    for g in range(len(b)):
        high = minus_low = -1e300
        for k in lanes(0, len(beta)):
            high = greatest(high, pick((group[k] == g) & (beta[k] < hi[k]), r[k], -1e300))
            minus_low = greatest(
                minus_low, pick((group[k] == g) & (beta[k] > lo[k]), -r[k], -1e300)
            )
        low = -minus_low
        b[g] = low if high == -1e300 else high if low == 1e300 else (high + low) / 2
        violation = high - low if high - low > violation else violation
    return violation if violation > 8 * EPS * largest else 0.0


@part
def _collect(marks: Array, into: Array, count: int) -> int:
    """Append the places of the ``marks`` to ``into[:count]``. Returns the new count."""
    for k in range(len(marks)):
        if marks[k]:
            into[count] = k
            count += 1
    return count


@part
def optimise(
    K: Array, rows: tuple, beta: Array, values: Array, b: Array, tol: float, reach: float,
    most: int, cache: Array, trail: Array,
) -> tuple[int, float]:  # fmt: skip
    """Improve β, its values and b in place, until no pair is off by ``tol`` or ``most`` steps.

    ``rows`` holds each row's point in K, target, ridge, box and group. While ``trail`` has room,
    each step writes (i, j, βᵢ, βⱼ) there. Returns the steps taken and the violation that is left.
    """
    points, _, d, lo, hi, group = rows
    n, room, steps = len(beta), len(beta) + len(b) * LANES, 0
    r, change, marks, sums = np.empty(n), np.empty(n), np.empty(n), np.empty(len(values))
    state, ends = np.empty((5, room)), np.empty(len(b) + 1, np.intp)
    chosen, at, ends[0] = np.empty(room, np.intp), np.empty(room, np.uint32), 0
    violation = _survey(rows, beta, values, r, b)
    for _ in range(100):
        if violation <= tol or steps >= most:
            break
        near, counts = violation / 2 + 1e-3 * reach, [0, 0]
        for g in range(len(b)):
            for k in lanes(0, n):
                rises, falls = r[k] - b[g] > -near, r[k] - b[g] < near
                unsettled = ((beta[k] < hi[k]) & rises) | ((beta[k] > lo[k]) & falls)
                marks[k] = (group[k] == g) & unsettled
            counts[g] = _collect(marks, chosen, ends[g])
            ends[g + 1] = ends[g] + ((counts[g] - ends[g] - 1) // LANES + 1 or 1) * LANES
            for k in lanes(ends[g], counts[g]):
                own = chosen[k]
                at[k], state[0, k], state[1, k], state[2, k] = points[own], d[own], lo[own], hi[own]
                state[3, k], state[4, k] = beta[own], (r[own] - b[g]) / violation
            for k in lanes(counts[g], ends[g + 1]):  # rows with an empty box never move
                at[k] = at[0] if counts[g] else 0
                state[0, k] = state[1, k] = state[2, k] = state[3, k] = state[4, k] = 0.0
        # While rows are still changing sides, a round that aims far wastes its steps.
        aim = larger(0.05 if violation > 0.02 * reach else 1e-4, 0.9 * tol / violation)
        allowed = min(20 * ends[-1] + 1000, most - steps)
        steps += _round(K, at, state, ends, violation, aim, allowed, cache, chosen, trail[steps:])
        for k in lanes(0, n):
            marks[k] = 0.0
        for g in range(len(b)):
            for k in lanes(ends[g], counts[g]):
                marks[chosen[k]], beta[chosen[k]] = state[3, k] - beta[chosen[k]], state[3, k]
        moved = _collect(marks, chosen, 0)
        if not moved:
            break
        for k in lanes(0, moved):
            change[k], chosen[k] = marks[chosen[k]], points[chosen[k]]
        for k in lanes(0, len(values)):  # apart, so that small changes are not rounded one by one
            sums[k] = 0.0
        sum_rows(sums, K, chosen[:moved], change, 0)
        for k in lanes(0, len(values)):
            values[k] += sums[k]
        violation = _survey(rows, beta, values, r, b)
    return steps, violation


descend = either_way(optimise)
