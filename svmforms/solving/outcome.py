"""How a solve ends: with its result, a warning, or an error that says why."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from svmforms.errors import NotCertifiedError
from svmforms.route import Route
from svmforms.solution import Solution
from svmforms.solvers import policy
from svmforms.solving.answer import Attempt
from svmforms.solving.cone_route import ConeProblem
from svmforms.solving.job import Job
from svmforms.solving.options import Options

REMEDIES = {
    "infeasible": "no point meets all its constraints. Loosen one, or give it a slack",
    "unbounded": "its objective has no limit. Look for a slack that lacks z ≥ 0",
}


def require_bounded(job: Job) -> None:
    """Raise if reading the statement has already shown that it has no optimum."""
    if job.reading and job.reading.elimination.unbounded:
        raise NotCertifiedError(
            f"{job.form!r} is unbounded if it is feasible at all: a variable lowers the objective "
            f"by growing without limit. Look for a wrong sign, or a slack that lacks z ≥ 0.",
            None,
        )


def require_suited(job: Job, options: Options, obstacle: str | None) -> None:
    """Raise if the options ask for more than a statement without a box can have."""
    if options.record or options.solver not in (None, "interior"):
        raise ValueError(
            f"{'record' if options.record else f'solver={options.solver!r}'} needs a dual over a "
            f"box, and {job.statement.owner} has {job.reason}. Leave that option out."
        )
    if options.solver and obstacle:
        raise ValueError(f"solver='interior' can't take this problem: {obstacle}. Leave it out.")


def require_few_coordinates(job: Job, cone: ConeProblem) -> None:
    """Raise if a kernel's functions have so many coordinates that no solver could hold them."""
    size = cone.tie.links[-1].own.stop
    if size > policy.LARGEST_DENSE and not job.training.space.explicit:
        raise ValueError(
            f"{job.statement.owner}'s {len(cone.tie.links)} functions have {size:,} coordinates "
            f"with this kernel, and the limit is {policy.LARGEST_DENSE:,}. Take fewer rows, or "
            f"explicit features such as scikit-learn's Nystroem."
        )


def advice(job: Job, made: list[Attempt], options: Options, out_of_digits: bool) -> str:
    """The likely cause of a failure, and the next step."""
    box = job.box and not job.box.box.relaxed and job.box.qp
    has_optimum = box and (box.smooth or np.isfinite(box.hi - box.lo).all())
    said = [
        route.status or "" for _, route, _ in made if route.side == "primal" and not has_optimum
    ]
    for claim, remedy in REMEDIES.items():
        if 2 * sum(status.startswith(claim) for status in said) > len(said):
            return f"The statement seems to be {claim} on these data: {remedy}."
    if out_of_digits:
        return (
            "The margin is so thin beside the numbers that it is made of that their rounding hides "
            "it. Ask for a wider one (a smaller C, or a larger ν, B or ε), standardise the "
            "features, take fewer rows, or pass a larger tol."
        )
    if options.through_cvxpy or options.solver:
        return "Leave out side, solver and raw to let svmforms choose, or standardise the features."
    return "Standardise the features, regularise more (a smaller C), or pass a larger tol."


def no_answer(form: Any, route: Route, advice: str) -> BaseException:
    """The error for when no attempt, of which ``route`` was the last, gave any point."""
    return NotCertifiedError(
        f"{route.solver} gave no answer on the {route.side} of {form!r} (it said "
        f"{route.status!r}). {advice}",
        None,
    )


def reached(solution: Solution, best: Attempt) -> str:
    """How near the best attempt came."""
    assert best.answer is not None
    if best.objection:
        return f"Its gap is small, but {best.objection}."
    if not solution.proved:
        return f"Its KKT residuals reach {best.answer.error:.1e}. No bound is proved."
    low, high = sorted([solution.primal_objective, solution.dual_objective])
    bounds = f"The optimum lies in [{low:.9g}, {high:.9g}], a gap of {solution.gap:.1e}."
    larger = best.answer.error > 2 * solution.gap
    return f"Its KKT residuals reach {best.answer.error:.1e}. {bounds}" if larger else bounds


def delivered(solution: Solution, options: Options, reached: str, advice: str) -> Solution:
    """The solution, if it is certified or wanted as it is. ``reached`` says how near it came."""
    if solution.route.stopped:
        warnings.warn(
            f"The time limit passed, so the result is not certified. {reached}", stacklevel=5
        )
    elif not (solution.certified or options.raw):
        raise NotCertifiedError(
            f"{solution.formulation!r} was not certified to tol={options.tol:g}. {reached} "
            f"{advice} The best result is this error's .solution.",
            solution,
        )
    return solution
