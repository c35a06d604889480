"""Copying and adding up parts of a kernel matrix, without the temporaries that NumPy would make."""

import numpy as np

from svmforms.arrays import Array
from svmforms.runtime.lanes import either_way, lanes, part, unsigned


@part
def sum_rows(values: Array, rows: Array, slots: Array, coef: Array, start: int) -> None:
    """values += Σ coef·rows[slot], over the columns from ``start`` that ``values`` spans."""
    for s in range(len(slots)):
        row, c = rows[slots[s], start:], coef[s]
        for k in lanes(0, len(values)):
            values[k] += c * row[k]


add_rows = either_way(sum_rows)


@either_way
def store_rows(rows: Array, slots: Array, tile: Array, start: int) -> None:
    """rows[slots, start:] = tile."""
    for s in range(len(slots)):
        row = rows[slots[s], start:]
        for k in lanes(0, tile.shape[1]):
            row[k] = tile[s, k]


@either_way
def gather(rows: Array, slots: Array, columns: Array) -> Array:
    """rows[slots][:, columns], in float64."""
    block = np.empty((len(slots), len(columns)))
    for s in range(len(slots)):
        row = rows[slots[s]]
        for k in lanes(0, len(columns)):
            block[s, k] = row[unsigned(columns[k])]
    return block


@either_way
def weave(K: Array, own: Array, other: Array, within: Array, across: Array) -> None:
    """K[own][:, own] = within, and K[own][:, other] = across."""
    for i in range(len(own)):
        row = K[own[i]]
        for k in lanes(0, len(own)):
            row[own[k]] = within[i, k]
        for k in lanes(0, len(other)):
            row[other[k]] = across[i, k]
