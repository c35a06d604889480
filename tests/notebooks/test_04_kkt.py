"""What notebook 4 says of its results."""

import numpy as np
import pytest
from pytest import approx

from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture
def nb():
    return run(4)


def test_the_three_parts_add_up_to_the_gap(nb):
    rng, X, y = np.random.default_rng(0), nb.X, nb.y
    w, b, alpha = rng.normal(size=2), rng.normal(), np.empty(40)
    alpha[y == 1] = alpha[y == -1] = rng.random(20)
    primal = w @ w / 2 + nb.C * np.maximum(0, 1 - y * (X @ w + b)).sum()
    dual = alpha.sum() - np.sum(((alpha * y) @ X) ** 2) / 2
    assert nb.parts_of_gap(w, b, alpha).sum() == approx(primal - dual)


def test_the_conditions_hold_at_the_optimum_and_not_beside_it(nb):
    w, b, alpha = nb.sol.w, nb.sol.b, nb.sol.alpha
    assert nb.sol.kkt().ok
    assert np.all((alpha >= 0) & (alpha <= nb.C))
    assert [alpha @ nb.y, *nb.parts_of_gap(w, b, alpha)] == approx([0] * 4, abs=1e-10)
    assert list(nb.parts_of_gap(w, b + 0.5, alpha) > 1e-10) == [False, True, True]


def test_the_step_and_the_intercept(nb):
    alpha, groups = nb.sol.alpha, nb.sol.categories
    assert list(alpha[groups.inside]) == [0] * 29
    assert list(alpha[groups.violating]) == [nb.C] * 9
    assert list(nb.free) == list(groups.margin) == [11, 22]
    assert nb.b_from_free == approx([nb.sol.b] * 2)


def test_the_worked_problem_and_the_marked_answers(nb):
    small = nb.form.solve(nb.X_small, nb.y_small)
    assert small.alpha == approx([0, 1, 0.3, 1, 0.3])
    assert nb.y_small * small.fitted == approx([1.4, 0, 1, -0.2, 1], abs=1e-9)
    assert "Step 7 proves the guess" in str(nb.working)
    assert nb.rounded.ok
    assert not nb.marked.ok
    assert "w and α are right; b is not" in str(nb.marked)
    margins = nb.y_small * (np.array(nb.X_small) @ nb.attempt["w"] + nb.attempt["b"])
    assert margins[4] < 1 < margins[2]


def test_ties(nb):
    assert list(nb.tie.categories.degenerate) == [2]
    assert list(nb.tie.support) == [0, 1]
    assert nb.verdicts == [True, True, False]
    assert nb.loose.b_interval == approx((-1, -0.1))
    assert nb.loose.b == approx(-0.55)
    flat = nb.intercepts[np.isclose(nb.costs, nb.loose.primal_objective)]
    assert [flat.min(), flat.max()] == approx([-1, -0.1])


def test_only_raw_answers_need_a_threshold(nb):
    assert nb.counts.loc["CLARABEL, raw", "α > 0"] == 569
    assert list(nb.counts.loc["default"]) == [40] * 4
    assert nb.answers["default"].gap < 1e-12


def test_raw_features_leave_libsvm_further_off(nb):
    assert nb.tidy.gap < 1e-3
    assert nb.rough.gap > max(1e-2, 10 * nb.tidy.gap)
    assert round(np.log10(nb.X_raw.std(axis=0).max() / nb.X_raw.std(axis=0).min())) == 5


def test_the_least_hard_C_leaves_a_point_degenerate(nb):
    assert nb.least_C == approx(1.502, abs=5e-4)
    assert list(nb.at.categories.degenerate) == [nb.hard.alpha.argmax()]
