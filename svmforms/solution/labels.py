"""From the values of f to predictions and margins."""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array
from svmforms.data import Data


def usual_prediction(task: str, score: Array) -> Array:
    """A score's sign, where 0 is +1; its largest column; or in regression the score itself."""
    if task == "regression":
        return score
    return score.argmax(axis=1) if score.ndim == 2 else 2 * (score >= 0) - 1


def abstains(data: Data, prediction: Array) -> Array:
    """Which of a classifier's predictions are no class."""
    return prediction == (-1 if data.task == "multiclass" else 0)


def as_labels(data: Data, prediction: Array) -> Array:
    """The user's label for each prediction, with None where it abstains."""
    if data.task == "regression":
        return prediction
    classes = np.array([-1, 1]) if data.classes is None else data.classes
    labels = classes[prediction if data.task == "multiclass" else (prediction > 0).astype(np.intp)]
    silent = abstains(data, prediction)
    return np.where(silent, np.array(None), labels.astype(object)) if silent.any() else labels


def predicted(data: Data, score: Array) -> Array:
    """The user's label for each score, by the usual rule."""
    return as_labels(data, usual_prediction(data.task, score))


def levelled(f: Array, tie: float) -> Array:
    """f with 0 wherever it is within ``tie`` of that, or with a column for each class, its largest.

    Rounding differs from one batch of rows to another, and must not decide a label.
    """
    top = f.max(axis=1, keepdims=True) if f.ndim == 2 else 0.0
    tied = (f >= top - tie) & (f <= top + tie)
    return np.where(tied, top, f) if tied.any() else f
