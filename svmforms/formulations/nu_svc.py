"""ν-SVC, whose parameter is a fraction of the points."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import Interval, require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.problems import lowerings
from svmforms.solving.ranges import ValidRanges, largest_budget, out_of_range
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program
from svmforms.statement.training import Training


@dataclass(frozen=True)
class NuSVC(OptionalIntercept, Classification):
    """Minimise ½‖w‖² − νρ + Σz/N subject to y∘f ≥ ρ − z, z ≥ 0 and ρ ≥ 0.

    Parameters
    ----------
    nu
        ν: at least the fraction of violating points, and at most that of support vectors.
        ``valid_ranges`` gives its range on given data.
    intercept
        Whether f has its b.
    """

    nu: float = 0.5
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("nu", self.nu, Interval(0, 1, includes_low=False))

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        rho = cp.Variable(name="rho")
        z = cp.Variable(data.N, name="z")
        return Program(
            cp.Minimize(f.norm2 / 2 - self.nu * rho + data.weights / data.total_weight @ z),
            alpha=f.margins >= rho - z,
            beta=z >= 0,
            delta=rho >= 0,
        )

    def state_dual(self, data: Data, gram: Gram) -> Program:
        alpha = cp.Variable(data.N, name="alpha")
        return Program(
            cp.Maximize(-gram.norm2(cp.multiply(data.y, alpha)) / 2),
            b=data.y @ alpha == 0,
            rho=cp.sum(alpha) >= self.nu,
            surplus=alpha >= 0,
            z=alpha <= data.weights / data.total_weight,
        )

    _lowering = lowerings.nu_svc

    def check_range(self, training: Training) -> None:
        if self.nu * training.data.total_weight > largest_budget(training, self.intercept) * (
            1 + 1e-14
        ):
            cause = "it is above twice the smaller class's share, so the primal is unbounded"
            raise out_of_range("nu", self.nu, cause, training, self.intercept)

    def diagnose(self, training: Training) -> None:
        if self.nu <= ValidRanges.at_widest(training, self.intercept).nu.low * (1 + 1e-12):
            cause = "the classes overlap so much that the solution is w = 0 and ρ = 0"
            raise out_of_range("nu", self.nu, cause, training, self.intercept)
