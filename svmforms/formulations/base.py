"""What every formulation has in common."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from svmforms import lagrangian
from svmforms.arrays import Array
from svmforms.certificate import KKTReport
from svmforms.certificate.report import DEFAULT_TOL
from svmforms.data import Data, Task, read_data
from svmforms.formulations import restatements
from svmforms.formulations.candidates import check_candidate
from svmforms.formulations.general import check_stated, solve_stated, textbook_primal
from svmforms.formulations.lowered import Fit, Lowered, Names
from svmforms.formulations.options import Options
from svmforms.formulations.routes import solve_lowered
from svmforms.kernels import Kernel, Linear, as_kernel
from svmforms.problems.margin import MarginProblem
from svmforms.runtime.threads import own_threads
from svmforms.solution import Solution
from svmforms.statement import parameters
from svmforms.statement.program import DecisionFunction, Gram, Program
from svmforms.statement.training import Training


@dataclass(frozen=True, repr=False)
class Formulation:
    """An optimisation problem over data, as an immutable value.

    A subclass is a frozen dataclass of its parameters that writes ``state_primal``.
    """

    kernel: Kernel = field(default=Linear(), kw_only=True)
    task: ClassVar[Task]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        for kind in cls.__mro__:
            if issubclass(kind, Formulation):
                parameters.require_dataclass(kind)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kernel", as_kernel(self.kernel))

    def __init_subclass__(cls) -> None:
        restatements.drop_stale(cls)
        if "__repr__" not in vars(cls):  # dataclass would write its own, with the kernel first
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    # What a formulation writes

    def state_primal(self, data: Data, f: DecisionFunction) -> Program:
        """The primal problem, with each constraint named after its multiplier."""
        raise NotImplementedError(f"{type(self).__name__} must define state_primal(self, data, f).")

    def state_dual(self, data: Data, gram: Gram) -> Program:
        """The dual problem, with each variable named after the primal's multiplier."""
        raise NotImplementedError(f"{type(self).__name__} states no dual.")

    def lower(self, data: Data) -> MarginProblem | None:
        """The same problem in the numeric form, which brings the fast solvers and proved bounds."""
        return None

    def read_alpha(self, named: Mapping[str, Array], problem: MarginProblem) -> Array:
        """The numeric form's α, from the primal's multipliers or the dual's variables."""
        return np.array([named[name] for name in problem.names])

    def name_results(self, fit: Fit) -> Names:
        """The statement's other variables and multipliers, from the numeric form's solution."""
        return {}, {}

    def check_range(self, training: Training) -> None:
        """Raise if the parameters are plainly out of range for this data. Every solve runs it."""

    def diagnose(self, training: Training) -> None:
        """Raise if the problem has no useful solution. It runs only when a solve is in doubt."""

    def width(self, solution: Solution) -> tuple[str, float]:
        """What ``solution.margin_width`` is called, and its value."""
        return "margin width", 2 * solution.level / solution.norm if solution.norm else np.inf

    @property
    def states_dual(self) -> bool:
        """Whether ``state_dual`` was written."""
        return type(self).state_dual is not Formulation.state_dual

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

        Without a lowering the KKT residuals must be within ``tol`` too, and they alone decide if
        no bound can be proved. The result's ``proved`` says which.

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
            Further per-sample arrays, which the statement reads from ``data.extra``.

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
            training = self.prepare(X, y, sample_weight, **extra)
            return self.solve_prepared(training, options, started)

    def prepare(self, X: Any, y: Any = None, sample_weight: Any = None, **extra: Any) -> Training:
        """The checked data in this formulation's feature space."""
        return Training.of(read_data(X, y, sample_weight, self.task, extra), self.kernel)

    def solve_prepared(
        self, training: Training, options: Options | None = None, started: float | None = None
    ) -> Solution:
        """``solve`` on prepared data, which formulations with the same kernel can share."""
        options = options or Options()
        if options.through_cvxpy and not self.states_dual:
            options = replace(options, side=options.side or "primal")
        derived = options.side == "dual" and not self.states_dual
        with own_threads():
            if derived or self.lower(training.data) is None:
                return solve_stated(self, training, options, started)
            return solve_lowered(self._lowered(training), options, started)

    def _lowered(self, training: Training) -> Lowered:
        lowered = Lowered.of(self, training)
        if lowered.problem.balance:
            training.require_origin(type(self).__name__)
        restatements.require_same_optimum(self, training)
        return lowered

    def primal(self, X: Any, y: Any = None, sample_weight: Any = None, **extra: Any) -> Program:
        """The textbook primal on the rows of positive weight. ``.problem`` is plain cvxpy."""
        training = self.prepare(X, y, sample_weight, **extra)
        program = textbook_primal(self, training)
        training.require_extras_read(type(self).__name__)
        return program

    def dual(self, X: Any, y: Any = None, sample_weight: Any = None, **extra: Any) -> Program:
        """The dual on the rows of positive weight, derived if none was written.

        ``.problem`` is plain cvxpy.
        """
        if not self.states_dual:
            return lagrangian.derive(self.primal(X, y, sample_weight, **extra)).program
        training = self.prepare(X, y, sample_weight, **extra)
        return self.state_dual(training.data, training.gram())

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
        **extra: Any,
    ) -> KKTReport:
        """The KKT report for a candidate of your own: w and b, or α, or both.

        What is missing is filled in as favourably as possible, and the report's notes say how.
        ``multipliers`` takes any of the statement's multipliers by name.
        """
        with own_threads():
            training = self.prepare(X, y, sample_weight, **extra)
            alphas = {"alpha": alpha, "alpha_star": alpha_star} | dict(multipliers or {})
            problem = self.lower(training.data)
            if problem is None or multipliers or "alpha" not in problem.names:
                return check_stated(self, training, w, b, alphas, tol)
            return check_candidate(self._lowered(training), w, b, alphas, tol)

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
        cls = type(self)
        primal: Any = cls.state_primal
        dual: Any = cls.state_dual if self.states_dual else None
        return lagrangian.describe(
            self, primal, dual, task=self.task, kernel=self.kernel, title=repr(self)
        )
