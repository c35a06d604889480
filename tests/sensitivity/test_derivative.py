"""Derivatives, against closed forms and finite differences of whole solves."""

from dataclasses import dataclass, fields

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

import svmforms as sf
from svmforms import zoo
from svmforms.solvers.conic import faces
from tests.literature import CASES, natural, papers
from tests.statements import sample

X, y, target, weights = sample(40)
LINE = [[-1.0], [1.0]], [-1, 1]  # w = min(2C, 1), and the value is 2C − 2C² up to C = ½
BUILT_IN = [
    *(sf.CSVC(), sf.CSVC(1e-3), sf.CSVC(intercept=False), sf.HingeSVC(), sf.NuSVC(0.71)),
    *(sf.BudgetSVC(30.3), sf.SparseSVC(kernel=sf.Columns(sf.RBF(0.3))), sf.EpsilonSVR()),
    *map(sf.PenalizedSVC, ["deviance", "square", "squared_hinge", "huberized"]),
    sf.PenalizedSVR("huber"),
]


def slope(solution, change, data, step=1e-6, **extra):
    """(d value, d fitted) from two solves. A step of one sign alone gives that side's."""
    form, (X, y, weights) = solution.formulation, data

    def at(theta):
        if change.parameter.startswith("the weight"):
            row = np.arange(len(weights)) == int(change.parameter.split()[-1])
            return form.solve(X, y, np.where(row, theta, weights), **extra)
        return form.with_params(**{change.parameter: theta}).solve(X, y, weights, **extra)

    ends = change.value + (change.value or 1) * np.array(step if np.ndim(step) else [-step, step])
    a, b = map(at, ends)
    values = [(each.primal_objective + each.dual_objective) / 2 for each in (a, b)]
    return np.diff(values)[0] / np.ptp(ends), (b.fitted - a.fitted) / np.ptp(ends)


def assert_slope(change, expected, rtol=2e-5):
    objective, fitted = expected
    assert change.objective == pytest.approx(objective, rel=rtol, abs=1e-6)
    assert_allclose(change.fitted, fitted, atol=rtol * np.abs(fitted).max() + 1e-6, equal_nan=False)


def assert_all_derivatives(form, data, *more, **extra):
    solution = form.solve(*data, **extra)
    names = [f.name for f in fields(form) if type(getattr(form, f.name)) is float]
    names += ["kernel__gamma"] * hasattr(form.kernel, "gamma")
    changes = [sf.derivative(solution, name) for name in (*names, *more)]
    for change in [*changes, sf.derivative(solution, row=int([*solution.support, 0][0]))]:
        assert not change.at_breakpoint
        assert_slope(change, slope(solution, change, data, **extra))


def test_a_closed_form():
    change = sf.derivative(sf.CSVC(0.1).solve(*LINE), "C")
    assert_slope(change, (2 - 4 * 0.1, np.array([-2, 2])), 1e-9)
    assert not change.at_breakpoint and change.left is None and "1.6" in repr(change)
    with pytest.raises(AssertionError):
        assert_slope(change, (1.6, np.array([-2, 2.001])))


@pytest.mark.parametrize("form", BUILT_IN, ids=repr)
def test_the_built_ins(form):
    data = X, target if form.task == "regression" else y, weights
    if isinstance(form, sf.SparseSVC):
        return assert_all_derivatives(form, data, "kernel__kernel__gamma")
    for kernel in sf.Linear(), sf.RBF():
        more = ["loss__M"] * isinstance(form, sf.PenalizedSVR)
        assert_all_derivatives(form.with_params(kernel=kernel), data, *more)


@pytest.mark.parametrize("name", [name for name in CASES if name != "RankSVM"])
def test_the_literature(name):
    case = CASES[name]
    X, y, extra = case.data(41, seed=1)
    form = case.form.with_params(kernel=sf.RBF(0.1)) if case.takes_kernel else case.form
    assert_all_derivatives(form, (X, y, np.ones(41)), **extra)


@dataclass(frozen=True)
class Powered(sf.Classification):
    C: float = 1.0
    p: float = 1.37

    def state_primal(self, data, f):
        loss = cp.power(cp.pos(1 - f.margins), self.p)
        return sf.Program(cp.Minimize(f.norm2 / 2 + self.C * data.weights @ loss))


@dataclass(frozen=True)
class SoftWorst(sf.Classification):
    C: float = 1.0

    def state_primal(self, data, f):
        worst = cp.log_sum_exp(np.log(data.weights) - f.margins)
        return sf.Program(cp.Minimize(f.norm2 / 2 + self.C * worst))


