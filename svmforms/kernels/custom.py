"""Kernels that the user supplies, and those that are made from the training data's values."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg, sparse

from svmforms.arrays import EPS, Array, Matrix, dense, take
from svmforms.kernels.base import Kernel, Mapped, Pairing, require_gram_fits

LARGEST_CLIPPED = 10_000  # its eigendecomposition holds three such matrices
LARGEST_COLUMNS = 5000  # as many dense features as rows


def as_kernel(kernel: Any) -> Kernel:
    """A Kernel as it is, a function of (A, B) as a kernel, or a function of X as a feature map."""
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type) or not callable(kernel):
        raise TypeError(
            f"kernel must be a kernel such as RBF(gamma=0.5), Polynomial(2) or Precomputed(), "
            f"or a function, but it is {kernel!r}."
        )
    if isinstance(kernel, np.ufunc):
        return FeatureMap(kernel) if kernel.nin == 1 else Function(kernel)
    try:
        signature = inspect.signature(kernel)
        second = list(signature.bind(None, None).arguments)[-1]
    except TypeError:
        return FeatureMap(kernel)
    # B=None is scikit-learn's way to say B = A. Any other default belongs to an option.
    default = signature.parameters[second].default
    return Function(kernel) if default is None or default is signature.empty else FeatureMap(kernel)


@dataclass(frozen=True)
class Function(Kernel):
    """``function(A, B)``, which returns the matrix of K between the rows of A and of B.

    If the points are strings or other objects, A and B are lists of them.
    """

    function: Callable[[Any, Any], Any]

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        # A function of two single points may well run on square tiles, and return nonsense.
        first = np.zeros(X.shape[1] + 1, dtype=int)[:7]
        try:
            self.matrix(take(X, first), take(X, np.r_[first, 0, 0]))
        except (ValueError, TypeError, AttributeError) as error:
            kind = "lists of points, since X is not numbers" if X.dtype == object else "matrices"
            raise ValueError(
                f"A kernel function takes two {kind}, A and B, and returns the len(A) × len(B) "
                f"matrix of K, such as (A @ B.T + 1) ** 2. If this is a feature map, pass "
                f"FeatureMap(h). As a kernel it failed: {error}"
            ) from error
        return self

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        K = np.array(dense(self.function(_as_given(A), _as_given(B))), dtype=float)
        if K.shape != (A.shape[0], B.shape[0]):
            raise ValueError(f"it gave the shape {K.shape} for {A.shape[0]} × {B.shape[0]} points.")
        return K

    @property
    def semidefinite(self) -> bool:
        return False

    @property
    def takes_objects(self) -> bool:
        return True


def _as_given(X: Matrix) -> Any:
    return X[:, 0].tolist() if X.dtype == object else X


@dataclass(frozen=True)
class FeatureMap(Mapped):
    """K(x, z) = h(x)·h(z), where ``h(X)`` returns one row of features for each row of X."""

    h: Callable[[Any], Any]

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        # A function of one point may well run on a matrix, and mix its rows.
        try:
            together, alone = (dense(self.features(part))[-1] for part in (X[:7], X[:7][-1:]))
            rounding = 1e-5 * np.abs(together).max(initial=0)
            if together.shape != alone.shape or (np.abs(together - alone) > rounding).any():
                raise ValueError("a row's features depend on the other rows.")
        except (ValueError, TypeError, IndexError) as error:
            raise ValueError(
                f"A feature map takes the matrix X, and returns one row of features for each row, "
                f"from that row alone. If h is written for one point at a time, pass "
                f"lambda X: np.apply_along_axis(h, 1, X). This one failed: {error}"
            ) from error
        return self

    def features(self, X: Matrix) -> Matrix:
        H = self.h(_as_given(X))
        H = sparse.csr_array(H, dtype=float) if sparse.issparse(H) else np.asarray(H, dtype=float)
        if H.shape[:1] != X.shape[:1] or H.ndim > 2:
            raise ValueError(f"h gave the shape {H.shape} for {X.shape[0]} rows.")
        return H[:, None] if H.ndim == 1 else H

    @property
    def explicit(self) -> bool:
        return True

    @property
    def takes_objects(self) -> bool:
        return True


@dataclass(frozen=True)
class Precomputed(Kernel):
    """X is the N × N Gram matrix in training, and K(new points, training rows) in prediction."""

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        if X.shape[0] != X.shape[1]:
            raise ValueError(
                f"With Precomputed, X must be the square Gram matrix of the training rows, "
                f"but its shape is {X.shape}."
            )
        return self

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        return dense(A).copy()

    def pairing(self, X: Matrix, rows: Array) -> Pairing:
        return Pairing(_columns, rows)

    @property
    def semidefinite(self) -> bool:
        return False

    @property
    def precomputed(self) -> bool:
        return True


def _columns(A: Matrix, columns: Array) -> Array:
    return dense(A).take(columns, axis=1)


@dataclass(frozen=True)
class _OnTrainingRows(Kernel):
    """Features that are made from a kernel's values against the training rows."""

    kernel: Kernel

    def __post_init__(self) -> None:
        object.__setattr__(self, "kernel", as_kernel(self.kernel))

    def matrix(self, A: Matrix, B: Matrix) -> Array:
        return self(A, B)

    @property
    def precomputed(self) -> bool:
        return self.kernel.precomputed

    @property
    def takes_objects(self) -> bool:
        return self.kernel.takes_objects


