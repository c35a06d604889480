"""ε-insensitive support vector regression."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import NON_NEGATIVE, require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Regression
from svmforms.problems import lowerings
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program


@dataclass(frozen=True)
class EpsilonSVR(OptionalIntercept, Regression):
    """Minimise ½‖w‖² + C Σ(u + l) subject to y − f ≤ ε + u, f − y ≤ ε + l and u, l ≥ 0.

    Parameters
    ----------
    C
        The price of leaving the tube. A smaller C gives a flatter function.
    epsilon
        ε, the tube's half-width, in the units of y.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    epsilon: float = 0.1
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)
        require("epsilon", self.epsilon, NON_NEGATIVE)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        u = cp.Variable(data.N, name="u")
        l = cp.Variable(data.N, name="l")
        return Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ (u + l)),
            alpha_star=data.y - f.values <= self.epsilon + u,
            alpha=f.values - data.y <= self.epsilon + l,
            eta_star=u >= 0,
            eta=l >= 0,
        )

    def state_dual(self, data: Data, gram: Gram) -> Program:
        alpha_star = cp.Variable(data.N, name="alpha_star")
        alpha = cp.Variable(data.N, name="alpha")
        beta = alpha_star - alpha
        return Program(
            cp.Maximize(
                data.y @ beta - self.epsilon * cp.sum(alpha_star + alpha) - gram.norm2(beta) / 2
            ),
            b=cp.sum(beta) == 0,
            surplus_star=alpha_star >= 0,
            surplus=alpha >= 0,
            u=alpha_star <= self.C * data.weights,
            l=alpha <= self.C * data.weights,
        )

    _lowering = lowerings.epsilon_svr
