"""How an optimum moves with one number θ, on either route."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from svmforms.arrays import Array
from svmforms.solving.answer import Trained

AGREE = 1e-5  # of the rates' size: what the equations of a face may leave unsolved


class Moved(NamedTuple):
    """The functions, and any variables of the statement, one small step along the derivative."""

    functions: list[Trained]
    variables: Mapping[str, Any]


class Motion(NamedTuple):
    """The optimal value's rate, and the optimum moved to θ − h and θ + h.

    It is ``valid`` if the face's equations could be solved, and no point or constraint would leave
    its place on either side. If f's own motion can't be told, ``unknown`` says why.
    """

    objective: float
    ends: tuple[Moved, Moved]
    valid: bool
    unknown: str | None = None


class Reshaped(Exception):
    """The statement has other variables or constraints at θ ± h."""


def rate(ends: Any, h: float) -> Array:
    """The derivative of a coefficient of the problem, from its values at θ − h and θ + h."""
    before, after = ends
    return (after - before) / (2 * h)
