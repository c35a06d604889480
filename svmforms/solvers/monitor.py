"""Watching a solve: its clock, its progress bar, its history and its latest iterate."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import Certificate, certify
from svmforms.problems import BoxQP
from svmforms.route import Route
from svmforms.runtime.progress import bar_delay
from svmforms.runtime.threads import abandoned


class OutOfTime(Exception):
    """The time limit has passed."""


class Monitor:
    """The solvers of a box ``problem`` call ``step`` once an iteration, and any other ``check``.

    ``diagnose`` raises if the problem has no useful solution. That can cost a linear program, so
    solvers call it only once they have reason to doubt.
    """

    def __init__(
        self,
        problem: BoxQP | None,
        diagnose: Callable[[], None] = lambda: None,
        time_limit: float | None = None,
        record: bool = False,
        progress: bool | None = False,
    ) -> None:
        self.problem, self.diagnose, self.record = problem, diagnose, record
        self.started = time.perf_counter()
        self.time_limit = np.inf if time_limit is None else time_limit
        self.iterations = self.pivots = 0
        self.route = Route("both", "none", "no solver had started")  # the attempt under way
        self.out_of_digits = False  # set once it is clear that float64 cannot hold the answer
        self.history: list[tuple[int, float, float, float]] = []
        self.best: Callable[[], Any] = lambda: None  # the answer to give if it is stopped now
        self._latest: tuple[BoxQP, Array, Array | None] | None = None
        self._bar_after = bar_delay(progress)
        self._bar: Any = None

    @property
    def seconds(self) -> float:
        """The time since the solve began."""
        return time.perf_counter() - self.started

    def step(self, qp: BoxQP, beta: Array, w: Array | None, stage: str, count: int = 1) -> None:
        """Note an iterate of the problem or of a subproblem."""
        self.iterations += count
        self._latest = (qp, beta, w)
        if self.record:
            self.note(self.latest())
        self.check(stage)

    def note(self, certificate: Certificate) -> None:
        """Add a certificate's bounds to the history, if one is being kept."""
        if self.record:
            self.history.append(
                (self.iterations, self.seconds, certificate.upper, certificate.lower)
            )

    def check(self, stage: str) -> None:
        """Show that the solve is alive, and stop it if its time is up."""
        seconds = self.seconds
        if self._bar_after is not None and seconds >= self._bar_after:
            self._show(stage)
        if seconds > self.time_limit:
            raise OutOfTime
        if abandoned():
            raise KeyboardInterrupt

    def latest(self) -> Certificate:
        """The bounds that the latest iterate proves."""
        assert self.problem is not None
        qp, beta, w = self._latest or (self.problem, np.zeros(len(self.problem)), None)
        beta = qp.lift(beta)
        if w is None or not qp.space.explicit:
            beta = self.problem.feasible(beta)
            w = self.problem.combine(beta)
        return certify(self.problem, beta, w, None)

    def _show(self, stage: str) -> None:
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(desc="solving", unit=" iterations", leave=False)
        self._bar.set_postfix_str(stage, refresh=False)
        self._bar.update(self.iterations - self._bar.n)

    def close(self) -> None:
        """Remove the progress bar, and drop ``best``, whose cycle would keep the data alive."""
        self.best = lambda: None
        if self._bar is not None:
            self._bar.close()
