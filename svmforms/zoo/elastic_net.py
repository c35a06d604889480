"""The doubly regularised SVM of Wang, Zhu and Zou."""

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
class ElasticNetSVC(OptionalIntercept, Classification):
    """Minimise λ₁‖w‖₁ + (λ₂/2)‖w‖² + Σz subject to y∘f ≥ 1 − z and z ≥ 0.

    Parameters
    ----------
    l1
        λ₁, which sets weights to exactly zero.
    l2
        λ₂, which makes correlated features share their weight.
    kernel
        ``Linear()`` or a ``FeatureMap``, since ‖w‖₁ needs coordinates.
    intercept
        Whether f has its b.
    """

    l1: float = 1.0
    l2: float = 1.0
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("l1", self.l1, Interval(0, np.inf, includes_high=False))
        require("l2", self.l2)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        z = cp.Variable(data.N, name="z")
        return Program(
            cp.Minimize(self.l1 * cp.norm1(f.w) + self.l2 / 2 * f.norm2 + data.weights @ z),
            alpha=f.margins >= 1 - z,
            beta=z >= 0,
        )
