"""Multipliers as prices: tighten one constraint by δ, and the optimum changes by about α·δ."""

from __future__ import annotations

from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.arrays import Array, frozen
from svmforms.data import read_numbers
from svmforms.display import Table, Tabular
from svmforms.errors import NotCertifiedError
from svmforms.formulations.base import Formulation, require_formulation
from svmforms.internals.of_cvxpy import kind_of
from svmforms.lagrangian import notation
from svmforms.solution import Solution
from svmforms.solving.job import Job
from svmforms.solving.options import Options
from svmforms.solving.outcome import REMEDIES
from svmforms.statement.program import Program
from svmforms.statement.training import Training

MOST_DELTAS = 1000  # each of which is a solve
NUDGE = 1e-5  # of the margin's level: how far to each side of 0 the slopes are read
KINK = 1e-3  # of the largest slope: a difference between those two that is not the solvers' error


@dataclass(frozen=True, eq=False, repr=False)
class Price(Tabular):
    """The optimal value as one constraint is tightened by δ. It prints as a table.

    Attributes
    ----------
    solution, constraint, row
        The optimum at δ = 0, the constraint's name, and which of its entries moves.
    multiplier, slope
        That entry's multiplier, and the slope that it predicts: its negative in a maximisation.
    slopes
        The optimal value's slopes just left and just right of δ = 0. They differ at a kink.
    deltas, values, solutions
        Each δ in rising order, its optimal value and its certified solution. Where the solvers
        find no feasible point, the value is infinite and the solution is None.
    by_point
        Whether the constraint has an entry for each point, so that ``row`` is a row of X.
    """

    solution: Solution
    constraint: str
    row: Any
    multiplier: float
    slope: float
    slopes: tuple[float, float]
    deltas: Array
    values: Array
    solutions: tuple[Solution | None, ...]
    by_point: bool

    @property
    def predicted(self) -> Array:
        """The value at δ = 0, plus slope·δ."""
        return self.solution.primal_objective + self.slope * self.deltas

    @property
    def kink(self) -> bool:
        """Whether the slope jumps at δ = 0. Then the multiplier is not unique."""
        return self.slopes[0] != self.slopes[1]

    @property
    def label(self) -> str:
        """The multiplier's name, such as α[3]."""
        where = "" if self.row is None else str(np.ravel(self.row).tolist())
        return notation.name(self.constraint).text + where

    def _table(self) -> Table:
        start, rows, notes = self.solution.primal_objective, [], []
        for delta, value in zip(self.deltas, self.values, strict=True):
            change = 0.0 if abs(value - start) < 1e-10 * abs(start) else value - start
            found = (f"{value:.6g}", f"{change:.6g}") if np.isfinite(value) else ("infeasible", "")
            rows.append((f"{delta:.6g}", *found, f"{self.slope * delta + 0.0:.6g}"))
        if self.kink:
            notes.append(
                "There is a kink at δ = 0, with the slopes {:.4g} to its left and {:.4g} to its "
                "right. So the multiplier is not unique.".format(*self.slopes)
            )
        title = f"{self.solution.formulation!r}: {self.label} = {self.multiplier:.6g}"
        return Table(title, rows, ("δ", "optimal value", "change", "predicted change"), notes)


