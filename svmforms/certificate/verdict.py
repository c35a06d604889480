"""The verdict on a candidate for a ``ConeProgram``.

A feasible x bounds the optimum from above, and the Lagrangian's least value at z from below.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmforms.arrays import EPS, Array, row_lengths, typical
from svmforms.certificate.estimates import relative_gap
from svmforms.certificate.evidence import DATA
from svmforms.precision.floats import U
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.scaling import Scaling
from svmforms.problems.tie import Tie

ROUNDING = 1e-13  # a relative residual that is no more than the arithmetic's own error
OUTSIZED = 1e4  # times the typical term, past which one counts for no more
HEADROOM = 10  # some optimum's entries are taken to be at most so many times the candidate's


@dataclass(frozen=True, eq=False)
class Verdict:
    """A candidate (x, z), with everything recomputed from the program's matrices.

    Attributes
    ----------
    primal, dual, slackness
        The relative residuals of each row.
    stationarity
        The relative residual of each variable.
    upper, lower
        The objective at x, and the Lagrangian's least value at z.
    proved
        Whether both points are feasible to rounding, so that the optimum lies between these.
    imbalance
        The gap, measured against a thousandth of the objective's terms if they cancel.
    leftover
        What ``upper`` and ``lower`` have been charged for the residuals.
    """

    x: Array
    z: Array
    s: Array
    primal: Array
    dual: Array
    stationarity: Array
    slackness: Array
    upper: float
    lower: float
    proved: bool
    imbalance: float
    leftover: float

    @property
    def gap(self) -> float:
        """The two objectives' relative distance."""
        return relative_gap(self.upper, self.lower)

    def unscaled(self, scaling: Scaling) -> Verdict:
        """The verdict on a scaled program, in the units of the original."""
        x, z = scaling.unscaled(self.x, self.z)
        upper, lower = scaling.cost * self.upper, scaling.cost * self.lower
        return replace(
            self,
            x=x,
            z=z,
            s=self.s / scaling.rows,
            upper=upper,
            lower=lower,
            leftover=scaling.cost * self.leftover,
        )

    @cached_property
    def error(self) -> float:
        """The proved gap or the largest residual, whichever is larger."""
        parts = (self.primal, self.dual, self.stationarity, self.slackness)
        apart = self.gap if self.proved else self.imbalance
        error = float(np.max([apart, *(part.max(initial=0) for part in parts)]))
        return np.inf if np.isnan(error) else error


def judge(program: ConeProgram, x: Array, z: Array, units: Array | float = 1.0) -> Verdict:
    """Measure each condition against the size of its own terms.

    A variable at zero is given the others' mean size, each measured in its ``units``.
    """
    P, q, A, b, cones = program.P, program.q, program.A, program.b, program.cones
    (abs_P, abs_A), (At, abs_At) = program.magnitudes, program.transposes
    s, Px, size_x, size_z = b - A @ x, P @ x, np.abs(x), np.abs(z)
    gradient, objective = Px + q + At @ z, float(x @ (Px / 2 + q)) + program.offset
    curved, flat = np.flatnonzero(program.curvature), program.curvature == 0
    # The offset is left out, or a large constant in the objective would excuse any residual.
    # Nor may one huge target or weight.
    parts = np.concatenate([size_x * (np.abs(Px) / 2 + np.abs(q)), size_z * np.abs(b)])
    terms, whole = float(_capped(parts, program.worth).sum()), float(parts.sum())

    reach = np.maximum(size_x, units * (_capped(size_x / units, 1.0).mean() or 1.0))
    row_size = cones.pooled(abs_A @ reach + np.abs(b), np.maximum)
    outside, outside_dual = cones.distance(s), cones.distance(z, dual=True)
    # However little a curved variable costs, its slope says how far it is from its place.
    least = np.minimum(terms / (len(x) * reach), np.where(flat, np.inf, program.curvature * reach))
    column_size = abs_P @ size_x + np.abs(q) + abs_At @ size_z + least
    primal, stationarity = _ratio(outside, row_size), _ratio(np.abs(gradient), column_size)
    dual = _ratio(
        outside_dual, cones.pooled(size_z, np.maximum) + _ratio(terms / max(len(z), 1), row_size)
    )
    noise = 4 * EPS * size_z * row_size
    products = np.abs(cones.pooled(s * z, np.add)) - cones.pooled(noise, np.add)
    slackness = _ratio(np.maximum(products, 0), terms)

    # The Lagrangian is minimised exactly along each curved variable. It has to be flat along the
    # others, and what rounding leaves of their slopes, or of a violation, is held against them.
    descent = float(gradient[curved] ** 2 @ (0.5 / program.curvature[curved]))
    sloped, broken = float(np.abs(gradient) @ (size_x * flat)), float(size_z @ outside)
    upper, lower = objective + broken, objective - float(s @ z) - descent - sloped
    blur = float(column_size[curved] ** 2 @ (64 * EPS / program.curvature[curved]))
    if max(abs(upper), abs(lower)) <= 64 * EPS * (whole + blur):
        upper = lower = 0.0
    rounding = max(ROUNDING, EPS * len(b) / 8)  # a long sum gathers more
    proved = all(part.max(initial=0) <= rounding for part in (primal, dual, stationarity * flat))
    imbalance = float(_ratio(abs(upper - lower), max(abs(upper), abs(lower), 1e-3 * whole)))
    if not proved:
        upper = objective
    residuals, leftover = (primal, dual, stationarity, slackness), sloped + broken + descent
    return Verdict(x, z, s, *residuals, upper, lower, proved, imbalance, leftover)


def allowance(program: ConeProgram, tie: Tie, verdict: Verdict, roundings: int) -> float:
    """By how much the verdict's bounds must be widened to hold in spite of rounding.

    ``program`` is in ξ = Tx, and each feature has up to so many ``roundings``. A row that is off
    costs its optimal multiplier times that, and a slope costs its optimal variable times that.
    """
    (abs_P, abs_A), x, z = program.magnitudes, np.abs(verdict.x), np.abs(verdict.z)
    xi, values = abs(tie) @ x, tie.values
    bent, features = abs_P @ xi, max(link.Z.shape[1] for link in tie.links) + roundings
    rows = (abs_A @ xi + np.abs(program.b)) * (U * (row_lengths(abs_A) + features) + DATA)
    counts = np.bincount(abs_A.indices, minlength=len(xi)) + row_lengths(abs_P) + roundings
    counts[:values] += tie.links[0].Z.shape[0]  # their sums over the points
    slopes = abs(tie).T @ ((bent + np.abs(program.q) + z @ abs_A) * (U * counts + DATA))
    costs, P = HEADROOM * slopes * x, tie.in_x(program.P)
    if P is not None and not program.coupled:  # curvature limits what a slope can gain
        curved = np.flatnonzero(P.diagonal())
        costs[curved] = np.minimum(costs[curved], slopes[curved] ** 2 / P.diagonal()[curved])
    terms = xi @ (bent + np.abs(program.q)) + z @ np.abs(verdict.s)
    sums = terms * (U * (len(xi) + len(z) + features) + DATA) + DATA * abs(program.offset)
    return float(HEADROOM * (verdict.leftover + z @ rows) + costs.sum() + sums)


def _capped(sizes: Array, expected: float) -> Array:
    if not sizes.max(initial=0) > OUTSIZED * expected:
        return sizes
    return np.minimum(sizes, OUTSIZED * max(typical(sizes), expected))


def _ratio(amount: Array | float, size: Array | float) -> Array:
    """amount/size, where 0/0 is 0."""
    return np.divide(amount, np.maximum(size, 1e-150))
