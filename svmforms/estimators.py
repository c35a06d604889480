"""Any formulation as a scikit-learn estimator."""

from __future__ import annotations

from dataclasses import fields, is_dataclass
from functools import partialmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from svmforms.analysis.scoring import Fitted, as_scikit_learn, read_scorers, usual_scoring
from svmforms.arrays import Array, Matrix, holds_objects
from svmforms.data import read_labels, read_weights, require_aligned
from svmforms.errors import NON_NEGATIVE, require
from svmforms.formulations.base import Formulation
from svmforms.formulations.c_svc import CSVC
from svmforms.formulations.epsilon_svr import EpsilonSVR
from svmforms.formulations.tasks import MultiRegression
from svmforms.internals.of_sklearn import keep_requests
from svmforms.kernels import RBF
from svmforms.multiclass import MulticlassSolution, OneVsOne, Scheme
from svmforms.multiclass.base import inner_formulation
from svmforms.solution.rules import NewRows

__all__ = ["SVMClassifier", "SVMRegressor"]

NESTED = "formulation__"


class _SVM(BaseEstimator):
    """What the classifier and the regressor share."""

    _default: ClassVar[Formulation]
    _tasks: ClassVar[tuple[str, ...]]
    formulation: Any
    solver: str | None
    tol: float
    solution_: Any

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # scikit-learn has just written ones that take only the names in the signature.
        for method in ("fit", "predict", "decision_function", "score"):
            if hasattr(cls, method):
                setattr(cls, f"set_{method}_request", partialmethod(_SVM._request, method))

    @property
    def _form(self) -> Any:
        return self._default if self.formulation is None else self.formulation

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, with ``formulation__C``, ``formulation__kernel__gamma`` and the like."""
        params = super().get_params(deep)
        return params | _nested(inner_formulation(self._form), NESTED) if deep else params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A formulation is immutable, so a change within it replaces it."""
        super().set_params(**{k: v for k, v in params.items() if not k.startswith(NESTED)})
        changes = {k.removeprefix(NESTED): v for k, v in params.items() if k.startswith(NESTED)}
        if changes:
            self.formulation = self._form.with_params(**changes)
        return self

    def _request(self, method: str, /, **requests: bool | str | None) -> Self:
        """Ask meta-estimators for ``sample_weight`` or any extra array, as in ``cost=True``."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled. "
                "Call sklearn.set_config(enable_metadata_routing=True) first."
            )
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            getattr(routing, method).add_request(param=name, alias=alias)
        keep_requests(self, routing)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        form = self._form
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = hasattr(form, "kernel") and form.kernel.precomputed
        tags.target_tags.multi_output = isinstance(form, MultiRegression)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "solution_")

    @property
    def coef_(self) -> Array:
        """w, where the features are explicit; for a classifier, a row for each binary problem."""
        return self._each(lambda solution: solution.w)

    @property
    def intercept_(self) -> Array:
        """b, for each binary problem."""
        return np.atleast_1d(self._each(lambda solution: solution.b))

    @property
    def support_(self) -> Array:
        """The rows that are support vectors."""
        check_is_fitted(self)
        return self.solution_.support

    def _each(self, read: Any) -> Array:
        check_is_fitted(self)
        solution = self.solution_
        if isinstance(solution, MulticlassSolution):
            return np.array([read(part) for part in solution.parts])
        values = np.array(read(solution))
        if solution.data.task == "multiclass":  # a column for each class
            return as_scikit_learn(np.atleast_2d(values)).T.reshape(-1, *values.shape[:-1])
        return values[None] if solution.data.task == "classification" else values.T

    def _checked(self, X: Any, y: Any) -> tuple[Any, Array]:
        """X and y by scikit-learn's rules. A DataFrame stays one, so the solution has its names."""
        form, task = self._form, self._default.task
        if not (isinstance(form, Formulation | Scheme) and form.task in self._tasks):
            raise TypeError(
                f"{type(self).__name__} needs a {task} formulation, such as {self._default!r}, "
                f"but it was given {form!r}."
            )
        if hasattr(self, "solution_"):  # a fit that fails must not leave the last one behind
            del self.solution_
        if y is None and getattr(form, "needs_y", True):
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        points = self._points(X, reset=True)
        as_it_is = y is None or isinstance(form, MultiRegression)
        if not (as_it_is or (type(y) is np.ndarray and y.ndim == 1)):
            y = y if isinstance(y, list | tuple) and np.ndim(y) == 1 else column_or_1d(y, warn=True)
        return X if hasattr(X, "iloc") else points, y

    def _points(self, X: Any, reset: bool = False) -> Matrix:
        objects = self._form.kernel.takes_objects
        if objects and (holds_objects(X) if reset else self.solution_.data.objects):
            return X
        clean = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind == "f"
        # Values are left to svmforms' own check, whose message names the rows and columns.
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=clean,
            accept_sparse="csr",
            ensure_all_finite=False,
        )

    def _rows(self, X: Any, extra: dict[str, Any]) -> NewRows:
        check_is_fitted(self)
        self.solution_.require_whole_score()
        for name, values in extra.items():
            require_aligned(X, values, name)
        return NewRows.of(self.solution_, self._points(X), extra)

    def predict(self, X: Any, **extra: Any) -> Array:
        """The prediction for each row of X, with their ``extra`` arrays if the rule reads any."""
        rows = self._rows(X, extra)
        return self.solution_.labels(rows)

    def score(self, X: Any, y: Any, sample_weight: Any = None, **extra: Any) -> float:
        """Accuracy, R² or the formulation's own ``scoring``. An abstention counts as an error."""
        rows = self._rows(X, extra)
        solution, form = self.solution_, inner_formulation(self._form)
        if form.scoring is None and not (form.states_prediction and solution.classes is not None):
            metric = r2_score if solution.classes is None else accuracy_score
            return float(metric(y, solution.labels(rows), sample_weight=sample_weight))
        (scorer,) = read_scorers(usual_scoring(form)).values()
        y = y if solution.classes is None else read_labels(y, rows.N)
        return Fitted(solution.data, lambda: solution, rows).score(scorer, y, sample_weight)


