"""What a machine is made of: its loss, its kernel and its network of support vectors."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmforms.errors import require
from svmforms.kernels import RBF, as_kernel
from svmforms.losses import EpsilonInsensitive, Huber, Loss, ResidualLoss, as_loss
from svmforms.plot.canvas import BLUE, GREY, GUIDE, INK, ORANGE, Canvas, described, stroke, tint
from svmforms.plot.cloud import heading, require_one_function, support_count
from svmforms.plot.views import SUBSCRIPTS
from svmforms.solution import Solution

OUTPUTS = {"regression": "f(x)", "classification": "sign f(x)", "unlabelled": "inside?"}
LEAST_TOP = 3.0  # of the losses' axis, which then shows the hinge from a margin of −2
TWO_WIDTHS = (RBF(1.0), RBF(5.0))
LOSS_SETS: dict[str, Any] = {
    "classification": ["hinge", "deviance", "square", "huberized"],
    "regression": [EpsilonInsensitive(1.0), Huber(1.0)],
}


def losses(
    which: Any = "classification",
    *,
    span: tuple[float, float] = (-2.5, 2.5),
    top: float | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Losses against the margin y·f(x), or against the residual y − f(x).

    Parameters
    ----------
    which
        ``"classification"``, ``"regression"``, or losses in a list or by name in a dictionary.
        Each is a name, a member of ``svmforms.losses`` or a function of an array.
    span
        The range of the horizontal axis.
    top
        The largest loss in view. By default the steep losses leave the picture, so that they do
        not flatten the others.
    legend
        Whether to explain the marks.
    ax
        The axes to draw on, in place of a new figure.
    """
    which = LOSS_SETS.get(which, which) if isinstance(which, str) else which
    named = _by_name(which, lambda loss: loss if callable(loss) else as_loss(loss, Loss))  # type: ignore[type-abstract]
    kinds = {isinstance(L, ResidualLoss) for L in named.values() if isinstance(L, Loss)}
    if len(kinds) > 1:
        raise ValueError("Losses of the margin and of the residual need a picture each.")
    if top is not None:
        require("top", top)
    canvas, x, regression = Canvas(ax), np.linspace(*span, 601), True in kinds
    if not regression:
        step = {"color": GREY, "linewidth": 2.2, "drawstyle": "steps-post"}
        canvas.line(x, 1.0 * (x < 0), "misclassification", **step)
    curves = {name: loss(x) for name, loss in named.items()}
    for k, (name, curve) in enumerate(curves.items()):
        # Each is thinner than the last, so that losses which coincide both show.
        canvas.line(x, curve, name, gid="loss", **stroke(k) | {"linewidth": max(5 - 0.7 * k, 2)})
    peaks = [np.max(curve) for curve in curves.values()]
    if top is None and peaks and max(peaks) > (enough := max(1.5 * min(peaks), LEAST_TOP)):
        top = enough
    if top is not None:
        canvas.ax.set_ylim(min(0, *map(np.min, curves.values())) - 0.04 * top, top)
    canvas.ax.axvline(0, **GUIDE)
    canvas.ax.set_xlim(span)
    axis = "residual y − f(x)" if regression else "margin y·f(x)"
    return canvas.finish("", axis, "loss", legend)


def kernels(
    which: Any = TWO_WIDTHS,
    *,
    z: float = 1.0,
    span: tuple[float, float] = (-3, 3),
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """K(x, z) against x in one dimension: the influence of a support vector at z.

    Parameters
    ----------
    which
        A kernel, or kernels in a list or by name in a dictionary.
    span
        The range of x.
    """
    named, x = _by_name(which, as_kernel), np.linspace(*span, 601)
    if any(kernel.precomputed for kernel in named.values()):
        raise ValueError("Precomputed is a matrix, and has no values between its points.")
    canvas = Canvas(ax)
    for k, (name, kernel) in enumerate(named.items()):
        canvas.line(x, kernel([z], x)[0], name, gid="kernel", **stroke(k))
    canvas.ax.axvline(z, **GUIDE)
    canvas.ax.set_xlim(span)
    return canvas.finish(f"The influence of a point at z = {z:g}", "x", "K(x, z)", legend)


def _by_name(which: Any, read: Any) -> dict[str, Any]:
    if isinstance(which, Mapping):
        return {str(name): read(item) for name, item in which.items()}
    items = map(read, which if isinstance(which, list | tuple) else [which])
    return {_name(item): item for item in items}


def _name(item: Any) -> str:
    if not isinstance(item, Loss):
        return described(item)
    words = re.sub(r"(?<=[a-z])[A-Z]", lambda letter: f" {letter[0].lower()}", described(item))
    return words.replace("Epsilon ", "ε-").replace("Deviance", "Binomial deviance")


def architecture(sol: Solution, *, most: int = 5, ax: Axes | None = None) -> Axes:
    """f(x) = Σ coefᵢ K(xᵢ, x) + b as a network, with a hidden unit for each support vector.

    Parameters
    ----------
    most
        How many units to draw: those with the largest coefficients.
    """
    require_one_function(sol, "architecture")
    if sol.predicted is not None or sol.at_coef is not None:
        raise ValueError(
            f"{sol.formulation!r} has more than one sum over its rows, so no such picture."
        )
    largest = sol.support[np.argsort(-np.abs(sol.dual_coef[sol.support]), kind="stable")]
    rows, hidden = np.sort(largest[:most]), max(len(largest) - most, 0)
    units = [(f"K(x{i}, x)".translate(SUBSCRIPTS), f"{sol.dual_coef[i]:+.3g}") for i in rows]
    units += [(f"{hidden:,} more", "…")] if hidden else []
    canvas = Canvas(ax)

    def node(x: float, y: float, text: str, shade: str) -> None:
        box = {"boxstyle": "round,pad=0.45", "fc": tint(shade, 0.22), "ec": shade, "lw": 1.5}
        canvas.ax.text(x, y, text, ha="center", va="center", bbox=box, color=INK, **canvas.font(14))

    for height, (unit, coef) in zip(np.linspace(1, -1, len(units)), units, strict=True):
        canvas.line([0, 0.7, 1.75, 2.3], [0, height, height, 0], color=GREY, linewidth=1.3)
        node(1, height, unit, BLUE)
        canvas.ax.text(1.55, height + 0.04, coef.replace("-", "−"), ha="center", **canvas.font())
    canvas.line([2.3, 3.2], [0, 0], color=GREY, linewidth=1.3)
    node(0, 0, "x", INK)
    node(2.3, 0, f"Σ + b\nb = {sol.b:.3g}".replace("-", "−"), ORANGE)
    node(3.2, 0, OUTPUTS[sol.data.task], INK)
    canvas.ax.set(xlim=(-0.3, 3.6), ylim=(-1.25, 1.3))
    canvas.ax.set_axis_off()
    return canvas.finish(f"{heading(sol)}\n{support_count(sol)}", "", "", False)
