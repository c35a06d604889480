"""Level curves and the regions between them, from values on a grid.

These call matplotlib's contouring library directly. ``Axes.contour`` builds a colour map for each
call, which would take most of the explorer's time.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from svmforms.arrays import Array
from svmforms.plot.canvas import Canvas

Grid = tuple[Array, Array, Array]  # the lines x and y, and the values where they cross


def curves_at(grid: Grid, levels: Sequence[float]) -> list[Array]:
    """For each level that the values cross, the points of its curves, with NaN between curves."""
    tracer: Any = contour_generator(*grid, line_type="ChunkCombinedNan")
    return [curve for level in levels if (curve := tracer.lines(level)[0][0]) is not None]


def draw_level(
    canvas: Canvas, grid: Grid, levels: Sequence[float], style: dict[str, Any], gid: str
) -> bool:
    """Draw the curves on which the values equal each level, and say whether there were any."""
    curves = curves_at(grid, levels)
    for curve in curves:
        canvas.path(curve, gid=gid, **style)
    return bool(curves)


def shade(canvas: Canvas, grid: Grid, least: float, colour: Any, gid: str) -> None:
    """Paint the region in which the values are at least ``least``, over what was painted before."""
    tracer: Any = contour_generator(*grid, fill_type="ChunkCombinedCode")
    (corners,), (codes,) = tracer.filled(np.nextafter(least, -np.inf), np.inf)
    if corners is not None:
        region = PathPatch(Path(corners, codes), facecolor=colour, linewidth=0, gid=gid, zorder=0.9)
        canvas.ax.add_artist(region)
