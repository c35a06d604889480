"""What notebook 2 says of its results."""

import numpy as np
import pytest
from pytest import approx

import svmforms as sf
from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture
def nb():
    return run(2)


def test_slacks_measure_the_shortfall_and_bound_the_errors(nb):
    f, z = nb.X @ nb.sol.w + nb.sol.b, nb.sol.slack
    assert z == approx(np.maximum(0, 1 - nb.y * f), abs=1e-9)
    assert np.array_equal(nb.sol.predict(nb.X), np.where(f >= 0, 1, -1))
    assert np.array_equal(nb.sol.categories.misclassified, np.flatnonzero(z > 1))
    assert (z > 1).sum() == 3
    assert z.sum() == approx(8.39, abs=0.005)


def test_the_support_vectors_are_on_the_margin_or_violate_it(nb):
    groups = nb.sol.categories
    assert [len(groups.inside), len(groups.margin), len(groups.violating)] == [29, 2, 9]
    assert set(nb.sol.support) == {*groups.margin, *groups.violating}


def test_every_column_falls_as_C_rises(nb):
    assert all(nb.summary[column].is_monotonic_decreasing for column in nb.summary)
    assert len(nb.fits[0].categories.violating) > 20


def test_the_smallest_C_is_steadier_and_tests_slightly_better(nb):
    assert nb.trials["spread of w (degrees)"].is_monotonic_increasing
    assert 0 < nb.trials.loc[100, "test error"] - nb.trials.loc[0.01, "test error"] < 0.02
    assert nb.summary.loc[0.01, "training errors"] > nb.summary.loc[100, "training errors"]


def test_a_very_small_C_points_from_mean_to_mean(nb):
    tiny = sf.CSVC(1e-4).solve(nb.X, nb.y)
    step = nb.X[nb.y == 1].mean(axis=0) - nb.X[nb.y == -1].mean(axis=0)
    assert tiny.w / tiny.norm == approx(step / np.linalg.norm(step))


def test_far_points_turn_lda_and_not_the_svm(nb):
    assert np.all(nb.y[nb.safest] == 1)
    assert [*nb.far.w, nb.far.b] == approx([*nb.sol.w, nb.sol.b])
    before, after = (np.arctan2(*lda.coef_[0]) for lda in (nb.before, nb.after))
    assert np.degrees(abs(after - before)) > 30


def test_the_soft_margin_turns_hard_between_the_two_prices(nb):
    for C, soft in nb.softs.items():
        assert np.allclose(soft.w, nb.hard.w) == np.allclose(soft.slack, 0) == (C >= 1.6)


def test_weights_move_the_boundary_towards_the_other_class(nb):
    assert (nb.weighted.predict(nb.X_test) == 1).mean() > (nb.sol.predict(nb.X_test) == 1).mean()


def test_the_explorer_opens_on_these_points(nb):
    assert np.array_equal(nb.explorer.X, nb.X)
    assert nb.explorer.solution is not None
