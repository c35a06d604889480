"""Margins that thousands of points crowd, and rows that repeat."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import svmforms as sf
from benchmarks.tables import public_table
from svmforms.solvers import policy
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.pivoting import factor, search
from svmforms.solving.job import Job
from svmforms.spaces.repeats import RepeatingSpace

RBF = sf.RBF(0.5)


def textbook_gap(solution, X, y):
    """C-SVC's relative gap with an RBF kernel, from α and b alone."""
    form, c = solution.formulation, solution.alpha * y
    assert 0 <= solution.alpha.min() <= solution.alpha.max() <= form.C and abs(c.sum()) < 1e-9
    sums = np.exp(-form.kernel.gamma * cdist(X, X[c != 0], "sqeuclidean")) @ c[c != 0]
    primal = c @ sums / 2 + form.C * np.maximum(1 - y * (sums + solution.b), 0).sum()
    return 1 - (solution.alpha.sum() - c @ sums / 2) / primal


def buried(N):
    rng = np.random.default_rng(0)
    return rng.normal(size=(N, 2)) * [0.1, 1], np.where(rng.random(N) < 0.1, 1, -1)


@pytest.mark.parametrize(
    ("data", "C", "gamma"),
    [
        (lambda: buried(3000), 1, 1),
        (lambda: public_table("AER/SmokeBan", "smoker", 3000), 1, 1e-3),
        (lambda: public_table("AER/SmokeBan", "smoker", 2000, scale=True), 2**15, 8),
        (lambda: public_table("carData/Arrests", "released", 3000, scale=True), 1, 2**-15),
        (lambda: public_table("Ecdat/HI", "whi", 3000), 1, 3e-11),
    ],
    ids=["a buried class", "discrete", "a large C", "a small gamma", "raw columns"],
)
def test_a_crowded_margin_is_certified_by_the_first_route(data, C, gamma):
    X, y = data()
    solution = sf.CSVC(C, kernel=sf.RBF(gamma)).solve(X, y)
    assert solution.route.reason == "a kernel" and solution.proved and solution.kkt().ok
    assert textbook_gap(solution, X, y) < 1e-8
    assert not solution.alpha[solution.categories.inside].any()
    assert (solution.alpha[solution.categories.violating] == C).all()


FORMS = [sf.CSVC(10), sf.NuSVC(0.7), sf.EpsilonSVR(3, 0), sf.zoo.OneClassSVM(0.3)]


@given(st.integers(0, 1000), st.sampled_from(FORMS), st.sampled_from([5, 300]))
@settings(max_examples=30)
def test_pivots_alone_reach_the_optimum_from_afar(seed, form, small_basis):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 3))[rng.integers(0, 60, 80)]
    y = X[:, 0] * X[:, 1] > np.median(X[:, 0] * X[:, 1])
    data = (X,) if form.task == "unlabelled" else (X, y)
    form = form.with_params(kernel=RBF)
    qp = Job(form, form.prepare(*data)).box.qp
    start = qp.feasible(qp.lo + (qp.hi - qp.lo) * rng.random(len(qp)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(policy, "SMALL_BASIS", small_basis)
        beta, _, converged = search.solve(qp, start, Monitor(qp))
    expected = form.solve(*data, solver="interior").dual_coef
    assert converged
    assert_allclose(RBF(X) @ qp.per_point(beta), RBF(X) @ expected, atol=1e-8)


@given(st.integers(0, 1000), st.integers(0, 5))
def test_dropping_a_row_gives_the_smaller_matrixs_factor(seed, gone):
    rng = np.random.default_rng(seed)
    A, r, order = rng.normal(size=(6, 9)), rng.normal(size=6), np.arange(6)
    U = np.linalg.cholesky(A @ A.T).T.copy()
    sides = r[None].copy()
    factor.forward(U, sides[0], 6)
    factor.drop(U, sides, order, gone, 6)
    kept, U = np.delete(np.arange(6), gone), np.triu(U[:5, :5])
    assert np.array_equal(order[:5], kept)
    assert_allclose(U.T @ U, A[kept] @ A[kept].T, atol=1e-12)
    assert_allclose(U.T @ sides[0, :5], r[kept], atol=1e-12)


@pytest.mark.parametrize(
    "form",
    [*FORMS, sf.CSVC(1e6), sf.BudgetSVC(800), sf.PenalizedSVC("huberized"), sf.zoo.PinballSVC()],
    ids=repr,
)
def test_copies_share_the_multiplier_of_one_row_with_their_weight(form):
    rng = np.random.default_rng(0)
    X = np.round(rng.normal(size=(150, 3)), 1)[rng.integers(0, 120, 150)]
    y, ids = (
        np.sign(X[:, 0] + 1.5 * rng.normal(size=150)),
        np.append(np.arange(150), rng.integers(0, 150, 900)),
    )
    form = form.with_params(kernel=sf.RBF(3))
    labels = (None, None) if form.task == "unlabelled" else (y[ids], y)
    assert isinstance(form.prepare(X[ids], labels[0]).space, RepeatingSpace)
    copied, weighted = form.solve(X[ids], labels[0]), form.solve(X, labels[1], np.bincount(ids))
    low, high = sorted([copied.dual_objective, copied.primal_objective])
    assert copied.proved and low <= max(weighted.primal_objective, weighted.dual_objective)
    assert min(weighted.primal_objective, weighted.dual_objective) <= high
    assert_allclose(copied.decision_function(X), weighted.decision_function(X), atol=1e-6)
    assert_allclose(copied.dual_coef, copied.dual_coef[ids], atol=1e-9)
