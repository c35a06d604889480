"""The cones of a standard form, and how far a vector lies outside them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmforms.arrays import Array


@dataclass(frozen=True)
class Cones:
    """A product of cones, with its rows in this order.

    Attributes
    ----------
    zero, nonneg
        The numbers of rows with s = 0 and with s ≥ 0.
    soc
        The length of each second-order cone, ‖u‖ ≤ t in the rows (t, u).
    psd
        The order of each semidefinite matrix, held as its upper triangle by columns, with the
        entries off the diagonal multiplied by √2.
    exp
        The number of exponential cones, y·exp(x/y) ≤ z in the rows (x, y, z).
    power
        The exponents a of each power cone, |t| ≤ Π uᵢ^aᵢ in the rows (u, t).
    """

    zero: int = 0
    nonneg: int = 0
    soc: tuple[int, ...] = ()
    psd: tuple[int, ...] = ()
    exp: int = 0
    power: tuple[tuple[float, ...], ...] = ()

    @property
    def linear(self) -> int:
        """The number of rows that are linear equations or inequalities."""
        return self.zero + self.nonneg

    @cached_property
    def lengths(self) -> Array:
        """The number of rows in each cone, where a linear row is a cone of its own."""
        curved = [*self.soc, *(k * (k + 1) // 2 for k in self.psd), *[3] * self.exp]
        curved += [len(exponents) + 1 for exponents in self.power]
        return np.append(np.ones(self.linear, np.intp), np.array(curved, np.intp))

    @cached_property
    def starts(self) -> Array:
        """Each cone's first row."""
        return np.cumsum(self.lengths) - self.lengths

    @property
    def numbers(self) -> Array:
        """Each row's cone."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def pooled(self, values: Array, combine: np.ufunc) -> Array:
        """For each row, ``values`` combined over the rows of its cone."""
        if len(values) == self.linear:
            return values
        return np.repeat(combine.reduceat(values, self.starts), self.lengths)

    @cached_property
    def groups(self) -> list[tuple[str, Array, Array]]:
        """The curved cones of one kind and length: their rows, a cone a line, and any exponents."""
        if not (self.soc or self.psd or self.exp or self.power):
            return []
        counts = {"soc": len(self.soc), "psd": len(self.psd), "exp": self.exp}
        first, groups = self.linear, []
        for kind, count in (counts | {"power": len(self.power)}).items():
            starts, lengths = (a[first : first + count] for a in (self.starts, self.lengths))
            for length in np.unique(lengths):
                chosen = np.flatnonzero(lengths == length)
                exponents = [self.power[k] for k in chosen] if kind == "power" else []
                groups.append((kind, starts[chosen, None] + np.arange(length), np.array(exponents)))
            first += count
        return groups

    def distance(self, v: Array, dual: bool = False) -> Array:
        """For each row, about how far v has to move to enter that row's cone, or its dual cone."""
        distance = np.maximum(-v, 0)
        distance[: self.zero] = 0 if dual else np.abs(v[: self.zero])
        for kind, rows, exponents in self.groups:
            part = v[rows]
            if kind == "soc":
                outside = np.linalg.norm(part[:, 1:], axis=1) - part[:, 0]
            elif kind == "psd":
                places, factors = triangle(rows.shape[1])
                outside = -np.linalg.eigvalsh(part[:, places] * factors)[:, 0]
            elif kind == "exp":
                x, y, z = part.T
                outside = _outside_exp(x - y, -x, z) if dual else _outside_exp(x, y, z)
            else:
                base = np.maximum(part[:, :-1], 0) / (exponents if dual else 1)
                outside = np.abs(part[:, -1]) - np.prod(base**exponents, axis=1)
                outside = np.maximum(outside, -part[:, :-1].min(axis=1))
            distance[rows] = np.maximum(outside, 0)[:, None]
        return distance


def triangle(length: int) -> tuple[Array, Array]:
    """The symmetric matrix that a triangle v of ``length`` entries holds is v[places]∘factors."""
    i, j = np.indices(2 * (int(np.sqrt(2 * length)),))
    high = np.maximum(i, j)
    return high * (high + 1) // 2 + np.minimum(i, j), np.where(i == j, 1, np.sqrt(0.5))


def _outside_exp(x: Array, y: Array, z: Array) -> Array:
    """The shortest of three ways in: raise z, lower x, or go to the face where y = 0."""
    with np.errstate(all="ignore"):
        raised = np.where(y > 0, y * np.exp(x / y) - z, np.inf)
        lowered = np.where((y > 0) & (z > 0), x - y * np.log(z / y), np.inf)
    return np.min([raised, lowered, np.maximum(x, 0) + np.abs(y) + np.maximum(-z, 0)], axis=0)
