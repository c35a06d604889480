"""What every formulation has in common."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from svmforms import lagrangian
from svmforms.certificate import KKTReport
from svmforms.certificate.report import DEFAULT_TOL
from svmforms.data import Data, Task, read_data
from svmforms.kernels import Kernel, Linear, as_kernel
from svmforms.problems.lowerings import Lowering
from svmforms.runtime.threads import own_threads
from svmforms.solution import Solution
from svmforms.solution.labels import usual_prediction
from svmforms.solution.rules import NewRows, TrainedFunction
from svmforms.solving import search
from svmforms.solving.check import check_candidate
from svmforms.solving.job import Job
from svmforms.solving.options import Options
from svmforms.statement import parameters
from svmforms.statement.admission import admitted, textbook_primal
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program
from svmforms.statement.training import Training, require_factored

RESTATEMENTS = ("state_dual", "_lowering", "check_range", "diagnose", "translated")


@dataclass(frozen=True, repr=False)
class Formulation:
    """An optimisation problem over data, as an immutable value.

    A subclass is a frozen dataclass of its parameters that writes ``state_primal``.
    """

    kernel: Kernel = field(default=Linear(), kw_only=True)
    task: ClassVar[Task]
    scoring: ClassVar[Any] = None  # the scorer of ``tune``, where accuracy or R² would mislead

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        for kind in cls.__mro__:
            if issubclass(kind, Formulation):
                parameters.require_dataclass(kind)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kernel", as_kernel(self.kernel))

    def __init_subclass__(cls) -> None:
        _drop_stale(cls)
        if "__repr__" not in vars(cls):  # dataclass would write its own, with the kernel first
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    # What a formulation writes

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        """The primal problem, with each constraint named after its multiplier."""
        raise NotImplementedError(f"{type(self).__name__} must define state_primal(self, data, f).")

    def state_dual(self, data: Data, gram: Gram) -> Program:
        """The dual problem, with each variable named after the primal's multiplier."""
        raise NotImplementedError(f"{type(self).__name__} states no dual.")

    def state_score(self, data: NewRows, f: TrainedFunction) -> Any:
        """The decision function at new rows, in NumPy. By default it is ``f.values``.

        Write it if the model's score is more than f, as in ``f.values + f.another("g").values``.
        """
        return f.values

    def state_prediction(self, data: NewRows, f: TrainedFunction) -> Any:
        """The prediction at new rows, in NumPy and in the terms of the statement's y.

        Two classes are ±1, and 0 abstains. More are indices into ``data.classes``, and −1 abstains.
        By default it is the score's sign, its largest column, or in regression the score itself.
        """
        return usual_prediction(self.task, np.asarray(self.state_score(data, f)))

    def check_range(self, training: Training) -> None:
        """Raise if the parameters are plainly out of range for this data. Every solve runs it."""

    def diagnose(self, training: Training) -> None:
        """Raise if the problem has no useful solution. It runs only when a solve is in doubt."""

    def width(self, solution: Solution) -> tuple[str, float]:
        """What ``solution.margin_width`` is called, and its value."""
        return "margin width", 2 * solution.level / solution.norm if solution.norm else np.inf

    def _lowering(self, data: Data) -> Lowering | None:
        """A built-in's margin problem, written out. Any other statement is read."""
        return None

    @property
    def states_dual(self) -> bool:
        """Whether ``state_dual`` was written."""
        return type(self).state_dual is not Formulation.state_dual

    @property
    def states_prediction(self) -> bool:
        """Whether ``state_prediction`` was written."""
        return type(self).state_prediction is not Formulation.state_prediction

    @property
    def states_rule(self) -> bool:
        """Whether ``state_score`` or ``state_prediction`` was written."""
        return self.states_prediction or type(self).state_score is not Formulation.state_score

    def whole_primal(self, data: Data, f: DecisionFunction) -> Program:
        """``state_primal``, with any constraint that an option adds."""
        return self.state_primal(data, f)

    def whole_dual(self, data: Data, gram: Gram) -> Program:
        """``state_dual``, less any constraint that an option removes."""
        return self.state_dual(data, gram)

    def read(self, X: Any, y: Any, sample_weight: Any, extra: Mapping[str, Any]) -> Data:
        """The checked data."""
        return read_data(X, y, sample_weight, self.task, extra, objects=self.kernel.takes_objects)

    # What a user calls

    def solve(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        side: str | None = None,
        solver: str | None = None,
        solver_options: Mapping[str, Any] | None = None,
        raw: bool = False,
        tol: float = 1e-8,
        warm_start: Solution | None = None,
        time_limit: float | None = None,
        record: bool = False,
        progress: bool | None = None,
        **extra: Any,
    ) -> Solution:
        """The optimum, certified to a relative duality gap of ``tol``.

        The statement itself is then evaluated at the answer, and must agree. Unless its dual is a
        box, the KKT residuals must be within ``tol`` too, and they alone decide if no bound can be
        proved. The result's ``proved`` says which.

        Parameters
        ----------
        X, y, sample_weight
            The data. A weight of k equals k copies of the row.
        side
            ``"primal"`` or ``"dual"``: solve that statement through cvxpy.
        solver
            ``"interior"``, ``"smo"``, ``"coordinate"``, ``"simplex"`` or any installed cvxpy
            solver. A named solver is never swapped for another.
        solver_options
            Passed on to a named cvxpy solver.
        raw
            Show what the solver does on the textbook problem: no rescaling, no polish, and
            ``certified=False`` in place of an error.
        warm_start
            An earlier solution on the same rows, such as one for a nearby C.
        time_limit
            Seconds after which the best bounds so far are returned, uncertified, with a warning.
        record
            Keep the objectives at every step, in ``route.history``.
        progress
            Whether to show a progress bar. By default a long solve shows one in a terminal or a
            notebook.
        **extra
            Further arrays, which the statement reads from ``data.extra``.

        Raises
        ------
        NotCertifiedError
            If the gap stays above ``tol``. It carries the best ``solution``.
        SolveInterrupted
            On Ctrl-C. It is a ``KeyboardInterrupt`` that carries the best ``solution``.
        """
        started = time.perf_counter()
        options = Options(
            side, solver, solver_options, raw, tol, warm_start, time_limit, record, progress
        )
        with own_threads():
            data = self.read(X, y, sample_weight, extra)
            if options.through_cvxpy and not self.kernel.semidefinite:  # before its long test
                require_factored(int(np.count_nonzero(data.weights)))
            return self.solve_prepared(Training.of(data, self.kernel), options, started)

    def prepare(self, X: Any, y: Any = None, sample_weight: Any = None, **extra: Any) -> Training:
        """The checked data in this formulation's feature space."""
        return Training.of(self.read(X, y, sample_weight, extra), self.kernel)

    def solve_prepared(
        self, training: Training, options: Options | None = None, started: float | None = None
    ) -> Solution:
        """``solve`` on prepared data, which formulations with the same kernel can share."""
        with own_threads():
            return search.solve(Job(self, training), options or Options(), started)

    def primal(self, X: Any, y: Any = None, sample_weight: Any = None, **extra: Any) -> Program:
        """The textbook primal on the rows of positive weight. ``.problem`` is plain cvxpy.

        It may have whole-number variables, which ``solve`` refuses.
        """
        training = self.prepare(X, y, sample_weight, **extra)
        return textbook_primal(self, training)

    def dual(self, X: Any, y: Any = None, sample_weight: Any = None, **extra: Any) -> Program:
        """The dual on the rows of positive weight, derived if none was written.

        ``.problem`` is plain cvxpy.
        """
        if not self.states_dual:
            return lagrangian.derive(self.primal(X, y, sample_weight, **extra)).program
        training = self.prepare(X, y, sample_weight, **extra)
        return self.whole_dual(
            training.data, admitted(self, training, False, False).training.gram()
        )

    def latex(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        notation: lagrangian.Notation = "matrices",
        **extra: Any,
    ) -> str:
        r"""The primal, the dual and a legend as LaTeX source, to go between ``\[`` and ``\]``.

        It needs ``amsmath`` alone. The dual is derived if none was written.

        Parameters
        ----------
        X, y, sample_weight, **extra
            The data, as for ``solve``. Only a statement that needs particular data has to be given
            any. The formulas have weights if the data have.
        notation
            ``"matrices"``, or ``"sums"`` for sums over i and j.

        Raises
        ------
        ValueError
            If the statement needs particular data, and none were given.
        """
        if X is None and (y is not None or sample_weight is not None or extra):
            raise TypeError("latex takes y, sample_weight and extra arrays only together with X.")
        training = None if X is None else self.prepare(X, y, sample_weight, **extra)
        return lagrangian.describe(self, training, notation).latex()

    def check(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        w: Any = None,
        b: Any = None,
        alpha: Any = None,
        alpha_star: Any = None,
        multipliers: Mapping[str, Any] | None = None,
        tol: float = DEFAULT_TOL,
        decimals: int | None = None,
        **extra: Any,
    ) -> KKTReport:
        """The KKT report for a candidate of your own: w and b, or α, or both.

        What is missing is filled in as favourably as possible. If the candidate fails, the report's
        notes say which parts are right, why the others are not, and which slip would explain it.

        Parameters
        ----------
        X, y, sample_weight, **extra
            The data, as for ``solve``.
        w, b, alpha, alpha_star
            The candidate, in numbers, fractions or text such as ``"2/5"``.
        multipliers
            Any of the statement's multipliers, by name.
        tol
            The largest relative residual, and gap, that passes.
        decimals
            Pass the candidate if some optimum equals it when both are rounded to so many places.
        """
        with own_threads():
            training = self.prepare(X, y, sample_weight, **extra)
            alphas = {"alpha": alpha, "alpha_star": alpha_star} | dict(multipliers or {})
            if decimals is None:
                return self._check_prepared(training, w, b, alphas, tol)
            return check_candidate(Job(self, training), w, b, alphas, tol, decimals=decimals)

    def _check_prepared(
        self, training: Training, w: Any, b: Any, alphas: Mapping[str, Any], tol: float
    ) -> KKTReport:
        return check_candidate(Job(self, training), w, b, alphas, tol)

    @property
    def fit(self) -> NoReturn:
        """Not here: a formulation is solved, and an estimator is fitted."""
        raise AttributeError(
            "A formulation has no fit. Call solve(X, y), which returns the Solution, or use "
            "svmforms.estimators.SVMClassifier or SVMRegressor for scikit-learn."
        )

    def with_params(self, **changes: Any) -> Self:
        """A copy with some parameters changed. ``kernel__gamma=2`` reaches into the kernel."""
        return parameters.changed(self, changes)

    def __repr__(self) -> str:
        return parameters.as_call(self)

    def _repr_latex_(self) -> str | None:
        try:
            return lagrangian.inline(self.latex())
        except ValueError:  # a notebook then shows the plain repr
            return None


def _drop_stale(cls: type) -> None:
    """Give the default back to each restatement that was written for another primal."""

    def owners(kind: type, name: str) -> list[type]:
        return [base for base in kind.__mro__ if name in vars(base)]

    primals = owners(cls, "state_primal")
    author, root = primals[0], primals[-1]
    for name in (name for name in RESTATEMENTS if hasattr(cls, name)):
        writers = owners(cls, name)
        # A mixin with no primal of its own is taken to restate the one that it stands before.
        known_to_it = [*owners(writers[0], "state_primal"), root][0]
        stands_before = cls.__mro__.index(writers[0]) <= cls.__mro__.index(author)
        if not (stands_before and known_to_it in (author, root)) and len(writers) > 1:
            setattr(cls, name, vars(writers[-1])[name])


def require_formulation(form: Any, caller: str) -> None:
    """Raise unless ``form`` is an instance of a formulation."""
    if not isinstance(form, Formulation):
        raise TypeError(f"{caller} needs a formulation such as CSVC(C=1.0), but got {form!r}.")
