"""All pairs of classes as one job, where a solve for each would cost more than its arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import certify
from svmforms.certificate.batch import Batch, BatchProof, prove
from svmforms.data import Data
from svmforms.formulations.base import Formulation
from svmforms.multiclass import sharing
from svmforms.problems.lowerings import Primal
from svmforms.route import Route
from svmforms.runtime import lanes
from svmforms.runtime.threads import own_threads
from svmforms.solution import Solution
from svmforms.solvers import policy
from svmforms.solvers.smo import class_pairs
from svmforms.solvers.smo.stored_gram import DOUBTFUL
from svmforms.solving import search
from svmforms.solving.answer import Attempt
from svmforms.solving.job import Job
from svmforms.solving.options import Options
from svmforms.spaces import FeatureSpace
from svmforms.spaces.gram import through_gram
from svmforms.statement.boxes import LoweredBox
from svmforms.statement.evaluation import objection
from svmforms.statement.function import LinkedFunction
from svmforms.statement.training import Training


@dataclass(frozen=True, eq=False)
class Together:
    """The ``pairs`` that were solved as one batch, and what it takes to build their solutions.

    Those that are not ``certified`` have to be solved alone.
    """

    form: Any
    kernel: Any
    data: Data
    tol: float
    places: Array  # among all the pairs
    pairs: Array
    ends: Array
    points: Array
    beta: Array
    steps: Array
    proof: BatchProof
    objective: Array
    gap: Array
    certified: Array

    def coef(self, p: int) -> Array:
        """A pair's β, in the order of its rows."""
        rows = slice(self.ends[p], self.ends[p + 1])
        return self.beta[rows][np.argsort(self.points[rows])]

    def support(self, p: int) -> Array:
        """A pair's support vectors, among its rows as they were passed."""
        rows = sharing.rows_of(self._members, self.pairs[p])
        return np.flatnonzero(self.data.weights[rows])[self.coef(p) != 0]

    @cached_property
    def _members(self) -> list[Array]:
        return sharing.members(self.data.y)

    def solution(self, p: int) -> Solution:
        """A pair's whole result, from its β."""
        with own_threads():
            job = Job(
                self.form, sharing.Part.of(sharing.pair_of(self.data, *self.pairs[p]), self.kernel)
            )
            assert job.box is not None
            qp, beta = job.box.qp, self.coef(p)
            answer = job.box.answer(certify(qp, beta, qp.combine(beta), None, settle=True))
            route = Route("both", "smo", "many pairs", int(self.steps[p]), polish="none needed")
            options = Options(tol=self.tol, progress=False)
            return search.solve(job, options, first=[Attempt(answer, route)])


def solve_together(
    form: Any, training: Training, pairs: Array, tol: float, done: Callable[[int], Any]
) -> Together | None:
    """The pairs that are small enough, if the formulation is a built-in with the plain hinge."""
    data, space = training.data, training.space
    sizes = np.bincount(data.y)
    places = np.flatnonzero(sizes[pairs].sum(axis=1) <= policy.largest_in_a_batch(space, sizes))
    pairs = pairs[places]
    if not len(pairs) or data.extra or form.states_rule or not _separable(form):
        return None
    members = sharing.members(data.y)
    points = np.concatenate([members[c] for c in pairs.ravel().tolist()])
    ends = np.append(0, np.cumsum(sizes[pairs].sum(axis=1)))
    y = np.repeat(np.tile([-1.0, 1.0], len(pairs)), sizes[pairs].ravel())
    joined = Data(np.empty((len(y), 0)), y, data.weights[points])
    box = LoweredBox(form._lowering(joined), joined)
    caps = y * box.problem.upper / box.problem.lam
    batch = Batch(ends, points, y, np.minimum(caps, 0), np.maximum(caps, 0))

    lanes.new_job()
    if len(y) > policy.LECTURE:
        lanes.hurry()
    inner: Any = through_gram(space) if isinstance(space, FeatureSpace) else space
    with np.errstate(all="ignore"):
        beta, values, steps = class_pairs.solve(inner, members, pairs, batch, done)
        proof = prove(batch, beta, values, inner.lengths, inner.rounding)
        upper, lower = box.objectives(proof.upper, proof.lower)
        gap, room = (upper - lower) / upper, np.minimum(beta - batch.lo, batch.hi - beta)
        doubtful = (room > 0) & (
            room < DOUBTFUL * batch.per_row(batch.each(np.abs(beta), np.maximum))
        )
        certified = (steps >= 0) & (gap <= tol) & ~batch.each(doubtful, np.logical_or)
    f = values + batch.per_row(proof.b)
    if not certified.any() or _objection(form, training, box, batch, certified, f, proof, tol):
        return None
    own = (
        replace(training.given, X=training.given.X.copy())
        if training.kept.X is None
        else training.kept
    )
    return Together(
        form,
        space.kernel,
        own,
        tol,
        places,
        pairs,
        ends,
        points,
        beta,
        steps,
        proof,
        upper,
        gap,
        certified,
    )


def _separable(form: Any) -> bool:
    """Whether it is a sum of hinges and ‖w‖², so that problems side by side make one more such."""
    lowering = form._lowering(Data(np.empty((1, 0)), np.ones(1), np.ones(1)))
    if not lowering or type(form).check_range is not Formulation.check_range:
        return False
    problem = lowering.problem
    hinge = problem.loss == "box" and not np.any(problem.ridge) and np.isfinite(problem.upper).all()
    plain = problem.total is None and problem.budget is None and not problem.b_price
    return hinge and plain and problem.penalty == "l2"


def _objection(
    form: Any, training: Training, box: LoweredBox, batch: Batch, certified: Array, f: Array,
    proof: BatchProof, tol: float,
) -> str | None:  # fmt: skip
    """What the statement says of the certified pairs, as one problem whose w is all of theirs."""
    rows = slice(None) if certified.all() else batch.per_row(certified)
    y, f, w = batch.t[rows], f[rows], np.sqrt(proof.norm2[certified])
    data = Data(np.empty((len(y), 0)), y, box.data.weights[rows])
    function = LinkedFunction(Training(data, training.space), False, sizes={"": len(w)})
    values = {"w": w, "f": f} | box.without_weight(Primal(y, f, np.maximum(1 - y * f, 0), 1.0, w))
    bounds = box.objectives(proof.upper[certified].sum(), proof.lower[certified].sum())
    return objection(form.state_primal(data, function), values, bounds, tol, {})
