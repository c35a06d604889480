"""Finding the margin problem in a statement's losses, where there is one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from svmforms.arrays import EPS, Array, either, entry_rows, middle, where
from svmforms.certificate.evidence import DATA
from svmforms.data import Data
from svmforms.precision.floats import U, total, two_sum
from svmforms.problems.margin import MarginProblem
from svmforms.statement.admission import admitted
from svmforms.statement.boxes import Box, Fit, LoweredBox, Named
from svmforms.statement.reading import Reading
from svmforms.statement.training import Training
from svmforms.statement.zones import Zone, read_zone

MOST_KINKS = 8  # in the loss of one point


class NoBox(Exception):
    """The dual is not a box. The message says what is in the way."""


def _need(condition: Any, otherwise: str) -> None:
    if not condition:
        raise NoBox(otherwise)


class ReadBox(Box):
    """The losses of single points, with λ‖w‖²/2, an intercept, and perhaps a margin's level ρ.

    A row of the saddle is β(cf + gρ − t). Its pull on f is −cβ, which is the problem's s∘α.
    """

    shared = frozenset()

    def __init__(self, reading: Reading) -> None:
        self.reading, self.data = reading, reading.statement.training.data
        self.saddle, self.sign = reading.elimination.saddle, reading.standard.sign
        self.b = reading.standard.unknowns - 1  # its place in ξ. If there is a ρ, it comes next.
        lam = self._penalty()
        c, of_b, of_rho = self._find_rows()
        b_price = self._intercept(of_b)
        lo, hi, d, loss = self._losses(c)
        signs, mass = self._signs(c, of_rho, lo, hi, b_price)
        self.factor, self._constants = (
            -c * signs,
            list(self.saddle.constants),
        )  # α = factor·β + shift
        kinks, ridge = self.saddle.t[self.rows] / c, d / c**2
        self._place()
        self._centre(kinks, lam)
        self._take_linear_term(kinks, ridge, signs)
        ends = self.factor * lo + self.shift, self.factor * hi + self.shift
        lower, upper = np.minimum(*ends) + 0.0, np.maximum(*ends) + 0.0
        _need((lower < upper).any() and not upper[lower == upper].any(), "a linear term in f")
        balance, offset = 0.0 if b_price else float(self.saddle.q[self.b]), 0.0
        if not b_price:
            pulls = signs * lower, signs * upper
            held = np.minimum(*pulls).sum() < balance < np.maximum(*pulls).sum()
            _need(held, "nothing to hold b in place")
            offset = middle(kinks) if self.data.task == "regression" else 0.0
        base = 0.0 if self.prior is None else len(self.prior) * np.abs(self.base)[self.points]
        targets, remainder = two_sum(kinks, -offset)
        # A kink that is y itself has been through no arithmetic.
        y, moved = two_sum(self.data.y[self.points], -reading.anchor)
        doubt = (DATA * np.abs(kinks) + U * base) * (kinks != y) + np.abs(moved)
        self.problem = MarginProblem(
            self._table(signs, 1.0),
            self._table(signs * targets),
            self._table(upper),
            self._table(lower),
            self._table(np.where(lower < upper, ridge, 1), 1.0) if d.any() else 0.0,
            lam,
            balance,
            mass,
            loss=loss,
            offset=offset + reading.anchor,
            b_price=b_price,
            constant=self._constant(balance * offset, exact=not (d.any() or doubt.any())),
            remainder=self._table(remainder),
            doubt=self._table(doubt),
        )

    def _penalty(self) -> float:
        """λ, if nothing else is shared but one scalar."""
        saddle, N = self.saddle, self.data.N
        several = (
            "a function for each class" if self.data.task == "multiclass" else "several functions"
        )
        _need(self.reading.standard.values == N and self.data.y.ndim == 1, several)
        _need(not len(saddle.limits.z0), "a norm, or losses that are tied together")
        _need(len(saddle.q) <= self.b + 2, "further shared variables")
        P = self._curvature = saddle.P.diagonal()[N : self.b + 1]
        _need(saddle.P.nnz == np.count_nonzero(P), "a quadratic term besides ‖w‖²")
        _need(P[0] > 0 and (P[:-1] == P[0]).all(), "a penalty other than ‖w‖²")
        return float(P[0])

    def _find_rows(self) -> tuple[Array, Array, Array]:
        """Find the ``rows`` of losses and their ``points``. Returns their terms in f, b and ρ."""
        R = self.saddle.R
        on_f, rows = R.indices < self.data.N, entry_rows(R)
        at, rest = where(on_f), (~on_f).nonzero()[0]
        _need((R.indices[rest] >= self.b).all(), "a term in the entries of w")
        _need(on_f.any() and np.diff(rows[at]).all(), "a term in several points")
        self.points, self._scalars = R.indices[at], np.zeros((2, R.shape[0]))
        self.rows = slice(None) if len(self.points) == R.shape[0] else rows[at]
        self._scalars[R.indices[rest] - self.b, rows[rest]] = R.data[rest]
        return R.data[at], *self._scalars[:, self.rows]

    def _intercept(self, of_b: Array) -> float:
        """b's price, which is infinite if one of the rows without a point says that b = 0."""
        saddle, aside, self._pin = self.saddle, np.ones(len(self.saddle.t), dtype=bool), None
        aside[self.rows] = False
        for row in aside.nonzero()[0]:
            (b, rho), lo = self._scalars[:, row], saddle.lo[row]
            hard = saddle.d[row] == 0 and saddle.hi[row] == np.inf
            if hard and b and not (rho or saddle.t[row]) and lo == -np.inf and self._pin is None:
                self._pin = row
            else:
                _need(hard and rho and not b and lo == 0, "a further term in b or in a scalar")
                self.relaxed = True
        if self._pin is not None:
            return np.inf
        _need(not of_b.any(), "b beside f in a loss")
        _need(not (self._curvature[-1] and saddle.q[self.b]), "a penalty that draws b off zero")
        return float(self._curvature[-1])

    def _losses(self, c: Array) -> tuple[Array, Array, Array, Literal["box", "logistic"]]:
        """Each row's box and ridge, if all are of one kind that the solvers take."""
        saddle, N = self.saddle, self.data.N
        lo, hi, d = (part[self.rows] for part in (saddle.lo, saddle.hi, saddle.d))
        if saddle.smooth:
            (term, *others), prices = saddle.smooth, np.zeros(len(saddle.t))
            plain = term.name == "logistic" and not others and len(c) == len(term.places) == N
            _need(plain and (np.abs(c) == 1).all() and not saddle.q[:N].any(), "a smooth loss")
            prices[term.places] = term.prices
            return np.zeros(N), prices[self.rows], d, "logistic"
        if d.any():
            _need(d[lo < hi].all(), "losses of which only some are squared")
        elif (hi - lo).max() == np.inf:  # only the hard margin itself will do
            hard = len(c) == N and np.isinf(hi).all() and not (lo.any() or saddle.q.any())
            unit = (saddle.t[self.rows] == -np.abs(c)).all() and len(saddle.q) == self.b + 1
            _need(hard and unit and np.bincount(self.points).max() == 1, "constraints on f")
        return lo, hi, d, "box"

    def _signs(
        self, c: Array, g: Array, lo: Array, hi: Array, b_price: float
    ) -> tuple[Array, float | None]:
        """Each row's s; and Σα, if there is a scalar that moves every kink as ν's ρ does."""
        saddle, signs, both = self.saddle, -np.sign(c), self.saddle.two_sided[self.rows]
        if len(saddle.q) == self.b + 1:
            if both.any():
                signs[both] = (
                    1 if self.data.task == "regression" else self.data.y[self.points[both]]
                )
            return signs, None
        price, moves = saddle.q[-1], g / np.abs(c)
        self._rho_unit = unit = moves[0]
        alike = price * unit < 0 and (np.abs(moves - unit) <= 4 * EPS * abs(unit)).all()
        plain = not (b_price or lo.any() or saddle.d.any() or saddle.smooth or saddle.q[:-1].any())
        room = np.bincount(signs > 0, np.abs(c) * hi, 2).min()
        _need(alike and plain and -price / unit < 2 * room, "a shared scalar")
        return signs, float(-price / unit)

    def _place(self) -> None:
        """Give each row a slot in a table that has a column for each point."""
        points, N = self.points, self.data.N
        counts, self.slots = np.bincount(points, minlength=N), points
        self.shape = int(counts.max()), N
        _need(self.shape[0] <= MOST_KINKS, "many losses of one point")
        if self.shape[0] > 1:
            order, self.slots = np.argsort(points, kind="stable"), np.empty_like(points)
            depth = np.arange(len(points)) - np.repeat(np.cumsum(counts) - counts, counts)
            self.slots[order] = depth * N + points[order]

    def _centre(self, kinks: Array, lam: float) -> None:
        """‖w − prior‖² is ‖w‖² for what is left of f, so it only moves the kinks."""
        q, N = self.saddle.q, self.data.N
        if q[N : self.b].any():
            self.prior = prior = -q[N : self.b] / lam
            self.base = base = self.reading.statement.functions[0].features @ prior
            kinks -= base[self.points]
            self._constants += [q[:N] * base, -lam * prior**2 / 2]

    def _take_linear_term(self, kinks: Array, ridge: Array, signs: Array) -> None:
        """A term that is linear in f moves the box of its point's first row."""
        q, self.shift = self.saddle.q[: self.data.N], np.zeros(len(kinks))
        if q.any():
            first = where(self.slots < self.data.N)
            pull = -q[self.points[first]]
            _need(np.count_nonzero(pull) == np.count_nonzero(q), "a linear term in f")
            self.shift[first] = signs[first] * pull
            self._constants.append(-pull * (kinks[first] + ridge[first] * pull / 2))
            kinks[first] += ridge[first] * pull

    def _constant(self, more: float, exact: bool) -> tuple[float, float]:
        """The objective's constant, and its error. Its terms are ``exact`` if each y is ±1."""
        own = np.array([self.reading.program.offset, more])
        terms = np.concatenate([own, *self._constants])
        value, error = total(terms)
        rounded = own if exact and self.data.task != "regression" else terms
        return value, error + DATA * float(np.abs(rounded).sum())

    def _table(self, values: Array, padding: float = 0.0) -> Array:
        table = np.full(self.shape, padding)
        table.reshape(-1)[self.slots] = values
        return table

    def _shared(self, f: Array, w: Array | float, b: float, rho: float) -> Array:
        shared, N = np.empty(len(self.saddle.q)), self.data.N
        anchor = self.reading.anchor
        shared[:N], shared[N : self.b], shared[self.b] = f - anchor, w, b - anchor
        if len(shared) > self.b + 1:
            shared[-1] = rho / self._rho_unit
        return shared

    def _beta(self, alpha: Array) -> Array:
        saddle, beta = self.saddle, np.zeros(len(self.saddle.t))
        beta[self.rows] = (alpha.reshape(-1)[self.slots] - self.shift) / self.factor
        if self._pin is not None:  # the multiplier of b = 0 takes up what the others leave
            slope = saddle.q + beta @ saddle.R
            beta[self._pin] = (
                -(slope[: self.data.N].sum() + slope[self.b]) / self._scalars[0, self._pin]
            )
        return beta

    def _on_bounds(self, alpha: Array) -> Array:
        """β, with no rounding where α is at a bound."""
        beta, saddle = self._beta(alpha), self.saddle
        if self.shift.any() or (np.abs(self.factor) != 1).any():
            own = beta[self.rows]
            size = 8 * EPS * (np.abs(own) + np.abs(self.shift / self.factor))
            for bound in saddle.lo[self.rows], saddle.hi[self.rows]:
                own = either(np.abs(own - bound) <= size, bound, own)
            beta[self.rows] = own
        return self.reading.elimination.netted(beta)

    def zone(self, f: Array, rho: float = 0.0, scale: float = 1.0) -> Zone:
        return read_zone(self.reading, self._shared(f, 0.0, 0.0, rho))

    def variables(self, fit: Fit) -> Named:
        shared = self._shared(fit.f, fit.w, fit.b, fit.rho)
        noise = np.zeros(len(self.saddle.t))
        noise[self.rows] = fit.noise[self.points]
        xi = self.reading.elimination.variables(shared, self._beta(fit.alpha), noise=noise)
        return self.reading.standard.variables(
            xi + self.reading.start if self.reading.anchor else xi
        )

    def multipliers(self, fit: Fit) -> Named:
        elimination = self.reading.elimination
        z = elimination.multipliers(self._on_bounds(fit.alpha))
        if self.shift.any():  # a multiple of α must not lose its digits to the shift
            moves = np.zeros((2, len(self.saddle.t)))
            moves[:, self.rows] = [fit.alpha.reshape(-1)[self.slots], self.shift] / self.factor
            own, lost = map(elimination.slope, moves)
            z = either(np.abs(z - own) <= 8 * EPS * np.abs(lost), own, z)
        return self.reading.standard.multipliers(z)

    def linear_multipliers(self, alpha: Array) -> Named:
        z = self.reading.elimination.multipliers(self._beta(alpha))
        return self.reading.standard.multipliers(z)

    def alpha(self, multipliers: Mapping[str, Any]) -> Array | None:
        standard = self.reading.standard
        z = np.full(len(standard.program.b), np.nan)
        for name, rows in standard.rows.items():
            if np.size(multipliers.get(name, ())) == len(rows):
                z[rows] = np.ravel(multipliers[name], order="F")
        start, move = (part[self.rows] for part in self.reading.elimination.from_multipliers(z))
        if not np.isnan(start).any():
            start = self.factor * start + self.shift
            cancels = np.abs(start) <= 8 * EPS * np.abs(self.shift)
            return self._table(either(cancels, 0, start) + self.factor * move)
        names = {"alpha", "alpha_star"} if self.data.task == "regression" else {"alpha"}
        if names & standard.rows.keys() or not names <= multipliers.keys():
            return None
        # These are the α and α* that a result has when the statement names none.
        alpha, signs = multipliers["alpha"], self.problem.signs
        pull = multipliers["alpha_star"] - alpha if len(names) == 2 else self.data.y * alpha
        if len(signs) == 1:
            return signs * pull
        tube = len(signs) == 2 and not (signs.sum(axis=0).any() or self.problem.lower.any())
        return np.maximum(signs * pull, 0) if tube else None


def box_of(form: Any, given: Data) -> Box:
    """The formulation's margin problem on the rows of positive weight, or else ``NoBox``."""
    rows = np.flatnonzero(given.weights)
    # A built-in's needs no X, which a large solution does not keep.
    data = replace(given, X=np.empty((given.N, 0))).subset(rows)
    if lowering := form._lowering(data):
        return LoweredBox(lowering, data)
    _need(given.X is not None, "points that were not kept")
    statement = admitted(form, Training.of(given, form.kernel))
    _need(statement.training.labelled is statement.training, "f at other points")
    return ReadBox(Reading.of(statement))
