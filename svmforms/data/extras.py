"""The further arrays that a formulation reads besides X, y and the weights."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, as_objects, dense, frozen
from svmforms.data.numbers import require_finite


class Extras(Mapping[str, Array]):
    """The arrays that were passed by name, as in ``solve(X, y, group=g)``.

    A statement often sees only some rows: a fold's, a pair of classes', or those with a weight. How
    it asks for an array says what the array is, and so how it is cut down to those rows.

    ========================  ===============================================
    ``extra["group"]``        one entry for each row
    ``extra.pairs("pairs")``  row numbers, with a line for each pair
    ``extra.graph("W")``      an entry for each two rows, dense or sparse
    ``extra.whole("U")``      anything that has nothing to do with the rows
    ========================  ===============================================

    It notes which were read, so that a misspelt name is never ignored.
    """

    passed: int | None = None  # how many rows were passed
    rows: Array | None = None  # which of them are in use, if not all

    def __init__(
        self, arrays: Mapping[str, Any], passed: int | None = None, rows: Array | None = None
    ) -> None:
        self.arrays, self.passed, self.rows = dict(arrays), passed, rows
        self.unread = set(arrays)

    @classmethod
    def of(cls, given: Mapping[str, Any], N: int) -> Extras:
        """Checked copies of what was passed with N rows."""
        return cls({name: _copied(values, name) for name, values in given.items()}, N)

    def subset(self, rows: Array) -> Extras:
        """The same arrays, for ``rows`` alone."""
        return Extras(self.arrays, self.passed, rows if self.rows is None else self.rows[rows])

    def only(self, names: Any) -> Extras:
        """The arrays that have these names."""
        kept = {name: values for name, values in self.arrays.items() if name in names}
        return Extras(kept, self.passed, self.rows)

    def whole(self, name: str) -> Matrix:
        """The array as it was passed, such as further points for ``f.at``."""
        if name not in self.arrays:
            raise KeyError(
                f"This formulation needs {name!r}: call solve(X, y, {name}=...), and if its rule "
                f"reads that too, predict(X, {name}=...)."
            )
        self.unread.discard(name)
        return self.arrays[name]

    def __getitem__(self, name: str) -> Array:
        values = self.whole(name)
        if self.passed not in (None, values.shape[0]):
            raise TypeError(
                f"{name} is read as an extra array with one entry for each of the {self.passed} "
                f"rows, but its shape is {values.shape}. A statement reads other kinds with "
                f"data.extra.pairs, data.extra.graph and data.extra.whole."
            )
        values = dense(values if self.rows is None else values[self.rows])
        return values[:, 0] if values.shape[1:] == (1,) else values

    def graph(self, name: str) -> Matrix:
        """An N × N matrix, such as a graph's weights, with the rows and columns that are in use."""
        W = self.whole(name)
        if W.shape != (self.passed, self.passed):
            raise ValueError(
                f"{name} must have a row and a column for each of the {self.passed} rows, but its "
                f"shape is {W.shape}. To cross-validate with a graph use tune, since scikit-learn "
                f"cuts only its rows."
            )
        return W if self.rows is None else W[self.rows][:, self.rows]

    def pairs(self, name: str, *along: str) -> tuple[Array, ...]:
        """Each column of a table of row numbers, as in ``above, below = extra.pairs("pairs")``.

        A pair is kept if all its rows are in use, and is numbered by those. Triples work alike.
        The arrays named in ``along`` have an entry for each pair, and come after the columns.
        """
        table, others = dense(self.whole(name)), [self.whole(each) for each in along]
        if table.ndim != 2 or table.dtype.kind not in "iuf" or (table % 1).any():
            raise ValueError(
                f"{name} must be a table of whole numbers with a line for each pair of rows, such "
                f"as [(0, 3), (2, 1)], but it holds {table.dtype} in the shape {table.shape}."
            )
        if not ((table >= 0) & (table < self.passed)).all():
            raise ValueError(
                f"{name} must hold positions from 0 to {(self.passed or 0) - 1}, but it runs from "
                f"{table.min():g} to {table.max():g}. To cross-validate with pairs use tune, since "
                f"scikit-learn does not renumber them."
            )
        for each, values in zip(along, others, strict=True):
            if values.shape[0] != len(table):
                raise ValueError(f"{each} needs an entry for each of the {len(table)} {name}.")
        table = table.astype(np.intp)
        if self.rows is not None:
            place = np.full(self.passed or 0, -1)
            place[self.rows] = np.arange(len(self.rows))
            table = place[table]
        kept = (table >= 0).all(axis=1)
        return (*table[kept].T, *(values[kept] for values in others))

    def __contains__(self, name: object) -> bool:
        return name in self.arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)

    def __len__(self) -> int:
        return len(self.arrays)


def _copied(values: Any, name: str) -> Matrix:
    if sparse.issparse(values):
        array = sparse.csr_array(values, copy=True)
    else:
        try:
            array = np.array(values)
        except ValueError:  # such as sequences of different lengths
            array = as_objects(values)
    if not array.ndim:
        raise TypeError(
            f"{name!r} is not an option of solve, nor an extra array. Parameters such as C and "
            f"kernel belong to the formulation."
        )
    if array.dtype.kind == "f":
        require_finite(array, name, values)
    return array if sparse.issparse(array) else frozen(array)
