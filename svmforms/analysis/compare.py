"""One problem solved from each side by each solver, side by side."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from svmforms.display import Table, Tabular
from svmforms.errors import NotCertifiedError
from svmforms.formulations.base import Formulation
from svmforms.runtime.progress import bar_delay, counting
from svmforms.solution import Solution
from svmforms.solvers import policy
from svmforms.solvers.conic import settings
from svmforms.solving.options import Options
from svmforms.spaces import FeatureSpace, Space

if TYPE_CHECKING:
    import pandas as pd

SOLVERS = ("CLARABEL", "ECOS", "OSQP", "HIGHS")
PRODUCTS_A_SECOND = 1e9  # in the sparse factorisations that these solvers use
USUAL_ITERATIONS = 20  # of an interior-point method, each with one factorisation

# Each column of the frame, with its heading and its format in print.
COLUMNS = {
    "variables": ("variables", "d"),
    "constraints": ("constraints", "d"),
    "seconds": ("seconds", ".3f"),
    "objective": ("objective", ".12g"),
    "gap_before_polish": ("gap before", ".0e"),
    "gap": ("gap after", ".0e"),
    "f_difference": ("Δf", ".0e"),
    "category_changes": ("moved", "d"),
}


@dataclass(frozen=True, eq=False)
class Run:
    """One side by one solver. ``note`` says why the solution is missing or not certified."""

    side: str
    solver: str
    solution: Solution | None
    note: str = ""

    def figures(self, reference: Solution) -> dict[str, Any]:
        """What was measured, and the distance from ``reference``."""
        if self.solution is None:
            return {}
        solution, route = self.solution, self.solution.route
        moved = solution.categories.labels() != reference.categories.labels()
        return {
            "variables": route.variables,
            "constraints": route.constraints,
            "iterations": route.iterations,
            "seconds": route.seconds,
            "objective": getattr(solution, f"{self.side}_objective", solution.primal_objective),
            "gap_before_polish": route.gap_before_polish,
            "gap": solution.gap,
            "f_difference": _distance(solution.fitted, reference.fitted),
            "alpha_difference": _distance(solution.dual_coef, reference.dual_coef),
            "category_changes": np.count_nonzero(moved),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """The runs, with the default route first. ``comparison["dual", "OSQP"]`` is a ``Solution``."""

    runs: tuple[Run, ...]

    @property
    def reference(self) -> Solution:
        """The default route's solution, from which the differences are measured."""
        assert self.runs[0].solution is not None
        return self.runs[0].solution

    def __iter__(self) -> Iterator[Run]:
        return iter(self.runs)

    def __getitem__(self, key: tuple[str, str]) -> Solution | None:
        side, solver = key
        for run in reversed(self.runs):
            if (run.side, run.solver.upper()) == (side, solver.upper()):
                return run.solution
        raise KeyError(f"There is no run {key}. There are {[(r.side, r.solver) for r in self]}.")

    def to_frame(self) -> pd.DataFrame:
        """A table with one row for each run."""
        import pandas as pd

        return pd.DataFrame(
            {"side": run.side, "solver": run.solver}
            | run.figures(self.reference)
            | {"certified": bool(run.solution and run.solution.certified), "note": run.note}
            for run in self
        )

    def _table(self) -> Table:
        rows: list[list[str]] = []
        notes: dict[str, int] = {}
        for run in self:
            figures = run.figures(self.reference)
            cells = [
                "–" if figures.get(name) is None else format(figures[name], spec)
                for name, (_, spec) in COLUMNS.items()
            ]
            mark = f" [{notes.setdefault(run.note, len(notes) + 1)}]" if run.note else ""
            rows.append([run.side, run.solver + mark, *cells])
        legend = [
            "The gap is given before and after polish. Against the first row, the default route:",
            "Δf is the largest relative change in f, and moved counts points in another category.",
            *(f"[{number}] {note}" for note, number in notes.items()),
        ]
        header = ["side", "solver", *(heading for heading, _ in COLUMNS.values())]
        title = f"{self.reference.formulation!r} on {self.reference.data.N} points"
        return Table(title, rows, header, legend)


