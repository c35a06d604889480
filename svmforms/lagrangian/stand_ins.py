"""Decision functions for display. No formula depends on a kernel's values, so none is computed."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from svmforms.arrays import Matrix
from svmforms.data import Data, read_matrix
from svmforms.kernels import Linear
from svmforms.lagrangian.known import Known
from svmforms.statement.admission import Statement
from svmforms.statement.function import FEWEST, DecisionFunction, Gram

MOST_COLUMNS = 6


def _features(points: Any, kernel: Any) -> Matrix:
    """The points under a linear kernel, and a few columns of any numbers under another."""
    points = points.plain if isinstance(points, Known) else points
    if kernel in (None, Linear()):
        return read_matrix(points)
    rows, columns = _shape(points)
    return np.random.default_rng(0).normal(size=(rows, np.clip(columns, FEWEST, MOST_COLUMNS)))


def _shape(points: Any) -> tuple[int, int]:
    """Rows and columns, of which strings and other objects have one."""
    shape = getattr(points, "shape", None) or (len(points),)
    return shape[0], math.prod(shape[1:])


def function(data: Data, kernel: Any, name: str = "", X: Any = None) -> DecisionFunction:
    """f on the points ``X``, which by default are those of the data."""

    def beside(name: str, own: Any, other: Any) -> DecisionFunction:
        if own is None:
            return function(data, other or kernel, name, X)
        return function(data, other, name, own)

    columns = data.y.shape[1] if data.y.ndim == 2 else None
    if data.task == "multiclass" and data.classes is not None:
        columns = len(data.classes)
    features = _features(data.X if X is None else X, kernel)
    return DecisionFunction(
        features, data.y, columns=columns, name=name, beside=beside,
        locate=lambda points: _features(points, kernel),
    )  # fmt: skip


def gram(f: DecisionFunction) -> Gram:
    """The inner products of f's rows, and of any further points at which it was asked."""
    rows = len(f.y) + sum(_shape(points)[0] for points in f.point_sets)
    return Gram(lambda: f.features[np.arange(rows) % len(f.y)])


def serve(statement: Statement) -> bool:
    """Whether stand-ins spare work here, and the statement has no use for true features."""
    unseen = [f.space is None for f in statement.functions]
    linear = [f.training.space.kernel == Linear() for f in statement.functions]
    return any(unseen) and all(map(max, unseen, linear))


def for_display(statement: Statement) -> Callable[[], DecisionFunction]:
    """What makes the cheapest f with which a statement reads as it does with the true one."""
    training = statement.training
    if not serve(statement):
        return training.decision_function
    return lambda: function(training.labelled.data, statement.form.kernel)
