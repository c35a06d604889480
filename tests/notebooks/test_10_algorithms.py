"""What the notebook on algorithms says about its results is true."""

import numpy as np
import pandas as pd
import pytest

from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture(scope="module")
def nb():
    return run(10)


def worst(report):
    return max(condition.residual for condition in report.conditions)


def test_subgradient_steps_gain_digits_slowly(nb):
    assert nb.X.shape == (569, 30)
    assert nb.excess[10_000] > 1e-4
    assert 10 < nb.excess[1000] / nb.excess[10_000] < 30


def test_the_three_steps_are_those_worked_by_hand(nb):
    first, second, third = nb.steps
    assert (*first.errors, first.eta) == (-1, 1, 8)
    assert [(s.unclipped, s.clipped) for s in nb.steps] == [(0.25, 0.25), (-0.25, 0), (1, 0.5)]
    margins = [nb.signs * (nb.points @ s.after.w + s.after.b) for s in nb.steps]
    np.testing.assert_allclose(margins, [[1, 1.5, 1, 0], [-0.5, -0.25, 1.5, 1], [0.5, 1, 1.5, 0.5]])
    assert [s.after.dual_objective for s in nb.steps] == pytest.approx([1 / 4, 7 / 16, 3 / 4])
    assert [s.after.primal_objective for s in nb.steps] == pytest.approx([3 / 4, 23 / 16, 3 / 4])
    assert second.after.alpha[2] == 0
    assert list(third.after.alpha) == [0.5, 0, 0, 0.5]


def test_our_smo_reaches_the_optimum(nb):
    assert nb.tight.ok
    assert 2000 < nb.tight_steps < 20_000
    np.testing.assert_allclose((nb.tight_alpha * nb.y) @ nb.X, nb.best.w, atol=1e-6)


def test_stopping_early_is_told_from_a_slip(nb):
    assert not nb.early.ok and not nb.slipped.ok
    assert nb.early_steps / nb.tight_steps == pytest.approx(0.25, abs=0.07)
    assert worst(nb.early) == pytest.approx(5e-4, rel=0.2)
    assert "stops at its own tolerance" in nb.early.notes[0]
    assert worst(nb.slipped) > 1
    assert "It is the answer to a problem with C/N in the place of C." in nb.slipped.notes


def test_a_constant_feature_solves_another_problem(nb):
    assert nb.alpha @ nb.y == pytest.approx(nb.v[-1])
    assert not nb.form.check(nb.X, nb.y, alpha=nb.alpha).dual_feasibility.ok


def test_the_interior_points_bounds_hold_the_optimum(nb):
    history = pd.DataFrame(nb.interior.route.history)
    assert (history["dual_objective"] <= nb.best.primal_objective * (1 + 1e-12)).all()
    assert (history["primal_objective"] >= nb.best.dual_objective * (1 - 1e-12)).all()
    assert (history["primal_objective"] - history["dual_objective"])[12:].max() < 0.5


def test_every_solver_ends_at_the_same_answer(nb):
    for solution in [*nb.runs.values(), *nb.general.values()]:
        assert np.allclose(solution.w, nb.best.w) and solution.gap < 1e-11
        assert np.array_equal(solution.support, nb.best.support)
    interior, *others = (solution.route.iterations for solution in nb.runs.values())
    assert interior < 20 and min(others) >= 1000


def test_the_shape_of_the_data_decides(nb):
    assert [s.route.solver for s in nb.chosen.values()] == ["interior", "smo", "coordinate"]


def test_only_smo_minds_a_large_c(nb):
    assert nb.smo_counts[0] < 1000 and nb.smo_counts[2] > 10_000
    assert nb.interior_counts[2] < 2 * nb.interior_counts[0]
