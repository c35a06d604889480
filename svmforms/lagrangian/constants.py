"""The symbol for each constant of a statement, and names for whatever has none."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, count
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.arrays import Array
from svmforms.data import Data
from svmforms.lagrangian import glossary
from svmforms.lagrangian.glossary import Function
from svmforms.lagrangian.known import Known
from svmforms.lagrangian.notation import (
    ONES,
    Math,
    fill,
    name,
    picked,
    primed,
    sentence,
    signed_sum,
    words,
)
from svmforms.lagrangian.symbols import ONE, Product, Symbol, same

MOST_FORMULAS = 30  # for computed arrays, beyond which a legend would retell a loop


class NotDerivableError(ValueError):
    """The statement has a term that is not convex, or for which the derivation has no rule."""


class Constants:
    """The symbols of one page, which is about this ``data``.

    Attributes
    ----------
    functions
        The decision functions, by the suffix of their variables' names.
    arrays
        What the statement's code calls its arrays, as pairs of a name and a value.
    converted
        The parameters that are vectors and were made plain arrays, as by ``np.array``.
    spent
        The values that lost their names, as C does in ``math.sqrt(C)``.
    """

    def __init__(self, data: Data | None = None) -> None:
        self.data = data
        self.functions: dict[str, Function] = {}
        self.arrays: list[tuple[str, Any]] = []
        self.converted: list[Symbol] = []
        self.spent: list[Math] = []
        self.taken: set[str] = set()
        self._computed: list[Symbol] = []
        self._named: dict[Math, list[Symbol]] = {}
        self.take(glossary.RESERVED)

    def take(self, names: Iterable[str]) -> None:
        """Keep these names from being given to anything else."""
        self.taken |= {name(key).text for key in names}

    def fresh(self, *choices: str, suffixes: tuple[str, ...] = ("",)) -> str:
        """The first of these names that is free with each suffix, or else a numbered one."""
        stems = chain(choices, (f"{choices[0]}{i}" for i in count(1)))
        stem = next(s for s in stems if all(name(s + x).text not in self.taken for x in suffixes))
        self.take(stem + suffix for suffix in suffixes)
        return stem

    @cached_property
    def given(self) -> dict[str, Product]:
        """X, y and the weights under their names. Unit weights vanish."""
        assert self.data is not None
        data, (X, points) = self.data, glossary.points("X", "", "the points")
        s = name(self.fresh("s", "omega", "weights")).means("the sample weights")
        return {
            "X": Product.only(Symbol(X, data.X, points=points)),
            "y": Product.of(name("y").means(glossary.TARGETS[data.task]), data.y),
            "weights": ONE if (data.weights == 1).all() else Product.of(s, data.weights),
        }

    @cached_property
    def own_class(self) -> Symbol | None:
        """Y, which marks each row's class among several."""
        if self.data is None or self.data.task != "multiclass" or self.data.classes is None:
            return None
        return Symbol(glossary.OWN_CLASS, np.eye(len(self.data.classes))[self.data.y])

    def product(self, leaf: cp.Expression) -> Product:
        """A cvxpy constant or parameter."""
        value = leaf.value
        if value is None:
            raise NotDerivableError(f"The parameter {leaf.name()} has no value. Give it one.")
        if not np.isfinite(value.data if sparse.issparse(value) else value).all():
            raise NotDerivableError(
                "The dual can't be derived: the statement holds an infinite or missing constant. "
                "Leave out a bound that is infinite."
            )
        if isinstance(leaf, Known):
            holds = sparse.issparse(value) or _has_value(leaf.product, value)
            return leaf.product if holds else Product.only(self.computed(value))
        label = leaf.name() if isinstance(leaf, cp.Parameter) else leaf._name
        if label is None:
            return self.unnamed(value)
        if label.endswith(".T"):
            return Product.only(self._labelled(label.removesuffix(".T"), value.T).T)
        return Product.only(self._labelled(label, value))

    def unnamed(self, value: Any) -> Product:
        """A number or an array that came without a name."""
        for known in self.converted:  # np.array(self.w0), or its first n entries
            if np.ndim(value) == 1 and np.array_equal(value, known.value[: len(value)]):
                end = fill(":#", "{:}#", self._size(len(value)))
                whole = len(value) == len(known.value)
                return Product.of(known.math if whole else picked(known.math, end), value)
        if sparse.issparse(value) or not np.size(value):
            return Product.only(self.computed(value))
        if (value != np.ravel(value)[0]).any():
            return self._multiple(value)
        number = float(np.ravel(value)[0])
        # In z / data.N and cp.mean(z), N reaches cvxpy as a number. Up to 4 it may be a literal.
        if self.data is not None and number == self.data.N > 4:
            return Product.of(glossary.N, self.data.N)
        return Product.literal(number)

    def _multiple(self, value: Array) -> Product:
        """An array, as a multiple of a familiar one if it has no name itself."""
        k = np.flatnonzero(value)[0]
        for symbol in [] if self.names_of(value) else self._familiar:
            array = symbol.value
            alike = isinstance(array, np.ndarray) and array.shape == value.shape
            if alike and array.dtype != object and array.flat[k]:
                factor = float(value.flat[k] / array.flat[k])
                if np.array_equal(factor * array, value):
                    return Product.literal(factor) * Product.only(symbol)
        return Product.only(self.computed(value))

    def names_of(self, value: Any) -> list[str]:
        """What the statement's code calls an array."""
        return [key for key, array in self.arrays if same(array, value)]

    def computed(self, value: Any, meaning: Math | None = None) -> Symbol:
        """An array that the statement computes, under the name that its code has for it."""
        for symbol in (*self._familiar, *self._computed):
            if same(symbol.value, value):
                return symbol
        names = self.names_of(value)
        free = [key for key in names if name(key).text not in self.taken]
        if meaning is None or len(self._computed) > MOST_FORMULAS:
            meaning = sentence(self._kind(value), " that the statement computes")
            meaning = sentence(meaning, f" as {names[0]}") if names and not free else meaning
        key = self.fresh(*free, "A" if np.ndim(value) == 2 else "c")
        self._computed.append(Symbol(name(key).means(meaning), value))
        return self._computed[-1]

    @cached_property
    def _familiar(self) -> list[Symbol]:
        """The arrays that are known by their values alone."""
        if self.data is None:
            return []
        symbols = [product.symbol() for product in self.given.values() if product.powers]
        if Y := self.own_class:
            symbols += [Y, Symbol(signed_sum([(False, ONES), (True, Y.math)]), 1 - Y.value)]
        return symbols

    def _size(self, size: int) -> Math:
        sizes = {self.data.n: glossary.n, self.data.N: glossary.N} if self.data else {}
        return sizes.get(size, Math(str(size), str(size)))

    def _kind(self, value: Any) -> Math:
        shape = [self._size(size) for size in np.shape(value)]
        if len(shape) == 2:
            return sentence("a matrix of ", shape[0], " rows and ", shape[1], " columns")
        if len(shape) == 1:
            entries = {"b": "truth values", "i": "whole numbers"}.get(value.dtype.kind, "numbers")
            return sentence("a vector of ", shape[0], f" {entries}")
        return words("an array" if shape else "a number")

    def _labelled(self, label: str, value: Any) -> Symbol:
        """A named constant. Primes tell apart different ones of the same name."""
        spelled, points = name(label), None
        if self.data and label == "y":
            spelled = self.given["y"].math
        elif self.data and (found := re.fullmatch(r"(X|U\d*)(_.+)?", label)):
            letter, suffix = found[1], found[2] or ""
            both = letter == "X" and value.shape[0] > self.data.N  # as a written dual has them
            function = self.functions.setdefault(suffix, Function.unknown(suffix))
            spelled, points = function.features("Z" if both else letter)
        namesakes = self._named.setdefault(spelled, [])
        if not any(same(symbol.value, value) for symbol in namesakes):
            if primes := len(namesakes):
                meaning = "another array of the same kind as ", spelled
                spelled, points = primed(spelled, primes).means(*meaning), None
            namesakes.append(Symbol(spelled, value, points=points))
        return next(symbol for symbol in namesakes if same(symbol.value, value))


def _has_value(product: Product, value: Array) -> bool:
    """Whether a formula still holds, as it does not if an array in it was changed in place."""
    with np.errstate(all="ignore"):
        return bool(np.allclose(product.value, value, rtol=1e-12, atol=0))
