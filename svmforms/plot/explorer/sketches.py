"""Pictures that only the explorer needs: it must show every point at its own features."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from svmforms.arrays import Array
from svmforms.formulations.c_svc import CSVC
from svmforms.formulations.epsilon_svr import EpsilonSVR
from svmforms.multiclass.base import inner_formulation
from svmforms.plot import geometry
from svmforms.plot.canvas import EDGE, GUIDE, INK, Canvas, Style, colour, marker, tint
from svmforms.plot.cloud import Cloud, class_names, heading, signed_names, support_count, thinned
from svmforms.plot.contours import shade
from svmforms.plot.explorer.points import Points
from svmforms.plot.marks import ring
from svmforms.plot.views import Window, flat

HEAT = colormaps["coolwarm"]
MOST_STEMS = 150  # more lines than this merge into a wall


def bare(canvas: Canvas, points: Points, title: str) -> None:
    """The points alone."""
    if points.n > 2:
        geometry.points(points.X, points.y, legend=False, ax=canvas.ax).set_title(title)
        return
    if points.quantity and points.n == 2:
        heat_map(canvas, points, None, title)
        return
    P, names = flat(points.matrix, points.columns)
    if points.quantity:
        P[:, 1], names = points.labels, (names[0], "y")
    classes, groups = _groups(points)
    legend = signed_names(classes) if len(classes) == 2 else class_names(classes)
    cloud = Cloud.labelled(groups, legend, points.weights)
    cloud.draw(canvas, *P[cloud.rows].T)
    Window.around(P, not points.quantity).apply(canvas.ax)
    canvas.finish(title + cloud.note, *names, False)


def number_line(canvas: Canvas, points: Points, sol: Any) -> None:
    """Several classes on one feature, with the stretches in which each is predicted."""
    bare(canvas, points, f"{heading(sol)}\n{support_count(sol)}")
    left, right = canvas.ax.get_xlim()
    x, y = np.linspace(left, right, 400), np.array(canvas.ax.get_ylim())
    predicted = np.tile(sol.predict(x[:, None]), (2, 1))
    for k, label in enumerate(sol.classes):
        shade(canvas, (x, y, 1.0 * (predicted == label)), 0.5, tint(colour(k), 0.2), "region")
    _ring(canvas, flat(points.matrix, None)[0], sol)


def heat_map(canvas: Canvas, points: Points, sol: Any, title: str = "") -> None:
    """A regression on two features: each point's y and the prediction around it, as one colour."""
    P, names = flat(points.matrix, points.columns)
    window, rows = Window.around(P), thinned(np.flatnonzero(points.weights))
    y = points.labels.astype(float)
    scale = {"cmap": HEAT, "norm": Normalize(y.min(), y.max())}
    if sol is not None:
        f = window.sample(sol.predict, 60)[2].astype(float)
        canvas.ax.imshow(f, origin="lower", extent=(*window.x, *window.y), **scale)
        title = f"{heading(sol)}\n{support_count(sol)}"
        _ring(canvas, P, sol)
    canvas.ax.scatter(*P[rows].T, c=y[rows], s=40, edgecolors=INK, zorder=3, **scale)
    for share, sign in ((1.0, "≥"), (0.5, "="), (0.0, "≤")):
        label = f"y or f {sign} {y.min() + share * np.ptp(y):.3g}"
        canvas.key(label, linestyle="none", marker="s", ms=12, color=HEAT(share))
    window.apply(canvas.ax)
    canvas.finish(title + ("\nnot all are drawn" if len(rows) < points.N else ""), *names, False)


def stems(canvas: Canvas, points: Points, name: str, values: Array) -> None:
    """A number for each row, in the colour and shape of its class."""
    classes, groups = _groups(points)
    rows = thinned(np.arange(points.N))
    canvas.ax.axhline(0, **GUIDE)
    for k in range(max(len(classes), 1)):
        own = rows[groups[rows] == k]
        if len(rows) <= MOST_STEMS:
            ends = np.column_stack([0 * own, values[own], np.nan * own]).ravel()
            canvas.line(own.repeat(3), ends, color=colour(k), linewidth=1)
        dots: Style = {"linestyle": "none", "marker": marker(k), "ms": 4.5, "color": colour(k)}
        canvas.line(own, values[own], gid="multipliers", **dots)
    drawn = f" ({len(rows):,} are drawn)" if len(rows) < points.N else ""
    canvas.ax.set(xlabel=f"row{drawn}", ylabel=name)


def cap(ax: Axes, sol: Any, values: Array) -> None:
    """Mark the bound C on the multipliers, unless it is so far off that it would squash them."""
    form: Any = inner_formulation(sol.formulation)
    if type(form) not in (CSVC, EpsilonSVR) or (sol.data.weights != 1).any():
        return
    if np.abs(values).max() > form.C / 4:
        bounds = {"C": form.C} | ({"−C": -form.C} if form.task == "regression" else {})
        for name, bound in bounds.items():
            ax.axhline(bound, gid="cap", zorder=1, **EDGE)
            ax.text(1.01, bound, name, va="center", transform=ax.get_yaxis_transform())


def _groups(points: Points) -> tuple[Array, Array]:
    """The classes, numbered as a solution numbers them, and each point's number."""
    if not len(points.classes):
        return points.classes, np.zeros(points.N, dtype=int)
    present = np.unique(points.labels[points.weights > 0])
    classes = present if len(present) > 1 else points.classes
    return classes, np.searchsorted(classes, points.labels)


def _ring(canvas: Canvas, P: Array, sol: Any) -> None:
    canvas.path(P[thinned(sol.support)], "support vector", **ring(6))
