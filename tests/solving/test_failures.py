"""Each failure names its cause, and carries its evidence."""

import pickle
import tracemalloc

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import svmforms as sf
from svmforms.solvers.conic import settings
from tests.support import SIDES, assert_optimal

X, y = sf.datasets.overlapping(30, distance=1.5)
FRAME = pd.DataFrame(X, columns=["age", "dose"])


def changed(array, where, value):
    array = np.array(array, dtype=float)
    array[where] = value
    return array


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((changed(X, (3, 1), np.nan), y), r"missing values \(NaN\) in rows 3 \(column 1\)"),
        ((sparse.csr_array(changed(X, (3, 1), np.nan)), y), r"NaN\) in rows 3 \(column 1\)"),
        ((np.ma.masked_equal(changed(X, (3, 1), 99), 99), y), r"NaN\) in rows 3"),
        ((FRAME.assign(n=pd.array([None, *range(29)])), y), r"rows 0 \(column 'n'\)"),
        ((changed(X, (4, 0), np.inf), y), "infinite values.* rows 4"),
        ((FRAME.assign(sex="f"), y), "text .* column 'sex'.*get_dummies"),
        ((FRAME.assign(day=pd.Timestamp(0)), y), "non-numeric values in column 'day'"),
        ((FRAME.assign(kg=["7"] * 29 + ["7,5"]), y), "column 'kg', such as '7,5' in row 29"),
        ((pd.DataFrame(columns=["a", "b"]), []), r"shape is \(0, 2\)"),
        (("wine.csv", y), "non-numeric values, such as 'wine.csv'"),
        ((X * 1j, y), "complex"),
        (([[1, 2], [3]], [0, 1]), "different lengths"),
        ((X[:0], y[:0]), r"shape is \(0, 2\)"),
        ((X[:, :, None], y), "one row a sample"),
        ((X,), "y is missing"),
        ((X, y[:-1]), "X has 30 rows but y has 29"),
        ((X, np.c_[y, y]), "one value a row"),
        ((X, changed(y, 2, np.nan)), "missing labels .* rows 2"),
        ((X, ["a", "b"] * 14 + ["a", np.nan]), "missing labels .* rows 29"),
        ((X, ["a", 1] * 15), "mixes text and numbers"),
        ((X, np.ones(30)), "only one class"),
        ((X, y, y > 0), "only one class, 1, among the rows with a positive weight"),
        ((X, np.arange(30) % 3), "3 classes.*OneVsOne"),
        ((X, y, changed(np.ones(30), 5, -1)), "negative in rows 5"),
        ((X, y, np.zeros(30)), "Every sample_weight is zero"),
        ((X, y, np.ones(4)), "sample_weight has 4"),
    ],
)
def test_bad_data(data, message):
    with pytest.raises(ValueError, match=message):
        sf.CSVC().solve(*data)


def test_text_targets_in_regression():
    with pytest.raises(ValueError, match="y holds text"):
        sf.EpsilonSVR().solve(X, ["a", "b"] * 15)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sf.CSVC(0), r"C must lie in \(0, inf\)"),
        (lambda: sf.CSVC(np.inf), "use HardMargin"),
        (lambda: sf.CSVC(np.nan), "C must lie in"),
        (lambda: sf.CSVC("1"), "C must be a number"),
        (lambda: sf.BudgetSVC(-1), "B must lie in"),
        (lambda: sf.NuSVC(1.5), r"nu must lie in \(0, 1\]"),
        (lambda: sf.HingeSVC(-1), "lam must lie in"),
        (lambda: sf.SparseSVC(0), "lam must lie in"),
        (lambda: sf.EpsilonSVR(1, -0.1), "epsilon must lie in"),
        (lambda: sf.PenalizedSVC("huber"), "loss must be one of .*huberized"),
        (lambda: sf.PenalizedSVR("hinge"), "loss must be one of .*huber"),
        (lambda: sf.losses.Huber(0), "M must lie in"),
        (lambda: sf.CSVC(kernel="rbf"), "kernel such as RBF"),
        (lambda: sf.CSVC(kernel=sf.RBF), "kernel such as RBF"),
        (lambda: sf.RBF(-1), "gamma must lie in"),
        (lambda: sf.Polynomial(2.5), "whole number"),
        (lambda: -1 * sf.RBF(), "factor must lie in"),
        (lambda: sf.Precomputed() + sf.RBF(), "can't be combined"),
        (lambda: sf.CSVC().with_params(c=2), "no parameter 'c'"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "CLARABLE"}, "Unknown solver 'CLARABLE'.*CLARABEL"),
        ({"side": "both"}, "'primal' or 'dual'"),
        ({"tol": 0}, "tol must lie in"),
        ({"solver_options": {"max_iter": 5}}, "name one with solver="),
        ({"solver": "simplex"}, "can't take this problem"),
        ({"C": 2}, "'C' is not an option of solve"),
        ({"sample_weights": np.ones(30)}, "sample_weights.* not an option of solve"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sf.CSVC().solve(X, y, **options)


def test_a_missing_ecos_comes_with_its_install_command(monkeypatch):
    monkeypatch.setattr(settings, "installed", lambda: ("CLARABEL",))
    with pytest.raises(ValueError, match="pip install ecos"):
        sf.CSVC().solve(X, y, solver="ECOS")


@pytest.mark.parametrize(
    ("kernel", "data", "message"),
    [
        (sf.Precomputed(), X, "square Gram matrix"),
        (sf.Precomputed(), np.tri(30), "not symmetric"),
        (lambda a, b: np.sum(a * b), X, "takes two matrices"),
        (lambda X: X[0], X, "one row of features for each"),
        (sf.Polynomial(50), 1e9 * X, "overflows"),
        (sf.Spline(origin=(0, 0, 0)), X, "origin has 3 values, but X has 2 columns"),
        (sf.Fourier(period=(1, 2, 3)), X, "period has 3 values, but X has 2 columns"),
    ],
)
def test_bad_kernels(kernel, data, message):
    with pytest.raises(ValueError, match=message):
        sf.CSVC(kernel=kernel).solve(data, y)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (FRAME[["dose", "age"]], "reordered"),
        (FRAME.rename(columns={"age": "years"}), r"missing \['age'\], unexpected \['years'\]"),
        (np.ones((4, 3)), "3 columns, but the training data had 2"),
        ([[1, np.nan]], "missing values"),
    ],
)
def test_different_columns_at_prediction(new, message):
    with pytest.raises(ValueError, match=message):
        sf.CSVC().solve(FRAME, y).predict(new)


