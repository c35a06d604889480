"""The training points: which of them to show, and how class and category are marked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.multiclass import MulticlassSolution
from svmforms.plot.canvas import GREY, INK, Canvas, colour, described, marker, tint
from svmforms.solution import Solution
from svmforms.solution.views import other_support

MOST_SHOWN = 1000  # more points than this only hide each other
CROWD = 300  # past this many points they fade, and go behind the lines
MOST_SLACKS = 60  # more segments than this paint the margin over
MOST_NUMBERED = 20  # whole numbers in y that are still taken for classes
MOST_CLASSES = 110  # as many as there are pairs of a colour and a shape


def require_result(result: Any, kinds: Any, function: str, source: str) -> None:
    """Raise unless ``result`` is of a kind that ``function`` draws."""
    if not isinstance(result, kinds):
        raise TypeError(
            f"plot.{function} draws the result of {source}, but it was given a "
            f"{type(result).__name__}."
        )


def require_solution(sol: Any, function: str) -> None:
    """Raise unless ``sol`` is the Solution of one problem."""
    several = isinstance(sol, MulticlassSolution)
    source = (
        f"one binary problem, such as sol[{sol.keys()[0]!r}]" if several else "form.solve(X, y)"
    )
    require_result(sol, Solution, function, source)


def require_one_function(sol: Any, function: str) -> None:
    """Raise unless ``sol`` is a Solution with a single f."""
    require_solution(sol, function)
    if sol.fitted.ndim > 1:
        raise ValueError(f"plot.{function} draws one f, but this solution has several.")
    sol.require_whole_score()


def task_of(sol: Any) -> str | None:
    """A Solution's task, or None for anything else."""
    return sol.data.task if isinstance(sol, Solution) else None


def pulls(sol: Solution) -> Array:
    """Each point's coefficient in f, signed towards its own class: α, up to a constant factor."""
    if sol.data.task == "multiclass":
        return sol.dual_coef[np.arange(sol.data.N), sol.data.y]
    return sol.dual_coef * (sol.data.y if sol.data.task == "classification" else 1)


def is_quantity(values: Array) -> bool:
    """Whether y's distinct values look like a regression's: fractions, or many numbers."""
    numeric = values.dtype.kind in "iuf" and len(values) > 2
    return numeric and (len(values) > MOST_NUMBERED or bool((values % 1).any()))


def heading(sol: Any) -> str:
    """The formulation, with a warning if its solution is unproved."""
    return described(sol.formulation) + ("" if sol.certified else ": NOT certified")


def support_count(sol: Any) -> str:
    """How many of the points are support vectors, in words."""
    rows = np.count_nonzero(sol.data.weights)
    return f"{len(sol.support):,} support vectors of {rows:,}{other_support(sol)[1]}"


def summary(sol: Any, cloud: Cloud) -> str:
    """The title of a picture of a Solution's points."""
    return f"{heading(sol)}\n{support_count(sol)}{cloud.note}"


