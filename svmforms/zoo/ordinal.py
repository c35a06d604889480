"""Chu and Keerthi's support vector ordinal regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.data import Data
from svmforms.errors import require
from svmforms.formulations.tasks import Regression
from svmforms.solution import Solution
from svmforms.solution.rules import NewRows, TrainedFunction
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


@dataclass(frozen=True)
class OrdinalSVM(Regression):
    """Minimise ½‖w‖² + C Σ[(1 − f + θₖ₋₁)₊ + (1 + f − θₖ)₊] over rising thresholds θ.

    y holds ranks, of which only the order counts. A point of the k-th rank should lie between θₖ₋₁
    and θₖ, and ``predict`` cuts f at those. The thresholds take the place of b.

    Parameters
    ----------
    C
        The price of slack.
    """

    C: float = 1.0
    scoring = "neg_mean_absolute_error"

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        ranks, k = np.unique(data.y, return_inverse=True)
        if len(ranks) < 2:
            raise ValueError(f"y has only one rank, {ranks[0]:g}. An order needs two.")
        theta = cp.Variable(len(ranks) - 1, name="theta")
        floored, capped = k > 0, k < theta.size
        loss = data.weights[floored] @ cp.pos(1 - f.values[floored] + theta[k[floored] - 1])
        loss += data.weights[capped] @ cp.pos(1 + f.values[capped] - theta[k[capped]])
        order = {"mu": cp.diff(theta) >= 0} if theta.size > 1 else {}
        return Program(cp.Minimize(f.norm2 / 2 + self.C * loss), anchor=f.b == 0, **order)

    def state_prediction(self, data: NewRows, f: TrainedFunction) -> Any:
        return np.unique(f.trained_on.y)[(f.values[:, None] >= f.variables["theta"]).sum(axis=1)]

    def width(self, solution: Solution) -> tuple[str, float]:
        return "margin width", 2 / solution.norm if solution.norm else np.inf