def price(
    form: Formulation,
    X: Any,
    y: Any = None,
    row: Any = None,
    *,
    constraint: str | None = None,
    deltas: Any = None,
    sample_weight: Any = None,
    **extra: Any,
) -> Price:
    """The optimal value with y·f ≥ 1 + δ − z at one row, for each δ, beside the prediction α·δ.

    Any a ≤ b becomes a + δ ≤ b, and a = b becomes a + δ = b. Each δ takes a certified solve.

    Parameters
    ----------
    form, X, y, sample_weight, **extra
        Any formulation, and its data as for ``solve``.
    row
        The entry that moves, as an index into the multiplier: mostly a row of X. It is a pair for a
        table of constraints, and is left out for a single one.
    constraint
        The name of an inequality or an equation of the primal. By default it is ``"alpha"``, or in
        regression the edge of the tube on the point's side.
    deltas
        Up to 1,000 values of δ. By default, 11 from −½ to ½ of the margin's level or of ε.

    Raises
    ------
    NotCertifiedError
        If some δ has no certified optimum, and is not found infeasible either.
    """
    require_formulation(form, "price")
    training = form.prepare(X, y, sample_weight, **extra)
    if deltas is not None:
        if not 0 < np.size(deltas) <= MOST_DELTAS:
            raise ValueError(f"deltas needs 1 to {MOST_DELTAS:,} values, not {np.size(deltas):,}.")
        deltas = np.sort(read_numbers(np.ravel(deltas), "deltas", np.size(deltas)))
    sol, program = form.solve_prepared(training), Job(form, training).statement.program
    deltas = (abs(sol.level) or 1.0) * np.arange(-5, 6) / 10 if deltas is None else deltas
    name = constraint or _usual_constraint(sol, row)
    index, entry, by_point = _entry(program, training, sol, name, row)
    sign = 1.0 if isinstance(program.objective, cp.Minimize) else -1.0

    def slope_of(found: Solution) -> float:
        return sign * float(np.asarray(program.scattered(found.multipliers)[name])[index]) + 0.0

    def solved(delta: float) -> Solution | None:
        return _optimum(_moved(form, name, entry, delta), training) if delta else sol

    def slope_beside(nudge: float) -> float:
        """The slope's limit at 0. In a quadratic program the multiplier is linear in a small δ."""
        near, far = solved(nudge), solved(2 * nudge)
        return (
            2 * slope_of(near) - slope_of(far) if near and far else sign * np.sign(nudge) * np.inf
        )

    solutions, slope = tuple(map(solved, deltas)), slope_of(sol)
    values = np.array([found.primal_objective if found else sign * np.inf for found in solutions])
    unit = abs(sol.level) or np.abs(deltas).max() or 1.0
    left, right = slope_beside(-NUDGE * unit), slope_beside(NUDGE * unit)
    size = max(abs(slope_of(found)) for found in (sol, *solutions) if found)
    size = max(size, KINK * abs(sol.primal_objective) / unit)  # if all are zero but for rounding
    slopes = (left, right) if abs(right - left) > KINK * size else (slope, slope)
    return Price(
        sol, name, row, sign * slope + 0.0, slope, slopes, frozen(deltas), frozen(values),
        solutions, by_point,
    )  # fmt: skip


def _usual_constraint(sol: Solution, row: Any) -> str:
    tube = (
        "alpha_star" in sol.multipliers and isinstance(row, Integral) and row in range(sol.data.N)
    )
    return "alpha_star" if tube and np.all(sol.data.y[row] > sol.f[row]) else "alpha"


def _entry(
    program: Program, training: Training, sol: Solution, name: str, row: Any
) -> tuple[tuple[int, ...], tuple[int, ...], bool]:
    """The index into the multiplier, that into the constraint, and whether it is by points."""
    names = [n for n, c in program.constraints.items() if kind_of(c) in ("Equality", "Inequality")]
    if name not in names:
        raise ValueError(
            f"{type(sol.formulation).__name__} has no inequality or equation named {name!r}. Pass "
            f"constraint= with one of {names[:20]}."
        )
    shape, own = np.shape(program.scattered(sol.multipliers)[name]), program.constraints[name].shape
    index = () if row is None else tuple(np.ravel(row).tolist())
    if len(index) != len(shape) or not all(
        type(k) is int and 0 <= k < n for k, n in zip(index, shape, strict=True)
    ):
        wanted = f"an index from 0 into its shape {shape}" if shape else "left out"
        raise ValueError(f"For the constraint {name!r}, row must be {wanted}, but it is {row!r}.")
    by_point = shape[:1] == (training.given.N,)
    if shape == own:
        return index, index, by_point
    if index[0] not in training.rows:
        raise ValueError(f"Row {index[0]} has no weight, and so no constraint. Take another row.")
    return index, (int(np.searchsorted(training.rows, index[0])), *index[1:]), by_point


def _moved(form: Any, name: str, entry: tuple[int, ...], delta: float) -> Formulation:
    """The formulation with one entry of a constraint tightened by δ."""

    class Moved(type(form)):  # type: ignore[misc]
        def state_primal(self, data: Any, f: Any) -> Program:
            """Written anew, so that no dual or lowering of the unmoved problem is inherited."""
            return super().state_primal(data, f)

        def whole_primal(self, data: Any, f: Any) -> Program:
            program = super().whole_primal(data, f)
            old = program.constraints[name]
            shift = np.zeros(old.shape)
            shift[entry] = delta
            program.constraints[name] = type(old)(old.args[0] + shift, old.args[1])
            return program

        def __repr__(self) -> str:
            return f"{form!r} with δ = {delta:g}"

        def __reduce__(self) -> tuple[Any, ...]:
            return _moved, (form, name, entry, delta)

    Moved.__name__ = type(form).__name__
    return Moved(**{part.name: getattr(form, part.name) for part in fields(form) if part.init})


def _optimum(form: Formulation, training: Training) -> Solution | None:
    """The certified solution, or None if the solvers find that there is no feasible point."""
    try:
        return form.solve_prepared(training, Options(progress=False))
    except NotCertifiedError as error:
        if REMEDIES["infeasible"] in str(error):
            return None
        raise
