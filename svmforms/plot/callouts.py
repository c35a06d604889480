"""Singling points out: a frame round some, and a row number or a multiplier beside others."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from svmforms.arrays import Array
from svmforms.display import listed
from svmforms.plot.canvas import HALO, INK, Canvas, Style
from svmforms.plot.cloud import Cloud, multipliers
from svmforms.solution import Solution

Labels = Literal["rows", "alpha"] | None

MOST_LABELS = 50  # more than this cannot be read
FRAMES = (("D", "#AA0066"), ("s", "#332288"), ("H", "#117733"))
LEADER = {"arrowstyle": "-", "color": INK, "lw": 0.9, "shrinkA": 0, "shrinkB": 4}
BARE, RINGED, FRAMED = 5, 10, 17  # points from the centre of a mark to its outside


@dataclass(frozen=True)
class Callouts:
    """What ``highlight=`` and ``labels=`` ask for.

    Attributes
    ----------
    framed
        The rows to frame, by their legend entry.
    texts, meaning
        The text beside each labelled row, and the legend entry that explains them all.
    """

    framed: dict[str, Array]
    texts: dict[int, str]
    meaning: str

    @classmethod
    def of(cls, sol: Any, cloud: Cloud, labels: Labels, highlight: Any) -> Callouts:
        """Check the two options, for a solution or for None. Any highlight takes the labels."""
        framed = _framed(highlight, cloud)
        if labels is None:
            return cls(framed, {}, "")
        if not isinstance(labels, str) or labels not in ("rows", "alpha"):
            raise ValueError(f'labels must be "rows" or "alpha", but it is {labels!r}.')
        if sol is None and labels == "alpha":
            raise ValueError('Data alone have no α. Use plot.boundary(sol, labels="alpha").')
        if framed:
            rows, whose = np.unique(np.concatenate(list(framed.values()))), ""
        elif sol is None or (labels == "rows" and len(cloud.used) <= MOST_LABELS):
            rows, whose = cloud.used, ""
        else:
            rows, whose = np.intersect1d(sol.support, cloud.used), ",\nfor each support vector"
        if len(rows) > MOST_LABELS:
            raise ValueError(
                f"{len(rows):,} labels could not be read. Choose at most {MOST_LABELS} points "
                f"with highlight=rows."
            )
        if labels == "rows":
            return cls(framed, {row: str(row) for row in rows}, f"row{whose}")
        if not isinstance(sol, Solution) or (found := multipliers(sol))[0].ndim > 1:
            raise ValueError(
                'labels="alpha" needs one multiplier a point, but here each has several. Use '
                'labels="rows", or draw one binary problem of a scheme, such as sol[a, b].'
            )
        values, name = found
        texts = {row: f"{values[row] + 0.0:.3g}".replace("-", "−") for row in rows}
        return cls(framed, texts, name + whose)

    def kept_in(self, cloud: Cloud) -> Cloud:
        """The cloud with these points among those drawn, however it was thinned."""
        wanted = [cloud.rows, *self.framed.values(), np.array(list(self.texts), dtype=int)]
        return replace(cloud, rows=np.unique(np.concatenate(wanted)))

    def draw(self, canvas: Canvas, cloud: Cloud, x: Array, y: Array) -> None:
        """Add them to a cloud that was drawn at (x, y). The axes' limits must be final."""
        for (name, rows), (shape, shade) in zip(self.framed.items(), FRAMES, strict=False):
            at = np.searchsorted(cloud.rows, rows)
            frame: Style = {"ls": "none", "marker": shape, "mfc": "none", "mec": shade, "mew": 3}
            canvas.line(x[at], y[at], gid="highlight", ms=21, zorder=6, **frame)
            canvas.key(name, ms=11, **frame)
        if self.texts:
            at = np.searchsorted(cloud.rows, list(self.texts))
            radii = np.where(np.isin(cloud.rows, cloud.support), RINGED, BARE)
            radii[at] = FRAMED if self.framed else radii[at]
            write_beside(canvas, np.c_[x, y], radii, at, list(self.texts.values()))
            canvas.key(f"numbers: {self.meaning}", linestyle="none")


