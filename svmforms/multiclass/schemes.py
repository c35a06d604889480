"""One-versus-one and one-versus-rest."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, take
from svmforms.multiclass import sharing
from svmforms.multiclass.base import Scheme, Sides, classes_of
from svmforms.multiclass.pair_spaces import PairSpaces
from svmforms.multiclass.parts import Deferred
from svmforms.multiclass.solution import Block
from svmforms.multiclass.together import solve_together
from svmforms.runtime import clock
from svmforms.solution import Solution
from svmforms.solving.options import Options
from svmforms.spaces import FeatureSpace, Space, Use
from svmforms.statement.training import Training


class OneVsOne(Scheme):
    """A problem for each pair of classes, on their rows alone. The class with most votes wins.

    In each pair the later class is +1, as it is when the pair is solved alone. A class's score is
    its votes + s/(3 + 3|s|), where s sums the pairs' f in its favour, so s decides only ties.
    """

    def sides(self, k: int) -> list[Sides]:
        return list(combinations(range(k), 2))

    def scores(self, f: Array, k: int) -> Array:
        first, second = np.triu_indices(k, 1)
        rows = np.arange(len(first))
        signs = sparse.csr_array(
            (np.repeat([-1.0, 1.0], len(rows)), (np.r_[first, second], np.r_[rows, rows]))
        )
        votes, favour = (signs @ (f.T >= 0)).T + np.arange(k)[::-1], (signs @ f.T).T
        return votes + favour / (3 + 3 * np.abs(favour))

    def _together(self, training: Training, options: Options, done: Any) -> dict[int, Deferred]:
        k = len(classes_of(training))
        pairs = np.transpose(np.triu_indices(k, 1))
        batch = None
        with suppress(clock.OutOfTime), clock.watched(clock.within(options.time_limit)):
            batch = solve_together(self.formulation, training, pairs, options.tol, done)
        if batch is None:
            return {}
        found = np.flatnonzero(batch.certified)
        return {
            j: Deferred(batch, p)
            for j, p in zip(batch.places[found].tolist(), found.tolist(), strict=True)
        }

    def _spaces(self, training: Training, here: bool) -> PairSpaces:
        return PairSpaces(training.space, training.data.y, share=here)

    def _part(self, training: Training, spaces: PairSpaces, sides: Sides) -> Training:
        data, space = sharing.pair_of(training.given, *sides), training.space
        if space.kernel.explicit:  # centred afresh, since a pair may lie far from the other classes
            return sharing.Part.of(data, space.kernel)
        return sharing.Part(data, spaces.of(*sides))

    def _blocks(self, training: Training, solutions: Sequence[Any]) -> list[Block]:
        space, y, k = training.space, training.data.y, len(classes_of(training))
        pairs, b = np.transpose(np.triu_indices(k, 1)), np.zeros(len(solutions))
        alone = {j: part for j, part in enumerate(solutions) if isinstance(part, Solution)}
        coef = np.zeros((space.N, k))  # each point's, in the problem against each class
        if batch := next((part.batch for part in solutions if isinstance(part, Deferred)), None):
            b[batch.places] = batch.proof.b
            both = np.repeat(batch.pairs.sum(axis=1), np.diff(batch.ends))
            coef[batch.points, both - y[batch.points]] = batch.beta
        members = sharing.members(y)
        if isinstance(space, FeatureSpace):
            pulls = np.array([take(space.X, rows).T @ coef[rows] for rows in members])
            w = (pulls[pairs[:, 0], :, pairs[:, 1]] + pulls[pairs[:, 1], :, pairs[:, 0]]).T
            for j, part in alone.items():
                w[:, j], b[j] = _plane(space, part)
            return [Block(slice(None), space.predictor(w, b))]
        for j, part in alone.items():
            rows, b[j] = sharing.rows_of(members, pairs[j]), part.predictor.b
            coef[rows, pairs[j].sum() - y[rows]] = part.dual_coef[part.data.weights > 0]
        # A point is in only k − 1 of the problems, so each class has a narrow block of its own.
        place, blocks = np.zeros((k, k), np.intp), []
        place[*pairs.T] = place.T[*pairs.T] = np.arange(len(pairs))
        for c, rows in enumerate(members):
            columns, own = np.delete(place[c], c), np.delete(coef[rows], c, axis=1)
            blocks.append(Block(columns, space.restrict(rows).predictor(own, b[columns] / 2)))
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
        data = sharing.binary(training.given, sides[1], np.array([False, True]))
        return sharing.Part(data, spaces)

    def _blocks(self, training: Training, solutions: Sequence[Any]) -> list[Block]:
        if training.space.explicit:
            terms = [_plane(training.space, part) for part in solutions]
        else:
            terms = [(part.dual_coef[training.rows], part.predictor.b) for part in solutions]
        w, b = zip(*terms, strict=True)
        return [Block(slice(None), training.space.predictor(np.column_stack(w), np.array(b)))]


def _plane(space: Any, solution: Any) -> tuple[Array, float]:
    """A solution's w and b, measured from the origin of ``space``."""
    plane = solution.predictor
    return plane.w, plane.b + (space.origin - plane.origin) @ plane.w
