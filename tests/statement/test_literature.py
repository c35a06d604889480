"""Formulations from papers and at random, against the same problems in plain cvxpy."""

from dataclasses import replace

import numpy as np
import pytest

import svmforms as sf
from svmforms.solvers import policy
from tests import random_statements
from tests.literature import CASES
from tests.statements import route_of
from tests.support import assert_optimal


def assert_agrees(case, N, kernel=None, **options):
    X, y, extra = case.data(N, seed=1)
    solution = case.form.with_params(kernel=kernel or sf.Linear()).solve(X, y, **extra, **options)
    assert_optimal(solution, gap=1e-9)
    assert solution.proved
    value = case.plain(X, y, np.ones(N), extra, kernel).solve("CLARABEL")
    assert solution.primal_objective == pytest.approx(value, rel=1e-6)
    return solution


@pytest.mark.parametrize("name", CASES)
def test_on_few_points(name):
    assert_agrees(CASES[name], 60)


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].takes_kernel])
def test_with_a_kernel(name):
    assert route_of(assert_agrees(CASES[name], 70, sf.RBF(0.1), solver="interior")) != "CLARABEL"


@pytest.mark.parametrize("name", CASES)
def test_on_enough_points_for_a_band(name):
    assert route_of(assert_agrees(CASES[name], 4000)) in ("box", "band")


@pytest.mark.parametrize("name", ["ElasticNetSVC", "Ordinal", "SignConstrained", "MultiTask"])
def test_a_band_that_starts_far_too_narrow_grows(name, monkeypatch):
    monkeypatch.setattr(policy, "sample_and_band", lambda *shape: (40, 20))
    assert route_of(assert_agrees(CASES[name], 1000)) == "band"


@pytest.mark.parametrize("seed", [*range(160), 684, 1725, 3144, 4113, 4650, 4779])
def test_a_random_statement(seed):
    _, verdict, detail = random_statements.outcome(seed)
    assert verdict in ("agrees", "better"), detail


def test_the_comparison_can_fail(monkeypatch):
    formulation = random_statements.formulation
    slip = lambda case: formulation(replace(case, C=1.001 * case.C))  # noqa: E731
    monkeypatch.setattr(random_statements, "formulation", slip)
    assert random_statements.outcome(0)[1] == "WRONG"


def test_a_gap_that_rounding_could_widen_past_tol_is_not_called_proved():
    case = random_statements.draw(738)  # a price on b, far from the origin
    strict, loose = (
        random_statements.formulation(case).solve(case.X, case.y, case.s, tol=tol)
        for tol in (1e-8, 1e-6)
    )
    assert strict.certified and not strict.proved and "100 times tol" in repr(strict)
    assert loose.proved and loose.dual_objective < strict.primal_objective < loose.primal_objective
