"""The look that the pictures share: colours, shapes, lettering and the legend."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.transforms import ScaledTranslation

from svmforms.arrays import Array

# Okabe and Ito's colours, then three of Paul Tol's: both sets were made for colour-blind readers.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
RED, SKY, INK, GREY = "#D55E00", "#56B4E9", "#1A1A1A", "#777777"
COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, SKY, "#332288", "#999933", "#882255", GREY)
MARKERS = ("o", "s", "^", "D", "v", "P", "<", "*", ">", "h", "p")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)), (0, (1, 3)))

Style = dict[str, Any]

BOUNDARY: Style = {"color": INK, "linewidth": 2.2, "linestyle": "-"}
EDGE: Style = {"color": INK, "linewidth": 1.3, "linestyle": "--"}
GUIDE: Style = {"color": GREY, "linewidth": 0.8, "zorder": 1}
SLACK: Style = {"color": RED, "linewidth": 1.5, "gid": "slack"}
STAR: Style = {"marker": "*", "ms": 19, "mfc": "white", "mec": INK, "mew": 1.8}
STAR |= {"linestyle": "none", "zorder": 7}
HALO = [withStroke(linewidth=4.5, foreground="white")]  # it parts ink from the marks beneath

SLIDE = (10.0, 5.2)  # inches
SYMBOLS = {"lam": "λ", "nu": "ν", "gamma": "γ", "epsilon": "ε", "tau": "τ", "rho": "ρ"}


def colour(k: int) -> str:
    """The k-th colour."""
    return COLOURS[k % len(COLOURS)]


def marker(k: int) -> str:
    """The k-th shape. There is one more shape than colours, so 110 pairs differ."""
    return MARKERS[k % len(MARKERS)]


def stroke(k: int) -> Style:
    """The k-th line's style, whose dashes repeat what its colour says."""
    return {"color": colour(k), "linestyle": DASHES[k % len(DASHES)], "linewidth": 2.4}


def tint(shade: str, strength: float) -> tuple[float, ...]:
    """A colour mixed with white."""
    return tuple(1 - strength * (1 - part) for part in to_rgb(shade))


def plain(text: Any) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def symbol(parameter: str) -> str:
    """A parameter as the slides write it: ``kernel__gamma`` is γ."""
    name = parameter.rpartition("__")[2]
    return SYMBOLS.get(name, name)


def described(value: Any) -> str:
    """A formulation, kernel or loss in few characters, with three digits to a number."""
    text = re.sub(r"<function (?:\S*\.)?(\S+) at \w+>", r"\1", repr(value))
    text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text)
    text = re.sub(r"(?<![\w.])\d+\.\d+(e[-+]\d+)?", lambda m: f"{float(m[0]):.3g}", text)
    text = re.sub(r"\w+=None(, )?|\b(kernel|loss|function|h)=", "", text).replace(", )", ")")
    return re.sub(r"(\w+)=", lambda m: f"{symbol(m[1])} = ", text).replace("()", "")


def require_solid(ax: Axes | None, what: str) -> None:
    """Raise if the caller's axes are flat."""
    if ax is not None and ax.name != "3d":
        raise ValueError(f'{what} needs 3-D axes: figure.add_subplot(projection="3d").')


class Key(Line2D):
    """An empty line that stands for a legend entry. A later ``ax.legend()`` finds it too."""

    def __init__(self, label: str, detail: str, **style: Any) -> None:
        super().__init__([], [], label=plain(label), **style)
        self.brief, self.full = plain(label), plain(label + detail)
        self.set_in_layout(False)


def keys_of(ax: Axes) -> list[tuple[Key, str]]:
    """The legend entries of what has been drawn on some axes."""
    return [(line, line.full) for line in ax.lines if isinstance(line, Key)]


