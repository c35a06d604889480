"""A quick slice of the stress test, and proof that its judge can say no."""

from dataclasses import replace
from decimal import localcontext
from fractions import Fraction

import numpy as np
import pytest

from svmforms.arrays import Named
from tests.stress import cases, optimum, textbook
from tests.stress.judge import judge, judge_bounds, judge_categories, outcome, solve

FINE = ("certified", "refused")
EXTREME = [450, 1371, 1447, 1918, 2960, 3192, 3846, 4361, 8241, 13010, 13935, 15098, 16954, 17206]
EXTREME += [2661, 5516, 10207, 13203, 18891]
EXTREME += [17630, 19566, 20262, 21120, 23846, 24425, 24629, 24859, 26062, 27352, 29182, 31327]


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_random_problems_are_solved_or_rightly_refused(first):
    outcomes = {seed: outcome(cases.draw(seed)) for seed in range(first, first + 50)}
    assert {seed: found for seed, found in outcomes.items() if found[0] not in FINE} == {}
    assert sum(found[0] == "certified" for found in outcomes.values()) >= 40
    assert sum(found[1] == "to 50 digits" for found in outcomes.values()) >= 5


@pytest.mark.parametrize(
    "seed", [975, 1136, 1877, 2078, 3116, 3276, 4376, 4803, 4887, 4992, 7580, 7901, 8865, 9686]
)
def test_problems_that_hang_on_the_last_digit(seed):
    assert outcome(cases.plain(seed))[0] in FINE


@pytest.mark.parametrize("seed", EXTREME)
def test_extreme_problems(seed):
    assert outcome(cases.draw(seed))[0] in FINE


@pytest.mark.parametrize("seed", [21523, 21881, 24797])
def test_a_refusal_does_not_blame_a_sound_statement(seed):
    verdict, detail = outcome(cases.draw(seed))
    assert verdict in ("certified", "not certified") and "seems to be" not in detail


def test_the_judges_solver_finds_a_closed_form():
    # w = 1/3 and b = 0 separate −3 from 3, at the cost 1/18.
    X, y, s = np.array([[-3.0], [3], [5]]), np.array([-1.0, 1, 1]), np.ones(3)
    with localcontext(prec=200):
        found = optimum.optimum(cases.Case("c", X, y, s, ("linear", 1, 1), 1.0, 0, {}, False))
    assert abs(Fraction(found.value) - Fraction(1, 18)) <= Fraction(found.error) < 1e-50


def test_the_judge_rejects_a_corrupted_solution():
    draws = map(cases.plain, range(1, 999, 15))
    case = next(c for c in draws if c.kernel[0] == "linear" and optimum.is_small(c))
    sol = solve(case)
    assert judge(case, sol)
    with pytest.raises(AssertionError, match="gap"):
        judge(case, replace(sol, variables=Named({"w": 1.01 * sol.w})))
    with pytest.raises(AssertionError, match="gap"):
        judge(case, replace(sol, multipliers=Named({"alpha": 0.99 * sol.alpha})))
    middle = (sol.primal_objective + sol.dual_objective) / 2
    with pytest.raises(AssertionError, match="its bounds"):
        judge_bounds(case, replace(sol, primal_objective=middle, dual_objective=middle))
    with pytest.raises(AssertionError, match="f is off"):
        judge_bounds(case, replace(sol, variables=Named({"w": 1.001 * sol.w})))
    with pytest.raises(AssertionError, match="inside"):
        judge_categories(case, replace(sol, categories=replace(sol.categories, inside=sol.support)))
    assert not textbook.refusal_is_right(replace(case, kind="hard", X=case.y[:, None]))
