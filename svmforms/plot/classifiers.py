"""A classifier's boundary, margins, slacks and categories."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmforms.arrays import Array
from svmforms.multiclass import MulticlassSolution
from svmforms.plot import rules
from svmforms.plot.callouts import Callouts, Labels
from svmforms.plot.canvas import (
    BLUE,
    BOUNDARY,
    EDGE,
    GREEN,
    GUIDE,
    HALO,
    ORANGE,
    SLACK,
    Canvas,
    tint,
)
from svmforms.plot.classes import regions
from svmforms.plot.cloud import Cloud, require_solution, summary, task_of, thinned
from svmforms.plot.contours import draw_level, shade
from svmforms.plot.levels import draw_grades
from svmforms.plot.machines import require_machines
from svmforms.plot.marks import ring
from svmforms.plot.regression import tube
from svmforms.plot.scenes import Scene, require_plane, require_straight
from svmforms.plot.views import Slice, grid_steps
from svmforms.solution import Solution
from svmforms.solution.points import training_points

OTHER_POINTS: dict[str, Any] = {
    "linestyle": "none",
    "marker": "P",
    "ms": 7,
    "mfc": "white",
    "mec": GREEN,
    "mew": 1.3,
}


def boundary(
    sol: Any,
    X: Any = None,
    *,
    features: Any = None,
    others: Mapping[str, Any] | None = None,
    slacks: bool | None = None,
    width: bool = False,
    labels: Labels = None,
    highlight: Any = None,
    plain: bool = False,
    graded: bool = False,
    machines: bool = False,
    legend: bool = True,
    ax: Axes | None = None,
    **extra: Any,
) -> Axes:
    """The boundary f = 0, the margins f = ±level, and the points by class and category.

    With more than two features, each point is drawn at its true distance from a linear boundary,
    or at its true f under a kernel. Multiclass points are drawn by class and least margin.
    A formulation with a rule of its own is drawn by that rule.

    Parameters
    ----------
    sol
        The solution of a binary, multiclass or one-class problem.
    X
        The training points, if they were too many for the solution to keep.
    features
        Two columns, by name or position: draw their plane, with the others at their means.
    others
        Further boundaries by name. Each is a solution, a fitted scikit-learn classifier, a pair
        ``(w, b)`` or a function of X.
    slacks
        Join each violating point to its margin. It needs straight margins. By default it is done
        for two classes in two or more features, if the violating points are few.
    width
        Mark the margin's width with an arrow. It needs a linear kernel.
    labels
        Write a number beside the points: ``"rows"`` or ``"alpha"``.
    highlight
        Rows to single out, or a dictionary from a legend entry to rows. They alone are labelled.
    plain
        Draw just the classes and the boundary.
    graded
        Shade the values of f, and write them on its level curves.
    machines
        For ``OneVsOne`` and ``OneVsRest``: draw each binary machine's line in place of the margins.
    legend
        Whether to explain the marks.
    ax
        The axes to draw on, in place of a new figure.
    **extra
        One value for each extra array that the rule reads, such as ``task=1``. Without them, each
        point is drawn at its own score.
    """
    if plain and (slacks or width):
        raise ValueError("plain=True leaves out the margins, which slacks= and width= need.")
    if isinstance(sol, MulticlassSolution) or task_of(sol) == "multiclass":
        if width or graded:
            option = "width" if width else "graded"
            raise ValueError(f"{option}=True is for two classes: with more, each pair has its own.")
        marks = {"labels": labels, "highlight": highlight, "plain": plain, "machines": machines}
        return regions(sol, X, features, others or {}, slacks, legend, ax, extra, **marks)
    require_solution(sol, "boundary")
    if machines:
        require_machines(sol, True)
    if graded and sol.formulation.states_prediction:
        raise ValueError("graded=True shades f, but this formulation is shaded by its own rule.")
    ranks = sol.categories.task == "ranks"
    if sol.data.task == "regression" and sol.categories.task not in ("ranks", "pairs"):
        sol.require_whole_score()
        raise ValueError("A regression has no boundary. Use plot.tube or plot.surface.")
    X = training_points(sol, X)
    anywhere = rules.scores_anywhere(sol, X, extra)
    cloud = rules.among(Cloud.of(sol), sol, extra) if extra else Cloud.of(sol)
    callouts = Callouts.of(sol, cloud, labels, highlight)
    cloud = callouts.kept_in(cloud.bare() if plain else cloud)
    scene = Scene.of(sol, X, cloud.rows, features, extra if anywhere else None)
    if ranks and scene.cut is None:
        return tube(sol, X, labels=labels, highlight=highlight, plain=plain, legend=legend, ax=ax)
    margins = sol.data.task != "regression" and rules.has_margins(sol)
    scene = scene if margins else replace(scene, step=None)
    require_straight(slacks, scene.step is not None)
    require_plane(others, scene.cut)
    if width and not (scene.step is not None and scene.window.to_scale and sol.level > 0):
        raise ValueError(
            "width=True needs two classes, a linear kernel and like scales, since the width is a "
            "distance in feature space. Its value is sol.margin_width."
        )

    canvas = Canvas(ax)
    cloud.draw(canvas, *scene.points.T)
    if sol.formulation.states_prediction and scene.cut is not None:
        names = np.unique(sol.data.y) if ranks else sol.classes
        rules.draw_predictions(canvas, sol, scene, [-1, 1] if names is None else names, extra)
    elif sol.data.task == "regression":
        _draw_order(canvas, sol, scene, graded)
    else:
        _draw_regions(canvas, sol, scene, sol.level if margins and not plain else 0.0, graded)
    scene.draw_others(canvas, others or {}, sol.data.columns)
    if sol.at_points is not None and scene.cut is not None and not plain:
        _draw_further_points(canvas, sol, scene.cut)
    if scene.step is not None:
        chosen = cloud.with_slacks(slacks if sol.n_features > 1 else bool(slacks))
        shortfall = (sol.data.y * sol.slack)[cloud.rows[chosen]]
        starts = scene.points[chosen]
        canvas.segments(starts, starts + np.outer(shortfall, scene.step), "slack", **SLACK)
    if width:
        _draw_width(canvas, sol, scene)
    if sol.n_features == 1 and anywhere:
        x = np.linspace(*scene.window.x, 400)
        canvas.line(x, sol.decision_function(x, **extra), "f(x)", color=GREEN, linewidth=2)
    scene.window.apply(canvas.ax)
    callouts.draw(canvas, cloud, *scene.points.T)
    constant = "" if np.ptp(sol.fitted) > 1e-9 * sol.level else "\nf is constant: w = 0"
    title = summary(sol, cloud) + scene.caveat + rules.in_words(extra) + constant
    return canvas.finish(title, *scene.names, legend)


def _draw_further_points(canvas: Canvas, sol: Solution, cut: Slice) -> None:
    """The points of ``f.at``, of which those with a coefficient in f are support vectors."""
    assert sol.at_points is not None and sol.at_coef is not None
    rows = thinned(np.arange(len(sol.at_coef)))
    shown, ringed = cut.place(sol.at_points[rows]), sol.at_coef[rows] != 0
    drawn = f", {len(rows):,} drawn" if len(rows) < len(sol.at_coef) else ""
    canvas.path(shown, f"points of f.at{drawn}", gid="at", **OTHER_POINTS)
    canvas.path(shown[ringed], gid="support", **ring(7, ringed.sum()))


def _draw_order(canvas: Canvas, sol: Solution, scene: Scene, graded: bool) -> None:
    """Level curves of a ranking's f, which has no boundary."""
    grid = scene.window.sample(scene.f, grid_steps(len(sol.support)))
    if graded:
        draw_grades(canvas, grid, scene.points, "f")
        return
    levels = np.linspace(grid[2].min(), grid[2].max(), 8)[:-1]
    for k, least in enumerate(levels):
        shade(canvas, grid, least, tint(ORANGE, 0.07 * k), "region")
    draw_level(canvas, grid, levels[1:].tolist(), GUIDE, "levels")
    canvas.key("darker ranks first", color=tint(ORANGE, 0.42), linewidth=10)


