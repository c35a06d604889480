"""A candidate's two objectives as float64 gives them, which is what solvers steer by."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, singledispatch
from typing import TYPE_CHECKING

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.predictors import LongExpansion
from svmforms.problems import BoxQP, Budgeted, Logistic, Point, SparseLP

if TYPE_CHECKING:
    from svmforms.certificate.evidence import Evidence

ROUNDING = 32  # times the typical rounding error: what is not held against a candidate


def relative_gap(upper: float, lower: float) -> float:
    """|upper − lower| over the larger of their magnitudes, and 0 when both are 0."""
    if not np.isfinite(upper - lower):
        return np.inf
    return 0.0 if upper == lower else float(abs(upper - lower) / max(abs(upper), abs(lower)))


@dataclass(frozen=True, eq=False)
class Certificate:
    """A candidate with its values recomputed, and its bounds on the optimum but for rounding."""

    problem: BoxQP
    point: Point
    feasible: Array  # β made feasible
    v: Array  # and its vector
    norm2: float
    upper: float
    lower: float
    # One that was found with many digits has its own evidence. Its values are f itself, whose terms
    # may cancel, so its intercepts lack ``level``. ``function`` is f, if floats can't give it.
    evidence: Evidence | None = None
    level: float = 0.0
    function: LongExpansion | None = None

    @property
    def gap(self) -> float:
        """The bounds' relative distance."""
        return relative_gap(self.upper, self.lower)

    @property
    def beyond_precision(self) -> bool:
        """Whether w is so much shorter than its terms that the kernel's rounding blurs it."""
        qp, doubt = self.problem, self.problem.space.norm2_noise(self.point.w)
        # In the ν forms any feasible β bounds ‖w‖. Elsewhere a poor β says nothing of the optimum.
        telling = qp.scale_free or self.upper - self.lower < 100 * doubt
        return telling and doubt > 1e-10 * self.norm2

    @cached_property
    def terms(self) -> float:
        """Σ|β|·‖φ(x)‖, the size of v's terms."""
        qp = self.problem
        return float(qp.per_point(np.abs(self.feasible)) @ qp.space.lengths)

    @cached_property
    def box(self) -> BoxQP:
        """The problem with the box that β has to lie in, which for a budget depends on β."""
        qp = self.problem
        return qp.at(qp.implied_C(self.point.beta)) if isinstance(qp, Budgeted) else qp

    @cached_property
    def violations(self) -> Array:
        """By how much each row's residual contradicts its multiplier."""
        box, (beta, _, b, values) = self.box, self.point
        r = box.residuals(values, b)
        return box.violations(beta, r - box.d * beta if box.smooth else r)

    @cached_property
    def contradiction(self) -> float:
        """The largest violation that rounding does not explain."""
        if isinstance(self.problem, Logistic):  # no multiplier of its is at a bound
            return 0.0
        return float((self.violations - ROUNDING * self.noise).max(initial=0))

    @cached_property
    def noise(self) -> Array:
        """The size of the rounding error in each row's residual."""
        qp, (_, w, b, values) = self.problem, self.point
        if self.evidence:
            return EPS * (np.abs(qp.t) + np.abs(qp.per_row(values)) + qp.reach(b))
        return residual_noise(qp, w, b)


def residual_noise(qp: BoxQP, w: Array, b: Array) -> Array:
    """The size of the rounding error in each row's residual."""
    return qp.per_row(qp.space.noise(w)) + EPS * (
        np.abs(qp.t) + (np.abs(b).max(initial=0) + qp.reach(b))
    )


