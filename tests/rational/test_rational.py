"""Exact answers, against exercises worked on paper and against the cvxpy statements."""

import pickle
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import svmforms as sf
from svmforms.rational import NotRationalError
from svmforms.rational.problem import Candidate, ExactProblem
from svmforms.rational.reading import exact_gram, fraction
from svmforms.statement.read_box import box_of

XOR = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]), [-1, 1, 1, -1]


def solve(form, *data, **options):
    return form.solve(*data, **options).exact()


def test_three_points_worked_on_paper():
    answer = solve(sf.HardMargin(), [[1, 1], [2, 3], [5, 5]], [-1, 1, 1])
    assert list(answer.w) == [F(2, 5), F(4, 5)]
    assert answer.b == F(-11, 5)
    assert list(answer.alpha) == [F(2, 5), F(2, 5), 0]
    assert answer.objective == F(2, 5)
    assert list(answer.decision_function([[0.5, 0]])) == [-2]
    assert "w = (2/5, 4/5)" in repr(pickle.loads(pickle.dumps(answer)))


def test_xor_multiplies_out():
    answer = solve(sf.HardMargin(kernel=sf.Polynomial(2)), *XOR)
    assert list(answer.alpha) == [F(1, 8)] * 4
    assert answer.coefficients == {(1, 1): -1}
    assert "f(x) = − x1 x2" in repr(answer)
    with pytest.raises(AttributeError, match="coefficients"):
        _ = answer.w


def test_coefficients_give_the_same_function():
    X = [[0, 1], [1, 3], [2, 0], [3, 2], [1, 1]]
    answer = solve(sf.CSVC(2, kernel=sf.Polynomial(3, 0.5, 2)), X, [1, -1, -1, 1, -1])
    value = sum(c * F(1, 3) ** p * 5**q for (p, q), c in answer.coefficients.items())
    assert [value] == list(answer.decision_function([[1 / 3, 5]]))


@pytest.mark.parametrize(
    ("form", "x", "y", "w", "interval"),
    [
        (sf.CSVC(1), [0, 1e5, 2e5, 3e5], [-1, 1, -1, 1], F(2, 300000), (-1, -1)),
        (sf.CSVC(10), 1e4 + np.arange(4), [-1, -1, 1, 1], 2, (-20003, -20003)),
        (sf.CSVC(1), [0, 1, 2, 3, 4, -6], [-1, -1, -1, 1, 1, 1], F(-1, 4), (F(-1, 2), F(-1, 2))),
        (sf.CSVC(0.01), [0, 1, 2, 10], [-1, -1, 1, 1], F(11, 100), (-1, F(-1, 10))),
        (sf.CSVC(10), [0, 0, 2, 2], [-1, -1, 1, 1], 1, (-1, -1)),
        (sf.SparseSVC(0.1), [-1, 1, -2, 2], [-1, 1, -1, 1], 1, (0, 0)),
        (sf.BudgetSVC(0), [0, 3], [-1, 1], 1, (F(-3, 2), F(-3, 2))),
        (sf.EpsilonSVR(10, 0.1), [0, 1], [100.1, 102.3], 2, (F(501, 5), F(501, 5))),
    ],
)
def test_known_answers(form, x, y, w, interval):
    answer = solve(form, x, y)
    assert (list(answer.w), answer.b_interval, 2 * answer.b) == ([w], interval, sum(interval))


@pytest.mark.parametrize("precomputed", [False, True])
def test_a_zero_weight_keeps_its_row(precomputed):
    x, y = np.array([9, 0, 1, 3, 4]), [1, -1, -1, 1, 1]
    X, kernel = (np.outer(x, x), sf.Precomputed()) if precomputed else (x, sf.Linear())
    answer = solve(sf.CSVC(10, kernel=kernel), X, y, [0, 1, 1, 1, 1])
    assert (list(answer.support), list(answer.fitted)) == ([2, 3], [7, -2, -1, 1, 2])


FORMS = [
    sf.CSVC(1 / 3),
    sf.CSVC(5, kernel=sf.Polynomial(2, 0.5)),
    sf.CSVC(1, kernel=sf.Spline()),
    sf.CSVC(1, kernel=0.5 * sf.Linear() + sf.Linear() * sf.Polynomial(2)),
    sf.CSVC(1, kernel=lambda X: X**2),
    sf.CSVC(1, kernel=lambda A, B: (A @ B.T + 1) ** 2),
    sf.HardMargin(kernel=sf.Polynomial(3)),
    sf.HingeSVC(0.7),
    sf.NuSVC(0.5),
    sf.BudgetSVC(3),
    sf.SparseSVC(0.1),
    *(sf.PenalizedSVC(loss, 3) for loss in ("hinge", "square", "squared_hinge", "huberized")),
    sf.EpsilonSVR(2, 0.1),
    sf.EpsilonSVR(1, 0),
    sf.PenalizedSVR("huber", 0.3),
    sf.PenalizedSVR("epsilon_insensitive", 2),
    sf.zoo.PinballSVC(),
    sf.zoo.NuSVR(),
    sf.zoo.QuantileRegression(),
]
POINT = st.tuples(st.integers(-3, 3), st.integers(-3, 3), st.integers(1, 3), st.integers(-20, 20))


