"""A ``Program`` as a ``ConeProgram``, and the way back to its names."""

from __future__ import annotations

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.arrays import Array, dense
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.cones import Cones
from svmforms.solvers.conic.run import compiled
from svmforms.statement.program import Program


class StandardForm:
    """What cvxpy makes of a statement, with columns for the variables in ``also`` too.

    Attributes
    ----------
    program
        The standard form, which minimises ``sign`` times the statement's objective.
    places
        The first column of each variable, by its id. cvxpy replaces a symmetric matrix.
    rows
        The rows of each constraint, by its name. cvxpy replaces those that are semidefinite.
    """

    def __init__(self, statement: Program, also: Iterable[cp.Variable] = ()) -> None:
        self.statement = statement
        self.sign = -1 if isinstance(statement.objective, cp.Maximize) else 1
        data, self._chain, self._inverse = compiled(
            statement.problem, cp.CLARABEL, ignore_dpp=True, solver_opts={}
        )
        dims, q, stuffed = data["dims"], data["c"], data["param_prob"]
        power = (*((a, 1 - a) for a in dims.p3d), *map(tuple, dims.pnd))
        cones = Cones(dims.zero, dims.nonneg, tuple(dims.soc), tuple(dims.psd), dims.exp, power)
        P, A = sparse.csc_array(data.get("P", (len(q), len(q)))), sparse.csc_array(data["A"])
        if not all(np.isfinite(part).all() for part in (P.data, A.data, q, data["b"])):
            raise ValueError("The statement holds an infinite number or NaN. Check its parameters.")
        sizes, columns = {v.id: v.size for v in stuffed.variables}, stuffed.var_id_to_col
        intact = [v for v in statement.problem.variables() if sizes.get(v.id) == v.size]
        self.places: dict[int, int] = {v.id: columns[v.id] for v in intact}
        self._absent = [v for v in also if v.id not in self.places]
        n = self._stated = len(q)
        for variable in self._absent:
            self.places[variable.id], n = n, n + variable.size
        P.resize((n, n))
        A.resize((A.shape[0], n))
        q, offset = np.r_[q, np.zeros(n - len(q))], float(self._inverse[-1]["offset"])
        self.program = ConeProgram(P, q, A, data["b"], cones, offset)
        ends = np.cumsum([c.size for c in stuffed.constraints], dtype=np.intp)
        pairs = zip(stuffed.constraints, ends, strict=True)
        by_id = {c.id: np.arange(end - c.size, end) for c, end in pairs if c.size}
        self.rows = {
            name: by_id[c.id] for name, c in statement.constraints.items() if c.id in by_id
        }

    def span(self, variable: cp.Variable) -> Array:
        """The variable's columns, which hold a matrix column by column."""
        return self.places[variable.id] + np.arange(variable.size)

    def named(self, x: Array, z: Array) -> tuple[dict[int, Array], dict[str, Any]]:
        """The statement's variables by id, and its multipliers by name."""
        stated = x[: self._stated]
        reply = SimpleNamespace(
            status="Solved", solve_time=0, iterations=0, obj_val=0, x=stated, z=z
        )
        found, multipliers = self._chain.invert(reply, self._inverse), {}
        for name, constraint in self.statement.constraints.items():
            if constraint.id in found.dual_vars:
                value = found.dual_vars[constraint.id]
                if isinstance(constraint, cp.SOC | cp.ExpCone | cp.PowCone3D):
                    value = z[self.rows[name]].reshape(constraint.num_cones(), -1)
                elif np.size(value) == np.prod(constraint.shape):
                    value = np.reshape(value, constraint.shape, order="F")
                multipliers[name] = value + 0.0
        variables = {key: np.asarray(dense(v)) for key, v in found.primal_vars.items()}
        variables |= {v.id: x[self.span(v)].reshape(v.shape, order="F") for v in self._absent}
        return variables, multipliers
