"""Taking attempts until one is certified, and saying so honestly when none is."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

import numpy as np

from svmforms.errors import SolveInterrupted
from svmforms.formulations import outcome
from svmforms.formulations.general.attempts import Attempt, advice, attempts, out_of_digits
from svmforms.formulations.general.reading import Reading
from svmforms.formulations.general.results import Geometry, solution_of
from svmforms.formulations.general.stated import Stated
from svmforms.formulations.general.ties import may_slide, netted, settled
from svmforms.formulations.options import Options
from svmforms.runtime.threads import abandoned
from svmforms.solution import Solution
from svmforms.solvers import box
from svmforms.statement.training import Training


def solve_stated(
    form: Any, training: Training, options: Options, started: float | None
) -> Solution:
    """The first answer that is proved, or certified with no proof to be had, or else the best."""
    if options.record or options.solver in box.NAMES:
        raise ValueError(
            f"{'record' if options.record else f'solver={options.solver!r}'} needs svmforms' own "
            f"solvers, which take a formulation only if it defines lower(). {type(form).__name__} "
            f"does not, so leave that option out."
        )
    started = time.perf_counter() if started is None else started
    deadline = started + (options.time_limit or np.inf)
    stated = Stated.of(form, training, centred=not options.raw)
    made: list[Attempt] = []
    stopped = None
    with np.errstate(all="ignore"):  # whatever comes of an overflow fails the verdict
        try:
            for reading, route in attempts(stated, options, deadline):
                made.append((reading, route))
                if _settles(reading, options):
                    break
                if abandoned():
                    raise KeyboardInterrupt
                if time.perf_counter() > deadline:
                    stopped = None if _passes(reading, options) else "time limit"
                    break
        except KeyboardInterrupt:
            stopped = "interrupt"
        return _conclude(stated, options, made, stopped, started)


def _passes(reading: Reading | None, options: Options) -> bool:
    return reading is not None and reading.error <= options.tol


def _settles(reading: Reading | None, options: Options) -> bool:
    """Whether no further attempt is worth making. For an LP or a QP, a proof is worth another."""
    if reading and _passes(reading, options):
        return reading.verdict.proved or not reading.stated.polyhedral
    return out_of_digits(reading, options)


def _conclude(
    stated: Stated, options: Options, made: list[Attempt], stopped: str | None, started: float
) -> Solution:
    form, answered = stated.form, [(found, route) for found, route in made if found]
    passed = [attempt for attempt in answered if _passes(attempt[0], options)]
    certified = bool(passed) and not stopped
    if not (certified or stopped):
        form.diagnose(stated.training)
    if not answered and stopped == "interrupt":
        raise SolveInterrupted("The solve was interrupted before it had any result.", None)
    if not answered:
        cause = "The time limit passed." if stopped else advice(made, options)
        raise outcome.no_answer(form, made[-1][1], cause)
    proved = [attempt for attempt in passed if attempt[0].verdict.proved]
    reading, route = min(proved or answered, key=lambda attempt: attempt[0].error)
    exact = certified and reading.polished and reading.verdict.proved
    reading = netted(reading) if exact else reading
    geometry, interval = Geometry.of(reading), None
    if np.ptp(geometry.f) <= geometry.tolerance:  # w = 0 may mean a parameter out of its range
        form.diagnose(stated.training)
    if exact and may_slide(reading, geometry):
        reading, interval = settled(reading, geometry)
        geometry = Geometry.of(reading)
    route = replace(route, seconds=time.perf_counter() - started, stopped=stopped)
    solution = solution_of(reading, geometry, route, certified, interval)
    reached = f"Its KKT residuals reach {reading.error:.1e}. {outcome.bounds(solution)}"
    return outcome.delivered(solution, options, reached, advice(made, options))
