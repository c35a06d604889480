"""cvxpy's linear atoms, applied to ``Affine`` expressions."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from math import prod

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, dense, row_lengths
from svmforms.internals.of_cvxpy import kind_of
from svmforms.statement.affine import Affine, joined, padded

Shape = tuple[int, ...]
Name = Callable[[Affine], Affine]  # makes a variable that equals an expression

NARROW = 8  # terms of an expression that is copied freely. A wider one, such as a mean, is named.
REARRANGING = {
    *("index", "reshape", "transpose", "promote", "broadcast_to", "hstack"),
    *("vstack", "concatenate", "diag", "upper_tri", "conj", "real"),
}


def numbered(shape: Shape) -> Array:
    """Each entry's place in the layout by columns."""
    return np.arange(prod(shape)).reshape(shape, order="F")


def along(shape: Shape, axis: int | tuple[int, ...] | None) -> Array:
    """The places of the entries that a reduction pools, with a column for each result."""
    axes = tuple(range(len(shape))) if axis is None else tuple(np.ravel(axis))
    table = np.moveaxis(numbered(shape), axes, range(len(axes)))
    return table.reshape(prod(table.shape[: len(axes)]), -1, order="F")


def pooled(x: Affine, e: cp.Expression) -> Affine:
    """The sum of x along the axis of the atom ``e``."""
    return x.total() if e.size == 1 else x.combined(along(e.args[0].shape, e.axis), np.ones(1))


def broadcast(x: Affine, source: Shape, target: Shape, name: Name) -> Affine:
    """x spread over a larger shape, as NumPy would."""
    if x.size == prod(target):
        return x
    x = name(x) if x.terms > NARROW else x
    if x.size == 1:
        return x.repeated(prod(target))
    return x.taken(np.broadcast_to(numbered(source), target).ravel("F"))


def apply(e: cp.Expression, args: list[Affine], name: Name) -> Affine:
    """The atom ``e`` of these arguments. One without terms is a constant."""
    kind, x = kind_of(e), args[0]
    if kind == "negate":
        return x.times(-1.0)
    if kind == "sum":
        return pooled(x, e)
    if kind in ("add", "multiply", "divide", "promote"):
        args = [broadcast(a, of.shape, e.shape, name) for a, of in zip(args, e.args, strict=True)]
        if kind == "divide":
            return args[0].times(1 / args[1].constant)
        if kind == "multiply":
            factor, x = args if e.args[0].is_constant() else args[::-1]
            return x.times(factor.constant)
        return reduce(Affine.plus, args)
    if kind == "wrap":
        return x
    if kind in REARRANGING:
        return _rearranged(e, args, name)
    return _by_probing(e, args, name)


def _rearranged(e: cp.Expression, args: list[Affine], name: Name) -> Affine:
    """The atom is applied to the entries' numbers, which shows where each one goes."""
    starts = np.cumsum([1] + [a.size for a in args])
    numbers = [start + numbered(of.shape) for start, of in zip(starts, e.args, strict=False)]
    index = np.ravel(dense(e.numeric(numbers)), order="F").astype(np.intp) - 1
    if len(args) > 1 or len(index) > args[0].size:
        args = [name(a) if a.terms > NARROW and a.size < len(index) else a for a in args]
        return joined([*args, Affine.fixed(np.zeros(1))]).taken(index)
    return args[0].taken(index).times(index >= 0)


def _by_probing(e: cp.Expression, args: list[Affine], name: Name) -> Affine:
    """Any other atom that is linear in one argument, from its value at each unit vector."""
    k = next(k for k, of in enumerate(e.args) if not of.is_constant())
    values = [a.constant.reshape(of.shape, order="F") for a, of in zip(args, e.args, strict=True)]

    def image(j: int) -> Matrix:
        values[k] = 1.0 * (numbered(e.args[k].shape) == j)
        return sparse.csr_array(np.ravel(dense(e.numeric(values)), order="F")[None])

    return product(sparse.vstack(list(map(image, range(args[k].size)))).T, args[k], 1, name)


def product(C: Matrix, x: Affine, k: int, name: Name) -> Affine:
    """C @ x, where x is a matrix of k columns."""
    m, n = C.shape
    if not sparse.issparse(C) and m == k == 1:
        return x.times(C[0]).total()
    x = name(x) if x.terms > NARROW and m > 1 else x
    if sparse.issparse(C):
        C = sparse.csr_array(C)
        lengths = row_lengths(C)
        long = lengths > NARROW + 4 * lengths.mean()
        if long.any():  # or every row would be padded to their length
            order = np.argsort(np.argsort(long, kind="stable"))
            few, rest = name(product(C[long], x, k, name)), product(C[~long], x, k, name)
            table = np.vstack(
                [numbered((m - long.sum(), k)), rest.size + numbered((long.sum(), k))]
            )
            return joined([rest, few]).taken(table[order].ravel("F"))
        index, weights = padded(C)
    else:
        index, weights = np.repeat(np.arange(n)[:, None], m, axis=1), C.T
    if k > 1:
        index = (index[:, None] + n * np.arange(k)[:, None]).reshape(len(index), -1)
        weights = np.tile(weights, k)
    return x.combined(index, weights)


def matrix_product(e: cp.Expression, C: Matrix, x: Affine, left: bool, name: Name) -> Affine:
    """C @ x if ``left``, and otherwise x @ C."""
    shape = e.args[left].shape
    if not (shape and C.shape):
        factor = Affine.fixed(np.ravel(dense(C), order="F"))
        spread = broadcast(factor, C.shape, e.shape, name)
        return broadcast(x, shape, e.shape, name).times(spread.constant)
    if e.ndim > 2:
        raise ValueError("A statement's matrix products must be of vectors and matrices.")
    C = C.reshape(1, -1) if C.ndim == 1 else C if left else C.T
    k = x.size // C.shape[1]
    if left or k == 1:
        return product(C, x, k, name)
    turned = product(C, x.taken(numbered(shape).ravel("C")), k, name)
    return turned.taken(numbered((C.shape[0], k)).ravel("C"))
