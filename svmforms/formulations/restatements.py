"""Keeping the methods that restate a primal, such as its dual and its lowering, true to it."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from svmforms.errors import NotCertifiedError, NotSeparableError, ParameterRangeError
from svmforms.formulations.general.attempts import optimum
from svmforms.formulations.general.stated import Stated
from svmforms.formulations.lowered import Lowered
from svmforms.formulations.options import Options
from svmforms.formulations.routes import solve_lowered
from svmforms.statement.training import Training

RESTATEMENTS = (
    "state_dual", "lower", "read_alpha", "name_results", "check_range", "diagnose", "translated",
)  # fmt: skip
SAMPLE = 24  # rows on which a lowering is compared with its statement

_agreed: set[tuple[type, str, bool]] = set()


def drop_stale(cls: type) -> None:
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


def require_same_optimum(form: Any, training: Training) -> None:
    """Raise if a user's ``lower`` and ``state_primal`` disagree on a few of the rows.

    The certificate is for the lowering, so it would vouch for the answer to another problem. Each
    set of parameters is compared once without weights and once with them.
    """
    if type(form).lower.__module__.startswith("svmforms."):  # the library's tests compare its own
        return
    key = type(form), repr(form), bool((training.data.weights != 1).any())
    if key in _agreed:
        return
    few = _sample(training)
    no_optimum = NotCertifiedError, NotSeparableError, ParameterRangeError  # so nothing to compare
    with suppress(*no_optimum), np.errstate(all="ignore"):
        stated = optimum(Stated.of(form, few))
        lowered = solve_lowered(Lowered.of(form, few), Options(progress=False))
        expected, found = stated.objectives[0], lowered.primal_objective
        if abs(found - expected) > 1e-6 * max(abs(expected), 1e-6 * stated.scaling.cost):
            raise ValueError(
                f"{type(form).__name__}.lower is not the problem that state_primal states. On "
                f"{few.data.N} of these rows its optimal value is {found:.9g}, and the "
                f"statement's is {expected:.9g}. Look for a missing data.weights, a wrong bound, "
                f"or a factor that belongs in lam."
            )
        _agreed.add(key)


def _sample(training: Training) -> Training:
    """Rows from across the range of y and of the weights, so that both classes are among them."""
    data = training.data
    places = np.linspace(0, data.N - 1, SAMPLE).round().astype(np.intp)
    rows = np.unique(np.lexsort((data.weights, data.y))[places])
    return Training(data.subset(rows), training.space.restrict(rows))
