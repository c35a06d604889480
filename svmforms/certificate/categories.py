"""Where each point lies relative to the margin or the tube."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from svmforms.arrays import Array, frozen
from svmforms.display import Table, Tabular, listed

ON_THE_EDGE = 1e-9  # of the margin's level: nearer than this, a point counts as on the margin

MEANINGS = {
    "classification": {
        "inside": "clear of the margin",
        "margin": "on the margin",
        "violating": "violating the margin",
        "misclassified": "predicted wrongly",
        "degenerate": "on the margin, with its multiplier at a bound",
    },
    "regression": {
        "inside": "inside the tube",
        "margin": "on the tube's edge",
        "violating": "outside the tube",
        "degenerate": "on the edge, with its multiplier at a bound",
    },
    "ranks": {
        "inside": "clear of the margins",
        "margin": "on the margin",
        "violating": "violating the margin",
        "misclassified": "predicted wrongly",
        "degenerate": "on the margin, with its multiplier at a bound",
    },
    "pairs": {
        "inside": "with all its pairs clear of the margin",
        "margin": "with a pair on the margin",
        "violating": "with a pair violating the margin",
        "degenerate": "on the edge, with a multiplier at a bound",
    },
    "unlabelled": {
        "inside": "strictly inside the boundary",
        "margin": "on the boundary",
        "violating": "outside the boundary",
        "degenerate": "on the boundary, with its multiplier at a bound",
    },
}


@dataclass(frozen=True, eq=False, repr=False)
class Categories(Tabular):
    """Row indices by geometry. ``inside``, ``margin`` and ``violating`` partition the points.

    ``misclassified`` is part of ``violating``, unless the formulation has a rule of its own. If it
    needs one and has none, there is no ``misclassified``. ``degenerate`` is part of ``margin``.
    """

    inside: Array
    margin: Array
    violating: Array
    misclassified: Any
    degenerate: Array
    task: str = "classification"

    def __post_init__(self) -> None:
        if isinstance(self.misclassified, str):  # the reason why there is none
            vars(self)["unknown"] = vars(self).pop("misclassified")
        for name in vars(self).keys() - {"task", "unknown"}:
            object.__setattr__(self, name, frozen(getattr(self, name)))

    def __getattr__(self, name: str) -> Any:
        unknown = vars(self).get("unknown") if name == "misclassified" else None
        raise AttributeError(unknown or f"Categories has no attribute {name!r}.")

    def __reduce__(self) -> tuple[object, ...]:
        own = vars(self)
        return Categories, tuple(own.get(field.name, own.get("unknown")) for field in fields(self))

    @classmethod
    def of(
        cls, excess: Array, tolerance: Array | float, wrong: Array, at_bound: Array, task: str
    ) -> Categories:
        """Sort the points by ``excess``, which is how far each lies past the edge."""
        inside, violating = excess < -tolerance, excess > tolerance
        margin = ~(inside | violating)
        masks = {"inside": inside, "margin": margin, "violating": violating}
        masks |= {"misclassified": violating & wrong, "degenerate": margin & at_bound}
        return cls(task=task, **{name: np.flatnonzero(mask) for name, mask in masks.items()})

    @property
    def meanings(self) -> dict[str, str]:
        """Each category in words."""
        meanings = MEANINGS.get(self.task, MEANINGS["classification"])
        return {name: words for name, words in meanings.items() if name in vars(self)}

    def labels(self) -> Array:
        """``"inside"``, ``"margin"`` or ``"violating"`` for each point."""
        labels = np.full(len(self.inside) + len(self.margin) + len(self.violating), "violating")
        labels[self.inside], labels[self.margin] = "inside", "margin"
        return labels

    def _table(self) -> Table:
        rows = [
            (name, str(len(getattr(self, name))), meaning, listed(getattr(self, name)))
            for name, meaning in self.meanings.items()
        ]
        return Table("Point categories", rows, ("category", "count", "meaning", "rows"))
