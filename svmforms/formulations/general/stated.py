"""Between a statement's own names and the standard form: each conversion and its inverse.

cvxpy brings the statement to standard form with f's values as variables, so it never sees X. They
are then replaced by Xw + b. What the Lagrangian's gradient was with respect to them is each point's
pull on f, which gives ``dual_coef`` for any statement.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.arrays import Array, Matrix, shifted
from svmforms.formulations.general.admission import Function, state
from svmforms.formulations.general.inspection import require_semidefinite
from svmforms.problems.cone_program import ConeProgram
from svmforms.solvers.general.standard_form import StandardForm
from svmforms.statement.training import Training


@dataclass(frozen=True, eq=False)
class Stated:
    """A formulation on some data, in standard form.

    In ``standard`` f's values are variables, and in ``program`` they have been replaced.
    """

    form: Any
    training: Training
    functions: list[Function]
    standard: StandardForm
    centred: bool

    @classmethod
    def of(cls, form: Any, training: Training, centred: bool = True) -> Stated:
        """State the primal. Without ``centred``, features and targets keep their offsets."""
        form.check_range(training)
        statement, functions = state(form, training, watch_weights=True)
        training.require_extras_read(type(form).__name__)
        own = [v for each in functions for v in (*each.f.unknowns, each.f.values)]
        standard = StandardForm(statement, own)
        require_semidefinite(standard.program.P, f"{type(form).__name__}.state_primal")
        return cls(form, training, functions, standard, centred)

    @property
    def linked(self) -> ConeProgram:
        """The standard form in which f's values are variables."""
        return self.standard.program

    @property
    def polyhedral(self) -> bool:
        """Whether the statement is an LP or a QP."""
        return self.linked.cones.linear == len(self.linked.b)

    def columns(self, variable: cp.Variable) -> Array:
        """The variable's entries among those of ``program``."""
        return np.searchsorted(self.kept, self.standard.span(variable))

    @cached_property
    def kept(self) -> Array:
        """The variables of ``linked`` that ``program`` keeps."""
        values = np.concatenate([self.standard.span(each.f.values) for each in self.functions])
        return np.delete(np.arange(len(self.linked.q)), values)

    def _ties(self) -> Iterator[tuple[Array, Array, Array]]:
        """Rows, columns and entries of f = (X − origin)w + level and b = level − origin·w."""
        yield self.kept, np.arange(len(self.kept)), np.ones(len(self.kept))
        for each in self.functions:
            X, origin, (w, b) = each.features.X, each.features.origin, each.f.unknowns
            X = sparse.coo_array(X if self.centred else shifted(X, -origin))
            moved = np.flatnonzero(origin * self.centred)
            values = self.standard.span(each.f.values).reshape(b.size, -1)
            weights = self.columns(w).reshape(b.size, -1)
            for f_k, w_k, b_k, level in zip(
                values, weights, self.standard.span(b), self.columns(b), strict=True
            ):
                yield f_k[X.row], w_k[X.col], X.data
                yield f_k, np.full(len(f_k), level), np.ones(len(f_k))
                yield np.full(len(moved), b_k), w_k[moved], -origin[moved]

    @cached_property
    def tie(self) -> Matrix:
        """T, such that Tx holds the variables of ``linked``."""
        rows, columns, entries = map(np.concatenate, zip(*self._ties(), strict=True))
        return sparse.csc_array((entries, (rows, columns)), (len(self.linked.q), len(self.kept)))

    @cached_property
    def anchor(self) -> Array:
        """The point from which ``program`` measures its variables: f is a middling target there."""
        anchor, data = np.zeros(len(self.kept)), self.training.data
        if self.centred and data.task == "regression":
            anchor[self.columns(self.functions[0].f.unknowns[1])] = np.sort(data.y)[data.N // 2]
        return anchor

    @cached_property
    def program(self) -> ConeProgram:
        """The standard form in w, f at the features' origin, and the other variables."""
        linked, T, start = self.linked, self.tie, self.tie @ self.anchor
        P, A = sparse.csc_array(T.T @ (linked.P @ T)), sparse.csc_array(linked.A @ T)
        P.sort_indices()
        A.sort_indices()
        q, b = linked.q + linked.P @ start, linked.b - linked.A @ start
        offset = linked.offset + float(start @ (linked.q + q)) / 2
        return ConeProgram(P, T.T @ q, A, b, linked.cones, offset)

    def pulls(self, x: Array, z: Array) -> Array:
        """Minus the Lagrangian's gradient with respect to each variable of ``linked``."""
        return -(self.linked.P @ (self.tie @ x) + self.linked.q + self.linked.transposes[0] @ z)

    @cached_property
    def owners(self) -> tuple[Array, Array]:
        """The one point that each row, and each variable of ``linked``, belongs to, or else −1."""
        A = self.linked.A.tocoo()
        column_owner = np.full(A.shape[1], -1)
        for each in self.functions:
            span = self.standard.span(each.f.values)
            column_owner[span] = np.arange(len(span)) % self.training.data.N
        shared = np.concatenate(
            [self.standard.span(v) for each in self.functions for v in each.f.unknowns]
        )
        cone = np.repeat(np.arange(len(self.linked.cones.lengths)), self.linked.cones.lengths)
        for _ in range(3):  # from f's values, through an atom's own variables, to the slacks
            cone_owner = _sole(cone[A.row], column_owner[A.col], len(cone))
            spread = _sole(A.col, cone_owner[cone[A.row]], A.shape[1])
            column_owner = np.where(column_owner < 0, spread, column_owner)
            column_owner[shared] = -1
        return cone_owner[cone], column_owner


def _sole(keys: Array, owners: Array, count: int) -> Array:
    """For each key, the owner that all of its owned entries share, or else −1."""
    owned = owners >= 0
    keys, owners, sole = keys[owned], owners[owned], np.full(count, -1)
    sole[keys] = owners
    sole[keys[sole[keys] != owners]] = -1
    return sole
