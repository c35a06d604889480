"""What a formulation's own prediction rule adds to a picture."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmforms.arrays import Matrix
from svmforms.multiclass.base import inner_formulation
from svmforms.plot.canvas import BOUNDARY, GREY, Canvas, colour, tint
from svmforms.plot.cloud import Cloud
from svmforms.plot.contours import draw_level, shade
from svmforms.plot.scenes import Scene
from svmforms.plot.views import grid_steps

FINE = 4  # times the usual grid, since a label has no values between which to interpolate


def scores_anywhere(sol: Any, X: Matrix, extra: Mapping[str, Any]) -> bool:
    """Whether the rule can be asked at any point, given only these constant extra values."""
    sol.require_whole_score()
    if not all(map(np.isscalar, extra.values())):
        raise ValueError(f"A picture takes one value for each of {list(extra)}, such as task=1.")
    if sol.data.objects or sol.formulation.kernel.precomputed:
        return False
    try:
        if extra or inner_formulation(sol.formulation).states_rule:
            sol.predict(X[:1], **extra)
    except KeyError:
        return False
    return True


def among(cloud: Cloud, sol: Any, extra: Mapping[str, Any]) -> Cloud:
    """The points that have these extra values, since the boundary is not the others'."""
    used = cloud.used
    for name, value in extra.items():
        used = used[sol.data.extra[name][used] == value]
    if not len(used):
        raise ValueError(f"No training point has {in_words(extra).strip()}.")
    marks = {
        k: (words, np.intersect1d(rows, used)) for k, (words, rows) in cloud.categories.items()
    }
    return replace(cloud, categories=marks, used=used, rows=np.intersect1d(cloud.rows, used))


def in_words(extra: Mapping[str, Any]) -> str:
    """What a title must add."""
    return "".join(f"\n{name} = {value}" for name, value in extra.items())


def has_margins(sol: Any) -> bool:
    """Whether the score is what the losses measure, so that its margins lie at ±level."""
    if sol.predicted is None:
        return True
    short = np.maximum(sol.level - sol.data.y * sol.fitted, 0)
    return bool(np.allclose(short, sol.slack, 0, 1e-4 * np.abs(sol.fitted).max()))


def draw_predictions(
    canvas: Canvas, sol: Any, scene: Scene, labels: Any, extra: Mapping[str, Any]
) -> None:
    """Shade where each label is predicted, and where none is."""
    assert scene.cut is not None
    predict = scene.cut.restrict(lambda X: sol.predict(X, **extra))
    x, y, found = scene.window.sample(predict, FINE * grid_steps(len(sol.support)))
    for k, label in enumerate([*labels, None]):
        grid, fill = (x, y, 1.0 * np.equal(found, np.array(label))), tint(colour(k), 0.16)
        if label is None and grid[2].any():
            canvas.key("abstains", color=(fill := tint(GREY, 0.4)), linewidth=10)
        shade(canvas, grid, 0.5, fill, "region" if label is not None else "abstains")
        draw_level(canvas, grid, [0.5], BOUNDARY, "boundary")
    canvas.key("boundary", **BOUNDARY)
