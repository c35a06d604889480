"""A verdict on a cone program, read in the statement's own names and units."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from svmforms.arrays import EPS, Array, usual_size
from svmforms.certificate import Residual, relative_gap
from svmforms.certificate.categories import ON_THE_EDGE
from svmforms.certificate.report import DUAL, PRIMAL, SLACKNESS, STATIONARITY
from svmforms.certificate.verdict import Verdict, allowance
from svmforms.problems.scaling import Scaling
from svmforms.solving import ties
from svmforms.solving.answer import STRICTER, Details, Named, Places, Run, Trained
from svmforms.solving.expansion import Expansion, expansion
from svmforms.solving.results import losses_of
from svmforms.statement.admission import Statement
from svmforms.statement.evaluation import OBJECTIVE
from svmforms.statement.reading import Reading
from svmforms.statement.zones import read_zone

if TYPE_CHECKING:
    from svmforms.solving.cone_route import ConeProblem

NO_EXPANSION = (
    "w is not a multiple of Σ dual_coefᵢ xᵢ in this formulation. dual_coef holds each point's "
    "pull on f, which is minus the Lagrangian's derivative with respect to f(xᵢ)."
)
NO_VALUES = "dual_coef and support are empty: they need the statement to use f.values or f.margins."
ZERO = "The optimal value is zero to within rounding, so no relative gap can be proved."
ESTIMATED = (
    f"With the worst that rounding could do, the gap is proved only to {STRICTER} times tol."
)
NO_PULL = (
    "Every point's loss has vanished, as a logistic loss does on separable data when w has no "
    "price. Then no optimum exists, and this w is only one that comes close. Add a penalty."
)


@dataclass(frozen=True, eq=False)
class ConeAnswer:
    """An ``Answer``. ``scaling`` holds the sizes to expect, and ``run`` a general solver's.

    Its kernel's values are ``sharp`` if they have more digits than float64. Its objectives are
    ``estimated`` if the worst that rounding could do to the program's sums is left out.
    """

    problem: ConeProblem
    scaling: Scaling
    verdict: Verdict
    polished: bool
    run: Run | None = None
    sharp: bool = False
    estimated: bool = False

    @property
    def reading(self) -> Reading:
        """The statement as it was read."""
        return self.problem.reading

    @property
    def statement(self) -> Statement:
        return self.reading.statement

    @cached_property
    def xi(self) -> Array:
        """The standard form's variables, measured from the reading's anchor."""
        xi, A, b = self.problem.tie @ self.verdict.x, self.reading.program.A, self.reading.program.b
        # Moving b back from the features' origin must not spoil an equation b = 0.
        fixed = self.reading.program.fixing
        fixed = fixed[self.verdict.primal[fixed] <= 1e-12]
        xi[A.indices[A.indptr[fixed]]] = b[fixed] / A.data[A.indptr[fixed]] + 0.0
        return xi

    @cached_property
    def pulls(self) -> Array:
        """Minus the Lagrangian's gradient with respect to each of the functions' values."""
        program, z, values = self.reading.program, self.verdict.z, self.reading.standard.values
        pulls = -(program.P @ self.xi + program.q + z @ program.A)[:values]
        terms = (np.abs(z) @ program.magnitudes[1])[:values]
        pulls[np.abs(pulls) <= 8 * EPS * terms] = 0  # what is left when two multipliers cancel
        return pulls

    @cached_property
    def _expansions(self) -> list[Expansion]:
        found, standard = [], self.reading.standard
        for f in self.reading.statement.functions:
            w, b, values = (self.values[v.name()] for v in (f.w, f.b, f.variable))
            pull = self.pulls[standard.span(f.variable.name())].reshape(values.shape, order="F")
            level = self.verdict.x[standard.span(f.b.name()) - standard.values].reshape(b.shape)
            level = (
                level + (0.0 if f.name else self.reading.anchor) if self.problem.centred else None
            )
            found.append(expansion(f, w, b, level, values, pull, self.verdict.error, self.sharp))
        return found

    @property
    def _kernels(self) -> list[Expansion]:
        """The expansions, if a kernel's rounding can matter."""
        functions = self.reading.statement.functions
        return [] if all(f.training.space.explicit for f in functions) else self._expansions

    @cached_property
    def _doubt(self) -> float:
        """How far rounding can have moved the bounds, if they are bounds."""
        if not self.verdict.proved:
            return 0.0
        program, spaces = (
            self.reading.program,
            [f.space for f in self.statement.functions if f.space],
        )
        roundings = max(space.roundings for space in spaces) + 2
        own = allowance(program.tangent(self.xi), self.problem.tie, self.verdict, roundings)
        return own * (not self.estimated) + sum(each.doubt for each in self._kernels)

    @property
    def _zero(self) -> bool:
        """Whether the optimum can't be told from zero, so that no relative gap can be proved."""
        return self.verdict.upper == self.verdict.lower == 0 and self._doubt > 0

    @property
    def objectives(self) -> tuple[float, float]:
        sign, upper, lower = self.reading.standard.sign, self.verdict.upper, self.verdict.lower
        doubt = 0.0 if self._zero else self._doubt
        return sign * (upper + doubt) + 0.0, sign * (lower - doubt) + 0.0

    @cached_property
    def error(self) -> float:
        if not self.verdict.error < np.inf:
            return np.inf
        gap = relative_gap(*self.objectives) if self.verdict.proved else 0.0
        return max([self.verdict.error, gap, *(k.worst_drift for k in self._kernels)])

    @property
    def proved(self) -> bool:
        return self.verdict.proved and not (self._zero or self.estimated)

    @property
    def acceptable(self) -> bool:
        return self.verdict.proved or not self.reading.program.polyhedral

    @property
    def final(self) -> bool:
        return self.verdict.proved or (self.run is not None and self.acceptable)

    @property
    def flat(self) -> bool:
        f = self.values["f"]
        return bool(np.ptp(f) <= ON_THE_EDGE * max(np.abs(f).max(), self.sizes["f"]))

    def sharpened(self, tol: float) -> ConeAnswer:
        if self.estimated or not self.out_of_digits(tol):
            return self
        if self._kernels and not self.sharp:
            return replace(self, sharp=True).sharpened(tol)
        return replace(self, estimated=True) if self.error <= STRICTER * tol else self

    def out_of_digits(self, tol: float) -> bool:
        return self.verdict.proved and self.verdict.error <= tol < self.error

    @cached_property
    def values(self) -> Named:
        start = self.reading.start if np.any(self.reading.anchor) else 0.0
        return self.reading.standard.variables(self.xi + start)

    @cached_property
    def sizes(self) -> Named:
        standard, units = self.reading.standard, self.scaling.columns
        size = np.abs(self.verdict.x / units).mean() or 1.0
        places = {name: standard.span(name)[:1] - standard.values for name in standard.names}
        level = places["b"]
        sizes = {
            n: size * units[at if (at >= 0).all() else level].sum() for n, at in places.items()
        }
        return sizes | {OBJECTIVE: self.scaling.cost}

    @cached_property
    def multipliers(self) -> Named:
        return self.reading.standard.multipliers(self.verdict.z)

    @property
    def functions(self) -> list[Trained]:
        return [each.trained for each in self._expansions]

    @cached_property
    def places(self) -> Places:
        """A rough answer is read roughly, and an outsized point at its own scale."""
        reading, verdict, f = self.reading, self.verdict, self.values["f"]
        data, cones = reading.statement.training.data, reading.program.cones
        zone = read_zone(reading, self.xi[reading.elimination.shared])
        if data.task == "regression":
            size = usual_size(np.ravel(data.y - np.median(data.y, axis=0)))
        else:
            size = abs(zone.level) or usual_size(f) + np.abs(self.values["b"]).max()
        unsure = min(1e-3, verdict.error if self.polished else verdict.error**0.5)
        rough = max(ON_THE_EDGE, unsure)
        # A multiplier is at a bound where one of its point's inequalities is active at no price.
        rows, units = slice(cones.zero, cones.linear), self.scaling.rows[cones.zero : cones.linear]
        price, owners = np.abs(verdict.z[rows]) / units, reading.owners[0][rows]
        weak = price <= (0 if self.polished or not len(price) else rough * price.mean())
        weak &= verdict.s[rows] * units <= rough * usual_size(verdict.x / self.scaling.columns)
        at_bound = np.zeros(data.N + 1, dtype=bool)
        at_bound[owners[weak]] = True
        noise = 256 * EPS * (size + usual_size(f)) + sum(each.noise for each in self._expansions)
        own = 256 * EPS * np.abs(f).reshape(data.N, -1).max(axis=1)
        edge = np.maximum(rough, unsure / self.statement.training.space.shares)
        return Places(zone, edge * size + noise + own, at_bound[:-1], noise)

    @cached_property
    def _ties(self) -> tuple[ConeAnswer | None, tuple[float, float] | None]:
        """It never holds itself, since a cycle would keep the features in memory."""
        answer, interval = (
            ties.settled(self) if self.polished and self.verdict.proved else (self, None)
        )
        return None if answer is self else answer, interval

    @property
    def settled(self) -> ConeAnswer:
        return self._ties[0] or self

    @property
    def interval(self) -> tuple[Any, Any]:
        return self._ties[1] or (self.settled.functions[0].b,) * 2

    def details(self) -> Details:
        reading, f = self.reading, self.values["f"]
        standard, statement = reading.standard, reading.statement
        of_row, of_column = reading.owners
        pull = self.pulls[: f.size].reshape(f.shape, order="F")
        shared = [n for n in standard.names if of_column[standard.span(n)].max(initial=-1) < 0]
        shared += [n for n, rows in standard.rows.items() if of_row[rows].max(initial=-1) < 0]
        losses = losses_of(statement.training.data, pull)
        if statement.form.task == "multiclass" or self.places.zone.pairs:
            hinge = standard.first_hinge(self.verdict.z)
            losses = losses if hinge is None else {"alpha": hinge}
        curved = reading.program.cones.exp or reading.program.smooth
        vanished = np.abs(pull).max() * np.abs(f).max() < 1e-8 * self.scaling.cost
        unused = of_row.max(initial=-1) < 0 and not pull.any()
        notes = {
            NO_VALUES: unused,
            ZERO: self._zero,
            ESTIMATED: self.estimated,
            NO_PULL: curved and vanished and not unused and np.abs(f).min() > 1,
            NO_EXPANSION: not (unused or self._expansions[0].expands),
        }
        missing = reading.missing_from_f(self.xi[reading.elimination.shared])
        return Details(losses, frozenset(shared), tuple(n for n in notes if notes[n]), missing)

    def residuals(self) -> tuple[Residual, ...]:
        """Each condition, constraint by constraint and variable by variable."""
        return (*self._of_constraints(), *self._of_variables())

    def _residuals(self, owners: Array, *parts: tuple[str, str, Array]) -> Iterator[Residual]:
        """Each part's values by point, if all of them have one."""
        N = self.reading.statement.training.data.N
        by_point = len(owners) > 1 and owners.min() >= 0
        in_order = by_point and len(owners) == N and (np.diff(owners) > 0).all()
        for condition, formula, values in parts:
            if by_point and not in_order:
                entries, values = values, np.zeros(N)
                np.maximum.at(values, owners, entries)
            over = "rows" if by_point else "entries" if len(values) > 1 else None
            yield Residual(condition, formula, values, over)

    def _of_constraints(self) -> Iterator[Residual]:
        verdict, cones = self.verdict, self.reading.program.cones
        owners, rest = self.reading.owners[0], np.ones(len(verdict.z), dtype=bool)
        groups = []
        named = self.reading.standard.rows
        for name, rows in self.statement.program.gathered(named).items():
            rows = np.ravel(rows).astype(np.intp)
            rest[rows] = False
            signed = "≥ 0" if (rows[:1] < cones.linear).all() else "in the dual cone"
            groups.append(
                (rows, f"the constraint {name}", f"{name} {signed}", f"{name} × its surplus = 0")
            )
        for whose, mask in ("each point's", owners >= 0), ("the other", owners < 0):
            ends = "atoms and cones", "subgradients", "atoms are tight"
            groups.append((np.flatnonzero(rest & mask), *(f"{whose} {end}" for end in ends)))  # type: ignore[arg-type]
        for rows, primal, dual, slackness in (group for group in groups if len(group[0])):
            parts = [(PRIMAL, primal, verdict.primal[rows])]
            if rows.max() >= cones.zero:
                parts += [(DUAL, dual, verdict.dual[rows])]
                parts += [(SLACKNESS, slackness, verdict.slackness[rows])]
            yield from self._residuals(owners[rows], *parts)
        yield Residual(SLACKNESS, "the two objectives agree", np.array([verdict.imbalance]))

    def _of_variables(self) -> Iterator[Residual]:
        statement, standard = self.reading.statement, self.reading.standard
        off, owners = self.verdict.stationarity, self.reading.owners[1][standard.values :]
        rest = np.ones(len(off), dtype=bool)
        for name in statement.named:
            columns = standard.span(name) - standard.values
            rest[columns] = False
            yield from self._residuals(
                owners[columns], (STATIONARITY, f"∂L/∂{name} = 0", off[columns])
            )
        if rest.any():
            formula = "∂L = 0 in the other variables"
            yield from self._residuals(owners[rest], (STATIONARITY, formula, off[rest]))
        for f, each in zip(statement.functions, self._kernels, strict=False):
            if each.drift is not None:
                formula = f"{f.variable.name()} = Σ dual_coef K + b"
                worst = each.drift.reshape(len(each.drift), -1).max(axis=1)
                yield Residual(STATIONARITY, formula, worst, "rows")
