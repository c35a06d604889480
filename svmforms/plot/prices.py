"""A multiplier as the slope of the optimal value."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmforms.arrays import Array
from svmforms.plot.canvas import GREEN, GREY, GUIDE, PINK, RED, Canvas, Style, stroke
from svmforms.plot.cloud import heading, require_result
from svmforms.plot.overlays import Overlay, has_one_f, side_by_side
from svmforms.solution.points import training_points
from svmforms.teaching.prices import Price


def price(
    result: Price, X: Any = None, *, features: Any = None, legend: bool = True, ax: Any = None
) -> Array:
    """The optimal value against δ with its tangent, and the boundary at δ = 0 and at each end.

    It returns the array of axes. Only two classes or one target have the second panel.

    Parameters
    ----------
    result
        What ``teaching.price(form, X, y, row)`` gave.
    X
        The training points, if they were too many for the solution to keep.
    features
        Two columns, by name or position: draw their plane, with the others at their means. Without
        them, more than two features are drawn by f at δ = 0, and the other boundaries are left out.
    legend
        Whether to add a legend, which the panels share.
    ax
        One axes for each panel.
    """
    require_result(result, Price, "price", "teaching.price(form, X, y, row)")
    sol, parts = result.solution, [partial(_values, result)]
    if has_one_f(sol):
        rows = np.ravel(result.row)[:1].tolist() if result.by_point else []
        view = Overlay.of(sol, training_points(sol, X), features, rows)
        parts.append(partial(_points, result, view, rows))
    return side_by_side(parts, legend, ax)


def _values(result: Price, canvas: Canvas) -> Axes:
    deltas, start = result.deltas, result.solution.primal_objective
    ends = np.array([min(deltas[0], 0), max(deltas[-1], 0)])
    canvas.ax.axvline(0, **GUIDE)
    canvas.line(deltas, result.values, "optimal value", gid="values", marker="o", **stroke(0))
    tangent = stroke(1) | {"color": RED}
    canvas.line(
        ends, start + result.slope * ends, "predicted by the multiplier", gid="tangent", **tangent
    )
    if len(lost := deltas[np.isinf(result.values)]):
        marks: Style = {"linestyle": "none", "marker": "x", "ms": 9, "mew": 2, "color": GREY}
        canvas.ax.plot(
            lost,
            0 * lost + 0.95,
            transform=canvas.ax.get_xaxis_transform(),
            gid="infeasible",
            **marks,
        )
        canvas.key("infeasible", **marks)
    title = f"{heading(result.solution)}\n{result.label} = {result.multiplier:.4g}"
    if result.kink:
        title += "\na kink: slopes {:.3g} and {:.3g}".format(*result.slopes)
    return canvas.finish(title, "δ, by which the constraint is tightened", "optimal value", False)


def _points(result: Price, view: Overlay, rows: list[int], canvas: Canvas) -> Axes:
    view.draw(canvas, " at δ = 0")
    solved = [(d, sol) for d, sol in zip(result.deltas, result.solutions, strict=True) if d and sol]
    ends = [each for each in solved[:1] if each[0] < 0] + [
        each for each in solved[-1:] if each[0] > 0
    ]
    for delta, sol in ends:
        style = stroke(2) | {"color": GREEN} if delta > 0 else stroke(3) | {"color": PINK}
        view.draw_other(
            canvas, sol, f" at δ = {delta:.3g}".replace(" -", " −"), style | {"zorder": 2.2}
        )
    if rows:
        view.mark(canvas, rows, f"row {rows[0]}", "row", mec=RED)
    title = f"the constraint of row {rows[0]} moves" if rows else f"{result.constraint} moves"
    return canvas.finish(title + view.caveat, *view.scene.names, False)
