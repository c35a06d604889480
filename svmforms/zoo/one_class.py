"""The one-class SVM of Schölkopf and others, which separates the points from the origin."""

from __future__ import annotations

from dataclasses import dataclass

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import Interval, ParameterRangeError, require
from svmforms.formulations.tasks import Unlabelled
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program
from svmforms.statement.training import Training

LARGEST_DIAGNOSIS = 1000  # points on which a dense linear program is worth a better message


@dataclass(frozen=True)
class OneClassSVM(Unlabelled):
    """Minimise ½‖w‖² + b + Σz/(νN) subject to f ≥ −z and z ≥ 0. The literature's ρ is −b.

    ``predict`` gives +1 inside the boundary f = 0 and −1 outside. ``margin_width`` is the
    boundary's distance from the origin of feature space. The usual kernel is ``RBF``: with a
    linear one, data that surround the origin are refused.

    Parameters
    ----------
    nu
        ν: at least the fraction of points outside, and at most that of support vectors.
    """

    nu: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        require("nu", self.nu, Interval(0, 1, includes_low=False, includes_high=False))

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        z = cp.Variable(data.N, name="z")
        return Program(
            cp.Minimize(f.norm2 / 2 + f.b + data.weights / (self.nu * data.total_weight) @ z),
            alpha=f.values >= -z,
            beta=z >= 0,
        )

    def diagnose(self, training: Training) -> None:
        space = training.space
        if space.kernel.universal or (not space.explicit and space.N > LARGEST_DIAGNOSIS):
            return
        # w = 0 once a share ν of the points can be weighted to have the origin as its mean.
        data, gram = training.data, training.gram()
        share = cp.Variable(data.N, bounds=[0, data.weights / data.total_weight])
        balanced = gram.vector(share) / (abs(gram.features).max() or 1.0) == 0
        problem = cp.Problem(cp.Maximize(cp.sum(share)), [balanced])
        least = problem.solve(cp.HIGHS)
        if problem.status == cp.OPTIMAL and self.nu <= least:
            raise ParameterRangeError(
                f"With nu={self.nu}, the points surround the origin, so w = 0. That holds up to "
                f"nu={least:.6g}. Use kernel=RBF(), or SVDD, which needs no origin.",
                Interval(least, 1, includes_low=False, includes_high=False),
            )