def _draw_regions(canvas: Canvas, sol: Solution, scene: Scene, level: float, graded: bool) -> None:
    steps = 2 if scene.step is not None and not graded else grid_steps(len(sol.support))
    grid, f = scene.window.sample(scene.f, steps), "f" if sol.predicted is None else "score"
    two_sided = sol.data.task == "classification"
    below, above = (BLUE, ORANGE) if two_sided else (ORANGE, BLUE)
    if graded:
        draw_grades(canvas, grid, scene.points, f, (below, above))
    else:
        negative = [(-np.inf, tint(below, 0.15)), (-level, tint(below, 0.06))] * two_sided
        for least, colour in [*negative, (0, tint(above, 0.07)), (level, tint(above, 0.17))]:
            shade(canvas, grid, least, colour, "region")
    if draw_level(canvas, grid, [0], BOUNDARY | {"path_effects": HALO}, "boundary"):
        canvas.key("boundary", f", {f} = 0", **BOUNDARY)
    edges = [-level, level] if two_sided else [level]
    if level > 0 and draw_level(canvas, grid, edges, EDGE, "margins"):
        canvas.key("margins", f", {f} = {'±' * two_sided}{level:.3g}", **EDGE)


def _draw_width(canvas: Canvas, sol: Solution, scene: Scene) -> None:
    """An arrow across the margin, at the place in view that is farthest from any point."""
    assert scene.step is not None
    across, window = sol.level * scene.step, scene.window
    x, y = np.linspace(*window.x, 15)[2:-2], np.linspace(*window.y, 15)[2:-2]
    spots: Array = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    spots -= np.outer(scene.f(spots), scene.step)
    clearance = np.linalg.norm(spots[:, None] - scene.points, axis=2).min(axis=1)
    reach = np.abs(across) + 0.04 * np.ptp(window.x)
    low, high = np.array([window.x, window.y]).T
    in_view = ((spots - reach > low) & (spots + reach < high)).all(axis=1)
    middle = spots[np.argmax(np.where(in_view, clearance, -clearance))]
    label = f"margin width {sol.margin_width:.3g}"
    canvas.arrow(middle - across, middle + across, label, "<->", GREEN)
