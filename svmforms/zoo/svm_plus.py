"""SVM+, Vapnik and Vashist's learning with privileged information."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.kernels import Kernel, Linear
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


@dataclass(frozen=True)
class SVMPlus(OptionalIntercept, Classification):
    """Minimise ½‖w‖² + (γ/2)‖w*‖² + C Σg subject to y∘f ≥ 1 − g and g ≥ 0.

    The slack g = w*·φ*(x*) + b* is a function of features x* that are known only in training. Call
    ``solve(X, y, privileged=X_star)``. ``decision_function(X_star, "star")`` then gives g.

    Parameters
    ----------
    C
        The price of slack.
    gamma
        γ. A larger one makes g flatter.
    privileged_kernel
        The kernel of g.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    gamma: float = 1.0
    privileged_kernel: Kernel = Linear()  # noqa: RUF009 (kernels are immutable)
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)
        require("gamma", self.gamma)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        g = f.another("star", data.extra["privileged"], self.privileged_kernel)
        return Program(
            cp.Minimize(f.norm2 / 2 + self.gamma / 2 * g.norm2 + self.C * data.weights @ g.values),
            alpha=f.margins >= 1 - g.values,
            beta=g.values >= 0,
        )
