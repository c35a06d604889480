"""From a cone program to its ``Saddle``, and from the saddle's solution back."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from svmforms.arrays import EPS, Array, Matrix, entry_rows, row_lengths, where
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.hinges import Hinges, as_hinges
from svmforms.problems.pivots import Tableau
from svmforms.problems.saddle import Limits, Saddle


class Elimination:
    """The program without those of its ``local`` variables that can be eliminated.

    Its first ``values`` variables are the functions' values.

    Attributes
    ----------
    saddle
        What is left.
    shared
        The program's variables that the saddle keeps.
    unbounded
        Whether some slack gains from growing without limit.
    """

    def __init__(self, program: ConeProgram, local: Array, values: int) -> None:
        self.program, self._tableau = program, Tableau(program, local, values)
        tableau, rows = self._tableau, len(self._tableau.b)
        self._N = sparse.eye_array(rows, format="csr") if tableau.N is None else tableau.N.tocsr()
        self._plain = self._without_locals()
        self._hinges: Hinges | None = None
        self.saddle = self._bounded(self._plain)

    def _without_locals(self) -> Saddle:
        """The rows, where a variable that is only squared has become its row's ridge."""
        tableau, program = self._tableau, self.program
        A, t, q, constants = tableau.A, tableau.b, tableau.q, list(tableau.constants)
        p, d, smooth = tableau.curvature, np.zeros(len(t)), []
        gone = np.zeros(len(q), dtype=bool)
        for done in tableau.rounds:
            gone[done.columns] = True
        self._squared, self._own = np.flatnonzero(p), None
        if len(self._squared) or program.smooth:
            self._own, gone[self._squared], soft = A, True, np.zeros(len(q))
            soft[self._squared] = 1 / p[self._squared]
            A = A.copy()
            A.data **= 2
            d, t = A @ soft, t + self._own @ (q * soft)
            constants.append(-(q**2 * soft)[self._squared] / 2)
            for term in program.smooth:
                gone[term.places], rows = True, np.arange(len(t)) @ A  # its one entry is ±1
                smooth.append(term._replace(places=rows[term.places].astype(np.intp)))
            A.data[:] = self._own.data
            A.data[gone[A.indices]] = 0
            A.eliminate_zeros()
        self.shared = shared = np.flatnonzero(~gone[: len(program.q)])
        place, P = np.empty(len(gone), np.intp), program.P
        place[shared] = np.arange(len(shared))
        R = sparse.csr_array((A.data, place[A.indices], A.indptr), (len(t), len(shared)))
        P = P[shared]
        P = sparse.csr_array((P.data, place[P.indices], P.indptr), (len(shared), len(shared)))
        signed = tableau.inequalities
        lo, hi = np.where(signed, 0.0, -np.inf), np.full(len(t), np.inf)
        return Saddle(
            P, q[shared], constants, R, t, d, lo, hi, self._limits(tableau.origin[:0]),
            tuple(smooth), ~signed, tableau.origin,
        )  # fmt: skip

    def _bounded(self, saddle: Saddle) -> Saddle:
        """The saddle with what z ≥ 0 demands of β in each pivot row: a bound, if that is all."""
        tableau, cones = self._tableau, self.program.cones
        pivot = np.zeros(len(tableau.z0), dtype=bool)
        pivot[cones.zero : cones.linear], pivot[tableau.origin] = True, False
        rows = np.flatnonzero(pivot)
        N, z0 = self._N[rows], tableau.z0[rows]
        lengths, row, lo, hi = row_lengths(N), entry_rows(N), saddle.lo, saddle.hi
        end, alone = -z0[row] / N.data + 0.0, (lengths == 1)[row]
        floor, ceiling = alone & (N.data > 0), alone & (N.data < 0)
        for bound, tighten, at in (lo, np.maximum, where(floor)), (hi, np.minimum, where(ceiling)):
            tighten.at(bound, N.indices[at], end[at])
        rounding = 64 * EPS * np.abs(self.program.q).max()
        self.unbounded = bool((z0[lengths == 0] < -rounding).any() or (lo > hi + rounding).any())
        np.maximum(lo, hi, out=hi)
        # The entries by which a row's loss makes room in a pivot row, which is its slack.
        wall = ceiling & (end <= hi[N.indices])
        if floor.any():
            wall |= floor & (end == lo[N.indices]) & (z0[row] != 0)
        two_sided = (lo < 0) & (hi > 0)
        two_sided[N.indices[tableau.sloped[rows][row]]] = True
        saddle, shared = replace(saddle, two_sided=two_sided), lengths > 1
        if shared.any():
            least = np.where(N.data > 0, lo[N.indices], hi[N.indices]) * N.data
            shared &= z0 + np.bincount(row, least, len(rows)) < 0  # or else the bounds imply it
            saddle, replaced = self._straightened(saddle, N, z0, shared)
            wall |= replaced[row]
            shared &= ~replaced
        at = where(wall)
        self._walls = rows[row[at]], N.indices[at], -N.data[at]
        return replace(saddle, limits=self._limits(rows[shared])) if shared.any() else saddle

    def _straightened(
        self, saddle: Saddle, N: Matrix, z0: Array, shared: Array
    ) -> tuple[Saddle, Array]:
        """The saddle with a box for each line of a maximum, and which rows of N that replaces."""
        row, m = entry_rows(N), len(saddle.t)
        plain = saddle.boxed & (saddle.d == 0) & (saddle.lo == 0) & np.isinf(saddle.hi)
        plain &= np.bincount(N.indices, shared[row], m) == 1
        odd = np.bincount(row, (N.data > 0) | ~plain[N.indices], len(z0))
        caps, replaced = np.flatnonzero(shared & (odd == 0)), np.zeros(len(z0), dtype=bool)
        if len(caps):
            self._hinges = as_hinges(saddle.R, saddle.t, N[caps], z0[caps])
        if (hinges := self._hinges) is None:
            return saddle, replaced
        R, hi = (hinges.M.T @ saddle.R).tocsr(), saddle.hi.copy()
        hi[hinges.rows], replaced[caps[hinges.used]] = hinges.caps, True
        return replace(saddle, R=R, t=saddle.t @ hinges.M, hi=hi), replaced

    def _limits(self, linear: Array) -> Limits:
        """These of the linear rows, and all the curved cones."""
        cones = self.program.cones
        rows = np.append(linear, np.arange(cones.linear, len(self.program.b)))
        N = self._N[rows] if len(rows) else sparse.csr_array((0, self._N.shape[1]))
        return Limits(N, self._tableau.z0[rows], replace(cones, zero=0, nonneg=len(linear)), rows)

    def _lines(self, beta: Array) -> Array:
        return beta if self._hinges is None else self._hinges.M @ beta

    def multipliers(self, beta: Array) -> Array:
        """z, which is linear in β."""
        z0 = self._tableau.z0[: len(self.program.b)]
        z = z0 + self.slope(beta)
        z[np.abs(z) <= 4 * EPS * np.abs(z0)] = 0
        return z

    def slope(self, move: Array) -> Array:
        """What this move of β adds to z."""
        return (self._N @ self._lines(move))[: len(self.program.b)]

    def netted(self, beta: Array) -> Array:
        """β with each pair of opposed hinges less what they share, which changes nothing."""
        if self._hinges is None:
            return beta
        beta, pairs = beta.copy(), self._hinges.opposed
        slopes = np.abs(self.saddle.R.data[self.saddle.R.indptr[pairs]])
        pulls = beta[pairs] * slopes
        shared = pulls.min(axis=0)
        beta[pairs] = np.where(shared > 0, (pulls - shared) / slopes, beta[pairs])
        return beta

    def from_multipliers(self, z: Array) -> tuple[Array, Array]:
        """β at z = 0, and what z adds to it. NaN stands for an entry that is not known."""
        N = self._N if self._hinges is None else self._N @ self._hinges.M
        rows = np.flatnonzero(~np.isnan(z) & (row_lengths(N)[: len(z)] == 1))[::-1]
        lo, hi, at = self.saddle.lo, self.saddle.hi, N.indptr[rows]
        start, move = np.where(lo == hi, lo, np.nan), np.zeros(len(lo))
        start[N.indices[at]], move[N.indices[at]] = [-self._tableau.z0[rows], z[rows]] / N.data[at]
        return start, move

    def variables(
        self, shared: Array, beta: Array, room: Array | None = None, noise: Array | float = 0.0
    ) -> Array:
        """All the variables, from the shared ones, β, and the multipliers of the ``limits``.

        A loss whose ρ is within ``noise`` of its kink gets no slack.
        """
        tableau, plain, lines = self._tableau, self._plain, self._lines(beta)
        xi, s = np.zeros(len(tableau.q)), np.zeros(len(tableau.z0))
        xi[self.shared], rho = shared, plain.R @ shared - plain.t
        limits = self.saddle.limits
        if room is not None and len(room):
            s[limits.rows] = room
            rho += room @ limits.N
        if self._own is not None:
            # A ridged row's own ρ gives its variable more digits than its β would.
            response = np.clip(rho / np.where(plain.d > 0, plain.d, 1), plain.lo, plain.hi)
            lines = np.where(plain.d > 0, response, lines)
            force = (tableau.q + lines @ self._own)[self._squared]
            xi[self._squared] = -force / tableau.curvature[self._squared]
            for stated, term in zip(self.program.smooth, plain.smooth, strict=True):
                xi[stated.places] = rho[term.places]
            rho -= plain.d * lines
        rows, at, entries = self._walls
        np.maximum.at(s, rows, (rho * (np.abs(rho) > noise))[at] / entries)
        tableau.substitute_back(xi, s)
        return xi[: len(self.program.q)] + 0.0
