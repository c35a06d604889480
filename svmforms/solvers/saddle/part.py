"""A saddle problem on some of its rows, in the variables x and ready for Newton steps."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, entry_rows, row_lengths
from svmforms.problems.cone_program import Smooth
from svmforms.problems.saddle import Limits
from svmforms.problems.tie import Product, Tie
from svmforms.solvers import policy
from svmforms.solvers.saddle.jordan import FRAMES, Group
from svmforms.solvers.saddle.units import Units
from svmforms.spaces.products import weighted_gram


class Iterate(NamedTuple):
    """x and β; and z = z0 + Nβ for the bounds and the limits, with their multipliers s."""

    x: Array
    beta: Array
    s: Array
    z: Array


class Design:
    """D = RT, which takes x to the rows' ρ. It is multiplied out if small and used often."""

    def __init__(self, R: Matrix, tie: Tie, often: bool = True) -> None:
        self.R, self.tie = R, tie
        features = sum(link.Z.size for link in tie.links)  # a product with T reads them all
        small = R.shape[0] * (R.shape[1] - tie.values) <= max(policy.DENSE_ROWS, features / 2)
        self.dense = tie.after(R) if small and often else None

    @cached_property
    def _transpose(self) -> Matrix:
        return self.R.T

    def times(self, x: Array) -> Array:
        """Dx."""
        return self.R @ (self.tie @ x) if self.dense is None else self.dense @ x

    def back(self, beta: Array) -> Array:
        """Dᵀβ."""
        if self.dense is None:
            return self.tie.pulled_back(self._transpose @ beta)
        return beta @ self.dense

    def bound(self, beta: Array) -> Array:
        """|D|ᵀβ, or more."""
        return self._magnitude @ beta

    @cached_property
    def _magnitude(self) -> Matrix:
        D: Matrix = Product((self.R, self.tie)) if self.dense is None else self.dense
        return abs(D).T

    def around(self, M: Matrix) -> Array:
        """The lower triangle of DᵀMD, for a definite M: sparse, or the entries of a diagonal."""
        if self.dense is not None:
            return self.dense.T @ (M @ self.dense) if M.ndim == 2 else weighted_gram(self.dense, M)
        R, wide, D = self._split
        H = self.tie.around(weighted_square(R, M) if M.ndim == 1 else (R.T @ (M @ R)).T)
        if not len(wide):
            return H
        if M.ndim == 1:
            return H + weighted_gram(D, M[wide])
        beside = D.T @ self.tie.after(M.tocsr()[wide] @ R)
        return H + D.T @ (M.tocsr()[wide][:, wide] @ D) + beside + beside.T

    @cached_property
    def _split(self) -> tuple[Matrix, Array, Array]:
        """R less its sums of many terms, whose squares would be N × N; those rows; and their D."""
        R, lengths = self.R, row_lengths(self.R)
        wide = np.flatnonzero(lengths > policy.LOSS_TERMS)
        if not len(wide):
            return R, wide, np.empty(0)
        narrow = sparse.diags_array(1.0 * (lengths <= policy.LOSS_TERMS), format="csr") @ R
        return narrow, wide, self.tie.after(R[wide])


