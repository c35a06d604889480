"""One step of SMO: in the data, in its two multipliers, and in the objectives."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from svmforms.arrays import Array
from svmforms.plot.canvas import GREEN, GREY, INK, PINK, RED, STAR, Canvas, Style, stroke, tint
from svmforms.plot.cloud import require_result
from svmforms.plot.overlays import Overlay, side_by_side
from svmforms.plot.views import padded
from svmforms.teaching.smo_results import Step, number

FAR = 2.5  # times the box's size: an unclipped optimum further off than this is only pointed at


def smo_step(step: Step, *, features: Any = None, legend: bool = True, ax: Any = None) -> Array:
    """A step of SMO in three panels: the pair among the points, its box, and the gap so far.

    It returns the array of axes.

    Parameters
    ----------
    step
        One of the steps from ``teaching.smo(form, X, y)``.
    features
        Two columns, by name or position: draw their plane, with the others at their means. Without
        them, more than two features are drawn by the new f, and the old boundary is left out.
    legend
        Whether to add a legend, which the panels share.
    ax
        Three axes.
    """
    require_result(step, Step, "smo_step", "teaching.smo(form, X, y)[k]")
    view = Overlay.of(step.after.solution(), step.after.training.given.X, features, step.pair)
    parts = [partial(_points, step, view), partial(_box, step), partial(_objectives, step)]
    return side_by_side(parts, legend, ax)


def _points(step: Step, view: Overlay, canvas: Canvas) -> Axes:
    view.draw(canvas, " after")
    view.draw_other(canvas, step.before.solution(), " before")
    view.mark(canvas, step.pair, "the pair", "pair", mec=RED)
    i, j = step.pair
    view.name(canvas, [i, j], [f"i = {i}", f"j = {j}"])
    title = f"step {step.number}: rows {i} and {j}{view.caveat}"
    return canvas.finish(title, *view.scene.names, False)


def _box(step: Step, canvas: Canvas) -> Axes:
    start, end = (state.alpha[list(step.pair)] for state in (step.before, step.after))
    direction = np.array([-step.labels[0] * step.labels[1], 1])

    def on_line(*alpha_j: float) -> Array:
        return start + np.outer(np.subtract(alpha_j, start[1]), direction)

    # Caps that are far beyond the step, or infinite, would shrink it to a dot.
    used = max(*start, *end)
    size = min(max(step.caps), 5 * used) if max(step.caps) < np.inf else 1.4 * used
    size = size or min(*step.caps, 1.0)
    reach = np.clip(step.unclipped, start[1] - FAR * size, start[1] + FAR * size)
    peak, corner = on_line(reach), np.minimum(step.caps, 100 * size)
    limits = padded(np.r_[0, size, peak[0]], 0.14)

    box: Style = {"facecolor": tint(GREEN, 0.14), "edgecolor": GREEN, "linewidth": 1.5}
    canvas.ax.add_patch(Rectangle((0, 0), corner[0], corner[1], gid="box", **box))
    canvas.key("the box of α", color=tint(GREEN, 0.25), linewidth=10)
    canvas.path(on_line(*limits), "Σαy = 0", gid="line", color=INK, linewidth=1.2, linestyle=":")
    ends = on_line(step.L, min(step.H, 100 * size))
    canvas.path(ends, "from L to H", gid="segment", color=GREEN, linewidth=4)
    if step.unclipped != step.clipped and not np.allclose(peak[0], end, 1e-12, 0):
        canvas.arrow(peak[0], end, "clipping", shade=PINK)
    dot = {"linestyle": "none", "marker": "o", "ms": 12, "mew": 1.8, "mec": INK, "zorder": 8}
    canvas.path(start, "α before", gid="before", mfc="white", **dot)
    if reach == step.unclipped:
        canvas.path(peak, "unclipped optimum", gid="unclipped", **(STAR | {"ms": 24}))
    canvas.path(end, "α after", gid="after", **(dot | {"mfc": RED, "ms": 8}))
    canvas.ax.set(xlim=limits, ylim=limits, aspect="equal")

    moved = f"αⱼ: {number(start[1])} → {number(step.unclipped)}"
    if not step.L <= step.unclipped <= step.H:
        moved += f", clipped to {number(step.clipped)}"
    title = f"η = {number(step.eta)}, L = {number(step.L)}, H = {number(step.H)}\n{moved}"
    return canvas.finish(title, f"αᵢ (row {step.pair[0]})", f"αⱼ (row {step.pair[1]})", False)


def _objectives(step: Step, canvas: Canvas) -> Axes:
    (primal, dual), steps = step.objectives.T, np.arange(step.number + 1)
    # The first primal bounds can be so loose that they would flatten all the rest.
    hard = np.isinf(step.caps).any()
    top = 3 * dual.max() if hard else min(primal.max(), 3 * primal.min())
    low, high = padded(np.r_[dual, top])
    shade = tint(GREY, 0.2)
    canvas.ax.fill_between(steps, dual, np.minimum(primal, 1e3 * high), color=shade, linewidth=0)
    dots = {"marker": "o", "ms": 6, "markevery": 1 if step.number < 40 else [-1]}
    canvas.line(steps, primal, "primal objective", gid="primal", **stroke(0), **dots)
    canvas.line(steps, dual, "dual objective", gid="dual", **stroke(1), **dots)
    canvas.key("the gap", color=shade, linewidth=10)
    canvas.ax.set_ylim(low, high)
    canvas.ax.locator_params(axis="x", integer=True)
    title = f"primal {number(primal[-1])}, dual {number(dual[-1])}"
    return canvas.finish(
        f"{title}\nrelative gap {number(step.after.gap)}", "step", "objective", False
    )
