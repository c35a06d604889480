"""Rank-revealing factors of the rows: by their inner products, or by their features."""

from __future__ import annotations

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from svmforms.arrays import EPS, Array, dense, take
from svmforms.runtime.threads import blas_threads
from svmforms.solvers.systems.base import Anchored
from svmforms.spaces import FeatureSpace
from svmforms.spaces.factor import THREADED, cholesky


class GramSystem(Anchored):
    """Cholesky's factor of the reduced Gram matrix, pivoted if that is singular."""

    doubtful = False  # whether the factor has lost more than half of its digits

    def factor(self) -> None:
        # Below this, a pivot is the kernel's rounding error.
        floor = 8 * EPS * np.sqrt(len(self.others))
        self.U, failed = cholesky(self._matrix())
        self.unit = 1.0
        least = 0.0 if failed else (self.U.diagonal() ** 2 / self.size).min()
        self.doubtful = not least > 1e-8
        if not least > 100 * floor:
            del self.U
            unit, H = 1 / np.sqrt(self.size), self._matrix()
            H *= unit
            H *= unit[:, None]
            with blas_threads(len(H) > THREADED):
                U, order, rank, _ = lapack.dpstrf(H, tol=floor, overwrite_a=True)
            rank = rank if U[0, 0] ** 2 > floor else 0
            self.keep(order[:rank] - 1)
            self.U, self.unit = np.asfortranarray(U[:rank, :rank]), 1 / np.sqrt(self.size)

    def _matrix(self) -> Array:
        """The reduced matrix, in Fortran order, with only its upper triangle right."""
        anchors, points = self.anchors, self.points
        H = self.space.gram(points[self.others])
        H.reshape(-1)[:: len(H) + 1] += self.ridge[self.others]
        if not len(anchors):
            return H.T
        columns = [self.space.combine(np.ones(1), points[[a]]) for a in anchors]
        K = np.transpose([self.space.values(column, points) for column in columns])
        G = (self.group[:, None] == np.arange(len(anchors))).astype(float)
        cross = K[self.others] - G @ (K[anchors] + np.diag(self.ridge[anchors])) / 2
        return blas.dsyr2k(-1.0, cross, G, beta=1.0, c=H.T, overwrite_c=True)

    def reduced(self, r: Array) -> Array:
        half = blas.dtrsv(self.U, self.unit * r, trans=1)
        return self.unit * blas.dtrsv(self.U, half)


class OrthogonalSystem(Anchored):
    """The QR factors of Aᵀ, which keep the digits of small columns beside large ones."""

    def factor(self) -> None:
        assert isinstance(self.space, FeatureSpace)
        X = dense(take(self.space.X, self.points))
        A = self.differences(X)
        if self.ridge.any():  # a ridge acts as one more feature for each row
            A = np.hstack([A, self.differences(np.diag(np.sqrt(self.ridge)))])
        sizes = np.abs(A).max(axis=0)
        if not self.ridge.any():  # rank does not depend on the columns' sizes, so even them out
            even = A / (np.maximum(sizes, self.space.scale) + 1e-300)
            R, order = lapack.dgeqp3(even.T, overwrite_a=True)[:2]
            basis = order[: np.count_nonzero(np.abs(R.diagonal()) > 1e-12)] - 1
            self.keep(basis)
            A = A[basis]
        if len(A):
            # Sorting the features by size, with pivoting, makes QR accurate for each of them.
            by_size = np.argsort(-sizes)
            Q, self.R, order = linalg.qr(
                A.T[by_size], mode="economic", pivoting=True, check_finite=False
            )
            self.keep(order)
            self.Q = Q[np.argsort(by_size)[: X.shape[1]]]

    def reduced(self, r: Array) -> Array:
        return blas.dtrsv(self.R, r)

    def move(self, residual: Array, drift: Array) -> tuple[Array, Array]:
        z = blas.dtrsv(self.R, self.differences(residual), trans=1) - drift @ self.Q
        return self.balanced(self.reduced(z)), drift + self.Q @ z
