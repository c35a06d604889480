"""A formulation with only a primal gives what a built-in gives."""

import pickle
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import svmforms as sf
from tests.hard_cases import cases
from tests.statements import hinge, penalised, primal_only, ridge, sample, stating
from tests.user_forms import Pinball

X, y, target, weights = sample()
QUERIES = np.random.default_rng(1).normal(size=(9, 3))
KERNELS = [sf.Linear(), sf.RBF(), sf.Polynomial(2)]


def assert_same(ours, theirs):
    assert ours.certified and ours.proved and ours.gap < 1e-11 and ours.kkt(1e-10).ok
    assert ours.primal_objective == pytest.approx(theirs.primal_objective, rel=1e-10)
    for name in ("fitted", "slack", "dual_coef", "b_interval", "level", "margin_width"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8, err_msg=name)
    assert_allclose(ours.decision_function(QUERIES), theirs.decision_function(QUERIES), atol=1e-8)
    assert_array_equal(ours.support, theirs.support)
    for name in theirs.categories.meanings:
        assert_array_equal(getattr(ours.categories, name), getattr(theirs.categories, name))


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize(
    "form",
    [sf.CSVC(2), sf.HingeSVC(3), sf.NuSVC(0.63), sf.EpsilonSVR(2, 0.3), sf.PenalizedSVR(lam=2)],
    ids=repr,
)
def test_a_primal_alone_gives_the_built_in_answer(form, kernel):
    form = form.with_params(kernel=kernel)
    t = target if form.task == "regression" else y
    ours, theirs = primal_only(form).solve(X, t, weights), form.solve(X, t, weights)
    assert_same(ours, theirs)
    for name, value in ours.multipliers.items():
        assert_allclose(value, theirs.multipliers[name], atol=1e-8, err_msg=name)
    assert ("w" in ours.variables) == kernel.explicit


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_a_loss_form_has_coefficients_and_categories(kernel):
    ours = penalised(ridge, kernel=kernel).solve(X, y, weights)
    assert_same(ours, sf.CSVC(kernel=kernel).solve(X, y, weights))
    assert_allclose(ours.alpha, sf.CSVC(kernel=kernel).solve(X, y, weights).alpha, atol=1e-8)

    def tube(data, f):
        return data.weights @ cp.maximum(0, cp.abs(data.y - f.values) - 0.3)

    ours = penalised(ridge, tube, sf.Regression, kernel=kernel).solve(X, target, weights)
    assert_same(ours, sf.EpsilonSVR(1, 0.3, kernel=kernel).solve(X, target, weights))


HARD = [c for c in cases() if c[3]["expect"] == "solvable" and len(c[2]) <= 160]


@pytest.mark.parametrize(("name", "X", "y", "p"), HARD, ids=[c[0] for c in HARD])
def test_badly_scaled_and_degenerate_problems_are_proved(name, X, y, p):
    kernel = {
        "linear": sf.Linear,
        "rbf": lambda: sf.RBF(p["gamma"]),
        "poly": lambda: sf.Polynomial(p["degree"], p["gamma"], p["coef0"]),
    }[p.get("kernel", "linear")]()
    kind = {"csvc": sf.CSVC, "hard": sf.HardMargin, "nu": sf.NuSVC, "svr": sf.EpsilonSVR}
    form = kind[p["model"]](**{k: p[k] for k in ("C", "nu", "epsilon") if k in p}, kernel=kernel)
    ours = primal_only(form).solve(X, y)
    assert ours.proved and ours.kkt().ok
    assert ours.primal_objective == pytest.approx(form.solve(X, y).primal_objective, 1e-8, 0)


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 999), st.floats(-2, 3), st.floats(0, 1), st.sampled_from(KERNELS))
def test_a_weight_equals_copies_of_the_row(seed, log_C, tau, kernel):
    X, y, _, weights = sample(16, 2, seed)
    form, copies = Pinball(10**log_C, round(tau, 2), kernel=kernel), weights.astype(int)
    weighted = form.solve(X, y, weights)
    repeated = form.solve(np.repeat(X, copies, axis=0), np.repeat(y, copies))
    assert weighted.primal_objective == pytest.approx(repeated.primal_objective, rel=1e-9)
    assert_allclose(weighted.fitted, repeated.decision_function(X), atol=1e-7)
    assert not weighted.alpha[weights == 0].any()


def test_multipliers_follow_the_sign_convention():
    solution = Pinball(2, 0.3).solve(X, y)
    alpha, beta = solution.alpha, solution.multipliers["beta"]
    assert min(alpha.min(), beta.min()) >= 0
    assert_allclose(alpha + beta, 2)
    assert_allclose(solution.w, X.T @ (y * (alpha - 0.3 * beta)), atol=1e-12)

    def tied(sense, flip):
        def statement(data, f):
            m = cp.Variable(data.N, name="m")
            cost = f.norm2 / 2 + cp.sum(cp.pos(1 - m))
            objective = cp.Minimize(cost) if sense > 0 else cp.Maximize(-cost)
            return sf.Program(objective, alpha=f.margins == m if flip else m == f.margins)

        return stating(statement).solve(X, y)

    expected = sf.CSVC().solve(X, y)
    assert_allclose(tied(1, False).alpha, expected.alpha, atol=1e-10)
    assert_allclose(tied(1, True).alpha, -expected.alpha, atol=1e-10)
    assert_allclose(tied(-1, False).alpha, expected.alpha, atol=1e-10)
    assert tied(-1, False).primal_objective == pytest.approx(-expected.primal_objective)


