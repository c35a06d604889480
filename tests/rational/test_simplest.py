"""Of many optimal α, ``exact()`` gives the simplest and says so."""

from fractions import Fraction
from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import svmforms as sf


def test_a_regression_with_three_points_on_the_edge():
    answer = sf.EpsilonSVR(10, 0.5).solve([0, 1, 2], [0, 2, 2]).exact()
    assert (list(answer.alpha), list(answer.alpha_star)) == ([1, 0, 0], [0, 1, 0])
    assert answer.several_alphas and "not unique" in str(answer)


def test_the_cap_limits_how_few_support_vectors_will_do():
    square = [[0, 0], [0, 1], [2, 0], [2, 1]], [-1, -1, 1, 1]  # α = (t, ½ − t, t, ½ − t)
    assert list(sf.HardMargin().solve(*square).exact().alpha * 2) == [1, 0, 1, 0]
    assert list(sf.CSVC(0.4).solve(*square).exact().alpha * 4) == [1, 1, 1, 1]


def test_a_crowded_margin_may_still_fix_alpha():
    answer = sf.HardMargin().solve([[0, 0], [0, 1], [2, 0], [2, -1]], [-1, -1, 1, 1]).exact()
    assert list(answer.alpha) == [Fraction(1, 2), 0, Fraction(1, 2), 0]
    assert not answer.several_alphas


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_no_optimum_has_fewer_support_vectors(seed):
    rng, y = np.random.default_rng(seed), np.repeat([-1, 1], 4)
    X = np.c_[y, rng.integers(-3, 4, (8, 2))]
    answer = sf.HardMargin().solve(X, y).exact()
    for rows in map(list, combinations(range(8), len(answer.support) - 1)):
        if len(set(y[rows])) == 2:
            assert sf.HardMargin().solve(X[rows], y[rows]).norm ** 2 < answer.norm2 - 1e-9


def test_a_hundred_points_on_the_margin():
    X = np.c_[np.repeat([0, 2], 50), np.tile(np.arange(50), 2)]
    assert len(sf.HardMargin().solve(X, X[:, 0]).exact().support) == 2
