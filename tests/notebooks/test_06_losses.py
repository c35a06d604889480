"""What notebook 6 says about its results."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

import svmforms as sf
from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture(scope="module")
def nb():
    return run(6)


def test_the_hinge_is_c_svc_and_the_deviance_is_logistic_regression(nb):
    assert np.allclose(nb.fits["hinge"].w, sf.CSVC(C=1).solve(nb.X, nb.y).w)
    assert np.allclose(nb.fits["deviance"].w, nb.logistic.coef_, atol=1e-5)


def test_a_multiplier_is_the_downward_slope_of_the_loss(nb):
    slopes = {
        "deviance": lambda m: expit(-m),
        "square": lambda m: 2 * (1 - m),
        "squared_hinge": lambda m: np.maximum(2 * (1 - m), 0),
        "huberized": lambda m: np.clip(2 * (1 - m), 0, 4),
    }
    for name, slope in slopes.items():
        assert np.allclose(nb.fits[name].alpha, slope(nb.y * nb.fits[name].fitted))
    assert nb.support_counts.tolist() == [19, 100, 100, 31, 31]


def test_the_tail_caps_the_multiplier(nb):
    alpha = nb.effects["outlier's α"]
    assert alpha["hinge"] == 1 and alpha["huberized"] == 4 and 0.98 < alpha["deviance"] < 1
    assert alpha["square"] > 4 and alpha["squared_hinge"] > 4


def test_the_tail_does_not_decide_the_turn(nb):
    turn = nb.effects["turn, degrees"]
    assert (round(turn["hinge"]), round(turn["deviance"])) == (10, 24)
    assert turn["square"] < turn["deviance"]
    assert (nb.pulls["change in w"] < nb.pulls["outlier's term"] / 5).all()


def test_a_far_outlier_turns_every_boundary_towards_itself(nb):
    assert (nb.turns.loc[4:24].idxmin(axis=1) == "hinge").all()
    assert (nb.turns.loc[48] > 35).all()
    far = np.array([48, -12])
    for fit in nb.fits.values():
        after = nb.with_outlier(fit, far)
        assert abs(after.w @ far) / (after.norm * np.linalg.norm(far)) < np.sin(np.radians(10))


def test_the_sparse_fit_is_an_lp_with_eight_features_and_two_more_errors(nb):
    assert nb.sparse.formulation.primal(nb.train, nb.y_train).problem.is_lp()
    assert [np.count_nonzero(fit.w) for fit in (nb.sparse, nb.dense)] == [8, 30]
    assert [np.sum(fit.predict(nb.test) != nb.y_test) for fit in (nb.sparse, nb.dense)] == [6, 4]


def test_only_features_that_reach_the_price_have_a_weight(nb):
    v, w = nb.benefits["v"], nb.benefits["w"]
    assert np.allclose(v[w != 0], 0.05 * np.sign(w[w != 0]))
    assert 0.0499 < v[w == 0].abs().max() < 0.05 - 1e-6


def test_without_features_every_tumour_is_called_benign(nb):
    fit = sf.SparseSVC(0.7).solve(nb.train, nb.y_train)
    assert not fit.w.any() and fit.b == approx(1)
