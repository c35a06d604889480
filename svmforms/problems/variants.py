"""The problems that differ from a ``BoxQP`` in one term."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from svmforms.arrays import Array
from svmforms.problems.box import BoxQP


class Logistic(BoxQP):
    """The loss |cap| log(1 + exp(±r)), where each row's box runs from 0 to its signed cap."""

    smooth = True

    @cached_property
    def _cap(self) -> Array:
        return self.lo + self.hi

    @cached_property
    def _sign(self) -> Array:
        return np.sign(self._cap)

    def response(self, r: Array) -> Array:
        with np.errstate(over="ignore"):
            return self._cap / (1 + np.exp(-self._sign * r))

    def curved(self, beta: Array) -> tuple[Array, Array]:
        curvature = np.abs(beta) * (1 - beta / self._cap)
        rows = np.flatnonzero(curvature > 1e-16 * curvature.max())
        return rows, 1 / curvature[rows]

    def losses(self, r: Array) -> Array:
        """Each row's loss."""
        u = self._sign * r
        return np.abs(self._cap) * (np.maximum(u, 0) + np.log1p(np.exp(-np.abs(u))))

    def entropy(self, beta: Array) -> Array:
        """What each row has in the place of −½dβ²."""
        p = beta / self._cap
        return np.abs(self._cap) * (special.entr(p) - special.xlog1py(1 - p, -p))

    def loss(self, r: Array) -> float:
        return float(self.losses(r).sum())

    def gain(self, beta: Array) -> float:
        return float(beta @ self.t + self.entropy(beta).sum())

    def intercept_range(self, beta: Array, values: Array) -> tuple[Array, Array]:
        return np.full(1, np.inf), np.full(1, -np.inf)  # no interval: the intercept is unique


@dataclass(frozen=True, eq=False)
class Budgeted(BoxQP):
    """Minimise ½‖w‖² with Σ weights·slack ≤ budget. A budget of zero is the hard margin.

    The budget's multiplier C caps |β| at C·weights, so this is C-SVC with C among the unknowns.
    """

    weights: Array
    budget: float

    def at(self, C: float) -> BoxQP:
        """C-SVC on the same rows."""
        cap = C * self.weights
        return self.plain(lo=np.where(self.t < 0, -cap, 0), hi=np.where(self.t > 0, cap, 0))

    def implied_C(self, beta: Array) -> float:
        """The least C whose box holds β, which is infinite for the hard margin."""
        if not self.budget:
            return np.inf
        C = (np.abs(beta) / self.weights).max()
        less = np.nextafter(C, 0)  # dividing a cap by its weight can round up
        return float(less if (less * self.weights >= np.abs(beta)).all() else C)

    def spent(self, values: Array, b: Array) -> float:
        """Σ weights·slack."""
        return float(self.weights @ np.maximum(self.t * self.residuals(values, b), 0))

    def best_intercepts(self, values: Array) -> Array:
        return self.at(1.0 if self.budget else np.inf).best_intercepts(values)


@dataclass(frozen=True, eq=False)
class SparseLP(BoxQP):
    """The penalty radius·‖w‖₁ in place of ½‖w‖², so that the dual needs ‖v‖∞ ≤ radius."""

    radius: float = 1.0
