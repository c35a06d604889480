"""H = LDLᵀ in numbers of the working precision, as rows of H come and go."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from svmforms.arrays import Array


class Factor(NamedTuple):
    """L without its unit diagonal, and D."""

    L: Array = np.empty((0, 0), dtype=object)
    D: Array = np.empty(0, dtype=object)

    def forward(self, h: Array) -> Array:
        """(LD)⁻¹h, which is the row of L that a further column h of H would get."""
        z = h.copy()
        for k in range(1, len(z)):
            z[k] -= self.L[k, :k] @ z[:k]
        return z / self.D

    def backward(self, row: Array) -> Array:
        """H⁻¹h, from that row."""
        u = row.copy()
        for k in reversed(range(len(u) - 1)):
            u[k] -= self.L[k + 1 :, k] @ u[k + 1 :]
        return u

    def plus(self, row: Array, pivot: Any) -> Factor:
        """With one more row."""
        L = np.zeros((len(row) + 1,) * 2, dtype=object)
        L[:-1, :-1], L[-1, :-1] = self.L, row
        return Factor(L, np.append(self.D, pivot))

    def without(self, k: int) -> Factor:
        """Without the k-th row, whose column the later rows take up as a term of rank one."""
        others = np.delete(np.arange(len(self.D)), k)
        L, D, weight, v = (
            self.L[np.ix_(others, others)],
            self.D[others],
            self.D[k],
            self.L[others, k],
        )
        for j in range(k, len(D)):
            pivot = D[j] + weight * v[j] ** 2
            gain, weight, D[j] = weight * v[j] / pivot, weight * D[j] / pivot, pivot
            v[j + 1 :] -= L[j + 1 :, j] * v[j]
            L[j + 1 :, j] += v[j + 1 :] * gain
        return Factor(L, D)

    def last(self) -> tuple[Factor, Array, Any]:
        """What ``plus`` made it from."""
        return Factor(self.L[:-1, :-1], self.D[:-1]), self.L[-1, :-1], self.D[-1]
