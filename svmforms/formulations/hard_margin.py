"""The hard-margin classifier."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp

from svmforms.data import Data
from svmforms.display import listed
from svmforms.errors import NotSeparableError, Witness
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.problems import lowerings
from svmforms.solving.ranges import proved_overlap
from svmforms.spaces import FeatureSpace
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program
from svmforms.statement.training import Training


@dataclass(frozen=True)
class HardMargin(OptionalIntercept, Classification):
    """Minimise ½‖w‖² subject to y∘f ≥ 1.

    The margin's width, 2/‖w‖, is the distance between the classes' convex hulls.

    Parameters
    ----------
    intercept
        Whether f has its b.
    """

    intercept: bool = field(default=True, kw_only=True)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        return Program(cp.Minimize(f.norm2 / 2), alpha=f.margins >= 1)

    def state_dual(self, data: Data, gram: Gram) -> Program:
        alpha = cp.Variable(data.N, name="alpha")
        return Program(
            cp.Maximize(cp.sum(alpha) - gram.norm2(cp.multiply(data.y, alpha)) / 2),
            b=data.y @ alpha == 0,
            surplus=alpha >= 0,
        )

    _lowering = lowerings.hard_margin

    def diagnose(self, training: Training) -> None:
        y, space = training.data.y, training.space
        alpha = proved_overlap(training, self.intercept)[0]
        if not alpha.any():
            return
        if not self.intercept:
            shares = (training.expand(alpha * (y == s) / alpha.sum()) for s in (1, -1))
            raise NotSeparableError(
                "No boundary through the origin separates the classes: with the weights in this "
                "error's .witness, their points have the same sum. Keep b, or use CSVC.",
                Witness(None, *shares),
            )
        positive, negative = (alpha * (y == s) / alpha[y == s].sum() for s in (1, -1))
        point, where = None, ""
        if isinstance(space, FeatureSpace) and space.kernel.explicit:
            point = space.combine(positive) + space.origin
            where = " ({})".format(listed(point, show="{:.4g}".format))
        raise NotSeparableError(
            f"The classes are not separable: the point{where} in this error's .witness lies in "
            f"both their convex hulls. Use CSVC, which allows slack, or a richer kernel.",
            Witness(point, training.expand(positive), training.expand(negative)),
        )
