"""The statement as it was written judges every answer, whichever route or caller found it."""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import pytest
from scipy import optimize, special
from sklearn.datasets import load_breast_cancer

import svmforms as sf
from svmforms.problems import lowerings
from tests.statements import hinge, penalised, ridge, stating

POINTS = sf.datasets.overlapping(60)


def constrained(penalty=ridge, **constraints):
    """The hinge loss with this penalty, and with constraints that are functions of f."""

    def statement(data, f):
        stated = {name: constraint(f) for name, constraint in constraints.items()}
        return sf.Program(cp.Minimize(penalty(f) + hinge(data, f)), **stated)

    return stating(statement)


def separating(score):
    def statement(data, f):
        return sf.Program(cp.Minimize(ridge(f)), alpha=cp.multiply(data.y, score(data, f)) >= 1)

    return stating(statement)


def test_an_intercept_that_cancels_is_zero():
    def fisher(data, f):
        plus, minus = (f.values[data.y == c] for c in (1, -1))
        spread = sum(cp.sum_squares(v - cp.mean(v)) / v.size for v in (plus, minus))
        return sf.Program(cp.Minimize(spread), scale=cp.mean(plus) - cp.mean(minus) == 1)

    X, y = sf.datasets.overlapping(120, seed=14)
    plus, minus = X[y == y.max()], X[y == y.min()]
    step, within = plus.mean(0) - minus.mean(0), np.cov(plus.T, ddof=0) + np.cov(minus.T, ddof=0)
    solution = stating(fisher).solve(X, y)
    assert solution.primal_objective == pytest.approx(1 / (step @ np.linalg.solve(within, step)))
    assert solution.b == 0


def test_an_unused_intercept_is_zero():
    form = penalised(ridge, lambda data, f: cp.sum(cp.pos(1 - cp.multiply(data.y, data.X @ f.w))))
    X, y = load_breast_cancer(return_X_y=True)
    solution = form.solve(X, y)
    assert solution.b == 0
    assert (solution.predict(X) == y).mean() > 0.96


def test_a_statement_that_ignores_f_is_refused():
    def pasted(data, f):
        w, b = cp.Variable(1, name="w"), cp.Variable(name="b")
        margins = cp.multiply(data.y, data.X @ w + b)
        return sf.Program(cp.Minimize(cp.sum_squares(w) / 2), alpha=margins >= 1)

    with pytest.raises(ValueError, match=r"f\.w"):
        stating(pasted).solve([1, 3], [-1, 1])


def test_f_written_out_has_its_support():
    solution = separating(lambda data, f: data.X @ f.w + f.b).solve([1, 3], [-1, 1])
    assert list(solution.support) == [0, 1]
    assert (*solution.w, solution.b) == pytest.approx((1, -2))


def test_the_other_sign_of_b_is_refused():
    with pytest.raises(ValueError, match=r"f\.b"):
        separating(lambda data, f: data.X @ f.w - f.b).solve([1, 3], [-1, 1])


def test_a_score_of_two_functions_is_not_predicted_from_one():
    def two_kernels(data, f):
        g = f.another("g", kernel=sf.RBF(1.0))
        loss = cp.sum(cp.pos(1 - f.margins - g.margins))
        return sf.Program(cp.Minimize(cp.square(f.norm + g.norm) / 2 + loss), nob=g.b == 0)

    X, y = sf.datasets.circles(100)
    solution = stating(two_kernels).solve(X, y)
    with pytest.raises(ValueError, match="g"):
        solution.predict(X)
    with pytest.raises(ValueError, match="g"):
        sf.tune(stating(two_kernels), X, y, {"kernel": [sf.Linear()]})


def test_a_method_named_lower_is_not_consulted():
    class Costed(sf.Classification):
        def state_primal(self, data, f):
            return sf.Program(cp.Minimize(f.norm2 / 2 + data.extra["c"] @ cp.pos(1 - f.margins)))

        def lower(self, data):
            raise AssertionError

    c = np.ones(1000)
    c[5:15] = 50
    solution = Costed().solve(*sf.datasets.overlapping(1000), c=c)
    assert solution.primal_objective == pytest.approx(594.67, abs=0.01)


@pytest.mark.parametrize("caller", ["solve", "tune", "sweep"])
def test_a_lowering_that_differs_on_ten_rows_is_caught(caller, monkeypatch):
    def slipped(form, data):
        return lowerings.c_svc(form, replace(data, weights=np.minimum(data.weights, 1)))

    X, y = sf.datasets.overlapping(330)
    form, weights = sf.CSVC(kernel=sf.RBF(1.0)), np.where(np.arange(330) < 10, 5.0, 1.0)
    calls = {
        "solve": lambda: form.solve(X, y, weights).primal_objective,
        "tune": lambda: (
            sf.tune(form, X, y, {"C": [1.0]}, sample_weight=weights).best.primal_objective
        ),
        "sweep": lambda: sf.sweep(form, X, y, weights, C=[1.0])[0].primal_objective,
    }
    assert calls[caller]() > form.solve(X, y).primal_objective
    monkeypatch.setattr(sf.CSVC, "_lowering", slipped)
    with pytest.raises((ValueError, sf.NotCertifiedError), match="Its gap is small, but"):
        calls[caller]()
    with pytest.raises(sf.NotCertifiedError, match="the statement itself disagrees"):
        form.solve(X, y, weights, solver="smo")


