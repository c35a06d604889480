"""The cvxpy statements, and the results of the numeric form substituted into them by name."""

import cvxpy as cp
import numpy as np
import pytest

import svmforms as sf
from tests.support import FORMS, KERNEL_FORMS, assert_close, each, real_data


def weighted(form):
    X, y = real_data(form.task)
    return X, y, np.random.default_rng(0).uniform(0.5, 2, len(y))


def assert_attains(program, values, optimum):
    for name, variable in program.variables.items():
        variable.value = values[name]
    for name, constraint in program.constraints.items():
        assert np.max(constraint.violation()) <= 1e-10, name
    assert program.objective.value == pytest.approx(optimum, rel=1e-9)


@each(FORMS)
def test_the_variables_attain_the_primal(form):
    solution = form.solve(*weighted(form))
    assert_attains(form.primal(*weighted(form)), solution.variables, solution.primal_objective)


@each(FORMS + [form.with_params(kernel=sf.RBF()) for form in KERNEL_FORMS])
def test_the_multipliers_attain_the_dual(form):
    solution = form.solve(*weighted(form))
    assert_attains(form.dual(*weighted(form)), solution.multipliers, solution.dual_objective)


@each(FORMS)
def test_plain_cvxpy_finds_every_named_variable_and_multiplier(form):
    solution, primal = form.solve(*weighted(form)), form.primal(*weighted(form))
    tight = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-10}
    primal.problem.solve(solver="CLARABEL", **tight)
    for name, variable in primal.variables.items():
        np.testing.assert_allclose(variable.value, solution.variables[name], 1e-4, 1e-4, True, name)
    size = np.abs(solution.alpha).max()
    for name, constraint in primal.constraints.items():
        expected = solution.multipliers[name]
        np.testing.assert_allclose(constraint.dual_value, expected, 1e-3, 1e-3 * size, True, name)


@each(FORMS)
def test_the_two_plain_problems_have_one_value(form):
    primal, dual = form.primal(*weighted(form)).problem, form.dual(*weighted(form)).problem
    assert type(primal) is type(dual) is cp.Problem
    assert primal.solve(solver="CLARABEL") == pytest.approx(dual.solve(solver="CLARABEL"), 1e-6)


def test_the_sparse_form_is_a_linear_program():
    form, data = sf.SparseSVC(0.05), real_data("classification")
    assert form.primal(*data).problem.is_lp()
    assert form.dual(*data).problem.is_lp()
    assert 0 < np.count_nonzero(form.solve(*data).w) < 13


def test_a_statement_prints_with_the_textbook_names():
    data = real_data("classification")
    assert set(sf.CSVC().primal(*data).variables) == {"w", "b", "z"}
    text = str(sf.CSVC().primal(*data))
    assert "(alpha)" in text
    assert "X @ w + " in text
    assert "alpha" in str(sf.CSVC().dual(*data).problem)


def test_a_statement_can_be_extended():
    X, y = real_data("classification")
    primal = sf.CSVC().primal(X, y)
    problem, w = primal.problem, primal["w"]
    cp.Problem(problem.objective, [*problem.constraints, w[5:] == 0]).solve(solver="CLARABEL")
    assert_close(w.value[:5], sf.CSVC().solve(X[:, :5], y).w, 1e-5)


@pytest.mark.parametrize(
    ("loss", "values"),
    [
        (sf.losses.Hinge(), [4, 1, 0.5, 0]),
        (sf.losses.Deviance(), np.log1p(np.exp([3, 0, -0.5, -2]))),
        (sf.losses.Square(), [16, 1, 0.25, 1]),
        (sf.losses.SquaredHinge(), [16, 1, 0.25, 0]),
        (sf.losses.Huberized(), [12, 1, 0.25, 0]),
        (sf.losses.EpsilonInsensitive(1), [2, 0, 0, 1]),
        (sf.losses.Huber(1), [2.5, 0, 0.125, 1.5]),
    ],
)
def test_each_loss_is_the_textbooks(loss, values):
    assert loss([-3, 0, 0.5, 2]) == pytest.approx(values)
