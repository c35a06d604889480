"""From nearly optimal to exact for a ``ConeProgram``: find the active face, and solve on it.

On a face the inequalities are equations Bs = 0, with z = Bᵀλ. For an LP or a QP the KKT conditions
are then one linear system. Any other cone adds curvature, and Newton steps.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import qdldl
from scipy import sparse

from svmforms.arrays import EPS, Array, Matrix
from svmforms.certificate.verdict import Verdict, judge
from svmforms.problems.cone_program import ConeProgram
from svmforms.runtime import clock
from svmforms.solvers.conic.boundaries import linearised

EXACT = 1e-12  # an error that no further work is spent on
SHIFT = 1e-7  # makes the system quasi-definite, so that it factorises without pivoting
NEWTON_STEPS = 6
LARGEST_MATRIX = 60  # order of a semidefinite cone, whose face has its fourth power of entries


def exact(verdict: Verdict) -> bool:
    """Whether more work could not improve the answer."""
    return verdict.proved and verdict.error <= EXACT


def polish(program: ConeProgram, rough: Verdict, rounds: int) -> Verdict:
    """The best of ``rough`` and the optima of up to ``rounds`` guesses at the active rows."""
    cones, best = program.cones, rough
    if max(cones.psd, default=0) > LARGEST_MATRIX:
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
    (m, n), found, spare = program.A.shape, start, np.zeros(len(program.cones.soc))
    A, P, q, b = _with_spares(program)
    for step in range(NEWTON_STEPS):
        B, lam, root = linearised(program, active, found, start)
        if program.cones.power:  # at such a cone's edge, a rough multiplier is slow to vanish
            lam = np.where(np.abs(lam) > 0.2 * np.abs(lam).mean(), lam, 0)
        x, rows, targets, hessian, slope = np.append(found.x, spare), B @ A, B @ b, P, q
        if curved := root is not None:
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


def _with_spares(program: ConeProgram) -> tuple[Matrix, Matrix, Array, Array]:
    """A, P, q and b, with each second-order cone's t as a further variable and a further row."""
    (m, n), spare = program.A.shape, len(program.cones.soc)
    A, P, t = program.A.tocsr(), program.P, np.zeros(spare)
    if spare:
        ends = np.concatenate([A.indptr, A.nnz + 1 + np.arange(spare)])
        parts = np.append(A.data, t + 1), np.append(A.indices, n + np.arange(spare)), ends
        A, P = sparse.csr_array(parts, (m + spare, n + spare)), P.copy()
        P.resize((n + spare, n + spare))
    return A, P, np.append(program.q, t), np.append(program.b, t)


class Rates(NamedTuple):
    """dx and dz on a face, another dx as good, and how far equations of this size are off."""

    x: Array
    z: Array
    other: Array
    off: float
    size: float


def rates(program: ConeProgram, at: Verdict, active: Array) -> Rates:
    """How the optimum ``at`` moves on its face, if the program's q and b are rates of change.

    That is the polish's own system, with the changes of q and b in the place of q and b.
    """
    (m, n), (A, P, q, b) = program.A.shape, _with_spares(program)
    B, _, root = linearised(program, active, at, at)
    root = sparse.csr_array((0, len(b))) if root is None else root
    rows, bend = B @ A, root @ A
    right = np.append(bend.T @ (root @ b) - q, B @ b)
    K, shifted = _system(sparse.csc_array(P + bend.T @ bend), rows)
    factor, size = qdldl.Solver(shifted, upper=True), np.abs(right).max(initial=0)
    starts = 0 * right, size * np.random.default_rng(0).normal(size=len(right))
    solved, other = (_refined(K, factor, right, v + factor.solve(right - K @ v)) for v in starts)
    z = solved[len(q) :] @ B + (bend @ solved[: len(q)] - root @ b) @ root
    return Rates(solved[:n], z[:m], other[:n], float(np.abs(K @ solved - right).max()), float(size))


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
    """A solution of [P Bᵀ; B 0] v = right near ``start``, which need not be the only one."""
    K, shifted = _system(P, B)
    try:
        return _refined(K, qdldl.Solver(shifted, upper=True), right, start)
    except RuntimeError:  # a zero pivot
        return start


def _refined(K: Matrix, factor: Any, right: Array, start: Array) -> Array:
    """The shifted system's factor gives search directions.

    Each step minimises the residual over all the directions so far.
    """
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
