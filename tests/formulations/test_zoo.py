"""Each entry of the zoo against scikit-learn, a closed form or a separately written program."""

import ast
import pickle
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from sklearn import svm

import svmforms as sf
from svmforms import zoo
from tests.statements import sample

X, y, target, weights = sample()
N, KEPT = len(y), weights > 0
QUERIES = np.random.default_rng(1).normal(size=(9, 3))
PRIVILEGED = np.c_[y * X.sum(axis=1), target]
GROUP = np.where(X[:, 0] > 0, "a", "b")
CLASSES = np.array(["low", "mid", "high"])[np.digitize(target, [-0.5, 0.5])]
RANKS = np.array([1, 2, 5, 9])[np.digitize(target, [-1, 0, 1])]
PAIRS = np.argwhere(RANKS[:, None] > RANKS)[::7]
TIGHT = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
BOXES = [zoo.LSSVM, zoo.PinballSVC, zoo.NuSVR, zoo.QuantileRegression, zoo.OneClassSVM, zoo.SVDD]
kernels = pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF(0.4)], ids=repr)


def solve(form, X=X, weights=weights, **options):
    labels = {"regression": target, "multiclass": CLASSES, "unlabelled": None}.get(form.task, y)
    labels = RANKS if isinstance(form, zoo.OrdinalSVM) else labels
    extra = {zoo.FairSVC: {"group": GROUP}, zoo.SVMPlus: {"privileged": PRIVILEGED}}
    extra |= {zoo.RankSVM: {"pairs": PAIRS}, zoo.UniversumSVC: {"universum": QUERIES}}
    return form.solve(X, labels, weights, **extra.get(type(form), {}), **options)


def maximum(objective, *constraints):
    return cp.Problem(cp.Maximize(objective), list(constraints)).solve(cp.CLARABEL, **TIGHT)


def half_square(c, K):
    return cp.quad_form(c, K, assume_PSD=True) / 2


@kernels
def test_least_squares_solves_its_linear_system(kernel):
    K = kernel(X[KEPT]) + np.diag(1 / (3 * weights[KEPT]))
    ones = np.ones((1, len(K)))
    *c, b = np.linalg.solve(np.block([[K, ones.T], [ones, 0]]), [*y[KEPT], 0])
    solution = solve(zoo.LSSVM(3, kernel=kernel))
    assert_allclose([*solution.dual_coef[KEPT], solution.b], [*c, b], atol=1e-10)


@kernels
def test_pinball_has_the_value_of_its_dual(kernel):
    a = cp.Variable(N)
    box = (a >= -0.3 * 2 * weights, a <= 2 * weights)
    value = maximum(cp.sum(a) - half_square(cp.multiply(y, a), kernel(X)), y @ a == 0, *box)
    assert solve(zoo.PinballSVC(2, 0.3, kernel=kernel)).primal_objective == pytest.approx(
        value, 1e-9
    )


def test_elastic_net_has_the_value_of_its_dual_and_exact_zeros():
    noisy, a = np.c_[X, np.random.default_rng(2).normal(size=(N, 4))], cp.Variable(N)
    excess = cp.pos(cp.abs(noisy.T @ cp.multiply(y, a)) - 6)
    value = maximum(cp.sum(a) - cp.sum_squares(excess) / 4, y @ a == 0, a >= 0, a <= weights)
    solution = solve(zoo.ElasticNetSVC(6, 2), noisy)
    assert solution.primal_objective == pytest.approx(value, 1e-9)
    assert_array_equal(solution.w == 0, excess.value < 1e-6)
    assert (solution.w == 0).any() and "not a multiple" in repr(solution)
    with pytest.raises(ValueError, match="coordinates"):
        solve(zoo.ElasticNetSVC(kernel=sf.RBF()))


