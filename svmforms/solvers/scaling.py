"""The sizes to expect of a problem's variables, so that a general solver sees numbers near one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmforms.arrays import Array
from svmforms.problems import BoxQP, Budgeted, SparseLP
from svmforms.spaces import FeatureSpace


@dataclass(frozen=True)
class Units:
    """The expected sizes of a margin f and of a multiplier β. Their ratio is in effect C."""

    f: float
    beta: float

    def of_w(self, qp: BoxQP, features: FeatureSpace) -> Array:
        """A weight is held down by its column's size, or by the penalty if that is stronger."""
        floor = 1 / self.beta**2 if isinstance(qp, SparseLP) else self.f / self.beta
        return self.f / np.sqrt(features.scale**2 + floor)


def guesses(qp: BoxQP) -> Iterator[Units]:
    """Units to try in turn. Where the problem does not state C, they range over its values."""
    space = qp.space
    typical = space.typical_scale**2 if isinstance(space, FeatureSpace) else space.diagonal.mean()
    typical = float(typical) or 1.0
    if isinstance(qp, Budgeted):
        yield from (Units(1.0, hardness / typical) for hardness in (1, 1e4, 1e8, 1e12, 1e-4))
        return
    cap = float(np.mean(1 / qp.d if qp.d.any() else qp.hi - qp.lo))
    if qp.scale_free:  # ν: the margin's level is unknown
        cap = min(cap, float(np.abs(qp.sums).sum()))
        yield from (Units(cap * typical / hardness, cap) for hardness in (1, 1e4, 1e-4, 1e8))
        return
    f = qp.reach(np.zeros(1))
    cap = min(cap * f, float(np.mean(qp.hi - qp.lo))) if qp.d.any() else cap
    yield Units(f, cap)
    yield Units(f, min(cap, f / typical))  # as on separable data, where no multiplier nears its cap
    yield Units(f, np.sqrt(cap * f / typical))


def rounded(unit: float) -> float:
    """A power of two, which scales without rounding; and 1 if scaling would gain little."""
    return 1.0 if 1 / 16 <= unit <= 16 else float(2.0 ** np.round(np.log2(unit)))
