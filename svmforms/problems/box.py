"""A dual over a box, with its primal. The signs are folded into β = s∘α/λ.

    dual     maximise tᵀβ − ½βᵀ diag(d) β − ½‖v‖²,   v = pull + Σ βᵣ φ(xᵣ)
             subject to lo ≤ β ≤ hi, and Σβ = sums[g] within each group g of rows
    primal   minimise ½‖w‖² − ⟨pull, w⟩ + sumsᵀb + Σ lossᵣ(rᵣ),   rᵣ = tᵣ − ⟨w, φ(xᵣ)⟩ − b[g]

where lossᵣ(r) is the greatest βr − ½dβ² over the row's box. One group gives the usual intercept,
and no group gives none. The ν forms have one for each sign, whose intercepts are b − ρ and b + ρ.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import optimize

from svmforms.arrays import EPS, Array, either, usual_size
from svmforms.spaces import KernelSpace, Space


class Point(NamedTuple):
    """A candidate for both problems.

    w is kept apart from β: on badly scaled features, forming it from β loses all its digits.
    ``values`` is a solver's own estimate of ⟨w, φ(xᵢ)⟩, which no certificate uses.
    """

    beta: Array
    w: Array
    b: Array
    values: Array


def by_group(values: Array, group: Array) -> Array | float:
    """Each row's group's value, which is zero if there are no groups."""
    return values[group] if len(values) > 1 else values[0] if len(values) else 0.0


@dataclass(frozen=True, eq=False)
class BoxQP:
    """The problem that this module's docstring states.

    Row r belongs to the point ``samples[r]``, or to r if that is None.
    """

    space: Space
    samples: Array | None
    t: Array
    lo: Array
    hi: Array
    d: Array
    group: Array
    sums: Array
    pull: Array
    # For a smaller problem: the one that it came from, and what takes a β to that one's rows.
    parent: tuple[BoxQP, Callable[[Array], Array]] | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.t)

    @cached_property
    def smooth(self) -> bool:
        """Whether the loss is differentiable, so that β is a function of the residual."""
        return bool(self.d.all())

    @cached_property
    def quadratic(self) -> bool:
        """Whether no multiplier has a bound, so that one linear system gives the optimum."""
        return bool(np.isinf(self.lo[0]) and np.isinf(self.lo).all() and np.isinf(self.hi).all())

    @cached_property
    def members(self) -> list[Array | slice]:
        """The rows of each group."""
        if len(self.sums) == 1:
            return [slice(None)]
        return [np.flatnonzero(self.group == g) for g in range(len(self.sums))]

    @cached_property
    def parts(self) -> list[Array | slice]:
        """The groups' rows, or all rows if there is no group."""
        return self.members or [slice(None)]

    @cached_property
    def paired(self) -> bool:
        """Whether the rows are each point in turn, and then each point again."""
        twice = self.samples is not None and len(self) == 2 * self.space.N
        return twice and bool((self.samples.reshape(2, -1) == np.arange(self.space.N)).all())  # type: ignore[union-attr]

    @cached_property
    def opposed(self) -> bool:
        """Whether each point has a row on either side of a tube, as α* and α are."""
        if not self.paired:
            return False
        t, lo, hi = (part.reshape(2, -1) for part in (self.t, self.lo, self.hi))
        rising, falling = (lo[0] == 0) & (hi[1] == 0), (hi[0] == 0) & (lo[1] == 0)
        return bool(((rising & (t[0] <= t[1])) | (falling & (t[0] >= t[1]))).all())

    def points(self, rows: Array) -> Array:
        """The point that each of these rows belongs to."""
        return rows if self.samples is None else self.samples[rows]

    def per_row(self, per_point: Array) -> Array:
        """A value for each point, repeated for each of its rows."""
        return per_point if self.samples is None else per_point[self.samples]

    def per_point(self, per_row: Array) -> Array:
        """A value for each row, summed over each point's rows."""
        return per_row if self.samples is None else np.bincount(self.samples, per_row, self.space.N)

    def fitted(self, values: Array, b: Array) -> Array:
        """⟨w, φ(xᵣ)⟩ + b[g] for each row."""
        return self.per_row(values) + by_group(b, self.group)

    def residuals(self, values: Array, b: Array) -> Array:
        """r for each row."""
        return self.t - self.fitted(values, b)

    def combine(self, beta: Array) -> Array:
        """v."""
        return self.pull + self.space.combine(self.per_point(beta))

    def shortfall(self, beta: Array) -> Array:
        """What each group's sum lacks."""
        if len(self.sums) == 1:
            return self.sums - beta.sum()
        return self.sums - [beta[rows].sum() for rows in self.members]

    def response(self, r: Array) -> Array:
        """The β that the residual calls for: the loss's derivative, or its left one at a kink."""
        if self.smooth:
            beta = r / self.d
            return np.minimum(np.maximum(beta, self.lo, out=beta), self.hi, out=beta)
        return either(r > 0, self.hi, self.lo)

    def violations(self, beta: Array, r: Array) -> Array:
        """What the dual gains per unit of each β's better move. At the optimum none is positive."""
        return np.maximum(either(beta < self.hi, r, -np.inf), either(beta > self.lo, -r, -np.inf))

    def curved(self, beta: Array) -> tuple[Array, Array]:
        """Where a smooth loss with the slopes β is curved, and one over its second derivative."""
        rows = ((self.lo < beta) & (beta < self.hi)).nonzero()[0]
        return rows, self.d[rows]

    def loss(self, r: Array) -> float:
        """Σ lossᵣ(rᵣ)."""
        beta = self.response(r)
        return float(beta @ (r - self.d * beta / 2) if self.smooth else beta @ r)

    def gain(self, beta: Array) -> float:
        """The dual objective without its −½‖v‖²."""
        return float(beta @ (self.t - self.d * beta / 2) if self.smooth else beta @ self.t)

    @cached_property
    def scale_free(self) -> bool:
        """Whether the margin's level is an unknown, as in the ν forms, and not set by targets."""
        if self.parent is not None:
            return self.parent[0].scale_free
        return bool(self.sums.any() and not self.t.any())

    def reach(self, b: Array) -> float:
        """The scale against which a residual is small or large: the targets', or else ρ."""
        if self.scale_free:
            return float(abs(b[-1] - b[0]) / 2 or abs(b[0])) or 1.0
        return self._target_scale

    @cached_property
    def _target_scale(self) -> float:
        return self.parent[0]._target_scale if self.parent else usual_size(self.t) or 1.0

    def feasible(self, beta: Array, r: Array | None = None) -> Array:
        """β moved into its box and onto its sums, by the rows between their bounds if possible.

        Otherwise as few rows as possible move, those first whose residual ``r`` favours it most.
        """
        beta = np.minimum(np.maximum(beta, self.lo), self.hi)
        for rows, total in zip(self.members, self.sums, strict=True):
            part, lo, hi = beta[rows], self.lo[rows], self.hi[rows]
            lack, size = total - part.sum(), np.abs(part).sum()
            if abs(lack) <= 4 * EPS * size:
                continue
            room = np.minimum(hi - part if lack > 0 else part - lo, size + abs(lack))
            moves = np.minimum(room, np.minimum(hi - part, part - lo))
            if moves.sum() >= abs(lack):
                moves *= abs(lack) / moves.sum()
            else:
                order = np.argsort(part == 0 if r is None else -lack * r[rows], kind="stable")
                before = room[order].cumsum() - room[order]
                moves[order] = np.clip(abs(lack) - before, 0, room[order])
            wall = hi if lack > 0 else lo
            moved = either(moves >= np.abs(wall - part), wall, part + np.sign(lack) * moves)
            beta[rows] = np.clip(moved, lo, hi)
        return beta

    def intercept_range(self, beta: Array, values: Array) -> tuple[Array, Array]:
        """For each group, the least and greatest b that complementary slackness allows with β."""
        r = self.t - self.per_row(values)
        if self.smooth:
            r -= self.d * beta
        up, down = either(beta < self.hi, r, -np.inf), either(beta > self.lo, r, np.inf)
        return (
            np.array([up[rows].max() for rows in self.members]),
            np.array([down[rows].min() for rows in self.members]),
        )

    def best_intercepts(self, values: Array) -> Array:
        """The b that minimises the primal objective for a given w."""
        r = self.t - self.per_row(values)
        find = self._root if self.smooth else self._quantile
        return np.array([find(r, g) for g in range(len(self.sums))])

    def _root(self, r: Array, g: int) -> float:
        def lack(b: float) -> float:
            return float(self.shortfall(self.response(r - b))[g])

        span = np.abs(r).max() + 50  # 50 saturates the logistic loss
        if lack(-span) * lack(span) > 0:
            return 0.0
        return optimize.brentq(lack, -span, span, xtol=1e-14 * span / 50, disp=False)

    def _quantile(self, r: Array, g: int) -> float:
        r, lo, hi = (a[self.members[g]] for a in (r, self.lo, self.hi))
        if np.isinf(hi - lo).any():
            return (r[hi > 0].max() + r[lo < 0].min()) / 2
        order = np.argsort(r)
        passed, needed = np.cumsum((hi - lo)[order]), hi.sum() - self.sums[g]
        ends = np.searchsorted(passed, needed + 1e-13 * passed[-1] * np.array([-1, 1]))
        return float(r[order[np.minimum(ends, len(r) - 1)]].mean())

    def point(self, beta: Array, w: Array | None = None, b: Array | None = None) -> Point:
        """A candidate, with whatever is not given worked out from the rest."""
        w = self.combine(beta) if w is None else w
        values = self.space.values(w)
        return Point(beta, w, self.best_intercepts(values) if b is None else b, values)

    def restrict(self, rows: Array, beta: Array) -> Self:
        """The problem in ``rows`` alone, with the other rows held at their β."""
        part = self.within(rows, beta)
        assert part.parent is not None
        rest = self.combine(part.parent[1](np.zeros(len(rows))))
        space, pull, shift = self.space.split(rest, self.points(rows), part.space)
        return replace(part, space=space, t=part.t - shift, pull=pull)

    def within(self, rows: Array, beta: Array) -> Self:
        """As ``restrict``, for a solver that tracks the held rows' share of the values itself."""
        held = beta.copy()
        held[rows] = 0

        def lift(own: Array) -> Array:
            whole = held.copy()
            whole[rows] = own
            return whole

        space = self.space.restrict(self.points(rows))
        t, lo, hi, d, group = (a[rows] for a in (self.t, self.lo, self.hi, self.d, self.group))
        return replace(
            self, space=space, samples=None, t=t, lo=lo, hi=hi, d=d, group=group,
            sums=self.shortfall(held), pull=np.zeros(space.size), parent=(self, lift),
        )  # fmt: skip

    def lift(self, beta: Array) -> Array:
        """A subproblem's β among all the rows of the original problem."""
        return beta if self.parent is None else self.parent[0].lift(self.parent[1](beta))

    def stored(self) -> Self:
        """The same problem with its kernel's Gram matrix computed once."""
        assert isinstance(self.space, KernelSpace)
        return replace(self, space=self.space.stored())

    def netted(self, beta: Array) -> Array:
        """β with α and α* never both positive, which at ε = 0 nothing else rules out."""
        if len(self.sums) > 1 or not self.opposed:
            return beta
        return np.clip(self.per_row(self.per_point(beta)), self.lo, self.hi)

    def plain(self, **changes: Any) -> BoxQP:
        """The same rows as an ordinary ``BoxQP``."""
        return BoxQP(**{name: getattr(self, name) for name in BoxQP.__dataclass_fields__} | changes)
