"""Who uses the cores during a solve.

NumPy and SciPy each bring a BLAS whose idle threads spin, and they slow each other and our own
threads severalfold. So a solve holds BLAS to one thread and spreads whole tiles of work itself,
over as many threads as BLAS was allowed. A limit set by joblib, threadpoolctl or
``OMP_NUM_THREADS`` therefore limits svmforms too. Where threadpoolctl knows no BLAS, as with
Apple's Accelerate, all cores are used.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (the controller sees only libraries that are already loaded)
from threadpoolctl import ThreadpoolController

from svmforms.runtime import clock

T = TypeVar("T")

_holding = threading.Lock()  # threadpoolctl lets one thread at a time set BLAS's limit
_holder: int | None = None
_allowed = 1
_team = threading.local()  # .failures, in a thread that shares a spread with others


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a fork leaves the threads behind."""
    return ThreadPoolExecutor(thread_name_prefix="svmforms")


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread, unless this or another solve already does."""
    global _holder, _allowed
    if not _holding.acquire(blocking=False):
        yield
        return
    try:
        counts = [library["num_threads"] for library in _blas().info()]
        _holder, _allowed = threading.get_ident(), min(counts) if counts else joblib.cpu_count()
        with _blas().limit(limits=1):
            yield
    finally:
        _holder = None
        _holding.release()


def blas_threads(large: bool = True) -> AbstractContextManager[Any]:
    """Give BLAS its threads back for one factorisation that is ``large``, unless they are busy."""
    idle = _holder == threading.get_ident() and getattr(_team, "failures", None) is None
    return _blas().limit(limits=_allowed) if large and idle else nullcontext()


def abandoned() -> bool:
    """Whether another part of this thread's spread has failed, or been interrupted."""
    return bool(getattr(_team, "failures", None))


def spread(work: Callable[[slice], T], length: int, step: int) -> list[T]:
    """``work(part)`` for each part of ``range(length)``, ``step`` long, on all allowed threads.

    A spread within a spread stays on its thread. The first error stops the rest, and is raised.
    """
    parts = [slice(start, min(start + step, length)) for start in range(0, length, step)]
    if len(parts) < 2:
        return [work(part) for part in parts]

    def checked(part: slice) -> T:
        clock.check()
        return work(part)

    if getattr(_team, "failures", None) is not None:
        return [checked(part) for part in parts]
    results: list[Any] = [None] * len(parts)
    waiting = enumerate(parts)
    failures: list[BaseException] = []

    def drain() -> None:
        _team.failures = failures
        try:
            for index, part in waiting:
                if not failures:
                    results[index] = checked(part)
        except BaseException as error:
            failures.append(error)
        finally:
            _team.failures = None

    with own_threads():
        helpers = min(_allowed, len(parts)) - 1
        started = [_pool(os.getpid()).submit(copy_context().run, drain) for _ in range(helpers)]
        try:
            drain()
            wait([future for future in started if not future.cancel()])
        except KeyboardInterrupt as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return results
