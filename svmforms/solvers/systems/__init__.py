"""The linear system behind every second-order step: Newton's, the interior point's, the polish's.

For chosen rows with features X, group indicators G and a ridge d ≥ 0, find (dβ, dw, db) with

    X dw + G db + d∘dβ = residual        the rows' margins
    dw − Xᵀdβ          = drift           w = v
    Gᵀdβ               = shortfall       the groups' sums

Every group must have a row. Rows that depend on the others keep dβ = 0.
"""

from __future__ import annotations

from svmforms.arrays import Array
from svmforms.problems import BoxQP
from svmforms.solvers.policy import LARGEST_FACTOR, LARGEST_QR, QUICK_FACTOR
from svmforms.solvers.systems.base import System
from svmforms.solvers.systems.direct import GramSystem, OrthogonalSystem
from svmforms.solvers.systems.iterative import IterativeSystem
from svmforms.solvers.systems.normal import NormalSystem, PairedSystem
from svmforms.spaces import FeatureSpace


def factorise(qp: BoxQP, rows: Array, ridge: Array, rtol: float = 1e-6) -> System:
    """The quickest way of solving the system that is accurate, to ``rtol`` at least."""
    space, ridged = qp.space, ridge.all()
    if ridged and len(rows) == len(qp) and qp.paired and len(qp.sums) < 2:
        return PairedSystem(qp, ridge, factorise)
    if not isinstance(space, FeatureSpace):
        easy = qp.smooth and (space.diagonal[qp.points(rows)] / ridge).sum() < 10 * len(rows)
        if len(rows) > (2 * QUICK_FACTOR if easy else LARGEST_FACTOR):
            return IterativeSystem(qp, rows, ridge, rtol)
        return GramSystem(qp, rows, ridge)
    narrow = space.size <= (LARGEST_FACTOR // 6 if space.sparse else LARGEST_FACTOR)
    if narrow and len(rows) > space.size + 1 and ridged:
        return NormalSystem(qp, rows, ridge)
    entries = len(rows) * (space.size + (len(rows) if ridge.any() else 0))
    if entries <= LARGEST_QR and len(rows) > 2 * space.size:
        return OrthogonalSystem(qp, rows, ridge)
    if len(rows) > (QUICK_FACTOR if space.sparse and not narrow else LARGEST_FACTOR):
        return IterativeSystem(qp, rows, ridge, rtol)
    system = GramSystem(qp, rows, ridge)
    # Inner products cannot tell dependent rows from rows that differ only in small columns.
    if system.doubtful and entries <= LARGEST_QR and space.uneven:
        return OrthogonalSystem(qp, rows, ridge)
    return system
