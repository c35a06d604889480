"""Whether a statement that ran on named values is the one that ran on plain ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.internals.of_cvxpy import assign, kind_of
from svmforms.statement.program import Program

_FRAGILE = ("log", "log1p", "entr", "power", "exp")  # whose NaN or ∞ would hide a difference


def agree(first: Program, second: Program) -> bool:
    """Whether two statements take the same values at a random point."""
    pairs = zip(list(_values(first)), list(_values(second)), strict=True)
    return all(np.allclose(a, b, rtol=1e-9, atol=0, equal_nan=True) for a, b in pairs)


def _values(program: Program) -> Iterator[Any]:
    rng, variables = np.random.default_rng(0), program.problem.variables()
    for variable in variables:
        assign(variable, rng.uniform(0.1, 0.9, variable.shape))
    with np.errstate(all="ignore"):
        for part in (program.objective, *program.constraints.values()):
            yield from (_tamed(side).value for side in part.args)
    for variable in variables:
        assign(variable, None)


def _tamed(e: cp.Expression) -> cp.Expression:
    """The expression with each fragile function's argument mapped into (0, 4), one to one."""
    args = [_tamed(arg) for arg in e.args]
    if kind_of(e) in _FRAGILE and not e.is_constant():
        return e.copy([cp.Constant(2 + np.arctan(args[0].value))])
    return e if all(new is old for new, old in zip(args, e.args, strict=True)) else e.copy(args)
