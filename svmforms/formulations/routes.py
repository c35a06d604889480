"""Trying solvers until one's answer is certified, and saying so honestly when none is."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from svmforms.certificate import Certificate
from svmforms.formulations import outcome, statements
from svmforms.formulations.lowered import Lowered
from svmforms.formulations.options import Options
from svmforms.route import Iterate, Route
from svmforms.solution import Solution
from svmforms.solvers import box, policy
from svmforms.solvers.monitor import Monitor, OutOfTime
from svmforms.solvers.polish.bands import finished

Attempt = tuple[Certificate | None, Route]

SMALL_FOR_CVXPY = 2_000_000  # entries of a problem on which cvxpy is worth a last try


def solve_lowered(lowered: Lowered, options: Options, started: float | None = None) -> Solution:
    """The first answer that is both certified and exact, or else the best one."""
    diagnose = cache(lambda: lowered.form.diagnose(lowered.training))
    monitor = Monitor(lowered.qp, diagnose, options.time_limit, options.record, options.progress)
    monitor.started = time.perf_counter() if started is None else started
    attempts: list[Attempt] = []
    stopped = None
    try:
        # Overflow on a hopeless path is harmless: whatever comes of it fails the certificate.
        with np.errstate(all="ignore"):
            for certificate, route in _attempts(lowered, options, monitor):
                attempts.append((certificate, route))
                if _settles(certificate, lowered, options, monitor):
                    break
    except (OutOfTime, KeyboardInterrupt) as stop:
        stopped = "time limit" if isinstance(stop, OutOfTime) else "interrupt"
        route = replace(monitor.route, iterations=monitor.iterations, polish=None)
        attempts.append((monitor.latest(), route))
    finally:
        monitor.close()
    return _conclude(lowered, options, monitor, attempts, stopped)


def _settles(
    found: Certificate | None, lowered: Lowered, options: Options, monitor: Monitor
) -> bool:
    """Whether no further attempt is worth making. A doubtful answer has the problem diagnosed."""
    if found is None:
        monitor.diagnose()
        return False
    good = lowered.gap(found) <= options.tol
    if not good or _vanishes(found):
        monitor.diagnose()
    monitor.out_of_digits |= found.beyond_precision
    return (good and finished(found)) or (monitor.out_of_digits and lowered.qp.space.N > 100)


def _vanishes(found: Certificate) -> bool:
    """Whether w cannot be told from zero in a ν form, which means that ν is too small."""
    qp, beta = found.problem, found.point.beta
    return (
        qp.scale_free and found.norm2 <= 1e-20 * np.abs(beta).sum() ** 2 * qp.space.diagonal.mean()
    )


def _attempts(lowered: Lowered, options: Options, monitor: Monitor) -> Iterator[Attempt]:
    qp = lowered.qp
    if options.through_cvxpy:
        yield from statements.attempts(lowered, options, monitor)
        return
    if options.solver:
        policy.require_suitable(options.solver, qp)
    start = None if options.warm_start is None else lowered.start(options.warm_start)
    for name, reason in [(options.solver, "named")] if options.solver else policy.choices(qp):
        monitor.route = Route("both", name, reason, polish=box.polish_name(qp))
        for point in [None] if start is None else [start, None]:
            certificate = box.solve(qp, name, point, monitor)
            monitor.note(certificate)
            polish = monitor.route.polish if monitor.pivots or name != "smo" else "none needed"
            yield certificate, replace(monitor.route, iterations=monitor.iterations, polish=polish)
        start = None
    if not options.solver and qp.space.N * qp.space.size <= SMALL_FOR_CVXPY:
        yield from statements.attempts(lowered, Options(side="primal"), monitor)


def _conclude(
    lowered: Lowered,
    options: Options,
    monitor: Monitor,
    attempts: list[Attempt],
    stopped: str | None,
) -> Solution:
    advice = outcome.next_step(options, monitor.out_of_digits)
    answered = [(lowered.gap(found), found, route) for found, route in attempts if found]
    if not answered and options.raw:  # the solver gave no point, so the origin stands in
        answered = [(np.inf, monitor.latest(), attempts[-1][1])]
    if not answered:
        raise outcome.no_answer(lowered.form, attempts[-1][1], f"An answer exists. {advice}")
    exact = [entry for entry in answered[-1:] if entry[0] <= options.tol and finished(entry[1])]
    gap, certificate, route = min(exact or answered, key=lambda entry: entry[0])
    history = tuple(
        Iterate(i, s, *lowered.objectives(*bounds)) for i, s, *bounds in monitor.history
    )
    route = replace(route, seconds=monitor.seconds, stopped=stopped, history=history)
    with np.errstate(all="ignore"):
        solution = lowered.solution(certificate, route, gap <= options.tol and not stopped)
    return outcome.delivered(solution, options, outcome.bounds(solution), advice)
