"""The built-ins' option to do without b."""

from __future__ import annotations

from svmforms.data import Data
from svmforms.formulations.base import Formulation
from svmforms.problems.lowerings import ANCHOR
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program


class OptionalIntercept(Formulation):
    """With ``intercept=False`` the primal gains b = 0, and the dual loses its constraint ``b``.

    A subclass declares the field, as ``intercept: bool = field(default=True, kw_only=True)``.
    """

    intercept = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.intercept not in (True, False):
            raise TypeError(f"intercept must be True or False, but it is {self.intercept!r}.")

    def whole_primal(self, data: Data, f: DecisionFunction) -> Program:
        primal = self.state_primal(data, f)
        return primal if self.intercept else primal.extended(**{ANCHOR: f.b == 0})

    def whole_dual(self, data: Data, gram: Gram) -> Program:
        dual = self.state_dual(data, gram)
        if not self.intercept:
            dual.constraints.pop("b", None)
        return dual
