"""The choice of a plane on which to show a classifier."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from svmforms.arrays import Array, Matrix, dense
from svmforms.kernels import Linear
from svmforms.plot.canvas import HALO, Canvas, Style, stroke
from svmforms.plot.contours import draw_level
from svmforms.plot.views import (
    Slice,
    Window,
    column_name,
    column_numbers,
    grid_steps,
    principal,
)
from svmforms.solution import Solution


@dataclass(frozen=True)
class Scene:
    """Points on a plane, and f over that plane.

    Attributes
    ----------
    step
        Where f is linear on the plane: the shortest move that raises it by 1.
    cut
        Where the plane is a slice of the input space: that slice.
    """

    points: Array
    f: Callable[[Array], Array]
    names: tuple[str, str]
    window: Window
    step: Array | None = None
    cut: Slice | None = None

    @classmethod
    def of(
        cls, sol: Solution, X: Matrix, rows: Array, features: Any, extra: Mapping[str, Any] | None
    ) -> Scene:
        """The input space if it is a plane. Otherwise a view with each point at its true f.

        ``extra`` is what the score needs besides a point, or None if there is no such thing.
        """
        n, columns, f = sol.n_features, sol.data.columns, sol.fitted[rows]
        linear, score = _is_hyperplane(sol, X), "f(x)" if sol.predicted is None else "score"
        if extra is None and features is not None:
            raise ValueError(
                "features= needs a score at every point of their plane. If the rule reads extra "
                "arrays, pass one value of each, such as task=1."
            )
        if extra is not None and (features is not None or n == 2):
            step = sol.w / (sol.w @ sol.w) if linear and n == 2 else None
            f_at = partial(sol.decision_function, **extra)
            return cls.sliced(f_at, X, rows, features, columns, sol.data.weights, step)
        if n == 1 and not sol.data.objects:
            points = np.c_[dense(X[rows]), f]
            window = Window.around(points, False, y=(-sol.level, sol.level))
            names = (column_name(columns, 0), score)
            return cls(points, lambda P: P[:, 1], names, window, np.array([0.0, 1.0]))
        if linear:
            scale = float(np.linalg.norm(sol.w))
            across = principal(X[rows], 1, sol.w / scale)
            names = ("signed distance from the boundary", "principal direction along it")
        elif sol.data.objects:
            scale, across, names = 1.0, rows, (score, "row")
        else:
            scale, across = 1.0, principal(X[rows], 1)
            names = (score, "first principal component")
        points = np.c_[f / scale, across]
        window = Window.around(points, linear, x=(-sol.level / scale, sol.level / scale))
        return cls(points, lambda P: scale * P[:, 0], names, window, np.array([1 / scale, 0]))

    @classmethod
    def sliced(
        cls,
        f: Callable[[Array], Array],
        X: Matrix,
        rows: Array,
        features: Any,
        columns: Any,
        weights: Array | None = None,
        step: Array | None = None,
    ) -> Scene:
        """The plane of two features, through the mean of the others."""
        varied = [0, 1] if features is None else column_numbers(features, columns, X.shape[1], 2)
        cut = Slice.of(X, varied, weights)
        points = cut.place(X[rows])
        names = (column_name(columns, varied[0]), column_name(columns, varied[1]))
        step = None if step is None else step[varied]
        return cls(points, cut.restrict(f), names, Window.around(points), step, cut)

    @property
    def caveat(self) -> str:
        """What a title must add, so that the picture does not mislead."""
        if self.cut is None:
            return ""
        return self.cut.caveat + ("" if self.window.to_scale else "\nthe axes' scales differ")

    def draw_others(self, canvas: Canvas, others: Mapping[str, Any], columns: Any) -> None:
        """Draw the zero contour of each other classifier."""
        for k, (name, other) in enumerate(others.items()):
            assert self.cut is not None
            grid = self.window.sample(
                self.cut.restrict(_as_function(other, columns)), grid_steps(0)
            )
            style: Style = stroke(k + 2) | {"linewidth": 2.8}
            draw_level(canvas, grid, [0], style | {"path_effects": HALO, "zorder": 1.95}, "other")
            canvas.key(str(name), **style)


def _is_hyperplane(sol: Solution, X: Matrix) -> bool:
    """Whether f = w·x + b on the training points. With a linear kernel f may still be a sphere."""
    if sol.formulation.kernel != Linear() or "w" not in sol.variables or not sol.w.any():
        return False
    return bool(np.ptp(X @ sol.w - sol.fitted) <= 1e-4 * np.abs(sol.fitted).max())


def require_straight(slacks: bool | None, straight: bool) -> None:
    """Raise if slacks were asked for where no segment has their length."""
    if slacks and not straight:
        raise ValueError("slacks=True needs straight margins. plot.kkt shows any model's slacks.")


def require_plane(others: Mapping[str, Any] | None, cut: Slice | None) -> None:
    """Raise if other boundaries were asked for in a view that only this solution has."""
    if others and cut is None:
        raise ValueError(
            "Other boundaries can be drawn only on a plane of the input space. Choose one with "
            "features=(i, j)."
        )


def _as_function(other: Any, columns: Any) -> Callable[[Array], Array]:
    """The f of a solution, a scikit-learn classifier, a pair (w, b) or a function.

    A model that knows its columns' names is given them by name, where the plot's have names too.
    """
    if isinstance(other, tuple):
        w, b = other
        return lambda X: X @ np.ravel(w) + b
    if isinstance(other, Solution):
        other.require_whole_score()
    f = getattr(other, "decision_function", None) or (
        other if callable(other) else lambda X: 2.0 * (other.predict(X) == other.classes_[-1]) - 1
    )
    own = getattr(
        other, "feature_names_in_", getattr(getattr(other, "data", None), "columns", None)
    )
    if own is None:
        return f
    import pandas as pd

    names = list(own if columns is None else columns)
    return lambda X: f(pd.DataFrame(X, columns=names).filter(list(own)))
