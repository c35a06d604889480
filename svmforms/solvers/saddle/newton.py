"""The linear system of one step:  P dx + Dᵀdβ = a  and  D dx − G dβ = c.

It is solved by one dense Cholesky factor, of the size of x or of β, whichever is smaller.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from svmforms.arrays import Array, Matrix, dense, entry_rows
from svmforms.runtime.threads import blas_threads
from svmforms.solvers import policy
from svmforms.solvers.saddle.blocks import Blocks, Curvature
from svmforms.solvers.saddle.jordan import Stiffness
from svmforms.solvers.saddle.part import Part

Solve = Callable[[Array, Array], tuple[Array, Array]]

SOFTEST = 1e-9  # the least entry of G, in its own units, which stands for an equation's zero
JITTERS = (1e-14, 1e-12, 1e-10, 1e-7, 1e-3)  # of a diagonal, added to it until it factorises


def _cholesky(build: Callable[[], Array]) -> Callable[[Array], Array]:
    """What solves with the symmetric matrix that ``build`` makes."""
    for jitter in JITTERS:
        H = build()
        diagonal = H.reshape(-1)[:: len(H) + 1]
        diagonal *= 1 + jitter
        diagonal[diagonal == 0] = 1
        with blas_threads() if len(H) > policy.THREADED_FACTOR else nullcontext():
            U, failed = lapack.dpotrf(H.T, clean=False, overwrite_a=True)
        if not failed:
            break
    return lambda v: blas.dtrsv(U, blas.dtrsv(U, v, trans=1))


def _times(M: Matrix, v: Array) -> Array:
    return M * v if M.ndim == 1 else M @ v


class Newton:
    """Makes the system for one ``Part`` at each step."""

    def __init__(self, part: Part) -> None:
        self.part, self.blocks = part, Blocks(part)
        free = np.bincount(part.N.indices, minlength=len(part.t)) == 0
        self.floor = SOFTEST * (free & (part.d == 0)) * part.units.rho / part.units.beta
        self.by_rows = _ByRows(part) if _ByRows.suits(part) else None

    def at(self, d: Array, W: Stiffness) -> Solve:
        """What solves the system for this ridge and this W."""
        G = self.blocks.at(d + self.floor, W)
        solve = self.by_rows.at(G) if self.by_rows else self._by_variables(G)
        return solve if G.U is None else self._with_low_rank(solve, G)

    def _by_variables(self, G: Curvature) -> Solve:
        P, D = self.part.P, self.part.D

        def build() -> Array:
            with blas_threads() if len(P) > policy.THREADED_FACTOR else nullcontext():
                H = D.around(G.inverse)
            (H.reshape(-1)[:: len(H) + 1] if P.ndim == 1 else H)[...] += P
            return H

        inverse = _cholesky(build)

        def solve(a: Array, c: Array) -> tuple[Array, Array]:
            dx = inverse(a + D.back(_times(G.inverse, c)))
            return dx, _times(G.inverse, D.times(dx) - c)

        return solve

    def _with_low_rank(self, plain: Solve, G: Curvature) -> Solve:
        """Woodbury's formula for the rest of G, and a refinement, since it loses digits."""
        part, U, C = self.part, G.U, G.C
        assert U is not None and C is not None
        moves = [plain(0 * part.q, u) for u in U.T]
        X, B = (np.transpose([move[k] for move in moves]) for k in (0, 1))
        core = lapack.dgesv(np.eye(len(C)) - C @ (U.T @ B), C)[2]

        def once(a: Array, c: Array) -> tuple[Array, Array]:
            dx, dbeta = plain(a, c)
            more = core @ (dbeta @ U)
            return dx + X @ more, dbeta + B @ more

        def solve(a: Array, c: Array) -> tuple[Array, Array]:
            dx, dbeta = once(a, c)
            bent = _times(G.blocks, dbeta) + U @ (C @ (dbeta @ U))
            mend = once(a - part.curve(dx) - part.D.back(dbeta), c - part.D.times(dx) + bent)
            return dx + mend[0], dbeta + mend[1]

        return solve


