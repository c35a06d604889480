"""Small made-up problems, on which to state a formulation when the user has given no data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from svmforms.arrays import Array
from svmforms.data import Data, Extras, Task


def random_problem(rng: np.random.Generator, task: Task, N: int, n: int) -> tuple[Array, Array]:
    """X and y in small whole numbers, with classes that range from separable to mixed."""
    X = rng.integers(-3, 4, (N, n)).astype(float)
    scores = X @ rng.normal(size=n) + rng.choice([0, 1, 5]) * rng.normal(size=N)
    if task == "regression":
        return X, np.round(scores + rng.integers(-3, 4))
    ranks = scores.argsort().argsort()
    if task == "multiclass":
        return X, ranks % 3 if N < 5 else ranks * 3 // N
    return X, np.where(ranks < rng.integers((N + 2) // 3, N - N // 3 + (N > 2)), -1, 1)


class _MadeUp(Extras):
    """Extra arrays that come into being when a statement asks for them, in the ``kinds`` given."""

    def __init__(self, given: Data, kinds: Sequence[str]) -> None:
        super().__init__(given.extra.arrays, given.N)
        self.N, self.kinds = given.N, kinds

    def __getitem__(self, name: str) -> Array:
        if name not in self.arrays:
            rng = np.random.default_rng(len(self))
            self.arrays[name] = {
                "groups": rng.permutation(self.N) % 2,
                "costs": rng.integers(1, 4, self.N).astype(float),
                "features": rng.integers(-3, 4, (self.N, 2)).astype(float),
            }[self.kinds[len(self) % len(self.kinds)]]
        return super().__getitem__(name)


def with_made_up_extras(data: Data) -> Iterator[Data]:
    """The data with one guess after another at the extra arrays that a statement may need."""
    for kinds in product(("groups", "costs", "features"), repeat=2):
        yield replace(data, extra=_MadeUp(data, kinds))
