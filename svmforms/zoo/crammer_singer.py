"""Crammer and Singer's multiclass SVM: all the classes in one problem."""

from __future__ import annotations

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from svmforms.data import Data
from svmforms.errors import require
from svmforms.formulations.tasks import Multiclass
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


@dataclass(frozen=True)
class CrammerSinger(Multiclass):
    """Minimise ½Σₖ‖wₖ‖² + C Σz subject to f_y(x) − fₖ(x) ≥ [k ≠ y] − z for every class k.

    The constraint for a point's own class is z ≥ 0. ``w``, ``b``, ``alpha``, ``dual_coef`` and the
    decision function have a column for each class.

    Parameters
    ----------
    C
        The price of slack.
    intercept
        Whether each class has a free intercept. They add up to zero, since only their differences
        matter. The original has none.
    """

    C: float = 1.0
    intercept: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        z = cp.Variable(data.N, name="z")
        rivals = 1 - np.eye(f.b.size)[data.y]
        return Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ z),
            alpha=f.margins >= rivals - cp.outer(z, np.ones(f.b.size)),
            anchor=cp.sum(f.b) == 0 if self.intercept else f.b == 0,
        )
