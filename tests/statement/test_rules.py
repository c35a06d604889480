"""A rule of one's own is what predicts everywhere, and a model that lacks one refuses."""

import pickle
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_score

import svmforms as sf
from svmforms import zoo
from svmforms.estimators import SVMClassifier, SVMRegressor
from tests.literature import CASES, natural, papers

X, y, _ = CASES["TwoC"].data(60)
RANKS = CASES["Ordinal"].data(60)[1]
NEW = CASES["TwoC"].data(25, seed=5)[0]
TASK = np.arange(60) % 3
LABELS = np.where(y > 0, "yes", "no")
RULED = ["MKL", "Twin", "MultiTask", "Ordinal", "Reject"]


def without_rule(form):
    rules = {n: getattr(sf.Formulation, n) for n in ("state_score", "state_prediction")}
    return dataclass(frozen=True)(type("Bare", (type(form),), rules))(**vars(form))


def scoring(rule, base=sf.CSVC, name="state_score"):
    return type("Ruled", (base,), {name: lambda self, data, f: rule(data, f)})()


def test_two_kernels_add_up():
    rings, sides = sf.datasets.circles(80, seed=0)
    solution = papers.MKL(C=100.0).solve(rings, sides)
    assert_array_equal(solution.predict(rings), sides)
    assert not len(solution.categories.misclassified)
    assert np.mean(np.sign(solution.f) == sides) < 0.7  # f alone is no classifier
    assert_allclose(solution.fitted, solution.f + solution.decision_function(rings, "g"), atol=1e-8)


def test_a_mixture_of_kernels_is_c_svc_with_that_mixture():
    kernels = [sf.Linear(), sf.RBF(0.3), 1e-3 * sf.RBF(0.01)]
    form = zoo.MultipleKernelSVC(3.0, kernels[1:])
    solution = form.solve(X, y)
    d = form.mixture(solution)
    assert d.sum() == pytest.approx(1) and d[2] < 1e-9 < d[:2].min()
    mixed = sf.CSVC(3.0, kernel=d[0] * kernels[0] + d[1] * kernels[1]).solve(X, y)
    assert_allclose(solution.decision_function(NEW), mixed.decision_function(NEW), atol=1e-6)
    assert_allclose(solution.alpha, mixed.alpha, atol=1e-6)
    assert solution.margin_width == pytest.approx(mixed.margin_width)


def test_twin_planes_take_the_nearer():
    solution = papers.Twin().solve(X, LABELS)
    named = solution.variables
    plus, minus = (
        abs(NEW @ named[f"w{k}"] + named[f"b{k}"]) / np.linalg.norm(named[f"w{k}"])
        for k in ("", "_minus")
    )
    assert_array_equal(solution.predict(NEW), np.where(plus <= minus, "yes", "no"))


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF(0.05)], ids=repr)
def test_ranks_are_cut_at_the_thresholds(kernel):
    grades = np.array([-3, 10, 11, 50])
    solution = zoo.OrdinalSVM(kernel=kernel).solve(X, grades[RANKS])
    reference = CASES["Ordinal"].plain(X, RANKS, np.ones(60), {}, kernel).solve("CLARABEL")
    assert solution.primal_objective == pytest.approx(reference, rel=1e-6)
    cut = np.digitize(solution.decision_function(NEW), solution.variables["theta"])
    assert_array_equal(solution.predict(NEW), grades[cut])


def test_two_ranks_are_c_svc():
    ordinal, plain = zoo.OrdinalSVM().solve(X, y), sf.CSVC().solve(X, y)
    assert_allclose([*ordinal.w, -ordinal.variables["theta"][0]], [*plain.w, plain.b], atol=1e-8)
    assert_array_equal(ordinal.categories.misclassified, plain.categories.misclassified)


def test_a_task_is_needed_to_predict():
    solution = papers.MultiTask().solve(X, y, task=TASK)
    own = solution.decision_function(NEW, task=1)
    named = solution.variables
    assert_allclose(own, NEW @ (named["w"] + named["w_t1"]) + named["b_t1"], atol=1e-9)
    assert_allclose(solution.decision_function(X, task=TASK.tolist()), solution.fitted)
    for extra, error, cause in [
        ({}, KeyError, r"predict\(X, task"),
        ({"tasks": 1}, TypeError, "tasks"),
        ({"task": 7}, ValueError, "t7"),
        ({"task": TASK}, TypeError, "25 rows"),
    ]:
        with pytest.raises(error, match=cause):
            solution.predict(NEW, **extra)


