"""The one result of every formulation, side and solver."""

from svmforms.solution.result import Solution
from svmforms.statement.zones import least_margins

__all__ = ["Solution", "least_margins"]
