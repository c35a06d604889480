"""svmforms' own solvers: each against the cvxpy statement, and what surrounds a solve."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import svmforms as sf
from benchmarks.problems import problem
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.simplex import highs
from tests import hard_cases
from tests.support import (
    FORMS,
    KERNEL_FORMS,
    assert_close,
    assert_optimal,
    assert_same_optimum,
    diagnosis,
    each,
    formulation,
    real_data,
    takes,
)

SOLVERS = ["interior", "smo", "coordinate"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("case", hard_cases.cases(), ids=lambda case: case[0])
def test_hard_cases_through_each_solver(case, solver):
    _, X, y, params = case
    form = formulation(params)
    if solver == "coordinate" and params.get("kernel") == "rbf":
        with pytest.raises(ValueError, match="needs explicit features"):
            form.solve(X, y, solver=solver)
    elif error := diagnosis(params):
        with pytest.raises(error):
            form.solve(X, y, solver=solver)
    else:
        if solver == "coordinate" and params.get("kernel") == "poly":
            form = form.with_params(kernel=sf.FeatureMap(form.kernel.features))
        assert_optimal(form.solve(X, y, solver=solver), gap=1e-8)


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF()], ids=repr)
@each(KERNEL_FORMS)
def test_each_solver_agrees_with_the_statement(form, kernel):
    form, (X, y) = form.with_params(kernel=kernel), real_data(form.task)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    stated = form.dual(X, y, weights).problem.solve(solver="CLARABEL")
    for solver in (name for name in SOLVERS if takes(name, form)):
        sol = form.solve(X, y, weights, solver=solver)
        assert sol.route.solver == solver
        assert_optimal(sol)
        assert sol.primal_objective == pytest.approx(stated, rel=1e-5)


def tall(form):
    X, y = problem("dense 4000x6")
    if form.task == "regression":
        return form, X, 30 * (X[:, 0] + y)
    if isinstance(form, sf.HardMargin):
        return form, X, X[:, 0] > X[:, 1]
    return (sf.BudgetSVC(1500) if isinstance(form, sf.BudgetSVC) else form), X, y


@each([form for form in FORMS if not isinstance(form, sf.NuSVC)] + [sf.NuSVC(0.5)])
def test_tall_data_gives_the_same_by_a_band_sparse_or_warm(form):
    form, X, y = tall(form)
    sol = form.solve(X, y)
    assert_optimal(sol)
    assert_same_optimum(form.solve(sparse.csr_array(X), y), sol)
    assert_same_optimum(form.solve(X, y, warm_start=form.solve(X, y, 1.1 + 0 * y)), sol)


def test_the_band_matches_the_whole_statement():
    X, y = problem("dense 4000x6")
    for form in (sf.CSVC(), sf.SparseSVC(0.05)):
        stated = form.primal(X, y).problem.solve(solver="CLARABEL")
        assert form.solve(X, y).primal_objective == pytest.approx(stated, rel=1e-7)


@pytest.mark.parametrize("loss", ["deviance", "square"])
def test_conjugate_gradients_solve_the_smooth_kernel_losses(loss):
    (X, y), kernel = problem("curve 1000x4"), sf.RBF(0.3)
    sol = sf.PenalizedSVC(loss, kernel=kernel).solve(X, y)
    m = y * (kernel(X) @ sol.dual_coef + sol.b)
    assert_close(sol.alpha, 1 / (1 + np.exp(m)) if loss == "deviance" else 2 * (1 - m), 1e-9)


@pytest.mark.parametrize(
    "form", [sf.CSVC(10), sf.NuSVC(), sf.EpsilonSVR(), sf.PenalizedSVC("deviance"), sf.SparseSVC()]
)
def test_sparse_input_is_never_made_dense(form):
    X, y = problem("sparse 700x200000")
    form.solve(X[:300], y[:300])  # the compiler's memory is not the solver's
    tracemalloc.start()
    sol = form.solve(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_optimal(sol)
    assert peak < 0.1 * 8 * X.shape[0] * X.shape[1]


def test_coordinate_descent_leaves_the_intercept_unpenalised():
    X, y = problem("sparse 700x3000")
    near, far = (sf.EpsilonSVR().solve(X, y + shift, solver="coordinate") for shift in (0, 1e4))
    assert_close(far.w, near.w)
    assert far.b - near.b == pytest.approx(1e4, abs=1e-8)


@pytest.mark.parametrize(
    ("data", "form", "solver", "reason"),
    [
        ("dense 40x3", sf.CSVC(kernel=sf.RBF()), "interior", "few points"),
        ("dense 100x3", sf.CSVC(), "interior", "few points"),
        ("dense 100x3", sf.CSVC(kernel=sf.RBF()), "smo", "a kernel"),
        ("dense 2000x3", sf.CSVC(), "interior", "more points than features"),
        ("dense 1200x3", sf.CSVC(kernel=sf.RBF()), "smo", "a kernel"),
        ("dense 1200x1000", sf.CSVC(), "smo", "wide data with a small Gram matrix"),
        ("sparse 1200x3000", sf.CSVC(), "coordinate", "sparse or wide data"),
        ("dense 100x3", sf.SparseSVC(), "simplex", "a linear program"),
    ],
)
def test_the_route_says_what_ran_and_why(data, form, solver, reason):
    route = form.solve(*problem(data)).route
    assert (route.solver, route.reason) == (solver, reason)


@pytest.mark.parametrize(
    ("form", "solver"),
    [
        (sf.SparseSVC(), "smo"),
        (sf.CSVC(), "simplex"),
        (sf.PenalizedSVC("deviance"), "coordinate"),
    ],
)
def test_a_named_solver_is_not_swapped(form, solver):
    with pytest.raises(ValueError, match="can't take this problem"):
        form.solve(*real_data("classification"), solver=solver)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_recorded_bounds_enclose_the_optimum_and_close(solver):
    sol = sf.HingeSVC(0.3).solve(*real_data("classification"), solver=solver, record=True)
    _, _, upper, lower = np.transpose(sol.route.history)
    assert len(upper) > 4
    assert (lower <= sol.primal_objective + 1e-9).all() and (
        upper >= sol.dual_objective - 1e-9
    ).all()
    assert upper[0] - lower[0] > 1e-2 and upper[-1] - lower[-1] < 1e-9


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_time_limit_returns_true_bounds_uncertified(solver):
    X, y = problem("dense 4000x6")
    optimum = sf.CSVC().solve(X, y).primal_objective
    with pytest.warns(UserWarning, match="time limit"):
        sol = sf.CSVC().solve(X, y, solver=solver, time_limit=1e-6)
    assert not sol.certified and sol.route.stopped == "time limit"
    assert sol.dual_objective < optimum < sol.primal_objective


def test_an_interrupt_stops_the_caller_and_carries_the_bounds(monkeypatch):
    X, y = problem("dense 4000x6")
    optimum = sf.CSVC().solve(X, y).primal_objective

    def interrupt(monitor, stage):
        if monitor.iterations > 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(Monitor, "check", interrupt)
    with pytest.raises(KeyboardInterrupt) as stop:
        sf.CSVC().solve(X, y)
    sol = stop.value.solution
    assert not sol.certified and sol.dual_objective < optimum < sol.primal_objective


def test_progress_is_shown_on_request_only(capsys):
    X, y = real_data("classification")
    sf.CSVC().solve(X, y)
    assert capsys.readouterr().err == ""
    sf.CSVC().solve(X, y, progress=True)
    assert "aiming for 1e-08" in capsys.readouterr().err


def test_a_classroom_example_loads_no_compiler():
    code = """
