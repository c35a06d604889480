"""Scorers, and a solution as a scorer sees it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from svmforms.arrays import Array, Matrix
from svmforms.data import Data, Extras
from svmforms.internals.of_sklearn import takes_weights
from svmforms.solution.labels import predicted
from svmforms.solution.rules import NewRows

# Scorers take turns: scikit-learn's change the warning filters, which all threads share.
_scoring = Lock()


def usual_scoring(form: Any) -> Any:
    """The formulation's own scorer, or else accuracy or R²."""
    return form.scoring or ("r2" if form.task == "regression" else "accuracy")


def read_scorers(scoring: Any) -> dict[str, Any]:
    """Each scorer by name, from a scorer, its name, a list of those or a dictionary."""
    from sklearn.metrics import get_scorer

    if not isinstance(scoring, Mapping):
        listed = scoring if isinstance(scoring, list | tuple) else [scoring]
        scoring = {s if isinstance(s, str) else getattr(s, "__name__", "score"): s for s in listed}
        if len(scoring) < len(listed):
            raise ValueError("Two scorers have the same name. Pass a dictionary that names each.")
    if not scoring:
        raise ValueError("scoring is empty. Name a scorer, such as 'accuracy'.")
    for scorer in scoring.values():
        if not (isinstance(scorer, str) or callable(scorer)):
            raise TypeError(f"scoring takes scorers or their names, but it has {scorer!r}.")
        metric = getattr(scorer, "__module__", "").startswith("sklearn.metrics.")
        if metric and (name := getattr(scorer, "__name__", None)):
            raise TypeError(f"{name} is a metric, not a scorer. Pass make_scorer({name}).")
    return {name: _accuracy if s == "accuracy" else get_scorer(s) for name, s in scoring.items()}


def _accuracy(fitted: Any, X: Matrix, y: Array, sample_weight: Array | None = None) -> float:
    """scikit-learn's scorer spends as long checking the labels as a small solve takes."""
    return float(np.average(fitted.predict(X) == y, weights=sample_weight))


@dataclass(frozen=True, eq=False)
class Fitted:
    """A solve on ``data``, with the test ``rows`` and its ``values`` there if they are known."""

    data: Data
    solution: Callable[[], Any]
    rows: NewRows
    values: Array | None = None

    def score(self, scorer: Any, y: Array, weights: Array | None) -> float:
        """The score on the test rows, with their weights if it takes any."""
        weighted = (
            {"sample_weight": weights} if weights is not None and takes_weights(scorer) else {}
        )
        with _scoring:
            try:
                return float(scorer(self, self.rows.X, y, **weighted))
            except (TypeError, ValueError) as error:
                if np.equal(vars(self).get("_labels", 0), np.array(None)).any():
                    error.add_note(
                        "This model abstains, and predicts None. Pass a scorer(model, X, y) that "
                        "says what that costs."
                    )
                raise

    @property
    def solution_(self) -> Any:
        """The certified solution."""
        return self.solution()

    @property
    def classes_(self) -> Any:
        """The labels in order."""
        return self.data.classes

    @property
    def extra(self) -> Extras:
        """The test rows' extra arrays."""
        return self.rows.extra

    @cached_property
    def _scores(self) -> Array:
        return self.solution_.scores(self.rows) if self.values is None else self.values

    @cached_property
    def _labels(self) -> Array:
        if self.values is None:
            return self.solution_.labels(self.rows)
        return predicted(self.data, self.values)

    def decision_function(self, X: Matrix) -> Array:
        """The score, or with more than two classes one for each."""
        scores = self._scores if X is self.rows.X else self.solution_.decision_function(X)
        return scores if self.data.task == "regression" else as_scikit_learn(scores)

    def predict(self, X: Matrix) -> Array:
        """The labels or values predicted."""
        return self._labels if X is self.rows.X else self.solution_.predict(X)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        kind = "regressor" if self.data.task == "regression" else "classifier"
        return Tags(estimator_type=kind, target_tags=TargetTags(required=True))


def as_scikit_learn(scores: Array) -> Array:
    """Decision values in scikit-learn's shape: two classes have one, positive for the second."""
    return scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores
