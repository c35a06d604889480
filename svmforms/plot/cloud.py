"""The training points: which of them to show, and how class and category are marked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.multiclass import MulticlassSolution
from svmforms.plot.canvas import GREY, INK, Canvas, Style, colour, described, marker
from svmforms.plot.marks import legend_mark, mark, mark_size, ring
from svmforms.solution import Solution
from svmforms.solution.views import other_support

MOST_SHOWN = 1000  # more points than this only hide each other
BUSY = 60  # past this many points they go behind the lines
CROWD = 300  # past this many points they fade
MOST_KEPT = 300  # support vectors that are all drawn, however many the other points are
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


def multipliers(sol: Solution) -> tuple[Array, str]:
    """Each point's multiplier, and its name."""
    if np.shape(sol.multipliers.get("alpha", ())) != (sol.data.N,):
        return pulls(sol), "coefficient"
    if "alpha_star" in sol.multipliers:
        return sol.alpha_star - sol.alpha, "α* − α"
    return sol.alpha, "α"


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
    count = f"\n{support_count(sol)}" if cloud.categories else ""  # only if they are ringed
    return heading(sol) + count + cloud.note


def thinned(rows: Array, most: int = MOST_SHOWN) -> Array:
    """The rows, or a fixed random sample of them."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


@dataclass(frozen=True)
class Cloud:
    """Points by group, which sets colour and shape, and by category, which sets the mark.

    Attributes
    ----------
    groups, names
        Each point's class as a number, and each class's legend entry.
    categories
        For each mark in use, its legend entry and its rows.
    used, rows
        The rows with a positive weight, and those of them that are drawn.
    support
        The rows that are ringed, as support vectors.
    """

    groups: Array
    names: Sequence[str]
    categories: dict[str, tuple[str, Array]]
    used: Array
    rows: Array
    support: Array = field(default_factory=lambda: np.empty(0, dtype=int))

    @classmethod
    def of(cls, sol: Solution) -> Cloud:
        """A Solution's points."""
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
        if "misclassified" in categories:
            categories["misclassified"] = ("misclassified", categories["misclassified"][1])
        rows = np.union1d(thinned(used), thinned(categories["margin"][1], 100))
        return cls(groups, names, categories, used, rows).ringed(sol.support)

    @classmethod
    def labelled(cls, groups: Array, names: Sequence[str], weights: Array | None = None) -> Cloud:
        """Points that have classes, but no margin. A rare class survives thinning."""
        used = np.arange(len(groups)) if weights is None else np.flatnonzero(weights)
        rare = [used[groups[used] == k][:10] for k in range(len(names))]
        return cls(
            groups, names, {}, used, np.union1d(thinned(used), np.concatenate([used[:1], *rare]))
        )

    def ringed(self, support: Array) -> Cloud:
        """With these support vectors. If they are few they survive thinning, since they fix f."""
        rows = np.union1d(self.rows, support) if len(support) <= MOST_KEPT else self.rows
        return replace(self, rows=rows, support=support)

    def bare(self) -> Cloud:
        """The same points, marked by their classes alone."""
        weights = np.isin(np.arange(len(self.groups)), self.used)
        return self.labelled(self.groups, self.names, weights)

    @property
    def note(self) -> str:
        """What a title must add if some points, or some support vectors, are not drawn."""
        rings = np.isin(self.support, self.rows)
        if len(self.rows) == len(self.used) and rings.all():
            return ""
        ringed = f", {rings.sum():,} of them ringed" if len(rings) else ""
        return f"\n{len(self.rows):,} points are drawn{ringed}"

    def among(self, category: str) -> Array:
        """Which of the drawn rows are in a category."""
        return np.isin(self.rows, self._members(category))

    def _members(self, category: str) -> Array:
        return self.categories[category][1] if category in self.categories else self.rows[:0]

    def with_slacks(self, wanted: bool | None) -> Array:
        """Which of the drawn rows get their slack drawn. By default all do, if they are few."""
        violating = self.among("violating")
        return violating & (violating.sum() <= MOST_SLACKS if wanted is None else wanted)

    def draw(
        self, canvas: Canvas, x: Array, y: Array, name_classes: bool = True, z: Array | None = None
    ) -> None:
        """Draw ``rows`` at (x, y), or on 3-D axes at (x, y, z), and explain every mark."""
        inside, on_margin, violating = map(self.among, ("inside", "margin", "violating"))
        ringed, place = np.isin(self.rows, self.support), np.array([x, y] + [z] * (z is not None))
        size = mark_size(canvas, len(self.rows))

        def put(which: Array, gid: str, style: Style) -> None:
            if len(self.rows) > BUSY:
                style["zorder"] = 1.6 + style["zorder"] / 20
            if len(self.rows) > CROWD and gid != "margin":
                style["alpha"] = 0.8
            if which.any():
                canvas.ax.plot(*place[:, which], gid=gid, **style)

        for k in range(max(len(self.names), 1)):
            own, shape, shade = self.groups[self.rows] == k, marker(k), colour(k)
            put(own & inside, "inside", mark("inside", size, shape, shade))
            put(own & violating, "violating", mark("violating", size, shape, shade))
            put(own & ~inside & ~violating, "points", mark("solid", size, shape, shade))
            put(own & on_margin, "margin", mark("margin", size, shape))
            if self.names and name_classes:
                canvas.key(self.names[k], **mark("solid", 9, shape, shade))
        put(self.among("misclassified"), "misclassified", mark("misclassified", size))
        put(ringed, "support", ring(size, ringed.sum(), self._ring_colour))
        self._explain(canvas)

    @property
    def _ring_colour(self) -> str:
        """Without classes, colour is free to tell the rings from the black curve of f."""
        return INK if self.names else colour(0)

    def _explain(self, canvas: Canvas) -> None:
        """The legend counts each point once, so a misclassified one leaves its other category."""
        if len(self.support):
            canvas.key("support vector", **ring(7.5, 1, self._ring_colour))
        wrong = self._members("misclassified")
        for name, (meaning, rows) in self.categories.items():
            count = len(rows) - (0 if name == "misclassified" else np.isin(rows, wrong).sum())
            detail = ",\nnot misclassified" * bool(count < len(rows)) + f" ({count:,})"
            if count:
                canvas.key(meaning, detail, **legend_mark(name, GREY if self.names else colour(0)))


def signed_names(classes: Array | None) -> list[str]:
    """The two classes' legend entries, which say which is +1."""
    if classes is None or classes.tolist() == [-1, 1]:
        return ["class −1", "class +1"]
    return [f"{classes[0]} (y = −1)", f"{classes[1]} (y = +1)"]


def class_names(classes: Any) -> list[str]:
    """Any number of classes' legend entries."""
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} different values, but a picture can tell only {MOST_CLASSES} "
            f"classes apart."
        )
    return [f"class {name}" for name in classes]
