"""Points lifted to three features, where a plane does what took a curve."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from svmforms.arrays import Array, dense
from svmforms.plot.canvas import BOUNDARY, GREEN, Canvas, plain, require_solid, tint
from svmforms.plot.cloud import Cloud, require_one_function, summary
from svmforms.plot.contours import curves_at
from svmforms.plot.views import SUBSCRIPTS, Window, column_name, padded
from svmforms.solution import Solution
from svmforms.solution.points import training_points

ELEVATION = 10  # degrees
TILT = 0.14  # radians from edge on: enough to see the plane, and still which side a point is on


def lifted(
    sol: Solution,
    X: Any = None,
    *,
    names: Sequence[str] | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The points at their three features h(x), and the plane w·h + b = 0 that cuts them.

    With two inputs, the boundary of ``plot.boundary`` is lifted too. It lies in the plane.

    Parameters
    ----------
    sol
        The solution of a binary problem whose kernel is a ``FeatureMap`` with three features, or
        is linear in three columns.
    X
        The training points, if they were too many for the solution to keep.
    names
        The three features' names, for the axes.
    legend
        Whether to explain the marks.
    ax
        Axes made with ``projection="3d"``.

    Examples
    --------
    >>> bowl = sf.FeatureMap(lambda X: np.c_[X, (X**2).sum(axis=1)])
    >>> ax = plot.lifted(sf.CSVC(10, kernel=bowl).solve(*sf.datasets.circles()))
    """
    require_one_function(sol, "lifted")
    if sol.data.task != "classification" or sol.formulation.states_rule:
        raise ValueError("plot.lifted draws two classes that are told apart by the sign of f.")
    if "w" not in sol.variables or sol.w.shape != (3,):
        raise ValueError(
            "plot.lifted needs three explicit features. For two columns, solve with "
            "kernel=FeatureMap(lambda X: np.c_[X, (X**2).sum(axis=1)])."
        )
    if names is not None and np.shape(names) != (3,):
        raise ValueError(f"names must be a list of three, one for each axis, not {names!r}.")
    require_solid(ax, "plot.lifted")
    cloud, h = Cloud.of(sol), sol.formulation.kernel.features
    X = training_points(sol, X)[cloud.rows]
    H = dense(h(X))
    box = np.array([padded(feature) for feature in H.T])

    canvas = Canvas(ax, "3d")
    canvas.ax.computed_zorder = False  # or the whole plane would go in front of some points
    cloud.draw(canvas, H[:, 0], H[:, 1], z=H[:, 2])
    if len(corners := _section(box, sol.w, sol.b)):
        sheet = {"facecolor": GREEN, "edgecolor": GREEN, "alpha": 0.3, "linewidth": 2, "zorder": 1}
        canvas.ax.add_collection3d(Poly3DCollection([corners], gid="plane", **sheet))
        canvas.key("the plane f = 0", color=tint(GREEN, 0.3), linewidth=10)
    if sol.n_features == 2 and not sol.data.objects:
        # The window stops at the points, since h need not be defined beyond them.
        across, up = (padded(side, 0) for side in dense(X).T)
        for curve in curves_at(Window(across, up, False).sample(sol.decision_function, 120), [0]):
            real, raised = np.isfinite(curve[:, 0]), np.full((len(curve), 3), np.nan)
            raised[real] = dense(h(curve[real]))
            raised[((raised < box[:, 0]) | (raised > box[:, 1])).any(axis=1)] = np.nan
            canvas.ax.plot(*raised.T, gid="boundary", **BOUNDARY)
            canvas.key("the boundary, lifted", **BOUNDARY)

    canvas.ax.view_init(ELEVATION, _azimuth(sol.w * np.ptp(box, axis=1)))
    canvas.ax.set(xlim=box[0], ylim=box[1], zlim=box[2])
    canvas.ax.set_box_aspect((1, 1, 1), zoom=1.1)
    canvas.ax.locator_params(nbins=4)
    first, second, third = _names(sol, X, H) if names is None else names
    canvas.ax.set_zlabel(plain(third), **canvas.font(14))
    return canvas.finish(summary(sol, cloud), first, second, legend)


def _azimuth(normal: Array) -> float:
    """The angle from which to see a plane nearly edge on, without looking along an axis."""
    degrees, up = np.r_[-70:-19, -160:-109], np.radians(ELEVATION)
    turn = np.radians(degrees)
    sight = np.c_[np.cos(turn), np.sin(turn), np.full(len(degrees), np.tan(up))] * np.cos(up)
    return degrees[np.abs(np.abs(sight @ normal) - TILT * np.linalg.norm(normal)).argmin()]


def _names(sol: Solution, X: Any, H: Array) -> list[str]:
    """A feature that is just a column has the column's name."""
    kept = H.T[:0] if sol.data.objects else dense(X[:, :3]).T
    return [
        column_name(sol.data.columns, j)
        if j < len(kept) and np.array_equal(kept[j], H[:, j])
        else f"h{j + 1}(x)".translate(SUBSCRIPTS)
        for j in range(3)
    ]


def _section(box: Array, w: Array, b: float) -> Array:
    """The corners, in order, of the polygon in which the plane w·h + b = 0 cuts a box."""
    found = []
    for start, end in combinations(np.array(list(product(*box))), 2):
        here, there = start @ w + b, end @ w + b
        if np.count_nonzero(start != end) == 1 and (here < 0) != (there < 0):
            found.append(start + (end - start) * here / (here - there))
    if not found:
        return np.empty((0, 3))
    # Seen along the axis that is nearest the normal, the corners go round their mean.
    seen = np.delete(found - np.mean(found, axis=0), np.abs(w).argmax(), axis=1)
    return np.array(found)[np.argsort(np.arctan2(*seen.T))]
