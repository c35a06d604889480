"""Checking somebody's own candidate against a statement that has no lowering."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import KKTReport, Residual, relative_gap
from svmforms.certificate.report import DUAL
from svmforms.data import read_numbers
from svmforms.errors import require
from svmforms.formulations.general.attempts import optimum
from svmforms.formulations.general.stated import Stated
from svmforms.statement.training import Training


def check_stated(
    form: Any, training: Training, w: Any, b: Any, multipliers: Mapping[str, Any], tol: float
) -> KKTReport:
    """The KKT report for (w, b), or some multipliers, or both."""
    require("tol", tol)
    stated = Stated.of(form, training)
    given = {name: value for name, value in multipliers.items() if value is not None}
    if w is None and not given:
        names = list(stated.standard.rows)
        raise ValueError(f"Pass a candidate: w and b, or multipliers from {names}, or both.")
    variables = _read_function(stated, w, b)
    read = {name: _read_multiplier(stated, name, value) for name, value in given.items()}
    with np.errstate(all="ignore"):
        reading = optimum(stated).completed(variables, {k: v for k, (v, _) in read.items()})
        residuals = reading.residuals() + tuple(r for _, r in read.values() if r is not None)
    # An optimal w satisfies the conditions with any optimal multipliers, and the other way round.
    notes = [] if given else ["No multipliers were given, so optimal ones stand in for them."]
    notes += ["w was not given, so an optimal one stands in for it."] if w is None else []
    notes.append("Whatever else was not given takes its best value for this candidate.")
    gap = relative_gap(*reading.objectives) if reading.verdict.proved else None
    return KKTReport(residuals, gap, tol, tuple(notes))


def _entries(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    """The entries by columns, checked against the shape that they should have."""
    if np.size(value) != np.prod(shape) or (len(shape) == 2 and np.shape(value) != shape):
        raise ValueError(f"{name} must have the shape {shape}, but it has {np.shape(value)}.")
    return read_numbers(np.ravel(value, order="F"), name, np.size(value))


def _read_function(stated: Stated, w: Any, b: Any) -> dict[str, Array]:
    function = stated.functions[0]
    if w is not None and not function.features.kernel.explicit:
        raise ValueError(
            f"With {function.features.kernel!r} the features are not explicit. Pass alpha, not w."
        )
    given = zip((w, b), function.f.unknowns, strict=True)
    return {v.name(): _entries(value, v.name(), v.shape) for value, v in given if value is not None}


def _read_multiplier(stated: Stated, name: str, value: Any) -> tuple[Array, Residual | None]:
    """The multiplier's entries, and how far it is from zero on the rows without weight."""
    linear = [
        key for key, rows in stated.standard.rows.items() if rows[0] < stated.linked.cones.linear
    ]
    if name not in linear:
        raise ValueError(
            f"{type(stated.form).__name__} has no equation or inequality named {name!r}. Pass "
            f"multipliers={{name: values}} with names from {linear}."
        )
    training, shape = stated.training, stated.standard.statement.constraints[name].shape
    if training.data is training.given or stated.owners[0][stated.standard.rows[name]].min() < 0:
        return _entries(value, name, shape), None
    table = _entries(value, name, (training.given.N, *shape[1:])).reshape(-1, training.given.N)
    stray = np.abs(table).max(axis=0) * (training.given.weights == 0) / (np.abs(table).max() or 1.0)
    formula = f"{name} = 0 where the weight is 0"
    return table[:, training.rows].ravel(), Residual(DUAL, formula, stray, "rows")
