"""What notebook 3 says of its results."""

import numpy as np
import pytest
from pytest import approx

from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture
def nb():
    return run(3)


def test_the_toy_problem_and_its_price(nb):
    found = [nb.toy_w.value, nb.toy.constraints[0].dual_value, nb.toy.value]
    assert np.allclose(found, [1 / 2, 1 / 4, 1 / 8])


def test_random_candidates_bracket_the_optimum(nb):
    assert [nb.below, nb.above] == approx([1.739, 9.416], abs=5e-4)
    assert nb.below < nb.sol.dual_objective < nb.above
    alpha = nb.balanced(np.random.default_rng(1).random(40))
    assert alpha @ nb.y == approx(0, abs=1e-12)
    assert np.all((alpha >= 0) & (alpha <= nb.C))


def test_both_sides_and_the_derived_dual_have_one_value(nb):
    derived = nb.derivation.problem.solve(solver="CLARABEL")
    assert [nb.p_star, nb.d_star, derived] == approx([9.196880] * 3, abs=5e-7)


def test_the_dual_gives_the_classifier(nb):
    assert np.allclose(nb.recovered["from the primal"], nb.recovered["from the dual"], atol=1e-5)
    assert np.allclose(nb.primal["alpha"].dual_value, nb.alpha, atol=1e-5)


def test_eleven_multipliers_are_not_zero(nb):
    assert np.sort(nb.sol.alpha[nb.sol.alpha > 0]) == approx([0.271, 0.729] + [1] * 9, abs=5e-4)
    assert np.all(nb.sol.alpha[nb.sol.categories.violating] == nb.C)


def test_the_optimal_value_lies_above_its_tangent(nb):
    deltas, change = nb.priced.deltas, nb.priced.values - nb.sol.primal_objective
    tangent, at = nb.sol.alpha[22] * deltas, np.isclose(deltas, 0.1)
    assert np.all(change >= tangent - 1e-9)
    assert [*change[at], *tangent[at]] == approx([0.076, 0.073], abs=5e-4)
    assert (np.diff(change) / np.diff(deltas))[[0, -1]] == approx([0, nb.C], abs=1e-6)


def test_each_kind_of_point_has_its_price(nb):
    groups = nb.sol.categories
    kinds = groups.inside, groups.margin, groups.violating
    assert all(row in kind for row, kind in zip(nb.slopes["row"], kinds, strict=True))
    assert list(nb.slopes["change / δ"]) == approx(list(nb.slopes["α"]), abs=1e-3)


def test_the_bound_by_hand_is_nearly_four(nb):
    assert 3.5 < nb.dual_value(nb.my_bound) < 4
