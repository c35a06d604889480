"""From nearly optimal to exact: find which multipliers are free, and solve for them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmforms.arrays import EPS, Array, either
from svmforms.certificate import Certificate, certify
from svmforms.problems import BoxQP, Point
from svmforms.solvers import policy
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.polish.active_set import ActiveSet
from svmforms.spaces import Use

EXACT = 1e-12  # a gap that no further work is spent on
VANISHED = 16 * EPS  # of a sum's terms
WHOLE = 300  # rows up to which no band is worth choosing


def polish(qp: BoxQP, point: Point, monitor: Monitor, patience: int | None = None) -> Certificate:
    """The optimum near ``point``, with every other multiplier exactly at a bound.

    ``patience`` limits the steps that move one bound at a time.
    """
    best = _on_bands(qp, qp, point, monitor, patience)
    # An optimum of zero is missed by any rounding at all.
    if (best.gap > 1e-3 or best.upper == 0) and not qp.sums.any():
        flat = certify(qp, np.zeros(len(qp)), np.zeros(qp.space.size), best.point.b, settle=True)
        best = flat if flat.gap == 0 else best
    if qp.smooth:
        return best
    if qp.space.explicit and np.linalg.norm(best.v) < VANISHED * best.terms:  # w is only rounding
        flat = certify(qp, best.point.beta, np.zeros(qp.space.size), None, settle=True)
        if flat.gap <= max(best.gap, EXACT) or flat.upper == 0:
            return flat
    if policy.pivots(qp) and best.gap < 1e-9:
        return best
    at_risk = fragile(best)
    if (best.gap <= 10 * EXACT and not at_risk) or not _within_rounding(best):
        return best
    # A free point that rounding leaves just past the edge is charged a whole cap. Aim inside.
    for depth in (4, 1, 0.25):
        inward = depth * best.noise * np.sign(qp.hi + qp.lo)
        retry = _on_bands(qp, replace(qp, t=qp.t + inward), best.point, monitor, patience)
        if retry.gap <= max(best.gap, 100 * EXACT if at_risk else 0):
            best = retry
        if best.gap <= 100 * EXACT:
            break
    return best


def fragile(certificate: Certificate) -> bool:
    """Whether the upper bound hangs on which way the free points' residuals were rounded."""
    qp, beta = certificate.problem, certificate.point.beta
    free = np.flatnonzero((qp.lo < beta) & (beta < qp.hi))
    at_stake = (qp.hi[free] - qp.lo[free]) @ certificate.noise[free]
    return bool(at_stake > 1e-9 * abs(certificate.upper) > 0)


def exact(certificate: Certificate) -> bool:
    """Whether the gap has closed. With a ridge it closes long before the residuals are small."""
    ridged = certificate.problem.d[0] > 0
    return certificate.gap <= EXACT and (not ridged or _within_rounding(certificate))


def finished(certificate: Certificate) -> bool:
    """Whether more work could not make the answer more exact, or not at a reasonable cost."""
    return exact(certificate) or (certificate.gap < 1e-6 and _within_rounding(certificate))


def _within_rounding(certificate: Certificate) -> bool:
    return not (certificate.violations > 1600 * certificate.noise + _settled(certificate)).any()


def _settled(certificate: Certificate) -> float:
    """A violation that pivots may leave."""
    qp = certificate.problem
    return 2 * policy.SETTLED * qp.reach(certificate.point.b) * policy.pivots(qp)


def _violators(aim: BoxQP, certificate: Certificate) -> Array:
    beta, _, b, values = certificate.point
    allowed = 16 * certificate.noise + _settled(certificate)
    if aim is certificate.problem:
        return certificate.violations > allowed
    return aim.violations(beta, aim.residuals(values, b) - aim.d * beta) > allowed


def _on_bands(
    qp: BoxQP, aim: BoxQP, point: Point, monitor: Monitor, patience: int | None
) -> Certificate:
    """Solve ``aim`` on the rows near the margin, and add those that turn out to matter."""
    _, w, b, values = point
    r = aim.residuals(values, b) - aim.d * point.beta
    beta = _snapped(aim, point.beta, r, aim.reach(b))
    in_band = _band(aim, beta, r)
    for _ in range(12):
        rows = np.flatnonzero(in_band)
        whole = len(rows) == len(aim)
        part = aim if whole else aim.restrict(rows, beta)
        beta = beta.copy()
        beta[rows], w, b, converged = _searched(part, beta[rows], w, b, monitor, patience)
        beta = qp.netted(beta)
        w = w if qp.space.explicit and beta.any() else qp.combine(beta)
        certificate = certify(qp, beta, w, b, settle=True)
        missed = _violators(aim, certificate) & ~in_band
        if not (converged and missed.any()):
            break
        in_band |= missed | _band(
            aim, beta, aim.residuals(certificate.point.values, b) - aim.d * beta
        )
    return certificate


def _searched(
    qp: BoxQP, beta: Array, w: Array, b: Array, monitor: Monitor, patience: int | None
) -> tuple[Array, Array, Array, bool]:
    """(β, w, b) at the end of a search, and whether that is the optimum."""
    pivots = policy.pivots(qp)
    if not pivots or len(qp) <= policy.exchanged(qp):
        search = ActiveSet(replace(qp, space=qp.space.held_for(Use.BAND)), beta, w, b, monitor)
        converged = search.all_at_once() or (not pivots and search.one_at_a_time(patience))
        if converged or not pivots:
            return search.beta, search.w, search.b, converged
    from svmforms.solvers.pivoting.search import solve  # numba is slow to load

    beta, b, converged = solve(qp, beta, monitor)
    return beta, w, b, converged


def _snapped(qp: BoxQP, beta: Array, r: Array, scale: float) -> Array:
    """β with each entry put on its bound if that is nearer than r/scale is small."""
    size = np.minimum(np.abs(beta).max(), qp.hi - qp.lo)
    pushed = beta + r * (size / scale)
    capped = np.abs(qp.hi - beta) < size, np.abs(beta - qp.lo) <= size
    snapped = either(
        (pushed >= qp.hi) & capped[0], qp.hi, either((pushed <= qp.lo) & capped[1], qp.lo, beta)
    )
    return qp.feasible(qp.netted(snapped), r)


def _band(qp: BoxQP, beta: Array, r: Array) -> Array:
    """The free rows, those on the wrong side of their bound, and the nearest of the rest."""
    if len(qp) <= WHOLE:
        return np.ones(len(qp), dtype=bool)
    distance = np.maximum(-qp.violations(beta, r), 0)
    # f is no surer than its worst row shows it to be, which matters where many crowd the margin.
    in_band = distance <= 10 * qp.violations(beta, r).max() * policy.pivots(qp)
    for rows in qp.parts:
        part = distance[rows]
        count = min(int(1.15 * np.count_nonzero(part == 0)) + 40, len(part) - 1)
        in_band[np.arange(len(qp))[rows][np.argpartition(part, count)[: count + 1]]] = True
    return in_band | (policy.pivots(qp) and in_band.mean() > 0.7)
