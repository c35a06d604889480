"""Threads, joblib workers and a Dask cluster all give the serial results."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import psutil
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import svmforms as sf
from svmforms.runtime import jobs, threads
from tests.user_forms import Watched, blas_limit, blobs, die_once, mean_f, note_process

X, y = blobs(100, k=5)
NEW = blobs(25, seed=1)[0]
FORM = sf.CSVC(kernel=sf.RBF())
GRID = {"C": [1, 10], "kernel__gamma": [0.1, 0.5, 2]}


def tuned(form=FORM, **how):
    return sf.tune(form, X, y < 2, GRID, cv=3, scoring=mean_f, **how).scores


def paired(form=FORM, **how):
    return sf.OneVsOne(form).solve(X, y, **how).decision_function(NEW)


def against_rest(form=FORM, **how):
    return sf.OneVsRest(form).solve(X, y, **how).decision_function(NEW)


@pytest.fixture(scope="module")
def client():
    how = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **how) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("work", [tuned, paired, against_rest])
def test_threads_give_the_serial_results(work):
    serial = work(n_jobs=1)
    with threadpool_limits(2):
        assert_allclose(work(), serial, atol=1e-12)
        with joblib.parallel_config("threading", n_jobs=2):
            assert_allclose(work(), serial, atol=1e-12)
        assert blas_limit(None) == 2


def test_worker_processes_give_the_serial_results(tmp_path):
    form = Watched(kernel=sf.RBF(), hook=partial(note_process, tmp_path))
    assert_allclose(paired(form, n_jobs=2), paired(n_jobs=1), atol=1e-12)
    processes = {int(file.name) for file in tmp_path.iterdir()}
    assert processes and os.getpid() not in processes
    assert_allclose(tuned(n_jobs=2), tuned(n_jobs=1), atol=1e-12)
    with pytest.raises(sf.NotSeparableError) as caught:
        paired(sf.HardMargin(), n_jobs=2)
    assert caught.value.witness.positive.sum() == pytest.approx(1)
    assert max(jobs.run(blas_limit, range(4), 2, 1)) <= max(joblib.cpu_count() // 2, 1)


def test_worker_threads_do_not_oversubscribe_blas():
    with threadpool_limits(2):
        assert jobs.run(blas_limit, range(3), None, at_once=2) == [1, 1, 1]
        with joblib.parallel_config("threading"):
            assert jobs.run(blas_limit, range(3), 2, at_once=1) == [1, 1, 1]
        assert jobs.run(blas_limit, range(3), 1, at_once=1) == [2, 2, 2]


@pytest.mark.parametrize("work", [tuned, paired, against_rest])
def test_a_dask_cluster_gives_the_serial_results(client, work, tmp_path):
    serial = work(n_jobs=1)
    with joblib.parallel_config("dask"):
        found = work(Watched(kernel=sf.RBF(), hook=partial(note_process, tmp_path)))
        assert jobs.run(blas_limit, range(2), None, 1) == [1, 1]
    assert_allclose(found, serial, atol=1e-12)
    assert {int(file.name) for file in tmp_path.iterdir()} & set(client.run(os.getpid).values())


def test_a_dask_worker_killed_midway_changes_nothing(client, tmp_path):
    serial, workers = tuned(n_jobs=1), client.run(os.getpid).values()
    with joblib.parallel_config("dask"):
        found = tuned(Watched(kernel=sf.RBF(), hook=partial(die_once, tmp_path)))
    assert_allclose(found, serial, atol=1e-12)
    victim = int((tmp_path / "3").read_text())
    assert victim in workers and not psutil.pid_exists(victim)


@pytest.mark.parametrize("work", [tuned, paired, against_rest])
@pytest.mark.parametrize("n_jobs", [None, 1])
def test_an_interrupt_stops_the_whole_loop(work, n_jobs):
    started, solves = [], set()

    def interrupt(form, data):
        if data.N > 24:  # one solve lowers several times, and tests a lowering on 24 of its rows
            solves.add((form.C, form.kernel, data.X.tobytes(), data.y.tobytes()))
        started.append(turn := object())
        if started[0] is turn:
            raise sf.SolveInterrupted("interrupted", None)
        time.sleep(0.05)

    with threadpool_limits(2), pytest.raises(KeyboardInterrupt):
        work(Watched(kernel=sf.RBF(), hook=interrupt), n_jobs=n_jobs)
    assert len(solves) <= 3  # the other thread may have begun a fold's two solves


def test_overlapping_solves_give_the_threads_back():
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    def solve(pause):
        return sf.CSVC(kernel=lambda X: (time.sleep(pause), X)[1]).solve(X, y < 2)

    def limited():
        with threadpool_limits(1):
            return counts()

    before = counts()
    with ThreadPoolExecutor(2) as pool:
        pool.submit(solve, 0.05)
        time.sleep(0.05)
        pool.submit(solve, 0.1).result()
        assert counts() == before
        assert set(ThreadPoolExecutor(1).submit(limited).result()) == {1}


def test_all_cores_are_used_where_no_blas_is_known(monkeypatch):
    def whose(part):
        time.sleep(0.05)
        return threading.get_ident()

    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    assert len(set(threads.spread(whose, 6, 1))) == 3


def test_the_multiprocessing_backend():
    with joblib.parallel_config("multiprocessing"):
        assert_allclose(tuned(n_jobs=2), tuned(n_jobs=1), atol=1e-12)
