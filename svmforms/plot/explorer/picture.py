"""The explorer's figure: the points and f on the left, and the multipliers on the right."""

from __future__ import annotations

import io
import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from svmforms.arrays import Array
from svmforms.errors import NotSeparableError, ParameterRangeError
from svmforms.formulations.nu_svc import NuSVC
from svmforms.kernels import Linear
from svmforms.plot.canvas import STAR, Canvas, add_legend, keys_of, plain
from svmforms.plot.convex import hulls
from svmforms.plot.explorer import sketches
from svmforms.plot.explorer.points import Points
from svmforms.plot.explorer.readings import multipliers
from svmforms.plot.grids import picture
from svmforms.plot.views import Window, column_name

PRIMAL, DUAL = (0.29, 0.125, 0.37, 0.735), (0.74, 0.125, 0.228, 0.735)  # as shares of the figure
NOTHING = "No solution with these settings"


class Picture:
    """One figure that is drawn again and again, since new axes are slow to make.

    Attributes
    ----------
    places
        Where each point is drawn, or None if the axes are not those of the features.
    free
        How many of a place's two coordinates can be edited.
    """

    def __init__(self) -> None:
        self.figure = Figure(figsize=(9, 3.5), dpi=100)
        self.figure.set_layout_engine("none")  # any engine would double the time
        self.primal, self.dual = self.figure.add_axes(PRIMAL), self.figure.add_axes(DUAL)
        self.places: Array | None = None
        self.free = 0
        self._explained: list[Any] = []

    def show(self, points: Points, sol: Any, still: bool) -> None:
        """Draw a solution. With ``still`` the axes keep their limits, as a drag needs."""
        window, canvas = self._clear(), Canvas(self.primal)
        heights = np.zeros(points.N)
        if points.n == 2 and sol.data.task == "regression" and not sol.data.extra:
            sketches.heat_map(canvas, points, sol)
        elif points.n == 1 and sol.data.task == "multiclass" and not sol.data.extra:
            sketches.number_line(canvas, points, sol)
        else:
            picture(sol, X=points.X, legend=False, ax=self.primal)
            if points.n == 1 and sol.data.task != "multiclass":
                heights = points.labels if sol.data.task == "regression" else sol.fitted
        name, values = multipliers(sol)
        sketches.stems(Canvas(self.dual), points, name, values)
        sketches.cap(self.dual, sol, values)
        self._finish(points, heights, window if still else None, "Primal", "Dual")

    def show_failure(self, points: Points, form: Any, error: BaseException, still: bool) -> None:
        """Draw the points alone, or with the hulls that are to blame."""
        window, canvas = self._clear(), Canvas(self.primal)
        linear = form is not None and form.kernel == Linear() and getattr(form, "intercept", False)
        witness = error.witness if isinstance(error, NotSeparableError) else None
        least = error.valid_range.low if isinstance(error, ParameterRangeError) else 0
        reduced = type(form) is NuSVC and form.nu <= least  # then the reduced hulls overlap
        binary = len(np.unique(points.labels)) == 2
        if linear and binary and (witness or reduced):
            nu = form.nu if reduced else None
            hulls(points.X, points.y, points.weights, nu=nu, legend=False, ax=self.primal)
        else:
            sketches.bare(canvas, points, NOTHING)
            if linear and witness and witness.point is not None and points.n <= 2:
                star = np.append(witness.point, 0)[:2]
                canvas.path(star, "a point in both hulls", gid="witness", **STAR)
        self.dual.set_visible(bool(witness) and binary)
        if witness and binary:
            sketches.stems(Canvas(self.dual), points, "weight", witness.positive + witness.negative)
        heights = points.labels if points.quantity else np.zeros(points.N)
        titles = "Primal: no solution", "Common point's weights"
        self._finish(points, heights, window if still else None, *titles)

    @property
    def starred(self) -> bool:
        """Whether a point in both hulls is drawn."""
        return any(line.get_gid() == "witness" for line in self.primal.lines)

    def png(self) -> bytes:
        """The figure as an image."""
        image = io.BytesIO()
        whole = self.figure.bbox_inches  # a style that crops would shift the points from the marks
        quick = {"compress_level": 1}
        self.figure.savefig(image, format="png", dpi=100, bbox_inches=whole, pil_kwargs=quick)
        return image.getvalue()

    def frame(self) -> dict[str, list[float]]:
        """The primal's axes: left, bottom, width and height in the figure, and their limits."""
        ax = self.primal
        parts = {"box": ax.get_position().bounds, "x": ax.get_xlim(), "y": ax.get_ylim()}
        return {name: [*map(float, numbers)] for name, numbers in parts.items()}

    def _clear(self) -> Window:
        """Empty both axes, and return the window that the primal had."""
        ax = self.primal
        window = Window(ax.get_xlim(), ax.get_ylim(), ax.get_aspect() == 1)
        for ax in self.figure.axes:
            for artist in (*ax.lines, *ax.collections, *ax.patches, *ax.texts, *ax.images):
                artist.remove()
            ax.relim()
            ax.set(aspect="auto", autoscale_on=True, visible=True)
            ax.yaxis.set_inverted(False)
            ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5], integer=ax is self.dual))
            ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
            ax.yaxis.set_major_formatter(ScalarFormatter())
        self.primal.set_position((0, 0, 1, 1))  # its title will span the figure, so must not wrap
        return window

    def _finish(self, points: Points, heights: Array, window: Window | None, *titles: str) -> None:
        heading = self.primal.get_title().replace(",\n", ", ").replace("\n", "; ")
        self.figure.suptitle(heading, y=0.99, fontsize=11)
        self.primal.set_position(PRIMAL)
        for ax, title in zip(self.figure.axes, titles, strict=True):
            ax.set_title(title, y=1, fontsize=11, weight="bold")  # a given y saves measuring labels
        if window:
            window.apply(self.primal)
        self.places = None
        names = [self.primal.get_xlabel(), self.primal.get_ylabel()]
        if not names[1]:  # points of one feature have no height
            self.primal.set_yticks([])
        if points.editable and all(
            names[j] == plain(column_name(points.columns, j)) for j in range(points.n)
        ):
            self.places = np.column_stack([points.matrix, heights])[:, :2]
            self.free = 2 if heights is points.labels and points.quantity else points.n
        self._legend()

    def _legend(self) -> None:
        """Show the legend. The last one will do if only its counts have changed."""
        entries = keys_of(self.primal)
        explained = [(key.brief, key.get_markerfacecolor()) for key, _ in entries]
        if explained != self._explained:
            self._explained = explained
            self.figure.legends.clear()
            if entries:
                add_legend(self.figure, entries, loc="center left", fontsize=9.5, borderaxespad=0)
        for legend in self.figure.legends:
            for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
                text.set_text(textwrap.fill(label, 26))
