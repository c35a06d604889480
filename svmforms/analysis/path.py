"""C-SVC's solutions for every C at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from svmforms.analysis.homotopy.follow import Follower, settled
from svmforms.analysis.homotopy.legs import Knot, Leg
from svmforms.arrays import Array, frozen
from svmforms.data.copies import Copies
from svmforms.display import Table, Tabular
from svmforms.errors import Interval, require
from svmforms.formulations.c_svc import CSVC
from svmforms.runtime.progress import bar_delay, counting
from svmforms.runtime.threads import own_threads
from svmforms.solution import Solution
from svmforms.solving.options import Options
from svmforms.statement.training import Training

if TYPE_CHECKING:
    import pandas as pd

CATEGORIES = ("inside", "margin", "violating")
LARGEST_TABLE = 250_000_000  # entries of an array with a row for each breakpoint: 2 GB


class Event(NamedTuple):
    """As C passes this value, the point in ``row`` moves from one category to another."""

    C: float
    row: int
    before: str
    after: str


@dataclass(frozen=True, eq=False, repr=False)
class CPath(Tabular):
    """α(C), w(C) and b(C) for 0 < C ≤ C_max, each linear in C between two breakpoints.

    ``alpha``, ``dual_coef``, ``w``, ``b`` and ``counts`` have one row for each value in ``C``.

    Attributes
    ----------
    events
        Every change of category, in order of C. Rows of weight zero have none.
    gap
        The worst relative duality gap over all breakpoints and the midpoints between them.
    recoveries
        How often pivoting could not be certified, and a warm-started solve took its place.
    """

    formulation: CSVC
    C_max: float
    events: tuple[Event, ...]
    gap: float
    tol: float
    recoveries: int
    _training: Training
    _copies: Copies
    _legs: tuple[Leg, ...]
    _first_counts: tuple[int, ...]

    @property
    def certified(self) -> bool:
        """Whether ``gap`` is within the tolerance that was asked for."""
        return self.gap <= self.tol

    @cached_property
    def breakpoints(self) -> Array:
        """The values of C at which a point changes category, in increasing order."""
        return frozen(np.unique([event.C for event in self.events]))

    @property
    def C(self) -> Array:
        """The breakpoints, and then ``C_max``."""
        return np.append(self.breakpoints, self.C_max)

    def at(self, C: float) -> Solution:
        """The certified solution at any C up to ``C_max``."""
        self._require_reached(C)
        with own_threads():
            return settled(self.formulation, self._training, self._knot(float(C)), self.tol)

    def dual_coef_at(self, C: Any, rows: Any = slice(None)) -> Array:
        """α∘y, with a row for each value in ``C`` and a column for each of these ``rows`` of X."""
        C, copies = np.ravel(C).astype(float), self._copies
        for value in C[~((C > 0) & (self.C_max >= C))]:
            self._require_reached(float(value))
        points = np.ravel(self._training.expand(copies.point)[rows])
        weights = np.ravel(self._training.given.weights[rows])
        self._require_room("dual_coef", len(C), len(points))
        table, totals = np.empty((len(C), len(points))), copies.total[points]
        for row, knot in zip(table, self._knots(C, points), strict=True):
            row[:] = knot.C * (knot.a / totals * weights) + 0.0
        return table

    @cached_property
    def dual_coef(self) -> Array:
        """α∘y, with a column for each point."""
        return frozen(self.dual_coef_at(self.C))

    @property
    def alpha(self) -> Array:
        """The multipliers, with a column for each point."""
        return np.abs(self.dual_coef)

    @cached_property
    def w(self) -> Array:
        """The weights, with a column for each feature, where the features are explicit."""
        self._require_room("w", len(self.C), len(self.at(self.C_max).w))
        return frozen(np.array([w for w, _ in self._planes()]))

    @cached_property
    def b(self) -> Array:
        """An optimal intercept. Where there is an interval of them, ``at`` gives its midpoint."""
        space = self._training.space
        return frozen(np.array([space.intercept(w, b) for w, b in self._planes()]))

    @cached_property
    def counts(self) -> dict[str, Array]:
        """The number of points in each category, on the stretch that ends at each ``C``."""
        steps = np.zeros((3, len(self.C)), dtype=int)
        steps[:, 0] = self._first_counts
        stretches = np.searchsorted(self.breakpoints, [event.C for event in self.events]) + 1
        for k, event in zip(stretches, self.events, strict=True):
            steps[CATEGORIES.index(event.before), k] -= 1
            steps[CATEGORIES.index(event.after), k] += 1
        return dict(zip(CATEGORIES, frozen(steps.cumsum(axis=1)), strict=True))

    @property
    def columns(self) -> tuple[Any, ...] | None:
        """The names of a DataFrame's columns."""
        return self._training.given.columns

    @property
    def y(self) -> Array:
        """The labels as ±1."""
        return self._training.given.y

    def to_frame(self) -> pd.DataFrame:
        """A table with one row for each event."""
        import pandas as pd

        return pd.DataFrame(self.events, columns=list(Event._fields))

    @cached_property
    def _ends(self) -> Array:
        return np.array([leg.C[-1] for leg in self._legs])

    def _knot(self, C: float) -> Knot:
        knot = self._legs[int(np.searchsorted(self._ends, C))].at(C)
        return knot._replace(a=self._copies.shared(knot.a))

    def _knots(self, C: Array, points: Array) -> Iterator[Knot]:
        """The knots at these values, with a for these distinct points alone."""
        leg = lru_cache(1)(lambda k: self._legs[k].restrict(points))
        places = np.searchsorted(self._ends, C).tolist()
        return (leg(k).at(value) for k, value in zip(places, C.tolist(), strict=True))

    def _planes(self) -> Iterator[tuple[Array, float]]:
        """w and b at each C, from the space's origin. w is empty where it is not explicit."""
        space = self._training.space
        if space.explicit and self._legs[0].w is None:  # traced through the Gram matrix
            return ((space.combine(k.vector), k.b) for k in map(self._knot, self.C))
        return ((k.vector, k.b) for k in self._knots(self.C, np.zeros(0, dtype=int)))

    def _require_reached(self, C: float) -> None:
        allowed = Interval(0, self.C_max, includes_low=False)
        require("C", C, allowed, "The path ends there: compute it with a larger C_max.")

    def _require_room(self, name: str, rows: int, columns: int) -> None:
        if rows * columns > LARGEST_TABLE:
            raise ValueError(
                f"{name} at all these values of C is a {rows:,} × {columns:,} array, and the limit "
                f"is {LARGEST_TABLE:,} entries. Use at(C).{name} for the values you need."
            )

    def _table(self) -> Table:
        rows = [(f"{e.C:.8g}", str(e.row), e.before, e.after) for e in self.events]
        rows = rows if len(rows) <= 12 else [*rows[:6], ("…",) * 4, *rows[-5:]]
        title = (
            f"Path of CSVC with {self.formulation.kernel!r} up to C = {self.C_max:g}: "
            f"{len(self.breakpoints)} breakpoints"
        )
        notes = [f"Certified at every breakpoint and midpoint, to a gap of {self.gap:.1e}."]
        notes += [f"Stretches found by a solve: {self.recoveries}."] if self.recoveries else []
        return Table(title, rows, ("C", "row", "before", "after"), notes)


