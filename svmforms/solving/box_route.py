"""The route for a dual over a box: between the formulation's units and the solvers'."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import Certificate, certify
from svmforms.certificate.estimates import least_stretch
from svmforms.predictors import Hyperplane
from svmforms.problems import BoxQP, Budgeted, Point
from svmforms.route import Route
from svmforms.solution import Solution
from svmforms.solvers import box as solvers
from svmforms.solvers import policy
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.precise import search as precise
from svmforms.solvers.smo import stored_gram
from svmforms.solving.answer import Attempt, Named
from svmforms.solving.box_answer import BoxAnswer
from svmforms.solving.options import Options
from svmforms.spaces import FeatureSpace
from svmforms.statement.admission import Statement
from svmforms.statement.boxes import Box


@dataclass(frozen=True, eq=False)
class BoxProblem:
    """A statement with its margin problem."""

    statement: Statement
    box: Box

    @cached_property
    def qp(self) -> BoxQP:
        """The problem as solvers see it."""
        problem, training = self.box.problem, self.statement.training
        if problem.balance or problem.b_price:
            training.require_origin(self.statement.owner)
        return problem.on(training.space)

    @property
    def _rows_alone(self) -> bool:
        """Whether there are no points of ``f.at``, of which α by rows would say nothing."""
        return self.statement.training.labelled is self.statement.training

    def takes(self, multipliers: Named) -> bool:
        """Whether a candidate with these multipliers, or with none, can be judged in this form."""
        box = self.box
        plain = not (box.relaxed or box.problem.b_price) and box.prior is None and self._rows_alone
        return plain and (not multipliers or box.alpha(multipliers) is not None)

    def answer(self, certificate: Certificate, polished: bool = True) -> BoxAnswer:
        """The answer that a certificate stands for."""
        return BoxAnswer(self.statement, self.box, certificate, polished)

    def attempts(self, options: Options, monitor: Monitor) -> Iterator[Attempt]:
        """Each suitable solver's answer, first from the warm start if there is one."""
        qp = monitor.problem = self.qp
        if options.solver:
            policy.require_suitable(options.solver, qp)
        warm = options.warm_start is not None and self._rows_alone
        start = self._start(options.warm_start) if warm else None  # type: ignore[arg-type]
        found: list[tuple[Certificate, Route]] = []
        for name, reason in [(options.solver, "named")] if options.solver else policy.choices(qp):
            monitor.route = Route("both", name, reason, polish=solvers.polish_name(qp))
            for point in [None] if start is None else [start, None]:
                certificate = solvers.solve(qp, name, point, monitor)
                monitor.note(certificate)
                monitor.keep(certificate)
                polish = monitor.route.polish if monitor.pivots or name != "smo" else "none needed"
                route = replace(monitor.route, iterations=monitor.iterations, polish=polish)
                found.append((certificate, route))
                yield Attempt(self.answer(certificate), route)
            start = None
            if monitor.out_of_digits:
                break
        certificate, route = min(found, key=lambda each: each[0].gap)
        yield from self.with_many_digits(Attempt(self.answer(certificate), route), monitor)

    def at_stop(self, latest: BoxAnswer | None, monitor: Monitor) -> BoxAnswer:
        """The tightest bounds that have been seen, with those of the ``latest`` answer."""
        monitor.problem = self.qp
        if latest is not None:
            monitor.keep(latest.certificate)
        return self.answer(monitor.tightest(), polished=False)

    def with_many_digits(self, best: Attempt, monitor: Monitor) -> Iterator[Attempt]:
        """The polish again, from the points themselves, where float64 has not been enough."""
        assert isinstance(best.answer, BoxAnswer)
        source = self.box.problem.source(self.statement.training.data.X)
        beta = np.nan_to_num(best.answer.certificate.feasible, posinf=0, neginf=0)
        if source.X is not None and policy.worth_many_digits(self.qp, beta, source.X.shape[1]):
            monitor.route = route = replace(best.route, polish="active set with many digits")
            if certificate := precise.solve(self.qp, source, beta, monitor):
                yield Attempt(self.answer(certificate), route)

    def to_tolerance(self, earlier: object, tol: float, monitor: Monitor) -> Iterator[Attempt]:
        """SMO's answer without the polish, from an ``earlier`` answer on the same Gram matrix."""
        if type(self.qp) is BoxQP and not self.qp.sums.any():
            before = earlier.certificate if isinstance(earlier, BoxAnswer) else None
            found = stored_gram.to_tolerance(self.qp, before, tol, monitor)
            if not found.gap <= tol:
                found = solvers.solve(self.qp, "smo", found.point, monitor)
            route = Route("both", "smo", "a fold of tune", monitor.iterations)
            yield Attempt(replace(self.answer(found), wanted_rough=True), route)

    def candidate(self, variables: Named, multipliers: Named, around: object = None) -> BoxAnswer:
        """The candidate with this α, and w and b if they are given and the features explicit."""
        qp, problem, alpha = self.qp, self.box.problem, self.box.alpha(multipliers)
        assert alpha is not None
        w = variables.get("w") if qp.space.explicit else None
        beta, b = (problem.signs * alpha).ravel()[problem.used] / problem.lam, variables.get("b")
        budgeted = problem.budget is not None
        if b is not None:  # to the intercept that goes with the space's own values
            if isinstance(qp.space, FeatureSpace) and qp.space.origin.any():
                v = qp.combine(beta)
                v = v / (np.linalg.norm(v) or 1.0) if budgeted else v
                b = b + qp.space.origin @ (v if w is None else w)
            b = float(b) - problem.offset
        if budgeted:  # it fixes ‖w‖ = 1, where the box fixes the level at 1
            M = max(float(variables.get("M", 0)), 0) or self._margin(beta, w, b)
            beta, w, b = beta / M**2, None if w is None else w / M, None if b is None else b / M
        point = qp.point(beta, w)
        intercepts = point.b if b is None else self._intercepts(point.values, b)
        return self.answer(certify(qp, point.beta, point.w, intercepts), polished=False)

    def polished(
        self, rough: BoxAnswer, effort: int, monitor: Monitor
    ) -> tuple[BoxAnswer, str | None]:
        """The polish's answer. Only that has each multiplier exactly at its bound, or free."""
        monitor.problem = self.qp
        if not rough.certificate.gap < 1e-3:
            monitor.diagnose()
        found = solvers.finish(self.qp, rough.certificate.point, monitor)
        return self.answer(found), solvers.polish_name(self.qp)

    def _intercepts(self, values: Array, b: float) -> Array:
        """Each group's intercept for a given b: in the ν forms b ∓ ρ, with the best ρ."""
        qp, problem = self.qp, self.box.problem
        if len(qp.sums) == 1:
            return np.array([b])
        # With the signs taken out of the rows again, −ρ is the intercept of a single group.
        signs = problem.signs.ravel()[problem.used]
        lo, hi = np.sort([signs * qp.lo, signs * qp.hi], axis=0)
        t = signs * (qp.t - qp.per_row(values) - b)
        unsigned = qp.plain(t=t, lo=lo, hi=hi, group=0 * qp.group, sums=-np.diff(qp.sums))
        return b + unsigned.best_intercepts(0 * values) * [1, -1]

    def _margin(self, beta: Array, w: Array | None, b: float | None) -> float:
        """The M that a candidate claims: the widest that (w, b) affords, or else ‖v‖."""
        qp = self.qp
        assert isinstance(qp, Budgeted)
        if w is not None and b is not None:
            stretch = least_stretch(qp.t * (qp.space.values(w) + b), qp.weights, qp.budget)
            if 0 < stretch < np.inf:
                return 1 / stretch
        v = qp.combine(beta)
        return float(np.sqrt(max(qp.space.inner(v, v, qp.space.values(v)), 0))) or 1.0

    def _start(self, earlier: Solution) -> Point:
        """A starting point from the solution of a related problem on the same rows."""
        training, qp, problem = self.statement.training, self.qp, self.box.problem
        if earlier.data.N != training.given.N or earlier.data.task != training.given.task:
            raise ValueError("warm_start must be a Solution of the same task on the same rows.")
        relative = earlier.data.task == "classification" and not qp.scale_free
        level = (earlier.level or 1.0) if relative else 1.0
        coef, caps = qp.per_row(earlier.dual_coef[training.rows]) / level, qp.lo + qp.hi
        capped = qp.per_row(earlier.slack[training.rows] > 0) & (coef * caps > 0)
        if qp.samples is not None and not qp.opposed:  # each row has a kink of its own
            r = qp.t - qp.per_row(earlier.f[training.rows] - self.box.base - problem.offset)
            coef = np.where(np.abs(r) < 1e-6 * qp.reach(r), coef, qp.response(r))
        elif capped.any() and not qp.smooth and not isinstance(qp, Budgeted):
            coef = np.where(capped, caps, coef * np.median(caps[capped] / coef[capped]))
        plane, w = earlier.predictor, None
        if isinstance(plane, Hyperplane) and qp.space.explicit and not qp.scale_free:
            w = plane.w / level if plane.w.shape == (qp.space.size,) else None
        return qp.point(qp.feasible(coef), w if self.box.prior is None else None)
