"""Conjugate gradients, for rows that are too many to factor or too easy to need it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from svmforms.arrays import Array
from svmforms.problems import BoxQP
from svmforms.runtime import clock
from svmforms.solvers.systems.base import Anchored, System
from svmforms.solvers.systems.normal import NormalSystem
from svmforms.spaces import FeatureSpace, GramSpace, KernelSpace, Use


class IterativeSystem(Anchored):
    """Reduces the residual by the factor ``rtol``. Refinement does the rest."""

    def __init__(self, qp: BoxQP, rows: Array, ridge: Array, rtol: float) -> None:
        super().__init__(qp, rows, ridge)
        self.rtol, self.part, self.at = rtol, self.space, self.points
        if 2 * len(rows) < self.space.N or not (
            self.space.explicit or isinstance(self.space, GramSpace)
        ):
            self.part, self.at = self.space.restrict(self.points), np.arange(len(rows))
            self.part = self.part.held_for(Use.NEWTON)
        self.model = None if self.space.explicit else self._low_rank(qp, rows)

    def factor(self) -> None:
        """There is nothing to factor."""

    def _low_rank(self, qp: BoxQP, rows: Array) -> System:
        """The same system for Nyström's approximation of the kernel, as a preconditioner."""
        assert isinstance(self.part, KernelSpace)
        count = int(min(3 * np.sqrt(len(rows)), 500))
        chosen = np.linspace(0, len(rows) - 1, count).astype(int)
        K = self.part.block(self.at[chosen], self.at)
        eigenvalues, U = np.linalg.eigh(K[:, chosen])
        kept = eigenvalues >= 1e-10 * eigenvalues[-1]
        L = K.T @ (U[:, kept] / np.sqrt(eigenvalues[kept]))
        rest = np.abs(self.part.diagonal[self.at] - np.einsum("ij,ij->i", L, L))
        ridge = self.ridge + np.maximum(rest, 0.1 * rest.mean() + 1e-10 * eigenvalues[-1])
        space = FeatureSpace(self.space.kernel, L, np.zeros(L.shape[1]))
        return NormalSystem(
            replace(qp.plain(), space=space, samples=None, t=L[:, 0], group=qp.group[rows]),
            np.arange(len(rows)),
            ridge,
        )

    def _product(self, moves: Array) -> Array:
        clock.check()
        dbeta = self.balanced(moves)
        values = self.part.values(self.part.combine(dbeta, self.at), self.at)
        return self.differences(values + self.ridge * dbeta)

    def _precondition(self, r: Array) -> Array:
        if self.model is None:
            return r / self.size
        residual = np.zeros(len(self.points))
        residual[self.others] = r
        return self.model.solve(residual, np.zeros(1), np.zeros(len(self.anchors)))[0][self.others]

    def reduced(self, r: Array) -> Array:
        H, M = (
            LinearOperator((len(r), len(r)), f, dtype=float)
            for f in (self._product, self._precondition)
        )
        return cg(H, r, rtol=self.rtol, maxiter=500, M=M)[0]
