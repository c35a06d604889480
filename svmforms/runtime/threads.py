"""Who uses the cores during a solve.

NumPy and SciPy each bring a BLAS whose idle threads spin, and they slow each other and our own
threads severalfold. So a solve holds BLAS to one thread and spreads whole tiles of work itself,
over as many threads as BLAS was allowed. A limit set by joblib, threadpoolctl or
``OMP_NUM_THREADS`` therefore limits svmforms too.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (the controller sees only libraries that are already loaded)
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_lock = threading.Lock()
_solves = 0
_allowed: list[int] = []
_team = threading.local()  # .failures, in a thread that shares a spread with others


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a fork leaves the threads behind."""
    return ThreadPoolExecutor(thread_name_prefix="svmforms")


def _set(counts: Sequence[int]) -> None:
    for library, count in zip(_libraries(), counts, strict=True):
        library.set_num_threads(count)


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread, until the last of the solves that overlap in time has ended."""
    global _solves, _allowed
    with _lock:
        if _solves == 0:
            _allowed = [library.get_num_threads() for library in _libraries()]
            _set([1] * len(_allowed))
        _solves += 1
    try:
        yield
    finally:
        with _lock:
            _solves -= 1
            if _solves == 0:
                _set(_allowed)


@contextmanager
def blas_threads(large: bool = True) -> Iterator[None]:
    """Give BLAS its threads back for one factorisation that is ``large``, unless they are busy."""
    if not large or getattr(_team, "failures", None) is not None:
        yield
        return
    with own_threads():
        with _lock:
            _set(_allowed)
        try:
            yield
        finally:
            with _lock:
                _set([1] * len(_allowed))


def abandoned() -> bool:
    """Whether another part of this thread's spread has failed, or been interrupted."""
    return bool(getattr(_team, "failures", None))


def spread(work: Callable[[slice], T], length: int, step: int) -> list[T]:
    """``work(part)`` for each part of ``range(length)``, ``step`` long, on all allowed threads.

    A spread within a spread stays on its thread. The first error stops the rest, and is raised.
    """
    parts = [slice(start, min(start + step, length)) for start in range(0, length, step)]
    if len(parts) < 2 or getattr(_team, "failures", None) is not None:
        return [work(part) for part in parts]
    results: list[Any] = [None] * len(parts)
    waiting = enumerate(parts)
    failures: list[BaseException] = []

    def drain() -> None:
        _team.failures = failures
        try:
            for index, part in waiting:
                if not failures:
                    results[index] = work(part)
        except BaseException as error:
            failures.append(error)
        finally:
            _team.failures = None

    with own_threads():
        helpers = min(*_allowed or [1], len(parts)) - 1
        started = [_pool(os.getpid()).submit(copy_context().run, drain) for _ in range(helpers)]
        try:
            drain()
            wait([future for future in started if not future.cancel()])
        except KeyboardInterrupt as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return results
