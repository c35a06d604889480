"""Each slip does what the notebook says, and its correction mends it."""

import numpy as np
import pytest

import svmforms as sf
from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture(scope="module")
def nb():
    return run(12)


def test_the_hard_margin(nb):
    hard = nb.hard
    assert nb.unscaled.value < 1e-6
    assert np.allclose(nb.same_w, hard.w, atol=1e-5)
    assert np.allclose(nb.doubled, 2 * hard.alpha, atol=1e-4)
    assert abs(hard.fitted[hard.support]) == pytest.approx([1, 1, 1])
    assert np.allclose(nb.reached, [0, 1])
    assert nb.down.status == "unbounded" and np.isclose(nb.up.value, hard.primal_objective)


def test_slack_is_neither_an_error_nor_a_distance(nb):
    assert nb.errors == np.sum(nb.soft.slack > 1) == 5
    assert len(nb.returned_margins) == 16 and np.allclose(nb.returned_margins, 1)


def test_multipliers_at_the_cap(nb):
    assert np.all(nb.touching.alpha == 0.5) and not nb.touching.slack.any()
    assert np.all(nb.loose.alpha == 0.01) and np.allclose(nb.loose.b_interval, (-1, -0.1))


def test_nu_and_the_budget(nb):
    assert np.allclose(nb.collapsed_w, 0, atol=1e-4)
    assert nb.N == 40 and np.allclose(nb.counted_w, nb.right.w, atol=1e-5)
    assert [constraint.is_dcp() for constraint in nb.printed] == [False, False, True]
    assert nb.violation < 1e-9
    assert (nb.budget.norm, nb.budget.variables["z"].sum()) == pytest.approx((1, 12))


def test_kernels(nb):
    assert np.allclose(nb.with_y, nb.sol.fitted) and np.all(nb.without > 0)
    assert all(np.allclose(K, K.T) and K.diagonal().min() >= 0 for K in nb.grams)
    assert [np.linalg.eigvalsh(K)[0] > -1e-9 for K in nb.grams] == [False, False, True]
    with pytest.raises(sf.IndefiniteKernelError):
        sf.CSVC(kernel=nb.candidates[0]).solve(*sf.datasets.moons(100))
    assert nb.clipped.certified


def test_regression(nb):
    cheap, dear = nb.cheap, nb.dear
    assert cheap.norm < dear.norm and np.mean(abs(cheap.data.y - cheap.fitted) > 0.3) > 0.5
    assert len(nb.edge) == 2 and dear.dual_coef[nb.edge].all()
    assert not dear.dual_coef[dear.categories.inside].any()
    assert np.allclose(nb.corrected, dear.decision_function(nb.new))
    assert nb.corrected == pytest.approx([3, 7], abs=0.05)
    assert nb.unbracketed.value < 1e-6 and np.isclose(nb.slope.value, dear.w[0])
    assert [len(fit.support) > 0 for fit in nb.hats.values()] == [False, True]


def test_the_students_two_slips_are_named(nb):
    verdict, sign, half = nb.marked.notes
    assert verdict.startswith("w is right; b and α are not: row 0")
    assert "−b for b" in sign and "lost the ½" in half


@pytest.mark.parametrize(("cap", "balanced"), [(1 / 5, False), (1 / 5, True), (1, False)])
def test_the_second_exercise_is_told_the_slips_that_are_left(nb, cap, balanced):
    nb.solve(nb.cp.Maximize(nb.dual), nb.a <= cap, *[nb.marks @ nb.a == 0] * balanced)
    report = sf.CSVC(1).check(nb.line, nb.marks, alpha=nb.a.value.round(4), decimals=4)
    notes = " ".join(report.notes)
    assert ("C/N" in notes, "dropped" in notes) == (cap < 1, not balanced)


def test_repeating_the_rows_looks_like_a_lost_half(nb):
    report = sf.EpsilonSVR(0.005, 0.3).check(*nb.twice, w=nb.cheap.w, b=nb.cheap.b)
    assert "lost the ½" in " ".join(report.notes)