def test_an_abstention_is_no_label_and_no_mistake():
    solution = papers.Reject(C=0.05).solve(X, LABELS)
    predicted, unsure = solution.predict(X), abs(solution.fitted) <= 0.5
    assert unsure.any() and [label is None for label in predicted] == unsure.tolist()
    wrong = ~unsure & (np.sign(solution.fitted) != y)
    assert_array_equal(solution.categories.misclassified, np.flatnonzero(wrong))
    model = SVMClassifier(solution.formulation).fit(X, LABELS)
    assert model.score(X, LABELS) == pytest.approx(1 - (unsure | wrong).mean())
    with pytest.raises((TypeError, ValueError)) as refused:
        sf.tune(solution.formulation, X, LABELS, scoring="f1_macro")
    assert "abstains" in refused.value.__notes__[0]


def test_a_prediction_may_have_several_columns():
    predicted = natural.Quantiles().solve(X, X[:, 0] + y).predict(X)
    assert predicted.shape == (60, 3) and np.diff(predicted).min() > -1e-8


@pytest.mark.parametrize("name", RULED)
def test_everything_uses_the_rule(name):
    case = CASES[name]
    form, (X, y, extra) = case.form.with_params(kernel=sf.RBF(0.05)), case.data(60)
    weights = np.r_[0, 2, np.ones(58)]
    solution = pickle.loads(pickle.dumps(form.solve(X, y, weights, **extra)))
    predicted = solution.predict(X, **extra)
    assert_allclose(solution.fitted, solution.decision_function(X, **extra), atol=1e-8)
    assert solution.to_frame()["predicted"].tolist() == predicted.tolist()
    wrong = [i for i, label in enumerate(predicted) if label is not None and label != y[i]]
    assert solution.categories.misclassified.tolist() == wrong

    estimator = (SVMRegressor if name == "Ordinal" else SVMClassifier)(form)
    assert_array_equal(estimator.fit(X, y, weights, **extra).predict(X, **extra), predicted)

    def by_hand(train, test):
        fold = form.solve(X[train], y[train], **{k: v[train] for k, v in extra.items()})
        return np.mean(fold.predict(X[test], **{k: v[test] for k, v in extra.items()}) == y[test])

    folds = list(KFold(3).split(X))
    tuned = sf.tune(form, X, y, cv=folds, scoring="accuracy", **extra)
    assert_allclose(tuned.scores[0], [by_hand(*fold) for fold in folds])


def test_scikit_learn_routes_the_task_to_score():
    form = papers.MultiTask()
    with config_context(enable_metadata_routing=True):
        model = SVMClassifier(form).set_fit_request(task=True).set_score_request(task=True)
        scores = cross_val_score(model, X, y, cv=3, params={"task": TASK}, error_score="raise")
    assert_allclose(scores, sf.tune(form, X, y, cv=3, task=TASK).scores[0])


def test_a_score_reaches_a_ranking_scorer():
    train, test = np.arange(40), np.arange(40, 60)
    tuned = sf.tune(papers.Twin(), X, y, cv=[(train, test)], scoring="roc_auc")
    score = papers.Twin().solve(X[train], y[train]).decision_function(X[test])
    assert tuned.best_score == pytest.approx(roc_auc_score(y[test], score))


@pytest.mark.parametrize("scheme", [sf.OneVsOne, sf.OneVsRest])
def test_a_scheme_combines_the_scores(scheme):
    classes, form = RANKS.clip(max=2), papers.MultiTask()
    solution = scheme(form).solve(X, classes, task=TASK)
    key = solution.keys()[1]
    rows = solution.rows(key)
    alone = form.solve(X[rows], classes[rows] == np.ravel(key)[-1], task=TASK[rows])
    own = solution.binary_decision_function(NEW, task=2)[:, 1]
    assert_allclose(own, alone.decision_function(NEW, task=2), atol=1e-7)
    assert np.mean(solution.predict(X, task=TASK) == classes) > 0.8
    with pytest.raises(ValueError, match="can only combine scores"):
        scheme(papers.Reject()).solve(X, classes).predict(X)


