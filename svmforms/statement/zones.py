"""Where each point lies against the kinks of its losses, which gives the categories."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from svmforms.arrays import Array, entry_rows, middle, row_lengths, where
from svmforms.data import Data
from svmforms.problems.saddle import Saddle
from svmforms.statement.other_parts import slack_values
from svmforms.statement.reading import Reading

MOST_POINTS = 3  # in one loss. A row with more is a constraint on a sum.


class Zone(NamedTuple):
    """How far each point's score must go ``up``, or ``down``, to be free of loss.

    The score is y·f, the lead of a point's own class, or in regression f. Both are negative inside.
    ``level`` is the margin's, or the tube's half-width. It is ``stated`` unless the statement has
    no hinge. With ``pairs``, the losses are of several points each.
    """

    up: Array
    down: Array
    level: float
    stated: bool = True
    pairs: bool = False

    @classmethod
    def around(cls, data: Data, f: Array, level: float, stated: bool = True) -> Zone:
        """The margin y·f ≥ level, or the tube |y − f| ≤ level."""
        if data.task == "regression":
            r = (data.y - f).reshape(data.N, -1)
            return cls(r.max(axis=1) - level, -r.min(axis=1) - level, level, stated)
        return cls(level - scores(data, f), np.full(data.N, -np.inf), level, stated)

    def nearest(self, y: Array, others: Array) -> Array:
        """For each of the ``others``, the point with an edge whose y is nearest above it."""
        order = np.flatnonzero(np.isfinite(np.maximum(self.up, self.down)))
        order = order[np.argsort(y[order], kind="stable")]
        return order[np.searchsorted(y[order], others).clip(max=len(order) - 1)]


def scores(data: Data, f: Array) -> Array:
    """f in regression, and otherwise the margins."""
    return f if data.task == "regression" else least_margins(data.y, f)


def least_margins(y: Array, f: Array) -> Array:
    """y∘f. With a column for each class, how far each point's own class leads the best other."""
    if f.ndim == 1:
        return y * f
    own = y[:, None] == np.arange(f.shape[1])
    return np.where(own, f, -np.inf).max(axis=1) - np.where(own, -np.inf, f).max(axis=1)


class Edges(NamedTuple):
    """Each loss's kink, once for each of its points.

    It is passed by ``own + shared + fixed``: the terms in the functions, in the other variables and
    in none. It is ``rising`` if a higher score would help, and ``alone`` if it is of one point.
    """

    points: Array
    rising: Array
    alone: Array
    own: Array
    shared: Array
    fixed: Array

    def turned(self, which: Array, fixed: Array | float = 0.0) -> Edges:
        """The same kinks from their other side, where ``which`` holds, and moved by ``fixed``."""
        sign = np.where(which, -1, 1)
        parts = self.own * sign, self.shared * sign, self.fixed * sign + fixed
        return Edges(self.points, self.rising ^ which, self.alone, *parts)

    def outermost(self, chosen: Array, N: int) -> tuple[Array, Array]:
        """For each point, the most by which it passes a ``chosen`` kink, and that kink or −1."""
        at, past, kink = where(chosen), np.full(N, -np.inf), np.full(N, -1)
        points, excess = self.points[at], self.own[at] + self.shared[at] + self.fixed[at]
        np.maximum.at(past, points, excess)
        reached = where(excess == past[points])
        kink[points[reached]] = np.arange(len(chosen))[at][reached]
        return past, kink


def read_zone(reading: Reading, shared: Array) -> Zone:
    """The zone at the saddle's variables ``shared``."""
    statement, training = reading.statement, reading.statement.training
    data, values = training.data, statement.functions[0].variable
    f = shared[: values.size].reshape(values.shape, order="F") + reading.anchor
    if data.task == "unlabelled":
        return Zone.around(data, f - statement.form.threshold(training.space.kernel, data.X), 0.0)
    edges = _edges(reading, shared)
    if not len(edges.points):
        return Zone.around(data, f, 0.0 if data.task == "regression" else 1.0, stated=False)
    (up, floor), (down, ceiling) = (
        edges.outermost(s, data.N) for s in (edges.rising, ~edges.rising)
    )
    pairs, tubes = f.ndim == 1 and not edges.alone.all(), (floor >= 0) & (ceiling >= 0)
    if data.task != "regression" or pairs:
        outer = floor[floor >= 0] if floor.max() >= 0 else ceiling[ceiling >= 0]
        return Zone(up, down, middle((edges.shared + edges.fixed)[outer]) + 0.0, pairs=pairs)
    a, b = floor[tubes], ceiling[tubes]
    widths = -(edges.shared[a] + edges.shared[b]) - (edges.fixed[a] + edges.fixed[b])
    return Zone(up, down, middle(widths) / 2 + 0.0 if len(a) else 0.0)


