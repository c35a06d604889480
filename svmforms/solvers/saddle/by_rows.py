"""A step's system with w eliminated, which leaves G + RKRᵀ, a matrix of the rows' size.

That is the way for a kernel, or for more features than rows.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, dense, entry_rows, row_lengths
from svmforms.problems.tie import Link
from svmforms.solvers import policy
from svmforms.solvers.saddle.blocks import Curvature
from svmforms.solvers.saddle.part import Part
from svmforms.solvers.systems.cholesky import Cholesky

Solve = Callable[[Array, Array], tuple[Array, Array]]


def by_rows(part: Part, single: Array) -> ByRows | None:
    """The system in this form, if w has a curvature of its own and there are few enough rows.

    ``single`` marks the rows that G joins to no other.
    """
    R, tie, is_w = part.D.R, part.D.tie, np.zeros(len(part.q), dtype=bool)
    if len(part.q) < policy.MANY_VARIABLES:
        return None
    for link in tie.links:
        is_w[link.w] = True
    on_w = np.append(np.zeros(tie.values, dtype=bool), is_w)[R.indices]
    own = np.bincount(entry_rows(R), on_w, R.shape[0]) > 0
    if not 0 < np.count_nonzero(~own) <= policy.MORE_ROWS * is_w.sum():
        return None
    held = (part.P if part.P.ndim == 1 else part.P.diagonal()) > 0
    held[R.indices[on_w] - tie.values] = True
    alone = (single & (row_lengths(R) == 1))[own].all() and not (own.any() and part.P.ndim == 2)
    return ByRows(part, is_w, own) if alone and held[is_w].all() else None


class ByRows:
    """The other variables, such as b, are few, and border the system.

    A row that holds one entry of w alone, as those of ‖w‖ do, is that entry's ``own``. It only adds
    to the entry's curvature.
    """

    def __init__(self, part: Part, is_w: Array, own: Array) -> None:
        self.part, self.own, self.rest = part, np.flatnonzero(own), np.flatnonzero(~own)
        self.is_w, self.scalars, R = is_w, np.flatnonzero(~is_w), part.D.R
        at, self.R = R.indptr[self.own], R[self.rest]
        self.columns, self.entries = R.indices[at] - part.D.tie.values, R.data[at]
        # How x moves with each scalar, when w follows so as to stay at rest under P.
        self.moves = np.zeros((len(self.scalars), len(part.q)))
        self.moves[np.arange(len(self.scalars)), self.scalars] = 1
        if part.P.ndim == 2:
            self.P = Cholesky(self._on_w_alone)
            self.moves -= [self.P.solve(part.P[j] * is_w) for j in self.scalars]
        self.Y = np.transpose([part.D.times(move)[self.rest] for move in self.moves])
        self.stiffness = self.moves @ np.transpose([part.curve(move) for move in self.moves])

    def _on_w_alone(self) -> Array:
        P = self.part.P.copy()
        P[self.scalars], P[:, self.scalars] = 0, 0
        return P

    def _products(self, link: Link, p: Array | float) -> Array:
        """D diag(1/p) Dᵀ over one function's w."""
        R, X = self.R[:, link.values], link.Z[:, :-1]
        if link.K is not None and not np.ptp(p):
            return (R / np.max(p)) @ np.ascontiguousarray((R @ link.K).T)
        D = dense(R @ X)
        if link.back is not None:
            D += self.R[:, [self.part.D.tie.values + link.w.stop]].toarray() * link.back
        D /= np.sqrt(p)
        return D @ D.T

    @cached_property
    def _parts(self) -> tuple[Array | float, list[tuple[Link, Array]]]:
        """The products for all the w whose curvature never changes, and for each other at p = 1."""
        part, fixed, changing = self.part, 0.0, []
        if part.P.ndim == 2:
            return self.P.between(part.D.tie.after(self.R) * self.is_w), []
        for link in part.D.tie.links:
            if ((link.w.start <= self.columns) & (self.columns < link.w.stop)).any():
                changing.append((link, self._products(link, 1.0)))
            else:
                fixed = self._products(link, part.P[link.w]) + fixed  # type: ignore[assignment]
        return fixed, changing

    def at(self, G: Curvature) -> Solve:
        """What solves the system, without G's terms of low rank."""
        part, rest, own, is_w, Y = self.part, self.rest, self.own, self.is_w, self.Y
        diagonal = G.blocks if G.blocks.ndim == 1 else G.blocks.diagonal()
        soft, (fixed, changing) = self.entries / diagonal[own], self._parts
        blocks = (
            sparse.diags_array(diagonal[rest]) if G.blocks.ndim == 1 else G.blocks[rest][:, rest]
        )
        blocks, n = blocks.tocoo(), len(part.q)
        p = np.bincount(self.columns, self.entries * soft, n) + (part.P if part.P.ndim == 1 else 0)

        def build() -> Array:
            terms = [
                self._products(link, p[link.w]) if np.ptp(p[link.w]) else unit / p[link.w.start]
                for link, unit in changing
            ]
            H = np.array(fixed, order="C") if np.ndim(fixed) else terms.pop()
            for term in terms:
                H += term
            H[blocks.row, blocks.col] += blocks.data
            return H

        def on_w(a: Array) -> Array:
            return self.P.solve(a * is_w) if part.P.ndim == 2 else a / np.where(is_w, p, np.inf)

        inverse = Cholesky(build).solve
        moved = np.transpose([inverse(y) for y in Y.T])
        border = Cholesky(lambda: Y.T @ moved + self.stiffness)

        def solve(a: Array, c: Array) -> tuple[Array, Array]:
            a, dbeta = a + np.bincount(self.columns, soft * c[own], n), np.zeros(len(c))
            free = inverse((part.D.times(on_w(a)) - c)[rest])
            dy = border.solve(self.moves @ a - free @ Y)
            dbeta[rest] = free + moved @ dy
            dx = on_w(a - part.D.back(dbeta)) + dy @ self.moves
            dbeta[own] = (self.entries * dx[self.columns] - c[own]) / diagonal[own]
            return dx, dbeta

        return solve
