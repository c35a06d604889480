"""The part of the widget that runs in the browser."""

from __future__ import annotations

from pathlib import Path

import anywidget
import traitlets


class Board(anywidget.AnyWidget):
    """A picture with a mark over each point, which reports gestures as custom messages.

    Attributes
    ----------
    scene
        All that belongs to one solve, so that the browser never has half of it: the picture, the
        marks, the words, and the value that each control had.
    solving
        Whether a newer scene is on its way.
    answered
        The stamp of the last gesture that has been dealt with.
    """

    _esm = Path(__file__).with_suffix(".js")
    _css = Path(__file__).with_suffix(".css")

    scene = traitlets.Dict().tag(sync=True)
    solving = traitlets.Bool(True).tag(sync=True)
    answered = traitlets.Unicode().tag(sync=True)

    def __repr__(self) -> str:
        return "Board()"
