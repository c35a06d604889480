"""A multiclass solution's regions and margins.

A class's margin at x is its least y·f/level over the contests in which it takes part.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmforms.arrays import Array, Matrix
from svmforms.certificate.categories import MEANINGS
from svmforms.multiclass import MulticlassSolution
from svmforms.multiclass.base import inner_formulation
from svmforms.plot import rules
from svmforms.plot.callouts import Callouts, Labels
from svmforms.plot.canvas import BOUNDARY, EDGE, SLACK, Canvas, colour, tint
from svmforms.plot.canvas import plain as as_text
from svmforms.plot.cloud import Cloud, class_names, summary
from svmforms.plot.contests import CATEGORIES, Contests
from svmforms.plot.contours import Grid, draw_level, shade
from svmforms.plot.machines import (
    draw_machines,
    draw_ties,
    draw_unclaimed,
    require_machines,
    tie_depth,
)
from svmforms.plot.scenes import Scene, require_plane, require_straight
from svmforms.plot.views import Window, grid_steps, padded
from svmforms.solution.points import training_points
from svmforms.solution.rules import NewRows

MOST_WORK = 4_000_000  # values of the contests' f that a grid may hold


def regions(
    sol: Any,
    X: Any,
    features: Any,
    others: Mapping[str, Any],
    slacks: bool | None,
    legend: bool,
    ax: Axes | None,
    extra: Mapping[str, Any],
    *,
    labels: Labels,
    highlight: Any,
    plain: bool,
    machines: bool,
) -> Axes:
    """Where each class wins. With more than two features, each class's points by their margin."""
    X, data, contests = training_points(sol, X), sol.data, Contests.of(sol)
    anywhere, form = rules.scores_anywhere(sol, X, extra), inner_formulation(sol.formulation)
    cloud = _cloud(sol, X, contests.ranks)
    cloud = rules.among(cloud, sol, extra) if extra else cloud
    callouts = Callouts.of(sol, cloud, labels, highlight)
    cloud = callouts.kept_in(cloud.bare() if plain else cloud)
    f, y = contests.f(_rows(sol, X, cloud.rows)), data.y[cloud.rows]
    margins = np.where(contests.signs[y] == 0, np.inf, contests.signs[y] * f)
    w = contests.w if sol.n_features == 2 and not form.states_rule else None
    require_straight(slacks, w is not None)
    on_plane = features is not None or (sol.n_features == 2 and anywhere)
    if machines:
        require_machines(sol, on_plane)
    if not on_plane:
        require_plane(others, None)
        return _strips(Canvas(ax), sol, cloud, callouts, margins.min(axis=1), legend)

    def f_at(points: Array) -> Array:
        return contests.f(NewRows.of(sol, points, extra))

    scene = Scene.sliced(f_at, X, cloud.rows, features, data.columns, data.weights)
    assert scene.cut is not None
    canvas = Canvas(ax)
    cloud.draw(canvas, *scene.points.T)
    steps = min(grid_steps(len(sol.support)), int((MOST_WORK / contests.signs.shape[1]) ** 0.5))
    grid = scene.window.sample(scene.f, steps)
    if form.states_prediction:
        rules.draw_predictions(canvas, sol, scene, sol.classes, extra)
    else:
        scheme = isinstance(sol, MulticlassSolution) and len(sol.classes) > 2
        _draw_winners(canvas, contests, grid, not (plain or machines), scheme and contests.voting)
        if machines and scheme and not contests.voting:
            draw_unclaimed(canvas, grid)
    if machines:
        draw_machines(canvas, sol, contests, grid)
    scene.draw_others(canvas, others, data.columns)
    if w is not None:
        chosen = np.flatnonzero(cloud.with_slacks(bool(slacks)))
        worst = margins[chosen].argmin(axis=1)
        steps = w[:, scene.cut.varied] / np.maximum((w**2).sum(axis=1, keepdims=True), 1e-300)
        shortfall = contests.signs[y[chosen], worst] * (1 - margins[chosen, worst])
        ends = scene.points[chosen] + shortfall[:, None] * steps[worst]
        canvas.segments(scene.points[chosen], ends, "largest slack", **SLACK)
    scene.window.apply(canvas.ax)
    callouts.draw(canvas, cloud, *scene.points.T)
    return canvas.finish(
        summary(sol, cloud) + scene.caveat + rules.in_words(extra), *scene.names, legend
    )


