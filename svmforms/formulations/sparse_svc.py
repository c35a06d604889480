"""The ℓ₁-penalised classifier, as a linear program."""

from __future__ import annotations

from dataclasses import dataclass, field

import cvxpy as cp

from svmforms.data import Data
from svmforms.errors import require
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.tasks import Classification
from svmforms.problems import lowerings
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program


@dataclass(frozen=True)
class SparseSVC(OptionalIntercept, Classification):
    """Minimise λ‖w‖₁ + Σ(1 − y∘f)₊/N. The optimum is a vertex, with exact zeros in w.

    Parameters
    ----------
    lam
        λ, the weight of the penalty. A larger λ uses fewer features.
    kernel
        ``Linear()`` or a ``FeatureMap``, since ‖w‖₁ needs coordinates.
    intercept
        Whether f has its b.
    """

    lam: float = 0.01
    intercept: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("lam", self.lam)
        if not self.kernel.explicit:
            raise ValueError(
                f"SparseSVC can't take the kernel {self.kernel!r}: ‖w‖₁ depends on the coordinates "
                f"of the features, and a kernel fixes only their inner products. Use a FeatureMap."
            )

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        t = cp.Variable(f.w.size, name="t")  # |w|
        z = cp.Variable(data.N, name="z")
        return Program(
            cp.Minimize(self.lam * cp.sum(t) + data.weights / data.total_weight @ z),
            alpha=f.margins >= 1 - z,
            beta=z >= 0,
            mu_plus=f.w <= t,
            mu_minus=-f.w <= t,
        )

    def state_dual(self, data: Data, gram: Gram) -> Program:
        alpha = cp.Variable(data.N, name="alpha")
        v = gram.vector(cp.multiply(data.y, alpha))
        return Program(
            cp.Maximize(cp.sum(alpha)),
            w_plus=v <= self.lam,
            w_minus=-v <= self.lam,
            b=data.y @ alpha == 0,
            surplus=alpha >= 0,
            z=alpha <= data.weights / data.total_weight,
        )

    _lowering = lowerings.sparse_svc
