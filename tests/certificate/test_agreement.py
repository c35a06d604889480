"""A certified result agrees with itself, on raw, tied and extreme data."""

import warnings
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svmforms as sf
from benchmarks.tables import public_table
from svmforms.analysis.homotopy import careful
from tests.support import assert_close

NO_SOLUTION = sf.NotSeparableError, sf.ParameterRangeError
kernels = st.sampled_from([sf.Linear(), sf.RBF()])


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    X = rng.normal(size=(rng.integers(6, 40), rng.integers(1, 4)))
    y = np.r_[0, 1, (X[:, 0] + rng.normal(size=len(X)) > 0)[2:]]
    shape = draw(st.sampled_from(["raw", "tied", "mirrored", "extreme"]))
    if shape == "raw":
        X = X * 10.0 ** rng.integers(-2, 4, X.shape[1]) + 2000
    elif shape == "extreme":
        X[2, 0] = 999999999
    else:
        X = np.round(X)
    return (np.r_[X, -X], np.r_[y, 1 - y]) if shape == "mirrored" else (X, y)


def assert_one_label_a_row(sol, X):
    labels = sol.predict(X)
    assert [sol.predict(x[None])[0] for x in X] == list(labels) == list(sol.predict(X[::-1])[::-1])
    return labels


@pytest.mark.parametrize("form", [sf.CSVC(3), sf.NuSVC(0.6), sf.zoo.FairSVC()], ids=repr)
@given(table=tables(), kernel=kernels)
def test_a_classifier(form, table, kernel):
    (X, y), form = table, form.with_params(kernel=kernel)
    extra = {"group": np.arange(len(y)) % 2} if isinstance(form, sf.zoo.FairSVC) else {}
    with suppress(*NO_SOLUTION):
        sol = form.solve(X, y, **extra)
        own = {"w": sol.w} if kernel.explicit else {}
        assert sol.kkt().ok and form.check(X, y, alpha=sol.alpha, b=sol.b, **own, **extra).ok
        assert not sol.alpha[sol.categories.inside].any()
        np.testing.assert_allclose(sol.alpha[sol.categories.violating], sol.alpha.max(), rtol=1e-13)
        wrong = np.flatnonzero(assert_one_label_a_row(sol, X) != y)
        assert list(wrong) == list(sol.categories.misclassified)


@pytest.mark.parametrize("form", [sf.zoo.OneClassSVM, sf.zoo.SVDD])
@given(table=tables(), gamma=st.sampled_from([None, 50]))
def test_a_point_on_the_boundary_is_predicted_as_it_is_categorised(form, table, gamma):
    sol = form(0.2, kernel=sf.RBF(gamma)).solve(table[0])
    outside = np.flatnonzero(assert_one_label_a_row(sol, table[0]) < 0)
    assert list(outside) == list(sol.categories.violating)


@pytest.mark.parametrize(
    "form", [sf.OneVsOne(sf.CSVC()), sf.OneVsRest(sf.CSVC()), sf.zoo.CrammerSinger()], ids=repr
)
@given(seed=st.integers(0, 10**6))
def test_a_tie_between_classes_has_one_label(form, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, 2, (24, 5)) / 3
    assert_one_label_a_row(form.solve(X, np.arange(24) % 3), X)


@given(table=tables(), kernel=kernels, source=st.sampled_from([sf.CSVC(0.3), sf.NuSVC(0.5)]))
def test_an_equivalent_is_the_same_classifier_or_is_refused(table, kernel, source):
    with suppress(*NO_SOLUTION), warnings.catch_warnings(action="ignore"):
        sol = source.with_params(kernel=kernel).solve(*table)
        for target in sf.CSVC, sf.NuSVC, sf.BudgetSVC:
            try:
                form = sf.equivalent(sol, target)
            except ValueError as error:
                assert "gives this classifier" in str(error) or "w = 0" in str(error)
                continue
            other = form.solve(*table)
            np.testing.assert_allclose(
                other.fitted / other.level, sol.fitted / sol.level, 1e-5, 1e-5
            )


@given(table=tables(), kernel=kernels)
def test_a_paths_breakpoints_are_where_the_categories_change(table, kernel):
    path = sf.c_path(sf.CSVC(kernel=kernel), *table, C_max=20)
    labels, events = path.at(path.C[0] / 2).categories.labels(), list(path.events)
    for low, high in zip(path.C, path.C[1:], strict=False):
        while events and low >= events[0].C:
            event = events.pop(0)
            labels[event.row] = event.after
        for C in (low * 1.0001, high / 1.0001) * int(high > 1.001 * low):
            sol = path.at(C)
            clear = np.abs(sol.data.y * sol.fitted - 1) > 1e-8
            clear[np.setdiff1d(sol.categories.margin, sol.categories.degenerate)] = True
            assert list(sol.categories.labels()[clear]) == list(labels[clear])


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF()], ids=repr)
def test_solves_alone_find_the_same_breakpoints(kernel, monkeypatch):
    (X, y), form, trace = sf.datasets.overlapping(10), sf.CSVC(kernel=kernel), careful.trace
    by_pivots = sf.c_path(form, X, y, C_max=20)
    monkeypatch.setattr(careful, "trace", lambda *given: trace(*given).first(1))
    by_solves = sf.c_path(form, X, y, C_max=20)
    assert by_solves.recoveries > len(by_pivots.breakpoints) > 1
    np.testing.assert_allclose(by_solves.breakpoints, by_pivots.breakpoints, rtol=1e-6)


def test_categories_never_contradict_multipliers_on_a_crowded_margin():
    X, y = public_table("causaldata/titanic", "survived", scale=True)
    sol = sf.CSVC(2**15, kernel=sf.RBF(2**-15)).solve(X, y)
    assert not sol.alpha[sol.categories.inside].any()
    assert (sol.alpha[sol.categories.violating] == 2**15).all()


def test_a_buried_class_passes_its_own_report():
    sol = sf.CSVC(32).solve(*public_table("AER/ResumeNames", "call"))
    assert sol.kkt().ok
    assert_close(sol.fitted, np.full(sol.data.N, -1))


def test_an_alpha_on_raw_columns_passes_check():
    X, y = public_table("modeldata/lending_club", "Class", 400)
    alpha = sf.CSVC().solve(X, y).alpha
    assert sf.CSVC().check(X, y, alpha=alpha).ok
    assert not sf.CSVC().check(X, y, alpha=0.999 * alpha).ok
