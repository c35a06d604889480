"""A statement whose dual is a box: its margin problem, and its names for the solution."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from svmforms.arrays import Array, either
from svmforms.certificate.evidence import DATA
from svmforms.data import Data
from svmforms.precision.floats import U
from svmforms.problems.lowerings import ANCHOR, Dual, Lowering, Primal
from svmforms.problems.margin import MarginProblem
from svmforms.statement.zones import Zone

Named = dict[str, Any]


class Fit(NamedTuple):
    """A margin problem's solution in the formulation's units.

    ``alpha`` and ``room``, which is what it lacks of its cap, have the shape (blocks, N). ``w`` is
    in the statement's coordinates, and ``v`` is Σ αsφ(x). The margin's edges lie ``rho`` further
    out than the targets, times ``scale``. A slack below ``noise`` is zero.
    """

    w: Array
    b: float
    f: Array
    rho: float
    scale: float
    alpha: Array
    room: Array
    v: Array
    noise: Array


class Box(ABC):
    """The ``problem`` is in w − ``prior``, and so in f − ``base``, if the penalty has a centre.

    ``relaxed`` says that it leaves out a constraint on ρ, which its solution may yet meet.
    """

    data: Data
    problem: MarginProblem
    prior: Array | None = None
    base: Array | float = 0.0
    relaxed = False
    sign = 1  # or −1, if the statement maximises
    shared = frozenset(("t", "mu_plus", "mu_minus"))  # names with an entry for each feature

    @abstractmethod
    def zone(self, f: Array, rho: float = 0.0, scale: float = 1.0) -> Zone:
        """Where the points lie."""

    @abstractmethod
    def variables(self, fit: Fit) -> Named:
        """The statement's variables besides w, b and f."""

    @abstractmethod
    def multipliers(self, fit: Fit) -> Named:
        """The statement's multipliers."""

    @abstractmethod
    def linear_multipliers(self, alpha: Array) -> Named:
        """Those that are linear in α."""

    @abstractmethod
    def alpha(self, multipliers: Mapping[str, Any]) -> Array | None:
        """α from the statement's multipliers, or None if these don't fix it."""

    def implies(self, multipliers: Mapping[str, Any]) -> bool:
        """Whether these multipliers say no more than the α that they fix."""
        alpha = self.alpha(multipliers) if len(multipliers) > len(self.problem.signs) else None
        implied = {} if alpha is None else self.linear_multipliers(alpha)
        return alpha is None or all(
            name in implied and np.allclose(value, implied[name], 1e-9, 0)
            for name, value in multipliers.items()
        )

    def without_weight(self, primal: Primal) -> Named:
        """The variables at rows that the statement never saw, where they have a meaning."""
        return {}

    def objectives(self, upper: Any, lower: Any) -> tuple[Any, Any]:
        """The primal and dual objectives, from the bounds of the problem as solvers see it."""
        problem = self.problem
        if problem.budget is not None:  # M = 1/‖w‖, where the bounds are on ½‖w‖²
            widest = (2 * lower) ** -0.5 if lower > 0 else np.inf
            return float((2 * upper) ** -0.5 * (1 - 4 * U)), float(widest * (1 + 4 * U))
        (constant, error), upper, lower = problem.constant, problem.lam * upper, problem.lam * lower
        primal = upper + constant + (error + DATA * abs(upper))
        dual = lower + constant - (error + DATA * abs(lower))
        return self.sign * primal + 0.0, self.sign * dual + 0.0

    def shortfall(self, solution: Any) -> Array:
        """m + ρ − s∘f for each row, at a ``Solution`` on the same points."""
        problem, data = self.problem, self.data
        f = solution.f[solution.data.weights > 0]
        if data.task == "unlabelled":  # its fitted values are measured from the boundary
            return -problem.signs * f
        targets = problem.targets * (1 if problem.budget is None else solution.level)
        if problem.total is not None:
            rho = solution.level - self.zone(f).level
            targets = targets + (-rho if data.task == "regression" else rho)
        return targets - problem.signs * (f - self.base - problem.offset)

    def alpha_at(self, solution: Any) -> Array:
        """α at a ``Solution`` of the same formulation."""
        rows = solution.data.weights > 0
        by_row = {n: v[rows] for n, v in solution.multipliers.items() if np.shape(v) == rows.shape}
        alpha = self.alpha(by_row)
        if alpha is None:
            return self.problem.alpha_for(solution.dual_coef[rows], self.shortfall(solution))
        return alpha


class LoweredBox(Box):
    """A built-in's, from its ``Lowering``."""

    def __init__(self, lowering: Lowering, data: Data) -> None:
        self.lowering, self.data, self.problem = lowering, data, lowering.problem

    def zone(self, f: Array, rho: float = 0.0, scale: float = 1.0) -> Zone:
        outwards = -rho if self.data.task == "regression" else rho
        return Zone.around(self.data, f, scale * self.lowering.level + outwards + 0.0)

    def _primal(self, fit: Fit) -> Primal:
        up, down, level, _, _ = self.zone(fit.f, fit.rho, fit.scale)
        past = np.maximum(up, down)
        return Primal(self.data.y, fit.f, either(past > fit.noise, past, 0), level, fit.w)

    def variables(self, fit: Fit) -> Named:
        return self.without_weight(self._primal(fit))

    def without_weight(self, primal: Primal) -> Named:
        return dict(self.lowering.variables(primal))

    def multipliers(self, fit: Fit) -> Named:
        dual = Dual(fit.alpha, fit.room, fit.v, self._primal(fit))
        return self.linear_multipliers(fit.alpha) | dict(self.lowering.multipliers(dual))

    def linear_multipliers(self, alpha: Array) -> Named:
        anchor = {ANCHOR: (self.problem.signs * alpha).sum()} if self.problem.b_price else {}
        return dict(zip(self.lowering.names, alpha, strict=True)) | anchor

    def alpha(self, multipliers: Mapping[str, Any]) -> Array | None:
        names, net = self.lowering.names, self.lowering.net
        if set(names) <= set(multipliers):
            return np.array([multipliers[name] for name in names])
        if net is None or net not in multipliers:
            return None
        return np.maximum(self.problem.signs * multipliers[net], 0)
