"""Putting an answer back into the statement as it was written, with nothing read or converted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.arrays import EPS, Array, dense
from svmforms.internals.of_cvxpy import Atom, Leaf, assign
from svmforms.statement.program import Program

Values = Mapping[str, Any]

OBJECTIVE = "the objective"  # its name among the sizes
LEEWAY = 100  # times tol: by how much each variable may have to move for a constraint to hold
ROUNDING = 64 * EPS  # of a variable's size: what the arithmetic alone can move it by


def evaluate(e: cp.Expression, values: Values) -> Array:
    """The expression's value when each variable, by its name, has these values."""
    if isinstance(e, Leaf):
        return values[e.name()] if isinstance(e, cp.Variable) else e.value
    if not isinstance(e, Atom):  # such as an indicator
        return _with_values(e, values, lambda: e.value)
    args = [evaluate(arg, values) for arg in e.args]
    result = dense(e.numeric(args))
    if not e.is_atom_affine() and not np.isfinite(result).all():
        # Rounding can leave the argument of a root or an entropy just outside its domain.
        args = [np.where((a < 0) & (a > -1e-9 * max(np.abs(a).max(), 1)), 0, a) for a in args]
        return e.numeric(args)
    return result


def _with_values(part: Any, values: Values, read: Any) -> Array:
    for variable in part.variables():
        assign(variable, np.asarray(values[variable.name()]))
    return np.asarray(read())


def _excess(c: cp.Constraint, values: Values) -> Array:
    """How far each entry of a constraint is from holding."""
    if isinstance(c, cp.constraints.Inequality | cp.constraints.Equality):
        return evaluate(c.expr, values)
    args = [evaluate(arg, values) for arg in c.args]
    if isinstance(c, cp.ExpCone):  # cvxpy's own residual would solve a problem
        x, y, z = args
        return np.where(y > 0, y * np.exp(x / np.where(y > 0, y, 1)) - z, np.maximum(x - y, -z))
    if isinstance(c, cp.PowCone3D):
        x, y, a = np.maximum(args[0], 0), np.maximum(args[1], 0), c.alpha.value
        return np.abs(args[2]) - x**a * y ** (1 - a)
    return _with_values(c, values, c.violation)


def objection(
    program: Program,
    values: Values,
    bounds: tuple[float, float],
    tol: float,
    sizes: Values,
    doubt: float = 0.0,
) -> str | None:
    """Why the statement does not bear out this answer with these bounds, or None if it does.

    Its objective must lie between the bounds, and its constraints must hold. Each is excused what
    moving the variables a little would change. A variable's scale is its spread, or its entry in
    ``sizes`` if that is larger, and ``doubt`` is the share of it by which the answer may be off.
    """

    @cache
    def moved(share: float) -> list[Values]:
        rng, steps = np.random.default_rng(0), {}
        for name, value in values.items():
            largest = np.abs(value).max(initial=0)
            scale = max(np.ptp(value) or largest if np.size(value) else 0, sizes.get(name, 0))
            signs = rng.uniform(0.5, 1, np.shape(value)) * rng.choice([-1, 1], np.shape(value))
            steps[name] = (share * scale + ROUNDING * max(largest, scale)) * signs
        return [{name: values[name] + k * steps[name] for name in values} for k in (1, -1)]

    def changes(measure: Any, at: Array, share: float) -> Iterator[float]:
        for near in moved(share):
            change = np.abs(measure(near) - at)
            yield float(np.max(change, initial=0, where=np.isfinite(change)))

    with np.errstate(all="ignore"):
        e, (low, high) = program.objective.expr, sorted(bounds)
        value = evaluate(e, values)
        off = np.max([low - value, value - high]) - tol * max(abs(low), abs(high))
        off -= ROUNDING * sizes.get(OBJECTIVE, 0)
        if not (off <= 0 or off <= sum(changes(lambda v: evaluate(e, v), value, doubt))):
            return f"its objective there is {np.sum(value):.9g}, and not {bounds[0]:.9g}"
        for name, c in program.constraints.items():
            excess = _excess(c, values)
            off = np.max(
                abs(excess) if isinstance(c, cp.constraints.Equality) else excess, initial=0
            )
            if off <= tol * np.abs(excess).max(initial=0):
                continue
            if not off <= max(changes(lambda v, c=c: _excess(c, v), excess, LEEWAY * tol)):
                return f"the constraint {name} is broken there by {off:.3g}"
    return None
