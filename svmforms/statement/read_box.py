"""Finding the margin problem in a statement's losses, where there is one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmforms.arrays import EPS, Array, entry_rows, middle
from svmforms.data import Data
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

    def __init__(self, reading: Reading) -> None:
        statement, saddle = reading.statement, reading.elimination.saddle
        self.reading, self.data, self.saddle = reading, statement.training.data, saddle
        self.b, self.sign, self.shared = (
            reading.standard.unknowns - 1,
            reading.standard.sign,
            frozenset(),
        )
        N, q = self.data.N, saddle.q
        _need(len(statement.functions) == 1 and reading.standard.values == N, "several functions")
        _need(not len(saddle.limits.z0), "multipliers that are tied together")
        _need(len(q) <= self.b + 2, "further shared variables")
        P = saddle.P.diagonal()
        _need(saddle.P.nnz == np.count_nonzero(P[N : self.b + 1]), "a quadratic term besides ‖w‖²")
        lam = P[N]
        _need(lam > 0 and (P[N : self.b] == lam).all(), "a penalty other than ‖w‖²")
        points, c, of_b, of_rho = self._split()
        b_price = self._side_constraints() or P[self.b]
        _need(b_price == np.inf or not of_b.any(), "b beside f in a loss")
        _need(b_price in (0, np.inf) or not q[self.b], "a penalty on b that is not centred on zero")

        lo, hi, d = (part[self.rows] for part in (saddle.lo, saddle.hi, saddle.d))
        T, D, constant = saddle.t[self.rows] / c, d / c**2, saddle.offset
        rest: dict[str, Any] = {"lam": float(lam), "b_price": float(b_price)}
        if saddle.smooth:
            (term, *others), hi = saddle.smooth, np.zeros(len(saddle.t))
            hi[term.places], lo = term.prices, np.zeros(N)
            hi, rest["loss"] = hi[self.rows], "logistic"
            plain = term.name == "logistic" and not others and len(c) == len(term.places) == N
            _need(plain and (np.abs(c) == 1).all() and not q[:N].any(), "a smooth loss")
        elif d.any():
            _need(d[lo < hi].all(), "losses of which only some are squared")
        elif np.isinf(hi - lo).any():
            hard = len(c) == N and np.isinf(hi).all() and not lo.any() and not q.any()
            _need(
                hard and (-np.sign(c) * T == 1).all() and len(q) == self.b + 1, "constraints on f"
            )
        signs = np.where(saddle.two_sided[self.rows], self._upwards(points), -np.sign(c))
        if len(q) > self.b + 1:
            signs, rest["total"] = self._level(c, of_rho, lo, hi, b_price)

        if q[N : self.b].any():  # ‖w − prior‖², which is ‖w‖² for what is left of f
            self.prior = -q[N : self.b] / lam
            self.base = statement.functions[0].features @ self.prior
            T, constant = T - self.base[points], constant - lam * self.prior @ self.prior / 2
            constant += q[:N] @ self.base
        self._place(points)
        self.factor, self.shift = -c * signs, np.zeros(len(c))  # α = factor·β + shift
        if q[:N].any():  # a term that is linear in f moves the box of its point's first row
            first = np.flatnonzero(self.slots < N)
            pull = -q[points[first]]
            _need(np.count_nonzero(pull) == np.count_nonzero(q[:N]), "a linear term in f")
            self.shift[first] = signs[first] * pull
            constant -= pull @ (T[first] + D[first] * pull / 2)
            T[first] += D[first] * pull
        ends = self.factor * lo + self.shift, self.factor * hi + self.shift
        lower, upper = np.minimum(*ends) + 0.0, np.maximum(*ends) + 0.0
        _need((lower < upper).any() and not upper[lower == upper].any(), "a linear term in f")
        if not b_price:
            rest["balance"] = float(q[self.b])
            least, most = (
                np.where(signs > 0, *pair).sum() for pair in ((lower, -upper), (upper, -lower))
            )
            _need(least < q[self.b] < most, "nothing to hold b in place")
        if self.data.task == "regression" and not b_price:
            rest["offset"] = middle(T)
            T, constant = T - rest["offset"], constant + q[self.b] * rest["offset"]
        self.problem = MarginProblem(
            self._table(signs, 1.0), self._table(signs * T), self._table(upper), self._table(lower),
            self._table(np.where(lower < upper, D, 1), 1.0) if d.any() else 0.0,
            constant=float(constant), **rest,
        )  # fmt: skip

    def _split(self) -> tuple[Array, Array, Array, Array]:
        """Find the ``rows`` of losses, each with its point and its coefficients of f, b and ρ."""
        R, N = self.saddle.R, self.data.N
        rows, on_f = entry_rows(R), R.indices < N
        self.rows = rows[on_f]
        _need(not ((R.indices < self.b) & ~on_f).any(), "a term in the entries of w")
        _need(len(self.rows) and np.diff(self.rows).all(), "a term in several points")
        others = np.zeros((2, R.shape[0]))
        others[R.indices[~on_f] - self.b, rows[~on_f]] = R.data[~on_f]
        self._others = others
        return R.indices[on_f], R.data[on_f], others[0][self.rows], others[1][self.rows]

    def _side_constraints(self) -> float:
        """Look at the rows without a point. Returns infinity if one of them says b = 0."""
        saddle, aside, b_price = self.saddle, np.ones(len(self.saddle.t), dtype=bool), 0.0
        aside[self.rows], self._pin = False, None
        for row in np.flatnonzero(aside):
            (of_b, of_rho), lo, hi = self._others[:, row], saddle.lo[row], saddle.hi[row]
            hard = saddle.d[row] == 0 and hi == np.inf
            if hard and of_b and not of_rho and lo == -np.inf and not saddle.t[row] and not b_price:
                self._pin, b_price = row, np.inf
            else:
                _need(hard and of_rho and not of_b and lo == 0, "a further term in b or a scalar")
                self.relaxed = True
        return b_price

    def _upwards(self, points: Array) -> Array | float:
        return 1.0 if self.data.task == "regression" else self.data.y[points]

    def _level(
        self, c: Array, g: Array, lo: Array, hi: Array, b_price: float
    ) -> tuple[Array, float]:
        """The signs and Σα, if the scalar moves every loss's kink as ν's ρ does."""
        saddle, price, ratio = self.saddle, self.saddle.q[-1], g / c
        size = abs(ratio[0])
        self._rho_unit = -np.sign(price) * size
        alike = price and size and (np.abs(np.abs(ratio) - size) <= 4 * EPS * size).all()
        plain = not (b_price or lo.any() or saddle.d.any() or saddle.smooth or saddle.q[:-1].any())
        signs, total = -np.sign(ratio * self._rho_unit), abs(price) / (size or 1.0)
        room = np.bincount(signs > 0, np.abs(c) * hi, 2).min()
        _need(alike and plain and (signs * c < 0).all() and total < 2 * room, "a shared scalar")
        return signs, float(total)

    def _place(self, points: Array) -> None:
        """Give each row a slot in a table that has a column for each point."""
        N, self.slots = self.data.N, points
        counts = np.bincount(points, minlength=N)
        self.shape = int(counts.max()), N
        _need(self.shape[0] <= MOST_KINKS, "many losses of one point")
        if self.shape[0] > 1:
            order, self.slots = np.argsort(points, kind="stable"), np.empty_like(points)
            depth = np.arange(len(points)) - np.repeat(np.cumsum(counts) - counts, counts)
            self.slots[order] = depth * N + points[order]

    def _table(self, values: Array, padding: float = 0.0) -> Array:
        table = np.full(self.shape, padding)
        table.reshape(-1)[self.slots] = values
        return table

    def _shared(self, f: Array, w: Array | float, b: float, rho: float) -> Array:
        shared, N = np.empty(len(self.saddle.q)), self.data.N
        shared[:N], shared[N : self.b], shared[self.b] = f, w, b
        if len(shared) > self.b + 1:
            shared[-1] = rho / self._rho_unit
        return shared

    def _beta(self, alpha: Array) -> Array:
        saddle, beta = self.saddle, np.zeros(len(self.saddle.t))
        beta[self.rows] = (alpha.reshape(-1)[self.slots] - self.shift) / self.factor
        if self._pin is not None:  # the multiplier of b = 0 takes up what the others leave
            slope = saddle.q + beta @ saddle.R
            beta[self._pin] = (
                -(slope[: self.data.N].sum() + slope[self.b]) / self._others[0, self._pin]
            )
        return beta

    def _on_bounds(self, alpha: Array) -> Array:
        """β, with no rounding where α is at a bound."""
        beta, saddle = self._beta(alpha), self.saddle
        if self.shift.any() or (np.abs(self.factor) != 1).any():
            own = beta[self.rows]
            size = 8 * EPS * (np.abs(own) + np.abs(self.shift / self.factor))
            for bound in saddle.lo[self.rows], saddle.hi[self.rows]:
                own = np.where(np.abs(own - bound) <= size, bound, own)
            beta[self.rows] = own
        return self.reading.elimination.netted(beta)

    def zone(self, f: Array, rho: float = 0.0, scale: float = 1.0) -> Zone:
        return read_zone(self.reading, self._shared(f, 0.0, 0.0, rho))

    def variables(self, fit: Fit) -> Named:
        shared = self._shared(fit.f, fit.w, fit.b, fit.rho)
        xi = self.reading.elimination.variables(shared, self._beta(fit.alpha), noise=fit.noise)
        return self.reading.standard.variables(xi)

    def multipliers(self, fit: Fit) -> Named:
        z = self.reading.elimination.multipliers(self._on_bounds(fit.alpha))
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
        beta = self.reading.elimination.from_multipliers(z)[self.rows]
        if not np.isnan(beta).any():
            return self._table(self.factor * beta + self.shift)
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
    return ReadBox(Reading.of(admitted(form, Training.of(given, form.kernel))))