class Canvas:
    """The caller's axes, lettered by the caller's style, or a new figure lettered for a slide."""

    def __init__(self, ax: Axes | None, projection: str | None = None) -> None:
        self.own = ax is None
        if ax is None:
            ax = plt.figure(figsize=SLIDE, layout="compressed").add_subplot(projection=projection)
            ax.tick_params(labelsize=13)
        if sum(to_rgb(ax.get_facecolor())) < 1.5:  # dark ink needs light paper
            ax.set_facecolor("white")
        self.ax: Any = ax

    def font(self, size: float = 13) -> Style:
        """The arguments that give text this size on a slide."""
        return {"fontsize": size} if self.own else {}

    def key(self, label: str, detail: str = "", **style: Any) -> None:
        """Add a legend entry. A legend that several panels share leaves out the ``detail``."""
        self.ax.add_artist(Key(label, detail, **style))

    def line(self, x: Any, y: Any, label: str | None = None, **style: Any) -> None:
        """Draw a line or some markers, with a legend entry if there is a label."""
        self.ax.plot(x, y, **style)
        if label is not None:
            self.key(label, **{name: style[name] for name in style if name != "gid"})

    def path(self, points: Any, label: str | None = None, **style: Any) -> None:
        """``line`` through points that are given as rows."""
        x, y = np.reshape(points, (-1, 2)).T
        self.line(x, y, label, **style)

    def segments(self, starts: Array, ends: Array, label: str, **style: Any) -> None:
        """Draw a line from each start to its end."""
        if len(starts):
            gaps = np.full(starts.shape, np.nan)
            self.path(np.stack([starts, ends, gaps], axis=1), label, **style)

    def arrow(self, start: Any, end: Any, label: str, heads: str = "->", shade: str = RED) -> None:
        """Draw an arrow, with a legend entry."""
        style = {"arrowstyle": heads, "color": shade, "lw": 2.4, "shrinkA": 0, "shrinkB": 0}
        self.ax.annotate("", end, start, arrowprops=style | {"mutation_scale": 16}, zorder=6)
        shape = r"$\leftrightarrow$" if heads == "<->" else r"$\rightarrow$"
        self.key(label, color=shade, marker=shape, ms=18, linestyle="none")

    def finish(self, title: str, x: str, y: str, legend: bool) -> Axes:
        """Letter the axes."""
        self.ax.set_title(plain(self._wrapped(title)), **self.font(15))
        self.ax.set_xlabel(plain(x), **self.font(14))
        self.ax.set_ylabel(plain(y), **self.font(14))
        if legend and keys_of(self.ax) and self.own:
            place = {
                "loc": "center left",
                "bbox_to_anchor": (1.15 if self.ax.name == "3d" else 1.02, 0.5),
            }
            add_legend(self.ax, keys_of(self.ax), **place, **self.font())
        elif legend and keys_of(self.ax):
            self._legend_beneath()
        return self.ax

    def _wrapped(self, title: str) -> str:
        """The title in lines that are not much wider than the axes."""
        points = 72 * self.ax.get_position(original=True).width * self.ax.figure.bbox.width
        letters = 2.3 * points / self.ax.figure.dpi / self.ax.title.get_fontsize()
        width = 52 if self.own else max(int(letters), 24)
        whole = title.replace(" = ", "\0=\0").split("\n")  # a parameter stays with its value
        lines = (textwrap.fill(line, width, break_long_words=False) for line in whole)
        return "\n".join(lines).replace("\0", " ")

    def _legend_beneath(self) -> None:
        """Put the legend where it covers neither the data nor the panel next door."""
        ax, figure = self.ax, self.ax.figure
        drop = 3.4 * ax.xaxis.label.get_fontsize() / 72
        below = ax.transAxes + ScaledTranslation(0, -drop, figure.dpi_scale_trans)
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        place |= {"borderaxespad": 0, "columnspacing": 1}
        room = ax.get_position(original=True)
        for columns in (2, 1):
            extent = add_legend(ax, keys_of(self.ax), ncols=columns, **place).get_window_extent()
            if extent.width <= 1.15 * room.width * figure.bbox.width:
                break
        if figure.figure.get_layout_engine() is None:  # the axes make room, as for a colour bar
            taken = min(
                (extent.height + drop * figure.dpi / 3) / figure.bbox.height, 0.65 * room.height
            )
            ax.set_position([room.x0, room.y0 + taken, room.width, room.height - taken])
            ax.set_in_layout(True)


def add_legend(parent: Any, entries: Sequence[tuple[Line2D, str]], **options: Any) -> Legend:
    """Give some axes, or a figure, a legend of these handles and labels."""
    handles, labels = zip(*entries, strict=True)
    # The labels go in afterwards, as matplotlib before 3.10 drops those that start with "_".
    paper = {"facecolor": "white", "edgecolor": "none", "framealpha": 1, "labelcolor": INK}
    legend = parent.legend(handles, [" "] * len(handles), frameon=True, **paper, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return legend
