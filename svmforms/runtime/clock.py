"""Stopping a solve from deep inside it, when its time is up or Ctrl-C is pressed."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

POLL = 0.05  # seconds between looks at the clock while another library works
GRACE = 0.4  # and for which a solver that knows the limit may yet hand over its last iterate

_watcher: ContextVar[Callable[[], None]] = ContextVar("watcher", default=lambda: None)


class OutOfTime(Exception):
    """The time limit has passed."""


@contextmanager
def watched(watcher: Callable[[], None]) -> Iterator[None]:
    """Have each ``check`` call the ``watcher``, which may raise, after those that are there."""
    outer = _watcher.get()
    token = _watcher.set(lambda: outer() or watcher())  # type: ignore[func-returns-value]
    try:
        yield
    finally:
        _watcher.reset(token)


def within(seconds: float | None) -> Callable[[], None]:
    """A watcher that allows so many seconds from now."""
    started = time.perf_counter()

    def watcher() -> None:
        if seconds is not None and time.perf_counter() - started > seconds:
            raise OutOfTime

    return watcher


def check() -> None:
    """Any loop that can take a second calls this, and may be left by an exception."""
    _watcher.get()()


def awaited(call: Callable[[], T], cancel: Callable[[], None]) -> T:
    """A long call that releases the GIL. If the wait is cut short, it is told to ``cancel``."""
    thread = ThreadPoolExecutor(1, "svmforms")
    future = thread.submit(call)
    try:
        while not wait([future], POLL).done:
            check()
    except OutOfTime:
        if not wait([future], GRACE).done:
            raise
    finally:
        if not future.done():
            cancel()
        thread.shutdown(wait=False)
    return future.result()
