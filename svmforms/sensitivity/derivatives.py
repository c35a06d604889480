"""The derivative of an optimum with respect to a parameter, or to a row's weight."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Integral, Real
from typing import Any

import numpy as np

from svmforms.arrays import Array, Named, frozen
from svmforms.data import Data
from svmforms.display import Table, Tabular
from svmforms.errors import NotCertifiedError, NotSeparableError, ParameterRangeError
from svmforms.runtime.threads import own_threads
from svmforms.sensitivity import of_box, of_cone
from svmforms.sensitivity.motion import Motion, Moved, Reshaped, rate
from svmforms.solution import Solution
from svmforms.solution.points import training_points
from svmforms.solution.rules import NewRows
from svmforms.solving import search
from svmforms.solving.job import Job
from svmforms.statement.training import Training

STEP = 1e-4  # of θ: over which the problem's coefficients are differenced
ASIDE = 1e-6  # of θ: how far from a breakpoint each side's derivative is taken
SAME = 100  # times their distance: two sides that differ by less have no breakpoint between them
OUT_OF_RANGE = (ParameterRangeError, NotSeparableError)


@dataclass(frozen=True, eq=False, repr=False)
class Derivative(Tabular):
    """How fast the optimum changes with ``parameter``, at its ``value``.

    Attributes
    ----------
    objective
        The derivative of the optimal value.
    fitted
        The derivative of ``solution.fitted``, which is f at each row, or the formulation's score.
    at_breakpoint
        Whether the derivatives on the two sides differ, as when a point enters or leaves the
        margin. Whatever differs is then NaN, and ``left`` and ``right`` have each side's.
    left, right
        The one-sided derivatives, at a breakpoint or at the end of the parameter's range.
    notes
        What to bear in mind.
    """

    parameter: str
    value: float
    objective: float
    fitted: Array
    at_breakpoint: bool = False
    left: Derivative | None = None
    right: Derivative | None = None
    notes: tuple[str, ...] = ()

    def _table(self) -> Table:
        sides = {k: v for k in ("left", "right") if (v := getattr(self, k))} or {"both sides": self}
        rows = [
            (name, f"{side.objective:.9g}", f"{np.abs(side.fitted).max():.6g}")
            for name, side in sides.items()
        ]
        title = f"Derivative with respect to {self.parameter}, at {self.value:.9g}"
        header = ("", "optimal value", "largest of f at a row")
        return Table(title, rows, header, self.notes)


Side = tuple[Derivative, Array]  # a derivative, and the score at each row there


def derivative(
    solution: Solution, parameter: str | None = None, *, row: int | None = None, X: Any = None
) -> Derivative:
    """d(optimal value)/dθ and d(f at each row)/dθ, for a parameter θ or for a row's weight.

    The KKT conditions go on holding as θ moves, which is one linear system for the derivatives.

    Parameters
    ----------
    solution
        A certified solution of any formulation.
    parameter
        A numeric field by the name that ``with_params`` takes, such as ``"C"`` or
        ``"kernel__gamma"``.
    row
        In place of a parameter: the position of the row whose weight changes.
    X
        The training points, if they were too many for the solution to keep.

    Examples
    --------
    >>> solution = sf.CSVC(C=0.1).solve([[-1.0], [1.0]], [-1, 1])
    >>> change = sf.derivative(solution, "C")
    >>> round(change.objective, 6), change.fitted.round(6).tolist()
    (1.6, [-2.0, 2.0])
    """
    if not isinstance(solution, Solution):
        raise TypeError(
            f"derivative takes the Solution of one problem, as from form.solve(X, y), but it was "
            f"given a {type(solution).__name__}."
        )
    if not solution.certified:
        raise ValueError("This solution is not certified optimal, so it has no derivative.")
    if (parameter is None) == (row is None):
        raise TypeError('Name one parameter, as in derivative(solution, "C"), or else a row=.')
    given = replace(solution.data, X=training_points(solution, X))
    with own_threads(), np.errstate(all="ignore"):
        family = _Family(solution, Training.of(given, solution.formulation.kernel), parameter, row)
        try:
            return family.derivative()
        except Reshaped:
            raise ValueError(
                f"{family.name} changes which variables, constraints or cones the statement has, "
                f"as an exponent does, and not only their coefficients. Compare two solves."
            ) from None


@dataclass(frozen=True, eq=False)
class _Family:
    """A solution's problem as a function of θ."""

    solution: Solution
    training: Training
    parameter: str | None
    row: int | None

    @property
    def name(self) -> str:
        return self.parameter or f"the weight of row {self.row}"

    @property
    def value(self) -> float:
        form, weights = self.solution.formulation, self.training.given.weights
        if self.parameter is None:
            if not (isinstance(self.row, Integral) and 0 <= self.row < len(weights)):
                raise ValueError(f"row must be from 0 to {len(weights) - 1}, not {self.row!r}.")
            return float(weights[self.row])
        outer, *inner = self.parameter.split("__")
        if not hasattr(form, outer):
            form.with_params(**{outer: 0})  # its error lists the parameters
        holder = getattr(form, outer)
        value = reduce(lambda owner, name: getattr(owner, name, None), inner, holder)
        if value is None and hasattr(holder, "fit"):  # a default that depends on the data
            fitted = holder.fit(self.training.given.X, weights)
            value = reduce(lambda owner, name: getattr(owner, name, None), inner, fitted)
        if not isinstance(value, Real) or isinstance(value, bool):
            raise ValueError(f"{form!r} has no number named {self.parameter!r}, but {value!r}.")
        return float(value)

    def at(self, theta: float, near: Training) -> tuple[Any, Training]:
        """The formulation and its data at θ, in the space of ``near`` if that is still right."""
        form, given = self.solution.formulation, self.training.given
        if self.parameter is not None:
            form = form.with_params(**{self.parameter: theta})
            if not self.parameter.startswith("kernel__"):
                return form, near
        elif theta < 0:
            raise ParameterRangeError("A weight can't be negative.", None)
        else:
            given = _reweighted(given, self.row, theta)
            same_rows = np.array_equal(given.weights > 0, near.given.weights > 0)
            if same_rows and form.kernel.fit(given.X, given.weights) == near.space.kernel:
                return form, Training(given, near.space)
        return form, Training.of(given, form.kernel)

    def derivative(self) -> Derivative:
        """Straight from θ's own face if that holds on both sides, and otherwise from each side."""
        theta = self.value
        scale = abs(theta) or 1.0
        with suppress(*OUT_OF_RANGE, Reshaped):  # at the end of a range, zero is often special
            if found := self._from(theta, STEP * scale, generic=False):
                return found[0]
        # The further offset is for an optimum so flat that the solver can't feel the nearer one.
        try:
            share, (left, right) = ASIDE, self._sides(theta, ASIDE * scale)
        except NotCertifiedError:
            share, (left, right) = STEP, self._sides(theta, STEP * scale)
        if left and right:
            value = self.solution.primal_objective
            value *= 1 if self.parameter else scale / self.training.given.total_weight
            return _joined(left, right, scale, share, value)
        if not (only := left or right):
            raise ValueError(f"{self.name} can't be changed by a little either way.")
        note = f"{self.name} is at the end of its range, so this is the derivative from one side."
        side: dict[str, Any] = {"left" if left else "right": only[0]}
        return replace(only[0], notes=(*only[0].notes, note), **side)

    def _sides(self, theta: float, offset: float) -> tuple[Side | None, Side | None]:
        return self._aside(theta, -offset), self._aside(theta, offset)

    def _aside(self, theta: float, offset: float) -> Side | None:
        """The derivative just beside θ, unless that is out of range."""
        for h in filter(None, [STEP * abs(theta), abs(offset) / 10]):
            with suppress(*OUT_OF_RANGE):
                if found := self._from(theta + offset, h, generic=True):
                    return replace(found[0], value=theta), found[1]
                raise NotCertifiedError(
                    f"The KKT system of {self.solution.formulation!r} is too near singular to "
                    f"give a derivative in float64. Compare two solves.",
                    None,
                )
        return None

    def _from(self, theta: float, h: float, generic: bool) -> Side | None:
        """The derivative at θ and the score there, unless the face does not hold."""
        form, training = self.at(theta, self.training)
        cases = [self.at(theta + step, training) for step in (-h, h)]
        job = Job(form, training)
        answer: Any = search.optimum(job, start=self.solution)
        motion: Motion
        if of_box.is_plain_box(answer):
            motion = of_box.motion(answer, [Job(*case) for case in cases], h, generic)
        else:
            answer = of_cone.as_cone(job, answer)
            motion = of_cone.motion(answer, cases, h, generic)
        if not motion.valid:
            return None
        scores = [self._score(*case, end) for case, end in zip(cases, motion.ends, strict=True)]
        fitted = rate(scores, h) + (np.nan if motion.unknown else 0.0)
        notes = (motion.unknown,) if motion.unknown else ()
        found = Derivative(self.name, theta, motion.objective, frozen(fitted), notes=notes)
        return found, np.mean(scores, axis=0)

    def _score(self, form: Any, training: Training, moved: Moved) -> Array:
        """The formulation's score at every row, with the functions that have been moved."""
        solution, (main, *others) = self.solution, moved.functions
        functions = {
            name: solution.further(name)._replace(predictor=f.predictor, norm=_norm(f.w))
            for name, f in zip(solution.functions, others, strict=True)
        }
        variables = {name: moved.variables.get(name, v) for name, v in solution.variables.items()}
        return replace(
            solution, formulation=form, predictor=main.predictor, norm=_norm(main.w),
            functions=functions, variables=Named(variables), data=training.given, tie=0.0,
        ).scores(NewRows.among(training.given))  # fmt: skip


