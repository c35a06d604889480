"""The binary solutions of a multiclass scheme, and their joint prediction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from svmforms.arrays import Array, Matrix, frozen, take
from svmforms.data import Data
from svmforms.display import Table, Tabular, listed
from svmforms.multiclass import sharing
from svmforms.predictors import Predictor
from svmforms.runtime.threads import spread
from svmforms.solution import Solution
from svmforms.solution.labels import levelled
from svmforms.solution.rules import NewRows

if TYPE_CHECKING:
    import pandas as pd

QUERY_ROWS, QUERY_VALUES = 384, 2**22  # the most new points, and values of f, scored at a time
SHOWN = 12  # problems listed when a solution is printed


class Block(NamedTuple):
    """A term of f for the problems in ``columns``."""

    columns: Array | slice
    predictor: Predictor


@dataclass(frozen=True, eq=False, repr=False)
class MulticlassSolution(Tabular):
    """A certified ``Solution`` for each binary problem, and the classifier that they make.

    ``solution[a, b]`` is a pair of ``OneVsOne``, and ``solution[a]`` a class of ``OneVsRest``.

    Attributes
    ----------
    formulation
        The scheme that was solved.
    parts
        The binary solutions in the order of ``keys``, without their own copies of X.
    blocks
        Functions that add up to every problem's f. Without any, each problem is asked in turn.
    data
        The weights and column names, and y as positions in ``classes``.
    """

    formulation: Any
    parts: Sequence[Solution]
    blocks: tuple[Block, ...]
    data: Data
    n_features: int

    @property
    def classes(self) -> Array:
        """The labels in order, which is the order of ``decision_function``'s columns."""
        assert self.data.classes is not None
        return self.data.classes

    @property
    def _known(self) -> Sequence[Any]:
        """The parts, without building those that are ``Deferred``."""
        return getattr(self.parts, "known", self.parts)

    @cached_property
    def _members(self) -> list[Array]:
        return sharing.members(self.data.y)

    @cached_property
    def _sides(self) -> list[tuple[int | None, int]]:
        return self.formulation.sides(len(self.classes))

    def keys(self) -> list[Any]:
        """The problems: pairs of labels (−1, +1), or the labels that are +1 against the rest."""
        labels = self.classes.tolist()
        return [labels[j] if i is None else (labels[i], labels[j]) for i, j in self._sides]

    @property
    def solutions(self) -> Mapping[Any, Solution]:
        """Every binary ``Solution``, by its key."""
        return MappingProxyType({key: self._part(j) for j, key in enumerate(self.keys())})

    def __getitem__(self, key: Any) -> Solution:
        return self._part(self._position(key))

    def __iter__(self) -> Any:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.parts)

    def rows(self, key: Any) -> Array:
        """The rows of X in a problem. Entry i of its ``Solution`` belongs to ``rows(key)[i]``."""
        return self._rows(self._sides[self._position(key)])

    def _position(self, key: Any) -> int:
        keys = self.keys()
        if key not in keys:
            raise KeyError(f"There is no problem {key!r}. They are {listed([*map(repr, keys)])}.")
        return keys.index(key)

    def _rows(self, sides: tuple[int | None, int]) -> Array:
        if sides[0] is None:
            return np.arange(self.data.N)
        return sharing.rows_of(self._members, sides)

    def _part(self, j: int) -> Solution:
        part, X = self.parts[j], self.data.X
        if X is not None and part.data.N < self.data.N:
            X = take(X, self._rows(self._sides[j]))
            X = frozen(X) if isinstance(X, np.ndarray) else X
        return replace(part, data=replace(part.data, X=X))

    @property
    def certified(self) -> bool:
        """Whether every binary solution is."""
        return all(part.certified for part in self._known)

    @property
    def proved(self) -> bool:
        """Whether every gap is a proved bound, and not an estimate."""
        return all(part.proved for part in self._known)

    @property
    def gap(self) -> float:
        """The largest of the binary solutions' gaps."""
        return max(part.gap for part in self._known)

    @property
    def support(self) -> Array:
        """The rows that are a support vector in any problem."""
        pairs = zip(self._sides, self._known, strict=True)
        return np.unique(np.concatenate([self._rows(s)[part.support] for s, part in pairs]))

    def binary_decision_function(self, X: Any, **extra: Any) -> Array:
        """Each problem's own score: a row for each row of X, and a column for each of ``keys``."""
        return self.binary_scores(NewRows.of(self, X, extra))

    def decision_function(self, X: Any, **extra: Any) -> Array:
        """A score for each row of X and each class. The largest is the prediction.

        Each f is first divided by its margin's ``level`` (1, M or ρ), to put them on one scale.
        """
        return self.scores(NewRows.of(self, X, extra))

    def predict(self, X: Any, **extra: Any) -> Array:
        """The label with the largest ``decision_function``, for each row of X."""
        return self.labels(NewRows.of(self, X, extra))

    def binary_scores(self, rows: NewRows) -> Array:
        """``binary_decision_function`` for checked rows."""
        return self._by_rows(rows, lambda f: f)

    def scores(self, rows: NewRows) -> Array:
        """``decision_function`` for checked rows."""
        self.require_whole_score()
        levels = np.array([part.level if part.level > 0 else 1.0 for part in self._known])
        tie, k = float((self._ties / levels).sum()), len(self.classes)
        return self._by_rows(rows, lambda f: levelled(self.formulation.scores(f / levels, k), tie))

    def labels(self, rows: NewRows) -> Array:
        """``predict`` for checked rows."""
        if (form := self.formulation.formulation).states_prediction:
            raise ValueError(
                f"{type(form).__name__} has a state_prediction of its own for two classes, and "
                f"{type(self.formulation).__name__} can only combine scores. Use "
                f"decision_function, or each problem's own predict."
            )
        return self.classes[self.scores(rows).argmax(axis=1)]

    def require_whole_score(self) -> None:
        """Raise if f is not all of the model, and the formulation does not say how to predict."""
        for part in self._known:
            part.require_whole_score()

    @cached_property
    def _ties(self) -> Array:
        return np.array([part.tie for part in self._known])

    def _by_rows(self, rows: NewRows, finish: Any) -> Array:
        if not self.blocks:
            own = [part.scores(replace(rows, classes=part.classes)) for part in self.parts]
            return finish(np.column_stack(own))
        step = max(1, min(QUERY_ROWS, QUERY_VALUES // len(self)))
        done = spread(lambda part: finish(self._values(rows.X[part])), rows.N, step)
        return np.concatenate(done)

    def _values(self, points: Matrix) -> Array:
        f = np.zeros((len(self.parts), points.shape[0]))
        for columns, predictor in self.blocks:
            f[columns] += predictor(points).T
        return f.T * (np.abs(f.T) > self._ties) + 0.0

    def to_frame(self) -> pd.DataFrame:
        """A table with one row for each binary problem."""
        import pandas as pd

        header = ["negative", "positive", "rows", "support vectors", "objective", "gap"]
        table = pd.DataFrame(self._summaries(), columns=header)
        return table.assign(certified=[part.certified for part in self._known])

    def _summaries(self) -> list[tuple[Any, ...]]:
        labels = dict(enumerate(self.classes.tolist())) | {None: "the rest"}
        return [
            (
                labels[i],
                labels[j],
                len(self._rows((i, j))),
                len(p.support),
                p.primal_objective,
                p.gap,
            )
            for (i, j), p in zip(self._sides, self._known, strict=True)
        ]

    def _table(self) -> Table:
        rows = [
            (*map(str, counts), f"{objective:.9g}", f"{gap:.1e}")
            for *counts, objective, gap in self._summaries()[:SHOWN]
        ]
        notes = [f"and {len(self) - SHOWN} more: see to_frame()"] if len(self) > SHOWN else []
        notes.append(
            f"{len(self.classes)} classes, {len(self.support)} support vectors of {self.data.N}, "
            f"largest gap {self.gap:.1e}"
        )
        notes += [] if self.proved else ["The gaps are estimates: no bound is proved."]
        optimal = "certified optimal" if self.proved else "optimal by its KKT residuals"
        verdict = optimal if self.certified else "NOT certified"
        header = ("−1", "+1", "rows", "support vectors", "objective", "gap")
        return Table(f"{self.formulation!r}: {verdict}", rows, header, notes)
