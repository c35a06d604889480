"""The classes' convex hulls, which are the dual's picture of a linear classifier."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmforms.arrays import Array
from svmforms.data import Data, read_data
from svmforms.errors import NotSeparableError, ParameterRangeError
from svmforms.formulations.hard_margin import HardMargin
from svmforms.formulations.nu_svc import NuSVC
from svmforms.kernels import Linear
from svmforms.plot.canvas import BOUNDARY, DASHES, INK, RED, STAR, Canvas, Style, colour
from svmforms.plot.cloud import CROWD, Cloud, signed_names
from svmforms.plot.contours import draw_level
from svmforms.plot.views import Window, along_normal, flat
from svmforms.solution import Solution
from svmforms.solution.points import training_points


def hulls(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    nu: float | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The classes' convex hulls with their closest points, or with a point that lies in both.

    With more than two features the hulls are projected on a plane that keeps their distance.

    Parameters
    ----------
    X, y, sample_weight
        The data. In their place, a solution of ``HardMargin`` or ``NuSVC`` with a linear kernel.
    nu
        Draw ν-SVC's reduced hulls, in which no point has a weight above 2/(νN).
    """
    if isinstance(X, Solution):
        data, nu = _data_of(X), getattr(X.formulation, "nu", None) if nu is None else nu
    else:
        data = read_data(X, y, sample_weight, "classification")
    data = data.subset(np.flatnonzero(data.weights))
    mixture, w = _nearest(data, nu)
    if w is not None and data.n > 2:
        P, names = along_normal(data.X, w), ("position along w", "principal direction across it")
    else:
        P, names = flat(data.X, data.columns)
    cloud = Cloud.labelled((data.y > 0) * 1, signed_names(data.classes))
    cloud = cloud if w is None else cloud.ringed(np.flatnonzero(mixture))
    window, canvas = Window.around(P), Canvas(ax)
    cloud.draw(canvas, *P[cloud.rows].T)

    kind, ends = "convex" if nu is None else "reduced", []
    for k, own in enumerate((data.y < 0, data.y > 0)):
        outline = _hull(P[own], np.ones(own.sum()))
        if nu is not None:
            canvas.path(outline, color=colour(k), linewidth=2, linestyle=":")
            outline = _hull(P[own], 2 * data.weights[own] / (nu * data.total_weight))
        canvas.ax.fill(*outline.T, color=colour(k), alpha=0.22, linewidth=0)
        style: Style = {"color": colour(k), "linewidth": 2.6, "linestyle": DASHES[k], "zorder": 4}
        style |= {"color": INK, "linewidth": 1.8} if len(P) > CROWD else {}  # or points hide it
        canvas.path(outline, f"{kind} hull of y = {'−+'[k]}1", gid="hull", **style)
        ends.append(mixture[own] @ P[own] / mixture[own].sum())
    if nu is not None:
        canvas.key("whole hulls", color=INK, linewidth=2, linestyle=":")
    if w is None:
        canvas.path(ends[0], "a point in both hulls", gid="witness", **STAR)
        verdict = "overlap,\nso " + ("no hyperplane separates them" if nu is None else "w = 0")
    else:
        between, middle = ends[1] - ends[0], np.mean(ends, axis=0)
        style = {"color": RED, "linewidth": 2.6, "marker": "D", "ms": 8, "mec": INK, "zorder": 6}
        canvas.path(ends, "closest points", gid="closest", **style)
        bisector = window.sample(lambda Q: (Q - middle) @ between, 2)
        draw_level(canvas, bisector, [0], BOUNDARY, "boundary")
        canvas.key("their bisector", **BOUNDARY)
        verdict = f"are {np.linalg.norm(between):.3g} apart"
    window.apply(canvas.ax)
    title = f"The {kind} hulls {verdict}" + ("" if nu is None else f" (ν = {nu:.3g})")
    return canvas.finish(title + cloud.note, *names, legend)


def _data_of(sol: Solution) -> Data:
    form = sol.formulation
    if not isinstance(form, HardMargin | NuSVC) or form.kernel != Linear() or not form.intercept:
        raise ValueError(
            f"Hulls explain HardMargin and NuSVC with b and no kernel, but this is {form!r}. "
            f"For the hulls of its points, call plot.hulls(X, y), with nu= for reduced hulls."
        )
    return replace(sol.data, X=training_points(sol, None))


def _nearest(data: Data, nu: float | None) -> tuple[Array, Array | None]:
    """Weights that give each hull's closest point, and w, which is None if the hulls meet."""
    arguments = (data.X, data.y, data.weights)
    if nu is not None:
        form = NuSVC(nu)
        try:
            sol = form.solve(*arguments)
            return sol.alpha, sol.w
        except ParameterRangeError as error:
            if nu > error.valid_range.high:
                raise
    # The hard margin's witness has the least greatest weight, so it is in these reduced hulls too.
    try:
        sol = HardMargin().solve(*arguments)
    except NotSeparableError as error:
        return error.witness.positive + error.witness.negative, None
    return sol.alpha, sol.w


def _hull(P: Array, caps: Array) -> Array:
    """The closed outline of {Σ μᵢpᵢ : Σμ = 1, 0 ≤ μ ≤ caps}, by quickhull on its extreme points."""
    origin, scale = P[0], np.ptp(P, axis=0)
    scale = np.where(scale > 0, scale, 1)
    P = (P - origin) / scale

    def extreme(direction: Array) -> Array:
        order = np.argsort(-P @ direction)
        return np.diff(np.minimum(np.cumsum(caps[order]), 1), prepend=0) @ P[order]

    def corners(start: Array, end: Array) -> list[Array]:
        outward = np.array([end[1] - start[1], start[0] - end[0]])
        far = extreme(outward)
        if (far - start) @ outward <= 1e-4 * np.linalg.norm(outward):  # a tenth of a pixel
            return [start]
        return corners(start, far) + corners(far, end)

    seeds = [extreme(np.array(direction)) for direction in ((1, 0), (0, 1), (-1, 0), (0, -1))]
    outline = [corner for k in range(4) for corner in corners(seeds[k], seeds[(k + 1) % 4])]
    return origin + scale * np.array([*outline, outline[0]])
