"""Moved constraints against closed forms."""

import pickle
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import svmforms as sf
from svmforms.teaching.prices import price

X, y = [3, 1, -1], [1, 1, -1]


@dataclass(frozen=True)
class HardTube(sf.Regression):
    def state_primal(self, data, f):
        return sf.Program(
            cp.Minimize(f.norm2 / 2),
            alpha_star=data.y - f.values <= 1,
            alpha=f.values - data.y <= 1,
        )


def test_a_support_vector_has_a_price_and_another_point_has_none():
    # w + b = 1 + δ and w − b = 1, so w = 1 + δ/2.
    found = price(sf.HardMargin(), X, y, 1)
    assert found.deltas == approx(np.linspace(-0.5, 0.5, 11))
    assert found.values == approx((1 + found.deltas / 2) ** 2 / 2)
    assert found.predicted == approx(0.5 + found.deltas / 2)
    assert not found.kink
    assert all(sol.certified for sol in found.solutions)
    assert repr(found).splitlines()[-1].split() == ["0.5", "0.78125", "0.28125", "0.25"]
    assert pickle.loads(pickle.dumps(found)).solutions[-1].b == approx(0.25)
    # Row 0 has y·f = 3. From δ = 2 on, 3w + b = 1 + δ.
    free = price(sf.HardMargin(), X, y, 0, deltas=[6, 1])
    assert (free.multiplier, free.kink) == (0, False)
    assert free.values == approx([0.5, 2])


def test_a_repeated_point_has_a_kink():
    found = price(sf.HardMargin(), [1, 1, -1], y, 0, deltas=[-1, 1])
    assert found.values == approx([0.5, 1.125])
    assert found.slopes == approx((0, 0.5), abs=1e-8)
    assert "kink" in repr(found)


def test_the_edge_of_a_tube_and_a_delta_that_leaves_no_room():
    # f(1) ≥ 3 + δ and f(0) ≤ 1 give w = 2 + δ, until the edges cross at δ = 2.
    found = price(HardTube(), [0, 1], [0, 4], 1, deltas=[1, 3])
    assert (found.constraint, found.multiplier) == ("alpha_star", approx(2))
    assert found.values == approx([4.5, np.inf])
    assert found.solutions[1] is None
    assert "infeasible" in repr(found)
    assert price(HardTube(), [0, 1], [0, 4], 0, deltas=[1]).constraint == "alpha"


def test_an_equation_and_a_maximisation():
    # b = −δ, so w ≥ 1 + δ at x = 1, and w ≥ (1 − δ)/2 at x = −2.
    form = sf.HardMargin(intercept=False)
    found = price(form, [1, -2], [1, -1], constraint="anchor", deltas=[-0.25, 0.25])
    assert (found.slope, *found.values) == approx((1, 0.75**2 / 2, 1.25**2 / 2))
    # At ‖w‖ = 1, 1 + b = M + δ and 1 − b = M.
    found = price(sf.BudgetSVC(0), X, y, 1, deltas=[0.5])
    assert (found.multiplier, found.slope, *found.values) == approx((0.5, -0.5, 0.75))


def test_rows_are_numbered_as_they_were_passed():
    found = price(sf.HardMargin(), X, y, 1, deltas=[1], sample_weight=[0, 1, 1])
    assert (found.multiplier, *found.values) == approx((0.5, 1.125))


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([sf.Linear(), sf.RBF()]))
def test_the_value_lies_above_its_tangent_and_below_the_price_of_slack(seed, kernel):
    data = sf.datasets.overlapping(12, seed=seed)
    found = price(sf.CSVC(2, kernel=kernel), *data, seed % 12, deltas=[-0.3, 1e-4, 0.7])
    change = found.values - found.solution.primal_objective
    assert (found.values >= found.predicted - 1e-9).all()
    assert (change <= 2 * np.maximum(found.deltas, 0) + 1e-9).all()
    assert change[1] / 1e-4 == approx(found.slopes[1], abs=1e-2)


def test_refusals():
    form = sf.CSVC()
    refusals = {
        r"one of \['alpha', 'beta'\]": lambda: price(form, X, y, 0, constraint="mu"),
        r"shape \(3,\), but it is 3": lambda: price(form, X, y, 3),
        "but it is None": lambda: price(form, X, y),
        "but it is 0.5": lambda: price(form, X, y, 0.5),
        "no weight": lambda: price(form, X, y, 0, sample_weight=[0, 1, 1]),
        "1 to 1,000": lambda: price(form, X, y, 0, deltas=np.zeros(1001)),
        "deltas": lambda: price(form, X, y, 0, deltas=[np.nan]),
    }
    for cause, call in refusals.items():
        with pytest.raises(ValueError, match=cause):
            call()
