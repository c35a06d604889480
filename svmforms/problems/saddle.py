"""A statement without its slacks: a row for each loss or constraint, and the part that they share.

    min over ξ, max over β of   ½ξᵀPξ + qᵀξ + βᵀ(Rξ − t) − ½βᵀdiag(d)β

Most rows have a box lo ≤ β ≤ hi of their own, which makes them a loss of ρ = Rξ − t:

    [0, C]   the hinge Cρ₊         [0, ∞)    the constraint ρ ≤ 0    with d > 0, ρ₊²/2d
    [−C, C]  C|ρ|                  (−∞, ∞)   the equation ρ = 0      with d > 0, ρ²/2d

The others are tied together by ``limits``, as the classes of one point are, or the entries of a
norm. ξ holds the functions' values, w and b, and the few other variables that the rows share.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmforms.arrays import Array, Matrix, row_lengths
from svmforms.problems.cone_program import Smooth
from svmforms.problems.cones import Cones


class Limits(NamedTuple):
    """z = z0 + Nβ must lie in the dual cones. ``rows`` says which rows of the program z is for."""

    N: Matrix
    z0: Array
    cones: Cones
    rows: Array


@dataclass(frozen=True, eq=False)
class Saddle:
    """The problem above.

    Attributes
    ----------
    constants
        Terms whose sum is added to the objective, with the program's own offset.
    smooth
        The rows whose loss is logistic or exponential in ρ.
    two_sided
        The rows whose loss has no flat side, so that ρ's sign is only a convention.
    origin
        For each row, the row of the cone program that it came from.
    """

    P: Matrix
    q: Array
    constants: list[Array]
    R: Matrix
    t: Array
    d: Array
    lo: Array
    hi: Array
    limits: Limits
    smooth: tuple[Smooth, ...]
    two_sided: Array
    origin: Array

    @cached_property
    def boxed(self) -> Array:
        """The rows whose β depends on their own ρ alone, piecewise linearly."""
        boxed = np.ones(len(self.t), dtype=bool)
        boxed[self.limits.N.indices] = False
        for term in self.smooth:
            boxed[term.places] = False
        return boxed

    @cached_property
    def lengths(self) -> Array:
        """The number of entries in each row."""
        return row_lengths(self.R)

    def response(self, rho: Array, rows: Array | slice = slice(None)) -> Array:
        """The β that is best for each of these boxed rows. A broken constraint's is infinite."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.fmin(np.fmax(rho[rows] / self.d[rows], self.lo[rows]), self.hi[rows])
