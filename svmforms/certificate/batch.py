"""Bounds for many small classifiers at once, whose rows lie end to end.

Each has a finite box, targets ±1 and Σβ = 0, and w = Σ βφ(x). docs/proofs.md derives the bounds.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.certificate.evidence import DATA
from svmforms.precision.floats import U


class Batch(NamedTuple):
    """Problem p has the rows ``ends[p]:ends[p + 1]``, and row r belongs to ``points[r]``."""

    ends: Array
    points: Array
    t: Array
    lo: Array
    hi: Array

    def each(self, per_row: Array, how: np.ufunc = np.add) -> Array:
        """The sum over each problem's rows, or the like."""
        return how.reduceat(per_row, self.ends[:-1])

    def per_row(self, per_problem: Array) -> Array:
        """A value for each problem, repeated for each of its rows."""
        return np.repeat(per_problem, np.diff(self.ends))


class BatchProof(NamedTuple):
    """For each problem: b, ‖w‖², lower ≤ optimum ≤ upper, and the usual rounding in f."""

    b: Array
    norm2: Array
    upper: Array
    lower: Array
    noise: Array


def prove(batch: Batch, beta: Array, values: Array, lengths: Array, rounding: Array) -> BatchProof:
    """What β proves, where ``values`` is Kβ in float64, and b is the middle of its interval.

    ``lengths`` holds each point's ‖φ(x)‖, and Kᵢⱼ is off by at most U·roundingᵢ·roundingⱼ.
    """
    each, per_row, (_, points, t, lo, hi) = batch.each, batch.per_row, batch
    r, sizes, lengths, rounding = t - values, np.abs(beta), lengths[points], rounding[points]
    high = each(r - 1e300 * (beta >= hi), np.maximum)
    low = each(r + 1e300 * (beta <= lo), np.minimum)
    b, longest, roughest = (high + low) / 2, each(lengths, np.maximum), each(rounding, np.maximum)

    terms, mass, used = longest * each(sizes * lengths), each(sizes), each(1.0 * (beta != 0))
    error = U * ((used + 2) * terms + roughest * each(sizes * rounding))  # in any of the values
    norm2, norm2_error = each(beta * values), 2 * mass * error
    sums = DATA + U * (np.diff(batch.ends) + 8)  # of a sum of positive terms, and of the caps

    # As in ``proof``, f is stretched so that no row on the margin is charged its whole cap.
    error += 4 * U * (1 + terms + np.abs(b))
    stretch = 1 + 2 * error + np.maximum(high - low, 0)
    past = per_row(1 + stretch * error) - t * (values + per_row(b)) * per_row(stretch)
    loss = each((hi - lo) * np.maximum(past, 0))
    upper = (stretch**2 * (norm2 + norm2_error) / 2 + loss) * (1 + sums)

    # What Σβ lacks of zero costs as much as an optimal b can be large.
    lack = np.abs(each(beta)) + U * used * mass
    cost = (norm2 + norm2_error) / 2 + lack * (1 + longest * np.sqrt(2 * upper))
    lower = mass * (1 - sums) - cost * (1 + sums)
    noise = EPS * (longest * np.sqrt(each((beta * lengths) ** 2)) + 2 + np.abs(b))
    return BatchProof(b, np.maximum(norm2, 0), upper, lower, noise)
