"""Several pictures side by side, with one legend."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from svmforms.arrays import Array
from svmforms.plot.canvas import add_legend, keys_of, plain
from svmforms.plot.classifiers import boundary
from svmforms.plot.cloud import task_of
from svmforms.plot.lifting import lifted
from svmforms.plot.regression import surface, tube

# In inches: a panel's width, the room for its labels beside and below it, and a line of its title.
PANEL, SIDE, BELOW, LINE = 3.5, 0.8, 0.55, 0.21


def picture(sol: Any, **options: Any) -> Axes:
    """A regression's tube, or any other solution's boundary."""
    return (tube if task_of(sol) == "regression" else boundary)(sol, **options)


def panels(
    solutions: Any,
    draw: Callable[..., Axes] = picture,
    *,
    legend: bool = True,
    ax: Any = None,
    **options: Any,
) -> Array:
    """One panel for each solution, and one legend for them all. It returns the array of axes.

    Parameters
    ----------
    solutions
        A list for a row, a list of lists for a grid, or a dictionary from captions for a row.
    draw
        The function that fills a panel. The default draws the boundary, or the tube.
    ax
        As many axes as there are solutions.
    **options
        Passed on to ``draw``.
    """
    titles = list(solutions) if isinstance(solutions, Mapping) else []
    items = list(solutions.values() if isinstance(solutions, Mapping) else solutions)
    rows = items if items and isinstance(items[0], list | tuple) else [items]
    if not rows[0] or any(len(row) != len(rows[0]) for row in rows):
        raise ValueError("panels needs at least one solution, and as many in every row.")
    height, width = len(rows), len(rows[0])
    axes = np.asarray(_new_axes(height, width, draw in (surface, lifted)) if ax is None else ax)
    if axes.size != height * width:
        raise ValueError(f"There are {height * width} solutions, but ax holds {axes.size} axes.")

    cells = [sol for row in rows for sol in row]
    for sol, panel in zip(cells, axes.flat, strict=True):
        draw(sol, ax=panel, legend=False, **options)
    for title, panel in zip(titles, axes.flat, strict=False):
        panel.set_title(f"{plain(title)}\n{panel.get_title()}".strip())
    fullest_first = sorted(map(keys_of, axes.flat), key=len, reverse=True)
    by_label = {key.brief: key for keys in fullest_first for key, _ in keys}
    entries = [(key, label) for label, key in by_label.items()]
    entries, figure, columns = entries * legend, axes.flat[0].figure, min(width + (width > 1), 4)
    if ax is None:
        _arrange(axes.reshape(height, width), -(-len(entries) // columns))
    if entries:
        loc = "outside lower center" if figure.get_constrained_layout() else "lower center"
        add_legend(figure, entries, loc=loc, ncols=columns, fontsize=12)
    return axes


def _new_axes(height: int, width: int, solid: bool) -> Array:
    figure = plt.figure(figsize=((PANEL + SIDE) * width + 0.3, 4.0 * height), layout="none")
    figure.subplots_adjust(left=0, right=1, wspace=SIDE / PANEL)  # titles wrap to this width
    style = {"projection": "3d" if solid else None}
    return np.atleast_1d(figure.subplots(height, width, subplot_kw=style))


def _arrange(axes: Array, legend_rows: int) -> None:
    """Size the figure to its panels. Layout engines let labels collide when aspects are fixed."""
    figure, (height, _) = axes.flat[0].figure, axes.shape
    panel = PANEL * max(map(_shape, axes.flat))
    above = 0.15 + LINE * max(ax.get_title().count("\n") + 1 for ax in axes.flat)
    bottom = BELOW + (0.27 * legend_rows + 0.15 if legend_rows else 0)
    tall, wide = height * (above + panel + BELOW) + bottom - BELOW, figure.get_figwidth()
    figure.set_figheight(tall)
    figure.subplots_adjust(
        SIDE / wide, bottom / tall, 1 - 0.3 / wide, 1 - above / tall, None, (above + BELOW) / panel
    )


def _shape(ax: Axes) -> float:
    """A panel's height over its width."""
    if ax.name == "3d":
        return 1.0
    return ax.get_data_ratio() if ax.get_aspect() == 1 else 0.8
