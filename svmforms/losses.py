"""Losses for the loss-plus-penalty forms, each with its dual term.

A classification loss is a function L of the margin m, and its dual term is g(α) = min L(m) + αm.
A regression loss is a function of the residual r, and g(β) = min L(r) − βr. A row of weight s
contributes s·L and s·g(α/s).
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.arrays import Array
from svmforms.errors import NON_NEGATIVE, require

DualTerm = tuple[cp.Expression, dict[str, cp.Constraint]]


class Loss(ABC):
    """A loss. Calling it on numbers gives its values."""

    @abstractmethod
    def primal(self, x: cp.Expression) -> cp.Expression:
        """L of each margin or residual."""

    @abstractmethod
    def dual(self, alpha: cp.Expression, weights: Array) -> DualTerm:
        """Σ weights·g(α/weights), and the constraints that make up its domain."""

    def __call__(self, x: Any) -> Array:
        return np.asarray(self.primal(cp.Constant(np.asarray(x, dtype=float))).value)


class MarginLoss(Loss):
    """A loss for classification."""


class ResidualLoss(Loss):
    """A loss for regression."""


def _squares(alpha: cp.Expression, weights: Array) -> cp.Expression:
    return (1 / weights) @ cp.square(alpha)


@dataclass(frozen=True)
class Hinge(MarginLoss):
    """L = (1 − m)₊, and g = α on [0, 1]."""

    def primal(self, x: cp.Expression) -> cp.Expression:
        return cp.pos(1 - x)

    def dual(self, alpha: cp.Expression, weights: Array) -> DualTerm:
        return cp.sum(alpha), {"surplus": alpha >= 0, "z": alpha <= weights}


@dataclass(frozen=True)
class Deviance(MarginLoss):
    """The binomial deviance L = log(1 + e⁻ᵐ), and g = −α log α − (1 − α) log(1 − α) on [0, 1]."""

    def primal(self, x: cp.Expression) -> cp.Expression:
        return cp.logistic(-x)

    def dual(self, alpha: cp.Expression, weights: Array) -> DualTerm:
        p = cp.multiply(1 / weights, alpha)
        return weights @ (cp.entr(p) + cp.entr(1 - p)), {}


@dataclass(frozen=True)
class Square(MarginLoss):
    """L = (1 − m)², and g = α − α²/4 for any α."""

    def primal(self, x: cp.Expression) -> cp.Expression:
        return cp.square(1 - x)

    def dual(self, alpha: cp.Expression, weights: Array) -> DualTerm:
        return cp.sum(alpha) - _squares(alpha, weights) / 4, {}


@dataclass(frozen=True)
class SquaredHinge(MarginLoss):
    """L = (1 − m)₊², and g = α − α²/4 for α ≥ 0."""

    def primal(self, x: cp.Expression) -> cp.Expression:
        return cp.square(cp.pos(1 - x))

    def dual(self, alpha: cp.Expression, weights: Array) -> DualTerm:
        return cp.sum(alpha) - _squares(alpha, weights) / 4, {"surplus": alpha >= 0}


@dataclass(frozen=True)
class Huberized(MarginLoss):
    """L = −4m below m = −1 and (1 − m)₊² above, and g = α − α²/4 on [0, 4]."""

    def primal(self, x: cp.Expression) -> cp.Expression:
        return cp.huber(cp.pos(1 - x), 2)

    def dual(self, alpha: cp.Expression, weights: Array) -> DualTerm:
        domain = {"surplus": alpha >= 0, "tail": alpha <= 4 * weights}
        return cp.sum(alpha) - _squares(alpha, weights) / 4, domain


@dataclass(frozen=True)
class EpsilonInsensitive(ResidualLoss):
    """L = (|r| − ε)₊, and g = −ε|β| on [−1, 1]."""

    epsilon: float = 0.1

    def __post_init__(self) -> None:
        require("epsilon", self.epsilon, NON_NEGATIVE)

    def primal(self, x: cp.Expression) -> cp.Expression:
        return cp.pos(cp.abs(x) - self.epsilon)

    def dual(self, alpha: cp.Expression, weights: Array) -> DualTerm:
        return -self.epsilon * cp.norm1(alpha), {"u": alpha <= weights, "l": -alpha <= weights}


@dataclass(frozen=True)
class Huber(ResidualLoss):
    """L = r²/2 up to |r| = M and M|r| − M²/2 beyond, and g = −β²/2 on [−M, M].

    Its tube is the quadratic zone, so the points that violate it are those in the linear tails.
    """

    M: float = 1.0

    def __post_init__(self) -> None:
        require("M", self.M)

    def primal(self, x: cp.Expression) -> cp.Expression:
        return cp.huber(x, self.M) / 2

    def dual(self, alpha: cp.Expression, weights: Array) -> DualTerm:
        cap = self.M * weights
        return -_squares(alpha, weights) / 2, {"u": alpha <= cap, "l": -alpha <= cap}


BY_NAME: dict[str, Loss] = {
    "hinge": Hinge(),
    "deviance": Deviance(),
    "binomial_deviance": Deviance(),
    "logistic": Deviance(),
    "square": Square(),
    "squared_hinge": SquaredHinge(),
    "huberized": Huberized(),
    "epsilon_insensitive": EpsilonInsensitive(),
    "huber": Huber(),
}


def as_loss(loss: Any, kind: type) -> Loss:
    """A loss of this kind, given itself or its name."""
    found = (
        BY_NAME.get(loss.lower().replace(" ", "_").replace("-", "_"))
        if isinstance(loss, str)
        else loss
    )
    if not (isinstance(found, Loss) and isinstance(found, kind)):
        names = [name for name, known in BY_NAME.items() if isinstance(known, kind)]
        raise ValueError(
            f"loss must be one of {names}, or a {kind.__name__} from svmforms.losses, "
            f"but it is {loss!r}."
        )
    return found
