"""Bounds on a box's optimum that hold in spite of rounding. docs/proofs.md derives them.

With the Lagrangian L = ½‖w‖² + linear + Σ(βr − ½dβ²), the two objectives are

    primal(w, b) = L + Σ (loss(r) − βr + ½dβ²),        dual(β) = L − ½‖w − v‖².

A row at its bound, on the side of the margin that goes with it, adds exactly nothing to the sum.
"""

from __future__ import annotations

from functools import singledispatch
from typing import NamedTuple

import numpy as np

from svmforms.arrays import Array, where
from svmforms.certificate.estimates import Certificate, least_stretch
from svmforms.certificate.evidence import DATA, Evidence, evidence_of
from svmforms.precision.floats import U, total
from svmforms.problems import BoxQP, Budgeted, Logistic, SparseLP
from svmforms.problems.margin import Source

NEAR = 1e-6  # of the margin's level: how far a row may be past it for a stretch to bring it back
FEW_ROWS = 32  # among which one is sought to repair a sum
STEEPEST = 750  # slope of the entropy between two floats


class Bounds(NamedTuple):
    """lower ≤ optimum ≤ upper.

    That is ``proved`` unless a budget is met, or the optimum is zero, only to within rounding.
    """

    upper: float
    lower: float
    proved: bool = True


def bounds_of(certificate: Certificate, source: Source, sharp: bool) -> Bounds:
    """What the candidate proves: from its float64 values, or ``sharp``, with more digits."""
    with np.errstate(all="ignore"):
        found = certificate.evidence or evidence_of(certificate, source, sharp)
        upper, lower, proved = _bounds(certificate.problem, certificate, found)
    if upper == 0 < -lower < (64 * DATA * certificate.terms) ** 2:
        return Bounds(0.0, 0.0, proved=False)
    feasible = certificate.lower > -np.inf and not np.isnan(lower)
    return Bounds(
        np.inf if np.isnan(upper) else float(upper), float(lower) if feasible else -np.inf, proved
    )


def _lagrangian(qp: BoxQP, found: Evidence) -> tuple[float, float]:
    """L, and a bound on its error that covers the rounding of the caps and the ridge too."""
    beta, priced = found.beta, found.beta * found.r
    size = float(np.abs(priced).sum() + np.abs(beta) @ found.error) + found.norm2
    if isinstance(qp, Logistic):
        entropy = qp.entropy(beta)
        priced, size = priced + entropy, size + float(entropy.sum() + 20 * np.abs(beta).sum())
    elif qp.smooth:
        priced, size = priced - (ridged := qp.d * beta**2) / 2, size + float(ridged.sum())
    value, error = total(priced)
    size += abs(found.linear)
    return found.norm2 / 2 + found.linear + value, error + found.error_of_all + 3 * DATA * size


def _slackness(qp: BoxQP, beta: Array, r: Array, error: Array) -> float:
    """A bound on Σ (loss(r) − βr + ½dβ²), from both ends of each r's interval."""
    if isinstance(qp, Logistic):
        slopes = np.maximum(*(np.abs(qp.response(r + k * error) - beta) for k in (1, -1)))
        losses, priced, entropy = qp.losses(r), beta * r, qp.entropy(beta)
        size = float((losses + np.abs(priced) + entropy).sum())
        return float((losses - priced - entropy).sum() + slopes @ error) + DATA * size
    if qp.smooth:
        r, error = r - qp.d * beta, error + DATA * np.abs(qp.d * beta)
    excess = 0.0
    for push, wall in (error + r, qp.hi), (error - r, qp.lo):
        rows = where((push > 0) & (beta != wall))
        push, room, d = push[rows], np.abs(wall[rows] - beta[rows]), qp.d[rows]
        move = np.minimum(room, push / d) if qp.smooth else room
        excess += float(move @ (push - d * move / 2))
    return excess * (1 + 3 * DATA + U * len(r)) if np.isfinite(r).all() else np.inf