import sys, svmforms as sf
from sklearn.datasets import load_breast_cancer
X, y = load_breast_cancer(return_X_y=True)
sf.CSVC().solve(X, y), sf.CSVC(kernel=sf.RBF()).solve(X, y), sf.EpsilonSVR().solve(X, X[:, 0])
assert not {"numba", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_margin_below_the_kernels_rounding_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr("svmforms.solvers.policy.PRECISE_WORK", 1e5)
    x = np.random.default_rng(0).normal(size=120)
    with pytest.raises(sf.NotCertifiedError, match="rounding hides it"):
        sf.HardMargin(kernel=sf.RBF(0.5)).solve(x, np.arange(120) % 2)


def test_constant_targets_are_fitted_exactly():
    for side in (None, "primal", "dual"):
        sol = sf.EpsilonSVR(epsilon=0).solve([0.0, 1, 2, 5], [3, 3, 3, 3], side=side)
        assert (sol.w.tolist(), sol.b, sol.gap) == ([0], 3, 0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n", [3, 400])
def test_rbf_keeps_its_digits_for_near_points_far_from_the_rest(form, n):
    rng = np.random.default_rng(0)
    used = (np.arange(n) < 3) & np.ones((20, 1), dtype=bool)
    X = used * (1e6 * rng.normal(size=(4, n)).repeat(5, axis=0) + rng.normal(size=(20, n)))
    expected = np.exp(-0.3 * ((X[:, None] - X) ** 2).sum(axis=2))
    assert_close(sf.RBF(0.3)(form(X)), expected, 1e-14)


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF(0.2)], ids=repr)
def test_vanishing_weights_act_as_zeros(kernel):
    X, y = problem("dense 1500x4")
    faint = np.arange(len(y)) % 3 == 0
    form = sf.CSVC(kernel=kernel)
    sol = form.solve(X, y, np.where(faint, 10.0 ** -(15 + np.arange(len(y)) % 40), 1))
    assert_same_optimum(sol, form.solve(X, y, ~faint))


def test_a_weighted_budget_keeps_the_whole_interval_of_b():
    X, y, s = [2, 1, 0, -1, 0, -1, 1, 1, 0], [1, -1] * 4 + [1], [1, 2, 0, 1, 3, 3, 2, 3, 3]
    form = sf.BudgetSVC(10.133853749412447, kernel=sf.RBF())
    low, high = form.solve(np.repeat(X, s), np.repeat(y, s)).b_interval
    assert low < high
    assert form.solve(X, y, s).b_interval == pytest.approx((low, high))


def test_highs_is_given_entries_that_it_takes():
    X = np.random.default_rng(0).normal(size=(2100, 30))
    assert sf.SparseSVC().solve(rbf_kernel(X, X[:50], gamma=2), X[:, 0] > 0).certified


def test_each_status_of_highs_is_read():
    cost, free, row = np.ones(1), (-np.inf, np.inf), np.ones((1, 1))
    assert highs.minimise(cost, free, row, (2, 3)).x == pytest.approx([2])
    assert highs.minimise(cost, free, row, (-np.inf, 3)) is None
    with pytest.raises(sf.NotCertifiedError, match="Infeasible"):
        highs.minimise(cost, (0, 1), row, (2, 3))
    with pytest.raises(sf.NotCertifiedError, match="refused the program"):
        highs.minimise(cost, free, 1e16 * row, (2, 3))
