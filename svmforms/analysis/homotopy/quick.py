"""Tracing on the rows near the margin alone, with the compiled loops."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from svmforms.analysis.homotopy.legs import Knot, Leg, first_basis
from svmforms.analysis.homotopy.proof import Proof
from svmforms.arrays import EPS, Array
from svmforms.certificate.categories import ON_THE_EDGE
from svmforms.problems import BoxQP
from svmforms.solvers.systems import factorise
from svmforms.spaces import FeatureSpace

LONGEST_LEG = 16  # as a ratio of C: working in 1/C magnifies rounding errors by this much
STEPS = 128
FEWEST_WATCHED, MOST_WATCHED = 256, 1200  # besides the rows on the margin
MOST_TIED = 3000
MOST_UNEVEN = 100  # features up to which a fresh factor at each pivot is affordable


class Watch:
    """Guesses which rows will reach the margin next. A wrong guess only cuts a leg short."""

    def __init__(self, N: int) -> None:
        self.width = float(FEWEST_WATCHED)
        self.trend, self.travel, self.missed = np.zeros(N), np.zeros(N), np.zeros(0, dtype=int)

    def rows(self, r: Array) -> Array | None:
        """The rows to watch, or None if there are too many on the margin."""
        speed = np.maximum(-np.sign(r) * self.trend, 0) + self.travel / 2 + self.travel.mean() / 8
        delay = np.abs(r) / (speed + 1e-30)
        delay[self.missed], delay[np.abs(r) < ON_THE_EDGE] = 0, 0
        tied = int(np.count_nonzero(delay == 0))
        count = min(tied + int(self.width), len(r))
        return np.argpartition(delay, count - 1)[:count] if tied <= MOST_TIED else None

    def learn(self, proof: Proof, count: int, missed: Array) -> None:
        """Note a leg whose first ``count`` knots were right, and the rows that ended it."""
        r, short = proof.residuals, len(missed) and count < STEPS / 2
        self.width = np.clip(self.width * (1.4 if short else 0.9), FEWEST_WATCHED, MOST_WATCHED)
        self.trend, self.travel = 3 * (r[count - 1] - r[max(count - 33, 0)]), proof.travel
        self.missed = missed[:FEWEST_WATCHED]


def trace(unit: BoxQP, start: Knot, r: Array, watched: Array, C_max: float) -> Leg:
    """The path from ``start``, whose residuals are r, if only ``watched`` rows reach the margin."""
    space, end = unit.space, min(C_max, LONGEST_LEG * start.C)
    uneven = isinstance(space, FeatureSpace) and space.size <= MOST_UNEVEN and space.uneven
    return (_by_features if uneven else _by_gram)(unit, start, r, watched, end)


def _by_features(unit: BoxQP, start: Knot, r: Array, watched: Array, end: float) -> Leg:
    from svmforms.analysis.homotopy.projections import pivot

    space, (C, a, b, _), w = unit.space, start, start.vector
    assert isinstance(space, FeatureSpace)
    free, shift = first_basis(unit, a, r)
    basis = factorise(unit, free, np.zeros(len(free))).independent
    rows = np.concatenate([basis, np.setdiff1d(watched, basis, assume_unique=True)])
    knots = np.empty((STEPS + 1, len(rows) + len(w) + 2))
    knots[0] = np.r_[a[rows], w, C, 0]
    state = unit.lo[rows], unit.hi[rows], a[rows], r[rows] - shift, w.copy()
    count = 1 + pivot(space.X[rows], space.scale, len(basis), *state, C, end, knots[1:])
    knots = knots[:count]
    moved = _moved(rows, knots[:, : len(rows)] - a[rows])
    Cs, ws = knots[:, -2].copy(), knots[:, len(rows) : -2].copy()
    return Leg(Cs, knots.take(moved, axis=1), b + shift + knots[:, -1], ws, rows[moved], a)


def _moved(rows: Array, moves: Array) -> Array:
    """The columns that hold a move, in the order of their rows."""
    moved = np.flatnonzero(moves.any(axis=0))
    return moved[np.argsort(rows[moved])]


def _by_gram(unit: BoxQP, start: Knot, r: Array, watched: Array, end: float) -> Leg:
    from svmforms.analysis.homotopy.pivots import pivot

    space, (C, a, b, _) = unit.space, start
    basis, shift = first_basis(unit, a, r)
    rows = np.concatenate([basis, np.setdiff1d(watched, basis, assume_unique=True)])
    H, means = _definite(unit, rows)
    m = len(basis)
    factor, failed = lapack.dpotrf(H[:m, :m].T, lower=True)
    floor = 64 * EPS * H.diagonal().max()
    if failed or factor.diagonal().min() ** 2 < floor:  # free rows that depend on the others
        factor, order, m, _ = lapack.dpstrf(H[:m, :m].T, tol=floor, lower=True)
        order = np.append(order - 1, np.arange(len(basis), len(rows)))
        rows, means, H = rows[order], means[order], H.take(order, axis=0).take(order, axis=1)
    U = np.empty((m + STEPS, m + STEPS))
    U[:m, :m] = factor[:m, :m].T

    knots = np.empty((STEPS + 1, len(rows) + 2))
    knots[0] = np.append(a[rows], [1 / C, 0])
    # Moving the targets of the rows on the margin keeps their rounding errors from growing with C.
    r = r[rows] - shift
    slip = r * (np.abs(r) < ON_THE_EDGE)
    box = unit.t[rows] - slip, unit.lo[rows], unit.hi[rows]
    count = 1 + pivot(H, U, m, *box, a[rows], (r - slip) / C, 1 / C, 1 / end, knots[1:])
    moves, lam = knots[:count, :-2] - knots[0, :-2], knots[:count, -2]
    Cs = np.where(lam == 1 / end, end, np.where(lam == 1 / C, C, np.clip(1 / lam, C, end)))
    bs = Cs * ((b + shift) / C + knots[:count, -1] - moves @ means)
    moved, w = _moved(rows, moves), None
    if start.w is not None:
        w = Cs[:, None] * (start.w / C + moves[:, moved] @ space.X[rows[moved]])  # type: ignore[attr-defined]
    return Leg(Cs, knots[:count].take(moved, axis=1), bs, w, rows[moved], a)


def _definite(unit: BoxQP, rows: Array) -> tuple[Array, Array]:
    """H = K − μ1ᵀ − 1μᵀ and μ, which act as K does on moves of zero sum, up to a change of b.

    That is the Gram matrix about the first point plus a constant, so it is definite on any basis.
    """
    H = unit.space.gram(rows)
    spread = (H.diagonal() - 2 * H[0] + H[0, 0]).mean()
    means = H[0] - (H[0, 0] + (spread if spread > 0 else 1.0)) / 2
    H -= means
    H -= means[:, None]
    return H, means