@pytest.mark.parametrize("name", RULED[:4])
def test_without_its_rule_the_model_refuses(name):
    form, (X, y, extra) = without_rule(CASES[name].form), CASES[name].data(60)
    solution = form.solve(X, y, **extra)
    assert repr(pickle.loads(pickle.dumps(solution.categories))) == repr(solution.categories)
    estimator = (SVMRegressor if name == "Ordinal" else SVMClassifier)(form).fit(X, y, **extra)
    calls = [
        lambda: solution.predict(X),
        lambda: estimator.predict(X),
        lambda: estimator.score(X, y),
        lambda: sf.tune(form, X, y, **extra),
        lambda: sf.plot.boundary(solution),
        lambda: sf.plot.kkt(solution),
    ]
    if name != "Ordinal":
        calls += [lambda: solution.categories.misclassified, lambda: sf.plot.roc(solution, X, y)]
    for call in calls:
        with pytest.raises((ValueError, AttributeError), match="state_score"):
            call()
    assert "predicted" not in solution.to_frame() and "misclassified" not in repr(solution)


@pytest.mark.parametrize("name", [name for name in CASES if name not in RULED])
def test_no_other_model_needs_a_rule(name):
    X, y, extra = CASES[name].data(40)
    assert CASES[name].form.solve(X, y, **extra).missing is None


def test_an_intercept_for_each_group_needs_a_rule():
    class Grouped(sf.Classification):
        def state_primal(self, data, f):
            c = cp.Variable(3, name="c")
            margins = cp.multiply(data.y, f.values + c[data.extra["task"]])
            return sf.Program(
                cp.Minimize(f.norm2 + data.weights @ cp.pos(1 - margins)), mu=f.b == 0
            )

    assert Grouped().solve(X, y, task=TASK).missing == "the variable 'c'"


def test_an_array_may_be_for_the_rule_alone():
    form = scoring(lambda data, f: f.values - data.extra["bar"])
    solution, plain = form.solve(X, y, bar=TASK), sf.CSVC().solve(X, y)
    assert_allclose(solution.fitted, plain.fitted - TASK)
    assert solution.kkt().ok and sf.plot.kkt(solution)
    with pytest.raises(TypeError, match="baz"):
        form.solve(X, y, bar=TASK, baz=TASK)
    frame = pd.DataFrame(X)
    with pytest.raises(ValueError, match="another order"):
        solution.predict(frame, bar=pd.Series(TASK)[::-1])


def test_a_rule_may_ask_for_f_elsewhere():
    solution = scoring(lambda data, f: f.at(2 * data.X) - f.values).solve(X, y)
    assert_allclose(solution.decision_function(NEW), NEW @ solution.w, atol=1e-12)


def test_a_function_on_other_features_asks_for_them():
    def rule(data, f):
        return f.values + f.another("star", data.extra["privileged"]).values

    solution = scoring(rule, zoo.SVMPlus).solve(X, y, privileged=X[:, :2] ** 2)
    assert_allclose(solution.fitted, solution.f + solution.variables["f_star"], atol=1e-9)
    with pytest.raises(ValueError, match="features of its own"):
        scoring(lambda data, f: f.another("star").values, zoo.SVMPlus).solve(X, y, privileged=X)


@pytest.mark.parametrize(
    ("name", "rule", "cause"),
    [
        ("state_score", lambda data, f: f.values[:3], "each of the 60 rows"),
        ("state_score", lambda data, f: np.c_[f.values, f.values], "one number"),
        ("state_score", lambda data, f: np.nan * f.values, "must give numbers"),
        ("state_prediction", lambda data, f: f.values, "0 to abstain"),
        ("state_prediction", lambda data, f: f.values > 0, "0 to abstain"),
    ],
)
def test_a_faulty_rule_is_named(name, rule, cause):
    with pytest.raises(ValueError, match=cause):
        scoring(rule, name=name).solve(X, y)
