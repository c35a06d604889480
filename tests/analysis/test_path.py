"""The exact path, against closed forms, fresh solves and LIBSVM."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import SVC

import svmforms as sf
from svmforms.analysis.homotopy import careful, follow, quick
from svmforms.analysis.homotopy.proof import prove
from svmforms.data.copies import Copies
from tests.hard_cases import blobs, cases
from tests.support import assert_close, assert_optimal, formulation

HARD = {name: rest for name, *rest in cases()}


@pytest.fixture(params=["careful", "quick"])
def tracer(request, monkeypatch):
    """Both ways of pivoting, whatever the size of the data."""
    monkeypatch.setattr(follow, "CLASSROOM", np.inf if request.param == "careful" else 0)


def samples(path, count):
    """Evenly spaced indices of the stretches between breakpoints."""
    return np.unique(np.linspace(0, len(path.C) - 1, count).astype(int))


def assert_right(path, X, y, weights=None, count=4):
    """The path's own arrays, not polished, pass the general check, and its events are true."""
    assert path.certified and path.gap <= 1e-8
    ends = np.r_[0, path.C]
    used = np.ones(len(y), dtype=bool) if weights is None else np.asarray(weights) > 0
    labels = path.at(ends[1] / 2).categories.labels()
    events = list(path.events)
    for k in samples(path, count):
        C = (ends[k] + ends[k + 1]) / 2
        while events and events[0].C < C:
            event = events.pop(0)
            assert labels[event.row] == event.before != event.after
            labels[event.row] = event.after
        form = path.formulation.with_params(C=C)
        fresh = form.solve(X, y, weights)
        assert fresh.categories.labels()[used].tolist() == labels[used].tolist()
        assert {name: np.sum(labels[used] == name) for name in path.counts} == {
            name: counts[k] for name, counts in path.counts.items()
        }
        assert path.at(C).primal_objective == pytest.approx(fresh.primal_objective, rel=1e-8)
        if k:
            alpha, b = (values[k - 1 : k + 1].mean(axis=0) for values in (path.alpha, path.b))
            w = path.w[k - 1 : k + 1].mean(axis=0) if form.kernel.explicit else None
            # At a huge C, a point that rounding leaves past the margin dominates the objective.
            w, b = (value if value is None else value * (1 + 1e-12) for value in (w, b))
            assert form.check(X, y, weights, w=w, b=b, alpha=alpha).gap < 1e-8


def test_four_points_on_a_line(tracer):
    # All at their cap, w = 6C, until the outer pair reaches the margin at w = 1/2. It stays there
    # while its α = (1/2 − 2C)/4 falls to 0. Then w = 2C, until the inner pair arrives at w = 1.
    path = sf.c_path(sf.CSVC(), [-2, -1, 1, 2], [0, 0, 1, 1], C_max=10)
    assert_close(path.breakpoints, [1 / 12, 1 / 4, 1 / 2], 1e-14)
    assert_close(path.w[:, 0], [0.5, 0.5, 1, 1], 1e-14)
    assert_close(path.alpha[:, 1], [1 / 12, 1 / 4, 1 / 2, 1 / 2], 1e-14)
    assert [event[1:] for event in path.events] == [
        *((row, "violating", "margin") for row in (0, 3)),
        *((row, "margin", "inside") for row in (0, 3)),
        *((row, "violating", "margin") for row in (1, 2)),
    ]
    assert path.counts["margin"].tolist() == [0, 2, 0, 2]
    assert path.at(1e-9).w == pytest.approx([6e-9], rel=1e-12)
    assert path.at(0.4).b_interval == pytest.approx((-0.2, 0.2))


@pytest.mark.parametrize(
    "name",
    [
        "wine_raw_C100", "scale_1e+06", "scale_mixed_1e3", "offset_1e+06", "timestamp_year",
        "overlap_C1e+08", "separable_C1e+08", "duplicates", "some_opposite_labels",
        "all_opposite_labels", "wide_30x1000", "imbalance_1_599_separable", "collinear_columns",
        "grid_many_on_margin", "rbf_nearly_constant", "rbf_nearly_identity", "rbf_duplicates",
        "poly2_rank_deficient",
    ],
)  # fmt: skip
def test_hard_cases(name, tracer):
    X, y, params = HARD[name]
    path = sf.c_path(formulation(params), X, y, C_max=max(params["C"], 100))
    assert_right(path, X, y, count=3)
    assert path.recoveries == 0


