"""Solving a box from the points themselves, at one precision after another."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

from svmforms.arrays import EPS, Array, dense
from svmforms.certificate import Certificate
from svmforms.certificate.evidence import DATA
from svmforms.precision import digits
from svmforms.problems import BoxQP, Budgeted
from svmforms.problems.margin import Source
from svmforms.solvers import policy
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.precise.active_set import ActiveSet, OutOfDigits
from svmforms.solvers.precise.rounded import rounded

BITS = (512, 1024, 2048)
KERNEL_VALUE = 30  # operations that one costs, besides those for each column of X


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

    X, beta = dense(source.X), start
    for bits in BITS:
        with digits.working(bits), suppress(OutOfDigits):
            try:
                column = _columns(qp, X, spend)
                search = ActiveSet(qp, digits.long(qp.t) + source.remainder, column, bits, spend)
                _optimise(search, qp, beta)
                found = rounded(search, source, X, bits)
            except TooMuchWork:
                return None
            if search.tolerance < EPS**2 * qp.reach(found.point.b):
                return found
        beta = search.beta
    return None


def _columns(qp: BoxQP, X: Array, spend: Callable[[int], None]) -> Callable[[int], Array]:
    """The true kernel's columns. One that had to be tested is defined by its values."""
    space = qp.space
    between = space.kernel.long_pairing(X) if space.kernel.semidefinite else None

    @cache
    def column(i: int) -> Array:
        spend(space.N * (KERNEL_VALUE + X.shape[1]))
        if between:
            return between(X[i : i + 1])[0]
        return digits.long(space.values(space.combine(np.ones(1), np.array([i]))))

    return column


def _optimise(search: ActiveSet, qp: BoxQP, start: Array) -> None:
    if isinstance(qp, Budgeted) and qp.budget:
        _spend_the_budget(search, qp, start)
        return
    if isinstance(qp, Budgeted):
        qp = qp.at(np.inf)
        search.limit(digits.long(qp.lo), digits.long(qp.hi))
    if qp.sums.any():  # stay inside the true caps, since a repair would cost too many digits
        ends = [(qp.lo[rows].sum(), qp.hi[rows].sum()) for rows in qp.members]
        if all(
            lo * (1 - 4 * DATA) < s < hi * (1 - 4 * DATA)
            for s, (lo, hi) in zip(qp.sums, ends, strict=True)
        ):
            search.limit(search.lo * (1 - DATA), search.hi * (1 - DATA))
    search.start_at(start, qp.lo, qp.hi)
    search.solve()


def _spend_the_budget(search: ActiveSet, qp: Budgeted, start: Array) -> None:
    """Newton's method for C, in a bracket. Each solve raises the caps of the one at its low end."""
    unit, leeway = digits.long(qp.t * qp.weights), 4 * DATA * (qp.budget + qp.weights.sum())
    C = digits.long(float((np.abs(start) / qp.weights).max()) or 1.0)
    below, low, high = None, 0, np.inf
    for _ in range(200):
        if below is not None:
            vars(search).update(vars(below.copy()))
        search.limit(C * np.minimum(unit, 0), C * np.maximum(unit, 0))
        if below is None:
            search.start_at(
                start * (C / max((np.abs(start) / qp.weights).max(), 1e-300)), search.lo, search.hi
            )
        search.solve()
        capped = unit * (search.beta == C * unit)
        over = capped @ search.residuals() - qp.budget + 2 * leeway
        if abs(over) <= leeway:
            return
        slope = search.curvature(capped)
        guess = C + over / slope if slope > search.noise * search.size else C * 1e3 ** np.sign(over)
        if over > 0:
            below, low = search.copy(), C
        else:
            high, start = C, search.beta
        if high == np.inf:
            C = guess if guess < 1.1 * C else max(guess, 100 * C)
        else:
            C = guess if low < guess < high else (low * high) ** 0.5 or high / 100
    raise OutOfDigits
