"""What a statement is given to write with: f for a primal, and the Gram matrix for a dual."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, dense
from svmforms.data.copies import row_ids

FEWEST = 3  # dimensions of a kernel's w, so that a term in its coordinates shows


def _constant(X: Matrix, name: str) -> cp.Constant:
    # With a dense matrix, cvxpy's bound propagation meets 0·∞, and can conclude that a product is
    # zero. Solvers that use such bounds (HiGHS) then call w = 0 optimal.
    matrix = sparse.csc_array(X, copy=True)
    matrix.eliminate_zeros()
    return cp.Constant(matrix, name=name)


class DecisionFunction:
    """f(x) = w·φ(x) + b on the training points, as cvxpy expressions.

    With a kernel, ``features`` is a factor of the Gram matrix. With several classes or targets,
    w, b and the values have ``columns``, one for each. ``beside`` makes the functions of
    ``another``, whose variables carry their ``name``. ``locate`` gives other points' features.
    """

    def __init__(
        self,
        features: Matrix,
        y: Array,
        *,
        columns: int | None = None,
        name: str = "",
        beside: Callable[[str, Any, Any], DecisionFunction] | None = None,
        locate: Callable[[Any], Matrix] | None = None,
    ) -> None:
        self._features, self.y, self._locate = features, y, locate
        self.point_sets: list[Any] = []  # what ``at`` was called with
        self.columns = () if columns is None else (columns,)
        self.name, self.suffix, self._make = name, name and f"_{name}", beside
        self.requests: dict[str, tuple[Any, Any]] = {}  # the X and kernel of each further function
        self.w = cp.Variable((features.shape[1], *self.columns), name=f"w{self.suffix}")
        self.b = cp.Variable(self.columns, name=f"b{self.suffix}")

    @property
    def features(self) -> Matrix:
        """φ(xᵢ) in rows."""
        return self._features

    def another(self, name: str, X: Any = None, kernel: Any = None) -> DecisionFunction:
        """A further function of the same samples, with the variables ``w_<name>`` and ``b_<name>``.

        By default it has this one's features and kernel. On other features ``X``, such as an array
        from ``data.extra``, it is linear unless it is given a ``kernel``.
        """
        if not name or name in self.requests:
            raise ValueError(
                f"Each further function needs a name of its own, which {name!r} isn't."
            )
        self.requests[name] = X, kernel
        return self._beside(name, X, kernel)

    def _beside(self, name: str, X: Any, kernel: Any) -> DecisionFunction:
        if self._make is None:
            raise ValueError("Only the f that a formulation is given can make another function.")
        return self._make(name, X, kernel)

    @cached_property
    def values(self) -> cp.Expression:
        """f(xᵢ) for each point."""
        return _constant(self.features, f"X{self.suffix}") @ self.w + self._intercepts(len(self.y))

    def at(self, points: Any) -> cp.Expression:
        """f at other points than the rows of X, such as unlabelled ones, with any kernel.

        They have the columns of X. With a kernel they can be support vectors too.
        """
        if not any(points is known for known in self.point_sets):
            self.point_sets.append(points)
        return self._at(points, [points is known for known in self.point_sets].index(True))

    def _at(self, points: Any, number: int) -> cp.Expression:
        if self._locate is None:
            raise ValueError("Only the f that a formulation is given has values at other points.")
        features = self._locate(points)
        matrix = _constant(features, f"U{number + 1 if number else ''}{self.suffix}")
        return matrix @ self.w + self._intercepts(features.shape[0])

    def _intercepts(self, count: int) -> cp.Expression:
        return cp.outer(cp.Constant(np.ones(count)), self.b) if self.columns else self.b

    @cached_property
    def margins(self) -> cp.Expression:
        """yᵢ f(xᵢ) for each point. With several classes, its own class's f less each class's."""
        if self.columns and self.y.ndim == 1:
            own = self.values[np.arange(len(self.y)), self.y]
            return cp.outer(own, np.ones(self.columns)) - self.values
        return cp.multiply(cp.Constant(self.y, name="y"), self.values)

    @cached_property
    def norm2(self) -> cp.Expression:
        """‖w‖²."""
        return cp.sum_squares(self.w)

    @cached_property
    def norm(self) -> cp.Expression:
        """‖w‖."""
        return cp.norm(self.w, "fro" if self.columns else 2)


class FeaturesNeeded(Exception):
    """A statement asked for a kernel's features, which had not been computed."""


