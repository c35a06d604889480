"""Gaussian elimination of the variables that belong to one loss, many at a time.

A slack u appears in the Lagrangian as u(q + aᵀz), so q + aᵀz = 0. That gives one multiplier, the
pivot row's, in terms of the others. What is left are the multipliers β, with z = z0 + Nβ.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, entry_rows
from svmforms.problems.cone_program import ConeProgram

MOST_ROUNDS = 6  # of nesting, such as a slack on a maximum of an absolute value of a named margin
CROWDED = 8  # slacks in a row that pools them, as a budget does. It is never a pivot.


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
    sloped
        Whether each of the program's rows was a pivot inequality that holds a function's value.
    """

    def __init__(self, program: ConeProgram, local: Array, values: int) -> None:
        self.A, self.b, self.q, self.offset = program.A, program.b, program.q, program.offset
        self.local, self.values, self.cones = local.copy(), values, program.cones
        self.curvature = program.P.diagonal() * local
        m = self.stated = len(self.b)
        self.origin, self.z0, self.sloped = np.arange(m), np.zeros(m), np.zeros(m, dtype=bool)
        self.N: Matrix | None = None  # the identity, until a row leaves
        self.rounds: list[Round] = []
        self._fixed = np.zeros(len(local), dtype=bool)  # these must stay alone in their one row
        for term in program.smooth:
            self._fixed[term.places] = True
        if self.curvature.any():
            self._drop_idle_floors()
        self._eliminate()
        if self.curvature.any() and self._name_squares():
            self._eliminate()

    @property
    def equations(self) -> Array:
        """Which rows are equations."""
        return (self.origin < self.cones.zero) | (self.origin >= self.stated)

    def _eliminate(self) -> None:
        for _ in range(MOST_ROUNDS):
            flat = self.local & (self.curvature == 0) & ~self._fixed
            at = np.flatnonzero(flat[self.A.indices]) if flat.any() else flat[:0]
            if not len(at):
                return
            rows, columns, entries = entry_rows(self.A)[at], self.A.indices[at], self.A.data[at]
            chosen = self._choose(rows, columns, entries)
            if not len(chosen):
                return
            self._pivot(rows, columns, entries, chosen)

    def _choose(self, rows: Array, columns: Array, entries: Array) -> Array:
        """Among these entries, a pivot for as many columns as can be eliminated independently."""
        A, n = self.A, len(self.q)
        crowd = np.bincount(rows, minlength=len(self.b))[rows]
        # Equations come first, then the floor z ≥ 0, whose loss is the flat one, and cones last.
        kind = 2 - 2 * self.equations + 2 * (self.origin >= self.cones.linear) * ~self.equations
        rank = (kind * 64 + np.minimum(np.diff(A.indptr), 63))[rows]
        if (unpriced := self.q[columns] == 0).any():
            # A variable without a price, such as |r| inside a hinge, leaves by its one ceiling.
            alike = 2 * columns + (entries > 0)
            rank += 64 * (unpriced & (np.bincount(alike)[alike] > 1))
        barred = crowd > CROWDED
        if self._fixed.any():
            barred |= (abs(A) @ self._fixed)[rows] > 0
        keys, last = rank * len(rows) + np.arange(len(rows)), np.iinfo(np.intp).max
        keys[barred] = last
        best = np.full(n, last)
        np.minimum.at(best, columns, keys)
        chosen = best[best < last] % len(rows)
        if (crowd[chosen] == 1).all():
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
        self.q, self.offset = self.q + z @ A, self.offset - float(z @ self.b)
        self.q[leaving], self.local[leaving] = 0, False

        kept, number = np.ones(m, dtype=bool), np.full(len(self.q), -1)
        kept[pivots], number[leaving] = False, np.arange(len(leaving))
        cleared = np.flatnonzero(kept[rows] & (number[columns] >= 0))
        by = number[columns[cleared]]
        self._keep(kept, (rows[cleared], pivots[by], -entries[cleared] / sizes[by]))
        if (left := number[self.A.indices] >= 0).any():  # only by rounding
            self.A.data[left] = 0
            self.A.eliminate_zeros()

    def _keep(self, kept: Array, added: tuple[Array, Array, Array]) -> None:
        """Go on with the ``kept`` rows, adding to some (row, other row, multiple of the other)."""
        own, place = np.flatnonzero(kept), np.cumsum(kept) - 1
        rows, others = np.append(place[own], place[added[0]]), np.append(own, added[1])
        entries = np.append(np.ones(len(own)), added[2])
        E = sparse.csr_array((entries, (rows, others)), (len(own), len(kept)))
        self.A, self.b, self.origin = E @ self.A, E @ self.b, self.origin[own]
        self.A.sort_indices()
        self.N = E.T if self.N is None else self.N @ E.T

    def _drop_idle_floors(self) -> None:
        """Drop z ≥ 0 where z is priced by z² alone and pushed only upwards, since it is implied."""
        A = self.A
        inequality = ~self.equations & (self.origin < self.cones.linear)
        single = np.flatnonzero(inequality & (np.diff(A.indptr) == 1) & (self.b == 0))
        columns = A.indices[A.indptr[single]]
        single = single[(self.curvature[columns] > 0) & (self.q[columns] == 0)]
        if not len(single):
            return
        pressed = np.zeros(len(self.q), dtype=bool)
        pressed[A.indices[(A.data > 0) | ~inequality[entry_rows(A)]]] = True
        kept = np.ones(len(self.b), dtype=bool)
        kept[single] = pressed[A.indices[A.indptr[single]]]
        self._keep(kept, (single[:0], single[:0], np.zeros(0)))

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
        self.sloped, self._fixed = (
            np.append(self.sloped, zeros != 0),
            np.append(self._fixed, zeros == 0),
        )
        return True

    def _exclusive(self, columns: Array) -> Array:
        """Those of these slacks that lie above both sides of a tube, so only one row can bind."""
        if not len(columns):
            return columns
        own = self.A.tocsc()[:, columns]
        E = sparse.csr_array((-1 / own.data, own.indices, own.indptr), own.shape[::-1])
        inequality = ~self.equations & (self.origin < self.cones.linear)
        floors = ((own.data < 0) & inequality[own.indices]).reshape(-1, 2).all(axis=1)
        return columns[floors & (np.diff((E @ self.A).indptr) == 1) & (E @ self.b >= 0)]

    def substitute_back(self, xi: Array, s: Array) -> None:
        """Fill in ξ's eliminated variables, given its others and the room s in each pivot row."""
        for columns, rows, entries, A, b, N in reversed(self.rounds):
            room = s[: len(b)] if N is None else s[: N.shape[0]] @ N
            xi[columns] = (b - room - A @ xi[: A.shape[1]])[rows] / entries
