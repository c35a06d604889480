"""cvxpy's solvers by name, on every class of problem that each accepts."""

from importlib.util import find_spec

import cvxpy as cp
import numpy as np
import pytest

import svmforms as sf
from tests.hard_cases import blobs
from tests.support import (
    FORMS,
    SIDES,
    assert_optimal,
    assert_same_optimum,
    each,
    name_of,
    real_data,
)

ECOS = pytest.param("ECOS", marks=pytest.mark.skipif(not find_spec("ecos"), reason="no ECOS"))
each_solver = pytest.mark.parametrize("solver", ["CLARABEL", ECOS, "OSQP", "HIGHS"])
each_side = pytest.mark.parametrize("side", SIDES)

CONIC = ("BudgetSVC", "PenalizedSVC-Deviance")  # the rest are linear or quadratic programs


@each_solver
@each_side
@each(FORMS)
def test_every_solver_ends_on_the_same_optimum(form, side, solver, capfd):
    X, y = real_data(form.task, step=3)
    if solver in ("OSQP", "HIGHS") and name_of(form) in CONIC:
        with pytest.raises(ValueError, match=f"{solver} can't take.*CLARABEL"):
            form.solve(X, y, side=side, solver=solver)
        return
    solution = form.solve(X, y, side=side, solver=solver.lower())
    assert_optimal(solution)
    assert_same_optimum(solution, form.solve(X, y))
    assert (solution.route.side, solution.route.solver) == (side, solver)
    assert solution.route.polish
    if solution.route.status != "user_limit":  # where OSQP leaves a linear program
        assert solution.route.gap_before_polish < 1e-2  # or the polish could hide a bad statement
    assert capfd.readouterr() == ("", "")


@each_solver
@each_side
@each([sf.CSVC(10), sf.NuSVC(0.4), sf.EpsilonSVR(10, 10)])
def test_every_solver_takes_a_kernel_on_raw_data(form, side, solver):
    form = form.with_params(kernel=sf.RBF())
    X, y = real_data(form.task, scaled=False, step=3)
    solution = form.solve(X, y, side=side, solver=solver, tol=1e-10)
    assert_optimal(solution)
    assert_same_optimum(solution, form.solve(X, y, tol=1e-10))


@each_solver
def test_every_solver_takes_a_nearly_singular_gram_matrix(solver):
    form = sf.CSVC(1e4, kernel=sf.RBF(1e-6))
    assert_optimal(form.solve(*blobs(), side="dual", solver=solver), 1e-8)


def test_any_other_installed_solver_can_be_named():
    X, y = real_data("classification")
    assert_optimal(sf.CSVC().solve(X, y, solver="SCS"))
    assert_optimal(sf.SparseSVC().solve(X, y, solver="SCIPY"))


@pytest.mark.parametrize("raw", [False, True])
def test_highs_is_stopped_where_its_method_cycles(raw):
    X, y = (part[:100] for part in real_data("regression", scaled=False, step=1))
    form = sf.PenalizedSVR(sf.losses.EpsilonInsensitive(10), 0.1)
    solution = form.solve(X, y, side="primal", solver="HIGHS", raw=raw, time_limit=30)
    assert not solution.route.stopped
    assert raw or solution.certified


@each_side
@each(FORMS)
def test_raw_is_the_solver_alone_with_honest_bounds(form, side):
    X, y = real_data(form.task, step=3)
    raw = form.solve(X, y, side=side, solver="CLARABEL", raw=True)
    optimum = form.solve(X, y).primal_objective
    low, high = sorted([raw.primal_objective, raw.dual_objective])
    assert low - 1e-12 * abs(optimum) <= optimum <= high + 1e-12 * abs(optimum)
    assert raw.gap < 1e-3
    assert raw.route.polish is None
    assert raw.certified == (raw.gap <= 1e-8)


@each_solver
def test_raw_gives_what_plain_cvxpy_gives(solver, capfd):
    X, y = real_data("classification")
    raw = sf.CSVC().solve(X, y, side="primal", solver=solver, raw=True)
    assert capfd.readouterr() == ("", "")
    primal = sf.CSVC().primal(X, y)
    primal.problem.solve(solver=solver)
    np.testing.assert_allclose(raw.w, primal["w"].value, atol=1e-12)
    np.testing.assert_allclose(raw.alpha, primal["alpha"].dual_value, atol=1e-12)


def test_options_reach_the_solver_and_raw_owns_up():
    X, y = real_data("classification", scaled=False)
    options = {"max_iter": 3}
    raw = sf.CSVC().solve(X, y, solver="CLARABEL", solver_options=options, raw=True)
    assert raw.route.iterations == 3
    assert not raw.certified
    assert not raw.kkt().ok
    assert "NOT certified" in str(raw)
    assert options == {"max_iter": 3}


@each_solver
def test_a_mistyped_option_is_refused(solver):
    with pytest.raises(ValueError, match=f"{solver} refuses.*max_itr"):
        sf.CSVC().solve(*real_data("classification"), solver=solver, solver_options={"max_itr": 5})


# With a dense X inside an atom, cvxpy's bound propagation can make HiGHS call w = 0 optimal.


@pytest.mark.parametrize("raw", [False, True])
def test_the_hinge_under_highs_is_no_false_optimum(raw):
    X, y = real_data("classification")
    solution = sf.HingeSVC().solve(X, y, side="primal", solver="HIGHS", raw=raw)
    assert solution.route.gap_before_polish < 1e-4
    assert solution.primal_objective == pytest.approx(sf.CSVC().solve(X, y).dual_objective, 1e-4)


@pytest.mark.parametrize("solver", ["HIGHS", "SCIPY"])
@pytest.mark.parametrize(
    "margins",
    [lambda f, y: f.margins, lambda f, y: cp.multiply(y, f.values)],
    ids=["margins", "values"],
)
def test_f_is_safe_inside_an_atom(margins, solver):
    X, y = real_data("classification")
    X = np.where(np.abs(X) < 0.3, 0, X)  # zeros are what meets the infinite bounds

    class Atom(sf.Classification):
        def state_primal(self, data, f):
            hinge = cp.pos(1 - margins(f, data.y))
            return sf.Program(cp.Minimize(0.01 * cp.norm1(f.w) + cp.sum(hinge) / data.N))

    optimum = sf.SparseSVC(0.01).solve(X, y).primal_objective
    assert Atom().primal(X, y).problem.solve(solver=solver) == pytest.approx(optimum)


def test_the_false_optimum_fails_the_check():
    X, y = real_data("classification")
    report = sf.HingeSVC().check(X, y, w=np.zeros(X.shape[1]), b=-1)
    assert not report.ok
    assert report.gap > 0.9