def test_small_inputs_with_known_answers():
    hinged = Pinball(tau=0)
    scaled = hinged.solve(1e5 * np.arange(4.0), [-1, 1, -1, 1])
    assert_allclose([*scaled.w, scaled.b, scaled.primal_objective], [2e-5 / 3, -1, 8 / 3])
    moved = hinged.with_params(C=10).solve(1e4 + np.arange(4.0), [-1, -1, 1, 1])
    assert_allclose([*moved.w, moved.b], [2, -20003], rtol=1e-13)
    loose = hinged.with_params(C=0.01).solve([0, 1, 2, 10], [-1, -1, 1, 1])
    assert_allclose([*loose.w, *loose.b_interval, loose.b], [0.11, -1, -0.1, -0.55])
    x = np.array([9.0, 0, 1, 3, 4])
    for form, points in (hinged, x), (hinged.with_params(kernel=sf.Precomputed()), np.outer(x, x)):
        dropped = form.with_params(C=10).solve(points, [1, -1, -1, 1, 1], [0, 1, 1, 1, 1])
        assert_array_equal(dropped.support, [2, 3])
        assert_allclose(dropped.decision_function(points), [7, -2, -1, 1, 2])


@pytest.mark.parametrize("offset", [1e7, 1e12])
def test_an_offset_in_the_targets_moves_only_b(offset):
    form = primal_only(sf.EpsilonSVR(1, 0.3))
    near, far = form.solve(X, target + offset - offset), form.solve(X, target + offset)
    assert far.proved
    assert_allclose(far.w, near.w, atol=1e-7)
    assert_allclose(far.b, near.b + offset, rtol=1e-15)


def test_data_as_users_hold_it():
    expected = Pinball().solve(X, y)
    frame = pd.DataFrame(X, columns=list("abc"), index=range(100, 140))
    solution = pickle.loads(pickle.dumps(Pinball().solve(frame, np.where(y > 0, "yes", "no"))))
    assert_allclose(solution.w, expected.w)
    assert_array_equal(solution.predict(frame), np.where(expected.fitted >= 0, "yes", "no"))
    assert solution.to_frame().index[0] == 100
    assert_allclose(Pinball().solve(sparse.csr_array(X), y[:, None]).w, expected.w)


@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize("solver", ["CLARABEL", "OSQP", "HIGHS", "SCS"])
def test_every_side_and_solver_is_polished_to_the_same_answer(side, solver):
    solution = Pinball().solve(X + 50, y, weights, side=side, solver=solver)
    assert (solution.route.side, solution.route.solver, solution.proved) == (side, solver, True)
    assert_allclose(solution.w, sf.zoo.PinballSVC().solve(X, y, weights).w, atol=1e-9)


def test_the_derived_dual_has_the_primals_value():
    for form in Pinball(), Pinball(kernel=sf.RBF()):
        value = form.dual(X, y).problem.solve(cp.CLARABEL)
        assert value == pytest.approx(form.solve(X, y).primal_objective, rel=1e-6)
    assert "Dual" in Pinball()._repr_latex_()


def test_a_written_dual_is_used_and_a_wrong_one_is_refused():
    def with_dual(C):
        @dataclass(frozen=True)
        class Written(sf.Classification):
            def state_primal(self, data, f):
                return sf.CSVC().state_primal(data, f)

            def state_dual(self, data, gram):
                return sf.CSVC(C).state_dual(data, gram)

        return Written(kernel=sf.RBF())

    solution = with_dual(1).solve(X, y, side="dual")
    assert solution.route.side == "dual"
    assert_same(solution, sf.CSVC(kernel=sf.RBF()).solve(X, y))
    with pytest.raises(ValueError, match="check_dual"):
        with_dual(2).solve(X, y, side="dual")


def test_exponential_cones_are_polished_too():
    form = penalised(ridge, lambda data, f: data.weights @ cp.logistic(-f.margins))
    solution = form.solve(X, y, weights)
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-14).fit(X, y, weights)
    assert solution.proved and solution.gap < 1e-12 and "no hinge" in repr(solution)
    assert_allclose([*solution.w, solution.b], [*peer.coef_[0], *peer.intercept_], atol=1e-9)


def by_semidefinite_cone(data, f):
    """½‖w‖² as the least t/2 with [I w; wᵀ t] ⪰ 0."""
    S = cp.Variable((4, 4), symmetric=True, name="S")
    return sf.Program(
        cp.Minimize(S[3, 3] / 2 + hinge(data, f)),
        cone=S >> 0,
        corner=S[:3, :3] == np.eye(3),
        border=S[:3, 3] == f.w,
    )


