"""Data made ready to solve on, which many solves can share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse

from svmforms.arrays import (
    Array,
    Matrix,
    as_objects,
    dense,
    eigenvalue_rounding,
    frozen,
    holds_objects,
    shifted,
)
from svmforms.data import Data, read_matrix
from svmforms.data.copies import row_ids
from svmforms.data.dataset import KEPT_ENTRIES
from svmforms.errors import IndefiniteKernelError
from svmforms.kernels import Linear, as_kernel
from svmforms.kernels.base import require_gram_fits
from svmforms.spaces import FeatureSpace, GramSpace, KernelSpace, Space, feature_space
from svmforms.spaces.factor import cholesky
from svmforms.statement.function import DecisionFunction, Gram

LARGEST_FACTORED = 5000  # points of a kernel: a general solver holds 200 bytes for each entry of K


def require_factored(N: int) -> None:
    """Raise if a kernel on so many points can't go through cvxpy."""
    advice = (
        "svmforms' own solvers need no such matrix for a dual over a box, which every "
        "built-in has. Leave out side and solver to use them."
    )
    require_gram_fits(N, LARGEST_FACTORED, "This route", advice)


@dataclass(frozen=True, eq=False)
class Training:
    """The data as it was ``given``, and its rows of positive weight in feature ``space``."""

    given: Data
    space: Space

    @classmethod
    def of(cls, given: Data, kernel: Any) -> Training:
        """Fit the kernel, and test it."""
        return cls(given, feature_space(as_kernel(kernel), given.X, given.weights))

    @cached_property
    def rows(self) -> Array:
        """The rows that have a positive weight."""
        return np.flatnonzero(self.given.weights)

    @cached_property
    def data(self) -> Data:
        """Those rows alone, which is what a statement sees."""
        return self.given if len(self.rows) == self.given.N else self.given.subset(self.rows)

    @property
    def labelled(self) -> Training:
        """The training without any points of ``f.at``."""
        return self

    def own(self, values: Any) -> Any:
        """Values for each point of ``space``, without those of any points of ``f.at``."""
        return values

    def read_points(self, points: Any) -> Matrix:
        """The argument of ``f.at``, checked."""
        if self.space.kernel.precomputed:
            raise ValueError(
                "f.at needs K between the new points too, which Precomputed does not have. Pass "
                "the kernel as a function, which may take any objects."
            )
        try:
            return self.given.queries(points, self.given.n)
        except ValueError as error:
            error.add_note("This is about the points that the statement passes to f.at.")
            raise

    def place(self, points: Matrix) -> slice | None:
        """Where ``space`` holds these points of ``f.at``, if it does."""
        return None

    def with_points(self, sets: Sequence[Matrix]) -> WithPoints:
        """The rows of positive weight, and then these sets of points."""
        data = self.data
        distinct: list[Matrix] = []
        for points in sets:
            distinct += [] if any(_same(points, other) for other in distinct) else [points]
        # A function on other features has no use for these points, and repeats a row of its own.
        alike = [
            P if (P.shape[1], P.dtype) == (data.n, data.X.dtype) else data.X[[0] * P.shape[0]]
            for P in distinct
        ]
        if sparse.issparse(data.X):
            X = sparse.vstack([data.X, *map(sparse.csr_array, alike)], "csr")
        else:
            X = np.vstack([data.X, *map(dense, alike)])
        rows = np.append(np.arange(data.N), np.zeros(X.shape[0] - data.N, np.intp))
        weights = np.append(data.weights, np.ones(X.shape[0] - data.N))
        given = replace(data, X=X, y=data.y[rows], weights=weights, index=None)
        space = feature_space(self.space.kernel, X, weights)  # its defaults are the rows' alone
        return WithPoints(given, space, self, tuple(distinct))

    def expand(self, values: Array) -> Array:
        """Values along the last axis for the rows of ``data``, with zeros for the other rows."""
        if self.data is self.given:
            return values
        whole = np.zeros((*values.shape[:-1], self.given.N), dtype=values.dtype)
        whole[..., self.rows] = values
        return whole

    @cached_property
    def kept(self) -> Data:
        """What a ``Solution`` keeps of the data, safe from the caller's later changes."""
        X = self.given.X
        if X.size > KEPT_ENTRIES:
            return replace(self.given, X=None)
        return replace(self.given, X=X.copy() if sparse.issparse(X) else frozen(X.copy()))

    @cached_property
    def remembered(self) -> dict[str, Any]:
        """What has been worked out from these data alone, for the solves that share them."""
        return {}

    @cached_property
    def _stored(self) -> GramSpace:
        assert isinstance(self.space, KernelSpace)
        require_factored(self.space.N)
        return self.space.stored()

    def features(self, centred: bool) -> FeatureSpace:
        """Explicit features: the space's own, or a factor of its Gram matrix.

        ``centred`` allows them to be moved, which changes nothing if the intercept is free.
        """
        if isinstance(self.space, FeatureSpace):
            return self.space
        centred = centred or not self.has_origin
        if centred not in self._factors:
            self._factors[centred] = self._stored.factor(centred)
        return self._factors[centred]

    @property
    def inner_products(self) -> Array | None:
        """The Gram matrix of ``features(centred=False)``, if they were made from it."""
        return self._stored.K if not self.space.explicit and self.has_origin else None

    @cached_property
    def _factors(self) -> dict[bool, FeatureSpace]:
        return {}

    @cached_property
    def has_origin(self) -> bool:
        """Whether K itself is positive semidefinite, and not only once it is centred."""
        if self.space.kernel.semidefinite:
            return True
        K = self.space.gram()
        K[np.diag_indices(len(K))] += eigenvalue_rounding(len(K), max(K.max(), -K.min()))
        return cholesky(K.T)[1] == 0

    def require_origin(self, owner: str) -> None:
        """Raise unless b has a meaning of its own, as it has not if only centred K is valid."""
        if not self.has_origin:
            least = float(linalg.eigvalsh(self.space.gram(), subset_by_index=(0, 0))[0])
            raise IndefiniteKernelError(
                f"{owner} puts a price or a constraint on b, so it needs K itself to be positive "
                f"semidefinite, but {self.space.kernel!r} gives it the eigenvalue {least:.4g}. "
                f"Choose another kernel.",
                least,
            )

    def require_extras_read(self, owner: str) -> None:
        """Raise if the statement left an extra array unread, since its name is likely a typo."""
        if unread := self.data.extra.unread & self.given.extra.unread:
            raise TypeError(
                f"{sorted(unread)} is not an option of solve, and {owner} reads no extra array of "
                f"that name. Parameters such as C and kernel belong to the formulation."
            )

    def beside(self, X: Any, kernel: Any) -> Training:
        """The same samples with other features, another kernel, or both."""
        if X is None:
            return self if kernel is None else Training.of(self.given, kernel)
        kernel = as_kernel(kernel or Linear())
        objects = kernel.takes_objects and holds_objects(X)
        X = as_objects(X) if objects else read_matrix(X)
        if X.shape[0] != self.data.N:
            raise ValueError(f"Another function's X needs {self.data.N} rows, not {X.shape[0]}.")
        return Training.of(replace(self.data, X=X, columns=None, objects=objects), kernel)

    @property
    def columns(self) -> int | None:
        """How many columns f has, if it has one for each class or target."""
        given = self.given
        if given.task == "multiclass" and given.classes is not None:
            return len(given.classes)
        return given.y.shape[1] if given.y.ndim == 2 else None

    def matrix(self, centred: bool) -> Matrix:
        """The explicit features, with their offsets unless ``centred``."""
        space = self.features(centred)
        return space.X if centred else shifted(space.X, -space.origin)

    def decision_function(self, name: str = "") -> DecisionFunction:
        """f as the textbook has it."""
        features = self.matrix(centred=False)
        return DecisionFunction(
            self.own(features),
            self.labelled.data.y,
            columns=self.columns,
            name=name,
            beside=lambda name, X, kernel: self.beside(X, kernel).decision_function(name),
            locate=lambda points: features[self.place(self.read_points(points))],
        )

    def gram(self, centred: bool = False) -> Gram:
        """The inner products for a dual."""
        K = None
        if not self.space.explicit:
            moved = centred or not self.has_origin
            K = self._stored.centred() if moved else self._stored.K
            K = (K + K.T) / 2
        return Gram(lambda: self.matrix(centred), K)


@dataclass(frozen=True, eq=False)
class WithPoints(Training):
    """The rows of ``base``, and then the ``sets`` of points at which a statement asks for f.

    To the solvers these are rows like any other, so w may lean on them. The statement never sees
    their y or their weights, and a result leaves them out.
    """

    base: Training
    sets: tuple[Matrix, ...]

    @property
    def labelled(self) -> Training:
        return self.base

    def own(self, values: Any) -> Any:
        return values[: self.base.data.N]

    def place(self, points: Matrix) -> slice | None:
        start = self.base.data.N
        for known in self.sets:
            if _same(points, known):
                return slice(start, start + known.shape[0])
            start += known.shape[0]
        return None

    def beside(self, X: Any, kernel: Any) -> Training:
        other = self.base.beside(X, kernel)
        return self if other is self.base else other.with_points(self.sets)


def _same(A: Matrix, B: Matrix) -> bool:
    if (A.shape, A.dtype, type(A)) != (B.shape, B.dtype, type(B)):
        return False
    if A.dtype == object:
        first, second = np.split(row_ids(np.vstack([A, B])), 2)
        return np.array_equal(first, second)
    return not (A != B).sum()
