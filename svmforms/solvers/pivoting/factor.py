"""A Cholesky factor UᵀU that gains and loses rows. Its first m rows and columns are in use."""

import numpy as np

from svmforms.arrays import Array
from svmforms.runtime.compiler import compiled


@compiled
def dot(first: Array, second: Array) -> float:
    """The inner product, without the cost of a call to BLAS."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@compiled
def forward(U: Array, x: Array, m: int) -> None:
    """x ← U⁻ᵀx."""
    for k in range(m):
        x[k] = known = x[k] / U[k, k]
        row, rest = U[k, k + 1 : m], x[k + 1 : m]
        for i in range(len(rest)):
            rest[i] -= known * row[i]


@compiled
def drop(U: Array, sides: Array, order: Array, gone: int, m: int) -> None:
    """Delete a column of U and its entry in ``order``, and rotate U back into a triangle.

    Each row of ``sides`` is U⁻ᵀ times some vector, and stays so.
    """
    for k in range(gone + 1):
        row = U[k, gone:m]
        for i in range(len(row) - 1):
            row[i] = row[i + 1]
    for k in range(gone, m - 1):
        above, below = U[k, k : m - 1], U[k + 1, k:m]
        length = np.sqrt(above[0] * above[0] + below[1] * below[1])
        cos, sin = above[0] / length, below[1] / length
        for i in range(len(above)):
            above[i], below[i] = (
                cos * above[i] + sin * below[i + 1],
                cos * below[i + 1] - sin * above[i],
            )
        for s in range(len(sides)):
            first, second = sides[s, k], sides[s, k + 1]
            sides[s, k], sides[s, k + 1] = cos * first + sin * second, cos * second - sin * first
        order[k] = order[k + 1]
