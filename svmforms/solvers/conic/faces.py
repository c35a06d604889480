"""From nearly optimal to exact for a ``ConeProgram``: find the active face, and solve on it.

On a face the inequalities are equations Bs = 0, with z = Bᵀλ. For an LP or a QP the KKT conditions
are then one linear system. Second-order and exponential cones add curvature, and Newton steps.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import qdldl
from scipy import sparse

from svmforms.arrays import EPS, Array, Matrix
from svmforms.certificate.verdict import Verdict, judge
from svmforms.problems.cone_program import ConeProgram
from svmforms.runtime import clock

EXACT = 1e-12  # an error that no further work is spent on
SHIFT = 1e-7  # makes the system quasi-definite, so that it factorises without pivoting
NEWTON_STEPS = 6


Lines = tuple[Array, Array]  # some rows of a sparse matrix: a table of entries, and their columns


class Boundary(NamedTuple):
    """Curved cones on their boundary g(s) = 0: ∇g, its multiplier λ, and a root of −λ∇²g.

    A step d in s adds ½‖root·(d, t)‖² to the objective, where each second-order cone has a free t.
    That keeps the curvature sparse however long the cone is.
    """

    normal: Lines
    lam: Array
    root: Lines


def exact(verdict: Verdict) -> bool:
    """Whether more work could not improve the answer."""
    return verdict.proved and verdict.error <= EXACT


def polish(program: ConeProgram, rough: Verdict, rounds: int) -> Verdict:
    """The best of ``rough`` and the optima of up to ``rounds`` guesses at the active rows."""
    cones, best = program.cones, rough
    if cones.psd or cones.power:
        return rough
    signed = np.arange(cones.linear) >= cones.zero
    s, z = rough.s[: cones.linear], rough.z[: cones.linear]
    active = ~signed | (z > s)
    for _ in range(rounds):
        clock.check()
        found = _on_face(program, rough, active)
        best = found if exact(found) else min(best, found, key=_rank)
        # Walk from the last point towards this one, and change the rows that block the way first.
        new_s, new_z = found.s[: cones.linear], found.z[: cones.linear]
        wrong = signed & (
            np.where(active, found.dual[: cones.linear], found.primal[: cones.linear]) > 64 * EPS
        )
        if exact(found) or not wrong.any():
            break
        old, new = np.maximum(np.where(active, z, s), 0), np.where(active, new_z, new_s)
        length = np.where(wrong, old / np.where(wrong, old - new, 1), np.inf)
        active = active ^ (length <= 4 * length.min() + 1e-9)
        s, z = s + length.min() * (new_s - s), z + length.min() * (new_z - z)
    return best


def trimmed(program: ConeProgram, rough: Verdict) -> Verdict:
    """``rough`` with an exact zero for the multiplier of each inequality that is plainly slack."""
    rows = np.arange(len(rough.z))
    slack = (
        (program.cones.zero <= rows) & (rows < program.cones.linear) & (rough.z < 1e-4 * rough.s)
    )
    return judge(program, rough.x, np.where(slack, 0, rough.z))


def _rank(verdict: Verdict) -> float:
    """What to minimise among candidates. A proof is worth a few digits."""
    return verdict.error / (1e3 if verdict.proved else 1)


def _on_face(program: ConeProgram, start: Verdict, active: Array) -> Verdict:
    """The point nearest to ``start`` that is stationary with the ``active`` rows as equations."""
    (m, n), spare, found = program.A.shape, len(program.cones.soc), start
    A, P, q, t = program.A.tocsr(), program.P, program.q, np.zeros(spare)
    if spare:  # each t is a further variable, and a further row
        ends = np.concatenate([A.indptr, A.nnz + 1 + np.arange(spare)])
        parts = np.append(A.data, t + 1), np.append(A.indices, n + np.arange(spare)), ends
        A, P, q = sparse.csr_array(parts, (m + spare, n + spare)), P.copy(), np.append(q, t)
        P.resize((n + spare, n + spare))
    for step in range(NEWTON_STEPS):
        flat, curved = _face(program, active, found, start)
        lines = [(np.ones((len(flat), 1)), flat[:, None]), *(part.normal for part in curved)]
        lam = np.concatenate([found.z[flat], *(part.lam for part in curved)])
        B, x = _stacked(lines, m + spare), np.append(found.x, t)
        rows, targets, hessian, slope = B @ A, B @ np.append(program.b, t), P, q
        if curved:
            root = _stacked([part.root for part in curved], m + spare)
            bend = root @ A
            added = bend.T @ bend
            hessian, slope = P + added, q - added @ x
        solved = _solve(hessian, rows, np.append(-slope, targets), np.append(x, lam))
        z = solved[len(x) :] @ B
        if curved:
            z += bend @ (solved[: len(x)] - x) @ root
        previous = found
        found = judge(program, _cleaned(solved[:n], rows, targets), _rounded(z[:m]))
        if not curved or exact(found) or (step > 1 and not found.error < previous.error / 2):
            break
    return found


def _face(
    program: ConeProgram, active: Array, at: Verdict, start: Verdict
) -> tuple[Array, list[Boundary]]:
    """The rows with s = 0 and the boundaries that ``start`` suggests, linearised ``at`` a point."""
    held, curved = [np.flatnonzero(active)], []
    for kind, rows, _ in program.cones.groups:
        if kind == "soc":
            s, z = start.s[rows], start.z[rows]
            s_rest, z_rest = np.linalg.norm(s[:, 1:], axis=1), np.linalg.norm(z[:, 1:], axis=1)
            apex = z[:, 0] - z_rest > s[:, 0] + s_rest
            held.append(rows[apex].ravel())
            rows = rows[~apex & (z[:, 0] + z_rest > s[:, 0] - s_rest)]
        if len(rows):
            number = np.searchsorted(program.cones.starts, rows[:, 0]) - program.cones.linear
            curved.append(_soc(rows, at, number) if kind == "soc" else _exp(rows, at))
    return np.concatenate(held), curved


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


def _system(P: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
    """K = [P Bᵀ; B 0] for B in CSR format, and the upper triangle of K made quasi-definite."""
    (k, n), every = B.shape, np.arange(sum(B.shape))
    in_P, in_B = np.repeat(every[:n], np.diff(P.indptr)), np.repeat(every[n:], np.diff(B.indptr))
    rows = np.concatenate([P.indices, B.indices, in_B, every])
    columns = np.concatenate([in_P, in_B, B.indices, every])
    entries = np.concatenate([P.data, B.data, B.data, np.zeros(n + k)])
    K = sparse.csc_array((entries, (rows, columns)), (n + k, n + k))
    upper = K.indices <= np.repeat(every, np.diff(K.indptr))
    entries, ends = K.data[upper], np.append(0, np.cumsum(upper))[K.indptr]
    entries[ends[1:] - 1] += np.where(every < n, SHIFT, -SHIFT)  # each column ends on the diagonal
    return K, sparse.csc_array((entries, K.indices[upper], ends), K.shape)


def _solve(P: Matrix, B: Matrix, right: Array, start: Array) -> Array:
    """A solution of [P Bᵀ; B 0] v = right near ``start``, which need not be the only one.

    The shifted system's factor gives search directions, and each step minimises the residual over
    all the directions so far.
    """
    K, shifted = _system(P, B)
    try:
        factor = qdldl.Solver(shifted, upper=True)
    except RuntimeError:  # a zero pivot
        return start
    v, size = start, abs(K)
    for _ in range(3):
        # Each equation is weighed against its own terms, so that small ones are solved too.
        terms = size @ np.abs(v) + np.abs(right)
        weight = 1 / np.maximum(terms, 1e-6 * terms.mean() + 1e-100)
        residual = weight * (right - K @ v)
        if np.abs(residual).max() <= 8 * EPS:
            break
        goal = max(EPS * np.sqrt(len(v)) / 4, 1e-12 * np.linalg.norm(residual))
        tried: list[tuple[Array, Array]] = []
        for _ in range(12):
            direction = factor.solve(residual / weight)
            effect = weight * (K @ direction)
            for earlier, its_effect in tried:
                overlap = effect @ its_effect
                direction, effect = direction - overlap * earlier, effect - overlap * its_effect
            length = np.linalg.norm(effect)
            if not length > 1e-7 * np.linalg.norm(residual):
                return v + direction if length < np.inf else v  # no solution: this way is open
            tried.append((direction / length, effect / length))
            step = residual @ effect / length**2
            v, residual = v + step * direction, residual - step * effect
            if np.linalg.norm(residual) <= goal:
                break
    return v


def _cleaned(x: Array, rows: Matrix, right: Array) -> Array:
    """x with each variable that an active row fixes put exactly there."""
    x, single = _rounded(x), np.flatnonzero(np.diff(rows.indptr) == 1)
    at = rows.indptr[single]
    x[rows.indices[at]] = right[single] / rows.data[at]
    return x + 0.0


def _rounded(v: Array) -> Array:
    """v with zeros where it is below the rounding of its other entries."""
    size = np.abs(v)
    return np.where(size > max(EPS * size.sum() / max(len(v), 1), 1e-22), v, 0.0)
