"""Reading a fitted scikit-learn model as a formulation with a candidate solution."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from svmforms.arrays import Array, Matrix, column_moments, dense, take
from svmforms.data import read_labels, read_matrix, read_numbers, read_queries, read_weights
from svmforms.display import listed
from svmforms.formulations.base import Formulation
from svmforms.formulations.c_svc import CSVC
from svmforms.formulations.epsilon_svr import EpsilonSVR
from svmforms.formulations.hard_margin import HardMargin
from svmforms.formulations.nu_svc import NuSVC
from svmforms.formulations.penalized import PenalizedSVC
from svmforms.internals.of_sklearn import fitted_gamma
from svmforms.kernels import RBF, Kernel, Linear, Polynomial, Precomputed, Sigmoid, as_kernel


class Machine(NamedTuple):
    """One two-class machine, or a regression: its problem, and its answer in that problem's units.

    ``candidate`` holds the arguments of ``Formulation.check``. In a multiclass model, ``key`` is
    the pair of classes, or the one class that stands against the rest.
    """

    key: Any
    form: Formulation
    X: Matrix
    y: Array
    weights: Array
    candidate: dict[str, Any]
    notes: tuple[str, ...] = ()


def unwrapped(model: Any, X: Any, y: Any) -> tuple[Any, Any]:
    """The fitted SVM at the end of pipelines and searches, and X as it arrives there."""
    from sklearn import svm
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import check_is_fitted

    if isinstance(model, Pipeline):
        check_is_fitted(model)
        return unwrapped(model[-1], _transformed(model[:-1], X, y) if len(model) > 1 else X, y)
    if hasattr(model, "best_estimator_"):
        return unwrapped(model.best_estimator_, X, y)
    if not isinstance(model, svm.SVC | svm.NuSVC | svm.SVR | svm.LinearSVC):
        raise TypeError(
            f"audit takes a fitted scikit-learn SVC, NuSVC, SVR or LinearSVC, alone or at the end "
            f"of a pipeline or a refitted search, but it was given a {type(model).__name__}. For "
            f"any other w, b or α, use the formulation's check."
        )
    check_is_fitted(model)
    return model, X


def _transformed(steps: Any, X: Any, y: Any) -> Any:
    """What the steps gave the model in training, which a copy of them shows to be ``transform``."""
    from sklearn.base import clone

    copy = clone(steps)
    trained_on, later = copy.fit_transform(X, y), copy.transform(X)
    trained_on, later = read_matrix(trained_on), read_matrix(later)
    if abs(trained_on - later).max() > 1e-5 * abs(later).max():
        raise ValueError(
            "This pipeline's steps give other features in fit_transform than in transform, as "
            "TargetEncoder does, so the model's training data are lost. Call fit_transform "
            "yourself, fit the model on the result, and audit it on that."
        )
    return steps.transform(X)


def machines(model: Any, X: Any, y: Any, sample_weight: Any) -> Iterator[Machine]:
    """What the model was asked to solve on these data, and what it found."""
    from sklearn import svm

    names = getattr(model, "feature_names_in_", None)
    n = model.n_features_in_ if isinstance(model, svm.LinearSVC) else model.shape_fit_[-1]
    X = read_queries(X, n, None if names is None else tuple(names))
    weights = read_weights(sample_weight, X.shape[0])
    if isinstance(model, svm.SVR):
        form = EpsilonSVR(model.C, model.epsilon, kernel=_kernel(model))
        beta = np.zeros(len(weights))
        beta[_support(model, X, weights)] = dense(model.dual_coef_)[0]
        alphas = {"alpha_star": np.maximum(beta, 0), "alpha": np.maximum(-beta, 0)}
        y = read_numbers(y, "y", len(weights))
        yield Machine(
            None,
            form,
            X,
            y,
            weights,
            alphas | {"b": model.intercept_[0]},
            _misnumbered(model, weights),
        )
        return
    labels = read_labels(y, len(weights))
    unknown = np.unique(labels[~np.isin(labels, model.classes_)]).tolist()
    if unknown:
        raise ValueError(
            f"y has labels that the model never saw ({listed(unknown)}). Pass its training data."
        )
    read = _liblinear if isinstance(model, svm.LinearSVC) else _libsvm
    yield from read(model, X, labels, weights)


def _kernel(model: Any) -> Kernel:
    if callable(model.kernel):
        return as_kernel(model.kernel)
    gamma = fitted_gamma(model)
    kernels = {
        "linear": Linear,
        "precomputed": Precomputed,
        "rbf": lambda: RBF(gamma),
        "poly": lambda: Polynomial(model.degree, gamma, model.coef0),
        "sigmoid": lambda: Sigmoid(gamma, model.coef0),
    }
    return kernels[model.kernel]()  # type: ignore[operator]


def _support(model: Any, X: Matrix, weights: Array) -> Array:
    """The rows of X that the model predicts from."""
    if X.shape[0] != model.shape_fit_[0]:
        raise ValueError(
            f"The model was fitted on {model.shape_fit_[0]} rows, and X has {X.shape[0]}. "
            f"Optimality is a matter of the training data, so pass those."
        )
    if callable(model.kernel) or model.kernel == "precomputed":
        return model.support_
    vectors, kept = dense(model.support_vectors_), np.flatnonzero(weights)
    # LIBSVM numbers the rows after it has dropped those of weight zero.
    renumbered = [kept[model.support_]] if model.support_.max(initial=0) < len(kept) else []
    for rows in [*renumbered, model.support_]:
        # A pipeline's fit_transform and transform may round differently.
        if np.allclose(dense(take(X, rows)), vectors, 1e-6, 1e-6 * column_moments(X)[1]):
            return rows
    raise ValueError(
        "The model's support vectors are not the rows of X that it names. Pass the data that it "
        "was fitted on, in the same order, with the same preprocessing and sample_weight."
    )


def _misnumbered(model: Any, weights: Array) -> tuple[str, ...]:
    """A note, if the model predicts from other rows than its support vectors."""
    if weights.all() or not (callable(model.kernel) or model.kernel == "precomputed"):
        return ()
    return (
        "With a precomputed or callable kernel, weights of zero make scikit-learn predict from "
        "the wrong rows. Drop those rows before fitting.",
    )


def _libsvm(model: Any, X: Matrix, labels: Array, given: Array) -> Iterator[Machine]:
    classes, nu = model.classes_, getattr(model, "nu", 0.0)
    weights = given * model.class_weight_[np.searchsorted(classes, labels)]
    form = NuSVC(nu) if nu else HardMargin() if np.isinf(model.C) else CSVC(model.C)
    form = form.with_params(kernel=_kernel(model))
    support, coef = _support(model, X, given), dense(model.dual_coef_)
    owner, notes = np.repeat(np.arange(len(classes)), model.n_support_), []
    if len(classes) == 2:  # the sign tells, also where support vectors aren't grouped by class
        owner = (coef[0] > 0).astype(int)
    if nu and np.ptp(model.class_weight_) > 0:
        notes.append(
            "scikit-learn's NuSVC accepts class_weight and does not use it. Pass the same weights "
            "as sample_weight, which it does use."
        )
    notes += _misnumbered(model, given)
    if not _misnumbered(model, given) and (labels[support] != classes[owner]).any():
        raise ValueError("y is not the labels that the model was fitted on. Pass those, in order.")
    if len(model.intercept_) != len(classes) * (len(classes) - 1) // 2:
        raise ValueError("Some class has no row of positive weight. Fit again without its rows.")
    for b, (i, j) in zip(model.intercept_, combinations(range(len(classes)), 2), strict=True):
        alpha = np.zeros(len(labels))
        alpha[support[owner == i]] = np.abs(coef[j - 1, owner == i])
        alpha[support[owner == j]] = np.abs(coef[i, owner == j])
        # A pair's first class is the positive one, except in a model of two classes.
        b = b if len(classes) == 2 else -b
        rho = nu / alpha.sum() if nu else 1.0  # LIBSVM divides ν-SVC's solution by ρ
        pair = weights * np.isin(labels, classes[[i, j]])
        candidate = {"alpha": rho * alpha, "b": rho * b}
        yield Machine(tuple(classes[[i, j]].tolist()), form, X, labels, pair, candidate, (*notes,))


def _liblinear(model: Any, X: Matrix, labels: Array, given: Array) -> Iterator[Machine]:
    from sklearn.utils.class_weight import compute_class_weight

    if model.penalty != "l2" or model.multi_class != "ovr":
        raise ValueError(
            "audit knows LinearSVC with penalty='l2' and multi_class='ovr'. For an ℓ₁ penalty "
            "with a certificate, fit SparseSVC; for several classes, OneVsOne or OneVsRest."
        )
    classes, coef = model.classes_, dense(model.coef_)
    by_class = compute_class_weight(
        model.class_weight, classes=classes, y=labels, sample_weight=given
    )
    weights = given * by_class[np.searchsorted(classes, labels)]
    form = CSVC(model.C) if model.loss == "hinge" else PenalizedSVC(model.loss, 1 / model.C)
    intercepts = np.broadcast_to(model.intercept_, len(coef))
    if len(classes) == 2:
        yield Machine(None, form, X, labels, weights, {"w": coef[0], "b": intercepts[0]})
        return
    for label, w, b in zip(classes.tolist(), coef, intercepts, strict=True):
        own = labels == label  # LIBLINEAR gives the rest no class weights
        yield Machine(label, form, X, own, np.where(own, weights, given), {"w": w, "b": b})
