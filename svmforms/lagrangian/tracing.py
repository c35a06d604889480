"""Copies of a formulation's parameters and of the data, in which each value carries its name."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from numbers import Real
from typing import Any

import numpy as np

from svmforms.data import Data, Extras
from svmforms.kernels import Kernel
from svmforms.lagrangian.constants import Constants
from svmforms.lagrangian.known import Count, Known
from svmforms.lagrangian.notation import name, words
from svmforms.lagrangian.symbols import Product


def _members(owner: Any) -> dict[str, Any]:
    """A dataclass's fields and attributes, but for the whole numbers that may serve as shapes."""
    declared = fields(owner)
    whole = {f.name for f in declared if f.type in (int, "int")}
    constants = inspect.getmembers_static(type(owner), lambda value: isinstance(value, float))
    keys = [*dict(constants), *getattr(owner, "__dict__", ()), *(f.name for f in declared)]
    return {key: getattr(owner, key) for key in keys if key not in whole}


def _is_number(value: Any) -> bool:
    if isinstance(value, tuple):  # a vector, as a frozen dataclass holds one
        return bool(value) and all(isinstance(entry, float) for entry in value)
    return isinstance(value, Real | np.ndarray) and not isinstance(value, bool)


def _is_nested(value: Any) -> bool:
    return is_dataclass(value) and not isinstance(value, type | Kernel)


def parameter_names(owner: Any) -> Iterator[str]:
    """The names of the numbers in a dataclass, and in those within it."""
    for key, value in _members(owner).items():
        yield from parameter_names(value) if _is_nested(value) else [key] * _is_number(value)


def traced_parameters(owner: Any, symbols: Constants, plain: str | None = None) -> Any:
    """A copy of a dataclass, made without its validation, whose numbers carry their names.

    The one that is called ``plain`` stays as it is.
    """
    traced = copy.copy(owner)
    for key, value in _members(owner).items():
        if key == plain:
            continue
        if _is_number(value):
            value = np.array(value) if isinstance(value, tuple) else value
            object.__setattr__(
                traced, key, _Parameter(value, symbols, Product.of(name(key), value))
            )
        elif _is_nested(value):
            object.__setattr__(traced, key, traced_parameters(value, symbols, plain))
        elif key == "kernel" and isinstance(value, Kernel):
            object.__setattr__(traced, key, _TracedKernel(value, symbols))
    return traced


class _Parameter(Known):
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.ndim == 1:
            self.symbols.converted.append(self.product.symbol())
        return super().__array__(dtype, copy)


@dataclass(frozen=True)
class _TracedKernel:
    """A formulation's kernel, whose K(xᵢ, xᵢ) has a name."""

    kernel: Any
    symbols: Constants

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self.kernel, attribute)

    def fit(self, X: Any, weights: Any) -> _TracedKernel:
        plain = (x.plain if isinstance(x, Known) else x for x in (X, weights))
        return _TracedKernel(self.kernel.fit(*plain), self.symbols)

    def diagonal(self, X: Any) -> Any:
        if not (isinstance(X, Known) and X.product == self.symbols.given["X"]):
            return self.kernel.diagonal(X)
        values = self.kernel.diagonal(X.plain)
        return Known(values, self.symbols, Product.of(self.symbols.functions[""].diagonal, values))


class _TracedExtras(Extras):
    """Extra arrays under their names."""

    def __init__(self, plain: Extras, symbols: Constants) -> None:
        super().__init__(plain.arrays, plain.passed, plain.rows)
        self._plain, self._symbols = plain, symbols

    def _named(self, key: str, values: Any, meaning: str) -> Any:
        symbol = name(key).means(f"an array that is passed with the data{meaning}")
        return Known(values, self._symbols, Product.of(symbol, values))

    def __getitem__(self, key: str) -> Any:
        return self._named(key, self._plain[key], ", with an entry for each point")

    def whole(self, key: str) -> Any:
        return self._named(key, self._plain.whole(key), "")

    def graph(self, key: str) -> Any:
        return self._named(key, self._plain.graph(key), ", with an entry for each two points")

    def pairs(self, key: str, *along: str) -> tuple[Any, ...]:
        arrays = self._plain.pairs(key, *along)
        width = len(arrays) - len(along)
        columns = [
            Known(column, self._symbols, words(f"the row numbers in column {k + 1} of {key}"))
            for k, column in enumerate(arrays[:width])
        ]
        meaning = f", with an entry for each line of {key}"
        others = [self._named(*each, meaning) for each in zip(along, arrays[width:], strict=True)]
        return (*columns, *others)


class _TracedData(Data):
    @property
    def N(self) -> int:
        weights: Any = self.weights
        return Count.of(len(self.y), weights.symbols)

    @property
    def total_weight(self) -> float:
        return self.weights.sum()


def traced_data(data: Data, symbols: Constants) -> Data:
    """The data under its names."""
    parts = {field.name: getattr(data, field.name) for field in fields(Data)}
    parts |= {key: Known(parts[key], symbols, product) for key, product in symbols.given.items()}
    parts["extra"] = _TracedExtras(data.extra, symbols)
    return _TracedData(**parts)
