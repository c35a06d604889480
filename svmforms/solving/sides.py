"""A side as a general solver is given it, and the way from its solution to a candidate."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from svmforms import lagrangian
from svmforms.problems.cone_program import ConeProgram
from svmforms.solvers.conic import settings
from svmforms.solving.answer import Answer, Named, Problem, Run
from svmforms.solving.cone_route import ConeProblem
from svmforms.solving.job import Job
from svmforms.solving.options import Options
from svmforms.statement.program import Program
from svmforms.statement.standard_form import StandardForm

Optimum = Callable[[Job, ConeProblem], Answer]


class Side(ABC):
    """The primal or a dual. Its answers are to ``cone`` if that is given, and else to any form.

    ``optimum`` solves a cone program, for a dual that leaves the rest of a candidate open.
    """

    written = False  # whether it is a dual of the user's, which may be wrong

    def __init__(
        self, job: Job, options: Options, optimum: Optimum, cone: ConeProblem | None = None
    ) -> None:
        self.job, self.options, self._optimum, self._cone = job, options, optimum, cone

    @cached_property
    def cone(self) -> ConeProblem:
        """The primal's cone program."""
        return self._cone or self.job.cone(smooth=False, centred=not self.options.raw)

    @cached_property
    def optimum(self) -> Answer:
        """The primal's optimum."""
        return self._optimum(self.job, self.cone)

    @property
    def names(self) -> Named:
        """A blank for each of the primal's multipliers that its solution gives."""
        return {n: np.zeros(c.shape) for n, c in self.job.statement.program.constraints.items()}

    @cached_property
    def problem(self) -> Problem:
        """The numeric form that judges and polishes its answers."""
        box = None if self._cone else self.job.box
        return box if box and self.names and box.takes(self.names) else self.cone

    @cached_property
    def textbook(self) -> Program:
        """The side in plain cvxpy."""
        job = self.job
        return job.form.whole_primal(job.training.data, job.statement.training.decision_function())

    @cached_property
    def standard(self) -> StandardForm:
        """The side in standard form."""
        return StandardForm(self.textbook)

    @cached_property
    def program(self) -> ConeProgram:
        """What the solver is given."""
        program = self.standard.program
        return replace(program, P=program.P.tocsc(), A=program.A.tocsc())

    @abstractmethod
    def from_names(self, variables: Named, multipliers: Named) -> Answer:
        """The answer to ``problem`` that this side's variables and multipliers stand for."""

    def candidate(self, run: Run) -> Answer:
        """The solver's answer, as one to ``problem``."""
        x, z = run.scaling.unscaled(run.verdict.x, run.verdict.z)
        return self.from_names(self.standard.variables(x), self.standard.multipliers(z))

    def value(self, run: Run) -> float:
        """The side's own objective at the solver's answer."""
        return self.standard.sign * run.scaling.cost * run.verdict.upper


class Primal(Side):
    """The statement itself."""

    @cached_property
    def standard(self) -> StandardForm:
        return self.cone.reading.standard

    @cached_property
    def program(self) -> ConeProgram:
        return self.cone.program

    def from_names(self, variables: Named, multipliers: Named) -> Answer:
        if not self.job.training.space.explicit:  # α speaks for w, and so for the best b
            variables = {name: value for name, value in variables.items() if name != "b"}
        return self.problem.candidate(variables, multipliers)

    def candidate(self, run: Run) -> Answer:
        found = self.cone.from_run(run)
        return (
            found if self.problem is self.cone else self.from_names(found.values, found.multipliers)
        )


class WrittenDual(Side):
    """``state_dual``, whose variables are the primal's multipliers."""

    written = True

    @cached_property
    def textbook(self) -> Program:
        job, data, centred = self.job, self.job.training.data, False
        if job.box and job.box.takes({}) and not self.options.raw:  # a free b absorbs offsets
            centred = not job.box.box.problem.balance
            data = data if job.reading else replace(data, y=data.y - job.box.box.problem.offset)
        gram = job.statement.training.gram(centred)
        if self.options.solver in settings.NEED_A_FACTOR:
            gram.K = None
        return job.form.whole_dual(data, gram)

    @cached_property
    def names(self) -> Named:
        return {name: np.zeros(v.shape) for name, v in self.textbook.variables.items()}

    def from_names(self, variables: Named, multipliers: Named) -> Answer:
        variables = self.job.statement.program.scattered(variables)
        if not isinstance(self.problem, ConeProblem):
            # The LP's w is the multiplier of its bounds on Σαyx.
            bounds = "w_plus" in multipliers and "w_minus" in multipliers
            w = {"w": multipliers["w_plus"] - multipliers["w_minus"]} if bounds else {}
            return self.problem.candidate(w, variables)
        own = list(self.job.statement.program.constraints)
        if own and not set(own) & set(variables):
            raise ValueError(
                f"Name the variables of {self.job.statement.owner}.state_dual after its "
                f"multipliers, {own}."
            )
        return self.problem.candidate({}, variables, self.optimum)  # type: ignore[arg-type]


class DerivedDual(Side):
    """The dual that is derived from the primal, which gives the primal's variables too."""

    @cached_property
    def _derived(self) -> lagrangian.DerivedDual:
        return lagrangian.derive(Primal(self.job, self.options, self._optimum).textbook)

    @cached_property
    def textbook(self) -> Program:
        return self._derived.program

    def from_names(self, variables: Named, multipliers: Named) -> Answer:
        found, cones = self._derived.recover(variables, multipliers), self.program.cones
        if not (cones.psd or cones.power) or self.options.raw:
            return self.problem.candidate(*found)
        # On these cones the primal's multipliers that have no names come out with half the digits,
        # which is too rough for the polish, unless they are completed around the optimum.
        return self.problem.candidate(*found, self.optimum)


def side_of(job: Job, name: str) -> type[Primal | WrittenDual | DerivedDual]:
    """The kind of side that ``side=name`` asks for."""
    return Primal if name == "primal" else WrittenDual if job.form.states_dual else DerivedDual
