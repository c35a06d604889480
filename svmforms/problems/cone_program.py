"""Any convex statement in standard form.

primal   minimise ½xᵀPx + qᵀx + offset  subject to  s = b − Ax in the cones
KKT      Px + q + Aᵀz = 0,  z in the dual cones,  sᵀz = 0
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmforms.arrays import Array, Matrix
from svmforms.problems.cones import Cones


@dataclass(frozen=True, eq=False)
class ConeProgram:
    """The problem above. P and A are sparse, in CSC format."""

    P: Matrix
    q: Array
    A: Matrix
    b: Array
    cones: Cones
    offset: float = 0.0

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
