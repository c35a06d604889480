"""The steps of SMO as values, and how their arithmetic is shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import relative_gap
from svmforms.display import Table, Tabular, listed
from svmforms.route import Route
from svmforms.solution import Solution
from svmforms.solving.job import Job
from svmforms.solving.results import solution_of
from svmforms.statement.training import Training

SHOWN = 15  # steps at each end of a long table


def number(value: float) -> str:
    """Four digits, as they are written on a board."""
    return f"{value + 0.0:.4g}".replace("inf", "∞").replace("-", "−")


def _term(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


@dataclass(frozen=True, eq=False)
class State:
    """Where SMO stands between two steps.

    Attributes
    ----------
    alpha, w, b
        The multipliers and the function that they give. ``w`` is None unless it is explicit.
    primal_objective, dual_objective
        The bounds on the optimum, in float64. For the hard margin, the primal's is that of (w, b)
        scaled until the nearest point is on the margin, or infinite if a point is misclassified.
    """

    alpha: Array
    w: Array | None
    b: float
    primal_objective: float
    dual_objective: float
    formulation: Any = field(repr=False)
    training: Training = field(repr=False)

    @property
    def gap(self) -> float:
        """The distance between the two objectives, over the larger of their magnitudes."""
        return relative_gap(self.primal_objective, self.dual_objective)

    def solution(self) -> Solution:
        """This α and b as an uncertified ``Solution``, which can predict and has ``kkt()``."""
        box, alpha = Job(self.formulation, self.training).box, self.alpha[self.training.rows]
        assert box is not None
        with np.errstate(all="ignore"):
            answer = box.candidate({"b": self.b}, {"alpha": alpha})
            return solution_of(answer, Route("both", "smo", "one step at a time"), False)


@dataclass(frozen=True, eq=False, repr=False)
class Step(Tabular):
    """One step of SMO. It prints its arithmetic.

    Attributes
    ----------
    number, pair
        Which step it is, from 1, and its rows (i, j).
    before, after
        Each a ``State``, with α, w, b, both objectives and the gap.
    labels, caps, errors, kernel
        The pair's y, its upper bounds on α, its E = f(x) − y before the step, and (Kᵢᵢ, Kⱼⱼ, Kᵢⱼ).
    eta
        η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ, the dual's curvature along the line Σαy = 0.
    L, H
        The least and the greatest αⱼ on that line within the box.
    unclipped, clipped
        The best αⱼ on the line, which is infinite if the dual has no peak, and within [L, H].
    intercepts, b_reason
        The b that puts each of the pair on its margin after the step, and how b was chosen.
    objectives
        The primal and dual objectives at the start, and after each step up to this one.
    """

    number: int
    pair: tuple[int, int]
    before: State
    after: State
    labels: Array
    caps: Array
    errors: Array
    kernel: Array
    eta: float
    L: float
    H: float
    unclipped: float
    clipped: float
    intercepts: Array
    b_reason: str
    objectives: Array

    def _table(self) -> Table:
        (i, j), after = self.pair, self.after
        rows = self._alpha_rows() + self._b_rows()
        if after.w is not None:
            rows.append(("w", "Σ α y x", "", f"({listed(after.w, show=number)})"))
        given = ", ".join(
            f"α{k} = {number(self.before.alpha[row])}, y{k} = {number(y)}"
            for k, row, y in zip("ᵢⱼ", self.pair, self.labels, strict=True)
        )
        bounds = (
            f"The dual goes from {number(self.before.dual_objective)} to "
            f"{number(after.dual_objective)}. The primal is {number(after.primal_objective)}, "
            f"and the relative gap {number(after.gap)}."
        )
        title = f"Step {self.number}: rows i = {i} and j = {j}, with {given}"
        return Table(title, rows, ("", "formula", "numbers", "value"), [bounds])

    def _alpha_rows(self) -> list[tuple[str, ...]]:
        ai, aj = map(_term, self.before.alpha[list(self.pair)])
        (yi, yj), (Ci, Cj), (Ei, Ej) = (
            map(_term, v) for v in (self.labels, self.caps, self.errors)
        )
        (Kii, Kjj, Kij), new = map(_term, self.kernel), _term(self.clipped)
        fi, fj = map(number, np.add(self.errors, self.labels))
        if self.labels[0] == self.labels[1]:
            low = "max(0, αᵢ + αⱼ − Cᵢ)", f"max(0, {ai} + {aj} − {Ci})"
            high = "min(Cⱼ, αᵢ + αⱼ)", f"min({Cj}, {ai} + {aj})"
        else:
            low = "max(0, αⱼ − αᵢ)", f"max(0, {aj} − {ai})"
            high = "min(Cⱼ, Cᵢ + αⱼ − αᵢ)", f"min({Cj}, {Ci} + {aj} − {ai})"
        peak = "αⱼ + yⱼ(Eᵢ − Eⱼ)/η", f"{aj} + {yj}·({Ei} − {Ej})/{number(self.eta)}"
        if not self.eta:
            peak = "η = 0: the dual is straight", f"its slope is {yj}·({Ei} − {Ej})"
        ends = f"{number(self.unclipped)} into [{number(self.L)}, {number(self.H)}]"
        partner = "αᵢ + yᵢyⱼ(αⱼ − new αⱼ)", f"{ai} + {yi}·{yj}·({aj} − {new})"
        rows = [
            ("Eᵢ", "f(xᵢ) − yᵢ", f"{fi} − {yi}", self.errors[0]),
            ("Eⱼ", "f(xⱼ) − yⱼ", f"{fj} − {yj}", self.errors[1]),
            ("η", "Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ", f"{Kii} + {Kjj} − 2·{Kij}", self.eta),
            ("L", *low, self.L),
            ("H", *high, self.H),
            ("unclipped", *peak, self.unclipped),
            ("new αⱼ", "clip into [L, H]", ends, self.clipped),
            ("new αᵢ", *partner, self.after.alpha[self.pair[0]]),
        ]
        return [(*row[:3], number(row[3])) for row in rows]

    def _b_rows(self) -> list[tuple[str, ...]]:
        di, dj = map(_term, (self.after.alpha - self.before.alpha)[list(self.pair)])
        (yi, yj), (Ei, Ej) = map(_term, self.labels), map(_term, self.errors)
        (Kii, Kjj, Kij), b = map(_term, self.kernel), number(self.before.b)
        first = "b − Eᵢ − yᵢΔαᵢKᵢᵢ − yⱼΔαⱼKᵢⱼ", f"{b} − {Ei} − {yi}·{di}·{Kii} − {yj}·{dj}·{Kij}"
        second = "b − Eⱼ − yᵢΔαᵢKᵢⱼ − yⱼΔαⱼKⱼⱼ", f"{b} − {Ej} − {yi}·{di}·{Kij} − {yj}·{dj}·{Kjj}"
        return [
            ("bᵢ", *first, number(self.intercepts[0])),
            ("bⱼ", *second, number(self.intercepts[1])),
            ("new b", self.b_reason, "", number(self.after.b)),
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Steps(Tabular, Sequence[Step]):
    """The steps in order, which print as a table.

    Attributes
    ----------
    end
        The ``State`` after the last step.
    converged
        Whether no pair violates the KKT conditions there by more than ``tol``.
    """

    steps: tuple[Step, ...]
    end: State
    converged: bool

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: Any) -> Any:
        return self.steps[index]

    def _table(self) -> Table:
        header = ["step", "i", "j", "η", "L", "H", "unclipped", "αⱼ", "αᵢ", "b"]
        header += ["primal", "dual", "gap"]
        rows = [_summary(step) for step in self.steps]
        if len(rows) > 2 * SHOWN + 1:
            rows[SHOWN:-SHOWN] = [["…"] * len(header)]
        verdict = "α is optimal" if self.converged else "α is not optimal yet"
        title = f"SMO on {self.end.formulation!r}, {len(self)} step{'s' * (len(self) != 1)}"
        return Table(f"{title}: {verdict}", rows, header)


def _summary(step: Step) -> list[str]:
    after = step.after
    values = [step.eta, step.L, step.H, step.unclipped, step.clipped, after.alpha[step.pair[0]]]
    values += [after.b, after.primal_objective, after.dual_objective, after.gap]
    return [*map(str, (step.number, *step.pair)), *map(number, values)]
