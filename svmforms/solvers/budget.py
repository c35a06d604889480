"""The budget form and the hard margin, as a search over C-SVC's C.

The slack that C-SVC spends falls with C, continuously and piecewise linearly, so a secant method
ends exactly on the C that spends the budget.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import optimize

from svmforms.arrays import EPS
from svmforms.certificate import Certificate, certify
from svmforms.certificate.evidence import DATA
from svmforms.problems import BoxQP, Budgeted, Point
from svmforms.solvers.monitor import Monitor

Solve = Callable[[BoxQP, Point | None], Certificate]


def search(qp: Budgeted, solve: Solve, start: Point | None, monitor: Monitor) -> Certificate:
    """Solve C-SVC by ``solve`` until it answers ``qp``. A start is taken to be nearly right."""
    guess = 0.0 if start is None else float((np.abs(start.beta) / qp.weights).max())
    if not 0 < guess < np.inf:
        guess, start = 0.0, None
    natural = 1 / (qp.weights.mean() * (np.median(qp.space.diagonal) or 1.0))
    if qp.budget == 0:
        found = _uncapped(qp, solve, 10 * guess or 1e4 * natural, start, monitor)
    else:
        found = _spending(qp, solve, guess or 10 * natural, start, monitor)
    return certify(qp, *found[:3])


def _exhausted(found: Certificate) -> bool:
    """Whether rounding the kernel's values already blurs ‖w‖², as it will more at a larger C."""
    return found.problem.space.norm2_noise(found.point.w) > 1e-6 * found.norm2 and found.gap < 1


def _uncapped(qp: Budgeted, solve: Solve, C: float, start: Point | None, monitor: Monitor) -> Point:
    """The hard margin is C-SVC once no multiplier reaches its cap."""
    for attempt in range(8):
        found = solve(qp.at(C), None if attempt else start)
        point, monitor.out_of_digits = found.point, _exhausted(found)
        if monitor.out_of_digits or (np.abs(point.beta) < C * qp.weights).all():
            break
        monitor.diagnose()
        C *= 1e3
    return point


def _spending(qp: Budgeted, solve: Solve, C: float, start: Point | None, monitor: Monitor) -> Point:
    solved: dict[float, tuple[float, Point]] = {}

    def overspent(C: float) -> float:
        if C not in solved:
            near = min(solved, key=lambda other: abs(np.log(other / C)), default=None)
            warm = start if near is None else rescaled(qp.at(near), solved[near][1], C / near)
            certificate = solve(qp.at(C), warm)
            _, _, b, values = point = certificate.point
            over = qp.spent(values, b) - qp.budget
            monitor.out_of_digits = over > 0 and _exhausted(certificate)
            spends = qp.t * qp.residuals(values, b) > -1e-6
            rounding = 2 * DATA * (qp.budget + qp.weights @ spends)
            rounding += np.linalg.norm(qp.weights * certificate.noise * spends)
            # Aim just under the budget: no rescaling of w is sure to mend the least overspending.
            spent_it = -3 * rounding <= over <= 8 * EPS * qp.weights.sum()
            solved[C] = (0.0 if spent_it else over + 2 * rounding, point)
        return solved[C][0]

    stride, other = 1.0 if start is None else 1e-4, C
    for attempt in range(30):
        if overspent(C) * overspent(other) <= 0:
            break
        if monitor.out_of_digits:
            return solved[C][1]
        if attempt == (2 if start is None else 5) and overspent(C) > 0:
            monitor.diagnose()
        C, other = C * np.exp(stride * np.sign(overspent(C))), C
        stride = min(3.0, stride * (1.5 if start is None else 10))
    else:
        return solved[other][1]
    if overspent(C) and overspent(other):
        low, high = sorted([C, other])
        # On a logarithmic scale, which is nearer to straight over a wide bracket.
        optimize.brentq(
            lambda u: overspent(low ** (1 - u) * high**u), 0, 1, xtol=1e-16, maxiter=50, disp=False
        )
    return min(solved.values(), key=lambda entry: abs(entry[0]))[1]


def rescaled(qp: BoxQP, point: Point, factor: float) -> Point:
    """A start for the problem whose caps are ``factor`` times those of ``qp``."""
    capped = (point.beta == qp.lo) | (point.beta == qp.hi)
    return point._replace(beta=point.beta * (factor if capped[point.beta != 0].any() else 1.0))
