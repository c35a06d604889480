"""Loops over the rows of a CSR matrix. Unsigned indices spare the test for negative ones."""

import numpy as np

from svmforms.arrays import Array
from svmforms.runtime.compiler import compiled


@compiled
def lower_gram(data: Array, indices: Array, indptr: Array, weights: Array, n: int) -> Array:
    """The lower triangle of Xᵀ diag(weights) X."""
    H = np.zeros((n, n))
    for i in range(len(weights)):
        first = np.uint64(indptr[i])
        for j in range(first, np.uint64(indptr[i + 1])):
            column, scaled = np.uint32(indices[j]), weights[i] * data[j]
            for k in range(first, j + np.uint64(1)):
                other = np.uint32(indices[k])
                H[max(column, other), min(column, other)] += scaled * data[k]
    return H


@compiled
def times(data: Array, indices: Array, indptr: Array, w: Array) -> Array:
    """X w, over the rows that ``indptr`` delimits."""
    values = np.empty(len(indptr) - 1)
    for i in range(len(values)):
        total = 0.0
        for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            total += data[k] * w[np.uint32(indices[k])]
        values[i] = total
    return values


@compiled
def transposed_times(data: Array, indices: Array, indptr: Array, coef: Array, n: int) -> Array:
    """Xᵀcoef, skipping the rows whose coefficient is zero."""
    w = np.zeros(n)
    for i in range(len(coef)):
        c = coef[i]
        if c != 0:
            for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                w[np.uint32(indices[k])] += c * data[k]
    return w


@compiled
def squares(data: Array, indptr: Array) -> Array:
    """Each row's squared length."""
    values = np.zeros(len(indptr) - 1)
    for i in range(len(values)):
        for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            values[i] += data[k] ** 2
    return values
