"""The one result of every formulation, side and solver."""

from svmforms.solution.labels import least_margins
from svmforms.solution.result import Solution

__all__ = ["Solution", "least_margins"]
