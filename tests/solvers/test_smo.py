"""SMO on a stored Gram matrix and on working sets, against the interior-point method."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import svmforms as sf
from svmforms.runtime import lanes
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.smo import stored_gram, working_sets
from svmforms.solving.job import Job
from svmforms.spaces import GramSpace

RBF = sf.RBF(0.5)


def sample(seed, N=70):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N, 3))
    return X, np.sign(X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=N)), rng.uniform(0.5, 2, N)


def solved(form, *data, start=None, **how):
    qp = Job(form, form.prepare(*data)).box.qp
    monitor = Monitor(qp)
    return stored_gram.bounds(
        qp, stored_gram.solve(qp, *stored_gram.following(qp, start), monitor, **how)
    ), monitor


@given(
    st.integers(0, 1000),
    st.sampled_from(
        [
            sf.CSVC(0.01, kernel=RBF),
            sf.CSVC(30, kernel=RBF),
            sf.NuSVC(0.5, kernel=RBF),
            sf.EpsilonSVR(2, kernel=RBF),
            sf.PenalizedSVC("squared_hinge", kernel=RBF),
            sf.PenalizedSVR("huber", kernel=RBF),
        ]
    ),
)
def test_it_reaches_the_optimum_without_a_polish(seed, form):
    found, _ = solved(form, *sample(seed))
    expected = form.solve(*sample(seed), solver="interior")
    assert found.gap < 1e-11
    assert_allclose(found.point.w, expected.dual_coef, atol=1e-8)


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-60, 0), (1e60, 0), (1, 1e5)], ids=["tiny", "huge", "nearly constant"]
)
def test_single_precision_does_not_limit_the_kernel(scale, offset):
    X, y, _ = sample(0)
    found, _ = solved(sf.CSVC(1 / scale, kernel=sf.Precomputed()), scale * RBF(X) + offset, y)
    assert_allclose(scale * found.point.w, sf.CSVC(kernel=RBF).solve(X, y).dual_coef, atol=1e-6)


def test_a_full_cache_only_shortens_the_rounds(monkeypatch):
    monkeypatch.setattr(stored_gram, "CACHE", 40 * 128)
    assert solved(sf.CSVC(kernel=RBF), *sample(0))[0].gap < 1e-12


def test_only_an_exact_and_clear_answer_skips_the_polish():
    found, _ = solved(sf.CSVC(kernel=RBF), *sample(0))
    qp, point = found.problem, found.point
    assert stored_gram.as_it_stands(qp, point)
    assert not stored_gram.as_it_stands(
        qp, solved(sf.CSVC(kernel=RBF), *sample(0), tol=1e-3)[0].point
    )
    crumbs = np.where(point.beta == 0, 1e-17 * qp.t, point.beta)
    assert not stored_gram.as_it_stands(qp, point._replace(beta=crumbs))


def test_a_start_follows_the_caps():
    first, _ = solved(sf.CSVC(0.01, kernel=RBF), *sample(0, 200))
    form = sf.CSVC(0.02, kernel=RBF)
    (warm, few), (cold, many) = (
        solved(form, *sample(0, 200), start=s, tol=1e-3) for s in (first, None)
    )
    assert few.iterations < many.iterations
    assert warm.lower == pytest.approx(cold.lower, rel=1e-4)


@pytest.mark.parametrize("whole", [0, 1000], ids=["nested", "stored"])
@pytest.mark.parametrize(
    "form",
    [sf.CSVC(30, kernel=RBF), sf.NuSVC(0.35, kernel=RBF), sf.EpsilonSVR(0.5, 0.9, kernel=RBF)],
    ids=repr,
)
def test_working_sets_and_shrinking_come_near_the_optimum(form, whole, monkeypatch):
    monkeypatch.setattr(working_sets, "BLOCK", 64)
    monkeypatch.setattr(working_sets, "WHOLE", whole)
    X, y, _ = sample(0, 700)
    qp = Job(form, form.prepare(X, y)).box.qp
    assert not isinstance(qp.space, GramSpace)
    found = stored_gram.bounds(qp, working_sets.solve(qp, None, Monitor(qp)))
    assert found.lower <= form.solve(X, y).primal_objective <= found.upper and found.gap < 2e-3


def test_a_nearly_constant_f_is_solved_on_its_own_scale():
    X = sample(0, 700)[0]
    form, y = sf.CSVC(1e-6, kernel=RBF), np.arange(700) % 3 == 0
    found, exact = form.solve(X, y), form.solve(X, y, solver="interior", tol=1e-12)
    assert found.route.solver == "smo"
    assert_allclose(found.fitted, exact.fitted, rtol=0, atol=0.01 * np.ptp(exact.fitted))


def test_a_recorded_solve_shows_the_dual_rising_to_the_same_optimum():
    form, data = sf.CSVC(kernel=RBF), sample(0)
    history = form.solve(*data, solver="smo", record=True).route.history
    dual = np.array([step.dual_objective for step in history])
    assert len(dual) > 10 and np.diff(dual).min() > -1e-9 and dual[0] < dual[-1] / 2
    assert dual[-1] == pytest.approx(form.solve(*data).dual_objective, rel=1e-12)


@pytest.mark.parametrize("N", [300, 1600], ids=["stored", "working sets"])
@pytest.mark.parametrize("form", [sf.CSVC(), sf.NuSVC(0.6), sf.EpsilonSVR(0.1)], ids=repr)
def test_numpy_and_compiled_code_agree_to_the_last_bit(form, N, monkeypatch):
    form, (X, y, s), found = form.with_params(kernel=RBF), sample(1, N), []
    for rent in np.inf, -1:
        monkeypatch.setattr(lanes, "RENT", rent)
        found.append(form.solve(X, y, s))
    assert found[0].route.solver == "smo" and found[0].route.iterations > 100
    assert found[0].route.iterations == found[1].route.iterations
    assert np.array_equal(found[0].dual_coef, found[1].dual_coef)
