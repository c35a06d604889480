"""Affine expressions as plain arrays, which are quick to combine at any size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, row_lengths


class Affine(NamedTuple):
    """Entry i is Σₖ coefs[k, i]·ξ[columns[k, i]] + constant[i]. A matrix goes by columns."""

    columns: Array
    coefs: Array
    constant: Array

    @classmethod
    def of(cls, columns: Array) -> Affine:
        """Variables."""
        return cls(columns[None], np.ones((1, len(columns))), np.zeros(len(columns)))

    @classmethod
    def fixed(cls, constant: Array) -> Affine:
        """Numbers."""
        shape = 0, len(constant)
        return cls(np.empty(shape, np.intp), np.empty(shape), constant)

    @property
    def size(self) -> int:
        """The number of entries."""
        return len(self.constant)

    @property
    def terms(self) -> int:
        """The most variables that one entry holds."""
        return len(self.coefs)

    def plus(self, other: Affine) -> Affine:
        """The sum, for equal sizes."""
        constant = self.constant + other.constant
        if not (self.terms and other.terms):
            return Affine(*(self if self.terms else other)[:2], constant)
        columns = np.concatenate([self.columns, other.columns])
        return Affine(columns, np.concatenate([self.coefs, other.coefs]), constant)

    def minus(self, other: Affine) -> Affine:
        """The difference, for equal sizes."""
        return self.plus(other.times(-1.0))

    def times(self, factors: Array | float) -> Affine:
        """Each entry times its factor."""
        return Affine(self.columns, self.coefs * factors, self.constant * factors)

    def taken(self, index: Array) -> Affine:
        """The entries at ``index``."""
        return Affine(self.columns.take(index, 1), self.coefs.take(index, 1), self.constant[index])

    def repeated(self, size: int) -> Affine:
        """Its one entry, ``size`` times."""
        return Affine(*(part.repeat(size, axis=-1) for part in self))

    def combined(self, index: Array, weights: Array) -> Affine:
        """Entry i is the sum over k of weights[k, i] times the entry at index[k, i]."""
        shape = self.terms * len(index), index.shape[1]
        columns, coefs = self.columns.take(index, 1), self.coefs.take(index, 1) * weights
        constant = (self.constant[index] * weights).sum(axis=0)
        return Affine(columns.reshape(shape), coefs.reshape(shape), constant)

    def total(self) -> Affine:
        """The sum of the entries."""
        constant = self.constant.sum(keepdims=True)
        return Affine(self.columns.reshape(-1, 1), self.coefs.reshape(-1, 1), constant)


def padded(C: Matrix) -> tuple[Array, Array]:
    """A CSR matrix's columns and entries as tables, with a column for each of its rows."""
    lengths = row_lengths(C)
    depth = np.arange(lengths.max(initial=0))[:, None]
    at = np.where(depth < lengths, C.indptr[:-1] + depth, C.nnz)
    return np.append(C.indices, 0)[at], np.append(C.data, 0)[at]


def joined(parts: Sequence[Affine]) -> Affine:
    """The entries of each part in turn."""
    shape = max(part.terms for part in parts), sum(part.size for part in parts)
    columns, coefs, start = np.zeros(shape, np.intp), np.zeros(shape), 0
    for part in parts:
        place = slice(part.terms), slice(start, start := start + part.size)
        columns[place], coefs[place] = part.columns, part.coefs
    return Affine(columns, coefs, np.concatenate([part.constant for part in parts]))


def as_rows(parts: Sequence[Affine], size: int) -> tuple[Matrix, Array]:
    """A and b such that b − Aξ lists the parts' entries, for ξ of this size."""
    parts = [Affine.fixed(np.zeros(0)), *parts]
    lengths = np.repeat([part.terms for part in parts], [part.size for part in parts])
    columns = np.concatenate([part.columns.T.ravel() for part in parts])
    entries = -np.concatenate([part.coefs.T.ravel() for part in parts])
    ends = np.append(0, np.cumsum(lengths))
    A = sparse.csr_array((entries, columns, ends), (len(lengths), size))
    A.sum_duplicates()
    A.eliminate_zeros()
    return A, np.concatenate([part.constant for part in parts])
