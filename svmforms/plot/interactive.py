"""The way in to the explorer, which alone needs ipywidgets and anywidget."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svmforms.plot.explorer import Explorer


def explore(
    X: Any = None,
    y: Any = None,
    *,
    formulations: Sequence[Any] | None = None,
    kernels: Sequence[Any] | None = None,
    **extra: Any,
) -> Explorer:
    """A notebook widget: the primal beside the dual, as you move sliders and edit the points.

    The widget's ``solution`` is the one on show, and its ``figure`` the picture. Its ``X`` and
    ``y`` are the data with your edits.

    Parameters
    ----------
    X, y
        The data. Without them there is a menu of toy problems. y is taken as a regression's target
        if it has fractions or over 20 values, unless ``formulations`` says otherwise. Up to 1,000
        points of one or two features can be edited. The arrays that you pass never change.
    formulations, kernels
        What the menus offer, your own included. Each numeric field gets a slider.
    **extra
        ``sample_weight``, and any per-sample arrays that the formulations read. With any such
        array, points can be moved and relabelled, but not added or removed.
    """
    try:
        from svmforms.plot.explorer import Explorer
    except ModuleNotFoundError as error:
        error.add_note("The explorer needs anywidget: pip install anywidget, then restart Jupyter.")
        raise
    return Explorer(X, y, formulations, kernels, extra)
