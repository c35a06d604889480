"""The binary solutions of a scheme, of which those from a batch are built only on demand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from svmforms.arrays import Array
from svmforms.multiclass.together import Together
from svmforms.solution import Solution


class Deferred:
    """A pair of a batch, with those of a ``Solution``'s attributes that cost nothing."""

    certified = proved = True
    level = 1.0

    def __init__(self, batch: Together, index: int) -> None:
        self.batch, self.index = batch, index

    @property
    def gap(self) -> float:
        return float(self.batch.gap[self.index])

    @property
    def primal_objective(self) -> float:
        return float(self.batch.objective[self.index])

    @property
    def tie(self) -> float:
        return 64 * float(self.batch.proof.noise[self.index])

    @property
    def support(self) -> Array:
        return self.batch.support(self.index)

    def require_whole_score(self) -> None:
        """A built-in's f is all of its score."""


class Parts(Sequence[Solution]):
    """A sequence of solutions. ``known`` has each as far as it was built when it was solved."""

    def __init__(self, known: Sequence[Solution | Deferred]) -> None:
        self.known = known
        self._built: dict[Deferred, Solution] = {}

    def __len__(self) -> int:
        return len(self.known)

    def __getitem__(self, j: Any) -> Any:
        if isinstance(j, slice):
            return tuple(self[i] for i in range(len(self))[j])
        part = self.known[j]
        if isinstance(part, Solution):
            return part
        if part not in self._built:
            self._built[part] = part.batch.solution(part.index)
        return self._built[part]
