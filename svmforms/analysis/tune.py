"""Choosing parameters by cross-validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from svmforms.analysis.folds import Folds
from svmforms.analysis.trials import Chain, Outcome, solve_chain
from svmforms.arrays import Array, frozen
from svmforms.display import Table, Tabular
from svmforms.errors import ParameterRangeError
from svmforms.formulations.base import Formulation
from svmforms.multiclass import MulticlassSolution, Scheme, sharing
from svmforms.multiclass.base import inner_formulation
from svmforms.runtime import jobs, progress
from svmforms.solution import Solution
from svmforms.statement.function import LinkedFunction

if TYPE_CHECKING:
    import pandas as pd

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]

REGULARISERS = ("lam", "nu", "B")  # for these, unlike C, a larger value is the easier problem
NAME = "formulation"  # the key of a formulation's name in a setting
SHOWN = 10  # settings listed when a result is printed


def tune(
    form: Formulation | Scheme | Mapping[str, Formulation | Scheme],
    X: Any,
    y: Any = None,
    grid: Grid | Mapping[str, Grid] | None = None,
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
        A formulation, or one wrapped in ``OneVsOne`` or ``OneVsRest``. A dictionary of them by
        name compares them on the same folds.
    grid
        The values to try, such as ``{"C": [1, 10], "kernel__gamma": [0.1, 1]}``, or a list of
        such grids. Named formulations share it, or have a grid each under their names. One with no
        grid is scored as it stands.
    cv, groups
        A number of folds (stratified for classes, and not shuffled), a scikit-learn splitter or
        pairs of row indices; and the groups that the splitter needs.
    scoring
        A scikit-learn scorer or its name, or a list or a dictionary of them, of which the first
        chooses. Larger is better. By default it is accuracy, R² or the formulation's ``scoring``.
    sample_weight
        Weights for training, and for scoring unless the scorer takes none.
    n_jobs
        The number of joblib workers. By default the folds share this process's threads.
    **options
        The options and extra arrays of ``solve``. ``progress`` governs one bar for the whole grid.
    """
    checked, extra = sharing.split_options(options)
    if checked.warm_start is not None:
        raise ValueError("tune chooses its own warm starts. Leave warm_start out.")
    settings, forms, refused = _candidates(form, {} if grid is None else grid)
    folds = Folds.of(list(forms.values()), X, y, sample_weight, extra, cv, groups, scoring)
    extras = _extras_by_name({settings[cell].get(NAME): forms[cell] for cell in forms}, folds)

    chains = [(fold, chain) for chain in _chains(settings, forms) for fold in range(len(folds))]
    items = [
        Chain([forms[cell] for cell in chain], fold, extras[settings[chain[0]].get(NAME)])
        for fold, chain in chains
    ]
    work = partial(solve_chain, folds, replace(checked, progress=False))
    at_once = sharing.solves_at_once(checked, folds.data.N)
    with progress.counting(len(chains), "folds", progress.bar_delay(checked.progress)) as done:
        results = jobs.run(work, items, n_jobs, at_once, done)

    outcomes = [[refused.get(cell, Outcome())] * len(folds) for cell in range(len(settings))]
    scores = np.full((len(folds.scorers), len(settings), len(folds)), np.nan)
    for (fold, chain), found in zip(chains, results, strict=True):
        for cell, outcome in zip(chain, found, strict=True):
            outcomes[cell][fold], scores[:, cell, fold] = outcome, outcome.scores
    errors, means = tuple(map(_first_error, outcomes)), scores[0].mean(axis=1)
    if np.isnan(means).all():
        raise ValueError(f"No setting gave a score on every fold. With {settings[0]}, {errors[0]}")
    winner = forms[cell := int(np.nanargmax(means))]
    unused = extra.keys() - extras[settings[cell].get(NAME)]
    options = {name: value for name, value in options.items() if name not in unused}
    workers = {"n_jobs": n_jobs} if isinstance(winner, Scheme) else {}
    best = winner.solve(X, y, sample_weight, **workers, **options)
    gaps, support = (
        frozen([[getattr(outcome, name) for outcome in row] for row in outcomes])
        for name in ("gap", "support")
    )
    (name, first), *others = zip(folds.scorers, map(frozen, scores), strict=True)
    return Tuning(best, tuple(settings), name, first, gaps, support, errors, tuple(others))


def _candidates(
    given: Any, grid: Any
) -> tuple[list[dict[str, Any]], dict[int, Any], dict[int, Outcome]]:
    """The settings, the formulation for each, and the reason for each that cannot be built."""
    from sklearn.model_selection import ParameterGrid

    named = given if isinstance(given, Mapping) else {None: given}
    each_its_own = isinstance(grid, Mapping) and (
        grid.keys() & named.keys() or any(isinstance(each, Mapping) for each in grid.values())
    )
    if each_its_own and (unknown := grid.keys() - named.keys()):
        raise ValueError(
            f"The grid has {sorted(unknown)}, which names no formulation. Give each parameter a "
            f"list of values, or each named formulation a grid."
        )
    settings: list[dict[str, Any]] = []
    forms, refused = {}, {}
    for name, form in named.items():
        if not isinstance(form, Formulation | Scheme):
            raise TypeError(
                f"tune takes a formulation such as CSVC(), or a dictionary of them by name, but it "
                f"was given {form!r}."
            )
        for cell in ParameterGrid(grid.get(name, {}) if each_its_own else grid):
            setting = {k: v.item() if isinstance(v, np.generic) else v for k, v in cell.items()}
            try:
                forms[len(settings)] = form.with_params(**setting)
            except ParameterRangeError as error:
                refused[len(settings)] = Outcome(error=str(error))
            except ValueError as error:
                if name is not None:
                    error.add_note(f"Each formulation can have its own grid, by name: {[*named]}.")
                raise
            settings.append(setting if name is None else {NAME: name, **setting})
    if not forms:
        cause = refused[0].error if refused else "It is empty."
        raise ValueError(f"The grid has no valid setting. {cause}")
    return settings, forms, refused


