"""The sizes to expect in a saddle problem, which set the start and say what is small."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmforms.arrays import Array, entry_rows
from svmforms.problems.saddle import Saddle
from svmforms.problems.tie import Tie
from svmforms.solvers import policy


class Units(NamedTuple):
    """The sizes to expect of each row's ρ and β, and of s and z in each row of the limits."""

    rho: Array
    beta: Array
    s: Array
    z: Array


def expected_units(saddle: Saddle, tie: Tie, pointwise: Array, sizes: Array, cost: float) -> Units:
    """ρ is as large as its terms. A loss is worth ``cost``, and any other row somewhat more."""
    N, z0, cones, _ = saddle.limits
    rho = abs(saddle.R) @ sizes
    rho = np.where(rho > 0, rho, np.abs(saddle.t))
    rho[rho == 0] = sizes[0]
    small, s, z = pointwise.copy(), z0, z0
    if len(z0):
        row, N = entry_rows(N), abs(N)
        of_a_loss = cones.pooled(N @ small, np.add) > 0
        small[N.indices[of_a_loss[row]]] = True
        small &= np.bincount(N.indices, minlength=len(rho)) <= policy.SHARED
    points = tie.values / len(tie.links)
    share = cost * max(0.01 * points / (np.count_nonzero(~small & saddle.boxed) + 1), 1)
    width = saddle.hi - saddle.lo
    beta = np.where(small, cost, share) / rho
    beta = np.where((width > 0) & (width < np.inf), width / 2, beta)
    if len(z0):
        s = cones.pooled(N @ rho, np.add) / (cones.pooled(N.power(2).sum(axis=1), np.add) + 1e-300)
        s[s == 0] = sizes[0]
        stated = cones.pooled(np.abs(z0), np.maximum)
        z = np.where(stated > 0, stated / 2, np.where(of_a_loss, cost, share) / s)
    return Units(rho, beta, s, z)
