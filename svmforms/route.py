"""The record of what a solve ran."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


class Iterate(NamedTuple):
    """The proved objectives at one step of a solver, in the formulation's own units."""

    iteration: int
    seconds: float
    primal_objective: float
    dual_objective: float


@dataclass(frozen=True)
class Route:
    """What ran, and why.

    Attributes
    ----------
    side
        ``"primal"`` or ``"dual"`` through cvxpy, or ``"both"`` for svmforms' own solvers.
    solver, reason
        The solver whose answer this is, and why it was chosen.
    iterations, seconds
        The solver's iterations, and the time of the whole call.
    polish
        What was done to the solver's answer, or None.
    status, gap_before_polish, variables, constraints
        Through cvxpy: what the solver said, how far off it was, and the size of its problem.
    stopped
        ``"time limit"`` or ``"interrupt"`` if the solve was cut short.
    history
        With ``record=True``, the objectives after each iteration, and then after the polish.
        A long run of SMO is thinned, and an entry's ``iteration`` says which step it is.
    """

    side: str
    solver: str
    reason: str
    iterations: int = 0
    seconds: float = 0.0
    polish: str | None = None
    status: str | None = None
    gap_before_polish: float | None = None
    variables: int | None = None
    constraints: int | None = None
    stopped: str | None = None
    history: tuple[Iterate, ...] = ()

    def __str__(self) -> str:
        what = self.solver if self.side == "both" else f"{self.solver} on the {self.side}"
        parts = [f"{what} ({self.reason})", f"{self.iterations} iterations"]
        parts += [f"status {self.status!r}"] if self.status not in (None, "optimal") else []
        parts += [f"polish: {self.polish}"] if self.polish else []
        parts += [f"stopped by {self.stopped}"] if self.stopped else []
        return ", ".join([*parts, f"{self.seconds:.3g} s"])
