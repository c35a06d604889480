"""The pieces in which a path is traced, proved and stored."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from svmforms.arrays import Array
from svmforms.problems import BoxQP


class Knot(NamedTuple):
    """The optimum at one C, with β = C·a. ``w`` is None where the features are not explicit."""

    C: float
    a: Array
    b: float
    w: Array | None

    @property
    def vector(self) -> Array:
        """w as its space holds it."""
        return self.C * self.a if self.w is None else self.w


@dataclass(frozen=True, eq=False)
class Leg:
    """Consecutive knots, one in each row of ``C``, ``a``, ``b`` and ``w``.

    ``a`` has a column for each of ``rows`` alone, which are sorted. The others stay at ``held``.
    """

    C: Array
    a: Array
    b: Array
    w: Array | None
    rows: Array
    held: Array

    @classmethod
    def through(cls, knots: list[Knot]) -> Leg:
        """The leg that joins these knots."""
        C, a, b, w = zip(*knots, strict=True)
        whole = np.array(a)
        rows = np.flatnonzero((whole != whole[0]).any(axis=0))
        vectors = None if w[0] is None else np.array(w)
        return cls(np.array(C), whole[:, rows], np.array(b), vectors, rows, a[0])

    def __len__(self) -> int:
        return len(self.C)

    def knot(self, k: int) -> Knot:
        """One of the knots, in full."""
        a = self.held.copy()
        a[self.rows] = self.a[k]
        return Knot(float(self.C[k]), a, float(self.b[k]), None if self.w is None else self.w[k])

    def first(self, count: int) -> Leg:
        """The leg of the first ``count`` knots."""
        w = None if self.w is None else self.w[:count]
        return replace(self, C=self.C[:count], a=self.a[:count], b=self.b[:count], w=w)

    def restrict(self, points: Array) -> Leg:
        """The leg whose knots hold a for these points alone, and so are quick to read."""
        moving = np.flatnonzero(np.isin(points, self.rows))
        a = self.a[:, np.searchsorted(self.rows, points[moving])]
        return replace(self, a=a, rows=moving, held=self.held[points])

    def at(self, C: float) -> Knot:
        """The point of the leg at C. Below the first knot, a stays as it is there."""
        k = min(int(np.searchsorted(self.C, C)), len(self) - 1)
        after = self.knot(k)
        if k == 0 or after.C <= C:
            return after._replace(C=C, w=None if after.w is None else after.w * (C / after.C))
        before = self.knot(k - 1)
        share = (C - before.C) / (after.C - before.C)
        a = _between(before.a, after.a, share * after.C / C, (1 - share) * before.C / C)
        w = None if before.w is None else before.w + share * (after.vector - before.w)
        return Knot(C, a, before.b + share * (after.b - before.b), w)


def _between(before: Array, after: Array, share: float, rest: float) -> Array:
    """A weighted mean that leaves a multiplier exactly on its bound."""
    return np.where(before == after, before, rest * before + share * after)


def first_basis(unit: BoxQP, a: Array, r: Array) -> tuple[Array, float]:
    """The free rows, or else the row nearest the margin; and the change of b that puts it there."""
    free = np.flatnonzero((unit.lo < a) & (a < unit.hi))
    if len(free):
        return free, 0.0
    nearest = np.abs(r).argmin(keepdims=True)
    return nearest, float(r[nearest[0]])