def certify(qp: BoxQP, beta: Array, w: Array, b: Array | None, settle: bool = False) -> Certificate:
    """Bound the optimum from above by (w, b) and from below by β, each made feasible first.

    Without ``b``, the best one for w is used. With ``settle``, a b that is not unique is moved to
    the middle of its interval.
    """
    values = qp.space.values(w)
    b = qp.best_intercepts(values) if b is None else b
    box = qp.at(qp.implied_C(beta)) if isinstance(qp, Budgeted) else qp
    if settle:
        b = midpoints(*box.intercept_range(beta, values), b)
    point, feasible = Point(beta, w, b, values), box.feasible(beta)
    v, norm2 = qp.combine(feasible), qp.space.inner(w, w, values)
    upper, lower = _bounds(qp, point, feasible, v, norm2)
    if np.abs(qp.shortfall(feasible)).max(initial=0) > 1e-12 * np.abs(feasible).sum():
        lower = -np.inf  # the box cannot hold the sums, so there is no feasible β
    # The kernel's own values are rounded, so the bounds can be no closer than this.
    doubt = qp.space.norm2_noise(w)
    return Certificate(qp, point, feasible, v, max(norm2, 0.0), upper + doubt, lower - doubt)


def at_the_origin(qp: BoxQP) -> Certificate:
    """What w = 0 and β = 0 prove. That takes no kernel value, as making β feasible would."""
    beta, w = np.clip(np.zeros(len(qp)), qp.lo, qp.hi), np.zeros(qp.space.size)
    if qp.space.explicit or not (beta.any() or qp.sums.any()):
        return certify(qp, beta, w, None)
    point = qp.point(0 * beta, w)
    return Certificate(
        qp, point, 0 * beta, w, 0.0, _bounds(qp, point, 0 * beta, w, 0.0)[0], -np.inf
    )


def midpoints(low: Array, high: Array, b: Array) -> Array:
    """The middle of each interval, or b where it is empty."""
    middle = np.where(np.isinf(low), high, low) / 2 + np.where(np.isinf(high), low, high) / 2
    return np.where((low <= high) & np.isfinite(middle), middle, b)


@singledispatch
def _bounds(qp: BoxQP, point: Point, beta: Array, v: Array, norm2: float) -> tuple[float, float]:
    _, w, b, values = point
    linear = float(qp.sums @ b) - qp.space.inner(qp.pull, w, values)
    upper = norm2 / 2 + linear + qp.loss(qp.residuals(values, b))
    return upper, qp.gain(beta) - qp.space.norm2_near(v, w, values) / 2


@_bounds.register
def _(qp: SparseLP, point: Point, beta: Array, v: Array, norm2: float) -> tuple[float, float]:
    _, w, b, values = point
    upper = qp.radius * float(np.abs(w).sum()) + qp.loss(qp.residuals(values, b))
    return upper, qp.gain(beta) * qp.radius / max(qp.radius, float(np.abs(v).max()))


@_bounds.register
def _(qp: Budgeted, point: Point, beta: Array, v: Array, norm2: float) -> tuple[float, float]:
    _, w, b, values = point
    stretch = least_stretch(qp.t * qp.fitted(values, b), qp.weights, qp.budget)
    cost = qp.budget * qp.implied_C(beta) if qp.budget else 0.0
    lower = qp.gain(beta) - cost - qp.space.norm2_near(v, w, values) / 2
    return stretch**2 * norm2 / 2 if stretch < np.inf and norm2 > 0 else np.inf, lower


def least_stretch(
    margins: Array, weights: Array, budget: float, leeway: float | None = None
) -> float:
    """The least k with Σ weights (1 − k·margins)₊ ≤ budget + leeway, or else infinity."""
    if budget == 0:
        return 1 / float(margins.min()) if margins.min() > 0 else np.inf

    def excess(k: float) -> float:
        return float(weights @ np.maximum(1 - k * margins, 0)) - budget

    leeway = 16 * EPS * weights.sum() if leeway is None else leeway
    # The excess is convex and piecewise linear, so Newton's method from the left ends on its root.
    k = 1 - 1e-6 if excess(1 - 1e-6) > 0 else 0.0
    for _ in range(200):
        over, slope = excess(k), float(weights @ (margins * (k * margins < 1)))
        if over <= leeway:
            return k
        if slope <= 0:
            break
        k += (over - 2 * min(leeway, 0)) / slope
    return np.inf
