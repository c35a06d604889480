"""Testing a hand-derived dual against its primal."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from svmforms.arrays import Array
from svmforms.display import Table, Tabular
from svmforms.duality.problems import Problem, problems
from svmforms.errors import Interval, require
from svmforms.formulations.base import Formulation, require_formulation
from svmforms.internals.of_cvxpy import kind_of
from svmforms.runtime.threads import own_threads
from svmforms.statement.admission import admitted
from svmforms.statement.program import Program

SOLVER_TOL = 1e-9
FEWEST_TESTS = 5  # problems with an optimum, below which a pass would mean little


@dataclass(frozen=True, eq=False)
class Counterexample(Problem):
    """A problem on which the dual is wrong.

    ``form.primal(X, y, sample_weight, **extra)`` and ``form.dual(...)`` show it again. ``primal``
    and ``dual`` are the optimal values, where an infeasible or unbounded dual has an infinite one.
    """

    primal: float
    dual: float
    reason: str


@dataclass(frozen=True, repr=False)
class DualCheck(Tabular):
    """The verdict on a dual, after it was compared with the primal on ``tested`` problems."""

    form: Formulation
    tested: int
    counterexample: Counterexample | None

    @property
    def ok(self) -> bool:
        """Whether no counterexample was found. That is evidence, and not a proof."""
        return self.counterexample is None

    def __bool__(self) -> bool:
        return self.ok

    def _table(self) -> Table:
        found, owner = self.counterexample, type(self.form).__name__
        if found is None:
            agreed = f"The dual of {owner} agrees with its primal on {self.tested} random problems."
            return Table(agreed, [])
        arrays = {"X": found.X, "y": found.y, "sample_weight": found.sample_weight, **found.extra}
        rows = [("form", repr(found.form))]
        rows += [
            (key, str(values.tolist())) for key, values in arrays.items() if values is not None
        ]
        rows += [("primal optimum", f"{found.primal:.7g}"), ("dual optimum", f"{found.dual:.7g}")]
        title = f"The dual of {owner} is wrong. The smallest counterexample found:"
        return Table(title, rows, notes=[found.reason])


class _Untestable(Exception):
    """The problem says nothing about the dual."""


def check_dual(
    form: Formulation,
    *,
    trials: int = 40,
    seed: int = 0,
    tol: float = 1e-5,
    n_features: int | None = None,
    **extra: Any,
) -> DualCheck:
    """Test ``form.state_dual`` against ``form.state_primal`` on small random problems.

    The two optimal values must agree, and the dual's variables must be the multipliers of the
    primal's constraints of the same names. The problems vary the data, the sample weights and the
    formulation's parameters. One that fails is shrunk for as long as it keeps failing.

    Parameters
    ----------
    trials, seed
        How many problems to draw, and from which seed. Those with no optimum are passed over.
    tol
        The relative difference in value that counts as a failure.
    n_features
        The number of columns, for a formulation that needs a particular one.
    **extra
        Examples of the extra arrays that the statements read, from which rows are drawn. By
        default they are made up.
    """
    require_formulation(form, "check_dual")
    require("trials", trials, Interval(FEWEST_TESTS, np.inf))
    require("tol", tol, Interval(10 * SOLVER_TOL, 1))
    if not form.states_dual:
        raise ValueError(
            f"{type(form).__name__} has no state_dual to check. Write one, or see the derived dual "
            f"with derive_dual(form, X, y)."
        )
    tested, obstacle = 0, ""
    with own_threads():
        for problem in problems(form, trials, seed, n_features, extra):
            try:
                found = _test(problem, tol)
            except _Untestable as cause:
                obstacle = str(cause)
                continue
            tested += 1
            if found:
                return DualCheck(form, tested, _shrunk(found, form, tol))
    if tested < FEWEST_TESTS:
        raise ValueError(
            f"Only {tested} of {trials} random problems could test {form!r}. On another, "
            f"{obstacle} Pass more trials, n_features, or examples of its extra arrays."
        )
    return DualCheck(form, tested, None)


def _shrunk(found: Counterexample, original: Formulation, tol: float) -> Counterexample:
    for problem in found.simpler(original):
        with suppress(_Untestable):
            if smaller := _test(problem, tol):
                return _shrunk(smaller, original, tol)
    return found


def _test(problem: Problem, tol: float) -> Counterexample | None:
    form = problem.form
    try:
        with np.errstate(all="raise"), warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)  # such as the mean of an empty group
            training = problem.prepare()
            form.check_range(training)
            located = admitted(form, training, to_solve=False).training  # with any points of f.at
            primal = form.whole_primal(training.data, located.decision_function())
    except (ValueError, ArithmeticError, RuntimeWarning) as error:
        raise _Untestable(f"it said: {error}") from error
    p = _optimum(primal.problem)
    if not np.isfinite(p):
        raise _Untestable(f"the primal was {primal.problem.status}.")
    dual = form.whole_dual(training.data, located.gram())
    reason: str | None
    if not dual.problem.is_dcp():
        reason, d = "The dual is not convex by cvxpy's rules: look for a flipped sign.", np.nan
    else:
        d = _optimum(dual.problem)
        slack = tol * abs(p) + 1e-2 * tol  # the problems are of order one
        reason = _values_differ(primal, p, d, slack) or _not_multipliers(primal, dual, p, slack)
    data = problem.X, problem.y, problem.sample_weight, problem.extra
    return Counterexample(form, *data, p, d, reason, kinds=problem.kinds) if reason else None


def _optimum(problem: cp.Problem) -> float:
    tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), SOLVER_TOL)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        try:
            problem.solve("CLARABEL", **tolerances)
        except cp.SolverError as error:
            raise _Untestable("the solver failed.") from error
    if problem.status not in (cp.OPTIMAL, cp.INFEASIBLE, cp.UNBOUNDED):
        raise _Untestable(f"the solver's answer was {problem.status}.")
    # Not problem.value, which is infinite when rounding puts α just outside a logarithm's domain.
    return float(problem.solution.opt_val)


def _sense(primal: Program) -> int:
    return -1 if isinstance(primal.objective, cp.Maximize) else 1


def _values_differ(primal: Program, p: float, d: float, slack: float) -> str | None:
    if abs(p - d) <= slack:
        return None
    if abs(p + d) <= slack:
        return "The dual's optimum is minus the primal's. State it with the primal's value."
    if _sense(primal) * (d - p) > 0:
        return (
            "The dual passes the primal's optimum, which weak duality forbids. Look for a "
            "forgotten constraint, a bound that is too loose, or a wrong factor or sign."
        )
    return (
        "The dual falls short of the primal's optimum. Look for a constraint too many, a bound "
        "that is too tight, or a wrong factor or sign."
    )


def _not_multipliers(primal: Program, dual: Program, p: float, slack: float) -> str | None:
    """True multipliers can take the place of their constraints: the optimum stays what it was."""
    values: Mapping[str, Array] = {
        key: variable.value
        for key, variable in dual.variables.items()
        if kind_of(primal.constraints.get(key)) in ("Equality", "Inequality")
        and variable.size == primal.constraints[key].size
    }
    if not values:
        return None
    lagrangian = _sense(primal) * primal.objective.expr
    for key, value in values.items():
        constraint = primal.constraints[key]
        value = value if kind_of(constraint) == "Equality" else np.maximum(value, 0)
        lagrangian += cp.sum(cp.multiply(np.reshape(value, constraint.shape), constraint.expr))
    # L is flat in some directions, along which rounding would make it unbounded.
    for x in primal.problem.variables():
        lagrangian += cp.sum_squares(x - x.value) / (2 * max(1.0, float(np.sum(x.value**2))))
    kept = [constraint for key, constraint in primal.constraints.items() if key not in values]
    if _optimum(cp.Problem(cp.Minimize(lagrangian), kept)) >= _sense(primal) * p - 10 * slack:
        return None
    return (
        f"The values agree, but the dual's {', '.join(values)} is not the multiplier of the "
        f"primal's constraint of that name. Look for a flipped sign, swapped names or a rescaling."
    )
