"""An optimum that was found with many digits, in float64 and with its own evidence."""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import Certificate
from svmforms.certificate.estimates import midpoints
from svmforms.certificate.evidence import DATA, Evidence
from svmforms.precision import digits
from svmforms.precision.floats import U
from svmforms.predictors import LongExpansion
from svmforms.problems import BoxQP, Budgeted, Point
from svmforms.problems.box import by_group
from svmforms.problems.margin import Source
from svmforms.solvers.precise.active_set import ActiveSet
from svmforms.spaces import FeatureSpace

BLURRED = 1e-11  # of the margin's level: the rounding in f past which it keeps its digits
SPARE = 100  # bits that are not trusted: far more than a kernel's value and a sum can lose


def rounded(search: ActiveSet, source: Source, X: Array, bits: int) -> Certificate:
    """Everything is worked out afresh from the search's β, with w = v."""
    qp, long_beta, lack = search.qp, search.beta, search.lack
    c = np.zeros(qp.space.N, dtype=object)
    np.add.at(c, qp.points(np.arange(len(qp))), long_beta)
    if qp.opposed and len(qp.sums) < 2:  # α and α* lose what they share
        long_beta = np.clip(qp.per_row(c), search.lo, search.hi)
    used = np.flatnonzero(c)
    sums = sum((search.column(int(i)) * c[i] for i in used), 0 * c)
    b = search.stiffness * -lack
    long_r = search.t - qp.per_row(sums) - by_group(b, qp.group)
    mass, norm2 = float(np.abs(c).sum()), float(c @ sums)
    r, error = long_r.astype(float), (mass * search.size + 1) * 2.0 ** max(SPARE - bits, -1000)
    errors = error + U * np.abs(r) + source.doubt
    beta = _on_bounds(search, long_beta)
    linear = float(qp.sums @ b) if len(b) else 0.0
    evidence = Evidence(
        beta, r, errors, norm2, linear, U * abs(norm2) + mass * error,
        float(np.abs(beta) @ errors) + mass * error, np.abs(lack.astype(float)),
        np.abs(b.astype(float)), 0.0,
    )  # fmt: skip

    level = b.mean() if len(b) else 0
    values, rest = (sums + level).astype(float), (b - level).astype(float)
    box = qp.at(qp.implied_C(beta)) if isinstance(qp, Budgeted) else qp
    rest = midpoints(*box.intercept_range(beta, values), rest) if not _pinned(box, beta) else rest
    space, w = qp.space, c.astype(float)
    if isinstance(space, FeatureSpace):
        if space.kernel.explicit:
            long_w = (
                c[used] @ digits.long(space.kernel.features(X[used]))
                if len(used)
                else np.zeros(space.size)
            )
            w, level = long_w.astype(float), level + long_w @ space.origin
        else:  # only its length shows
            w = np.sqrt(max(norm2, 0)) * np.eye(1, space.size)[0]
    function = None
    if not space.kernel.explicit and (
        space.explicit or space.noise(w).max() > BLURRED * qp.reach(rest)
    ):
        kept = int(np.log2(mass * search.size / qp.reach(rest) + 1)) + 70
        function = LongExpansion(
            space.kernel, X[used], c[used], level + (rest.mean() if len(rest) else 0), kept
        )
    point = Point(beta, w, rest, values)
    return Certificate(
        qp, point, beta, w, max(norm2, 0.0), 0.0, 0.0, evidence, float(level), function
    )


def _pinned(box: BoxQP, beta: Array) -> bool:
    """Whether each group has a free row, which leaves its intercept no room."""
    return all(((box.lo < beta) & (beta < box.hi))[rows].any() for rows in box.members)


def _on_bounds(search: ActiveSet, long_beta: Array) -> Array:
    """β in float64, exactly at each bound that it is within rounding of."""
    qp, beta = search.qp, long_beta.astype(float)
    box = (
        qp.at(float(((search.hi - search.lo) / qp.weights).max()))
        if isinstance(qp, Budgeted)
        else qp
    )
    beta[np.abs(beta) <= 4 * np.abs(search.lack.astype(float)).sum()] = 0
    for bound in box.lo, box.hi:
        beta = np.where(np.abs(beta - bound) <= 2 * DATA * np.abs(beta), bound, beta)
    return beta
