"""Cholesky's factor of a matrix so large that the clock must be read on the way."""

from __future__ import annotations

from functools import partial

from scipy.linalg import blas, lapack

from svmforms.arrays import Array
from svmforms.runtime.threads import blas_threads, spread

THREADED = 600  # rows of a matrix that is worth BLAS's threads
AT_ONCE = 4500  # rows that LAPACK, which can't be interrupted, factors in half a second
PANEL = 512


def cholesky(H: Array) -> tuple[Array, int]:
    """U with UᵀU = H, and the row at which H shows itself indefinite, or else 0.

    H is in Fortran order. Only its upper triangle is read, and U takes the place of that.
    """
    if len(H) <= AT_ONCE:
        with blas_threads(len(H) > THREADED):
            return lapack.dpotrf(H, clean=False, overwrite_a=True)
    L = H.T
    for start in range(0, len(L), PANEL):
        known, panel = L[start:, :start], L[start:, start : start + PANEL]
        spread(partial(_subtract, panel, known), len(panel), PANEL)
        top, failed = lapack.dpotrf(panel[:PANEL].T, clean=False)
        if failed:
            return H, start + failed
        with blas_threads():
            panel[:PANEL], panel[PANEL:] = top.T, blas.dtrsm(1.0, top, panel[PANEL:].T, trans_a=1).T
    return H, 0


def _subtract(panel: Array, known: Array, rows: slice) -> None:
    panel[rows] -= known[rows] @ known[:PANEL].T
