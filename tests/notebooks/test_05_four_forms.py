"""What notebook 5 says of its results."""

import numpy as np
import pytest
from pytest import approx

import svmforms as sf
from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture
def nb():
    return run(5)


def test_the_four_forms_give_one_classifier(nb):
    assert np.allclose(nb.scaled, nb.scaled[0])


def test_the_way_back_returns_C(nb):
    assert [nb.C_from_budget, nb.C_from_nu, sf.equivalent(nb.nu, sf.CSVC).C] == approx([0.3] * 3)


def test_two_prices_share_one_nu_and_one_direction(nb):
    wide, narrow = nb.pair
    assert nb.shared == approx([0.25, 0.25])
    assert wide.margin_width > narrow.margin_width
    assert wide.w / wide.norm == approx(narrow.w / narrow.norm)


def test_the_ranges(nb):
    assert [nb.ranges.B.low, nb.ranges.B.high] == approx([8.20, 40], abs=0.005)
    assert nb.ranges.nu.low == approx(nb.ranges.B.low / 40)
    assert nb.ranges.nu.low < 0.5
    with pytest.raises(sf.ParameterRangeError):
        sf.NuSVC(nb.ranges.nu.low / 2).solve(nb.X, nb.y)


def test_a_larger_budget_buys_a_wider_margin(nb):
    assert np.all(np.diff([fit.margin_width for fit in nb.budgets]) > 0)
    assert np.all(np.diff([len(fit.categories.violating) for fit in nb.budgets]) > 0)


def test_nu_lies_between_the_two_fractions(nb):
    assert np.all((nb.violating <= nb.nus) & (nb.nus <= nb.support))
    assert np.max(nb.support - nb.violating) * nb.N < 5
