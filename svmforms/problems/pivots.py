"""Gaussian elimination of the variables that belong to one loss, many at a time.

A slack u appears in the Lagrangian as u(q + aᵀz), so q + aᵀz = 0. That gives one multiplier, the
pivot row's, in terms of the others. What is left are the multipliers β, with z = z0 + Nβ.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, entry_rows, row_lengths
from svmforms.problems.cone_program import ConeProgram

MOST_ROUNDS = 6  # of nesting, such as a slack on a maximum of an absolute value of a named margin
CROWDED = 8  # slacks in a row that pools them, as a budget does. It is never a pivot.
BARRED = 1024  # the rank of a row that must not be a pivot


class Round(NamedTuple):
    """The ``columns`` that were eliminated by ``rows`` of A, with A, b and N as they were then."""

    columns: Array
    rows: Array
    entries: Array
    A: Matrix
    b: Array
    N: Matrix | None


class Tableau:
    """A program's rows as its ``local`` variables leave them, one round after another.

    Attributes
    ----------
    origin
        The program's row that each row began as. Rows past the program's are added equations.
    constants
        The terms that the pivots have added to the objective. They may cancel, so are not summed.
    sloped
        Whether each of the program's rows was a pivot inequality that holds a function's value.
    """

    def __init__(self, program: ConeProgram, local: Array, values: int) -> None:
        self.A, self.b, self.q = program.A, program.b, program.q
        self.constants: list[Array] = []
        self.local, self.values, self.cones = local.copy(), values, program.cones
        self.curvature = program.P.diagonal() * local
        m = self.stated = len(self.b)
        self.origin, self.z0, self.sloped = np.arange(m), np.zeros(m), np.zeros(m, dtype=bool)
        self.N: Matrix | None = None  # the identity, until a row leaves
        self.rounds: list[Round] = []
        self._fixed = np.zeros(len(local), dtype=bool)  # these must stay alone in their one row
        for term in program.smooth:
            self._fixed[term.places] = True
        squares = self.curvature.any()
        if squares:
            self._drop_idle_floors()
        self._eliminate()
        if squares and self._name_squares():
            self._eliminate()

    @property
    def equations(self) -> Array:
        """Which rows are equations."""
        return (self.origin < self.cones.zero) | (self.origin >= self.stated)

    @property
    def inequalities(self) -> Array:
        """Which rows are linear inequalities."""
        return (self.cones.zero <= self.origin) & (self.origin < self.cones.linear)

    def _eliminate(self) -> None:
        for _ in range(MOST_ROUNDS):
            flat = self.local & (self.curvature == 0) & ~self._fixed
            if not flat.any() or not len(at := flat[self.A.indices].nonzero()[0]):
                return
            rows, columns, entries = entry_rows(self.A)[at], self.A.indices[at], self.A.data[at]
            chosen = self._choose(rows, columns, entries)
            if not len(chosen):
                return
            self._pivot(rows, columns, entries, chosen)

    def _choose(self, rows: Array, columns: Array, entries: Array) -> Array:
        """Among these entries, a pivot for as many columns as can be eliminated independently."""
        A, n = self.A, len(self.q)
        crowd = np.bincount(rows, minlength=len(self.b))
        # Equations come first, then the floor z ≥ 0, whose loss is the flat one, and cones last.
        rank = np.minimum(row_lengths(A), 63) + 128 * ~self.equations
        rank[slice(*np.searchsorted(self.origin, [self.cones.linear, self.stated]))] += 128
        barred = crowd > CROWDED
        rank[barred | (abs(A) @ self._fixed > 0) if self._fixed.any() else barred] = BARRED
        keys = rank[rows]
        if (self.local & (self.q == 0)).any():
            # A variable without a price, such as |r| inside a hinge, leaves by its one ceiling.
            alike = 2 * columns + (entries > 0)
            keys += 64 * ((self.q[columns] == 0) & (np.bincount(alike)[alike] > 1))
        best = np.full(n, last := BARRED << 32)
        np.minimum.at(best, columns, (keys << 32) + np.arange(len(rows)))
        chosen = best[best < last] & (2**32 - 1)
        if (crowd[rows[chosen]] == 1).all():
            return chosen
        # A pivot row must hold no other column that leaves in the same round.
        first = np.full(len(self.b), n)
        np.minimum.at(first, rows, np.where(best[columns] < last, columns, n))
        chosen = chosen[first[rows[chosen]] == columns[chosen]]
        beside = np.isin(rows, rows[chosen])
        beside[chosen] = False
        return chosen[~np.isin(columns[chosen], columns[beside])]

    def _pivot(self, rows: Array, columns: Array, entries: Array, chosen: Array) -> None:
        A, m = self.A, len(self.b)
        leaving, pivots, sizes = columns[chosen], rows[chosen], entries[chosen]
        self.rounds.append(Round(leaving, pivots, sizes, A, self.b, self.N))
        on_values = A.indices[A.indptr[pivots]] < self.values
        self.sloped[self.origin[pivots]] = on_values & ~self.equations[pivots]

        z = np.zeros(m)
        z[pivots] = -self.q[leaving] / sizes
        self.z0 += z if self.N is None else self.N @ z
        self.q = self.q + z @ A
        self.constants.append(-(z * self.b)[pivots])
        self.q[leaving], self.local[leaving] = 0, False

        kept, pivot_of = np.ones(m, dtype=bool), np.full(len(self.q), -1)
        kept[pivots], pivot_of[leaving] = False, chosen
        by = pivot_of[columns]
        cleared = (kept[rows] & (by >= 0)).nonzero()[0]
        by = by[cleared]
        self._keep(kept, rows[cleared], rows[by], -entries[cleared] / entries[by])
        if (left := pivot_of[self.A.indices] >= 0).any():  # only by rounding
            self.A.data[left] = 0
            self.A.eliminate_zeros()

    def _keep(self, kept: Array, rows: Array, others: Array, multiples: Array) -> None:
        """Go on with the ``kept`` rows, adding multiples of ``others`` to some ``rows``."""
        own = kept.nonzero()[0]
        if len(rows) == len(own) and (rows == own).all():  # as when each row had one slack
            entries, columns = np.ones((len(own), 2)), np.empty((len(own), 2), np.intp)
            entries[:, 1], columns[:, 0], columns[:, 1] = multiples, own, others
            parts: tuple = entries.ravel(), columns.ravel(), np.arange(0, columns.size + 1, 2)
        else:
            places = np.append(np.arange(len(own)), (np.cumsum(kept) - 1)[rows])
            parts = np.append(np.ones(len(own)), multiples), (places, np.append(own, others))
        E = sparse.csr_array(parts, (len(own), len(kept)))
        self.A, self.b, self.origin = E @ self.A, E @ self.b, self.origin[own]
        self.A.sort_indices()
        self.N = E.T if self.N is None else self.N @ E.T

    def _drop_idle_floors(self) -> None:
        """Drop z ≥ 0 where z is priced by z² alone and pushed only upwards, since it is implied."""
        A, inequality = self.A, self.inequalities
        single = np.flatnonzero(inequality & (row_lengths(A) == 1) & (self.b == 0))
        columns = A.indices[A.indptr[single]]
        single = single[(self.curvature[columns] > 0) & (self.q[columns] == 0)]
        if not len(single):
            return
        pressed = np.zeros(len(self.q), dtype=bool)
        pressed[A.indices[(A.data > 0) | ~inequality[entry_rows(A)]]] = True
        kept = np.ones(len(self.b), dtype=bool)
        kept[single] = pressed[A.indices[A.indptr[single]]]
        self._keep(kept, single[:0], single[:0], np.zeros(0))

    def _name_squares(self) -> bool:
        """Move the square of each variable that is in several rows to a new one that equals it."""
        counts = np.bincount(self.A.indices, minlength=len(self.q))
        several = (self.curvature > 0) & (counts > 1)
        several[self._exclusive(np.flatnonzero(several & (counts == 2) & (self.q == 0)))] = False
        columns = np.flatnonzero(several)
        k, n = len(columns), len(self.q)
        if not k:
            return False
        every, zeros = np.arange(k), np.zeros(k)
        parts = np.tile([1.0, -1.0], k), np.c_[columns, n + every].ravel(), 2 * np.arange(k + 1)
        A = self.A.copy()
        A.resize((len(self.b), n + k))
        self.A = sparse.vstack([A, sparse.csr_array(parts, (k, n + k))], format="csr")
        if self.N is not None:
            self.N = sparse.block_diag([self.N, sparse.eye_array(k)], format="csc")
        self.origin = np.append(self.origin, self.stated + every)
        self.curvature = np.append(self.curvature, self.curvature[columns])
        self.curvature[columns] = 0
        self.b, self.q, self.z0 = (np.append(v, zeros) for v in (self.b, self.q, self.z0))
        self.local = np.append(self.local, zeros == 0)
        self.sloped = np.append(self.sloped, zeros != 0)
        self._fixed = np.append(self._fixed, zeros == 0)
        return True

    def _exclusive(self, columns: Array) -> Array:
        """Those of these slacks that lie above both sides of a tube, so only one row can bind."""
        if not len(columns):
            return columns
        own = self.A.tocsc()[:, columns]
        E = sparse.csr_array((-1 / own.data, own.indices, own.indptr), own.shape[::-1])
        floors = ((own.data < 0) & self.inequalities[own.indices]).reshape(-1, 2).all(axis=1)
        return columns[floors & (row_lengths(E @ self.A) == 1) & (E @ self.b >= 0)]

    def substitute_back(self, xi: Array, s: Array) -> None:
        """Fill in ξ's eliminated variables, given its others and the room s in each pivot row."""
        for columns, rows, entries, A, b, N in reversed(self.rounds):
            room = s[: len(b)] if N is None else s[: N.shape[0]] @ N
            xi[columns] = (b - room - A @ xi[: A.shape[1]])[rows] / entries
