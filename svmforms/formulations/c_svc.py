"""The soft-margin classifier, C-SVC."""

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
class CSVC(OptionalIntercept, Classification):
    """Minimise ½‖w‖² + C Σz subject to y∘f ≥ 1 − z and z ≥ 0.

    Parameters
    ----------
    C
        The price of slack. A larger C gives a narrower margin that is violated less.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C, hint="For C = ∞, use HardMargin.")

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        z = cp.Variable(data.N, name="z")
        return Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ z),
            alpha=f.margins >= 1 - z,
            beta=z >= 0,
        )

    def state_dual(self, data: Data, gram: Gram) -> Program:
        alpha = cp.Variable(data.N, name="alpha")
        return Program(
            cp.Maximize(cp.sum(alpha) - gram.norm2(cp.multiply(data.y, alpha)) / 2),
            b=data.y @ alpha == 0,
            surplus=alpha >= 0,
            z=alpha <= self.C * data.weights,
        )

    _lowering = lowerings.c_svc
