"""The same classifier, or the same regression, under another formulation's parameter.

With w_C scaled so that the margin is at 1, and N the total weight,

    λ = 1/C,    B = Σz,    ν = Σα/(CN),    and always    Nν = B + ‖w_C‖²/C.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from svmforms.analysis.intervals import levels, mapped, plateau
from svmforms.display import Table, Tabular
from svmforms.errors import Interval, NotCertifiedError, NotSeparableError, ParameterRangeError
from svmforms.formulations.base import Formulation
from svmforms.formulations.budget import BudgetSVC
from svmforms.formulations.c_svc import CSVC
from svmforms.formulations.epsilon_svr import EpsilonSVR
from svmforms.formulations.hard_margin import HardMargin
from svmforms.formulations.hinge import HingeSVC
from svmforms.formulations.nu_svc import NuSVC
from svmforms.formulations.penalized import PenalizedSVC, PenalizedSVR
from svmforms.losses import EpsilonInsensitive, Hinge
from svmforms.runtime.threads import own_threads
from svmforms.solution import Solution
from svmforms.solution.points import training_points
from svmforms.solving.options import Options
from svmforms.solving.ranges import largest_budget
from svmforms.statement.training import Training

if TYPE_CHECKING:
    import pandas as pd

SAME = 1e-6  # of the margin's level, or of f where that is larger
F = TypeVar("F", bound=Formulation)


class Equivalent(NamedTuple):
    """A formulation whose ``solve`` gives the same classifier, or regression.

    ``interval`` holds every value of ``parameter`` at which that is among the optima.
    """

    formulation: Formulation
    parameter: str
    interval: Interval

    @property
    def value(self) -> float:
        """The formulation's own value of the parameter."""
        return getattr(self.formulation, self.parameter)

    @property
    def unique(self) -> bool:
        """Whether no other value does as well."""
        return self.interval.low == self.interval.high


@dataclass(frozen=True, eq=False, repr=False)
class Equivalents(Tabular):
    """Every equivalent of one solution. ``equivalents[NuSVC]`` is that class's ``Equivalent``."""

    source: Formulation
    found: Mapping[type, Equivalent]
    refused: Mapping[type, str]

    def __getitem__(self, target: type) -> Equivalent:
        if target in self.refused:
            raise ValueError(self.refused[target])
        if target not in self.found:
            names = ", ".join(kind.__name__ for kind in self.found)
            flat = CSVC in self.found and NuSVC not in {*self.found, *self.refused}
            raise ValueError(
                f"The equivalents of {self.source!r} are the classes {names}, "
                f"and {getattr(target, '__name__', target)!r} is not one of them."
                + " Its solution has w = 0, so no margin for B or ν to describe."
                * flat
            )
        return self.found[target]

    def to_frame(self) -> pd.DataFrame:
        """A table with one row for each formulation."""
        import pandas as pd

        rows = {
            k.__name__: (e.parameter, e.value, e.interval.low, e.interval.high)
            for k, e in self.found.items()
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["parameter", "value", "low", "high"])

    def _table(self) -> Table:
        rows = [
            (kind.__name__, f"{e.parameter} = {e.value:.8g}", "" if e.unique else str(e.interval))
            for kind, e in self.found.items()
        ]
        notes = list(self.refused.values())
        header = ("formulation", "parameter", "or anywhere in")
        return Table(f"Equivalents of {self.source!r}", rows, header, notes)


class NotUniqueWarning(UserWarning):
    """An equivalent's parameter is an interval."""


def equivalent(solution: Solution, target: type[F], X: Any = None) -> F:
    """The formulation of class ``target`` that has this solution's classifier, or regression.

    It warns with ``NotUniqueWarning`` if a whole interval of the parameter would do, and
    ``equivalents`` gives the intervals themselves. It raises ``ValueError`` if no value would.

    Parameters
    ----------
    target
        ``CSVC``, ``HingeSVC``, ``PenalizedSVC``, ``BudgetSVC``, ``NuSVC`` or ``HardMargin``; in
        regression, ``EpsilonSVR`` or ``PenalizedSVR``.
    X
        The training points, if they were too many for the solution to keep.
    """
    everything = equivalents(solution, X)
    if target is HardMargin and solution.data.task == "classification":
        if solution.slack @ solution.data.weights > 0:
            raise ValueError(
                f"HardMargin allows no slack, and {len(solution.categories.violating)} points "
                f"violate this solution's margin. BudgetSVC is the form that maximises it."
            )
        return target(kernel=solution.formulation.kernel)
    found = everything[target]
    if not found.unique:
        message = f"Any {found.parameter} in {found.interval} is equivalent."
        warnings.warn(
            f"{found.formulation!r} is not the only answer. {message}", NotUniqueWarning, 2
        )
    return found.formulation  # type: ignore[return-value]


