"""A primal or a dual as it is stated: an objective, and named constraints."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

MOST_LINES, LONGEST_LINE = 24, 400  # of a printed Program


class Program:
    """An objective, and constraints that are each named after their multiplier.

    ``problem`` is the plain ``cvxpy.Problem``. ``program["w"]`` is a variable or a constraint.
    """

    def __init__(
        self, objective: cp.Minimize | cp.Maximize, /, *unnamed: Any, **constraints: cp.Constraint
    ):
        if unnamed:
            raise TypeError(
                "Name each constraint after its multiplier, in place of a list: "
                "Program(objective, alpha=f.margins >= 1 - z, beta=z >= 0)."
            )
        if not isinstance(objective, cp.Minimize | cp.Maximize):
            raise TypeError("A Program's objective must be cp.Minimize(...) or cp.Maximize(...).")
        for name, constraint in constraints.items():
            if not isinstance(constraint, cp.Constraint):
                raise TypeError(f"{name}= must be a cvxpy constraint, but it is {constraint!r}.")
        self.objective = objective
        self.constraints = constraints

    @cached_property
    def problem(self) -> cp.Problem:
        """The statement as a problem to print, extend or solve."""
        return cp.Problem(self.objective, list(self.constraints.values()))

    @cached_property
    def variables(self) -> dict[str, cp.Variable]:
        """The variables by name."""
        return {variable.name(): variable for variable in self._variables()}

    def _variables(self) -> list[cp.Variable]:
        parts = [self.objective, *self.constraints.values()]
        return [variable for part in parts for variable in part.variables()]

    def __getitem__(self, name: str) -> cp.Variable | cp.Constraint:
        return {**self.constraints, **self.variables}[name]

    def __repr__(self) -> str:
        shown = list(self.constraints.items())[:MOST_LINES]
        lines = [f"  ({name})  {written(part)}" for name, part in shown]
        if len(self.constraints) > MOST_LINES:
            lines.append(f"  and {len(self.constraints) - MOST_LINES} more")
        return "\n".join([written(self.objective), *(["subject to", *lines] if lines else [])])


def written(part: Any) -> str:
    """An expression, objective or constraint as cvxpy prints it, with long arrays cut short."""
    with np.printoptions(threshold=4, edgeitems=1, precision=4):
        text = " ".join(str(part).split())
    text = re.sub(r"Promote\(([^(),]+), \([\d, ]*\)\)", r"\1", text)
    text = re.sub(r"\[(\d+), (?:\d+, ){4,}(\d+)\]", r"[\1, ..., \2]", text)  # a list of indices
    text = re.sub(r"\[\[[-+.\de \[\]]*?\]\]", _corners, text)
    text = text.replace(", None, False)", ")").replace("Approx(", "(")
    return text if len(text) <= LONGEST_LINE else f"{text[:LONGEST_LINE]}…"


def _corners(matrix: re.Match[str]) -> str:
    """A matrix by its first and last entries, unless it is printed whole."""
    entries = matrix[0].strip("[] ").split()
    return f"[[{entries[0]} ... {entries[-1]}]]" if "..." in entries else matrix[0]
