"""Audits, against objectives worked out from scikit-learn's own predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, NuSVR

import svmforms as sf
from tests.hard_cases import blobs

X, y = blobs(25, 35)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 60)
THREE = np.array(["a", "b", "c"])[np.digitize(X[:, 0] + X[:, 1] + y, [-1.5, 1])]
KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf"},
    {"kernel": "rbf", "gamma": "auto"},
    {"kernel": "poly", "degree": 2, "coef0": 1.0},
    {"kernel": "poly"},
    {"kernel": lambda A, B: rbf_kernel(A, B, gamma=0.2)},
]


def fitted_audit(model, X, y, weights=None):
    return sf.audit(clone(model).fit(X, y, sample_weight=weights), X, y, weights)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: str(kernel)[11:30])
@pytest.mark.parametrize("model", [SVC(class_weight={1: 3}), NuSVC(), SVR()], ids=repr)
def test_a_tight_fit_is_optimal_and_a_loose_one_is_not(model, kernel):
    tight = fitted_audit(clone(model).set_params(tol=1e-10, **kernel), X, y, WEIGHTS)
    loose = fitted_audit(clone(model).set_params(tol=0.9, **kernel), X, y, WEIGHTS)
    assert tight.gap < 1e-5 and tight.distance < 1e-4 and tight.kkt(1e-4).ok
    assert loose.gap > 1e-3 and not loose.ok and loose.failed == ("complementary slackness",)


def test_the_gap_is_that_of_the_models_own_numbers():
    model = SVC(C=3, gamma=0.4, tol=0.5).fit(X, y)
    coef = model.dual_coef_[0]
    norm2 = coef @ rbf_kernel(model.support_vectors_, gamma=0.4) @ coef
    primal = norm2 / 2 + 3 * np.maximum(1 - y * model.decision_function(X), 0).sum()
    dual = np.abs(coef).sum() - norm2 / 2
    audit = sf.audit(model, X, y)
    assert audit.gap == pytest.approx((primal - dual) / primal, rel=1e-9)
    assert dual < audit.optimum.primal_objective < primal
    assert audit.to_frame()["holds"].tolist() == [True, True, True, False]
    assert "FAILS" in repr(audit) and sf.audit(model, X, y, tol=0.9).ok


def test_an_offset_ruins_single_precision():
    points, labels = 1e4 + np.arange(4.0)[:, None], [-1, -1, 1, 1]
    model = SVC(C=10, kernel="linear").fit(points, labels)
    audit = sf.audit(model, points, labels)
    assert audit.gap > 0.1 and audit.optimum.b == pytest.approx(-20003)
    differs = model.predict(points) != audit.optimum.predict(points)
    assert audit.disagreements.tolist() == np.flatnonzero(differs).tolist()


@pytest.mark.parametrize(
    "model", [SVC(class_weight="balanced", tol=1e-10), NuSVC(tol=1e-10), SVR(tol=1e-10)], ids=repr
)
def test_data_as_users_hold_it(model):
    frame = pd.DataFrame(X, columns=list("abcd"))
    labels = y if isinstance(model, SVR) else pd.Series(np.where(y > 0, "yes", "no"))
    audits = [
        fitted_audit(model, frame, labels),
        fitted_audit(model, sparse.csr_matrix(X), labels),
        fitted_audit(model, X.astype(np.float32), labels),
        fitted_audit(model, X, labels, np.arange(60) % 3),
        fitted_audit(clone(model).set_params(kernel="precomputed"), rbf_kernel(X), labels),
    ]
    assert max(audit.gap for audit in audits) < 1e-5


def test_pipelines_and_searches():
    pipeline = make_pipeline(StandardScaler(), SVC(tol=1e-10))
    search = GridSearchCV(pipeline, {"svc__C": [0.5, 2]}, cv=2).fit(100 * X + 5, y)
    audit = sf.audit(search, 100 * X + 5, y)
    assert audit.gap < 1e-6 and search.best_params_["svc__C"] == audit.formulation.C


@pytest.mark.parametrize("model", [SVC(class_weight={"a": 2}), NuSVC(nu=0.3)], ids=repr)
@pytest.mark.parametrize("points", [X, sparse.csr_matrix(X)], ids=["dense", "sparse"])
def test_each_pair_of_classes(model, points):
    audit = fitted_audit(clone(model).set_params(tol=1e-10), points, THREE, WEIGHTS)
    assert list(audit) == [("a", "b"), ("a", "c"), ("b", "c")]
    assert audit.gap < 1e-5 and audit.distance < 1e-4 and len(audit.to_frame()) == 3
    loose = fitted_audit(clone(model).set_params(tol=0.3), points, THREE, WEIGHTS)
    assert not loose.ok and "complementary slackness" in repr(loose)


def test_nu_svc_ignores_class_weights():
    audit = fitted_audit(NuSVC(class_weight={1: 2}, tol=1e-10), X, y)
    assert audit.gap > 0.01 and "does not use it" in repr(audit)


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_zero_weights_break_a_precomputed_kernel(kind):
    audit = fitted_audit(kind(kernel="precomputed"), rbf_kernel(X), y, np.arange(60) % 3)
    assert audit.gap > 0.01 and "wrong rows" in repr(audit)


def test_linear_svc_penalises_the_intercept():
    # The textbook has w = 1 and b = −2. With b² in the penalty the point at 1 pays instead, so
    # that b = 1 − 3w, and ½w² + ½b² + C(2 − 2w) is least at w = (3 + 2C)/10.
    points, labels = [[1.0], [3.0]], [0, 1]
    model = LinearSVC(C=2, loss="hinge", tol=1e-12, max_iter=10**6, random_state=0)
    audit = fitted_audit(model, points, labels)
    assert (audit.optimum.w[0], audit.optimum.b) == pytest.approx((1, -2))
    assert audit.distance == pytest.approx(np.hypot(0.7 - 1, -1.1 + 2) / np.sqrt(5))
    assert audit.gap == pytest.approx(1 - 0.5 / (0.7**2 / 2 + 2 * 0.6))
    assert audit.own_gap < 1e-9 < 0.1 < audit.gap
    assert "penalises the intercept" in repr(audit)


@pytest.mark.parametrize(
    "settings",
    [{"loss": "hinge"}, {"class_weight": "balanced"}, {"fit_intercept": False}, {"dual": True}],
    ids=str,
)
@pytest.mark.parametrize("labels", [y, THREE], ids=["two", "three"])
def test_linear_svc_solves_its_own_problem_and_not_the_textbooks(settings, labels):
    model = LinearSVC(C=0.5, tol=1e-10, max_iter=10**6, intercept_scaling=2, random_state=0)
    audit = fitted_audit(model.set_params(**settings), sparse.csr_matrix(X + 2), labels, WEIGHTS)
    machines = [audit] if labels is y else [audit[label] for label in audit]
    assert max(machine.own_gap for machine in machines) < 1e-7
    assert audit.gap > 1e-3 and audit.distance > 1e-2


def test_a_weaker_pull_on_the_intercept_ends_nearer():
    far, near = (
        fitted_audit(LinearSVC(intercept_scaling=scaling, tol=1e-10), X + 2, y).distance
        for scaling in (1, 100)
    )
    assert near < far / 100


def test_an_infinite_C_is_the_hard_margin():
    audit = fitted_audit(SVC(C=np.inf, kernel="linear", tol=1e-10), *blobs(distance=8))
    assert audit.formulation == sf.HardMargin() and audit.gap < 1e-5


def test_a_fit_that_was_cut_short():
    with pytest.warns(ConvergenceWarning):
        assert "max_iter = 3" in repr(fitted_audit(SVC(max_iter=3), X, y))


def test_a_regression_without_support_vectors():
    assert fitted_audit(SVR(epsilon=5), X, y).ok


def test_refusals():
    model = SVC().fit(X, y)
    with pytest.raises(NotFittedError):
        sf.audit(SVC(), X, y)
    with pytest.raises(TypeError, match="given a NuSVR"):
        sf.audit(NuSVR().fit(X, y), X, y)
    with pytest.raises(ValueError, match="fitted on 60 rows"):
        sf.audit(model, X[1:], y[1:])
    with pytest.raises(ValueError, match="same order"):
        sf.audit(model, X[::-1], y[::-1])
    with pytest.raises(ValueError, match="not the labels"):
        sf.audit(model, X, -y)
    with pytest.raises(ValueError, match="never saw"):
        sf.audit(model, X, y + 1)
    with pytest.raises(ValueError, match="SparseSVC"):
        fitted_audit(LinearSVC(penalty="l1"), X, y)
    with pytest.raises(sf.IndefiniteKernelError, match="no duality gap"):
        fitted_audit(SVC(kernel="sigmoid"), X, y)


def test_a_step_that_fits_and_transforms_differently_is_refused():
    class Shifting(FunctionTransformer):
        def fit_transform(self, X, y=None):
            return X + y[:, None]

    X, y = sf.datasets.overlapping(60)
    for step, table in (Shifting(), X), (TargetEncoder(), np.round(3 * X)):
        model = make_pipeline(step, LinearSVC()).fit(table, y)
        with pytest.raises(ValueError, match="other features in fit_transform"):
            sf.audit(model, table, y)


def test_at_a_huge_c_the_gap_is_put_down_to_c():
    X, y = load_iris(return_X_y=True)
    X, y = X[:100, 2:], y[:100]
    report = sf.audit(SVC(C=1e10, kernel="linear").fit(X, y), X, y, tol=1e-8)
    assert report.distance < 1e-6 and not report.ok
    assert "C times that slack" in str(report) and "not fitted on" not in str(report)
