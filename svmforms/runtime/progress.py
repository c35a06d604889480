"""Progress bars, and when they appear."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from threading import Event, Thread
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 2.0  # a solve that ends sooner shows no bar
REDRAW = 0.1  # the least seconds between two drawings
TICK = 0.5  # seconds between redraws of a progress bar that has not moved


def _in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def bar_delay(progress: bool | None) -> float | None:
    """The seconds after which a bar appears, or None if it never does.

    By default, progress is shown in a terminal or a notebook, and kept out of logs.
    """
    if progress is not None:
        return 0 if progress else None
    return QUIET_SECONDS if _in_notebook() or (sys.stderr and sys.stderr.isatty()) else None


class _NotebookBar(tqdm):
    """The browser's own bar, which needs no widgets."""

    handle: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        from IPython.display import display

        html = f'<progress value="{self.n}" max="{self.total}"></progress> {escape(str(self))}'
        shown = {"text/html": html, "text/plain": str(self)}
        if self.handle:
            self.handle.update(shown, raw=True)
        else:
            self.handle = display(shown, raw=True, display_id=True)
        return True


def bar(total: float, text: str, delay: float = 0, desc: str = "") -> tqdm:
    """A bar with this ``text``, in the form of tqdm's ``bar_format``.

    It stays in a notebook, where an output that is emptied leaves a blank band.
    """
    options: Any = {"total": total, "delay": delay, "desc": desc, "mininterval": REDRAW}
    options |= {"miniters": 0, "smoothing": 0}  # so that ticks don't skew the rate
    if _in_notebook():
        return _NotebookBar(bar_format=text, file=io.StringIO(), **options)
    return tqdm(bar_format="|{bar:20}| " + text, leave=False, **options)


@contextmanager
def counting(total: int, unit: str, delay: float | None) -> Iterator[Callable[..., Any]]:
    """A function that advances a progress bar, which appears after ``delay`` seconds, or never."""
    if delay is None:
        yield lambda count=1: None
        return

    def tick() -> None:
        # tqdm draws only when it is advanced, and one item can take minutes.
        while not ended.wait(TICK):
            shown.update(0)

    ended, clock = Event(), Thread(target=tick, daemon=True)
    with bar(total, f"{{n}}/{total} {unit}, {{elapsed}}, {{remaining}} left", delay) as shown:
        clock.start()
        try:
            yield shown.update
        finally:
            ended.set()
            clock.join()
