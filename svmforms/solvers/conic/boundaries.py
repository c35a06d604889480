"""The face on which a cone program's optimum lies, to second order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix
from svmforms.certificate.verdict import Verdict
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.cones import triangle

Lines = tuple[Array, Array]  # some rows of a sparse matrix: a table of entries, and their columns


class Boundary(NamedTuple):
    """Curved cones on their boundary g(s) = 0: ∇g, its multiplier λ, and a root of −λ∇²g.

    A step d in s adds ½‖root·(d, t)‖² to the objective, where each second-order cone has a free t.
    That keeps the curvature sparse however long the cone is.
    """

    normal: Lines
    lam: Array
    root: Lines


def linearised(
    program: ConeProgram, active: Array, at: Verdict, start: Verdict
) -> tuple[Matrix, Array, Matrix | None]:
    """The equations Bs = 0, their multipliers, and the root of any curvature, ``at`` a point.

    The face has the ``active`` linear rows, and the parts of the cones that ``start`` suggests.
    """
    held, curved, cones = [np.flatnonzero(active)], [], program.cones
    for kind, rows, exponents in cones.groups:
        s, z = start.s[rows], start.z[rows]
        if kind == "soc":
            s_rest, z_rest = np.linalg.norm(s[:, 1:], axis=1), np.linalg.norm(z[:, 1:], axis=1)
            apex = z[:, 0] - z_rest > s[:, 0] + s_rest
            held.append(rows[apex].ravel())
            rows = rows[~apex & (z[:, 0] + z_rest > s[:, 0] - s_rest)]
            number = np.searchsorted(cones.starts, rows[:, 0]) - cones.linear
            curved += [_soc(rows, at, number)] if len(rows) else []
        elif kind == "power":
            vanished = s[:, :-1] < 1e-8 * z[:, :-1]  # the cone has an edge there
            edge = vanished.any(axis=1)
            held += [rows[:, :-1][vanished], rows[edge, -1]]
            room = np.prod(np.abs(s[:, :-1]) ** exponents, axis=1) - np.abs(s[:, -1])
            on = ~edge & (np.abs(z[:, -1]) > room)
            curved += [_power(rows[on], at, exponents[on])] if on.any() else []
        else:
            curved += [_exp(rows, at)] if kind == "exp" else [_psd(each, at) for each in rows]
    flat, width = np.concatenate(held), len(at.s) + len(cones.soc)
    B = _stacked([(np.ones((len(flat), 1)), flat[:, None]), *(p.normal for p in curved)], width)
    lam = np.concatenate([at.z[flat], *(part.lam for part in curved)])
    return B, lam, _stacked([part.root for part in curved], width) if curved else None


def _stacked(lines: list[Lines], width: int) -> Matrix:
    entries, columns = (np.concatenate([pair[k].ravel() for pair in lines]) for k in (0, 1))
    ends = np.cumsum(np.concatenate([[0], *(np.full(len(v), v.shape[1]) for v, _ in lines)]))
    return sparse.csr_array((entries, columns, ends), (len(ends) - 1, width))


def _soc(rows: Array, at: Verdict, number: Array) -> Boundary:
    """g = s₀ − ‖u‖, which curves by 1/‖u‖ in every direction but that of u."""
    rest, lam = rows[:, 1:], at.z[rows[:, 0]]
    norm = np.maximum(np.linalg.norm(at.s[rest], axis=1, keepdims=True), 1e-100)
    along, size = at.s[rest] / norm, np.sqrt(np.abs(lam)[:, None] / norm)
    pairs = (size, along), (rest, len(at.s) + number[:, None])
    entries, columns = (np.stack(np.broadcast_arrays(*p), axis=-1).reshape(-1, 2) for p in pairs)
    return Boundary((np.column_stack([np.ones(len(rows)), -along]), rows), lam, (entries, columns))


def _exp(rows: Array, at: Verdict) -> Boundary:
    """g = z − y·exp(x/y), divided by its gradient's size. It curves in one direction."""
    s, price = at.s[rows], at.z[rows[:, 2]]
    y = np.maximum(s[:, 1], 1e-100)
    ratio = np.clip(s[:, 0] / y, -300, 300)
    e, ones = np.exp(ratio), np.ones(len(s))
    normal = np.column_stack([-e, e * (ratio - 1), ones]) / (1 + e)[:, None]
    along = np.column_stack([ones, -ratio]) * np.sqrt(np.abs(price) * e / y)[:, None]
    return Boundary((normal, rows), price * (1 + e), (along, rows[:, :2]))


def _power(rows: Array, at: Verdict, a: Array) -> Boundary:
    """g = Π uᵢ^aᵢ − |t|. The mean's curvature is the variance of duᵢ/uᵢ under the weights a."""
    u, t, lam = at.s[rows[:, :-1]], at.s[rows[:, -1]], np.abs(at.z[rows[:, -1]])
    mean, k = np.prod(u**a, axis=1, keepdims=True), a.shape[1]
    root = np.sqrt(lam[:, None] * mean * a)[..., None] * (np.eye(k) - a[:, None]) / u[:, None]
    normal = np.column_stack([mean * a / u, -np.sign(t)]), rows
    return Boundary(normal, lam, (root.reshape(-1, k), np.repeat(rows[:, :-1], k, axis=0)))


def _psd(rows: Array, at: Verdict) -> Boundary:
    """S and Z share their eigenvectors. S stays zero among Z's, and curves between the two sets."""
    places, factors = triangle(len(rows))
    values, Q = np.linalg.eigh((at.s - at.z)[rows][places] * factors)
    i, j = np.triu_indices(len(values))
    i, j = i[values[i] < 0], j[values[i] < 0]
    entries = sparse.eye_array(len(rows), format="csr")[places.ravel()]
    lines = (Q.T[i, :, None] * Q.T[j, None] * factors).reshape(
        len(i), places.size
    ) @ entries  # qᵢᵀSqⱼ
    flat, columns = values[j] < 0, np.broadcast_to(rows, lines.shape)
    root = np.sqrt(-2 * values[i[~flat]] / values[j[~flat]])[:, None] * lines[~flat]
    lam = -(values[i] * (i == j))[flat]
    return Boundary((lines[flat], columns[flat]), lam, (root, columns[~flat]))
