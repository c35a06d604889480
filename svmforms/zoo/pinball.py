"""The pinball-loss SVM of Huang, Shi and Suykens."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import Interval, require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


@dataclass(frozen=True)
class PinballSVC(OptionalIntercept, Classification):
    """Minimise ½‖w‖² + C Σ max(1 − m, τ(m − 1)), where m = y∘f.

    Safe points pay too, so the margin follows a quantile of each class and not its nearest points.

    Parameters
    ----------
    C
        The price of the loss.
    tau
        τ, the slope on the safe side. α lies in [−τC, C], and τ = 0 gives C-SVC.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    tau: float = 0.5
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)
        require("tau", self.tau, Interval(0, 1))

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        m = cp.Variable(data.N, name="m")  # naming the margins gives them a multiplier
        loss = cp.maximum(1 - m, self.tau * (m - 1))
        return Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ loss), alpha=m == f.margins
        )
