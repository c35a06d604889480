"""How far two classes overlap in feature space: B_min = min Σ weights (1 − y f)₊.

Its dual is the greatest Σα with Σ αyφ(x) = 0, Σ αy = 0 and 0 ≤ α ≤ weights, and any such α that
is not zero gives a point in both classes' convex hulls.
"""

from __future__ import annotations

import numpy as np
from scipy import linalg, sparse

from svmforms.arrays import Array, dense, shifted
from svmforms.data import Data
from svmforms.data.copies import Copies, row_ids
from svmforms.kernels import Linear
from svmforms.kernels.base import require_gram_fits
from svmforms.problems import SparseLP
from svmforms.problems.margin import margins
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.simplex.vertex import guess, vertex
from svmforms.spaces import FeatureSpace, KernelSpace, Space

LARGEST_FACTOR, LARGEST_RANK = 6000, 1000


def overlap(data: Data, space: Space, intercept: bool = True) -> Array:
    """The optimal α, whose sum is B_min. It is all zeros exactly when the classes are separable."""
    if space.kernel.universal:
        return _shared_points(data)
    copies = Copies.among(data)
    if len(copies.first) < data.N:  # repeated rows make the program degenerate, and slow
        return copies.shared(overlap(copies.merged(data), space.restrict(copies.first), intercept))
    if isinstance(space, KernelSpace):
        advice = "Use a sample of the rows."
        require_gram_fits(space.N, LARGEST_FACTOR, "Measuring the classes' overlap", advice)
        # Equal points must get equal features, which rounding in the factor would not give them.
        _, distinct, ids = np.unique(row_ids(data.X), return_index=True, return_inverse=True)
        space = space.restrict(distinct).stored().factor(intercept, 4 * space.N).restrict(ids)
        if space.size >= data.N - intercept and len(distinct) == data.N and space.X.any():
            return np.zeros(data.N)
        if space.size > LARGEST_RANK:
            raise ValueError(
                f"Measuring the classes' overlap needs a linear program in this kernel's "
                f"{space.size:,} independent features, which is too large: the limit is "
                f"{LARGEST_RANK:,}. {advice}"
            )
    assert isinstance(space, FeatureSpace)
    if not intercept:  # Σ αyφ(x) = 0 says that the points yφ(x) overlap the origin
        X = sparse.csr_array(shifted(space.X, -space.origin)) * data.y[:, None]
        X = sparse.vstack([X, sparse.csr_array((1, space.size))], "csr")
        X, y = X if space.sparse else X.toarray(), np.append(np.ones(data.N), -1)
        weights = np.append(data.weights, data.total_weight)
        folded = FeatureSpace(Linear(), X, np.zeros(space.size))
        return overlap(Data(X, y, weights), folded)[:-1]
    if data.N * space.size <= 5e6:
        basis = _orthonormal(dense(space.X), space.shares[:, None])
        if basis.shape[1] >= data.N - 1 and basis.any():  # the points are affinely independent
            return np.zeros(data.N)
        space = FeatureSpace(space.kernel, basis, np.zeros(basis.shape[1]))
    qp = margins(data, upper=data.weights).on(space)
    lp = SparseLP(qp.space, None, qp.t, qp.lo, qp.hi, qp.d, qp.group, qp.sums, qp.pull, 0.0)
    monitor = Monitor()
    alpha = np.abs(vertex(lp, guess(lp, None, monitor), monitor)[0])
    # A non-zero optimum has a multiplier at its cap, since it could be scaled up otherwise.
    return alpha if (alpha > data.weights / 2).any() else np.zeros(data.N)


def _orthonormal(X: Array, shares: Array) -> Array:
    """Uncorrelated features with the same span, which keep the simplex method accurate.

    A huge row counts only by its share, or it would leave nothing of its columns' other entries.
    """
    X = X - X[shares.argmax()]
    X = (X - np.average(X, 0, shares[:, 0] ** 2)) * shares
    X /= np.linalg.norm(X, axis=0) + 1e-300
    Q, R, _ = linalg.qr(X, mode="economic", pivoting=True)
    rank = np.count_nonzero(np.abs(R.diagonal()) > 1e-12)
    return Q[:, :rank] * np.sqrt(len(X)) / shares if rank else np.zeros((len(X), 1))


def _shared_points(data: Data) -> Array:
    """With a universal kernel, only equal points with opposite labels overlap."""
    ids = row_ids(data.X)
    positive, negative = (np.bincount(ids, data.weights * (data.y == s))[ids] for s in (1, -1))
    return data.weights * np.minimum(positive, negative) / np.where(data.y > 0, positive, negative)
