"""The soft margin with a budget for its violations."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import NON_NEGATIVE, require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.problems import lowerings
from svmforms.solving.ranges import ValidRanges, largest_budget, out_of_range
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program
from svmforms.statement.training import Training


@dataclass(frozen=True)
class BudgetSVC(OptionalIntercept, Classification):
    """Maximise M subject to ‖w‖ = 1, y∘f ≥ M(1 − z), z ≥ 0 and Σz ≤ B.

    That is not convex as it stands. With ξ = Mz and ‖w‖ ≤ 1 it is a cone program, which has the
    same solution whenever 0 < M < ∞.

    Parameters
    ----------
    B
        The total slack allowed. ``valid_ranges`` gives its range on given data.
    intercept
        Whether f has its b.
    """

    B: float = 1.0
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("B", self.B, NON_NEGATIVE)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        M = cp.Variable(name="M")
        xi = cp.Variable(data.N, name="xi")
        return Program(
            cp.Maximize(M),
            kappa=f.norm <= 1,
            alpha=f.margins >= M - xi,
            beta=xi >= 0,
            mu=data.weights @ xi <= self.B * M,
        )

    def state_dual(self, data: Data, gram: Gram) -> Program:
        alpha = cp.Variable(data.N, name="alpha")
        mu = cp.Variable(name="mu")
        return Program(
            cp.Minimize(gram.norm(cp.multiply(data.y, alpha))),
            b=data.y @ alpha == 0,
            M=cp.sum(alpha) == 1 + mu * self.B,
            surplus=alpha >= 0,
            xi=alpha <= mu * data.weights,
        )

    _lowering = lowerings.budget

    def check_range(self, training: Training) -> None:
        if largest_budget(training, self.intercept) <= self.B:
            paid = "the whole smaller class" if self.intercept else "all the points"
            cause = f"it can pay for {paid}, so the margin is unbounded"
            raise out_of_range("B", self.B, cause, training, self.intercept)

    def diagnose(self, training: Training) -> None:
        if ValidRanges.at_widest(training, self.intercept).B.low * (1 - 1e-12) > self.B:
            cause = "the classes overlap too much for any positive margin"
            raise out_of_range("B", self.B, cause, training, self.intercept)