@dataclass(frozen=True, eq=False)
class Part:
    """min over x, max over β of ½xᵀPx + qᵀx + βᵀ(Dx − t) − ½βᵀdiag(d)β, with z0 + Nβ in the cones.

    P is a dense matrix or the entries of a diagonal. N has a row for each finite bound on β, and
    then those of the ``limits``, with cones of one kind side by side. The ``lasting`` rows
    are those that every part of the same problem has.
    """

    P: Array
    q: Array
    D: Design
    t: Array
    d: Array
    lo: Array
    hi: Array
    limits: Limits
    smooth: tuple[Smooth, ...]
    units: Units
    lasting: Array

    @cached_property
    def bounded(self) -> tuple[Array, Array]:
        """The rows with a floor, and those with a ceiling."""
        return np.flatnonzero(self.lo > -np.inf), np.flatnonzero(self.hi < np.inf)

    @cached_property
    def bounds(self) -> int:
        """How many of N's rows are bounds."""
        return sum(map(len, self.bounded))

    @cached_property
    def linear(self) -> int:
        """How many of N's rows are inequalities."""
        return self.bounds + self.limits.cones.nonneg

    @cached_property
    def order(self) -> Array:
        """The rows of the limits, in the order in which N has them."""
        cones = self.limits.cones
        return np.concatenate([np.arange(cones.nonneg), *(g[1].T.ravel() for g in cones.groups)])

    @cached_property
    def groups(self) -> list[Group]:
        """The curved cones."""
        groups, start = [], self.linear
        for kind, rows, _ in self.limits.cones.groups:
            place = slice(start, start := start + rows.size)
            groups.append(Group(FRAMES[kind], place, rows.shape[1]))
        return groups

    @cached_property
    def N(self) -> Matrix:
        """The matrix of all the constraints on β."""
        limits = self.limits.N[self.order] if self.groups else self.limits.N
        signs = np.repeat([1.0, -1.0], list(map(len, self.bounded)))
        ends = np.append(np.arange(self.bounds), self.bounds + limits.indptr)
        parts = np.append(signs, limits.data), np.concatenate([*self.bounded, limits.indices]), ends
        return sparse.csr_array(parts, (len(ends) - 1, len(self.t)))

    @cached_property
    def Nt(self) -> Matrix:
        """Nᵀ."""
        return self.N.T

    @cached_property
    def z0(self) -> Array:
        """z at β = 0."""
        floors, ceilings = self.bounded
        return np.concatenate([-self.lo[floors], self.hi[ceilings], self.limits.z0[self.order]])

    @cached_property
    def sizes(self) -> tuple[Array, Array]:
        """The sizes to expect of s and of z."""
        rho, beta, s, z = self.units
        rows = np.concatenate(self.bounded)
        return np.append(rho[rows], s[self.order]), np.append(beta[rows], z[self.order])

    @cached_property
    def lasting_cones(self) -> Array:
        """The rows of N that every part of the same problem has."""
        return np.append(self.lasting[np.concatenate(self.bounded)], self.order >= 0)

    @cached_property
    def identity(self) -> Array:
        """The middle of the cones: the point whose eigenvalues are all 1."""
        e = np.ones(len(self.z0))
        for group in self.groups:
            group.of(e)[:] = group.frame.identity(group.length)
        return e

    def curve(self, x: Array) -> Array:
        """Px."""
        return self.P * x if self.P.ndim == 1 else self.P @ x

    def residuals(self, point: Iterate) -> tuple[Array, Array, Array, Array]:
        """What the equations for x, β and z lack, and d with each smooth loss's curvature in it."""
        x, beta, s, z = point
        rho, d = self.D.times(x) - self.t + self.Nt @ s, self.d
        off = rho - d * beta
        for term in self.smooth:
            _, slope, curvature = term.derivatives(rho[term.places])
            d = d.copy()
            d[term.places] = 1 / np.maximum(curvature, 1e-30 * term.prices)
            off[term.places] = (slope - beta[term.places]) * d[term.places]
        return self.curve(x) + self.q + self.D.back(beta), off, self.z0 + self.N @ beta - z, d


def weighted_square(R: Matrix, weights: Array) -> Matrix:
    """Rᵀ diag(weights) R."""
    scaled = sparse.csr_array((R.data * weights[entry_rows(R)], R.indices, R.indptr), R.shape)
    return (R.T @ scaled).T  # it is symmetric, and its transpose is held by rows


def plus(P: Array, H: Array) -> Array:
    """H, to which P is added: a matrix, or the entries of a diagonal."""
    (H.reshape(-1)[:: len(H) + 1] if P.ndim == 1 else H)[...] += P
    return H
