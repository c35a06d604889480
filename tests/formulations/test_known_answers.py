"""Published figures, and small inputs on which other SVM tools go wrong."""

import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import svmforms as sf
from tests.support import OWN_SOLVERS, SIDES, assert_close, assert_optimal, takes


@pytest.fixture(
    params=[{"solver": name} for name in OWN_SOLVERS] + [{"side": side} for side in SIDES],
    ids=lambda route: str(*route.values()),
)
def solve(request):
    """Solve by each route in turn, or by default where a solver is not meant for the problem."""

    def by_this_route(form, *data):
        solver = request.param.get("solver")
        solution = form.solve(*data, **request.param if takes(solver, form) else {})
        assert_optimal(solution)
        return solution

    return by_this_route


def test_unscaled_data(solve):
    solution = solve(sf.CSVC(1), 1e5 * np.arange(4), [-1, 1, -1, 1])
    assert solution.w == pytest.approx([2e-5 / 3], rel=1e-9)
    assert (solution.b, solution.primal_objective) == pytest.approx((-1, 8 / 3), rel=1e-9)


def test_an_offset(solve):
    solution = solve(sf.CSVC(10), 1e4 + np.arange(4), [-1, -1, 1, 1])
    assert (*solution.w, solution.b) == pytest.approx((2, -20003), rel=1e-12)


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.Precomputed()])
def test_a_zero_weight_shifts_no_index(solve, kernel):
    x = np.array([9, 0, 1, 3, 4])
    X = np.outer(x, x) if kernel.precomputed else x
    solution = solve(sf.CSVC(10, kernel=kernel), X, [1, -1, -1, 1, 1], [0, 1, 1, 1, 1])
    assert solution.support.tolist() == [2, 3]
    assert solution.decision_function(X) == pytest.approx([7, -2, -1, 1, 2])
    assert solution.categories.inside.tolist() == [0, 1, 4]


def test_the_default_gamma_counts_weights(solve):
    form, x, y, weights = sf.CSVC(kernel=sf.RBF()), [0, 1, 2, 6], [0, 0, 1, 1], [5, 1, 1, 1]
    repeated = solve(form, np.repeat(x, weights), np.repeat(y, weights))
    assert_close(solve(form, x, y, weights).fitted, repeated.decision_function(x))


def test_nu_counts_weights(solve):
    y = np.repeat([0, 1], 4)
    solution = solve(sf.NuSVC(0.6), [0, 1, 2, 3, 2.5, 4, 5, 6], y, 1 + y)
    assert np.r_[solution.w, solution.b] / solution.variables["rho"] == pytest.approx([0.5, -1])


def test_nu_at_its_limit(solve):
    data = [0, 1, 2, 5], [0, 0, 0, 1]
    assert solve(sf.NuSVC(0.5), *data).w == pytest.approx([0.75])
    with pytest.raises(sf.ParameterRangeError, match=r"0\.5\]") as caught:
        solve(sf.NuSVC(0.6), *data)
    assert tuple(caught.value.valid_range) == (0, 0.5)


def test_nu_too_small(solve):
    with pytest.raises(sf.ParameterRangeError) as caught:
        solve(sf.NuSVC(0.3), [0, 1, 2, 3], [0, 1, 0, 1])
    assert tuple(caught.value.valid_range) == pytest.approx((2 / 3, 1))


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.Precomputed()])
def test_a_large_gram_matrix_is_valid(kernel):
    X, y = 1000 * np.random.default_rng(0).normal(size=(60, 2)), np.resize([1, -1], 60)
    solution = sf.CSVC(kernel=kernel).solve(X @ X.T if kernel.precomputed else X, y, side="dual")
    assert solution.dual_objective == pytest.approx(55.00997, abs=5e-6)


def test_b_is_no_average_over_the_support_vectors(solve):
    solution = solve(sf.CSVC(1), [0, 1, 2, 3, 4, -6], [-1, -1, -1, 1, 1, 1])
    assert (*solution.w, solution.b) == pytest.approx((-0.25, -0.5))


def test_no_free_support_vector(solve):
    solution = solve(sf.CSVC(0.01), [0, 1, 2, 10], [-1, -1, 1, 1])
    assert (*solution.w, *solution.b_interval, solution.b) == pytest.approx((0.11, -1, -0.1, -0.55))


def test_alpha_is_not_unique(solve):
    solution = solve(sf.CSVC(10), [0, 0, 2, 2], [-1, -1, 1, 1])
    assert (*solution.w, solution.b) == pytest.approx((1, -1))
    assert solution.categories.margin.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("solver", [None, "CLARABEL", "OSQP"])
@pytest.mark.parametrize("side", [None, *SIDES])
def test_the_l1_penalty_gives_an_exact_zero(side, solver):
    X, y = [[-1, 0.3], [1, 0.1], [-2, -0.2], [2, 0.4]], [-1, 1, -1, 1]
    solution = sf.SparseSVC(0.1).solve(X, y, side=side, solver=solver)
    assert solution.w[1] == 0
    assert (solution.w[0], solution.primal_objective) == pytest.approx((1, 0.1))


# Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, figures 12.2 and 12.3


@pytest.fixture(scope="module")
def mixture(data_folder):
    with np.load(data_folder / "esl_mixture.npz") as file:
        return dict(file)


def mixture_error(mixture, f):
    return mixture["marginal"] @ np.where(f > 0, 1 - mixture["prob"], mixture["prob"])


def test_the_mixtures_bayes_error(mixture):
    assert mixture_error(mixture, mixture["prob"] - 0.5) == pytest.approx(0.210, abs=5e-4)


@pytest.mark.parametrize(
    ("form", "training", "test", "digits", "support"),
    [
        (sf.CSVC(1e4), 0.270, 0.288, 3, 124),
        (sf.CSVC(0.01), 0.26, 0.30, 2, 168),
        (sf.CSVC(1, kernel=sf.Polynomial(4)), 0.180, 0.245, 3, None),
        (sf.CSVC(1, kernel=sf.RBF(1)), 0.160, 0.218, 3, None),
    ],
)
def test_the_mixture_figures(solve, mixture, form, training, test, digits, support):
    solution = solve(form, mixture["X"], mixture["y"])
    assert round(len(solution.categories.misclassified) / 200, digits) == training
    f = solution.decision_function(mixture["xnew"])
    assert round(mixture_error(mixture, f), digits) == test
    assert support in (None, len(solution.support))


@pytest.mark.parametrize(
    ("name", "degree", "C", "error"),  # table 12.2; C is the best power of ten from 1e-6 to 100
    [
        ("orange4", 1, 1, 0.450),
        ("orange4", 2, 0.1, 0.078),
        ("orange4", 5, 1e-4, 0.180),
        ("orange4", 10, 1, 0.230),
        ("orange10", 1, 1e-3, 0.472),
        ("orange10", 2, 0.01, 0.152),
        ("orange10", 5, 1, 0.370),
        ("orange10", 10, 1, 0.434),
    ],
)
def test_the_skin_of_the_orange(load, name, degree, C, error):
    form = sf.CSVC(C, kernel=sf.Polynomial(degree))
    runs = zip(*load(name), *load(name, "_test"), strict=True)
    wrong = [form.solve(X, y).predict(X_test) != y_test for X, y, X_test, y_test in runs]
    assert np.mean(wrong) == pytest.approx(error, abs=0.006)


# Chang and Lin's LIBSVM FAQ, and Hsu, Chang and Lin's practical guide


def test_heart_scale(solve, load):
    solution = solve(sf.CSVC(1, kernel=sf.RBF(1 / 13)), *load("heart_scale"))
    assert solution.primal_objective == pytest.approx(100.87729, abs=1e-5)
    assert solution.b == pytest.approx(-0.4245, abs=2e-4)
    assert (len(solution.support), np.count_nonzero(solution.alpha == 1)) == (132, 107)


def guide_data(load, name, scaled):
    (X, y), (X_test, y_test) = load(name), load(name, "_test")
    if scaled:
        X, X_test = map(MinMaxScaler((-1, 1)).fit(X).transform, (X, X_test))
    return X, y, X_test, y_test


@pytest.mark.parametrize(
    ("name", "scaled", "C", "gamma", "correct"),
    [
        ("svmguide1", False, 1, 1 / 4, 2677),
        ("svmguide1", True, 1, 1 / 4, 3845),  # the guide has 3846: see the last test
        ("svmguide1", True, 2, 2, 3875),
        ("svmguide3", False, 1, 1 / 21, 1),
        ("svmguide3", True, 1, 1 / 21, 5),
        ("svmguide3", True, 128, 0.125, 36),
    ],
)
def test_the_practical_guide(load, name, scaled, C, gamma, correct):
    X, y, X_test, y_test = guide_data(load, name, scaled)
    solution = sf.CSVC(C, kernel=sf.RBF(gamma)).solve(X, y, tol=1e-10)
    assert_optimal(solution)
    assert np.count_nonzero(solution.predict(X_test) == y_test) == correct


def test_the_guides_3846_comes_from_libsvm_stopping_early(load):
    """One test point lies 2e-4 from the exact boundary, and LIBSVM's tolerance is 1e-3."""
    X, y, X_test, y_test = guide_data(load, "svmguide1", True)
    f = sf.CSVC(1, kernel=sf.RBF(1 / 4)).solve(X, y).decision_function(X_test)
    assert np.count_nonzero((f >= 0) == y_test) + np.count_nonzero(np.abs(f) < 1e-3) == 3846
    assert_close(f, SVC(gamma=1 / 4, tol=1e-9).fit(X, y).decision_function(X_test), 1e-5)
