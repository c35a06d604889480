"""Building the ``Solution`` from any route's answer, with a place for each row as it was passed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from svmforms.arrays import Array, Named, either, frozen
from svmforms.certificate import Categories, Residual
from svmforms.data import Data
from svmforms.predictors import LongExpansion
from svmforms.problems.lowerings import Primal
from svmforms.route import Route
from svmforms.solution import Solution, rules
from svmforms.solution.labels import levelled, usual_prediction
from svmforms.solving.answer import Answer, Trained
from svmforms.statement.admission import Statement
from svmforms.statement.training import Training
from svmforms.statement.zones import Zone, scores

NO_EDGE = "The statement has no hinge, so categories are measured from y·f = 1, or from y = f."
APPROXIMATE = "cvxpy only approximates {}, so this is the optimum of that approximation."
SINGLE = "K has float32's precision, and {:.1e} was added to its diagonal to make it semidefinite."
MANY_DIGITS = (
    "The terms of f cancel to more digits than dual_coef and b show. decision_function and predict "
    "keep those digits, and are slower for it."
)


def tie_of(answer: Answer) -> float:
    """How near the boundary f can be before the arithmetic can't tell its side."""
    training = answer.statement.training
    if training.given.task == "regression":
        return 0.0
    return answer.places.noise + 2 * training.space.jitter * np.abs(answer.functions[0].coef).max()


def losses_of(data: Data, pull: Array) -> dict[str, Array]:
    """Each point's pull on f as the textbook's α, and in regression α*."""
    if data.task == "regression":
        return {"alpha_star": np.maximum(pull, 0), "alpha": np.maximum(-pull, 0)}
    return {"alpha": data.y * pull + 0.0 if pull.ndim == 1 else np.maximum(-pull, 0)}


def by_given_rows(training: Training, residuals: tuple[Residual, ...]) -> tuple[Residual, ...]:
    """The residuals with rows numbered as they were passed, and apart from any other points."""
    N, found = training.data.N, []
    for part in residuals:
        by_row = part.over == "rows" and (
            training.data is not training.given or len(part.values) > N
        )
        found.append(replace(part, values=training.expand(part.values[:N])) if by_row else part)
        if by_row and part.values[N:].any():
            formula = f"{part.formula}, at the points of f.at"
            found.append(replace(part, formula=formula, values=part.values[N:], over="entries"))
    return tuple(found)


