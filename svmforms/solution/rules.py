"""What a formulation's own prediction rule is given, and the checks on what it returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmforms.arrays import Array, Matrix, Named, as_objects, frozen
from svmforms.data import Data, Extras, read_queries, require_aligned
from svmforms.predictors import Predictor
from svmforms.solution.labels import abstains, levelled


class Further(NamedTuple):
    """A function of ``f.another``. Unless it is ``on_X``, it takes features of its own."""

    predictor: Predictor
    n: int
    norm: float = np.nan
    on_X: bool = False
    objects: bool = False

    def __call__(self, X: Any) -> Array:
        return self.predictor(as_objects(X) if self.objects else read_queries(X, self.n, None))


@dataclass(frozen=True, eq=False)
class NewRows:
    """The rows to be predicted: their X, their ``extra`` arrays, and the training's ``classes``."""

    X: Matrix
    extra: Extras
    classes: Array | None

    @classmethod
    def of(cls, solution: Any, X: Any, extra: Mapping[str, Any]) -> NewRows:
        """What was passed to ``predict``. A single value stands for that value in every row."""
        data, points = solution.data, solution.data.queries(X, solution.n_features)
        if unknown := sorted(extra.keys() - data.extra.keys()):
            raise TypeError(
                f"{unknown} is not an option here, nor one of the extra arrays that were passed to "
                f"solve, which are {list(data.extra)}."
            )
        for name, values in extra.items():
            require_aligned(X, values, name)
        N = points.shape[0]
        spread = {name: np.full(N, v) if np.isscalar(v) else v for name, v in extra.items()}
        return cls(points, Extras.of(spread, N), data.classes)

    @classmethod
    def among(cls, data: Data) -> NewRows:
        """The rows of checked data."""
        return cls(data.X, data.extra, data.classes)

    @property
    def N(self) -> int:
        """The number of rows."""
        return self.X.shape[0]


class TrainedFunction:
    """A statement's f after the solve, in NumPy, on new rows.

    Attributes
    ----------
    variables
        The statement's variables by name, as in ``Solution.variables``.
    """

    def __init__(self, solution: Any, X: Matrix, name: str = "") -> None:
        self._others: dict[str, TrainedFunction] = {}
        self._solution, self._X, self._name = solution, X, name
        self.variables, self._suffix = solution.variables, name and f"_{name}"

    @cached_property
    def values(self) -> Array:
        """f(x) for each row."""
        solution, X = self._solution, self._X
        if self._name:
            return solution.further(self._name)(X)
        f = solution.predictor(X)
        if solution.data.task == "unlabelled":
            f = f - solution.formulation.threshold(solution.predictor.kernel, X)
        return levelled(f, solution.tie)

    def at(self, points: Any) -> Array:
        """f at other points than the new rows."""
        solution = self._solution
        points = points if self._name else solution.data.queries(points, solution.n_features)
        return TrainedFunction(solution, points, self._name).values

    @property
    def w(self) -> Array:
        """The weights, where the features are explicit."""
        return self.variables[f"w{self._suffix}"]

    @property
    def b(self) -> Any:
        """The intercept."""
        return self.variables[f"b{self._suffix}"]

    @property
    def norm(self) -> float:
        """‖w‖."""
        return self._solution.further(self._name).norm if self._name else self._solution.norm

    @property
    def trained_on(self) -> Data:
        """The data that the statement saw. Its X is None if the solution has not kept that."""
        data = self._solution.data
        return data.subset(np.flatnonzero(data.weights))

    def another(self, name: str, X: Any = None) -> TrainedFunction:
        """The function that the statement made by this name. One on other features needs them."""
        if X is not None:
            return TrainedFunction(self._solution, X, name)
        if not self._solution.further(name).on_X:
            raise ValueError(
                f"The function {name!r} was trained on features of its own. Pass those of the new "
                f"rows, as in f.another({name!r}, data.extra[...])."
            )
        return self._others.setdefault(name, TrainedFunction(self._solution, self._X, name))


def no_rule(form: Any, missing: str) -> str:
    """Why a model with more than f can't predict."""
    return (
        f"{type(form).__name__} trains f together with {missing}, so f alone can't predict. Say "
        f"how they do in state_score(self, data, f) or state_prediction(self, data, f)."
    )


def applied(solution: Any, given: Data) -> Any:
    """The solution with the formulation's own rule applied to the rows that it was ``given``."""
    rows, variables = NewRows.among(given), Named({**solution.variables, "f": solution.fitted})
    solution = replace(solution, variables=variables)
    f = TrainedFunction(solution, rows.X)
    f.values = solution.fitted
    fitted, predicted = scores(solution, rows, f), predictions(solution, rows, f)
    categories = solution.categories
    cuts = given.task == "regression" and solution.formulation.states_prediction
    if cuts and predicted.shape == (given.N,) and np.isin(predicted, given.y).all():
        wrong = predicted != given.y
        categories = replace(categories, misclassified=np.flatnonzero(wrong), task="ranks")
    elif given.classes is not None:
        wrong = (predicted != given.y) & ~abstains(given, predicted)
        categories = replace(categories, misclassified=np.flatnonzero(wrong))
    return replace(solution, fitted=fitted, predicted=frozen(predicted), categories=categories)


def scores(solution: Any, rows: NewRows, f: TrainedFunction | None = None) -> Array:
    """The formulation's ``state_score`` at these rows."""
    form, data = solution.formulation, solution.data
    found = form.state_score(rows, f or TrainedFunction(solution, rows.X))
    if not form.states_rule:
        return found
    found = _checked(found, rows, "state_score")
    several = data.task == "multiclass"
    if data.task != "regression" and found.shape[1:] != ((len(data.classes),) if several else ()):
        wanted = "a column for each class" if several else "one number for each row"
        raise ValueError(f"state_score must give {wanted}, but its shape is {found.shape}.")
    return found


def predictions(solution: Any, rows: NewRows, f: TrainedFunction | None = None) -> Array:
    """The formulation's ``state_prediction`` at these rows, in the terms of the statement's y."""
    form, data = solution.formulation, solution.data
    found = form.state_prediction(rows, f or TrainedFunction(solution, rows.X))
    if not form.states_rule:
        return found
    if data.task == "regression":
        return _checked(found, rows, "state_prediction")
    several = data.task == "multiclass"
    codes = range(-1, len(data.classes) if several else 2)
    if (
        np.asarray(found).dtype == bool
        or np.shape(found) != (rows.N,)
        or not np.isin(found, codes).all()
    ):
        wanted = "an index into data.classes, or −1" if several else "+1 or −1, or 0"
        raise ValueError(
            f"{type(form).__name__}.state_prediction must give each row {wanted} to abstain, but "
            f"it gave {found!r:.60}."
        )
    return np.asarray(found, np.intp)


def _checked(values: Any, rows: NewRows, rule: str) -> Array:
    found = np.asarray(values, float)
    if found.shape[:1] != (rows.N,) or np.isnan(found).any():
        raise ValueError(
            f"{rule} must give numbers for each of the {rows.N} rows, but it gave {found!r:.60}."
        )
    return found
