"""What notebook 1 says of its results."""

import numpy as np
import pytest
from pytest import approx

import svmforms as sf
from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture
def nb():
    return run(1)


def test_the_distance_is_that_to_the_foot_of_the_perpendicular(nb):
    foot = nb.z - nb.distance * nb.normal / 5
    assert nb.normal @ foot + nb.offset == approx(0)
    assert nb.distance == approx(2)


def test_the_widest_margin_beats_every_perceptron(nb):
    assert [min(nb.clearances), max(nb.clearances)] == approx([0.018, 0.551], abs=5e-4)
    assert nb.sol.margin_width == approx(2 / np.linalg.norm(nb.sol.w))
    assert nb.sol.margin_width == approx(1.154, abs=5e-4)
    assert nb.clearance(nb.sol.w, nb.sol.b) == approx(nb.sol.margin_width / 2)


def test_three_points_on_the_margin_give_the_same_answer(nb):
    on_margin = np.flatnonzero(np.isclose(nb.y * (nb.X @ nb.sol.w + nb.sol.b), 1))
    assert list(on_margin) == list(nb.sol.support)
    assert len(on_margin) == 3
    assert [*nb.few.w, nb.few.b] == approx([*nb.sol.w, nb.sol.b])


def test_the_boundary_bisects_the_segment_between_the_hulls(nb):
    X, y, sol = nb.X, nb.y, nb.sol
    plus, minus = (np.average(X[y == s], weights=sol.alpha[y == s], axis=0) for s in (1, -1))
    assert plus - minus == approx(sol.margin_width * sol.w / sol.norm)
    assert sol.w @ (plus + minus) / 2 + sol.b == approx(0, abs=1e-9)


def test_one_point_takes_more_than_half_of_the_width(nb):
    assert nb.moved.margin_width < nb.sol.margin_width / 2
    assert nb.turn > 20


def test_the_error_names_a_point_in_both_hulls(nb):
    with pytest.raises(sf.NotSeparableError) as caught:
        sf.HardMargin().solve(nb.X_bad, nb.y_bad)
    witness = caught.value.witness
    assert witness.positive @ nb.X_bad == approx(witness.negative @ nb.X_bad)


def test_the_small_problem(nb):
    assert nb.small.w == approx([2 / 5, 4 / 5])
    assert nb.small.fitted == approx([-1, 1, 19 / 5])
