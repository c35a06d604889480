"""cvxpy's solvers by name, and the options that each is run with."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import cvxpy as cp
import numpy as np

# Where the first attempt's settings differ from the solver's own, and a later attempt's from those.
# The first attempt skips the solver's own refinement, since a polish follows.
USUAL: dict[str, dict[str, Any]] = {
    "CLARABEL": {"iterative_refinement_enable": False},
    "OSQP": {"eps_abs": 1e-6, "eps_rel": 1e-6, "max_iter": 20_000, "polishing": False},
}
TIGHT: dict[str, dict[str, Any]] = {
    "CLARABEL": {
        "tol_gap_abs": 1e-12,
        "tol_gap_rel": 1e-12,
        "tol_feas": 1e-12,
        "iterative_refinement_enable": True,
    },
    "ECOS": {"abstol": 1e-11, "reltol": 1e-11, "feastol": 1e-11, "max_iters": 300},
    "OSQP": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 100_000},
    "SCS": {"eps_abs": 1e-9, "eps_rel": 1e-9},
}
TIME_LIMIT = {
    "CLARABEL": "time_limit",
    "OSQP": "time_limit",
    "HIGHS": "time_limit",
    "SCS": "time_limit_secs",
}
# These catch Ctrl-C themselves, and cvxpy then reports a failure like any other.
INTERRUPTED: dict[str, Callable[[Any], bool]] = {
    "OSQP": lambda reply: reply.info.status == "interrupted",
    "ECOS": lambda reply: reply["info"]["exitFlag"] == -4,
    "SCS": lambda reply: reply["info"]["status_val"] == -5,
}

# These take no quadratic objective. cvxpy factors K for them, and fails if it is nearly singular.
NEED_A_FACTOR = ("ECOS", "ECOS_BB", "CVXOPT")


@cache
def installed() -> tuple[str, ...]:
    """cvxpy's names for the solvers that it can use here."""
    return tuple(cp.installed_solvers())


def solver_name(solver: Any, own: Collection[str] = ()) -> str:
    """The solver's name as cvxpy or svmforms spells it, or an error that lists the choices."""
    if isinstance(solver, str) and solver.lower() in own:
        return solver.lower()
    name = str(solver).upper()
    if name == "CLARABEL" or name in installed():  # listing them all imports them all
        return name
    if name == "ECOS":
        raise ValueError("The solver ECOS is not installed. Install it with: pip install ecos")
    choices = ", ".join([*own, *installed()])
    raise ValueError(f"Unknown solver {solver!r}, or not installed. Choose from: {choices}.")


def require_accepted(solver: str, options: Mapping[str, Any]) -> None:
    """Try a user's options on a trivial problem, so that a typo isn't taken for a hard problem."""
    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(x), [x >= 0])
    options = {name: value for name, value in options.items() if name != "verbose"}
    data, chain, _ = problem.get_problem_data(solver, solver_opts=options)
    try:
        chain.solve_via_data(problem, data, False, False, dict(options))
    except (cp.SolverError, TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"{solver} refuses solver_options={options} ({error}). Its manual lists its settings."
        ) from error


def unless_interrupted(solver: str, reply: Any) -> Any:
    """A solver's own reply, or the ``KeyboardInterrupt`` that it kept to itself."""
    if solver in INTERRUPTED and INTERRUPTED[solver](reply):
        raise KeyboardInterrupt
    return reply


def careful(solver: str, tight: bool, seconds: float = np.inf, rows: int = 2000) -> dict[str, Any]:
    """The options of a rescaled solve."""
    accuracy = USUAL.get(solver, {}) | (TIGHT.get(solver, {}) if tight else {})
    return accuracy | deadline(solver, seconds, rows)


def deadline(solver: str, seconds: float, rows: int = 2000) -> dict[str, Any]:
    """The options that make this solver stop, on a problem with that many margin constraints."""
    # HiGHS's method for QPs can cycle for ever, and does not hear Ctrl-C.
    limits: dict[str, Any] = {"qp_iteration_limit": 1000 + 20 * rows} if solver == "HIGHS" else {}
    if seconds == np.inf:
        return limits
    if solver not in TIME_LIMIT:
        raise ValueError(f"{solver} takes no time_limit. Leave it out, or name another solver.")
    return limits | {TIME_LIMIT[solver]: max(seconds, 1e-3)}
