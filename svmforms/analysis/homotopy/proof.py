"""The duality gap at every knot and midpoint of a leg, from the data, by one matrix product.

For a feasible β with v = Σ βφ(x), and any (w, b) with residuals r, the two objectives differ by

    ½‖w − v‖² + Σ (loss(r) − βr).

A row that sits at a bound with its residual on the right side adds exactly nothing to the sum.
So the sum runs over the few rows that move or come near the margin.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmforms.analysis.homotopy.legs import Leg
from svmforms.arrays import EPS, Array
from svmforms.certificate.categories import ON_THE_EDGE
from svmforms.problems import BoxQP
from svmforms.runtime.threads import spread
from svmforms.spaces import FeatureSpace, GramSpace

NEAR = 1e-6  # a row that stays this far from the margin is out of reach of rounding
TILE = 256  # columns of the Gram matrix whose moving rows stay in a core's own cache


class Proof(NamedTuple):
    """What the data say of a leg.

    Attributes
    ----------
    gaps
        For each knot, the relative gap there or half-way from the one before, whichever is worse.
    residuals
        y − f, for each knot and row.
    travel
        For each row, how far its residual ranges.
    noise, slips
        For each knot, a residual that cannot be told from zero, and the largest of a free row.
    rows, sides
        The rows that may touch the margin, and their category between each knot and the next:
        −1 inside, 0 on the margin, 1 violating.
    """

    gaps: Array
    residuals: Array
    travel: Array
    noise: Array
    slips: Array
    rows: Array
    sides: Array


def prove(unit: BoxQP, leg: Leg) -> Proof:
    """Check a leg against all rows. ``unit`` is the problem at C = 1."""
    space, C, held = unit.space, leg.C[:, None], leg.held.copy()
    held[leg.rows] = 0
    r, v = _residuals(unit, leg, held)
    least, most = r.min(axis=0), r.max(axis=0)
    near = (held < unit.hi) & ~(most < -NEAR) | (held > unit.lo) & ~(least > NEAR)
    near[leg.rows] = True
    rows, far = np.flatnonzero(near), np.where(near, 0, held)
    t, lo, hi, r_near = unit.t[rows], unit.lo[rows], unit.hi[rows], r.take(rows, axis=1)
    a = np.tile(held[rows], (len(leg), 1))
    a[:, np.searchsorted(rows, leg.rows)] = leg.a
    beta = C * a

    # Everything here is linear in C between two knots, so a midpoint's is the mean of theirs.
    parts = [C[:, 0], beta, r_near, C[:, 0] * (far @ unit.t), C[:, 0] * (r @ far)]
    parts += [np.zeros((len(leg), 0)) if leg.w is None else leg.w - v]
    gaps = _worst_gaps(t, hi - lo, parts, 0.0)
    if gaps.max() > 1e-11:
        gaps = np.minimum(gaps, _worst_gaps(t, hi - lo, parts, NEAR / 100))
    total = np.abs(a).sum(axis=1) + np.abs(far).sum()
    feasible = np.abs(a.sum(axis=1) + far.sum()) <= 1e-12 * total
    feasible &= ((lo <= a) & (a <= hi)).all(axis=1)
    if isinstance(space, FeatureSpace):
        noise = EPS * (np.abs(leg.w) @ space.scale)  # type: ignore[arg-type]
    else:  # the kernel's own values are rounded
        squares = np.abs(space.diagonal[rows]) @ (a * a).T + np.abs(space.diagonal) @ far**2
        gaps += 4 * EPS * leg.C * squares / total
        noise = EPS * leg.C * np.sqrt(squares * np.abs(space.diagonal).max())
    noise = 64 * (EPS + noise)
    slips = (np.abs(r_near) * ((lo < a) & (a < hi))).max(axis=1, initial=0)
    sides = _sides(unit, rows, _means(a), _means(r_near), ON_THE_EDGE + noise[1:, None])
    return Proof(
        np.where(feasible & (gaps >= 0), gaps, np.inf), r, most - least, noise, slips, rows, sides
    )


def _means(values: Array) -> Array:
    return (values[:-1] + values[1:]) / 2


def _residuals(unit: BoxQP, leg: Leg, held: Array) -> tuple[Array, Array | None]:
    """y − f at each knot, and v where the features are explicit."""
    space, C = unit.space, leg.C[:, None]
    constant = np.c_[np.ones(len(leg)), -leg.b], np.array([unit.t, np.ones(len(unit))])
    if isinstance(space, FeatureSpace):
        assert leg.w is not None
        v = C * (leg.a @ space.X[leg.rows] + space.combine(held))
        return constant[0] @ constant[1] - leg.w @ space.X.T, v
    assert isinstance(space, GramSpace)
    coef, r = np.hstack([constant[0], -C, -C * leg.a]), np.empty((len(leg), len(unit)))
    common = np.vstack([constant[1], space.values(held)])

    def fill(part: slice) -> None:
        np.matmul(coef, np.vstack([common[:, part], space.K[leg.rows, part]]), out=r[:, part])

    spread(fill, len(unit), TILE)
    return r, None


def _worst_gaps(t: Array, caps: Array, parts: list[Array], slip: float) -> Array:
    gaps = _gaps(t, caps, slip, *parts)
    gaps[1:] = np.maximum(gaps[1:], _gaps(t, caps, slip, *map(_means, parts)))
    return gaps


def _gaps(
    t: Array, caps: Array, slip: float,
    C: Array, beta: Array, r: Array, far_gain: Array, far_loss: Array, drift: Array,
) -> Array:  # fmt: skip
    """Relative gaps. ``far_gain`` and ``far_loss`` are Σ βy and Σ βr over the other rows.

    A free row that rounding leaves just past the margin is charged a whole cap. Any (w, b) gives
    a bound, so it is stretched until no row lies past the margin by less than ``slip``.
    """
    gain, priced = beta @ t + far_gain, np.einsum("ij,ij->i", beta, r)
    norm2 = np.abs(gain - priced - far_loss)  # ⟨w, v⟩
    past, apart = t * r, np.sqrt(np.einsum("ij,ij->i", drift, drift))
    if slip:
        stretch = np.where(past < slip, past, 0).max(axis=1, initial=0)
        past -= stretch[:, None] * (1 - past)
        priced, apart = np.einsum("ij,ij->i", np.abs(beta), past), apart + stretch * np.sqrt(norm2)
    loss = C * (np.maximum(past, 0, out=past) @ caps)
    return (np.abs(loss - priced) + apart**2 / 2) / (gain - norm2 / 2)


def _sides(unit: BoxQP, rows: Array, a: Array, r: Array, noise: Array) -> Array:
    """Categories by geometry, with b in the middle of its interval as in a ``Solution``."""
    t, lo, hi = unit.t[rows], unit.lo[rows], unit.hi[rows]
    rounding = 1e-13 * np.abs(a).max(axis=1, keepdims=True, initial=0) * unit.space.shares[rows]
    rises, falls = a < hi - rounding, a > lo + rounding
    free = rises & falls
    past = t * r
    loose = np.flatnonzero(~free.any(axis=1))
    low = np.where(rises[loose], r[loose], -1).max(axis=1, keepdims=True, initial=-1)
    high = np.where(falls[loose], r[loose], 1).min(axis=1, keepdims=True, initial=1)
    past[loose] -= t * (low + high) / 2
    return ((past > noise).view(np.int8) - (past < -noise).view(np.int8)) * ~free
