"""The one loop over attempts: the first answer that is certified and exact, or else the best."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from svmforms.errors import NotCertifiedError, SolveInterrupted
from svmforms.route import Iterate, Route
from svmforms.runtime import clock, lanes
from svmforms.solution import Solution
from svmforms.solvers import policy
from svmforms.solvers.monitor import Monitor
from svmforms.solving import outcome, runs
from svmforms.solving.answer import Answer, Attempt
from svmforms.solving.cone_route import ConeProblem
from svmforms.solving.job import Job
from svmforms.solving.options import Options
from svmforms.solving.results import solution_of
from svmforms.solving.sides import side_of
from svmforms.statement.evaluation import objection


class Search:
    """Takes attempts, and has the statement itself judge each one that looks good enough."""

    def __init__(self, job: Job, options: Options, started: float | None = None) -> None:
        lanes.new_job()
        self.job, self.options = job, options
        self.made: list[Attempt] = []
        self.stop: BaseException | None = None
        self._at_stop: Callable[[], Answer] | None = None
        form, training = job.form, job.training
        diagnose = cache(lambda: form.diagnose(training))
        self.monitor = Monitor(
            None, diagnose, options.time_limit, options.record, options.progress, options.tol
        )
        self.monitor.started = time.perf_counter() if started is None else started

    def passes(self, attempt: Attempt) -> bool:
        """Whether it can be certified."""
        answer, options = attempt.answer, self.options
        good = answer is not None and answer.error <= options.tol and not attempt.objection
        return good and (options.raw or answer.acceptable)  # type: ignore[union-attr]

    def take(self, attempts: Iterable[Attempt]) -> None:
        """Make the attempts that are worth making, unless a ``stop`` comes first."""
        monitor = self.monitor
        monitor.best = self._at_the_origin
        try:
            # Overflow on a hopeless path is harmless: whatever comes of it fails the certificate.
            with np.errstate(all="ignore"), clock.watched(monitor.watch):
                for attempt in attempts:
                    self.made.append(self._judged(attempt))
                    if self._settles(self.made[-1]):
                        break
        except (clock.OutOfTime, KeyboardInterrupt) as stop:
            self.stop = stop.with_traceback(None)
        finally:
            latest = monitor.close()
        self._at_stop = latest if self.stop else None

    def _at_the_origin(self) -> Answer:
        return (self.job.box or self.job.cone(smooth=True)).at_stop(None, self.monitor)

    def best(self) -> Attempt | None:
        """The best answer, if there is any."""
        if self._at_stop:
            route = replace(self.monitor.route, iterations=self.monitor.iterations, polish=None)
            with np.errstate(all="ignore"):
                self.made.append(Attempt(self._at_stop(), route))
        answered = [(attempt, attempt.answer) for attempt in self.made if attempt.answer]
        if answered and self.passes(answered[-1][0]) and answered[-1][1].final:
            return answered[-1][0]
        ranks = [(not self.passes(each), not found.proved, found.error) for each, found in answered]
        return answered[ranks.index(min(ranks))][0] if answered else None

    def _judged(self, attempt: Attempt) -> Attempt:
        tol = self.options.tol
        answer = attempt.answer and attempt.answer.sharpened(tol)
        attempt = attempt._replace(answer=answer)
        if answer is None or not self.passes(attempt):
            return attempt
        answer = answer.settled
        program, doubt = answer.statement.program, 0.0 if answer.proved else tol
        found = objection(program, answer.values, answer.objectives, tol, answer.sizes, doubt)
        return attempt._replace(objection=found and f"the statement itself disagrees: {found}")

    def _settles(self, attempt: Attempt) -> bool:
        """Whether no further attempt is worth making. A doubt has the problem diagnosed."""
        answer, monitor, passes = attempt.answer, self.monitor, self.passes(attempt)
        if answer is None or not passes or answer.flat:
            monitor.diagnose()
        if answer is None:
            return False
        monitor.gap = min(answer.error, 1.0)
        monitor.out_of_digits |= answer.out_of_digits(self.options.tol)
        return passes and answer.final


def _attempts(
    job: Job, options: Options, monitor: Monitor, cone: ConeProblem | None = None
) -> Iterator[Attempt]:
    """Each route that fits, fastest first. With ``cone``, only those that answer it."""
    if options.through_cvxpy:
        reason = "named" if options.solver else "the default for this class of problem"
        yield from _whole(job, options, monitor, cone, reason)
    elif cone or not job.box:
        yield from _without_a_box(job, options, monitor, cone)
    else:
        yield from job.box.attempts(options, monitor)
        relaxed = job.box.box.relaxed
        hopeless = monitor.out_of_digits and not relaxed
        if options.solver or hopeless or not policy.last_resort(job.training.space, relaxed):
            return
        if job.reading and not job.obstacle(own := job.cone(smooth=True)):
            yield from own.attempts(options, monitor, f"{monitor.route.solver} fell short")
        reason = f"{monitor.route.solver} fell short"
        yield from _whole(job, Options("primal", tol=options.tol), monitor, None, reason)


def _without_a_box(
    job: Job, options: Options, monitor: Monitor, cone: ConeProblem | None
) -> Iterator[Attempt]:
    """The band if the losses suit it, and Clarabel."""
    own = cone or job.cone(smooth=True)
    obstacle = job.obstacle(own)
    outcome.require_suited(job, options, obstacle)
    outcome.require_few_coordinates(job, own)
    cone = cone or (None if own.reading.program.smooth else own)
    whole = partial(_whole, job, Options("primal", tol=options.tol), monitor, cone)
    if not obstacle:
        if not options.solver and policy.quicker_whole(own.reading.elimination.saddle, own.tie):
            first = next(whole(f"it has {job.reason}, and few points"))
            yield from [first] if first.answer and first.answer.proved else []
        yield from own.attempts(options, monitor, f"it has {job.reason}")
    if not options.solver:
        yield from whole(obstacle or "interior fell short")


def _whole(
    job: Job, options: Options, monitor: Monitor, cone: ConeProblem | None, reason: str
) -> Iterator[Attempt]:
    """A general solver's attempts on one side."""
    by_gram = not (job.training.space.explicit or job.reading or cone) and job.form.states_dual
    side = options.side or ("dual" if by_gram else "primal")
    linear_program = not cone and job.box and job.box.box.problem.penalty == "l1"
    solver = options.solver or ("HIGHS" if linear_program else "CLARABEL")
    stated = side_of(job, side)(job, options, optimum, cone)
    yield from runs.attempts(stated, Route(side, solver, reason), monitor)


