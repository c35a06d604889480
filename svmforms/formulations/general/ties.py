"""Choosing among optima as the numeric form does: b in mid-interval, and α∘α* = 0."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmforms.certificate.verdict import judge
from svmforms.formulations.general.reading import Reading
from svmforms.formulations.general.results import Geometry
from svmforms.solvers.conic import completion, faces


def may_slide(reading: Reading, geometry: Geometry) -> bool:
    """Whether b might not be unique, so that its interval is worth two linear programs."""
    stated, categories, data = reading.stated, geometry.categories, reading.stated.training.given
    if geometry.f.ndim == 2:
        return False
    owned, curved = stated.owners[1] >= 0, stated.linked.P.diagonal() > 0
    if (stated.tie @ reading.point[0])[owned & curved].any():  # a squared error pins it
        return False
    # So does a free point on the margin. If the margin's level can move, it takes one on each side.
    free = np.setdiff1d(categories.margin, categories.degenerate)
    free = free[data.weights[free] > 0]
    sides = np.sign(data.y - geometry.f if data.task == "regression" else data.y)[free]
    shared = np.count_nonzero(~owned) - sum(v.size for v in stated.functions[0].f.unknowns)
    return len(set(sides)) < (2 if shared or len(stated.functions) > 1 else 1)


def settled(reading: Reading, geometry: Geometry) -> tuple[Reading, tuple[float, float] | None]:
    """The reading with b in the middle of its interval, and that interval if it has any width."""
    verdict, b = reading.verdict, reading.trained[0].b
    weights, (level,) = map(reading.stated.columns, reading.stated.functions[0].f.unknowns)
    ends = completion.extremes(reading.program, verdict, weights, level)
    low, high = (
        limit
        if end is None
        else b + float((end - verdict.x)[level] * reading.scaling.columns[level])
        for end, limit in zip(ends, (-np.inf, np.inf), strict=True)
    )
    if high - low <= geometry.tolerance:
        return reading, None
    finite = [end for end in ends if end is not None] or [verdict.x]
    middle = judge(reading.program, np.mean(finite, axis=0), verdict.z)
    middle = middle if faces.exact(middle) else faces.polish(reading.program, middle, 2)
    if middle.proved and middle.error <= max(verdict.error, faces.EXACT):
        reading = replace(reading, verdict=middle)
    return reading, (low, high)


def netted(reading: Reading) -> Reading:
    """The reading with α and α* each less what they share, if that is as good.

    On a tube of no width only their difference is unique.
    """
    pair = {name: reading.named[1].get(name, 0.0) for name in ("alpha", "alpha_star")}
    if any(np.shape(value) != (reading.stated.training.data.N,) for value in pair.values()):
        return reading
    shared = np.maximum(np.min(list(pair.values()), axis=0), 0)
    if not shared.any():
        return reading
    found = reading.completed({}, {name: value - shared for name, value in pair.items()})
    as_good = found.verdict.proved and found.error <= max(reading.error, faces.EXACT)
    return replace(found, polished=True) if as_good else reading
