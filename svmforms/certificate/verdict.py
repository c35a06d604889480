"""The verdict on a candidate for a ``ConeProgram``.

A feasible x bounds the optimum from above, and the Lagrangian's least value at z from below.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.certificate.bounds import relative_gap
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.scaling import Scaling

ROUNDING = 1e-13  # a relative residual that is no more than the arithmetic's own error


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

    @property
    def gap(self) -> float:
        """The two objectives' relative distance."""
        return relative_gap(self.upper, self.lower)

    def unscaled(self, scaling: Scaling) -> Verdict:
        """The verdict on a scaled program, in the units of the original."""
        x, z = scaling.unscaled(self.x, self.z)
        upper, lower = scaling.cost * self.upper, scaling.cost * self.lower
        return replace(self, x=x, z=z, s=self.s / scaling.rows, upper=upper, lower=lower)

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
    # The offset is left out, or a large constant in the objective would excuse any residual.
    terms = float(size_x @ (np.abs(Px) / 2 + np.abs(q)) + size_z @ np.abs(b))

    reach = np.maximum(size_x, units * ((size_x / units).mean() or 1.0))
    row_size = cones.pooled(abs_A @ reach + np.abs(b), np.maximum)
    outside, outside_dual = cones.distance(s), cones.distance(z, dual=True)
    column_size = abs_P @ size_x + np.abs(q) + abs_At @ size_z + terms / (len(x) * reach)
    primal, stationarity = _ratio(outside, row_size), _ratio(np.abs(gradient), column_size)
    dual = _ratio(
        outside_dual, cones.pooled(size_z, np.maximum) + _ratio(terms / max(len(z), 1), row_size)
    )
    noise = 4 * EPS * size_z * row_size
    products = np.abs(cones.pooled(s * z, np.add)) - cones.pooled(noise, np.add)
    slackness = _ratio(np.maximum(products, 0), terms)

    # The Lagrangian is minimised exactly along each curved variable. It has to be flat along the
    # others, and what rounding leaves of their slopes, or of a violation, is held against them.
    curved, flat = np.flatnonzero(program.curvature), program.curvature == 0
    descent = float(gradient[curved] ** 2 @ (0.5 / program.curvature[curved]))
    lower = objective - float(s @ z) - descent - float(np.abs(gradient) @ (size_x * flat))
    upper = objective + float(size_z @ outside)
    blur = float(column_size[curved] ** 2 @ (64 * EPS / program.curvature[curved]))
    if max(abs(upper), abs(lower)) <= 64 * EPS * (terms + blur):
        upper = lower = 0.0
    rounding = max(ROUNDING, EPS * len(b) / 8)  # a long sum gathers more
    proved = all(part.max(initial=0) <= rounding for part in (primal, dual, stationarity * flat))
    imbalance = float(_ratio(abs(upper - lower), max(abs(upper), abs(lower), 1e-3 * terms)))
    if not proved:
        upper = objective
    return Verdict(x, z, s, primal, dual, stationarity, slackness, upper, lower, proved, imbalance)


def _ratio(amount: Array | float, size: Array | float) -> Array:
    """amount/size, where 0/0 is 0."""
    return np.divide(amount, np.maximum(size, 1e-150))