@pytest.mark.parametrize("route", [{}, {"side": "primal"}, {"side": "dual"}, {"raw": True}])
@pytest.mark.parametrize("kernel", [sf.Linear(), sf.Polynomial(2), sf.RBF()])
def test_the_witness_lies_in_both_hulls(kernel, route):
    points, labels = np.r_[X, X[:1]], np.r_[y, -y[0]]
    with pytest.raises(sf.NotSeparableError, match=r"convex hulls.*CSVC") as caught:
        sf.HardMargin(kernel=kernel).solve(points, labels, **route)
    witness = pickle.loads(pickle.dumps(caught.value)).witness
    assert witness.positive[labels > 0].sum() == pytest.approx(1) == np.abs(witness.positive).sum()
    assert witness.negative[labels < 0].sum() == pytest.approx(1) == np.abs(witness.negative).sum()
    difference = witness.positive - witness.negative
    assert difference @ kernel(points) @ difference == pytest.approx(0, abs=1e-12)


def test_the_ranges_are_those_of_a_plain_linear_program():
    weights, w, b = 1 + np.arange(30) % 3, cp.Variable(2), cp.Variable()
    slack = weights @ cp.pos(1 - (y[:, None] * X) @ w - y * b)
    least = cp.Problem(cp.Minimize(slack)).solve(solver="CLARABEL")
    most = 2 * min(weights[y > 0].sum(), weights[y < 0].sum())
    ranges = sf.valid_ranges(X, y, weights)
    assert tuple(ranges.B) == pytest.approx((least, most))
    assert tuple(ranges.nu) == pytest.approx((least / 60, most / 60))
    assert "not separable" in str(ranges)
    assert sf.valid_ranges(X, y, kernel=sf.RBF()).B.low == 0


@pytest.mark.parametrize("side", [None, *SIDES])
@pytest.mark.parametrize(("kind", "name"), [(sf.BudgetSVC, "B"), (sf.NuSVC, "nu")])
def test_the_range_is_sharp_at_both_ends(kind, name, side):
    data = X[:-1], y[:-1]
    allowed = sf.valid_ranges(*data)[name]
    for value in (0.5 * allowed.low, 0.999 * allowed.low, 1.001 * allowed.high):
        with pytest.raises(sf.ParameterRangeError, match=f"Choose {name} in") as caught:
            kind(value).solve(*data, side=side)
        assert caught.value.valid_range == allowed
    for value in (1.001 * allowed.low, 0.999 * allowed.high):
        assert_optimal(kind(value).solve(*data, side=side), 1e-8)


def test_a_budget_of_zero_is_the_hard_margin():
    data = sf.datasets.separable()
    width = sf.HardMargin().solve(*data).margin_width
    assert sf.BudgetSVC(0).solve(*data).margin_width == pytest.approx(width)


def test_an_uncertified_result_is_raised_with_its_bounds():
    data = sf.datasets.moons()
    with pytest.raises(sf.NotCertifiedError, match=r"optimum lies in.*larger tol") as caught:
        sf.CSVC(100, kernel=sf.RBF()).solve(*data, tol=1e-18)
    assert not caught.value.solution.certified
    assert 1e-18 < caught.value.solution.gap < 1e-10


@pytest.mark.parametrize(
    "attempt",
    [
        lambda form, *data: form.solve(*data, side="primal"),
        lambda form, *data: form.solve(*data, side="dual"),
        lambda form, *data: form.dual(*data),
    ],
)
def test_a_huge_gram_matrix_is_refused_before_it_is_allocated(attempt):
    data = sf.datasets.moons(30_000)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"30,000 × 30,000 Gram matrix.*own solvers"):
            attempt(sf.CSVC(kernel=sf.RBF()), *data)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
