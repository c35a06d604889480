"""Filling in the rest of a candidate for a ``ConeProgram``, of which a part is given."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from svmforms.arrays import Array
from svmforms.certificate.verdict import Verdict, judge
from svmforms.problems.cone_program import ConeProgram
from svmforms.solvers import policy
from svmforms.solvers.conic import driver, faces
from svmforms.solvers.conic.settings import TIGHT
from svmforms.solvers.simplex import highs


def _optimum(program: ConeProgram) -> Verdict | None:
    point = driver.run(program, "CLARABEL", TIGHT["CLARABEL"]).point
    return point and faces.polish(program, judge(program, *point), 10)


def _without(program: ConeProgram, dropped: Array) -> ConeProgram:
    """The program without some of its linear rows, which are given as a mask."""
    cones = program.cones
    zero = cones.zero - int(dropped[: cones.zero].sum())
    cones = replace(cones, zero=zero, nonneg=cones.linear - int(dropped.sum()) - zero)
    return replace(program, A=program.A[~dropped], b=program.b[~dropped], cones=cones)


def with_variables(program: ConeProgram, x: Array, given: Array) -> Array:
    """x with the best values for the variables outside the mask ``given``, if any are feasible."""
    if given.all():
        return x
    held, A = np.where(given, x, 0), program.A[:, ~given]
    q, b = (program.q + program.P @ held)[~given], program.b - program.A @ held
    settled = (A.count_nonzero(axis=1) == 0) & (np.arange(len(b)) < program.cones.linear)
    found = _optimum(
        _without(ConeProgram(program.P[~given][:, ~given], q, A, b, program.cones), settled)
    )
    held[~given] = x[~given] if found is None else found.x
    return held


def with_multipliers(program: ConeProgram, x: Array, z: Array, given: Array) -> Array:
    """z with the multipliers outside the mask ``given`` that come nearest to making x optimal.

    The given ones price their rows in the objective. That Lagrangian may be unbounded, so it is
    minimised with a pull towards x, which is no pull at all if the candidate is optimal.
    """
    if given.all():
        return z
    held, stiffness = np.where(given, z, 0), np.abs(z).mean() / (np.abs(x).mean() or 1.0) or 1.0
    P = program.P + stiffness * sparse.eye_array(len(x), format="csc")
    q = program.q + program.A.T @ held - stiffness * x
    found = _optimum(_without(replace(program, P=P, q=q), given))
    held[~given] = z[~given] if found is None else found.z
    return held


def extremes(program: ConeProgram, at: Verdict, fixed: Array, column: int) -> list[Array | None]:
    """The optima at which one variable is least and greatest, with None for an infinite end.

    Variables that are curved, in a curved cone, or among ``fixed``, stay as they are.
    """
    linear = np.arange(len(at.z)) < program.cones.linear
    free = (program.P.diagonal() == 0) & (program.transposes[1] @ ~linear == 0)
    free[fixed] = False
    if not free[column]:
        return [at.x, at.x]
    tight = (np.arange(len(at.z)) < program.cones.zero) | (at.z > 0) | ~linear
    A, ends = program.A[:, free].tocsr(), []
    unit = 1.0 * (np.flatnonzero(free) == column)
    if len(unit) <= policy.MANY_VARIABLES:  # the tight rows alone may show that it cannot move
        ways = linalg.null_space((A[tight].T @ A[tight]).toarray(), 1e-12)
        if np.abs(unit @ ways).max(initial=0) < 1e-9:
            return [at.x, at.x]
    rows = np.where(tight, 0, -np.inf), np.where(tight, 0, np.maximum(at.s, 0))
    for cost in unit, -unit:
        found, end = highs.minimise(cost, (-np.inf, np.inf), A, rows), at.x.copy()
        end[free] += found.x if found else 0
        ends.append(end if found else None)
    return ends
