"""G = diag(d) + NᵀWN, which has a small block for each loss and so is cheap to invert.

Two things would join the blocks: a multiplier that many losses share, such as a budget's, and a
long second-order cone. Each adds a term of rank two, which is kept apart.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from svmforms.arrays import Array, Matrix, row_lengths
from svmforms.solvers import policy
from svmforms.solvers.saddle.jordan import Group, SecondOrder, Stiffness
from svmforms.solvers.saddle.part import Part

KEPT_DIGITS = 1e-14  # of a block's diagonal, which is added to it so that it stays definite


class Curvature(NamedTuple):
    """G = ``blocks`` + UCUᵀ. A diagonal matrix is held as its entries."""

    blocks: Matrix
    inverse: Matrix
    U: Array | None
    C: Array | None


def _is_long(group: Group) -> bool:
    return group.frame is SecondOrder and group.length > policy.LONG_CONE


class Blocks:
    """Where each entry of W goes in G, which is the same at every step."""

    def __init__(self, part: Part) -> None:
        self.part, N, m = part, part.N, len(part.t)
        self.shared = np.flatnonzero(
            np.bincount(part.limits.N.indices, minlength=m) > policy.SHARED
        )
        if len(self.shared):
            N = N.copy()
            N.data[np.isin(N.indices, self.shared)] = 0
            N.eliminate_zeros()
        self.single = np.ones(m, dtype=bool)  # the rows whose block has one entry
        self.sizes: list[tuple[int, slice]] = []
        if all(map(_is_long, part.groups)) and row_lengths(N).max(initial=0) <= 1:
            self.assemble = sparse.csc_array((N.data**2, N.indices, N.indptr), N.shape[::-1])
            self.diagonal: Array | slice = slice(None)
            return
        # The pairs of N's rows that W joins, and then the pairs of their entries.
        firsts, seconds = [np.arange(part.linear)], [np.arange(part.linear)]
        for group in part.groups:
            rows = group.of(np.arange(len(part.z0)))
            pairs = (rows, rows) if _is_long(group) else np.broadcast_arrays(rows[:, None], rows)
            firsts.append(pairs[0].ravel())
            seconds.append(pairs[1].ravel())
        a, b = np.concatenate(firsts), np.concatenate(seconds)
        lengths = row_lengths(N)
        counts = lengths[a] * lengths[b]
        ends, pair = np.append(0, np.cumsum(counts)), np.repeat(np.arange(len(a)), counts)
        left, right = np.divmod(np.arange(ends[-1]) - ends[pair], lengths[b][pair])
        left, right = left + N.indptr[a][pair], right + N.indptr[b][pair]
        slots = self._lay_out(N.indices[left], N.indices[right], m)
        parts = N.data[left] * N.data[right], slots, ends
        self.assemble = sparse.csc_array(parts, (self.sizes[-1][1].stop, len(a)))

    def _lay_out(self, rows: Array, columns: Array, m: int) -> Array:
        """Find the blocks, and store those of each size p as an array of shape (p, p, blocks)."""
        joined = rows < columns
        graph = sparse.coo_array((np.ones(joined.sum()), (rows[joined], columns[joined])), (m, m))
        block = connected_components(graph, directed=False)[1]
        size = np.bincount(block)[block]
        self.single = size == 1
        order = np.argsort(size * m + block, kind="stable")
        across, down, start, places = np.zeros(m, np.intp), np.zeros(m, np.intp), 0, []
        for p in np.flatnonzero(np.bincount(size)).tolist():
            members = order[size[order] == p].reshape(-1, p).T
            step = np.arange(p)[:, None] * members.shape[1]
            across[members], down[members] = step, start + p * step + np.arange(members.shape[1])
            self.sizes.append((p, slice(start, start := start + p * members.size)))
            places.append(np.reshape(np.broadcast_arrays(members[:, None], members), (2, -1)))
        self.diagonal = down + across
        self.pattern = sparse.csr_array((np.arange(start), tuple(np.hstack(places))), (m, m))
        self.matrices = [self.pattern.astype(float) for _ in range(2)]
        return down[rows] + across[columns]

    def at(self, d: Array, W: Stiffness) -> Curvature:
        """G for this ridge and this W."""
        part, entries, columns, middle = self.part, [W.linear], [], []
        for group, frame, g in W.curved:
            if not _is_long(group):
                entries.append(frame.matrix(g).ravel())
                continue
            assert isinstance(frame, SecondOrder)
            high, low, rest = frame.weights(g)
            entries.append(np.tile(rest, group.length))
            for k in range(len(rest)):
                for sign, weight in (1, high[k]), (-1, low[k]):
                    direction = np.zeros(len(part.z0))
                    group.of(direction)[:, k] = np.append(1, sign * frame.axis[:, k])
                    columns.append(part.Nt @ direction)
                    middle.append([[(weight - rest[k]) / 2]])
        flat_W = np.concatenate(entries)
        G = self.assemble @ flat_W
        G[self.diagonal] += d
        if len(self.shared):
            self._add_shared(G, W, columns, middle)
        low_rank = (np.transpose(columns), linalg.block_diag(*middle)) if columns else (None, None)
        if not self.sizes:
            return Curvature(G, 1 / G, *low_rank)
        G[self.diagonal] *= 1 + KEPT_DIGITS
        inverse = G.copy()
        for p, place in self.sizes:
            _invert(inverse[place].reshape(p, p, -1))
        for matrix, flat in zip(self.matrices, (G, inverse), strict=True):
            flat.take(self.pattern.data, out=matrix.data)
        return Curvature(*self.matrices, *low_rank)

    def _add_shared(self, G: Array, W: Stiffness, columns: list, middle: list) -> None:
        """Each shared multiplier's row and column of G, which is uvᵀ + vuᵀ off the diagonal."""
        part, stiffen, long = self.part, W.operator(), list(zip(columns, middle, strict=True))
        for j in self.shared:
            u = np.zeros(len(part.t))
            u[j] = 1
            v = part.Nt @ stiffen(part.N @ u) - sum(c * (w[0][0] * c[j]) for c, w in long)
            G[self.diagonal[j] if self.sizes else j] += v[j]  # type: ignore[index]
            v[self.shared] /= 2
            v[j] = 0
            columns += [u, v]
            middle.append([[0, 1], [1, 0]])


def _invert(G: Array) -> None:
    """Gauss and Jordan's elimination in place, for many positive definite matrices at once."""
    for k in range(len(G)):
        pivot, column = 1 / G[k, k], G[:, k].copy()
        G[:, k], G[k, k], column[k] = 0, 1, 0
        G[k] *= pivot
        G -= column[:, None] * G[k]
