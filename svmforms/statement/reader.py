"""Reading a cvxpy statement into the rows of a cone program.

The atoms that losses are made of are read here, each as a slack with its rows. Any other goes
through cvxpy's own conversion, one atom at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.reductions.dcp2cone.dcp2cone import Dcp2Cone
from scipy import sparse

from svmforms.arrays import Array, Matrix, dense
from svmforms.statement import linear_atoms
from svmforms.statement.affine import Affine, as_rows, joined
from svmforms.statement.linear_atoms import along, broadcast, numbered
from svmforms.statement.program import written

Recognise = Callable[[cp.Expression, Matrix], cp.Expression | None]

LINEAR_CONSTRAINTS = ("Equality", "Zero", "Inequality", "NonPos", "NonNeg")


class Block(NamedTuple):
    """Entries that lie in cones of one kind. ``cones`` holds their lengths, orders or exponents."""

    kind: str
    entries: Affine
    shape: tuple[int, ...]
    cones: tuple[Any, ...] = ()


class Cost(NamedTuple):
    """A term of the objective that needs no slack: ξ², ξᵀMξ or a smooth function of each ξ.

    Until its price is known, it stands in expressions as the variables ``marks``, which are below
    zero.
    """

    kind: str
    marks: Array
    of: Affine
    M: Matrix | None = None


class Reader:
    """Collects the variables, rows and costs of the expressions that it is given.

    Parameters
    ----------
    recognise
        Gives another expression for a matrix times a variable, if it knows one.
    kept
        The number of leading variables that must not be squared directly: the functions' values.
    smooth
        Whether the objective's logistic and exponential terms stay as they are, or become cones.
    """

    def __init__(self, recognise: Recognise, kept: int, smooth: bool) -> None:
        self.recognise, self.kept, self.smooth = recognise, kept, smooth
        self.size = self.marked = 0
        self.unknowns = 0  # the columns up to the functions' last b
        self.groups: list[int] = []  # how many columns were made at a time
        self.blocks: list[Block] = []
        self.costs: list[Cost] = []
        self.variables: dict[str, tuple[Affine, tuple[int, ...]]] = {}
        self.first_hinge: int | None = None  # the block of the first loss that has no name
        self.exotic: str | None = None  # the first term that needs an exponential or power cone
        self._read: dict[Hashable, tuple[Any, Affine]] = {}

    def new(self, size: int) -> Affine:
        """Further variables."""
        self.groups.append(size)
        self.size += size
        return Affine.of(np.arange(self.size - size, self.size))

    def bind(self, variable: cp.Expression, value: Affine) -> None:
        """Read ``variable`` as ``value`` from now on."""
        self._read[id(variable), False] = variable, value

    def require(self, kind: str, entries: Affine, shape: tuple[int, ...], *cones: Any) -> int:
        """Add a block of rows, and return its number."""
        self.blocks.append(Block(kind, entries, shape, cones))
        return len(self.blocks) - 1

    def name(self, x: Affine) -> Affine:
        """New variables that equal x."""
        if x.columns.min(initial=0) < 0:
            return x
        named = self.new(x.size)
        self.require("zero", named.minus(x), (x.size,))
        return named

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
        kind = type(e).__name__
        if isinstance(e, cp.Variable):
            return self._variable(e)
        if e.is_constant():
            return Affine.fixed(np.ravel(dense(_value(e)), order="F"))
        if kind == "MulExpression":
            left = e.args[0].is_constant()
            C, x = _value(e.args[not left]), e.args[left]
            if (known := self.recognise(x, C if left else C.T)) is not None:
                return self.read(known)
            return linear_atoms.matrix_product(e, C, self.read(x, summed), left, self.name)
        if isinstance(e, AffAtom) and e.is_atom_affine() and kind != "cumsum":
            return linear_atoms.apply(e, [self.read(a, summed) for a in e.args], self.name)
        found = self._cost(e, kind) if summed else None
        return self._slack(e, kind) if found is None else found

    def _variable(self, v: cp.Variable) -> Affine:
        has, places, plain = v.attributes, numbered(v.shape), False
        if has["symmetric"] or has["PSD"] or has["NSD"]:
            places = np.minimum(places, places.T)
        elif has["diag"]:
            places = np.diag(places.diagonal() + 1) - 1
        elif has["sparsity"] is not False:
            mask = np.zeros(v.shape, dtype=bool)
            mask[tuple(v.sparse_idx)] = True
            places = np.where(mask, places, -1)
        else:
            plain = True
        if plain:
            x = self.new(v.size)
        else:
            index = np.unique(np.maximum(places, 0).ravel("F"), return_inverse=True)[1]
            x = self.new(index.max() + 1).taken(index).times(places.ravel("F") >= 0)
        self.variables[v.name()] = x, v.shape
        low, high = has["bounds"] or (None, None)
        lows = low, 0 if has["nonneg"] or has["pos"] else None
        highs = high, 0 if has["nonpos"] or has["neg"] else None
        for sign, bounds in (1.0, lows), (-1.0, highs):
            for bound in (b for b in bounds if b is not None):
                limit = np.broadcast_to(dense(_value(cp.Expression.cast(bound))), v.shape).ravel(
                    "F"
                )
                finite = np.flatnonzero(np.isfinite(limit))
                room = x.taken(finite).minus(Affine.fixed(limit[finite])).times(sign)
                self.require("nonneg", room, v.shape if room.size == v.size else (room.size,))
        if has["PSD"] or has["NSD"]:
            self._semidefinite(x.times(1.0 if has["PSD"] else -1.0), v.shape)
        return x

    # Terms of the objective

    def _cost(self, e: cp.Expression, kind: str) -> Affine | None:
        """A quadratic or smooth term, or None if ``e`` is neither."""
        inner = e.args[0]
        if kind.startswith("Power") and e.p.value == 2:
            if _is_norm(inner):
                return _pooled(self._square(self.read(inner.args[0])), inner)
            return self._square(self.read(inner))
        if kind == "quad_over_lin" and e.args[1].is_constant():
            return self._sum_of_squares(e).times(1 / _value(e.args[1]).item())
        if kind == "QuadForm":
            x, M = self.read(inner), _value(e.args[1])
            return self._mark("form", x if _is_plain(x) else self.name(x), 1, (M + M.T) / 2)
        if kind == "HuberAtom":  # the least n² + 2M|x − n|, where x₊ needs only (x − n)₊
            one_sided = type(inner) is cp.maximum and len(inner.args) == 2
            one_sided = (
                one_sided and inner.args[1].is_constant() and not _value(inner.args[1]).any()
            )
            n = self.new(e.size)
            tail = self._spread(inner.args[0] if one_sided else inner, e).minus(n)
            other = Affine.fixed(np.zeros(e.size)) if one_sided else tail.times(-1.0)
            return self._square(n).plus(self._above([tail, other], e).times(2 * _value(e.M)))
        if kind in ("logistic", "exp") and self.smooth:
            return self._mark(kind, self.name(self.read(inner)), e.size)
        return None

    def _sum_of_squares(self, e: cp.Expression) -> Affine:
        """Squares of more pairs than there are values, as in a graph, make one quadratic form."""
        x = self.read(e.args[0])
        of_values = x.terms == 2 and 0 <= x.columns.min() <= x.columns.max() < self.kept < x.size
        if not of_values or e.size > 1 or x.constant.any():
            return _pooled(self._square(x), e)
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
            return t if kind == "abs" else _pooled(t, e)
        if kind in ("max", "min", "norm_inf") or _is_norm(e):
            x, table = self.read(e.args[0]).times(sign), along(e.args[0].shape, e.axis)
            t = self.new(e.size)
            if _is_norm(e):
                self._second_order(t, x, table)
                return t
            reach = t.taken(np.argsort(table.ravel()) % e.size)
            for piece in [x, x.times(-1.0)] if kind == "norm_inf" else [x]:
                self.require("nonneg", reach.minus(piece), e.args[0].shape)
            return t.times(sign)
        return self._by_cvxpy(e)

    def _by_cvxpy(self, e: cp.Expression) -> Affine:
        args, blocks = list(e.args), len(self.blocks)
        for k, arg in enumerate(args):
            if isinstance(arg, cp.atoms.atom.Atom) and not arg.is_constant():
                args[k] = cp.Variable(arg.shape)
                self.bind(args[k], self.read(arg))
        if type(e).__name__ == "QuadForm":
            M = _value(args[1])
            args[1] = cp.Constant((M + M.T) / 2)
        atom = _exact(e, args) if getattr(e, "approx_error", 0) else e.copy(args)
        value, constraints = Dcp2Cone().canonicalize_tree(atom, False)
        for constraint in constraints:
            self.constraint(constraint)
        if any(block.kind in ("exp", "power") for block in self.blocks[blocks:]):
            self.exotic = self.exotic or written(e)
        return broadcast(self.read(value), value.shape, e.shape, self.name)

    # Constraints

    def constraint(self, c: cp.Constraint) -> int:
        """Add a constraint's rows, and return the number of their block."""
        kind = type(c).__name__
        if kind in LINEAR_CONSTRAINTS:
            entries = self.read(c.expr).times(1.0 if kind == "NonNeg" else -1.0)
            return self.require(
                "zero" if kind in ("Equality", "Zero") else "nonneg", entries, c.shape
            )
        args = [self.read(arg) for arg in c.args]
        if kind == "SOC":
            shape = c.args[1].shape
            table = along(shape, c.axis if len(shape) == 2 else None)
            return self._second_order(args[0], args[1], table)
        if kind == "PSD" and c.args[0].ndim == 2:
            return self._semidefinite(args[0], c.args[0].shape)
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

    def _second_order(self, t: Affine, x: Affine, table: Array) -> int:
        """‖x[table[:, j]]‖ ≤ t[j] for each j."""
        t = self.name(t) if t.terms > linear_atoms.NARROW else t
        rows = np.vstack([np.arange(t.size), t.size + table]).T
        entries = joined([t, x]).taken(rows.ravel())
        return self.require("soc", entries, rows.shape, *[rows.shape[1]] * t.size)

    def _semidefinite(self, x: Affine, shape: tuple[int, ...]) -> int:
        places, (j, i) = numbered(shape), np.tril_indices(shape[0])
        halves = np.where(i == j, 0.5, np.sqrt(0.5))
        entries = x.combined(np.array([places[i, j], places[j, i]]), halves)
        return self.require("psd", entries, shape, shape[0])


def _value(e: cp.Expression) -> Matrix:
    value = e.value
    if value is None:
        raise ValueError(f"The cvxpy Parameter in {written(e)} has no value. Give it one.")
    return value.astype(float) if sparse.issparse(value) else np.asarray(value, dtype=float)


def _is_norm(e: cp.Expression) -> bool:
    return type(e).__name__.startswith("Pnorm") and e.p == 2


def _is_plain(x: Affine) -> bool:
    return x.terms == 1 and not x.constant.any()


def _pooled(x: Affine, e: cp.Expression) -> Affine:
    """The sum of x along the axis of the atom ``e``."""
    return x.total() if e.size == 1 else x.combined(along(e.args[0].shape, e.axis), np.ones(1))


def _exact(e: cp.Expression, args: list[cp.Expression]) -> cp.Expression:
    """The atom with its exponent as it was given, which cvxpy would round to a fraction."""
    kind = type(e).__name__
    if kind.startswith("Power"):
        return cp.power(args[0], e.p.value, approx=False)
    if kind.startswith("Pnorm"):
        return cp.pnorm(args[0], e.original_p, e.axis, e.keepdims, approx=False)
    return cp.geo_mean(args[0], e.p, approx=False)