def _rows(sol: Any, X: Matrix, rows: Array) -> NewRows:
    return NewRows(X[rows], sol.data.extra.subset(rows), sol.classes)


def _cloud(sol: Any, X: Matrix, ranks: Array) -> Cloud:
    """Each point in its worst category of any contest."""
    cloud = Cloud.labelled(sol.data.y, class_names(sol.classes), sol.data.weights)
    used = cloud.used
    marks = {
        name: (MEANINGS["classification"][name], used[ranks[used] == rank])
        for rank, name in enumerate(CATEGORIES)
    }
    wrong = used[sol.labels(_rows(sol, X, used)) != sol.classes[sol.data.y[used]]]
    if inner_formulation(sol.formulation).states_prediction:
        wrong = np.intersect1d(sol.categories.misclassified, used)
    marks["misclassified"] = ("misclassified", wrong)
    return replace(cloud, categories=marks).ringed(sol.support)


def _draw_winners(
    canvas: Canvas, contests: Contests, grid: Grid, margins: bool, votes: bool
) -> None:
    """Each class's region. If there are ``votes``, its boundary stops where they are tied."""
    x, y, f = grid
    ties = tie_depth(contests.signs, f) if votes else np.zeros(f.shape[:2])
    steps, f = len(x), f.reshape(-1, f.shape[-1])
    scores = contests.scores(f).T
    for k, signs in enumerate(contests.signs):
        lead = (scores[k] - np.delete(scores, k, axis=0).max(axis=0)).reshape(steps, steps)
        margin = (f[:, signs != 0] * signs[signs != 0]).min(axis=1).reshape(steps, steps)
        # Votes jump, which would make a boundary a staircase. The margin is continuous, and has
        # the same sign except where no class wins all its contests.
        lead = np.where(lead * margin > 0, margin, lead) if contests.voting else lead
        shade(canvas, (x, y, lead), 0, tint(colour(k), 0.05 if margins else 0.14), "region")
        draw_level(canvas, (x, y, np.where(ties > 0, np.nan, lead)), [0], BOUNDARY, "boundary")
        if margins:
            shade(canvas, (x, y, margin), 1, tint(colour(k), 0.14), "safe")
            draw_level(canvas, (x, y, margin), [1], EDGE, "margins")
    canvas.key("boundary", **BOUNDARY)
    if margins:
        canvas.key("margins", **EDGE)
    if ties.max() > 0:
        draw_ties(canvas, (x, y, ties))


def _strips(
    canvas: Canvas, sol: Any, cloud: Cloud, callouts: Callouts, margins: Array, legend: bool
) -> Axes:
    """A row for each class. The axis names the classes, so the legend need not."""
    k, jitter = len(sol.classes), np.random.default_rng(0).uniform(-0.3, 0.3, len(margins))
    heights = sol.data.y[cloud.rows] + jitter
    cloud.draw(canvas, margins, heights, name_classes=False)
    canvas.line([0, 0], [-1, k], "margin 0", **BOUNDARY)
    if cloud.categories:
        canvas.line([1, 1], [-1, k], "the margin", **EDGE)
    canvas.ax.set_yticks(range(k), [as_text(name) for name in sol.classes])
    Window(padded(np.r_[margins, 0, 1]), (k - 0.4, -0.6), False).apply(canvas.ax)
    callouts.draw(canvas, cloud, margins, heights)
    return canvas.finish(
        summary(sol, cloud), "least margin against the other classes", "class", legend
    )
