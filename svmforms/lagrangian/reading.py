"""From a cvxpy statement to one in symbols."""

from __future__ import annotations

import re
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.arrays import Array, dense
from svmforms.internals.of_cvxpy import is_linear, kind_of
from svmforms.lagrangian import notation
from svmforms.lagrangian.affine import Affine, Applied, Term, Unknown, applied, ones, summing
from svmforms.lagrangian.constants import Constants, NotDerivableError
from svmforms.lagrangian.known import Known
from svmforms.lagrangian.maps import Maps
from svmforms.lagrangian.operators import Multiply
from svmforms.lagrangian.printing import as_product, show
from svmforms.lagrangian.statement import Constraint, Statement
from svmforms.lagrangian.symbols import ONE, TWO, Product, Symbol
from svmforms.statement.program import Program

_CONES = {"ExpCone": "exponential cone", "PSD": "semidefinite cone", "PowCone3D": "power cone"}
_ORDINARY = ("nonneg", "nonpos", "pos", "neg", "bounds")


def names_in(program: Program) -> list[str]:
    """The names that a statement has given out."""
    parameters = [parameter.name() for parameter in program.problem.parameters()]
    return [*program.variables, *program.constraints, *program.lists, *parameters]


class Reader:
    """Reads one statement. ``roles`` says what the variables are that it had to name."""

    def __init__(self, program: Program, constants: Constants) -> None:
        constants.take(names_in(program))
        self.program, self.constants, self.fresh = program, constants, constants.fresh
        self.unknowns: dict[int, Unknown] = {}
        self.roles: dict[str, str] = {}
        self._slacks = {slack.id for slack in program.slacks}
        for variable in program.problem.variables():
            key = variable.name()
            if variable.id in self._slacks:
                key = self.fresh("z", "t", "u")
                self.roles[key] = "a slack in the place of a maximum"
            elif re.fullmatch(r"var\d+", key) or any(x.name == key for x in self.unknowns.values()):
                key = self.fresh("v", "u", "t")
                self.roles[key] = "a variable that has no name of its own in the statement"
            self.unknowns[variable.id] = Unknown(key, variable.shape)
        self._maps = Maps(constants)
        self._read: dict[int, tuple[cp.Expression, Affine]] = {}

    @cached_property
    def statement(self) -> Statement:
        """The whole program. What a variable's attributes demand becomes a constraint."""
        program = self.program
        objective = self.read(program.objective.expr).total()
        constraints = [self._constraint(key, c) for key, c in program.constraints.items()]
        for variable in program.problem.variables():
            constraints += self._attributes(variable)
        maximises = isinstance(program.objective, cp.Maximize)
        order = {"w": 0, "b": 1, "w_": 2, "b_": 3}  # the decision functions' first, as in the books
        unknowns = sorted(self.unknowns.values(), key=lambda x: order.get(x.name[:2], 4))
        return Statement(maximises, objective, constraints, unknowns)

    def _constraint(self, key: str, constraint: cp.Constraint) -> Constraint:
        kind, sides = kind_of(constraint), [self.read(x) for x in constraint.args]
        if kind == "SOC":
            t, x = sides
            shape, axis = (t.shape, constraint.axis) if t.shape != (1,) else ((), None)
            length = Affine.of(Applied("norm", (x,), shape, (TWO,), axis))
            return Constraint(key, length, "≤", t.to(shape))
        if kind in ("Zero", "NonPos", "NonNeg"):
            sides.insert(kind != "NonNeg", Affine(()))
        elif kind not in ("Equality", "Inequality"):
            return self._membership(key, sides, _CONES.get(kind, kind))
        left, right = (side.to(constraint.shape) for side in sides)
        return Constraint(key, left, "=" if kind in ("Zero", "Equality") else "≤", right)

    def _membership(self, key: str, parts: list[Affine], kind: str) -> Constraint:
        member = notation.commas([show(part) for part in parts]).at(notation.ELEMENTWISE)
        formula = notation.fill("# ∈ #", r"# \in #", member, notation.words(kind))
        return Constraint(key, Affine.constant(Product.of(formula, 0.0)), "∈", Affine(()))

    def _attributes(self, variable: cp.Variable) -> list[Constraint]:
        x, has = self.read(variable), variable.attributes
        found = [
            self._membership(variable.name(), [x], kind)
            for kind, value in has.items()
            if kind not in _ORDINARY and value is not False and value is not None
        ]
        low, high = has["bounds"] or (None, None)
        lows = [low, 0 if has["nonneg"] or has["pos"] else None]
        highs = [high, 0 if has["nonpos"] or has["neg"] else None]
        for sign, bound in [(-1, low) for low in lows] + [(1, high) for high in highs]:
            limit = None if bound is None else cp.Expression.cast(bound)
            finite = False if limit is None else np.isfinite(dense(limit.value))
            if limit is None or not np.any(finite):
                continue
            sides = [variable, limit] if np.all(finite) else [variable[finite], limit[finite]]
            left, right = sides[::sign]
            letters = ("beta", "eta") if variable.id in self._slacks else ("eta", "beta")
            key = self.fresh(*letters, "delta")
            found.append(replace(self._constraint(key, left <= right), added=True))
        return found

    def read(self, expression: cp.Expression) -> Affine:
        """An expression. One that the statement uses twice is read once."""
        if id(expression) not in self._read:
            if expression.ndim > 2:
                raise NotDerivableError(f"{expression} has more than two dimensions.")
            self._read[id(expression)] = expression, self._new(expression).to(expression.shape)
        return self._read[id(expression)][1]

    def _new(self, e: cp.Expression) -> Affine:
        if isinstance(e, cp.Variable):
            return Affine.of(self.unknowns[e.id])
        if not e.args:
            return Affine.constant(self.constants.product(e), e.shape)
        if kind_of(e) in ("multiply", "divide", "matmul"):
            return self._product(e)
        if kind_of(e) == "sum" and _is_masked(part := e.args[0]):  # Σ z[y > 0] is [y > 0]ᵀz
            return self.read(part.args[0]).times(self.constants.product(part.key)).total()
        if is_linear(e):
            return self._linear(e)
        result = self._nonlinear(e)
        if e.variables():
            return result
        return Affine.constant(Product.of(show(result), e.value), e.shape)

    def _product(self, e: cp.Expression) -> Affine:
        kind, (a, b) = kind_of(e), map(self.read, e.args)
        if b.blocks and (a.blocks or kind == "divide"):
            function = "quotient" if kind == "divide" else "product"
            return Affine.of(Applied(function, (a, b), e.shape))
        if kind == "divide":
            return a.to(e.shape).times(as_product(b.to(e.shape)) ** -1)
        left = not a.blocks
        constant, x = (a, b) if left else (b, a)
        if kind == "multiply" or not (a.shape and b.shape):
            return x.to(e.shape).times(as_product(constant.to(e.shape)))
        if len(a.shape) == len(b.shape) == 1:
            return x.times(as_product(constant)).total()
        scalars, arrays = as_product(constant).split()
        matrix = arrays.symbol()
        if not arrays.powers:
            matrix = Symbol(notation.ONES, np.ones(constant.shape))
            matrix = ones(constant.shape[-1]).T if constant.shape[:-1] == (1,) else matrix
        if len(constant.shape) == 1:
            column = Symbol(matrix.math, matrix.value[:, None])
            matrix = column.T if left else column
        elif len(x.shape) == 1 and not left:
            matrix, left = matrix.T, True
        return x.through(Multiply(x.shape, e.shape, matrix, left)).times(scalars)

    def _linear(self, e: cp.Expression) -> Affine:
        kind, parts = kind_of(e), [self.read(argument) for argument in e.args]
        x = parts[0]
        if kind == "add":
            return sum(parts[1:], x)
        if kind == "negate":
            return -x
        if kind == "sum":
            return _summed(x, e)
        unchanged = kind in ("reshape", "conj", "real", "wrap")
        single = kind == "reshape" and e.size == 1
        if kind in ("promote", "broadcast_to") or single or (unchanged and x.shape == e.shape):
            return x
        if (
            kind in ("reshape", "transpose")
            and not x.blocks
            and not as_product(x).split()[1].powers
        ):
            return Affine.constant(as_product(x), e.shape)
        if (Y := self.constants.own_class) and _picks_own_class(e, Y.value):
            return x.times(Product.only(Y)).through(summing(x.shape, e.shape, axis=1))
        maps = self._maps.of(e).items()
        return sum((parts[i].through(operator) for i, operator in maps), Affine(e.shape))

    def _nonlinear(self, e: cp.Expression) -> Affine:
        kind, arguments = kind_of(e), tuple(map(self.read, e.args))
        x, second = arguments[0], arguments[-1]
        if kind == "norm1":
            of_norms = e.args[0].is_nonneg() and not e.args[0].is_affine()  # as in cp.mixed_norm
            return _summed(x if of_norms else applied("abs", x), e)
        if kind == "quad_over_lin" and not second.blocks:
            return _summed(applied("square", x), e).times(as_product(second) ** -1)
        if kind == "log1p":
            return applied("log", Affine.constant(ONE) + x)
        if kind == "power":
            return self._power(e, x)
        parameters: tuple[Product, ...] = ()
        if kind == "norm":
            parameters = (self._parameter(e.original_p),)
            if e.size == 1 and kind_of(e.args[0]) == "reshape":  # as in the Frobenius norm
                arguments = (self.read(e.args[0].args[0]),)
        if kind == "sum_largest":
            parameters = (self._parameter(min(e.k, e.args[0].size // e.size)),)
        if kind == "huber":
            parameters = (self._parameter(e.M),)
        if kind == "quad_form" and not second.blocks:
            arguments, parameters = (x,), (as_product(second),)
        if kind in ("maximum", "minimum"):
            return applied(kind, *arguments)
        return Affine.of(Applied(kind, arguments, e.shape, parameters, _axis(e)))

    def _parameter(self, given: Any) -> Product:
        constant = given if isinstance(given, cp.Expression) else cp.Constant(float(given))
        return as_product(self.read(constant))

    def _power(self, e: cp.Expression, x: Affine) -> Affine:
        """xᵖ, which cvxpy's cones confine to x ≥ 0 unless the power is even in their sense."""
        p = e.p_used
        if p in (0, 1):
            return x if p else Affine.constant(ONE)
        if p == 2 and not e.approx_error:
            return _squared(x)
        if isinstance(p, Fraction | int) and not e.approx_error:
            even = p > 1 and p.numerator.bit_count() == 1
        else:
            even = e.p.value > 1 and e.p.value % 2 == 0
        return applied("even_power" if even else "power", x, parameters=(self._parameter(e.p),))


def _picks_own_class(e: cp.Expression, Y: Array) -> bool:
    """Whether it is an index that picks from each row the column of its class."""
    key: Any = getattr(e, "key", None)
    paired = isinstance(key, tuple) and len(key) == 2 and e.args[0].shape == Y.shape
    return paired and all(map(np.array_equal, key, Y.nonzero()))


def _is_masked(e: cp.Expression) -> bool:
    """Whether it is the entries of an array at which a named condition holds."""
    key = getattr(e, "key", None)
    return isinstance(key, Known) and key.dtype == bool and key.shape == e.args[0].shape


def _squared(x: Affine) -> Affine:
    """x², where the square of a Euclidean norm is a sum of squares."""
    match x.terms:
        case [Term(factor, (), Applied("norm", [inner], (), [p]))] if p.value == 2:
            return applied("square", inner).total().times(factor**2)
    return applied("square", x)


def _summed(x: Affine, e: cp.Expression) -> Affine:
    """The sum along the axis of ``e``."""
    return x.total() if e.size == 1 else x.through(summing(x.shape, e.shape, _axis(e)))


def _axis(e: cp.Expression) -> int | None:
    axis = getattr(e, "axis", None)
    return None if axis is None or e.size == 1 else int(np.ravel(axis)[0]) % 2
