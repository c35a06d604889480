"""Somebody's candidate for the optimum, and the points at which it fails."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmforms.certificate import KKTReport
from svmforms.formulations.base import Formulation
from svmforms.plot.canvas import GREEN, INK, PINK, RED, Canvas, described
from svmforms.plot.cloud import thinned
from svmforms.plot.overlays import Overlay, has_one_f
from svmforms.route import Route
from svmforms.solution import Solution
from svmforms.solving.job import Job
from svmforms.solving.marking.candidate import read_candidate
from svmforms.solving.marking.checker import Checker
from svmforms.solving.results import solution_of

MOST_NAMED = 8  # failing rows whose numbers are written beside them
MOST_MARKED = 200  # for each condition
# One mark for each condition, in the report's order. They nest, as a point can fail several.
MARKS = (
    {"marker": "s", "mec": INK, "ms": 15},
    {"marker": "p", "mec": PINK, "ms": 26},
    {"marker": "^", "mec": GREEN, "ms": 26},
    {"marker": "D", "mec": RED, "ms": 17},
)


def candidate(
    form: Formulation,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    w: Any = None,
    b: Any = None,
    alpha: Any = None,
    alpha_star: Any = None,
    optimum: bool = False,
    features: Any = None,
    legend: bool = True,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """A candidate's boundary and margins, or its tube, with the points that fail a KKT condition.

    The title names each condition that fails, also those that belong to no point, such as Σαy = 0.

    Parameters
    ----------
    form, X, y, sample_weight
        A formulation for two classes or one target, and its data.
    w, b, alpha, alpha_star
        The candidate. What is missing is filled in as by ``form.check``. A kernel has no w.
    optimum
        Draw the optimal boundary or curve too, faintly.
    features
        Two columns, by name or position: draw their plane, with the others at their means. Without
        them, more than two features are drawn by the candidate's f.
    legend
        Whether to add a legend.
    ax
        The axes to draw on.
    **options
        Passed on to ``form.check``, such as ``tol``, ``multipliers`` or extra arrays.
    """
    refusal = (
        f"plot.candidate draws one f for two classes or one target, which {form!r} does not have. "
        f"A formulation's check(X, y, ...) reports on any candidate."
    )
    if not isinstance(form, Formulation) or form.task not in ("classification", "regression"):
        raise ValueError(refusal)
    alphas = {"alpha": alpha, "alpha_star": alpha_star}
    report = form.check(X, y, sample_weight, w=w, b=b, **alphas, **options)
    own = inspect.signature(form.check).parameters
    extra = {name: value for name, value in options.items() if name not in own}
    training = form.prepare(X, y, sample_weight, **extra)
    alphas |= options.get("multipliers") or {}
    given = {name: value for name, value in alphas.items() if value is not None}
    sol = _as_solution(Job(form, training), w, b, given)
    if not has_one_f(sol):
        raise ValueError(refusal)
    marked = [thinned(condition.worst, MOST_MARKED) for condition in report.conditions]
    failing = np.unique(np.concatenate(marked))
    view = Overlay.of(sol, training.given.X, features, failing)
    if optimum and view.field is None:
        raise ValueError(
            "optimum=True needs a view of the input space: one feature, or a classifier's plane, "
            "which features=(i, j) chooses."
        )
    best = form.solve_prepared(training) if optimum else None

    canvas = Canvas(ax)
    view.draw(canvas)
    if best:
        view.draw_other(canvas, best, " at the optimum")
    for condition, rows, mark in zip(report.conditions, marked, MARKS, strict=True):
        if count := len(condition.worst):
            drawn = f", {len(rows)} marked" if len(rows) < count else ""
            label = f"fails {condition.name} ({count:,}{drawn})"
            size = {"ms": 9, "mew": 1.4} if len(failing) > 3 * MOST_NAMED else {}
            view.mark(canvas, rows, label, condition.name, **(mark | size))
    if len(failing) <= MOST_NAMED:
        view.name(canvas, failing, [f"row {row}" for row in failing])
    stand_in = "" if given else ", with an optimal α"
    title = f"{described(form)}: a candidate{stand_in}\n{_verdict(report)}{view.caveat}"
    return canvas.finish(title, *view.scene.names, legend)


def _as_solution(job: Job, w: Any, b: Any, multipliers: Mapping[str, Any]) -> Solution:
    """The candidate as ``check`` completes it."""
    own, strays = read_candidate(job, w, b, multipliers)
    with np.errstate(all="ignore"):
        answer = Checker(job, own, 0.0, strays).answer(own)
        return solution_of(answer, Route("both", "none", "a candidate"), False)


def _verdict(report: KKTReport) -> str:
    """The conditions that fail, with any formula that no mark can stand for."""
    lines = []
    for condition in report.conditions:
        unmarked = [
            part.formula
            for part in condition.parts
            if part.over != "rows" and len(part.failing(report.tol))
        ]
        if not condition.ok:
            lines.append(f"fails {condition.name}" + f": {'; '.join(unmarked)}" * bool(unmarked))
    holds = f"all KKT conditions hold to {report.tol:g}"
    return "\n".join(lines) or (holds if report.ok else f"{holds}, but the gap is larger")
