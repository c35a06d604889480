"""Other points, pairs, graphs, several targets, objects and a kernel's coefficients."""

import pickle
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import kneighbors_graph
from sklearn.svm import SVC

import svmforms as sf
from svmforms import zoo
from svmforms.data import Extras
from svmforms.estimators import SVMClassifier, SVMRegressor
from tests.literature import CASES, natural, papers
from tests.literature.cases import factor, half, hinge, linear, minimise
from tests.statements import route_of, sample, stating

X, y, target, weights = sample(60)
rng = np.random.default_rng(3)
U, NEW = rng.normal(size=(20, 3)), rng.normal(size=(9, 3))
FREE = np.arange(80) >= 60
ALL = np.vstack([X, U]), np.append(y, np.ones(20)), np.append(weights, np.ones(20))
PAIRS = np.argwhere(target[:, None] > target + 0.5)[::5]
W = kneighbors_graph(X, 4)
W = sparse.csr_array(W + W.T)
FOLDS = list(KFold(3, shuffle=True, random_state=0).split(X))
KERNELS = [sf.Linear(), sf.RBF(0.4), sf.Polynomial(2), sf.FeatureMap(np.tanh), sf.RBF(0.4).__call__]
kernels = pytest.mark.parametrize("kernel", KERNELS, ids=lambda k: type(k).__name__)


def assert_same_f(first, second, atol=1e-7):
    assert first.proved and first.kkt().ok
    assert first.primal_objective == pytest.approx(second.primal_objective, rel=1e-8)
    assert_allclose(first.decision_function(NEW), second.decision_function(NEW), atol=atol)


@kernels
@pytest.mark.parametrize("options", [{}, {"side": "primal"}, {"side": "dual"}], ids=str)
def test_f_at_other_points_is_f_at_further_rows(kernel, options):
    form = zoo.UniversumSVC(1.0, 0.3, 0.1, kernel=kernel)
    solution = form.solve(X, y, weights, universum=U, **options)
    rows = papers.Universum(kernel=kernel).solve(*ALL, free=FREE)
    assert_same_f(solution, rows)
    assert options or route_of(solution) == "box"
    assert_allclose(solution.fitted, rows.fitted[:60], atol=1e-7)
    assert_array_equal(
        solution.categories.violating, np.setdiff1d(rows.categories.violating, 60 + np.arange(20))
    )
    K = solution.predictor.kernel
    f = K(NEW, X) @ solution.dual_coef + K(NEW, U) @ solution.at_coef + solution.b
    assert_allclose(f, solution.decision_function(NEW), atol=1e-7)
    assert solution.level == pytest.approx(1) and len(solution.to_frame()) == 60
    assert form.check(X, y, weights, alpha=solution.alpha, universum=U).ok
    assert not form.check(X, y, weights, alpha=solution.alpha / 2, universum=U).ok


def test_other_points_do_not_move_a_default():
    solution = zoo.UniversumSVC(kernel=sf.RBF()).solve(X, y, universum=100 * U)
    assert solution.predictor.kernel == sf.CSVC(kernel=sf.RBF()).solve(X, y).predictor.kernel


@pytest.mark.parametrize("kernel", KERNELS[:2], ids=repr)
def test_unlabelled_points(kernel):
    solution = natural.Transductive(kernel=kernel).solve(X, y, unlabelled=U)
    assert_same_f(solution, papers.Laplacian(kernel=kernel).solve(*ALL[:2], free=FREE))
    primal = solution.formulation.primal(X, y, unlabelled=U)
    assert primal.problem.solve("CLARABEL") == pytest.approx(solution.primal_objective, rel=1e-6)


@pytest.mark.parametrize("kernel", KERNELS[:2], ids=repr)
def test_prior_knowledge_holds_for_a_sum_of_functions(kernel):
    def statement(data, f):
        g = f.another("g", kernel=sf.RBF(2.0))
        star = f.another("star", data.X[:, :1])
        loss = data.weights @ cp.square(data.y - f.values - g.values)
        known = [f.at(U) + g.at(U.copy()) >= 1, f.at([0, 0, 9]) + g.at([0, 0, 9]) == -4]
        cost = f.norm2 + g.norm2 + star.norm2 + loss
        return sf.Program(cp.Minimize(cost), mu=known, nu=star.at([[1], [3]]) == [0, 4])

    solution = stating(statement, sf.Regression, kernel=kernel).solve(X, target, weights)
    at = np.vstack([U, [0, 0, 9]])
    f = solution.decision_function(at) + solution.decision_function(at, "g")
    assert solution.proved and f[:-1].min() == pytest.approx(1) and f[-1] == pytest.approx(-4)
    assert solution.variables["w_star"] == pytest.approx([2])
    assert solution.multipliers["mu"].shape == (21,)