@pytest.mark.parametrize("form", FORMS, ids=lambda form: type(form).__name__)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(st.lists(POINT, min_size=4, max_size=9))
def test_grids_full_of_ties_agree_with_the_certified_floats(form, points):
    table = np.array(points)
    X, weights = table[:, :2] / 2, table[:, 2]
    y = table[:, 3] / 10 if form.task == "regression" else np.arange(len(X)) % 2
    if isinstance(form, sf.BudgetSVC):
        X = X[:, 0] + 2 * y  # in one dimension ‖w‖ is rational
    try:
        sol = form.solve(X, y, weights)
    except (sf.ParameterRangeError, sf.NotSeparableError):
        return
    answer = sol.exact()
    for name in ("b", "b_interval", "fitted", "slack", "level"):
        assert np.array(getattr(answer, name), float) == pytest.approx(getattr(sol, name), abs=1e-7)
    assert float(answer.objective) == pytest.approx(sol.primal_objective, abs=1e-9)
    assert list(answer.decision_function(X)) == list(answer.fitted)
    assert all(type(value) is F for value in [*answer.alpha, *answer.slack, answer.b, answer.norm2])


@pytest.mark.parametrize("form", [sf.CSVC(0.3), sf.NuSVC(0.7), sf.SparseSVC(0.05)], ids=repr)
def test_the_fractions_solve_the_cvxpy_dual(form):
    X = np.random.default_rng(0).normal(size=(20, 3)).round(1)
    y = np.where(X[:, 0] + X[:, 1] ** 2 > 0.7, 1, -1)
    answer, dual = solve(form, X, y), form.dual(X, y)
    best = dual.problem.solve(solver="CLARABEL")
    dual["alpha"].value = answer.alpha.astype(float)
    assert dual.objective.value == pytest.approx(best, abs=1e-7)
    assert max(np.max(c.violation()) for c in dual.problem.constraints) < 1e-14


def test_a_raw_answer_and_any_container_lead_to_the_same_fractions():
    X, y = np.array([[1, 1], [2, 3], [5, 5], [0, 0.5]]), ["a", "b", "b", "a"]
    for held in (X.astype(np.float32), pd.DataFrame(X), sparse.csr_matrix(X)):
        answer = solve(sf.CSVC(10), held, y, side="dual", solver="CLARABEL", raw=True)
        assert list(answer.w) == [F(2, 5), F(4, 5)]


def test_rounding_from_arithmetic_on_the_data_is_seen_through():
    x = np.linspace(-1, 1, 11) + 0.2
    answer = solve(sf.HardMargin(), x, x > 0.1)
    assert (list(answer.w), answer.b) == ([10], -1)


def test_the_conditions_have_no_tolerance():
    data = sf.CSVC(10).prepare([0, 2, 3], [-1, 1, 1]).data
    problem = ExactProblem.of(box_of(sf.CSVC(10), data), exact_gram(sf.Linear(), data.X, data.X))
    best = Candidate(np.array([F(1, 2), F(1, 2), F(0)]), F(-1), F(0), F(1), np.zeros(0))
    tiny = F(1, 10**40)
    assert problem.failed(best) == []
    assert problem.failed(best._replace(b=tiny - 1)) == [
        "complementary slackness",
        "a zero duality gap",
    ]
    assert "dual feasibility" in problem.failed(best._replace(alpha=best.alpha + tiny))


def test_an_irrational_margin_names_the_equivalent_problem():
    X, y = [[0, 0], [1, 1]], [-1, 1]
    with pytest.raises(NotRationalError, match=r"M = √\(2\).*CSVC\(C=1/2\)"):
        solve(sf.BudgetSVC(1), X, y)
    assert sum(solve(sf.CSVC(0.5), X, y).slack) == 1


@pytest.mark.parametrize(
    ("form", "X", "reason"),
    [
        (sf.CSVC(kernel=sf.RBF(1e4)), XOR[0], "irrational"),
        (sf.PenalizedSVC("deviance"), XOR[0], "deviance"),
        (sf.CSVC(), XOR[0] * np.pi, "3.14159.* in X"),
        (sf.CSVC(np.e), XOR[0], "2.71828"),
        (sf.zoo.SVDD(), XOR[0], "two classes or regression"),
        (sf.zoo.ElasticNetSVC(), XOR[0], "need a dual over a box"),
        (sf.CSVC(), np.arange(104), "at most 100 points"),
    ],
)
def test_refusals_say_why(form, X, reason):
    with pytest.raises(NotRationalError, match=reason):
        solve(form, X, np.resize(XOR[1], len(X)))


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.integers(-9999, 9999), st.integers(1, 999), st.integers(-12, 6))
def test_fractions_and_decimals_are_read_back(p, q, exponent):
    assert fraction(p / q, "X") == F(p, q)
    assert fraction(float(f"{p}e{exponent}"), "X") == p * F(10) ** exponent
