"""What notebook 8 says about its results."""

import numpy as np
import pytest
from pytest import approx

import svmforms as sf
from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture(scope="module")
def nb():
    return run(8)


def test_a_tied_vote_goes_to_the_largest_sum(nb):
    assert sorted(b if f >= 0 else a for (a, b), f in nb.ballots.items()) == [0, 1, 2]
    sums = np.zeros(3)
    for (a, b), f in nb.ballots.items():
        sums[[a, b]] += -f, f
    assert nb.vote.predict(nb.point)[0] == sums.argmax() == 2


def test_an_unclaimed_point_goes_to_the_largest_f(nb):
    assert nb.claims.max() < 0
    assert nb.contest.predict(nb.point)[0] == nb.claims.argmax() == 1
    scores = np.column_stack([nb.rest[d].decision_function(nb.test) for d in range(10)])
    assert np.array_equal(scores.argmax(axis=1), nb.predicted)


def test_the_chosen_setting_and_the_errors(nb):
    assert nb.tuning.best_params == {"C": 10, "kernel__gamma": 0.3}
    assert nb.tuning.best_score == approx(0.985, abs=5e-4)
    assert nb.errors.tolist() == [4, 4, 8, 9, 92]
    assert max(fit.gap for fit in list(nb.models.values())[:3]) < 1e-9


def test_the_sizes_of_the_two_schemes(nb):
    ratio = nb.sizes["one-versus-one"] / nb.sizes["one-versus-rest"]
    assert nb.sizes.loc["machines"].tolist() == [10, 45]
    assert ratio["rows each"] == approx(1 / 5, abs=1e-3)
    assert 0.85 < ratio["distinct in all"] < 1


def test_the_support_vectors_of_three_against_eight_are_on_the_margin(nb):
    assert np.allclose(abs(nb.machine.fitted[nb.machine.support]), 1)
    assert len(nb.machine.categories.violating) == 0
    assert nb.machine.alpha[nb.heaviest].all() and not nb.machine.alpha[nb.safest].any()
    assert nb.labels[nb.safest].tolist() == [3] * 5 + [8] * 5


def test_what_the_solutions_say(nb):
    votes = np.sort(nb.my_votes)
    assert votes.max() == 9 and np.all(votes[:, -1] > votes[:, -2])
    assert [*nb.by_rest[1].w, nb.by_rest[1].b] == approx([0, -1], abs=1e-6)
    assert sf.OneVsOne(sf.NuSVC(0.5)).solve(nb.train, nb.y_train).gap < 1e-8
    with pytest.raises(sf.ParameterRangeError):
        sf.OneVsRest(sf.NuSVC(0.5)).solve(nb.train, nb.y_train)
