"""From a floating-point optimum to the exact one.

The floats serve only to guess which multipliers are at a bound and which points are on the margin.
That turns the KKT conditions into linear equations, which are solved in fractions. The result then
has to pass every condition, so a wrong guess can lead to a refusal but never to a wrong answer.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.data import Data
from svmforms.rational.elimination import Equations
from svmforms.rational.problem import Candidate, ExactProblem
from svmforms.rational.reading import (
    NotRationalError,
    exact_features,
    exact_gram,
    fraction,
    fractions,
    positive_part,
)
from svmforms.rational.result import ExactSolution
from svmforms.rational.simplest import simplest
from svmforms.statement.boxes import Box
from svmforms.statement.read_box import NoBox, box_of

LARGEST = 100  # points, or features: the digits of the fractions grow with their number
TOLERANCES = (1e-9, 1e-13, 1e-6, 1e-3)  # the last two are for a solver's raw answer
DENOMINATORS = (10**2, 10**4, 10**8, 10**24)  # for unknowns that the optimum leaves open


def exact(solution: Any) -> ExactSolution:
    """The optimum of a ``Solution``'s problem in fractions. See ``Solution.exact``."""
    return with_working(solution)[0]


def with_working(solution: Any) -> tuple[ExactSolution, ExactProblem, Candidate]:
    """The same, with the margin problem and the point that it was worked out from."""
    form, data = solution.formulation, solution.data
    if max(data.N, solution.n_features) > LARGEST:
        raise NotRationalError(
            f"Exact answers are for small problems: at most {LARGEST} points and {LARGEST} "
            f"features, and this one has {data.N} and {solution.n_features}. See kkt() instead."
        )
    if data.task not in ("classification", "regression"):
        raise NotRationalError(
            f"Exact answers are for two classes or regression, and {type(form).__name__} is "
            f"neither. See kkt() instead."
        )
    if data.objects:
        raise NotRationalError("Exact answers need points that are numbers. Use Precomputed.")
    rows = np.flatnonzero(data.weights)
    try:
        box = box_of(form, data)
    except NoBox as obstacle:
        raise NotRationalError(
            f"Exact answers need a dual over a box, and {type(form).__name__} has {obstacle}. "
            f"See kkt() instead."
        ) from None
    lowered = box.problem
    if lowered.loss == "logistic":
        raise NotRationalError(
            "The binomial deviance has α = 1/(1 + exp(y f)) at its optimum, which is irrational. "
            "Every other built-in loss has an answer in fractions."
        )
    kernel = form.kernel.fit(data.X, data.weights)
    features = exact_features(kernel, data.X) if kernel.explicit else None
    constant = 0
    if 0 < lowered.b_price < math.inf:  # b is then the weight of a constant feature
        constant = fraction(lowered.lam / lowered.b_price, "the parameters")
    basis = features if lowered.penalty == "l1" else exact_gram(kernel, data.X, data.X)[:, rows]
    assert basis is not None
    problem = ExactProblem.of(box, basis[rows] + constant)

    # The budget form fixes ‖w‖ = 1, where the numeric form fixes the margin's level at 1.
    M = 1.0 if lowered.budget is None else solution.level
    alpha, b = box.alpha_at(solution).ravel() / M**2, solution.b / M * problem.free_b
    rough = Candidate(alpha, b, 0.0, 1.0, solution.w if problem.l1 else np.zeros(0))
    if problem.total is not None:
        rough = rough._replace(rho=problem.outwards * (solution.level - float(problem.base_level)))
    if problem.budget:
        rough = rough._replace(C=float(max(alpha / problem.upper)))
    point = _optimum(problem, rough, (solution.f[rows] - box.base) / M)
    point, ends = problem.centred(point)
    point, several = simplest(problem, point)

    def per_point(per_row: Array) -> Array:
        spread = np.full((per_row.size // len(rows), data.N), Fraction(0))
        spread[:, rows] = per_row.reshape(-1, len(rows))
        return spread

    unit = Fraction(1) if lowered.budget is None else _margin(problem, point)
    coef = unit * per_point(problem.coef(point)).sum(axis=0)
    w = point.w if problem.l1 else None if features is None else coef @ features
    b, low, high = (unit * value + constant * coef.sum() for value in (point.b, *ends))
    fitted = basis @ (point.w if problem.l1 else coef[rows]) + b
    norm2 = unit**2 * problem.norm2(point) - constant * coef.sum() ** 2
    if box.prior is not None:
        prior = fractions(box.prior, "the penalty's centre")
        w, fitted = w + prior, fitted + features @ prior
        norm2 = w @ w
    scale = abs(solution.primal_objective)
    objective = problem.objectives(point)[1] + _constant(box, scale)
    answer = ExactSolution(
        formulation=form,
        kernel=kernel,
        data=data,
        weights=w,
        b=b,
        b_interval=(low, high),
        multipliers={
            name: per_point(value)[0] if value.shape == rows.shape else value
            for name, value in _multipliers(box, unit**2 * point.alpha).items()
        },
        dual_coef=coef,
        fitted=fitted,
        slack=_slack(box, data, fitted, unit, point.rho),
        level=unit * problem.level(point),
        norm2=norm2,
        objective=box.sign * objective if lowered.budget is None else unit,
        several_alphas=several,
    )
    return answer, problem, point


def _constant(box: Box, scale: float) -> Fraction:
    """The objective's constant, for a problem with its offset back in the targets."""
    problem = box.problem
    return fraction(
        problem.constant[0] - problem.balance * problem.offset, "the objective", 64 * scale
    )


def _multipliers(box: Box, alpha: Array) -> dict[str, Array]:
    """The statement's multipliers. Each is linear in α, so its values at unit vectors give it."""
    shape, data = box.problem.signs.shape, box.data
    zero = box.linear_multipliers(np.zeros(shape))
    units = [box.linear_multipliers(unit.reshape(shape)) for unit in np.eye(len(alpha))]
    found = {}
    for name, start in zero.items():
        slopes = np.stack([unit[name] - start for unit in units], axis=-1)
        size = 8 * np.abs(start).max()
        exactly = fractions(slopes, "the parameters", size) @ alpha + fractions(
            start, "the parameters"
        )
        found[name] = np.asarray(exactly, dtype=object)
    pull = (box.problem.signs.astype(int) * alpha.reshape(shape)).sum(axis=0)
    losses = {"alpha": data.y.astype(int) * pull}
    if data.task == "regression":
        losses = {"alpha_star": positive_part(pull), "alpha": positive_part(-pull)}
    return found if found.keys() & losses.keys() else found | losses


def _slack(box: Box, data: Data, fitted: Array, unit: Fraction, rho: Fraction) -> Array:
    """How far each row as passed lies past its edges. Those at f = 0 show where the edges are."""
    regression, zone = data.task == "regression", box.zone(0 * box.data.y)
    like = zone.nearest(box.data.y, data.y)
    like[data.weights > 0] = np.arange(box.data.N)
    y = fractions(data.y, "y")
    score = fitted - y + y[data.weights > 0][like] if regression else y * fitted
    size = np.abs(data.y).max()
    up, down = (
        unit * (fractions(edge, "the targets y ± ε", size) + rho)[like] for edge in zone[:2]
    )
    past = np.maximum(up - score, down + score)
    return np.where(past > 0, past, np.array(Fraction(0)))


def _optimum(problem: ExactProblem, rough: Candidate, fitted: Array) -> Candidate:
    """The first exact point near the rough one that passes every condition."""
    floats = [*rough.alpha, rough.b, rough.rho, rough.C, *rough.w]
    failures: list[list[str]] = []
    for tol in TOLERANCES:
        equations = _equations(problem, rough, np.tile(fitted, problem.blocks), tol)
        for denominator in DENOMINATORS:
            u = equations.solve([Fraction(x).limit_denominator(denominator) for x in floats])
            point = _unpack(u, len(rough.alpha))
            failures.append(problem.failed(point))
            if not failures[-1]:
                return point
    fewest = min(failures, key=len)
    raise NotRationalError(
        f"This solution is too rough to tell which points lie on the margin: the nearest fractions "
        f"fail {' and '.join(fewest)}. Solve with the default options, on data "
        f"that is not within rounding error of a tie."
    )


def _unpack(u: Array, rows: int) -> Candidate:
    return Candidate(u[:rows], u[rows], u[rows + 1], u[rows + 2], u[rows + 3 : -1])


def _equations(problem: ExactProblem, rough: Candidate, fitted: Array, tol: float) -> Equations:
    """The conditions that hold with equality at the rough point, surest first."""
    p, R = problem, len(rough.alpha)
    # Each unknown is a row of the identity, so that formulas in them are rows of coefficients.
    identity = np.eye(R + 4 + len(rough.w), dtype=int).astype(object)
    (alpha, b, rho, C, w), one = _unpack(identity, R), identity[-1]
    values = np.zeros_like(alpha)
    values[:, slice(R + 3, -1) if p.l1 else slice(R)] = p.basis * (1 if p.l1 else p.signs / p.lam)
    excess = np.outer(p.targets, one) + rho - p.signs[:, None] * (values + b)
    excess -= p.ridge[:, None] * alpha

    near = tol * np.abs(rough.alpha).max()
    floored = rough.alpha <= p.lower.astype(float) + near
    capped = ~floored & (rough.alpha >= rough.C * p.upper.astype(float) - near)
    rough_excess = (p.targets + rough.rho - p.signs * fitted - p.ridge * rough.alpha).astype(float)
    on_edge = abs(rough_excess) <= tol * (np.abs(fitted).max() + float(max(abs(p.targets))))
    free = ~(floored | capped)

    found = [
        *(alpha[floored] - np.outer(p.lower[floored], one)),
        *(alpha[capped] - np.outer(p.upper[capped], C)),
        p.upper[capped] @ excess[capped] - p.budget * one if p.budget else C - one,
        rho if p.total is None else alpha.sum(axis=0) - p.total * one,
        p.signs @ alpha - p.balance * one if p.free_b else b,
        *excess[free],
    ]
    if p.l1:  # v = λ·sign(w) wherever w is not zero
        v = (p.basis.T * p.signs) / p.lam
        rough_v = v.astype(float) @ rough.alpha
        tight = abs(rough_v) >= 1 - tol
        found += [*w[abs(rough.w) <= tol * abs(rough.w).max()]]
        found += [*(v[tight] @ alpha - np.outer(np.sign(rough_v[tight]).astype(int), one))]
    equations = Equations()
    for equation in [*found, *excess[on_edge & ~free]]:
        equations.add(equation)
    return equations


def _margin(problem: ExactProblem, point: Candidate) -> Fraction:
    """The budget form's M = 1/‖w‖, if that square root is a fraction."""
    square = 1 / problem.norm2(point)
    M = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    if square != M**2:
        same = f"CSVC(C={point.C})" if problem.budget else "HardMargin()"
        raise NotRationalError(
            f"The budget form scales w to length 1, and here M = √({square}) is irrational. "
            f"{same} with the same kernel has this classifier in fractions, as w/M and b/M."
        )
    return M
