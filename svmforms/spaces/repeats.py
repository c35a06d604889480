"""A kernel's points where many are equal, with its values computed for the distinct ones alone."""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array, Matrix, take
from svmforms.data.copies import row_ids
from svmforms.precision.floats import Split, U, coarse
from svmforms.predictors import Expansion
from svmforms.spaces.gram import KernelSpace
from svmforms.spaces.storage import Use

MOST_DISTINCT = 0.85  # of the points, for their repeats to be worth the book-keeping


def with_repeats(space: KernelSpace, X: Matrix) -> KernelSpace:
    """The space of the rows of X, which knows of their repeats if there are enough."""
    ids = row_ids(X)
    if ids.max() >= MOST_DISTINCT * space.N:
        return space
    return RepeatingSpace(space, space.restrict(np.unique(ids, return_index=True)[1]), ids)


class RepeatingSpace(KernelSpace):
    """The point i is the point ``ids[i]`` of the space ``distinct``."""

    def __init__(self, space: KernelSpace, distinct: KernelSpace, ids: Array) -> None:
        super().__init__(space.kernel, space.pairing, space.prepared, space.diagonal)
        self.distinct, self.ids = distinct, ids

    def _merged(self, w: Array) -> Array:
        """The sum over each point's copies, rounded once and not once for each copy."""
        part = coarse(w, np.abs(w).sum())
        return np.bincount(self.ids, part) + np.bincount(self.ids, w - part)

    def values(self, w: Array, points: Array | None = None) -> Array:
        ids = self.ids if points is None else self.ids[points]
        needed, places = (None, ids) if points is None else np.unique(ids, return_inverse=True)
        return self.distinct.values(self._merged(w), needed)[places]

    def _depth(self, terms: int) -> float:
        return self.distinct._depth(min(terms, self.distinct.N)) + np.bincount(self.ids).max()

    def sharp_values(self, w: Array, points: Array, X: Matrix | None) -> Split:
        """The coarse parts of the coefficients add up exactly, and the rest need no more digits."""
        first = np.unique(self.ids, return_index=True)[1]
        needed, places = np.unique(self.ids[points], return_inverse=True)
        part = coarse(w, np.abs(w).sum())
        high, low, error = self.distinct.sharp_values(
            np.bincount(self.ids, part), needed, None if X is None else take(X, first)
        )
        low = low[places] + self.values(w - part, points)
        return Split(high[places], low, error[places] + self.error(w - part)[points] + U * abs(low))

    def norm2_noise(self, w: Array) -> float:
        return self.distinct.norm2_noise(np.bincount(self.ids, w))

    def held_for(self, use: Use) -> KernelSpace:
        held = self.distinct.held_for(use)
        return self if held is self.distinct else RepeatingSpace(self, held, self.ids)

    def predictor(self, w: Array, b: float | Array) -> Expansion:
        return self.distinct.predictor(np.apply_along_axis(self._merged, 0, w), b)
