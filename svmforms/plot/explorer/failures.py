"""Why there is no solution, and which control on the screen will give one."""

from __future__ import annotations

import re

import numpy as np

from svmforms.errors import (
    IndefiniteKernelError,
    NotCertifiedError,
    NotSeparableError,
    ParameterRangeError,
)
from svmforms.plot.canvas import symbol
from svmforms.plot.explorer.controls import Choice
from svmforms.plot.explorer.points import Points


def explained(
    error: BaseException, points: Points, formulation: Choice, kernel: Choice, starred: bool
) -> str:
    """The cause, and then what to try. If ``starred``, the picture shows a point in both hulls."""
    if isinstance(error, KeyboardInterrupt):
        return "Stopped before there was a solution. Change any setting to solve again."
    if len(points.classes) > 1 and len(np.unique(points.labels)) == 1:
        return "All the points are in one class. Click a point to change its class."
    drag = "drag the classes apart" if len(points.classes) else "move the points"
    edit = [drag] if points.editable else []
    other_models = [*_pick(formulation, "CSVC"), *_pick(kernel, "RBF"), *edit]
    controls = formulation.sliders | kernel.sliders
    sliders = {name.rpartition("__")[2]: control for name, control in controls.items()}
    named = [word for word in re.findall(r"\w+", str(error)) if word in sliders]
    if isinstance(error, NotSeparableError):
        where = "the star marks" if starred else "in this kernel's feature space there is"
        cause = f"No hard margin exists: {where} a point in the convex hulls of both classes."
        steps = other_models
        if formulation.settings.get("intercept") is False:
            cause = "No hard margin exists without an intercept."
            steps = ["tick the intercept box", *steps]
    elif isinstance(error, ParameterRangeError) and named:
        cause, steps = _range(error, symbol(named[0]), sliders[named[0]].value)
        steps = steps or other_models
    elif isinstance(error, IndefiniteKernelError):
        cause = (
            f"This kernel's Gram matrix has the negative eigenvalue {error.eigenvalue:.3g} on "
            f"these points, so the problem is not convex."
        )
        steps = _pick(kernel, f"Clipped({kernel.menu.label})")
        steps = steps or ["choose another entry in the kernel menu"]
    elif isinstance(error, NotCertifiedError):
        cause = "No answer could be certified with these settings."
        steps = _pick(formulation, "CSVC")
        steps += [f"move the {symbol(name)} slider" for name in sliders if name != "intercept"]
        steps += edit
    else:
        cause = f"{formulation.menu.label} failed here. {type(error).__name__}: {error}"
        steps = []
    pair = "".join(f" {note}" for note in getattr(error, "__notes__", []))
    advice = ", or ".join(steps)
    return f"{cause}{pair} {advice[:1].upper()}{advice[1:]}{'.' * bool(advice)}".strip()


def _pick(choice: Choice, wanted: str) -> list[str]:
    """The advice to choose an entry, if the menu has it and it is not chosen already."""
    if wanted == choice.menu.label or wanted not in dict(choice.menu.options):
        return []
    return [f"choose {wanted} in the {choice.menu.description} menu"]


def _range(error: ParameterRangeError, name: str, value: float) -> tuple[str, list[str]]:
    low, high = error.valid_range.low, error.valid_range.high
    if np.isclose(low, high, rtol=1e-9, atol=0):
        return f"No value of {name} works for these points and this kernel.", []
    small = value <= low
    place = f"between {low:.3g} and {high:.3g}" if np.isfinite(high) else f"above {low:.3g}"
    cause = f"{name} = {value:.3g} is too {'small' if small else 'large'} for these points."
    return cause, [f"move the {name} slider {'right' if small else 'left'}, to {place}"]
