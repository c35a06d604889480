"""One solver's answers on either side of a statement, under one scaling after another."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmforms import lagrangian
from svmforms.arrays import Array
from svmforms.certificate.verdict import Verdict, judge
from svmforms.errors import NotCertifiedError
from svmforms.formulations import outcome
from svmforms.formulations.general.reading import Reading
from svmforms.formulations.general.stated import Stated
from svmforms.formulations.options import Options
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.scaling import Scaling
from svmforms.route import Route
from svmforms.solvers.conic import driver as backends
from svmforms.solvers.conic import faces, settings
from svmforms.solvers.general.standard_form import StandardForm

Attempt = tuple[Reading | None, Route]


class Plan(NamedTuple):
    """A guess at the multipliers' size relative to the objective's prices, and rounds of polish.

    They are far smaller than the prices when C is large and the data nearly separable. Without
    ``scaled``, the units serve only to judge the answer, and the solver does its own scaling.
    """

    softness: float
    rounds: int
    scaled: bool = True


PLANS = (Plan(1, 8), Plan(1e-4, 25), Plan(1e-8, 25), Plan(1e4, 25), Plan(1, 60, scaled=False))


def attempts(stated: Stated, options: Options, deadline: float = np.inf) -> Iterator[Attempt]:
    """The polished answers, each with its route."""
    side = _dual if options.side == "dual" else _primal
    for plan, (rough, route) in zip(PLANS, side(stated, options, deadline), strict=False):
        if rough is None:
            yield None, route
            continue
        route, verdict = replace(route, gap_before_polish=rough.verdict.gap), rough.verdict
        if options.raw or not (verdict.imbalance < 1 or "optimal" in (route.status or "")):
            yield rough, route
            continue
        # Far from the optimum one round is worth a try, since an optimum of zero looks like that.
        rounds = plan.rounds if verdict.imbalance < 1e-2 else 1
        polished = faces.polish(rough.program, verdict, rounds, deadline)
        if polished is not verdict:
            yield (
                replace(rough, verdict=polished, polished=True),
                replace(route, polish="active set"),
            )
            continue
        trimmed = replace(rough, verdict=faces.trimmed(rough.program, verdict))
        yield (trimmed if trimmed.error <= min(options.tol, 1e-9) else rough), route


def optimum(stated: Stated) -> Reading:
    """The optimum by the default route, to complete a partial candidate from."""
    failed = []
    for reading, route in attempts(stated, Options()):
        if reading and reading.error <= Options.tol:
            return reading
        failed.append((reading, route))
    raise NotCertifiedError(
        f"The optimum of {stated.form!r} is needed to complete the candidate, and could not be "
        f"found. {advice(failed, Options())}",
        None,
    )


def advice(failed: list[Attempt], options: Options) -> str:
    """The likely cause of the failure, and the next step."""
    remedies = {
        "infeasible": "no point meets all its constraints. Loosen one, or give it a slack",
        "unbounded": "its objective has no limit. Look for a slack that lacks z ≥ 0",
    }
    for claim, remedy in remedies.items():
        said = sum((route.status or "").startswith(claim) for _, route in failed)
        if 2 * said > len(failed) and options.side != "dual":
            return f"The statement seems to be {claim} on these data: {remedy}."
    return outcome.next_step(options, any(out_of_digits(found, options) for found, _ in failed))


def out_of_digits(reading: Reading | None, options: Options) -> bool:
    """Whether the problem is solved, and only the kernel's rounding keeps that from a proof."""
    return reading is not None and reading.verdict.error <= options.tol < reading.blur


def _runs(
    program: ConeProgram, options: Options, deadline: float
) -> Iterator[tuple[Scaling, ConeProgram, Verdict | None, Route]]:
    """For each plan, its units, the program in them, and the verdict on the solver's answer."""
    solver, rows = options.solver or "CLARABEL", len(program.b)
    reason = "named" if options.solver else "the default for a general statement"
    reason += "; it takes no warm start" if options.warm_start is not None else ""
    route = Route(
        options.side or "primal", solver, reason, variables=len(program.q), constraints=rows
    )
    for attempt, plan in enumerate(PLANS[: 1 if options.raw else None]):
        scaling, seconds = Scaling.of(program, plan.softness), deadline - time.perf_counter()
        scaled, as_it_is = scaling.apply(program), options.raw or not plan.scaled
        if options.raw:
            chosen = settings.deadline(solver, seconds, rows)
        else:
            chosen = settings.careful(solver, attempt > 0 or solver == "CLARABEL", seconds, rows)
        chosen |= options.solver_options or {}
        status, iterations, point = backends.run(program if as_it_is else scaled, solver, chosen)
        point = scaling.scaled(*point) if point and as_it_is else point
        verdict = judge(scaled, *point) if point else None
        yield scaling, scaled, verdict, replace(route, iterations=iterations, status=status)


def _primal(stated: Stated, options: Options, deadline: float) -> Iterator[Attempt]:
    for scaling, scaled, verdict, route in _runs(stated.program, options, deadline):
        yield Reading(stated, scaling, scaled, verdict) if verdict else None, route


def _dual(stated: Stated, options: Options, deadline: float) -> Iterator[Attempt]:
    """The written dual gives multipliers alone. A derived one gives the primal's variables too."""
    form, training = stated.form, stated.training
    if form.states_dual:
        derived, start = None, optimum(stated)
        dual = StandardForm(form.state_dual(training.data, training.gram()))
    else:
        derived = lagrangian.derive(form.state_primal(training.data, training.decision_function()))
        dual, start = StandardForm(derived.program), Reading.at_zero(stated)
    for scaling, _, verdict, route in _runs(dual.program, options, deadline):
        if verdict is None:
            yield None, route
            continue
        by_id, prices = dual.named(*scaling.unscaled(verdict.x, verdict.z))
        found: Mapping[str, Array] = {n: by_id[v.id] for n, v in dual.statement.variables.items()}
        if derived:
            yield start.completed(*derived.recover(found, prices)), route
            continue
        if verdict.error < 1e-7 and not options.raw:
            _require_same_value(start, dual.sign * scaling.cost * verdict.upper, found)
        reason = f"{route.reason}; w and b are the primal's"
        yield start.completed({}, found), replace(route, reason=reason)


def _require_same_value(primal: Reading, value: float, found: Mapping[str, Array]) -> None:
    """Keep the polish from mending the answer of a dual that is wrongly stated."""
    owner, names = type(primal.stated.form).__name__, list(primal.stated.standard.rows)
    if abs(value - primal.objectives[0]) > 1e-4 * max(abs(value), 1e-6 * primal.scaling.cost):
        raise ValueError(
            f"{owner}.state_dual has the optimal value {value:.9g}, but the primal has "
            f"{primal.objectives[0]:.9g}. check_dual finds a small case on which they differ."
        )
    if names and not set(names) & set(found):
        raise ValueError(
            f"Name the variables of {owner}.state_dual after its multipliers, {names}."
        )
