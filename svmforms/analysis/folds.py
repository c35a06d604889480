"""The folds of a cross-validation."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmforms.analysis.scoring import Fitted, read_scorers, usual_scoring
from svmforms.arrays import Array, Matrix, take
from svmforms.data import Data, read_labels, require_aligned
from svmforms.internals.of_sklearn import takes_weights
from svmforms.kernels import Precomputed
from svmforms.solution.rules import NewRows
from svmforms.statement.training import Training


@dataclass(frozen=True, eq=False)
class Folds:
    """Checked data with the user's own ``labels``, its (train, test) ``splits``, and scorers."""

    data: Data
    labels: Array
    weighted: bool
    splits: list[tuple[Array, Array]]
    scorers: dict[str, Any]

    @classmethod
    def of(
        cls,
        forms: list[Any],
        X: Any,
        y: Any,
        sample_weight: Any,
        extra: dict[str, Any],
        cv: Any,
        groups: Any,
        scoring: Any,
    ) -> Folds:
        """Check everything once, on the whole data, so that errors number the rows as passed."""
        from sklearn.model_selection import check_cv

        if unlabelled := [form for form in forms if form.task == "unlabelled"]:
            raise TypeError(f"tune scores predictions against y, and {unlabelled[0]!r} takes no y.")
        form = min(forms, key=lambda each: each.task == "regression")  # any classes are stratified
        classifies = form.task != "regression"
        if scoring is None and any(usual_scoring(each) != usual_scoring(form) for each in forms):
            raise ValueError("These formulations are usually scored differently. Pass scoring=.")
        data = form.read(X, y, sample_weight, extra)
        if any(each.kernel.precomputed for each in forms):
            Precomputed().fit(data.X, data.weights)
        require_aligned(X, groups, "groups")
        rows = np.arange(data.N)
        splitter = check_cv(cv, data.y, classifier=classifies)
        splits = [(rows[a], rows[b]) for a, b in splitter.split(data.X, data.y, groups)]
        if not splits or not all(data.weights[side].any() for split in splits for side in split):
            raise ValueError(
                "Every fold needs training rows and test rows with a positive weight. "
                "Use fewer folds, or a splitter that shuffles."
            )
        labels = read_labels(y, data.N) if classifies else data.y
        scorers = read_scorers(usual_scoring(form) if scoring is None else scoring)
        if not all(map(takes_weights, scorers.values())):  # a weight of zero still means no row
            splits = [(train, test[data.weights[test] > 0]) for train, test in splits]
        return cls(data, labels, sample_weight is not None, splits, scorers)

    def __len__(self) -> int:
        return len(self.splits)

    def training(self, form: Any, fold: int, extras: Collection[str]) -> Training:
        """A fold's training rows, on which alone the kernel's defaults are fitted."""
        train = self.splits[fold][0]
        X, weights = self._points(form, fold, train), self.data.weights[train]
        data = form.read(X, self.labels[train], weights, {})
        extra = self.data.extra.only(extras).subset(train)
        return Training.of(replace(data, extra=extra), form.kernel)

    def test_rows(self, form: Any, fold: int, classes: Array | None) -> NewRows:
        """A fold's test rows, with their own part of each extra array."""
        test = self.splits[fold][1]
        return NewRows(self._points(form, fold, test), self.data.extra.subset(test), classes)

    def _points(self, form: Any, fold: int, rows: Array) -> Matrix:
        """Rows of X. A precomputed kernel keeps only the columns of the fold's training rows."""
        X = take(self.data.X, rows)
        return X[:, self.splits[fold][0]] if form.kernel.precomputed else X

    def scores(self, fitted: Fitted, fold: int) -> tuple[float, ...]:
        """Each scorer's score on a fold's test rows."""
        test = self.splits[fold][1]
        weights = self.data.weights[test] if self.weighted else None
        return tuple(
            fitted.score(each, self.labels[test], weights) for each in self.scorers.values()
        )