class LinkedFunction(DecisionFunction):
    """A function whose values are a ``variable``, which the caller ties to w and b.

    The multiplier of that tie is each point's pull on f, whatever form the statement takes. Unless
    it is ``explicit``, a kernel gets no ``space`` of features. Only the length of its w matters
    then, so w is given any dimension, or the one in ``sizes`` for its name.

    Points of ``at`` that the training does not hold yet are noted as ``lacking``.
    """

    def __init__(
        self, training: Any, explicit: bool, name: str = "", sizes: Mapping[str, int] | None = None
    ) -> None:
        self.training, self.explicit, self.sizes = training, explicit, sizes or {}
        self.made: list[LinkedFunction] = []
        self.lacking: list[Matrix] = []
        known = (explicit or training.space.explicit) and name not in self.sizes
        self.space = training.features(centred=False) if known else None
        size = (
            self.space.size if self.space else self.sizes.get(name, max(training.given.n, FEWEST))
        )
        y = training.labelled.data.y
        super().__init__(np.empty((0, size)), y, columns=training.columns, name=name)

    def _beside(self, name: str, X: Any, kernel: Any) -> DecisionFunction:
        training = self.training.beside(X, kernel)
        self.made.append(LinkedFunction(training, self.explicit, name, self.sizes))
        return self.made[-1]

    @property
    def family(self) -> list[LinkedFunction]:
        """This function, and all that were made from it."""
        return [self, *(f for other in self.made for f in other.family)]

    @cached_property
    def features(self) -> Matrix:
        if self.space is None:
            raise FeaturesNeeded
        return self.training.own(self.training.matrix(centred=False))

    @cached_property
    def variable(self) -> cp.Variable:
        """f at the rows, and then at any other points."""
        return cp.Variable((self.training.data.N, *self.columns), name=f"f{self.suffix}")

    @cached_property
    def values(self) -> cp.Expression:
        return self.training.own(self.variable)

    def _at(self, points: Any, number: int) -> cp.Expression:
        points = self.training.read_points(points)
        if (rows := self.training.place(points)) is not None:
            return self.variable[rows]
        self.lacking.append(points)
        return cp.Variable((points.shape[0], *self.columns))

    def written_out(self, C: Matrix) -> cp.Expression | None:
        """C @ w in terms of the values, if C is rows of the features, each times ±1."""
        if self.space is None or C.ndim != 2 or not self.space.kernel.explicit:
            return None
        X, product = self.features, self.values - self._intercepts(len(self.y))
        if C.shape == X.shape:
            for signs in [np.ones(len(self.y)), self.y, -self.y][: 3 if self.y.ndim == 1 else 1]:
                if not abs(X * signs[:, None] - C).max():
                    return cp.multiply(signs[:, None] if self.columns else signs, product)
        both = sparse.vstack([X, sparse.csr_array(C)], "csr") if sparse.issparse(X) else None
        own, asked = np.split(row_ids(np.r_[X, dense(C)] if both is None else both), [len(self.y)])
        if asked.max() > own.max() or (np.bincount(own)[asked] > 1).any():
            return None  # these are other points, or it is not clear which of several equal ones
        return product[np.unique(own, return_index=True)[1][asked]]


class Gram:
    """What a dual needs of v = Σ cᵢ φ(xᵢ), for coefficients c such as α∘y, as cvxpy expressions.

    If the primal uses ``f.at``, c has an entry for each of those points after those of the rows.
    It is given a way to get the features, and K if they are implicit.
    """

    def __init__(self, features: Callable[[], Matrix], K: Array | None = None) -> None:
        self._features, self.K = features, K

    @cached_property
    def features(self) -> Matrix:
        """φ(xᵢ) in rows, which for a kernel is computed only if a statement asks for v itself."""
        return self._features()

    def vector(self, c: cp.Expression) -> cp.Expression:
        """v."""
        return _constant(self.features.T, "X.T") @ c

    def norm2(self, c: cp.Expression) -> cp.Expression:
        """‖v‖² = cᵀKc."""
        if self.K is None:
            return cp.sum_squares(self.vector(c))
        # K has passed a relative test of definiteness; cvxpy's own is absolute.
        return cp.quad_form(c, cp.Constant(self.K, name="K"), assume_PSD=True)

    def norm(self, c: cp.Expression) -> cp.Expression:
        """‖v‖."""
        return cp.norm(self.vector(c))