class SVMClassifier(ClassifierMixin, _SVM):
    """A classification formulation as a scikit-learn classifier.

    Parameters
    ----------
    formulation
        By default ``CSVC(kernel=RBF())``. More than two classes are solved by ``OneVsOne``, unless
        the formulation is wrapped in ``OneVsRest``.
    class_weight
        A factor on the weights of each class: a dict, or ``"balanced"`` for equal totals.
    solver, tol
        As in ``Formulation.solve``.
    n_jobs
        The number of joblib workers for the binary problems of more than two classes.

    Attributes
    ----------
    solution_
        The certified ``Solution``, or with more than two classes the ``MulticlassSolution``.
    classes_
        The labels that have a positive weight, in order.
    """

    _default = CSVC(kernel=RBF())
    _tasks = ("classification", "multiclass")
    score = _SVM.score

    def __init__(
        self,
        formulation: Formulation | Scheme | None = None,
        *,
        class_weight: dict[Any, float] | str | None = None,
        solver: str | None = None,
        tol: float = 1e-8,
        n_jobs: int | None = None,
    ) -> None:
        self.formulation = formulation
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **extra: Any) -> Self:
        """Solve. ``extra`` holds the further arrays that the formulation reads."""
        X, y = self._checked(X, y)
        labels = read_labels(y, X.shape[0] if hasattr(X, "shape") else len(X))
        if labels.dtype.kind not in "biuU" and not _whole(labels):
            check_classification_targets(labels)
        weights = self._weights(labels, read_weights(sample_weight, len(labels)))
        options = {"solver": self.solver, "tol": self.tol, **extra}
        form = self._form
        if _at_most_two(labels if weights.all() else labels[weights > 0]):
            form = inner_formulation(form)
        elif form.task == "classification":
            form = OneVsOne(form)
        if isinstance(form, Scheme):
            options["n_jobs"] = self.n_jobs
        self.solution_ = form.solve(X, labels, weights, **options)
        self.classes_ = self.solution_.classes.copy()
        return self

    def _weights(self, labels: Array, weights: Array) -> Array:
        if self.class_weight is None:
            return weights
        classes, codes = np.unique(labels, return_inverse=True)
        if self.class_weight == "balanced":
            totals = np.bincount(codes, weights)
            share = totals.sum() / np.count_nonzero(totals)
            return weights * share / np.where(totals > 0, totals, 1)[codes]
        factors = compute_class_weight(self.class_weight, classes=classes, y=labels)
        for label, factor in zip(classes.tolist(), factors.tolist(), strict=True):
            require(f"class_weight[{label!r}]", factor, NON_NEGATIVE)
        return weights * factors[codes]

    def decision_function(self, X: Any, **extra: Any) -> Array:
        """The score, which is positive for ``classes_[1]``; with more classes, one for each."""
        rows = self._rows(X, extra)
        return as_scikit_learn(self.solution_.scores(rows))


class SVMRegressor(RegressorMixin, _SVM):
    """A regression formulation as a scikit-learn regressor.

    Parameters
    ----------
    formulation
        By default ``EpsilonSVR(kernel=RBF())``, whose C and ε suit targets of about unit size.
    solver, tol
        As in ``Formulation.solve``.

    Attributes
    ----------
    solution_
        The certified ``Solution``.
    """

    _default = EpsilonSVR(kernel=RBF())
    _tasks = ("regression",)
    score = _SVM.score

    def __init__(
        self,
        formulation: Formulation | None = None,
        *,
        solver: str | None = None,
        tol: float = 1e-8,
    ) -> None:
        self.formulation = formulation
        self.solver = solver
        self.tol = tol

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **extra: Any) -> Self:
        """Solve. ``extra`` holds the further arrays that the formulation reads."""
        X, y = self._checked(X, y)
        options = {"solver": self.solver, "tol": self.tol, **extra}
        self.solution_ = self._form.solve(X, y, sample_weight, **options)
        return self


def _nested(value: Any, prefix: str) -> dict[str, Any]:
    """The fields of a dataclass, and theirs in turn, under scikit-learn's names."""
    params: dict[str, Any] = {}
    for field in fields(value) if is_dataclass(value) and not isinstance(value, type) else ():
        inner = getattr(value, field.name)
        params |= {prefix + field.name: inner, **_nested(inner, f"{prefix}{field.name}__")}
    return params


def _whole(labels: Array) -> bool:
    return labels.dtype.kind == "f" and bool(
        (np.isfinite(labels) & (labels == np.rint(labels))).all()
    )


def _at_most_two(labels: Array) -> bool:
    others = labels[labels != labels[:1]]
    return not (others != others[:1]).any()
