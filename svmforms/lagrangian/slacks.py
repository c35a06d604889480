"""Rewriting a statement with slacks, so that each nonlinear function has a variable of its own."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np

from svmforms.arrays import dense
from svmforms.lagrangian.affine import Affine, Applied, Block, Unknown, applied, summing
from svmforms.lagrangian.conjugates import Curve, Norm, Power, curve_of
from svmforms.lagrangian.constants import NotDerivableError
from svmforms.lagrangian.glossary import DIAG
from svmforms.lagrangian.notation import call, raised, upright
from svmforms.lagrangian.operators import Multiply
from svmforms.lagrangian.owners import Owners
from svmforms.lagrangian.printing import Writer, as_product, show
from svmforms.lagrangian.reading import Reader
from svmforms.lagrangian.statement import Constraint, Statement
from svmforms.lagrangian.symbols import HALF, ONE, TWO, Product, Shape, Symbol

_SPARE = ("beta", "gamma", "delta", "eta", "zeta", "kappa", "theta")
_KINKED = ("maximum", "minimum", "max", "min", "abs", "norm_inf")


class Rewriter:
    """The ``statement`` as a minimum of linear terms and ``curves``, under constraints of the same.

    A variable that bounds a piecewise linear function takes its place. That changes nothing because
    the statement follows the DCP rules: the bound is pressed tight. Any other function is a curve,
    whose argument is made a variable. ``roles`` says what each new variable is.
    """

    def __init__(self, reader: Reader) -> None:
        self.fresh, stated = reader.fresh, reader.statement
        self.roles: dict[str, tuple[str, Affine]] = {}
        self._added: list[Constraint] = []
        self._slacks: list[Unknown] = []
        self._bounds: dict[Block, Affine] = {}
        sides = [side for c in stated.constraints for side in (c.left, c.right)]
        self._owners = Owners([stated.objective, *sides])

        self._place = "the objective"
        objective = self._objective(-stated.objective if stated.maximises else stated.objective)
        given = []
        for c in stated.constraints:
            self._place = f"the constraint {c.name!r}"
            if c.sign == "∈":
                raise self._refusal(c.written(Writer()).text)
            given.append(replace(c, left=self._rewritten(c.left), right=self._rewritten(c.right)))
        unknowns = [*stated.unknowns, *self._slacks]
        self.statement = Statement(False, objective, given + self._named(self._added), unknowns)
        self.curves = self._owners.curves

    def _refusal(self, term: str) -> NotDerivableError:
        return NotDerivableError(
            f"The dual can't be derived: {term} in {self._place} is not among the terms that the "
            f"derivation knows, which are piecewise linear functions, squares, powers, norms, exp, "
            f"log, entr, logistic and log_sum_exp. Write state_dual by hand and test it with "
            f"check_dual, or solve the primal."
        )

    def _objective(self, objective: Affine) -> Affine:
        """Its squares come first, since L has a formula for the minimiser of a squared variable."""
        objective = self._owners.through_norms(objective)
        for block in objective.blocks:
            if isinstance(block, Applied) and block.function in ("huber", "quad_form"):
                objective = objective.substituted({block: self._as_squares(block)})
        squares = Affine(())
        for block in objective.blocks:
            if isinstance(block, Applied) and block.function == "square":
                squares += self._square(block, as_product(objective.gradient(block)))
                objective -= objective.part(block)
        return squares + self._rewritten(objective)

    def _square(self, block: Applied, weight: Product) -> Affine:
        """⟨weight, x²⟩ with positive weights alone."""
        if not np.any(weight.value):
            return Affine(())
        x = self._argument(block)
        if not np.all(weight.value > 0):
            root = Product.of(raised(weight.math, HALF.math), np.sqrt(weight.value))
            x, weight = x.times(root), ONE
        scale = x.terms[0].elementwise if len(x.terms) == 1 and x.blocks else None
        if scale is not None and np.all(scale.value):
            x, weight = Affine.of(x.blocks[0]), weight * scale**2
        return self._rewritten(applied("square", x)).times(weight).total()

    def _rewritten(self, expression: Affine) -> Affine:
        expression = self._owners.through_norms(expression)
        for block in expression.blocks:
            if isinstance(block, Applied) and block not in self._bounds:
                self._bounds[block] = self._replacement(block)
        return expression.substituted(self._bounds)

    def _replacement(self, block: Applied) -> Affine:
        if curve := curve_of(block):
            return self._owners.claimed(block) or self._with_own_variable(curve)
        if block.function in _KINKED:
            return self._bound(block)
        if block.function == "sum_largest":
            return self._sum_largest(block)
        if block.function == "huber" or (block.function == "quad_form" and block.parameters):
            return self._rewritten(self._as_squares(block))
        raise self._refusal(show(Affine.of(block)).text)

    def _with_own_variable(self, curve: Curve) -> Affine:
        x = self._argument(curve.block)
        if found := self._owners.claimed(replace(curve.block, arguments=(x,))):
            return found
        r = self._slack(x.shape, ("r", "e", "q"), "short for ", x)
        left, right = (r, x) if curve.falls else (x, r)  # so that the multiplier is positive
        self._require(left, "=", right)
        return self._rewritten(Affine.of(replace(curve.block, arguments=(r,))))

    def _argument(self, block: Applied) -> Affine:
        """A curve's argument as an affine expression."""
        curve, x = curve_of(block), block.arguments[0]
        least_at_zero = isinstance(curve, Power) and curve.p.value > 1
        least_at_zero |= isinstance(curve, Norm) and block.function == "norm"
        if not least_at_zero or (inner := _positive_part(x)) is None:
            return self._affine(x)
        z = self._slack(x.shape, ("z", "t", "u"), "a slack for ", x)
        self._require(self._rewritten(inner), "≤", z)  # the curve itself keeps z from below zero
        return z

    def _affine(self, given: Affine) -> Affine:
        """x, or a slack in its place if it holds curves: one above it if it is convex."""
        x = self._rewritten(given)
        curves = [curve for block in x.blocks if (curve := curve_of(block))]
        if not curves:
            return x
        bend = sum(curve.sign.value * x.gradient(curve.block).value().sum() for curve in curves)
        t = self._slack(x.shape, ("t", "u"), "a slack for ", given)
        left, right = (t, x) if bend < 0 else (x, t)
        self._require(left, "≤" if bend else "=", right, self.fresh("kappa", *_SPARE))
        return t

    def _as_squares(self, block: Applied) -> Affine:
        """A quadratic form, or huber(x) = min q² + 2M(u + l) over x = q + u − l."""
        x, shape, whole = block.arguments[0], block.shape, Affine.of(block)
        if block.function == "quad_form":
            u, d = _diagonalised(self._affine(x), block.parameters[0])
            return applied("square", u).times(d).total().to(shape)
        q = self._slack(shape, ("q", "e"), "the part of the argument that is squared in ", whole)
        tails = [self._slack(shape, ("u", "t"), "the upper tail of the argument in ", whole)]
        if (inner := _positive_part(x)) is None:
            tails.append(
                self._slack(shape, ("l", "t"), "the lower tail of the argument in ", whole)
            )
            self._require(self._affine(x), "=", q + tails[0] - tails[1])
        else:  # x₊ has no lower tail
            self._require(self._rewritten(inner), "≤", q + tails[0])
        for tail in tails:
            self._require(Affine(shape), "≤", tail)
        return applied("square", q) + sum(tails, Affine(shape)).times(TWO * block.parameters[0])

    def _bound(self, block: Applied) -> Affine:
        function, shape = block.function, block.shape
        signed = function in ("abs", "norm_inf")
        pieces = [*map(self._affine if signed else self._rewritten, block.arguments)]
        letters = ("t", "u") if signed else ("z", "t", "u")
        t = reach = self._slack(shape, letters, "a slack for ", Affine.of(block))
        if block.axis is not None:
            reach = t.through(summing(pieces[0].shape, shape, block.axis).adjoint())
        reach = reach.to(pieces[0].shape)
        if signed:
            choices = ("alpha", "mu") if pieces[0].mixes else ("mu", *_SPARE)
            stem = self.fresh(*choices, suffixes=("_plus", "_minus"))
            self._require(pieces[0], "≤", reach, f"{stem}_plus")
            self._require(-pieces[0], "≤", reach, f"{stem}_minus")
            return t
        for piece in pieces:
            low, high = (piece, reach) if function.startswith("max") else (reach, piece)
            self._require(low, "≤", high)
        return t

    def _sum_largest(self, block: Applied) -> Affine:
        """The sum of the k largest entries is min kt + Σ(x − t)₊."""
        x, whole = self._rewritten(block.arguments[0]), Affine.of(block)
        total = summing(x.shape, block.shape, block.axis)
        t = self._slack(total.target, ("t", "u"), "the least entry that counts in ", whole)
        z = self._slack(x.shape, ("z", "u"), "each entry's excess over the least in ", whole)
        self._require(x, "≤", t.through(total.adjoint()) + z)
        self._require(Affine(x.shape), "≤", z)
        return (t.times(block.parameters[0]) + z.through(total)).to(block.shape)

    def _slack(self, shape: Shape, letters: tuple[str, ...], role: str, of: Affine) -> Affine:
        self._slacks.append(slack := Unknown(self.fresh(*letters), shape))
        self.roles[slack.name] = role, of
        return Affine.of(slack)

    def _require(self, left: Affine, sign: Literal["≤", "="], right: Affine, key: str = "") -> None:
        self._added.append(Constraint(key, left, sign, right, added=True))

    def _named(self, constraints: list[Constraint]) -> list[Constraint]:
        """With a name for each multiplier. α goes to an inequality on the data, if there is one."""
        named = {}
        for c in sorted(constraints, key=lambda c: c.sign == "="):
            on_data = ("alpha", "alpha_star") if c.excess.mixes else ()
            named[c] = replace(c, name=c.name or self.fresh(*on_data, *_SPARE))
        return [named[c] for c in constraints]


def _positive_part(x: Affine) -> Affine | None:
    """u, if x is u₊ = max(u, 0) = −min(−u, 0)."""
    for sign, function in (ONE, "maximum"), (-ONE, "minimum"):
        if isinstance(block := x.times(sign).sole, Applied) and block.function == function:
            others = [argument for argument in block.arguments if argument.terms]
            if len(others) == 1 < len(block.arguments):
                return others[0].times(sign)
    return None


def _diagonalised(x: Affine, P: Product) -> tuple[Affine, Product]:
    """u and d for which xᵀPx = ⟨d, u²⟩."""
    matrix, sign = np.atleast_2d(P.value), ONE
    if np.trace(matrix) < 0:
        sign, P, matrix = -ONE, -P, -matrix
    if not np.any(matrix - np.diag(np.diag(matrix))):
        return x, sign * Product.of(call(DIAG, P.math), np.diag(matrix).reshape(x.shape))
    values, vectors = np.linalg.eigh(dense(matrix))
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    formula = call(upright("sqrtm").means("the symmetric square root of a matrix"), P.math)
    return x.through(Multiply(x.shape, x.shape, Symbol(formula, root))), sign