@kernels
def test_robust_has_the_value_of_its_dual(kernel):
    a, (values, vectors) = cp.Variable(N), np.linalg.eigh(kernel(X))
    v = (vectors * np.sqrt(np.maximum(values, 0))).T @ cp.multiply(y, a)
    shrunk = cp.pos(cp.norm(v) - 0.1 * cp.sum(a))
    problem = cp.Problem(cp.Maximize(cp.sum(a) - shrunk**2 / 2), [y @ a == 0, a >= 0, a <= weights])
    solution = solve(zoo.RobustSVC(1, 0.1, kernel=kernel))
    assert solution.proved
    assert solution.primal_objective == pytest.approx(problem.solve(cp.CLARABEL), 1e-7)
    assert solution.level == pytest.approx(1 + 0.1 * solution.norm)


@kernels
def test_robust_gives_up_when_the_balls_swallow_the_data(kernel):
    solution = solve(zoo.RobustSVC(1, 50, kernel=kernel))
    assert solution.norm < 1e-12
    assert_allclose(solution.decision_function(QUERIES), solution.b, atol=1e-9)


def test_fair_agrees_with_sequential_quadratic_programming():
    means = [np.average(X, 0, weights * (g == GROUP)) - np.average(X, 0, weights) for g in "ab"]
    margins = optimize.LinearConstraint(np.c_[y[:, None] * X, y, np.eye(N)], lb=1)
    fair = optimize.LinearConstraint(np.c_[means, np.zeros((2, N + 1))], -0.2, 0.2)
    peer = optimize.minimize(
        lambda v: (v[:3] @ v[:3] / 2 + weights @ v[4:], np.r_[v[:3], 0, weights]),
        np.r_[np.zeros(4), np.ones(N)], method="SLSQP", jac=True, tol=1e-13,
        bounds=[(None, None)] * 4 + [(0, None)] * N, constraints=[margins, fair],
    )  # fmt: skip
    solution = solve(zoo.FairSVC(1, 0.2))
    assert_allclose(solution.w, peer.x[:3], atol=1e-6)
    assert np.abs(means @ solution.w).max() == pytest.approx(0.2)
    assert_allclose(solve(zoo.FairSVC(1, 100)).w, solve(sf.CSVC()).w)
    assert_allclose(means @ solve(zoo.FairSVC(1, 0)).w, 0, atol=1e-12)


@kernels
def test_svm_plus_has_the_value_of_its_dual(kernel):
    a, b = cp.Variable(N), cp.Variable(N)
    star = half_square(a + b - weights, kernel(PRIVILEGED)) / 0.5
    objective = cp.sum(a) - half_square(cp.multiply(y, a), kernel(X)) - star
    rules = (y @ a == 0, cp.sum(a + b - weights) == 0, a >= 0, b >= 0, (a + b)[~KEPT] == 0)
    solution = solve(zoo.SVMPlus(1, 0.5, kernel, kernel=kernel))
    assert solution.primal_objective == pytest.approx(maximum(objective, *rules), 1e-8)
    slack = solution.decision_function(PRIVILEGED, "star")
    assert_allclose(slack[KEPT], solution.variables["f_star"][KEPT], atol=1e-9)
    assert (slack - solution.slack)[KEPT].min() > -1e-9


def test_svm_plus_takes_centred_privileged_features():
    wide = np.random.default_rng(3).normal(size=(N, 12))
    centred = zoo.SVMPlus().solve(X, y, privileged=wide - wide.mean(axis=0))
    assert_allclose(centred.w, zoo.SVMPlus().solve(X, y, privileged=wide + 5).w, atol=1e-9)


@kernels
def test_nu_svr_agrees_with_scikit_learn(kernel):
    peer = svm.NuSVR(C=2, nu=0.43, kernel="precomputed", tol=1e-10).fit(kernel(X), target)
    solution = solve(zoo.NuSVR(2, 0.43, kernel=kernel), weights=None)
    assert_allclose(solution.predict(QUERIES), peer.predict(kernel(QUERIES, X)), atol=1e-5)
    assert len(solution.categories.violating) <= 0.43 * N <= len(solution.support)
    assert solution.margin_width == 2 * solution.variables["epsilon"] > 0


