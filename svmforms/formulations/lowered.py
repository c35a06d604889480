"""Between a formulation's own variables and the numeric form's: each conversion and its inverse."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmforms.arrays import Array, Named
from svmforms.certificate import Categories, Certificate, Residual, kkt_residuals, relative_gap
from svmforms.certificate.bounds import least_stretch
from svmforms.predictors import Hyperplane
from svmforms.problems import BoxQP, Budgeted, Point
from svmforms.problems.margin import MarginProblem
from svmforms.route import Route
from svmforms.solution import Solution
from svmforms.statement.training import Training

Names = tuple[dict[str, Any], dict[str, Any]]  # variables, multipliers

ON_THE_EDGE = 1e-9  # of the margin's level: nearer than this, a point counts as on the margin


@dataclass(frozen=True, eq=False)
class Fit:
    """The numeric form's solution in the formulation's units, for ``name_results``.

    ``alpha``, ``room`` (what α lacks of its cap), ``slack`` and ``excess`` (how far s·f falls short
    of the edge) have the shape (blocks, N). ``v`` is Σ αsφ(x), where the features are explicit.
    """

    y: Array
    weights: Array
    w: Array | None
    v: Array
    values: Array
    alpha: Array
    room: Array
    slack: Array
    excess: Array
    level: float


@dataclass(frozen=True, eq=False)
class Lowered:
    """A formulation on some data, with its numeric form."""

    form: Any
    training: Training
    problem: MarginProblem
    qp: BoxQP

    @classmethod
    def of(cls, form: Any, training: Training) -> Lowered:
        """Lower the formulation, after the checks that cost nothing."""
        form.check_range(training)
        problem = form.lower(training.data)
        training.require_extras_read(type(form).__name__)
        if problem is None:
            raise NotImplementedError(f"{form!r} has no lowering.")
        return cls(form, training, problem, problem.on(training.space))

    @property
    def maximises_margin(self) -> bool:
        """Whether the formulation fixes ‖w‖ = 1, where the numeric form fixes the level at 1."""
        return self.problem.budget is not None

    def point(
        self, alpha: Array, w: Array | None = None, b: float | None = None, M: float | None = None
    ) -> Point:
        """A candidate in the numeric form's variables. ``b`` goes with the space's own values."""
        qp, problem = self.qp, self.problem
        beta = (problem.signs * alpha).ravel() / problem.lam
        if self.maximises_margin:
            M = M or self._margin(beta, w, b)
            beta, w, b = beta / M**2, None if w is None else w / M, None if b is None else b / M
        point = qp.point(beta, w if qp.space.explicit else None)
        return point if b is None else point._replace(b=self._intercepts(point.values, b))

    def _intercepts(self, values: Array, b: float) -> Array:
        """Each group's intercept for a given b: in the ν forms b ∓ ρ, with the best ρ."""
        qp, signs = self.qp, self.problem.signs.ravel()
        if len(qp.sums) == 1:
            return np.array([b])
        # With the signs taken out of the rows again, −ρ is the intercept of a single group.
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

    def start(self, earlier: Solution) -> Point:
        """A starting point from the solution of a related problem on the same rows."""
        training, qp = self.training, self.qp
        if earlier.data.N != training.given.N or earlier.data.task != training.given.task:
            raise ValueError("warm_start must be a Solution of the same task on the same rows.")
        relative = earlier.data.task == "classification" and not qp.scale_free
        level = (earlier.level or 1.0) if relative else 1.0
        coef, caps = qp.per_row(earlier.dual_coef[training.rows]) / level, qp.lo + qp.hi
        capped = qp.per_row(earlier.slack[training.rows] > 0) & (coef * caps > 0)
        if capped.any() and not qp.smooth and not isinstance(qp, Budgeted):
            coef = np.where(capped, caps, coef * np.median(caps[capped] / coef[capped]))
        plane, w = earlier.predictor, None
        if isinstance(plane, Hyperplane) and qp.space.explicit and not qp.scale_free:
            w = plane.w / level if plane.w.shape == (qp.space.size,) else None
        return qp.point(qp.feasible(coef), w)

    def objectives(self, upper: float, lower: float) -> tuple[float, float]:
        """The primal and dual objectives, from the numeric form's bounds."""
        if self.maximises_margin:  # M = 1/‖w‖, where the bounds are on ½‖w‖²
            return float((2 * upper) ** -0.5), float((2 * lower) ** -0.5) if lower > 0 else np.inf
        return self.problem.lam * upper, self.problem.lam * lower

    def gap(self, certificate: Certificate) -> float:
        """The gap between the formulation's own objectives."""
        return relative_gap(*self.objectives(certificate.upper, certificate.lower))

    def residuals(self, certificate: Certificate) -> tuple[Residual, ...]:
        """The KKT residuals, with rows numbered as they were passed."""
        return tuple(
            replace(part, values=self.training.expand(part.values)) if part.over == "rows" else part
            for part in kkt_residuals(certificate, self.problem.signs.ravel())
        )

    def solution(self, certificate: Certificate, route: Route, certified: bool) -> Solution:
        """The result in the formulation's own variables."""
        training, problem, space = self.training, self.problem, self.qp.space
        given, (beta, w, intercepts, values) = training.given, certificate.point
        norm = float(np.sqrt(certificate.norm2))
        unit = 1 / norm if self.maximises_margin and norm else 1.0
        b, rho = float(intercepts.mean()), float(intercepts[-1] - intercepts[0]) / 2
        w = unit * w + 0.0
        predictor = space.predictor(w, unit * b + problem.offset)

        whole, f = problem, training.expand(values + b)
        if training.data is not given:  # rows without weight still lie somewhere
            unweighted = np.flatnonzero(given.weights == 0)
            f[unweighted] = space.predictor(certificate.point.w, b)(given.X[unweighted])
            whole = self._for_all_rows()
        edges = whole.targets if whole.edges is None else np.full(whole.signs.shape, whole.edges)
        excess = edges + rho - whole.signs * (f + (problem.offset - whole.offset))
        tolerance = self._tolerance(certificate, route)
        slack = unit * np.where(excess > tolerance, excess, 0)
        alpha, room, at_bound = map(training.expand, self._multipliers(certificate, unit))
        f = unit * f + problem.offset
        wrong = ((f >= 0) != (given.y > 0)) & (given.task == "classification")
        categories = Categories.of(excess.max(axis=0), tolerance, wrong, at_bound, given.task)

        level = unit * (float(edges.sum(axis=0).mean()) / len(edges) + rho)
        level = -level + 0.0 if given.task == "regression" else level
        b = float(space.intercept(w, unit * b)) + problem.offset + 0.0
        variables: dict[str, Any] = {"w": w, "b": b} if space.kernel.explicit else {"b": b}
        fit = Fit(
            given.y, given.weights, variables.get("w"), certificate.v * problem.lam * unit**2,
            f, alpha, room, slack, unit * excess, level,
        )  # fmt: skip
        other_variables, other_multipliers = self.form.name_results(fit)
        coef = self.qp.per_point(beta) if space.explicit else certificate.point.w
        primal, dual = self.objectives(certificate.upper, certificate.lower)
        return Solution(
            formulation=self.form,
            predictor=predictor,
            b=b,
            b_interval=self._interval(certificate, b, unit),
            dual_coef=training.expand(unit * coef + 0.0),
            slack=slack.sum(axis=0),
            fitted=f,
            variables=Named(variables | other_variables),
            multipliers=Named(dict(zip(problem.names, alpha, strict=True)) | other_multipliers),
            categories=categories,
            level=level,
            norm=unit * norm,
            primal_objective=primal,
            dual_objective=dual,
            certified=certified,
            route=route,
            residuals=self.residuals(certificate),
            data=training.kept,
            n_features=given.n,
        )

    def _for_all_rows(self) -> MarginProblem:
        given, form = self.training.given, replace(self.form, kernel=self.qp.space.kernel)
        return form.lower(replace(given, weights=np.where(given.weights > 0, given.weights, 1)))

    def _tolerance(self, certificate: Certificate, route: Route) -> Array:
        """How near the edge a point must be to count as on it. A rough answer is read roughly."""
        rough = 0.0 if route.polish else min(1e-3, np.sqrt(certificate.gap))
        noise = certificate.noise[: self.qp.space.N]
        floor = max(ON_THE_EDGE, rough) * self.qp.reach(certificate.point.b)
        return floor + 64 * self.training.expand(noise)

    def _multipliers(self, certificate: Certificate, unit: float) -> tuple[Array, Array, Array]:
        """α, what it lacks of its cap, and which points have every multiplier at a bound."""
        problem, box, beta = self.problem, certificate.box, certificate.point.beta
        signs, shape = problem.signs.ravel(), problem.signs.shape
        alpha = signs * beta * (problem.lam * unit**2) + 0.0
        lower, upper = problem.rows(problem.lower), problem.rows(problem.upper)
        if isinstance(self.qp, Budgeted):
            upper = (box.hi - box.lo) * unit**2
        high, low = beta == box.hi, beta == box.lo
        if problem.lam != 1:  # scaling back must not move α off its bounds
            capped, floored = np.where(signs > 0, high, low), np.where(signs > 0, low, high)
            alpha = np.where(capped, upper, np.where(floored, lower, alpha))
        at_bound = (high | low).reshape(shape).all(axis=0)
        room = np.where(np.isfinite(upper), upper - alpha, 0)
        return alpha.reshape(shape), room.reshape(shape), at_bound

    def _interval(self, certificate: Certificate, b: float, unit: float) -> tuple[float, float]:
        beta, _, intercepts, values = certificate.point
        low, high = certificate.box.intercept_range(beta, values)
        wide = (
            (low <= intercepts) & (intercepts <= high) & (high - low > 64 * certificate.noise.max())
        )
        below, above = (np.where(wide, end - intercepts, 0).mean() for end in (low, high))
        return b + unit * float(below), b + unit * float(above)
