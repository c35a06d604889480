"""What the notebook on moved digits says about its results is true."""

import numpy as np
import pytest

from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture(scope="module")
def nb():
    return run(11)


def test_with_no_step_it_is_c_svc(nb):
    assert nb.steady.certified
    np.testing.assert_allclose(nb.still.fitted, nb.plain.fitted, atol=1e-9)


def test_only_moved_copies_are_support_vectors_and_they_share_a_cap(nb):
    assert not nb.steady.alpha.any()
    assert (nb.left + nb.right).max() == pytest.approx(10)


def test_the_rates(nb):
    paid = 10 * nb.steady.variables["z"].sum() / nb.steady.primal_objective
    assert nb.rates["C"] == pytest.approx(paid) and round(paid, 2) == 0.24
    assert nb.rates["step"] > 0 > nb.rates["kernel__gamma"]


def test_the_first_trials_cannot_tell_the_models_apart(nb):
    assert [np.sum(margins < 0) for margins in nb.margins.values()] == [1, 1]
    leaders = nb.tuning.leaders
    assert np.ptp(leaders["mean_score"]) < leaders["std_score"].min()


def test_moved_images_help_however_they_are_given(nb):
    mean, sem = nb.table.mean(), nb.table.sem()
    assert len(nb.table) == 8
    assert mean[["C-SVC", "steady"]].round(1).tolist() == [4.1, 3.3]
    assert mean["steady − C-SVC"] < -3 * sem["steady − C-SVC"]
    ours_less_copies = nb.table["steady"] - nb.table["copies"]
    assert abs(ours_less_copies.mean()) < ours_less_copies.sem()


def test_few_multipliers_reach_their_caps(nb):
    copies = nb.Copies(kernel=nb.kernel).solve(nb.X, nb.y)
    margins = [copies.data.y * copies.decision_function(row) for row in nb.positions.values()]
    assert np.sum(np.array(margins) < 1 - 1e-6) <= 48 / 8
    assert np.isclose(nb.left + nb.right, 10).sum() == 1


def test_five_multipliers_share_a_cap(nb):
    shared = [nb.all_round.alpha, *nb.all_round.multipliers["mu"]]
    assert len(shared) == 5 and sum(shared).max() == pytest.approx(10)
