"""What every route gives, so that nothing above it asks which route it was."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from svmforms.arrays import Array
from svmforms.certificate import Residual
from svmforms.certificate.verdict import Verdict
from svmforms.predictors import Predictor
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.lowerings import Primal
from svmforms.problems.scaling import Scaling
from svmforms.route import Route
from svmforms.solvers.monitor import Monitor
from svmforms.statement.admission import Statement
from svmforms.statement.zones import Zone

Named = Mapping[str, Any]

STRICTER = 100  # the gap is held to tol, and the KKT residuals to this many times tol


class Trained(NamedTuple):
    """One decision function: w in the statement's coordinates, b, and each point's coefficient."""

    predictor: Predictor
    w: Array
    b: Any
    coef: Array


class Places(NamedTuple):
    """Where the points lie. Within ``tolerance`` of an edge, a point counts as on it.

    ``at_bound`` marks those with every multiplier at a bound. ``noise`` is the rounding in f.
    """

    zone: Zone
    tolerance: Array | float
    at_bound: Array
    noise: float


class Answer(Protocol):
    """A candidate for the optimum with what it proves, on the rows of positive weight."""

    @property
    def statement(self) -> Statement:
        """The statement that its variables belong to."""

    @property
    def objectives(self) -> tuple[float, float]:
        """The primal and the dual objective."""

    @property
    def error(self) -> float:
        """What is compared with ``tol``: the relative gap, or a KKT residual if that is larger."""

    @property
    def proved(self) -> bool:
        """Whether the optimum is sure to lie between the objectives."""

    @property
    def acceptable(self) -> bool:
        """Whether a small error is enough. An LP or a QP must be proved as well."""

    @property
    def final(self) -> bool:
        """Whether another attempt could not make it more exact."""

    @property
    def flat(self) -> bool:
        """Whether w cannot be told from zero, which may mean a parameter out of its range."""

    def sharpened(self, tol: float) -> Answer:
        """Itself, or with a proof in more digits if its error bounds are what exceeds ``tol``."""

    def out_of_digits(self, tol: float) -> bool:
        """Whether rounding, and not the solver, is what keeps it from a proof."""

    @property
    def values(self) -> Named:
        """Every variable of the statement by name, the functions' values among them."""

    @property
    def sizes(self) -> Named:
        """The sizes to expect of those whose value may be no guide."""

    @property
    def multipliers(self) -> Named:
        """Every multiplier of the statement by name."""

    @property
    def functions(self) -> list[Trained]:
        """Each decision function, the one that predicts first."""

    @property
    def places(self) -> Places:
        """Where the points lie."""

    @property
    def settled(self) -> Answer:
        """The conventional one of several optima."""

    @property
    def interval(self) -> tuple[Any, Any]:
        """Where b is optimal."""

    def residuals(self) -> tuple[Residual, ...]:
        """The KKT conditions, on the same rows."""

    def details(self) -> Details:
        """What else a result says."""


class Details(NamedTuple):
    """The rest of a result.

    Attributes
    ----------
    losses
        The multipliers of the losses, under the names α and α*.
    shared
        The variables and multipliers that have nothing to do with the points, whatever their shape.
    missing
        What the model has besides f.
    without_weight
        Gives the variables at rows that the statement never saw, where they have a meaning.
    """

    losses: Named
    shared: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    missing: str | None = None
    without_weight: Callable[[Primal], Named] = lambda primal: {}


class Run(NamedTuple):
    """A general solver's answer, judged in the units in which it solved the program."""

    scaling: Scaling
    program: ConeProgram
    verdict: Verdict


class Attempt(NamedTuple):
    """What one solver gave, and any reason not to certify it whatever its error."""

    answer: Answer | None
    route: Route
    objection: str | None = None


class Problem(Protocol):
    """A numeric form of a statement."""

    def candidate(self, variables: Named, multipliers: Named, around: Any = None) -> Answer:
        """The answer with these values by name, and the rest to suit them or as in ``around``."""

    def polished(self, rough: Any, effort: int, monitor: Monitor) -> tuple[Answer, str | None]:
        """The optimum near one of its own answers, and the name of the method if that was found."""

    def at_stop(self, latest: Any, monitor: Monitor) -> Answer:
        """The best answer for a solve that is cut short, with its ``latest`` one if any."""
