"""Small made-up problems, on which to state a formulation when the user has given no data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from svmforms.arrays import Array, Matrix
from svmforms.data import Extras
from svmforms.lagrangian.symbolic import Form


def random_problem(rng: np.random.Generator, form: Form, N: int, n: int) -> tuple[Array, Array]:
    """X and y in small whole numbers, with classes that range from separable to mixed."""
    X = rng.integers(-3, 4, (N, n)).astype(float)
    scores = X @ rng.normal(size=n) + rng.choice([0, 1, 5]) * rng.normal(size=N)
    if form.task == "regression":
        y = np.round(scores + rng.integers(-3, 4))
        with suppress(ValueError):  # which says that it takes one target alone
            return X, np.array(form.read(X, np.c_[y, y[::-1]], None, {}).y)
        return X, y
    ranks = scores.argsort().argsort()
    if form.task == "multiclass":
        return X, ranks % 3 if N < 5 else ranks * 3 // N
    return X, np.where(ranks < rng.integers((N + 2) // 3, N - N // 3 + (N > 2)), -1, 1)


# A guess has a number for each of two arrays in turn, which picks among the shapes of its kind.
GUESSES = list(product(range(3), repeat=2))


class MadeUp(Extras):
    """Extra arrays that come into being when a statement asks for them.

    They are drawn from the ``examples``, or else made as the ``guess`` says. ``kinds`` tells how
    each was asked for: by "rows", as a "graph", "whole", as "pairs", or along the pairs it names.
    """

    def __init__(
        self, X: Array, guess: Sequence[int], rng: np.random.Generator, examples: Mapping[str, Any]
    ) -> None:
        super().__init__({}, len(X))
        self.shape, self.guess, self.rng, self.examples = X.shape, guess, rng, examples
        self.kinds: dict[str, str] = {}

    def make(self, name: str, kind: str) -> None:
        """Bring an array into being, unless it is there."""
        if name in self.arrays:
            return
        (N, n), rng, choice = self.shape, self.rng, self.guess[len(self) % len(self.guess)]
        example = self.examples.get(name)
        if kind == "pairs":
            width = 2 + (choice == 1) if example is None else example.shape[1]
            array = np.array([rng.choice(N, width, replace=width > N) for _ in range(N + 2)])
        elif kind == "whole":
            shape = [(3, n), (n,), (n, n)][choice]
            array = rng.integers(-3, 4, shape).astype(float) if example is None else example
        elif kind == "graph":
            upper = np.triu(rng.integers(3, size=(N, N)), 1).astype(float)
            drawn = rng.integers(N if example is None else len(example), size=N)
            array = upper + upper.T if example is None else example[drawn][:, drawn]
        else:
            size = N if kind == "rows" else len(self.arrays[kind.removeprefix("along ")])
            if example is not None:
                array = example[rng.integers(len(example), size=size)]
            elif choice == 0 and kind == "rows":
                array = rng.permutation(size) % 2
            else:
                array = rng.integers(-3, 4, (size, 2)) if choice == 2 else rng.integers(1, 4, size)
                array = array.astype(float)
        self.arrays[name], self.kinds[name] = array, kind

    def __getitem__(self, name: str) -> Array:
        self.make(name, "rows")
        return super().__getitem__(name)

    def graph(self, name: str) -> Matrix:
        self.make(name, "graph")
        return super().graph(name)

    def pairs(self, name: str, *along: str) -> tuple[Array, ...]:
        self.make(name, "pairs")
        for each in along:
            self.make(each, f"along {name}")
        return super().pairs(name, *along)

    def whole(self, name: str) -> Matrix:
        self.make(name, "whole")
        return super().whole(name)

    def __contains__(self, name: object) -> bool:
        return name in self.examples or name in self.arrays
