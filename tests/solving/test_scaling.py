"""Work and memory grow no faster than the job needs. They are counted here, and never timed."""

import gc
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
from matplotlib.figure import Figure

import svmforms as sf
from svmforms.analysis.homotopy import careful, follow
from svmforms.runtime import progress
from svmforms.solvers import policy
from tests.analysis.test_path import assert_right
from tests.literature import CASES


def noisy(N, n=6):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(N, n))
    return X, X[:, 0] + X[:, -1] + 0.5 * rng.normal(size=N) > 0


@pytest.mark.parametrize("rounded", [False, True])
def test_a_path_on_raw_features_stays_in_the_compiled_loop(rounded, monkeypatch):
    X, y = noisy(400)
    X = ((X.round() if rounded else X) + 3) * np.geomspace(0.01, 1e4, 6)
    slow, trace = [], careful.trace
    monkeypatch.setattr(careful, "trace", lambda *given: slow.append(1) or trace(*given))
    path = sf.c_path(sf.CSVC(), X, y, C_max=100)
    assert len(path.breakpoints) > 20
    assert not slow
    assert_right(path, X, y)


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF(0.5)])
def test_a_path_takes_each_repeated_point_once(kernel, monkeypatch):
    monkeypatch.setattr(follow, "LONGEST_PATH", 30)
    X, y = noisy(15, 2)
    rng = np.random.default_rng(2)
    rows, weights = rng.integers(15, size=300), rng.choice([0, 0.3, 1], size=300)
    X, y = X[rows], y[rows] ^ (rng.random(300) < 0.1)
    path = sf.c_path(sf.CSVC(kernel=kernel), X, y, weights, C_max=10)
    assert_right(path, X, y, weights)


def test_part_of_a_path_is_read_and_drawn_without_the_whole_table(monkeypatch):
    X, y = noisy(600, 3)
    weights = np.arange(600) % 3
    path = sf.c_path(sf.CSVC(), X, y, weights, C_max=1)
    monkeypatch.setattr("svmforms.analysis.path.LARGEST_TABLE", 150_000)
    monkeypatch.setattr("svmforms.plot.paths.MOST_CORNERS", 100)
    with pytest.raises(ValueError, match="limit is 150,000 entries"):
        path.alpha  # noqa: B018
    values, rows = [0.7, 1e-6, 0.02], [599, 3, *range(4, 100), 4]
    fresh = [sf.CSVC(C).solve(X, y, weights).dual_coef[rows] for C in values[::2]]
    assert path.dual_coef_at(values, rows)[::2] == pytest.approx(np.array(fresh), abs=1e-9)
    with pytest.raises(sf.ParameterRangeError, match="larger C_max"):
        path.dual_coef_at([0.5, 2])
    ax = Figure().subplots()
    sf.plot.c_path(path, ax=ax)
    assert len(ax.lines) >= 300
    assert max(len(line.get_xdata()) for line in ax.lines) <= 400


def test_a_multiclass_statement_takes_memory_in_proportion_to_its_rows():
    # In a process of its own, because Python does not see what cvxpy's compiled code allocates.
    pytest.importorskip("resource")
    script = """
import resource, numpy as np, svmforms as sf
X = np.random.default_rng(0).normal(size=(3000, 2))
y = np.digitize(X.sum(axis=1), [-1, 1])
for N in (100, 3000):
    sf.zoo.CrammerSinger().solve(X[:N], y[:N])
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    small, large = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert large < 2 * small


def test_progress_shows_while_the_first_item_is_still_running(capsys, monkeypatch):
    monkeypatch.setattr(progress, "TICK", 0.01)
    shown, deadline = "", time.monotonic() + 10
    with progress.counting(3, "folds", delay=0.01):
        while "0/3" not in shown and time.monotonic() < deadline:
            time.sleep(0.02)
            shown += capsys.readouterr().err
    assert "0/3" in shown


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF(1.0)])
def test_equivalents_with_thousands_of_points_on_the_margin(kernel):
    # With x₁ = ±1 as the label, every point is on the hard margin. RBF gets copies of two points.
    y = np.tile([-1, 1], 1500)
    X = np.c_[y, np.repeat(np.linspace(-1, 1, 1500), 2) * kernel.explicit]
    sol = sf.CSVC(kernel=kernel).solve(X, y)
    tracemalloc.start()
    interval = sf.equivalents(sol)[sf.CSVC].interval
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(y) ** 2 / 10
    # The multipliers add up to ‖w‖², and need the least cap when they are all equal.
    assert (interval.low, interval.high) == (pytest.approx(sol.norm**2 / len(y)), np.inf)


def test_a_path_leaps_where_pivots_would_only_shuffle_multipliers():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1000, 16))
    y = (X[:, 0] > 0) ^ (rng.random(1000) < 0.1)  # f soon settles on the first feature alone
    path = sf.c_path(sf.CSVC(), X, y, C_max=10)
    assert sum(map(len, path._legs)) < 2 * len(y)
    assert_right(path, X, y)


@pytest.mark.parametrize("name", ["built-in", "TwoC", "Fused", "MKL"])
def test_a_solve_frees_its_memory_without_the_cycle_collector(name):
    case = CASES.get(name, CASES["TwoC"])
    form, (X, y, extra) = case.form if name in CASES else sf.CSVC(), case.data(5000)
    form.solve(X, y, **extra)
    gc.disable()
    tracemalloc.start()
    form.solve(X, y, **extra)
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    gc.enable()
    assert left < X.nbytes / 10


@pytest.mark.parametrize("name", ["CalibratedLogistic", "FairSVC", "LDM", "NeymanPearson"])
def test_a_mean_makes_no_block_of_all_the_points(name, monkeypatch):
    form, (X, y, extra) = CASES[name].form, CASES[name].data(4000)
    expected = form.solve(X, y, **extra).primal_objective
    monkeypatch.setattr(policy, "DENSE_ROWS", 0)  # as for some hundred thousand rows
    tracemalloc.start()
    solution = form.solve(X, y, solver="interior", **extra)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.primal_objective == pytest.approx(expected, rel=1e-10)
    assert peak < 8 * 4000**2 / 4


@pytest.mark.parametrize("form", [sf.zoo.CrammerSinger(), sf.zoo.ElasticNetSVC(0.1)], ids=repr)
def test_a_statement_on_wide_data_factors_only_its_rows(form):
    X, y = np.random.default_rng(0).normal(size=(12, 9500)), np.arange(12) % 2
    own, whole = form.solve(X, y), form.solve(X, y, solver="CLARABEL")
    assert own.route.solver == "interior"
    assert own.primal_objective == pytest.approx(whole.primal_objective, rel=1e-7)
