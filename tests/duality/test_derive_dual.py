"""The derived dual: against the textbooks' formulas, and against the primal solved directly."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import svmforms as sf
from svmforms import zoo
from svmforms.lagrangian import NotDerivableError, derive
from tests.duality.support import (
    GROUP,
    TARGET,
    WEIGHTS,
    Stated,
    X,
    assert_dual_of,
    hinge,
    legend,
    lines,
    loss_form,
    y,
)
from tests.user_forms import Pinball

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
    assert legend(weighted)["s"] == "the sample weights"
    assert "s" not in legend(sf.derive_dual(sf.NuSVC(0.7), X, y, np.ones(16)))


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

    assert lines(assert_dual_of(loss_form(loss), X, y).dual)[-1] == "0 ≤ α ≤ C[y > 0] + [y < 0]"


def test_the_hinge_in_loss_form_has_the_dual_of_c_svc():
    derived = sf.derive_dual(loss_form(LOSSES["hinge"]), X, y)
    assert lines(derived.dual) == lines(sf.derive_dual(sf.CSVC(), X, y).dual)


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
    assert "0 ≤ α ≤ cost" in lines(derivation.dual)
    assert legend(derivation)["cost"] == "a vector of N numbers that the statement computes"


def test_an_array_that_is_changed_after_its_use_counts_as_it_was():
    def loss(p, data, f):
        cost = np.linspace(1, 2, 16)
        total = p.C * cost @ hinge(f)
        cost[:8] = 0
        return total

    assert_dual_of(loss_form(loss), X, y)


@pytest.mark.parametrize(
    "price", [lambda C: C if isinstance(C, float) else 1.0, lambda C: {2.0: 2.0}[C]]
)
def test_code_that_needs_plain_numbers_still_gets_its_own_dual(price):
    derivation = assert_dual_of(loss_form(lambda p, d, f: price(p.C) * cp.sum(hinge(f))), X, y)
    assert "0 ≤ α ≤ 2·1" in lines(derivation.dual)
    assert "C into a plain number" in repr(derivation)


def test_code_that_needs_several_plain_numbers_says_so():
    def loss(p, data, f):
        return {(2.0, 0.25): 3.0}[p.C, p.tau] * cp.sum(hinge(f))

    assert "parameters appear as values" in repr(assert_dual_of(loss_form(loss), X, y))


def test_one_parameter_that_must_be_plain_costs_no_other_name():
    def loss(p, data, f):
        return p.C * cp.sum(hinge(f)) + {0.25: 3.0}[p.tau] * cp.norm(f.w)

    assert "0 ≤ α ≤ C·1" in lines(assert_dual_of(loss_form(loss), X, y).dual)


def test_a_logarithm_outside_its_domain_hides_no_change_of_statement():
    def loss(p, data, f):
        price = p.C if isinstance(p.C, float) else 1.0
        return price * cp.sum(hinge(f)) - cp.log(f.b - 2)

    assert_dual_of(loss_form(loss), X, y)


def test_a_parameter_turned_into_a_float_is_pointed_out():
    derivation = assert_dual_of(loss_form(lambda p, d, f: float(p.C) * cp.sum(hinge(f))), X, y)
    assert "C into a plain number" in repr(derivation)


@pytest.mark.parametrize(
    ("form", "named"),
    [
        (loss_form(lambda p, d, f: -cp.geo_mean(f.w)), "GeoMean(w) in the objective"),
        (loss_form(lambda p, d, f: -cp.pnorm(f.w, 0.5)), "‖w‖_(½) in the objective"),
        (loss_form(lambda p, d, f: cp.quad_over_lin(f.w, f.b)), "quad_over_lin(w, b) in the"),
        (
            Stated(lambda p, d, f: sf.Program(cp.Minimize(f.b), mu=cp.kl_div(f.b, 2) <= 1)),
            "kl_div(b, 2) in the constraint 'mu'",
        ),
        (
            Stated(lambda p, d, f: sf.Program(cp.Minimize(f.b), mu=cp.diag(f.w) >> 0)),
            "∈ semidefinite cone in the constraint 'mu'",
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


def test_whole_numbers_are_refused():
    def counted(p, data, f):
        k = cp.Variable(data.N, name="k", boolean=True)
        return sf.Program(cp.Minimize(f.norm2 + cp.sum(k)), alpha=f.margins >= 1 - 9 * k)

    for call in (Stated(counted).dual, lambda *data: sf.derive_dual(Stated(counted), *data)):
        with pytest.raises(NotDerivableError, match="k ∈ boolean"):
            call(X, y)


def test_a_misspelt_argument_is_not_ignored():
    with pytest.raises(TypeError, match="sample_weights"):
        sf.derive_dual(sf.CSVC(), X, y, sample_weights=WEIGHTS)


def test_a_class_is_not_a_formulation():
    with pytest.raises(TypeError, match="such as CSVC"):
        sf.derive_dual(sf.CSVC, X, y)
