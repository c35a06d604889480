"""``Solution``: what it holds, and what can be asked of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from svmforms import rational
from svmforms.arrays import Array, Matrix, Named, frozen
from svmforms.certificate import Categories, KKTReport, Residual, relative_gap
from svmforms.certificate.report import DEFAULT_TOL
from svmforms.data import Data
from svmforms.data.dataset import KEPT_ENTRIES
from svmforms.display import Table, Tabular
from svmforms.errors import require
from svmforms.predictors import LongExpansion, Predictor
from svmforms.route import Route
from svmforms.solution import rules
from svmforms.solution.labels import as_labels
from svmforms.solution.rules import Further, NewRows, no_rule
from svmforms.solution.views import point_frame, summary

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Tabular):
    """f(x) = Σ dual_coefᵢ K(xᵢ, x) + b, with the proof that it is optimal.

    Arrays are read-only, in the formulation's own units, and have one entry for each row as passed.

    Attributes
    ----------
    formulation
        What was solved.
    b, b_interval
        The intercept, and every value that is as good. ``b`` is the midpoint.
    dual_coef, slack, fitted
        Each point's coefficient in f, by how much it violates the margin or the tube, and the
        ``decision_function`` there.
    variables, multipliers
        Everything that the statement names.
    categories
        The points by their place relative to the margin.
    level, norm
        The value of y·f on the margin (1, M or ρ; the tube's half-width in regression), and ‖w‖.
    primal_objective, dual_objective
        The objectives at feasible points, between which the optimum lies if ``proved``.
    proved
        Whether those bounds allow for all rounding. Some cones and approximated atoms fall short
        of that, and then the objectives and ``gap`` are estimates.
    certified
        Whether the proved ``gap``, or else every KKT residual, is within the tolerance asked for.
    route
        What ran.
    data
        The labels, weights and column names. For X itself see ``X``.
    functions
        For each further decision function, its predictor, its number of input columns and more.
    notes
        What to bear in mind when reading this result.
    missing
        What else the model has besides f, if it has no rule to say how they predict together. Then
        ``predict`` refuses.
    tie
        A value of f that is nearer than this to the boundary is taken to be on it.
    at_points, at_coef
        If the statement uses ``f.at``: those points, and the coefficient in f of each.
    predicted
        If the formulation has a rule of its own: its ``state_prediction`` at each row.
    """

    formulation: Any
    predictor: Predictor
    b: Any  # a float, or an array with one for each class
    b_interval: tuple[Any, Any]
    dual_coef: Array
    slack: Array
    fitted: Array
    variables: Named
    multipliers: Named
    categories: Categories
    level: float
    norm: float
    primal_objective: float
    dual_objective: float
    certified: bool
    route: Route
    residuals: tuple[Residual, ...]
    data: Data
    n_features: int
    proved: bool = True
    functions: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    missing: str | None = None
    tie: float = 0.0
    at_points: Matrix | None = None
    at_coef: Array | None = None
    predicted: Array | None = None

    def __post_init__(self) -> None:
        for name in ("dual_coef", "slack", "fitted"):
            object.__setattr__(self, name, frozen(getattr(self, name)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, part.name) for part in fields(self))

    @property
    def w(self) -> Array:
        """The weights, where the features are explicit."""
        if "w" not in self.variables:
            raise AttributeError(
                f"With {self.predictor.kernel!r}, w lies in a feature space that is not explicit. "
                f"Use dual_coef, decision_function or norm, or pass the features as a FeatureMap."
            )
        return self.variables["w"]

    @property
    def alpha(self) -> Array:
        """The multipliers of the margin constraints; in regression, of f − y ≤ ε + l."""
        return self._multiplier("alpha")

    @property
    def alpha_star(self) -> Array:
        """In regression, the multipliers of y − f ≤ ε + u."""
        return self._multiplier("alpha_star")

    def _multiplier(self, name: str) -> Array:
        if name not in self.multipliers:
            raise AttributeError(
                f"{type(self.formulation).__name__} has no multiplier named {name!r}. "
                f"Its multipliers are {list(self.multipliers)}."
            )
        return self.multipliers[name]

    @property
    def support(self) -> Array:
        """The rows with a non-zero multiplier."""
        return np.flatnonzero(self.dual_coef.reshape(self.data.N, -1).any(axis=1))

    @property
    def margin_width(self) -> float:
        """The full width 2·level/‖w‖ of the margin, or what the formulation has in its place."""
        return self.formulation.width(self)[1]

    @property
    def gap(self) -> float:
        """The distance between the two objectives, over the larger of their magnitudes."""
        return relative_gap(self.primal_objective, self.dual_objective)

    @property
    def classes(self) -> Array | None:
        """The two labels in order. The second is +1."""
        return self.data.classes

    @property
    def X(self) -> Matrix:
        """The training points, of which a copy is kept unless they are very many."""
        if self.data.X is None:
            raise AttributeError(
                f"A Solution keeps X only up to {KEPT_ENTRIES:,} entries. Pass X yourself."
            )
        return self.data.X

    def kkt(self, tol: float = DEFAULT_TOL) -> KKTReport:
        """The KKT conditions one by one, each judged at the relative tolerance ``tol``."""
        require("tol", tol)
        return KKTReport(self.residuals, self.gap if self.proved else None, tol)

    def exact(self) -> rational.ExactSolution:
        """w, b and α as fractions, with the KKT conditions verified in exact arithmetic.

        Raises
        ------
        NotRationalError
            If the problem is large or its answer is irrational. The message says which.
        """
        return rational.exact(self)

    @property
    def is_expansion(self) -> bool:
        """Whether the score is f, which the rows' ``dual_coef`` and b, or else w and b, give."""
        plain = self.at_coef is None and not self.formulation.states_rule
        return plain and not isinstance(self.predictor, LongExpansion)

    def further(self, name: str) -> Further:
        """The function that was made by ``f.another(name)``."""
        if name not in self.functions:
            raise ValueError(f"No further function is named {name!r}: {list(self.functions)}.")
        return Further(*self.functions[name])

    @property
    def f(self) -> Array:
        """f at each row. That is ``fitted``, unless the formulation has a score of its own."""
        return self.variables.get("f", self.fitted)

    def decision_function(self, X: Any, name: str | None = None, **extra: Any) -> Array:
        """The score for each row of X: f(x), or else the formulation's ``state_score``.

        With a ``name`` it is the function that was made by ``f.another(name)``. ``extra`` holds the
        new rows' extra arrays, if the score reads any.
        """
        if name is not None:
            return self.further(name)(X)
        return self.scores(NewRows.of(self, X, extra))

    def predict(self, X: Any, **extra: Any) -> Array:
        """The label for each row, where a score of 0 gives the second class; or the score itself.

        Without labels it is +1 inside the boundary and −1 outside. A formulation's own
        ``state_prediction`` comes before all that, and gives None where it abstains.
        """
        return self.labels(NewRows.of(self, X, extra))

    def scores(self, rows: NewRows) -> Array:
        """``decision_function`` for checked rows."""
        return rules.scores(self, rows)

    def labels(self, rows: NewRows) -> Array:
        """``predict`` for checked rows."""
        self.require_whole_score()
        return as_labels(self.data, rules.predictions(self, rows))

    def require_whole_score(self) -> None:
        """Raise if f is not all of the model, and the formulation does not say how to predict."""
        if self.missing:
            raise ValueError(no_rule(self.formulation, self.missing))

    def to_frame(self) -> pd.DataFrame:
        """A table with one row for each training point."""
        return point_frame(self)

    def _table(self) -> Table:
        return summary(self)
