"""The derived dual: against the textbooks' formulas, and against the primal solved directly."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import svmforms as sf
from svmforms import zoo
from svmforms.lagrangian import NotDerivableError, derive
from svmforms.lagrangian.statement import tidied
from tests.user_forms import Pinball

X, y = sf.datasets.overlapping(16, seed=0)
y = np.where(y == y.max(), 1.0, -1.0)
TARGET = X[:, 0] + np.sin(3 * X[:, 1])
WEIGHTS = 1.0 + np.arange(16) % 3
GROUP = np.arange(16) % 2


@dataclass(frozen=True)
class Stated(sf.Classification):
    """Any statement, given as a function of the parameters, the data and f."""

    statement: Any = None
    C: float = 2.0
    tau: float = 0.25

    def state_primal(self, data, f):
        return self.statement(self, data, f)

    def __repr__(self):
        return "Stated()"


def loss_form(loss):
    return Stated(lambda p, data, f: sf.Program(cp.Minimize(f.norm2 / 2 + loss(p, data, f))))


def lines(page):
    return [" ".join(line.split()) for line in repr(page).splitlines()[1:] if line.startswith(" ")]


def assert_solves(primal, optimum, variables, multipliers):
    """The variables are feasible and reach the optimum, and the multipliers prove it."""
    sense = 1 if isinstance(primal.objective, cp.Minimize) else -1
    close = pytest.approx(optimum, rel=2e-5, abs=2e-5)
    for variable, value in zip(primal.variables.values(), variables.values(), strict=True):
        assert value == pytest.approx(variable.project(value), abs=1e-5)
        variable.save_value(value)
    assert primal.objective.value == close
    lagrangian = sense * primal.objective.expr
    for key, constraint in primal.constraints.items():
        assert np.max(constraint.violation()) < 1e-5
        m = multipliers[key]
        if isinstance(constraint, cp.constraints.Inequality):
            assert np.min(m) > -1e-6
            m = np.maximum(m, 0)
        lagrangian += cp.sum(cp.multiply(m, constraint.expr))
    if primal.constraints:  # the second term keeps rounding from making L unbounded
        near = sum(cp.sum_squares(x - x.value) for x in primal.variables.values())
        assert sense * cp.Problem(cp.Minimize(lagrangian + near)).solve("CLARABEL") == close


def assert_dual_of(form, X, y, sample_weight=None, solver="CLARABEL", **extra):
    primal = form.primal(X, y, sample_weight, **extra)
    optimum = primal.problem.solve("CLARABEL")
    assert primal.problem.status == "optimal"
    derivation = sf.derive_dual(form, X, y, sample_weight, **extra)
    options = {"eps_abs": 1e-9, "eps_rel": 1e-9} if solver == "OSQP" else {}
    assert derivation.problem.solve(solver, **options) == pytest.approx(optimum, rel=1e-6, abs=1e-6)
    assert_solves(primal, optimum, *derivation.recover())
    return derivation


TEXTBOOK = {
    sf.CSVC(C=1): ["1ᵀα − ½(y∘α)ᵀXXᵀ(y∘α)", "α", "yᵀα = 0", "0 ≤ α ≤ C·1"],
    sf.CSVC(kernel=sf.RBF(0.5)): ["1ᵀα − ½(y∘α)ᵀK(y∘α)", "α", "yᵀα = 0", "0 ≤ α ≤ C·1"],
    sf.NuSVC(0.7): ["−½(y∘α)ᵀXXᵀ(y∘α)", "α", "yᵀα = 0", "0 ≤ α ≤ (1/N)·1", "1ᵀα ≥ ν"],
    sf.HingeSVC(3.0): ["1ᵀα − (1/(2λ))(y∘α)ᵀXXᵀ(y∘α)", "α", "yᵀα = 0", "0 ≤ α ≤ 1"],
    sf.SparseSVC(): [
        "1ᵀα",
        "α",
        "yᵀα = 0",
        "0 ≤ α ≤ (1/N)·1",
        "−λ·1 ≤ Xᵀ(y∘α) ≤ λ·1, that is ‖Xᵀ(y∘α)‖∞ ≤ λ",
    ],
    sf.EpsilonSVR(): [
        "yᵀ(α* − α) − ε·1ᵀ(α* + α) − ½(α* − α)ᵀXXᵀ(α* − α)",
        "α*, α",
        "1ᵀ(α* − α) = 0",
        "0 ≤ α* ≤ C·1",
        "0 ≤ α ≤ C·1",
    ],
    sf.PenalizedSVC("huberized"): [
        "1ᵀα − (1/(2λ))(y∘α)ᵀXXᵀ(y∘α) − (1/4)‖α‖²",
        "α",
        "yᵀα = 0",
        "0 ≤ α ≤ 4·1",
    ],
    zoo.PinballSVC(): ["1ᵀα − ½(y∘α)ᵀXXᵀ(y∘α)", "α", "yᵀα = 0", "−Cτ·1 ≤ α ≤ C·1"],
    zoo.LSSVM(): ["1ᵀα − ½(y∘α)ᵀXXᵀ(y∘α) − (1/(2C))‖α‖²", "α", "yᵀα = 0"],
    zoo.OneClassSVM(kernel=sf.RBF(1.0)): ["−½αᵀKα", "α", "1ᵀα = 1", "0 ≤ α ≤ (1/(Nν))·1"],
    sf.PenalizedSVR("huber"): ["yᵀβ − (1/(2λ))βᵀXXᵀβ − ½‖β‖²", "β", "1ᵀβ = 0", "−M·1 ≤ β ≤ M·1"],
}


@pytest.mark.parametrize("form", TEXTBOOK, ids=repr)
def test_arrives_at_the_textbook_dual(form):
    objective, unknowns, first, *others = TEXTBOOK[form]
    targets = TARGET if form.task == "regression" else y
    expected = [f"maximise {objective}", f"over {unknowns}", f"subject to {first}", *others]
    assert lines(sf.derive_dual(form, X, targets).dual) == expected
    derivation = assert_dual_of(form, X, targets, WEIGHTS)
    assert derivation.problem.value == pytest.approx(
        form.solve(X, targets, WEIGHTS).dual_objective, rel=1e-6, abs=1e-7
    )


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF(0.5)], ids=repr)
def test_solving_the_dual_side_uses_the_derived_dual(kernel):
    form = Pinball(kernel=kernel)
    primal, dual = (form.solve(X, y, side=side) for side in ("primal", "dual"))
    assert dual.route.side == "dual" and dual.certified
    assert dual.decision_function(X) == pytest.approx(primal.decision_function(X), abs=1e-6)
    assert set(form.dual(X, y).variables) == {"alpha", "beta"}


def test_shows_every_step_and_the_kkt_conditions():
    shown = lines(sf.derive_dual(sf.CSVC(C=7.25), X, y))
    for step in [
        "minimise ½‖w‖² + C·1ᵀz",
        "subject to y∘(Xw + b·1) ≥ 1 − z (α)",
        "+ αᵀ(1 − z − y∘(Xw + b·1))",
        "− βᵀz",
        "∂L/∂w = w − Xᵀ(y∘α) = 0 ⇒ w = Xᵀ(y∘α)",
        "∂L/∂b = −yᵀα = 0",
        "β = C·1 − α ≥ 0 ⇒ α ≤ C·1",
        "complementary slackness α∘(y∘(Xw + b·1) − 1 + z) = 0",
        "(C·1 − α)∘z = 0",
    ]:
        assert step in shown
    assert "7.25" not in "".join(shown)


def test_weights_appear_only_when_they_are_given():
    weighted = sf.derive_dual(sf.NuSVC(0.7), X, y, WEIGHTS)
    assert "0 ≤ α ≤ s/(1ᵀs)" in lines(weighted.dual)
    assert "s holds the sample weights" in repr(weighted)
    assert "weights" not in repr(sf.derive_dual(sf.NuSVC(0.7), X, y, np.ones(16)))


def test_pinball_in_its_own_symbols():
    assert lines(assert_dual_of(Pinball(), X, y).dual) == [
        "maximise 1ᵀα − τ·1ᵀβ − ½(y∘(α − τβ))ᵀXXᵀ(y∘(α − τβ))",
        "over α, β",
        "subject to yᵀα − τyᵀβ = 0",
        "α + β = C·1",
        "α ≥ 0",
        "β ≥ 0",
    ]


def test_a_bound_that_holds_by_itself_gets_no_multiplier():
    def l2(p, data, f):
        z = cp.Variable(data.N, name="z", nonneg=True)
        return sf.Program(cp.Minimize(f.norm2 + p.C * cp.sum_squares(z)), alpha=f.margins >= 1 - z)

    assert list(assert_dual_of(Stated(l2), X, y).program.variables) == ["alpha"]


def hinge(f):
    return cp.pos(1 - f.margins)


LOSSES = {
    "hinge": lambda p, d, f: p.C * d.weights @ hinge(f),
    "mean": lambda p, d, f: cp.mean(hinge(f)),
    "squared hinge": lambda p, d, f: p.C * cp.sum_squares(hinge(f)),
    "least squares": lambda p, d, f: p.C / 2 * cp.sum_squares(1 - f.margins),
    "squared norm": lambda p, d, f: p.C * cp.norm(f.w) ** 2 + cp.sum(hinge(f)),
    "pinball": lambda p, d, f: cp.sum(cp.maximum(1 - f.margins, p.tau * (f.margins - 1))),
    "scalene": lambda p, d, f: cp.sum(cp.scalene(d.y - f.values, p.tau, 1 - p.tau)),
    "tube": lambda p, d, f: cp.sum(cp.pos(cp.abs(d.y - f.values) - p.tau)),
    "elastic net": lambda p, d, f: p.tau * cp.norm1(f.w) + cp.sum(hinge(f)),
    "fused": lambda p, d, f: p.tau * cp.norm1(cp.diff(f.w)) + cp.sum(hinge(f)),
    "infinity norm": lambda p, d, f: cp.norm(f.w, "inf") + cp.sum(hinge(f)),
    "worst points": lambda p, d, f: cp.sum_largest(hinge(f), 9) - cp.min(f.margins) / 9,
    "huber": lambda p, d, f: cp.sum(cp.huber(d.y - f.values, p.tau)),
    "metric": lambda p, d, f: cp.quad_form(f.w, np.cov(d.X.T)) + cp.sum(hinge(f)),
    "one class squared": lambda p, d, f: (d.y > 0) @ cp.square(1 - f.margins) + cp.sum(hinge(f)),
    "by class": lambda p, d, f: p.C * cp.sum(hinge(f)[d.y > 0]) + cp.sum(hinge(f)[d.y < 0]),
    "stacked": lambda p, d, f: cp.sum_squares(cp.hstack([f.w, f.b - 1])) + cp.sum(hinge(f)),
    "running sum": lambda p, d, f: cp.norm1(cp.cumsum(f.values - d.y)),
    "zero price": lambda p, d, f: 0 * cp.sum_squares(f.values) + cp.sum(hinge(f)) + p.C,
}


@pytest.mark.parametrize("loss", LOSSES)
def test_loss_forms(loss):
    derivation = assert_dual_of(loss_form(LOSSES[loss]), X, y, WEIGHTS)
    assert "with slack variables" in repr(derivation)
    assert "plain numbers" not in repr(derivation)


def test_a_price_for_each_class():
    def loss(p, data, f):
        z = hinge(f)
        return p.C * cp.sum(z[data.y > 0]) + cp.sum(z[data.y < 0])

    shown = repr(assert_dual_of(loss_form(loss), X, y).dual)
    assert shown.endswith("0 ≤ α ≤ C[y > 0] + [y < 0]")


def test_the_hinge_in_loss_form_has_the_dual_of_c_svc():
    derived = sf.derive_dual(loss_form(LOSSES["hinge"]), X, y)
    assert repr(derived.dual) == repr(sf.derive_dual(sf.CSVC(), X, y).dual)


@pytest.mark.parametrize(
    ("form", "labels", "extra"),
    [
        (zoo.CrammerSinger(kernel=sf.RBF(1.0)), np.arange(16) % 3, {}),
        (zoo.ElasticNetSVC(0.3, 2.0), y, {}),
        (zoo.FairSVC(bound=0.01), y, {"group": np.where(GROUP, "a", "b")}),
        (zoo.NuSVR(), TARGET, {}),
        (zoo.PinballSVC(tau=0.0), y, {}),
        (zoo.QuantileRegression(tau=0.2), TARGET, {}),
        (zoo.SVDD(kernel=sf.Polynomial(2)), None, {}),
        (zoo.SVMPlus(privileged_kernel=sf.RBF(1.0)), y, {"privileged": X**2}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_zoo(form, labels, extra):
    assert "plain number" not in repr(assert_dual_of(form, X, labels, WEIGHTS, **extra))


def test_matrix_variables():
    def several_classes(p, data, f):
        W, c = cp.Variable((data.n, 3), name="W"), cp.Variable(3, name="c")
        Y = np.eye(3)[np.arange(data.N) % 3]
        scores = data.X @ W + c
        own = cp.sum(cp.multiply(Y, scores), axis=1, keepdims=True)
        worst = cp.max(scores + 1 - Y - own, axis=1)
        objective = cp.sum_squares(W) / 2 + p.C * cp.sum(worst) + cp.abs(cp.trace(W.T[:2]))
        return sf.Program(cp.Minimize(objective), mu=cp.sum(W, axis=0) <= 1, nu=W @ np.ones(3) == 0)

    assert_dual_of(Stated(several_classes), X, y)


def test_a_maximum_with_bounded_and_unnamed_variables():
    def boosting(p, data, f):
        M, z = cp.Variable(name="M"), cp.Variable(data.N, bounds=[0, 3])
        return sf.Program(
            cp.Maximize(M - cp.sum(z) / data.N * p.C),
            alpha=f.margins >= M - z,
            kappa=cp.norm1(f.w) <= 1,
        )

    derivation = assert_dual_of(Stated(boosting), X, y)
    assert isinstance(derivation.problem.objective, cp.Minimize)
    assert "maximise M − (C/N)·1ᵀv" in lines(derivation)


@pytest.mark.parametrize(
    ("form", "solver"), [(sf.CSVC(), "OSQP"), (sf.SparseSVC(), "HIGHS"), (sf.CSVC(), "HIGHS")]
)
def test_other_solvers(form, solver):
    assert_dual_of(form, X, y, solver=solver)


def test_data_as_users_hold_it():
    value = sf.CSVC().solve(X[1:], y[1:]).primal_objective
    labels, weights = np.where(y > 0, "yes", "no").tolist(), [0] + [1] * 15
    for held in (pd.DataFrame(X), sparse.csr_array(X), X.tolist()):
        derivation = sf.derive_dual(sf.CSVC(), held, labels, weights)
        assert derivation.problem.solve("CLARABEL") == pytest.approx(value, rel=1e-6)


@pytest.mark.parametrize("form", [sf.CSVC(), sf.SparseSVC(), zoo.CrammerSinger()], ids=repr)
def test_two_points_with_one_feature(form):
    assert_dual_of(form, [[0.0], [2.0]], [-1, 1])


def test_hard_margin_on_overlapping_classes_has_an_unbounded_dual():
    derivation = sf.derive_dual(sf.HardMargin(), [[0], [1], [2]], [1, -1, 1])
    assert derivation.problem.solve("CLARABEL") == np.inf
    with pytest.raises(ValueError, match="unbounded"):
        derivation.recover()


def test_numpy_and_branches_keep_the_names():
    def fair(p, data, f):
        if not 0 < p.tau < 1:
            raise ValueError("tau")
        cost = np.where(data.extra["group"] == "a", p.C, np.sqrt(p.C)) * (1 - p.tau)
        shift = data.y - data.y.mean()
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + cost @ hinge(f)), mu=shift @ f.values / data.N <= p.tau
        )

    shown = lines(assert_dual_of(Stated(fair), X, y, group=np.where(GROUP, "a", "b")))
    assert "minimise ½‖w‖² + (1 − τ)·where([group = a], C, √C)ᵀ(1 − y∘(Xw + b·1))₊" in shown
    assert "subject to (1/N)(y − mean(y))ᵀ(Xw + b·1) ≤ τ (μ)" in shown


def test_an_array_changed_in_place_is_shown_as_computed():
    def loss(p, data, f):
        cost = p.C * data.weights
        cost[data.y > 0] *= 3
        return cost @ hinge(f)

    derivation = assert_dual_of(loss_form(loss), X, y)
    assert "0 ≤ α ≤ c" in lines(derivation.dual)
    assert "Arrays that the statement computes: c." in repr(derivation)


@pytest.mark.parametrize(
    "price", [lambda C: C if isinstance(C, float) else 1.0, lambda C: {2.0: 2.0}[C]]
)
def test_code_that_needs_plain_numbers_still_gets_its_own_dual(price):
    derivation = assert_dual_of(loss_form(lambda p, d, f: price(p.C) * cp.sum(hinge(f))), X, y)
    assert "0 ≤ α ≤ 2·1" in lines(derivation.dual)
    assert "parameters appear as values" in repr(derivation)


def test_a_parameter_turned_into_a_float_is_pointed_out():
    derivation = assert_dual_of(loss_form(lambda p, d, f: float(p.C) * cp.sum(hinge(f))), X, y)
    assert "C into a plain number" in repr(derivation)


@pytest.mark.parametrize(
    ("form", "named"),
    [
        (sf.BudgetSVC(9), "‖w‖₂ in the constraint 'kappa'"),
        (sf.PenalizedSVC("deviance"), "log(1 + exp(−m)) in the objective"),
        (loss_form(lambda p, d, f: cp.max(cp.square(f.w))), "w² in the objective is quadratic"),
        (loss_form(lambda p, d, f: cp.sum(f.w**4)), "w^4 in the objective"),
        (loss_form(lambda p, d, f: cp.sum(f.w ** len(y))), "w^N in the objective"),
        (
            Stated(lambda p, d, f: sf.Program(cp.Minimize(f.b), kappa=f.norm2 <= 1)),
            "w² in the constraint 'kappa' is quadratic",
        ),
        (
            Stated(lambda p, d, f: sf.Program(cp.Minimize(f.b), kappa=cp.SOC(f.b, f.w))),
            "(b, w) ∈ second-order cone in the constraint 'kappa'",
        ),
    ],
)
def test_names_the_term_outside_its_class(form, named):
    with pytest.raises(NotDerivableError) as refused:
        sf.derive_dual(form, X, y)
    assert named in str(refused.value)


def test_the_engine_refuses_what_is_not_convex():
    x, k = cp.Variable(2, name="x"), cp.Variable(name="k", integer=True)
    with pytest.raises(NotDerivableError, match="‖x‖₁ in the objective is not convex"):
        derive(sf.Program(cp.Maximize(cp.norm1(x))))
    with pytest.raises(NotDerivableError, match="k ∈ integer"):
        derive(sf.Program(cp.Minimize(k), low=k >= 0.5))


def test_a_misspelt_argument_is_not_ignored():
    with pytest.raises(TypeError, match="sample_weights"):
        sf.derive_dual(sf.CSVC(), X, y, sample_weights=WEIGHTS)


def test_a_class_is_not_a_formulation():
    with pytest.raises(TypeError, match="such as CSVC"):
        sf.derive_dual(sf.CSVC, X, y)


def random_program(rng):
    """A feasible and bounded LP or QP in up to four blocks, of any of the shapes and atoms."""
    shapes = [(), (1,), (3,), (3,), (4,), (3, 2)]
    pick = lambda options: options[rng.integers(len(options))]  # noqa: E731
    blocks = [cp.Variable(pick(shapes), name=f"x{i}") for i in range(rng.integers(1, 5))]

    named = [cp.Constant(pick([-1.0, 0.0, 0.5, 1.0, 3.0]), name=key) for key in ("C", "tau")]

    def mapped(x, shape):
        if x.shape in (shape, ()) and rng.random() < 0.8:
            factor = pick([1, -1, 2.5, rng.integers(-1, 3, shape), *named, *named])
            return cp.multiply(factor, x + np.zeros(shape))
        if x.ndim == 2 and shape == (3,):
            return pick([x[:, 0], cp.sum(x, axis=1), x @ rng.normal(size=2)])
        A = rng.normal(size=(int(np.prod(shape)), x.size))
        return cp.reshape(A @ cp.vec(x, order="F"), shape, order=pick("FC"))

    def affine():
        shape = pick(blocks).shape
        return sum(mapped(pick(blocks), shape) for _ in range(rng.integers(1, 4)))

    def kinked():
        x = affine() + rng.normal()
        return pick([cp.pos, cp.abs, cp.neg, cp.max, lambda x: cp.maximum(x, -2 * x, 0.5)])(x)

    def convex():
        x = affine() + rng.normal()
        term = pick([kinked(), cp.square(x), cp.huber(x, 0.5), cp.square(cp.pos(x)), x])
        return cp.sum(cp.multiply(rng.integers(0, 3, term.shape), term))

    objective, constraints = convex() + convex(), []
    for x in blocks:  # each is boxed or priced, so that the optimum is finite
        x.value = rng.uniform(0.1, 1, x.shape)
        style = rng.integers(4)
        if style == 0:
            objective += cp.sum(cp.multiply(rng.uniform(1, 2, x.shape), cp.square(x)))
            constraints += [x >= 0] * rng.integers(2)
        elif style == 1:
            objective += cp.sum_squares(x - 1)
        else:
            constraints += [x >= 0, x <= 2] if style == 2 else [cp.abs(x) <= 2]
    for _ in range(rng.integers(4)):  # each holds at the blocks' present values
        x, k = affine(), kinked()
        constraints.append(pick([x == x.value, x >= x.value - 0.3, k <= k.value + 0.3]))
    goal = pick([cp.Minimize(objective), cp.Maximize(-objective)])
    return sf.Program(goal, **{f"m{i}": c for i, c in enumerate(constraints)})


def assert_derives(primal):
    optimum = primal.problem.solve("CLARABEL")
    derived = derive(primal)
    dual = derived.program
    tight = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-10)
    assert dual.problem.solve("CLARABEL", **tight) == pytest.approx(optimum, rel=1e-6, abs=1e-6)
    variables = {key: x.value for key, x in dual.variables.items()}
    multipliers = {k: c.dual_value for k, c in dual.constraints.items() if c.dual_value is not None}
    assert_solves(primal, optimum, *derived.recover(variables, multipliers))
    return derived


@settings(max_examples=35, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_random_statements(seed):
    rng = np.random.default_rng(seed)
    dual = assert_derives(random_program(rng)).statement
    # What is shown is a rearrangement of what is solved.
    point = {m: rng.normal(size=m.shape) for m in dual.unknowns}
    for constraint in dual.constraints:
        solved, shown = (c.excess.value(point) for c in (constraint, tidied(constraint)))
        solved, shown = (v / (np.abs(v).max() or 1) for v in (solved, shown))
        assert np.allclose(shown, solved) or (
            constraint.sign == "=" and np.allclose(shown, -solved)
        )
