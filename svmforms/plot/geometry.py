"""Points and hyperplanes, before any margin."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from svmforms.arrays import Array
from svmforms.data import column_names, read_labels, read_matrix, read_numbers
from svmforms.errors import FINITE, require
from svmforms.formulations.hard_margin import HardMargin
from svmforms.plot.callouts import Callouts
from svmforms.plot.canvas import BLUE, BOUNDARY, GREEN, GREY, INK, ORANGE, Canvas, Style, tint
from svmforms.plot.cloud import Cloud, class_names, is_quantity, signed_names
from svmforms.plot.contours import draw_level, shade
from svmforms.plot.views import Window, flat


def points(
    X: Any,
    y: Any = None,
    *,
    labels: Literal["rows"] | None = None,
    highlight: Any = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The data alone, by class. More than two features are shown by their principal components.

    A y that has fractions, or over 20 values, is a regression's target, and is the vertical axis.

    Parameters
    ----------
    X, y
        The points, and their classes or targets if they have any.
    labels
        ``"rows"`` writes each point's row number beside it.
    highlight
        Rows to single out, or a dictionary from a legend entry to rows. They alone are labelled.
    legend
        Whether to explain the marks.
    ax
        The axes to draw on, in place of a new figure.
    """
    columns, X = column_names(X), read_matrix(X)
    y = np.zeros(X.shape[0]) if y is None else read_labels(y, X.shape[0])
    classes, groups = np.unique(y, return_inverse=True)
    quantity = is_quantity(classes)
    if quantity or len(classes) == 1:
        cloud = Cloud.labelled(0 * groups, [])
    else:
        names = signed_names(classes) if len(classes) == 2 else class_names(classes)
        cloud = Cloud.labelled(groups, names)
    callouts = Callouts.of(None, cloud, labels, highlight)
    cloud = callouts.kept_in(cloud)
    P, axes = flat(X[cloud.rows], columns, 1 if quantity else 2)
    if quantity:
        P[:, 1], axes = y[cloud.rows], (axes[0], "y")
    canvas = Canvas(ax)
    cloud.draw(canvas, *P.T)
    Window.around(P, not quantity).apply(canvas.ax)
    callouts.draw(canvas, cloud, *P.T)
    return canvas.finish(f"{len(y):,} points{cloud.note}", *axes, legend)


def hyperplane(
    w: Any, b: float = 0.0, *, point: Any = None, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """The line w·x + b = 0, its two halfspaces and its normal w.

    Parameters
    ----------
    point
        A point z, whose distance |w·z + b|/‖w‖ is drawn.
    """
    w, z = _pair(w, "w"), None if point is None else _pair(point, "point")
    require("b", b, FINITE)
    if not w.any():
        raise ValueError("w is zero, so w·x + b = 0 is not a hyperplane.")
    foot = -b * w / (w @ w)
    held = np.array([0 * w, foot - w, foot + w])
    if z is not None:
        nearest = z - (w @ z + b) * w / (w @ w)
        held = np.vstack([held, z, nearest])
    middle, half = (held.min(axis=0) + held.max(axis=0)) / 2, 0.7 * np.ptp(held, axis=0).max()
    window = Window.around(np.array([middle - half, middle + half]))

    canvas, grid = Canvas(ax), window.sample(lambda P: P @ w + b, 2)
    shades = [tint(BLUE, 0.16), tint(ORANGE, 0.2)]
    for least, colour in zip((-np.inf, 0), shades, strict=True):
        shade(canvas, grid, least, colour, "region")
    draw_level(canvas, grid, [0], BOUNDARY, "boundary")
    canvas.key("w·x + b = 0", **BOUNDARY)
    canvas.key("halfspace w·x + b > 0", color=shades[1], linewidth=12)
    canvas.key("halfspace w·x + b < 0", color=shades[0], linewidth=12)
    for side in (-1, 1):  # the signs repeat what the shades say, in each halfspace's far corner
        spot = middle + 0.9 * half * side * np.where(w < 0, -1, 1)
        canvas.ax.text(*spot, "+−"[side < 0], ha="center", va="center", fontsize=30, color=INK)
    canvas.arrow(foot, foot + w, "the normal w")
    if z is not None:
        distance = f"distance |w·z + b|/‖w‖ = {np.linalg.norm(z - nearest):.3g}"
        canvas.path([z, nearest], distance, color=GREEN, lw=2.4, ls="--", gid="distance")
        canvas.path(z, f"z = ({z[0]:g}, {z[1]:g})", marker="o", ms=9, color=INK, ls="none")
    window.apply(canvas.ax)
    return canvas.finish(f"w = ({w[0]:g}, {w[1]:g}), b = {b:g}", "x₁", "x₂", legend)


def _pair(values: Any, name: str) -> Array:
    if np.size(values) != 2:
        raise ValueError(f"{name} must have two entries, but it has {np.size(values)}.")
    return read_numbers(np.ravel(values), name, 2)


def separators(
    X: Any, y: Any, *, count: int = 7, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """``count`` of the many lines that separate two classes, and the one with the widest margin.

    Raises ``NotSeparableError`` if there is none: ``hulls`` then shows why.
    """
    columns, X = column_names(X), read_matrix(X)
    if X.shape[1] != 2:
        raise ValueError(f"separators draws lines among two features, but X has {X.shape[1]}.")
    sol = HardMargin().solve(X, y)
    (P, names), positive = flat(X, columns), sol.data.y > 0
    cloud, window = Cloud.labelled(positive * 1, signed_names(sol.classes)), Window.around(P)

    def band(turn: float) -> tuple[Array, float, float]:
        """w turned by an angle, and the values of w·x between which neither class lies."""
        w = np.cos(turn) * sol.w + np.sin(turn) * np.array([-sol.w[1], sol.w[0]])
        return w, (P[~positive] @ w).max(), (P[positive] @ w).min()

    turns = np.pi / 2 * 0.9 ** np.arange(300)
    ends = [next((t for t in s * turns if np.subtract(*band(t)[1:]) < 0), 0) for s in (-1, 1)]
    canvas = Canvas(ax)
    thin: Style = {"color": GREY, "linewidth": 1.2, "linestyle": "-"}
    cloud.draw(canvas, *P[cloud.rows].T)
    for k, turn in enumerate(np.linspace(ends[0], ends[1], count)):
        w, low, high = band(0.9 * turn)
        grid = window.sample(lambda Q, w=w: Q @ w, 2)  # type: ignore[misc]
        draw_level(canvas, grid, [low + (0.2, 0.8)[k % 2] * (high - low)], thin, "separator")
    canvas.key("separating lines", **thin)
    widest: Style = BOUNDARY | {"linewidth": 3.2}
    draw_level(canvas, window.sample(sol.predictor, 2), [0], widest, "boundary")
    canvas.key("the one with the widest margin", **widest)
    window.apply(canvas.ax)
    return canvas.finish(f"Many lines separate the classes{cloud.note}", *names, legend)