def test_nu_svr_shrinks_its_tube_to_nothing_when_it_can_interpolate():
    solution = solve(zoo.NuSVR(1e4, 0.5, kernel=sf.RBF(2)), weights=None)
    assert solution.variables["epsilon"] == pytest.approx(0, abs=1e-10)
    assert_allclose(solution.fitted, target, atol=1e-9)


@kernels
def test_quantile_regression_has_the_value_of_its_dual(kernel):
    c = cp.Variable(N)
    box = (c >= -0.2 * 3 * weights, c <= 0.8 * 3 * weights)
    value = maximum(target @ c - half_square(c, kernel(X)), cp.sum(c) == 0, *box)
    solution = solve(zoo.QuantileRegression(3, 0.8, kernel=kernel))
    assert solution.primal_objective == pytest.approx(value, 1e-9)
    below, above = (weights @ (s * (solution.fitted - target) > 1e-9) for s in (1, -1))
    assert below <= 0.8 * weights.sum() and above <= 0.2 * weights.sum()


@kernels
def test_one_class_agrees_with_scikit_learn(kernel):
    points, queries = X + 2, QUERIES + 2
    peer = svm.OneClassSVM(nu=0.33, kernel="precomputed", tol=1e-10).fit(kernel(points))
    solution = zoo.OneClassSVM(0.33, kernel=kernel).solve(points)
    expected = peer.decision_function(kernel(queries, points)) / (0.33 * N)
    assert_allclose(solution.decision_function(queries), expected, atol=1e-5)
    assert_array_equal(solution.predict(queries), np.sign(expected))
    assert not len(solution.categories.misclassified)
    gram = zoo.OneClassSVM(0.33, kernel=sf.Precomputed()).solve(kernel(points), side="primal")
    assert_allclose(gram.fitted, solution.fitted, atol=1e-9)


def test_a_linear_one_class_around_the_origin_is_refused_with_its_range():
    with pytest.raises(sf.ParameterRangeError, match="surround the origin") as caught:
        zoo.OneClassSVM(0.3).solve([-1, 1, 2, 3])
    with pytest.raises(sf.ParameterRangeError):
        zoo.OneClassSVM(0.3).solve([-1, 1, 2, 3], side="dual")
    assert caught.value.valid_range.low == pytest.approx(0.5)
    assert zoo.OneClassSVM(0.6).solve([-1, 1, 2, 3]).w == pytest.approx(1 / 3)


def test_svdd_finds_the_smallest_circle():
    ball = zoo.SVDD(0.01).solve(np.array([[0, 0], [6, 0], [0, 8], [2, 2]]) + 100)
    assert_allclose([*ball.w, ball.margin_width], [103, 104, 10])
    assert_allclose(ball.decision_function([[103, 104], [103, 111]]), [12.5, -12])
    assert_array_equal(ball.predict([[103, 104], [103, 111]]), [1, -1])
    with pytest.raises(ValueError, match=r"K\(x, x\)"):
        zoo.SVDD(kernel=sf.Precomputed())


@pytest.mark.parametrize("kernel", [sf.Polynomial(2, 1, 1), sf.RBF(0.4)], ids=repr)
def test_svdd_measures_the_true_distance_of_new_points(kernel):
    a, K = cp.Variable(N), kernel(X)
    cap = weights / (0.3 * weights.sum())
    maximum(K.diagonal() @ a - 2 * half_square(a, K), cp.sum(a) == 1, a >= 0, a <= cap)
    distance2 = (
        kernel(QUERIES).diagonal() - 2 * kernel(QUERIES, X) @ a.value + a.value @ K @ a.value
    )
    solution = solve(zoo.SVDD(0.3, kernel=kernel))
    radius = solution.margin_width / 2
    assert_allclose(radius**2 - 2 * solution.decision_function(QUERIES), distance2, rtol=1e-6)


