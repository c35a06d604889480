"""A candidate for the standard form, read in the statement's own names and units."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import linalg

from svmforms.arrays import EPS, Array, frozen
from svmforms.certificate import Residual
from svmforms.certificate.report import DUAL, PRIMAL, SLACKNESS, STATIONARITY
from svmforms.certificate.verdict import Verdict, judge
from svmforms.formulations.general.admission import Function
from svmforms.formulations.general.stated import Stated
from svmforms.predictors import Predictor
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.scaling import Scaling
from svmforms.solvers.conic import completion
from svmforms.spaces import FeatureSpace


class Trained(NamedTuple):
    """One decision function. ``drift`` is how far the true kernel puts f from the solver's.

    ``doubt`` is how far the rounding of the kernel's values can move the optimal value.
    """

    predictor: Predictor
    b: Any
    coef: Array
    expands: bool
    drift: Array | None
    doubt: float = 0.0

    @property
    def worst_drift(self) -> float:
        """The largest drift at any point."""
        return 0.0 if self.drift is None else float(np.nan_to_num(self.drift.max(), nan=np.inf))


@dataclass(frozen=True, eq=False)
class Reading:
    """A ``verdict`` on ``program``, which is the statement's standard form under ``scaling``."""

    stated: Stated
    scaling: Scaling
    program: ConeProgram
    verdict: Verdict
    polished: bool = False

    @classmethod
    def at_zero(cls, stated: Stated) -> Reading:
        """A blank candidate, to be ``completed``."""
        scaling = Scaling.of(stated.program)
        program = scaling.apply(stated.program)
        return cls(stated, scaling, program, judge(program, 0 * program.q, 0 * program.b))

    def completed(
        self, variables: Mapping[str, Array], multipliers: Mapping[str, Array]
    ) -> Reading:
        """This candidate with the values that are given by name, and the rest to suit them best."""
        stated, standard = self.stated, self.stated.standard
        x, z = (part.copy() for part in self.point)
        held, priced = np.zeros(len(x), dtype=bool), np.zeros(len(z), dtype=bool)
        for name, variable in self.variables().items():
            if name in variables and variable.id in standard.places:
                columns = stated.columns(variable)
                x[columns], held[columns] = np.ravel(variables[name], order="F"), True
        kept = held & held.all()  # among cvxpy's own variables, a held slack might be infeasible
        for each in stated.functions:
            weights, levels = map(stated.columns, each.f.unknowns)
            if held[levels].all() and stated.centred:
                x[levels] += x[weights].reshape(len(levels), -1) @ each.features.origin
            kept[weights], kept[levels] = True, held[levels]
        for name, rows in standard.rows.items():
            if name in multipliers and rows[0] < self.program.cones.linear:
                z[rows], priced[rows] = np.ravel(multipliers[name], order="F"), True
        x, z = self.scaling.scaled(x - stated.anchor, z)
        x = completion.with_variables(self.program, x, kept) if held.any() else x
        # Multipliers are completed around the optimum if it is known, lest a wrong w skew them.
        near = self.verdict.x if self.verdict.z.any() else x
        if priced.any() or not z.any():
            z = completion.with_multipliers(self.program, near, z, priced)
        return replace(self, verdict=judge(self.program, x, z), polished=False)

    @cached_property
    def point(self) -> tuple[Array, Array]:
        """x and z, unscaled."""
        x, z = self.scaling.unscaled(self.verdict.x, self.verdict.z)
        return x + self.stated.anchor, z

    @cached_property
    def named(self) -> tuple[dict[int, Array], dict[str, Any]]:
        """The variables by id, and the multipliers by name."""
        return self.stated.standard.named(self.stated.tie @ self.point[0], self.point[1])

    @cached_property
    def error(self) -> float:
        """The verdict's error, with what the kernel's rounding and its factor add to it."""
        drifts = (each.worst_drift for each in self.trained)
        return max(self.verdict.error + self.blur, *drifts)

    @property
    def blur(self) -> float:
        """The relative gap that the rounding of the kernel's values would leave by itself."""
        size = self.scaling.cost * max(abs(self.verdict.upper), abs(self.verdict.lower))
        return 2 * self._doubt / size if size else 0.0

    @property
    def _doubt(self) -> float:
        zero = self.verdict.upper == self.verdict.lower == 0  # it has no relative error
        return 0.0 if zero else sum(each.doubt for each in self.trained)

    @property
    def objectives(self) -> tuple[float, float]:
        """The primal and the dual objective."""
        sign, cost = self.stated.standard.sign, self.scaling.cost
        upper = cost * self.verdict.upper + self._doubt
        lower = cost * self.verdict.lower - self._doubt
        return sign * upper + 0.0, sign * lower + 0.0

    @cached_property
    def trained(self) -> list[Trained]:
        """Each decision function, the one that predicts first."""
        x, z = self.point
        pulls = self.stated.pulls(x, z)
        terms = self.stated.linked.transposes[1] @ np.abs(z)
        pulls[np.abs(pulls) <= 8 * EPS * terms] = 0  # what is left when two multipliers cancel
        return [self._train(each, pulls) for each in self.stated.functions]

    def _train(self, each: Function, pulls: Array) -> Trained:
        stated, space, X, u = self.stated, each.training.space, each.features.X, each.f.values
        w, b, f = (self.named[0][v.id] for v in (*each.f.unknowns, u))
        pull = pulls[stated.standard.span(u)].reshape(u.shape, order="F")
        coef = _multiple(pull, each.features, w, self.verdict.error)
        if space.explicit:
            level = self.point[0][stated.columns(each.f.unknowns[1])].reshape(b.shape)
            level = level if stated.centred else level + each.features.origin @ w
            predictor, expands = space.predictor(w, frozen(level)), coef is not None
            return Trained(predictor, frozen(b), pull if coef is None else coef, expands, None)

        def expansion(coef: Array) -> Trained:
            values = np.apply_along_axis(space.values, 0, coef)
            level = frozen(b if each.training.has_origin else (f - values).mean(axis=0))
            noise = 32 * np.apply_along_axis(space.noise, 0, coef)
            drift = np.maximum(np.abs(values + level - f) - noise, 0) / (np.abs(f).max() or 1.0)
            doubt = np.apply_along_axis(space.norm2_noise, 0, np.sqrt(np.abs(pull * coef))).sum()
            return Trained(space.predictor(coef, level), level, coef, True, drift, float(doubt))

        found = None if coef is None else expansion(coef)
        if found is None or not found.worst_drift <= 1e-9:  # the multipliers don't determine w
            solved = expansion(linalg.lstsq(X.T, w)[0])
            found = solved if found is None or solved.worst_drift < found.worst_drift else found
        return found

    def residuals(self) -> tuple[Residual, ...]:
        """Each condition, constraint by constraint and variable by variable."""
        return (*self._of_constraints(), *self._of_variables())

    def _residual(self, condition: str, formula: str, values: Array, owners: Array) -> Residual:
        training = self.stated.training
        if len(values) == 1 or owners.min() < 0:
            return Residual(condition, formula, values, "entries" if len(values) > 1 else None)
        by_point = np.zeros(training.data.N)
        np.maximum.at(by_point, owners, values)
        return Residual(condition, formula, training.expand(by_point), "rows")

    def _of_constraints(self) -> Iterator[Residual]:
        stated, verdict = self.stated, self.verdict
        owners, rest = stated.owners[0], np.ones(len(verdict.z), dtype=bool)
        groups = []
        for name, rows in stated.standard.rows.items():
            rest[rows] = False
            signed = "≥ 0" if rows[0] < stated.linked.cones.linear else "in the dual cone"
            formulas = f"the constraint {name}", f"{name} {signed}", f"{name} × its surplus = 0"
            groups.append((rows, *formulas))
        for whose, mask in ("each point's", owners >= 0), ("the other", owners < 0):
            formulas = (
                f"{whose} atoms and cones",
                f"{whose} subgradients",
                f"{whose} atoms are tight",
            )
            groups += [(np.flatnonzero(rest & mask), *formulas)] if (rest & mask).any() else []
        for rows, primal, dual, slackness in groups:
            yield self._residual(PRIMAL, primal, verdict.primal[rows], owners[rows])
            if rows[-1] >= stated.linked.cones.zero:
                yield self._residual(DUAL, dual, verdict.dual[rows], owners[rows])
                yield self._residual(SLACKNESS, slackness, verdict.slackness[rows], owners[rows])
        yield Residual(SLACKNESS, "the two objectives agree", np.array([verdict.imbalance]))

    def _of_variables(self) -> Iterator[Residual]:
        stated, off = self.stated, self.verdict.stationarity
        owners, rest = stated.owners[1][stated.kept], np.ones(len(off), dtype=bool)
        for name, variable in self.variables().items():
            if variable.id in stated.standard.places:
                columns = stated.columns(variable)
                rest[columns] = False
                yield self._residual(STATIONARITY, f"∂L/∂{name} = 0", off[columns], owners[columns])
        if rest.any():
            formula = "∂L = 0 in the other variables"
            yield self._residual(STATIONARITY, formula, off[rest], owners[rest])
        for each, trained in zip(stated.functions, self.trained, strict=True):
            if trained.drift is not None:
                points = np.indices(trained.drift.shape)[0].ravel()
                formula = f"{each.f.values.name()} = Σ dual_coef K + b"
                yield self._residual(STATIONARITY, formula, trained.drift.ravel(), points)

    def variables(self) -> dict[str, cp.Variable]:
        """Each function's w and b, and the variables to which the statement gave a name."""
        functions, stated = self.stated.functions, self.stated.standard.statement.variables
        values = [each.f.values.name() for each in functions]
        own = {v.name(): v for each in functions for v in each.f.unknowns}
        return own | {n: v for n, v in stated.items() if n not in (f"var{v.id}", *values)}


def _multiple(pull: Array, features: FeatureSpace, w: Array, error: float) -> Array | None:
    """The c with w = Σ cᵢφ(xᵢ) that is a multiple of ``pull``, if there is one to this error.

    Stationarity provides one if the statement sees only ‖w‖ and f, and ‖w‖ has a price.
    """
    X, origin, size = features.X, features.origin, np.abs(pull)
    v = X.T @ pull + np.multiply.outer(origin, pull.sum(axis=0))
    terms = abs(X).T @ size + np.multiply.outer(np.abs(origin), size.sum(axis=0))
    noise = max(100 * error, 1e-12) * terms
    along, length = (w * v).sum(axis=0), (w * w).sum(axis=0)
    priced = along > 64 * EPS * (np.abs(w) * terms).sum(axis=0)
    price = np.divide(along, length, out=np.ones(np.shape(along)), where=priced)
    close = np.abs(v - price * w) <= noise + 1e-6 * price * np.abs(w).max(axis=0)
    return pull / price + 0.0 if close.all() else None
