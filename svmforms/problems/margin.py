"""The one numeric form to which a formulation is lowered."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from svmforms.arrays import Array
from svmforms.data import Data
from svmforms.problems import BoxQP, Budgeted, Logistic, SparseLP
from svmforms.spaces import FeatureSpace, Space


@dataclass(frozen=True, eq=False)
class MarginProblem:
    """Maximise mᵀα − ½αᵀ(Q/λ + diag d)α over lower ≤ α ≤ upper with sᵀα = balance.

    Each row asks for s·f(x) ≥ m at one point, Q is the Gram matrix of the rows' s·φ(x), and
    w = Σ αsφ(x)/λ. Build one with ``classification`` or ``regression``.

    Attributes
    ----------
    signs, targets
        s and m, of shape (blocks, N): a point has one row in each block.
    names
        What each block's multiplier is called.
    lower, upper, ridge
        The box and d, each a number or an array that broadcasts to (blocks, N). The ridge is zero
        everywhere or nowhere. Without it the box is finite, except for the hard margin's [0, ∞).
    lam
        λ, the weight of the penalty.
    balance
        sᵀα, which is zero when the intercept is free of cost.
    total
        If given, 1ᵀα = total as well. Its multiplier ρ is added to every target.
    budget
        If given, maximise the margin M at ‖w‖ = 1 with Σ upper·slack ≤ budget.
    loss
        ``"logistic"`` puts the entropy of α/upper in the place of the ridge.
    penalty
        ``"l1"`` makes the penalty λ‖w‖₁, so that ‖Σ αsφ(x)‖∞ ≤ λ takes the place of Q.
    edges
        The value of s·f on the margin, for the categories. It defaults to the targets.
    offset
        A constant that was taken out of the targets, and belongs in b.
    """

    signs: Array
    targets: Array
    names: tuple[str, ...]
    upper: Any
    lower: Any = 0.0
    ridge: Any = 0.0
    lam: float = 1.0
    balance: float = 0.0
    total: float | None = None
    budget: float | None = None
    loss: Literal["box", "logistic"] = "box"
    penalty: Literal["l2", "l1"] = "l2"
    edges: Any = None
    offset: float = 0.0

    @classmethod
    def classification(
        cls, data: Data, *, target: Any = 1.0, name: str = "alpha", **rest: Any
    ) -> MarginProblem:
        """One row a point, y·f ≥ target, whose multiplier is called ``name``."""
        return cls(data.y[None], np.full((1, data.N), target, dtype=float), (name,), **rest)

    @classmethod
    def regression(
        cls, data: Data, *, epsilon: float = 0.0, tube: float | None = None, **rest: Any
    ) -> MarginProblem:
        """Two rows a point: y − f ≤ ε with ``alpha_star``, and f − y ≤ ε with ``alpha``.

        ``tube`` is the half-width that decides the categories, if it is not ε.
        """
        offset = float(np.partition(data.y, data.N // 2)[data.N // 2])
        signs = np.repeat([[1.0], [-1.0]], data.N, axis=1)
        signed = signs * (data.y - offset)
        edges = None if tube is None else signed - tube
        names = ("alpha_star", "alpha")
        return cls(signs, signed - epsilon, names, edges=edges, offset=offset, **rest)

    def rows(self, values: Any) -> Array:
        """A number or an array as one value for each row."""
        return np.full(self.signs.shape, values, dtype=float).ravel()

    def on(self, space: Space) -> BoxQP:
        """The problem on these points, in the signed variables that solvers use."""
        s, (blocks, N) = self.signs.ravel(), self.signs.shape
        lower, upper = self.rows(self.lower) / self.lam, self.rows(self.upper) / self.lam
        d = self.rows(self.ridge) * self.lam
        if not ((lower < upper).all() and (d.min() > 0 or not d.any())):
            raise ValueError(
                "A MarginProblem needs lower < upper in every row, and a ridge that is positive "
                "in every row or in none."
            )
        if self.total is None:
            group, sums = np.zeros(len(s), dtype=np.intp), np.array([self.balance])
        else:
            group, sums = (s < 0).astype(np.intp), (self.balance + np.r_[1, -1] * self.total) / 2
        pull = np.zeros(space.size)
        if isinstance(space, FeatureSpace):
            pull += self.balance / self.lam * space.origin
        lower, upper, cap = s * lower, s * upper, upper
        samples = None if blocks == 1 else np.tile(np.arange(N), blocks)
        lo, hi = np.minimum(lower, upper), np.maximum(lower, upper)
        parts = (space, samples, s * self.targets.ravel(), lo, hi, d, group, sums / self.lam, pull)
        if self.budget is not None:
            return Budgeted(*parts, cap, self.budget)
        if self.loss == "logistic":
            return Logistic(*parts)
        if self.penalty == "l1":
            if not space.kernel.explicit:
                raise ValueError(
                    f"‖w‖₁ depends on the coordinates of the features, and {space.kernel!r} fixes "
                    f"only their inner products. Use Linear or a FeatureMap."
                )
            return SparseLP(*parts)
        if d[0] > 0 or np.isfinite(hi - lo).all():
            return BoxQP(*parts)
        if (self.targets != 1).any() or lower.any() or np.isfinite(cap).any() or sums.any():
            raise ValueError("Without a ridge, only the hard margin may have an infinite box.")
        return Budgeted(*parts, np.ones(N), 0.0)
