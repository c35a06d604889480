"""Running a cvxpy solver on a ``Program``, and reading its answer without trusting it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.arrays import Array
from svmforms.solvers.conic import settings
from svmforms.statement.program import Program


@dataclass(frozen=True)
class Answer:
    """What a solver said. With no usable point, ``variables`` and ``multipliers`` are empty."""

    status: str
    variables: Mapping[str, Array]
    multipliers: Mapping[str, Array]
    iterations: int
    size: tuple[int, int]


def run(
    program: Program,
    solver: str,
    options: Mapping[str, Any],
    unit: float = 1.0,
    objective_unit: float = 1.0,
    scaled_already: Collection[cp.Variable] = (),
) -> Answer:
    """Solve, measuring variables and constraints in ``unit`` and the objective in its own.

    The answer is in the statement's units again. Variables in ``scaled_already`` are left alone,
    and hold their values afterwards.
    """
    problem, stand_ins = _rescaled(program, unit, objective_unit, scaled_already)
    options = dict(options)
    verbose = options.pop("verbose", False)
    try:
        data, chain, inverse = compiled(problem, solver, solver_opts=options)
    except cp.SolverError as error:
        raise ValueError(
            f"{solver} can't take this class of problem ({error}) CLARABEL takes them all."
        ) from error
    size = _size(data)
    try:
        # No warm start: one from an earlier solve can make Clarabel fail.
        reply = chain.solve_via_data(problem, data, False, verbose, options)
        solution = chain.invert(settings.unless_interrupted(solver, reply), inverse)
    except (cp.SolverError, ValueError, ArithmeticError) as error:
        return Answer(f"solver error: {error}", {}, {}, 0, size)
    iterations = int(solution.attr.get("num_iters") or 0)
    values = [*solution.primal_vars.values(), *(solution.dual_vars or {}).values()]
    usable = all(value is not None and np.all(np.abs(value) < 1e150) for value in values)
    if solution.status not in cp.settings.SOLUTION_PRESENT or not (values and usable):
        return Answer(solution.status, {}, {}, iterations, size)
    problem.unpack(solution)
    variables = {name: stand_ins.get(id(v), v).value for name, v in program.variables.items()}
    multipliers = {
        name: np.multiply(constraint.dual_value, objective_unit / unit)
        for name, constraint in zip(program.constraints, problem.constraints, strict=True)
        if isinstance(constraint.dual_value, np.ndarray | float)
    }
    return Answer(solution.status, variables, multipliers, iterations, size)


def compiled(problem: cp.Problem, solver: str, **options: Any) -> tuple[Any, Any, Any]:
    """cvxpy's ``get_problem_data``, in time and memory that grow only with the problem."""
    # The default backend is the quicker on vectors, but quadratic in a matrix's rows.
    matrices = any(variable.ndim > 1 for variable in problem.variables())
    return problem.get_problem_data(solver, canon_backend="SCIPY" if matrices else None, **options)


def _rescaled(
    program: Program, unit: float, objective_unit: float, scaled_already: Collection[cp.Variable]
) -> tuple[cp.Problem, dict[int, cp.Expression]]:
    """The same problem under the change of variables x = unit·x′, and what stands for each x."""
    objective, constraints = program.objective.expr, list(program.constraints.values())
    stand_ins: dict[int, cp.Expression] = {}
    if unit != 1:
        kept = set(map(id, scaled_already))
        others = [v for v in program.variables.values() if id(v) not in kept]
        stand_ins = {id(v): unit * cp.Variable(v.shape, name=v.name()) for v in others}
        objective = objective.tree_copy(stand_ins)
        constraints = [
            type(c)(c.expr.tree_copy(stand_ins) / unit, cp.Constant(0)) for c in constraints
        ]
    objective = objective if objective_unit == 1 else objective / objective_unit
    return cp.Problem(type(program.objective)(objective), constraints), stand_ins


def _size(data: Mapping[str, Any]) -> tuple[int, int]:
    """The variables and constraints that the solver is given."""
    matrices = [data[key] for key in ("A", "F", "G") if getattr(data.get(key), "ndim", 0) == 2]
    return max((m.shape[1] for m in matrices), default=0), sum(m.shape[0] for m in matrices)
