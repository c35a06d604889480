"""Cross-validation, against GridSearchCV over LIBSVM and over folds solved one by one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge as PeerRidge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit
from sklearn.svm import SVC, SVR

import svmforms as sf
from svmforms.estimators import SVMClassifier
from tests.user_forms import Costed, Pinball, Ridge, blobs, mean_f

X, classes = blobs()
y = classes % 2
FORM = sf.CSVC(kernel=sf.RBF(0.5))
GRID = {"C": [10, 0.3, 2], "kernel__gamma": [0.2, 2]}
PEER_GRID = {"C": [10, 0.3, 2], "gamma": [0.2, 2]}


def fold_scores(search):
    results = search.cv_results_
    return np.array([results[f"split{k}_test_score"] for k in range(search.n_splits_)]).T


@pytest.mark.parametrize("scoring", [None, "roc_auc", make_scorer(f1_score, pos_label=0)])
def test_scores_and_winner_match_grid_search(scoring):
    result = sf.tune(FORM, X, y, GRID, cv=3, scoring=scoring)
    peer = GridSearchCV(SVC(tol=1e-9), PEER_GRID, cv=3, scoring=scoring).fit(X, y)
    assert_allclose(result.scores, fold_scores(peer))
    assert_array_equal(result.table["rank"], peer.cv_results_["rank_test_score"])
    assert list(result.best_params.values()) == list(peer.best_params_.values())
    assert result.best_score == pytest.approx(peer.best_score_)
    assert_allclose(result.best.decision_function(X), peer.decision_function(X), atol=1e-4)
    assert result.best.certified and result.table["gap"].max() <= 1e-8


def test_folds_large_enough_for_smo_match_libsvm():
    X, y = blobs(800)
    cv = ShuffleSplit(2, test_size=0.2, random_state=0)
    result = sf.tune(FORM, X, y % 2, GRID, cv=cv, scoring=mean_f)
    peer = GridSearchCV(SVC(tol=1e-7), PEER_GRID, cv=cv, scoring=mean_f).fit(X, y % 2)
    assert_allclose(result.scores, fold_scores(peer), atol=1e-4)


@pytest.mark.parametrize(
    ("form", "grid"),
    [
        (sf.CSVC(kernel=sf.RBF()), {"C": [0.1, 3, 1e4]}),
        (sf.EpsilonSVR(kernel=sf.RBF()), {"C": [1, 5], "epsilon": [0, 0.2]}),
        (sf.PenalizedSVC(kernel=sf.RBF()), {"loss": ["hinge", "deviance", "huberized", "square"]}),
    ],
    ids=repr,
)
def test_larger_folds_give_the_solutions_of_solve(form, grid):
    X, labels = blobs(400)
    labels, weights = 7 + labels % 2, np.arange(400) % 9 / 4
    train, test, seen = np.arange(330), np.arange(330, 400), []

    def scorer(fitted, points, labels, sample_weight):
        seen.append((fitted.decision_function(points), fitted.solution_))
        return 0.0

    result = sf.tune(
        form, X, labels, grid, cv=[(train, test)], scoring=scorer, sample_weight=weights
    )
    assert len(seen) == len(result.settings) and result.gaps.max() <= 1e-8
    for values, solution in seen:
        alone = solution.formulation.solve(X[train], labels[train], weights[train])
        assert_allclose(values, alone.decision_function(X[test]), atol=1e-6)
        assert_allclose(values, solution.decision_function(X[test]), atol=1e-8)


def test_regression_with_groups():
    target, groups, cv = np.sin(X[:, 0]) + X[:, 1], np.arange(60) // 7, GroupKFold(3)
    grid = {"C": [1, 10], "epsilon": [0.3, 0.05]}
    result = sf.tune(sf.EpsilonSVR(kernel=sf.RBF(0.5)), X, target, grid, cv=cv, groups=groups)
    peer = GridSearchCV(SVR(gamma=0.5, tol=1e-9), grid, cv=cv).fit(X, target, groups=groups)
    assert_allclose(result.scores, fold_scores(peer), atol=1e-5)


def test_multiclass_with_text_labels():
    labels, grid = np.array(list("abcd"))[classes], {"C": [0.3, 5]}
    result = sf.tune(sf.OneVsOne(FORM), X, labels, grid, cv=3, scoring="f1_macro")
    peer = GridSearchCV(SVC(gamma=0.5, tol=1e-9, break_ties=True), grid, cv=3, scoring="f1_macro")
    assert_allclose(result.scores, fold_scores(peer.fit(X, labels)))
    assert_array_equal(result.best.predict(X), peer.predict(X))


@pytest.mark.parametrize(
    ("form", "grid"),
    [
        (sf.CSVC(kernel=sf.RBF()), {"C": [1, 5]}),
        (sf.CSVC(kernel=sf.Spline()), {"C": [0.1, 1]}),
        (sf.CSVC(kernel=sf.Clipped(sf.Sigmoid())), {"C": [0.1, 1]}),
        (sf.CSVC(), [{"C": [1, 2]}, {"kernel": [sf.RBF(), sf.Polynomial(2)], "C": [3]}]),
        (
            sf.PenalizedSVC(kernel=sf.RBF()),
            {"loss": ["hinge", "deviance", "square"], "lam": [1, 2]},
        ),
        (sf.NuSVC(kernel=sf.RBF(1)), {"nu": [0.4, 0.6]}),
        (Pinball(kernel=sf.RBF()), {"tau": [0, 0.5]}),
        (sf.OneVsRest(sf.CSVC(kernel=sf.RBF())), {"C": [1, 5]}),
        (sf.zoo.CrammerSinger(), {"C": [1]}),
    ],
    ids=repr,
)
def test_sharing_changes_nothing_and_defaults_see_only_training_rows(form, grid):
    labels = classes if form.task == "multiclass" else y
    result = sf.tune(form, X, labels, grid, cv=KFold(2), scoring=mean_f)
    for setting, scores in zip(result.settings, result.scores, strict=True):
        for (train, test), score in zip(KFold(2).split(X), scores, strict=True):
            alone = form.with_params(**setting).solve(X[train], labels[train])
            assert score == pytest.approx(mean_f(alone, X[test], labels[test]), abs=1e-6)


def test_a_custom_regression_matches_its_closed_form():
    target = X[:, 0] ** 2 + X[:, 1]
    result = sf.tune(Ridge(), X, target, {"lam": [1, 50]}, cv=2)
    peer = GridSearchCV(PeerRidge(), {"alpha": [1, 50]}, cv=2).fit(X, target)
    assert_allclose(result.scores, fold_scores(peer), atol=1e-6)


def test_kernel_values_are_computed_once_for_all_values_of_c():
    entries = []

    def counted(A, B):
        entries.append(len(A) * len(B))
        return sf.RBF(0.5)(A, B)

    def work(values):
        entries.clear()
        sf.tune(sf.CSVC(kernel=counted), X, y, {"C": values})
        return sum(entries)

    assert work([1, 2, 3, 4, 5, 6]) < 1.1 * work([1])


@pytest.mark.parametrize("scheme", [lambda form: form, sf.OneVsOne])
@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_a_precomputed_kernel_is_split_both_ways(scheme, hold):
    how = {"grid": {"C": [1, 5]}, "cv": 3, "scoring": mean_f}
    result = sf.tune(scheme(sf.CSVC(kernel=sf.Precomputed())), hold(FORM.kernel(X)), y, **how)
    assert_allclose(result.scores, sf.tune(scheme(FORM), X, y, **how).scores, atol=1e-8)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.sampled_from(["accuracy", "roc_auc"]))
def test_weights_are_copies_in_training_and_in_scoring(seed, scoring):
    weights, fold = np.random.default_rng(seed).integers(0, 3, 60), np.arange(60) % 2
    form, copies = sf.CSVC(kernel=sf.RBF()), np.arange(60).repeat(weights)

    def scores(rows, **more):
        cv = [(fold[rows] == k, fold[rows] != k) for k in (0, 1)]
        return sf.tune(form, X[rows], y[rows], {"C": [1, 5]}, cv=cv, scoring=scoring, **more).scores

    assert_allclose(scores(np.arange(60), sample_weight=weights), scores(copies))


def test_extra_arrays_are_split_with_the_rows():
    cost, how = 1.0 + np.arange(60) % 4, {"cv": 2, "scoring": mean_f}
    result = sf.tune(Costed(), X, classes < 2, {"C": [0.1]}, cost=cost, **how)
    peer = GridSearchCV(SVMClassifier(Costed()), {"formulation__C": [0.1]}, **how)
    assert_allclose(result.scores, fold_scores(peer.fit(X, classes < 2, cost=cost)), atol=1e-7)


def test_a_setting_out_of_range_is_reported_and_cannot_win():
    # The smaller class is 1/4 of the first fold's training rows, and 1/2 of the second's.
    x, labels = np.r_[0, 1, 2, 9, 0, 1, 8, 9], np.r_[0, 0, 0, 1, 0, 0, 1, 1]
    cv = [(np.arange(4), np.arange(4, 8)), (np.arange(4, 8), np.arange(4))]
    result = sf.tune(sf.NuSVC(), x, labels, {"nu": [0.6, 0, 0.3]}, cv=cv)
    assert_array_equal(np.isnan(result.scores), [[True, False], [True, True], [False, False]])
    assert result.best_params == {"nu": 0.3}
    errors = pickle.loads(pickle.dumps(result)).table["error"]
    assert "1 of 2 folds" in errors[0] and "(0, 0.5]" in errors[0]
    assert "(0, 1]" in errors[1] and errors[2] is None
    assert "No score for 2 of 3 settings" in repr(result)
    with pytest.raises(ValueError, match=r"No setting.*out of range"):
        sf.tune(sf.NuSVC(), x, labels, {"nu": [0.6]}, cv=cv)


def test_unsuitable_kernels_are_reported():
    grid = {"kernel": [sf.Sigmoid(), sf.Linear(), sf.RBF(2)]}
    indefinite, overlapping, fine = sf.tune(sf.HardMargin(), X, y, grid, cv=2).errors
    assert "indefinite" in indefinite and "separa" in overlapping and fine is None


def test_progress_is_one_bar_when_asked_for(capsys):
    sf.tune(FORM, X, y, {"C": [1, 2]}, cv=3)
    assert capsys.readouterr().err == ""
    sf.tune(FORM, X, y, {"C": [1, 2]}, cv=3, progress=True)
    assert "0/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"form": SVC()}, TypeError, "takes a formulation"),
        ({"grid": {"gamma": [1]}}, ValueError, "no parameter 'gamma'"),
        ({"grid": {"C": [-1]}}, ValueError, "no valid setting"),
        ({"grid": []}, ValueError, "empty"),
        ({"y": classes}, ValueError, "OneVsOne"),
        ({"y": np.arange(60) < 30, "cv": KFold(2)}, ValueError, "one class"),
        ({"scoring": ["accuracy", 3]}, TypeError, "scorers or their names"),
        ({"scoring": f1_score}, TypeError, "make_scorer"),
        ({"sample_weight": np.arange(60) < 30, "cv": KFold(2)}, ValueError, "positive weight"),
        ({"form": sf.CSVC(kernel=sf.Precomputed())}, ValueError, "square"),
        ({"njobs": 2}, TypeError, "njobs"),
    ],
)
def test_mistakes_are_named(changes, error, cause):
    with pytest.raises(error, match=cause):
        sf.tune(**{"form": FORM, "X": X, "y": y, "grid": {"C": [1]}} | changes)


def test_groups_in_another_order_are_refused():
    X, y = sf.datasets.moons(60)
    groups = pd.Series(np.arange(60) // 6).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="groups has the rows of X in another order"):
        sf.tune(sf.CSVC(), pd.DataFrame(X), y, {"C": [1]}, cv=GroupKFold(4), groups=groups)


def test_a_scorer_that_takes_no_weights_still_leaves_out_rows_of_weight_zero():
    (X, y), weights = sf.datasets.mexican_hat(60), np.r_[0, np.linspace(1, 2, 59)]
    y[0], train, test = 1e6, np.arange(30, 60), np.arange(30)
    how = {"scoring": "neg_max_error", "sample_weight": weights, "cv": [(train, test)]}
    f = sf.EpsilonSVR().solve(X[train], y[train], weights[train]).predict(X[1:30])
    score = sf.tune(sf.EpsilonSVR(), X, y, {"C": [1]}, **how).best_score
    assert score == pytest.approx(-np.abs(f - y[1:30]).max())
