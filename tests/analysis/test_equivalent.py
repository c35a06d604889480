"""Equivalent formulations, by solving them; and their intervals, against the exact path."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svmforms as sf
from svmforms.analysis.equivalent import NotUniqueWarning, equivalents
from tests.hard_cases import blobs
from tests.support import assert_close, each, real_data

X, y = blobs(25, 35)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 60) * (np.arange(60) % 7 > 0)
LINE = [-2, -1, 1, 2], [0, 0, 1, 1]


def scaled(solution):
    return solution.fitted / solution.level


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF(), sf.Polynomial(2)], ids=repr)
@each([sf.CSVC(0.3), sf.HingeSVC(2), sf.PenalizedSVC(lam=2), sf.BudgetSVC(25), sf.NuSVC(0.5)])
def test_every_equivalent_has_the_same_classifier(form, kernel):
    solution = form.with_params(kernel=kernel).solve(X, y, WEIGHTS)
    everything = equivalents(solution)
    assert len(everything.found) + len(everything.refused) == 5
    for entry in everything.found.values():
        assert entry.interval.low * (1 - 1e-12) <= entry.value <= entry.interval.high * (1 + 1e-12)
        assert_close(scaled(entry.formulation.solve(X, y, WEIGHTS)), scaled(solution))
    for target in everything.refused:  # it is refused only if the textbook's ν gives another f
        nu = (
            np.abs(solution.dual_coef).sum()
            / np.abs(solution.dual_coef / np.maximum(WEIGHTS, 1)).max()
        )
        other = target(nu / WEIGHTS.sum(), kernel=kernel).solve(X, y, WEIGHTS)
        assert not np.allclose(scaled(other), scaled(solution), atol=1e-5)


def test_a_unique_answer_comes_without_a_warning(recwarn):
    solution = sf.CSVC(2, kernel=sf.RBF(0.5)).solve(X, y)
    form = sf.equivalent(solution, sf.NuSVC)
    assert form.nu == pytest.approx(solution.alpha.sum() / (2 * 60), rel=1e-12)
    assert form.kernel == sf.RBF(0.5) and not recwarn.list
    assert pytest.approx(2) == sf.equivalent(form.solve(X, y), sf.CSVC).C


def test_several_C_give_one_budget():
    # w = 1/2 for C in [1/12, 1/4], where Σz = 1 and ν = (1 + 1/(4C))/4.
    solution = sf.BudgetSVC(1).solve(*LINE)
    found = equivalents(solution)
    assert tuple(found[sf.CSVC].interval) == pytest.approx((1 / 12, 1 / 4))
    assert tuple(found[sf.HingeSVC].interval) == pytest.approx((4, 12))
    assert tuple(found[sf.NuSVC].interval) == pytest.approx((1 / 2, 1))
    assert found[sf.BudgetSVC].unique and not found[sf.CSVC].unique
    assert "[0.083333333, 0.25]" in repr(found)
    assert found.to_frame().loc["HingeSVC", "high"] == pytest.approx(12)
    with pytest.warns(NotUniqueWarning, match=r"Any C in \[0.083333333, 0.25\]"):
        sf.equivalent(solution, sf.CSVC)


def test_rho_is_an_interval_when_N_nu_is_even():
    # The inner pair alone is at its cap for C in [1/4, 1/2], where w = 2C and Σz = 2 − 4C.
    found = equivalents(sf.NuSVC(0.5).solve(*LINE))
    assert tuple(found[sf.CSVC].interval) == pytest.approx((1 / 4, 1 / 2))
    assert tuple(found[sf.BudgetSVC].interval) == pytest.approx((0, 1))
    assert tuple(equivalents(sf.NuSVC(1).solve(*LINE))[sf.CSVC].interval) == pytest.approx(
        (0, 1 / 12)
    )
    with pytest.raises(ValueError, match=r"No NuSVC gives this classifier.*nu=0.5"):
        sf.equivalent(sf.CSVC(0.3).solve(*LINE), sf.NuSVC)


def test_the_hard_margin_is_every_large_C():
    # With the margin's points doubled, the least C spreads α over the copies.
    points, labels = [-2, -1, -1, 1, 1, 2], [0, 0, 0, 1, 1, 1]
    for kernel, data in ((sf.Linear(), points), (sf.Precomputed(), np.outer(points, points))):
        found = equivalents(sf.HardMargin(kernel=kernel).solve(data, labels))
        assert tuple(found[sf.CSVC].interval) == pytest.approx((1 / 4, np.inf))
        assert found[sf.BudgetSVC].value == 0 and 0 not in found[sf.NuSVC].interval
    assert sf.equivalent(sf.CSVC(9).solve(*LINE), sf.HardMargin) == sf.HardMargin()
    with pytest.raises(ValueError, match="allows no slack"):
        sf.equivalent(sf.CSVC(0.1).solve(*LINE), sf.HardMargin)


@given(seed=st.integers(0, 10**6), C=st.floats(0.02, 20), gram=st.booleans())
def test_the_interval_of_C_is_where_the_path_stands_still(seed, C, gram):
    points, labels = blobs(8, 12, n=2, seed=seed)
    path = sf.c_path(sf.CSVC(), points, labels, C_max=1e4)
    form = sf.CSVC(C, kernel=sf.Precomputed() if gram else sf.Linear())
    solution = form.solve(points @ points.T if gram else points, labels)
    low, high = equivalents(solution)[sf.CSVC].interval
    same = path.C[np.abs(path.w - path.at(C).w).max(axis=1) < 1e-10]
    assert (low, min(high, 1e4)) == pytest.approx((min([*same, C]), max([*same, C])), rel=1e-6)


@pytest.mark.parametrize("epsilon", [0, 10])
def test_regression(epsilon):
    points, targets = real_data("regression")
    solution = sf.EpsilonSVR(1e4, epsilon).solve(points, targets)
    with pytest.warns(NotUniqueWarning, match="Any lam"):
        form = sf.equivalent(solution, sf.PenalizedSVR)
    assert form == sf.PenalizedSVR(sf.losses.EpsilonInsensitive(epsilon), 1e-4)
    low = equivalents(form.solve(points, targets))[sf.EpsilonSVR].interval.low
    at, below = (sf.EpsilonSVR(k * low, epsilon).solve(points, targets) for k in (1.0001, 0.99))
    assert_close(at.w, solution.w)
    assert np.abs(below.w - solution.w).max() > 1e-4


def test_a_constant_classifier_has_no_budget_or_nu():
    solution = sf.CSVC().solve([-1, 0, 1], [0, 1, 0])
    assert tuple(equivalents(solution)[sf.CSVC].interval) == (0, np.inf)
    with pytest.raises(ValueError, match="w = 0"):
        sf.equivalent(solution, sf.NuSVC)


def test_points_that_were_not_kept_can_be_passed(monkeypatch):
    monkeypatch.setattr("svmforms.statement.training.KEPT_ENTRIES", 0)
    solution = sf.CSVC(kernel=sf.RBF()).solve(X, y)
    with pytest.raises(ValueError, match="training points as X"):
        sf.equivalent(solution, sf.NuSVC)
    assert sf.equivalent(solution, sf.HingeSVC, X).lam == 1
    with pytest.raises(ValueError, match="in the order in which they were solved"):
        sf.equivalent(solution, sf.NuSVC, X[::-1])


def test_refusals():
    with pytest.raises(TypeError, match="pass a Solution"):
        sf.equivalent(sf.CSVC(), sf.NuSVC)
    with pytest.raises(ValueError, match="has no equivalent"):
        sf.equivalent(sf.PenalizedSVC("square").solve(X, y), sf.CSVC)
    with pytest.raises(ValueError, match="'EpsilonSVR' is not one"):
        sf.equivalent(sf.CSVC().solve(X, y), sf.EpsilonSVR)
    with pytest.raises(ValueError, match="not certified"):
        sf.equivalent(
            sf.CSVC().solve(X, y, solver="OSQP", solver_options={"max_iter": 5}, raw=True), sf.NuSVC
        )
