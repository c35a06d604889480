"""A ``Program`` as a ``ConeProgram``, and the way back to its names."""

from __future__ import annotations

from collections.abc import KeysView, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix
from svmforms.problems.cone_program import ConeProgram, Smooth
from svmforms.problems.cones import Cones, triangle
from svmforms.statement.affine import Affine, as_rows, joined
from svmforms.statement.function import LinkedFunction
from svmforms.statement.linear_atoms import product
from svmforms.statement.program import Program, written
from svmforms.statement.reader import Cost, Reader
from svmforms.statement.rows import Block

KINDS = ("zero", "nonneg", "soc", "psd", "exp", "power")  # in the order of their rows


class StandardForm:
    """A statement's cone program, in the variables ξ that a ``Tie`` describes.

    With ``smooth``, the objective's logistic and exponential terms stay out of the cones. Each
    row of ``pins`` is one more equation, on the functions' intercepts. The first function's values
    and b are measured from ``anchor``, which leaves a target before anything can round it.

    Attributes
    ----------
    program
        The standard form, which minimises ``sign`` times the statement's objective.
    rows
        The rows of each constraint, by its name.
    sizes
        For each column, the size of the variable that it belongs to.
    values, unknowns
        The number of columns that are the functions' values, and those with their w and b too.
    exotic
        The first term that needs an exponential or a power cone.
    by_hand, has_forms
        Whether the statement writes Xw out, and whether its objective has a ``quad_form``.
    """

    def __init__(
        self,
        statement: Program,
        functions: Sequence[LinkedFunction] = (),
        smooth: bool = False,
        pins: Array | None = None,
        anchor: Any = 0.0,
    ) -> None:
        self.statement, self._functions, self.by_hand = statement, functions, False
        self.anchor, self.sign = anchor, -1 if isinstance(statement.objective, cp.Maximize) else 1
        self.smooth = smooth
        self.values = sum(f.variable.size for f in functions)
        reader = self._reader = Reader(self._recognise, self.values, smooth)
        self._declare(reader)
        with np.errstate(all="ignore"):  # what is not finite is refused below
            objective = reader.read(statement.objective.expr, summed=True).times(self.sign)
            self._blocks = {name: reader.constraint(c) for name, c in statement.constraints.items()}
        del reader.recognise  # a cycle would keep the data in memory
        if pins is not None:
            levels = joined([reader.read(f.b) for f in functions])
            reader.require("zero", product(pins, levels, 1, reader.name), (len(pins),))
        self.has_forms = any(cost.kind == "form" for cost in reader.costs)
        exotic = [n for n, k in self._blocks.items() if reader.blocks[k].kind in ("exp", "power")]
        self.exotic = reader.exotic or next((written(statement[name]) for name in exotic), None)
        self.sizes = np.repeat(reader.groups, reader.groups)

        order = sorted(range(len(reader.blocks)), key=lambda k: KINDS.index(reader.blocks[k].kind))
        self.blocks = [reader.blocks[k] for k in order]
        ends = np.cumsum([block.entries.size for block in self.blocks], dtype=np.intp)
        self._ends = dict(zip(order, ends, strict=True))
        self.rows = {name: self._rows(k) for name, k in self._blocks.items()}
        A, b = as_rows([block.entries for block in self.blocks], reader.size)
        P, q, offset, terms = _objective(objective, reader)
        if not all(np.isfinite(part).all() for part in (P.data, A.data, q, b, offset)):
            raise ValueError("The statement holds an infinite number or NaN. Check its parameters.")
        self.program = ConeProgram(P, q, A, b, _cones(self.blocks), offset, terms)

    def _declare(self, reader: Reader) -> None:
        """The functions' values first, then w and b for each of their columns."""
        found = [(f.variable, reader.new(f.variable.size)) for f in self._functions]
        for f in self._functions:
            table = reader.new(f.w.size + f.b.size).columns.reshape(f.b.size, -1)
            found += [(f.w, Affine.of(table[:, :-1].ravel())), (f.b, Affine.of(table[:, -1]))]
        for variable, x in found:
            first = any(variable is own for f in self._functions[:1] for own in (f.variable, f.b))
            if first and np.any(self.anchor):
                start = np.broadcast_to(self.anchor, variable.shape).ravel("F")
                reader.bind(variable, x._replace(constant=start))
            else:
                reader.bind(variable, x)
            reader.variables[variable.name()] = x, variable.shape
        self.unknowns = reader.unknowns = reader.size

    def _recognise(self, x: cp.Expression, C: Matrix) -> cp.Expression | None:
        found = next((f.written_out(C) for f in self._functions if x is f.w), None)
        self.by_hand |= found is not None
        return found

    def _rows(self, block: int) -> Array:
        end = self._ends[block]
        return np.arange(end - self._reader.blocks[block].entries.size, end)

    @property
    def names(self) -> KeysView[str]:
        """The names of all the variables."""
        return self._reader.variables.keys()

    def span(self, name: str) -> Array:
        """The variable's columns, which hold a matrix column by column."""
        return self._reader.variables[name][0].columns[0]

    def variables(self, xi: Array) -> dict[str, Array]:
        """Every variable's value by name."""
        return {
            name: (xi[x.columns[0]] * x.coefs[0]).reshape(shape, order="F")
            for name, (x, shape) in self._reader.variables.items()
        }

    def multipliers(self, z: Array) -> dict[str, Any]:
        """Every constraint's multiplier by name."""
        return {name: self._multiplier(k, z) for name, k in self._blocks.items()}

    def first_hinge(self, z: Array) -> Array | None:
        """The multiplier of the first atom that is a loss of f, such as ``cp.pos(1 − m)``."""
        block = self._reader.first_hinge
        return None if block is None else self._multiplier(block, z)

    def _multiplier(self, number: int, z: Array) -> Array:
        block, end = self._reader.blocks[number], self._ends[number]
        part = z[end - block.entries.size : end] + 0.0
        if block.kind == "psd":
            places, factors = triangle(len(part))
            return part[places] * factors
        return part.reshape(block.shape, order="F" if block.kind in KINDS[:2] else "C")


