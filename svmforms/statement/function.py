"""What a statement is given to write with: f for a primal, and the Gram matrix for a dual."""

from __future__ import annotations

from collections.abc import Callable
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

    With a kernel, ``features`` is a factor of the Gram matrix. With several ``classes``, y holds
    their indices, and w, b and the values have a column for each. ``beside`` makes the functions
    that ``another`` asks for, whose variables carry their ``name``.
    """

    def __init__(
        self,
        features: Matrix,
        y: Array,
        *,
        classes: int | None = None,
        name: str = "",
        beside: Callable[[str, Any, Any], DecisionFunction] | None = None,
    ) -> None:
        self._features, self.y = features, y
        self.columns = () if classes is None else (classes,)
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
        return _constant(self.features, f"X{self.suffix}") @ self.w + self._intercepts

    @cached_property
    def _intercepts(self) -> cp.Expression:
        return cp.outer(cp.Constant(np.ones(len(self.y))), self.b) if self.columns else self.b

    @cached_property
    def margins(self) -> cp.Expression:
        """yᵢ f(xᵢ) for each point. With several classes, its own class's f less each class's."""
        if self.columns:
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
    """A function whose ``values`` are variables, which the caller ties to w and b.

    The multiplier of that tie is each point's pull on f, whatever form the statement takes. Unless
    it is ``explicit``, a kernel gets no ``space`` of features. Only the length of its w matters
    then, so w is given any ``dimension``.
    """

    def __init__(
        self, training: Any, explicit: bool, name: str = "", dimension: int | None = None
    ) -> None:
        self.training, self.explicit = training, explicit
        self.made: list[LinkedFunction] = []
        known = (explicit or training.space.explicit) and not dimension
        self.space = training.features(centred=False) if known else None
        size = self.space.size if self.space else dimension or max(training.given.n, FEWEST)
        super().__init__(np.empty((0, size)), training.data.y, classes=training.classes, name=name)

    def _beside(self, name: str, X: Any, kernel: Any) -> DecisionFunction:
        self.made.append(LinkedFunction(self.training.beside(X, kernel), self.explicit, name))
        return self.made[-1]

    @property
    def family(self) -> list[LinkedFunction]:
        """This function, and all that were made from it."""
        return [self, *(f for other in self.made for f in other.family)]

    @cached_property
    def features(self) -> Matrix:
        if self.space is None:
            raise FeaturesNeeded
        return self.training.matrix(centred=False)

    @cached_property
    def values(self) -> cp.Expression:
        return cp.Variable((len(self.y), *self.columns), name=f"f{self.suffix}")

    def written_out(self, C: Matrix) -> cp.Expression | None:
        """C @ w in terms of the values, if C is rows of the features, each times ±1."""
        if self.space is None or C.ndim != 2 or not self.space.kernel.explicit:
            return None
        X, product = self.features, self.values - self._intercepts
        if C.shape == X.shape:
            for signs in np.ones(len(self.y)), self.y, -self.y:
                if not abs(X * signs[:, None] - C).max():
                    return cp.multiply(signs[:, None] if self.columns else signs, product)
        both = sparse.vstack([X, sparse.csr_array(C)], "csr") if sparse.issparse(X) else None
        own, asked = np.split(row_ids(np.r_[X, dense(C)] if both is None else both), [len(self.y)])
        if asked.max() > own.max() or (np.bincount(own)[asked] > 1).any():
            return None  # these are other points, or it is not clear which of several equal ones
        return product[np.unique(own, return_index=True)[1][asked]]


class Gram:
    """What a dual needs of v = Σ cᵢ φ(xᵢ), for coefficients c such as α∘y, as cvxpy expressions.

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
