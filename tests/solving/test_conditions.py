"""Solves from several threads, with nowhere to write, out of time, and under a real Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import osqp
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import svmforms as sf
from svmforms.solvers.monitor import Monitor

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and paths")
CURVED = sf.CSVC(10, kernel=sf.RBF())


def noisy(N, n=10):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, n))
    return X, X[:, 0] + X[:, 1] ** 2 + rng.normal(size=N) > 1


def test_threads_get_their_own_answers_and_give_blas_back():
    small, large = noisy(60), noisy(700)
    calls = [
        partial(CURVED.solve, *large),
        partial(sf.NuSVC(0.6, kernel=sf.RBF()).solve, *large),
        partial(sf.CSVC().solve, *large),
        partial(sf.SparseSVC().solve, *large),
        partial(CURVED.solve, *small, side="dual"),
        partial(sf.CSVC().solve, *small, side="primal", solver="OSQP"),
        partial(sf.CSVC().solve, *small, side="primal", solver="HIGHS"),
        partial(sf.zoo.RobustSVC().solve, *small),
        partial(sf.zoo.ElasticNetSVC().solve, *small, side="dual"),
    ]
    expected = [call().fitted for call in calls]
    interval = sys.getswitchinterval()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(6) as pool:
        before = {library["filepath"]: library["num_threads"] for library in threadpool_info()}
        sys.setswitchinterval(1e-5)  # so that the threads interleave even within short solves
        try:
            solutions = list(pool.map(lambda call: call(), calls * 2))
        finally:
            sys.setswitchinterval(interval)
        assert {lib["filepath"]: lib["num_threads"] for lib in threadpool_info()} == before
    for solution, fitted in zip(solutions, expected * 2, strict=True):
        assert solution.fitted == pytest.approx(fitted, abs=1e-8)


@posix
def test_the_loops_compile_where_no_cache_can_be_written(tmp_path):
    # A file in each folder's place stops root too, as permissions would not.
    shutil.copy(Path(sf.__file__).parent / "runtime/compiler.py", tmp_path / "loops.py")
    (tmp_path / "__pycache__").touch()
    (tmp_path / "job.py").write_text("import loops\nprint(loops.compiled(lambda x: x + 1)(1))")
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    done = subprocess.run(
        [sys.executable, "job.py"], cwd=tmp_path, env=os.environ | nowhere, capture_output=True
    )
    assert (done.stdout, done.stderr) == (b"2\n", b"")


@pytest.mark.parametrize(
    ("form", "options"),
    [
        (CURVED, {}),
        (sf.CSVC(), {}),
        (sf.CSVC(), {"solver": "coordinate"}),
        (sf.SparseSVC(), {}),
        (sf.CSVC(), {"side": "dual"}),
        (sf.CSVC(), {"solver": "OSQP"}),
    ],
    ids=str,
)
def test_out_of_time_the_bounds_still_hold(form, options):
    data = noisy(700)
    with pytest.warns(UserWarning, match="time limit") as caught:
        stopped = form.solve(*data, time_limit=1e-6, **options)
    assert caught[0].filename == __file__
    assert (stopped.certified, stopped.route.stopped) == (False, "time limit")
    optimum = form.solve(*data).primal_objective
    assert stopped.dual_objective <= optimum * (1 + 1e-12) <= stopped.primal_objective * (1 + 1e-11)


@pytest.fixture
def ctrl_c():
    """Python's own handler, which a job in the background does not start with."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield partial(os.kill, os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@posix
@pytest.mark.parametrize("form", [CURVED, sf.CSVC()], ids=repr)
def test_ctrl_c_hands_over_the_best_so_far(form, ctrl_c, monkeypatch):
    data, step = noisy(700), Monitor.step
    optimum = form.solve(*data).primal_objective
    monkeypatch.setattr(Monitor, "step", lambda *a, **k: (step(*a, **k), ctrl_c(), time.sleep(5)))
    with pytest.raises(sf.SolveInterrupted) as caught:
        form.solve(*data)
    best = caught.value.solution
    assert not best.certified
    assert best.dual_objective <= optimum * (1 + 1e-12) <= best.primal_objective * (1 + 1e-11)


@posix
@pytest.mark.parametrize("form", [sf.CSVC(100), sf.zoo.ElasticNetSVC(1e-3, 1e-3)], ids=repr)
def test_ctrl_c_is_not_lost_in_a_solver_that_catches_it(form, ctrl_c, monkeypatch):
    solve = osqp.OSQP.solve

    def endless(solver, *args, **options):
        monkeypatch.undo()
        solver.update_settings(max_iter=10**7, check_termination=0, time_limit=20)
        with subprocess.Popen(["sh", "-c", f"sleep 0.5; kill -INT {os.getpid()}"]):
            return solve(solver, *args, **options)

    data = noisy(200)
    monkeypatch.setattr(osqp.OSQP, "solve", endless)
    with pytest.raises(sf.SolveInterrupted):
        form.solve(*data, side="primal", solver="OSQP")