def by_power_cone(data, f):
    t = cp.Variable(3, name="t")
    cone = cp.PowCone3D(t, np.ones(3), f.w, 0.5)
    return sf.Program(cp.Minimize(cp.sum(t) / 2 + hinge(data, f)), cone=cone)


@pytest.mark.parametrize("solver", [None, "SCS"])
@pytest.mark.parametrize("statement", [by_semidefinite_cone, by_power_cone])
def test_residuals_are_never_called_a_proof(statement, solver):
    solution = stating(statement).solve(X, y, solver=solver, tol=1e-7)
    expected = sf.CSVC().solve(X, y)
    assert solution.certified and solution.kkt().ok
    assert_allclose(solution.w, expected.w, atol=1e-5)
    assert_array_equal(solution.support, expected.support)
    assert (solution.kkt().gap is not None) == solution.proved
    assert (
        ("estimate" in repr(solution))
        == ("prove no bound" in repr(solution.kkt()))
        != solution.proved
    )
    assert not stating(statement).check(X, y, w=1.01 * expected.w, b=expected.b).ok


def test_a_margin_that_is_maximised_on_the_unit_ball():
    form = sf.BudgetSVC(20, kernel=sf.RBF())
    ours, theirs = primal_only(form).solve(X, y), form.solve(X, y)
    assert ours.level == pytest.approx(theirs.level, rel=1e-9)
    assert_allclose(ours.decision_function(QUERIES), theirs.decision_function(QUERIES), atol=1e-8)


def test_a_kernel_predicts_rightly_when_the_norm_has_no_price():
    solution = penalised(lambda f: 0, kernel=sf.RBF(1)).solve(X, y)
    assert solution.primal_objective == 0
    assert (y * solution.decision_function(X)).min() >= 1 - 1e-8


def test_a_kernel_that_is_valid_only_once_centred():
    def shifted(A, B):
        return A @ B.T - 5

    assert_allclose(
        Pinball(kernel=shifted).solve(X, y).decision_function(QUERIES),
        Pinball().solve(X, y).decision_function(QUERIES),
        atol=1e-8,
    )
    with pytest.raises(sf.IndefiniteKernelError, match="constraint on b"):
        penalised(lambda f: f.norm2 + f.b**2, kernel=shifted).solve(X, y)
    with pytest.raises(sf.IndefiniteKernelError, match="constraint on b"):
        sf.zoo.OneClassSVM(kernel=shifted).solve(X)


def test_a_priced_intercept_sees_the_uncentred_features():
    moved = X + 20
    expected = penalised(lambda f: f.norm2 + f.b**2).primal(moved, y).problem.solve(cp.CLARABEL)
    for kernel in sf.Linear(), lambda A, B: A @ B.T:
        solution = penalised(lambda f: f.norm2 + f.b**2, kernel=kernel).solve(moved, y)
        assert solution.primal_objective == pytest.approx(expected, rel=1e-7)
        assert_allclose(solution.decision_function(moved), solution.fitted, atol=1e-8)


def test_two_functions_may_share_a_kernel():
    def coupled(data, f):
        g = f.another("twin")
        cost = cp.sum_squares(f.w - g.w) + g.norm2
        return sf.Program(cp.Minimize(cost + hinge(data, f)))

    # The best twin is w/2, which leaves ½‖w‖².
    solution = stating(coupled, kernel=sf.RBF()).solve(X, y, weights)
    expected = sf.CSVC(kernel=sf.RBF()).solve(X, y, weights)
    assert_same(solution, expected)
    twin = solution.decision_function(QUERIES, "twin") - solution.variables["b_twin"]
    assert_allclose(2 * twin + expected.b, expected.decision_function(QUERIES), atol=1e-7)


def test_dual_coef_says_when_it_does_not_expand_w():
    raw = X * [1e4, 1, 1e-2] + [0, 500, 0]
    halved = penalised(lambda f: f.norm2).solve(raw, y)
    assert not halved.notes
    assert_allclose(halved.dual_coef, sf.CSVC(0.5).solve(raw, y).dual_coef, atol=1e-9)
    assert "not a multiple" in penalised(lambda f: f.norm2 + cp.norm1(f.w)).solve(raw, y).notes[0]

    def by_hand(data, f):
        return cp.sum(cp.pos(1 - cp.multiply(data.y, data.X @ f.w + f.b)))

    assert_same(penalised(ridge, by_hand).solve(X, y), sf.CSVC().solve(X, y))

    def halved_by_hand(data, f):
        return cp.sum(cp.pos(1 - cp.multiply(data.y, (data.X / 2) @ (2 * f.w) + f.b)))

    bypassed = penalised(ridge, halved_by_hand).solve(X, y)
    assert_allclose(bypassed.w, sf.CSVC().solve(X, y).w)
    assert "f.values" in bypassed.notes[0]
