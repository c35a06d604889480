"""``record=True`` keeps each step, and changes none."""

import numpy as np
import pytest

import svmforms as sf
from svmforms import datasets
from svmforms.solvers import monitor

RBF = sf.RBF(1.0)
X, y = datasets.overlapping(50)


def numbers(sol):
    return [step.iteration for step in sol.route.history]


@pytest.mark.parametrize(
    ("form", "solver"),
    [
        (sf.CSVC(kernel=RBF), "smo"),
        (sf.CSVC(kernel=RBF, intercept=False), "smo"),
        (sf.NuSVC(0.5, kernel=RBF), "smo"),
        (sf.EpsilonSVR(0.1, kernel=RBF), "smo"),
        (sf.CSVC(), "smo"),
        (sf.CSVC(), "coordinate"),
        (sf.CSVC(), "interior"),
    ],
    ids=str,
)
def test_every_iteration_is_kept_and_none_is_changed(form, solver):
    plain, sol = (form.solve(X, y, solver=solver, record=record) for record in (False, True))
    count = plain.route.iterations
    assert numbers(sol) == [*range(1, count + 1), count]
    assert np.array_equal(sol.dual_coef, plain.dual_coef)
    if solver == "smo":
        dual = [step.dual_objective for step in sol.route.history]
        assert np.diff(dual).min() > -1e-10
        assert (np.diff(dual[:10]) > 0).all()
        assert dual[-2] == pytest.approx(sol.dual_objective, rel=1e-8)


def test_the_first_entry_is_one_pair_at_its_cap():
    # Any two points are orthogonal, so k pairs at the cap C give the dual k·(2C − C²).
    form = sf.CSVC(0.5, kernel=sf.Precomputed())
    history = form.solve(np.eye(6), [1, -1] * 3, solver="smo", record=True).route.history
    assert [step.dual_objective for step in history] == pytest.approx([0.75, 1.5, 2.25, 2.25])


def test_a_long_run_on_working_sets_is_thinned_after_its_limit(monkeypatch):
    monkeypatch.setattr(monitor, "RECORDING_WORK", 30 * 1600**2)
    form, data = sf.CSVC(kernel=RBF), datasets.moons(1600)
    plain, sol = (form.solve(*data, record=record) for record in (False, True))
    kept = np.array(numbers(sol)[:-1])
    assert kept[:32].tolist() == [*range(1, 31), 33, 37]
    assert (kept[30:] / kept[29:-1]).max() < 1.14
    assert kept[-1] > plain.route.iterations / 1.1
    assert sol.route.iterations == plain.route.iterations
    assert (np.diff([step.dual_objective for step in sol.route.history[:40]]) > 0).all()
