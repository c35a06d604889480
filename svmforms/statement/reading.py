"""One reading of a statement: its cone program, its losses, and the point that each belongs to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, entry_rows, middle, offsets, row_lengths, usual_size
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.elimination import Elimination
from svmforms.problems.tie import Link, Tie
from svmforms.statement import intercepts, other_parts
from svmforms.statement.admission import Statement
from svmforms.statement.inspection import require_semidefinite
from svmforms.statement.standard_form import StandardForm

VERY_FAR = 1000  # times the targets' spread: an offset that would round away digits that matter
MOST_ROWS = 200  # in which one loss's own variable can appear, as a slack does once for each class


@dataclass(frozen=True, eq=False)
class Reading:
    """A statement in standard form.

    ``pins`` are equations on the intercepts, which fix those that the statement leaves open.
    ``program`` measures f and b from ``anchor``, which keeps the digits of targets far from zero.
    Several targets have one each.
    """

    statement: Statement
    standard: StandardForm
    pins: Array | None = None
    anchor: Any = 0.0

    @classmethod
    def of(cls, statement: Statement) -> Reading:
        """Read a user's statement, with smooth losses as they are."""
        y, anchor = statement.training.data.y, far_target(statement)
        if np.any(anchor):
            anchor = anchor * (
                abs(anchor) > VERY_FAR * np.apply_along_axis(usual_size, 0, y - anchor)
            )
        standard = StandardForm(statement.program, statement.functions, True, anchor=anchor)
        if standard.has_forms:
            require_semidefinite(standard.program.P, f"{statement.owner}.state_primal")
        if standard.by_hand:
            intercepts.require_own_sign(standard, statement)
        reading = cls(statement, standard, anchor=anchor)
        pins = intercepts.pins(reading.elimination, standard, statement)
        if pins is None:
            return reading
        standard = StandardForm(statement.program, statement.functions, True, pins, anchor)
        return cls(statement, standard, pins, anchor)

    def for_solvers(self, statement: Statement, smooth: bool, centred: bool = True) -> Reading:
        """This reading for ``statement``, the same one with its features. Mostly it is itself."""
        anchor = far_target(statement) if centred else 0.0
        read_from = self.standard.anchor * centred
        same = statement is self.statement and np.all(read_from == self.standard.anchor)
        if same and (
            smooth or not (self.standard.program.smooth or self.standard.program.cones.power)
        ):
            return self if np.all(anchor == self.anchor) else replace(self, anchor=anchor)
        standard = StandardForm(
            statement.program, statement.functions, smooth, self.pins, read_from
        )
        return Reading(statement, standard, self.pins, anchor)

    @cached_property
    def start(self) -> Array:
        """The ξ from which ``program`` measures."""
        return self._start(self.anchor)

    def _start(self, anchor: Any) -> Array:
        f, start = self.statement.functions[0], np.zeros(len(self.standard.program.q))
        for v in f.variable, f.b:
            start[self.standard.span(v.name())] = np.broadcast_to(anchor, v.shape).ravel("F")
        return start

    @cached_property
    def program(self) -> ConeProgram:
        """The cone program in ξ."""
        program = self.standard.program
        moved = np.any(self.anchor != self.standard.anchor)
        return (
            program.measured_from(self.start - self._start(self.standard.anchor))
            if moved
            else program
        )

    @cached_property
    def local(self) -> Array:
        """The variables that belong to one loss.

        A shared one, such as a margin's level or a threshold, is in more rows than it has entries.
        """
        program, standard = self.program, self.standard
        counts = np.bincount(program.A.indices, minlength=len(program.q))
        sizes, N = standard.sizes, self.statement.training.data.N
        local = counts <= np.clip(sizes if N > 4 else sizes + 4 * (sizes == N), 2, MOST_ROWS)
        local[: standard.unknowns] = False
        return local & (row_lengths(program.P) <= 1) if standard.has_forms else local

    @cached_property
    def elimination(self) -> Elimination:
        """The losses, and the part that they share."""
        return Elimination(self.program, self.local, self.standard.values)

    def missing_from_f(self, shared: Array) -> str | None:
        """What the model has besides f, at these values of the saddle's variables."""
        return other_parts.missing_from_f(self.elimination, self.standard, self.statement, shared)

    def tie(self, centred: bool = True) -> Tie:
        """f = Xw + b for each column of each function. Without ``centred``, X keeps its offsets."""
        links: list[Link] = []
        held: dict[int, Any] = {}
        for f in self.statement.functions:
            assert f.space is not None
            X = f.space.X if centred else f.features
            back = -f.space.origin if centred and f.space.origin.any() else None
            if id(f.space) not in held:
                ones = np.ones((f.space.N, 1))
                held[id(f.space)] = (
                    sparse.hstack([X, ones], "csr") if f.space.sparse else np.hstack([X, ones])
                )
            Z = held[id(f.space)]
            for _ in range(f.b.size):
                first, own = (links[-1].values.stop, links[-1].own.stop) if links else (0, 0)
                values, own = slice(first, first + Z.shape[0]), slice(own, own + Z.shape[1])
                links.append(Link(values, own, Z, back, f.training.inner_products))
        return Tie(tuple(links))

    @cached_property
    def owners(self) -> tuple[Array, Array]:
        """The one point that each row, and each variable, belongs to, or else −1."""
        A, cones, values = self.program.A, self.program.cones, self.standard.values
        of_column, N = np.full(A.shape[1], -1), self.statement.training.data.N
        of_column[:values] = np.tile(np.arange(N), values // N)
        rows, columns = entry_rows(A), A.indices
        cone = None if self.program.cones.linear == A.shape[0] else cones.numbers
        rows = rows if cone is None else cone[rows]
        of_cone = np.full(A.shape[0], -1)
        for _ in range(3):  # from f's values, through an atom's own variables, to the slacks
            _inherit(of_cone, rows, of_column[columns])
            waiting = np.flatnonzero((self.local & (of_column < 0))[columns])
            if not _inherit(of_column, columns[waiting], of_cone[rows[waiting]]):
                break
            waiting = np.flatnonzero((of_cone < 0)[rows])
            rows, columns = rows[waiting], columns[waiting]
        return of_cone if cone is None else of_cone[cone], of_column


def _inherit(owners: Array, keys: Array, found: Array) -> bool:
    """Give each key the owner that all of its owned entries share. Returns whether there is any."""
    owned = np.flatnonzero(found >= 0)
    keys, found = keys[owned], found[owned]
    owners[keys] = found
    owners[keys[owners[keys] != found]] = -1
    return bool(len(owned))


def far_target(statement: Statement) -> Any:
    """A middling value of each target that lies far from zero, and zero for any other."""
    data = statement.training.data
    if data.task != "regression" or not (far := offsets(data.y.reshape(data.N, -1)) != 0).any():
        return 0.0
    return np.apply_along_axis(middle, 0, data.y) * far if data.y.ndim == 2 else middle(data.y)
