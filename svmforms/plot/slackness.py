"""The pictures that the numeric form explains: complementary slackness and weak duality."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmforms.arrays import Array
from svmforms.plot.callouts import Callouts, Labels
from svmforms.plot.canvas import EDGE, GREY, GUIDE, STAR, Canvas, stroke, tint
from svmforms.plot.cloud import Cloud, heading, pulls, require_solution
from svmforms.plot.views import padded
from svmforms.problems.margin import MarginProblem
from svmforms.solution import Solution, least_margins
from svmforms.solution.points import training_points
from svmforms.statement.boxes import Box
from svmforms.statement.read_box import NoBox, box_of

MOST_CURVES = 12
WORDS = {  # the horizontal axis, and the dashed line
    "classification": ("margin y·f(x)", "the margin"),
    "multiclass": ("lead of the point's own class", "the margin"),
    "regression": ("residual y − f(x)", "the tube's edges"),
    "unlabelled": ("f(x)", "the boundary"),
}


@dataclass(frozen=True)
class Rows:
    """The numeric form's rows in the formulation's units. Arrays have the shape (blocks, N).

    At the optimum each α maximises α·shortfall − ½·ridge·α² over [lower, upper].
    """

    box: Box
    alpha: Array
    shortfall: Array
    lower: Array
    upper: Array
    ridge: Array

    @classmethod
    def of(cls, sol: Solution, X: Any) -> Rows | None:
        """The rows of positive weight, or None if the formulation has no dual over a box."""
        data = sol.data if X is None else replace(sol.data, X=training_points(sol, X))
        try:
            box = box_of(sol.formulation, data)
        except NoBox:
            return None
        problem, alpha, shortfall = box.problem, box.alpha_at(sol), box.shortfall(sol)
        lower, upper, ridge = (
            problem.rows(part).reshape(problem.signs.shape)
            for part in (problem.lower, problem.upper, problem.ridge)
        )
        if data.task != "regression" and (problem.signs != box.data.y)[lower < upper].any():
            return None  # some loss is of a margin that is too large
        if problem.budget is not None:  # the cap is where the solution says
            upper = upper * ((alpha / upper).max() if problem.budget else np.inf)
        return cls(box, alpha, shortfall, lower, upper, ridge)

    @property
    def problem(self) -> MarginProblem:
        """The margin problem."""
        return self.box.problem

    def allowed(self, shortfall: Array, point: Any = slice(None)) -> Array:
        """The α that goes with each shortfall, for all the points or for copies of one."""
        lower, upper, ridge = (part[:, point] for part in (self.lower, self.upper, self.ridge))
        return replace(self.problem, lower=lower, upper=upper, ridge=ridge).allowed(shortfall)

    def astray(self, leeway: float) -> Array:
        """How far each point's α is from any that is allowed within ``leeway`` of its shortfall."""
        least, most = (self.allowed(self.shortfall + side * leeway) for side in (-1, 1))
        return np.abs(self.alpha - np.clip(self.alpha, least, most)).max(axis=0)


