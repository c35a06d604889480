"""Bounds that hold for the true kernel, and answers that one huge number does not disturb."""

import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import svmforms as sf
from tests.support import assert_close


def test_the_bounds_hold_for_the_true_kernel_on_distant_clusters():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=20) * 0.7 + 41, rng.normal(size=20) * 0.7 - 41]
    y = np.where(rng.random(40) < 0.5, 1, -1)
    sol = sf.CSVC(1e6, kernel=sf.RBF(1.0)).solve(x, y)
    with mpmath.workdps(60):
        K = mpmath.matrix([[mpmath.exp(-((mpmath.mpf(a) - b) ** 2)) for b in x] for a in x])
        c = mpmath.matrix(sol.dual_coef.tolist())
        dual = mpmath.fsum(sol.alpha) - (c.T * K * c)[0] / 2
    assert sol.primal_objective >= dual >= sol.primal_objective * (1 - 1e-8)


@pytest.mark.parametrize("options", [{}, {"side": "primal"}, {"side": "dual"}, {"solver": "smo"}])
def test_the_bounds_hold_an_optimum_that_no_float_equals(options):
    sol = sf.HardMargin().solve([-3, 3, 5], [0, 1, 1], **options)
    assert Fraction(sol.dual_objective) < Fraction(1, 18) < Fraction(sol.primal_objective)
    assert sol.gap < 1e-13


def test_a_constant_that_cancels_leaves_no_error_in_the_bounds():
    # The pinball loss is read as a line plus a hinge, whose constants are 10⁷ times the optimum.
    sol = sf.zoo.PinballSVC(62.3, 0.79).solve([-3e3, 3e3], [0, 1], [0.1, 0.7])
    assert Fraction(sol.dual_objective) < Fraction(1, 18 * 10**6) < Fraction(sol.primal_objective)


@pytest.mark.parametrize(
    "form", [sf.EpsilonSVR(), sf.PenalizedSVR(sf.losses.Huber(1.0)), sf.zoo.NuSVR()]
)
@pytest.mark.parametrize("far", [999999999, 1e12, 1e20])
def test_one_huge_target_changes_nothing(form, far):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = X @ [1, 2, -1] + 0.5 * rng.normal(size=400)
    y[3] = 1e3  # already outside the tube
    near = form.solve(X, y)
    y[3] = far
    sol = form.solve(X, y)
    np.testing.assert_allclose(sol.w, near.w, rtol=1e-8)
    assert list(sol.categories.margin) == list(near.categories.margin)
    assert form.check(X, y, w=sol.w, b=sol.b).ok
    assert not form.check(X, y, w=sol.w, b=sol.b + 1).ok


@pytest.mark.parametrize("form", [sf.CSVC(), sf.SparseSVC(0.01), sf.zoo.ElasticNetSVC()], ids=repr)
def test_one_huge_cell_leaves_the_rest_alone(form):
    X, y = sf.datasets.overlapping(400)
    side = 1 if y[5] == y.max() else -1
    X[5, 0] = 1e3 * side
    near = form.solve(X, y)
    X[5, 0] = 1e13 * side
    sol = form.solve(X, y)
    assert_close(sol.w, near.w)
    assert list(sol.categories.margin) == list(near.categories.margin)
    assert list(sol.categories.misclassified) == list(np.flatnonzero(sol.predict(X) != y))


@pytest.mark.parametrize("form", [sf.CSVC(), sf.zoo.ElasticNetSVC()], ids=repr)
def test_one_huge_weight_loosens_nothing(form):
    X, y = sf.datasets.overlapping(100)
    plain, weights = form.solve(X, y), np.ones(100)
    weights[plain.categories.inside[0]] = 1e12
    assert_close(form.solve(X, y, weights).w, plain.w)
    assert not form.check(X, y, weights, w=plain.w, b=plain.b + 0.01).ok


def test_a_tiny_w_is_still_right():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3))
    y = X[:, 0] + 0.7 * rng.normal(size=30) > 0.4
    # Shrinking X by k is shrinking C by k², and below the first breakpoint w is proportional to C.
    assert_close(sf.CSVC().solve(X * 1e-9, y).w * 1e9, sf.CSVC(1e-4).solve(X, y).w * 1e4)


def test_a_ball_far_from_the_origin():
    X = sf.datasets.overlapping(80)[0] + 1e9
    near = sf.zoo.SVDD(0.2).solve(X - 1e9)
    for form in sf.zoo.SVDD(0.2), sf.zoo.SVDD(0.2, kernel=sf.Polynomial(1)):
        sol = form.solve(X)
        assert sol.margin_width == pytest.approx(near.margin_width, rel=1e-9)
        assert form.check(X, alpha=sol.alpha, b=sol.b).ok
        assert not form.check(X, alpha=sol.alpha[::-1]).ok


THIN = [sf.HardMargin(), sf.NuSVC(0.02), sf.BudgetSVC(1.0), sf.CSVC(1e20)]


@pytest.mark.parametrize("form", THIN, ids=repr)
def test_a_margin_too_thin_for_float64(form):
    X, y = sf.datasets.overlapping()
    sol = pickle.loads(pickle.dumps(form.with_params(kernel=sf.RBF(0.02)).solve(X, y)))
    assert sol.proved and sol.kkt().ok and "more digits" in repr(sol)
    margins = np.where(y == y.max(), 1, -1) * sol.decision_function(X) / sol.level
    np.testing.assert_allclose(margins[sol.categories.margin], 1, rtol=1e-9)
    assert (margins[sol.categories.inside] > 1).all()
    assert sol.formulation.check(X, y, alpha=sol.alpha).ok
    assert not sol.formulation.check(X, y, alpha=1.001 * sol.alpha).ok


def test_a_thin_margin_in_a_scheme_and_in_folds():
    X = sf.datasets.overlapping(60)[0]
    y, form = np.arange(60) % 3, sf.HardMargin(kernel=sf.RBF(0.02))
    for scheme in sf.OneVsOne, sf.OneVsRest:
        assert (scheme(form).solve(X, y).predict(X) == y).all()
    every = np.arange(60)
    assert sf.tune(form, X, y > 0, {"kernel__gamma": [0.02]}, cv=[(every, every)]).best_score == 1


@pytest.mark.parametrize("side", [None, "primal", "dual"])
def test_a_gram_matrix_in_single_precision(side):
    X, y = sf.datasets.overlapping(60)
    single, form = X.astype("f4"), sf.CSVC(kernel=sf.Precomputed())
    pairs = (single @ single.T, sf.Linear()), (rbf_kernel(single, gamma=0.05), sf.RBF(0.05))
    for K, kernel in pairs:
        sol = form.solve(K, y, side=side)
        assert_close(sol.fitted, sf.CSVC(kernel=kernel).solve(X, y).fitted, 1e-4)
        assert not sol.proved and "float32" in repr(sol) and "no bound is proved" in repr(sol)
    with pytest.raises(sf.IndefiniteKernelError):
        form.solve(np.tanh(single @ single.T), y)
