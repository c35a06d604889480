"""Distance-weighted discrimination, by Marron, Todd and Ahn."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


@dataclass(frozen=True)
class DWD(OptionalIntercept, Classification):
    """Minimise Σ(1/r + Cz) subject to r = y∘f + z, z ≥ 0 and ‖w‖ ≤ 1.

    Every point pushes the boundary away, the near ones most. So with more features than rows, the
    points do not pile up on the margin as they do in C-SVC. Below y∘f = 1/√C a point takes slack,
    and pushes no harder.

    Parameters
    ----------
    C
        The price of slack, in the units of 1/distance².
    intercept
        Whether f has its b.
    """

    C: float = 10.0
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        r = cp.Variable(data.N, name="r")
        z = cp.Variable(data.N, name="z")
        return Program(
            cp.Minimize(data.weights @ (cp.inv_pos(r) + self.C * z)),
            alpha=r == f.margins + z,
            beta=z >= 0,
            kappa=f.norm <= 1,
        )