def _cones(blocks: list[Block]) -> Cones:
    rows = {kind: sum(b.entries.size for b in blocks if b.kind == kind) for kind in KINDS}
    each = {kind: sum((b.cones for b in blocks if b.kind == kind), ()) for kind in KINDS}
    return Cones(
        rows["zero"], rows["nonneg"], each["soc"], each["psd"], rows["exp"] // 3, each["power"]
    )


def _objective(e: Affine, reader: Reader) -> tuple[Matrix, Array, float, tuple[Smooth, ...]]:
    """P, q, the offset and the smooth terms, now that each cost's price is known."""
    n, offset = reader.size, float(e.constant[0])
    prices = np.bincount(e.columns.ravel() + reader.marked, e.coefs.ravel(), reader.marked + n)
    q, diagonal, forms, smooth = prices[reader.marked :] + 0.0, np.zeros(n), [], []
    for cost in reader.costs:
        price, columns = prices[cost.marks + reader.marked], cost.of.columns[0]
        a, c = cost.of.coefs[0], cost.of.constant
        if cost.kind == "square":
            diagonal += np.bincount(columns, 2 * price * a * a, n)
            if c.any():
                q, offset = q + np.bincount(columns, 2 * price * a * c, n), offset + price @ c**2
        elif cost.kind == "form":
            forms.append(2 * price[0] * _form(cost, n))
        else:
            smooth.append(Smooth(cost.kind, columns[price != 0], price[price != 0]))
    used = np.flatnonzero(diagonal)
    P = sparse.csr_array((diagonal[used], used, np.append(0, np.cumsum(diagonal != 0))), (n, n))
    return sum(forms, P), q, float(offset), tuple(smooth)


def _form(cost: Cost, n: int) -> Matrix:
    """The matrix of xᵀMx in all the variables."""
    x = cost.of
    if (x.coefs == 1).all() and np.array_equal(x.columns[0], np.arange(x.size)):  # as for f itself
        M = sparse.csr_array(cost.M, copy=True)
        M.resize(n, n)
        return M
    S = sparse.csr_array((x.coefs[0], x.columns[0], np.arange(x.size + 1)), (x.size, n))
    return (S.T @ sparse.csr_array(cost.M) @ S).tocsr()
