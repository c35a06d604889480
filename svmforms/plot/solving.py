"""What solvers did: the two sides' answers, and the bounds as they close."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from svmforms.analysis.compare import Comparison
from svmforms.arrays import EPS, Array
from svmforms.certificate import relative_gap
from svmforms.plot.canvas import EDGE, GREY, GUIDE, Canvas, colour, marker, stroke, tint
from svmforms.plot.cloud import Cloud, heading, multipliers, require_result, require_solution
from svmforms.plot.views import Window, padded
from svmforms.solution import Solution, least_margins


def primal_dual(
    primal: Solution,
    dual: Solution,
    *,
    what: Literal["alpha", "f"] = "alpha",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Two solutions of one problem, point against point. Where they agree is the diagonal.

    Parameters
    ----------
    primal, dual
        Usually the results of ``side="primal"`` and ``side="dual"``.
    what
        ``"alpha"`` for the multipliers (α* − α in regression), which need not be unique, or
        ``"f"`` for the decision values.
    """
    for sol in (primal, dual):
        require_solution(sol, "primal_dual")
    if what not in ("alpha", "f"):
        raise ValueError(f'what must be "alpha" or "f", but it is {what!r}.')
    if not np.array_equal(primal.data.y, dual.data.y):
        raise ValueError("The two solutions must be for the same points, in the same order.")
    cloud = Cloud.of(primal)
    (x, name), (y, _) = (_values(sol, what) for sol in (primal, dual))

    canvas = Canvas(ax)
    ends = padded(np.r_[x, y])
    canvas.line(ends, ends, "agreement", **EDGE)
    cloud.draw(canvas, x[cloud.rows], y[cloud.rows])
    Window(ends, ends, True).apply(canvas.ax)
    title = (
        f"{heading(primal)}\nprimal {primal.primal_objective:.9g}, dual {dual.dual_objective:.9g}"
        f"\n{name} differs by at most {np.abs(x - y).max():.1e}{cloud.note}"
    )
    across, up = (f"{name} from {_source(sol)}" for sol in (primal, dual))
    return canvas.finish(title, across, up, legend)


def _values(sol: Solution, what: str) -> tuple[Array, str]:
    if what == "f" and sol.fitted.ndim > 1:
        return least_margins(sol.data.y, sol.fitted), "margin"
    if what == "f":
        return sol.fitted, "f(x)"
    return multipliers(sol)


def _source(sol: Solution) -> str:
    route = sol.route
    return route.solver if route.side == "both" else f"the {route.side} ({route.solver})"


def comparison(runs: Comparison, *, legend: bool = True, ax: Axes | None = None) -> Axes:
    """The gap of each side and solver that ``compare`` ran, before and after polish."""
    require_result(runs, Comparison, "comparison", "compare(form, X, y)")
    canvas, rows = Canvas(ax), np.arange(len(runs.runs))
    figures = [run.figures(runs.reference) for run in runs]
    before, after = (
        np.clip(np.array([found.get(name) for found in figures], dtype=float), EPS, 2)
        for name in ("gap_before_polish", "gap")
    )
    canvas.ax.hlines(rows, after, before, color=tint(GREY, 0.5), linewidth=2)
    dots = {"linestyle": "none", "ms": 10}
    canvas.line(before, rows, "the solver's answer", marker="s", color=colour(1), **dots)
    canvas.line(after, rows, "the final result", marker="o", color=colour(0), gid="gap", **dots)
    names = [
        (run.solver if run.side == "both" else f"{run.side}, {run.solver}")
        + (f" ({1e3 * found['seconds']:,.0f} ms)" if found else " (no answer)")
        for run, found in zip(runs, figures, strict=True)
    ]
    canvas.ax.set_yticks(rows, names)
    canvas.ax.set(xscale="log", ylim=(len(rows) - 0.5, -0.5))
    canvas.ax.grid(axis="x", color=tint(GREY, 0.25))
    return canvas.finish(heading(runs.reference), "relative duality gap", "", legend)


def convergence(
    sol: Solution | Mapping[str, Solution],
    *,
    gap: bool = False,
    x: Literal["iteration", "seconds"] = "iteration",
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The primal and dual objectives closing on the optimum, from ``solve(..., record=True)``.

    Parameters
    ----------
    sol
        A solution, or several by name. Several are compared by their gaps.
    gap
        Draw the relative gap on a logarithmic scale, in place of the two objectives.
    x
        ``"iteration"`` or ``"seconds"``. The seconds include the cost of recording.
    """
    if x not in ("iteration", "seconds"):
        raise ValueError(f'x must be "iteration" or "seconds", but it is {x!r}.')
    runs = sol if isinstance(sol, Mapping) else {None: sol}
    histories = [_history(run, x) for run in runs.values()]
    canvas, title = Canvas(ax), "\n".join(dict.fromkeys(map(heading, runs.values())))
    if x == "iteration":
        canvas.ax.locator_params(axis="x", integer=True)
    if isinstance(sol, Solution) and not gap:
        _draw_bounds(canvas, sol, *histories[0])
        return canvas.finish(f"{title}\n{_source(sol)}", x, "objective", legend)

    for k, (name, run) in enumerate(runs.items()):
        steps, primal, dual = histories[k]
        gaps = np.maximum(list(map(relative_gap, primal, dual)), EPS)
        label = _source(run) if name is None else str(name)
        canvas.line(steps, gaps, label, gid="gap", **_dotted(k, len(steps)))
    canvas.ax.set_yscale("log")
    lengths = [steps[-1] for steps, *_ in histories]
    if max(lengths) > 20 * min(lengths) > 0:
        canvas.ax.set_xscale("log")
    return canvas.finish(title, x, "relative duality gap", legend)


def _history(sol: Solution, x: str) -> tuple[Array, Array, Array]:
    require_solution(sol, "convergence")
    if not sol.route.history:
        raise ValueError(
            "This solution has no history. Solve with record=True and one of svmforms' own "
            "solvers: those behind cvxpy do not show their iterates."
        )
    iteration, seconds, primal, dual = np.array(sol.route.history, dtype=float).T
    return seconds if x == "seconds" else iteration, primal, dual


def _dotted(k: int, count: int) -> dict[str, Any]:
    return stroke(k) | {"marker": marker(k), "ms": 7, "markevery": 1 if count < 40 else 0.08}


def _draw_bounds(canvas: Canvas, sol: Solution, steps: Array, primal: Array, dual: Array) -> None:
    optimum, both = sol.primal_objective, np.r_[primal, dual]
    # The first bounds can be so loose that they would flatten all the rest.
    reach = 3 * max(abs(optimum), np.median(np.abs(both[np.isfinite(both)] - optimum)))
    low, high = padded(np.clip(both[~np.isnan(both)], optimum - reach, optimum + reach), 0.05)
    shaded = [np.clip(side, low - 1e3 * reach, high + 1e3 * reach) for side in (primal, dual)]
    canvas.ax.fill_between(steps, *shaded, color=tint(GREY, 0.18), linewidth=0)
    canvas.line(steps, primal, "primal objective", gid="primal", **_dotted(0, len(steps)))
    canvas.line(steps, dual, "dual objective", gid="dual", **_dotted(1, len(steps)))
    canvas.key("where the optimum must lie", color=tint(GREY, 0.18), linewidth=10)
    canvas.ax.axhline(optimum, **GUIDE)
    canvas.key(f"final value {optimum:.6g}", **GUIDE)
    canvas.ax.set_ylim(low, high)
