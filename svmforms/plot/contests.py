"""Any multiclass solution as a set of binary contests, each with its own f."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from svmforms.arrays import Array
from svmforms.kernels import Linear
from svmforms.multiclass import MulticlassSolution
from svmforms.solution import Solution
from svmforms.solution.rules import NewRows

CATEGORIES = ("inside", "margin", "violating")


@dataclass(frozen=True)
class Contests:
    """The problems of a scheme, or the pairs of classes in a joint formulation.

    Attributes
    ----------
    f
        From rows to a column for each contest, scaled so that every margin is at ±1.
    scores
        From those columns to a column for each class, of which the largest wins.
    signs
        Each class's y in each contest, or 0 if it takes no part.
    ranks
        Each point's worst category in any contest, as a position in ``CATEGORIES``.
    w
        A row for each contest, if they are hyperplanes in the input space.
    """

    f: Callable[[NewRows], Array]
    scores: Callable[[Array], Array]
    signs: Array
    ranks: Array
    w: Array | None

    @classmethod
    def of(cls, sol: Solution | MulticlassSolution) -> Contests:
        """The contests of either kind of solution."""
        return cls._joint(sol) if isinstance(sol, Solution) else cls._scheme(sol)

    @property
    def voting(self) -> bool:
        """Whether the contests are between pairs of classes."""
        return not self.signs.all()

    @classmethod
    def _scheme(cls, sol: MulticlassSolution) -> Contests:
        own, ranks = np.eye(len(sol.classes)), np.zeros(sol.data.N, dtype=int)
        sides = sol.formulation.sides(len(own))
        signs = np.transpose([2 * own[j] - 1 if i is None else own[j] - own[i] for i, j in sides])
        for part, key in zip(sol.parts, sol.keys(), strict=True):
            rows = sol.rows(key)
            ranks[rows] = np.maximum(ranks[rows], _ranks(part))
        levels, w = np.array([_level(part) for part in sol.parts]), None
        if sol.formulation.kernel == Linear():
            w = np.array([part.w for part in sol.parts]) / levels[:, None]
        scores = partial(sol.formulation.scores, k=len(own))
        return cls(lambda rows: sol.binary_scores(rows) / levels, scores, signs, ranks, w)

    @classmethod
    def _joint(cls, sol: Solution) -> Contests:
        own = np.eye(sol.fitted.shape[1])
        first, second = np.triu_indices(len(own), 1)
        signs = (own[second] - own[first]).T
        scaled = signs / _level(sol)
        w = (sol.w @ scaled).T if sol.formulation.kernel == Linear() else None
        # A class's leads over all the others add up to k times its f, less a term that all share.
        return cls(
            lambda rows: sol.scores(rows) @ scaled, lambda f: f @ signs.T, signs, _ranks(sol), w
        )


def _level(sol: Solution) -> float:
    return sol.level if sol.level > 0 else 1.0


def _ranks(sol: Solution) -> Array:
    ranks = np.zeros(sol.data.N, dtype=int)
    for rank, name in enumerate(CATEGORIES):
        ranks[getattr(sol.categories, name)] = rank
    return ranks
