"""One-versus-one and one-versus-rest, against pairs solved alone and against LIBSVM."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, NuSVC

import svmforms as sf
from tests.user_forms import Costed, Pinball, blobs

SCHEMES = [sf.OneVsOne, sf.OneVsRest]
RBF = sf.RBF(0.5)


X, y = blobs()
NEW = blobs(25, seed=1)[0]


def test_khan_has_no_training_errors_and_two_test_errors(load):
    train, test = load("khan"), load("khan", "_test")
    sol = sf.OneVsOne(sf.CSVC(10)).solve(*train)
    assert sol.certified and len(sol) == 6
    assert np.sum(sol.predict(train[0]) != train[1]) == 0
    assert np.sum(sol.predict(test[0]) != test[1]) == 2


def test_a_vote_tie_goes_to_the_most_confident_class():
    points = [[3, 7], [8, 2], [1, 5], [6, 6], [5, 6], [8, 8]]
    sol = sf.OneVsOne(sf.CSVC(100)).solve(points, [0, 0, 1, 1, 2, 2])
    scores, (f01, f02, f12) = (
        sol.decision_function([[0, 7]]),
        sol.binary_decision_function([0, 7]).T,
    )
    assert_array_equal(np.round(scores), [[1, 1, 1]])
    confident = np.argmax([-f01 - f02, f01 - f12, f02 + f12])
    assert sol.predict([[0, 7]]) == scores.argmax() == confident


def test_a_pair_keeps_the_sign_that_it_has_alone():
    pair = sf.OneVsOne(sf.CSVC(10)).solve([0, 2, 9], [0, 1, 2])[0, 1]
    assert_allclose([*pair.w, pair.b], [1, -1])


@pytest.mark.parametrize(
    "form",
    [
        sf.CSVC(2),
        sf.CSVC(2, kernel=RBF),
        sf.CSVC(kernel=sf.Polynomial(2)),
        sf.HardMargin(kernel=sf.RBF(2)),
        sf.NuSVC(0.4, kernel=RBF),
        sf.BudgetSVC(3, kernel=RBF),
        sf.SparseSVC(0.05),
        sf.PenalizedSVC("deviance", kernel=RBF),
        Pinball(),
        Pinball(kernel=RBF),
    ],
    ids=repr,
)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_problem_is_what_it_would_be_alone(scheme, form):
    X, y = blobs(36, 3)
    sol = scheme(form).solve(X, y)
    joint = sol.binary_decision_function(NEW)
    for j, (key, part) in enumerate(sol.solutions.items()):
        rows = sol.rows(key)
        alone = form.solve(X[rows], y[rows] if scheme is sf.OneVsOne else y == key)
        assert part.certified and part.kkt().ok
        assert_array_equal(part.X, X[rows])
        assert_array_equal(part.classes, alone.classes)
        assert_allclose(part.primal_objective, alone.primal_objective, rtol=1e-7)
        assert_allclose(part.decision_function(NEW), alone.decision_function(NEW), atol=1e-6)
        assert_allclose(joint[:, j], part.decision_function(NEW), atol=1e-9)


@pytest.mark.parametrize("N", [60, 900])
def test_both_schemes_agree_with_libsvm(N):
    X, y = blobs(N)
    form, peer = sf.CSVC(3, kernel=RBF), SVC(C=3, gamma=0.5, tol=1e-9)
    pairs = sf.OneVsOne(form).solve(X, y)
    assert_allclose(pairs.decision_function(NEW), peer.fit(X, y).decision_function(NEW), atol=1e-4)
    assert_array_equal(pairs.support, np.sort(peer.support_))
    expected = OneVsRestClassifier(peer).fit(X, y).decision_function(NEW)
    assert_allclose(sf.OneVsRest(form).solve(X, y).decision_function(NEW), expected, atol=1e-3)


@pytest.mark.parametrize("form", [sf.CSVC(kernel=RBF), sf.NuSVC(kernel=RBF)], ids=repr)
def test_pairs_share_the_kernel_values_within_each_class(form, monkeypatch):
    X, y = blobs(800)
    weights, entries = np.arange(800) % 10 > 0, []
    product = sf.kernels.standard._exp_of_product

    def counted(A, B, many):
        entries.append(len(A) * len(B))
        return product(A, B, many)

    monkeypatch.setattr(sf.kernels.standard, "_exp_of_product", counted)
    sol = sf.OneVsOne(form).solve(X, y, weights)
    assert 0 < sum(entries) < 0.7 * 800**2  # six whole Gram matrices would be 1.2
    entries.clear()
    sol.predict(NEW)
    assert sum(entries) == len(NEW) * len(sol.support)
    rows = sol.rows((1, 2))
    assert_allclose(sol[1, 2].alpha, form.solve(X[rows], y[rows], weights[rows]).alpha, atol=1e-8)


def test_scores_of_nu_machines_are_on_one_scale():
    expected = OneVsRestClassifier(NuSVC(nu=0.41, gamma=0.5, tol=1e-9)).fit(X, y)
    sol = sf.OneVsRest(sf.NuSVC(0.41, kernel=RBF)).solve(X, y)
    assert_allclose(sol.decision_function(NEW), expected.decision_function(NEW), atol=1e-4)


@given(st.integers(0, 1000), st.sampled_from(SCHEMES), st.sampled_from([sf.Linear(), sf.RBF()]))
def test_weights_are_copies_of_rows_even_when_a_class_has_none(seed, scheme, kernel):
    X, y = blobs(24, seed=seed)
    weights = np.random.default_rng(seed).integers(0, 3, 24)
    weights[np.unique(y, return_index=True)[1]] = 1
    weights[y == seed % 5] = 0
    form = scheme(sf.CSVC(kernel=kernel))
    weighted, repeated = (
        form.solve(X, y, weights),
        form.solve(X.repeat(weights, 0), y.repeat(weights)),
    )
    assert_array_equal(weighted.classes, repeated.classes)
    assert_allclose(weighted.decision_function(NEW), repeated.decision_function(NEW), atol=1e-7)
    assert weights[weighted.support].all()


def test_the_default_gamma_is_fitted_once_on_all_rows():
    sol = sf.OneVsOne(sf.CSVC(kernel=sf.RBF())).solve(X, y)
    gammas = [part.predictor.kernel.gamma for part in sol.parts]
    assert_allclose(gammas, 1 / X.var(axis=0).sum())


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("kernel", [sf.Precomputed(), sf.Clipped(sf.Precomputed())], ids=repr)
def test_a_precomputed_kernel_gives_the_same_classifier(scheme, kernel):
    weights = np.arange(60) % 5 > 0
    expected = scheme(sf.CSVC(kernel=RBF)).solve(X, y, weights)
    sol = scheme(sf.CSVC(kernel=kernel)).solve(RBF(X), y, weights)
    assert_allclose(sol.decision_function(RBF(NEW, X)), expected.decision_function(NEW), atol=1e-6)
    key = sol.keys()[-1]
    assert_allclose(
        sol[key].decision_function(RBF(NEW, X)), expected[key].decision_function(NEW), atol=1e-6
    )


@pytest.mark.parametrize("scheme", SCHEMES)
def test_extra_arrays_follow_their_rows(scheme):
    cost = 1.0 + np.arange(60) % 3
    sol, expected = scheme(Costed()).solve(X, y, cost=cost), scheme(sf.CSVC()).solve(X, y, cost)
    assert_allclose(sol.decision_function(NEW), expected.decision_function(NEW), atol=1e-5)
    with pytest.raises(TypeError, match="cost"):
        scheme(sf.CSVC()).solve(X, y, cost=cost)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("kernel", [sf.Linear(), RBF], ids=repr)
def test_data_as_users_hold_it(scheme, kernel):
    form, names = scheme(sf.CSVC(kernel=kernel)), np.array(["<a>", "b", "c", "d"])
    expected = form.solve(X, y).decision_function(NEW)
    frame, new = (pd.DataFrame(A, columns=["u", "v"]) for A in (X, NEW))
    sol = pickle.loads(pickle.dumps(form.solve(frame, pd.Series(names[y], dtype="category"))))
    assert_array_equal(sol.predict(new), names[expected.argmax(axis=1)])
    assert "&lt;a&gt;" in sol._repr_html_() and "<a>" in repr(sol)
    assert_allclose(sol.to_frame()["gap"].max(), sol.gap)
    with pytest.raises(ValueError, match="reordered"):
        sol.predict(new[["v", "u"]])
    from_sparse = form.solve(sparse.coo_matrix(X), y[:, None].tolist())
    assert_allclose(from_sparse.decision_function(sparse.csc_array(NEW)), expected, atol=1e-8)


def test_a_pair_far_from_the_other_classes_keeps_its_digits():
    x = np.r_[np.arange(8.0), 1e9 + np.arange(4)]
    pair = sf.OneVsOne(sf.CSVC(10)).solve(x, [0] * 8 + [1, 1, 2, 2])[1, 2]
    assert_allclose([*pair.w, pair.b], [2, -2e9 - 3], rtol=1e-12)


def test_x_is_kept_once_and_is_safe_from_the_caller():
    wide = np.c_[X, np.zeros((60, 500))]
    sol = sf.OneVsOne(sf.CSVC()).solve(wide, y)
    assert len(pickle.dumps(sol)) < 1.7 * wide.nbytes  # a copy in each pair would make it 4
    wide[:] = 0
    assert_array_equal(sol[0, 1].X[:, :2], X[y < 2])


@pytest.mark.parametrize("scheme", SCHEMES)
def test_options_reach_every_problem(scheme):
    form = scheme(sf.CSVC(kernel=RBF))
    first = form.solve(X, y, side="dual")
    assert {part.route.side for part in first.parts} == {"dual"}
    warm = form.with_params(C=2).solve(X, y, warm_start=first)
    cold = scheme(sf.CSVC(2, kernel=RBF)).solve(X, y)
    assert_allclose(warm.decision_function(NEW), cold.decision_function(NEW), atol=1e-8)
    with pytest.raises(ValueError, match="same rows"):
        form.solve(X, y[::-1], warm_start=first)
    with pytest.warns(UserWarning, match="time limit"):
        assert not form.solve(X, y, time_limit=1e-9).certified


def test_two_classes_predict_as_the_formulation_does():
    expected = sf.CSVC().solve(X, y < 2).predict(NEW)
    for scheme in SCHEMES:
        assert_array_equal(scheme(sf.CSVC()).solve(X, y < 2).predict(NEW), expected)


def test_mistakes_are_named():
    with pytest.raises(sf.NotSeparableError) as caught:
        sf.OneVsOne(sf.HardMargin()).solve([0, 5, 7, 6, 8], list("abbcc"))
    assert "'c' against 'b'" in caught.value.__notes__[0]
    for form in (sf.EpsilonSVR(), sf.CSVC):
        with pytest.raises(TypeError, match="two classes"):
            sf.OneVsRest(form)
    for labels, cause in [(None, "missing"), (0 * y, "one class"), (X[:, 0], "quantity")]:
        with pytest.raises(ValueError, match=cause):
            sf.OneVsOne(sf.CSVC()).solve(X, labels)
    sol = sf.OneVsOne(sf.CSVC()).solve(X, y)
    assert list(sol) == list(combinations(range(4), 2))
    with pytest.raises(KeyError, match=r"They are \(0, 1\)"):
        sol[1, 0]