@pytest.mark.parametrize(
    ("form", "labels", "more", "extra"),
    [
        (sf.HardMargin(kernel=sf.RBF(1.0)), y, [], {}),
        (sf.CSVC(kernel=sf.Polynomial(2, 0.5)), y, ["kernel__coef0"], {}),
        (zoo.RobustSVC(kernel=sf.Polynomial(2, 0.5)), y, [], {}),
        (zoo.UniversumSVC(kernel=sf.RBF(0.4)), y, [], {"universum": X[:9] / 3}),
        (natural.Transductive(kernel=sf.RBF(0.4)), y, [], {"unlabelled": X[:9] / 3}),
        (zoo.RankSVM(), None, [], {"pairs": np.argwhere(target[:, None] > target)[::9]}),
        (natural.MultiOutput(kernel=sf.RBF(0.4)), np.c_[target, X[:, 1]], [], {}),
        (papers.MKL(second=sf.RBF(2.0)), y, ["second__gamma"], {}),
        (SoftWorst(), y, [], {}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_kinds_of_model(form, labels, more, extra):
    assert_all_derivatives(form, (X, labels, weights), *more, **extra)


def test_a_power_has_a_derivative_in_all_but_its_exponent():
    solution = Powered().solve(X, y)
    change = sf.derivative(solution, "C")
    assert_slope(change, slope(solution, change, (X, y, np.ones(40))))
    assert solution.proved and Powered(p=1.5).solve(X, y, solver="ECOS", tol=1e-6).certified
    with pytest.raises(ValueError, match="as an exponent does"):
        sf.derivative(solution, "p")


@pytest.mark.parametrize(
    "form", [sf.CSVC(0.5), zoo.ElasticNetSVC(1e-300, 2.0), papers.SignConstrained(0.5)], ids=repr
)
def test_a_breakpoint_says_so(form):
    name = "l2" if isinstance(form, zoo.ElasticNetSVC) else "C"
    change = sf.derivative(form.solve(*LINE), name)
    assert change.at_breakpoint and "breakpoint" in repr(change) and np.isnan(change.fitted).all()
    sides = [[-2, 2], [0, 0]] if name == "C" else [[0, 0], [0.5, -0.5]]
    assert_allclose([change.left.fitted, change.right.fitted], sides, atol=1e-5)
    assert change.objective == pytest.approx(0 if name == "C" else 0.5, abs=1e-5)


def test_each_event_of_the_path_is_a_breakpoint_and_no_place_between():
    path = sf.c_path(sf.CSVC(), X, y, C_max=5)
    Cs = np.unique([event.C for event in path.events])[-4:]
    for C in Cs:
        solution = sf.CSVC(C).solve(X, y)
        change = sf.derivative(solution, "C")
        assert change.at_breakpoint
        for side, steps in (change.left, [-2e-5, -1e-5]), (change.right, [1e-5, 2e-5]):
            assert_slope(side, slope(solution, change, (X, y, None), steps), 1e-4)
        assert not sf.derivative(sf.CSVC(C * (1 + 1e-7)).solve(X, y), "C").at_breakpoint


def test_a_kink_in_the_value_and_a_jump_in_f():
    change = sf.derivative(sf.SparseSVC(1.0).solve(*LINE), "lam")  # the value is min(λ, 1)
    assert change.at_breakpoint and np.isnan(change.objective) and "jumps" in repr(change)
    assert (change.left.objective, change.right.objective) == pytest.approx((1, 0), abs=1e-6)


def test_the_end_of_a_range_has_one_side():
    for form, arguments in (
        (sf.EpsilonSVR(epsilon=0), {"parameter": "epsilon"}),
        (sf.EpsilonSVR(), {"row": 39}),
    ):
        solution = form.solve(X, target, weights)
        change = sf.derivative(solution, **arguments)
        assert change.left is None and change.right and "one side" in repr(change)
        assert_slope(change, slope(solution, change, (X, target, weights), [0, 2e-6]), 1e-4)


def test_equal_rows_and_raw_columns():
    raw = np.round(X) * [1e4, 1, 1e-2] + [0, 500, 0]
    for form in sf.CSVC(0.7), zoo.ElasticNetSVC(0.01):
        solution = form.solve(raw, y, weights)
        change = sf.derivative(solution, "C" if isinstance(form, sf.CSVC) else "l2")
        assert_slope(change, slope(solution, change, (raw, y, weights), 1e-4))


def test_one_of_many_optima_has_no_derivative_of_f():
    class Flat(sf.Regression):
        def state_primal(self, data, f):
            return sf.Program(cp.Minimize(data.weights @ cp.pos(cp.abs(data.y - f.values) - 50)))

    change = sf.derivative(Flat().solve(X, target), row=0)
    assert change.objective == pytest.approx(0, abs=1e-9) and np.isnan(change.fitted).all()
    assert "Several functions" in repr(change)


def test_a_rough_answer_gives_only_the_value_its_derivative(monkeypatch):
    monkeypatch.setattr(faces, "polish", lambda program, rough, rounds: rough)
    solution = SoftWorst().solve(X, y, tol=1e-6)
    change = sf.derivative(solution, "C")
    assert change.objective == pytest.approx(special.logsumexp(-y * solution.fitted), abs=1e-4)
    assert np.isnan(change.fitted).all() and "not known" in repr(change)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_scaling_every_weight_is_scaling_c(seed):
    X, y, _, _ = sample(9, 2, seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, 9)
    solution = sf.CSVC(0.8, kernel=sf.RBF(0.5)).solve(X, y, weights)
    rows, whole = [sf.derivative(solution, row=i) for i in range(9)], sf.derivative(solution, "C")
    assert_allclose([row.objective for row in rows], 0.8 * solution.slack, atol=1e-7)
    assert_allclose(weights @ [row.fitted for row in rows], 0.8 * whole.fitted, atol=1e-7)


def test_mistakes_are_named(monkeypatch):
    solution = sf.CSVC(kernel=sf.Polynomial(2)).solve(X, y)
    for arguments, cause in [
        ({}, "Name one parameter"),
        ({"parameter": "C", "row": 1}, "Name one parameter"),
        ({"parameter": "c"}, "no parameter 'c'"),
        ({"parameter": "kernel"}, "no number"),
        ({"parameter": "kernel__gama"}, "no number"),
        ({"parameter": "intercept"}, "no number"),
        ({"parameter": "kernel__degree"}, "degree"),
        ({"row": 40}, "from 0 to 39"),
        ({"parameter": "C", "X": X[::-1]}, "training points"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            sf.derivative(solution, **arguments)
    with pytest.raises(TypeError, match="Solution"):
        sf.derivative(sf.CSVC(), "C")
