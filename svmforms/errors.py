"""The errors that carry evidence, and the check that every numeric parameter passes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Witness:
    """A point in both classes' convex hulls: Σ positiveᵢ xᵢ = Σ negativeᵢ xᵢ.

    Attributes
    ----------
    point
        The common point, or None when the features are not explicit.
    positive, negative
        Convex weights of length N, each zero outside its own class. Without an intercept it is the
        two together that add up to one, and there is no ``point``.
    """

    point: np.ndarray | None
    positive: np.ndarray
    negative: np.ndarray


@dataclass(frozen=True)
class Interval:
    """A range of a parameter. It unpacks as ``low, high`` and answers ``value in interval``."""

    low: float
    high: float
    includes_low: bool = True
    includes_high: bool = True

    def __contains__(self, value: float) -> bool:
        above = value >= self.low if self.includes_low else value > self.low
        below = value <= self.high if self.includes_high else value < self.high
        return above and below

    def __getitem__(self, end: int) -> float:
        return (self.low, self.high)[end]

    def __len__(self) -> int:
        return 2

    def __repr__(self) -> str:
        left, right = "(["[self.includes_low], ")]"[self.includes_high]
        return f"{left}{self.low:.8g}, {self.high:.8g}{right}"


class _WithEvidence(BaseException):
    """Keeps its evidence in ``args``, so that it survives the trip back from a worker process."""

    def __init__(self, message: str, evidence: Any) -> None:
        super().__init__(message, evidence)

    def __str__(self) -> str:
        return self.args[0]


class NotSeparableError(_WithEvidence, ValueError):
    """No hyperplane separates the classes."""

    @property
    def witness(self) -> Witness:
        """A point in both classes' convex hulls."""
        return self.args[1]


class ParameterRangeError(_WithEvidence, ValueError):
    """A parameter lies outside the range in which the problem has a useful solution."""

    @property
    def valid_range(self) -> Interval:
        """The values that work."""
        return self.args[1]


class IndefiniteKernelError(_WithEvidence, ValueError):
    """The Gram matrix is not positive semidefinite, so the problem is not convex."""

    @property
    def eigenvalue(self) -> float:
        """The most negative eigenvalue of the centred Gram matrix."""
        return self.args[1]


class _WithSolution(_WithEvidence):
    @property
    def solution(self) -> Any:
        """The best ``Solution`` found, marked uncertified, or None if there was no point at all."""
        return self.args[1]


class NotCertifiedError(_WithSolution, RuntimeError):
    """The duality gap stayed above the tolerance."""


class SolveInterrupted(_WithSolution, KeyboardInterrupt):
    """Ctrl-C stopped a solve. As a ``KeyboardInterrupt``, it stops the loop around it too."""

    @property
    def solution(self) -> Any:
        """The best ``Solution`` so far. Its bounds are proved only now, which can take a while."""
        return self.args[1]() if callable(self.args[1]) else self.args[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.solution)


POSITIVE = Interval(0.0, math.inf, includes_low=False, includes_high=False)
NON_NEGATIVE = Interval(0.0, math.inf, includes_high=False)
FINITE = Interval(-math.inf, math.inf, includes_low=False, includes_high=False)


def require(name: str, value: Any, allowed: Interval = POSITIVE, hint: str = "") -> None:
    """Raise unless the parameter ``name`` is a number in ``allowed``."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number in {allowed}, but it is {value!r}.")
    if float(value) not in allowed:
        message = f"{name} must lie in {allowed}, but it is {value}. {hint}"
        raise ParameterRangeError(message.rstrip(), allowed)
