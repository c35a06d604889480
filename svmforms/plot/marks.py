"""How one point is marked. A ring means a support vector, and nothing else."""

from __future__ import annotations

import numpy as np
from matplotlib.colors import to_rgb

from svmforms.plot.canvas import INK, Canvas, Style, tint

FEW_RINGS = 50  # more than this are drawn faint and behind, or they would hide the points


def mark_size(canvas: Canvas, count: int) -> float:
    """A mark's width in points, which shrinks as there are more of them."""
    return float(np.clip(75 / count**0.43, 4.2, 9)) * (1 if canvas.own else 0.8)


def mark(name: str, size: float, shape: str = "o", shade: str = INK) -> Style:
    """The style of a category. ``margin`` and ``misclassified`` go on top of another mark."""
    base = {"linestyle": "none", "marker": shape, "ms": size, "mew": size / 8, "zorder": 3}
    dark = tuple(0.6 * part for part in to_rgb(shade))  # it shows on any tint of the shade
    styles: dict[str, Style] = {
        "solid": {"mfc": shade, "mec": dark},
        "inside": {"mfc": tint(shade, 0.7), "mec": dark, "ms": 0.72 * size, "zorder": 2.5},
        "violating": {"mfc": shade, "mec": INK},
        "margin": {"mfc": "white", "mew": 0, "ms": 0.55 * size, "zorder": 3.5},
        "misclassified": {
            "marker": "x",
            "mec": INK,
            "ms": 1.5 * size,
            "mew": size / 6,
            "zorder": 4,
        },
    }
    return base | styles[name]


def legend_mark(name: str, shade: str) -> Style:
    """A category's mark in the legend, where a white centre needs its surround."""
    if name == "margin":
        return mark("solid", 7.5) | {"mfc": "white", "mec": shade, "mew": 2.4}
    return mark(name, 9, "o", shade)


def ring(size: float, count: int = 1, shade: str = INK) -> Style:
    """The ring round each of ``count`` support vectors, whose own marks have this size."""
    base = {"linestyle": "none", "marker": "o", "mfc": "none", "zorder": 5}
    if count <= FEW_RINGS:
        return base | {"mec": shade, "ms": max(2 * size, 11), "mew": max(size / 6, 1.1)}
    return base | {"mec": tint(shade, 0.7), "ms": 1.8 * size, "mew": size / 8, "zorder": 2.4}
