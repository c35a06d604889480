"""Solving and scoring, on one fold, a chain of formulations that have the same kernel."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from svmforms.analysis.folds import Folds
from svmforms.analysis.scoring import Fitted
from svmforms.arrays import Array, Matrix
from svmforms.certificate import relative_gap
from svmforms.errors import (
    IndefiniteKernelError,
    NotCertifiedError,
    NotSeparableError,
    ParameterRangeError,
)
from svmforms.multiclass import Scheme, sharing
from svmforms.predictors import Expansion
from svmforms.runtime.threads import own_threads
from svmforms.solution.labels import levelled
from svmforms.solution.views import other_support
from svmforms.solvers import policy
from svmforms.solving import search
from svmforms.solving.answer import Answer
from svmforms.solving.job import Job
from svmforms.solving.options import Options
from svmforms.solving.results import solution_of, tie_of
from svmforms.spaces import Use
from svmforms.statement.training import Training

# These say that a setting doesn't suit a fold. Any other error is a mistake in the call.
UNSUITABLE = (ParameterRangeError, NotSeparableError, IndefiniteKernelError, NotCertifiedError)
SCALAR_TASKS = ("classification", "regression")


class Outcome(NamedTuple):
    """What one setting gave on one fold."""

    scores: tuple[float, ...] | float = np.nan
    gap: float = np.nan
    support: float = np.nan
    error: str | None = None


class Trial(NamedTuple):
    """A certified solve. Its ``solution()`` may be built on demand, from the ``answer``."""

    gap: float
    support: int
    solution: Callable[[], Any]
    expansion: tuple[Array, Any, float] | None = None  # a single kernel machine's coef, b and tie
    answer: Answer | None = None


class Chain(NamedTuple):
    """Formulations with the same kernel, their fold, and the extra arrays that they read."""

    forms: list[Any]
    fold: int
    extras: Collection[str]


def solve_chain(folds: Folds, options: Options, chain: Chain) -> list[Outcome]:
    """The outcome of each formulation on the fold, each solve starting from the one before."""
    forms, fold, extras = chain
    with own_threads():
        try:
            training = folds.training(forms[0], fold, extras)
        except UNSUITABLE as error:
            return [Outcome(error=str(error))] * len(forms)
        except ValueError as error:
            error.add_note(f"This is in the training rows of fold {fold}.")
            raise
        space = training.space.held_for(Use.MANY_SOLVES) if len(forms) > 1 else training.space
        training = sharing.Part(training.given, space)
        trials: dict[int, Trial] = {}
        outcomes, last = [Outcome()] * len(forms), None
        for at, form in enumerate(forms):
            try:
                last = _trial(form, training, options, last)
                trials[at] = last
            except UNSUITABLE as error:
                notes = getattr(error, "__notes__", [])
                outcomes[at] = Outcome(error=" ".join([str(error), *notes]))
        rows = folds.test_rows(forms[0], fold, training.given.classes)
        values = _values(training, trials, rows.X)
        for at, trial in trials.items():
            scores = folds.scores(
                Fitted(training.given, trial.solution, rows, values.get(at)), fold
            )
            undefined = "The scorer gave NaN." if np.isnan(scores[0]) else None
            outcomes[at] = Outcome(scores, trial.gap, trial.support, undefined)
    return outcomes


def _trial(form: Any, training: Training, options: Options, last: Trial | None) -> Trial:
    """On a fold of a few hundred rows, the polish and a ``Solution`` would outlast SMO itself."""
    plain = options == Options(tol=options.tol, progress=False) and form.task in SCALAR_TASKS
    if plain and not isinstance(form, Scheme) and policy.suits_bare_smo(training.space):
        found = search.to_tolerance(Job(form, training), options, last and last.answer)
        if found is not None and (answer := found.answer) is not None:
            (f,), later = answer.functions, cache(partial(solution_of, answer, found.route, True))
            gap, support = relative_gap(*answer.objectives), int(np.count_nonzero(f.coef))
            if form.states_rule or answer.statement.training is not training:
                return Trial(gap, support, later, None, answer)
            return Trial(gap, support, later, (f.coef, f.predictor.b, tie_of(answer)), answer)
    start = last.solution() if last and not options.through_cvxpy else None
    solution: Any
    if isinstance(form, Scheme):
        solution = form.solve_prepared(training, options, 1, start)
    else:
        solution = form.solve_prepared(training, replace(options, warm_start=start))
    if not solution.certified and not options.raw:
        raise NotCertifiedError("The time limit passed before the solve was certified.", solution)
    solution.require_whole_score()
    trial = Trial(
        solution.gap, len(solution.support) + other_support(solution)[0], lambda: solution
    )
    one_function = form.task != "multiclass" and solution.f.ndim == 1
    if not (one_function and solution.is_expansion and isinstance(solution.predictor, Expansion)):
        return trial
    return trial._replace(
        expansion=(solution.dual_coef[training.rows], solution.predictor.b, solution.tie)
    )


def _values(training: Training, trials: dict[int, Trial], points: Matrix) -> dict[int, Array]:
    """f at the points for every expansion, with each kernel value computed once."""
    found = {at: trial.expansion for at, trial in trials.items() if trial.expansion}
    if not found:
        return {}
    coef, b, ties = (np.transpose(part) for part in zip(*found.values(), strict=True))
    values = training.space.predictor(coef, b)(points).T
    return dict(zip(found, map(levelled, values, ties), strict=True))
