"""The whole path: trace a leg, keep what the data prove of it, and recover if that is nothing."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from svmforms.analysis.homotopy import careful, quick
from svmforms.analysis.homotopy.legs import Knot, Leg
from svmforms.analysis.homotopy.proof import Proof, prove
from svmforms.arrays import Array, dense
from svmforms.certificate import Certificate
from svmforms.certificate.categories import ON_THE_EDGE
from svmforms.data import Data
from svmforms.data.copies import Copies
from svmforms.errors import NotCertifiedError
from svmforms.kernels.base import require_gram_fits
from svmforms.problems import BoxQP, lowerings
from svmforms.route import Route
from svmforms.solution import Solution
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.policy import CLASSROOM
from svmforms.solvers.polish.bands import polish
from svmforms.solving import search
from svmforms.solving.answer import Attempt
from svmforms.solving.job import Job
from svmforms.solving.options import Options
from svmforms.solving.ranges import largest_budget
from svmforms.spaces import FeatureSpace, KernelSpace, Space
from svmforms.spaces.gram import through_gram
from svmforms.statement.training import Training

LARGEST_PATH_GRAM, LONGEST_PATH = 10_000, 50_000  # rows: 800 MB and about 500 MB
MOST_WIDE_ENTRIES = 4_000_000
CAREFUL_STEPS = 64
SAME_C = 1e-10  # the relative distance at which a bisection ends
MOST_IDLE = 256  # pivots without a change of category, after which a leap is tried
QUICK_SLIP = ON_THE_EDGE / 50  # how far a quick leg may let the free rows drift off the margin


class Stage(NamedTuple):
    """A proved leg, with its worst gap and its changes of category.

    ``changes`` has the columns C, row, side before and side after.
    """

    leg: Leg
    gap: float
    changes: Array


def settled(form: Any, training: Training, knot: Knot, tol: float) -> Solution:
    """The certified solution at the knot's C, starting from the knot."""
    started = time.perf_counter()
    job, options = Job(form.with_params(C=knot.C), training), Options(tol=tol, progress=False)
    assert job.box is not None
    route = Route("both", "path", "read off the path", polish="active set")
    found = Attempt(job.box.answer(_polished(job.box.qp, knot)), route)
    return search.solve(job, options, started, first=[found])


def _polished(qp: BoxQP, knot: Knot) -> Certificate:
    with np.errstate(all="ignore"):
        return polish(qp, qp.point(knot.C * knot.a, knot.w), Monitor())


def _box(form: Any, C: float, data: Data, space: Space) -> BoxQP:
    return lowerings.c_svc(form.with_params(C=C), data).problem.on(space)


