"""The linear system of one step:  P dx + Dᵀdβ = a  and  D dx − G dβ = c.

It is solved by one dense Cholesky factor, of the size of x or of β, whichever is smaller.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from svmforms.arrays import Array, Matrix
from svmforms.solvers.saddle.blocks import Blocks, Curvature
from svmforms.solvers.saddle.by_rows import Solve, by_rows
from svmforms.solvers.saddle.jordan import Stiffness
from svmforms.solvers.saddle.part import Part, plus
from svmforms.solvers.systems.cholesky import Cholesky

SOFTEST = 1e-9  # the least entry of G, in its own units, which stands for an equation's zero


def _times(M: Matrix, v: Array) -> Array:
    return M * v if M.ndim == 1 else M @ v


class Newton:
    """Makes the system for one ``Part`` at each step."""

    def __init__(self, part: Part) -> None:
        self.part, self.blocks = part, Blocks(part)
        free = np.bincount(part.N.indices, minlength=len(part.t)) == 0
        self.floor = SOFTEST * (free & (part.d == 0)) * part.units.rho / part.units.beta
        self.by_rows = by_rows(part, self.blocks.single)

    def at(self, d: Array, W: Stiffness) -> Solve:
        """What solves the system for this ridge and this W."""
        G = self.blocks.at(d + self.floor, W)
        solve = self.by_rows.at(G) if self.by_rows else self._by_variables(G)
        return solve if G.U is None else self._with_low_rank(solve, G)

    def _by_variables(self, G: Curvature) -> Solve:
        P, D = self.part.P, self.part.D
        inverse = Cholesky(lambda: plus(P, D.around(G.inverse))).solve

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