def test_other_points_as_users_hold_them():
    form, frame = zoo.UniversumSVC(kernel=sf.RBF(0.4)), pd.DataFrame(X, columns=list("abc"))
    clean, points = form.solve(X, y, universum=U), pd.DataFrame(U, columns=list("abc"))
    for own, other in [(sparse.csr_array(X), U.tolist()), (X, sparse.csr_array(U))]:
        assert_same_f(form.solve(own, y, universum=other), clean)
    assert_same_f(form.solve(frame, y, universum=points, warm_start=clean), clean)
    for arguments, cause in [
        ((frame, points[list("cab")]), "another order"),
        ((X, U[:, :2]), "2 columns"),
        ((X, U * np.nan), "NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            form.solve(arguments[0], y, universum=arguments[1])
    with pytest.raises(ValueError, match="Precomputed does not have"):
        form.with_params(kernel=sf.Precomputed()).solve(X @ X.T, y, universum=U @ X.T)
    with pytest.raises(sf.NotRationalError, match="other points"):
        clean.exact()


def test_points_that_change_from_run_to_run_are_refused():
    def statement(data, f):
        return sf.Program(
            cp.Minimize(f.norm2), mu=f.at(rng.normal(size=(2, 3))) >= 1, alpha=f.margins >= -9
        )

    with pytest.raises(ValueError, match="a seed"):
        stating(statement).solve(X, y)


def test_a_scheme_and_tune_keep_the_other_points():
    form, classes = zoo.UniversumSVC(C_u=1.0, kernel=sf.RBF(0.4)), np.arange(60) % 3
    several = sf.OneVsRest(form).solve(X, classes, universum=U)
    alone = form.solve(X, classes == 1, universum=U)
    assert_allclose(several.decision_function(NEW)[:, 1], alone.decision_function(NEW), atol=1e-8)
    first = lambda model, X, y: model.decision_function(X)[0]  # noqa: E731
    tuned = sf.tune(form, X, y, {"C": [1, 2]}, cv=FOLDS, scoring=first, universum=U)
    by_hand = [form.solve(X[a], y[a], universum=U).decision_function(X[b])[0] for a, b in FOLDS]
    assert_allclose(tuned.scores[0], by_hand, atol=1e-4)


@pytest.mark.parametrize("kernel", KERNELS[:2], ids=repr)
def test_ranking_against_plain_cvxpy(kernel):
    solution = zoo.RankSVM(0.5, kernel=kernel).solve(X, sample_weight=weights, pairs=PAIRS.tolist())
    features, (i, j) = factor(kernel(X)), PAIRS.T
    w = cp.Variable(features.shape[1])
    value = minimise(
        half(w) + 0.5 * hinge(weights[i] * weights[j], (features[i] - features[j]) @ w)
    )
    assert solution.primal_objective == pytest.approx(value.solve("CLARABEL"), rel=1e-6)
    assert len(solution.alpha) == np.count_nonzero(weights[i] * weights[j])


def test_a_fold_sees_only_its_own_pairs():
    def within(rows):
        place = {row: k for k, row in enumerate(rows)}
        return np.array([[place[i], place[j]] for i, j in PAIRS if i in place and j in place])

    def by_hand(train, test):
        f, (i, j) = (
            zoo.RankSVM().solve(X[train], pairs=within(train)).predict(X[test]),
            within(test).T,
        )
        return np.mean(f[i] > f[j])

    tuned = sf.tune(zoo.RankSVM(), X, cv=FOLDS, pairs=PAIRS, n_jobs=2)
    assert_allclose(tuned.scores[0], [by_hand(*fold) for fold in FOLDS])
    model = SVMRegressor(zoo.RankSVM()).fit(X, pairs=PAIRS)
    assert model.score(X, None, pairs=PAIRS) == np.mean(np.diff(model.predict(X)[PAIRS]) < 0)
    with pytest.raises(ValueError, match="use tune"):
        cross_val_score(model, X, target, params={"pairs": PAIRS}, error_score="raise")


@pytest.mark.parametrize("graph", [W, W.toarray(), pd.DataFrame(W.toarray())], ids=type)
def test_a_fold_sees_only_its_own_graph(graph):
    form, first = natural.Laplacian(gI=0.3), lambda model, X, y: model.solution_.w[0]

    def by_hand(train, test):
        w, _, m = linear(X[train], y[train])
        own = W.toarray()[np.ix_(train, train)]
        L = X[train].T @ (np.diag(own.sum(axis=1)) - own) @ X[train]
        minimise(half(w) + 0.3 * cp.quad_form(w, L) + cp.sum(cp.pos(1 - m))).solve("CLARABEL")
        return w.value[0]

    tuned = sf.tune(form, X, y, cv=FOLDS, scoring=first, W=graph)
    assert_allclose(tuned.scores[0], [by_hand(*fold) for fold in FOLDS], atol=1e-5)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_cutting_twice_keeps_each_pair_with_its_rows(seed):
    rng = np.random.default_rng(seed)
    pairs, graph = rng.integers(9, size=(9, 3)), rng.normal(size=(9, 9))
    extra = Extras.of({"pairs": pairs, "cost": np.arange(9), "W": graph, "row": np.arange(9)}, 9)
    extra = extra.subset(rng.permutation(9)[:8]).subset(rng.permutation(8)[:6])
    rows, (*columns, cost) = extra["row"], extra.pairs("pairs", "cost")
    assert_array_equal(rows[np.transpose(columns)], pairs[cost])
    assert cost.tolist() == [k for k, pair in enumerate(pairs) if set(pair) <= set(rows)]
    assert_array_equal(extra.graph("W"), graph[np.ix_(rows, rows)])


@pytest.mark.parametrize(
    ("form", "extra", "cause"),
    [
        (zoo.RankSVM(), {"pairs": [[0, 60]]}, "from 0 to 59"),
        (zoo.RankSVM(), {"pairs": [[-1, 2]]}, "from 0 to 59"),
        (zoo.RankSVM(), {"pairs": [[0.5, 2]]}, "whole numbers"),
        (zoo.RankSVM(), {"pairs": [0, 2]}, "a line for each pair"),
        (natural.Laplacian(), {"W": W[:5]}, "a row and a column"),
        (zoo.FairSVC(), {"group": [1, 2]}, "each of the 60 rows"),
    ],
)
def test_side_data_of_the_wrong_kind_is_named(form, extra, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        form.solve(X, y, **extra)


@pytest.mark.parametrize("kernel", KERNELS[:2], ids=repr)
@pytest.mark.parametrize("offset", [0, 1e6])
def test_several_targets(kernel, offset):
    Y, form = np.c_[target, X[:, 1] ** 2], natural.MultiOutput(kernel=kernel)
    solution = form.solve(X, pd.DataFrame(Y + offset), weights)
    trick = papers.MultiOutput(kernel=kernel).solve(X, target, weights, y2=Y[:, 1])
    both = np.c_[trick.predict(NEW), trick.decision_function(NEW, "y2")]
    assert_allclose(solution.predict(NEW) - offset, both, atol=1e-6)
    outside = np.linalg.norm(Y + offset - solution.fitted, axis=1) - 0.3
    assert_allclose(solution.slack[weights > 0], np.maximum(outside, 0)[weights > 0], atol=1e-6)
    assert {"y[1]", "residual[1]", "alpha"} <= set(solution.to_frame()) and "each target" in repr(
        natural.MultiOutput().solve(X, Y)
    )


def test_several_targets_in_tune_and_the_estimator():
    Y, model = np.c_[target, X[:, 1] ** 2], SVMRegressor(natural.MultiOutput())
    assert model.fit(X, Y).coef_.shape == (2, 3)
    assert_allclose(sf.tune(model.formulation, X, Y).scores[0], cross_val_score(model, X, Y))
    one = natural.MultiOutput().solve(X, target).predict(NEW)
    assert_allclose(one[:, 0], sf.EpsilonSVR(epsilon=0.3).solve(X, target).predict(NEW), atol=1e-7)
    with pytest.raises(ValueError, match="MultiRegression"):
        sf.EpsilonSVR().solve(X, Y)


def test_the_coefficients_of_a_kernel_as_variables():
    kernel = sf.RBF(0.4)
    form = sf.SparseSVC(0.01, kernel=sf.Columns(kernel))
    solution, kept = pickle.loads(pickle.dumps(form.solve(X, y, weights))), weights > 0
    u, _, m = linear(kernel(X[kept]), y[kept])
    value = minimise(0.01 * cp.norm1(u) + hinge(weights[kept] / weights.sum(), m)).solve("CLARABEL")
    assert solution.primal_objective == pytest.approx(value, rel=1e-6)
    assert 0 < np.count_nonzero(solution.w) < 15
    assert_allclose(solution.decision_function(NEW), kernel(NEW, X[kept]) @ solution.w + solution.b)


def test_no_test_row_becomes_a_feature():
    sizes = lambda model, X, y: len(model.solution_.w)  # noqa: E731
    form = sf.SparseSVC(kernel=sf.Columns(sf.RBF()))
    tuned = sf.tune(form, X, y, {"kernel__kernel__gamma": [0.1, 1]}, cv=FOLDS, scoring=sizes)
    assert (tuned.scores == 40).all() and len(tuned.best.w) == 60


def counts(items):
    return np.array([[list(item).count(letter) for letter in "01ab"] for item in items], float)


def shared_letters(A, B):
    assert isinstance(A, list) and isinstance(B, list)
    return (counts(A) @ counts(B).T + 1) ** 2 / 50


WORDS = ["".join(rng.choice(list("01ab"), rng.integers(2, 9))) for _ in range(60)]
KINDS = np.where(counts(WORDS) @ [1, -1, 0.5, -0.4] + rng.normal(size=60) > 0, "p", "q")
HELD = {
    "list": list,
    "array": np.array,
    "series": pd.Series,
    "frame": lambda words: pd.DataFrame({"word": words}),
    "tokens": lambda words: [list(word) for word in words],
}


@pytest.mark.parametrize("held", HELD)
def test_a_kernel_on_objects_agrees_with_libsvm(held):
    solution = sf.CSVC(kernel=shared_letters).solve(HELD[held](WORDS), KINDS)
    peer = SVC(kernel=shared_letters, tol=1e-10).fit(WORDS, KINDS)
    for new in ["0110", "1001"], ["ab"], WORDS:
        f = solution.decision_function(HELD[held](new))
        assert_allclose(f, peer.decision_function(new), atol=1e-4)


def test_objects_work_everywhere():
    form, plain = sf.CSVC(kernel=shared_letters), sf.CSVC(kernel=sf.Polynomial(2) * (1 / 50))
    solution, numbers = form.solve(WORDS, KINDS, weights), counts(WORDS)
    assert_allclose(solution.fitted, plain.solve(numbers, KINDS, weights).fitted, atol=1e-8)
    assert form.check(WORDS, KINDS, weights, alpha=solution.alpha).ok
    assert solution.predict("aab") == pickle.loads(pickle.dumps(solution)).predict(["aab"])
    scores = sf.tune(plain, numbers, KINDS).scores[0]
    assert_allclose(sf.tune(form, WORDS, KINDS).scores[0], scores)
    assert_allclose(cross_val_score(SVMClassifier(form), WORDS, KINDS), scores)
    classes = np.arange(60) % 3
    several = sf.OneVsOne(form).solve(WORDS, classes).predict(WORDS)
    assert_array_equal(several, sf.OneVsOne(plain).solve(numbers, classes).predict(numbers))
    assert_allclose(
        sf.c_path(form, WORDS, KINDS, weights, C_max=2).at(1).fitted, solution.fitted, atol=1e-7
    )
    mapped = sf.CSVC(kernel=sf.FeatureMap(counts)).solve(WORDS, KINDS)
    assert_allclose(mapped.w, sf.CSVC().solve(numbers, KINDS).w, atol=1e-9)
    other = zoo.UniversumSVC(kernel=shared_letters).solve(WORDS, KINDS, universum=["0a", "b1b"])
    assert other.proved and other.at_coef.shape == (2,)
    assert sf.plot.boundary(solution).get_ylabel() == "row"
    with pytest.raises(sf.NotSeparableError):
        sf.HardMargin(kernel=shared_letters).solve(WORDS * 2, ["p"] * 60 + ["q"] * 60)


def test_text_needs_a_kernel_that_takes_it():
    with pytest.raises(ValueError, match="pass a function as the kernel"):
        sf.CSVC(kernel=sf.RBF()).solve(WORDS, KINDS)
    with pytest.raises(ValueError, match="lists of points"):
        sf.CSVC(kernel=lambda A, B: A @ B.T).solve(WORDS, KINDS)


@pytest.mark.parametrize("kernel", KERNELS[:2], ids=repr)
def test_distance_weighted_discrimination(kernel):
    solution, kept = zoo.DWD(kernel=kernel).solve(X, y, weights), weights > 0
    value = CASES["DWD"].plain(X[kept], y[kept], weights[kept], {}, kernel).solve("CLARABEL")
    assert solution.primal_objective == pytest.approx(value, rel=1e-6)
    push = weights * np.minimum(10, 1 / np.maximum(y * solution.fitted, 1e-9) ** 2)
    assert_allclose(solution.alpha, push, rtol=1e-6)


@dataclass(frozen=True)
class Listed(sf.Classification):
    """C-SVC with a constraint for each row, or with a named hinge."""

    named: bool = False

    def state_primal(self, data, f):
        if self.named:
            loss = cp.pos(1 - f.margins)
            return sf.Program(cp.Minimize(f.norm2 / 2 + data.weights @ loss), alpha=loss)
        z = cp.Variable(data.N, name="z")
        rows = [f.margins[i] >= 1 - z[i] for i in range(data.N)]
        return sf.Program(cp.Minimize(f.norm2 / 2 + data.weights @ z), alpha=rows, beta=z >= 0)


@pytest.mark.parametrize("form", [Listed(), Listed(True)], ids=repr)
@pytest.mark.parametrize("side", [None, "primal", "dual"])
def test_a_list_and_a_named_hinge_have_the_multiplier(form, side):
    data = X[:30], y[:30], weights[:30]
    solution, alpha = form.solve(*data, side=side), sf.CSVC().solve(*data).alpha
    assert_allclose(solution.alpha, alpha, atol=1e-8)
    assert set(solution.multipliers) <= {"alpha", "beta"} and len(solution.residuals) < 20
    assert form.check(*data, alpha=alpha).ok and not form.check(*data, alpha=alpha / 2).ok


def test_a_named_maximum_has_a_multiplier_for_each_line():
    def statement(data, f):
        loss = cp.maximum(1 - f.margins, (f.margins - 1) / 2)
        return sf.Program(cp.Minimize(f.norm2 / 2 + data.weights @ loss), mu=loss)

    low, high = stating(statement).solve(X, y).multipliers["mu"]
    assert_allclose(low + high, 1)
    assert_allclose(low - high / 2, zoo.PinballSVC().solve(X, y).alpha, atol=1e-8)


def test_a_name_cannot_hide_a_fault():
    def gains(data, f):
        loss = cp.pos(1 - f.margins)
        return sf.Program(cp.Minimize(f.norm2 - data.weights @ loss), alpha=loss)

    def unused(data, f):
        return sf.Program(cp.Minimize(cp.sum(cp.pos(1 - f.margins))), alpha=cp.pos(1 - f.margins))

    for statement, cause in [(gains, "not convex"), (unused, "does not use")]:
        with pytest.raises(ValueError, match=cause):
            stating(statement).solve(X, y)


def test_an_integer_model_is_handed_over_and_not_solved():
    def fewest_mistakes(data, f):
        wrong = cp.Variable(data.N, name="wrong", boolean=True)
        return sf.Program(cp.Minimize(cp.sum(wrong)), alpha=f.margins >= 1 - 50 * wrong)

    form, data = stating(fewest_mistakes), (np.arange(6.0), [-1, -1, 1, -1, 1, 1])
    assert form.primal(*data).problem.solve("HIGHS") == pytest.approx(1)
    with pytest.raises(ValueError, match=r"form\.primal"):
        form.solve(*data)
