"""A box's certificate, read in the formulation's own names and units."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmforms.arrays import EPS, Array, either, middle
from svmforms.certificate import Certificate, Residual, kkt_residuals, relative_gap
from svmforms.certificate.categories import ON_THE_EDGE
from svmforms.certificate.proof import Bounds, bounds_of
from svmforms.certificate.residuals import blur
from svmforms.problems import Budgeted
from svmforms.solvers.polish.bands import finished
from svmforms.solving.answer import STRICTER, Details, Named, Places, Trained
from svmforms.solving.results import losses_of
from svmforms.statement import evaluation
from svmforms.statement.admission import Statement
from svmforms.statement.boxes import Box, Fit

BLURRED = 1e4  # and a nearly constant f must be known to this many times tol of its spread


@dataclass(frozen=True, eq=False)
class BoxAnswer:
    """An ``Answer``. With ``wanted_rough``, any that is within the tolerance is final.

    Its proof is ``sharp`` if it works with more digits than float64 has.
    """

    statement: Statement
    box: Box
    certificate: Certificate
    polished: bool
    wanted_rough: bool = False
    sharp: bool = False

    acceptable = True

    @cached_property
    def _bounds(self) -> Bounds:
        source = self.box.problem.source(self.statement.training.data.X)
        return bounds_of(self.certificate, source, self.sharp)

    @property
    def proved(self) -> bool:
        return self._bounds.proved

    @property
    def objectives(self) -> tuple[float, float]:
        return self.box.objectives(*self._bounds[:2])

    @property
    def _gap(self) -> float:
        # A large constant in the objective must not excuse the rest.
        return max(relative_gap(*self.objectives), relative_gap(*self._bounds[:2]))

    def sharpened(self, tol: float) -> BoxAnswer:
        enough = self.proved and self._gap <= tol
        hopeless = self.certificate.gap > max(10 * tol, 1e-3) or self.certificate.evidence
        return self if enough or hopeless or self.sharp else replace(self, sharp=True)

    @cached_property
    def error(self) -> float:
        """A small gap is not enough: one row's cost can dwarf all that w decides."""
        if not self.polished:
            return self._gap
        reach = self.certificate.problem.reach(self.certificate.point.b)
        residual = max(
            self.certificate.contradiction / reach, *(part.largest for part in self._residuals)
        )
        return max(self._gap, residual / STRICTER, blur(self.certificate) / BLURRED)

    @property
    def final(self) -> bool:
        exact = self.wanted_rough or self.certificate.evidence or finished(self.certificate)
        return bool((exact and self.proved) or self._bounds.upper == 0)

    @property
    def flat(self) -> bool:
        qp, size = self.certificate.problem, np.abs(self.certificate.point.beta).sum()
        return (
            qp.scale_free and self.certificate.norm2 <= 1e-20 * size**2 * qp.space.diagonal.mean()
        )

    def out_of_digits(self, tol: float) -> bool:
        flat = self.flat and self.certificate.problem.space.explicit  # features keep more digits
        if self.wanted_rough or self.certificate.evidence or flat or self.error <= tol:
            return False
        return self.certificate.beyond_precision or finished(self.certificate)

    @cached_property
    def _scale(self) -> float:
        """What takes the box's w to the formulation's: the budget form has ‖w‖ = 1."""
        norm2 = self.certificate.norm2
        return float(1 / np.sqrt(norm2)) if self.box.problem.budget is not None and norm2 else 1.0

    @cached_property
    def _function(self) -> tuple[Array, float, float, float]:
        """w as the training space holds it, the intercept that goes with that, b, and ‖w‖."""
        problem, space, scale = self.box.problem, self.statement.training.space, self._scale
        (_, w, intercepts, _), norm2 = self.certificate.point, self.certificate.norm2
        w, b = scale * w + 0.0, 0.0
        if problem.b_price:  # b, if there is one, is the weight of a constant feature
            c = problem.lam / problem.b_price
            b = (np.sqrt(c) * w[-1] if space.explicit else c * w.sum()) + 0.0
            w, norm2 = w[: space.size], max(norm2 - b**2 / c, 0) if c else norm2
            level = b - space.intercept(w, 0.0)
        else:
            level = scale * (float(intercepts.mean()) + self.certificate.level)
            level, b = level + problem.offset, space.intercept(w, level) + problem.offset + 0.0
        if function := self.certificate.function:
            b = scale * float(function.b) + problem.offset + 0.0
        if self.box.prior is not None:
            w, level = w + self.box.prior, level - space.intercept(self.box.prior, 0.0)
            norm2 = w @ w
        return w, float(level), float(b), scale * float(np.sqrt(norm2))

    @cached_property
    def _fit(self) -> Fit:
        problem, certificate, scale = self.box.problem, self.certificate, self._scale
        (w, _, b, norm), (_, _, intercepts, values) = self._function, certificate.point
        if not self.statement.training.space.explicit:  # only its length matters
            w = norm * np.eye(1, self.statement.functions[0].w.size)[0]
        mean, rho = 0.0, 0.0
        if len(intercepts):
            mean, rho = float(intercepts.mean()), float(intercepts[-1] - intercepts[0]) / 2
        f = scale * (values + mean) + (problem.offset + self.box.base)
        edge = ON_THE_EDGE * certificate.problem.reach(intercepts)
        noise = scale * np.minimum(edge, 1024 * self._noise)
        return Fit(w, b, f, rho, scale, *self._alpha, noise)

    @cached_property
    def _noise(self) -> Array:
        """The usual rounding in each point's f."""
        by_row = self._table(self.certificate.noise, 0.0)
        return by_row.max(axis=0) + EPS * abs(self.box.problem.offset)

    @cached_property
    def _alpha(self) -> tuple[Array, Array, Array]:
        """α, what it lacks of its cap, and Σ αsφ(x)."""
        problem, box, beta = self.box.problem, self.certificate.box, self.certificate.point.beta
        used, size = problem.used, problem.lam * self._scale**2
        signs = problem.signs.ravel()[used]
        alpha, upper = signs * beta * size + 0.0, problem.rows(problem.upper)[used]
        if isinstance(self.certificate.problem, Budgeted):
            upper = (box.hi - box.lo) * self._scale**2
        if problem.lam != 1:  # scaling back must not move α off its bounds
            high, low, lower = beta == box.hi, beta == box.lo, problem.rows(problem.lower)[used]
            capped, floored = np.where(signs > 0, high, low), np.where(signs > 0, low, high)
            alpha = either(capped, upper, either(floored, lower, alpha))
        room = np.where(np.isfinite(upper), upper - alpha, 0)
        return self._table(alpha, 0.0), self._table(room, 0.0), self.certificate.v * size

    def _table(self, rows: Array, padding: float | bool) -> Array:
        table = np.full(self.box.problem.signs.shape, padding)
        table.reshape(-1)[self.box.problem.used] = rows
        return table

    @cached_property
    def values(self) -> Named:
        fit = self._fit
        return {"w": fit.w, "b": fit.b, "f": fit.f} | self.box.variables(fit)

    @property
    def sizes(self) -> Named:
        """A slack that is taken for zero is missing from the statement's objective."""
        qp, beta = self.certificate.problem, self.certificate.point.beta
        missing = self.box.problem.lam * np.abs(beta) @ qp.per_row(self._fit.noise)
        return {evaluation.OBJECTIVE: missing / evaluation.ROUNDING}

    @cached_property
    def multipliers(self) -> Named:
        return self.box.multipliers(self._fit)

    @cached_property
    def functions(self) -> list[Trained]:
        (w, level, b, _), space = self._function, self.statement.training.space
        qp, beta = self.certificate.problem, self.certificate.point.beta
        coef = self._scale * qp.per_point(beta) + 0.0 if space.explicit else w
        long, offset = self.certificate.function, self.box.problem.offset
        predictor = long.mapped(self._scale, offset) if long else space.predictor(w, level)
        return [Trained(predictor, self._fit.w, b, coef)]

    @cached_property
    def places(self) -> Places:
        """A rough answer is read roughly."""
        certificate, fit = self.certificate, self._fit
        qp, box, beta = certificate.problem, certificate.box, certificate.point.beta
        rough = 0.0 if self.polished else min(1e-3, np.sqrt(certificate.gap))
        tolerance = max(ON_THE_EDGE, rough) * qp.reach(certificate.point.b) + 64 * self._noise
        if self.polished:  # f is no surer than the worst row shows it to be
            tolerance += min(2 * certificate.contradiction, 1e-3 * qp.reach(certificate.point.b))
        at_bound = np.asarray(self._table((beta == box.hi) | (beta == box.lo), True).all(axis=0))
        return Places(
            self.box.zone(fit.f, fit.rho, fit.scale),
            fit.scale * tolerance,
            at_bound,
            64 * fit.scale * middle(self._noise),
        )

    @property
    def settled(self) -> BoxAnswer:
        """Itself: the polish has netted α and α*, and put b in the middle."""
        return self

    @property
    def interval(self) -> tuple[float, float]:
        certificate, b = self.certificate, self._fit.b
        beta, _, intercepts, values = certificate.point
        if not len(intercepts):
            return b, b
        low, high = certificate.box.intercept_range(beta, values)
        wide = (low <= intercepts) & (intercepts <= high)
        wide &= high - low > 64 * middle(certificate.noise)
        below, above = (np.where(wide, end - intercepts, 0).mean() for end in (low, high))
        return b + self._scale * float(below), b + self._scale * float(above)

    def residuals(self) -> tuple[Residual, ...]:
        return self._residuals

    @cached_property
    def _residuals(self) -> tuple[Residual, ...]:
        problem, tube = self.box.problem, self.box.data.task == "regression"
        return tuple(kkt_residuals(self.certificate, problem.signs.ravel()[problem.used], tube))

    def details(self) -> Details:
        pull = (self.box.problem.signs * self._fit.alpha).sum(axis=0)
        return Details(
            losses_of(self.box.data, pull),
            self.box.shared,
            without_weight=self.box.without_weight,
        )