def c_path(
    form: CSVC,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    C_max: float = 1000.0,
    tol: float = 1e-8,
    progress: bool | None = None,
) -> CPath:
    """The exact solution of C-SVC for every C in (0, ``C_max``].

    Parameters
    ----------
    form
        A ``CSVC``, which gives the kernel. Its own C plays no part.
    X, y, sample_weight
        The data, as for ``solve``.
    tol
        The relative duality gap to which every breakpoint and midpoint is certified.
    progress
        Whether to show a progress bar. By default a long path shows one in a terminal or notebook.

    Raises
    ------
    NotCertifiedError
        If rounding leaves some stretch beyond proof. The message says which.
    """
    if (
        not isinstance(form, CSVC)
        or type(form).state_primal is not CSVC.state_primal
        or not form.intercept
    ):
        raise TypeError(
            f"c_path follows a CSVC with its intercept, but it was given {form!r}. For "
            f"other formulations use sweep, as in sweep(form, X, y, lam=[1, 0.1, 0.01])."
        )
    require("C_max", C_max)
    tol, stages = Options(tol=tol).tol, []
    with own_threads(), np.errstate(all="ignore"):
        given = form.read(X, y, sample_weight, {})
        # The path goes on reading X, so it must be safe from the caller's later changes.
        training = Training.of(replace(given, X=given.X.copy()), form.kernel)
        copies = Copies.among(training.data)
        follower = Follower(form, training, copies, float(C_max), tol)
        with counting(0, "legs", bar_delay(progress)) as advance:
            for stage in follower.stages():
                stages.append(stage)
                advance()
    legs, gaps, changes = zip(*stages, strict=True)
    table = np.concatenate(changes)
    rows, places = copies.rows_of(table[:, 1].astype(int))
    C, _, before, after = table[places].T
    names = (np.array(CATEGORIES)[side.astype(int) + 1].tolist() for side in (before, after))
    events = tuple(map(Event, C.tolist(), training.rows[rows].tolist(), *names))
    counts = tuple(np.bincount(follower.first_sides[copies.point] + 1, minlength=3))
    summary = float(C_max), events, max(gaps), tol, follower.recoveries
    return CPath(form, *summary, training, copies, legs, counts)
