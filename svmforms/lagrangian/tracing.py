"""Copies of a formulation's parameters and of the data, in which each value carries its name."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Collection
from dataclasses import dataclass, fields, is_dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from svmforms.data import Data, Extras
from svmforms.kernels import Kernel
from svmforms.lagrangian.known import Count, Known
from svmforms.lagrangian.notation import name
from svmforms.lagrangian.symbols import ONE


def traced_parameters(owner: Any) -> Any:
    """A copy of a dataclass, made without its validation, whose numbers carry their names."""
    declared = fields(owner)
    whole = {f.name for f in declared if f.type in (int, "int")}  # these may serve as shapes
    traced = copy.copy(owner)
    constants = inspect.getmembers_static(type(owner), lambda value: isinstance(value, float))
    for key in {*dict(constants), *getattr(owner, "__dict__", ()), *(f.name for f in declared)}:
        value = getattr(owner, key)
        if (
            isinstance(value, Real | np.ndarray)
            and not isinstance(value, bool)
            and key not in whole
        ):
            object.__setattr__(traced, key, Known.called(name(key), value))
        elif is_dataclass(value) and not isinstance(value, type | Kernel):
            object.__setattr__(traced, key, traced_parameters(value))
    return traced


@dataclass(frozen=True, eq=False)
class _TracedData(Data):
    @property
    def N(self) -> int:
        return Count(len(self.y))

    @property
    def total_weight(self) -> float:
        return self.weights.sum()


def traced_data(data: Data, taken: Collection[str]) -> Data:
    """The data under its names. Unit weights vanish, and others are s, unless that is taken."""
    letter = next((s for s in ("s", "omega") if s not in taken), "weights")
    unit = (data.weights == 1).all()
    extra = {key: Known.called(name(key), values) for key, values in data.extra.arrays.items()}
    return replace(
        _TracedData(**{field.name: getattr(data, field.name) for field in fields(Data)}),
        X=Known.called(name("X"), data.X),
        y=Known.called(name("y"), data.y),
        weights=Known(data.weights, ONE) if unit else Known.called(name(letter), data.weights),
        extra=Extras(extra, data.extra.passed, data.extra.rows),
    )
