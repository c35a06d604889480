"""Duals with norms, quadratic constraints and smooth losses, and those of every known model."""

import re

import cvxpy as cp
import numpy as np
import pytest

import svmforms as sf
from svmforms import zoo
from svmforms.lagrangian.notation import name
from tests.duality.printed import evaluate, sides
from tests.duality.support import (
    ENTRIES,
    LITERATURE,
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
from tests.literature import CASES

RBF = sf.RBF(0.2)
BALANCE, BOX = "yᵀα = 0", "0 ≤ α ≤ C·1"


def constrained(ball):
    def statement(p, data, f):
        return sf.Program(cp.Minimize(p.C * data.weights @ hinge(f)), kappa=ball(p, f))

    return Stated(statement)


def smooth(loss):
    return loss_form(lambda p, data, f: data.weights @ loss(p, f.margins))


@pytest.mark.parametrize("key", ENTRIES)
def test_every_model_has_a_derived_dual_that_gives_back_its_primal(key):
    form, X, y, extra, _ = ENTRIES[key]
    derivation = assert_dual_of(form, X, y, WEIGHTS, **extra)
    if key in LITERATURE:
        optimum = CASES[key].plain(X, y, WEIGHTS, extra).solve("CLARABEL")
        assert derivation.problem.value == pytest.approx(optimum, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("key", [key for key, entry in ENTRIES.items() if entry.takes_kernel])
def test_every_model_has_a_dual_in_its_kernel_alone(key):
    _, X, y, extra, _ = entry = ENTRIES[key]
    form = entry.with_kernel()
    derivation = sf.derive_dual(form, X, y, **extra)
    assert "K" in (shown := " ".join(lines(derivation.dual))) and "Φ" not in shown
    optimum = form.solve(X, y, **extra).primal_objective
    assert derivation.problem.solve("CLARABEL") == pytest.approx(optimum, rel=1e-6, abs=1e-6)


CONIC = ["RobustSVC", "DWD", "CVaR", "GroupLasso", "SMM", "MKL", "MultiOutput", "Ivanov"]


@pytest.mark.parametrize("key", [*CONIC, "CalibratedLogistic", "Rows", "zoo.UniversumSVC"])
def test_the_dual_side_is_solved_and_certified(key):
    _, X, y, extra, _ = entry = ENTRIES[key]
    for form in {entry.form, entry.with_kernel()}:
        optimum = form.primal(X, y, WEIGHTS, **extra).problem.solve("CLARABEL")
        solution = form.solve(X, y, WEIGHTS, side="dual", **extra)
        assert solution.route.side == "dual" and solution.certified
        assert solution.primal_objective == pytest.approx(optimum, rel=1e-6, abs=1e-6)
        dual = form.dual(X, y, WEIGHTS, **extra).problem
        assert dual.solve("CLARABEL") == pytest.approx(optimum, rel=1e-6, abs=1e-6)


TEXTBOOK = {
    "budget": (
        sf.BudgetSVC(12.0),
        ["minimise ‖Xᵀ(y∘α)‖₂", BALANCE, "1ᵀα − Bμ = 1", "0 ≤ α ≤ μ·1", "μ ≥ 0"],
    ),
    "deviance": (
        sf.PenalizedSVC("deviance", kernel=RBF),
        [
            "maximise −(1/(2λ))(y∘α)ᵀK(y∘α) − αᵀlog(α) − (1 − α)ᵀlog(1 − α)",
            BALANCE,
            "0 ≤ α ≤ 1",
        ],
    ),
    "distance weighted": (zoo.DWD(kernel=RBF), ["maximise 2·1ᵀ√α − √((y∘α)ᵀK(y∘α))", BALANCE, BOX]),
    "robust": (
        zoo.RobustSVC(),
        ["maximise 1ᵀα − ½κ²", BALANCE, BOX, "κ ≥ 0", "‖Xᵀ(y∘α)‖₂ ≤ radius·1ᵀα + κ"],
    ),
    "two kernels": (
        zoo.MultipleKernelSVC(),
        ["maximise 1ᵀα − ½κ²", BALANCE, BOX, "κ ≥ 0", "‖Xᵀ(y∘α)‖₂ ≤ κ", "√((y∘α)ᵀK₁(y∘α)) ≤ κ"],
    ),
    "ball": (
        constrained(lambda p, f: f.norm <= p.tau),
        ["maximise 1ᵀα − τ‖Xᵀ(y∘α)‖₂", BALANCE, BOX],
    ),
    "cone": (
        constrained(lambda p, f: cp.SOC(p.tau, f.w)),
        ["maximise 1ᵀα − τ‖Xᵀ(y∘α)‖₂", BALANCE, BOX],
    ),
    "3-norm": (
        constrained(lambda p, f: cp.pnorm(f.w, 3) <= p.tau),
        ["maximise 1ᵀα − τ‖Xᵀ(y∘α)‖_(3/2)", BALANCE, BOX],
    ),
    "squared ball": (
        constrained(lambda p, f: f.norm2 <= p.tau),
        ["maximise 1ᵀα − τκ − (y∘α)ᵀXXᵀ(y∘α)/(4κ)", BALANCE, "κ ≥ 0", BOX],
    ),
    "exponential": (
        smooth(lambda p, m: cp.exp(-m)),
        ["maximise 1ᵀα − ½(y∘α)ᵀXXᵀ(y∘α) − αᵀlog(α)", BALANCE, "α ≥ 0"],
    ),
    "no intercept": (sf.CSVC(intercept=False), ["maximise 1ᵀα − ½(y∘α)ᵀXXᵀ(y∘α)", BOX]),
}


@pytest.mark.parametrize("key", TEXTBOOK)
def test_arrives_at_the_textbook_dual(key):
    form, expected = TEXTBOOK[key]
    objective, _, *constraints = lines(assert_dual_of(form, X, y).dual)
    assert [objective, *(c.removeprefix("subject to ") for c in constraints)] == expected


def test_groups_and_the_nuclear_norm_have_their_dual_norms():
    group, matrix = (sf.derive_dual(*ENTRIES[key][:3]) for key in ("GroupLasso", "SMM"))
    assert lines(group.dual)[-4:] == [f"‖X[:, {k}:{k + 3}]ᵀ(y∘α)‖₂ ≤ λ" for k in (0, 3, 6, 9)]
    assert lines(matrix.dual)[0] == "maximise 1ᵀα − ½‖Xᵀ(y∘α) − vec(γ)‖²"
    assert lines(matrix.dual)[-1] == "‖γ‖_op ≤ τ"
    assert "the dual norm of ‖·‖_* is ‖·‖_op" in repr(matrix)


def test_the_steps_name_the_fact_that_they_use():
    budget = sf.derive_dual(sf.BudgetSVC(12.0), X, y)
    assert "Minimise L over w: the dual norm of ‖·‖₂ is ‖·‖₂" in repr(budget)
    assert {"its terms κ‖w‖₂ − wᵀXᵀ(y∘α)", "if ‖Xᵀ(y∘α)‖₂ ≤ κ"} <= set(lines(budget))
    assert "Minimise L over r, by the conjugate of r^(−1)" in repr(sf.derive_dual(zoo.DWD(), X, y))


def test_the_dual_side_of_a_power():
    form = smooth(lambda p, m: cp.power(cp.pos(1 - m), 1.25))
    optimum = form.primal(X, y).problem.solve("CLARABEL")
    assert form.solve(X, y, side="dual").primal_objective == pytest.approx(optimum, rel=1e-6)


CURVES = {
    "exp": cp.exp,
    "logistic": cp.logistic,
    "log": lambda x: -cp.log(x),
    "entr": lambda x: -cp.entr(x),
    "log_sum_exp": cp.log_sum_exp,
    "inv_pos": cp.inv_pos,
    "inverse square": lambda x: x**-2,
    "sqrt": lambda x: -cp.sqrt(x),
    "square": cp.square,
    "cube": lambda x: x**3,
    "fourth": lambda x: x**4,
    "norm": cp.norm,
    "3-norm": lambda x: cp.pnorm(x, 3),
}


@pytest.mark.parametrize("bounded", [False, True], ids=["priced", "bounded"])
@pytest.mark.parametrize("curve", CURVES)
def test_the_printed_dual_and_kkt_conditions_hold_at_the_optimum(curve, bounded):
    def statement(p, data, f):
        m, t = cp.Variable(data.N, name="m"), cp.Variable(name="t")
        h, fit = CURVES[curve](m), {"alpha": m == 1 + f.margins}
        total = data.weights @ h if h.shape else h
        if bounded:  # the price is then a multiplier
            return sf.Program(cp.Minimize(f.norm2 + cp.square(t) / 200), mu=total <= t - 50, **fit)
        return sf.Program(cp.Minimize(f.norm2 + p.C * total), **fit)

    derivation = assert_dual_of(Stated(statement), X, y, WEIGHTS)
    tight = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-10)
    optimum = derivation.problem.solve("CLARABEL", **tight)
    found = {name(key).text: x for part in derivation.recover() for key, x in part.items()}
    values = found | {"X": X, "y": y, "s": WEIGHTS, "C": 2.0}
    objective = derivation.dual.sections[0].rows[0][1].text
    assert evaluate(objective, values) == pytest.approx(optimum, rel=1e-6)
    for _, condition in derivation.kkt.sections[0].rows:
        parts = [evaluate(side, values) for side in sides(condition.text)]
        for sign, left, right in zip(
            re.findall(" [=≤≥] ", condition.text), parts, parts[1:], strict=False
        ):
            excess = {"=": abs(left - right), "≤": left - right, "≥": right - left}[sign.strip()]
            assert np.max(excess) < 1e-3, condition.text


STATEMENTS = {
    "a named power": smooth(lambda p, m: cp.power(cp.pos(1 - m), 1 + p.tau)),
    "a power that cvxpy takes of |x|": smooth(lambda p, m: cp.power(0.1 - m, 4.0)),
    "a price of zero": loss_form(lambda p, d, f: (d.y > 0) @ cp.exp(-f.margins) + cp.square(f.b)),
    "an idle ball": constrained(lambda p, f: f.norm2 <= 1e3),
    "a norm and its square": constrained(lambda p, f: f.norm2 + f.norm <= 1),
    "an ellipsoid": constrained(lambda p, f: cp.quad_form(f.w, np.array([[2, 1], [1, 3]])) <= 1),
    "a bound on Huber's loss": constrained(lambda p, f: cp.sum(cp.huber(f.values, 0.3)) <= 1),
    "a cone for each row": constrained(
        lambda p, f: cp.SOC(2 + f.margins, cp.vstack([f.values, f.margins - 1]))
    ),
    "the largest square": loss_form(lambda p, d, f: cp.max(cp.square(1 - f.margins))),
    "groups that overlap": Stated(
        lambda p, d, f: sf.Program(
            cp.Minimize(cp.norm(f.w[:2]) + cp.norm(f.w[::-1]) + cp.sum(hinge(f)))
        )
    ),
}


@pytest.mark.parametrize("key", STATEMENTS)
def test_other_statements(key):
    assert "plain" not in repr(assert_dual_of(STATEMENTS[key], X, y))


def test_multinomial_logistic_regression():
    class Softmax(sf.Multiclass):
        def state_primal(self, data, f):
            loss = data.weights @ cp.log_sum_exp(-f.margins, axis=1)
            return sf.Program(cp.Minimize(cp.norm(f.w, "nuc") + f.norm + loss))

    assert "α·1 = s" in lines(assert_dual_of(Softmax(), X, np.arange(16) % 3, WEIGHTS).dual)[3]


def test_a_norm_for_each_feature_of_several_targets():
    class Joint(sf.MultiRegression):
        lam = 2.0

        def state_primal(self, data, f):
            penalty = self.lam * cp.mixed_norm(f.w, 2, 1)
            return sf.Program(cp.Minimize(penalty + cp.sum_squares(data.y - f.values)))

    assert lines(assert_dual_of(Joint(), X, X**2).dual)[-1] == "rownorm(Xᵀα) ≤ λ·1"


def test_lists_are_gathered_and_a_named_hinge_is_z():
    form = zoo.MultipleKernelSVC(others=[RBF, sf.Polynomial(2)])
    derivation = assert_dual_of(form, X, y)
    variables, multipliers = derivation.recover()
    assert multipliers["nu"].shape == (2,) and "nu_0" not in multipliers
    assert variables["z"] == pytest.approx(np.maximum(1 - y * form.solve(X, y).fitted, 0), abs=1e-4)
    assert legend(derivation)["z"].startswith("a slack")


def test_kernels_of_strings_and_kernels_as_columns():
    def shared(A, B):
        return np.array([[len(set(a) & set(b)) for b in B] for a in A], dtype=float)

    words, labels = ["abc", "abd", "xyz", "xya", "bcd", "zyb"], [1, 1, -1, -1, 1, -1]
    assert "K" in legend(
        assert_dual_of(zoo.UniversumSVC(kernel=shared), words, labels, universum=["ax"])
    )
    assert "Φ" in legend(assert_dual_of(sf.SparseSVC(kernel=sf.Columns(RBF)), X, y))


def test_a_kernel_is_not_factored_until_the_problem_is_asked_for():
    many = sf.datasets.overlapping(6000, seed=0)
    derivation = sf.derive_dual(zoo.DWD(kernel=RBF), *many)
    assert lines(derivation.dual) == lines(sf.derive_dual(zoo.DWD(kernel=RBF), X, y).dual)
    with pytest.raises(ValueError, match=r"5,?000"):
        derivation.problem.solve()


def test_later_changes_to_the_data_do_not_reach_the_problem():
    changing, form = X.copy(), sf.CSVC(kernel=RBF)
    derivation = sf.derive_dual(form, changing, y)
    changing[:] = 0
    assert derivation.problem.solve("CLARABEL") == pytest.approx(form.solve(X, y).primal_objective)
