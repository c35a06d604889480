"""Minimising the Lagrangian: zero gradients, conjugates, elimination and substitution."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmforms.lagrangian.affine import Affine, Applied, Block, Unknown
from svmforms.lagrangian.cancelling import simplified
from svmforms.lagrangian.conjugates import Curve, Norm, Square
from svmforms.lagrangian.operators import Scale, Spread
from svmforms.lagrangian.perspectives import positive, times
from svmforms.lagrangian.printing import as_product
from svmforms.lagrangian.statement import Constraint, Statement
from svmforms.lagrangian.symbols import ONE, TWO, Product


@dataclass(frozen=True, eq=False)
class Pivot:
    """The condition for ``variable`` was used up to remove the multiplier of ``constraint``."""

    variable: Unknown
    constraint: Constraint


class Bend(NamedTuple):
    """The terms ⟨price, h(x)⟩ − ⟨pull, x⟩ of L, for the h and x of a ``curve``."""

    curve: Curve
    pull: Affine
    price: Affine

    @classmethod
    def of(cls, curve: Curve, slopes: dict[Block, Affine]) -> Bend:
        """Read off L's slopes. If x is a piece of a variable, its pull is the same piece."""
        variable = curve.variable
        pull = curve.x.substituted({variable: -slopes[variable]})
        return cls(curve, pull, slopes[curve.block].times(curve.sign))

    @property
    def least(self) -> Affine:
        """Their least value over x."""
        return -self.curve.conjugate(self.pull, self.price).total()

    @property
    def domain(self) -> list[Constraint]:
        """The conditions without which they have no least value."""
        return [Constraint("", *each) for each in self.curve.domain(self.pull, self.price)]


