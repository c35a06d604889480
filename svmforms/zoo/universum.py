"""Learning with the Universum, by Weston, Collobert, Sinz, Bottou and Vapnik."""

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
class UniversumSVC(OptionalIntercept, Classification):
    """Minimise ½‖w‖² + C Σ(1 − y∘f)₊ + Cᵤ Σ(|f(u)| − ε)₊, over points u of neither class.

    Such points, like other digits when 5 is told from 8, should lie near the boundary. Call
    ``solve(X, y, universum=U)``. Their coefficients in f are ``at_coef``.

    Parameters
    ----------
    C
        The price of slack.
    C_u
        Cᵤ, the price of a Universum point's distance from the boundary.
    epsilon
        ε, the |f| that is free.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    C_u: float = 0.1
    epsilon: float = 0.1
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)
        require("C_u", self.C_u)
        require("epsilon", self.epsilon, Interval(0, np.inf, includes_high=False))

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        hinge = cp.pos(1 - f.margins)
        stray = cp.pos(cp.abs(f.at(data.extra.whole("universum"))) - self.epsilon)
        loss = self.C * data.weights @ hinge + self.C_u * cp.sum(stray)
        return Program(cp.Minimize(f.norm2 / 2 + loss), alpha=hinge)
