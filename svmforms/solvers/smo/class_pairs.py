"""SMO on many pairs of classes, with no return to Python from one pair to the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate.batch import Batch
from svmforms.runtime.lanes import either_way, lanes, part
from svmforms.runtime.threads import spread
from svmforms.solvers.smo.loops import LANES, optimise
from svmforms.solvers.smo.stored_gram import ROUNDING
from svmforms.spaces import KernelSpace
from svmforms.spaces.blocks import sum_rows

STRIP = 2**16  # kernel values between classes that are computed together


def solve(
    space: KernelSpace, members: list[Array], pairs: Array, batch: Batch, done: Callable[[int], Any]
) -> tuple[Array, Array, Array]:
    """β, Kβ and each pair's steps, or −1 if it was slow. A pair's rows are its classes' in turn."""
    sizes, ends = np.array([len(points) for points in members]), batch.ends
    blocks = spread(lambda c: space.gram(members[c.start]).ravel(), len(members), 1)
    within, offsets = np.concatenate(blocks), np.cumsum(sizes**2) - sizes**2
    beta, values, steps = np.zeros(ends[-1]), np.zeros(ends[-1]), np.zeros(len(pairs), np.intp)
    first, second = pairs.T
    strips = np.cumsum(sizes[first] * sizes[second]) // STRIP + first
    cuts = np.flatnonzero(np.diff(strips, prepend=-1, append=-1))

    def strip(which: slice) -> None:
        start, stop = cuts[which.start], cuts[which.stop]
        others, n = second[start:stop], np.diff(ends[start : stop + 1]).max()
        across = space.block(members[first[start]], np.concatenate([members[c] for c in others]))
        _descend_each(
            np.ascontiguousarray(across), within, offsets[pairs[start:stop]],
            ends[start : stop + 1], (batch.t, batch.lo, batch.hi), beta, values, steps[start:stop],
            np.empty(n * n), np.empty((n + 3) * (n + LANES), np.float32),
        )  # fmt: skip
        done(int(np.count_nonzero(steps[start:stop] >= 0)))

    spread(strip, len(cuts) - 1, 1)
    return beta, values, steps


@part
def _copy(source: Array, into: Array) -> None:
    for k in lanes(0, len(into)):
        into[k] = source[k]


@either_way
def _descend_each(
    across: Array, within: Array, offsets: Array, ends: Array, box: tuple, beta: Array,
    values: Array, steps: Array, room: Array, cache: Array,
) -> None:  # fmt: skip
    """One class against several others, whose kernel values with it are side by side."""
    (t, lo, hi), m, column, b = box, len(across), 0, np.empty(1)
    no_trail = np.empty((0, 4))
    for p in range(len(steps)):
        start, stop = ends[p], ends[p + 1]
        n = stop - start
        K = room[: n * n].reshape((n, n))
        for i in range(n):
            if i < m:
                _copy(within[offsets[p, 0] + i * m :], K[i, :m])
                _copy(across[i, column:], K[i, m:])
            else:
                _copy(across[:, column + i - m], K[i, :m])
                _copy(within[offsets[p, 1] + (i - m) * (n - m) :], K[i, m:])
        points, d, group = np.empty(n, np.uint32), np.empty(n), np.empty(n, np.intp)
        for k in lanes(0, n):
            points[k], d[k], group[k] = k, 0.0, 0
        own_beta, f, column = beta[start:stop], values[start:stop], column + n - m
        rows = points, t[start:stop], d, lo[start:stop], hi[start:stop], group
        most = 2000 + 30 * n
        taken, violation = optimise(K, rows, own_beta, f, b, ROUNDING, 1.0, most, cache, no_trail)
        steps[p] = taken if violation <= ROUNDING else -1
        for k in lanes(0, n):  # afresh, so that the error in f has a bound
            f[k] = 0.0
        sum_rows(f, K, points, own_beta, 0)
