"""The folds of a cross-validation, and how they are scored."""

from __future__ import annotations

from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np

from svmforms.arrays import Array, Matrix, take
from svmforms.data import Data, read_data, read_labels, require_aligned
from svmforms.internals.of_sklearn import takes_weights
from svmforms.kernels import Precomputed
from svmforms.statement.training import Training

# Scorers take turns: scikit-learn's change the warning filters, which all threads share.
_scoring = Lock()


@dataclass(frozen=True, eq=False)
class Folds:
    """Checked data with the user's own ``labels``, its (train, test) ``splits``, and a scorer."""

    data: Data
    labels: Array
    weighted: bool
    splits: list[tuple[Array, Array]]
    scorer: Any
    scoring: str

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

        form, classifies = forms[0], forms[0].task != "regression"
        if form.task == "unlabelled":
            raise TypeError(f"tune scores predictions against y, and {form!r} takes no y.")
        data = read_data(X, y, sample_weight, form.task, extra)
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
        scorer, name = _scorer(scoring, classifies)
        weighted = sample_weight is not None and takes_weights(scorer)
        if not weighted:  # a row of weight zero must still count for nothing
            splits = [(train, test[data.weights[test] > 0]) for train, test in splits]
        return cls(data, labels, weighted, splits, scorer, name)

    def __len__(self) -> int:
        return len(self.splits)

    def training(self, form: Any, fold: int) -> Training:
        """A fold's training rows, on which alone the kernel's defaults are fitted."""
        train = self.splits[fold][0]
        extra = {name: values[train] for name, values in self.data.extra.arrays.items()}
        X, weights = self.points(form, fold, train), self.data.weights[train]
        return form.prepare(X, self.labels[train], weights, **extra)

    def points(self, form: Any, fold: int, rows: Array) -> Matrix:
        """Rows of X. A precomputed kernel keeps only the columns of the fold's training rows."""
        X = take(self.data.X, rows)
        return X[:, self.splits[fold][0]] if form.kernel.precomputed else X

    def score(self, fitted: Any, fold: int) -> float:
        """The score on a fold's test rows."""
        test = self.splits[fold][1]
        weights = {"sample_weight": self.data.weights[test]} if self.weighted else {}
        with _scoring:
            return float(self.scorer(fitted, fitted.points, self.labels[test], **weights))


def _scorer(scoring: Any, classifies: bool) -> tuple[Any, str]:
    from sklearn.metrics import get_scorer

    if scoring is None:
        scoring = "accuracy" if classifies else "r2"
    if not (isinstance(scoring, str) or callable(scoring)):
        raise TypeError(f"scoring must be one scorer or its name, but it is {scoring!r}.")
    if getattr(scoring, "__module__", "").startswith("sklearn.metrics.") and hasattr(
        scoring, "__name__"
    ):
        raise TypeError(
            f"{scoring.__name__} is a metric, not a scorer. Pass make_scorer({scoring.__name__})."
        )
    name = scoring if isinstance(scoring, str) else "score"
    return _accuracy if scoring == "accuracy" else get_scorer(scoring), name


def _accuracy(fitted: Any, X: Matrix, y: Array, sample_weight: Array | None = None) -> float:
    """scikit-learn's scorer spends as long checking the labels as a small solve takes."""
    return float(np.average(fitted.predict(X) == y, weights=sample_weight))
