"""The columns and rows of a cone program, as they are collected."""

from __future__ import annotations

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, dense
from svmforms.internals.of_cvxpy import sparse_entries
from svmforms.statement.affine import Affine, joined
from svmforms.statement.linear_atoms import NARROW, numbered
from svmforms.statement.program import written


class Block(NamedTuple):
    """Entries that lie in cones of one kind. ``cones`` holds their lengths, orders or exponents."""

    kind: str
    entries: Affine
    shape: tuple[int, ...]
    cones: tuple[Any, ...] = ()


class Rows:
    """The ``size`` columns so far, of which some are named ``variables``, and their ``blocks``."""

    def __init__(self) -> None:
        self.size = 0
        self.groups: list[int] = []  # how many columns were made at a time
        self.blocks: list[Block] = []
        self.variables: dict[str, tuple[Affine, tuple[int, ...]]] = {}

    def new(self, size: int) -> Affine:
        """Further variables."""
        self.groups.append(size)
        self.size += size
        return Affine.of(np.arange(self.size - size, self.size))

    def require(self, kind: str, entries: Affine, shape: tuple[int, ...], *cones: Any) -> int:
        """Add a block of rows, and return its number."""
        self.blocks.append(Block(kind, entries, shape, cones))
        return len(self.blocks) - 1

    def name(self, x: Affine) -> Affine:
        """New variables that equal x."""
        if x.columns.min(initial=0) < 0:
            return x
        named = self.new(x.size)
        self.require("zero", named.minus(x), (x.size,))
        return named

    def variable(self, v: cp.Variable) -> Affine:
        """A variable's columns, with the rows that its attributes ask for."""
        has, places, plain = v.attributes, numbered(v.shape), False
        if has["symmetric"] or has["PSD"] or has["NSD"]:
            places = np.minimum(places, places.T)
        elif has["diag"]:
            places = np.diag(places.diagonal() + 1) - 1
        elif has["sparsity"] is not False:
            mask = np.zeros(v.shape, dtype=bool)
            mask[sparse_entries(v)] = True
            places = np.where(mask, places, -1)
        else:
            plain = True
        if plain:
            x = self.new(v.size)
        else:
            index = np.unique(np.maximum(places, 0).ravel("F"), return_inverse=True)[1]
            x = self.new(index.max() + 1).taken(index).times(places.ravel("F") >= 0)
        self.variables[v.name()] = x, v.shape
        low, high = has["bounds"] or (None, None)
        lows = low, 0 if has["nonneg"] or has["pos"] else None
        highs = high, 0 if has["nonpos"] or has["neg"] else None
        for sign, bounds in (1.0, lows), (-1.0, highs):
            for bound in (b for b in bounds if b is not None):
                limit = dense(value_of(cp.Expression.cast(bound)))
                limit = np.broadcast_to(limit, v.shape).ravel("F")
                finite = np.flatnonzero(np.isfinite(limit))
                room = x.taken(finite).minus(Affine.fixed(limit[finite])).times(sign)
                self.require("nonneg", room, v.shape if room.size == v.size else (room.size,))
        if has["PSD"] or has["NSD"]:
            self.semidefinite(x.times(1.0 if has["PSD"] else -1.0), v.shape)
        return x

    def second_order(self, t: Affine, x: Affine, table: Array) -> int:
        """‖x[table[:, j]]‖ ≤ t[j] for each j."""
        t = self.name(t) if t.terms > NARROW else t
        rows = np.vstack([np.arange(t.size), t.size + table]).T
        entries = joined([t, x]).taken(rows.ravel())
        return self.require("soc", entries, rows.shape, *[rows.shape[1]] * t.size)

    def semidefinite(self, x: Affine, shape: tuple[int, ...]) -> int:
        """The symmetric part of the matrix x is positive semidefinite."""
        places, (j, i) = numbered(shape), np.tril_indices(shape[0])
        halves = np.where(i == j, 0.5, np.sqrt(0.5))
        entries = x.combined(np.array([places[i, j], places[j, i]]), halves)
        return self.require("psd", entries, shape, shape[0])


def value_of(e: cp.Expression) -> Matrix:
    """A constant expression's numbers."""
    value = e.value
    if value is None:
        raise ValueError(f"The cvxpy Parameter in {written(e)} has no value. Give it one.")
    return value.astype(float) if sparse.issparse(value) else np.asarray(value, dtype=float)
