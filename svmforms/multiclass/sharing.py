"""What many solves on the same points can share: options, a Gram matrix and predictions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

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


@dataclass(frozen=True, eq=False)
class Part(Training):
    """One of many problems on the same points, whose ``Solution`` keeps no copy of them."""

    @cached_property
    def kept(self) -> Data:
        return replace(self.given, X=None)
