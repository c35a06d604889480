"""The intervals of C, and of ν-SVC's ρ, over which one solution stays optimal."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

from svmforms.arrays import EPS, Array, dense, take
from svmforms.data.copies import row_ids
from svmforms.errors import Interval
from svmforms.solution import Solution
from svmforms.solvers.simplex import highs
from svmforms.spaces import FeatureSpace, Space
from svmforms.statement.training import Training


def plateau(
    solution: Solution, training: Training, C: float, signs: Any, level: float, two_sided: bool
) -> Interval:
    """The C that have this f. ``signs`` says to which side each point would pull it."""
    labels, weights = solution.categories.labels()[training.rows], training.data.weights
    cap = signs[training.rows] * weights
    lo, hi = (-weights, weights) if two_sided else (np.minimum(cap, 0), np.maximum(cap, 0))
    lo, hi = (np.where(labels == "margin", end, cap * (labels == "violating")) for end in (lo, hi))
    margin, a = np.flatnonzero(lo < hi), solution.dual_coef[training.rows] / (level * C)
    # Copies of a point act as one, and there may be thousands of them on the margin.
    ids = row_ids(take(training.data.X, margin)).astype(int)
    points = margin[np.unique(ids, return_index=True)[1]]
    box = (np.bincount(ids, values[margin]) for values in (a, lo, hi))
    return _same_f(training.space, C, np.where(lo < hi, 0, lo), points, *box)


def levels(solution: Solution, training: Training, C: float) -> Interval:
    """The ρ, as multiples of the solution's level, that ν-SVC allows with this w and α."""
    data, rows = training.data, training.rows
    margins = data.y * solution.fitted[rows] / solution.level
    a = np.abs(solution.dual_coef[rows]) / solution.level / (C * data.weights)
    low, high = (
        np.mean([extreme(margins[bounding & (data.y == s)], initial=start) for s in (1, -1)])
        for extreme, bounding, start in (
            (np.max, a > 1e-12, -np.inf),
            (np.min, a < 1 - 1e-12, np.inf),
        )
    )
    if high - low < 1e-7:
        return Interval(1.0, 1.0)
    return Interval(float(low), float(high), includes_high=bool(high < np.inf))


def mapped(interval: Interval, function: Callable[[Any], float]) -> Interval:
    """The image of an interval under a monotone function."""
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = (float(function(np.float64(end))) for end in (interval.low, interval.high))
    ends = sorted([(low, interval.includes_low), (high, interval.includes_high)])
    return Interval(ends[0][0], ends[1][0], ends[0][1], ends[1][1])


def _same_f(
    space: Space, C: float, held: Array, margin: Array, a: Array, lo: Array, hi: Array
) -> Interval:
    """Every C′ at which a change of the margin's a = β/C, within [lo, hi], gives the same f.

    The other points keep a = ``held``. With μ = 1 − C/C′, the vector Σ βφ(x) and the sum Σβ stay
    as they are if the change plus μa adds nothing to them. That is a linear program.
    """
    size = np.abs(held).sum() or 1.0
    equations = _effects(space, margin, held / size)
    last = np.eye(1, len(margin) + 1, len(margin))[0]
    if np.linalg.norm(last - equations[:, -1] @ equations) < 1e-9:  # nothing makes up for a new C
        return Interval(C, C)
    pull = equations @ np.append(a, size)
    unit = np.abs(a).max(initial=0) or 1.0  # the solver's tolerances are absolute
    length = np.linalg.norm(pull) or 1.0
    changes = np.c_[np.minimum(lo - a, 0), np.maximum(hi - a, 0)] / unit
    A, box = np.c_[equations[:, :-1], pull / length], np.vstack([changes, [-np.inf, np.inf]]).T
    ends = []
    for sign in (1, -1):
        found = highs.minimise(sign * last, (box[0], box[1]), A, (0, 0))
        mu = found.x[-1] * unit / length if found else -sign * np.inf
        ends.append(float(C / (1 - mu)) if mu < 1 - 1e-9 else np.inf)
    low, high = (C if abs(end - C) < 1e-9 * C else end for end in ends)
    low = low if low > 1e-12 * C else 0.0
    return Interval(low, high, includes_low=low > 0, includes_high=high < np.inf)


def _effects(space: Space, margin: Array, held: Array) -> Array:
    """Orthonormal rows that vanish on (u, k) iff Σ uφ(x) + k Σ held φ(x) = 0 = Σu + k Σ held."""
    sums = np.append(np.ones(len(margin)), held.sum())
    sums[np.abs(sums) < 1e-13] = 0  # the weights of the two classes may cancel, up to rounding
    if isinstance(space, FeatureSpace):
        features = np.vstack([dense(take(space.X, margin)), space.combine(held)])
        # Which moves are idle does not depend on the columns' sizes, so even them out.
        features /= np.maximum(np.abs(features).max(axis=0), space.scale) + 1e-300
    else:
        values = space.values(held)
        K = np.block([[space.gram(margin), values[margin, None]], [values[margin], held @ values]])
        size = np.abs(space.diagonal).max() or 1.0
        # An intercept needs K to be definite on the moves of zero sum alone, so project on those.
        across = sums / (np.linalg.norm(sums) or 1.0)
        pull = K @ across
        pull -= (across @ pull + size) / 2 * across
        K -= np.outer(pull, across) + np.outer(across, pull)
        sizes, directions = linalg.eigh(K, driver="evd")
        return directions.T[sizes > 8 * len(K) * EPS * size]
    equations = np.vstack([features.T, sums])
    _, sizes, directions = linalg.svd(equations, full_matrices=False)
    return directions[sizes > 1e-11]
