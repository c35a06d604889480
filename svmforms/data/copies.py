"""Rows that repeat, which act as one row with the sum of their weights."""

from __future__ import annotations

import pickle
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmforms.arrays import Array, Matrix
from svmforms.data.dataset import Data


def row_ids(X: Matrix) -> Array:
    """A number for each row, which equal rows share. They count up in order of first appearance."""
    if X.dtype == object:
        keys = [pickle.dumps(item) for item in X[:, 0]]
    elif isinstance(X, np.ndarray):
        keys = np.add(X, 0.0, order="C").view(f"V{8 * X.shape[1]}").ravel().tolist()
    else:
        X = X.copy()
        X.eliminate_zeros()
        ends = zip(X.indptr[:-1], X.indptr[1:], strict=True)
        keys = [X.indices[i:j].tobytes() + X.data[i:j].tobytes() for i, j in ends]
    ids: dict[bytes, int] = {}
    return np.array([ids.setdefault(key, len(ids)) for key in keys])


class Copies(NamedTuple):
    """The distinct points of two classes, with positive weights.

    Attributes
    ----------
    first, total
        For each distinct point, its first row and the sum of its rows' weights.
    point, weights
        For each row, its distinct point and its own weight.
    """

    first: Array
    total: Array
    point: Array
    weights: Array

    @classmethod
    def among(cls, data: Data) -> Copies:
        """Group the rows that have the same features and the same label."""
        _, first, point = np.unique(
            2 * row_ids(data.X) + (data.y > 0), return_index=True, return_inverse=True
        )
        order = np.argsort(first)
        point = np.argsort(order)[point]
        return cls(first[order], np.bincount(point, data.weights), point, data.weights)

    def merged(self, data: Data) -> Data:
        """One row for each distinct point."""
        return replace(data.subset(self.first), weights=self.total)

    def shared(self, multipliers: Array) -> Array:
        """Each point's multiplier shared among its rows. One at its cap leaves each at its own."""
        return (multipliers / self.total)[self.point] * self.weights

    def rows_of(self, points: Array) -> tuple[Array, Array]:
        """All rows of these points, and for each of them its place in ``points``."""
        sizes = np.bincount(self.point)
        counts, by_point = sizes[points], np.argsort(self.point, kind="stable")
        places = np.repeat(np.arange(len(points)), counts)
        back = np.cumsum(counts)[places] - np.arange(len(places))
        return by_point[np.cumsum(sizes)[points[places]] - back], places
