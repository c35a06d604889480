"""Watching a solve: its clock, its progress bar, its history and its best bounds so far."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import Certificate, certify, relative_gap
from svmforms.certificate.estimates import at_the_origin
from svmforms.problems import BoxQP
from svmforms.route import Route
from svmforms.runtime import clock, progress
from svmforms.runtime.threads import abandoned
from svmforms.spaces import GramSpace

GLANCE = 0.2  # the least seconds between two looks at the bounds
THRIFT = 30  # and the least time between them, over the time that one takes
SAMPLE = 400  # points whose f is timed, to foresee a pass over all of them
# Recording a step on N points takes up to N² kernel values. So SMO's steps are all kept only up to
RECORDED, RECORDING_WORK = 10_000, 4e9  # this many steps, and this many steps times N²
THINNING = 1.1  # and from then on, one each time that their count has grown by this factor


class Monitor:
    """The solvers of a box ``problem`` call ``step`` once an iteration, and any other ``check``.

    SMO takes many steps at a time: it asks for a ``trail`` before them, and calls ``batch`` after.
    ``diagnose`` raises if the problem has no useful solution. That can cost a linear program, so
    solvers call it only once they have reason to doubt.
    """

    def __init__(
        self,
        problem: BoxQP | None = None,
        diagnose: Callable[[], None] = lambda: None,
        time_limit: float | None = None,
        record: bool = False,
        shown: bool | None = False,
        tol: float = 1e-8,
    ) -> None:
        self.problem, self.diagnose, self.record, self.tol = problem, diagnose, record, tol
        self.started = time.perf_counter()
        self.time_limit = np.inf if time_limit is None else time_limit
        self.iterations = self.pivots = 0
        self.route = Route("both", "none", "no solver had started")  # the attempt under way
        self.out_of_digits = False  # set once it is clear that float64 cannot hold the answer
        self.history: list[tuple[int, float, float, float]] = []
        self.best: Callable[[], Any] = lambda: None  # the answer to give if it is stopped now
        self.stage, self.gap = "starting", 1.0  # as the bar shows them
        self._latest: tuple[BoxQP, Array, Array | None] | None = None
        self._before = np.zeros(0)  # β where the trail starts
        self._seen: list[Certificate] = []  # those with the best upper and the best lower bound
        self._next_glance, self._closing, self._size = GLANCE, 0.0, 0.0
        self._bar_after = progress.bar_delay(shown)
        self._bar: Any = None

    @property
    def seconds(self) -> float:
        """The time since the solve began."""
        return time.perf_counter() - self.started

    def step(
        self, qp: BoxQP, beta: Array, w: Array | None, stage: str, count: int = 1,
        values: Array | None = None,
    ) -> None:  # fmt: skip
        """Note an iterate of the problem or of a subproblem, with its ``values`` if a kernel's."""
        self.iterations += count
        self._latest = (qp, beta, w)
        if self.record and self._due(self.iterations, stage):
            self.note(self.latest())
        if (began := self.seconds) > self._next_glance and self.problem is not None:
            self._glance(self.problem, qp, beta, values)
            self._next_glance = self.seconds + max(GLANCE, THRIFT * (self.seconds - began))
        self.check(stage)

    def trail(self, beta: Array, most: int) -> Array:
        """Room for the (i, j, βᵢ, βⱼ) of SMO's next steps from β. Without ``record``, none."""
        if self.record:
            self._before = beta.copy()
        return np.empty((most if self.record else 0, 4))

    def batch(
        self, qp: BoxQP, beta: Array, values: Array, count: int, trail: Array,
        rows: Array | None = None,
    ) -> None:  # fmt: skip
        """Note the ``count`` steps that have led to β. The trail's i and j may index ``rows``."""
        between, end = self._before, self.iterations + count
        for iteration, step in enumerate(trail[:count], self.iterations + 1):
            pair = step[:2].astype(np.intp)
            between[pair if rows is None else rows[pair]] = step[2:]
            if self._due(iteration, "SMO"):
                self.step(qp, between, None, "SMO", iteration - self.iterations)
        self.step(qp, beta, None, "SMO", end - self.iterations, values)

    def _due(self, iteration: int, stage: str) -> bool:
        """Whether this iteration belongs in the history."""
        assert self.problem is not None
        last = self.history[-1][0] if self.history else 0
        cheap = iteration <= min(RECORDED, RECORDING_WORK / self.problem.space.N**2)
        return iteration > last and (stage != "SMO" or cheap or iteration >= THINNING * last)

    def _glance(self, whole: BoxQP, qp: BoxQP, beta: Array, values: Array | None) -> None:
        """Keep the bounds if they are cheap. If not, estimate them and the time they take."""
        if whole.space.explicit or isinstance(whole.space, GramSpace):
            self.keep(self.latest())
            return
        w, began = whole.combine(qp.lift(beta)), self.seconds
        whole.space.values(w, np.arange(min(SAMPLE, whole.space.N)))
        self._closing = (self.seconds - began) * whole.space.N / SAMPLE
        if values is not None and self._bar_after is not None:
            r = qp.residuals(values, qp.best_intercepts(values))
            gap = qp.loss(r) - beta @ (r - qp.d * beta / 2)
            if len(qp) == len(qp.lift(beta)) or not self._size:
                self._size = abs(qp.gain(beta) - qp.per_point(beta) @ values / 2)
            self.gap = min(self.gap, relative_gap(self._size + gap, self._size))

    def keep(self, found: Certificate) -> None:
        """Remember a candidate, if one of its bounds is the best so far."""
        seen = [*self._seen, found]
        upper = min(seen, key=lambda each: np.fmin(each.upper, np.inf))
        lower = max(seen, key=lambda each: np.fmax(each.lower, -np.inf))
        self._seen, self.gap = [upper, lower], min(1, relative_gap(upper.upper, lower.lower))

    def note(self, certificate: Certificate) -> None:
        """Add a certificate's bounds to the history, if one is being kept."""
        if self.record:
            self.history.append(
                (self.iterations, self.seconds, certificate.upper, certificate.lower)
            )

    def check(self, stage: str) -> None:
        """Say what is running, and stop it if this solve's time is up, or an outer one's."""
        self.stage = stage
        clock.check()

    def watch(self) -> None:
        """What each ``clock.check`` calls. It leaves time to prove the bounds."""
        seconds = self.seconds
        if self._bar_after is not None and seconds >= self._bar_after:
            self._show(seconds)
        if seconds + self._closing > self.time_limit:
            raise clock.OutOfTime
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
        return certify(self.problem, beta.copy(), w.copy(), None)

    def tightest(self) -> Certificate:
        """The w with the best upper bound so far, which may be 0, and the β with the best lower."""
        qp = self.problem
        assert qp is not None
        self.keep(at_the_origin(qp))
        if self._latest and self.seconds + self._closing / 2 < self.time_limit + clock.GRACE:
            self.keep(self.latest())
        upper, lower = self._seen
        if upper is lower or lower.lower == -np.inf:
            return upper
        return certify(qp, lower.feasible, upper.point.w, None)

    def _show(self, seconds: float) -> None:
        """The bar counts the digits of the gap."""
        text = f"{self.stage}: gap {self.gap:.0e}, aiming for {self.tol:.0e}, {seconds:.0f} s"
        if self._bar is None:
            self._bar = progress.bar(-np.log10(self.tol), "{desc}", desc=text)
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(-np.log10(np.clip(self.gap, self.tol, 1)) - self._bar.n)

    def close(self) -> Callable[[], Any]:
        """End the bar, and hand over ``best``, whose cycle would keep the data alive."""
        best, self.best = self.best, lambda: None
        if self._bar is not None:
            self._show(self.seconds)
            self._bar.close()
        return best
