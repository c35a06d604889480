"""An optimisation problem in symbols, and its layout on the page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from svmforms.lagrangian.affine import Affine, Applied, Unknown
from svmforms.lagrangian.notation import NOTHING, Math, commas, fill, sentence, words
from svmforms.lagrangian.operators import Spread
from svmforms.lagrangian.pages import Row
from svmforms.lagrangian.printing import Writer, as_product


@dataclass(frozen=True, eq=False)
class Constraint:
    """``left`` ≤ ``right`` or ``left`` = ``right``, whose multiplier multiplies left − right.

    One of another kind says that ``left`` lies in a cone. It is ``added`` if the user did not name
    its multiplier.
    """

    name: str
    left: Affine
    sign: Literal["≤", "=", "∈"]
    right: Affine
    added: bool = False

    @property
    def excess(self) -> Affine:
        """left − right."""
        return self.left - self.right

    def written(self, writer: Writer) -> Math:
        """The constraint, with the side that holds the data or the variables first."""
        if self.sign == "∈":
            return writer.show(self.left)
        # The order of an equality's sides fixes the sign of its multiplier.
        if _rank(self.right) > _rank(self.left) and (self.sign == "≤" or not self.left.blocks):
            return writer.relation(self.right, "≥" if self.sign == "≤" else "=", self.left)
        return writer.relation(self.left, self.sign, self.right)


def _rank(side: Affine) -> tuple[bool, ...]:
    nonlinear = any(isinstance(block, Applied) for block in side.blocks)
    return side.mixes, nonlinear, bool(side.blocks), not side.part(None).terms


@dataclass(frozen=True, eq=False)
class Statement:
    """An objective and constraints over ``unknowns``."""

    maximises: bool
    objective: Affine
    constraints: Sequence[Constraint]
    unknowns: Sequence[Unknown]

    def labelled_rows(self, writer: Writer) -> list[Row]:
        """The problem, with each constraint beside its multiplier."""
        labels = [fill("(#)", "(#)", writer.name(c.name)) for c in self.constraints]
        formulas = [c.written(writer) for c in self.constraints]
        return self._rows(list(zip(formulas, labels, strict=True)), writer)

    def boxed_rows(self, writer: Writer) -> list[Row]:
        """The problem, with two bounds on one expression joined into a box."""
        return self._rows([(formula,) for formula in boxes(self.constraints, writer)], writer)

    def _rows(self, constraints: Sequence[Row], writer: Writer) -> list[Row]:
        sense = words("maximise" if self.maximises else "minimise")
        rows = [(sense, writer.show(self.objective))]
        if self.unknowns:
            rows.append((words("over"), commas([writer.name(x.name) for x in self.unknowns])))
        return [*rows, *labelled("subject to", constraints)]


def labelled(label: str, rows: Sequence[Row]) -> list[Row]:
    """The rows, with a label before the first."""
    return [(NOTHING if i else words(label), *row) for i, row in enumerate(rows)]


def boxes(constraints: Sequence[Constraint], writer: Writer) -> list[Math]:
    """The equalities, and then the inequalities with bounds paired up."""
    bounds: dict[frozenset[object], tuple[Affine, list[Affine], list[Affine]]] = {}
    for constraint in (c for c in constraints if c.sign == "≤"):
        below = not constraint.left.blocks
        x, bound = constraint.left, constraint.right
        x, bound = (bound, x) if below else (x, bound)
        if not bound.blocks and (frozenset((-x).terms) in bounds or x.negative):
            x, bound, below = -x, -bound, not below
        _, lows, highs = bounds.setdefault(frozenset(x.terms), (x, [], []))
        if bound not in (side := lows if below else highs):
            side.append(bound)
    formulas = list(dict.fromkeys(c.written(writer) for c in constraints if c.sign != "≤"))
    for x, lows, highs in bounds.values():
        formulas += [_box(low, x, high, writer) for low, high in zip(lows, highs, strict=False)]
        formulas += [writer.relation(x, "≥", low) for low in lows[len(highs) :]]
        formulas += [writer.relation(x, "≤", high) for high in highs[len(lows) :]]
    return formulas


def _box(low: Affine, x: Affine, high: Affine, writer: Writer) -> Math:
    box = writer.relation(low, "≤", x, "≤", high)
    uniform = not high.blocks and all(tuple(map(type, t.chain)) == (Spread,) for t in high.terms)
    if uniform and not (low + high).terms and x.mixes:
        size, limit = Affine.of(Applied("norm_inf", (x,), ())), Affine.constant(as_product(high))
        return sentence(box, ", that is ", writer.relation(size, "≤", limit))
    return box


def tidied(constraint: Constraint) -> Constraint:
    """The same condition with its constants on one side, and without a common factor."""
    if any(isinstance(block, Applied) for block in constraint.left.blocks):
        return constraint  # a norm stays alone on its side
    excess = constraint.excess
    constant = excess.part(None)
    varying = excess - constant
    sizes = {abs(term.coefficient) for term in varying.terms}
    if len(sizes) == 1 and (size := sizes.pop()).value > 0:
        factor = size**-1
        varying, constant = varying.times(factor), constant.times(factor)
    negative = Affine(varying.shape, tuple(t for t in varying.terms if t.coefficient.number < 0))
    left, right = varying, -constant
    if negative == varying:
        left, right = constant, -varying
    elif constraint.sign == "=" and right.terms and right.negative:
        left, right = -left, -right
    elif constraint.sign == "≤" and not constant.terms:
        left, right = varying - negative, -negative
    return Constraint(constraint.name, left, constraint.sign, right)
