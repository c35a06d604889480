"""Every kernel against its formula, and from both sides."""

import pickle

import numpy as np
import pytest
from scipy import integrate, sparse
from sklearn.metrics import pairwise
from sklearn.metrics.pairwise import linear_kernel

import svmforms as sf
from tests.support import (
    KERNEL_FORMS,
    SIDES,
    assert_close,
    assert_optimal,
    assert_same_optimum,
    each,
)

X, y = sf.datasets.moons(40, noise=0.3)
NEW = sf.datasets.moons(15, noise=0.5, seed=1)[0]


def laplacian(A, B):
    return pairwise.laplacian_kernel(A, B, gamma=0.7)


def quadratic(X):
    X = X.toarray() if sparse.issparse(X) else X
    return np.c_[X**2, np.sqrt(2) * X[:, 0] * X[:, 1], np.sqrt(2) * X]


KERNELS = {
    "linear": sf.Linear(),
    "polynomial": sf.Polynomial(3, 0.5, 2.0),
    "homogeneous": sf.Polynomial(2, coef0=0),
    "rbf": sf.RBF(),
    "tanh": sf.Clipped(sf.Sigmoid(1.0, -0.5)),
    "spline": sf.Spline(),
    "fourier": sf.Fourier(3),
    "function": laplacian,
    "map": quadratic,
    "sum": sf.RBF(2.0) + sf.Linear(),
    "explicit sum": sf.FeatureMap(quadratic) + 3 * sf.Linear(),
    "product": sf.RBF(0.5) * sf.Polynomial(2),
    "finite product": sf.Linear() * sf.Polynomial(2),
    "multiple": 2 * sf.Spline(),
}
each_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (sf.Linear(), NEW @ X.T),
        (sf.Polynomial(3, 0.5, 2), pairwise.polynomial_kernel(NEW, X, 3, 0.5, 2)),
        (sf.RBF(0.7), pairwise.rbf_kernel(NEW, X, 0.7)),
        (sf.RBF(), pairwise.rbf_kernel(NEW, X, 1 / X.var(axis=0).sum())),
        (sf.Sigmoid(0.5, -1), pairwise.sigmoid_kernel(NEW, X, 0.5, -1)),
        (sf.FeatureMap(quadratic), (1 + NEW @ X.T) ** 2 - 1),
        (
            2 * sf.Linear() + sf.RBF(1) * sf.Linear(),
            (2 + pairwise.rbf_kernel(NEW, X, 1)) * (NEW @ X.T),
        ),
    ],
)
def test_values(kernel, expected):
    assert_close(kernel(NEW, X), expected, 1e-13)


def test_the_spline_is_an_integral_over_its_knots():
    def one(u, v):
        return 1 + u * v + integrate.quad(lambda t: (u - t) * (v - t), 0, min(u, v))[0]

    assert sf.Spline()([[0.5, 3]], [[2, 1]])[0, 0] == pytest.approx(one(0.5, 2) * one(3, 1))


def test_fourier_is_the_dirichlet_kernel():
    d = NEW[:, None] - X
    expected = (np.sin(4.5 * d) / (2 * np.sin(d / 2))).prod(axis=2)
    assert_close(sf.Fourier(4, period=2 * np.pi)(NEW, X), expected, 1e-10)


@each_kernel
@each([sf.CSVC(5), sf.NuSVC(0.8), sf.PenalizedSVC("huberized"), sf.EpsilonSVR(5, 0.3)])
def test_both_sides_equal_the_precomputed_solve(form, kernel):
    form = form.with_params(kernel=kernel)
    K, K_new = form.kernel(X), form.kernel(NEW, X)
    expected = form.with_params(kernel=sf.Precomputed()).solve(K, y, tol=1e-10)
    for side in [None, *SIDES]:
        solution = form.solve(X, y, side=side, tol=1e-10)
        assert_optimal(solution)
        assert_same_optimum(solution, expected)
        assert_close(solution.decision_function(NEW), expected.decision_function(K_new))
        assert_close(solution.decision_function(NEW), K_new @ solution.dual_coef + solution.b)


@pytest.mark.parametrize("side", SIDES)
@each([form for form in KERNEL_FORMS if form.task == "classification"])
def test_every_classifier_takes_a_precomputed_matrix(form, side):
    expected = form.with_params(kernel=laplacian).solve(X, y)
    solution = form.with_params(kernel=sf.Precomputed()).solve(laplacian(X, X), y, side=side)
    assert_optimal(solution)
    assert_same_optimum(solution, expected)


