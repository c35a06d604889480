"""The derivative of a box's optimum, from the polish's system on the rows that are free.

Every other β keeps to its bound. The free rows' margins and the groups' sums go on holding.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import Certificate, certify
from svmforms.problems import BoxQP, Budgeted, Logistic, SparseLP
from svmforms.sensitivity.motion import AGREE, Motion, Moved, Reshaped, rate
from svmforms.solvers.systems import factorise
from svmforms.solving.answer import Answer
from svmforms.solving.box_answer import BoxAnswer
from svmforms.solving.box_route import BoxProblem
from svmforms.solving.job import Job

TIGHT = 1e-10  # of the margin's level, or of a multiplier's range: nearer than this is on the edge


class Step(NamedTuple):
    """The rates of β, w and b, and whether they keep every row in its place."""

    beta: Array
    w: Array
    b: Array
    valid: bool


def is_plain_box(answer: Answer) -> bool:
    """Whether it answers a problem with fixed caps and ‖w‖², in float64."""
    if not isinstance(answer, BoxAnswer) or answer.certificate.function or answer.box.relaxed:
        return False
    qp = answer.certificate.problem
    return not (isinstance(qp, SparseLP) or answer.box.problem.budget is not None)


def with_its_box(certificate: Certificate) -> BoxQP:
    """The problem, where the hard margin has its infinite caps written out."""
    return certificate.box if isinstance(certificate.problem, Budgeted) else certificate.problem


def motion(answer: BoxAnswer, jobs: Sequence[Job], h: float, generic: bool) -> Motion:
    """The motion towards ``jobs``, which are at θ ± h.

    If θ is ``generic``, it is known to be no breakpoint, so every row on the edge stays there.
    """
    boxes: list[BoxProblem] = [job.box for job in jobs if job.box]
    qp, (beta, w, b, values) = with_its_box(answer.certificate), answer.certificate.point
    ends = [each.qp for each in boxes]
    if len(ends) < 2 or any((len(q), q.space.size) != (len(qp), qp.space.size) for q in ends):
        raise Reshaped
    # A b that is not unique is the middle of its interval, and moves as the two ends do on average.
    low, high = qp.intercept_range(beta, values)
    wide = high - low > TIGHT * qp.reach(b)
    corners = [np.where(wide & np.isfinite(end), end, b) for end in (low, high)]
    steps = [_step(answer.certificate, at, ends, h, generic) for at in corners[: 1 + wide.any()]]
    *rates, valid = zip(*steps, strict=True)
    dbeta, dw, db = (np.mean(each, axis=0) for each in rates)

    found, objectives = [], []
    for step, box, q in zip((-h, h), boxes, ends, strict=True):
        own, weights = beta + step * dbeta, w + step * dw
        moved = certify(q, own, weights, b + step * db)
        # The Lagrangian is stationary in all three, so their errors hardly touch it.
        inner = q.space.inner(q.combine(own) - weights / 2, weights, moved.point.values)
        gain = q.gain(np.clip(own, q.lo, q.hi) if isinstance(q, Logistic) else own)
        value = gain - inner + moved.point.b @ q.shortfall(own)
        objectives.append(box.box.objectives(value, value)[1])
        found.append(Moved(box.answer(moved).functions, box.answer(moved).values))
    return Motion(float(rate(objectives, h)), (found[0], found[1]), all(valid))


def _step(certificate: Certificate, b: Array, ends: list[BoxQP], h: float, generic: bool) -> Step:
    qp, (beta, w, _, values) = with_its_box(certificate), certificate.point
    r = qp.residuals(values, b)
    push = rate([q.residuals(q.space.values(w), b) - q.d * beta for q in ends], h)
    noise = 64 * certificate.noise.max()
    if isinstance(qp, Logistic):
        (rows, ridge), edge = qp.curved(beta), np.zeros(len(qp), dtype=bool)
        dbeta = rate([q.response(r) for q in ends], h)
    else:
        near = TIGHT * np.minimum(qp.hi - qp.lo, np.abs(beta).max())
        top, bottom = qp.hi - beta <= near, beta - qp.lo <= near
        dbeta = rate([np.select([top, bottom], [q.hi, q.lo]) for q in ends], h)
        edge = ~(top | bottom) | (np.abs(r - qp.d * beta) <= TIGHT * qp.reach(b) + noise)
        moving = edge & (generic | ~(top | bottom))
        for g in np.setdiff1d(np.arange(len(qp.sums)), qp.group[moving]):  # one row must hold b
            moving[np.where(qp.group == g, np.abs(r - qp.d * beta), np.inf).argmin()] = True
        rows, push = np.flatnonzero(moving), push - qp.d * dbeta
        ridge = qp.d[rows]
    drift = rate([q.combine(beta) for q in ends], h) + qp.space.combine(qp.per_point(dbeta))
    lack = rate([q.sums for q in ends], h) + qp.shortfall(dbeta) - qp.sums
    moves, dw, db = np.zeros(0), drift, 0 * b
    if len(rows):
        moves, dw, db = factorise(qp, rows, ridge, 1e-10).solve(push[rows], drift, lack)
    more = np.zeros(len(qp))
    more[rows] = moves
    change = qp.fitted(qp.space.values(dw), db)
    size = max(np.abs(push).max(), np.abs(change).max())
    valid = (np.abs(push - change - qp.d * more)[edge] <= AGREE * size + noise / h).all()
    if edge.any() and not generic:  # a row at a bound can't move both ways
        size = np.abs(dbeta + more).max() + TIGHT * np.abs(beta).max() / h
        valid &= (np.abs(more[top | bottom]) <= AGREE * size).all()
    return Step(dbeta + more, dw, db, bool(valid))
