"""Where a statement puts the margin's edge, or the tube's, read from the statement itself.

A constraint such as y∘f ≥ ρ − z, or a loss such as pos(1 − y∘f), is a function of each point's
margin that turns positive at the edge once the points' own slacks are set to zero.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality

from svmforms.arrays import Array
from svmforms.formulations.general.inspection import evaluate, holds, terms
from svmforms.formulations.general.stated import Stated
from svmforms.solution import least_margins
from svmforms.statement.program import Program


def excess(stated: Stated, values: Mapping[int, Array], f: Array) -> tuple[Array, float, bool]:
    """How far each row as passed lies past the edge, the edge's level, and whether it was found.

    An edge that the statement does not show is put at y·f = 1, or at y = f.
    """
    training, given = stated.training, stated.training.given

    def for_all(edges: Array | None, default: float) -> Array:
        whole = np.full(given.N, default if edges is None else np.median(edges))
        whole[training.rows] = default if edges is None else edges
        return whole

    if given.task == "unlabelled":
        return stated.form.threshold(training.space.kernel, given.X) - f, 0.0, True
    if given.task == "regression":
        sides = [_edge(stated, values, side) for side in (1.0, -1.0)]
        above, below = (0.0 - for_all(edges, 0.0) for edges in sides)
        past = np.maximum(given.y - f - above, f - given.y - below)
        return past, float(np.median(above + below)) / 2, all(e is not None for e in sides)
    found = _edge(stated, values, 1.0)
    edges = for_all(found, 1.0)
    return edges - least_margins(given.y, f), float(np.median(edges)), found is not None


def _aliases(statement: Program, u: cp.Variable) -> dict[cp.Variable, cp.Expression]:
    """The variables that merely name an expression in f, as in ``m == f.margins``."""
    equations = [c for c in statement.constraints.values() if isinstance(c, Equality)]
    pairs = [pair for c in equations for pair in (c.args, c.args[::-1])]
    return {
        name: meaning
        for name, meaning in pairs
        if isinstance(name, cp.Variable) and name is not u and name.shape == meaning.shape
        if holds(meaning, u)
    }


def _hinges(statement: Program, variables: list[cp.Variable]) -> Iterator[cp.Expression]:
    """The expressions in f, with an entry for each point, that are kept or pressed below zero."""
    bounded = [c.expr for c in statement.constraints.values() if isinstance(c, Inequality)]
    parts = (term for part in [statement.objective.expr, *bounded] for term in terms(part))
    losses = (arg for term in parts if isinstance(term, cp.maximum) for arg in term.args)
    for hinge in chain(bounded, losses):
        if hinge.shape[:1] == variables[0].shape[:1] and any(holds(hinge, v) for v in variables):
            yield hinge


def _edge(stated: Stated, values: Mapping[int, Array], side: float) -> Array | None:
    """The margin at which the first hinge turns. In regression it is side·(f − y)."""
    data, u = stated.training.data, stated.functions[0].f.values
    aliases = _aliases(stated.standard.statement, u)
    shared = {v.id for each in stated.functions for v in each.f.unknowns}
    private = {key for key, v in values.items() if v.shape[:1] == (data.N,) and key not in shared}
    bare = {key: 0 * v if key in private else v for key, v in values.items()}
    far = 2.0 ** np.ceil(np.log2(4 * np.abs(np.r_[values[u.id].ravel(), data.y]).max() + 1e-100))

    def at(hinge: cp.Expression, margin: float) -> Array:
        if data.task == "regression":
            f = data.y + side * margin
        else:
            f = margin * (data.y if u.ndim == 1 else np.eye(u.shape[1])[data.y])
        point = bare | {u.id: f}
        point |= {name.id: evaluate(meaning, point) for name, meaning in aliases.items()}
        return np.reshape(evaluate(hinge, point), (data.N, -1)).max(axis=1)

    for hinge in _hinges(stated.standard.statement, [u, *aliases]):
        near, middle, last = (at(hinge, -k * far) for k in (1, 2, 3))
        rise = middle - near
        if (
            np.isfinite(last).all()
            and (rise > 0).all()
            and np.allclose(last - middle, rise, 1e-9, 0)
        ):
            return far * (near / rise - 1) + 0.0
    return None
