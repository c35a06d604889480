"""Loops that are written once, and run either in NumPy or compiled, with the same result.

``for k in lanes(start, stop)`` takes one index at a time when it is compiled. In NumPy its body
runs once, with an array of them all. A process starts in NumPy, so that a small job never waits
for the compiler. Such code adds nothing up across its lanes, and is compiled without fused or
reordered arithmetic, so both ways agree to the last bit.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

RENT = 0.5  # seconds that a process spends in NumPy, after which its next job is compiled
OVERDRAFT = 5  # times that, after which a job is not left to finish in NumPy either
spent = 0.0
# Each function that these loops call, with what the compiler takes in its place
unregistered: list[tuple[Callable[..., Any], Callable[..., Any]]] = []


def part(function: Function) -> Function:
    """Mark a function that is called by an ``either_way`` one."""
    unregistered.append((function, function))
    return function


def either_way(function: Function) -> Function:
    """Run in NumPy until the process has spent its ``RENT``, and compiled from then on."""

    @cache
    def machine_code() -> Any:
        from svmforms.runtime.compiler import EXACTLY, compiled  # numba is slow to load

        return compiled(function, EXACTLY)

    @wraps(function)
    def run(*arguments: Any) -> Any:
        global spent
        if spent > OVERDRAFT * RENT:
            return machine_code()(*arguments)
        started = time.perf_counter()
        with np.errstate(all="ignore"):
            result = function(*arguments)
        spent += time.perf_counter() - started
        return result

    return run  # type: ignore[return-value]


def new_job() -> None:
    """Say that a job begins. A script that has only one should seldom wait for the compiler."""
    if spent > RENT:
        hurry()


def hurry() -> None:
    """Say that a job is large enough to be worth the compiler."""
    global spent
    spent = np.inf


def lanes(start: Any, stop: Any) -> Any:
    """The indices from ``start`` to ``stop``."""
    return [np.arange(start, stop)]


def greatest(so_far: Any, values: Any) -> Any:
    """A running maximum over the lanes."""
    return values.max(initial=so_far)


def larger(first: Any, second: Any) -> Any:
    """The larger of two in each lane."""
    return np.maximum(first, second)


def pick(condition: Any, yes: Any, no: Any) -> Any:
    """One of two in each lane."""
    return np.where(condition, yes, no)


def unsigned(index: Any) -> Any:
    """An index that compiled code need not test for wrapping around, so that it vectorises."""
    return index


unregistered += [
    (lanes, lambda start, stop: range(np.uint64(start), np.uint64(stop))),
    (greatest, lambda so_far, values: values if values > so_far else so_far),
    (larger, lambda first, second: first if first > second else second),
    (pick, lambda condition, yes, no: yes if condition else no),
    (unsigned, lambda index: np.uint64(index)),
]