class Columns(_OnTrainingRows):
    """The features φ(x) = (K(x₁, x), …, K(x_N, x)), so that f(x) = Σ wᵢ K(xᵢ, x) + b.

    That makes the kernel's coefficients the variables ``f.w``, with one for each row of positive
    weight. ``SparseSVC(kernel=Columns(RBF()))`` is the LP-SVM. The rows are those of each solve,
    so a fold never sees its test rows. K need not be positive semidefinite.
    """

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        rows = np.flatnonzero(weights)
        require_gram_fits(len(rows), LARGEST_COLUMNS, "Columns", "Use a sample of the rows.")
        return _Projected(self, self.kernel.fit(X, weights).pairing(X, rows), None)

    @property
    def explicit(self) -> bool:
        return True


class Clipped(_OnTrainingRows):
    """The nearest valid kernel on the training data: K = UΛUᵀ becomes UΛ₊Uᵀ.

    A new point gets the features Λ₊^(−½) Uᵀ k(x), which for a training point are its own.
    """

    def fit(self, X: Matrix, weights: Array) -> Kernel:
        rows = np.flatnonzero(weights)
        require_gram_fits(len(rows), LARGEST_CLIPPED, "Clipped", "Use a sample of the rows.")
        pairing = self.kernel.fit(X, weights).pairing(X, rows)
        K = pairing.evaluate(pairing.prepare(take(X, rows)), pairing.fixed)
        # Weighting both sides gives the spectrum that repeated rows would have.
        root = np.sqrt(weights[rows])[:, None]
        eigenvalues, U = linalg.eigh(root * (K + K.T) / 2 * root.T, driver="evd")
        kept = eigenvalues > 1e3 * EPS * np.abs(eigenvalues).max()
        projection = root * U[:, kept] / np.sqrt(eigenvalues[kept])
        return _Projected(self, pairing, projection if kept.any() else 0 * root)


@dataclass(frozen=True, eq=False)
class _Projected(Mapped):
    source: Kernel
    against: Pairing = field(repr=False)
    projection: Array | None = field(repr=False)

    def dimension(self, n: int) -> float:
        return 0  # the features are its only cheap form, so they are always preferred

    def features(self, X: Matrix) -> Matrix:
        K = self.against.evaluate(self.against.prepare(X), self.against.fixed)
        return K if self.projection is None else K @ self.projection

    @property
    def explicit(self) -> bool:
        return self.source.explicit

    def __repr__(self) -> str:
        return repr(self.source)