@pytest.mark.parametrize("name", ["poly5_shifted", "rbf_C1e6", "scale_mixed_1e6"])
def test_cases_at_the_edge_of_precision(name):
    X, y, params = HARD[name]
    path = sf.c_path(formulation(params), X, y, C_max=params["C"])
    optimum = formulation(params).solve(X, y)
    assert path.gap <= 1e-8
    assert path.at(params["C"]).primal_objective == pytest.approx(optimum.primal_objective, 1e-8)


@pytest.mark.parametrize("threshold", [0, np.inf])
@given(seed=st.integers(0, 10**6), kernel=st.sampled_from([sf.Linear(), sf.RBF(0.5)]))
def test_ties_duplicates_and_weights(threshold, seed, kernel):
    rng = np.random.default_rng(seed)
    N = rng.integers(2, 30)
    X, weights = rng.integers(-2, 3, (N, 2)), np.r_[1, 1, rng.integers(0, 4, N - 2)]
    y = np.r_[True, False, (X[:, 0] + rng.normal(size=N) > rng.choice([0, 1]))[2:]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(follow, "CLASSROOM", threshold)
        path = sf.c_path(sf.CSVC(kernel=kernel), X, y, weights, C_max=50)
        copies = sf.c_path(path.formulation, X.repeat(weights, 0), y.repeat(weights), C_max=50)
    assert_right(path, X, y, weights, count=3)
    np.testing.assert_allclose(path.breakpoints, copies.breakpoints, rtol=1e-7)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_long_path_agrees_with_libsvm(kernel):
    X, y = blobs(250, 450)
    form = sf.CSVC(kernel=sf.RBF(0.3) if kernel == "rbf" else sf.Linear())
    path = sf.c_path(form, X, y, C_max=10)
    assert_right(path, X, y, count=3)
    peer = SVC(C=0.7, kernel=kernel, gamma=0.3, tol=1e-9).fit(X, y)
    assert_close(path.at(0.7).fitted, peer.decision_function(X), 1e-5)


def test_rows_that_were_not_watched_are_not_missed(monkeypatch):
    X, y = blobs(50, 70)
    expected = sf.c_path(sf.CSVC(), X, y)
    monkeypatch.setattr(follow, "CLASSROOM", 0)
    monkeypatch.setattr(quick, "FEWEST_WATCHED", 2)
    monkeypatch.setattr(quick, "MOST_WATCHED", 3)
    found = sf.c_path(sf.CSVC(), X, y)
    assert [event[1:] for event in found.events] == [event[1:] for event in expected.events]
    np.testing.assert_allclose(found.breakpoints, expected.breakpoints, rtol=1e-9)


def test_the_published_mixture(load):
    X, y = load("esl_mixture")
    path = sf.c_path(sf.CSVC(), X, y, C_max=1e4)
    assert [len(path.at(C).support) for C in (0.01, 1e4)] == [168, 124]


def test_the_proof_is_the_general_certificate_and_can_fail():
    X, y = blobs(15, 25)
    form = sf.CSVC(kernel=sf.RBF(0.5))
    training = form.prepare(X, y)
    follower = follow.Follower(form, training, Copies.among(training.data), 100.0, 1e-8)
    unit, leg = follower.unit, careful.trace(follower.unit, follower.knot, 100.0, 200)
    assert prove(unit, leg).gaps.max() < 1e-13

    shifted = replace(leg, b=leg.b + 0.01).first(1)
    knot = shifted.knot(0)
    report = form.with_params(C=knot.C).check(X, y, alpha=knot.C * np.abs(knot.a), b=knot.b)
    assert prove(unit, shifted).gaps[0] == pytest.approx(report.gap, rel=0.05)
    assert report.gap > 1e-4

    ends = [0, len(leg) - 1]  # both optimal, but the straight line between them is not
    chord = replace(leg, C=leg.C[ends], a=leg.a[ends], b=leg.b[ends])
    assert prove(unit, chord).gaps[1] > 1e-3
    assert np.isinf(prove(unit, replace(leg, a=leg.a * 1.01)).gaps).any()


def test_a_solve_takes_over_where_pivoting_goes_wrong(monkeypatch):
    X, y = blobs(10, 15)
    expected, trace, calls = sf.c_path(sf.CSVC(), X, y), careful.trace, []

    def faulty(unit, start, C_max, steps):
        calls.append(start.C)
        leg = trace(unit, start, C_max, 5)
        return replace(leg, b=leg.b + np.arange(len(leg))) if len(calls) % 3 == 0 else leg

    monkeypatch.setattr(careful, "trace", faulty)
    path = sf.c_path(sf.CSVC(), X, y)
    assert path.recoveries > 0 and "by a solve" in repr(path)
    assert_right(path, X, y)
    np.testing.assert_allclose(path.breakpoints, expected.breakpoints, rtol=1e-7)


def test_a_path_beyond_precision_says_where_it_ends():
    X, y, params = HARD["rbf_C1e6"]
    with pytest.raises(sf.NotCertifiedError, match="smaller C_max"):
        sf.c_path(formulation(params), X, y, C_max=1e13)


def test_data_as_users_hold_it(monkeypatch):
    X, y = blobs(12, 18)
    expected = sf.c_path(sf.CSVC(), X, y)
    frame = pd.DataFrame(X, columns=list("abcd"))
    paths = [
        sf.c_path(sf.CSVC(), frame, np.where(y > 0, "yes", "no")),
        sf.c_path(sf.CSVC(), sparse.csc_matrix(X), y[:, None]),
        sf.c_path(sf.CSVC(kernel=sf.Precomputed()), X @ X.T, y),
        sf.c_path(sf.CSVC(kernel=lambda A, B: A @ B.T - 9), X, y),
        pickle.loads(pickle.dumps(expected)),
    ]
    monkeypatch.setattr(follow, "MOST_WIDE_ENTRIES", 0)
    wide = sf.c_path(sf.CSVC(), sparse.hstack([X, sparse.csr_array((30, 50))]), y)
    for path in [*paths, wide]:
        np.testing.assert_allclose(path.breakpoints, expected.breakpoints, rtol=1e-8)
        assert_close(path.at(2).fitted, expected.at(2).fitted)
    assert_close(wide.w[:, :4], expected.w)
    assert set(paths[0].at(1).predict(frame)) == {"yes", "no"}
    with pytest.raises(AttributeError, match="not explicit"):
        _ = paths[2].w

    before = expected.at(1).w
    X[:] = 0
    assert_close(expected.at(1).w, before)


def test_what_a_path_shows():
    path = sf.c_path(sf.CSVC(), *blobs(10, 10), progress=True)
    assert_optimal(path.at(path.breakpoints[3]))
    assert path.at(0.5).route.solver == "path"
    assert f"{len(path.breakpoints)} breakpoints" in repr(path)
    assert path.to_frame().columns.tolist() == ["C", "row", "before", "after"]
    assert len(path.to_frame()) == len(path.events)


def test_refusals(monkeypatch):
    X, y = blobs(10, 10)
    with pytest.raises(TypeError, match="use sweep"):
        sf.c_path(sf.NuSVC(), X, y)
    with pytest.raises(sf.ParameterRangeError, match="C_max"):
        sf.c_path(sf.CSVC(), X, y, C_max=np.inf)
    with pytest.raises(sf.ParameterRangeError, match="larger C_max"):
        sf.c_path(sf.CSVC(), X, y, C_max=1).at(2)
    with pytest.raises(ValueError, match="limit is 10,000 rows"):
        sf.c_path(sf.CSVC(kernel=sf.RBF()), *blobs(5001, 5000))
    with pytest.raises(ValueError, match="up to 50,000 distinct rows"):
        sf.c_path(sf.CSVC(), *blobs(25001, 25000))


def test_a_classroom_path_does_not_load_the_compiler():
    script = (
        "import sys, svmforms as sf; X, y = sf.datasets.overlapping(250);"
        "sf.c_path(sf.CSVC(kernel=sf.RBF()), X, y, C_max=1).at(0.5);"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
