"""The linear maps that index, reshape or stack, and how each is written."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.internals.of_cvxpy import kind_of
from svmforms.lagrangian.constants import Constants
from svmforms.lagrangian.known import written
from svmforms.lagrangian.notation import DOT, ZERO, Math, beside, call, name, picked, upright, words
from svmforms.lagrangian.operators import ARGUMENT, Rearrange
from svmforms.lagrangian.symbols import Symbol

_MOST_PARTS = 4  # of a stack that is written out
_PUTS_BACK = picked(name("I"), DOT).means(
    "rows of the identity matrix, whose transpose puts the picked entries back among zeros"
)


class Maps:
    """Reads the linear atoms of one statement that are not sums or products."""

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self._reshapes: dict[object, tuple[Math, Math]] = {}

    def of(self, e: cp.Expression) -> dict[int, Rearrange]:
        """The map by which an atom acts on each of its arguments."""
        return {i: self._map(e, matrix, i) for i, matrix in _jacobians(e).items()}

    def _map(self, e: cp.Expression, matrix: Any, i: int) -> Rearrange:
        kind, source = kind_of(e), e.args[i].shape
        key = written(e.get_data()[-1], self.constants, index=True) if kind == "index" else None
        if kind == "transpose" or (kind == "reshape" and e.size == max(e.shape) == max(source)):
            row = kind == "transpose" or (1, e.size) in (source, e.shape)
            forward = backward = ARGUMENT.T if row else ARGUMENT
        elif key is not None:
            forward = picked(ARGUMENT, key)
            backward = beside(picked(name("I"), key).using(_PUTS_BACK).T, ARGUMENT)
        elif kind == "reshape" and len(source) != e.ndim:
            mat, vec = self._reshape(max(source, e.shape, key=len), e.order)
            names = (mat, vec) if e.ndim == 2 else (vec, mat)
            forward, backward = (call(each, ARGUMENT) for each in names)
        elif kind in ("hstack", "vstack") and len(e.args) <= _MOST_PARTS:
            way = "side by side" if kind == "hstack" else "as rows, one beneath the other"
            parts = [ARGUMENT if k == i else ZERO for k in range(len(e.args))]
            forward = call(upright(kind).means(f"its arguments {way}"), *parts)
            part = upright(f"part{i + 1}").means(
                f"the entries where a stack has its argument {i + 1}"
            )
            backward = call(part, ARGUMENT)
        else:
            role = words(f"the matrix by which {kind} acts on the entries, column by column")
            label = self.constants.computed(matrix, role).math
            forward, backward = beside(label, ARGUMENT), beside(label.T, ARGUMENT)
        return Rearrange(source, e.shape, Symbol(forward, matrix), forward, backward, key)

    def _reshape(self, shape: tuple[int, ...], order: str) -> tuple[Math, Math]:
        """mat and vec for matrices of one shape."""
        if (shape, order) not in self._reshapes:
            way = "row by row" if order == "C" else "column by column"
            mat, vec = (upright(self.constants.fresh(word)) for word in ("mat", "vec"))
            self._reshapes[shape, order] = (
                mat.means(f"a vector's entries, {way}, in a matrix of {shape[0]} rows"),
                vec.means(f"a matrix's entries, {way}, in a vector"),
            )
        return self._reshapes[shape, order]


def _jacobians(e: cp.Expression) -> dict[int, Any]:
    """The matrix by which a linear atom acts on each of its arguments."""
    probes = {i: cp.Variable(x.shape, value=np.zeros(x.shape)) for i, x in enumerate(e.args)}
    if kind_of(e) in ("kron", "conv", "convolve"):  # linear in one, given the other
        del probes[0 if e.args[0].is_constant() else 1]
    gradients = e.copy([probes.get(i, x) for i, x in enumerate(e.args)]).grad
    return {
        i: sparse.csr_array(np.reshape(gradients[x], (x.size, e.size))).T for i, x in probes.items()
    }
