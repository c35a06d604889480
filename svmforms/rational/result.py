"""An optimum in fractions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from svmforms.arrays import Array, frozen
from svmforms.data import Data, read_queries
from svmforms.display import Table, Tabular
from svmforms.kernels import Kernel, Polynomial
from svmforms.rational.reading import exact_features, exact_gram, monomials

MOST_MONOMIALS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class ExactSolution(Tabular):
    """f(x) = Σ dual_coefᵢ K(xᵢ, x) + b in fractions, at which the KKT conditions hold exactly.

    The names and units are those of ``Solution``, and arrays hold ``fractions.Fraction``.
    ``objective`` is the value of both the primal and the dual, and ``norm2`` is ‖w‖². If
    ``several_alphas`` are optimal, this one has the fewest support vectors, and then the smallest
    denominators.
    """

    formulation: Any
    kernel: Kernel
    data: Data
    weights: Array | None
    b: Fraction
    b_interval: tuple[Any, Any]
    multipliers: Mapping[str, Array]
    dual_coef: Array
    fitted: Array
    slack: Array
    level: Fraction
    norm2: Fraction
    objective: Fraction
    several_alphas: bool = False

    def __post_init__(self) -> None:
        arrays = [self.dual_coef, self.fitted, self.slack, *self.multipliers.values()]
        for array in arrays if self.weights is None else [*arrays, self.weights]:
            array.flags.writeable = False

    @property
    def w(self) -> Array:
        """The weights, where the features are explicit."""
        if self.weights is None:
            raise AttributeError(
                f"With {self.kernel!r}, w lies in a feature space that is not explicit. Use "
                f"dual_coef or norm2; for a polynomial kernel, coefficients multiplies f out."
            )
        return self.weights

    @property
    def alpha(self) -> Array:
        """The multipliers of the margin constraints; in regression, of f − y ≤ ε + l."""
        return self.multipliers["alpha"]

    @property
    def alpha_star(self) -> Array:
        """In regression, the multipliers of y − f ≤ ε + u."""
        if "alpha_star" not in self.multipliers:
            raise AttributeError("Only a regression has the multiplier alpha_star.")
        return self.multipliers["alpha_star"]

    @property
    def support(self) -> Array:
        """The rows with a non-zero multiplier."""
        return frozen(np.flatnonzero(self.dual_coef))

    @property
    def coefficients(self) -> dict[tuple[int, ...], Fraction]:
        """With a polynomial kernel, f's non-zero terms: ``{(2, 1): c}`` stands for c·x₁²·x₂."""
        if not self._expands:
            raise AttributeError(
                f"Only a Polynomial kernel of up to {MOST_MONOMIALS} monomials is multiplied out."
            )
        assert isinstance(self.kernel, Polynomial)
        terms = monomials(self.kernel, self.data.X, self.dual_coef)
        terms[(0,) * self.data.n] += self.b
        return {powers: value for powers, value in terms.items() if value}

    @property
    def _expands(self) -> bool:
        kernel = self.kernel
        return isinstance(kernel, Polynomial) and kernel.dimension(self.data.n) <= MOST_MONOMIALS

    def decision_function(self, X: Any) -> Array:
        """f(x) for each row of X, in fractions."""
        X = read_queries(X, self.data.n, self.data.columns)
        if self.weights is not None:
            return exact_features(self.kernel, X) @ self.weights + self.b
        return exact_gram(self.kernel, X, self.data.X) @ self.dual_coef + self.b

    def _table(self) -> Table:
        low, high = self.b_interval
        notes = [] if self.weights is None else [f"w = ({', '.join(map(str, self.weights))})"]
        notes.append(f"b = {self.b}" + (f", or anywhere in [{low}, {high}]" if low < high else ""))
        if self._expands:
            notes.append(f"f(x) = {_polynomial(self.coefficients)}")
        level = "the tube's half-width" if self.data.task == "regression" else "y·f on the margin"
        notes.append(f"‖w‖² = {self.norm2}, and {level} is {self.level}")
        notes.append(f"primal objective = dual objective = {self.objective}")
        notes += ["α is not unique, and this is the simplest."] * self.several_alphas
        y = [f"{value:g}" for value in self.data.y]
        columns = {"row": range(self.data.N), "y": y, "f": self.fitted, "slack": self.slack}
        for name, value in self.multipliers.items():
            if value.shape == self.fitted.shape:
                columns[name] = value
            else:
                notes.append(f"{name} = {', '.join(map(str, value.flat))}")
        rows = [tuple(map(str, row)) for row in zip(*columns.values(), strict=True)]
        title = f"{self.formulation!r}: the KKT conditions hold in exact arithmetic"
        return Table(title, rows, tuple(columns), notes)


def _polynomial(terms: Mapping[tuple[int, ...], Fraction]) -> str:
    def term(powers: tuple[int, ...], value: Fraction) -> str:
        factors = [f"x{j}^{p}" if p > 1 else f"x{j}" for j, p in enumerate(powers, 1) if p]
        size = [] if factors and abs(value) == 1 else [str(abs(value))]
        return " ".join(["−" if value < 0 else "+", *size, *factors])

    return " ".join(term(*item) for item in terms.items()).removeprefix("+ ") or "0"
