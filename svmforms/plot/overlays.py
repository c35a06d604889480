"""Several functions over one set of points, with some of the points singled out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmforms.arrays import Array, Matrix, dense
from svmforms.plot.callouts import BARE, RINGED, write_beside
from svmforms.plot.canvas import BOUNDARY, EDGE, GREY, Canvas, Style
from svmforms.plot.cloud import Cloud, signed_names
from svmforms.plot.contours import draw_level
from svmforms.plot.grids import panels
from svmforms.plot.scenes import Scene
from svmforms.plot.views import Window, column_name, grid_steps, padded
from svmforms.solution import Solution

FAINT: Style = {"color": GREY, "linewidth": 3.5, "alpha": 0.55, "zorder": 1.5}
FRAME: Style = {"ls": "none", "marker": "D", "ms": 17, "mfc": "none", "mew": 2.4, "zorder": 6}

Field = Callable[[Array], Array]


def has_one_f(sol: Solution) -> bool:
    """Whether it is a plain two-class or regression model, which an ``Overlay`` can show."""
    plain = sol.fitted.ndim == 1 and not (sol.formulation.states_rule or sol.missing)
    return plain and sol.categories.task in ("classification", "regression")


@dataclass(frozen=True)
class Overlay:
    """A solution's points in a ``scene``, whose f is zero on the boundary or the regression curve.

    ``field`` gives that function for any solution. It is None in a view that only this one has.
    """

    sol: Solution
    cloud: Cloud
    scene: Scene
    field: Callable[[Solution], Field] | None

    @classmethod
    def of(cls, sol: Solution, X: Matrix, features: Any, kept: Any) -> Overlay:
        """The input space if it fits a page. The ``kept`` rows survive any thinning."""
        data, regression = sol.data, sol.data.task == "regression"
        groups = np.zeros(data.N, int) if regression else (data.y > 0).astype(int)
        cloud = Cloud.labelled(
            groups, [] if regression else signed_names(sol.classes), data.weights
        )
        cloud = replace(cloud, rows=np.union1d(cloud.rows, kept).astype(int))
        rows, located = cloud.rows, not (data.objects or sol.formulation.kernel.precomputed)
        if features is not None and (regression or not located or sol.n_features == 1):
            raise ValueError("features= is for a classifier of two or more columns. Leave it out.")

        if located and sol.n_features == 1:

            def along_x(other: Solution) -> Field:
                return lambda P: regression * P[:, 1] - other.decision_function(P[:, :1])

            points = np.c_[dense(X[rows]), regression * data.y[rows]]
            names = column_name(data.columns, 0), "y" * regression
            window = _window(points, np.r_[sol.fitted[rows], data.y[rows]] * regression, sol.level)
            return cls(sol, cloud, Scene(points, along_x(sol), names, window), along_x)
        if regression:
            points = np.c_[sol.fitted, data.y][rows]
            names, window = ("fitted value f(x)", "y"), _window(points, points.ravel(), sol.level)
            return cls(sol, cloud, Scene(points, lambda P: P[:, 1] - P[:, 0], names, window), None)
        scene = Scene.of(sol, X, rows, features, {} if located else None)
        scene = replace(scene, window=_roomy(scene.window))
        if (cut := scene.cut) is None:
            return cls(sol, cloud, scene, None)
        return cls(sol, cloud, scene, lambda other: cut.restrict(other.decision_function))

    def draw(self, canvas: Canvas, when: str = "") -> None:
        """The points, and the solution's boundary and margins, or its curve and tube."""
        sol, tube = self.sol, self.sol.data.task == "regression"
        self.cloud.draw(canvas, *self.scene.points.T)
        grid = self._sample(self.scene.f, sol)
        if np.ptp(grid[2]) and draw_level(canvas, grid, [0], BOUNDARY, "boundary"):
            canvas.key(self._name + when, **BOUNDARY)
        edges = [-sol.level, sol.level] if np.ptp(grid[2]) and sol.level > 0 else []
        if draw_level(canvas, grid, edges, EDGE, "margins"):
            canvas.key(("tube" if tube else "margins") + when, **EDGE)
        self.scene.window.apply(canvas.ax)
        if sol.n_features == 1 and self.field and not tube:
            canvas.ax.set_yticks([])

    def draw_other(self, canvas: Canvas, other: Solution, when: str, style: Style = FAINT) -> None:
        """Another solution's boundary or curve, if it has one in this view."""
        if self.field:
            grid = self._sample(self.field(other), other)
            if np.ptp(grid[2]) and draw_level(canvas, grid, [0], style, "other"):
                canvas.key(self._name + when, **style)

    def mark(self, canvas: Canvas, rows: Any, label: str, gid: str, **style: Any) -> None:
        """Frame some rows. No frame is round, since a ring means a support vector."""
        x, y = self.scene.points[np.isin(self.cloud.rows, rows)].T
        canvas.line(x, y, gid=gid, **(FRAME | style))
        small: Style = FRAME | style | {"ms": 12}
        canvas.key(label, **small)

    def name(self, canvas: Canvas, rows: Any, texts: list[str]) -> None:
        """Write beside some marked rows."""
        at, radii = np.searchsorted(self.cloud.rows, rows), np.full(len(self.cloud.rows), BARE)
        radii[at] = RINGED
        write_beside(canvas, self.scene.points, radii, at, texts)

    @property
    def caveat(self) -> str:
        """What a title must add."""
        flat = self.sol.data.task != "regression" and not np.ptp(self.sol.fitted)
        return self.scene.caveat + self.cloud.note + "\nf is constant: w = 0" * bool(flat)

    @property
    def _name(self) -> str:
        return "f(x)" if self.sol.data.task == "regression" else "boundary"

    def _sample(self, f: Field, sol: Solution) -> tuple[Array, Array, Array]:
        return self.scene.window.sample(f, grid_steps(len(sol.support)))


def _window(points: Array, heights: Array, level: float) -> Window:
    return _roomy(Window.around(points, False, y=(heights.min() - level, heights.max() + level)))


def _roomy(window: Window) -> Window:
    """With room for a frame and a name around the outermost points."""
    return replace(window, x=padded(np.array(window.x), 0.05), y=padded(np.array(window.y), 0.13))


def side_by_side(parts: Sequence[Callable[[Canvas], Any]], legend: bool, ax: Any) -> Array:
    """A panel for each part of one picture, with one legend."""
    if ax is not None and np.size(ax) != len(parts):
        raise ValueError(f"This picture has {len(parts)} panels, but ax holds {np.size(ax)} axes.")
    return panels(parts, lambda part, ax, legend: part(Canvas(ax)), legend=legend, ax=ax)