def solution_of(answer: Answer, route: Route, certified: bool) -> Solution:
    """The result in the statement's own names."""
    statement, form = answer.statement, answer.statement.form
    training, own = statement.training.labelled, statement.training.own
    given, N = training.given, training.data.N
    answer, interval = answer.settled, answer.interval
    (main, *others), details = answer.functions, answer.details()
    zone, tolerance, at_bound, _ = answer.places
    zone = zone._replace(up=own(zone.up), down=own(zone.down))
    tolerance = own(tolerance) if np.ndim(tolerance) else tolerance

    def by_row(value: Any, name: str = "") -> Any:
        """An array over the points, with zeros for the rows without weight. Any other as it is."""
        if training.data is given or np.shape(value)[:1] != (N,):
            return value
        ambiguous = training.space.kernel.explicit and len(main.w) == N
        return value if ambiguous and name in details.shared else training.expand(value.T).T

    f, past = by_row(own(answer.values["f"])), by_row(np.maximum(zone.up, zone.down))
    if training.data is not given:  # rows without weight still lie somewhere
        unseen = np.flatnonzero(given.weights == 0)
        f[unseen] = main.predictor(given.X[unseen])
        past[unseen] = _past_the_edge(statement, zone, f, unseen)
        tolerance = np.where(given.weights > 0, by_row(tolerance), np.min(tolerance))
    tie = tie_of(answer)
    if given.task == "unlabelled":
        if certified:  # the boundary is the margin's edge
            tie += float(np.max(tolerance, where=np.abs(past) <= tolerance, initial=tie))
            tolerance = tie
        f = f - form.threshold(training.space.kernel, given.X)
    f = levelled(f, tie)
    slack, wrong = either(past > tolerance, past, 0), np.zeros(given.N, dtype=bool)
    if given.classes is not None:
        wrong = usual_prediction(given.task, f) != given.y
    kind = "pairs" if zone.pairs and given.task == "regression" else given.task
    categories = Categories.of(past, tolerance, wrong, by_row(own(at_bound)), kind)
    missing = None if form.states_rule else details.missing
    if missing and given.classes is not None:
        categories = replace(categories, misclassified=rules.no_rule(form, missing))

    names = [*statement.named, *(n for n in answer.values if statement.trusted and n != "f")]
    variables = {name: by_row(answer.values[name], name) for name in names}
    if training.data is not given:
        there = Primal(given.y[unseen], f[unseen], slack[unseen], zone.level, main.w)
        for name, value in details.without_weight(there).items():
            if np.ndim(value) and name not in details.shared:
                variables[name][unseen] = value
    for g, trained in zip(statement.functions, answer.functions, strict=True):
        variables |= {g.w.name(): trained.w, g.b.name(): trained.b}
        if not g.training.space.kernel.explicit:
            del variables[g.w.name()]
        if g.name:
            variables[g.variable.name()] = by_row(own(answer.values[g.variable.name()]))
    multipliers = statement.program.gathered(answer.multipliers)
    if not details.losses.keys() & multipliers.keys():
        for name, value in details.losses.items():
            by_point = np.shape(value)[:1] == (statement.training.data.N,)
            multipliers[name] = own(value) if by_point else value

    notes = details.notes + (NO_EDGE,) * (not zone.stated)
    notes += (APPROXIMATE.format(statement.approximation),) * bool(statement.approximation)
    notes += (SINGLE.format(training.space.jitter),) * bool(training.space.jitter)
    notes += (MANY_DIGITS,) * isinstance(main.predictor, LongExpansion)
    solution = Solution(
        formulation=form,
        predictor=main.predictor,
        b=main.b,
        b_interval=interval,
        dual_coef=by_row(own(main.coef)),
        slack=slack,
        fitted=f,
        variables=Named(variables),
        multipliers=Named({name: by_row(value, name) for name, value in multipliers.items()}),
        categories=categories,
        level=float(zone.level),
        norm=float(np.linalg.norm(main.w)),
        primal_objective=answer.objectives[0],
        dual_objective=answer.objectives[1],
        certified=certified,
        route=route,
        residuals=by_given_rows(training, answer.residuals()),
        data=training.kept,
        n_features=given.n,
        proved=answer.proved and not (statement.approximation or training.space.jitter),
        functions={
            g.name: _further(g.training.labelled.given, given, trained)
            for g, trained in zip(statement.functions[1:], others, strict=True)
        },
        notes=notes,
        missing=missing,
        tie=tie,
        at_points=statement.training.data.X[N:].copy() if len(main.coef) > N else None,
        at_coef=frozen(main.coef[N:]) if len(main.coef) > N else None,
    )
    if form.states_rule:
        solution = rules.applied(solution, given)
        training.require_extras_read(statement.owner)
    return solution


def _further(own: Data, given: Data, trained: Trained) -> rules.Further:
    norm = float(np.linalg.norm(trained.w))
    return rules.Further(trained.predictor, own.n, norm, own.X is given.X, own.objects)


def _past_the_edge(statement: Statement, zone: Zone, f: Array, unseen: Array) -> Array:
    """How far each row without weight lies past the edges of the point whose y is nearest."""
    training = statement.training.labelled
    given, data = training.given, training.data
    if given.task == "unlabelled":
        return statement.form.threshold(training.space.kernel, given.X[unseen]) - f[unseen]
    if given.y.ndim == 2:
        return np.abs(given.y - f)[unseen].max(axis=1) - zone.level
    if zone.pairs:
        return np.full(len(unseen), -np.inf)
    like = zone.nearest(data.y, given.y[unseen])
    score = scores(given, f) - (given.y if given.task == "regression" else 0)
    lower = score[training.rows[like]] - score[unseen]
    return np.maximum(zone.up[like] + lower, zone.down[like] - lower)
