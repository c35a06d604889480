"""From the values of f to predictions and margins."""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array
from svmforms.data import Data


def predicted(data: Data, f: Array) -> Array:
    """The user's label for each value of f; ±1 without labels; and f itself in regression."""
    if data.task == "regression":
        return f
    classes = np.array([-1, 1]) if data.classes is None else data.classes
    return classes[f.argmax(axis=1) if f.ndim == 2 else (f >= 0).astype(np.intp)]


def levelled(f: Array, tie: float) -> Array:
    """f with 0 wherever it is within ``tie`` of that, or with a column for each class, its largest.

    Rounding differs from one batch of rows to another, and must not decide a label.
    """
    top = f.max(axis=1, keepdims=True) if f.ndim == 2 else 0.0
    tied = (f >= top - tie) & (f <= top + tie)
    return np.where(tied, top, f) if tied.any() else f
