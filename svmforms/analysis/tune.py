"""Choosing parameters by cross-validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from svmforms.analysis.folds import Folds
from svmforms.analysis.trials import Outcome, solve_chain
from svmforms.arrays import Array, frozen
from svmforms.display import Table, Tabular
from svmforms.errors import ParameterRangeError
from svmforms.formulations.base import Formulation
from svmforms.multiclass import MulticlassSolution, Scheme, sharing
from svmforms.runtime import jobs, progress
from svmforms.solution import Solution

if TYPE_CHECKING:
    import pandas as pd

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]

REGULARISERS = ("lam", "nu", "B")  # for these, unlike C, a larger value is the easier problem
SHOWN = 10  # settings listed when a result is printed


def tune(
    form: Formulation | Scheme,
    X: Any,
    y: Any,
    grid: Grid,
    *,
    cv: Any = 5,
    scoring: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Tuning:
    """Cross-validate every setting in ``grid``, and solve the best one on all the data.

    Settings with the same kernel share each fold's Gram matrix, and each solve starts from its
    neighbour's solution. Every solve is certified.

    Parameters
    ----------
    form
        A formulation, or one wrapped in ``OneVsOne`` or ``OneVsRest``.
    grid
        The values to try, such as ``{"C": [1, 10], "kernel__gamma": [0.1, 1]}``, or a list of
        such grids.
    cv, groups
        A number of folds (stratified for classes, and not shuffled), a scikit-learn splitter or
        pairs of row indices; and the groups that the splitter needs.
    scoring
        A scikit-learn scorer or its name. Larger is better. By default, accuracy or R².
    sample_weight
        Weights for training, and for scoring unless the scorer takes none.
    n_jobs
        The number of joblib workers. By default the folds share this process's threads.
    **options
        The options and extra arrays of ``solve``. ``progress`` governs one bar for the whole grid.
    """
    from sklearn.model_selection import ParameterGrid

    if not isinstance(form, Formulation | Scheme):
        raise TypeError(f"tune takes a formulation such as CSVC(), but it was given {form!r}.")
    checked, extra = sharing.split_options(options)
    if checked.warm_start is not None:
        raise ValueError("tune chooses its own warm starts. Leave warm_start out.")
    settings = [
        {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in cell.items()
        }
        for cell in ParameterGrid(grid)
    ]
    forms, refused = _candidates(form, settings)
    folds = Folds.of(list(forms.values()), X, y, sample_weight, extra, cv, groups, scoring)

    chains = [(fold, chain) for chain in _chains(settings, forms) for fold in range(len(folds))]
    items = [(fold, [forms[cell] for cell in chain]) for fold, chain in chains]
    work = partial(solve_chain, folds, replace(checked, progress=False))
    at_once = sharing.solves_at_once(checked, folds.data.N)
    with progress.counting(len(chains), "folds", progress.bar_delay(checked.progress)) as done:
        results = jobs.run(work, items, n_jobs, at_once, done)

    outcomes = [[refused.get(cell, Outcome())] * len(folds) for cell in range(len(settings))]
    for (fold, chain), found in zip(chains, results, strict=True):
        for cell, outcome in zip(chain, found, strict=True):
            outcomes[cell][fold] = outcome
    scores = np.array([[outcome.score for outcome in row] for row in outcomes])
    errors = tuple(map(_first_error, outcomes))
    if np.isnan(scores.mean(axis=1)).all():
        raise ValueError(f"No setting gave a score on every fold. With {settings[0]}, {errors[0]}")
    winner = forms[int(np.nanargmax(scores.mean(axis=1)))]
    workers = {"n_jobs": n_jobs} if isinstance(winner, Scheme) else {}
    best = winner.solve(X, y, sample_weight, **workers, **options)
    gaps, support = (
        frozen([[getattr(outcome, name) for outcome in row] for row in outcomes])
        for name in ("gap", "support")
    )
    return Tuning(best, tuple(settings), folds.scoring, frozen(scores), gaps, support, errors)


def _candidates(
    form: Any, settings: list[dict[str, Any]]
) -> tuple[dict[int, Any], dict[int, Outcome]]:
    """The formulation for each setting, and the reason for each that cannot be built."""
    forms, refused = {}, {}
    for cell, setting in enumerate(settings):
        try:
            forms[cell] = form.with_params(**setting)
        except ParameterRangeError as error:
            refused[cell] = Outcome(error=str(error))
    if not forms:
        cause = refused[0].error if refused else "It is empty."
        raise ValueError(f"The grid has no valid setting. {cause}")
    return forms, refused


def _chains(settings: list[dict[str, Any]], forms: dict[int, Any]) -> list[list[int]]:
    """The settings that share a kernel, each list running from the most regularised."""
    chains: dict[Any, list[int]] = {}
    for cell in forms:
        kernel = [
            (name, value if isinstance(value, int | float) else id(value))  # arrays have no hash
            for name, value in settings[cell].items()
            if name.split("__")[0] == "kernel"
        ]
        chains.setdefault(tuple(kernel), []).append(cell)

    def place(cell: int) -> list[tuple[str, float]]:
        numbers = {k: v for k, v in settings[cell].items() if isinstance(v, int | float)}
        ordered = sorted(numbers, key=lambda name: name in ("C", *REGULARISERS))
        return [(k, float(numbers[k]) * (-1 if k in REGULARISERS else 1)) for k in ordered]

    return [sorted(chain, key=place) for chain in chains.values()]


def _first_error(outcomes: list[Outcome]) -> str | None:
    failed = [fold for fold, outcome in enumerate(outcomes) if outcome.error]
    if not failed:
        return None
    return f"{len(failed)} of {len(outcomes)} folds failed. {outcomes[failed[0]].error}"


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Tabular):
    """The cross-validated scores of a grid, and the best setting solved on all the data.

    Attributes
    ----------
    best
        The solution for the highest mean score. A tie goes to the first in ``settings``.
    settings
        Each combination of parameters, in the order of scikit-learn's ``ParameterGrid``.
    scoring
        The name of the score.
    scores, gaps, support_counts
        A row for each setting and a column for each fold, with NaN where the fold failed.
    errors
        For each setting, why a fold failed, or None.
    """

    best: Solution | MulticlassSolution
    settings: tuple[dict[str, Any], ...]
    scoring: str
    scores: Array
    gaps: Array
    support_counts: Array
    errors: tuple[str | None, ...]

    @property
    def best_index(self) -> int:
        """The best setting's row in ``table``."""
        return int(np.nanargmax(self.scores.mean(axis=1)))

    @property
    def best_params(self) -> dict[str, Any]:
        """The best setting."""
        return dict(self.settings[self.best_index])

    @property
    def best_score(self) -> float:
        """Its mean score. Being the best of many, it flatters the score on new data."""
        return float(self.scores[self.best_index].mean())

    @property
    def table(self) -> pd.DataFrame:
        """A row for each setting: its parameters, mean and fold scores, largest gap and error."""
        import pandas as pd

        mean = pd.Series(self.scores.mean(axis=1))
        summary = {"mean_score": mean, "std_score": self.scores.std(axis=1)}
        summary["rank"] = mean.rank(method="min", ascending=False, na_option="bottom").astype(int)
        summary |= {f"fold_{fold}": scores for fold, scores in enumerate(self.scores.T)}
        summary |= {"support": self.support_counts.mean(axis=1), "gap": self.gaps.max(axis=1)}
        summary["error"] = pd.Series(self.errors, dtype=object)
        return pd.concat([pd.DataFrame(self.settings), pd.DataFrame(summary)], axis=1)

    def _table(self) -> Table:
        names = list(dict.fromkeys(name for setting in self.settings for name in setting))
        mean, spread = self.scores.mean(axis=1), self.scores.std(axis=1)
        ranked = [int(cell) for cell in np.argsort(-mean, kind="stable") if not self.errors[cell]]
        rows = [
            (
                *(_text(self.settings[cell].get(name, "")) for name in names),
                f"{mean[cell]:.4g} ± {spread[cell]:.2g}",
                f"{self.support_counts[cell].mean():.0f}",
                f"{self.gaps[cell].max():.1e}",
            )
            for cell in ranked[:SHOWN]
        ]
        notes = [f"and {len(ranked) - SHOWN} more: see .table"] if len(ranked) > SHOWN else []
        failed = [cell for cell, error in enumerate(self.errors) if error]
        if failed:
            first = ", ".join(f"{k}={_text(v)}" for k, v in self.settings[failed[0]].items())
            notes.append(
                f"No score for {len(failed)} of {len(mean)} settings. "
                f"With {first}, {self.errors[failed[0]]}"
            )
        title = f"Best by {self.scores.shape[1]}-fold cross-validation: {self.best.formulation!r}"
        return Table(title, rows, (*names, self.scoring, "support vectors", "gap"), notes)


def _text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
