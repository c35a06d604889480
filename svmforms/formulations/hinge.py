"""The hinge primal: C-SVC as a loss plus a penalty."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.problems import lowerings
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program


@dataclass(frozen=True)
class HingeSVC(OptionalIntercept, Classification):
    """Minimise (λ/2)‖w‖² + Σ(1 − m)₊, where m = y∘f. It is C-SVC with C = 1/λ.

    Parameters
    ----------
    lam
        λ, the weight of the penalty.
    intercept
        Whether f has its b.
    """

    lam: float = 1.0
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("lam", self.lam)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        m = cp.Variable(data.N, name="m")  # naming the margins gives them a multiplier
        return Program(
            cp.Minimize(self.lam / 2 * f.norm2 + data.weights @ cp.pos(1 - m)),
            alpha=m == f.margins,
        )

    def state_dual(self, data: Data, gram: Gram) -> Program:
        alpha = cp.Variable(data.N, name="alpha")
        return Program(
            cp.Maximize(cp.sum(alpha) - gram.norm2(cp.multiply(data.y, alpha)) / (2 * self.lam)),
            b=data.y @ alpha == 0,
            surplus=alpha >= 0,
            z=alpha <= data.weights,
        )

    _lowering = lowerings.hinge
