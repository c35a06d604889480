"""What a statement does with b: its sign, and the shifts that change nothing."""

from __future__ import annotations

import numpy as np
from scipy import linalg, sparse

from svmforms.arrays import Array, Matrix, dense, entry_rows
from svmforms.problems.elimination import Elimination
from svmforms.statement.admission import Statement
from svmforms.statement.standard_form import StandardForm

CANCELLED = 1e-11  # of a sum's terms: what rounding can leave of a coefficient that is zero
FEW_ROWS = 500
MOST_SCALARS = 100  # besides the intercepts, among which a shift is sought that changes nothing


def require_own_sign(standard: StandardForm, statement: Statement) -> None:
    """Raise if Xw, written out, comes with another multiple of b than f's."""
    A, f = standard.program.A, statement.functions[0]
    of_f, of_b = np.zeros((2, A.shape[1]))
    of_f[: f.variable.size], of_b[standard.span(f.b.name())] = 1, 1
    along, own, size = A @ of_f, A @ of_b, CANCELLED * (abs(A) @ (of_f + of_b))
    if ((np.abs(along) > size) & (np.abs(own) > size) & (np.abs(own + along) > size)).any():
        raise ValueError(
            f"{statement.owner}.state_primal gives b another sign or size than f has, so f would "
            f"not predict what was trained. Write f.values, which is X @ f.w + f.b."
        )


def pins(elimination: Elimination, standard: StandardForm, statement: Statement) -> Array | None:
    """Equations that set to zero each combination of the intercepts that changes nothing.

    That is a b which the statement never uses, or which cancels, as in a difference of two values.
    Left open, it would take any value, or run off to gain from a remainder of rounding.
    """
    saddle, N = elimination.saddle, statement.training.data.N
    levels = np.concatenate([standard.span(f.b.name()) for f in statement.functions])
    k, others = len(levels), len(saddle.q) - standard.unknowns
    others *= others <= MOST_SCALARS
    # Raising an intercept raises all its function's values. Any other shared scalar moves alone.
    group = np.full(len(saddle.q), k + others)
    group[: standard.values], group[levels] = np.repeat(np.arange(k), N), np.arange(k)
    group[standard.unknowns :][:others] = k + np.arange(others)
    # Nearly always a few of the rows show that nothing is open.
    step = len(saddle.t) // FEW_ROWS
    for R in [saddle.R[::step], saddle.R] if step > 8 else [saddle.R]:
        open_ = _unfelt([_moved(M, group, k + others) for M in (R, saddle.P)], saddle.q, group)
        if not open_.size:
            return None
    if not np.abs(open_[:k]).max(initial=0) > 1e-6:
        return None
    basis = linalg.orth(open_[:k], 1e-6)
    projector = basis @ basis.T
    rows = projector[linalg.qr(projector, mode="r", pivoting=True)[1][: basis.shape[1]]]
    return np.round(rows / np.abs(rows).max(axis=1, keepdims=True), 12)


def _unfelt(moves: list[Matrix], q: Array, group: Array) -> Array:
    """A basis of the shifts that change neither these rows nor the objective's linear term."""
    count, priced = moves[0].shape[1], q.nonzero()[0]
    change, size = (
        np.bincount(group[priced], v, count + 1)[:count] for v in (q[priced], abs(q[priced]))
    )
    moves = [*moves, change[None] / (size.sum() or 1.0)]
    values, vectors = np.linalg.eigh(sum(dense(M.T @ M) for M in moves))
    found = vectors[:, values <= 1e-13 * max(values[-1], 1)]
    felt = np.max([np.abs(M @ found).max(axis=0, initial=0) for M in moves], axis=0)
    return found[:, felt < CANCELLED]


def _moved(M: Matrix, group: Array, count: int) -> Matrix:
    """How each row changes as each of ``count`` groups of variables rises, against its terms."""
    at = (group[M.indices] < count).nonzero()[0]
    if not len(at):
        return np.zeros((0, count))
    rows, columns, entries = entry_rows(M)[at], group[M.indices[at]], M.data[at]
    entries = entries / np.bincount(rows, np.abs(entries))[rows]
    if count > 8:
        return sparse.csr_array((entries, (rows, columns)), (M.shape[0], count))
    return np.bincount(rows * count + columns, entries, M.shape[0] * count).reshape(-1, count)
