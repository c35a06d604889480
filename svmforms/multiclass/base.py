"""What the multiclass schemes have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from svmforms.arrays import Array
from svmforms.data import Data, Task, read_data
from svmforms.formulations.base import Formulation
from svmforms.kernels import Kernel
from svmforms.multiclass import sharing
from svmforms.multiclass.parts import Deferred, Parts
from svmforms.multiclass.solution import Block, MulticlassSolution
from svmforms.runtime import jobs, progress
from svmforms.runtime.threads import own_threads
from svmforms.solution import Solution
from svmforms.solving.options import Options
from svmforms.statement.training import Training

Sides = tuple[int | None, int]  # the class that is −1 (None for the rest), and the one that is +1


@dataclass(frozen=True, repr=False)
class Scheme(ABC):
    """A way to classify with many binary problems, each of them ``formulation``."""

    formulation: Formulation
    task: ClassVar[Task] = "multiclass"

    def __post_init__(self) -> None:
        form = self.formulation
        if not (isinstance(form, Formulation) and form.task == "classification"):
            raise TypeError(
                f"{type(self).__name__} wraps a formulation for two classes, such as CSVC(C=1), "
                f"but it was given {form!r}."
            )

    # What a scheme writes

    @abstractmethod
    def sides(self, k: int) -> list[Sides]:
        """The binary problems for k classes."""

    @abstractmethod
    def scores(self, f: Array, k: int) -> Array:
        """A column for each of k classes, from a column of f for each binary problem."""

    def _together(self, training: Training, options: Options, done: Any) -> dict[int, Deferred]:
        """The problems that are quicker to solve as one batch, by their places."""
        return {}

    @abstractmethod
    def _spaces(self, training: Training, here: bool) -> Any:
        """What ``_part`` takes its points from. Only work that stays ``here`` can share much."""

    @abstractmethod
    def _part(self, training: Training, spaces: Any, sides: Sides) -> Training:
        """The data of one binary problem."""

    @abstractmethod
    def _blocks(self, training: Training, solutions: Sequence[Any]) -> list[Block]:
        """Functions that add up to every problem's f, and compute each kernel value once."""

    # What a user calls

    @property
    def kernel(self) -> Kernel:
        """The kernel of every binary problem."""
        return self.formulation.kernel

    @property
    def scoring(self) -> Any:
        """The formulation's own scorer for ``tune``, if it has one."""
        return self.formulation.scoring

    def with_params(self, **changes: Any) -> Self:
        """A copy with some of the formulation's parameters changed, such as ``C=10``."""
        return replace(self, formulation=self.formulation.with_params(**changes))

    def solve(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        n_jobs: int | None = None,
        warm_start: MulticlassSolution | None = None,
        **options: Any,
    ) -> MulticlassSolution:
        """The certified optimum of every binary problem.

        A kernel default that depends on the data, such as γ, is fitted once, on all the rows.

        Parameters
        ----------
        n_jobs
            The number of joblib workers. By default the problems share this process's threads.
        warm_start
            An earlier solution of the same scheme on the same rows.
        **options
            The options and extra arrays of ``Formulation.solve``, for each binary problem.
        """
        checked, extra = sharing.split_options(options)
        with own_threads():
            training = self.prepare(X, y, sample_weight, **extra)
        return self.solve_prepared(training, checked, n_jobs, warm_start)

    def prepare(self, X: Any, y: Any = None, sample_weight: Any = None, **extra: Any) -> Training:
        """The checked data in feature space."""
        return Training.of(self.read(X, y, sample_weight, extra), self.kernel)

    def read(self, X: Any, y: Any, sample_weight: Any, extra: Mapping[str, Any]) -> Data:
        """The checked data, with y as positions in ``classes``."""
        given = read_data(X, y, sample_weight, self.task, extra, objects=self.kernel.takes_objects)
        assert given.classes is not None
        if len(given.classes) > max(20, given.N / 2) and given.classes.dtype.kind == "f":
            raise ValueError(
                f"y has {len(given.classes)} different values in {given.N} rows, so it looks like "
                f"a quantity. Use EpsilonSVR, or pass the labels as integers or text."
            )
        return given

    def solve_prepared(
        self,
        training: Training,
        options: Options,
        n_jobs: int | None = None,
        warm_start: MulticlassSolution | None = None,
    ) -> MulticlassSolution:
        """``solve`` on prepared data, which schemes with the same kernel can share."""
        problems = self.sides(len(classes_of(training)))
        starts = self._starts(warm_start, training)
        plain = not (options.through_cvxpy or options.solver or options.record)
        delay = progress.bar_delay(options.progress)
        with progress.counting(len(problems), "problems", delay) as done:
            with own_threads():
                found: dict[int, Any] = self._together(training, options, done) if plain else {}
            if left := [j for j in range(len(problems)) if j not in found]:
                items = [(problems[j], starts and starts[j]) for j in left]
                found |= zip(
                    left, self._one_by_one(training, options, items, n_jobs, done), strict=True
                )
        parts = Parts([found[j] for j in range(len(problems))])
        shared = all(found[j].is_expansion for j in left)
        blocks = self._blocks(training, parts.known) if shared else []
        return MulticlassSolution(self, parts, tuple(blocks), training.kept, training.given.n)

    def _one_by_one(
        self, training: Training, options: Options, items: list[Any], n_jobs: int | None, done: Any
    ) -> list[Solution]:
        with own_threads():
            spaces = self._spaces(training, jobs.stays_here(n_jobs))
        work = partial(self._solve_part, training, spaces, replace(options, progress=False))
        counts = np.bincount(training.data.y)
        rows = max(counts.sum() if i is None else counts[i] + counts[j] for (i, j), _ in items)
        return jobs.run(work, items, n_jobs, sharing.solves_at_once(options, int(rows)), done)

    def _starts(self, earlier: Any, training: Training) -> Sequence[Solution] | None:
        if earlier is None:
            return None
        if not (
            isinstance(earlier, MulticlassSolution)
            and type(earlier.formulation) is type(self)
            and np.array_equal(earlier.data.y, training.given.y)
        ):
            raise ValueError(
                f"warm_start must be a solution of {type(self).__name__} on the same rows."
            )
        return earlier.parts

    def _solve_part(
        self, training: Training, spaces: Any, options: Options, item: tuple[Sides, Solution | None]
    ) -> Solution:
        (negative, positive), start = item
        try:
            with own_threads():
                part = self._part(training, spaces, (negative, positive))
                return self.formulation.solve_prepared(part, replace(options, warm_start=start))
        except (Exception, KeyboardInterrupt) as error:
            labels = classes_of(training).tolist()
            other = "the rest" if negative is None else repr(labels[negative])
            error.add_note(f"This is the problem of class {labels[positive]!r} against {other}.")
            raise

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.formulation!r})"


def inner_formulation(form: Formulation | Scheme) -> Formulation:
    """The formulation itself, without any scheme around it."""
    return form.formulation if isinstance(form, Scheme) else form


def classes_of(training: Training) -> Array:
    """The labels of prepared data, in order."""
    assert training.given.classes is not None
    return training.given.classes
