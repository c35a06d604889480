"""Linear maps between blocks. Each knows its adjoint, how it is written, and its cvxpy form."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.arrays import Matrix
from svmforms.lagrangian.notation import (
    ATOM,
    ELEMENTWISE,
    ONES,
    POWER,
    PRODUCT,
    Math,
    beside,
    by_entry,
    fill,
    over,
)
from svmforms.lagrangian.symbols import Product, Shape, Symbol


@dataclass(frozen=True)
class Operator(ABC):
    """A linear map from arrays of the shape ``source`` to arrays of the shape ``target``."""

    source: Shape
    target: Shape

    @abstractmethod
    def adjoint(self) -> Operator:
        """The map A* for which ⟨u, Ax⟩ = ⟨A*u, x⟩."""

    @abstractmethod
    def apply(self, x: cp.Expression) -> cp.Expression:
        """Ax, in cvxpy."""

    @abstractmethod
    def write(self, x: Math) -> Math:
        """Ax, as a formula."""

    def _reversed(self) -> Self:
        return replace(self, source=self.target, target=self.source)


class Spread(Operator):
    """A scalar times the array of ones."""

    def adjoint(self) -> Operator:
        return Total(self.target, self.source)

    def apply(self, x: cp.Expression) -> cp.Expression:
        return cp.promote(x, self.target)

    def write(self, x: Math) -> Math:
        return x if self.target == (1,) else replace(beside(x.at(POWER), ONES), level=ELEMENTWISE)


class Total(Operator):
    """The sum of all entries."""

    def adjoint(self) -> Operator:
        return Spread(self.target, self.source)

    def apply(self, x: cp.Expression) -> cp.Expression:
        return cp.sum(x)

    def write(self, x: Math) -> Math:
        return x if self.source == (1,) else inner_product(ONES, x, self.source)


@dataclass(frozen=True)
class Scale(Operator):
    """The elementwise product with a constant array."""

    factor: Product

    def adjoint(self) -> Operator:
        return self

    def apply(self, x: cp.Expression) -> cp.Expression:
        return cp.multiply(np.broadcast_to(self.factor.value, self.source), x)

    def write(self, x: Math) -> Math:
        if all(power < 0 for _, power in self.factor.powers):
            return over(x, (self.factor**-1).math)
        return by_entry(self.factor.math.at(ELEMENTWISE), x.at(POWER))


@dataclass(frozen=True)
class Multiply(Operator):
    """The product with a constant matrix on the ``left`` or on the right.

    A vector stands for a column or a row as the shapes demand, so that outer products are covered.
    """

    matrix: Symbol
    left: bool = True

    def adjoint(self) -> Operator:
        return replace(self._reversed(), matrix=self.matrix.T)

    def apply(self, x: cp.Expression) -> cp.Expression:
        A = _constant(self.matrix.value)
        if self.left:
            product = A @ (_shaped(x, (1, x.size)) if self._outer else x)
        else:
            product = (_shaped(x, (x.size, 1)) if self._outer else x) @ A
        return _shaped(product, self.target)

    def write(self, x: Math) -> Math:
        A = self.matrix.math.at(PRODUCT)
        if self.left:
            return beside(A, x.T if self._outer else x.at(PRODUCT))
        return beside(x.at(PRODUCT), A)

    @property
    def _outer(self) -> bool:
        return len(self.source) < len(self.target)


@dataclass(frozen=True)
class Rearrange(Operator):
    """Any other linear map, as a matrix that acts on the entries in column order.

    ``forward`` and ``backward`` are templates for the map and for its adjoint. If the map picks
    entries, it has their ``key``.
    """

    matrix: Symbol
    forward: Math
    backward: Math
    key: Math | None = field(default=None, compare=False)

    def adjoint(self) -> Operator:
        swapped = replace(self._reversed(), forward=self.backward, backward=self.forward)
        return replace(swapped, matrix=self.matrix.T, key=None)

    def apply(self, x: cp.Expression) -> cp.Expression:
        return _shaped(_constant(self.matrix.value) @ _shaped(x, (x.size,)), self.target)

    @property
    def transposes(self) -> bool:
        """Whether it is a transpose, or only adds or drops an axis of length 1."""
        return self.forward in (ARGUMENT, ARGUMENT.T)

    def write(self, x: Math) -> Math:
        template = self.forward
        if template.text == HOLE:
            return x
        x = x if re.search(f"[(]{HOLE}|, {HOLE}", template.text) else x.at(ATOM)
        text, tex = template.text.replace(HOLE, x.text), template.tex.replace(HOLE, x.tex)
        return Math(text, tex, template.level).using(template, x)


HOLE = "\0"  # where a template takes its argument; no name holds it
ARGUMENT = Math(HOLE, HOLE)
_ANGLES = Math("⟨·, ·⟩", r"\langle \cdot, \cdot \rangle").means(
    "the sum of the products of two matrices' entries"
)


def inner_product(a: Math, x: Math, shape: Shape) -> Math:
    """aᵀx for vectors, ⟨a, x⟩ for matrices, and a plain product for scalars."""
    if len(shape) > 1:
        return fill("⟨#, #⟩", r"\langle #, # \rangle", a, x).using(_ANGLES)
    return beside(a.T if shape else a.at(PRODUCT), x.at(PRODUCT))


def _shaped(x: cp.Expression, shape: Shape) -> cp.Expression:
    return x if x.shape == shape else cp.reshape(x, shape, order="F")


def _constant(A: Matrix) -> cp.Constant:
    # Sparse, because cvxpy's bound propagation meets 0·∞ in a dense matrix.
    return cp.Constant(sparse.csc_array(A, dtype=float))
