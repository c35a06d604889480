"""Many independent solves, such as folds or class pairs, on threads or on joblib workers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from threading import Semaphore
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from svmforms.runtime.threads import spread

T = TypeVar("T")
R = TypeVar("R")


def stays_here(n_jobs: int | None) -> bool:
    """Whether ``run`` keeps the work in this process, where it can share large arrays."""
    return joblib.effective_n_jobs(n_jobs) == 1


def run(
    work: Callable[[T], R],
    items: Sequence[T],
    n_jobs: int | None,
    at_once: int,
    done: Callable[[], Any] = lambda: None,
) -> list[R]:
    """``work(item)`` for each item, in order, calling ``done()`` as each ends.

    Unless ``n_jobs`` or ``joblib.parallel_config`` asks for workers, the items share this process's
    threads, at most ``at_once`` at a time. An item that runs alone has all the threads itself.
    """

    def noted(result: R) -> R:
        done()
        return result

    def in_turn(room: Semaphore, part: slice) -> R:
        with room:
            return noted(work(items[part.start]))

    if stays_here(n_jobs):
        if at_once > 1 and n_jobs is None:
            return spread(partial(in_turn, Semaphore(at_once)), len(items), 1)
        return [noted(work(item)) for item in items]
    # Dask scatters a task's arguments, and cannot recompute them if their worker dies. What is
    # bound into the function travels with the task, which the scheduler can always send again.
    tasks = (joblib.delayed(partial(work, item))() for item in items)
    # Worker processes get their BLAS limit from joblib or Dask. Worker threads need it from here.
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    with threadpool_limits(1, "blas"):
        workers = joblib.Parallel(n_jobs, return_as="generator" if streams else "list")
        return list(map(noted, workers(tasks)))
