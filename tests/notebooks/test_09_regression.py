"""What notebook 9 says about its results."""

import numpy as np
import pytest
from pytest import approx

import svmforms as sf
from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture(scope="module")
def nb():
    return run(9)


def test_the_tube_and_its_slopes(nb):
    where = nb.sol.categories
    assert [len(rows) for rows in (where.inside, where.margin, where.violating)] == [22, 2, 6]
    assert len(nb.sol.support) == 8
    assert [fit.w[0] for fit in nb.by_C] == approx([0.17, 0.47, 0.82], abs=5e-3)


def test_the_dual_as_written_reaches_the_primal(nb):
    sol, beta = nb.sol, nb.beta
    bound = nb.y @ beta - nb.epsilon * (sol.alpha_star + sol.alpha).sum() - (beta @ nb.x) ** 2 / 2
    cost = sol.w[0] ** 2 / 2 + nb.C * np.maximum(abs(nb.residual) - nb.epsilon, 0).sum()
    assert [bound, nb.primal.primal_objective, nb.dual.dual_objective] == approx([cost] * 3)
    assert beta.sum() == approx(0, abs=1e-9)


def test_complementary_slackness_sorts_the_points(nb):
    where, beta = nb.sol.categories, nb.beta
    assert np.all(nb.sol.alpha * nb.sol.alpha_star == 0)
    assert np.all(beta[where.inside] == 0)
    assert np.all(beta[where.violating] == nb.C * np.sign(nb.residual[where.violating]))
    assert np.all((abs(beta[where.margin]) > 0) & (abs(beta[where.margin]) < nb.C))
    assert [nb.w_by_hand, *nb.b_by_hand] == approx([nb.sol.w[0], nb.sol.b, nb.sol.b])


def test_straight_tails_resist_a_wild_y_but_not_a_wild_x(nb):
    assert list(nb.slopes.values()) == approx([-0.05, 0.60, 0.68], abs=5e-3)
    assert [len(fit.support) for fit in (nb.robust, nb.huber)] == [12, 30]
    wilder = nb.y_wild - 100 * (np.arange(30) >= 27)
    assert nb.form.solve(nb.x, wilder).w == approx(nb.robust.w)
    assert abs(nb.form.solve(np.append(nb.x, 100), np.append(nb.y, 0)).w[0]) < 0.1


def test_each_hat_uses_all_of_its_tube_and_no_more(nb):
    assert nb.hat_counts["support vectors"].tolist() == [100, 17, 10, 7]
    assert nb.hat_counts["largest error"].tolist() == approx(nb.widths, abs=1e-7)
    assert all(abs(nb.y_hat - fit.fitted).max() < 0.03 + 1e-7 for fit in nb.smooth)
    assert set(nb.smooth[0].support) != set(nb.smooth[1].support)


def test_support_vectors_grow_slowly_unless_the_values_are_noisy(nb):
    assert len(nb.surfaces[900].support) / len(nb.surfaces[400].support) == approx(1.3, abs=0.05)
    for N in (200, 800):
        noisy = nb.hats[2].formulation.solve(*sf.datasets.mexican_hat(N, noise=0.1))
        assert 0.25 < len(noisy.support) / N < 0.45


@pytest.mark.parametrize("beta", [(-1, 1, 0), (-2, 3, -1)])
def test_the_first_exercise_has_several_optimal_multipliers(beta):
    up, down = np.maximum(beta, 0), -np.minimum(beta, 0)
    form = sf.EpsilonSVR(10, 0.5)
    assert form.check([0, 1, 2], [0, 2, 2], w=[1], b=0.5, alpha=down, alpha_star=up)
