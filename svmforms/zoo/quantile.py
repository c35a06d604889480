"""Quantile regression with a penalty, and so with a kernel."""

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
class QuantileRegression(OptionalIntercept, Regression):
    """Minimise ½‖w‖² + C Σ(τu + (1 − τ)l) subject to y − f ≤ u, f − y ≤ l and u, l ≥ 0.

    The tube has no width: the ``margin`` points are those that f passes through.

    Parameters
    ----------
    C
        The price of the loss. A smaller C gives a flatter function.
    tau
        τ: at most this fraction of the points lies below f, and at most 1 − τ above it.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    tau: float = 0.5
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)
        require("tau", self.tau, Interval(0, 1, includes_low=False, includes_high=False))

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        u = cp.Variable(data.N, name="u")
        l = cp.Variable(data.N, name="l")
        loss = self.tau * u + (1 - self.tau) * l
        return Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ loss),
            alpha_star=data.y - f.values <= u,
            alpha=f.values - data.y <= l,
            eta_star=u >= 0,
            eta=l >= 0,
        )
