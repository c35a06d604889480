"""The table of conjugates and dual norms, by which L is minimised over a variable in a curve.

Where L holds c·h(x) − uᵀx for a convex h and a price c ≥ 0, its least value over x is −c·h*(u/c),
in which h*(v) = max over x of vᵀx − h(x) is the conjugate. That of a norm is 0 while the dual norm
of v is at most 1. To support another function, add its class and its name to ``RULES``.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp

from svmforms.lagrangian.affine import Affine, Applied, Unknown, applied, summing
from svmforms.lagrangian.operators import Spread
from svmforms.lagrangian.perspectives import below_mean, entropy_below, ratio, times
from svmforms.lagrangian.printing import as_product
from svmforms.lagrangian.symbols import ONE, TWO, Product

Relation = tuple[Affine, Any, Affine]  # with "≤" or "=" in the middle
Stated = tuple[cp.Expression, list[cp.Constraint]]


@dataclass(frozen=True)
class Curve(ABC):
    """h is ``sign`` times the function of ``block``, which makes it convex.

    In each method u is the pull on h's argument, and c its price, which has the block's shape.
    """

    block: Applied

    @property
    def sign(self) -> Product:
        """−1 if the block is concave."""
        return ONE

    @property
    def falls(self) -> bool:
        """Whether h decreases, so that u is negative."""
        return False

    @property
    def x(self) -> Affine:
        """The argument."""
        return self.block.arguments[0]

    @property
    def variable(self) -> Unknown:
        """The variable that the argument is, or is a piece of, once the statement is rewritten."""
        (variable,) = self.x.blocks
        assert isinstance(variable, Unknown)
        return variable

    @abstractmethod
    def conjugate(self, u: Affine, c: Affine) -> Affine:
        """c·h*(u/c), whose entries are yet to be summed."""

    def domain(self, u: Affine, c: Affine) -> list[Relation]:
        """Where that is finite."""
        return [(u, "≤", Affine(u.shape))] if self.falls else []

    @abstractmethod
    def stated(self, u: cp.Expression, c: cp.Expression) -> Stated:
        """The conjugate and its domain in cvxpy, where c may be a variable and may be zero."""

    @abstractmethod
    def attained(self, u: Affine, c: Affine) -> Relation:
        """What holds of the x that minimises c·h(x) − uᵀx. For a smooth h it is u = c·h′(x)."""


class Norm(Curve):
    """‖x‖_p has the dual norm ‖u‖_q with 1/p + 1/q = 1, and the nuclear norm the spectral one."""

    def dual(self, u: Affine) -> Affine:
        """The dual norm of u."""
        function = {"normNuc": "sigma_max", "sigma_max": "normNuc"}.get(self.block.function, "norm")
        q, u = tuple(map(_conjugate_exponent, self.block.parameters)), u.unsigned
        return Affine.of(replace(self.block, function=function, arguments=(u,), parameters=q))

    def stated_dual(self, u: cp.Expression) -> cp.Expression:
        """The same in cvxpy."""
        if self.block.function != "norm":
            return cp.sigma_max(u) if self.block.function == "normNuc" else cp.normNuc(u)
        q = _conjugate_exponent(self.block.parameters[0]).value
        dual = cp.pnorm(u, 2, self.block.axis) if q == 2 else cp.pnorm(u, q, approx=False)
        return cp.reshape(dual, self.block.shape, order="F")

    def conjugate(self, u: Affine, c: Affine) -> Affine:
        return Affine(())

    def domain(self, u: Affine, c: Affine) -> list[Relation]:
        return [(self.dual(u), "≤", c)]

    def stated(self, u: cp.Expression, c: cp.Expression) -> Stated:
        return cp.Constant(0.0), [self.stated_dual(u) <= c]

    def attained(self, u: Affine, c: Affine) -> Relation:
        return times(self.x, u).total(), "=", times(c, Affine.of(self.block)).total()


class Exp(Curve):
    """eˣ has the conjugate v log v − v for v ≥ 0."""

    def conjugate(self, u: Affine, c: Affine) -> Affine:
        return _relative_entropy(u, c) - u

    def domain(self, u: Affine, c: Affine) -> list[Relation]:
        return [(Affine(u.shape), "≤", u)]

    def stated(self, u: cp.Expression, c: cp.Expression) -> Stated:
        t = cp.Variable(u.shape)
        return t - u, [entropy_below(u, c, t)]

    def attained(self, u: Affine, c: Affine) -> Relation:
        return u, "=", times(c, Affine.of(self.block))


class Logistic(Curve):
    """log(1 + eˣ) has the conjugate v log v + (1 − v) log(1 − v) for 0 ≤ v ≤ 1."""

    def conjugate(self, u: Affine, c: Affine) -> Affine:
        return _relative_entropy(u, c) + _relative_entropy(c - u, c)

    def domain(self, u: Affine, c: Affine) -> list[Relation]:
        return [(Affine(u.shape), "≤", u), (u, "≤", c)]

    def stated(self, u: cp.Expression, c: cp.Expression) -> Stated:
        s, t = cp.Variable(u.shape), cp.Variable(u.shape)
        return s + t, [entropy_below(u, c, s), entropy_below(c - u, c, t)]

    def attained(self, u: Affine, c: Affine) -> Relation:
        return u, "=", applied("quotient", c, Affine.constant(ONE) + applied("exp", -self.x))


class LogSumExp(Curve):
    """log Σ eˣ has the conjugate Σ v log v for v ≥ 0 with Σ v = 1."""

    def _each(self, c: Affine) -> Affine:
        """The price beside each entry of x."""
        total = summing(self.x.shape, self.block.shape, self.block.axis)
        return c.to(total.target).through(total.adjoint())

    def conjugate(self, u: Affine, c: Affine) -> Affine:
        return _relative_entropy(u, self._each(c))

    def domain(self, u: Affine, c: Affine) -> list[Relation]:
        total = u.through(summing(u.shape, c.shape, self.block.axis)).to(c.shape)
        return [(Affine(u.shape), "≤", u), (total, "=", c)]

    def stated(self, u: cp.Expression, c: cp.Expression) -> Stated:
        total = summing(u.shape, c.shape, self.block.axis)
        c, t = cp.reshape(c, total.target, order="F"), cp.Variable(u.shape)
        return t, [entropy_below(u, total.adjoint().apply(c), t), total.apply(u) == c]

    def attained(self, u: Affine, c: Affine) -> Relation:
        softmax = replace(self.block, function="softmax", shape=u.shape)
        return u, "=", times(self._each(c), Affine.of(softmax))


class Log(Curve):
    """−log x has the conjugate −1 − log(−v) for v < 0."""

    sign, falls = -ONE, True

    def conjugate(self, u: Affine, c: Affine) -> Affine:
        return -c - times(c, applied("log", ratio(-u, c)))

    def stated(self, u: cp.Expression, c: cp.Expression) -> Stated:
        t = cp.Variable(u.shape)
        return t - c, [entropy_below(c, -u, t)]

    def attained(self, u: Affine, c: Affine) -> Relation:
        return times(-u, self.x), "=", c


class Entropy(Curve):
    """x log x has the conjugate exp(v − 1)."""

    sign = -ONE

    def conjugate(self, u: Affine, c: Affine) -> Affine:
        return times(c, applied("exp", ratio(u, c) - Affine.constant(ONE)))

    def stated(self, u: cp.Expression, c: cp.Expression) -> Stated:
        t = cp.Variable(u.shape)
        return t, [entropy_below(c, t, c - u)]

    def attained(self, u: Affine, c: Affine) -> Relation:
        return u, "=", times(c, Affine.constant(ONE) + applied("log", self.x))


class Power(Curve):
    """±xᵖ for x ≥ 0 has the conjugate ±(p − 1)(±v/p)^q with 1/p + 1/q = 1.

    The sign is − for 0 < p < 1. For p > 1 it is v₊ that counts, or |v| if x may be negative.
    """

    @property
    def p(self) -> Product:
        """The exponent."""
        return self.block.parameters[0] if self.block.parameters else TWO

    @property
    def sign(self) -> Product:
        return -ONE if 0 < self.p.value < 1 else ONE

    @property
    def falls(self) -> bool:
        return self.p.value < 1

    def _counted(self, u: Affine) -> Affine:
        if self.block.function != "power":
            return applied("abs", u.unsigned)
        return u if self.falls else applied("maximum", u, Affine(()))

    def conjugate(self, u: Affine, c: Affine) -> Affine:
        v = ratio(self._counted(u), c).times((self.sign * self.p) ** -1)
        power = applied("power", v, parameters=(_conjugate_exponent(self.p),))
        return times(c, power).times(self.sign * _less_one(self.p))

    def stated(self, u: cp.Expression, c: cp.Expression) -> Stated:
        p, q, t = self.p.value, _conjugate_exponent(self.p).value, cp.Variable(u.shape)
        value = self.sign.value * (p - 1) * abs(p) ** -q * t  # where t bounds |u|^q c^(1 − q)
        if self.falls:
            return value, [below_mean(t, -u, c, q) if p < 0 else below_mean(c, -u, t, p)]
        if self.block.function != "power":
            return value, [below_mean(u, t, c, 1 / q)]
        above = cp.Variable(u.shape)
        return value, [u <= above, below_mean(above, t, c, 1 / q)]

    def attained(self, u: Affine, c: Affine) -> Relation:
        even = self.block.function != "power"
        x = applied("abs", self.x) if even else self.x
        slope = applied("power", x, parameters=(_less_one(self.p),))
        slope = times(applied("sign", self.x), slope) if even else slope
        return u if even else self._counted(u), "=", times(c, slope).times(self.sign * self.p)


class Square(Power):
    """x² has the conjugate v²/4."""

    def conjugate(self, u: Affine, c: Affine) -> Affine:
        squares, c = applied("square", u.unsigned), c.times(TWO * TWO)
        if c.blocks and isinstance(c.outermost, Spread):  # one price for all, as in ‖w‖² ≤ R
            return ratio(squares.total(), c.inside())
        return ratio(squares, c)

    def attained(self, u: Affine, c: Affine) -> Relation:
        return u, "=", times(c, self.x).times(TWO)


RULES: dict[str, type[Curve]] = {
    **dict.fromkeys(["norm", "normNuc", "sigma_max"], Norm),
    **dict.fromkeys(["power", "even_power"], Power),
    "square": Square,
    "exp": Exp,
    "logistic": Logistic,
    "log_sum_exp": LogSumExp,
    "log": Log,
    "entr": Entropy,
}


def curve_of(block: object) -> Curve | None:
    """The table's entry for a block, if it has one. A p-norm with p < 1 is no norm."""
    if not isinstance(block, Applied) or block.function not in RULES:
        return None
    concave = block.function == "norm" and block.parameters[0].value < 1
    return None if concave else RULES[block.function](block)


def _relative_entropy(u: Affine, c: Affine) -> Affine:
    return times(u, applied("log", ratio(u, c)))


def _less_one(p: Product) -> Product:
    return as_product(Affine.constant(p) - Affine.constant(ONE))


def _conjugate_exponent(p: Product) -> Product:
    return p * _less_one(p) ** -1