class _ByRows:
    """Eliminates w, which leaves G + RKRᵀ: the way for a kernel, or for more features than rows.

    A row that holds one entry of w alone, as those of ‖w‖ do, adds to that entry's curvature.
    """

    def __init__(self, part: Part) -> None:
        self.part, self.is_w, self.own = part, *self._kinds(part)
        R, values = part.D.R, part.D.tie.values
        self.rest = np.flatnonzero(~self.own)
        self.columns, self.entries = (v[R.indptr[:-1][self.own]] for v in (R.indices, R.data))
        self.columns = self.columns - values
        self.scalars = np.flatnonzero(~self.is_w)
        units = (np.eye(1, len(part.q), j)[0] for j in self.scalars)
        self.Y = np.transpose([part.D.times(unit)[self.rest] for unit in units])
        self._curvature: Array | None = None

    @staticmethod
    def _kinds(part: Part) -> tuple[Array, Array]:
        """Which variables are entries of a w, and which rows hold one."""
        R, tie, is_w = part.D.R, part.D.tie, np.zeros(len(part.q), dtype=bool)
        for link in tie.links:
            is_w[link.w] = True
        on_w = np.append(np.zeros(tie.values, dtype=bool), is_w)[R.indices]
        return is_w, np.bincount(entry_rows(R), on_w, R.shape[0]) > 0

    @classmethod
    def suits(cls, part: Part) -> bool:
        """Whether w has a diagonal curvature of its own, and more entries than there are rows."""
        tie, n = part.D.tie, len(part.q)
        if part.P.ndim == 2 or n < policy.MANY_VARIABLES or len(part.t) > 3 * n:
            return False
        (is_w, own), R = cls._kinds(part), part.D.R
        held = np.isin(np.arange(n), R[own].indices - tie.values) | (part.P > 0)
        alone = (np.diff(R.indptr)[own] == 1).all() and all(k.back is None for k in tie.links)
        rows = np.count_nonzero(~own)
        return bool(alone and held[is_w].all() and 0 < rows <= policy.MORE_ROWS * is_w.sum())

    @cached_property
    def _grams(self) -> dict[int, Array]:
        return {}

    def _inner_products(self, p: Array) -> Array:
        """D diag(1/p) Dᵀ over the entries of w, for the rows that are left."""
        if self._curvature is None or not np.array_equal(p, self._curvature):
            R, parts = self.part.D.R[self.rest], []
            for link in self.part.D.tie.links:
                X, own = link.Z[:, :-1], p[link.w]
                with blas_threads():
                    if np.ptp(own):
                        K = dense((X / own) @ X.T) * own[0]
                    elif (K := self._grams.get(id(link.Z))) is None:  # type: ignore[assignment]
                        K = self._grams[id(link.Z)] = dense(X @ X.T)
                mine = R[:, link.values]
                parts.append((mine / own[0]) @ (mine @ K).T)
            self._curvature, self._products = p, sum(parts[1:], parts[0])
        return self._products

    def at(self, G: Curvature) -> Solve:
        """What solves the system without G's terms of low rank."""
        part, rest, scalars, Y = self.part, self.rest, self.scalars, self.Y
        diagonal = G.blocks if G.blocks.ndim == 1 else G.blocks.diagonal()
        soft = np.where(self.own, 1 / diagonal, 0)
        p = part.P + np.bincount(self.columns, self.entries**2 * soft[self.own], len(part.P))
        blocks = (
            sparse.diags_array(diagonal[rest]) if G.blocks.ndim == 1 else G.blocks[rest][:, rest]
        )
        blocks, per_w = blocks.tocoo(), self.is_w / np.where(self.is_w, p, 1)

        def build() -> Array:
            H = self._inner_products(p).copy()
            H[blocks.row, blocks.col] += blocks.data
            return H

        inverse = _cholesky(build)
        moved = np.transpose([inverse(y) for y in Y.T])
        for_scalars = _cholesky(lambda: Y.T @ moved + np.diag(p[scalars]))

        def solve(a: Array, c: Array) -> tuple[Array, Array]:
            a = a + part.D.back(soft * c) if len(self.columns) else a
            dbeta = np.zeros(len(c))
            free = inverse((part.D.times(per_w * a) - c)[rest])
            dy = for_scalars(a[scalars] - free @ Y)
            dbeta[rest] = free + moved @ dy
            dx = per_w * (a - part.D.back(dbeta))
            dx[scalars] = dy
            dbeta[self.own] = soft[self.own] * (self.entries * dx[self.columns] - c[self.own])
            return dx, dbeta

        return solve
