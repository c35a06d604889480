"""What ties a statement's f to the data: f = Xw + b, as a matrix that is never multiplied out.

A statement is read with f's values as variables, so that X plays no part in the reading. Its
variables ξ are those values, then each function's w and b, then the rest. Solvers work in x, which
is ξ without the values, and with f at the features' origin in the place of b. Then ξ = Tx.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, dense, row_lengths
from svmforms.problems.cone_program import ConeProgram
from svmforms.spaces.products import cross


class Link(NamedTuple):
    """One function: ξ[values] = Z x[own], where Z is the centred features and a column of ones.

    The last of x[own] is f at the origin, so b is that plus ``back``·w. ``K`` is the
    features' Gram matrix, if that is known.
    """

    values: slice
    own: slice
    Z: Matrix
    back: Array | None
    K: Array | None = None

    @property
    def w(self) -> slice:
        """Where w is in x."""
        return slice(self.own.start, self.own.stop - 1)


@dataclass(frozen=True, eq=False)
class Tie:
    """T, for any number of variables after the functions' own."""

    links: tuple[Link, ...]

    @property
    def values(self) -> int:
        """How many of ξ's entries are values of a function."""
        return self.links[-1].values.stop

    @cached_property
    def moved(self) -> Array:
        """The places in x of the intercepts that differ from b, since the features were centred."""
        return np.array([link.w.stop for link in self.links if link.back is not None], np.intp)

    def __matmul__(self, x: Array) -> Array:
        parts = [link.Z @ x[link.own] for link in self.links]
        xi = np.concatenate([*parts, x])
        for link in self.links:
            if link.back is not None:
                xi[self.values + link.w.stop] += link.back @ x[link.w]
        return xi

    def pulled_back(self, v: Array) -> Array:
        """Tᵀv."""
        out = v[self.values :].copy()
        for link in self.links:
            if link.back is not None:
                out[link.w] += link.back * out[link.w.stop]
            out[link.own] += v[link.values] @ link.Z
        return out

    @property
    def T(self) -> _Transposed:
        """Tᵀ."""
        return _Transposed(self)

    def __abs__(self) -> Tie:
        return self._magnitude

    @cached_property
    def _magnitude(self) -> Tie:
        sizes = {id(link.Z): link.Z for link in self.links}
        sizes = {key: abs(Z) for key, Z in sizes.items()}
        return Tie(
            tuple(
                Link(values, own, sizes[id(Z)], None if back is None else np.abs(back))
                for values, own, Z, back, _ in self.links
            )
        )

    def matrix(self, size: int, points: int | None = None) -> Matrix:
        """T as a sparse matrix of ``size`` columns, with the values of so many points filled in."""
        every = np.arange(size)
        parts = [(self.values + every, every, np.ones(size))]
        for values, own, Z, back, _ in self.links:
            i, j, entries = (
                sparse.find(Z[:points])
                if sparse.issparse(Z)
                else (*(at := Z[:points].nonzero()), Z[at])
            )
            parts.append((values.start + i, own.start + j, entries))
            if back is not None:
                moved = np.flatnonzero(back)
                b = np.full(len(moved), self.values + own.stop - 1)
                parts.append((b, own.start + moved, back[moved]))
        rows, columns, data = map(np.concatenate, zip(*parts, strict=True))
        return sparse.csr_array((data, (rows, columns)), (self.values + size, size))

    def after(self, R: Matrix) -> Array:
        """RT as a dense matrix."""
        out = R[:, self.values :].toarray()
        for link in self.links:
            if link.back is not None:
                out[:, link.w] += out[:, link.w.stop, None] * link.back
            out[:, link.own] += dense(R[:, link.values] @ link.Z)
        return out

    def around(self, M: Matrix) -> Array:
        """The lower triangle of TᵀMT, for a symmetric M. Its empty blocks cost nothing."""
        size = M.shape[0] - self.values
        H = np.zeros((size, size))
        for first, second in combinations_with_replacement(self.links, 2):
            if (block := M[second.values, first.values]).nnz:
                H[second.own, first.own] = cross(second.Z, block, first.Z)
        if M.indptr[-1] > M.indptr[self.values]:
            # The other variables' rows, and by symmetry their columns. They meet in one block.
            used = self.values + np.flatnonzero(np.diff(M.indptr[self.values :]))
            rows, S = M[used], self.matrix(size, 0)[used]
            rows.data[rows.indices >= self.values] /= 2
            touched = np.unique(S.indices)
            half = S[:, touched].T @ self.after(rows)
            H[touched] += half
            H[:, touched] += half.T
        return H

    def multiplied_out(self, program: ConeProgram) -> ConeProgram:
        """The program in x, with the sparse matrices that a general solver takes."""
        T, P = self.matrix(len(program.q) - self.values), self.in_x(program.P)
        P, A = (T.T @ (program.P @ T) if P is None else P).tocsc(), (program.A @ T).tocsc()
        P.sort_indices()
        return replace(program, P=P, q=self.pulled_back(program.q), A=A)

    def applied_to(self, program: ConeProgram) -> ConeProgram:
        """The program in x, with products in the place of its matrices."""
        P = self.in_x(program.P)
        P = (
            Product((self.T, program.P, self), program.P.diagonal()[self.values :])
            if P is None
            else P
        )
        return replace(program, P=P, q=self.pulled_back(program.q), A=Product((program.A, self)))

    def in_x(self, P: Matrix) -> Matrix | None:
        """TᵀPT, if P holds neither values nor an intercept that moves. It is then a part of P."""
        if P.indptr[self.values] or row_lengths(P)[self.values + self.moved].any():
            return None
        size = P.shape[0] - self.values
        return sparse.csr_array(
            (P.data, P.indices - self.values, P.indptr[self.values :]), (size, size)
        )


@dataclass(frozen=True, eq=False)
class _Transposed:
    T: Tie

    def __matmul__(self, v: Array) -> Array:
        return self.T.pulled_back(v)

    def __abs__(self) -> _Transposed:
        return abs(self.T).T


@dataclass(frozen=True, eq=False)
class Product:
    """Matrices that are applied in turn. Its ``abs`` bounds the product's entries from above."""

    factors: tuple[Any, ...]
    uncoupled: Array | None = None

    def __matmul__(self, v: Array) -> Array:
        for factor in reversed(self.factors):
            v = factor @ v
        return v

    @property
    def T(self) -> Product:
        """The transpose."""
        return Product(tuple(factor.T for factor in reversed(self.factors)))

    def __abs__(self) -> Product:
        return Product(tuple(map(abs, self.factors)))

    def diagonal(self) -> Array | None:
        """The diagonal, which is right for the variables that are coupled to no other."""
        return self.uncoupled
