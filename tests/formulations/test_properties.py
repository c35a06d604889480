"""What must hold on any data, by the default route and by each of svmforms' own solvers."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st

import svmforms as sf
from tests.support import FORMS, OWN_SOLVERS, assert_close, assert_optimal, takes

each_solver = pytest.mark.parametrize("solver", OWN_SOLVERS)
several = settings(max_examples=30)


class Problem(NamedTuple):
    form: Any
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    seed: int

    def solve(self, solver=None):
        assume(takes(solver, self.form))
        try:
            solution = self.form.solve(self.X, self.y, self.weights, solver=solver)
        except sf.NotCertifiedError as error:
            # A small ν can leave an optimum that float64 cannot tell from the kernel's rounding.
            assert "their rounding hides it" in str(error) and isinstance(self.form, sf.NuSVC)
            assert -1e-9 < error.solution.dual_objective <= error.solution.primal_objective < 1e-9
            reject()
        assert_optimal(solution, 1e-8)
        return solution


@st.composite
def problems(draw, forms=FORMS):
    """Small weighted problems, with ties and duplicates when the points are rounded."""
    seed = draw(st.integers(0, 2**32 - 1))
    rng = np.random.default_rng(seed)
    N, n, form = rng.integers(6, 40), rng.integers(1, 5), forms[rng.integers(len(forms))]
    y = np.resize([1.0, -1.0], N)
    X = rng.normal(size=(N, n)) + y[:, None] * rng.choice([0.5, 1.5])
    if isinstance(form, sf.HardMargin):
        X[:, 0] = y * (1 + np.abs(X[:, 0]))
    X = X.round() if draw(st.booleans()) else X
    weights = np.r_[1, 2, rng.integers(4, size=N - 2)]
    if not isinstance(form, sf.SparseSVC) and draw(st.booleans()):
        form = form.with_params(kernel=sf.RBF())
    if form.task == "regression":
        y = 20 * (X.sum(axis=1) + rng.normal(size=N))
    for name in {"C", "lam"} & set(vars(form)):
        form = form.with_params(**{name: getattr(form, name) * 10 ** rng.uniform(-2, 1)})
    for name in {"B", "nu"} & set(vars(form)):
        low, high = sf.valid_ranges(X, y, weights, kernel=form.kernel)[name]
        assume(low < 0.99 * high)
        form = form.with_params(**{name: low + rng.uniform(0.05, 0.95) * (high - low)})
    return Problem(form, X, y, weights, seed)


def assert_same(found, f, expected, X):
    """The same optimal value, and the same f wherever that is unique."""
    assert found.primal_objective == pytest.approx(expected.primal_objective, rel=2e-8, abs=1e-14)
    if not isinstance(found.formulation, sf.SparseSVC):  # a linear program can have many optima
        np.testing.assert_allclose(f, expected.decision_function(X), rtol=1e-6, atol=1e-6)


@each_solver
@several
@given(problems())
def test_a_weight_equals_repeated_rows(solver, problem):
    _, X, y, weights, _ = problem
    repeated = problem._replace(X=X.repeat(weights, axis=0), y=y.repeat(weights), weights=None)
    weighted = problem.solve(solver)
    assert_same(weighted, weighted.fitted, repeated.solve(solver), X)
    assert weights[weighted.support].all()


@each_solver
@several
@given(problems())
def test_the_order_of_the_rows_does_not_matter(solver, problem):
    _, X, y, weights, seed = problem
    order = np.random.default_rng(seed).permutation(len(y))
    shuffled = problem._replace(X=X[order], y=y[order], weights=weights[order]).solve(solver)
    assert_same(shuffled, shuffled.fitted, problem.solve(solver), X[order])


@each_solver
@several
@given(problems(), st.sampled_from([3.0, -1e3, 1e5]))
def test_a_shift_moves_only_the_intercept(solver, problem, shift):
    lift = shift if problem.form.task == "regression" else 0
    moved = problem._replace(X=problem.X + shift, y=problem.y + lift).solve(solver)
    assert_same(moved, moved.fitted - lift, problem.solve(solver), problem.X)


@each_solver
@several
@given(problems())
def test_swapping_the_labels_negates_f(solver, problem):
    swapped = problem._replace(y=-problem.y).solve(solver)
    assert_same(swapped, -swapped.fitted, problem.solve(solver), problem.X)


@each_solver
@several
@given(problems([sf.NuSVC()]))
def test_nu_lies_between_the_margin_errors_and_the_support_vectors(solver, problem):
    solution, share = problem.solve(solver), problem.weights / problem.weights.sum()
    assert share[solution.categories.violating].sum() <= problem.form.nu + 1e-12
    assert share[solution.support].sum() >= problem.form.nu - 1e-12


@each_solver
@several
@given(problems([sf.CSVC()]), st.sampled_from([1e-6, 1e-2, 1.0]))
def test_weak_duality(solver, problem, distance):
    """Any feasible points, here near the optimum or far from it, bracket the optimal value."""
    form, X, y, weights, seed = problem
    solution, rng = problem.solve(solver), np.random.default_rng(seed)
    K = solution.predictor.kernel(X)
    alpha = np.clip(solution.alpha + distance * rng.normal(size=len(y)), 0, form.C * weights)
    sums = np.where(y > 0, alpha[y > 0].sum(), alpha[y < 0].sum()) + 1e-300
    alpha *= sums.min() / sums
    lower = alpha.sum() - (alpha * y) @ K @ (alpha * y) / 2
    c = solution.dual_coef + distance * rng.normal(size=len(y))
    upper = c @ K @ c / 2 + form.C * weights @ np.maximum(1 - y * (K @ c + solution.b), 0)
    assert lower <= solution.primal_objective * (1 + 1e-12)
    assert solution.dual_objective <= upper * (1 + 1e-12)


@several
@given(problems(), st.sampled_from(["primal", "dual"]), st.integers(1, 6))
def test_the_bounds_of_an_unfinished_solve_bracket_the_optimum(problem, side, steps):
    form, X, y, weights, _ = problem
    options = {"solver": "CLARABEL", "solver_options": {"max_iter": steps}, "raw": True}
    rough = form.solve(X, y, weights, side=side, **options)
    optimum, sense = problem.solve().primal_objective, -1 if isinstance(form, sf.BudgetSVC) else 1
    assert sense * (rough.primal_objective - optimum) >= -1e-8 * abs(optimum) - 1e-14
    assert sense * (optimum - rough.dual_objective) >= -1e-8 * abs(optimum) - 1e-14


@each_solver
@several
@given(problems())
def test_a_corrupted_solution_fails_the_certificate(solver, problem):
    form, X, y, weights, seed = problem
    solution = problem.solve(solver)
    assume(solution.norm > 1e-6)
    right = {"b": solution.b, "w": solution.variables.get("w")}
    right |= {
        n: solution.multipliers[n] for n in ("alpha", "alpha_star") if n in solution.multipliers
    }
    assert form.check(X, y, weights, **right).ok
    row = np.random.default_rng(seed).integers(len(y))
    size = np.abs(solution.fitted).max() + abs(solution.level)
    wrong = {
        "alpha": right["alpha"] + 0.01 * right["alpha"].max() * (np.arange(len(y)) == row),
        "b": solution.b_interval[1] + 0.01 * size + 0.01 * (form.task == "regression"),
    }
    if right["w"] is not None:
        wrong["w"] = 1.01 * right["w"]
    for name, value in wrong.items():
        assert not form.check(X, y, weights, **right | {name: value}).ok, name


@several
@given(problems([sf.HardMargin()]))
def test_the_hard_margin_is_as_wide_as_the_hulls_are_apart(problem):
    solution = problem.solve()
    difference = 2 * solution.dual_coef / solution.alpha.sum()  # of a point in each hull
    distance2 = difference @ solution.predictor.kernel(problem.X) @ difference
    assert_close(solution.margin_width, np.sqrt(distance2))
