"""From nearly optimal to exact: find which multipliers are free, and solve for them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmforms.arrays import EPS, Array, either
from svmforms.certificate import Certificate, certify
from svmforms.problems import BoxQP, Point
from svmforms.solvers.interior.mehrotra import interior_point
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
    fragile = _fragile(best)
    if (best.gap <= 10 * EXACT and not fragile) or not _within_rounding(best):
        return best
    # A free point that rounding leaves just past the edge is charged a whole cap. Aim inside.
    for depth in (4, 1, 0.25):
        inward = depth * best.noise * np.sign(qp.hi + qp.lo)
        retry = _on_bands(qp, replace(qp, t=qp.t + inward), best.point, monitor, patience)
        if retry.gap <= max(best.gap, 100 * EXACT if fragile else 0):
            best = retry
        if best.gap <= 100 * EXACT:
            break
    return best


def _fragile(certificate: Certificate) -> bool:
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
    if certificate.gap <= 100 * EXACT and crowded(certificate.problem, certificate.point):
        return True
    return exact(certificate) or (certificate.gap < 1e-6 and _within_rounding(certificate))


def crowded(qp: BoxQP, point: Point) -> bool:
    """Whether f is so nearly constant that hundreds of a kernel's points crowd the margin."""
    if qp.space.explicit or qp.smooth or qp.space.N <= 1000:
        return False
    return bool(np.ptp(point.values) < 1e-3 * qp.reach(point.b))


def _within_rounding(certificate: Certificate) -> bool:
    return not (certificate.violations > 1600 * certificate.noise).any()


def _violators(aim: BoxQP, certificate: Certificate) -> Array:
    beta, _, b, values = certificate.point
    if aim is certificate.problem:
        return certificate.violations > 16 * certificate.noise
    return aim.violations(beta, aim.residuals(values, b) - aim.d * beta) > 16 * certificate.noise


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
        search, converged = _searched(ActiveSet(part, beta[rows], w, b, monitor), patience)
        beta = beta.copy()
        beta[rows], b = search.beta, search.b
        beta = _netted(qp, beta)
        w = search.w if qp.space.explicit and beta.any() else qp.combine(beta)
        certificate = certify(qp, beta, w, b, settle=True)
        missed = _violators(aim, certificate) & ~in_band
        if not (converged and missed.any()):
            break
        in_band |= missed | _band(
            aim, beta, aim.residuals(certificate.point.values, b) - aim.d * beta
        )
    return certificate


def _searched(search: ActiveSet, patience: int | None) -> tuple[ActiveSet, bool]:
    """The search at its end, and whether that is the optimum."""
    qp, monitor = search.qp, search.monitor
    if search.all_at_once():
        return search, True
    if patience is not None or qp.space.explicit or qp.smooth or not WHOLE < len(qp) <= Use.BAND:
        return search, search.one_at_a_time(patience)
    # An ill-conditioned kernel can leave thousands of bounds to move. Once that has cost as much
    # as the interior-point method would on the whole band, start again from its answer.
    if search.one_at_a_time(int(min(12 * (len(qp) / (search.free.sum() + 1)) ** 3, 300))):
        return search, True
    beta, w, b, values = interior_point(qp, None, monitor, 1e-10)
    r = qp.residuals(values, b)
    search = ActiveSet(qp, _snapped(qp, beta, r, qp.resolution(b, r)), w, b, monitor)
    return search, search.all_at_once() or search.one_at_a_time()


def _snapped(qp: BoxQP, beta: Array, r: Array, scale: float) -> Array:
    """β with each entry put on its bound if that is nearer than r/scale is small."""
    size = np.minimum(np.abs(beta).max(), qp.hi - qp.lo)
    pushed = beta + r * (size / scale)
    capped = np.abs(qp.hi - beta) < size, np.abs(beta - qp.lo) <= size
    snapped = either(
        (pushed >= qp.hi) & capped[0], qp.hi, either((pushed <= qp.lo) & capped[1], qp.lo, beta)
    )
    return qp.feasible(_netted(qp, snapped), r)


def _netted(qp: BoxQP, beta: Array) -> Array:
    """β with α and α* never both positive, which at ε = 0 nothing else rules out."""
    if len(qp.sums) > 1 or not qp.opposed:
        return beta
    return np.clip(qp.per_row(qp.per_point(beta)), qp.lo, qp.hi)


def _band(qp: BoxQP, beta: Array, r: Array) -> Array:
    """The free rows, those on the wrong side of their bound, and the nearest of the rest."""
    if len(qp) <= WHOLE:
        return np.ones(len(qp), dtype=bool)
    distance = np.maximum(-qp.violations(beta, r), 0)
    in_band = np.zeros(len(qp), dtype=bool)
    for rows in qp.parts:
        part = distance[rows]
        count = min(int(1.15 * np.count_nonzero(part == 0)) + 40, len(part) - 1)
        in_band[rows] = part == 0
        in_band[np.arange(len(qp))[rows][np.argpartition(part, count)[: count + 1]]] = True
    return in_band
