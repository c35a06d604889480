"""Progress bars, and when they appear."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

QUIET_SECONDS = 2.0  # a solve that ends sooner shows no bar
TICK = 0.5  # seconds between redraws of a progress bar that has not moved


def bar_delay(progress: bool | None) -> float | None:
    """The seconds after which a bar appears, or None if it never does.

    By default, progress is shown in a terminal or a notebook, and kept out of logs.
    """
    if progress is not None:
        return 0 if progress else None
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return QUIET_SECONDS if in_notebook or (sys.stderr and sys.stderr.isatty()) else None


@contextmanager
def counting(total: int, unit: str, delay: float | None) -> Iterator[Callable[[], Any]]:
    """A function that advances a progress bar, which appears after ``delay`` seconds, or never."""
    if delay is None:
        yield lambda: None
        return
    from tqdm import tqdm

    def tick() -> None:
        # tqdm draws only when it is advanced, and one item can take minutes.
        while not ended.wait(TICK):
            bar.update(0)

    ended, clock = Event(), Thread(target=tick, daemon=True)
    steady: dict[str, Any] = {"miniters": 0, "smoothing": 0}  # so that ticks don't skew the rate
    with tqdm(total=total, unit=f" {unit}", delay=delay, leave=False, **steady) as bar:
        clock.start()
        try:
            yield bar.update
        finally:
            ended.set()
            clock.join()
