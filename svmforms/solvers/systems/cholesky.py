"""A Cholesky factor of a matrix that is definite, though rounding may hide that."""

from __future__ import annotations

from collections.abc import Callable

from scipy.linalg import blas

from svmforms.arrays import Array
from svmforms.runtime.threads import blas_threads
from svmforms.spaces.factor import THREADED, cholesky

JITTERS = (1e-15, 1e-13, 1e-10, 1e-7, 1e-3)  # of the diagonal, added to it until it factorises


class Cholesky:
    """UᵀU is the symmetric matrix that ``build`` makes, anew if rounding has left it indefinite."""

    def __init__(self, build: Callable[[], Array]) -> None:
        for jitter in JITTERS:
            H = build()
            diagonal = H.reshape(-1)[:: len(H) + 1]
            diagonal *= 1 + jitter
            diagonal[diagonal == 0] = 1
            self.U, failed = cholesky(H.T)
            if not failed:
                break

    def solve(self, v: Array) -> Array:
        """H⁻¹v."""
        return blas.dtrsv(self.U, blas.dtrsv(self.U, v, trans=1))

    def between(self, D: Array) -> Array:
        """The lower triangle of DH⁻¹Dᵀ."""
        with blas_threads(len(self.U) > THREADED):
            return blas.dsyrk(1.0, blas.dtrsm(1.0, self.U, D.T, trans_a=1), trans=1).T
