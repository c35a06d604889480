"""The compiled pivoting loop, which updates a Cholesky factor from one knot to the next.

It works in λ = 1/C on the scaled residuals s = λy − Ha − a₀, where a₀ = λb. As λ falls by τ,
the basis B moves by τe and a₀ by τe₀, where

    H_BB e + e₀ = −y_B,   Σe = 0.

With H_BB = UᵀU, and z = U⁻ᵀy_B and u = U⁻ᵀ1 kept up to date, that is one triangular solve.
"""

from __future__ import annotations

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.runtime.compiler import compiled
from svmforms.solvers.pivoting.factor import dot, drop, forward


@compiled
def pivot(
    H: Array, U: Array, m: int, y: Array, lo: Array, hi: Array, a: Array, s: Array,
    lam: float, least_lam: float, knots: Array,
) -> int:  # fmt: skip
    """Fill the rows of ``knots`` with (a, λ, the change in a₀), and return how many were filled.

    The first m rows of H are the basis, and U holds their factor. H, U, a and s are overwritten.
    """
    size = len(y)
    # The basis is order[:m], in U's order. H's columns are moved so that the rest lie in [m:].
    order, row_at, column_of = np.arange(size), np.arange(size), np.arange(size)
    sides, e, rate = np.ones((2, size)), np.zeros(size), np.zeros(size)
    z, u = sides[0], sides[1]
    for i in range(size):
        z[i] = y[i]
    forward(U, z, m)
    forward(U, u, m)
    dependent = np.zeros(size, dtype=np.bool_)
    largest, shift = 0.0, 0.0
    for i in range(size):
        largest = max(largest, H[i, i])
    for count in range(len(knots)):
        e0 = -dot(u[:m], z[:m]) / dot(u[:m], u[:m])
        total = 0.0
        for k in range(m - 1, -1, -1):
            e[k] = (-z[k] - e0 * u[k] - dot(U[k, k + 1 : m], e[k + 1 : m])) / U[k, k]
            total += abs(e[k])
        if m == 1:
            e[0] = 0.0
        _product(H, order, e, m, rate[m:])

        step, leaving, entering = lam - least_lam, -1, -1
        for k in range(m):
            i = order[k]
            room = (hi[i] if e[k] > 0 else lo[i]) - a[i]
            if abs(room) < step * abs(e[k]) and abs(e[k]) > 16 * EPS * total:
                step, leaving = max(room / e[k], 0.0), k
        still = 16 * EPS * (1 + abs(e0) + largest * total)
        for column in range(m, size):
            i = row_at[column]
            ds = rate[column] = -y[i] - e0 - rate[column]
            closing = (ds > still) & (a[i] < hi[i]) | (ds < -still) & (a[i] > lo[i])
            if closing & (-s[i] * ds < step * ds * ds) & (not dependent[i]):
                step, leaving, entering = max(-s[i] / ds, 0.0), -1, i

        for k in range(m):
            i = order[k]
            a[i] = min(max(a[i] + step * e[k], lo[i]), hi[i])
        for column in range(m, size):
            s[row_at[column]] += step * rate[column]
        lam, shift = lam - step, shift + step * e0
        if leaving >= 0:
            i = order[leaving]
            a[i], s[i] = hi[i] if e[leaving] > 0 else lo[i], 0.0
            drop(U, sides, order, leaving, m)
            m -= 1
            _swap(H, row_at, column_of, column_of[i], m)
            dependent[:] = False
            if m == 1:
                snap(a, lo, hi, order[0])
        elif entering >= 0:
            for k in range(m):
                e[k] = H[entering, column_of[order[k]]]
            forward(U, e, m)
            square = H[entering, column_of[entering]] - dot(e[:m], e[:m])
            dependent[entering] = square < 64 * EPS * largest
            if not dependent[entering]:
                U[m, m], order[m] = np.sqrt(square), entering
                for k in range(m):
                    U[k, m] = e[k]
                z[m] = (y[entering] - dot(e[:m], z[:m])) / U[m, m]
                u[m] = (1 - dot(e[:m], u[:m])) / U[m, m]
                _swap(H, row_at, column_of, column_of[entering], m)
                m += 1
        else:
            lam = least_lam
        for i in range(size):
            knots[count, i] = a[i]
        knots[count, size], knots[count, size + 1] = lam, shift
        if lam <= least_lam:
            return count + 1
    return len(knots)


@compiled
def snap(a: Array, lo: Array, hi: Array, lone: int) -> None:
    """The last two rows of a basis often reach their bounds together, which rounding would hide."""
    for bound in (lo[lone], hi[lone]):
        if abs(a[lone] - bound) <= 1e-12 * (hi[lone] - lo[lone]):
            a[lone] = bound


@compiled
def _product(H: Array, order: Array, e: Array, m: int, out: Array) -> None:
    """out ← Σₖ e[k] H[order[k], m:], four rows at a time to save passes over ``out``."""
    out[:] = 0.0
    for k in range(0, m - 3, 4):
        p, q, r, s = H[order[k], m:], H[order[k + 1], m:], H[order[k + 2], m:], H[order[k + 3], m:]
        ep, eq, er, es = e[k], e[k + 1], e[k + 2], e[k + 3]
        for i in range(len(out)):
            out[i] += ep * p[i] + eq * q[i] + er * r[i] + es * s[i]
    for k in range(m - m % 4, m):
        p, ep = H[order[k], m:], e[k]
        for i in range(len(out)):
            out[i] += ep * p[i]


@compiled
def _swap(H: Array, row_at: Array, column_of: Array, first: int, second: int) -> None:
    for i in range(len(H)):
        H[i, first], H[i, second] = H[i, second], H[i, first]
    row_at[first], row_at[second] = row_at[second], row_at[first]
    column_of[row_at[first]], column_of[row_at[second]] = first, second
