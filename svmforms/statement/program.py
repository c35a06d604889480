"""A primal or a dual as it is stated: an objective, and named constraints."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

MOST_LINES, LONGEST_LINE = 24, 400  # of a printed Program


class Program:
    """An objective, and constraints that are each named after their multiplier.

    A name may also be given a list of constraints, or a ``cp.pos`` or ``cp.maximum`` that the
    statement uses. ``alpha=cp.pos(u)`` puts a slack z ≥ 0 in its place, and names z ≥ u.

    ``problem`` is the plain ``cvxpy.Problem``. ``program["w"]`` is a variable or a constraint.

    Attributes
    ----------
    constraints
        Each single constraint. Those of a list ``mu`` are called ``mu_0``, ``mu_1`` and so on.
    lists
        For each list, the names of its members.
    slacks
        The variables that stand for named maxima.
    """

    def __init__(self, objective: cp.Minimize | cp.Maximize, /, *unnamed: Any, **named: Any):
        if unnamed:
            raise TypeError(
                "Name each constraint, or list of constraints, after its multiplier: "
                "Program(objective, alpha=f.margins >= 1 - z, beta=z >= 0)."
            )
        if not isinstance(objective, cp.Minimize | cp.Maximize):
            raise TypeError("A Program's objective must be cp.Minimize(...) or cp.Maximize(...).")
        self.objective = objective
        self.constraints: dict[str, Any] = {}
        self.lists: dict[str, list[str]] = {}
        for name, given in named.items():
            self._add(name, given)
        self.slacks: list[cp.Variable] = []
        if maxima := {n: e for n, e in self.constraints.items() if isinstance(e, cp.maximum)}:
            self._open(maxima)

    def _add(self, name: str, given: Any) -> None:
        if name in self.constraints or name in self.lists:
            raise ValueError(f"A Program has two constraints named {name!r}. Rename one.")
        if isinstance(given, list | tuple):
            self.lists[name] = [f"{name}_{k}" for k in range(len(given))]
            for member, each in zip(self.lists[name], given, strict=True):
                self._add(member, each)
        elif isinstance(given, cp.Constraint | cp.maximum):
            self.constraints[name] = given
        else:
            raise TypeError(
                f"{name}= must be a cvxpy constraint, a list of them, or a cp.pos or cp.maximum of "
                f"the statement, but it is {given!r}."
            )

    def _open(self, maxima: dict[str, Any]) -> None:
        """Put a slack in the place of each maximum, and name the bounds that hold it up."""
        rest = {name: c for name, c in self.constraints.items() if name not in maxima}
        self.constraints = rest
        if not all(part.is_dcp() for part in (self.objective, *rest.values(), *maxima.values())):
            return  # a slack would hide the fault, for which the statement is about to be refused
        slacks = {id(e): cp.Variable(e.shape, nonneg=e.is_nonneg()) for e in maxima.values()}
        met: set[int] = set()

        def replaced(part: Any) -> Any:
            if id(part) in slacks:
                met.add(id(part))
                return slacks[id(part)]
            args = [replaced(arg) for arg in part.args]
            return part if all(map(operator.is_, args, part.args)) else part.copy(args)

        self.objective, self.constraints = replaced(self.objective), {}
        for name, e in maxima.items():
            floor = [a for a in e.args if a.is_constant() and not np.any(a.value)]
            lines = [a for a in e.args if not any(a is zero for zero in floor)]
            bounds = [replaced(line) <= slacks[id(e)] for line in lines]
            self._add(name, bounds[0] if len(bounds) == 1 else bounds)
        self.constraints |= {name: replaced(c) for name, c in rest.items()}
        self.slacks = list(slacks.values())
        if stray := [name for name, e in maxima.items() if id(e) not in met]:
            raise ValueError(
                f"{stray[0]}= names a maximum that the statement does not use. Keep it in a "
                f"variable, as in loss = cp.pos(1 - f.margins), and use that in both places."
            )

    def extended(self, **named: Any) -> Program:
        """The same statement with further constraints."""
        program = Program(self.objective, **self.constraints, **named)
        program.lists, program.slacks = self.lists | program.lists, self.slacks
        return program

    def gathered(self, multipliers: Mapping[str, Any]) -> dict[str, Any]:
        """The multipliers with each list's as one array: stacked, or end to end if they differ."""
        found = dict(multipliers)
        for name, members in reversed(self.lists.items()):
            if all(member in found for member in members):
                parts = [found.pop(member) for member in members]
                alike = len({np.shape(part) for part in parts}) < 2
                found[name] = np.array(parts) if alike else np.concatenate(parts, axis=None)
        return found

    def scattered(self, multipliers: Mapping[str, Any]) -> dict[str, Any]:
        """The reverse of ``gathered``."""
        found = dict(multipliers)
        for name in (name for name in self.lists if name in found):
            members, entries = self._members(name), np.ravel(found.pop(name))
            shapes = [self.constraints[member].shape for member in members]
            ends = np.cumsum([math.prod(shape) for shape in shapes])
            if len(entries) != ends[-1]:
                raise ValueError(f"{name} needs {ends[-1]} entries, but it has {len(entries)}.")
            found |= zip(members, map(np.reshape, np.split(entries, ends), shapes), strict=False)
        return found

    def _members(self, name: str) -> list[str]:
        if name not in self.lists:
            return [name]
        return [each for member in self.lists[name] for each in self._members(member)]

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

    def __getitem__(self, name: str) -> Any:
        if name in self.lists:
            return [self[member] for member in self.lists[name]]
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
