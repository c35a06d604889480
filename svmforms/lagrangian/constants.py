"""The symbol for each constant of a statement, and names for whatever has none."""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain, count
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.data import Data
from svmforms.lagrangian.known import Known
from svmforms.lagrangian.notation import Math, name, sentence
from svmforms.lagrangian.symbols import Product, Shape, Symbol
from svmforms.statement.program import Program


class NotDerivableError(ValueError):
    """The statement is not a linear or a convex quadratic program."""


def feature_names(suffix: str) -> tuple[Math, Math]:
    """Φ and K for the function whose names end in ``suffix``."""
    return name(f"Phi{suffix}"), name(f"K{suffix}")


class Constants:
    """The symbols of one statement.

    ``implicit`` holds the suffixes of the decision functions whose features are a kernel's.
    """

    def __init__(self, program: Program, data: Data | None, implicit: Collection[str]) -> None:
        self.data, self.implicit = data, implicit
        self.unnamed: list[Symbol] = []  # arrays that the statement computed out of sight
        self.notes: list[Math] = []  # what its other symbols mean
        self._named: dict[Math, list[Symbol]] = {}
        names = [*program.variables, *program.constraints]
        names += [parameter.name() for parameter in program.problem.parameters()]
        self._taken = {name(key).text for key in names}
        for constant in program.problem.constants():
            if isinstance(constant, Known):
                self._taken |= constant.names

    def continue_from(self, earlier: Constants) -> None:
        """Keep the names that another statement on the same page gave to its arrays."""
        self.unnamed += earlier.unnamed
        self.notes += earlier.notes
        self._taken |= earlier._taken

    def fresh(self, *choices: str, suffixes: tuple[str, ...] = ("",)) -> str:
        """The first of these names that is free with each suffix, or else a numbered one."""

        def spellings(stem: str) -> set[str]:
            return {name(stem + suffix).text for suffix in suffixes}

        stems = chain(choices, (f"{choices[0]}{i}" for i in count(1)))
        stem = next(stem for stem in stems if not spellings(stem) & self._taken)
        self._taken |= spellings(stem)
        return stem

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
        if isinstance(leaf, Known) and leaf.product:
            return leaf.product
        label = leaf.name() if isinstance(leaf, cp.Parameter) else leaf._name
        if label is not None and label.endswith(".T"):
            symbol = self._labelled(label.removesuffix(".T"), value.T).T
        elif label is not None:
            symbol = self._labelled(label, value)
        elif not sparse.issparse(value) and np.ptp(value) == 0:
            return self._number(float(np.ravel(value)[0]))
        else:
            symbol = self.computed(value)
        return Product.only(symbol)

    def computed(self, value: Any) -> Symbol:
        """An array that has no name of its own."""
        if not any(symbol.holds(value) for symbol in self.unnamed):
            self.unnamed.append(Symbol(name(self.fresh("A" if value.ndim == 2 else "c")), value))
        return next(symbol for symbol in self.unnamed if symbol.holds(value))

    def own_class(self, key: Any, shape: Shape) -> Product | None:
        """The indicator matrix Y, if the index picks from each row the column of its class."""
        if self.data is None or not (isinstance(key, tuple) and len(key) == len(shape) == 2):
            return None
        if not all(map(np.array_equal, key, (np.arange(shape[0]), self.data.y))):
            return None
        symbol = self._labelled("Y", np.eye(shape[1])[np.asarray(key[1])])
        self.notes.append(
            sentence(symbol.math, " has a 1 in each row, in the column of its class.")
        )
        return Product.only(symbol)

    def _number(self, value: float) -> Product:
        # In z / data.N and cp.mean(z), N reaches cvxpy as a number. Up to 4 it may be a literal.
        if self.data is not None and value == self.data.N > 4:
            return Product.of(name("N"), self.data.N)
        return Product.literal(value)

    def _labelled(self, label: str, value: Any) -> Symbol:
        """A named constant. Primes tell apart different ones of the same name."""
        spelled, gram = name(label), None
        if label.startswith("X") and label[1:] in self.implicit:
            spelled, gram = feature_names(label[1:])
        namesakes = self._named.setdefault(spelled, [])
        if not any(symbol.holds(value) for symbol in namesakes):
            primes = len(namesakes)
            if primes:
                spelled = Math(spelled.text + "′" * primes, f"{{{spelled.tex}}}" + "'" * primes)
            namesakes.append(Symbol(spelled, value, gram=gram))
        return next(symbol for symbol in namesakes if symbol.holds(value))