def test_the_polish_does_not_hide_a_wrong_dual():
    @dataclass(frozen=True)
    class Slip(sf.CSVC):
        def state_dual(self, data, gram):
            alpha = cp.Variable(data.N, name="alpha")
            gain = cp.sum(alpha) - 5 * gram.norm2(cp.multiply(data.y, alpha))
            box = {"surplus": alpha >= 0, "z": alpha <= self.C / 10}
            return sf.Program(cp.Maximize(gain), b=data.y @ alpha == 0, **box)

    with pytest.raises(ValueError, match="state_dual"):
        Slip().solve(*POINTS, side="dual")


def test_bounds_on_a_variable_survive_rescaling():
    class Bounded(sf.CSVC):
        def state_dual(self, data, gram):
            alpha = cp.Variable(data.N, name="alpha", bounds=[0, self.C * data.weights])
            gain = cp.sum(alpha) - gram.norm2(cp.multiply(data.y, alpha)) / 2
            return sf.Program(cp.Maximize(gain), b=data.y @ alpha == 0)

    assert Bounded(100, kernel=sf.RBF()).solve(*POINTS, side="dual").route.gap_before_polish < 1e-4


def test_a_finite_set_is_not_relaxed():
    with pytest.raises(ValueError, match="FiniteSet"):
        constrained(s=lambda f: cp.FiniteSet(f.w, [-2, 0, 2])).solve(*POINTS)


def test_a_quadratic_form_that_is_not_symmetric():
    form = penalised(
        lambda f: cp.quad_form(f.w, np.array([[2.0, 2], [0, 2]]), assume_PSD=True),
        lambda data, f: cp.sum_squares(cp.pos(1 - f.margins)),
    )
    assert form.solve(*POINTS).dual_objective == pytest.approx(25.8334, abs=1e-3)


def test_an_atom_that_cvxpy_only_approximates_is_not_proved():
    X, y = POINTS
    signs = np.where(y == y.max(), 1, -1)
    truth = optimize.minimize(
        lambda v: v[:2] @ v[:2] / 2 - special.log_ndtr(signs * (X @ v[:2] + v[2])).sum(), [0, 0, 0]
    ).fun
    solution = penalised(ridge, lambda data, f: -cp.sum(cp.log_normcdf(f.margins))).solve(X, y)
    assert not solution.proved
    assert solution.primal_objective == pytest.approx(truth, rel=0.05)


def test_an_unbounded_statement_with_a_gentle_slope():
    form = constrained(lambda f: ridge(f) - 1e-9 * cp.Variable(name="u", nonneg=True))
    with pytest.raises(sf.NotCertifiedError, match="unbounded"):
        form.solve(*POINTS)


def test_the_dual_of_more_largest_terms_than_there_are():
    form = penalised(ridge, lambda data, f: cp.sum_largest(cp.pos(1 - f.margins), 50))
    dual = sf.derive_dual(form, *sf.datasets.overlapping(40))
    assert dual.problem.solve("CLARABEL") == pytest.approx(24.488, abs=1e-3)


def test_an_indicator_does_not_hide_coordinates_from_a_kernel():
    form = penalised(lambda f: cp.transforms.indicator([f.norm2 <= 1, f.w >= 0]), kernel=sf.RBF())
    with pytest.raises(ValueError, match="kernel"):
        form.solve(*sf.datasets.moons(30))


def test_moving_b_to_the_middle_keeps_the_optimum_of_a_cone_program():
    def robust(data, f):
        return 0.07 * cp.sum(cp.pos(1 - f.margins + 0.1 * f.norm))

    X, y = sf.datasets.overlapping(98)
    form = penalised(ridge, robust, kernel=sf.RBF(4.0))
    solution = form.solve(X, y, solver="interior")
    # Every α is at its cap, so w is Σαyφ(x), shortened by the radius times Σα.
    alpha = 0.07 * np.where(y == y.max(), 1, -1)
    length = np.sqrt(alpha @ form.kernel(X) @ alpha) - 0.1 * 0.07 * 98
    assert solution.b_interval[0] < solution.b_interval[1]
    assert solution.norm == pytest.approx(length)
    assert solution.primal_objective == pytest.approx(0.07 * 98 - length**2 / 2)
