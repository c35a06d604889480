"""``compare`` runs each side and solver, and reports what happened to each."""

import pickle
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest

import svmforms as sf
from svmforms.solvers.conic import settings
from tests.support import real_data

X, y = sf.datasets.overlapping(40)


def test_every_side_and_solver_agrees(capfd):
    comparison = sf.compare(sf.CSVC(), X, y)
    assert capfd.readouterr() == ("", "")
    table = comparison.to_frame().set_index(["side", "solver"])
    solvers = {"CLARABEL", "ECOS", "OSQP", "HIGHS"} & set(settings.installed())
    assert set(table.index[1:]) == {(side, s) for side in ("primal", "dual") for s in solvers}
    assert table.certified.all()
    assert table.f_difference.max() < 1e-10
    assert table.gap.max() < 1e-12 < table.gap_before_polish.max()
    assert not table.category_changes.any()
    assert table.objective.tolist() == pytest.approx([table.objective.iloc[0]] * len(table))
    assert table.variables["primal", "OSQP"] == 2 + 1 + 40  # w, b and z
    assert table.constraints["primal", "OSQP"] == 2 * 40
    assert comparison["dual", "osqp"].route.seconds == table.seconds["dual", "OSQP"]
    assert str(pickle.loads(pickle.dumps(comparison))) == str(comparison)
    assert comparison._repr_html_().count("<tr>") == len(table) + 1


def test_raw_answers_differ():
    data = real_data("classification", scaled=False)
    comparison = sf.compare(
        sf.CSVC(100), *data, sides="dual", solvers="CLARABEL", raw=True, tol=1e-12
    )
    raw, row = comparison["dual", "CLARABEL"], comparison.to_frame().iloc[1]
    f = comparison.reference.fitted
    assert row.f_difference == np.abs(raw.fitted - f).max() / np.abs(f).max() > 1e-12
    assert (row.objective, row.certified) == (raw.dual_objective, False)
    assert "[1] Not certified" in str(comparison)


def test_a_solver_that_cannot_take_the_problem_gets_a_note():
    comparison = sf.compare(sf.BudgetSVC(25), X, y, solvers=["interior", "OSQP", "CLARABEL"])
    assert comparison.to_frame().certified.tolist() == [True, True, False, True, False, True]
    assert comparison["primal", "OSQP"] is None
    assert str(comparison).count("OSQP can't take") == 1


def test_a_time_limit_is_noted():
    comparison = sf.compare(sf.CSVC(), X, y, solvers="CLARABEL", time_limit=1e-6)
    assert comparison.to_frame().note.tolist() == ["", *["Stopped by the time limit."] * 2]


def test_what_is_wrong_for_every_solver_is_raised():
    with pytest.raises(sf.NotSeparableError):
        sf.compare(sf.HardMargin(), X, y)
    with pytest.raises(ValueError, match="Unknown solver"):
        sf.compare(sf.CSVC(), X, y, solvers=["CLARABLE"])
    with pytest.raises(TypeError, match="takes one formulation"):
        sf.compare(sf.OneVsOne(sf.CSVC()), X, y)
    with pytest.raises(ValueError, match="side must be"):
        sf.compare(sf.CSVC(), X, y, sides="left")


def test_a_users_formulation_with_an_extra_array():
    @dataclass(frozen=True)
    class Costly(sf.Classification):
        def state_primal(self, data, f):
            z = cp.Variable(data.N, name="z")
            objective = cp.Minimize(f.norm2 / 2 + data.extra["cost"] @ z)
            return sf.Program(objective, alpha=f.margins >= 1 - z, beta=z >= 0)

    cost = np.linspace(0.5, 2, len(y))
    table = sf.compare(Costly(), X, y, solvers=["CLARABEL", "OSQP"], cost=cost).to_frame()
    optimum = sf.CSVC().solve(X, y, cost).primal_objective
    assert table.side.tolist()[1:] == ["primal", "primal", "dual", "dual"]
    assert table.objective.tolist() == pytest.approx([optimum] * 5)
    assert table.certified.all()


def test_runs_that_could_not_be_stopped_in_time_are_left_out(monkeypatch):
    form, data = sf.CSVC(kernel=sf.RBF()), sf.datasets.overlapping(3000, distance=6)
    with monkeypatch.context() as patch:
        patch.setattr(cp.Problem, "get_problem_data", lambda *_, **__: pytest.fail("it ran"))
        comparison = sf.compare(form, *data)
    assert comparison.reference.certified
    assert all(run.solution is None and "Not run" in run.note for run in comparison.runs[1:])

    monkeypatch.setattr("svmforms.analysis.compare.PRODUCTS_A_SECOND", 1)
    for limit, ran in [(10, [True, True, False]), (None, [True] * 3)]:
        options = {"sides": "dual", "solvers": ["interior", "CLARABEL"], "time_limit": limit}
        assert sf.compare(form, X, y, **options).to_frame().certified.tolist() == ran


def test_a_solver_without_a_clock_is_left_out_sooner(monkeypatch):
    pytest.importorskip("ecos")
    monkeypatch.setattr("svmforms.analysis.compare.PRODUCTS_A_SECOND", X.size)  # 2 s a factor
    comparison = sf.compare(sf.CSVC(), X, y, sides="dual", solvers=["CLARABEL", "ECOS"])
    assert comparison["dual", "CLARABEL"].certified
    assert "about 40 s" in comparison.runs[-1].note


def test_progress_counts_the_runs(capsys):
    sf.compare(sf.CSVC(), X, y, solvers="CLARABEL", progress=True)
    assert "0/2" in capsys.readouterr().err