def thinned(rows: Array, most: int = MOST_SHOWN) -> Array:
    """The rows, or a fixed random sample of them."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


@dataclass(frozen=True)
class Cloud:
    """Points by group, which sets colour and shape, and by category, which sets the outline.

    Attributes
    ----------
    groups, names
        Each point's class as a number, and each class's legend entry.
    categories
        For each outline in use, its legend entry and its rows.
    used, rows
        The rows with a positive weight, and those of them that are drawn.
    """

    groups: Array
    names: Sequence[str]
    categories: dict[str, tuple[str, Array]]
    used: Array
    rows: Array

    @classmethod
    def of(cls, sol: Solution) -> Cloud:
        """A Solution's points. The few on the edge survive thinning, since they fix f."""
        used, names = np.flatnonzero(sol.data.weights), []
        groups = np.zeros(sol.data.N, dtype=int)
        if sol.data.task == "classification":
            groups, names = (sol.data.y > 0).astype(int), signed_names(sol.classes)
        elif sol.data.task == "multiclass":
            groups, names = sol.data.y, class_names(sol.classes)
        elif sol.categories.task == "ranks":
            ranks, groups = np.unique(sol.data.y, return_inverse=True)
            names = [f"rank {rank:g}" for rank in ranks]
        categories = {
            name: (meaning, np.intersect1d(getattr(sol.categories, name), used))
            for name, meaning in sol.categories.meanings.items()
            if name != "degenerate"
        }
        rows = np.union1d(thinned(used), thinned(categories["margin"][1], 100))
        return cls(groups, names, categories, used, rows)

    @classmethod
    def labelled(cls, groups: Array, names: Sequence[str], weights: Array | None = None) -> Cloud:
        """Points that have classes, but no margin. A rare class survives thinning."""
        used = np.arange(len(groups)) if weights is None else np.flatnonzero(weights)
        rare = [used[groups[used] == k][:10] for k in range(len(names))]
        return cls(
            groups, names, {}, used, np.union1d(thinned(used), np.concatenate([used[:1], *rare]))
        )

    @property
    def note(self) -> str:
        """What a title must add if the points were thinned."""
        return f"\n{len(self.rows):,} points are drawn" if len(self.rows) < len(self.used) else ""

    def among(self, category: str) -> Array:
        """Which of the drawn rows are in a category."""
        return np.isin(self.rows, self.categories.get(category, ("", []))[1])

    def with_slacks(self, wanted: bool | None) -> Array:
        """Which of the drawn rows get their slack drawn. By default all do, if they are few."""
        violating = self.among("violating")
        return violating & (violating.sum() <= MOST_SLACKS if wanted is None else wanted)

    def draw(self, canvas: Canvas, x: Array, y: Array, name_classes: bool = True) -> None:
        """Draw ``rows`` at (x, y), and explain every mark in the legend."""
        size, crowded = _size(canvas, len(self.rows)), len(self.rows) > CROWD
        inside, violating = self.among("inside"), self.among("violating")

        def put(which: Array, gid: str, style: dict[str, Any]) -> None:
            if crowded and gid != "margin":
                style |= {"alpha": 0.8, "zorder": 1.6 + style["zorder"] / 20}
            if which.any():
                canvas.line(x[which], y[which], gid=gid, **style)

        for k in range(max(len(self.names), 1)):
            own, shape, shade = self.groups[self.rows] == k, marker(k), colour(k)
            put(own & inside, "inside", _style("inside", size, shape, shade))
            put(own & violating, "violating", _style("violating", size, shape, shade))
            put(own & ~inside & ~violating, "points", _style("solid", size, shape, shade))
            if self.names and name_classes:
                canvas.key(self.names[k], **_style("solid", 9, shape, shade))
        put(self.among("misclassified"), "misclassified", _style("misclassified", size))
        edge = self.among("margin")  # a few rings stay large in any crowd
        put(edge, "margin", _style("margin", max(size, 0.7 * _size(canvas, edge.sum() * 4 + 1))))

        shade = GREY if self.names else colour(0)
        for name, (meaning, rows) in self.categories.items():
            if len(rows):
                canvas.key(meaning, f" ({len(rows):,})", **_style(name, 7, "o", shade))


def signed_names(classes: Array | None) -> list[str]:
    """The two classes' legend entries, which say which is +1."""
    if classes is None or classes.tolist() == [-1, 1]:
        return ["class −1", "class +1"]
    return [f"{classes[0]} (y = −1)", f"{classes[1]} (y = +1)"]


def _size(canvas: Canvas, count: int) -> float:
    """A marker's width in points, which shrinks as there are more of them."""
    return float(np.clip(75 / count**0.43, 4.2, 9)) * (1 if canvas.own else 0.8)


def _style(name: str, size: float, shape: str = "o", shade: str = INK) -> dict[str, Any]:
    """Pale if safe, ringed on the edge, outlined past it, and crossed if wrong."""
    base = {"linestyle": "none", "marker": shape, "ms": size, "mew": size / 7, "zorder": 3}
    styles: dict[str, dict[str, Any]] = {
        "solid": {"mfc": shade, "mec": shade},
        "inside": {"mfc": tint(shade, 0.25), "mec": shade, "ms": 0.75 * size, "zorder": 2.5},
        "violating": {"mfc": shade, "mec": INK},
        "margin": {"marker": "o", "mfc": "none", "mec": INK, "ms": 1.9 * size, "zorder": 5},
        "misclassified": {"marker": "x", "mec": INK, "ms": 1.6 * size, "zorder": 4},
    }
    return base | styles[name]


def class_names(classes: Any) -> list[str]:
    """Any number of classes' legend entries."""
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} different values, but a picture can tell only {MOST_CLASSES} "
            f"classes apart."
        )
    return [f"class {name}" for name in classes]
