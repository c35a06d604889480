"""Being stopped deep inside a solve, and what is shown meanwhile."""

import os
import pickle
import re
import subprocess
import sys
import time
from threading import Event

import numpy as np
import pytest

import svmforms as sf
from benchmarks.problems import problem
from svmforms.runtime import clock, progress
from svmforms.runtime.compiler import NOTICE
from svmforms.solvers import monitor
from svmforms.solvers.monitor import Monitor
from svmforms.spaces import gram

RBF = sf.RBF(0.2)


def stop_within(function, monkeypatch, error=clock.OutOfTime):
    """Have the time run out at the first look at the clock from inside this function."""

    def watch(_):
        frame = sys._getframe()
        while frame := frame.f_back:
            if frame.f_code.co_name == function:
                raise error

    monkeypatch.setattr(Monitor, "watch", watch)
    monkeypatch.setattr(clock, "POLL", 0)
    monkeypatch.setattr(clock, "GRACE", 0)


@pytest.mark.parametrize(
    ("function", "form", "data", "options"),
    [
        ("cg", sf.PenalizedSVC("square", 10, kernel=RBF), "curve 1000x4", {}),
        ("kernel_product", sf.NuSVC(kernel=RBF), "curve 2000x4", {}),
        ("awaited", sf.SparseSVC(1e-3), "dense 1000x50", {}),
        ("awaited", sf.CSVC(kernel=RBF), "curve 400x4", {"side": "dual"}),
        ("awaited", sf.zoo.ElasticNetSVC(), "dense 3000x10", {"side": "primal"}),
        ("follow", sf.zoo.ElasticNetSVC(), "dense 3000x10", {}),
    ],
)
def test_a_long_step_is_left_with_true_bounds(function, form, data, options, monkeypatch):
    optimum = form.solve(*problem(data)).primal_objective
    stop_within(function, monkeypatch)
    with pytest.warns(UserWarning, match="time limit"):
        found = form.solve(*problem(data), **options)
    assert found.proved and not found.certified and found.route.stopped == "time limit"
    assert found.dual_objective <= optimum <= found.primal_objective < np.inf


@pytest.mark.parametrize("kernel", [sf.Linear(), RBF], ids=repr)
def test_the_bounds_only_tighten_and_start_from_those_of_zero(kernel, monkeypatch):
    (X, y), found = problem("curve 200x4"), []
    monkeypatch.setattr(monitor, "GLANCE", 0)
    monkeypatch.setattr(monitor, "THRIFT", 0)
    for last in range(1, 8):

        def watch(self, last=last):
            if self.iterations >= last:
                raise clock.OutOfTime

        monkeypatch.setattr(Monitor, "watch", watch)
        with pytest.warns(UserWarning, match="time limit"):
            found.append(sf.CSVC(1e3, kernel=kernel).solve(X, y, solver="interior"))
    upper, lower = np.transpose([(each.primal_objective, each.dual_objective) for each in found])
    at_zero = 2e3 * min((y > 0).sum(), (y < 0).sum())
    assert upper[0] <= at_zero * (1 + 1e-9) and lower[0] >= -1e-3 and upper[-1] < at_zero
    assert np.diff(upper).max() <= 1e-3 and np.diff(lower).min() >= -1e-3


def test_ctrl_c_is_obeyed_before_the_bounds_are_worked_out(monkeypatch):
    (X, y), passes, product = problem("curve 2000x4"), [], gram.kernel_product
    optimum = sf.CSVC(kernel=RBF).solve(X, y).primal_objective
    stop_within("_round", monkeypatch, KeyboardInterrupt)
    monkeypatch.setattr(gram, "kernel_product", lambda *a: passes.append(a[2].size) or product(*a))
    started = time.perf_counter()
    with pytest.raises(sf.SolveInterrupted) as caught:
        sf.CSVC(kernel=RBF).solve(X, y)
    elapsed = time.perf_counter() - started
    assert not any(passes)
    best = pickle.loads(pickle.dumps(caught.value)).solution
    assert best.route.seconds <= elapsed
    assert best.dual_objective <= optimum <= best.primal_objective


def test_another_librarys_call_is_told_to_stop():
    cancelled = Event()
    with clock.watched(clock.within(0)), pytest.raises(clock.OutOfTime):
        clock.awaited(lambda: cancelled.wait(30), cancelled.set)
    assert cancelled.is_set() and clock.awaited(lambda: time.sleep(0.1) or 7, cancelled.clear) == 7


@pytest.mark.parametrize(
    ("form", "data"),
    [
        (sf.CSVC(), "dense 500x4"),
        (sf.CSVC(10, kernel=RBF), "curve 3000x4"),
        (sf.zoo.ElasticNetSVC(), "dense 500x4"),
    ],
    ids=["interior", "working sets", "a band"],
)
def test_a_notebook_gets_a_bar_of_the_gaps_digits(form, data, monkeypatch):
    shown = []

    class Handle:
        def __init__(self, bundle, **options):
            self.update(bundle)

        def update(self, bundle, **options):
            shown.append(bundle)

    monkeypatch.setattr("IPython.display.display", Handle)
    monkeypatch.setattr(progress, "_in_notebook", lambda: True)
    monkeypatch.setattr(progress, "REDRAW", 0)
    monkeypatch.setattr(monitor, "GLANCE", 0)
    monkeypatch.setattr(monitor, "THRIFT", 0)
    form.solve(*problem(data), progress=True)
    pattern = r'<progress value="(.*)" max="8.0"></progress> .* aiming for 1e-08'
    digits = [float(re.match(pattern, bar["text/html"])[1]) for bar in shown]
    assert digits[0] < 1 and digits[-1] == pytest.approx(8) and len(set(digits)) > 3


def test_a_new_process_says_when_it_compiles_and_takes_the_same_route_throughout(tmp_path):
    code = """
import sys, svmforms as sf
from svmforms.runtime import lanes
X, y = sf.datasets.moons(300)
solve = lambda: sf.CSVC(kernel=sf.RBF()).solve(X.round(1), y)
lanes.RENT = 60
first = solve()
assert "numba" not in sys.modules
lanes.hurry()
later = solve()
assert (first.alpha == later.alpha).all() and first.route.iterations == later.route.iterations
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    said = [
        subprocess.run(
            [sys.executable, "-c", code],
            env=environment,
            check=True,
            capture_output=True,
            text=True,
        ).stderr
        for _ in range(2)
    ]
    assert said[0].count(NOTICE) == 1 and NOTICE not in said[1]
