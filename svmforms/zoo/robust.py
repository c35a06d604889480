"""The SVM for points that are known only to within a ball: a second-order cone program."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np

from svmforms.data import Data
from svmforms.errors import Interval, require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


@dataclass(frozen=True)
class RobustSVC(OptionalIntercept, Classification):
    """Minimise ½‖w‖² + C Σz subject to y∘f − r‖w‖ ≥ 1 − z and z ≥ 0.

    The margin's edge is at y∘f = 1 + r‖w‖, where a point's whole ball clears y∘f = 1.

    Parameters
    ----------
    C
        The price of slack.
    radius
        r, how far each point may be from where it was measured, in feature space.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    radius: float = 0.1
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)
        require("radius", self.radius, Interval(0, np.inf, includes_high=False))

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        z = cp.Variable(data.N, name="z")
        return Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ z),
            alpha=f.margins - self.radius * f.norm >= 1 - z,
            beta=z >= 0,
        )