def test_svdd_measures_an_uncertified_answer_from_its_boundary_too():
    with pytest.raises(sf.NotCertifiedError) as caught:
        zoo.SVDD(0.3, kernel=sf.RBF()).solve(X, solver="CLARABEL", solver_options={"max_iter": 1})
    assert_allclose(
        caught.value.solution.fitted, caught.value.solution.decision_function(X), 0, 1e-9
    )


def test_crammer_singer_agrees_with_liblinear():
    peer = svm.LinearSVC(
        multi_class="crammer_singer", fit_intercept=False, tol=1e-9, random_state=0
    )
    peer.fit(X, CLASSES)
    solution = solve(zoo.CrammerSinger(intercept=False), weights=None)
    assert_allclose(solution.w.T, peer.coef_, atol=1e-6)
    assert_array_equal(solution.predict(QUERIES), peer.predict(QUERIES))
    assert (
        zoo.CrammerSinger(intercept=False).check(X, CLASSES, w=solution.w, alpha=solution.alpha).ok
    )
    wrong = np.flatnonzero(solution.predict(X) != CLASSES)
    assert_array_equal(solution.categories.misclassified, wrong)


@kernels
def test_crammer_singer_on_two_classes_is_c_svc_with_twice_the_c(kernel):
    pair, single = (
        zoo.CrammerSinger(1, kernel=kernel).solve(X, y, weights),
        solve(sf.CSVC(2, kernel=kernel)),
    )
    assert_allclose(pair.decision_function(QUERIES) @ [-1, 1], single.decision_function(QUERIES))
    assert pair.margin_width == pytest.approx(single.margin_width)
    assert_array_equal(pair.categories.labels(), single.categories.labels())


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF(), sf.Polynomial(3)], ids=repr)
@pytest.mark.parametrize("entry", BOXES)
def test_a_box_uses_the_fast_solvers_and_agrees_with_both_sides(entry, kernel):
    form = entry(kernel=kernel)
    form = form.with_params(nu=0.41) if hasattr(form, "nu") else form
    moved = X + np.array([0, 0, 9])
    fast = solve(form, moved)
    assert fast.route.side == "both" and fast.gap < 1e-10
    assert_allclose(fast.decision_function(moved), fast.fitted, atol=1e-8)
    others = [solve(form, moved, side=side) for side in ("primal", "dual")]
    for other in others:
        assert_allclose(other.fitted, fast.fitted, atol=1e-7)
        assert_array_equal(other.categories.labels(), fast.categories.labels())
        assert set(other.variables) == set(fast.variables)
        assert_allclose(other.dual_coef, fast.dual_coef, atol=1e-7)
        for name, value in other.multipliers.items():
            assert_allclose(value, fast.multipliers[name], atol=1e-7, err_msg=name)


@pytest.mark.parametrize("name", zoo.__all__)
def test_every_entry_reads_well(name):
    solution = pickle.loads(pickle.dumps(solve(getattr(zoo, name)(), X + 2)))
    table = solution.to_frame()
    assert solution.proved and solution.kkt().ok and "certified optimal" in solution._repr_html_()
    assert len(table) == N and 0 <= solution.margin_width < np.inf
    if solution.data.task == "regression":
        assert_allclose(table.get("predicted", table["f"]), solution.predict(X + 2))
    else:
        assert_array_equal(table["predicted"], solution.predict(X + 2))


def test_the_zoo_uses_public_names_alone():
    for path in Path(zoo.__file__).parent.glob("[a-z]*.py"):
        imports = [
            n
            for n in ast.parse(path.read_text(encoding="utf-8")).body
            if isinstance(n, ast.ImportFrom)
        ]
        names = {a.name for n in imports if n.module.startswith("svmforms") for a in n.names}
        assert names and names <= set(sf.__all__), path.name
