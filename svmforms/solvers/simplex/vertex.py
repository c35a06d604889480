"""The ℓ₁ linear program: HiGHS's simplex method on working sets of points and of features."""

from __future__ import annotations

import numpy as np
from scipy import linalg, sparse

from svmforms.arrays import EPS, Array, dense, take
from svmforms.certificate import Certificate, certify
from svmforms.problems import Point, SparseLP
from svmforms.solvers.interior.band import nearest
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.simplex import highs
from svmforms.solvers.simplex.guess import near_optimum
from svmforms.spaces import FeatureSpace

LONGEST = 1e4  # times the length of a row that is only just outsized
FEW = 400  # rows or features up to which all are taken


def _band_size(qp: SparseLP) -> int:
    return 3 * min(qp.space.size, FEW) + 50


def guess(qp: SparseLP, start: Point | None, monitor: Monitor) -> Point | None:
    """A better start, where there are enough rows for a working set to matter."""
    tall = len(qp) > max(FEW, 2 * _band_size(qp)) and qp.space.size <= FEW
    return near_optimum(qp, start, monitor) if tall else start


def solve(qp: SparseLP, start: Point | None, monitor: Monitor) -> Certificate:
    """The optimal vertex, with exact zeros in w."""
    beta, w, b = vertex(qp, start, monitor)
    found = certify(qp, qp.feasible(beta), w, b, settle=True)
    refined = certify(qp, *_refined(qp, found.point), settle=True)
    if qp.space.shares.min() < 1:  # the first step cancels most of a shortened row's terms
        refined = certify(qp, *_refined(qp, refined.point), settle=True)
    return min(refined, found, key=lambda certificate: certificate.gap)


def vertex(qp: SparseLP, start: Point | None, monitor: Monitor) -> tuple[Array, Array, Array]:
    """(β, w, b): solve on the working sets, and add the points and features that ask to move."""
    space, in_band = qp.space, np.ones(len(qp), dtype=bool)
    size, beta = _band_size(qp), np.zeros(len(qp))
    if start is not None and len(qp) > max(FEW, 2 * size):
        r = qp.residuals(start.values, start.b)
        in_band, beta = nearest(qp, r, size), qp.response(r)
    used = np.full(space.size, space.size <= FEW) | (False if start is None else start.w != 0)
    while True:
        beta, w, b = _on_working_sets(qp, beta, in_band, used, monitor)
        monitor.step(qp, beta, w, "simplex", 0)
        r, over = qp.residuals(space.values(w), b), np.abs(qp.combine(beta)) - qp.radius
        wrong = np.where(r > 0, qp.hi - beta, beta - qp.lo) * np.abs(r) > 1e-13 * (qp.hi - qp.lo)
        missed, needed = wrong & ~in_band, (over > 1e-13 * qp.radius) & ~used
        if not (missed.any() or needed.any()):
            return beta, w, b
        used |= _largest(np.where(needed, over, 0), max(FEW // 2, int(used.sum()) // 2))
        in_band |= _largest(missed / (np.abs(r) + 1e-300), int(in_band.sum()))
        beta = np.where(in_band, beta, np.where(beta != 0, qp.lo + qp.hi, 0))


def _largest(scores: Array, count: int) -> Array:
    count = min(count, len(scores))
    return (scores > 0) & (scores >= np.partition(scores, -count)[-count])


def _on_working_sets(
    qp: SparseLP, beta: Array, in_band: Array, used: Array, monitor: Monitor
) -> tuple[Array, Array, Array]:
    """The dual LP in the band's β, each as a share of its cap, and the used features' bounds.

    The other rows move together as one more variable, which keeps the program feasible.
    """
    space, rows, columns = qp.space, np.flatnonzero(in_band), np.flatnonzero(used)
    assert isinstance(space, FeatureSpace)
    unit, held = float((qp.hi - qp.lo).mean()), np.where(in_band, 0, beta)
    mass = max(float(np.abs(held).sum()) / unit, 1.0)
    # A huge row is shortened. It binds in the same way, and its own equation is solved later.
    share = np.minimum(LONGEST * space.shares[qp.points(rows)], 1)
    X, pull = take(space.X, qp.points(rows))[:, columns] * share[:, None], qp.combine(held)[columns]
    peak = np.maximum(dense(abs(X).max(axis=0)).ravel(), np.abs(pull) / (unit * mass))
    scale = np.maximum(space.divisor[columns], peak / highs.LARGEST_ENTRY)
    X = sparse.csr_array(X * (1 / scale))
    together = np.r_[pull / scale, held.sum()] / (unit * mass)
    A = sparse.vstack([sparse.hstack([X, np.ones((len(rows), 1))]), together[None]], format="csr")
    bound = np.r_[qp.radius / (unit * scale), 0]
    cost = -np.r_[qp.t[rows], qp.t @ held / (unit * mass)]
    low, high = np.r_[qp.lo[rows] / unit, 0], np.r_[qp.hi[rows] / unit, mass]

    found = highs.minimise(cost, (low, high), A.T, (-bound, bound))
    assert found is not None  # x lies in a box
    x, prices, iterations = found
    monitor.iterations += iterations
    beta = held * (x[-1] / mass)
    inner = np.where(x[:-1] >= high[:-1] - 1e-12, qp.hi[rows], x[:-1] * unit * share)
    beta[rows] = np.where(x[:-1] <= low[:-1] + 1e-12, qp.lo[rows], inner)
    w = np.zeros(space.size)
    w[columns] = np.where(np.abs(prices[:-1]) > 1e-13, prices[:-1], 0) / scale
    return beta, w, prices[-1:]


def _refined(qp: SparseLP, point: Point) -> tuple[Array, Array, Array]:
    """The vertex's two sets of equations solved to the last digit, erring on the feasible side."""
    space, (beta, w, b, values) = qp.space, point
    assert isinstance(space, FeatureSpace)
    r, v = qp.residuals(values, b), qp.combine(beta)
    beta, w, scale, share = beta.copy(), w.copy(), space.divisor, qp.per_row(space.shares)
    free = np.flatnonzero((qp.lo < beta) & (beta < qp.hi))
    edge, active = free, np.flatnonzero(w)
    if len(free) <= len(active):  # a degenerate vertex needs rows at a bound too
        edge = np.union1d(free, np.flatnonzero(np.abs(r) < 1e-9)[: 4 * len(free) + 100])
    tight = np.flatnonzero((np.abs(v) > qp.radius * (1 - 1e-7)) | (w != 0))

    def equations(rows: Array, columns: Array) -> Array:
        X = dense(take(space.X, qp.points(rows))[:, columns])
        return np.c_[X / scale[columns], np.ones(len(rows))] * share[rows, None]

    if len(edge):
        separable = qp.loss(r) < 1e-3 * np.abs(w).sum()
        inward = 4 * (qp.per_row(space.noise(w))[edge] + EPS) * np.sign(qp.t[edge]) * separable
        step = linalg.lstsq(
            equations(edge, active), (r[edge] + inward) * share[edge], lapack_driver="gelsy"
        )[0]
        w[active] += step[:-1] / scale[active]
        b = b + step[-1]
    if len(free):
        aim = qp.radius - 4 * EPS * scale[tight] * np.linalg.norm(beta)
        lack = np.r_[(np.sign(v[tight]) * aim - v[tight]) / scale[tight], qp.shortfall(beta)]
        beta[free] += (
            share[free] * linalg.lstsq(equations(free, tight).T, lack, lapack_driver="gelsy")[0]
        )
    return qp.feasible(beta), w, b
