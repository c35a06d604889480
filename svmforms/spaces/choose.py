"""Choosing how to hold the training points, and refusing a kernel that is not one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from svmforms.arrays import EPS, Array, Matrix, eigenvalue_rounding, offsets, shifted, take
from svmforms.errors import IndefiniteKernelError
from svmforms.kernels import Kernel
from svmforms.kernels.base import LARGEST_GRAM, require_gram_fits
from svmforms.runtime.threads import blas_threads
from svmforms.spaces.base import Space
from svmforms.spaces.factor import PANEL, cholesky
from svmforms.spaces.features import FeatureSpace
from svmforms.spaces.gram import GramSpace, KernelSpace
from svmforms.spaces.repeats import with_repeats
from svmforms.spaces.storage import Use

FEW_FEATURES = 128  # up to here, features are quicker than kernel values
MOST_FEATURES, MOST_ENTRIES = 20_000, 50_000_000  # what may be formed for accuracy's sake
LARGE_KERNEL_VALUE = 1e4  # beyond this, a Gram matrix has rounded away digits that matter
SINGLE = float(np.finfo(np.float32).eps)
EXACT_EIGENVALUE = 3000  # points up to which a refusal gives the very least eigenvalue


def feature_space(kernel: Kernel, X: Matrix, weights: Array) -> Space:
    """The rows of X that have a positive weight, in the feature space of ``kernel``."""
    kernel = kernel.fit(X, weights)
    rows = np.flatnonzero(weights)
    points = X if len(rows) == X.shape[0] else take(X, rows)
    with np.errstate(over="ignore", invalid="ignore"):
        if _prefers_features(kernel, points):
            features = kernel.features(points)
            if features is not points:
                _require_finite(kernel, features.data if sparse.issparse(features) else features)
            origin = offsets(features)
            return FeatureSpace(kernel, shifted(features, origin), origin)
        pairing = kernel.pairing(X, rows)
        if kernel.semidefinite:
            space = KernelSpace(kernel, pairing, pairing.prepare(points), kernel.diagonal(points))
            _require_finite(kernel, space.diagonal)
            return (with_repeats(space, points) if space.N > Use.ANY else space).held_for(Use.ANY)
        advice = "Use a built-in kernel, a FeatureMap or fewer rows."
        require_gram_fits(len(rows), LARGEST_GRAM, f"Testing {kernel!r} for convexity", advice)
        space = KernelSpace(kernel, pairing, pairing.prepare(points), np.ones(len(rows))).stored()
    _require_finite(kernel, space.K)
    size = max(space.K.max(), -space.K.min())
    space = _semidefinite(space, size)
    if space.diagonal.min() < 0 or 2 * space.diagonal.max() < size:
        # Only the centred matrix is semidefinite, so the diagonal does not give the entries' size.
        space.diagonal = np.full(space.N, size)
    return space


def _prefers_features(kernel: Kernel, X: Matrix) -> bool:
    dimension = kernel.dimension(X.shape[1])
    if kernel.explicit or dimension <= FEW_FEATURES:
        return True
    affordable = dimension <= MOST_FEATURES and dimension * X.shape[0] <= MOST_ENTRIES
    if not (affordable and kernel.diagonal(X).max() > LARGE_KERNEL_VALUE):
        return False
    return X.shape[0] > min(Use.ANY, dimension) or not _well_conditioned(kernel.matrix(X, X))


def _well_conditioned(K: Array) -> bool:
    """Whether every point stands well clear of the span of the others."""
    factor, failed = linalg.lapack.dpotrf(K)
    return not failed and bool((factor.diagonal() ** 2 > 1e-3 * K.diagonal()).all())


def _require_finite(kernel: Kernel, values: Array) -> None:
    if not max(values.max(initial=0), -values.min(initial=0)) < 1e150:
        raise ValueError(
            f"{kernel!r} overflows or gives NaN on these data. Standardise the features, "
            f"or choose smaller kernel parameters."
        )


def _semidefinite(space: GramSpace, size: float) -> GramSpace:
    """Test the centred Gram matrix, at a tolerance relative to the rounding of its entries.

    If they have only float32's digits, the least ridge that makes up for that is added.
    """
    K, N, tiles = space.K, space.N, [slice(at, at + 256) for at in range(0, space.N, 256)]
    single = (
        all((K[tile] == K[tile].astype(np.float32)).all() for tile in tiles)
        if size < 1e38
        else False
    )
    skew = max(np.abs(K[tile] - K[:, tile].T).max() for tile in tiles)
    if skew > size * (16 * SINGLE if single else 1e3 * EPS):
        raise ValueError(
            f"The Gram matrix of {space.kernel!r} is not symmetric, so it is not a kernel's. "
            f"If rounding is the cause, compute it in float64 or wrap the kernel in Clipped."
        )
    for tile in tiles if skew else ():
        K[tile] = (K[tile] + K[:, tile].T) / 2
        K[:, tile] = K[tile].T
    if not (failed_at := _fails_at(space, eigenvalue_rounding(N, size))):
        return space
    for jitter in SINGLE * size * np.geomspace(np.sqrt(N), 4 * N, 4) if single else ():
        if not (failed_at := _fails_at(space, jitter)):
            K[np.diag_indices(N)] += jitter
            return GramSpace(space.kernel, replace(space.pairing, jitter=float(jitter)), K)
    # The rows up to the failure show it already, and all the rows could only show it more.
    rows = max(failed_at, min(N, EXACT_EIGENVALUE))
    by_column, by_row = (part[:rows] for part in space.centring())
    with blas_threads():
        least = linalg.eigvalsh(K[:rows, :rows] - by_column - by_row, subset_by_index=(0, 0))
    least = float(least[0])
    raise IndefiniteKernelError(
        f"{space.kernel!r} is indefinite on these data: its centred Gram matrix has the eigenvalue "
        f"{least:.4g}{' or a lower one' * (rows < N)}, "
        f"so the problem is not convex. Use Clipped({space.kernel!r}), which drops "
        f"the negative eigenvalues.",
        least,
    )


def _fails_at(space: GramSpace, ridge: float) -> int:
    """The row at which the centred matrix with this ridge shows itself indefinite, or else 0."""
    K, tiles = space.K, [slice(at, at + PANEL) for at in range(0, space.N, PANEL)]
    (by_column, by_row), blocks = space.centring(), [K[tile, tile].copy() for tile in tiles]
    # The factor takes the lower triangle's place, which the upper one then restores.
    for tile in tiles:
        K[tile, : tile.stop] -= by_column[: tile.stop] + by_row[tile]
    K[np.diag_indices(space.N)] += ridge
    failed_at = cholesky(K.T)[1]
    for tile, block in zip(tiles, blocks, strict=True):
        K[tile, : tile.start], K[tile, tile] = K[: tile.start, tile].T, block
    return failed_at
