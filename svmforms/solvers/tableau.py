"""A symmetric linear system in which unknowns and right-hand sides change places one at a time.

For y = p − Ax, each index has either x = 0 or, once it has been *swept*, y = 0. The swept matrix
gives the other of the two. Sweeping one more index, or undoing that, changes it by rank one.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from svmforms.arrays import Array

CACHE = 2**25  # entries of the columns that are kept
DEPENDENT = 1e-13  # a pivot, where A's diagonal is about one


class Tableau:
    """The matrix with these ``column``s, swept on ``basis``. Other columns are made on demand."""

    def __init__(self, column: Callable[[int], Array], size: int, basis: Array) -> None:
        self._column, self.basis = column, basis
        rows = np.array([column(j) for j in basis.tolist()]).reshape(len(basis), size)
        self._W = np.linalg.solve(rows[:, basis], np.hstack([rows, np.eye(len(basis))]))
        self._W, inverse = np.ascontiguousarray(self._W[:, :size]), self._W[:, size:]
        self._W[:, basis] = -inverse
        self._columns = dict(zip(basis.tolist(), self._W, strict=True))
        self.swept = np.isin(np.arange(size), basis)

    def applied(self, p: Array) -> Array:
        """x on the basis and y elsewhere, for this p."""
        return np.where(self.swept, 0, p) - p[self.basis] @ self._W

    def column(self, j: int) -> Array:
        """A column of the swept matrix."""
        if (found := self._columns.get(j)) is None:
            found = self.applied(self._column(j))
            if (len(self._columns) - len(self.basis)) * len(found) < CACHE:
                self._columns[j] = found
        return found


class Sweeps:
    """A tableau with some further sweeps, which are kept apart from it as M − Σ uuᵀ/pivot.

    Attributes
    ----------
    swept
        Which indices are swept now.
    rates
        x where swept and y elsewhere, for the p of ``start``.
    """

    def __init__(self, tableau: Tableau) -> None:
        self.tableau, self.swept = tableau, tableau.swept.copy()
        self.rates = np.zeros(len(self.swept))
        self._U, self._pivots = np.empty((32, len(self.swept))), np.empty(32)
        self._indices: list[int] = []

    def start(self, p: Array) -> None:
        """Set the right-hand side."""
        self.rates[:] = self.tableau.applied(p)
        for j, u, pivot in zip(self._indices, self._U, self._pivots, strict=False):
            self.rates -= u * (self.rates[j] / pivot)

    def sweep(self, j: int) -> bool:
        """Sweep j, or undo that, unless it depends on those that are swept."""
        k, U = len(self._indices), self._U
        u = self.tableau.column(j) - (U[:k, j] / self._pivots[:k]) @ U[:k]
        u[j] -= 2 * (int(self.swept[j]) - int(self.tableau.swept[j]))
        if not abs(pivot := u[j]) > DEPENDENT:
            return False
        if k == len(U):
            self._U, self._pivots = np.vstack([U, U]), np.tile(self._pivots, 2)
        u[j] += 1 if self.swept[j] else -1
        self._U[k], self._pivots[k], self.swept[j] = u, pivot, not self.swept[j]
        self._indices.append(j)
        self.rates -= u * (self.rates[j] / pivot)
        return True
