"""The numbers of a worked solution: in fractions if there are any, and else in decimals."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from svmforms.arrays import Array, dense
from svmforms.lagrangian import notation
from svmforms.lagrangian.notation import SUM, Math, fill
from svmforms.rational import ExactSolution, NotRationalError
from svmforms.rational.problem import Candidate, ExactProblem
from svmforms.rational.reading import exact_features, fractions
from svmforms.rational.recover import with_working
from svmforms.solution import Solution
from svmforms.statement.boxes import Box
from svmforms.statement.read_box import NoBox, box_of

DIGITS = 4  # of a number that is no fraction
LONGEST = 10**6  # numerator or denominator that is still worth reading
NOISE = 1e-12  # of the numbers around it: a smaller float is what rounding left of a zero


@dataclass(frozen=True, eq=False)
class Working:
    """A margin ``problem`` on the ``rows`` of positive weight, and its optimal ``point``."""

    solution: Solution
    exact: ExactSolution | None
    problem: ExactProblem
    point: Candidate

    @classmethod
    def of(cls, solution: Solution) -> Working:
        """Raise unless the solution's dual is one that a student could solve as the slides do."""
        box = _plain_box(solution)
        try:
            exact, problem, point = with_working(solution)
            fractions(solution.data.X, "X")
            if all(map(_is_short, [*point.alpha, point.b, *problem.basis.flat])):
                return cls(solution, exact, problem, point)
        except NotRationalError:
            pass
        data = solution.data
        K = solution.formulation.kernel.fit(data.X, data.weights).matrix(data.X, data.X)
        rows = np.flatnonzero(data.weights)
        problem = ExactProblem.of(box, dense(K)[np.ix_(rows, rows)], lambda values, *_: values)
        rho = problem.outwards * (solution.level - problem.base_level)
        point = Candidate(box.alpha_at(solution).ravel(), solution.b, rho, 1, np.zeros(0))
        return cls(solution, None, problem, point)

    @property
    def answer(self) -> Any:
        """The result, in the same kind of numbers."""
        return self.exact or self.solution

    @property
    def rows(self) -> Array:
        """Each point's row as it was passed."""
        return np.flatnonzero(self.solution.data.weights)

    @property
    def X(self) -> Array:
        """The points."""
        X = dense(self.solution.data.X)[self.rows]
        return fractions(X, "X") if self.exact else X

    @property
    def y(self) -> Array:
        """Their labels as ±1, or their targets."""
        y = self.solution.data.y[self.rows]
        return fractions(y, "y") if self.exact else y

    @property
    def features(self) -> Array | None:
        """φ(x) for each point, if the kernel is explicit."""
        data = self.solution.data
        kernel = self.solution.formulation.kernel.fit(data.X, data.weights)
        if not kernel.explicit:
            return None
        found = exact_features(kernel, data.X) if self.exact else dense(kernel.features(data.X))
        return found[self.rows]


def _plain_box(solution: Solution) -> Box:
    form, data = solution.formulation, solution.data
    try:
        box: Box | None = box_of(form, data)
    except NoBox:
        box = None
    if box and data.task in ("classification", "regression") and not data.objects:
        problem = box.problem
        plain = (problem.loss, problem.penalty, problem.budget) == ("box", "l2", None)
        if plain and box.prior is None and problem.b_price in (0, np.inf):
            return box
    raise ValueError(
        f"A worked solution solves a quadratic dual over a box, for two classes or one target and "
        f"points that are numbers. {form!r} on these data has none. See derive_dual and kkt()."
    )


def _is_short(value: Fraction) -> bool:
    return max(abs(value.numerator), value.denominator) < LONGEST


def figure(value: Any, size: Any = 0) -> Math:
    """A fraction as it is, and a float to a few digits. Beside ``size``, its noise is zero."""
    if isinstance(value, float):
        return notation.number(float(f"{value:.{DIGITS}g}") if abs(value) > NOISE * size else 0)
    top, bottom = abs(value).as_integer_ratio()
    shown = Math(str(top), str(top))
    if bottom > 1:
        shown = Math(f"{top}/{bottom}", rf"\tfrac{{{top}}}{{{bottom}}}", notation.ELEMENTWISE)
    return fill("−#", "{-}#", shown, level=SUM) if value < 0 else shown


def vector(values: Iterable[Any]) -> Math:
    """(a, b), or a alone."""
    values = list(values)
    parts = [figure(value, max(map(abs, values))) for value in values]
    return parts[0] if len(parts) == 1 else fill("(#)", "(#)", notation.commas(parts))


def combination(terms: Iterable[tuple[Any, Math | None]]) -> Math:
    """The sum of coefficients times symbols, in this order. A constant has no symbol."""
    total = None
    for k, symbol in (term for term in terms if term[0]):
        term = figure(abs(k))
        if symbol is not None:
            dot = "·" if symbol.text[0] in "0123456789(" else " " * ("/" in term.text)
            tex = r"# \cdot #" if dot == "·" else "# #"
            term = symbol if term.text == "1" else fill(f"#{dot}#", tex, term, symbol)
        if total is None:
            total = fill("−#", "{-}#", term) if k < 0 else term
        else:
            total = fill(*(("# − #", "# - #") if k < 0 else ("# + #", "# + #")), total, term)
    return notation.ZERO if total is None else Math(total.text, total.tex, SUM)
