"""A multiclass solution's regions and margins.

A class's margin at x is its least y·f/level over the contests in which it takes part.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmforms.arrays import Array
from svmforms.certificate.categories import MEANINGS
from svmforms.multiclass.base import inner_formulation
from svmforms.plot import rules
from svmforms.plot.canvas import BOUNDARY, EDGE, SLACK, Canvas, colour, plain, tint
from svmforms.plot.cloud import Cloud, class_names, summary
from svmforms.plot.contests import CATEGORIES, Contests
from svmforms.plot.contours import draw_level, shade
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
) -> Axes:
    """Where each class wins. With more than two features, each class's points by their margin."""
    X, data, contests = training_points(sol, X), sol.data, Contests.of(sol)
    anywhere, form = rules.scores_anywhere(sol, X, extra), inner_formulation(sol.formulation)
    cloud = Cloud.labelled(data.y, class_names(sol.classes), data.weights)
    cloud = rules.among(cloud, sol, extra) if extra else cloud
    drawn = NewRows(X[cloud.rows], data.extra.subset(cloud.rows), sol.classes)
    f, y = contests.f(drawn), data.y[cloud.rows]
    wrong = contests.scores(f).argmax(axis=1) != y
    if form.states_prediction:
        wrong = np.isin(cloud.rows, sol.categories.misclassified)
    cloud = _marked(cloud, contests.ranks, wrong)
    margins = np.where(contests.signs[y] == 0, np.inf, contests.signs[y] * f)
    w = contests.w if sol.n_features == 2 and not form.states_rule else None
    require_straight(slacks, w is not None)
    if features is None and (sol.n_features != 2 or not anywhere):
        require_plane(others, None)
        return _strips(Canvas(ax), sol, cloud, margins.min(axis=1), legend)

    def f_at(points: Array) -> Array:
        return contests.f(NewRows.of(sol, points, extra))

    scene = Scene.sliced(f_at, X, cloud.rows, features, data.columns, data.weights)
    assert scene.cut is not None
    canvas = Canvas(ax)
    cloud.draw(canvas, *scene.points.T)
    if form.states_prediction:
        rules.draw_predictions(canvas, sol, scene, sol.classes, extra)
    else:
        _draw_winners(canvas, contests, scene, grid_steps(len(sol.support)))
    scene.draw_others(canvas, others, data.columns)
    if w is not None:
        chosen = np.flatnonzero(cloud.with_slacks(bool(slacks)))
        worst = margins[chosen].argmin(axis=1)
        steps = w[:, scene.cut.varied] / np.maximum((w**2).sum(axis=1, keepdims=True), 1e-300)
        shortfall = contests.signs[y[chosen], worst] * (1 - margins[chosen, worst])
        ends = scene.points[chosen] + shortfall[:, None] * steps[worst]
        canvas.segments(scene.points[chosen], ends, "largest slack", **SLACK)
    scene.window.apply(canvas.ax)
    return canvas.finish(
        summary(sol, cloud) + scene.caveat + rules.in_words(extra), *scene.names, legend
    )


def _marked(cloud: Cloud, ranks: Array, wrong: Array) -> Cloud:
    marks = {
        name: (MEANINGS["classification"][name], cloud.used[ranks[cloud.used] == rank])
        for rank, name in enumerate(CATEGORIES)
    }
    meaning = "predicted wrongly" + (", of those drawn" if cloud.note else "")
    return replace(cloud, categories=marks | {"misclassified": (meaning, cloud.rows[wrong])})


def _draw_winners(canvas: Canvas, contests: Contests, scene: Scene, steps: int) -> None:
    steps = min(steps, int((MOST_WORK / contests.signs.shape[1]) ** 0.5))
    x, y, f = scene.window.sample(scene.f, steps)
    f = f.reshape(steps**2, -1)
    scores = contests.scores(f).T
    for k, signs in enumerate(contests.signs):
        lead = (scores[k] - np.delete(scores, k, axis=0).max(axis=0)).reshape(steps, steps)
        margin = (f[:, signs != 0] * signs[signs != 0]).min(axis=1).reshape(steps, steps)
        # Votes jump, which would make a boundary a staircase. The margin is continuous, and has
        # the same sign except where no class wins all its contests.
        lead = np.where(lead * margin > 0, margin, lead) if contests.voting else lead
        shade(canvas, (x, y, lead), 0, tint(colour(k), 0.06), "region")
        shade(canvas, (x, y, margin), 1, tint(colour(k), 0.18), "safe")
        draw_level(canvas, (x, y, lead), [0], BOUNDARY, "boundary")
        draw_level(canvas, (x, y, margin), [1], EDGE, "margins")
    canvas.key("boundary", **BOUNDARY)
    canvas.key("margins", **EDGE)


def _strips(canvas: Canvas, sol: Any, cloud: Cloud, margins: Array, legend: bool) -> Axes:
    """A row for each class. The axis names the classes, so the legend need not."""
    k, jitter = len(sol.classes), np.random.default_rng(0).uniform(-0.3, 0.3, len(margins))
    cloud.draw(canvas, margins, sol.data.y[cloud.rows] + jitter, name_classes=False)
    for at, label, style in ((0, "margin 0", BOUNDARY), (1, "the margin's edge", EDGE)):
        canvas.line([at, at], [-1, k], label, **style)
    canvas.ax.set_yticks(range(k), [plain(name) for name in sol.classes])
    Window(padded(np.r_[margins, 0, 1]), (k - 0.4, -0.6), False).apply(canvas.ax)
    return canvas.finish(
        summary(sol, cloud), "least margin against the other classes", "class", legend
    )
