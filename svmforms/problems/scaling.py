"""Units for a ``ConeProgram`` in which its numbers are near one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, entry_rows, row_lengths, typical
from svmforms.problems.cone_program import ConeProgram

OUTSIZED = 1e3  # times the usual entry of a column


@dataclass(frozen=True, eq=False)
class Scaling:
    """x = columns∘x′, with each row multiplied by ``rows`` and the objective divided by ``cost``.

    The rows of a cone share one factor, so the scaled program is the same problem. It is exactly so
    if all are powers of two.
    """

    columns: Array
    rows: Array
    cost: float

    @classmethod
    def of(cls, program: ConeProgram, softness: float = 1.0) -> Scaling:
        """Units in which the numbers are near one, if multipliers are ``softness`` times prices."""
        A = program.A
        column = entry_rows(A.T)
        columns, unit, cost = _sizes(program, column, softness)
        columns, longest = _power_of_two(columns), np.zeros(A.shape[0])
        np.maximum.at(longest, A.indices, np.abs(A.data) * columns[column])
        longest = program.cones.pooled(longest, np.maximum)
        rows = _power_of_two(1 / np.where(longest > 0, longest, unit))
        return cls(columns, rows, float(_power_of_two(cost)))

    @classmethod
    def expected(cls, program: ConeProgram, tied: Array) -> Scaling:
        """The sizes to expect in a program that is held by rows, and not rounded.

        ``tied`` is the mean square of each variable's entries in the rows that it lacks.
        """
        columns, unit, cost = _sizes(program, program.A.indices, 1.0, tied)
        rows = program.cones.pooled(program.magnitudes[1] @ columns, np.maximum)
        return cls(columns, 1 / np.maximum(rows, 1e-9 * unit), cost)

    def apply(self, program: ConeProgram) -> ConeProgram:
        """The program in these units."""
        columns, rows, cost = self.columns, self.rows, self.cost
        P, A = _rescaled(program.P, columns / cost, columns), _rescaled(program.A, rows, columns)
        q, b = program.q * columns / cost, program.b * rows
        return ConeProgram(P, q, A, b, program.cones, program.offset / cost)

    def scaled(self, x: Array, z: Array) -> tuple[Array, Array]:
        """A candidate in these units."""
        return x / self.columns, z / (self.rows * self.cost)

    def unscaled(self, x: Array, z: Array) -> tuple[Array, Array]:
        """A candidate in the program's own units."""
        return x * self.columns, z * (self.rows * self.cost)


def _sizes(
    program: ConeProgram, column: Array, softness: float, tied: Array | float = 0.0
) -> tuple[Array, float, float]:
    """The sizes of each variable, of a row and of one row's worth, given each entry's column."""
    P, n, unit = program.P.diagonal(), len(program.q), typical(program.b) or 1.0
    prices = np.abs(np.concatenate([program.q, *(term.prices for term in program.smooth)]))
    prices = prices[prices > 1e-11 * prices.max()]  # a sum over a centred column is only noise
    price = softness * (typical(prices) or unit * typical(P, 0.9) or 1.0)
    # A variable is held down by its column's size, or by its curvature if that is stronger.
    counts = np.maximum(np.bincount(column, minlength=n), 1)
    squares = program.A.data**2
    if squares.max(initial=0) > OUTSIZED**2:  # one huge cell must not set its column's scale
        usual = np.exp(np.bincount(column, np.log(squares + 1e-300), n) / counts)
        squares = np.minimum(squares, OUTSIZED**2 * usual[column])
    size = np.sqrt(np.bincount(column, squares, n) / counts + tied + P * (unit / price))
    size[size == 0] = 1
    return unit / size, unit, unit * price


def _rescaled(M: Matrix, rows: Array, columns: Array) -> Matrix:
    """diag(rows) M diag(columns), for M in CSC format."""
    factors = rows[M.indices] * np.repeat(columns, row_lengths(M))
    return sparse.csc_array((M.data * factors, M.indices, M.indptr), M.shape)


def _power_of_two(values: Array | float) -> Array:
    return np.exp2(np.round(np.log2(values)))
