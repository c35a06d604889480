"""What many solves on the same points can share: options, a Gram matrix and predictions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmforms.arrays import Array, frozen
from svmforms.data import Data
from svmforms.solving.options import Options
from svmforms.statement.training import Training

MEMORY = 2 * 10**9  # bytes for the solves that run side by side


def split_options(passed: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    """The options of ``solve``, and the other keywords, which are extra per-sample arrays."""
    names = {field.name for field in fields(Options)}
    options = Options(**{name: value for name, value in passed.items() if name in names})
    return options, {name: value for name, value in passed.items() if name not in names}


def solves_at_once(options: Options, N: int) -> int:
    """How many solves on N points may run side by side, each with a Gram matrix and a cache."""
    return 1 if options.through_cvxpy else max(1, MEMORY // (12 * N * N))


def binary(data: Data, positive: int, classes: Array) -> Data:
    """The same rows, with one class as +1 and all others as −1, under the labels ``classes``."""
    y = frozen(2.0 * (data.y == positive) - 1)
    return replace(data, y=y, task="classification", classes=frozen(classes))


def pair_of(data: Data, negative: Any, positive: int) -> Data:
    """The rows of two classes."""
    assert data.classes is not None
    rows = np.flatnonzero((data.y == negative) | (data.y == positive))
    return binary(data.subset(rows), positive, data.classes[[negative, positive]])


@dataclass(frozen=True, eq=False)
class Part(Training):
    """One of many problems on the same points, whose ``Solution`` keeps no copy of them."""

    @cached_property
    def kept(self) -> Data:
        return replace(self.given, X=None)


def members(y: Array) -> list[Array]:
    """The rows of each class."""
    return np.split(np.argsort(y, kind="stable"), np.cumsum(np.bincount(y + 1))[:-1])[1:]


def rows_of(members: list[Array], classes: Iterable[Any]) -> Array:
    """The rows of these classes, in order."""
    return np.sort(np.concatenate([members[c] for c in classes]))
