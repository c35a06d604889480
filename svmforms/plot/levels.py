"""Graded values of f: bands of colour between level curves, each with its value written on it."""

from __future__ import annotations

import numpy as np
from matplotlib.ticker import MaxNLocator

from svmforms.arrays import Array
from svmforms.plot.callouts import lettering
from svmforms.plot.canvas import BLUE, GUIDE, ORANGE, Canvas, tint
from svmforms.plot.contours import Grid, curves_at, draw_level, shade


def draw_grades(
    canvas: Canvas, grid: Grid, points: Array, name: str, shades: tuple[str, str] = (BLUE, ORANGE)
) -> None:
    """Shade f more deeply the farther it is from 0, in one colour below and one above."""
    low, high = grid[2].min(), grid[2].max()
    ends = np.array(MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(low, high))
    middles = (ends[:-1] + ends[1:]) / 2
    for least, middle in zip(ends, middles, strict=False):
        depth = 0.55 * abs(middle) / np.abs(middles).max()
        shade(canvas, grid, least, tint(shades[int(middle > 0)], depth), "region")
    levels = [level for level in ends if low < level < high]
    if draw_level(canvas, grid, levels, GUIDE, "levels"):
        canvas.key(f"levels of {name}", **GUIDE)

    corner, size = np.array([grid[0][0], grid[1][0]]), np.array([np.ptp(grid[0]), np.ptp(grid[1])])
    taken = (points - corner) / size
    for level in levels:  # each value goes where its curve has most room
        (curve,) = curves_at(grid, [level])
        spots = (curve[np.isfinite(curve[:, 0])] - corner) / size
        room = np.linalg.norm(spots[:, None] - taken, axis=2).min(axis=1)
        best = spots[np.argmax(np.minimum(room, 1.5 * np.minimum(spots, 1 - spots).min(axis=1)))]
        taken = np.vstack([taken, best])
        text = f"{level + 0.0:g}".replace("-", "−")
        canvas.ax.text(*corner + best * size, text, **lettering(14 if canvas.own else 10, "level"))
