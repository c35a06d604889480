"""The cvxpy route: state one side, rescale it, run a general solver, then polish its answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmforms.certificate import Certificate, certify
from svmforms.formulations.lowered import Lowered
from svmforms.formulations.options import Options
from svmforms.problems import Point, SparseLP
from svmforms.route import Route
from svmforms.solvers import box, scaling
from svmforms.solvers.conic import run as conic
from svmforms.solvers.conic.settings import NEED_A_FACTOR, careful, deadline
from svmforms.solvers.monitor import Monitor
from svmforms.spaces import FeatureSpace
from svmforms.statement.program import DecisionFunction


def attempts(
    lowered: Lowered, options: Options, monitor: Monitor
) -> Iterator[tuple[Certificate | None, Route]]:
    """One solver's answers on one side, under ever more careful settings."""
    qp = lowered.qp
    side = options.side or ("primal" if qp.space.explicit else "dual")
    solver = options.solver or ("HIGHS" if isinstance(qp, SparseLP) else "CLARABEL")
    reason = "named" if options.solver else "the default for this class of problem"
    guesses = [] if options.raw else list(scaling.guesses(qp))
    plans = [(units, False) for units in guesses[:1]] + [(u, True) for u in dict.fromkeys(guesses)]
    for units, tight in [*plans, (None, True)]:
        monitor.route = Route(side, solver, reason)
        seconds = monitor.time_limit - monitor.seconds
        limits = (seconds, len(qp))
        settings = deadline(solver, *limits) if options.raw else careful(solver, tight, *limits)
        settings |= options.solver_options or {}
        answer, point = (_primal if side == "primal" else _dual)(lowered, solver, settings, units)
        route = replace(monitor.route, iterations=answer.iterations, status=answer.status)
        monitor.route = route = replace(route, variables=answer.size[0], constraints=answer.size[1])
        if point is None:
            monitor.check(solver)
            yield None, route
            continue
        monitor.step(qp, point.beta, point.w, solver, answer.iterations)
        rough = certify(qp, *point[:3])
        route = replace(route, gap_before_polish=lowered.gap(rough))
        if options.raw:
            yield rough, route
            return
        if not rough.gap < 1e-3:
            monitor.diagnose()
        polished = box.finish(qp, point, monitor)
        if polished.gap <= max(rough.gap, 1e-11):
            yield polished, replace(route, polish=box.polish_name(qp))
        else:
            yield rough, route


def _sizes(lowered: Lowered, units: scaling.Units) -> tuple[float, float, float]:
    """The expected sizes of the statement's margins, multipliers and objective."""
    if lowered.maximises_margin:  # M = 1/‖w‖, and the multipliers add up to about one
        M = scaling.rounded(units.beta**-0.5)
        return M, 1.0, M
    f, alpha = scaling.rounded(units.f), scaling.rounded(units.beta * lowered.problem.lam)
    return f, alpha, f * alpha


def _primal(
    lowered: Lowered, solver: str, settings: dict[str, Any], units: scaling.Units | None
) -> tuple[conic.Answer, Point | None]:
    training, problem, space = lowered.training, lowered.problem, lowered.qp.space
    data, unit, objective = training.data, 1.0, 1.0
    if units is None:
        f = training.decision_function()
    else:
        unit, _, objective = _sizes(lowered, units)
        features = training.features(centred=problem.balance == 0)
        w_unit = units.of_w(lowered.qp, features) * (unit if lowered.maximises_margin else 1)
        data = replace(data, y=data.y - problem.offset)
        f = DecisionFunction(features.X, data.y, features.origin, w_unit, unit)
    program = lowered.form.state_primal(data, f)
    answer = conic.run(program, solver, settings, unit, objective, f.unknowns)
    if not answer.multipliers:
        return answer, None
    alpha = lowered.form.read_alpha(answer.multipliers, problem)
    margin = float(answer.variables.get("M", 0)) if lowered.maximises_margin else 0.0
    M = margin if margin > 0 else None
    if not isinstance(space, FeatureSpace):  # w is in a factor's coordinates, so α speaks for it
        return answer, lowered.point(alpha, M=M)
    w, b = f.solved()
    b = b + space.origin @ w - problem.offset if units is None else b
    return answer, lowered.point(alpha, w, b, M)


def _dual(
    lowered: Lowered, solver: str, settings: dict[str, Any], units: scaling.Units | None
) -> tuple[conic.Answer, Point | None]:
    training, problem = lowered.training, lowered.problem
    data, unit, objective = training.data, 1.0, 1.0
    if units is not None:
        _, unit, objective = _sizes(lowered, units)
        data = replace(data, y=data.y - problem.offset)
    gram = training.gram(centred=units is not None and problem.balance == 0, unit=unit)
    if solver in NEED_A_FACTOR:
        gram.K = None
    answer = conic.run(lowered.form.state_dual(data, gram), solver, settings, unit, objective)
    if not answer.variables:
        return answer, None
    w = None
    if "w_plus" in answer.multipliers:  # the LP's w is the multiplier of its bound on v
        w = np.asarray(answer.multipliers["w_plus"] - answer.multipliers["w_minus"])
    return answer, lowered.point(lowered.form.read_alpha(answer.variables, problem), w)
