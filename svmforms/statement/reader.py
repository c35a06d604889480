"""Reading a cvxpy statement into the rows of a cone program.

The atoms that losses are made of are read here, each as a slack with its rows. Any other goes
through cvxpy's own conversion, one atom at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from svmforms.arrays import Array, Matrix, dense
from svmforms.internals.of_cvxpy import Atom, as_cones, is_linear, kind_of
from svmforms.statement import linear_atoms
from svmforms.statement.affine import Affine, as_rows, joined
from svmforms.statement.linear_atoms import along, broadcast, numbered, pooled
from svmforms.statement.program import written
from svmforms.statement.rows import Rows, value_of

Recognise = Callable[[cp.Expression, Matrix], cp.Expression | None]

LINEAR_CONSTRAINTS = ("Equality", "Zero", "Inequality", "NonPos", "NonNeg")


class Cost(NamedTuple):
    """A term of the objective that needs no slack: ξ², ξᵀMξ or a smooth function of each ξ.

    Until its price is known, it stands in expressions as the variables ``marks``, which are below
    zero.
    """

    kind: str
    marks: Array
    of: Affine
    M: Matrix | None = None


class Reader(Rows):
    """Collects the rows and costs of the expressions that it is given.

    Parameters
    ----------
    recognise
        Gives another expression for a matrix times a variable, if it knows one.
    kept
        The number of leading variables that must not be squared directly: the functions' values.
    smooth
        Whether the objective's logistic and exponential terms stay as they are, or become cones,
        and whether a fractional power stays in one cone.
    """

    def __init__(self, recognise: Recognise, kept: int, smooth: bool) -> None:
        super().__init__()
        self.recognise, self.kept, self.smooth = recognise, kept, smooth
        self.marked = 0
        self.unknowns = 0  # the columns up to the functions' last b
        self.costs: list[Cost] = []
        self.first_hinge: int | None = None  # the block of the first loss that has no name
        self.exotic: str | None = None  # the first term that needs an exponential or power cone
        self._read: dict[Hashable, tuple[Any, Affine]] = {}

    def bind(self, variable: cp.Expression, value: Affine) -> None:
        """Read ``variable`` as ``value`` from now on."""
        self._read[id(variable), False] = variable, value

    def read(self, e: cp.Expression, summed: bool = False) -> Affine:
        """An expression. It is ``summed`` if only linear atoms lead from it to the objective."""
        found = self._read.get((id(e), False)) or self._read.get((id(e), summed))
        if found is None:
            before = self.marked
            found = e, self._new(e, summed)
            self._read[id(e), summed and (self.marked > before or self._marks(found[1]))] = found
        return found[1]

    def _marks(self, x: Affine) -> bool:
        return bool(self.marked and x.columns.min(initial=0) < 0)

    def _new(self, e: cp.Expression, summed: bool) -> Affine:
        kind = kind_of(e)
        if isinstance(e, cp.Variable):
            return self.variable(e)
        if e.is_constant():
            return Affine.fixed(np.ravel(dense(value_of(e)), order="F"))
        if kind == "matmul":
            left = e.args[0].is_constant()
            C, x = value_of(e.args[not left]), e.args[left]
            if (known := self.recognise(x, C if left else C.T)) is not None:
                return self.read(known)
            return linear_atoms.matrix_product(e, C, self.read(x, summed), left, self.name)
        if is_linear(e) and kind != "cumsum":
            return linear_atoms.apply(e, [self.read(a, summed) for a in e.args], self.name)
        found = self._cost(e, kind) if summed else None
        return self._slack(e, kind) if found is None else found

    # Terms of the objective

    def _cost(self, e: cp.Expression, kind: str) -> Affine | None:
        """A quadratic or smooth term, or None if ``e`` is neither."""
        inner = e.args[0]
        if kind == "power" and e.p.value == 2:
            if _is_norm(inner):
                return pooled(self._square(self.read(inner.args[0])), inner)
            return self._square(self.read(inner))
        if kind == "quad_over_lin" and e.args[1].is_constant():
            return self._sum_of_squares(e).times(1 / value_of(e.args[1]).item())
        if kind == "quad_form":
            x, M = self.read(inner), value_of(e.args[1])
            return self._mark("form", x if _is_plain(x) else self.name(x), 1, (M + M.T) / 2)
        if kind == "huber":  # the least n² + 2M|x − n|, where x₊ needs only (x − n)₊
            floor = inner.args[1] if type(inner) is cp.maximum and len(inner.args) == 2 else inner
            one_sided = floor.is_constant() and not value_of(floor).any()
            n = self.new(e.size)
            tail = self._spread(inner.args[0] if one_sided else inner, e).minus(n)
            other = Affine.fixed(np.zeros(e.size)) if one_sided else tail.times(-1.0)
            return self._square(n).plus(self._above([tail, other], e).times(2 * value_of(e.M)))
        if kind in ("logistic", "exp") and self.smooth:
            return self._mark(kind, self.name(self.read(inner)), e.size)
        return None

    def _sum_of_squares(self, e: cp.Expression) -> Affine:
        """Squares of more pairs than there are values, as in a graph, make one quadratic form."""
        x = self.read(e.args[0])
        of_values = x.terms == 2 and 0 <= x.columns.min() <= x.columns.max() < self.kept < x.size
        if not of_values or e.size > 1 or x.constant.any():
            return pooled(self._square(x), e)
        G = as_rows([x], self.kept)[0]
        return self._mark("form", Affine.of(np.arange(self.kept)), 1, (G.T @ G).T)

    def _square(self, x: Affine) -> Affine:
        direct = x.terms == 1 and x.columns.min(initial=self.kept) >= self.kept
        direct = direct and (not x.constant.any() or x.columns.max() < self.unknowns)
        return self._mark("square", x if direct else self.name(x), x.size)

    def _mark(self, kind: str, of: Affine, size: int, M: Matrix | None = None) -> Affine:
        self.marked += size
        self.costs.append(Cost(kind, -np.arange(self.marked - size, self.marked) - 1, of, M))
        return Affine.of(self.costs[-1].marks)

    # Terms that need a slack

    def _spread(self, arg: cp.Expression, e: cp.Expression) -> Affine:
        return broadcast(self.read(arg), arg.shape, e.shape, self.name)

    def _above(self, pieces: list[Affine], e: cp.Expression) -> Affine:
        """A slack that is at least each of the pieces."""
        t = self.new(e.size)
        for piece in pieces:
            block = self.require("nonneg", t.minus(piece), e.shape)
            on_values = piece.columns.min(initial=self.kept) < self.kept
            self.first_hinge = block if self.first_hinge is None and on_values else self.first_hinge
        return t

    def _slack(self, e: cp.Expression, kind: str) -> Affine:
        sign = -1.0 if kind in ("minimum", "min") else 1.0
        if kind in ("maximum", "minimum"):
            return self._above([self._spread(a, e).times(sign) for a in e.args], e).times(sign)
        if kind in ("abs", "norm1"):
            x = self.read(e.args[0])
            t = self._above([x, x.times(-1.0)], e.args[0])
            return t if kind == "abs" else pooled(t, e)
        if kind in ("max", "min", "norm_inf") or _is_norm(e):
            x, table = self.read(e.args[0]).times(sign), along(e.args[0].shape, e.axis)
            t = self.new(e.size)
            if _is_norm(e):
                self.second_order(t, x, table)
                return t
            reach = t.taken(np.argsort(table.ravel()) % e.size)
            for piece in [x, x.times(-1.0)] if kind == "norm_inf" else [x]:
                self.require("nonneg", reach.minus(piece), e.args[0].shape)
            return t.times(sign)
        return self._by_cvxpy(e)

    def _by_cvxpy(self, e: cp.Expression) -> Affine:
        args, blocks = list(e.args), len(self.blocks)
        for k, arg in enumerate(args):
            if isinstance(arg, Atom) and not arg.is_constant():
                args[k] = cp.Variable(arg.shape)
                self.bind(args[k], self.read(arg))
        if kind_of(e) == "quad_form":
            M = value_of(args[1])
            args[1] = cp.Constant((M + M.T) / 2)
        value, constraints = as_cones(e, args, self.smooth)
        for constraint in constraints:
            self.constraint(constraint)
        if any(block.kind in ("exp", "power") for block in self.blocks[blocks:]):
            self.exotic = self.exotic or written(e)
        return broadcast(self.read(value), value.shape, e.shape, self.name)

    # Constraints

    def constraint(self, c: cp.Constraint) -> int:
        """Add a constraint's rows, and return the number of their block."""
        kind = kind_of(c)
        if kind in LINEAR_CONSTRAINTS:
            entries = self.read(c.expr).times(1.0 if kind == "NonNeg" else -1.0)
            return self.require(
                "zero" if kind in ("Equality", "Zero") else "nonneg", entries, c.shape
            )
        args = [self.read(arg) for arg in c.args]
        if kind == "SOC":
            shape = c.args[1].shape
            table = along(shape, c.axis if len(shape) == 2 else None)
            return self.second_order(args[0], args[1], table)
        if kind == "PSD" and c.args[0].ndim == 2:
            return self.semidefinite(args[0], c.args[0].shape)
        if kind in ("ExpCone", "PowCone3D"):
            count, alpha = args[0].size, np.ravel(c.alpha.value if kind != "ExpCone" else [], "F")
            entries = joined(args).taken(numbered((count, 3)).ravel("C"))
            exponents = [(a, 1 - a) for a in np.resize(alpha, count if len(alpha) else 0)]
            return self.require("power" if exponents else "exp", entries, (count, 3), *exponents)
        if kind == "PowConeND":
            table = along(c.args[0].shape, c.axis if c.args[0].ndim == 2 else None)
            rows = np.vstack([table, args[0].size + np.arange(args[1].size)]).T
            exponents = list(map(tuple, np.ravel(c.alpha.value, "F")[table.T]))
            return self.require("power", joined(args).taken(rows.ravel()), rows.shape, *exponents)
        raise ValueError(
            f"The constraint {written(c)} is a {kind}, which is no convex cone that svmforms can "
            f"solve exactly. State it with ==, <=, >> or a second-order, exponential or power cone."
        )


def _is_norm(e: cp.Expression) -> bool:
    return kind_of(e) == "norm" and e.p == 2


def _is_plain(x: Affine) -> bool:
    return x.terms == 1 and not x.constant.any()
