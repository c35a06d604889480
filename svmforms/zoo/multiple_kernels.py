"""Multiple kernel learning in the form of Bach, Lanckriet and Jordan."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.data import Data
from svmforms.errors import require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.kernels import RBF, Kernel
from svmforms.solution import Solution
from svmforms.solution.rules import NewRows, TrainedFunction
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program


@dataclass(frozen=True)
class MultipleKernelSVC(OptionalIntercept, Classification):
    """Minimise ½(Σₖ‖wₖ‖)² + C Σ(1 − y∘Σₖfₖ)₊, with a function fₖ for each kernel.

    That is C-SVC with the best mixture Σ dₖKₖ of the kernels, and ``mixture(solution)`` gives its
    shares d. A kernel of no use gets a share of zero. f is the first function, and the others are
    named ``"1"``, ``"2"`` and so on.

    Parameters
    ----------
    C
        The price of slack.
    others
        The kernels besides ``kernel``.
    intercept
        Whether f has its b.
    """

    C: float = 1.0
    others: tuple[Kernel, ...] = (RBF(),)
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C)
        if not isinstance(self.others, list | tuple):
            raise TypeError(f"others must be a list of kernels, such as [{self.others!r}].")
        object.__setattr__(self, "others", tuple(self.others))

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        rest = [f.another(str(k), kernel=kernel) for k, kernel in enumerate(self.others, 1)]
        norm = sum((g.norm for g in rest), f.norm)
        hinge = cp.pos(1 - sum((g.margins for g in rest), f.margins))
        return Program(
            cp.Minimize(cp.square(norm) / 2 + self.C * data.weights @ hinge),
            alpha=hinge,
            nu=[g.b == 0 for g in rest],
        )

    def state_score(self, data: NewRows, f: TrainedFunction) -> Any:
        return f.values + sum(f.another(str(k + 1)).values for k in range(len(self.others)))

    @staticmethod
    def mixture(solution: Solution) -> np.ndarray:
        """dₖ = ‖wₖ‖/Σ‖w‖, for ``kernel`` and then each of the ``others``."""
        norms = _norms(solution)
        return norms / (norms.sum() or 1.0)

    def width(self, solution: Solution) -> tuple[str, float]:
        norm = _norms(solution).sum()
        return "margin width", 2 / norm if norm else np.inf


def _norms(solution: Solution) -> np.ndarray:
    return np.array([solution.norm, *(solution.further(name).norm for name in solution.functions)])
