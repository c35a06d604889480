"""Handing a ``ConeProgram`` to a general solver."""

from __future__ import annotations

from collections.abc import Mapping
from threading import Event
from typing import Any, NamedTuple

import clarabel
import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.arrays import Array
from svmforms.internals.of_cvxpy import SOLUTION_PRESENT, clarabel_settings, clarabel_status
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.cones import Cones, triangle
from svmforms.runtime import clock
from svmforms.solvers.conic import settings

Size = tuple[int, int]


class Reply(NamedTuple):
    """What a solver said. ``point`` is (x, z), or None if it gave nothing usable."""

    status: str
    iterations: int
    point: tuple[Array, Array] | None


def run(program: ConeProgram, solver: str, options: Mapping[str, Any]) -> Reply:
    """The solver's answer. Clarabel takes this form as it is, and the others through cvxpy."""
    reply = (_clarabel if solver == "CLARABEL" else _through_cvxpy)(program, solver, options)
    usable = reply.point is not None and all((np.abs(v) < 1e100).all() for v in reply.point)
    return reply if usable else reply._replace(point=None)


def _clarabel(program: ConeProgram, solver: str, options: Mapping[str, Any]) -> Reply:
    cones = program.cones
    kinds = [clarabel.ZeroConeT(cones.zero), clarabel.NonnegativeConeT(cones.nonneg)]
    kinds += [
        *map(clarabel.SecondOrderConeT, cones.soc),
        *map(clarabel.PSDTriangleConeT, cones.psd),
    ]
    kinds += [clarabel.ExponentialConeT()] * cones.exp
    kinds += [
        clarabel.PowerConeT(a[0]) if len(a) == 2 else clarabel.GenPowerConeT(list(a), 1)
        for a in cones.power
    ]
    chosen = clarabel_settings(options)
    P = sparse.triu(program.P, format="csc") if program.coupled else program.P
    clarabel_solver = clarabel.DefaultSolver(P, program.q, program.A, program.b, kinds, chosen)
    cancelled = Event()
    clarabel_solver.set_termination_callback(lambda info: cancelled.is_set())
    found = clock.awaited(clarabel_solver.solve, cancelled.set)
    status = clarabel_status(found.status)
    ray = "infeasible" in status or "unbounded" in status
    return Reply(status, found.iterations, None if ray else (np.array(found.x), np.array(found.z)))


def _through_cvxpy(program: ConeProgram, solver: str, options: Mapping[str, Any]) -> Reply:
    x = cp.Variable(len(program.q), name="x")
    objective, used = program.q @ x, np.flatnonzero(program.P.diagonal())
    if len(used) and program.curvature[used].all() and solver == "ECOS":  # it has no P
        objective += cp.sum_squares(cp.multiply(np.sqrt(program.curvature[used] / 2), x[used]))
    elif len(used):
        objective += cp.quad_form(x[used], program.P[used][:, used] / 2, assume_PSD=True)
    A = program.A.tocsr()
    parts = _constraints(program.cones, lambda rows: program.b[rows] - A[rows] @ x)
    problem = cp.Problem(cp.Minimize(objective), [constraint for _, constraint in parts])
    status, iterations, _ = solve(problem, solver, options)
    if x.value is None:
        return Reply(status, iterations, None)
    z = np.zeros(len(program.b))
    for rows, constraint in parts:
        value = constraint.dual_value
        if isinstance(constraint, cp.constraints.PSD):
            places, factors = triangle(len(rows))
            value = np.bincount(places.ravel(), (value * factors).ravel())
        elif rows.ndim == 2:
            value = np.column_stack([np.reshape(part, (len(rows), -1)) for part in value])
        z[rows] = value
    return Reply(status, iterations, (x.value, z))


def solve(problem: cp.Problem, solver: str, options: Mapping[str, Any]) -> tuple[str, int, Size]:
    """``problem.solve``, which leaves no values unless they are usable, and hears Ctrl-C.

    Returns the status, the iterations, and the variables and constraints that the solver was given.
    """
    options = dict(options)
    verbose = options.pop("verbose", False)
    try:
        data, chain, inverse = problem.get_problem_data(solver, solver_opts=options)
    except cp.SolverError as error:
        raise ValueError(
            f"{solver} can't take this class of problem ({error}) CLARABEL takes them all."
        ) from error
    matrices = [data[key] for key in "AFG" if getattr(data.get(key), "ndim", 0) == 2]
    size = max((m.shape[1] for m in matrices), default=0), sum(m.shape[0] for m in matrices)
    try:
        # No warm start: one from an earlier solve can make a solver fail.
        reply = chain.solve_via_data(problem, data, False, verbose, options)
        solution = chain.invert(settings.unless_interrupted(solver, reply), inverse)
    except (cp.SolverError, ValueError, ArithmeticError) as error:
        return f"solver error: {error}", 0, size
    values = [*solution.primal_vars.values(), *(solution.dual_vars or {}).values()]
    usable = all(value is not None and np.isfinite(value).all() for value in values)
    if solution.status in SOLUTION_PRESENT and values and usable:
        problem.unpack(solution)
    return solution.status, int(solution.attr.get("num_iters") or 0), size


def _constraints(cones: Cones, s: Any) -> list[tuple[Array, cp.Constraint]]:
    """The cones as cvxpy constraints on the rows ``s(rows)``, whose multipliers are z."""
    zero, nonneg = np.split(np.arange(cones.linear), [cones.zero])
    parts = [(zero, -s(zero) == 0)] if cones.zero else []
    parts += [(nonneg, s(nonneg) >= 0)] if cones.nonneg else []
    for kind, rows, exponents in cones.groups:
        if kind == "soc":
            rest = cp.reshape(s(rows[:, 1:].ravel()), rows[:, 1:].shape, order="C")
            parts.append((rows, cp.SOC(s(rows[:, 0]), rest, axis=1)))
        elif kind == "psd":
            places, factors = triangle(rows.shape[1])
            for line in rows:
                entries = cp.reshape(s(line[places].ravel()), places.shape, order="C")
                parts.append((line, cp.multiply(factors, entries) >> 0))
        elif kind == "exp":
            parts.append((rows, cp.ExpCone(*map(s, rows.T))))
        elif rows.shape[1] == 3:
            parts.append((rows, cp.PowCone3D(*map(s, rows.T), exponents[:, 0])))
        else:
            raise ValueError("Only CLARABEL takes power cones of more than three rows.")
    return parts
