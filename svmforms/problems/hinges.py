"""A maximum of several lines in one quantity, rewritten as a sum of hinges.

Such a loss leaves multipliers β ≥ 0 that share one cap, Σ aβ ≤ C. With the lines in the order of
their slopes, max(0, p₁, p₂) is (p₁)₊ + (p₂ − p₁)₊, and each hinge's multiplier has its own box.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmforms.arrays import EPS, Array, Matrix, row_lengths


class Hinges(NamedTuple):
    """β = Mβ′, where each of ``rows`` of β′ lies in [0, ``caps``].

    ``used`` are the shared caps that this replaces. ``opposed`` are the pairs of hinges that face
    each other across the flat line, of which at most one may be positive.
    """

    M: Matrix
    rows: Array
    caps: Array
    used: Array
    opposed: Array


def as_hinges(R: Matrix, t: Array, N: Matrix, z0: Array) -> Hinges | None:
    """The rewriting for the caps z0 + Nβ ≥ 0 whose rows of R are parallel, or None if none are."""
    lengths, filled = row_lengths(N), row_lengths(R) > 0
    leading = np.where(filled, np.append(R.data, 0)[R.indptr[:-1]], np.nan)
    direction = R @ np.random.default_rng(0).uniform(1, 2, R.shape[1]) / leading
    found, opposed = [], []
    for count in np.unique(lengths):
        caps = np.flatnonzero(lengths == count)
        at = N.indptr[caps] + np.arange(count)[:, None]  # a column for each loss
        rows, a = N.indices[at], -N.data[at]
        order = np.argsort(leading[rows] / a, axis=0)
        rows, a = (np.take_along_axis(v, order, axis=0) for v in (rows, a))
        slopes, heights = leading[rows] / a, -t[rows] / a
        # Each line's neighbour towards the flat one, which has no row of its own.
        inner = np.clip(np.arange(count)[:, None] - np.where(slopes > 0, 1, -1), 0, count - 1)
        inner_rows, inner_a, inner_slopes, inner_heights = (
            np.take_along_axis(v, inner, axis=0) for v in (rows, a, slopes, heights)
        )
        outer = (inner_rows != rows) & (inner_slopes * slopes > 0)
        with np.errstate(all="ignore"):
            kinks = (outer * inner_heights - heights) / (slopes - outer * inner_slopes)
        across, steps = slopes[1:] * slopes[:-1] < 0, np.diff(kinks, axis=0)
        rounding = 4 * EPS * np.abs(kinks[1:])
        ordered = np.where(across, steps >= -rounding, steps > rounding) & np.isfinite(steps)
        parallel = np.abs(direction[rows] - direction[rows[0]]) <= 1e-13 * np.abs(direction[rows])
        ok = ordered.all(axis=0) & parallel.all(axis=0)
        parts = (rows, 1 / a, inner_rows, -1.0 * outer / inner_a, np.broadcast_to(caps, rows.shape))
        found.append([part[:, ok].ravel() for part in parts])
        opposed.append(np.array([rows[:-1][across & ok], rows[1:][across & ok]]))
    rows, own, inner_rows, taken, caps = map(np.concatenate, zip(*found, strict=True))
    if not len(rows):
        return None
    diagonal, every = np.ones(len(t)), np.arange(len(t))
    diagonal[rows] = own
    places = np.append(every, inner_rows), np.append(every, rows)
    M = sparse.csr_array((np.append(diagonal, taken), places), (len(t), len(t)))
    return Hinges(M, rows, z0[caps], caps, np.hstack(opposed))
