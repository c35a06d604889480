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
from svmforms.solvers.precise.active_set import ActiveSet
from svmforms.spaces import FeatureSpace

BLURRED = 1e-11  # of the margin's level: the rounding in f past which it keeps its digits
SPARE = 100  # bits that are not trusted: far more than a kernel's value and a sum can lose


def rounded(search: ActiveSet, doubt: Array | float, X: Array, bits: int) -> Certificate:
    """Everything is worked out afresh from the search's β, with w = v.

    X holds the features if they are explicit, and else the points. ``doubt`` is the targets'.
    """
    qp, space, c = search.qp, search.qp.space, np.zeros(search.qp.space.N, dtype=object)
    np.add.at(c, qp.points(np.arange(len(qp))), search.beta)
    used, b, beta = np.flatnonzero(c), search.stiffness * -search.lack, _in_floats(search, c)
    sums = sum((search.column(int(i)) * c[i] for i in used), 0 * c)
    r = (search.t - qp.per_row(sums) - by_group(b, qp.group)).astype(float)
    mass, norm2 = float(np.abs(c).sum()), max(float(c @ sums), 0.0)
    error = (mass * search.size + 1) * 2.0 ** max(SPARE - bits, -1000)
    errors = error + U * np.abs(r) + doubt
    evidence = Evidence(
        beta, r, errors, norm2, float(qp.sums @ b), U * norm2 + mass * error,
        float(np.abs(beta) @ errors) + mass * error, np.abs(search.lack.astype(float)),
        np.abs(b.astype(float)), 0.0,
    )  # fmt: skip

    level = b.mean() if len(b) else 0
    values, w, function = (sums + level).astype(float), c.astype(float), None
    rest = _settled(qp, beta, values, (b - level).astype(float))
    if isinstance(space, FeatureSpace) and space.kernel.explicit:
        long_w = sum((c[i] * digits.long(X[i]) for i in used), digits.long(np.zeros(space.size)))
        w, level = long_w.astype(float), level + long_w @ space.origin
    elif len(used) and (space.explicit or space.noise(w).max() > BLURRED * qp.reach(rest)):
        kept = int(np.log2(mass * search.size / qp.reach(rest) + 1)) + 70
        function = LongExpansion(
            space.kernel, X[used], c[used], level + rest.sum() / max(len(b), 1), kept
        )
    if space.explicit and not space.kernel.explicit:  # only its length shows
        w = np.sqrt(norm2) * np.eye(1, space.size)[0]
    point = Point(beta, w, rest, values)
    return Certificate(qp, point, beta, w, norm2, 0.0, 0.0, evidence, float(level), function)


def _settled(qp: BoxQP, beta: Array, values: Array, b: Array) -> Array:
    """The middle of each intercept's interval, unless every group has a free row."""
    box = qp.at(qp.implied_C(beta)) if isinstance(qp, Budgeted) else qp
    free = (box.lo < beta) & (beta < box.hi)
    pinned = all(free[rows].any() for rows in box.members)
    return b if pinned else midpoints(*box.intercept_range(beta, values), b)


def _in_floats(search: ActiveSet, c: Array) -> Array:
    """β with α∘α* = 0, and exactly at each bound that it is within rounding of."""
    qp, netted = search.qp, search.qp.opposed and len(search.qp.sums) < 2
    beta = (np.clip(qp.per_row(c), search.lo, search.hi) if netted else search.beta).astype(float)
    if isinstance(qp, Budgeted):
        qp = qp.at(float(((search.hi - search.lo) / qp.weights).max()))
    beta[np.abs(beta) <= 4 * np.abs(search.lack.astype(float)).sum()] = 0
    for bound in qp.lo, qp.hi:
        beta = np.where(np.abs(beta - bound) <= 2 * DATA * np.abs(beta), bound, beta)
    return beta
