"""On ordinary data, scaled or raw, every formulation is exact from each side."""

import numpy as np
import pytest
from sklearn import linear_model, svm

import svmforms as sf
from tests.support import (
    FORMS,
    KERNEL_FORMS,
    SIDES,
    assert_close,
    assert_optimal,
    assert_same_optimum,
    name_of,
    real_data,
)

CASES = FORMS + [form.with_params(kernel=sf.RBF()) for form in KERNEL_FORMS]


def cap(solution):
    """What α must equal at a violating point, or None where the loss has no such bound."""
    form, N = solution.formulation, solution.data.N
    if isinstance(form, sf.CSVC | sf.EpsilonSVR):
        return form.C
    if isinstance(form, sf.NuSVC | sf.SparseSVC):
        return 1 / N
    if isinstance(form, sf.BudgetSVC):
        return solution.multipliers["mu"]
    loss = getattr(form, "loss", sf.losses.Hinge())
    if isinstance(loss, sf.losses.Hinge | sf.losses.EpsilonInsensitive):
        return 1.0
    return getattr(loss, "M", None)


@pytest.mark.parametrize("scaled", [True, False], ids=["scaled", "raw"])
@pytest.mark.parametrize("form", CASES, ids=lambda f: f"{name_of(f)}-{type(f.kernel).__name__}")
def test_each_side_is_exact(form, scaled):
    X, y = real_data(form.task, scaled, step=1)
    default = form.solve(X, y, tol=1e-10)
    for solution in [default, *(form.solve(X, y, side=side, tol=1e-10) for side in SIDES)]:
        assert_optimal(solution)
        assert_same_optimum(solution, default)
        assert_close(solution.decision_function(X), solution.fitted)
        alpha, categories = solution.alpha, solution.categories
        if form.task == "regression":
            assert not (alpha * solution.alpha_star).any()
            alpha = alpha + solution.alpha_star
        if cap(solution) is not None:
            assert (alpha[categories.violating] == cap(solution)).all()
        if not name_of(form).endswith(("Deviance", "Square", "Huber")):  # these are never flat
            assert not alpha[categories.inside].any()


@pytest.mark.parametrize(
    ("form", "peer"),
    [
        (sf.CSVC(2, kernel=sf.RBF(0.1)), svm.SVC(C=2, gamma=0.1, tol=1e-9)),
        (sf.NuSVC(0.3, kernel=sf.RBF(0.1)), svm.NuSVC(nu=0.3, gamma=0.1, tol=1e-9)),
        (
            sf.CSVC(kernel=sf.Polynomial(3, 0.1, 2)),
            svm.SVC(kernel="poly", gamma=0.1, coef0=2, tol=1e-9),
        ),
        (sf.EpsilonSVR(50, 10, kernel=sf.RBF(0.1)), svm.SVR(C=50, epsilon=10, gamma=0.1, tol=1e-9)),
        (
            sf.PenalizedSVC("deviance", 0.5),
            linear_model.LogisticRegression(C=2, solver="newton-cholesky", tol=1e-12),
        ),
        (sf.PenalizedSVC("square", 0.5), linear_model.RidgeClassifier(alpha=0.25)),
        (sf.PenalizedSVR(sf.losses.Huber(1e4), 0.5), linear_model.Ridge(alpha=0.5)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scikit_learn_agrees_at_a_tight_tolerance(form, peer):
    X, y = real_data(form.task)
    solution, new = form.solve(X, y), X[:30] + 0.3
    peer.fit(X, y)
    if form.task == "regression":
        assert_close(solution.predict(new), peer.predict(new), 1e-5)
    else:
        assert_close(
            solution.decision_function(new) / solution.level, peer.decision_function(new), 1e-5
        )


def test_the_slide_forms_describe_one_classifier():
    X, y = real_data("classification", step=1)
    C, N = 0.05, len(y)
    soft = sf.CSVC(C).solve(X, y)
    budget = sf.BudgetSVC(soft.slack.sum()).solve(X, y)
    nu = sf.NuSVC(soft.alpha.sum() / (C * N)).solve(X, y)
    assert_close(sf.HingeSVC(1 / C).solve(X, y).w, soft.w)
    assert_close(budget.w / budget.variables["M"], soft.w)
    assert_close(nu.w / nu.variables["rho"], soft.w)
    assert budget.multipliers["mu"] / budget.variables["M"] ** 2 == pytest.approx(C)
    assert budget.margin_width == pytest.approx(2 / np.linalg.norm(soft.w)) == nu.margin_width
