"""A box whose rows repeat, as a smaller one: a row's copies act as one, with their caps' sum."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from svmforms.arrays import Array, either
from svmforms.problems.box import BoxQP, Point
from svmforms.spaces.repeats import RepeatingSpace


class Merged(NamedTuple):
    """The smaller ``problem``, and the row there of each of the ``whole`` one's."""

    whole: BoxQP
    problem: BoxQP
    row: Array

    @classmethod
    def of(cls, qp: BoxQP) -> Merged | None:
        """The merged problem, if the points repeat and the losses are hinges."""
        if type(qp) is not BoxQP or qp.smooth or not isinstance(qp.space, RepeatingSpace):
            return None
        points, rising = qp.per_row(qp.space.ids), qp.lo + qp.hi > 0
        keys = 4 * points + 2 * qp.group + rising + 1j * qp.t
        _, first, row = np.unique(keys, return_index=True, return_inverse=True)
        lo, hi = np.bincount(row, qp.lo), np.bincount(row, qp.hi)

        def shared(beta: Array) -> Array:
            """Each copy has the same share of its own bound."""
            bound = either(beta > 0, hi, lo)
            share = np.divide(beta, bound, out=np.zeros(len(beta)), where=bound != 0)[row]
            return share * either(beta[row] > 0, qp.hi, qp.lo)

        problem = BoxQP(
            qp.space.distinct, points[first], qp.t[first], lo, hi, qp.d[first], qp.group[first],
            qp.sums, np.bincount(qp.space.ids, qp.pull), parent=(qp, shared),
        )  # fmt: skip
        return cls(qp, problem, row) if (qp.lo <= 0).all() and (qp.hi >= 0).all() else None

    def point(self, point: Point) -> Point:
        """A candidate for the whole problem, as one for the smaller."""
        return self.problem.point(np.bincount(self.row, point.beta), b=point.b)

    def shared(self, beta: Array) -> Array:
        """The whole problem's β."""
        assert self.problem.parent is not None
        return self.whole.netted(self.problem.parent[1](beta))
