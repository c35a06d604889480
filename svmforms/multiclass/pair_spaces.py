"""The points of each pair of classes, with the kernel values within a class computed once."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmforms.arrays import Array, take
from svmforms.multiclass import sharing
from svmforms.runtime.threads import spread
from svmforms.solvers.policy import CLASSROOM
from svmforms.spaces import GramSpace, Space, Use
from svmforms.spaces.blocks import weave

# Beyond this, computing only the support vectors' kernel rows is quicker.
LARGEST_PAIR = Use.REPEATED_SMO


class PairSpaces:
    """A pair's Gram matrix has a block for each class, and one between them that is its own."""

    def __init__(self, space: Any, y: Array, share: bool) -> None:
        self.space = space
        self.members = sharing.members(y)
        self.computed = not (space.explicit or isinstance(space, GramSpace))
        sizes = np.array([len(points) for points in self.members])
        fits = sizes.max() < LARGEST_PAIR and sizes @ sizes <= Use.MANY_SOLVES**2
        self.within: list[Array] = []
        if share and self.computed and fits:
            self.within = spread(lambda c: space.gram(self.members[c.start]), len(sizes), 1)

    def of(self, first: Any, second: int) -> Space:
        """The points of two classes, in the order of their rows."""
        a, b = self.members[first], self.members[second]
        points = sharing.rows_of(self.members, (first, second))
        if not self.computed or len(points) > LARGEST_PAIR:
            return self.space.restrict(points)
        if not self.within or len(points) <= CLASSROOM:
            return self.space.restrict(points).stored()
        pairing = self.space.pairing
        across = pairing.evaluate(take(self.space.prepared, a), take(pairing.fixed, b))
        K = np.empty((len(points), len(points)))
        at_a, at_b = (np.searchsorted(points, own).astype(np.uint32) for own in (a, b))
        weave(K, at_a, at_b, self.within[first], across)
        weave(K, at_b, at_a, self.within[second], across.T)
        return GramSpace(self.space.kernel, pairing.subset(points), K)
