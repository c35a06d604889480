"""One formulation solved over a list of values of one parameter."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from svmforms.arrays import Array
from svmforms.display import Table, Tabular
from svmforms.errors import (
    IndefiniteKernelError,
    NotCertifiedError,
    NotSeparableError,
    ParameterRangeError,
)
from svmforms.formulations.base import Formulation
from svmforms.multiclass.sharing import split_options
from svmforms.runtime.progress import bar_delay, counting
from svmforms.runtime.threads import own_threads
from svmforms.solution import Solution
from svmforms.spaces import Use
from svmforms.statement.training import Training

if TYPE_CHECKING:
    import pandas as pd

# These depend on the value at hand, so they say nothing about the rest of the sweep.
FAILURES = (ParameterRangeError, NotSeparableError, IndefiniteKernelError, NotCertifiedError)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Tabular):
    """A certified ``Solution`` for each of the ``values`` of ``parameter``, in the order given.

    ``sweep[k]`` is the k-th solution. Where a value has none, ``solutions`` holds None, ``errors``
    holds the reason, the arrays hold NaN, and ``sweep[k]`` raises that error.
    """

    parameter: str
    values: tuple[Any, ...]
    solutions: tuple[Solution | None, ...]
    errors: tuple[Exception | None, ...]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, k: int) -> Solution:
        solution = self.solutions[k]
        if solution is None:
            raise self.errors[k]  # type: ignore[misc]
        return solution

    def __iter__(self) -> Iterator[Solution]:
        return (self[k] for k in range(len(self)))

    def at(self, value: Any) -> Solution:
        """The solution for one of the ``values``."""
        for k, own in enumerate(self.values):
            numbers = isinstance(own, Real) and isinstance(value, Real)
            if own == value or (numbers and np.isclose(own, value, rtol=1e-12, atol=0)):
                return self[k]
        raise ValueError(
            f"{self.parameter} = {value!r} was not in the sweep. Choose one of its .values."
        )

    @property
    def w(self) -> Array:
        """The coefficient path: a row for each value, and a column for each feature."""
        return self._stacked(lambda solution: solution.w)

    @property
    def b(self) -> Array:
        """The intercept for each value."""
        return self._stacked(lambda solution: solution.b)

    @property
    def dual_coef(self) -> Array:
        """A row for each value, and a column for each point."""
        return self._stacked(lambda solution: solution.dual_coef)

    @property
    def columns(self) -> tuple[Any, ...] | None:
        """The names of a DataFrame's columns."""
        return self._solved[0].data.columns

    def to_frame(self) -> pd.DataFrame:
        """A table with one row for each value."""
        import pandas as pd

        errors = [error and str(error) for error in self.errors]
        return pd.DataFrame({self.parameter: self.values, **self._summary(), "error": errors})

    @property
    def _solved(self) -> list[Solution]:
        return [solution for solution in self.solutions if solution is not None]

    def _stacked(self, read: Callable[[Solution], Any]) -> Array:
        missing = np.full(np.shape(read(self._solved[0])), np.nan)
        return np.array([missing if s is None else read(s) for s in self.solutions], dtype=float)

    def _summary(self) -> dict[str, Array]:
        readers: dict[str, Callable[[Solution], Any]] = {
            "objective": lambda s: s.primal_objective,
            "gap": lambda s: s.gap,
            "norm": lambda s: s.norm,
            "b": lambda s: s.b,
            "support": lambda s: len(s.support),
            "violating": lambda s: len(s.categories.violating),
        }
        if np.ndim(self._solved[0].b):  # one for each class
            del readers["b"]
        if all("w" in solution.variables for solution in self._solved):
            readers["features"] = lambda s: np.count_nonzero(s.w.reshape(len(s.w), -1).any(axis=1))
        return {name: self._stacked(read) for name, read in readers.items()}

    def _table(self) -> Table:
        summary = self._summary()
        shown = [
            f"{value:.6g}" if isinstance(value, float) else str(value) for value in self.values
        ]
        cells = (
            ["" if np.isnan(x) else format(x, ".1e" if name == "gap" else ".6g") for x in column]
            for name, column in summary.items()
        )
        pairs = zip(shown, self.errors, strict=True)
        notes = [f"No solution at {value}: {error}" for value, error in pairs if error]
        notes += [f"NOT certified: {s.formulation!r}" for s in self._solved if not s.certified]
        title = f"{type(self._solved[0].formulation).__name__} over {self.parameter}"
        return Table(
            title, list(zip(shown, *cells, strict=True)), (self.parameter, *summary), notes
        )


def sweep(
    form: Formulation,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    **named: Any,
) -> Sweep:
    """Solve ``form`` for each value of one parameter, starting each solve from its neighbour's.

    Parameters
    ----------
    X, y, sample_weight
        As for ``solve``.
    **named
        One parameter with its values, such as ``lam=[1, 0.1]`` or ``kernel__gamma=[1, 2]``. The
        rest are options of ``solve``, and extra per-sample arrays.

    A value with no certified solution, such as a ν out of range, is reported in the result. If
    that is true of every value, the first one's error is raised.
    """
    parameter, values = _swept(form, named)
    forms = [form.with_params(**{parameter: value}) for value in values]
    options, extra = split_options({name: named[name] for name in named if name != parameter})
    delay, latest = bar_delay(options.progress), None
    given = form.read(X, y, sample_weight, extra)
    order = list(range(len(values)))
    if all(isinstance(value, Real) for value in values):
        order.sort(key=values.__getitem__, reverse=parameter in ("lam", "nu", "B"))  # easiest first
    solutions: list[Solution | None] = [None] * len(values)
    errors: list[Exception | None] = [None] * len(values)
    shared = None
    with own_threads(), counting(len(values), "solves", delay) as advance:
        if parameter.partition("__")[0] != "kernel":
            shared = Training.of(given, form.kernel)
            shared = replace(shared, space=shared.space.held_for(Use.MANY_SOLVES))
        for k in order:
            try:
                training = shared or Training.of(given, forms[k].kernel)
                start = None if options.through_cvxpy else latest or options.warm_start
                each = replace(options, warm_start=start, progress=False)
                solutions[k] = latest = forms[k].solve_prepared(training, each)
            except FAILURES as error:
                errors[k] = error.with_traceback(None)  # its frames would keep the Gram matrix
            advance()
    if latest is None:
        raise errors[0]  # type: ignore[misc]
    return Sweep(parameter, tuple(values), tuple(solutions), tuple(errors))


def _swept(form: Formulation, named: dict[str, Any]) -> tuple[str, list[Any]]:
    """The one parameter among ``named``, and its values."""
    if not isinstance(form, Formulation):
        raise TypeError(f"sweep takes a formulation such as CSVC(), but it was given {form!r}.")
    known = [field.name for field in fields(form)]
    swept = [name for name in named if name.partition("__")[0] in known]
    if len(swept) != 1:
        raise TypeError(
            f"Name one parameter of {form!r} with its values, as in {known[-1]}=[...]. It has "
            f"{known}, and the call names {list(named)}. For a grid of several, use tune."
        )
    values = named[swept[0]]
    if not isinstance(values, Sequence) and np.ndim(values) == 1:
        values = np.asarray(values).tolist()
    if isinstance(values, str) or not isinstance(values, Sequence) or len(values) == 0:
        raise TypeError(f"{swept[0]} must be a list of one or more values, but it is {values!r}.")
    return swept[0], list(values)
