"""Any convex statement in standard form.

primal   minimise ½xᵀPx + qᵀx + offset  subject to  s = b − Ax in the cones
KKT      Px + q + Aᵀz = 0,  z in the dual cones,  sᵀz = 0
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from svmforms.arrays import Array, Matrix, typical
from svmforms.problems.cones import Cones


class Smooth(NamedTuple):
    """Σ prices·φ(r) over the entries at ``places``, where φ is ``"logistic"`` or ``"exp"``."""

    name: str
    places: Array
    prices: Array

    def derivatives(self, r: Array) -> tuple[Array, Array, Array]:
        """Each term's value, slope and curvature."""
        if self.name == "exp":
            return (self.prices * np.exp(r),) * 3
        slope = self.prices * special.expit(r)
        return self.prices * np.logaddexp(0, r), slope, slope * special.expit(-r)


@dataclass(frozen=True, eq=False)
class ConeProgram:
    """The problem above, plus any ``smooth`` terms in the objective.

    P and A are sparse, or products that act as sparse matrices do.
    """

    P: Matrix
    q: Array
    A: Matrix
    b: Array
    cones: Cones
    offset: float = 0.0
    smooth: tuple[Smooth, ...] = ()

    @cached_property
    def magnitudes(self) -> tuple[Matrix, Matrix]:
        """|P| and |A|, entry by entry."""
        return abs(self.P), abs(self.A)

    @cached_property
    def transposes(self) -> tuple[Matrix, Matrix]:
        """Aᵀ and |A|ᵀ."""
        return self.A.T, self.magnitudes[1].T

    @cached_property
    def coupled(self) -> bool:
        """Whether P stores anything off its diagonal."""
        return self.P.nnz > np.count_nonzero(self.P.diagonal())

    @cached_property
    def curvature(self) -> Array:
        """Pⱼⱼ for each variable that P couples to no other, and zero for the rest."""
        diagonal = self.P.diagonal()
        return np.where(self.magnitudes[0] @ np.ones(len(self.q)) == diagonal, diagonal, 0)

    @cached_property
    def worth(self) -> float:
        """A typical price times a typical target."""
        return typical(self.q) * typical(self.b)

    @property
    def fixing(self) -> Array:
        """The equations that hold one variable each, if A is held by rows."""
        return np.flatnonzero(np.diff(self.A.indptr[: self.cones.zero + 1]) == 1)

    @property
    def polyhedral(self) -> bool:
        """Whether it is an LP or a QP."""
        return self.cones.linear == len(self.b) and not self.smooth

    def measured_from(self, start: Array) -> ConeProgram:
        """The same program in the variables x − start."""
        q, b = self.q + self.P @ start, self.b - self.A @ start
        return replace(self, q=q, b=b, offset=self.offset + float(start @ (self.q + q)) / 2)

    def tangent(self, x: Array) -> ConeProgram:
        """The program with each smooth term replaced by its tangent at x.

        The two agree at x, and elsewhere the tangent lies below, so its bounds hold for both.
        """
        if not self.smooth:
            return self
        q, offset = self.q.copy(), self.offset
        for term in self.smooth:
            value, slope, _ = term.derivatives(x[term.places])
            q[term.places] += slope
            offset += float(value.sum() - slope @ x[term.places])
        return replace(self, q=q, offset=offset, smooth=())
