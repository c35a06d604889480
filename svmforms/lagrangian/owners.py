"""Which curve gets which variable, since L can be minimised over a variable in only one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from scipy import sparse

from svmforms.lagrangian.affine import Affine, Applied, Term, Unknown, applied
from svmforms.lagrangian.conjugates import Curve, curve_of
from svmforms.lagrangian.operators import Rearrange, Total
from svmforms.lagrangian.symbols import ONE, TWO


class Owners:
    """The ``curves`` of a statement, which are its functions that have a conjugate in the table.

    The first curve that asks for a variable gets it. Several may share one if each acts on its own
    entries and together they act on all, as the groups of a group lasso do.
    """

    def __init__(self, expressions: Iterable[Affine]) -> None:
        self._curves: dict[object, Curve] = {}
        self._taken: set[object] = set()
        blocks = {_key(b): b for x in expressions for b in _nested(x) if curve_of(b)}.values()
        whole = {block.arguments[0].sole for block in blocks}
        self._squared_norms = {
            block.arguments[0].sole: applied("square", Affine.of(block)).sole
            for block in blocks
            if (block.function, block.parameters, block.shape) == ("norm", (TWO,), ())
            and isinstance(block.arguments[0].sole, Unknown)
        }
        pieces: dict[Unknown, dict[Applied, Rearrange]] = {}
        for block in (block for block in blocks if block.function != "square"):
            match block.arguments[0].terms:
                case [Term(factor, [Rearrange() as picks], Unknown() as x)] if factor == ONE:
                    pieces.setdefault(x, {})[block] = picks
        for x, found in pieces.items():
            if x not in whole and _cover(x, found.values()):
                for block in found:
                    self._give(x, block)

    @property
    def curves(self) -> list[Curve]:
        """Those that have a variable, or a piece of one."""
        return list(self._curves.values())

    def claimed(self, block: Applied) -> Affine | None:
        """The block, if its argument is its own variable or can become that."""
        x = block.arguments[0].sole
        if isinstance(x, Unknown) and x not in self._taken:
            self._give(x, block)
        curve = self._curves.get(_key(block))
        return Affine.of(curve.block) if curve else None

    def through_norms(self, expression: Affine) -> Affine:
        """With (‖w‖)² for Σw² if ‖w‖ occurs too, so that the norm alone needs w."""

        def changed(term: Term) -> Term:
            match term:
                case Term(_, [*outer, Total()], Applied("square", [x])):
                    if x.sole in self._squared_norms:
                        return replace(term, chain=tuple(outer), block=self._squared_norms[x.sole])
            return term

        return Affine.sum(expression.shape, map(changed, expression.terms))

    def _give(self, x: Unknown, block: Applied) -> None:
        curve = curve_of(block)
        assert curve is not None
        self._curves[_key(block)] = curve
        self._taken.add(x)


def _key(block: Applied) -> object:
    """What two blocks share if they are the same function of the same argument."""
    return block.function, block.arguments, block.shape, block.parameters, block.axis


def _nested(x: Affine) -> Iterator[Applied]:
    for block in x.blocks:
        if isinstance(block, Applied):
            yield block
            for argument in block.arguments:
                yield from _nested(argument)


def _cover(x: Unknown, pieces: Iterable[Rearrange]) -> bool:
    """Whether the pieces are x in other orthonormal coordinates, as after any reordering."""
    A, size = sparse.vstack([piece.matrix.value for piece in pieces], "csr"), math.prod(x.shape)
    return A.shape[0] == size and not (sparse.eye_array(size) != A.T @ A).nnz
