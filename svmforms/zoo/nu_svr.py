"""ν-SVR, which finds the tube's width for itself."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import Interval, require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Regression
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


@dataclass(frozen=True)
class NuSVR(OptionalIntercept, Regression):
    """Minimise ½‖w‖² + C (νNε + Σ(u + l)) subject to y − f ≤ ε + u, f − y ≤ ε + l and u, l ≥ 0.

    For ν < 1 the optimal ε is never negative, so that needs no constraint.

    Parameters
    ----------
    C
        The price of leaving the tube.
    nu
        ν: at least the fraction of points outside the tube, and at most that of support vectors
        if ε > 0. For ν = 1, use ``EpsilonSVR`` with ε = 0.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    nu: float = 0.5
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)
        require("nu", self.nu, Interval(0, 1, False, False), "ν = 1 is EpsilonSVR(epsilon=0).")

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        epsilon = cp.Variable(name="epsilon")
        u = cp.Variable(data.N, name="u")
        l = cp.Variable(data.N, name="l")
        cost = self.nu * data.total_weight * epsilon + data.weights @ (u + l)
        return Program(
            cp.Minimize(f.norm2 / 2 + self.C * cost),
            alpha_star=data.y - f.values <= epsilon + u,
            alpha=f.values - data.y <= epsilon + l,
            eta_star=u >= 0,
            eta=l >= 0,
        )
