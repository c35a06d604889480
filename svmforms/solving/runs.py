"""Through a general solver: scale one side, solve it, and polish the answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from svmforms.certificate import relative_gap
from svmforms.certificate.verdict import HEADROOM, judge
from svmforms.problems.scaling import Scaling
from svmforms.route import Route
from svmforms.solvers.conic import driver, settings
from svmforms.solvers.monitor import Monitor
from svmforms.solving.answer import Answer, Attempt, Run
from svmforms.solving.box_route import BoxProblem
from svmforms.solving.cone_route import ConeProblem
from svmforms.solving.sides import Side

NEAR = 1e-2  # how far a side's own answer may be from the result, as a share of the objective
SOLVED, SAME = 1e-7, 1e-4  # the error of a side that is solved, and how near its value must be


class Plan(NamedTuple):
    """A guess at the multipliers' size relative to the objective's prices, and rounds of polish.

    They are far smaller than the prices when C is large and the data nearly separable. Without
    ``scaled``, the units serve only to judge the answer, and the solver does its own scaling.
    """

    softness: float
    rounds: int
    scaled: bool = True


PLANS = (Plan(1, 8), Plan(1e-4, 25), Plan(1e-8, 25), Plan(1e4, 25), Plan(1, 60, scaled=False))


def attempts(side: Side, route: Route, monitor: Monitor) -> Iterator[Attempt]:
    """The answers of the ``route``'s solver, under one plan after another."""
    if side.options.raw and not isinstance(side.problem, ConeProblem):
        yield _as_written(side, route, monitor)
        return
    options, program = side.options, side.program
    route = replace(route, variables=len(program.q), constraints=len(program.b))
    for plan in PLANS[: 1 if options.raw else None]:
        monitor.route = route
        run, status, iterations = _run(side, plan, route.solver, monitor)
        monitor.route = replace(route, iterations=iterations, status=status)
        if run is None:
            monitor.check(route.solver)
            yield Attempt(None, monitor.route)
            continue
        rough = side.candidate(run)
        monitor.best = partial(_at_stop, side, rough, monitor)
        monitor.route = replace(monitor.route, gap_before_polish=relative_gap(*rough.objectives))
        monitor.check(route.solver)
        if options.raw:
            yield Attempt(rough, monitor.route)
            return
        answer, polish = side.problem.polished(rough, plan.rounds, monitor)
        attempt = Attempt(answer.sharpened(options.tol), replace(monitor.route, polish=polish))
        yield attempt._replace(objection=_too_far(side, plan, run, rough, attempt.answer))
        if (monitor.out_of_digits or plan == PLANS[-1]) and isinstance(side.problem, BoxProblem):
            for precise in side.problem.with_many_digits(attempt, monitor):
                yield precise._replace(objection=_too_far(side, plan, run, rough, precise.answer))
            return


def _at_stop(side: Side, rough: Answer, monitor: Monitor) -> Answer:
    return rough if side.options.raw else side.problem.at_stop(rough, monitor)


def _as_written(side: Side, route: Route, monitor: Monitor) -> Attempt:
    """What plain cvxpy makes of the textbook's problem."""
    program, seconds, monitor.route = side.textbook, monitor.time_limit - monitor.seconds, route
    chosen = settings.deadline(route.solver, seconds, 2 * side.job.training.data.N)
    chosen |= side.options.solver_options or {}
    status, monitor.iterations, size = driver.solve(program.problem, route.solver, chosen)
    route = replace(route, iterations=monitor.iterations, status=status)
    monitor.route = route = replace(route, variables=size[0], constraints=size[1])
    variables = {name: variable.value for name, variable in program.variables.items()}
    if any(value is None for value in variables.values()):
        monitor.check(route.solver)
        return Attempt(None, route)
    found = side.from_names(variables, {n: c.dual_value for n, c in program.constraints.items()})
    monitor.best = lambda: found
    monitor.check(route.solver)
    return Attempt(found, replace(route, gap_before_polish=relative_gap(*found.objectives)))


def _run(side: Side, plan: Plan, solver: str, monitor: Monitor) -> tuple[Run | None, str, int]:
    options, program, monitor.stage = side.options, side.program, solver
    scaling, seconds = Scaling.of(program, plan.softness), monitor.time_limit - monitor.seconds
    scaled, as_it_is = scaling.apply(program), options.raw or not plan.scaled
    if options.raw:
        chosen = settings.deadline(solver, seconds, len(program.b))
    else:  # a box's polish needs less help
        tight = plan != PLANS[0] or (solver == "CLARABEL" and isinstance(side.problem, ConeProblem))
        chosen = settings.careful(solver, tight, seconds, len(program.b))
    chosen |= options.solver_options or {}
    status, iterations, point = driver.run(program if as_it_is else scaled, solver, chosen)
    monitor.iterations += iterations
    point = scaling.scaled(*point) if point and as_it_is else point
    return Run(scaling, scaled, judge(scaled, *point)) if point else None, status, iterations


def _too_far(side: Side, plan: Plan, run: Run, rough: Answer, answer: Any) -> str | None:
    """Keep the polish from passing off its own work as the side's, or mending a wrong dual."""
    verdict = run.verdict
    solved, known = verdict.error < SOLVED, answer.error <= side.options.tol
    if not (known or (solved and side.written)):
        return None
    value, best = side.value(run), (answer if known else side.optimum).objectives[0]
    size = max(abs(value), abs(best), 1e-6 * run.scaling.cost)
    doubt = HEADROOM * (abs(verdict.upper - verdict.lower) + verdict.leftover) * run.scaling.cost
    differs = solved and side.written and abs(value - best) > SAME * size + doubt
    if differs and plan.softness == 1:  # in other units, an answer can look solved and not be
        raise ValueError(
            f"{side.job.statement.owner}.state_dual has the optimal value {value:.9g}, but the "
            f"primal has {best:.9g}. check_dual finds a small case on which they differ."
        )
    if differs or abs(value - best) > NEAR * size:
        return f"the solver's own objective is {value:.9g}, and only the polish found {best:.9g}"
    if known and side.written and not abs(rough.objectives[1] - best) <= NEAR * size:
        for name, own in rough.multipliers.items():
            final = answer.multipliers[name]
            if name in side.names and np.abs(own - final).max() > NEAR * np.abs(final).max():
                return f"the dual's {name} is not the primal's multiplier of that name"
    return None