class Follower:
    """Stands at the last proved ``knot``, and knows each row's category just before it.

    Its rows are the distinct points. Copies would take a pivot each, and crowd the margin.
    """

    def __init__(self, form: Any, whole: Training, copies: Copies, C_max: float, tol: float):
        training, self.whole, self.copies = whole, whole, copies
        if len(copies.first) < whole.space.N:
            training = Training(copies.merged(whole.data), whole.space.restrict(copies.first))
        self.form, self.training, self.C_max, self.tol = form, training, C_max, tol
        self.unit: BoxQP = _box(form, 1.0, training.data, _held(training))
        C = min(_before_any_change(self.unit.space, training), C_max / 2)
        self.knot = self._afresh(C)
        if self.knot.w is not None:  # an error in w that f hides at this C would grow with C
            self.knot = self.knot._replace(w=C * self.unit.space.combine(self.knot.a))
        self.r = self.unit.t - self.unit.space.values(self.knot.vector) - self.knot.b
        self.watch = quick.Watch(len(self.r))
        self.recoveries = 0
        self.sides: Array | None = None
        self.first_sides = np.zeros(0, dtype=np.int8)

    def stages(self) -> Iterator[Stage]:
        """The legs up to ``C_max``."""
        idle, since = 0, self.knot.C
        while self.C_max > self.knot.C:
            stage = self._quickly() if len(self.unit) > CLASSROOM else None
            yield (stage := stage or self._carefully())
            idle += len(stage.leg)
            if idle > MOST_IDLE and not len(stage.changes):
                yield from self._leaps(self.knot.C / since)
            if idle > MOST_IDLE or len(stage.changes):
                idle, since = 0, self.knot.C

    def _leaps(self, pace: float) -> Iterator[Stage]:
        """Legs to fresh solves, for as long as they beat ``pace``, the ratio that pivoting gained.

        With many more points on the margin than f needs, as discrete features give, pivots only
        shuffle their multipliers. Two optima with the same categories have only optima between.
        """
        beyond = np.inf
        while True:
            here = self.knot
            C = min(np.sqrt(here.C * beyond), quick.LONGEST_LEG * here.C, self.C_max)
            if here.C * max(pace, 1 + 1e-6) >= C:
                return
            with suppress(NotCertifiedError):
                there = self._afresh(C)
                leg = Leg.through([here, here, there, there])  # doubled, to get the ends' own sides
                proof = prove(self.unit, leg)
                slips = np.abs(proof.residuals[-1, proof.rows[proof.sides[0] == 0]])
                same = (proof.sides == proof.sides[0]).all()
                exact = slips.max(initial=0) <= QUICK_SLIP + proof.noise[-1]
                if same and exact and proof.gaps.max() <= self.tol / 2:
                    yield self._accept(leg, proof, len(leg))
                    continue
            beyond = C

    def _quickly(self) -> Stage | None:
        """A leg on the watched rows, up to where another row crosses the margin."""
        for _ in range(4):
            watched = self.watch.rows(self.r)
            if watched is None:
                break
            leg = quick.trace(self.unit, self.knot, self.r, watched, self.C_max)
            proof = prove(self.unit, leg)
            others = np.setdiff1d(proof.rows, watched, assume_unique=True)
            crossed = proof.residuals[:, others] * np.sign(self.r[others]) < -proof.noise[:, None]
            exact = proof.slips - proof.slips[0] <= QUICK_SLIP + proof.noise
            count = _leading((proof.gaps <= self.tol / 2) & exact & ~crossed.any(axis=1))
            self.watch.learn(proof, count, others[crossed[count : count + 8].any(axis=0)])
            if count and leg.C[count - 1] > leg.C[0]:
                return self._accept(leg, proof, count)
            if not crossed.any():
                break
        return None

    def _carefully(self) -> Stage:
        leg = careful.trace(self.unit, self.knot, self.C_max, CAREFUL_STEPS)
        proof = prove(self.unit, leg)
        count = _leading((proof.gaps <= self.tol) & (proof.slips <= ON_THE_EDGE + proof.noise))
        if count and leg.C[count - 1] > leg.C[0]:
            return self._accept(leg, proof, count)
        ahead = leg.C[leg.C / leg.C[0] > 1 + 1e-9]
        return self._recover(float(ahead[0]) if len(ahead) else min(2 * self.knot.C, self.C_max))

    def _recover(self, C: float) -> Stage:
        """The straight line to a solve at C, or else to one at the next change of category.

        Two optima with the same categories have only optima between, so bisection finds it.
        """
        here, best = self._solved(self.knot), None
        self.recoveries += 1
        low, high = here.C, C
        # At the limit of precision, luck can prove ever shorter stretches without end.
        while high - low > SAME_C * high and self.recoveries <= 100 + 3 * len(self.unit):
            there = self._solved(Leg.through([here]).at(C))
            leg = Leg.through([here, Leg.through([here, there]).at((here.C + C) / 2), there])
            proof = prove(self.unit, leg)
            exact = proof.slips.max() <= ON_THE_EDGE + proof.noise[-1]
            if exact and (proof.sides == proof.sides[0]).all() and proof.gaps.max() <= self.tol:
                best, low = (leg, proof), C
            else:
                high = C
            C = min(np.sqrt(low * high), (low + high) / 2)
        if best is not None:
            return self._accept(*best, len(best[0]))
        raise NotCertifiedError(
            f"The path can't be certified to tol={self.tol:g} past C = {here.C:.6g}. Pass a "
            f"smaller C_max or a larger tol, or standardise the features. The solution at that C "
            f"is this error's .solution.",
            settled(self.form, self.whole, here._replace(a=self.copies.shared(here.a)), self.tol),
        )

    def _afresh(self, C: float) -> Knot:
        options = Options(tol=self.tol, progress=False)
        found = self.form.with_params(C=C).solve_prepared(self.training, options)
        plane: Any = found.predictor
        return self._knot(
            C, found.dual_coef[self.training.rows], plane.b, getattr(plane, "w", None)
        )

    def _solved(self, near: Knot) -> Knot:
        beta, w, b, _ = _polished(
            _box(self.form, near.C, self.training.data, self.training.space), near
        ).point
        return self._knot(near.C, beta, b[0], w)

    def _knot(self, C: float, beta: Array, b: float, w: Array | None) -> Knot:
        unit, cap = self.unit, self.unit.lo + self.unit.hi
        a = np.where(beta == C * cap, cap, np.clip(beta / C, unit.lo, unit.hi))
        return Knot(C, a, float(b), w if unit.space.explicit else None)

    def _accept(self, leg: Leg, proof: Proof, count: int) -> Stage:
        """Move to the last of the leg's first ``count`` knots."""
        leg, changes = leg.first(count), np.zeros((0, 4))
        # Ties, which rounding may have pulled apart, make one breakpoint.
        long = np.flatnonzero(np.diff(leg.C) > 1e-11 * leg.C[1:])
        if len(long):
            sides = np.sign(self.unit.t * proof.residuals[0]).astype(np.int8)
            sides[proof.rows] = proof.sides[long[0]]
            if self.sides is None:
                self.sides = self.first_sides = sides.copy()
            rows = np.union1d(proof.rows, np.flatnonzero(sides != self.sides))
            history = np.vstack([self.sides[rows], np.tile(sides[rows], (len(long), 1))])
            history[1:, np.searchsorted(rows, proof.rows)] = proof.sides[long]
            k, j = np.nonzero(history[1:] != history[:-1])
            changes = np.c_[leg.C[long[k]], rows[j], history[k, j], history[k + 1, j]]
            sides[rows] = history[-1]
            self.sides = sides
        self.knot, self.r = leg.knot(-1), proof.residuals[count - 1].copy()
        return Stage(leg, float(proof.gaps[:count].max()), changes)


