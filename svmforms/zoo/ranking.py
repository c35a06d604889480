"""The ranking SVM of Herbrich and of Joachims."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.data import Data
from svmforms.errors import require
from svmforms.formulations.tasks import Regression
from svmforms.solution import Solution
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


def pairs_in_order(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """The share of the test rows' pairs that f puts in order. A tie counts half."""
    (above, below), f = model.extra.pairs("pairs"), model.decision_function(X)
    weights = np.ones(len(f)) if sample_weight is None else np.asarray(sample_weight)
    both = weights[above] * weights[below]
    return both @ (1 + np.sign(f[above] - f[below])) / (2 * both.sum()) if both.any() else np.nan


@dataclass(frozen=True)
class RankSVM(Regression):
    """Minimise ½‖w‖² + C Σ(1 − f(xᵢ) + f(xⱼ))₊ over the pairs (i, j) in which i should come first.

    Call ``solve(X, pairs=[(i, j), ...])``. It needs no y. ``alpha`` has an entry for each pair, and
    ``tune`` scores the share of the pairs within a test fold that are in order.

    Parameters
    ----------
    C
        The price of slack.
    """

    C: float = 1.0
    needs_y = False
    scoring = staticmethod(pairs_in_order)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        above, below = data.extra.pairs("pairs")
        if not len(above):
            raise ValueError("There is no pair whose rows both have a weight. Pass more pairs.")
        loss = cp.pos(1 - f.values[above] + f.values[below])
        cost = data.weights[above] * data.weights[below]
        return Program(cp.Minimize(f.norm2 / 2 + self.C * cost @ loss), alpha=loss)

    def width(self, solution: Solution) -> tuple[str, float]:
        return "margin width", 1 / solution.norm if solution.norm else np.inf
