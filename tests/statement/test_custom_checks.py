"""What a formulation with only a primal refuses, and that its checks can fail."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import svmforms as sf
from svmforms.problems.cones import Cones
from svmforms.solvers.conic import driver, faces
from tests.statements import hinge, penalised, primal_only, ridge, sample, stating
from tests.user_forms import Pinball

X, y, target, weights = sample()
CONES = {
    "box": Pinball(),
    "qp": sf.zoo.ElasticNetSVC(),
    "lp": penalised(lambda f: cp.norm1(f.w)),
    "second-order": sf.zoo.RobustSVC(),
    "exponential": penalised(ridge, lambda data, f: data.weights @ cp.logistic(-f.margins)),
    "semidefinite": penalised(lambda f: cp.lambda_max(cp.diag(f.w)) + f.norm2),
}


@pytest.mark.parametrize("form", CONES.values(), ids=CONES)
def test_check_passes_the_optimum_and_fails_its_neighbours(form):
    best = form.solve(X + 30, y, weights)
    assert form.check(X + 30, y, weights, w=best.w, b=best.b).ok
    assert form.check(X + 30, y, weights, w=best.w).ok
    assert not form.check(X + 30, y, weights, w=best.w, b=best.b + 0.01).ok
    assert not form.check(X + 30, y, weights, w=1.01 * best.w).ok


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF()], ids=repr)
def test_check_names_the_row_of_a_wrong_multiplier(kernel):
    form = Pinball(kernel=kernel)
    best = form.solve(X, y, weights)
    assert form.check(X, y, weights, alpha=best.alpha).ok
    assert form.check(X, y, weights, multipliers={"beta": best.multipliers["beta"]}).ok
    for row, value in (np.flatnonzero(weights)[7], -0.5), (39, 0.5):
        alpha = best.alpha.copy()
        alpha[row] = value
        report = form.check(X, y, weights, alpha=alpha)
        assert list(report.dual_feasibility.worst) == [row]


def test_check_accepts_any_of_several_optimal_multipliers():
    x, labels, form = [0, 0, 2, 2], [-1, -1, 1, 1], Pinball(10, 0)
    assert form.check(x, labels, w=1, b=-1, alpha=[0.5, 0, 0.1, 0.4]).ok
    assert not form.check(x, labels, w=1, b=-1, alpha=[0.5, 0, 0.1, 0.5]).ok


def test_check_reports_a_broken_constraint():
    form = stating(lambda d, f: minimise(cp.norm1(f.w), alpha=f.margins >= 1))
    report = form.check([0, 1, 3, 4], [0, 0, 1, 1], w=0.5, b=-1)
    assert set(report.primal_feasibility.worst) == {1, 2} and report.gap is None


@settings(max_examples=15, deadline=None)
@given(st.lists(st.floats(-3, 3), min_size=4, max_size=4))
def test_the_gap_of_any_candidate_is_its_true_excess(candidate):
    w, b = np.array(candidate[:3]), candidate[3]
    value = w @ w / 2 + np.maximum(1 - y * (X @ w + b), 0).sum()
    gap = Pinball(tau=0).check(X, y, w=w, b=b).gap
    assert gap == pytest.approx(1 - sf.CSVC().solve(X, y).primal_objective / value, abs=1e-9)


@pytest.mark.parametrize("form", list(CONES.values())[1:], ids=list(CONES)[1:])
@pytest.mark.parametrize("spoil", [(0, 1), (1, 0), (1.001, 1), (1, 1.001), (1, -1)], ids=str)
def test_a_wrong_optimal_from_the_solver_fails(form, spoil, monkeypatch):
    honest = driver.run

    def lying(*arguments):
        x, z = honest(*arguments).point
        return driver.Reply("optimal", 1, (spoil[0] * x, spoil[1] * z))

    monkeypatch.setattr(driver, "run", lying)
    solution = form.solve(X, y, raw=True)
    assert not solution.certified and not solution.kkt().ok and "NOT certified" in repr(solution)


def test_a_rough_answer_raises_and_carries_the_solution(monkeypatch):
    monkeypatch.setattr(faces, "polish", lambda program, rough, *rest: rough)
    with pytest.raises(sf.NotCertifiedError, match="residuals reach") as caught:
        CONES["lp"].solve(X, y, solver="CLARABEL", solver_options={"max_iter": 3})
    assert not caught.value.solution.certified


def test_a_time_limit_warns_and_an_interrupt_carries_on_upwards(monkeypatch):
    with pytest.warns(UserWarning, match="time limit"):
        solution = Pinball(kernel=sf.RBF()).solve(*sample(250)[:2], time_limit=1e-4)
    assert not solution.certified and solution.route.stopped == "time limit"

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(driver, "run", interrupt)
    with pytest.raises(sf.SolveInterrupted):
        Pinball().solve(X, y, side="primal")


def test_the_distance_to_each_cone():
    cones = Cones(1, 1, (3,), (2,), 1, ((0.5, 0.5),))
    inside = [0, 2, *[5, 3, 4], *[1, 2**0.5, 1], *[1, 1, np.e], *[1, 4, 2]]
    outside = [1, -1, *[4, 3, 4], *[1, 2 * 2**0.5, 1], *[-5, 1, np.exp(-5) - 1], *[1, 4, -3]]
    assert cones.distance(np.array(inside, dtype=float)).max() < 1e-15
    assert cones.distance(np.array(outside, dtype=float)) == pytest.approx(1)
    dual = np.array([7, 2, *[5, -3, -4], *[1, -(2**0.5), 1], *[-1, 0, 1 / np.e], *[2, 0.5, -2]])
    assert cones.distance(dual, dual=True).max() < 1e-15
    dual[[10, 11]] *= 0.9
    assert cones.distance(dual, dual=True)[8:].min() > 0.01


@pytest.mark.parametrize(
    ("penalty", "term"),
    [
        (lambda f: cp.norm1(f.w), r"norm1\(w\)"),
        (lambda f: cp.maximum(cp.norm_inf(f.w), 1e3), r"norm_inf\(w\)"),
        (lambda f: cp.norm(f.w[:2]), r"w\[0:2\]"),
        (lambda f: cp.sum_squares(cp.multiply([1, 2, 3], f.w)), "w"),
        (lambda f: f.norm2 + cp.sum(f.w), r"Sum\(w"),
    ],
)
def test_a_kernel_is_refused_where_w_is_used_by_its_coordinates(penalty, term):
    assert penalised(penalty, kernel=sf.FeatureMap(np.tanh)).solve(X, y).certified
    for call in (
        penalised(penalty, kernel=sf.RBF()).solve,
        penalised(penalty, kernel=sf.Polynomial(2)).primal,
    ):
        with pytest.raises(ValueError, match=f"{term}.*depends on the coordinates"):
            call(X, y)


def test_a_kernel_is_refused_for_a_sign_constraint():
    form = stating(lambda data, f: sf.Program(cp.Minimize(hinge(data, f)), up=f.w >= 0))
    with pytest.raises(ValueError, match="in the constraint up"):
        form.with_params(kernel=sf.RBF()).solve(X, y)


def test_a_kernel_is_allowed_however_the_norm_is_written():
    def by_cone(data, f):
        t = cp.Variable(name="t")
        return sf.Program(cp.Minimize(t**2 / 2 + hinge(data, f)), cone=cp.SOC(t, f.w))

    penalties = [lambda f: cp.sum(f.w**2) / 2, lambda f: cp.norm(2 * f.w) ** 2 / 8]
    expected = sf.CSVC(kernel=sf.RBF()).solve(X, y).fitted
    for form in stating(by_cone), *map(penalised, penalties):
        found = form.with_params(kernel=sf.RBF()).solve(X, y).decision_function(X)
        assert found == pytest.approx(expected, abs=1e-8)


def minimise(objective, **constraints):
    return sf.Program(cp.Minimize(objective), **constraints)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (lambda d, f: minimise(cp.sum(cp.minimum(cp.pos(1 - f.margins), 2))), r"term minimum\("),
        (lambda d, f: minimise(hinge(d, f), unit=f.norm == 1), r"constraint unit.*norm\(w"),
        (lambda d, f: minimise(hinge(d, f) + f.b * cp.Variable(name="M")), r"term b \* M"),
        (lambda d, f: minimise(-f.norm2), "objective.*is concave"),
        (lambda d, f: minimise(hinge(d, f) + cp.Variable(name="k", boolean=True)), "k takes whole"),
        (lambda d, f: minimise(f.norm2 + cp.Variable(name="w")), "two variables named 'w'"),
        (lambda d, f: minimise(f.norm2 + np.inf * hinge(d, f)), "(?i)inf"),
    ],
)
def test_a_bad_statement_is_refused_by_its_term(statement, message):
    with pytest.raises(ValueError, match=message):
        stating(statement).solve(X, y)


def test_a_statement_without_an_optimum_says_why():
    with pytest.raises(sf.NotCertifiedError, match="seems to be infeasible"):
        stating(lambda d, f: minimise(f.norm2, alpha=f.margins >= 1)).solve(X, y)
    with pytest.raises(sf.NotCertifiedError, match="seems to be unbounded"):
        stating(lambda d, f: minimise(f.norm2 + f.b)).solve(X, y)


def test_options_and_arrays_are_never_silently_ignored():
    for call in Pinball().solve, Pinball().primal, Pinball().dual:
        with pytest.raises(TypeError, match=r"\['grop'\]"):
            call(X, y, grop=y)
    with pytest.raises(KeyError, match="group="):
        sf.zoo.FairSVC().solve(X, y)
    for option in {"solver": "smo"}, {"record": True}:
        with pytest.raises(ValueError, match="needs a dual over a box, and Custom has a penalty"):
            CONES["lp"].solve(X, y, **option)
    with pytest.raises(TypeError, match=r"must return sf\.Program"):
        stating(lambda d, f: cp.Problem(cp.Minimize(f.norm2))).solve(X, y)
    with pytest.raises(ValueError, match="no equation or inequality named 'alpha'"):
        CONES["lp"].check(X, y, alpha=weights)
    with pytest.raises(ValueError, match=r"never reads data\.weights"):
        penalised(ridge, lambda d, f: cp.sum(cp.pos(1 - f.margins))).solve(X, y, weights)
    assert primal_only(sf.HardMargin()).solve([0, 2, 3], [0, 1, 1], [5, 1, 2]).w == pytest.approx(1)
    with pytest.raises(ValueError, match="none missing"):
        sf.zoo.FairSVC().solve(X, y, group=[None, *y[1:]])


def test_habits_from_elsewhere_get_the_next_step():
    class Undecorated(Pinball):
        extra: float = 1.0

    with pytest.raises(TypeError, match="Decorate Undecorated"):
        Undecorated(extra=2)
    with pytest.raises(TypeError, match="Name each constraint"):
        stating(lambda d, f: sf.Program(cp.Minimize(f.norm2), [f.margins >= 1])).solve(X, y)
    with pytest.raises(AttributeError, match="Call solve"):
        Pinball().fit(X, y)
