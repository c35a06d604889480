"""Affine expressions in named blocks: sums of a coefficient times linear maps of one block."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.arrays import Array
from svmforms.lagrangian import notation
from svmforms.lagrangian.operators import Multiply, Operator, Scale, Spread, Total
from svmforms.lagrangian.symbols import ONE, Product, Shape, Symbol


@dataclass(frozen=True, eq=False)
class Unknown:
    """A variable or a multiplier."""

    name: str
    shape: Shape


@dataclass(frozen=True, eq=False)
class Applied:
    """A nonlinear function of affine expressions, which sums treat as one more block.

    ``parameters`` are such constants as a norm's p, and ``shape`` is that of the result.
    """

    function: str
    arguments: tuple[Affine, ...]
    shape: Shape
    parameters: tuple[Product, ...] = ()
    axis: int | None = None  # along which it reduces a matrix


Block = Unknown | Applied | None  # None is the number 1, of which constants are linear maps
Chain = tuple[Operator, ...]  # the outermost map comes first


@dataclass(frozen=True)
class Term:
    """``coefficient`` · A₁(A₂(… ``block``)), for the maps A of ``chain``."""

    coefficient: Product
    chain: Chain
    block: Block

    def through(self, operator: Operator) -> Term:
        """One more map, merged with the outermost where they make a simpler one."""
        first, rest = self.chain[0] if self.chain else None, self.chain[1:]
        if isinstance(operator, Scale) and isinstance(first, Scale):
            merged = replace(operator, factor=operator.factor * first.factor)
            return replace(self, chain=(merged, *rest) if merged.factor.powers else rest)
        if isinstance(operator, Total) and first == Spread((), (1,)):
            return replace(self, chain=rest)
        return replace(self, chain=(operator, *self.chain))

    @property
    def elementwise(self) -> Product | None:
        """d, if the term is d∘block, or the constant d itself."""
        chain = self.chain
        if self.block is None and chain and isinstance(chain[-1], Spread):
            chain = chain[:-1]
        if len(chain) == 1 and isinstance(chain[0], Scale):
            return self.coefficient * chain[0].factor
        return None if chain else self.coefficient

    def pulled_back(self, u: Affine) -> Affine:
        """The gradient of ⟨u, term⟩ with respect to the block."""
        for operator in self.chain:
            u = u.through(operator.adjoint())
        return u.times(self.coefficient)


@dataclass(frozen=True)
class Affine:
    """A sum of terms, each of this ``shape``."""

    shape: Shape
    terms: tuple[Term, ...] = ()

    @classmethod
    def of(cls, block: Unknown | Applied) -> Affine:
        """The block itself."""
        return cls(block.shape, (Term(ONE, (), block),))

    @classmethod
    def constant(cls, value: Product, shape: Shape = ()) -> Affine:
        """A constant."""
        return cls((), (Term(ONE, (), None),)).to(shape).times(value)

    @classmethod
    def sum(cls, shape: Shape, terms: Iterable[Term]) -> Affine:
        """The sum, with like terms collected."""
        terms = tuple(term for term in terms if term.coefficient.number)
        if len(terms) < 2:
            return cls(shape, terms)
        totals: dict[Term, Fraction] = {}
        for term in terms:
            kind = replace(term, coefficient=Product(powers=term.coefficient.powers))
            totals[kind] = totals.get(kind, 0) + term.coefficient.number
        collected = [
            replace(kind, coefficient=Product(total, kind.coefficient.powers))
            for kind, total in totals.items()
            if total
        ]
        return cls(shape, tuple(collected))

    def __add__(self, other: Affine) -> Affine:
        shape = np.broadcast_shapes(self.shape, other.shape)
        return Affine.sum(shape, self.to(shape).terms + other.to(shape).terms)

    def __neg__(self) -> Affine:
        return self.times(-ONE)

    def __sub__(self, other: Affine) -> Affine:
        return self + -other

    def through(self, operator: Operator) -> Affine:
        """A linear map of it."""
        return Affine.sum(operator.target, (term.through(operator) for term in self.terms))

    def times(self, factor: Product) -> Affine:
        """The elementwise product with a constant."""
        scalars, arrays = factor.split()
        scaled = (replace(term, coefficient=term.coefficient * scalars) for term in self.terms)
        result = Affine.sum(self.shape, scaled)
        return result.through(Scale(self.shape, self.shape, arrays)) if arrays.powers else result

    def total(self) -> Affine:
        """The sum of its entries."""
        return self.through(Total(self.shape, ())) if self.shape else self

    def to(self, shape: Shape) -> Affine:
        """Broadcast as NumPy would. A single entry can take any shape."""
        if self.shape == shape:
            return self
        if math.prod(self.shape) == 1:
            return self.total().through(Spread((), shape)) if shape else self.total()
        if self.shape == (shape[0], 1):
            return self.through(Multiply(self.shape, shape, ones(shape[1]).T, left=False))
        return self.through(Multiply(self.shape, shape, ones(shape[0])))

    @property
    def blocks(self) -> list[Unknown | Applied]:
        """The blocks that it depends on, in order."""
        return list(dict.fromkeys(term.block for term in self.terms if term.block is not None))

    def part(self, block: Block) -> Affine:
        """The terms in one block, or for None the constant ones."""
        return Affine(self.shape, tuple(term for term in self.terms if term.block is block))

    def gradient(self, block: Unknown | Applied) -> Affine:
        """The gradient of the sum of its entries with respect to a block."""
        pulls = (t.pulled_back(Affine.constant(ONE, self.shape)) for t in self.part(block).terms)
        return sum(pulls, Affine(block.shape))

    @property
    def negative(self) -> bool:
        """Whether every term is written with a minus sign."""
        return all(term.coefficient.number < 0 for term in self.terms)

    @property
    def unsigned(self) -> Affine:
        """Itself, or its negative if that has no minus signs."""
        return -self if self.negative else self

    @property
    def mixes(self) -> bool:
        """Whether it multiplies a variable by a matrix of data, as Xw does."""
        maps = [op for term in self.terms if term.block is not None for op in term.chain]
        matrices = {op.matrix.math for op in maps if isinstance(op, Multiply)}
        return bool(matrices - {notation.ONES, notation.ONES.T})

    @property
    def sole(self) -> Unknown | Applied | None:
        """The block, if it is nothing but one block."""
        return next((block for block in self.blocks if self == Affine.of(block)), None)

    def inside(self) -> Affine:
        """What the ``outermost`` map is applied to."""
        terms = tuple(replace(term, chain=term.chain[1:]) for term in self.terms)
        return Affine(self.terms[0].chain[0].source, terms)

    @property
    def outermost(self) -> Operator | None:
        """The outermost map, if all its terms share it."""
        heads = {term.chain[:1] for term in self.terms}
        return next(iter(heads.pop()), None) if len(heads) == 1 else None

    def substituted(self, values: Mapping[Any, Affine]) -> Affine:
        """With expressions in the place of blocks."""
        terms: list[Term] = []
        for term in self.terms:
            if term.block not in values:
                terms.append(term)
                continue
            value = values[term.block]
            for operator in reversed(term.chain):
                value = value.through(operator)
            terms += value.times(term.coefficient).terms
        return Affine.sum(self.shape, terms)

    def expression(self, leaf: Callable[[Unknown | Applied], cp.Expression]) -> cp.Expression:
        """In cvxpy, given each block there. A map that several terms share is applied once."""
        groups: dict[Operator, list[Term]] = {}
        parts = []
        for term in self.terms:
            if term.chain:
                groups.setdefault(term.chain[0], []).append(replace(term, chain=term.chain[1:]))
            else:
                x = cp.Constant(1.0) if term.block is None else leaf(term.block)
                parts.append(x if term.coefficient == ONE else float(term.coefficient.value) * x)
        for operator, terms in groups.items():
            parts.append(operator.apply(Affine(operator.source, tuple(terms)).expression(leaf)))
        return sum(parts[1:], parts[0]) if parts else cp.Constant(np.zeros(self.shape))

    def value(self, values: Mapping[Block, Array] | None = None) -> Array:
        """Its numbers, given those of its blocks."""
        result = self.expression(lambda block: cp.Constant((values or {})[block])).value
        return np.asarray(result, float).reshape(self.shape)


def applied(function: str, *arguments: Affine, parameters: tuple[Product, ...] = ()) -> Affine:
    """A function that acts entry by entry."""
    shape = np.broadcast_shapes(*(x.shape for x in arguments))
    return Affine.of(Applied(function, tuple(x.to(shape) for x in arguments), shape, parameters))


def summing(source: Shape, target: Shape, axis: int | None) -> Operator:
    """The sum along an axis of a matrix, or that of all entries."""
    if axis is None:
        return Total(source, ())
    column = ones(source[axis])
    return Multiply(source, target, column if axis else column.T, left=not axis)


def ones(size: int) -> Symbol:
    """A column of ones."""
    return Symbol(notation.ONES, np.ones((size, 1)))
