"""One round of pivots, on the rows of the basis and a batch of candidates.

The basis B moves by p, and the groups' intercepts by db, where for the groups' indicators G

    H_BB p + G db = r_B,   Gᵀp = lack.

With H_BB = UᵀU, and z = U⁻ᵀr_B and U⁻ᵀG kept up to date, that is one triangular solve.
"""

import numpy as np

from svmforms.arrays import Array
from svmforms.runtime.compiler import compiled
from svmforms.solvers.pivoting.factor import dot, drop, forward

FADED = (
    0.25  # of a candidate's violation: if earlier pivots leave less, it waits for the next round
)


@compiled
def pivot(
    H: Array, U: Array, sides: Array, order: Array, rows: Array, group: Array, sums: Array,
    tol: float, work: float,
) -> tuple[int, int]:  # fmt: skip
    """Let in each candidate in turn. Returns the size of the basis, and the number of pivots.

    The basis is ``order[:m]``, and the candidates are the rows after it. H has a row for each of
    those. ``rows`` holds lo, hi, β, r, the least pivot, and two rows of zeros to work in. ``sides``
    holds z and U⁻ᵀG, and ``sums`` each group's lack, its rows in the basis, and a zero for its db.
    """
    lo, hi, beta, r, least, change, p = (
        rows[0],
        rows[1],
        rows[2],
        rows[3],
        rows[4],
        rows[5],
        rows[6],
    )
    z, u, v, lack, counts, b = sides[0], sides[1], sides[2], sums[0], sums[1], sums[2]
    m = first = len(beta) - len(H)
    pivots = 0
    for k in range(m):
        z[k] = r[k]
    forward(U, z, m)
    for j in range(first - 1, len(beta)):  # the first turn only brings the basis up to date
        if j >= first:
            column = H[j - first]
            slope = r[j] - b[group[j]] - dot(column, change)
            blocked = beta[j] >= hi[j] if slope > 0 else beta[j] <= lo[j]
            if blocked or abs(slope) <= tol or abs(slope) < FADED * abs(r[j]):
                continue
            for k in range(m):
                p[k], z[k] = column[order[k]], 0.0
            forward(U, p, m)
            for k in range(m):
                U[k, m] = p[k]
            square = column[j] - dot(p[:m], p[:m])
            U[m, m] = np.sqrt(square if square > least[j] else least[j])
            order[m], z[m] = j, slope / U[m, m]
            for g in range(len(sides) - 1):
                own = group[j] == g and counts[g] >= 0
                sides[g + 1, m] = (own - dot(p[:m], sides[g + 1, :m])) / U[m, m]
                counts[g] += own
            m += 1
        while m:
            pivots, work = pivots + 1, work - m * m
            # A group that has no row in the basis keeps its intercept.
            has_u, has_v = counts[0] > 0, counts[1] > 0
            uu, vv = dot(u[:m], u[:m]) + (not has_u), dot(v[:m], v[:m]) + (not has_v)
            uz, vz = has_u * (dot(u[:m], z[:m]) - lack[0]), has_v * (dot(v[:m], z[:m]) - lack[1])
            uv = dot(u[:m], v[:m])
            du, dv = (
                (vv * uz - uv * vz) / (uu * vv - uv * uv),
                (uu * vz - uv * uz) / (uu * vv - uv * uv),
            )
            length, leaving = 1.0, -1
            for k in range(m - 1, -1, -1):
                p[k] = (z[k] - du * u[k] - dv * v[k] - dot(U[k, k + 1 : m], p[k + 1 : m])) / U[k, k]
                i = order[k]
                room = hi[i] - beta[i] if p[k] > 0 else beta[i] - lo[i]
                if room < length * abs(p[k]) and counts[group[i]] != 1:  # a lone row holds its b
                    length, leaving = room / abs(p[k]) if room > 0 else 0.0, k
            for k in range(m):
                beta[order[k]] += length * p[k]
                change[order[k]] += length * p[k]
                z[k] *= 1 - length
            b[0], b[1] = b[0] + length * du, b[1] + length * dv
            lack[0], lack[1] = lack[0] * (1 - length * has_u), lack[1] * (1 - length * has_v)
            if leaving < 0:
                break
            i = order[leaving]
            beta[i] = hi[i] if p[leaving] > 0 else lo[i]
            counts[group[i]] -= counts[group[i]] > 0
            drop(U, sides, order, leaving, m)
            m -= 1
            if i == j >= first or work < 0:
                break
        if work < 0:
            break
    return m, pivots
