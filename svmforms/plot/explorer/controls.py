"""Widgets for the parameters of a formulation or a kernel, read from its fields."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from numbers import Real
from typing import Any

import ipywidgets as widgets
import numpy as np

from svmforms.plot.canvas import described, symbol

Ranges = dict[str, tuple[float, float, float]]  # a linear slider's least, most and step

DECADES = 3  # a logarithmic slider reaches this far on each side of its first value


class Choice:
    """A menu of values, such as kernels, with sliders for the parameters of the chosen one.

    A value gets its sliders when it is first chosen, and keeps them whatever is offered later.
    """

    def __init__(self, title: str, changed: Callable[[], None], live: bool) -> None:
        self.menu = widgets.Dropdown(description=title)
        self.box = widgets.HBox([self.menu])
        self._changed, self._live = changed, live
        self._values: Sequence[Any] = ()
        self._ranges: Ranges = {}
        self._sliders: dict[tuple[str, int], dict[str, Any]] = {}  # by entry of a menu
        self._left_at: dict[Any, int] = {}  # by menu
        self.menu.observe(self._choose, "index")

    def offer(self, values: Sequence[Any], ranges: Ranges) -> None:
        """Fill the menu without reporting a change. An earlier menu comes back as it was left."""
        self._values, self._ranges = values, ranges
        options = tuple((entry(value), k) for k, value in enumerate(values))
        if options != self.menu.options:
            self._left_at[self.menu.options] = self.menu.index
            self.menu.unobserve(self._choose, "index")
            self.menu.options = options
            self.menu.index = self._left_at.get(options, 0)
            self.menu.observe(self._choose, "index")
        self._show_sliders()

    @property
    def sliders(self) -> dict[str, Any]:
        """The chosen value's sliders, by parameter."""
        return self._sliders[self.menu.options[self.menu.index]]

    @property
    def chosen(self) -> Any:
        """The chosen value, as it was offered."""
        return self._values[self.menu.index]

    @property
    def settings(self) -> dict[str, Any]:
        """Its parameters as the sliders have them, under the names that ``with_params`` takes."""
        return {name: slider.value for name, slider in self.sliders.items()}

    def _choose(self, _: Any) -> None:
        self._show_sliders()
        self._changed()

    def _show_sliders(self) -> None:
        sliders = self._sliders.setdefault(self.menu.options[self.menu.index], {})
        for name, number in _parameters(self.chosen):
            linear = self._ranges.get(name.rpartition("__")[2])
            if name not in sliders:
                sliders[name] = _control(number, linear, self._live)
                sliders[name].description = symbol(name)
                sliders[name].observe(lambda _: self._changed(), "value")
            elif linear:  # more points need a longer slider for B
                sliders[name].max = max(sliders[name].max, linear[1])
        self.box.children = [self.menu, *sliders.values()]


def entry(value: Any) -> str:
    """A menu's name for a value, without the numbers that its sliders show."""
    text = re.sub(r"\w+ = (-?[\d.]+(e[-+]\d+)?|True|False)(, )?", "", described(value))
    return text.replace(", )", ")").replace("()", "")


def _parameters(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The numeric fields, with those of a loss or an inner kernel. A formulation's kernel apart."""
    for field in fields(value) if is_dataclass(value) else ():
        inner = getattr(value, field.name)
        if isinstance(inner, Real):
            yield prefix + field.name, inner
        elif not field.kw_only:
            yield from _parameters(inner, f"{prefix}{field.name}__")


def _control(value: Any, linear: tuple[float, float, float] | None, live: bool) -> Any:
    if isinstance(value, bool):
        return widgets.Checkbox(value, indent=False)
    shared = {"value": value, "continuous_update": live}
    if linear is None and value > 0:
        middle = np.log10(value)
        return widgets.FloatLogSlider(
            min=middle - DECADES, max=middle + DECADES, step=0.1, **shared
        )
    low, high, step = linear or (2 * value - 1, 1 - value, 0.01)
    shared |= {"min": min(low, value), "max": max(high, value), "step": step}
    whole = step == 1 and isinstance(value, int)
    return (
        widgets.IntSlider(**shared)
        if whole
        else widgets.FloatSlider(readout_format=".3g", **shared)
    )
