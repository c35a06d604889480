"""The least-squares SVM of Suykens and Vandewalle."""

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
class LSSVM(OptionalIntercept, Classification):
    """Minimise ½‖w‖² + (C/2) Σe² subject to y∘f = 1 − e.

    Every point off the margin is a support vector, with α = Ce of either sign.

    Parameters
    ----------
    C
        The price of the squared errors.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        e = cp.Variable(data.N, name="e")
        return Program(
            cp.Minimize(f.norm2 / 2 + self.C / 2 * data.weights @ cp.square(e)),
            alpha=1 - e == f.margins,
        )