def equivalents(solution: Solution, X: Any = None) -> Equivalents:
    """Every formulation with this solution's classifier, each with its parameter's interval."""
    if not isinstance(solution, Solution):
        raise TypeError(
            f"Equivalence depends on the data, so pass a Solution, as from form.solve(X, y), "
            f"and not a {type(solution).__name__}."
        )
    if not solution.certified:
        raise ValueError("This solution is not certified optimal. Solve again without raw=True.")
    form, C = solution.formulation, _C(solution)
    points = training_points(solution, X)
    with own_threads():
        training = Training.of(replace(solution.data, X=points), form.kernel)
        find = _regressions if form.task == "regression" else _classifiers
        found, refused, tied = {}, {}, form.task != "regression" and _tied(solution, training, C)
        for entry in find(solution, training, C):
            kind = type(entry.formulation)
            if same := _confirmed(entry, solution, training) if tied else entry:
                found[kind] = same
            else:
                refused[kind] = (
                    f"No {kind.__name__} gives this classifier. It is among the optima of "
                    f"{entry.formulation!r}, but solving that does not single it out, as when b or "
                    f"ρ is not unique. Use a nearby parameter, or another formulation."
                )
    return Equivalents(form, found, refused)


def _tied(solution: Solution, training: Training, C: float) -> bool:
    """Whether b or ρ is not unique, so that another formulation may choose otherwise."""
    rhos = levels(solution, training, C)
    return rhos.low < rhos.high or solution.b_interval[0] < solution.b_interval[1]


def _confirmed(entry: Equivalent, solution: Solution, training: Training) -> Equivalent | None:
    """The entry, at its own value or else inside its interval, if solving it gives the same f."""
    by_C = CSVC, HingeSVC, PenalizedSVC
    if isinstance(entry.formulation, by_C) and isinstance(solution.formulation, by_C):
        return entry  # the same problem, times a constant
    low, high, f = entry.interval.low, entry.interval.high, solution.fitted / solution.level
    inside = [] if entry.unique else [min((low + high) / 2, 2 * entry.value)]
    for value in entry.value, *inside:
        form = entry.formulation.with_params(**{entry.parameter: value})
        with suppress(NotCertifiedError, NotSeparableError, ParameterRangeError):
            other = form.solve_prepared(training, Options(warm_start=solution, progress=False))
            if np.allclose(other.fitted / other.level, f, SAME, SAME):
                return entry._replace(formulation=form)
    return None


def _C(solution: Solution) -> float:
    """The C of the equivalent ``CSVC`` or ``EpsilonSVR``."""
    form, weights = solution.formulation, solution.data.weights
    kind, loss = type(form), getattr(form, "loss", None)
    if not getattr(form, "intercept", True):
        raise ValueError(f"Equivalents are found only with an intercept, and {form!r} has none.")
    if kind in (CSVC, EpsilonSVR):
        return form.C
    penalized = kind in (PenalizedSVC, PenalizedSVR) and isinstance(
        loss, Hinge | EpsilonInsensitive
    )
    if kind is HingeSVC or penalized:
        return 1 / form.lam
    if kind is NuSVC:
        return 1 / (solution.data.total_weight * solution.level)
    if kind in (BudgetSVC, HardMargin):  # the least C whose box holds the multipliers
        used = weights > 0
        return float(np.abs(solution.dual_coef[used] / weights[used]).max()) / solution.level
    raise ValueError(
        f"{form!r} has no equivalent: only the forms of the hinge loss (C, λ, B, ν and the hard "
        f"margin) and of the ε-insensitive loss with the penalty ‖w‖² share their solutions."
    )


def _regressions(solution: Solution, training: Training, C: float) -> list[Equivalent]:
    kernel, data = solution.formulation.kernel, solution.data
    epsilon = getattr(solution.formulation, "loss", solution.formulation).epsilon
    Cs = plateau(solution, training, C, np.sign(data.y - solution.fitted), 1.0, epsilon == 0)
    penalized = PenalizedSVR(EpsilonInsensitive(epsilon), 1 / C, kernel=kernel)
    return [
        Equivalent(EpsilonSVR(C, epsilon, kernel=kernel), "C", Cs),
        Equivalent(penalized, "lam", mapped(Cs, lambda c: 1 / c)),
    ]


def _classifiers(solution: Solution, training: Training, C: float) -> list[Equivalent]:
    kernel, data, level = solution.formulation.kernel, solution.data, solution.level
    N, norm2 = data.total_weight, (solution.norm / level) ** 2
    B = float(data.weights @ solution.slack) / level
    nu = min(B + norm2 / C, largest_budget(training)) / N
    rhos = levels(solution, training, C)
    if isinstance(solution.formulation, NuSVC) and rhos.low < rhos.high:
        Cs, nus = mapped(rhos, lambda rho: C / rho), Interval(nu, nu)
        Bs = mapped(rhos, lambda rho: max(N * nu - norm2 / (C * rho), 0))
    else:
        Cs, Bs = plateau(solution, training, C, data.y, level, False), Interval(B, B)
        nus = mapped(Cs, lambda c: min(B + norm2 / c, largest_budget(training)) / N)
    lams = mapped(Cs, lambda c: 1 / c)
    found = [
        Equivalent(CSVC(C, kernel=kernel), "C", Cs),
        Equivalent(HingeSVC(1 / C, kernel=kernel), "lam", lams),
        Equivalent(PenalizedSVC("hinge", 1 / C, kernel=kernel), "lam", lams),
    ]
    if Cs.low == 0 and Cs.high == np.inf:  # w = 0
        return found
    return [
        *found,
        Equivalent(BudgetSVC(B, kernel=kernel), "B", Bs),
        Equivalent(NuSVC(nu, kernel=kernel), "nu", nus),
    ]
