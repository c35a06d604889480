"""Kernel rows for SMO: computed in batches on all cores, and cached in bounded memory."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmforms.arrays import Array, take
from svmforms.runtime.threads import spread
from svmforms.spaces import GramSpace, KernelSpace
from svmforms.spaces.blocks import add_rows, gather, store_rows

CACHE_BYTES, NESTED_CACHE_BYTES = 700e6, 250e6  # for a whole problem, and for a shrunken one
BATCH = 512  # rows that are computed together
TILE = 2**17  # kernel values that stay in a core's own cache


def rows_of(space: KernelSpace, single: bool, batch: int, nested: bool) -> StoredRows | CachedRows:
    """The rows of a stored matrix, or else a cache that holds at least ``batch`` of them."""
    if isinstance(space, GramSpace):
        return StoredRows(space.K)
    return CachedRows(space, single, batch, nested)


class StoredRows(NamedTuple):
    """The rows of a whole Gram matrix."""

    K: Array

    def add(self, values: Array, points: Array, coef: Array) -> None:
        """values += Σ coef·K[point]."""
        moved, sums = np.flatnonzero(coef), np.zeros(len(values))
        add_rows(sums, self.K, points[moved], coef[moved], 0)
        values += sums


class CachedRows:
    """The most recently used rows, in single precision while that is enough."""

    def __init__(self, space: KernelSpace, single: bool, batch: int, nested: bool) -> None:
        dtype = np.float32 if single else np.float64
        self.evaluate, self.prepared, self.fixed = (
            space.pairing.evaluate,
            space.prepared,
            space.pairing.fixed,
        )
        if single and space.pairing.single:
            self.prepared, self.fixed = self.prepared.astype(dtype), self.fixed.astype(dtype)
        self.cheap = single and space.pairing.single and self.prepared.shape[1] < 24
        budget = NESTED_CACHE_BYTES if nested else CACHE_BYTES
        capacity = min(space.N, max(batch, int(budget / (space.N * dtype().itemsize))))
        self.rows = np.empty((capacity, space.N), dtype)
        self.slot = np.full(space.N + 1, -1)  # each point's row; the last entry is a spare
        self.owner = np.full(capacity, -1)
        self.used = np.arange(-capacity, 0)  # when each row was last needed
        self.clock = 0

    def block(self, points: Array) -> Array:
        """The Gram matrix of ``points``."""
        slots = self.slot[points]
        new, old = np.flatnonzero(slots < 0), np.flatnonzero(slots >= 0)
        if 4 * len(old) < len(new) or self.cheap:
            return self._tile(points, points).astype(float, copy=False)
        K = gather(self.rows, np.where(slots < 0, slots.max(), slots), points)
        if len(new):
            K[new] = self._tile(points[new], points)
        return K

    def _tile(self, rows: Array, columns: Array) -> Array:
        return self.evaluate(take(self.prepared, rows), take(self.fixed, columns))

    def add(self, values: Array, points: Array, coef: Array) -> None:
        """values += Σ coef·K[point]."""
        coef, sums = np.bincount(points, coef), np.zeros(len(values))
        moved, step = np.flatnonzero(coef), min(len(self.rows), BATCH)
        for start in range(0, len(moved), step):
            self._add(sums, moved[start : start + step], coef[moved[start : start + step]])
        values += sums

    def _add(self, values: Array, points: Array, coef: Array) -> None:
        missing = self._admit(points)
        slots, fresh, prepared = self.slot[points], self.slot[missing], take(self.prepared, missing)

        def update(columns: slice) -> None:
            if len(missing):
                store_rows(
                    self.rows, fresh, self.evaluate(prepared, self.fixed[columns]), columns.start
                )
            add_rows(values[columns], self.rows, slots, coef, columns.start)

        work = len(values) * (len(missing) + len(points) // 8)
        tiles = 1 if work < TILE else 2 * -(-work // (2 * TILE))
        spread(update, len(values), -(-len(values) // tiles))

    def _admit(self, points: Array) -> Array:
        """Give each of the points a row, in place of the least recently used. Returns the new."""
        self.clock += 1
        slots = self.slot[points]
        self.used[slots[slots >= 0]] = self.clock
        missing = points[slots < 0]
        if len(missing):
            oldest = np.argpartition(self.used, len(missing) - 1)[: len(missing)]
            self.slot[self.owner[oldest]] = -1
            self.slot[missing], self.owner[oldest], self.used[oldest] = oldest, missing, self.clock
        return missing