def compare(
    form: Formulation,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    sides: str | Sequence[str] = ("primal", "dual"),
    solvers: str | Sequence[str] | None = None,
    raw: bool = False,
    tol: float = 1e-8,
    time_limit: float | None = 10.0,
    progress: bool | None = None,
    **extra: Any,
) -> Comparison:
    """Primal against dual, solver by solver, beside the default route.

    A solver that fails, or cannot take the problem, gets a note in place of an error.

    Parameters
    ----------
    sides, solvers
        What to run. The solvers default to Clarabel, ECOS (if installed), OSQP and HiGHS.
        svmforms' own solvers can be named too, and each runs once.
    raw
        Run cvxpy's solvers on the textbook problem, with no rescaling and no polish.
    time_limit
        Seconds for each of the compared runs. No solver can be stopped in the middle of a
        factorisation, and ECOS not at all, so a run that would overrun in that way is left out.
    progress
        Whether to show a progress bar. By default a long comparison shows one in a terminal or
        notebook.
    """
    if not isinstance(form, Formulation):
        raise TypeError(
            f"compare takes one formulation, such as CSVC(C=1), but it got {form!r}. For OneVsOne "
            f"or OneVsRest, compare the formulation inside it on two of the classes."
        )
    if solvers is None:
        solvers = [name for name in SOLVERS if name in settings.installed()]
    names = [settings.solver_name(name, policy.NAMES) for name in _several(solvers)]
    plan = [
        Options(solver=name, tol=tol, time_limit=time_limit, progress=False)
        for name in names
        if name in policy.NAMES
    ]
    for side in _several(sides):
        for name in (name for name in names if name not in policy.NAMES):
            limit = time_limit if name in settings.TIME_LIMIT else None
            plan.append(Options(side, name, raw=raw, tol=tol, time_limit=limit, progress=False))

    def run(options: Options) -> tuple[Solution | None, str]:
        # Each run prepares the data for itself, so that none is timed on another's Gram matrix.
        try:
            solution = form.solve(X, y, sample_weight, **vars(options), **extra)
        except NotCertifiedError as error:
            solution = error.solution
            if solution is None:
                raise
        if solution.route.stopped:
            return solution, "Stopped by the time limit."
        return solution, "" if solution.certified else f"Not certified to {tol:g}."

    # This run raises whatever is wrong with the data, so a later error is one solver's own.
    reference, note = run(Options(tol=tol, progress=progress))
    assert reference is not None
    runs = [Run(reference.route.side, reference.route.solver, reference, note)]
    space = form.prepare(X, y, sample_weight, **extra).space
    with counting(len(plan), "runs", bar_delay(progress)) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The time limit passed")
        for options in plan:
            try:
                _require_stoppable(options, space, time_limit)
                solution, note = run(options)
            except (ValueError, NotImplementedError, NotCertifiedError) as error:
                solution, note = None, str(error)
            runs.append(Run(options.side or "both", str(options.solver), solution, note))
            advance()
    return Comparison(tuple(runs))


def _require_stoppable(options: Options, space: Space, time_limit: float | None) -> None:
    """Raise if a cvxpy solver is likely to pass the limit before it next looks at the clock."""
    if time_limit is None or not options.through_cvxpy:
        return
    entries = space.X.size if isinstance(space, FeatureSpace) else space.N**2
    rank = min(space.N, space.size)
    factorisations = USUAL_ITERATIONS if options.time_limit is None else 1
    seconds = factorisations * max(entries * rank, rank**3 / 3) / PRODUCTS_A_SECOND
    if seconds > max(time_limit, 1):
        raise ValueError(
            f"Not run: it could take about {float(f'{seconds:.1g}'):,.0f} s, and can't be stopped "
            f"sooner. Use a sample of the rows, or a larger time_limit, or None."
        )


def _several(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _distance(found: np.ndarray, reference: np.ndarray) -> float:
    return float(np.abs(found - reference).max() / (np.abs(reference).max() or 1.0))
