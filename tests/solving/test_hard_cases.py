"""Badly scaled, degenerate and infeasible problems: each is certified or diagnosed."""

from functools import cache

import numpy as np
import pytest

import svmforms as sf
from tests.hard_cases import cases, gram
from tests.support import assert_close, assert_optimal, diagnosis, formulation

CASES = {name: rest for name, *rest in cases()}
SOLVABLE = [name for name, (_, _, params) in CASES.items() if not diagnosis(params)]


@cache
def solved(name, side=None):
    X, y, params = CASES[name]
    return formulation(params).solve(X, y, side=side)


def assert_right(name, solution):
    """Certified, in agreement with the default route, and equal to the answer if that is known."""
    params = CASES[name][2]
    assert_optimal(solution, 1e-8)
    assert solution.primal_objective == pytest.approx(solved(name).dual_objective, rel=2e-8, abs=0)
    if "w" in params:
        assert_close(solution.w, params["w"], 1e-8)
    if "b" in params:
        assert solution.b == pytest.approx(params["b"], abs=1e-8)
    if "b_interval" in params:
        assert solution.b_interval == pytest.approx(params["b_interval"])
    if params["expect"] == "trivial":
        assert not solution.w.any()


def test_the_collection_is_whole():
    assert len(CASES) == 92


@pytest.mark.parametrize("side", [None, "primal"])
@pytest.mark.parametrize("name", SOLVABLE)
def test_a_solvable_case_is_certified(name, side):
    assert_right(name, solved(name, side))


def test_the_dual_side_certifies_nearly_all_and_owns_up_to_the_rest():
    missed = []
    for name in SOLVABLE:
        try:
            assert_right(name, solved(name, "dual"))
        except sf.NotCertifiedError:
            missed.append(name)
    assert len(missed) <= 0.05 * len(SOLVABLE), missed


@pytest.mark.parametrize("side", [None, "primal", "dual"])
@pytest.mark.parametrize("name", [name for name in CASES if name not in SOLVABLE])
def test_any_other_case_is_diagnosed(name, side):
    X, y, params = CASES[name]
    with pytest.raises(diagnosis(params)) as caught:
        solved(name, side)
    error = caught.value
    if isinstance(error, sf.NotSeparableError):
        for weights, label in [(error.witness.positive, 1), (error.witness.negative, -1)]:
            assert weights.min() >= 0
            assert weights[y == label].sum() == pytest.approx(1) == weights.sum()
            np.testing.assert_allclose(weights @ X, error.witness.point, rtol=0, atol=1e-10)
    elif isinstance(error, sf.ParameterRangeError):
        assert params["nu"] not in error.valid_range
        assert error.valid_range.high == 0.5
    else:
        centre = np.eye(len(y)) - 1 / len(y)
        least = np.linalg.eigvalsh(centre @ gram(X, params) @ centre)[0]
        assert error.eigenvalue == pytest.approx(least)


@pytest.mark.parametrize(
    "name",
    [n for n in SOLVABLE if CASES[n][2]["model"] == "csvc" and "kernel" not in CASES[n][2]],
)
def test_the_reported_objective_is_that_of_the_reported_plane(name):
    (X, y, params), solution = CASES[name], solved(name)
    w, centre = solution.w, X[0]
    f = (X - centre) @ w + solution.decision_function([centre])[0]
    objective = w @ w / 2 + params["C"] * np.maximum(1 - y * f, 0).sum()
    rounding = 1e-14 * params["C"] * len(solution.support)
    assert objective == pytest.approx(solution.primal_objective, rel=1e-8, abs=rounding)
