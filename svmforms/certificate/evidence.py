"""What a proof needs to know of a candidate for a box, each quantity with a bound on its error."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.certificate.estimates import Certificate
from svmforms.precision.floats import U, total, two_sum
from svmforms.problems import BoxQP
from svmforms.problems.box import by_group
from svmforms.problems.margin import Source
from svmforms.spaces import FeatureSpace

DATA = 16 * U  # of a cap, a ridge or a sum: how far working it out can have moved it


class Evidence(NamedTuple):
    """A candidate (w, b, β) against the true data and kernel, where v is the vector of β.

    Attributes
    ----------
    beta
        β, within its box.
    r, error
        Each row's residual, and a bound on its error.
    norm2, linear
        ‖w‖², and the other terms of the primal that are not losses.
    norm2_error, error_of_all
        Bounds on the error in ‖w‖², and in ½‖w‖² + ``linear`` + βᵀr, where much of it cancels.
    lack, intercepts
        Bounds on what each group's sum lacks, and on the size of its intercept.
    apart, largest
        Bounds on ‖w − v‖ and, with explicit features, on each entry of v.
    """

    beta: Array
    r: Array
    error: Array
    norm2: float
    linear: float
    norm2_error: float
    error_of_all: float
    lack: Array
    intercepts: Array
    apart: float
    largest: float = np.inf


def evidence_of(certificate: Certificate, source: Source, sharp: bool) -> Evidence:
    """From the values at hand, or else ``sharp``, with more digits on the rows that matter."""
    qp, (_, w, b, values), beta = certificate.problem, certificate.point, certificate.feasible
    space, level = qp.space, float(b.mean()) if len(b) else 0.0
    f, rest = values + level, b - level
    low: Any = 0.0
    f_error = space.error(w) + U * np.abs(f)
    r, rounding = _residuals(qp, source, f, low, rest)
    if sharp and w.any():
        near = np.abs(r) <= 2 * (qp.per_row(f_error) + rounding)
        points = np.unique(qp.points(np.flatnonzero(near | (beta != 0))))
        points = points if space.explicit else np.union1d(points, np.flatnonzero(w))
        high, lower, error = space.sharp_values(w, points, source.X)
        f[points], lacking = two_sum(high, level)
        low = np.bincount(points, lacking + lower, space.N)
        f_error[points] = error + U * np.abs(low[points])
        r, rounding = _residuals(qp, source, f, low, rest)
    elif sharp:
        f_error[:] = 0

    sizes = np.abs(beta)
    mass = qp.per_point(sizes)
    if space.explicit:
        terms, moved = w * w, 0.0
        exposed, norm2_error = mass @ f_error, 0.0
    else:  # ‖w‖² = Σ wᵢ(fᵢ − level)
        terms, (moved, error) = w * (f + low), total(w)
        exposed = (np.abs(qp.per_point(beta) - w / 2) + 8 * U * mass) @ f_error
        norm2_error = np.abs(w) @ f_error
    norm2, sum_error = total(terms)
    sum_error += 3 * U * float(np.abs(terms).sum() + abs(level * moved))
    sum_error += 0.0 if space.explicit else abs(level) * error

    linear, linear_error = float(qp.sums.sum() * level + qp.sums @ rest), 0.0
    if qp.sums.any():
        linear_error = DATA * float(abs(qp.sums.sum() * level) + np.abs(qp.sums) @ np.abs(rest))
    if qp.pull.any():
        pulled, error = total(qp.pull * w)
        linear -= pulled
        linear_error += error + DATA * float(np.abs(qp.pull) @ np.abs(w))
    sums = np.array([total(beta[rows]) for rows in qp.members]).reshape(-1, 2)
    return Evidence(
        beta,
        r,
        qp.per_row(f_error) + rounding,
        norm2 - level * moved,
        linear,
        float(norm2_error + sum_error),
        float(exposed + sizes @ rounding + sum_error / 2 + linear_error),
        np.abs(qp.sums - sums[:, 0]) + sums[:, 1] + 2 * DATA * np.abs(qp.sums),
        np.abs(b),
        *_distance(certificate, mass, sharp),
    )


def _residuals(qp: BoxQP, source: Source, f: Array, low: Array, rest: Array) -> tuple[Array, Array]:
    """r where f + low + rest is fitted, and the error that the subtractions and the targets add."""
    r = qp.t - qp.per_row(f)
    rounding = np.abs(r)
    lows = qp.per_row(low) if np.ndim(low) else 0
    for part in -by_group(rest, qp.group), -lows, source.remainder:
        if np.ndim(part):
            r += part
            rounding += np.abs(r) + np.abs(part)
    return r, U * rounding + source.doubt


def _distance(certificate: Certificate, mass: Array, sharp: bool) -> tuple[float, float]:
    """Bounds on ‖w − v‖, and on the entries of an explicit v."""
    qp, beta, v, w = certificate.problem, certificate.feasible, certificate.v, certificate.point.w
    space, terms = qp.space, certificate.terms
    if not isinstance(space, FeatureSpace):
        step = v - w
        apart = np.abs(step) @ space.lengths
        if apart**2 > EPS * certificate.norm2:
            apart = np.sqrt(abs(step @ space.values(step)) + 2 * np.abs(step) @ space.error(step))
        single = qp.samples is None or np.count_nonzero(beta) == np.count_nonzero(v)
        return apart + (0.0 if single else 8 * U * terms), np.inf
    used = np.flatnonzero(beta)
    if sharp and len(used):
        high, low, errors = space.sharp_combination(beta[used], qp.points(used))
        v, errors = high + qp.pull + low, errors + 2 * U * np.abs(high + qp.pull)
        error = float(np.linalg.norm(errors))
    else:
        error = U * (len(used) + space.roundings) * terms + mass.sum() * np.linalg.norm(space.blur)
        errors = error
    error += DATA * np.linalg.norm(qp.pull) + U * np.linalg.norm(v)
    apart = float(np.linalg.norm(v - w) + error) * (1 + U * (len(v) + 4))
    return apart, float((np.abs(v) + errors).max())
