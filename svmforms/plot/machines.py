"""The binary machines of a scheme: each one's own line, and where they pick no single class."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.multiclass import MulticlassSolution
from svmforms.plot.canvas import BOUNDARY, COLOURS, DASHES, Canvas, Style
from svmforms.plot.contests import Contests
from svmforms.plot.contours import Grid, draw_level, shade

MOST_MACHINES = 10
UNDECIDED = "#BBBBBB"


def require_machines(sol: Any, on_plane: bool) -> None:
    """Raise unless the solution has a few machines, whose lines the picture can show."""
    if not isinstance(sol, MulticlassSolution):
        raise ValueError("machines=True is for OneVsOne and OneVsRest: this is a single problem.")
    if len(sol) > MOST_MACHINES:
        raise ValueError(
            f"The lines of {len(sol)} machines could not be told apart: the most is "
            f"{MOST_MACHINES}. Draw one with plot.boundary(sol[{sol.keys()[0]!r}])."
        )
    if not on_plane:
        raise ValueError("machines=True needs a plane. Choose one with features=(i, j).")


def draw_machines(canvas: Canvas, sol: MulticlassSolution, contests: Contests, grid: Grid) -> None:
    """Each machine's f = 0 across the whole picture, from a grid with a layer for each."""
    x, y, f = grid
    for j, signs in enumerate(contests.signs.T):
        against = sol.classes[signs < 0]
        name = f"{sol.classes[signs > 0][0]} against the rest"
        if len(against) == 1:
            name = f"{against[0]} against {sol.classes[signs > 0][0]}"
        # The colours run backwards, since the first ones are the classes'.
        style: Style = {"color": COLOURS[(8 - 2 * j - j // 5) % 10], "linewidth": 2.2}
        style |= {"linestyle": DASHES[1 + j % 6], "zorder": 1.95}
        draw_level(canvas, (x, y, f[..., j]), [0], style, "machine")
        canvas.key(name, **style)


def draw_unclaimed(canvas: Canvas, grid: Grid) -> None:
    """Shade where not exactly one of the machines against the rest says yes."""
    x, y, f = grid
    ranked = np.sort(f)
    depth = np.maximum(-ranked[..., -1], ranked[..., -2])
    _draw_undecided(canvas, (x, y, depth), "claimed by none, or several")


def draw_ties(canvas: Canvas, grid: Grid) -> None:
    """Shade and outline the region in which ``tie_depth`` is positive."""
    _draw_undecided(canvas, grid, "tied vote")
    draw_level(canvas, grid, [0], BOUNDARY | {"linewidth": 1.2}, "ties")


def _draw_undecided(canvas: Canvas, grid: Grid, name: str) -> None:
    if grid[2].max() > 0:
        shade(canvas, grid, 0, UNDECIDED, "undecided")
        canvas.key(name, color=UNDECIDED, linewidth=10)


def tie_depth(signs: Array, f: Array) -> Array:
    """Positive where two classes share the most votes. Unlike the votes, it has no jumps.

    A class has at least v votes where the v-th largest of its signed f is positive. The vote is
    tied if, for some v, two classes have v votes and none has v + 1.
    """
    leads = np.stack([-np.sort(-f[..., own != 0] * own[own != 0]) for own in signs])
    second, first = np.sort(leads, axis=0)[-2:]
    return np.minimum(second[..., :-1], -first[..., 1:]).max(axis=-1)
