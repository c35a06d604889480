"""C-SVC with a limit on how differently it scores groups of people."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np

from svmforms.data import Data
from svmforms.errors import Interval, require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


@dataclass(frozen=True)
class FairSVC(OptionalIntercept, Classification):
    """C-SVC subject to |mean of f in a group − mean of f overall| ≤ bound, for every group.

    Call ``solve(X, y, group=g)`` with a label for each row. Prediction needs no groups. The
    multipliers ``above`` and ``below`` have an entry for each group, in sorted order.

    Parameters
    ----------
    C
        The price of slack.
    bound
        The largest disparity allowed, in the units of f, in which the margin is at 1.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    bound: float = 0.1
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)
        require("bound", self.bound, Interval(0, np.inf, includes_high=False))

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        z = cp.Variable(data.N, name="z")
        group = data.extra["group"]
        if group.ndim != 1 or (np.equal(group, np.array(None)) | (group != group)).any():
            raise ValueError("group must hold one label for each row, with none missing.")
        members = (np.unique(group)[:, None] == group) * data.weights
        contrast = members / members.sum(axis=1, keepdims=True) - data.weights / data.total_weight
        disparity = contrast @ f.values
        return Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ z),
            alpha=f.margins >= 1 - z,
            beta=z >= 0,
            above=disparity <= self.bound,
            below=-disparity <= self.bound,
        )
