"""Loss plus penalty, for classification and for regression."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification, Regression
from svmforms.losses import MarginLoss, ResidualLoss, as_loss
from svmforms.problems import lowerings
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program


@dataclass(frozen=True)
class PenalizedSVC(OptionalIntercept, Classification):
    """Minimise Σ L(m) + (λ/2)‖w‖², where m = y∘f.

    Parameters
    ----------
    loss
        ``"hinge"``, ``"deviance"``, ``"square"``, ``"squared_hinge"`` or ``"huberized"``.
    lam
        λ, the weight of the penalty.
    intercept
        Whether f has its b.
    """

    loss: Any = "hinge"
    lam: float = 1.0
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "loss", as_loss(self.loss, MarginLoss))
        require("lam", self.lam)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        m = cp.Variable(data.N, name="m")  # naming the margins gives them a multiplier
        return Program(
            cp.Minimize(data.weights @ self.loss.primal(m) + self.lam / 2 * f.norm2),
            alpha=m == f.margins,
        )

    def state_dual(self, data: Data, gram: Gram) -> Program:
        alpha = cp.Variable(data.N, name="alpha")
        g, domain = self.loss.dual(alpha, data.weights)
        return Program(
            cp.Maximize(g - gram.norm2(cp.multiply(data.y, alpha)) / (2 * self.lam)),
            b=data.y @ alpha == 0,
            **domain,
        )

    _lowering = lowerings.penalized_svc


@dataclass(frozen=True)
class PenalizedSVR(OptionalIntercept, Regression):
    """Minimise Σ L(r) + (λ/2)‖w‖², where r = y − f. The multiplier is β = α* − α.

    Parameters
    ----------
    loss
        ``losses.EpsilonInsensitive(epsilon)`` or ``losses.Huber(M)``. The names
        ``"epsilon_insensitive"`` and ``"huber"`` stand for ε = 0.1 and M = 1.
    lam
        λ, the weight of the penalty.
    intercept
        Whether f has its b.
    """

    loss: Any = "epsilon_insensitive"
    lam: float = 1.0
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "loss", as_loss(self.loss, ResidualLoss))
        require("lam", self.lam)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        r = cp.Variable(data.N, name="r")
        return Program(
            cp.Minimize(data.weights @ self.loss.primal(r) + self.lam / 2 * f.norm2),
            beta=data.y - f.values == r,
        )

    def state_dual(self, data: Data, gram: Gram) -> Program:
        beta = cp.Variable(data.N, name="beta")
        g, domain = self.loss.dual(beta, data.weights)
        return Program(
            cp.Maximize(data.y @ beta + g - gram.norm2(beta) / (2 * self.lam)),
            b=cp.sum(beta) == 0,
            **domain,
        )

    _lowering = lowerings.penalized_svr