def kkt(
    sol: Solution,
    X: Any = None,
    *,
    labels: Labels = None,
    highlight: Any = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Each α against its margin y·f(x), on the curve that complementary slackness allows.

    In regression it is α* − α against the residual. A point off the curve is a solver's error.
    The curve is left out unless the formulation's dual is a box.

    Parameters
    ----------
    sol
        The solution of one problem.
    X
        The training points, if the formulation is not built in and the solution has not kept them.
    labels
        Write a number beside the points: ``"rows"`` or ``"alpha"``.
    highlight
        Rows to single out, or a dictionary from a legend entry to rows. They alone are labelled.
    legend
        Whether to explain the marks.
    ax
        The axes to draw on, in place of a new figure.
    """
    require_solution(sol, "kkt")
    sol.require_whole_score()
    if sol.data.y.ndim > 1:
        raise ValueError("plot.kkt draws one residual a point, but y has several. See sol.kkt().")
    cloud, rows, data = Cloud.of(sol), Rows.of(sol, X), sol.data
    callouts = Callouts.of(sol, cloud, labels, highlight)
    cloud = callouts.kept_in(cloud)
    regression, weights = data.task == "regression", data.weights[cloud.used]
    f = sol.fitted if rows is None and sol.fitted.shape == sol.f.shape else sol.f
    x = (data.y - f if regression else least_margins(data.y, f))[cloud.used]
    if rows is None:
        alpha, name = pulls(sol)[cloud.used], "signed coefficient in f"
    else:
        signs = rows.problem.signs if regression else np.ones((1, 1))
        alpha, name = (signs * rows.alpha).sum(axis=0), "α* − α" if regression else "α"
    alpha = alpha / weights
    name += "" if (weights == 1).all() else " per unit of weight"

    canvas = Canvas(ax)
    across = padded(np.r_[x, sol.level, -sol.level if regression else 0], 0.06)
    up = padded(np.r_[alpha, 0], 0.1)
    if rows is not None:  # thinning must not hide the points that are off the curve
        astray = rows.astray(1e-4 * np.ptp(across)) / weights
        worst = np.argsort(-astray)[: min(50, np.count_nonzero(astray > 1e-4 * np.ptp(up)))]
        cloud = replace(cloud, rows=np.union1d(cloud.rows, cloud.used[worst]))
        _draw_allowed(canvas, rows, x, weights, across, up, regression)
    edges = [-sol.level, sol.level] if regression else [sol.level]
    canvas.ax.axvline(0, **GUIDE)
    for edge in edges:
        canvas.ax.axvline(edge, **EDGE | {"zorder": 1.8})
    axis, edge_name = WORDS[data.task]
    canvas.key(edge_name, **EDGE)
    shown = np.searchsorted(cloud.used, cloud.rows)
    cloud.draw(canvas, x[shown], alpha[shown])
    canvas.ax.set(xlim=across, ylim=up)
    callouts.draw(canvas, cloud, x[shown], alpha[shown])
    title = f"{heading(sol)}\nKKT conditions {'hold' if sol.kkt().ok else 'FAIL'}{cloud.note}"
    title += "" if rows else "\nno curve, as no dual over a box was found"
    return canvas.finish(title, axis, name, legend)


def _draw_allowed(
    canvas: Canvas,
    rows: Rows,
    x: Array,
    weights: Array,
    across: tuple[float, float],
    up: tuple[float, float],
    regression: bool,
) -> None:
    """One curve for each kind of point: classes may differ in their caps, or points in costs."""
    slope = rows.problem.signs if regression else -np.ones_like(rows.shortfall)
    kinks = x - rows.shortfall * slope
    traits = np.vstack([kinks, rows.lower / weights, rows.upper / weights, rows.ridge * weights])
    traits[: len(kinks)] = np.round(kinks / np.ptp(across), 6)
    kinds = np.unique(traits.astype(np.float32), axis=1, return_index=True)[1]
    style = {"color": tint(GREY, 0.45), "linewidth": 7, "zorder": 1.5, "solid_joinstyle": "miter"}
    for i in kinds[:: -(-len(kinds) // MOST_CURVES)]:
        jumps = np.add.outer(kinks[:, i], np.array([-1e-9, 1e-9]) * np.ptp(across))
        line = np.union1d(np.linspace(*across, 400), jumps)
        alpha = rows.allowed(slope[:, [i]] * (line - kinks[:, [i]]), [i])
        net = (slope[:, [i]] * alpha if regression else alpha).sum(axis=0) / weights[i]
        canvas.ax.plot(line, np.clip(net, *padded(np.array(up), 1)), gid="allowed", **style)
    some = f" ({MOST_CURVES} of the points' curves)" if len(kinds) > MOST_CURVES else ""
    canvas.key("allowed by KKT", some, **style)


def weak_duality(
    sol: Solution, X: Any = None, *, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """The primal objective at t·(w, b) and the dual at t·α: one above the other, touching at t = 1.

    Each curve is drawn where its point is feasible. ``X`` is as for ``kkt``.
    """
    require_solution(sol, "weak_duality")
    rows = Rows.of(sol, X)
    if rows is None or not _scales_freely(rows.box):
        raise ValueError(
            f"weak_duality scales w and α, which needs a piecewise quadratic loss plus ‖w‖², as "
            f"in HardMargin, CSVC or EpsilonSVR. For {sol.formulation!r}, use plot.convergence."
        )
    problem, alpha = rows.problem, rows.alpha
    penalty, t = problem.lam * sol.norm**2 / 2, np.arange(201) / 100
    primal = t**2 * penalty
    signed_f = problem.signs * sol.f[sol.data.weights > 0]
    for k, scale in enumerate(t):
        shortfall = rows.shortfall + (1 - scale) * signed_f
        shortfall[np.abs(shortfall) < 1e-9 * np.abs(problem.targets).max()] = 0
        best = rows.allowed(shortfall)
        finite = np.isfinite(best).all()
        primal[k] += (best * (shortfall - rows.ridge * best / 2)).sum() if finite else np.nan
    dual = t * (problem.targets * alpha).sum() - t**2 * (
        penalty + (rows.ridge * alpha**2).sum() / 2
    )
    moving = alpha != 0
    room = (np.where(alpha > 0, rows.upper, rows.lower)[moving] / alpha[moving]).min(initial=2)
    dual[t > room + 1e-6] = np.nan

    canvas = Canvas(ax)
    canvas.line(t, primal, "primal objective at t·(w, b)", gid="primal", **stroke(0))
    canvas.line(t, dual, "dual objective at t·α", gid="dual", **stroke(1))
    canvas.ax.axhline(sol.primal_objective, **GUIDE)
    canvas.line([1], [sol.primal_objective], f"optimum {sol.primal_objective:.6g}", **STAR)
    canvas.ax.set(xlim=(0, 2), ylim=padded(np.array([0, 2.5 * sol.primal_objective]), 0.03))
    title = f"{heading(sol)}\nevery dual value lies below every primal value"
    return canvas.finish(title, "t, the multiple of the solution", "objective", legend)


def _scales_freely(box: Box) -> bool:
    problem = box.problem
    if problem.constant[0] or box.prior is not None or box.sign < 0 or 0 < problem.b_price < np.inf:
        return False
    plain = problem.total is None and problem.budget is None and problem.balance == 0
    return plain and problem.loss == "box" and problem.penalty == "l2"
