"""The options of ``solve``."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from svmforms.errors import Interval, require
from svmforms.solution import Solution
from svmforms.solvers import policy
from svmforms.solvers.conic import settings


@dataclass(frozen=True)
class Options:
    """Checked options. ``Formulation.solve`` says what each means."""

    side: str | None = None
    solver: str | None = None
    solver_options: Mapping[str, Any] | None = None
    raw: bool = False
    tol: float = 1e-8
    warm_start: Solution | None = None
    time_limit: float | None = None
    record: bool = False
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.side not in (None, "primal", "dual"):
            raise ValueError(f"side must be 'primal' or 'dual', but it is {self.side!r}.")
        if self.solver is not None:
            object.__setattr__(self, "solver", settings.solver_name(self.solver, policy.NAMES))
        require("tol", self.tol, Interval(0, 1, includes_low=False, includes_high=False))
        if self.time_limit is not None:
            require("time_limit", self.time_limit, Interval(0, float("inf"), includes_low=False))
        if not isinstance(self.warm_start, Solution | None):
            raise TypeError("warm_start must be an earlier Solution on the same rows.")
        if self.solver_options and self.solver in (None, *policy.NAMES):
            raise ValueError("solver_options go to a cvxpy solver, so name one with solver=.")
        if self.solver and self.solver_options:
            settings.require_accepted(self.solver, self.solver_options)
        if self.solver in policy.NAMES and (self.side or self.raw):
            raise ValueError(
                f"side and raw apply to cvxpy's solvers, and {self.solver!r} is svmforms' own, "
                f"which works on both sides at once. Leave them out."
            )
        if self.through_cvxpy and (self.record or self.warm_start is not None):
            raise ValueError(
                "record and warm_start need svmforms' own solvers. Leave out side, raw and solver."
            )

    @property
    def through_cvxpy(self) -> bool:
        """Whether the options ask for a cvxpy statement to be solved."""
        return bool(self.side or self.raw or self.solver not in (None, *policy.NAMES))