def _framed(highlight: Any, cloud: Cloud) -> dict[str, Array]:
    if highlight is None:
        return {}
    if not isinstance(highlight, Mapping):
        rows = _rows(highlight, cloud)
        return {f"row{'s' * (len(rows) > 1)} {listed(rows, 4)}": rows} if len(rows) else {}
    if len(highlight) > len(FRAMES):
        raise ValueError(f"highlight takes at most {len(FRAMES)} names, not {len(highlight)}.")
    return {str(name): _rows(rows, cloud) for name, rows in highlight.items()}


def _rows(chosen: Any, cloud: Cloud) -> Array:
    """Row numbers, from anything that indexes an array of the rows."""
    N = len(cloud.groups)
    try:
        rows = np.unique(np.arange(N)[list(chosen) if isinstance(chosen, tuple | set) else chosen])
    except IndexError as error:
        raise ValueError(
            f"highlight takes row numbers from 0 to {N - 1}, or a mask of {N} booleans: {error}"
        ) from None
    if len(absent := np.setdiff1d(rows, cloud.used)):
        raise ValueError(
            f"This picture leaves out rows of weight zero or with other extra values, so it "
            f"cannot highlight {listed(absent)}."
        )
    return rows


def write_beside(canvas: Canvas, points: Array, radii: Array, at: Array, texts: list[str]) -> None:
    """Put each text at the nearest spot where it covers no mark and no other text."""
    ax, size = canvas.ax, 13 if canvas.own else 10
    ax.autoscale_view()
    ax.apply_aspect()
    scale = 72 / ax.figure.dpi  # all lengths below are in points
    if canvas.own and ax.get_aspect() == "auto":
        scale = scale * np.array([0.75, 1])  # the legend is yet to take its share of the width
    places, (low, high) = scale * ax.transData.transform(points), scale * ax.bbox.get_points()
    centres, halves = places, 0.85 * np.c_[radii, radii]
    # No spot is level with its point, where the line to it would read as a minus sign.
    angles = np.radians([side * turn for side in (1, -1) for turn in (50, 70, 90, 110, 130)])
    directions = np.tile(np.c_[np.cos(angles), np.sin(angles)], (6, 1))
    gaps = np.repeat([0, 7, 15, 25, 38, 52], len(angles))
    for i, text in zip(at, texts, strict=True):
        half = size * np.array([0.33 * len(text) + 0.1, 0.52])
        offsets = directions * (radii[i] + gaps[:, None] + half / abs(directions[:, 1:]))
        spots = places[i] + offsets
        overlaps = (half + halves - np.abs(spots[:, None] - centres)).clip(0).prod(axis=2)
        outside = ((spots - half < low) | (spots + half > high)).any(axis=1)
        # Other things being equal, a text is best far from the points that it does not name.
        rivals = np.linalg.norm(spots[:, None] - np.delete(places, i, axis=0), axis=2)
        nearest = rivals.min(axis=1, initial=40)
        best = np.argmin(overlaps.sum(axis=1) + 1e4 * outside + gaps - 0.3 * nearest)
        centres, halves = np.vstack([centres, spots[best]]), np.vstack([halves, half])
        doubtful = gaps[best] > 0 or nearest[best] < 1.2 * np.linalg.norm(offsets[best])
        ax.annotate(
            text,
            points[i],
            offsets[best],
            textcoords="offset points",
            arrowprops=LEADER if doubtful else None,
            bbox={"pad": 0, "alpha": 0},  # the line to the point starts at this box
            **lettering(size, "label"),
        )


def lettering(size: float, gid: str) -> Style:
    """The style of a number that is written over a picture."""
    place = {"ha": "center", "va": "center", "zorder": 8, "in_layout": False}
    return place | {"fontsize": size, "color": INK, "path_effects": HALO, "gid": gid}
