"""The compiled pivoting loop for a few features of unlike sizes, whose Gram matrix loses digits.

Let A hold the basis rows less the first of them. Split w = Aᵀc + p, with Ap = 0. As C grows by t,

    w moves by (t/C) p,   and the basis' a by −c t/(C(C + t)),

so the basis stays on the margin and w stays Σ C a x. Neither step subtracts large numbers.
"""

from __future__ import annotations

import numpy as np

from svmforms.analysis.homotopy.pivots import snap
from svmforms.arrays import EPS, Array
from svmforms.runtime.compiler import compiled
from svmforms.solvers.pivoting.factor import dot


@compiled
def pivot(
    X: Array, scale: Array, m: int, lo: Array, hi: Array, a: Array, r: Array, w: Array,
    C: float, end: float, knots: Array,
) -> int:  # fmt: skip
    """Fill the rows of ``knots`` with (a, w, C, the change in b), and return how many were filled.

    The first m rows of X are the basis. The residuals r, and a and w, are overwritten.
    """
    size, n = X.shape
    order, rate, e, shift = np.arange(size), np.zeros(size), np.zeros(size), 0.0
    for count in range(len(knots)):
        p = _split(X, order[:m], w, e)
        lift = still = total = 0.0
        for j in range(n):
            lift -= X[order[0], j] * p[j]
            still += 256 * EPS * scale[j] * (abs(w[j]) + abs(p[j]))
        for k in range(m):
            total += abs(e[k])

        # The step is t/C, and ``event`` is the place in ``order`` of the row that ends it.
        step, event = end / C - 1, -1
        for k in range(m):
            room = C * ((hi[order[k]] if e[k] > 0 else lo[order[k]]) - a[order[k]])
            if abs(room) * (1 + step) < step * abs(e[k]) and abs(e[k]) > 16 * EPS * total:
                step, event = max(room / (e[k] - room), 0.0), k
        for k in range(m, size):
            i, dr = order[k], -lift
            for j in range(n):
                dr -= X[i, j] * p[j]
            rate[k] = dr
            closing = (dr > still) & (a[i] < hi[i]) | (dr < -still) & (a[i] > lo[i])
            if closing & (-r[i] * dr < step * dr * dr):
                step, event = max(-r[i] / dr, 0.0), k

        C, shift = end if event < 0 else min(C * (1 + step), end), shift + step * lift
        for k in range(m):
            i = order[k]
            a[i] = min(max(a[i] + step * e[k] / C, lo[i]), hi[i])
        for k in range(m, size):
            r[order[k]] += step * rate[k]
        for j in range(n):
            w[j] += step * p[j]
        if event >= m:
            order[event], order[m] = order[m], order[event]
            m += 1
        elif event >= 0:
            i, m = order[event], m - 1
            a[i], r[i] = hi[i] if e[event] > 0 else lo[i], 0.0
            order[event], order[m] = order[m], i
            if m == 1:
                snap(a, lo, hi, order[0])
        for i in range(size):
            knots[count, i] = a[i]
        for j in range(n):
            knots[count, size + j] = w[j]
        knots[count, -2], knots[count, -1] = C, shift
        if end <= C:
            return count + 1
    return len(knots)


@compiled
def _split(X: Array, basis: Array, w: Array, e: Array) -> Array:
    """Return p, and put −c in e, behind the first row's entry, which brings their sum to zero.

    Householder's QR of Aᵀ with complete pivoting, which is accurate for each feature's own size.
    """
    rank, n = len(basis) - 1, len(w)
    A, rows, swaps = np.empty((rank + 1, n)), np.arange(rank), np.arange(rank)
    z, diagonal = A[rank], np.empty(rank)  # w rides along as the last row
    for j in range(n):
        z[j] = w[j]
        for k in range(rank):
            A[k, j] = X[basis[k + 1], j] - X[basis[0], j]
    for k in range(rank):
        row, largest = k, 0.0
        for i in range(k, rank):
            for j in range(k, n):
                if abs(A[i, j]) > largest:
                    row, swaps[k], largest = i, j, abs(A[i, j])
        rows[k], rows[row] = rows[row], rows[k]
        for j in range(n):
            A[k, j], A[row, j] = A[row, j], A[k, j]
        for i in range(k, rank + 1):
            A[i, k], A[i, swaps[k]] = A[i, swaps[k]], A[i, k]
        diagonal[k] = -np.copysign(np.sqrt(dot(A[k, k:], A[k, k:])), A[k, k])
        A[k, k] -= diagonal[k]
        for i in range(k + 1, rank + 1):
            _reflect(A[k, k:], diagonal[k], A[i, k:])
    e[0] = 0.0
    for k in range(rank - 1, -1, -1):
        c = z[k] / diagonal[k]
        for i in range(k):
            z[i] -= c * A[k, i]
        e[0], e[rows[k] + 1], z[k] = e[0] + c, -c, 0.0
    for k in range(rank - 1, -1, -1):
        _reflect(A[k, k:], diagonal[k], z[k:])
        z[k], z[swaps[k]] = z[swaps[k]], z[k]
    return z


@compiled
def _reflect(v: Array, diagonal: float, x: Array) -> None:
    """x ← x − 2v(vᵀx)/vᵀv, where vᵀv = −2·diagonal·v₀."""
    share = dot(v, x) / (diagonal * v[0])
    for j in range(len(x)):
        x[j] += share * v[j]