def _extras_by_name(forms: dict[Any, Any], folds: Folds) -> dict[Any, set[str]]:
    """The extra arrays to give each formulation. Of several, each gets those that it reads."""
    passed = set(folds.data.extra)
    if len(forms) == 1 or not passed:
        return dict.fromkeys(forms, passed)
    found = {}
    for name, form in forms.items():
        training, inner = folds.training(form, 0, passed), inner_formulation(form)
        if inner is not form:
            data = sharing.binary(training.given, 1, np.array([False, True]))
            training = replace(training, given=data)
        inner.whole_primal(training.data, LinkedFunction(training, explicit=True))
        found[name] = passed - training.data.extra.unread
    # The rest may be for a rule. If there is none, the first solve says that nobody reads it.
    takers = [name for name in forms if inner_formulation(forms[name]).states_rule] or forms
    rest = passed.difference(*found.values())
    return {name: read | rest if name in takers else read for name, read in found.items()}


def _chains(settings: list[dict[str, Any]], forms: dict[int, Any]) -> list[list[int]]:
    """The settings that share a kernel, each list running from the most regularised."""
    chains: dict[Any, list[int]] = {}
    for cell in forms:
        kernel = [
            (name, value if isinstance(value, int | float) else id(value))  # arrays have no hash
            for name, value in settings[cell].items()
            if name.split("__")[0] in (NAME, "kernel")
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
        Each combination of parameters, in the order of scikit-learn's ``ParameterGrid``. That of a
        named formulation has the name under ``"formulation"``.
    scoring
        The name of the score that chooses.
    scores, gaps, support_counts
        A row for each setting and a column for each fold, with NaN where the fold failed.
    errors
        For each setting, why a fold failed, or None.
    other_scores
        The name and the table of scores for each further scorer.
    """

    best: Solution | MulticlassSolution
    settings: tuple[dict[str, Any], ...]
    scoring: str
    scores: Array
    gaps: Array
    support_counts: Array
    errors: tuple[str | None, ...]
    other_scores: tuple[tuple[str, Array], ...] = ()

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
        for name, scores in self.other_scores:
            summary |= {f"mean_{name}": scores.mean(axis=1), f"std_{name}": scores.std(axis=1)}
        summary |= {f"fold_{fold}": scores for fold, scores in enumerate(self.scores.T)}
        summary |= {"support": self.support_counts.mean(axis=1), "gap": self.gaps.max(axis=1)}
        summary["error"] = pd.Series(self.errors, dtype=object)
        return pd.concat([pd.DataFrame(self.settings), pd.DataFrame(summary)], axis=1)

    @property
    def leaders(self) -> pd.DataFrame:
        """The rows of ``table`` with each formulation's best setting, best first."""
        return self.table.iloc[self._leaders]

    @property
    def _ranked(self) -> list[int]:
        order = np.argsort(-self.scores.mean(axis=1), kind="stable")
        return [int(cell) for cell in order if not self.errors[cell]]

    @property
    def _leaders(self) -> list[int]:
        first: dict[Any, int] = {}
        for cell in self._ranked:
            first.setdefault(self.settings[cell].get(NAME), cell)
        return list(first.values())

    def _table(self) -> Table:
        names = list(dict.fromkeys(name for setting in self.settings for name in setting))
        scores, ranked = {self.scoring: self.scores, **dict(self.other_scores)}, self._ranked
        shown = self._leaders if len(self._leaders) > 1 else ranked[:SHOWN]
        rows = [
            (
                *(_text(self.settings[cell].get(name, "")) for name in names),
                *(f"{each[cell].mean():.4g} ± {each[cell].std():.2g}" for each in scores.values()),
                f"{self.support_counts[cell].mean():.0f}",
                f"{self.gaps[cell].max():.1e}",
            )
            for cell in shown
        ]
        more = len(ranked) - len(shown)
        notes = [f"and {more} more: see .table"] if more else []
        failed = [cell for cell, error in enumerate(self.errors) if error]
        if failed:
            first = ", ".join(f"{k}={_text(v)}" for k, v in self.settings[failed[0]].items())
            notes.append(
                f"No score for {len(failed)} of {len(self.settings)} settings. "
                f"With {first}, {self.errors[failed[0]]}"
            )
        title = f"Best by {self.scores.shape[1]}-fold cross-validation: {self.best.formulation!r}"
        return Table(title, rows, (*names, *scores, "support vectors", "gap"), notes)


def _text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
