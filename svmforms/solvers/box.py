"""Running one of svmforms' own solvers, and the way from any solver's answer to the optimum."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module

import numpy as np

from svmforms.certificate import Certificate, certify
from svmforms.problems import BoxQP, Budgeted, Logistic, Point, SparseLP
from svmforms.problems.merged import Merged
from svmforms.runtime import lanes
from svmforms.solvers import budget, policy
from svmforms.solvers.interior import newton
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.polish.bands import EXACT, exact, finished, polish
from svmforms.solvers.simplex import vertex
from svmforms.solvers.smo import stored_gram
from svmforms.spaces import FeatureSpace
from svmforms.spaces.gram import through_gram

# Each solver's module, which is imported on first use because two of them load numba.
SOLVERS = {"interior": "band", "smo": "working_sets", "coordinate": "descent"}


def solve(qp: BoxQP, name: str, start: Point | None, monitor: Monitor) -> Certificate:
    """The optimum by the named solver and the polish."""
    if isinstance(qp, SparseLP):
        return vertex.solve(qp, vertex.guess(qp, start, monitor), monitor)
    if name == "smo" and isinstance(qp.space, FeatureSpace):
        return _through_gram(qp, qp.space, start, monitor)
    if name == "smo" and qp.space.N > policy.LECTURE:
        lanes.hurry()
    if merged := Merged.of(qp):
        beta, _, b, _ = solve(merged.problem, name, start and merged.point(start), monitor).point
        beta = merged.shared(beta)
        return certify(qp, beta, qp.combine(beta), b, settle=True)
    if (space := qp.space.held_for(policy.gram_use(qp, name))) is not qp.space:
        qp = replace(qp, space=space)
    if isinstance(qp, Budgeted):
        return budget.search(qp, lambda at, warm: solve(at, name, warm, monitor), start, monitor)
    if start is not None and _nearly_optimal(qp, start):
        found = polish(qp, start, monitor, patience=12)
        if finished(found):
            return found
    point = import_module(f"svmforms.solvers.{name}.{SOLVERS[name]}").solve(qp, start, monitor)
    return (name == "smo" and stored_gram.as_it_stands(qp, point)) or finish(qp, point, monitor)


def _nearly_optimal(qp: BoxQP, start: Point) -> bool:
    """Whether so few rows have changed sides that the polish alone is the quickest way."""
    if not qp.space.explicit or qp.smooth:
        return False
    return bool(np.abs(qp.combine(start.beta) - start.w).max() < 0.003 * np.abs(start.w).max())


def _through_gram(
    qp: BoxQP, space: FeatureSpace, start: Point | None, monitor: Monitor
) -> Certificate:
    """SMO on explicit features: solve by their inner products, then certify with the features."""
    t = qp.t - qp.per_row(space.values(qp.pull)) if qp.pull.any() else qp.t
    twin = replace(qp, space=through_gram(space), t=t, pull=np.zeros(space.N))
    start = start and twin.point(start.beta, b=start.b)
    beta, _, b, _ = solve(twin, "smo", start, monitor).point
    found = certify(qp, beta, qp.combine(beta), b, settle=True)
    return found if exact(found) else finish(qp, found.point, monitor)


def finish(qp: BoxQP, point: Point, monitor: Monitor) -> Certificate:
    """The polish that suits the problem, from any solver's answer."""
    if isinstance(qp, SparseLP):
        return vertex.solve(qp, point, monitor)
    if isinstance(qp, Budgeted):
        return budget.search(
            qp, lambda at, warm: polish(at, warm or at.point(point.beta), monitor), point, monitor
        )
    if isinstance(qp, Logistic):
        found = certify(qp, *newton.refined(qp, point))
        still = np.allclose(found.point.values, point.values, 1e-5, 1e-5)  # even on a flat tail
        if still and found.gap <= EXACT / 100:
            return found
        return certify(qp, *newton.refined(qp, newton.minimise(qp, point, monitor, 1e-11)))
    return polish(qp, point, monitor)


def polish_name(qp: BoxQP) -> str:
    """What ``finish`` does to this kind of problem."""
    kinds: dict[type, str] = {SparseLP: "simplex crossover", Logistic: "Newton"}
    return kinds.get(type(qp), "active set")
