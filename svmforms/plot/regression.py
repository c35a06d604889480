"""A regression's tube and surface."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmforms.arrays import Array, dense
from svmforms.plot.callouts import Callouts, Labels
from svmforms.plot.canvas import (
    BLUE,
    BOUNDARY,
    EDGE,
    ORANGE,
    SLACK,
    Canvas,
    require_solid,
    stroke,
    tint,
)
from svmforms.plot.cloud import (
    Cloud,
    heading,
    require_one_function,
    require_solution,
    summary,
    support_count,
    thinned,
)
from svmforms.plot.marks import mark, ring
from svmforms.plot.rules import scores_anywhere
from svmforms.plot.scenes import Scene
from svmforms.plot.views import Window, column_name, padded
from svmforms.solution import Solution
from svmforms.solution.points import training_points


def tube(
    sol: Solution,
    X: Any = None,
    *,
    truth: Callable[[Array], Any] | None = None,
    target: int = 0,
    slacks: bool | None = None,
    labels: Labels = None,
    highlight: Any = None,
    plain: bool = False,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The tube |y − f(x)| ≤ ε, with the support vectors on and outside it.

    With several features the horizontal axis is f(x), and the tube is a band about the diagonal.
    A formulation with a rule of its own has its predictions drawn, and no tube.

    Parameters
    ----------
    sol
        The solution of a regression.
    X
        The training points, if they were too many for the solution to keep.
    truth
        With one feature: the true function, which is given a column of x values.
    target
        Of several targets, the one to draw.
    slacks
        Join each point outside the tube to its edge. By default this is done if they are few.
    labels
        Write a number beside the points: ``"rows"`` or ``"alpha"``.
    highlight
        Rows to single out, or a dictionary from a legend entry to rows. They alone are labelled.
    plain
        Draw just the points and f.
    legend
        Whether to explain the marks.
    ax
        The axes to draw on, in place of a new figure.
    """
    require_solution(sol, "tube")
    if sol.data.task != "regression":
        raise ValueError("Only a regression has a tube. Use plot.boundary for a classifier.")
    sol.require_whole_score()
    if sol.categories.task == "pairs" and not sol.data.y.any():
        raise ValueError("A ranking without y has no tube. Use plot.boundary or plot.surface.")
    if target not in range(count := sol.data.y.size // sol.data.N):
        raise ValueError(f"target must be a column of y, from 0 to {count - 1}, not {target!r}.")
    if plain and slacks:
        raise ValueError("plain=True leaves out the tube, which slacks= needs.")

    def column(values: Array) -> Array:
        return values[:, target] if values.shape[1:] == (count,) else values

    cloud, own = Cloud.of(sol), sol.predicted is not None
    callouts = Callouts.of(sol, cloud, labels, highlight)
    cloud = callouts.kept_in(cloud.bare() if plain else cloud)
    y, f = column(sol.data.y)[cloud.rows], column(sol.fitted)[cloud.rows]
    X = training_points(sol, X) if sol.n_features == 1 else None
    if X is not None and scores_anywhere(sol, X, {}):
        x = dense(X)[cloud.rows, 0]
        line = np.union1d(np.linspace(*padded(x, 0.02), 500), x)
        curve, name = column(sol.predict(line[:, None])), column_name(sol.data.columns, 0)
    elif truth is not None:
        raise ValueError(f"truth= needs one feature, but there are {sol.n_features}.")
    else:
        x, name = f if f.ndim == 1 else column(sol.f)[cloud.rows], "fitted value f(x)"
        line = curve = np.array(padded(x, 0.04))
        if sol.predicted is not None:
            order = np.argsort(x)
            line, curve = x[order], column(sol.predicted)[cloud.rows][order]

    # The losses of pairs, or of several targets together, have no tube in y.
    tubed = not (own or plain) and sol.categories.task == "regression" and count == 1
    canvas, level, style = Canvas(ax), sol.level * tubed, BOUNDARY.copy()
    style |= {"drawstyle": "steps-mid"} if sol.categories.task == "ranks" else {}
    canvas.line(line, curve, "prediction" if own else "f(x)", gid="f", zorder=2.8, **style)
    if level > 0:
        canvas.ax.fill_between(line, curve - level, curve + level, color=tint(ORANGE, 0.22), lw=0)
        canvas.ax.plot(line, np.add.outer(curve, [-level, level]), gid="tube", **EDGE)
        canvas.key("tube", f", f ± {level:.3g}", **EDGE)
    if truth is not None:
        canvas.line(line, np.ravel(truth(line[:, None])), "true function", **stroke(2))
    cloud.draw(canvas, x, y)
    if tubed:
        chosen, edge = cloud.with_slacks(slacks), y - np.sign(y - f) * sol.slack[cloud.rows]
        canvas.segments(np.c_[x, y][chosen], np.c_[x, edge][chosen], "slack", **SLACK)
    canvas.ax.set_xlim(min(line[0], padded(x, 0.02)[0]), max(line[-1], padded(x, 0.02)[1]))
    canvas.ax.set_ymargin(0.08)  # room for the rings
    callouts.draw(canvas, cloud, x, y)
    return canvas.finish(
        summary(sol, cloud), name, "y" if count == 1 else f"target {target}", legend
    )


def surface(
    sol: Solution,
    X: Any = None,
    *,
    features: Any = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """f over two features as a surface, with the support vectors.

    Parameters
    ----------
    X
        The training points, if they were too many for the solution to keep.
    features
        Two columns, by name or position. The others stay at their means.
    ax
        Axes made with ``projection="3d"``.
    """
    require_one_function(sol, "surface")
    if sol.n_features < 2 or sol.formulation.kernel.precomputed:
        raise ValueError("A surface needs two features. Use plot.tube or plot.boundary.")
    require_solid(ax, "A surface")
    X, cloud, data = training_points(sol, X), Cloud.of(sol), sol.data
    scene = Scene.sliced(sol.decision_function, X, cloud.rows, features, data.columns, data.weights)
    assert scene.cut is not None
    across, up = (padded(side, 0) for side in scene.points.T)
    x, y, f = Window(across, up, False).sample(scene.f, 49)

    canvas, support = Canvas(ax, "3d"), thinned(sol.support, 500)
    mesh = {"color": tint(BLUE, 0.35), "edgecolor": BLUE, "linewidth": 0.2, "alpha": 0.75}
    canvas.ax.plot_surface(*np.meshgrid(x, y), f, **mesh)
    heights = (data.y if data.task == "regression" else sol.fitted)[support]
    places = (*scene.cut.place(X[support]).T, heights)
    canvas.ax.plot(*places, **mark("solid", 4.5, "o", ORANGE) | {"zorder": 10})
    canvas.ax.plot(*places, gid="support", **ring(4.5, len(support)) | {"zorder": 10})
    canvas.key("f(x)", color=tint(BLUE, 0.45), linewidth=9)
    drawn = f" ({len(support)} drawn)" if len(support) < len(sol.support) else ""
    canvas.key("support vector", drawn, **ring(7.5))
    canvas.ax.locator_params(nbins=4)
    title = f"{heading(sol)}\n{support_count(sol)}{scene.cut.caveat}"
    return canvas.finish(title, *scene.names, legend)
