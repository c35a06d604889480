"""A formulation on some data: its statement, and the numeric forms that are read from it."""

from __future__ import annotations

from typing import Any

from svmforms.kernels.base import require_gram_fits
from svmforms.solvers import policy
from svmforms.solving.box_route import BoxProblem
from svmforms.solving.cone_route import ConeProblem
from svmforms.statement.admission import admitted, trusted
from svmforms.statement.boxes import LoweredBox
from svmforms.statement.read_box import NoBox, ReadBox
from svmforms.statement.reading import Reading
from svmforms.statement.standard_form import StandardForm
from svmforms.statement.training import LARGEST_FACTORED, Training


class Job:
    """States the primal, and refuses one that has no meaning.

    Attributes
    ----------
    box
        Its margin problem, if its dual is a box. If not, ``reason`` says what is in the way.
    reading
        What was read from it. A built-in brings its margin problem, and is not read.
    """

    def __init__(self, form: Any, training: Training) -> None:
        form.check_range(training)
        self.form, self.training, self.reason = form, training, "a dual over a box"
        self.box: BoxProblem | None = None
        self.reading: Reading | None = None
        if lowering := form._lowering(training.data):
            self.statement = trusted(form, training)
            if not form.states_rule:
                training.require_extras_read(self.statement.owner)
            self.box = BoxProblem(self.statement, LoweredBox(lowering, training.data))
            return
        self.statement = admitted(form, training)
        self.reading = Reading.of(self.statement)
        try:
            self.box = BoxProblem(self.statement, ReadBox(self.reading))
        except NoBox as obstacle:
            self.reason = str(obstacle)

    def cone(self, smooth: bool, centred: bool = True) -> ConeProblem:
        """The cone program, for which a kernel is factored. See ``StandardForm`` for ``smooth``."""
        if not self.statement.explicit:
            if self.box is None:
                purpose = f"{self.statement.owner} has {self.reason}, so its dual is no box, and it"
                advice = "Take fewer rows, or explicit features such as scikit-learn's Nystroem."
                require_gram_fits(self.statement.training.data.N, LARGEST_FACTORED, purpose, advice)
            state = trusted if self.reading is None else admitted
            self.statement = state(self.form, self.statement.training, explicit=True)
        statement = self.statement
        reading = self.reading or Reading(
            statement, StandardForm(statement.program, statement.functions)
        )
        return ConeProblem(reading.for_solvers(statement, smooth, centred), centred)

    def obstacle(self, cone: ConeProblem) -> str | None:
        """Why the cone program must go whole to a general solver, if it must."""
        if exotic := cone.reading.standard.exotic:
            return f"{exotic} needs an exponential or a power cone"
        return policy.obstacle(cone.reading.elimination.saddle, cone.tie)
