"""One-versus-one and one-versus-rest."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from svmforms.arrays import Array, frozen
from svmforms.data import Data
from svmforms.multiclass import sharing
from svmforms.multiclass.base import Scheme, Sides, classes_of
from svmforms.multiclass.pair_spaces import PairSpaces
from svmforms.multiclass.solution import Block
from svmforms.solution import Solution
from svmforms.spaces import Space, Use
from svmforms.statement.training import Training


class OneVsOne(Scheme):
    """A problem for each pair of classes, on their rows alone. The class with most votes wins.

    In each pair the later class is +1, as it is when the pair is solved alone. A class's score is
    its votes + s/(3 + 3|s|), where s sums the pairs' f in its favour, so s decides only ties.
    """

    def sides(self, k: int) -> list[Sides]:
        return list(combinations(range(k), 2))

    def scores(self, f: Array, k: int) -> Array:
        first, second = np.eye(k)[np.array(self.sides(k)).T]
        votes = (f >= 0) @ (second - first) + first.sum(axis=0)
        favour = f @ (second - first)
        return votes + favour / (3 + 3 * np.abs(favour))

    def _spaces(self, training: Training, here: bool) -> PairSpaces:
        return PairSpaces(training.space, training.data.y, share=here)

    def _part(self, training: Training, spaces: PairSpaces, sides: Sides) -> Training:
        given, space = training.given, training.space
        inside = (given.y == sides[0]) | (given.y == sides[1])
        data = _binary(
            given.subset(np.flatnonzero(inside)), sides[1], classes_of(training)[np.array(sides)]
        )
        if space.kernel.explicit:  # centred afresh, since a pair may lie far from the other classes
            return sharing.Part.of(data, space.kernel)
        return sharing.Part(data, spaces.of(*sides))

    def _blocks(self, training: Training, solutions: list[Solution]) -> list[Block]:
        space, k = training.space, len(classes_of(training))
        if space.explicit:
            return [_planes(space, solutions)]
        # A point is in only k − 1 of the problems, so each class has a narrow block of its own.
        pairs, blocks = np.array(self.sides(k)), []
        for c in range(k):
            columns, sides = np.nonzero(pairs == c)
            parts = [solutions[j] for j in columns]
            coef = np.column_stack(
                [
                    p.dual_coef[p.data.y == 2 * side - 1]
                    for p, side in zip(parts, sides, strict=True)
                ]
            )[training.given.weights[training.given.y == c] > 0]
            whole = np.zeros((space.N, k - 1))
            whole[training.data.y == c] = coef
            halves = np.array([part.predictor.b for part in parts]) / 2
            blocks.append(Block(columns, space.predictor(whole, halves)))
        return blocks


class OneVsRest(Scheme):
    """A problem for each class, which is +1, against all the others. The largest f wins."""

    def sides(self, k: int) -> list[Sides]:
        return [(None, c) for c in range(k)]

    def scores(self, f: Array, k: int) -> Array:
        return f

    def _spaces(self, training: Training, here: bool) -> Space:
        return training.space.held_for(Use.MANY_SOLVES) if here else training.space

    def _part(self, training: Training, spaces: Space, sides: Sides) -> Training:
        data = _binary(training.given, sides[1], np.array([False, True]))
        return sharing.Part(data, spaces)

    def _blocks(self, training: Training, solutions: list[Solution]) -> list[Block]:
        if training.space.explicit:
            return [_planes(training.space, solutions)]
        coef = np.column_stack([solution.dual_coef[training.rows] for solution in solutions])
        b = np.array([solution.predictor.b for solution in solutions])
        return [Block(slice(None), training.space.predictor(coef, b))]


def _planes(space: Any, solutions: list[Solution]) -> Block:
    """The hyperplanes as one, all measured from the origin of ``space``."""
    planes: list[Any] = [solution.predictor for solution in solutions]
    b = np.array([plane.b + (space.origin - plane.origin) @ plane.w for plane in planes])
    return Block(slice(None), space.predictor(np.column_stack([plane.w for plane in planes]), b))


def _binary(data: Data, positive: int, classes: Array) -> Data:
    y = frozen(2.0 * (data.y == positive) - 1)
    return replace(data, y=y, task="classification", classes=frozen(classes))
