"""The derived dual as a cvxpy program, and the way back from its solution to the primal's."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.arrays import Array
from svmforms.lagrangian.affine import Affine, Applied, Block, Unknown
from svmforms.lagrangian.conjugates import Curve, Norm
from svmforms.lagrangian.constants import Constants, NotDerivableError
from svmforms.lagrangian.elimination import Lagrangian, bounded, isolate
from svmforms.lagrangian.printing import show
from svmforms.lagrangian.reading import Reader
from svmforms.lagrangian.slacks import Rewriter
from svmforms.lagrangian.statement import Constraint, Statement
from svmforms.statement.program import Program

Values = dict[str, Array]


class DerivedDual:
    """The Lagrange dual of a convex program.

    Its variables are the primal's multipliers, less those that were eliminated. A constraint
    whose multiplier is a variable of the primal has that variable's name.
    """

    def __init__(self, reader: Reader) -> None:
        _require_convex(reader)
        self.reader, self.primal, rewriter = reader, reader.statement, Rewriter(reader)
        self.roles = rewriter.roles
        self.lagrangian = lagrangian = Lagrangian(rewriter.statement, rewriter.curves)
        self._conditions = [
            Constraint(x.name, -slope, "=", Affine(x.shape))
            for x, slope in lagrangian.conditions.items()
        ]
        self._signs: dict[Constraint, Constraint] = {}  # each inequality's "multiplier ≥ 0"
        slack_of = {pivot.constraint: pivot.variable for pivot in lagrangian.pivots}
        norms = [norm for _, norm in lagrangian.tight.values()]
        for c in lagrangian.primal.constraints:
            if c.sign == "≤" and (m := lagrangian.multiplier(c)).terms and m not in norms:
                x = bounded(c)
                key = x.name if x and slack_of.get(c) is x else reader.fresh(f"{c.name}_surplus")
                self._signs[c] = Constraint(key, Affine(m.shape), "≤", m)

        # The constraints whose multipliers are a curve's x, and its h(x) if a pivot needs that
        self._arguments: dict[Curve, str] = {}
        self._heights: dict[Curve, str] = {}
        for curve in lagrangian.curves:
            key = curve.variable.name
            self._arguments[curve] = key = key if curve.x.sole else reader.fresh(f"{key}_piece")
            if any(curve.block in c.excess.blocks for c in slack_of):
                self._heights[curve] = reader.fresh(f"{key}_height")

        bends = [bend for bend in lagrangian.bends if bend.curve not in lagrangian.tight]
        function = sum((bend.least for bend in bends), lagrangian.function)
        self.statement = Statement(
            not self.primal.maximises,
            -function if self.primal.maximises else function,
            [*self._conditions, *self._signs.values(), *(c for bend in bends for c in bend.domain)],
            [m for m in lagrangian.multipliers.values() if m not in lagrangian.removed],
        )

    @cached_property
    def program(self) -> Program:
        """The dual in cvxpy. Its optimal value is the primal's.

        Each curve's pull is made an unnamed variable, since the multiplier of that equation is x.
        """
        lagrangian = self.lagrangian
        stated: dict[Block, cp.Expression] = {
            m: cp.Variable(m.shape, name=m.name) for m in self.statement.unknowns
        }

        def leaf(block: Unknown | Applied) -> cp.Expression:
            if isinstance(block, Unknown) or block in stated:
                return stated[block]
            return cp.square(block.arguments[0].expression(leaf))

        constraints: dict[str, Any] = {
            c.name: c.left.expression(leaf) == 0 for c in self._conditions
        }
        constraints |= {c.name: c.right.expression(leaf) >= 0 for c in self._signs.values()}
        conjugates, cones = [], []
        for curve, pull, price in lagrangian.bends:
            u = cp.Variable(pull.shape)
            constraints[self._arguments[curve]] = pull.expression(leaf) - u == 0
            if isinstance(curve, Norm) and curve in lagrangian.tight:
                stated[lagrangian.tight[curve][1].sole] = curve.stated_dual(u)
                continue
            c = cp.Variable(price.shape) if curve in self._heights else price.expression(leaf)
            if curve in self._heights:
                constraints[self._heights[curve]] = c - price.expression(leaf) == 0
            conjugate, more = curve.stated(u, c)
            conjugates.append(cp.sum(conjugate))
            cones += more
        if cones:
            constraints[self.reader.fresh("cones")] = cones
        g = lagrangian.function.expression(leaf)
        g = g - sum(conjugates) if conjugates else g
        return Program(
            cp.Maximize(g) if self.statement.maximises else cp.Minimize(-g), **constraints
        )

    def recover(
        self, variables: Mapping[str, Array], multipliers: Mapping[str, Array]
    ) -> tuple[Values, Values]:
        """The primal's variables and multipliers by name, from those of a solved ``program``."""
        lagrangian = self.lagrangian

        def given(values: Mapping[str, Array], key: str, like: Unknown | Applied | Affine) -> Array:
            return np.reshape(values[key], like.shape) if key in values else np.zeros(like.shape)

        known: dict[Block, Array] = {
            m: given(variables, m.name, m) for m in self.statement.unknowns
        }
        known |= {x: np.zeros(x.shape) for x in lagrangian.primal.unknowns}
        for curve, pull, _ in lagrangian.bends:
            piece = Unknown(self._arguments[curve], pull.shape)
            in_place = curve.x.terms[0].pulled_back(Affine.of(piece))
            known[curve.variable] += in_place.value({piece: given(multipliers, piece.name, piece)})
            if curve in self._heights:
                height = given(multipliers, self._heights[curve], curve.block)
                known[curve.block] = curve.sign.value * height
            if isinstance(curve, Norm) and curve in lagrangian.tight:
                norm = curve.stated_dual(cp.Constant(pull.value(known)))
                known[lagrangian.tight[curve][1].sole] = norm.value
        known |= {m: formula.value(known) for m, formula in lagrangian.removed.items()}
        known |= {x: formula.value(known) for x, formula in lagrangian.minimisers.items()}
        known |= {x: given(multipliers, x.name, x) for x in lagrangian.conditions}

        # The multiplier of "multiplier ≥ 0" is the room left in the primal's constraint. For the
        # eliminated multipliers that gives equations, which are solved by the same pivots.
        formulas: dict[Unknown, Affine] = {}
        for pivot in lagrangian.pivots:
            equation = pivot.constraint.excess
            if (sign := self._signs.get(pivot.constraint)) is not None:
                room = Unknown(sign.name, equation.shape)
                known[room] = given(multipliers, sign.name, room)
                equation += Affine.of(room)
            formula = isolate(equation.substituted(formulas), pivot.variable)
            assert formula is not None
            formulas = {x: f.substituted({pivot.variable: formula}) for x, f in formulas.items()}
            formulas[pivot.variable] = formula
        known |= {x: formula.value(known) for x, formula in formulas.items()}

        stated = [self.reader.unknowns[v.id] for v in self.reader.program.variables.values()]
        named = {m.name: known[m] for c, m in lagrangian.multipliers.items() if not c.added}
        return {x.name: known[x] for x in stated}, named


def derive(primal: Program) -> DerivedDual:
    """The dual of a program.

    Raises
    ------
    NotDerivableError
        If a term is not convex, or has no rule. The message names the term.
    """
    return DerivedDual(Reader(primal, Constants()))


def _require_convex(reader: Reader) -> None:
    program = reader.program
    parts = {f"the constraint {key!r}": c for key, c in program.constraints.items()}
    for place, part in {"the objective": program.objective, **parts}.items():
        if not part.is_dcp():
            term = part
            while culprits := [argument for argument in term.args if not argument.is_dcp()]:
                term = culprits[0]
            terms = term.args if term is part else [term]
            text = " against ".join(show(reader.read(x)).text for x in terms)
            raise NotDerivableError(
                f"The dual can't be derived: {text} in {place} is not convex by cvxpy's DCP rules. "
                f"Restate that term."
            )