def _norm(w: Array) -> float:
    return float(np.linalg.norm(w))


def _reweighted(data: Data, row: Any, weight: float) -> Data:
    weights = data.weights.copy()
    weights[row] = weight
    return replace(data, weights=weights)


def _joined(left: Side, right: Side, scale: float, share: float, value: float) -> Derivative:
    """One derivative from those on either side of θ, at a ``share`` of its ``scale`` from it."""
    (first, before), (second, after) = left, right

    def shared(a: Any, b: Any, level: float) -> Any:
        size = max(np.abs(a).max(), np.abs(b).max()) + level
        return np.where(np.abs(a - b) <= SAME * share * size, (a + b) / 2, np.nan)

    level = np.abs(before).max() / scale
    steepest = np.abs(first.fitted) + np.abs(second.fitted) + level
    jump = np.abs(after - before) > SAME * share * scale * steepest
    fitted = np.where(jump, np.nan, shared(first.fitted, second.fitted, level / 10))
    objective = float(shared(first.objective, second.objective, abs(value) / scale / 10))
    joined = replace(first, objective=objective, fitted=frozen(fitted))
    differs = np.isnan(fitted) & ~np.isnan(first.fitted + second.fitted)
    if not (np.isnan(objective) or differs.any() or first.notes != second.notes):
        return joined
    change = "f jumps here" if jump.any() else "a point or a constraint changes its place here"
    note = f"This is a breakpoint: {change}. What differs between left and right is NaN."
    notes = (*dict.fromkeys(first.notes + second.notes), note)
    return replace(joined, at_breakpoint=True, left=first, right=second, notes=notes)
