"""A problem of margins, whose dual is a box, in the units of the formulation that it came from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import special

from svmforms.arrays import Array, Matrix, either, middle
from svmforms.data import Data
from svmforms.precision.floats import two_sum
from svmforms.problems import BoxQP, Budgeted, Logistic, SparseLP
from svmforms.spaces import FeatureSpace, Space


class Source(NamedTuple):
    """What a ``BoxQP`` was rounded from.

    Each true target is within ``doubt`` of t + ``remainder``. X holds the points, unless a constant
    has been added to their kernel.
    """

    remainder: Array | float
    doubt: Array | float
    X: Matrix | None


@dataclass(frozen=True, eq=False)
class MarginProblem:
    """Maximise mᵀα − ½αᵀ(Q/λ + diag d)α over lower ≤ α ≤ upper with sᵀα = balance.

    Each row asks for s·f(x) ≥ m at one point, Q is the Gram matrix of the rows' s·φ(x), and
    w = Σ αsφ(x)/λ. A row whose box is [0, 0] is only padding.

    Attributes
    ----------
    signs, targets
        s and m, of shape (blocks, N): a point has one row in each block.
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
    offset
        A constant that was taken out of the targets, and belongs in b.
    b_price
        If it is positive, ½·b_price·b² joins the primal, and sᵀα is free. Infinity means b = 0.
    constant
        What both objectives have added to them, and a bound on its error.
    remainder, doubt
        What s∘m lacks after its rounding, and a bound on any further error in it.
    """

    signs: Array
    targets: Array
    upper: Any
    lower: Any = 0.0
    ridge: Any = 0.0
    lam: float = 1.0
    balance: float = 0.0
    total: float | None = None
    budget: float | None = None
    loss: Literal["box", "logistic"] = "box"
    penalty: Literal["l2", "l1"] = "l2"
    offset: float = 0.0
    b_price: float = 0.0
    constant: tuple[float, float] = (0.0, 0.0)
    remainder: Any = 0.0
    doubt: Any = 0.0

    def rows(self, values: Any) -> Array:
        """A number or an array as one value for each row."""
        return np.full(self.signs.shape, values, dtype=float).ravel()

    @cached_property
    def used(self) -> Array | slice:
        """The rows that are not padding."""
        used = np.not_equal(self.lower, self.upper)
        return slice(None) if used.all() else np.flatnonzero(self.rows(used))

    def allowed(self, shortfall: Array) -> Array:
        """The α that goes with each row's m − s·f. On a kink it is the lower one."""
        if self.loss == "logistic":
            return self.upper * special.expit(shortfall)
        if np.any(self.ridge):
            return np.clip(shortfall / self.ridge, self.lower, self.upper)
        return either(shortfall > 0, self.upper, self.lower)

    def alpha_for(self, coef: Array, shortfall: Array) -> Array:
        """The α that gives each point its coefficient in w, near an optimum with this shortfall."""
        lower, upper = (np.broadcast_to(end, shortfall.shape) for end in (self.lower, self.upper))
        distance = np.where(lower < upper, np.abs(shortfall), np.inf)
        loose = (distance <= distance.min(axis=0) + 1e-9 * np.abs(shortfall).max()) & (
            lower < upper
        )
        alpha = np.where(loose, np.clip(0, lower, upper), self.allowed(shortfall))
        for k, s in enumerate(self.signs):  # the rows nearest their kinks take what is left
            left = self.lam * coef - (self.signs * alpha).sum(axis=0)
            alpha[k] = np.clip(alpha[k] + loose[k] * s * left, lower[k], upper[k])
        return alpha

    def source(self, X: Matrix) -> Source:
        """What a proof needs besides the problem ``on`` the space of these points."""
        errors = (
            self.rows(e)[self.used] if np.ndim(e) else e for e in (self.remainder, self.doubt)
        )
        return Source(next(errors), next(errors), None if 0 < self.b_price < np.inf else X)

    def on(self, space: Space) -> BoxQP:
        """The problem on these points, in the signed variables that solvers use."""
        (blocks, N), used = self.signs.shape, self.used
        s, t = self.signs.ravel()[used], (self.signs * self.targets).ravel()[used]
        lower, upper = (self.rows(end)[used] / self.lam for end in (self.lower, self.upper))
        d = self.rows(self.ridge)[used] * self.lam
        if self.total is None:
            group, sums = np.zeros(len(s), dtype=np.intp), np.array([self.balance])
        else:
            group, sums = (s < 0).astype(np.intp), (self.balance + np.r_[1, -1] * self.total) / 2
        if self.b_price:
            space, sums = space.with_constant(self.lam / self.b_price), sums[:0]
        pull = np.zeros(space.size)
        if isinstance(space, FeatureSpace):
            pull += self.balance / self.lam * space.origin
        lower, upper, cap = s * lower, s * upper, upper
        samples = None if blocks == 1 and len(s) == N else np.tile(np.arange(N), blocks)[used]
        lo, hi = np.minimum(lower, upper), np.maximum(lower, upper)
        parts = (space, samples, t, lo, hi, d, group, sums / self.lam, pull)
        if self.budget is not None:
            return Budgeted(*parts, cap, self.budget)
        if self.loss == "logistic":
            return Logistic(*parts)
        if self.penalty == "l1":
            return SparseLP(*parts)
        return BoxQP(*parts) if d[0] or np.isfinite(cap[0]) else Budgeted(*parts, np.ones(N), 0.0)


def margins(data: Data, target: float = 1.0, **rest: Any) -> MarginProblem:
    """One row a point: y·f ≥ target."""
    return MarginProblem(data.y[None], np.full((1, data.N), target), **rest)


def tube(data: Data, epsilon: float = 0.0, **rest: Any) -> MarginProblem:
    """Two rows a point: y − f ≤ ε, and then f − y ≤ ε."""
    offset = 0.0 if rest.get("b_price") else middle(data.y)  # a free b takes it up
    signs = np.repeat([[1.0], [-1.0]], data.N, axis=1)
    centred, first = two_sum(data.y, -offset)
    t, second = two_sum(centred, -signs * epsilon)
    return MarginProblem(signs, signs * t, offset=offset, remainder=first + second, **rest)
