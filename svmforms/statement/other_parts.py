"""Whether a statement trains more than f, so that f alone may not be what predicts."""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array, entry_rows
from svmforms.problems.elimination import Elimination
from svmforms.statement.admission import Statement
from svmforms.statement.standard_form import StandardForm


def slack_values(standard: StandardForm, statement: Statement) -> list[Array]:
    """The columns of each further function that is a slack, as its values' price shows."""
    own = statement.training.own
    spans = [standard.span(g.variable.name()) for g in statement.functions[1:]]
    return [span for span in spans if (standard.program.q[own(span)] > 0).all()]


def missing_from_f(
    elimination: Elimination, standard: StandardForm, statement: Statement, shared: Array
) -> str | None:
    """A function or a variable that the model has besides f, at the saddle's ``shared`` values."""
    R, f = elimination.saddle.R, statement.functions[0]
    if len(shared) == standard.unknowns and not statement.functions[1:]:
        return None

    def change(columns: Array | slice) -> Array:
        """How each row moves as these variables rise together."""
        step = np.zeros(R.shape[1])
        step[columns] = 1
        return R @ step

    first = slice(statement.training.data.N)  # f, or its first column
    along, slacks = change(first), [span[0] for span in slack_values(standard, statement)]
    losses = (along != 0) & (
        elimination.saddle.lengths <= len(statement.functions) * 2 * f.b.size + 2
    )
    for g in statement.functions[1:]:
        span = standard.span(g.variable.name())
        moved = change(span[first]) * (span[0] not in slacks)
        added, taken = ((sign * moved * along > 0)[losses].any() for sign in (1, -1))
        # One that works both ways is a slack. In regression, one that is not added to f is fitted
        # by itself, as a quantile is. For classes that is a rival of f.
        if not (added and taken) and (
            added or (moved.any() and statement.form.task != "regression")
        ):
            return f"the function {g.name!r}"
    rows = entry_rows(R)
    at = np.flatnonzero(losses[rows] & (R.indices >= standard.unknowns))
    columns, ratios, slopes = R.indices[at], R.data[at] / along[rows[at]], along[rows[at]]

    def extent(values: Array) -> tuple[Array, Array]:
        low, high = np.full(R.shape[1], np.inf), np.full(R.shape[1], -np.inf)
        np.minimum.at(low, columns, values)
        np.maximum.at(high, columns, values)
        return low, high

    # An intercept or a threshold moves f's kinks all one way, where a margin's level parts them.
    (least, most), (falling, rising) = extent(ratios), extent(slopes)
    counts = np.bincount(columns, minlength=R.shape[1])
    both_sides = (falling < 0) & (rising > 0) | (counts == losses.sum())
    shifts = np.isclose(least, most, 1e-12, 0) & both_sides & (counts > 0) & (shared != 0)
    for name in statement.named:
        if np.isin(standard.span(name), elimination.shared[shifts]).any():
            return f"the variable {name!r}"
    return None
