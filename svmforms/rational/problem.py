"""The numeric form in fractions, and its KKT conditions with no tolerance."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate.report import DUAL, PRIMAL, SLACKNESS, STATIONARITY
from svmforms.rational.reading import fractions
from svmforms.statement.boxes import Box


class Candidate(NamedTuple):
    """α, b and ρ; the factor C on the caps, which a budget leaves open; and the ℓ₁ form's w."""

    alpha: Array
    b: Any
    rho: Any
    C: Any
    w: Array


@dataclass(frozen=True, eq=False)
class ExactProblem:
    """A ``MarginProblem`` with its rows laid end to end, and its offset put back in the targets.

    ``basis`` has a row for each of them: K(x, ·) against all rows, or φ(x) with an ℓ₁ penalty.
    A b that has a price is the weight of a constant feature in it, so it is not ``free_b``.
    """

    basis: Array
    signs: Array
    targets: Array
    base_level: Fraction
    outwards: int
    lower: Array
    upper: Array
    ridge: Array
    lam: Fraction
    balance: Fraction
    total: Fraction | None
    budget: Fraction | None
    l1: bool
    blocks: int
    free_b: bool

    @classmethod
    def of(cls, box: Box, basis: Array, numbers: Callable[..., Array] = fractions) -> ExactProblem:
        """Read the problem's ``numbers``. ``basis`` has one row for each point."""
        problem = box.problem
        signs, l1 = problem.rows(problem.signs), problem.penalty == "l1"
        blocks = len(problem.signs)

        def read(values: Any) -> Array:
            return numbers(problem.rows(values), "the parameters and weights")

        def one(value: float, name: str, scale: float = 0.0) -> Any:
            return numbers(np.array([value], dtype=float), name, scale / 2)[0]

        targets = problem.rows(problem.targets)
        scale = np.abs(targets).max() + abs(problem.offset)
        return cls(
            basis=np.tile(basis, (blocks, 1 if l1 else blocks)),
            signs=read(problem.signs),
            targets=numbers(targets + signs * problem.offset, "the targets y ± ε", scale),
            base_level=one(box.zone(0 * box.data.y).level, "the margin", np.abs(box.data.y).max()),
            outwards=-1 if box.data.task == "regression" else 1,
            lower=read(problem.lower),
            upper=read(np.inf if problem.budget == 0 else problem.upper),
            ridge=read(problem.ridge),
            lam=one(problem.lam, "lam"),
            balance=one(problem.balance, "the parameters"),
            total=None if problem.total is None else one(problem.total, "the parameters"),
            budget=one(problem.budget, "B") if problem.budget else None,
            l1=l1,
            blocks=blocks,
            free_b=not problem.b_price,
        )

    def coef(self, point: Candidate) -> Array:
        """Each row's coefficient s∘α/λ."""
        return self.signs * point.alpha / self.lam

    def values(self, point: Candidate) -> Array:
        """f − b at each row."""
        return self.basis @ (point.w if self.l1 else self.coef(point))

    def norm2(self, point: Candidate) -> Fraction:
        """‖w‖²."""
        return point.w @ point.w if self.l1 else self.coef(point) @ self.values(point)

    def shortfall(self, point: Candidate) -> Array:
        """m + ρ − s∘f: how far each row falls short of its target."""
        return self.targets + point.rho - self.signs * (self.values(point) + point.b)

    def level(self, point: Candidate) -> Fraction:
        """y·f on the margin, or the half-width of the tube."""
        return self.base_level + self.outwards * point.rho

    def centred(self, point: Candidate) -> tuple[Candidate, tuple[Any, Any]]:
        """The point with b and ρ at the middle of what α allows, and the interval of b."""
        if not self.free_b:
            return point, (point.b, point.b)
        excess = self.signs * (self.shortfall(point) - self.ridge * point.alpha)
        can_rise, can_fall = point.alpha < point.C * self.upper, point.alpha > self.lower
        positive = self.signs > 0
        # With ρ, each sign has an intercept of its own: b − ρ and b + ρ.
        groups = [np.ones_like(positive)] * 2 if self.total is None else [positive, ~positive]
        moves, lows, highs = [], [], []
        for rows in groups:
            low = max(excess[rows & np.where(positive, can_rise, can_fall)], default=-math.inf)
            high = min(excess[rows & np.where(positive, can_fall, can_rise)], default=math.inf)
            ends = [end for end in (low, high) if abs(end) != math.inf]
            moves.append(sum(ends) / len(ends))
            lows.append(low)
            highs.append(high)
        moved = point._replace(
            b=point.b + sum(moves) / 2, rho=point.rho + (moves[1] - moves[0]) / 2
        )
        return moved, (point.b + sum(lows) / 2, point.b + sum(highs) / 2)

    def objectives(self, point: Candidate) -> tuple[Any, Fraction]:
        """The primal objective at (w, b, ρ) and the dual objective at α."""
        alpha, short, upper = point.alpha, self.shortfall(point), point.C * self.upper
        if self.ridge.any():
            best = np.minimum(np.maximum(short / self.ridge, self.lower), upper)
        else:
            best = np.where(short > 0, upper, self.lower)
        loss = sum(
            a * (r - d * a / 2) for a, r, d in zip(best, short, self.ridge, strict=True) if r
        )
        squared = 0 if self.l1 else self.lam * self.norm2(point) / 2
        penalty = self.lam * sum(abs(point.w)) if self.l1 else squared
        rent = self.balance * point.b - (self.total or 0) * point.rho
        gain = alpha @ (self.targets - self.ridge * alpha / 2) - squared
        if self.budget:
            return penalty, gain - point.C * self.budget
        return penalty + rent + loss, gain

    def failed(self, point: Candidate) -> list[str]:
        """The conditions that the point fails. It is optimal if there are none."""
        alpha, short, upper = point.alpha, self.shortfall(point), point.C * self.upper
        excess, v = short - self.ridge * alpha, self.basis.T @ self.coef(point)
        primal, dual = self.objectives(point)
        holds = {
            PRIMAL: primal != math.inf
            and (self.total is None or self.level(point) >= 0)
            and (not self.budget or self.upper @ np.maximum(short, 0) <= self.budget),
            DUAL: all((self.lower <= alpha) & (alpha <= upper))
            and (self.signs @ alpha == self.balance if self.free_b else point.b == 0)
            and self.total in (None, sum(alpha))
            and not (self.l1 and any(abs(v) > 1)),
            # Without the ℓ₁ penalty, w is formed from α, so that it is stationary by construction.
            STATIONARITY: not self.l1 or all(v * point.w == abs(point.w)),
            SLACKNESS: all(
                ((excess <= 0) | (alpha == upper)) & ((excess >= 0) | (alpha == self.lower))
            ),
            "a zero duality gap": primal == dual,
        }
        return [name for name, ok in holds.items() if not ok]
