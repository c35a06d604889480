"""Leave-one-out: each row's f from the optimum without that row."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmforms.arrays import Array, frozen
from svmforms.display import Table, Tabular
from svmforms.errors import NotCertifiedError
from svmforms.formulations.base import Formulation
from svmforms.multiclass import Scheme
from svmforms.multiclass.sharing import Part
from svmforms.runtime import progress as bars
from svmforms.runtime.threads import own_threads
from svmforms.sensitivity.removal import removal_for, without
from svmforms.solution import Solution
from svmforms.solution.labels import as_labels, usual_prediction
from svmforms.solution.rules import no_rule
from svmforms.solving.options import Options
from svmforms.spaces import Use
from svmforms.statement.training import Training

WAYS = {
    "free": "change nothing by leaving",
    "path": "were followed from the full optimum",
    "solve": "took a solve each",
}


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut(Tabular):
    """What each row gets from the optimum without it.

    Attributes
    ----------
    solution
        The optimum on all the rows.
    fitted
        f at each row, or the formulation's own score, from the optimum without that row.
    predicted
        The prediction for each row, from the same optimum.
    error
        The weighted share of the rows that are not predicted rightly. In regression it is the mean
        squared error, and without labels the share that falls outside. A ranking has none.
    ways
        For each row, how it was found: ``"free"``, ``"path"`` or ``"solve"``.
    """

    solution: Solution
    fitted: Array
    predicted: Array
    error: float
    ways: Array
    notes: tuple[str, ...] = ()

    def _table(self) -> Table:
        measure = "mean squared error" if self.solution.data.task == "regression" else "error rate"
        counts = Counter(self.ways.tolist())
        rows = [(f"rows that {words}", str(counts[way])) for way, words in WAYS.items()]
        title = f"Leave-one-out for {self.solution.formulation!r}"
        return Table(title, [(measure, f"{self.error:.6g}"), *rows], notes=self.notes)


def leave_one_out(
    form: Formulation,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    progress: bool | None = None,
    **extra: Any,
) -> LeaveOneOut:
    """f at each row from the exact optimum without that row, as N solves would give it.

    A row that is no support vector needs no solve, unless leaving it out changes the others' costs.
    Where the dual is a box, a support vector's multiplier is driven to zero from the full optimum.

    Parameters
    ----------
    X, y, sample_weight, **extra
        As for ``solve``. A row leaves with all of its weight.
    progress
        Whether to show a progress bar. By default a long run shows one.

    Examples
    --------
    >>> X, y = [[-3.0], [-1.0], [1.0], [3.0]], [-1, -1, 1, 1]
    >>> sf.leave_one_out(sf.HardMargin(), X, y).fitted.round(6).tolist()
    [-3.0, 0.0, 0.0, 3.0]
    """
    if not isinstance(form, Formulation):
        wrapped = " Use tune with cv=LeaveOneOut()." * isinstance(form, Scheme)
        raise TypeError(f"leave_one_out takes a formulation such as CSVC(), not {form!r}.{wrapped}")
    with own_threads(), np.errstate(all="ignore"):
        training = form.prepare(X, y, sample_weight, **extra)
        training = replace(training, space=training.space.held_for(Use.MANY_SOLVES))
        solution, given = form.solve_prepared(training, Options(progress=progress)), training.given
        # A default such as γ would be chosen afresh without each row, which changes every row.
        fixed, removal = training.space.kernel == form.kernel, None
        with suppress(NotCertifiedError):
            removal = removal_for(solution, training) if fixed else None
        fitted, ways = solution.fitted.copy(), np.full(given.N, "free", "U5")
        own = None if solution.predicted is None else solution.predicted.copy()
        with bars.counting(len(training.rows), "rows", bars.bar_delay(progress)) as done:
            for k, row in enumerate(training.rows):
                change = removal.change(k) if removal else None
                if change is None:
                    other = _solved(solution, training, k, fixed)
                    fitted[row], ways[row] = other.fitted[row], "solve"
                    if own is not None and other.predicted is not None:
                        own[row] = other.predicted[row]
                else:
                    ways[row], fitted[row] = change[0], fitted[row] + change[1]
                done()
    if own is None and given.task != "regression":
        fitted[np.abs(fitted) <= solution.tie] = 0
    predicted = usual_prediction(given.task, fitted) if own is None else own
    notes = [] if fixed else [
        f"{form.kernel!r} depends on the training rows, so each took a solve. A kernel with all "
        f"its parameters given is much quicker."
    ]  # fmt: skip
    unscored = solution.missing or solution.categories.task == "pairs"
    error = np.nan if unscored else _error(given, predicted)
    labels = np.full(given.N, None) if solution.missing else as_labels(given, predicted)
    notes += [no_rule(form, solution.missing)] if solution.missing else []
    return LeaveOneOut(solution, frozen(fitted), frozen(labels), error, frozen(ways), tuple(notes))


def _solved(solution: Solution, training: Training, k: int, fixed: bool) -> Solution:
    """The optimum without the k-th row of positive weight."""
    form, row = solution.formulation, training.rows[k]
    try:
        given = without(training, k)
        rest: Training
        if fixed:
            rest = Part(given, training.space.restrict(np.delete(np.arange(training.data.N), k)))
        else:
            rest = Part.of(given, form.kernel)
        return form.solve_prepared(rest, Options(warm_start=solution, progress=False))
    except Exception as error:
        error.add_note(f"This is without row {row}.")
        raise


def _error(data: Any, predicted: Array) -> float:
    if data.task != "regression":
        return float(np.average(predicted != data.y, weights=data.weights))
    if predicted.shape != data.y.shape:
        return np.nan
    return float(np.average((predicted - data.y) ** 2, 0, data.weights).mean())
