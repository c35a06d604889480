"""Ways in which a user's formulation could get a certified answer to the wrong question."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import svmforms as sf
from svmforms import zoo
from tests.statements import hinge, penalised, primal_only, ridge, sample, stating
from tests.user_forms import Pinball

X, y, target, weights = sample()


def test_a_primal_from_a_mixin_or_a_sibling_drops_the_inherited_lowering():
    class Sparse:
        def state_primal(self, data, f):
            return sf.Program(cp.Minimize(cp.norm1(f.w) + hinge(data, f)))

    class Mixed(Sparse, sf.CSVC):
        pass

    class Restated(sf.CSVC):
        def state_dual(self, data, gram):
            return sf.CSVC.state_dual(self, data, gram)

    class Diamond(Restated, Mixed):
        pass

    expected = Mixed().primal(X, y).problem.solve()
    for form in Mixed(), Diamond():
        assert not form.states_dual
        assert form.solve(X, y).primal_objective == pytest.approx(expected)
    assert Restated().states_dual and Restated().solve(X, y).route.side == "both"


@pytest.mark.parametrize("term", [cp.neg, lambda w: cp.pos(w - 5), lambda w: cp.huber(w, 10)])
def test_a_kernel_is_refused_for_a_term_that_sees_coordinates_only_at_some_sizes(term):
    with pytest.raises(ValueError, match="depends on the coordinates"):
        penalised(lambda f: f.norm2 + cp.sum(term(f.w)), kernel=sf.RBF()).solve(X, y)


def test_a_matrix_that_is_only_declared_semidefinite_is_refused():
    def quadratic(M):
        return penalised(lambda f: f.norm2 / 100 + cp.quad_form(f.w, M, assume_PSD=True))

    for M in np.diag([1, 1, -0.02]), np.ones((3, 3)) - 0.02 * np.eye(3):
        with pytest.raises(ValueError, match="declared positive semidefinite"):
            quadratic(M).solve(X, y)
    assert quadratic(np.ones((3, 3)) - 0.01 * np.eye(3)).solve(X, y).proved  # singular in all
    laplacian = np.eye(len(y)) - 1 / len(y)
    smooth = penalised(lambda f: cp.quad_form(f.values, laplacian, assume_PSD=True))
    assert smooth.solve(X, y).proved


def test_reading_the_total_weight_is_not_weighting_the_rows():
    form = penalised(ridge, lambda data, f: cp.sum(cp.pos(1 - f.margins)) / data.total_weight)
    with pytest.raises(ValueError, match=r"never reads data\.weights"):
        form.solve(X, y, weights)


def written_out(features):
    def loss(data, f):
        return data.weights @ cp.pos(1 - cp.multiply(data.y, features(data, f) @ f.w + f.b))

    return penalised(ridge, loss)


def test_f_written_out_by_hand_is_the_f_that_predicts():
    expected = sf.CSVC().solve(X + 30, y).fitted
    for features in (lambda data, f: f.features), (lambda data, f: data.X):
        assert_allclose(written_out(features).solve(X + 30, y).decision_function(X + 30), expected)
    with pytest.raises(ValueError, match="would ignore FeatureMap"):
        written_out(lambda data, f: data.X).with_params(kernel=sf.FeatureMap(np.tanh)).solve(X, y)


def test_a_constant_in_the_objective_excuses_nothing():
    form, best = penalised(lambda f: ridge(f) + 1e12), sf.CSVC().solve(X, y)
    assert_allclose(form.solve(X, y).w, best.w)
    assert form.check(X, y, w=best.w, b=best.b).ok
    assert not form.check(X, y, w=2 * best.w, b=1).ok


def test_bounds_beyond_the_kernels_own_digits(monkeypatch):
    forms = sf.CSVC(1e10, kernel=sf.RBF(1e-4)), Pinball(1e10, 0, kernel=sf.RBF(1e-4))
    results = [form.solve(X, y) for form in forms]
    monkeypatch.setattr("svmforms.solvers.policy.PRECISE_WORK", 0)
    for form in forms:
        with pytest.raises(sf.NotCertifiedError, match="rounding hides it") as caught:
            form.solve(X, y)
        results.append(caught.value.solution)
    lows, highs = np.transpose([(each.dual_objective, each.primal_objective) for each in results])
    assert lows.max() < highs.min()  # each holds the same optimum


def test_an_optimum_that_is_not_attained_is_said_to_be_so():
    def logistic(data, f):
        return data.weights @ cp.logistic(-f.margins)

    free, priced = penalised(lambda f: 0, logistic), penalised(ridge, logistic)
    assert "no optimum exists" in repr(free.solve(X, X[:, 0] > 0))
    assert "no optimum exists" not in repr(free.solve(X, y)) + repr(priced.solve(X, X[:, 0] > 0))


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF()], ids=repr)
def test_a_tube_of_no_width_has_one_multiplier_a_point_on_every_route(kernel):
    form = zoo.QuantileRegression(tau=0.3, kernel=kernel)
    fast = form.solve(X, target, weights)
    for other in (
        form.solve(X, target, weights, side="dual"),
        primal_only(form).solve(X, target, weights),
    ):
        assert other.proved and not (other.alpha * other.alpha_star).any()
        for name, value in fast.multipliers.items():
            assert_allclose(other.multipliers[name], value, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("side", [None, "primal", "dual"])
def test_a_ball_far_from_the_origin_is_the_same_ball(side):
    far = X + 1e6
    near = zoo.SVDD(0.31).solve(far - 1e6, sample_weight=weights)
    ball = pickle.loads(pickle.dumps(zoo.SVDD(0.31).solve(far, sample_weight=weights, side=side)))
    assert ball.certified and ball.formulation == near.formulation
    assert_allclose(ball.w - 1e6, near.w, atol=1e-9)
    assert ball.b == pytest.approx((near.margin_width**2 / 4 - ball.w @ ball.w) / 2, rel=1e-14)
    assert ball.margin_width == pytest.approx(near.margin_width, rel=1e-10)
    assert_allclose([ball.fitted, ball.decision_function(far)], [near.fitted] * 2, atol=1e-10)
    assert_array_equal(ball.categories.labels(), near.categories.labels())


def test_a_one_class_around_the_origin_is_diagnosed_from_a_gram_matrix_too():
    centred = X - X.mean(axis=0)
    with pytest.raises(sf.ParameterRangeError, match="surround the origin"):
        zoo.OneClassSVM(0.3, kernel=sf.Precomputed()).solve(centred @ centred.T)


def test_a_printed_program_fits_on_a_screen():
    def row_by_row(data, f):
        rows = {f"alpha{i}": f.margins[i] >= -1 for i in range(data.N)}
        some = cp.sum(f.values[list(range(30))])
        return sf.Program(cp.Minimize(some + sum(f.margins[i] ** 2 for i in range(data.N))), **rows)

    text = repr(stating(row_by_row).primal(X, y))
    assert len(text) < 2000 and "[0, ..., 29]" in text and text.endswith("and 16 more")
    assert len(repr(zoo.CrammerSinger().dual(X, np.arange(40) % 3))) < 900