def solve(
    job: Job, options: Options, started: float | None = None, first: Iterable[Attempt] = ()
) -> Solution:
    """The certified result, or an error that says why there is none. ``first`` are tried first."""
    outcome.require_bounded(job)
    search = Search(job, options, started)
    search.take(chain(first, _attempts(job, options, search.monitor)))
    if isinstance(search.stop, KeyboardInterrupt):
        seconds = search.monitor.seconds  # and not until someone asks for the solution
        raise SolveInterrupted(
            "The solve was interrupted. This error's .solution has the best bounds so far.",
            cache(lambda: _result(search, "interrupt", seconds)[0]),
        )
    solution, best, advice = _result(search, "time limit" if search.stop else None)
    return outcome.delivered(solution, options, outcome.reached(solution, best), advice)


def _result(
    search: Search, stopped: str | None, seconds: float | None = None
) -> tuple[Solution, Attempt, str]:
    """The best attempt as a result, that attempt, and what to do if it is not good enough."""
    job, options, monitor, best = search.job, search.options, search.monitor, search.best()
    advice = outcome.advice(job, search.made, options, monitor.out_of_digits)
    if best is None and options.raw and job.box:  # the origin stands in for the missing point
        monitor.problem = job.box.qp
        best = Attempt(job.box.answer(monitor.latest(), polished=False), search.made[-1].route)
    if best is None or best.answer is None:
        raise outcome.no_answer(job.form, search.made[-1].route, advice)
    history: tuple[Iterate, ...] = ()
    if job.box:
        objectives = job.box.box.objectives
        history = tuple(Iterate(i, s, *objectives(*bounds)) for i, s, *bounds in monitor.history)
    route = replace(
        best.route, seconds=seconds or monitor.seconds, stopped=stopped, history=history
    )
    with np.errstate(all="ignore"):
        solution = solution_of(best.answer, route, search.passes(best) and not stopped)
    return solution, best, advice


def optimum(job: Job, cone: ConeProblem | None = None, start: Solution | None = None) -> Answer:
    """The optimum by the default route, as an answer to ``cone`` if that is given."""
    options = Options(warm_start=start, progress=False)
    search = Search(job, options)
    search.take(_attempts(job, options, search.monitor, cone))
    if search.stop:
        raise search.stop
    best = search.best()
    if best is None or best.answer is None or not search.passes(best):
        advice = outcome.advice(job, search.made, options, search.monitor.out_of_digits)
        raise NotCertifiedError(
            f"The optimum of {job.form!r} is needed here, and could not be found. {advice}",
            None,
        )
    return best.answer


def to_tolerance(job: Job, options: Options, earlier: Answer | None) -> Attempt | None:
    """A certified answer by SMO from an ``earlier`` one, with no polish, if that is to be had."""
    search = Search(job, options)
    search.take(job.box.to_tolerance(earlier, options.tol, search.monitor) if job.box else ())
    if search.stop:
        raise search.stop
    best = search.best()
    return best if best and search.passes(best) else None