def _edges(reading: Reading, shared: Array) -> Edges:
    saddle, standard = reading.elimination.saddle, reading.standard
    data = reading.statement.training.data
    R, count = saddle.R, reading.statement.functions[0].variable.size
    functions, rest = shared.copy(), shared.copy()
    functions[standard.unknowns :], rest[: standard.unknowns] = 0, 0
    for span in slack_values(standard, reading.statement):
        functions[span] = 0
    own, other, fixed, both = R @ functions, R @ rest, -saddle.t, saddle.two_sided
    at = where(R.indices < count)
    rows = entry_rows(R)[at]
    points_in = np.bincount(rows, minlength=len(own))
    counted = _counted(saddle, (points_in > 0) & (points_in <= MOST_POINTS), standard.values, count)
    balls = np.zeros(len(own), dtype=bool)
    for head, entries in _balls(saddle):
        own[entries] = np.linalg.norm((own + other + fixed)[entries], axis=1)[:, None]
        other[entries], fixed[entries], balls[entries] = other[head], fixed[head], True
    counted |= balls
    # The points of f.at have no category, and their kinks say nothing of the margin.
    wanted = counted[rows] & (R.indices[at] % data.N < reading.statement.training.labelled.data.N)
    if not wanted.all():
        at, rows = np.arange(R.nnz)[at][wanted], rows[wanted]

    points = R.indices[at] % data.N if count > data.N else R.indices[at]
    slopes, size = R.data[at], np.abs(R.data[at])
    alone = (points_in[rows] == 1) & (count == data.N)
    rising = slopes < 0 if data.task == "regression" else (slopes * data.y[points] < 0) | ~alone
    edges = Edges(points, rising, alone, *(part[rows] / size for part in (own, other, fixed)))
    if not (both := both[rows]).any():
        return edges
    if data.task != "regression":  # it is the side of the small margins that counts
        return edges.turned(both & ~rising & ~balls[rows])
    if balls.any():  # a ball's surface lies on both sides
        return Edges(*map(np.concatenate, zip(edges, edges._replace(rising=~rising), strict=True)))
    # Huber's loss is curved from d·lo to d·hi, which is its tube.
    low, high = (
        np.nan_to_num(end[rows], False, 0, 0, 0) * saddle.d[rows] for end in (saddle.lo, saddle.hi)
    )
    far_side = (part[both] for part in edges.turned(both, low / size))
    near_side = edges._replace(fixed=edges.fixed - both * high / size)
    return Edges(*map(np.concatenate, zip(near_side, far_side, strict=True)))


def _counted(saddle: Saddle, losses: Array, values: int, own: int) -> Array:
    """The rows whose kinks are edges: of the first of these kinds that the statement has."""
    limits, plain = saddle.limits, losses.copy()
    plain[limits.N.indices[limits.N.indptr[limits.cones.nonneg] :]] = False
    kinked = plain & (np.isfinite(saddle.lo) | np.isfinite(saddle.hi))
    if values > own:  # a constraint between two functions is not a loss
        between = abs(saddle.R) @ ((own <= (j := np.arange(saddle.R.shape[1]))) & (j < values)) > 0
        soft = kinked & ~(between & saddle.boxed & np.isinf(saddle.hi) & (saddle.d == 0))
        if soft.any():
            return soft
    return kinked if kinked.any() else plain & saddle.boxed


def _balls(saddle: Saddle) -> Iterator[tuple[Array, Array]]:
    """The rows ε and r of each loss (‖r‖ − ε)₊."""
    N, z0, cones, _ = saddle.limits
    for kind, rows, _ in cones.groups:
        rows = rows[((row_lengths(N) == 1) & (z0 == 0))[rows].all(axis=1) & (kind == "soc")]
        own = N.indices[N.indptr[rows]]
        own = own[np.isfinite(saddle.hi[own[:, 0]]) & (saddle.lengths[own] <= 2).all(axis=1)]
        yield own[:, :1], own[:, 1:]