class Lagrangian:
    """L = objective + Σ ⟨multiplier, left − right⟩, minimised over the primal's variables.

    Attributes
    ----------
    slopes
        For each variable and each curve, the gradient of L's terms that are linear in it.
    squares
        The variables x that L holds as ⟨d, x²⟩ for a constant d > 0, each with its d.
    curves
        Its other nonlinear terms. The slope must vanish in a variable that is in neither.
    idle
        Multipliers that are zero because their bound holds by itself.
    removed
        The eliminated multipliers, in terms of those that remain.
    conditions
        The vanishing gradients that removed no multiplier.
    minimisers
        The squared variables, in terms of the multipliers that remain.
    bends
        The terms of each curve, in the multipliers that remain.
    tight
        For a norm whose price has a multiplier to itself, as ‖w‖ ≤ 1 has κ: that multiplier, and
        the dual norm down to which it is pressed.
    function
        The dual function g, without the least values of the bends.
    """

    def __init__(self, primal: Statement, curves: list[Curve]) -> None:
        self.primal = primal
        self.multipliers = {c: Unknown(c.name, c.left.shape) for c in primal.constraints}
        blocks: list[Unknown | Applied] = [*primal.unknowns, *(curve.block for curve in curves)]
        slopes: dict[Block, Affine] = {None: Affine(())} | {x: Affine(x.shape) for x in blocks}
        weighted = [(Affine.of(m), c.excess) for c, m in self.multipliers.items()]
        for weight, expression in [(Affine.constant(ONE), primal.objective), *weighted]:
            for term in expression.terms:
                slopes[term.block] += term.pulled_back(weight)
        self.slopes = slopes

        curves = sorted(curves, key=lambda curve: primal.unknowns.index(curve.variable))
        plain = [c for c in curves if isinstance(c, Square) and positive(slopes[c.block])]
        self.squares: dict[Block, Product] = {
            c.variable: as_product(slopes[c.block]) for c in plain
        }
        self.curves = [curve for curve in curves if curve not in plain]
        curved = {curve.variable for curve in curves}

        self.idle = [m for c, m in self.multipliers.items() if self._holds_by_itself(c)]
        self.removed = {m: Affine(m.shape) for m in self.idle}
        self.pivots: list[Pivot] = []
        unused = [x for x in primal.unknowns if x not in curved and not self._eliminate_with(x)]
        self.removed = {m: simplified(formula) for m, formula in self.removed.items()}
        reduced = {x: simplified(slope.substituted(self.removed)) for x, slope in slopes.items()}
        self.conditions = {x: reduced[x] for x in unused if reduced[x].terms}

        self.minimisers = {
            c.variable: self.minimiser(c.variable).substituted(self.removed) for c in plain
        }
        squared = [Bend.of(curve, reduced) for curve in plain]
        self.function = sum((bend.least for bend in squared if bend.pull.terms), reduced[None])
        self.bends = [Bend.of(curve, reduced) for curve in self.curves]
        self.tight: dict[Curve, tuple[Unknown, Affine]] = {}
        for bend in self.bends:
            self._tighten(bend, reduced)

    def _tighten(self, bend: Bend, slopes: dict[Block, Affine]) -> None:
        """Where ‖pull‖ ≤ κ is all that holds κ up, and κ costs something, κ = ‖pull‖."""
        curve, kappa = bend.curve, bend.price.sole
        if not (isinstance(curve, Norm) and isinstance(kappa, Unknown)):
            return
        elsewhere = [x for block, x in slopes.items() if block not in (None, curve.block)]
        cost = -self.function.gradient(kappa)
        if any(kappa in x.blocks for x in [*elsewhere, *self.removed.values()]):
            return
        if np.all(cost.value() >= 0):
            self.removed[kappa] = dual = curve.dual(bend.pull)
            self.function -= self.function.part(kappa) + times(cost, dual).total()
            self.tight[curve] = kappa, dual

    def gradient(self, x: Unknown) -> Affine:
        """The gradient of L with respect to a variable."""
        if x not in self.squares:
            return self.slopes[x]
        return Affine.of(x).times(TWO * self.squares[x]) + self.slopes[x]

    def minimiser(self, x: Unknown) -> Affine:
        """Where the gradient in a squared variable vanishes."""
        return -self.slopes[x].times((TWO * self.squares[x]) ** -1)

    def multiplier(self, constraint: Constraint) -> Affine:
        """A constraint's multiplier, in terms of those that remain."""
        return Affine.of(self.multipliers[constraint]).substituted(self.removed)

    def _holds_by_itself(self, constraint: Constraint) -> bool:
        """Whether it is x ≥ 0, where x is squared and only multipliers ≥ 0 pull it, all upwards."""
        x = bounded(constraint)
        if x not in self.squares:
            return False
        signed = {m for c, m in self.multipliers.items() if c.sign == "≤"}
        pulls = [(term.block, term.elementwise) for term in self.slopes[x].terms]
        return all(m in signed and d is not None and np.all(d.value <= 0) for m, d in pulls)

    def _eliminate_with(self, x: Unknown) -> bool:
        """Solve x's condition for the multiplier of the simplest constraint that allows it."""
        condition = self.slopes[x].substituted(self.removed)
        simple = [c for c, m in self.multipliers.items() if m in condition.blocks and _entrywise(c)]
        for constraint in sorted(simple, key=lambda c: (len(c.excess.terms), not c.added)):
            m = self.multipliers[constraint]
            if (formula := isolate(condition, m)) is not None:
                self.removed = {k: v.substituted({m: formula}) for k, v in self.removed.items()}
                self.removed[m] = formula
                self.pivots.append(Pivot(x, constraint))
                return True
        return False


def bounded(constraint: Constraint) -> Unknown | None:
    """x, if the constraint is x ≥ 0."""
    x = (-constraint.excess).sole
    return x if isinstance(x, Unknown) and constraint.sign == "≤" else None


def _entrywise(constraint: Constraint) -> bool:
    """Whether it is a bound. The multipliers of constraints on the data stay, as in the books."""
    chains = [term.chain for term in constraint.excess.terms if isinstance(term.block, Unknown)]
    return all(isinstance(operator, Scale | Spread) for chain in chains for operator in chain)


def isolate(equation: Affine, x: Unknown) -> Affine | None:
    """Solve equation = 0 for x, if x enters it as d∘x with no zero in d."""
    part = equation.part(x)
    if not part.terms or any(term.elementwise is None for term in part.terms):
        return None
    d = as_product(part.substituted({x: Affine.constant(ONE, x.shape)}))
    size = sum(np.abs(term.elementwise.value) for term in part.terms if term.elementwise)
    return (part - equation).times(d**-1) if np.all(np.abs(d.value) > 1e-8 * size) else None