def _repair(box: BoxQP, found: Evidence) -> tuple[float, float]:
    """What moving β onto its sums can take from L, and add to v. One row in each group moves.

    A group with no room in some direction has a ν at the end of its range, to within rounding.
    """
    beta, cost, moved = found.beta, 0.0, 0.0
    for g, lack in enumerate(found.lack):
        if not lack:
            continue
        own = box.group == g if len(found.lack) > 1 else True
        rises, falls = own & (beta <= box.hi - 2 * lack), own & (beta >= box.lo + 2 * lack)
        free = np.flatnonzero(rises & falls)[:FEW_ROWS]
        for rows in [free] if len(free) else map(np.flatnonzero, (rises, falls)):
            sure, rows = len(rows) > 0, rows if len(rows) else np.flatnonzero(box.group == g)
            slope = np.abs(found.r[rows] - box.d[rows] * beta[rows]) + found.error[rows]
            slope += STEEPEST if isinstance(box, Logistic) else box.d[rows] * lack
            lengths = box.space.lengths[box.points(rows)]
            some = (slope + lack * lengths**2).argmin() if sure else slice(None)
            cost, moved = cost + lack * slope[some].max(), moved + lack * lengths[some].max()
    return cost, moved


def _dual(box: BoxQP, found: Evidence, lagrangian: float) -> float:
    """The dual objective at β, shrunk into the true box and then repaired."""
    cost, moved = _repair(box, found)
    shrunk = DATA * (np.sqrt(abs(found.norm2)) + found.apart + np.linalg.norm(box.pull))
    return lagrangian - cost - (found.apart + moved + shrunk) ** 2 / 2


def _stretched(qp: BoxQP, found: Evidence) -> tuple[float, Array, Array]:
    """The δ that clears the nearest rows, with the residuals of (1 + δ)(w, b) and their errors.

    A row that may be just past the margin is charged its whole cap, however small its α.
    """
    r, error, t = found.r, found.error, qp.t
    near = np.flatnonzero(np.abs(r) < NEAR * np.abs(t))
    delta = 2 * float(((r[near] * np.sign(t[near]) + error[near]) / np.abs(t[near])).max(initial=0))
    moved = r - delta * (t - r)
    return delta, moved, error * (1 + delta) + 4 * U * (np.abs(moved) + delta * np.abs(t))


@singledispatch
def _bounds(qp: BoxQP, certificate: Certificate, found: Evidence) -> Bounds:
    value, error = _lagrangian(qp, found)
    excess = _slackness(qp, found.beta, found.r, found.error)
    if excess > 100 * error and not qp.smooth:
        delta, r, r_error = _stretched(qp, found)
        norm2 = found.norm2 + found.norm2_error
        slope = np.sqrt(norm2) * found.apart + found.lack @ found.intercepts + delta * norm2 / 2
        excess = min(excess, delta * slope + _slackness(qp, found.beta, r, r_error))
    return Bounds(value + error + excess, _dual(qp, found, value - error))


@_bounds.register
def _(qp: Budgeted, certificate: Certificate, found: Evidence) -> Bounds:
    value, error = _lagrangian(qp, found)
    spend = qp.budget * qp.implied_C(found.beta) * (1 + DATA) if qp.budget else 0.0
    margins = 1 - qp.t * found.r - found.error
    rounding = DATA * (qp.budget + qp.weights @ (margins < 1 + NEAR)) if qp.budget else 0.0
    stretch = least_stretch(margins - 4 * U * np.abs(margins), qp.weights, qp.budget, -rounding)
    if not (proved := stretch < np.inf or not qp.budget):
        stretch = least_stretch(1 - qp.t * found.r, qp.weights, qp.budget)
    upper = stretch**2 * (found.norm2 + found.norm2_error) / 2 * (1 + DATA)
    return Bounds(upper or np.inf, _dual(certificate.box, found, value - error - spend), proved)


@_bounds.register
def _(qp: SparseLP, certificate: Certificate, found: Evidence) -> Bounds:
    penalty, zeros = qp.radius * total(np.abs(certificate.point.w))[0], 0 * found.beta
    upper = min(
        (1 + delta) * penalty + _slackness(qp, zeros, r, error)
        for delta, r, error in [(0.0, found.r, found.error), _stretched(qp, found)]
    )
    gain = total(found.beta * qp.t)[0] * (1 - 2 * DATA) - float(found.lack.sum())
    largest = found.largest + _repair(qp, found)[1]
    return Bounds(upper * (1 + DATA), gain * qp.radius / max(qp.radius, largest))
