"""The derived dual as a cvxpy program, and the way back from its solution to the primal's."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import cvxpy as cp
import numpy as np

from svmforms.arrays import Array
from svmforms.lagrangian.affine import Affine, Applied, Block, Unknown
from svmforms.lagrangian.constants import NotDerivableError
from svmforms.lagrangian.elimination import Lagrangian, bounded, isolate
from svmforms.lagrangian.printing import show
from svmforms.lagrangian.reading import Reader
from svmforms.lagrangian.slacks import Rewriter
from svmforms.lagrangian.statement import Constraint, Statement
from svmforms.statement.program import Program

Values = dict[str, Array]


class DerivedDual:
    """The Lagrange dual of a linear or convex quadratic program.

    Its variables are the primal's multipliers, less those that were eliminated. A constraint
    whose multiplier is a variable of the primal has that variable's name.
    """

    def __init__(self, reader: Reader) -> None:
        _require_convex(reader)
        self.reader, self.primal = reader, reader.statement
        self.lagrangian = lagrangian = Lagrangian(Rewriter(reader).rewrite(self.primal))
        conditions = [
            Constraint(x.name, -slope, "=", Affine(x.shape))
            for x, slope in lagrangian.conditions.items()
        ]
        self._signs: dict[Constraint, Constraint] = {}  # each inequality's "multiplier ≥ 0"
        slack_of = {pivot.constraint: pivot.variable for pivot in lagrangian.pivots}
        for c in lagrangian.qp.constraints:
            if c.sign == "≤" and (m := lagrangian.multiplier(c)).terms:
                x = bounded(c)
                key = x.name if x and slack_of.get(c) is x else reader.fresh(f"{c.name}_surplus")
                self._signs[c] = Constraint(key, Affine(m.shape), "≤", m)
        self.statement = Statement(
            not self.primal.maximises,
            -lagrangian.function if self.primal.maximises else lagrangian.function,
            [*conditions, *self._signs.values()],
            [m for m in lagrangian.multipliers.values() if m not in lagrangian.removed],
        )

    @cached_property
    def program(self) -> Program:
        """The dual in cvxpy. Its optimal value is the primal's."""
        dual = self.statement
        variables = {m: cp.Variable(m.shape, name=m.name) for m in dual.unknowns}

        def leaf(block: Unknown | Applied) -> cp.Expression:
            if isinstance(block, Unknown):
                return variables[block]
            return cp.square(block.arguments[0].expression(leaf))

        constraints = {
            c.name: c.left.expression(leaf) == 0 if c.sign == "=" else c.right.expression(leaf) >= 0
            for c in dual.constraints
        }
        sense = cp.Maximize if dual.maximises else cp.Minimize
        return Program(sense(dual.objective.expression(leaf)), **constraints)

    def recover(
        self, variables: Mapping[str, Array], multipliers: Mapping[str, Array]
    ) -> tuple[Values, Values]:
        """The primal's variables and multipliers by name, from those of a solved ``program``."""
        lagrangian = self.lagrangian

        def given(values: Mapping[str, Array], key: str, like: Unknown | Affine) -> Array:
            return np.reshape(values[key], like.shape) if key in values else np.zeros(like.shape)

        known: dict[Block, Array] = {
            m: given(variables, m.name, m) for m in self.statement.unknowns
        }
        known |= {m: formula.value(known) for m, formula in lagrangian.removed.items()}
        known |= {x: np.zeros(x.shape) for x in lagrangian.qp.unknowns}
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

        program, unknowns = self.reader.program, self.reader.unknowns
        named = {m.name: known[m] for c, m in lagrangian.multipliers.items() if not c.added}
        return {key: known[unknowns[v.id]] for key, v in program.variables.items()}, named


def derive(primal: Program) -> DerivedDual:
    """The dual of a program.

    Raises
    ------
    NotDerivableError
        Unless it is a linear or a convex quadratic program. The message names the term.
    """
    return DerivedDual(Reader(primal))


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