def _before_any_change(space: Space, training: Training) -> float:
    """A C up to which f varies by at most 1 over the points, so that no category can change."""
    diameter2 = 4 * space.spread
    return 2 / (largest_budget(training) * diameter2) if diameter2 > 0 else np.inf


def _leading(good: Array) -> int:
    """How many entries are true before the first that is not."""
    return int(np.append(good, False).argmin())


def _held(training: Training) -> Space:
    """The points as dense features, which keep more digits, or else as a Gram matrix."""
    space, advice = training.space, "Use a sample of the rows, or sweep(form, X, y, C=[...])."
    if space.N > LONGEST_PATH:
        raise ValueError(
            f"The exact path has about two breakpoints a row, and checks each on all rows. It "
            f"takes up to {LONGEST_PATH:,} distinct rows, and X has {space.N:,}. {advice}"
        )
    if isinstance(space, FeatureSpace):
        most = LARGEST_PATH_GRAM**2 if space.size <= space.N else MOST_WIDE_ENTRIES
        if space.N * space.size <= most:
            return FeatureSpace(space.kernel, dense(space.X), space.origin)
    require_gram_fits(space.N, LARGEST_PATH_GRAM, "The exact path", advice)
    if isinstance(space, FeatureSpace):
        space = through_gram(space)
    assert isinstance(space, KernelSpace)
    return space.stored()
