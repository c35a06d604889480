"""Tracing with a fresh factorisation at each knot: accurate on any scale, and needs no compiler."""

from __future__ import annotations

import numpy as np

from svmforms.analysis.homotopy.legs import Knot, Leg, first_basis
from svmforms.arrays import EPS, Array
from svmforms.certificate.estimates import residual_noise
from svmforms.problems import BoxQP
from svmforms.solvers.systems import System, factorise


def trace(unit: BoxQP, start: Knot, C_max: float, steps: int) -> Leg:
    """The path from ``start`` for at most ``steps`` stretches. ``unit`` is the problem at C = 1."""
    space, (C, a, b, _), w = unit.space, start, start.vector
    r = unit.t - space.values(w) - b
    basis, shift = first_basis(unit, a, r)
    r, b, system = r - shift, b + shift, _factorised(unit, basis)
    knots = [start._replace(b=b)]
    dependent = np.zeros(len(unit), dtype=bool)
    for _ in range(steps + 4 * len(unit)):  # tied rows may take a pivot each without moving C
        if len(system.independent) < len(basis):
            basis = system.independent
            system = _factorised(unit, basis)
            continue
        dbeta, dw, db, dr = _direction(unit, system, basis, a)
        # A residual that would stay within rounding all the way to C_max is standing still.
        still = 4 * residual_noise(unit, w, np.array([b])) / (C_max - C)
        still += 16 * (space.noise(dw) + EPS * abs(db))
        lengths = _to_the_margin(unit, a, r, np.where(dependent | (np.abs(dr) <= still), 0, dr))
        lengths[basis], bounds = _to_a_bound(unit, basis, a[basis], dbeta, C)
        j = int(lengths.argmin())
        length, last = min(lengths[j], C_max - C), lengths[j] >= C_max - C
        a, further = a.copy(), C_max if last else C + length
        if len(basis) > 1 and length > 0:
            a[basis] = np.clip(
                (C * a[basis] + length * dbeta) / further, unit.lo[basis], unit.hi[basis]
            )
        C, w, b, r = further, w + length * dw, b + length * db, r + length * dr
        if not last and j in basis:
            a[j], basis = bounds[basis == j][0], basis[basis != j]
            _snap_lone(unit, a, basis)
            system, dependent[:] = _factorised(unit, basis), False
        elif not last:
            wider = _factorised(unit, np.append(basis, j))
            dependent[j] = len(wider.independent) <= len(basis)
            if not dependent[j]:
                basis, system = np.append(basis, j), wider
        if len(knots) > 1 and knots[-2].C == C:
            knots.pop()
        knots.append(Knot(C, a, b, w if space.explicit else None))
        if last or not C_max > C or len(knots) > steps:
            break
    return Leg.through(knots)


def _factorised(unit: BoxQP, basis: Array) -> System:
    return factorise(unit, basis, np.zeros(len(basis)))


def _direction(
    unit: BoxQP, system: System, basis: Array, a: Array
) -> tuple[Array, Array, float, Array]:
    """The derivatives in C of the basis' β, of w, of b and of the residuals."""
    space, dbeta = unit.space, a.copy()
    dbeta[basis] = 0
    dw, db, dr = np.zeros(space.size), 0.0, np.zeros(len(unit))
    for turn in range(3 if space.explicit else 2):  # solve, then refine
        # Forming v again would bring back the very rounding error that refining removes.
        drift = np.zeros(space.size) if turn else space.combine(dbeta)
        moves, step, lift = system.solve(dr[basis], drift, -dbeta.sum(keepdims=True))
        dbeta[basis] += moves
        dw, db = dw + step, db + float(lift[0])
        dr = -space.values(dw) - db
    return dbeta[basis], dw, db, dr


def _to_the_margin(unit: BoxQP, a: Array, r: Array, dr: Array) -> Array:
    """How far C can grow before each row's residual asks its multiplier to move."""
    closing = ((dr > 0) & (a < unit.hi)) | ((dr < 0) & (a > unit.lo))
    return np.maximum(np.divide(-r, dr, out=np.full(len(r), np.inf), where=closing), 0)


def _to_a_bound(unit: BoxQP, basis: Array, a: Array, dbeta: Array, C: float) -> tuple[Array, Array]:
    """How far C can grow before each basis row reaches a bound, and which bound that is."""
    bounds = np.clip(dbeta, unit.lo[basis], unit.hi[basis])
    gain = dbeta - bounds  # the bounds on β grow with C too
    closing = (np.abs(gain) > 1e-13 * np.abs(dbeta).max() * unit.space.shares[basis]) & (len(a) > 1)
    return np.divide(C * (bounds - a), gain, out=np.full(len(a), np.inf), where=closing), bounds


def _snap_lone(unit: BoxQP, a: Array, basis: Array) -> None:
    """The last two rows often reach their bounds together, which rounding would hide."""
    if len(basis) == 1:
        for bound in (unit.lo[basis[0]], unit.hi[basis[0]]):
            if abs(a[basis[0]] - bound) <= 1e-12 * np.abs(a).max():
                a[basis[0]] = bound
