"""HiGHS's simplex method, with every status that it returns read."""

from __future__ import annotations

from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix
from svmforms.errors import NotCertifiedError
from svmforms.runtime import clock

LARGEST_ENTRY = 1e9  # to aim for. HiGHS refuses a matrix with one above 1e15.
OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "presolve": "off",
    "solver": "simplex",
    "small_matrix_value": 1e-12,
}
TOLERANCES = (1e-10, 1e-8, 1e-6)  # it goes on with the next while it can't tell if it has met one
Status = highspy.HighsModelStatus


class Vertex(NamedTuple):
    """An optimal x, the rows' multipliers, and the iterations that they took."""

    x: Array
    prices: Array
    iterations: int


def minimise(cost: Array, box: tuple[Any, Any], A: Matrix, rows: tuple[Any, Any]) -> Vertex | None:
    """The least costᵀx with x in ``box`` and Ax between ``rows``, or None if it is unbounded.

    Raises
    ------
    NotCertifiedError
        If HiGHS ends in any other way, since every program that it is given is feasible.
    """
    highs, A = highspy.Highs(), sparse.csc_array(A)
    m, n = A.shape
    low, high, floor, ceiling = (
        *(np.full(n, e, float) for e in box),
        *(np.full(m, e, float) for e in rows),
    )
    highs.HandleUserInterrupt = True
    statuses = [highs.setOptionValue(name, value) for name, value in OPTIONS.items()]
    statuses.append(highs.addRows(m, floor, ceiling, 0, np.zeros(m, dtype=np.int32), [], []))
    statuses.append(highs.addCols(n, cost, low, high, A.nnz, A.indptr[:-1], A.indices, A.data))
    if highspy.HighsStatus.kError in statuses:
        raise _failure("it refused the program")
    for tolerance in TOLERANCES:
        statuses = [
            highs.setOptionValue(f"{side}_feasibility_tolerance", tolerance)
            for side in ("primal", "dual")
        ]
        statuses.append(clock.awaited(highs.run, highs.cancelSolve))
        failed, status = highspy.HighsStatus.kError in statuses, highs.getModelStatus()
        if status != Status.kUnknown:
            break
    if status in (Status.kUnbounded, Status.kUnboundedOrInfeasible):
        return None
    if failed or status != Status.kOptimal:
        raise _failure(highs.modelStatusToString(status))
    solution, iterations = highs.getSolution(), highs.getInfo().simplex_iteration_count
    return Vertex(np.array(solution.col_value), -np.array(solution.row_dual), iterations)


def _failure(status: str) -> NotCertifiedError:
    return NotCertifiedError(
        f"HiGHS could not solve a linear program that this needs ({status}). "
        f"Standardise the features, and look for values that are far larger than the rest.",
        None,
    )
