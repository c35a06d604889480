"""The pieces from which a formulation states its primal and its dual in cvxpy."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix

MOST_LINES, LONGEST_LINE = 24, 400  # of a printed Program


class Program:
    """An objective, and constraints that are each named after their multiplier.

    ``problem`` is the plain ``cvxpy.Problem``. ``program["w"]`` is a variable or a constraint.
    """

    def __init__(
        self, objective: cp.Minimize | cp.Maximize, /, *unnamed: Any, **constraints: cp.Constraint
    ):
        if unnamed:
            raise TypeError(
                "Name each constraint after its multiplier, in place of a list: "
                "Program(objective, alpha=f.margins >= 1 - z, beta=z >= 0)."
            )
        if not isinstance(objective, cp.Minimize | cp.Maximize):
            raise TypeError("A Program's objective must be cp.Minimize(...) or cp.Maximize(...).")
        for name, constraint in constraints.items():
            if not isinstance(constraint, cp.Constraint):
                raise TypeError(f"{name}= must be a cvxpy constraint, but it is {constraint!r}.")
        self.objective = objective
        self.constraints = constraints

    @cached_property
    def problem(self) -> cp.Problem:
        """The statement as a problem to print, extend or solve."""
        return cp.Problem(self.objective, list(self.constraints.values()))

    @cached_property
    def variables(self) -> dict[str, cp.Variable]:
        """The variables by name."""
        return {variable.name(): variable for variable in self.problem.variables()}

    def __getitem__(self, name: str) -> cp.Variable | cp.Constraint:
        return {**self.constraints, **self.variables}[name]

    def __repr__(self) -> str:
        shown = list(self.constraints.items())[:MOST_LINES]
        lines = [f"  ({name})  {written(part)}" for name, part in shown]
        if len(self.constraints) > MOST_LINES:
            lines.append(f"  and {len(self.constraints) - MOST_LINES} more")
        return "\n".join([written(self.objective), *(["subject to", *lines] if lines else [])])


def written(part: Any) -> str:
    """An expression, objective or constraint as cvxpy prints it, with long arrays cut short."""
    with np.printoptions(threshold=4, edgeitems=1, precision=4):
        text = " ".join(str(part).split())
    text = re.sub(r"Promote\(([^(),]+), \([\d, ]*\)\)", r"\1", text)
    text = re.sub(r"\[(\d+), (?:\d+, ){4,}(\d+)\]", r"[\1, ..., \2]", text)  # a list of indices
    text = re.sub(r"\[\[[-+.\de \[\]]*?\]\]", _corners, text)
    text = text.replace(", None, False)", ")").replace("Approx(", "(")
    return text if len(text) <= LONGEST_LINE else f"{text[:LONGEST_LINE]}…"


def _corners(matrix: re.Match[str]) -> str:
    """A matrix by its first and last entries, unless it is printed whole."""
    entries = matrix[0].strip("[] ").split()
    return f"[[{entries[0]} ... {entries[-1]}]]" if "..." in entries else matrix[0]


def _constant(X: Matrix, name: str) -> cp.Constant:
    # With a dense matrix, cvxpy's bound propagation meets 0·∞, and can conclude that a product is
    # zero. Solvers that use such bounds (HiGHS) then call w = 0 optimal.
    matrix = sparse.csc_array(X, copy=True)
    matrix.eliminate_zeros()
    return cp.Constant(matrix, name=name)


class DecisionFunction:
    """f(x) = w·φ(x) + b on the training points, as cvxpy expressions.

    With a kernel, ``features`` is a factor of the Gram matrix. A rescaled solve passes the features
    less their ``origin``, and the expected sizes of w's entries and of b, so that the solver's own
    variables are of order one while the statement stays the textbook's.

    With several ``classes``, y holds their indices, and w, b and the values have a column for each.
    ``beside`` makes the functions that ``another`` asks for, whose variables carry their ``name``.
    """

    def __init__(
        self,
        features: Matrix,
        y: Array,
        origin: Array | None = None,
        w_unit: Array | None = None,
        b_unit: float = 1.0,
        *,
        classes: int | None = None,
        name: str = "",
        beside: Callable[[str, Any, Any], DecisionFunction] | None = None,
    ) -> None:
        self.features, self.y = features, y
        self.origin, self.w_unit, self.b_unit = origin, w_unit, b_unit
        self.columns = () if classes is None else (classes,)
        self.name, self.suffix, self._beside = name, name and f"_{name}", beside
        self.requests: dict[str, tuple[Any, Any]] = {}  # the X and kernel of each further function
        self.unknowns = (
            cp.Variable((features.shape[1], *self.columns), name=f"w{self.suffix}"),
            cp.Variable(self.columns, name=f"b{self.suffix}"),
        )

    def another(self, name: str, X: Any = None, kernel: Any = None) -> DecisionFunction:
        """A further function of the same samples, with the variables ``w_<name>`` and ``b_<name>``.

        By default it has this one's features and kernel. On other features ``X``, such as an array
        from ``data.extra``, it is linear unless it is given a ``kernel``.
        """
        if self._beside is None:
            raise ValueError("Only the f that a formulation is given can make another function.")
        if not name or name in self.requests:
            raise ValueError(
                f"Each further function needs a name of its own, which {name!r} isn't."
            )
        self.requests[name] = X, kernel
        return self._beside(name, X, kernel)

    @cached_property
    def w(self) -> cp.Expression:
        """The weights."""
        w = self.unknowns[0]
        return w if self.w_unit is None else cp.multiply(self.w_unit, w)

    @cached_property
    def b(self) -> cp.Expression:
        """The intercept."""
        moved = self.origin is not None and self.origin.any()
        return self._level - self.origin @ self.w if moved else self._level

    @cached_property
    def values(self) -> cp.Expression:
        """f(xᵢ) for each point."""
        X = self.features if self.w_unit is None else self.features * self.w_unit
        level = self._level
        if self.columns:
            level = cp.outer(cp.Constant(np.ones(len(self.y))), level)
        return _constant(X, f"X{self.suffix}") @ self.unknowns[0] + level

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
        if self.w_unit is None:
            return cp.sum_squares(self.w)
        return cp.quad_form(self.unknowns[0], sparse.diags_array(self.w_unit**2), assume_PSD=True)

    @cached_property
    def norm(self) -> cp.Expression:
        """‖w‖."""
        return cp.norm(self.w, "fro" if self.columns else 2)

    @cached_property
    def _level(self) -> cp.Expression:
        return self.unknowns[1] if self.b_unit == 1 else self.b_unit * self.unknowns[1]

    def solved(self) -> tuple[Array, float]:
        """After a solve, w and the intercept that goes with ``features``."""
        w, b = (np.zeros(u.shape) if u.value is None else u.value for u in self.unknowns)
        return w * (1 if self.w_unit is None else self.w_unit), float(b) * self.b_unit


class LinkedFunction(DecisionFunction):
    """A function whose ``values`` are variables, which the caller ties to w and b.

    The multiplier of that tie is each point's pull on f, whatever form the statement takes.
    """

    @cached_property
    def values(self) -> cp.Expression:
        return cp.Variable((len(self.y), *self.columns), name=f"f{self.suffix}")


class Gram:
    """What a dual needs of v = Σ cᵢ φ(xᵢ), for coefficients c such as α∘y, as cvxpy expressions.

    It is given a way to get the features, and K if they are implicit. ``unit`` is the expected size
    of c, by which the variables that cvxpy introduces are scaled.
    """

    def __init__(self, features: Callable[[], Matrix], K: Array | None = None, unit: float = 1.0):
        self._features, self.K, self.unit = features, K, unit

    @cached_property
    def features(self) -> Matrix:
        """φ(xᵢ) in rows, which for a kernel is computed only if a statement asks for v itself."""
        return self._features()

    def vector(self, c: cp.Expression) -> cp.Expression:
        """v."""
        return _constant(self.features.T, "X.T") @ c

    def norm2(self, c: cp.Expression) -> cp.Expression:
        """‖v‖² = cᵀKc."""
        c = c if self.unit == 1 else c / self.unit
        if self.K is None:
            norm2 = cp.sum_squares(self.vector(c))
        else:  # K has passed a relative test of definiteness; cvxpy's own is absolute
            norm2 = cp.quad_form(c, cp.Constant(self.K, name="K"), assume_PSD=True)
        return norm2 if self.unit == 1 else self.unit**2 * norm2

    def norm(self, c: cp.Expression) -> cp.Expression:
        """‖v‖."""
        return cp.norm(self.vector(c))
