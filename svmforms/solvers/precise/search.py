"""Solving a box from the points themselves, at one precision after another."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

from svmforms.arrays import EPS, Array, dense
from svmforms.certificate import Certificate
from svmforms.certificate.evidence import DATA
from svmforms.kernels import Kernel, Linear
from svmforms.precision import digits
from svmforms.problems import BoxQP, Budgeted
from svmforms.problems.margin import Source
from svmforms.solvers import policy
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.precise.active_set import ActiveSet, OutOfDigits
from svmforms.solvers.precise.rounded import rounded

BITS = (512, 1024, 2048)


class TooMuchWork(Exception):
    """``policy.PRECISE_WORK`` has been spent."""


def solve(qp: BoxQP, source: Source, start: Array, monitor: Monitor) -> Certificate | None:
    """The optimum at the first precision that is enough, or None if that takes too much work."""
    spent = 0

    def spend(count: int) -> None:
        nonlocal spent
        spent += count
        monitor.check("many digits")
        if spent > policy.PRECISE_WORK:
            raise TooMuchWork

    kernel, X = qp.space.kernel, source.X
    if kernel.explicit:  # the features are worked out once, so that they define it
        kernel, X = Linear(), kernel.features(X)
    X, beta = dense(X), start
    for bits in BITS:
        with digits.working(bits), suppress(OutOfDigits):
            try:
                t, column = digits.long(qp.t) + source.remainder, _columns(qp, kernel, X, spend)
                search = _optimised(ActiveSet(qp, t, column, bits, spend), beta)
            except TooMuchWork:
                return None
            found, beta = rounded(search, source.doubt, X, bits), search.beta
            if search.tolerance < EPS**2 * qp.reach(found.point.b):
                return found
    return None


def _columns(
    qp: BoxQP, kernel: Kernel, X: Array, spend: Callable[[int], None]
) -> Callable[[int], Array]:
    """The true kernel's columns. One that had to be tested is defined by its values."""
    space, between = qp.space, kernel.long_pairing(X) if kernel.semidefinite else None

    @cache
    def column(i: int) -> Array:
        spend(space.N * (policy.KERNEL_VALUE + (X.shape[1] if between else 0)))
        if between:
            return between(X[i : i + 1])[0]
        return digits.long(space.values(space.combine(np.ones(1), np.array([i]))))

    return column


def _optimised(search: ActiveSet, start: Array) -> ActiveSet:
    qp = search.qp
    if isinstance(qp, Budgeted):
        if qp.budget:
            return _spending(search, qp, start)
        qp = qp.at(np.inf)
    # Stay inside the true caps if the sums allow it, since a repair would cost too many digits.
    lows, highs = (np.array([end[rows].sum() for rows in qp.members]) for end in (qp.lo, qp.hi))
    room = (
        qp.sums.any()
        and (np.clip(qp.sums, *(np.array([lows, highs]) * (1 - 4 * DATA))) == qp.sums).all()
    )
    search = search.within(*(digits.long(end) * (1 - DATA * room) for end in (qp.lo, qp.hi)))
    search.start_at(start, qp.lo, qp.hi)
    search.solve()
    return search


def _spending(search: ActiveSet, qp: Budgeted, start: Array) -> ActiveSet:
    """Newton's method for C, in a bracket. Each solve raises the caps of the one at its low end."""
    unit, leeway = digits.long(qp.t * qp.weights), 4 * DATA * (qp.budget + qp.weights.sum())
    C = digits.long(float((np.abs(start) / qp.weights).max()) or 1.0)
    below, low, high = None, 0, np.inf
    for _ in range(200):
        search = (below or search).within(C * np.minimum(unit, 0), C * np.maximum(unit, 0))
        if below is None:
            scale = C / max((np.abs(start) / qp.weights).max(), 1e-300)
            search.start_at(start * scale, search.lo, search.hi)
        search.solve()
        capped = unit * (search.beta == C * unit)
        over = capped @ search.residuals() - qp.budget + 2 * leeway  # it aims just under
        if abs(over) <= leeway:
            return search
        slope = search.curvature(capped)
        guess = C + over / slope if slope > search.noise * search.size else C * 1e3 ** np.sign(over)
        if over > 0:
            below, low = search, C
        else:
            high, start = C, search.beta
        if high == np.inf:
            C = guess if guess < 1.1 * C else max(guess, 100 * C)
        else:
            C = guess if low < guess < high else (low * high) ** 0.5 or high / 100
    raise OutOfDigits
