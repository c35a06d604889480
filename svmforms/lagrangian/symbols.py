"""Constants that keep their names: C, y and X, and their elementwise products."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from svmforms.arrays import dense
from svmforms.lagrangian import notation
from svmforms.lagrangian.notation import ATOM, PRODUCT, Math, beside, by_entry, over

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Points:
    """How to write the points whose features are the rows of a matrix.

    A ``point`` such as x is a row of a ``matrix`` such as X. Those of ``f.at`` are not ``training``
    points. Unless it is linear, the ``kernel`` is written as K and its feature map as ``phi``.
    """

    point: Math
    matrix: Math
    training: bool
    phi: Math | None = None
    kernel: Math | None = None


@dataclass(frozen=True, eq=False)
class Symbol:
    """A number or an array, and how it is written. Two are equal if they agree in both."""

    math: Math
    value: Any
    transpose_of: Symbol | None = None
    addends: tuple[Product, ...] = ()  # if it is a sum of scalars, such as 1 + τ
    points: Points | None = None  # if its rows are points' features

    @property
    def T(self) -> Symbol:
        """The transpose."""
        return self.transpose_of or Symbol(self.math.T, self.value.T, self)

    def __hash__(self) -> int:
        return hash(self.math)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Symbol) and self.math == other.math and same(self.value, other.value)
        )


def same(a: Any, b: Any) -> bool:
    """Whether two numbers or arrays, dense or sparse, are equal."""
    if a is b or np.shape(a) != np.shape(b):
        return a is b
    if sparse.issparse(a) and sparse.issparse(b):
        return not (a != b).nnz
    return bool(np.array_equal(dense(a), dense(b)))


@dataclass(frozen=True)
class Product:
    """A rational ``number`` times powers of symbols, element by element."""

    number: Fraction = Fraction(1)
    powers: tuple[tuple[Symbol, Fraction], ...] = ()

    @classmethod
    def of(cls, math: Math, value: Any) -> Product:
        """A new symbol."""
        return cls.only(Symbol(math, value))

    @classmethod
    def only(cls, symbol: Symbol) -> Product:
        """A symbol that exists already."""
        return cls(Fraction(1), ((symbol, Fraction(1)),))

    @classmethod
    def literal(cls, value: float) -> Product:
        """A number, as a small fraction if it is one."""
        small = Fraction(value).limit_denominator(1000)
        return cls(small if float(small) == value else Fraction(value))

    def __mul__(self, other: Product) -> Product:
        if not (self.powers and other.powers):
            return Product(self.number * other.number, self.powers or other.powers)
        powers: Any = Counter(dict(self.powers))
        powers.update(dict(other.powers))
        kept = sorted((item for item in powers.items() if item[1]), key=lambda i: i[0].math.text)
        return Product(self.number * other.number, tuple(kept))

    def __neg__(self) -> Product:
        return Product(-self.number, self.powers)

    def __pow__(self, power: int) -> Product:
        return Product(self.number**power, tuple((s, p * power) for s, p in self.powers))

    def __abs__(self) -> Product:
        return Product(abs(self.number), self.powers)

    def split(self) -> tuple[Product, Product]:
        """The scalar factors, and the arrays."""
        arrays = tuple(item for item in self.powers if np.ndim(item[0].value))
        scalars = tuple(item for item in self.powers if not np.ndim(item[0].value))
        return Product(self.number, scalars), Product(Fraction(1), arrays)

    @property
    def is_symbol(self) -> bool:
        """Whether it is one symbol and no more."""
        return self.number == 1 and [power for _, power in self.powers] == [1]

    def symbol(self) -> Symbol:
        """The whole as one symbol."""
        return self.powers[0][0] if self.is_symbol else Symbol(self.math, self.value)

    @property
    def value(self) -> Any:
        """The number or the array."""
        factors = (np.asarray(dense(s.value), float) ** float(p) for s, p in self.powers)
        return math.prod(factors, start=float(self.number))

    @property
    def math(self) -> Math:
        """The product, as a fraction if anything divides."""
        if self.number < 0:
            return notation.fill("−#", "{-}#", (-self).math, level=notation.SUM)
        size = self.number
        decimal = size.denominator == 5 or size.denominator >= 10
        top, bottom = (size, 1) if decimal else (size.numerator, size.denominator)
        above = _factors(top, [(s, p) for s, p in self.powers if p > 0])
        below = _factors(bottom, [(s, -p) for s, p in self.powers if p < 0])
        return above if below.text == "1" else over(above, below)


def _factors(size: float | Fraction, powers: list[tuple[Symbol, Fraction]]) -> Math:
    scalars = [notation.number(size)] if size != 1 or not powers else []
    arrays: list[Math] = []
    alone = len(scalars) + len(powers) == 1
    for symbol, power in sorted(powers, key=lambda item: item[0].math.level < ATOM):
        factor = notation.raised(symbol.math, notation.number(power))
        (arrays if np.ndim(symbol.value) else scalars).append(factor.at(0 if alone else PRODUCT))
    result, *rest = scalars + ([by_entry(*arrays)] if arrays else [])
    for factor in rest:
        result = beside(result, factor)
    return result


ONE, TWO, HALF = Product(), Product(Fraction(2)), Product(Fraction(1, 2))
