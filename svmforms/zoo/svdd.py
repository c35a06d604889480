"""Tax and Duin's support vector data description: the smallest ball around most points."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.data import Data
from svmforms.errors import Interval, require
from svmforms.formulations.tasks import Unlabelled
from svmforms.kernels import Kernel
from svmforms.solution import Solution
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


@dataclass(frozen=True)
class SVDD(Unlabelled):
    """Minimise R²/2 + Σz/(νN) subject to (‖φ(x) − w‖² − R²)/2 ≤ z and z ≥ 0.

    With b = (R² − ‖w‖²)/2 that is a QP, whose constraint is w·φ(x) + b ≥ K(x, x)/2 − z. The centre
    is w, ``margin_width`` is the diameter 2R, and the decision function is (R² − ‖φ(x) − w‖²)/2.

    Parameters
    ----------
    nu
        ν: at least the fraction of points outside, and at most that of support vectors.
    """

    nu: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        require("nu", self.nu, Interval(0, 1, includes_low=False, includes_high=False))
        if self.kernel.precomputed:
            raise ValueError("SVDD needs K(x, x) at new points, so pass a kernel, not Precomputed.")

    def threshold(self, kernel: Kernel, X: Any) -> np.ndarray:
        return kernel.diagonal(X) / 2

    def _targets(self, data: Data) -> np.ndarray:
        return self.threshold(self.kernel.fit(data.X, data.weights), data.X)

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        z = cp.Variable(data.N, name="z")
        return Program(
            cp.Minimize(f.norm2 / 2 + f.b + data.weights / (self.nu * data.total_weight) @ z),
            alpha=f.values >= self._targets(data) - z,
            beta=z >= 0,
        )

    def translated(self, w: np.ndarray, b: float, shift: np.ndarray) -> tuple[np.ndarray, float]:
        return w + shift, float(b - shift @ (w + shift / 2))

    def width(self, solution: Solution) -> tuple[str, float]:
        b, norm2 = solution.b, solution.norm**2
        plane: Any = solution.predictor
        if hasattr(plane, "w"):  # far from the origin b and ‖w‖² cancel, unlike the predictor's
            b, norm2 = plane.b - plane.origin @ plane.w, plane.w @ plane.w
        return "diameter", 2 * float(max(2 * b + norm2, 0.0)) ** 0.5
