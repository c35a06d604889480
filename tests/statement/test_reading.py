"""What is read from a statement: its route, its multipliers and its categories."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC, LinearSVC

import svmforms as sf
from tests.literature import CASES
from tests.statements import hinge, penalised, primal_only, ridge, route_of, sample, stating
from tests.support import FORMS, assert_close, assert_optimal, assert_same_optimum, each, real_data


def with_slacks(data, f, **kind):
    z = cp.Variable(data.N, name="z", **kind)
    signs = {} if kind else {"beta": z >= 0}
    return sf.Program(cp.Minimize(ridge(f) + data.weights @ z), alpha=f.margins >= 1 - z, **signs)


def summing(loss):
    return lambda data, f: sf.Program(cp.Minimize(ridge(f) + data.weights @ loss(data, f)))


SPELLINGS = {
    "slacks": with_slacks,
    "signed slacks": lambda data, f: with_slacks(data, f, nonneg=True),
    "pos": summing(lambda data, f: cp.pos(1 - f.margins)),
    "neg": summing(lambda data, f: cp.neg(f.margins - 1)),
    "maximum": summing(lambda data, f: cp.maximum(0, 1 - cp.multiply(data.y, f.values))),
    "minimum": summing(lambda data, f: 1 - cp.minimum(f.margins, 1)),
    "abs": summing(lambda data, f: (cp.abs(1 - f.margins) + 1 - f.margins) / 2),
    "by hand": summing(lambda data, f: cp.pos(1 - cp.multiply(data.y, data.X @ f.w + f.b))),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(seed=st.integers(0, 10**6))
def test_every_spelling_of_the_hinge_is_c_svc(spelling, seed):
    X, y, _, weights = sample(seed=seed)
    found, expected = (
        form.solve(X, y, weights) for form in (stating(SPELLINGS[spelling]), sf.CSVC())
    )
    assert route_of(found) == "box"
    assert_same_optimum(found, expected)
    assert_close(found.alpha, expected.alpha)
    assert list(found.support) == list(expected.support)


@each(FORMS)
def test_each_direct_lowering_agrees_with_the_reader(form):
    X, y = real_data(form.task)[:2]
    weights = np.resize([1.0, 2, 0, 3, 1], len(y))
    read, lowered = primal_only(form).solve(X, y, weights), form.solve(X, y, weights)
    assert_same_optimum(read, lowered)
    assert list(read.support) == list(lowered.support)
    for name in lowered.multipliers.keys() & read.multipliers.keys():
        assert_close(read.multipliers[name], lowered.multipliers[name], 1e-6)


INTERCEPTS = {
    "none": lambda data, f: sf.Program(cp.Minimize(ridge(f) + hinge(data, f)), nob=f.b == 0),
    "priced": lambda data, f: sf.Program(cp.Minimize(ridge(f) + f.b**2 / 2 + hinge(data, f))),
}


@pytest.mark.parametrize("solver", [None, "interior", "smo", "coordinate"])
@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_a_box_without_a_free_intercept_is_liblinears(intercept, solver):
    X, y, _, _ = sample(100)
    peer = LinearSVC(loss="hinge", fit_intercept=intercept == "priced", tol=1e-9, max_iter=10**7)
    solution = stating(INTERCEPTS[intercept]).solve(X + 1, y, solver=solver)
    assert_optimal(solution)
    assert_close(solution.fitted, peer.fit(X + 1, y).decision_function(X + 1), 1e-6)


def test_a_read_box_has_warm_starts_and_a_record():
    X, y, _, _ = sample(400)
    form = penalised(ridge, kernel=sf.RBF(0.5))
    cold = form.solve(X, y, solver="smo", record=True)
    assert_close(cold.fitted, SVC(gamma=0.5, tol=1e-9).fit(X, y).decision_function(X), 1e-5)
    assert cold.route.history[-1].primal_objective == pytest.approx(cold.primal_objective, rel=1e-3)
    assert form.solve(X, y, solver="smo", warm_start=cold).route.iterations < cold.route.iterations


def test_a_read_box_has_exact_fractions():
    X, y = [[0, 0], [2, 2], [2, 0], [3, 0], [1, 2]], [-1, -1, 1, 1, 1]
    found, expected = (form.solve(X, y).exact() for form in (penalised(ridge), sf.CSVC()))
    assert (list(found.w), found.b) == (list(expected.w), expected.b)
    assert list(found.alpha) == list(expected.alpha)


def test_a_general_solver_is_told_of_and_names_the_term_in_the_way():
    form = penalised(ridge, lambda data, f: cp.log_sum_exp(-f.margins))
    solution = form.solve(*sample()[:2])
    assert route_of(solution) == "CLARABEL"
    assert "log_sum_exp" in solution.route.reason
    with pytest.raises(ValueError, match="needs a dual over a box"):
        form.solve(*sample()[:2], record=True)


def expected_categories(slack):
    """Of points whose worst loss has this argument."""
    return {"margin": np.abs(slack) < 1e-7, "inside": slack < -1e-7, "violating": slack > 1e-7}


def assert_categories(solution, slack):
    categories, expected = solution.categories, expected_categories(slack)
    assert all(where.any() for where in expected.values())
    assert sorted(categories.margin) == list(np.flatnonzero(expected["margin"]))
    assert sorted(categories.inside) == list(np.flatnonzero(expected["inside"]))
    assert list(solution.support) == list(np.flatnonzero(~expected["inside"]))


def test_a_ranking_models_categories_come_from_its_pairs():
    X, _, target, _ = sample(60)
    order = np.argsort(target)
    below, above = order[:30], order[30:]
    form = penalised(
        ridge, lambda data, f: cp.sum(cp.pos(1 - f.values[above] + f.values[below])), sf.Regression
    )
    solution, slack = form.solve(X, target), np.empty(60)
    slack[above] = slack[below] = 1 - solution.fitted[above] + solution.fitted[below]
    assert solution.b == 0
    assert_categories(solution, slack)


def test_an_ordinal_models_categories_come_from_its_thresholds():
    def ordinal(data, f):
        cuts = cp.Variable(3, name="cuts")
        signs = np.where(data.y[:, None] > np.arange(3), 1, -1)
        losses = [cp.pos(1 - cp.multiply(signs[:, k], f.values - cuts[k])) for k in range(3)]
        return sf.Program(cp.Minimize(ridge(f) + sum(map(cp.sum, losses))), nob=f.b == 0)

    X, y, _ = CASES["Ordinal"].data(150)
    solution = stating(ordinal, sf.Regression).solve(X, y)
    distances = solution.fitted[:, None] - solution.variables["cuts"]
    slack = 1 - np.where(y[:, None] > np.arange(3), 1, -1) * distances
    assert_categories(solution, slack.max(axis=1))


def test_too_many_rows_for_a_kernel_without_a_box_names_what_is_in_the_way():
    form = penalised(lambda f: f.norm, kernel=sf.RBF())
    with pytest.raises(ValueError, match=r"has a norm.*no box.*5,000 rows.*Nystroem"):
        form.solve(*sf.datasets.moons(5001))
