"""Handing a ``ConeProgram`` to a general solver."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import clarabel
import cvxpy as cp
import numpy as np
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from scipy import sparse

from svmforms.arrays import Array
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.cones import Cones, triangle
from svmforms.solvers.conic import run as conic
from svmforms.statement.program import Program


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
    settings = CLARABEL.parse_solver_opts(False, dict(options))
    P = sparse.triu(program.P, format="csc") if program.coupled else program.P
    found = clarabel.DefaultSolver(P, program.q, program.A, program.b, kinds, settings).solve()
    status = CLARABEL.STATUS_MAP.get(str(found.status), "solver error")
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
    named = {f"cone{k}": constraint for k, (_, constraint) in enumerate(parts)}
    answer = conic.run(Program(cp.Minimize(objective), **named), solver, options)
    if not answer.variables:
        return Reply(answer.status, answer.iterations, None)
    z = np.zeros(len(program.b))
    for rows, constraint in parts:
        value = constraint.dual_value
        if isinstance(constraint, cp.constraints.PSD):
            places, factors = triangle(len(rows))
            value = np.bincount(places.ravel(), (value * factors).ravel())
        elif rows.ndim == 2:
            value = np.column_stack([np.reshape(part, (len(rows), -1)) for part in value])
        z[rows] = value
    return Reply(answer.status, answer.iterations, (answer.variables["x"], z))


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