@each_kernel
def test_the_plain_statements_have_the_same_optimum(kernel):
    form = sf.CSVC(5, kernel=kernel)
    optimum = form.solve(X, y).primal_objective
    for program in (form.primal(X, y), form.dual(X, y)):
        assert program.problem.solve(solver="CLARABEL") == pytest.approx(optimum, rel=1e-6)


@each_kernel
def test_weights_sparse_input_and_pickling(kernel):
    form, weights = sf.CSVC(5, kernel=kernel), np.arange(len(y)) % 3
    repeated = form.solve(X.repeat(weights, axis=0), y.repeat(weights))
    weighted = pickle.loads(pickle.dumps(form.solve(sparse.csr_array(X), y, weights)))
    for new in (NEW, sparse.csr_array(NEW)):
        assert_close(weighted.decision_function(new), repeated.decision_function(NEW))


def test_a_feature_map_has_weights_and_a_kernel_explains_why_it_has_none():
    assert_close(sf.CSVC(kernel=quadratic).solve(X, y).w, sf.CSVC().solve(quadratic(X), y).w)
    assert sf.SparseSVC(kernel=quadratic).solve(X, y).w.shape == (5,)
    with pytest.raises(AttributeError, match="not explicit"):
        _ = sf.CSVC(kernel=sf.RBF()).solve(X, y).w
    with pytest.raises(ValueError, match="depends on the coordinates"):
        sf.SparseSVC(kernel=sf.RBF())


@pytest.mark.parametrize("side", [None, *SIDES])
@pytest.mark.parametrize(
    "kernel",
    [
        sf.Sigmoid(),
        sf.Polynomial(2, coef0=-1),
        sf.Sigmoid(2) + 0.01 * sf.RBF(),
        lambda A, B: -A @ B.T,
    ],
)
def test_an_indefinite_kernel_is_refused_and_clipping_repairs_it(kernel, side):
    with pytest.raises(sf.IndefiniteKernelError, match=r"eigenvalue -\d.*Clipped"):
        sf.CSVC(kernel=kernel).solve(X, y, side=side)
    solution = sf.CSVC(kernel=sf.Clipped(kernel)).solve(X, y, side=side)
    assert_optimal(solution)
    assert_close(solution.decision_function(X), solution.fitted)


def test_clipping_drops_the_negative_eigenvalues():
    K = sf.Sigmoid()(X)
    eigenvalues, U = np.linalg.eigh(K)
    assert_close(sf.Clipped(sf.Sigmoid())(X), U * np.maximum(eigenvalues, 0) @ U.T)
    given = sf.CSVC(kernel=sf.Clipped(sf.Precomputed())).solve(K, y)
    named = sf.CSVC(kernel=sf.Clipped(sf.Sigmoid())).solve(X, y)
    assert_close(given.decision_function(sf.Sigmoid()(NEW, X)), named.decision_function(NEW))


@pytest.mark.parametrize("side", [None, *SIDES])
def test_with_an_intercept_the_centred_matrix_decides(side):
    def distance(A, B):  # indefinite, but for a constant and terms in one point it is 2 x·z
        return -pairwise.euclidean_distances(A, B, squared=True)

    solution = sf.CSVC(kernel=distance).solve(X, y, side=side)
    expected = sf.CSVC(kernel=2 * sf.Linear()).solve(X, y)
    assert_close(solution.decision_function(NEW), expected.decision_function(NEW))


@pytest.mark.parametrize("square", [np.square, lambda X, power=2: X**power])
def test_a_feature_map_with_an_optional_argument(square):
    assert_close(sf.CSVC(kernel=square).solve(X, y).w, sf.CSVC().solve(X**2, y).w)
    assert isinstance(sf.CSVC(kernel=linear_kernel).kernel, sf.kernels.Function)


@pytest.mark.parametrize("rows", [2, 3, 30])
@pytest.mark.parametrize(
    "h",
    [
        lambda x: [x[0] ** 2, x[1] ** 2, x[0] * x[1]],
        lambda x: np.append(x, x @ x),
        lambda x: x / np.linalg.norm(x),
    ],
)
def test_a_feature_map_for_one_point_at_a_time_is_told_so(h, rows):
    points, labels = np.random.default_rng(0).normal(size=(rows, 2)), np.arange(rows) % 2
    with pytest.raises(ValueError, match="one point at a time"):
        sf.CSVC(kernel=h).solve(points, labels)
    assert sf.CSVC(kernel=lambda X: np.apply_along_axis(h, 1, X)).solve(points, labels).certified
