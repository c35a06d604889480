"""The simplest of many optimal α.

They form a polytope: the rows on the margin can move within their bounds, as long as some linear
equations hold. Its corners are visited by the simplex method's pivots, the simplest first. Their
mean is a candidate too, since it is the symmetric answer.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.rational.problem import Candidate, ExactProblem

MOST_PIVOTS = 3000  # that are tried from corners. A problem on paper has far fewer.


def simplest(problem: ExactProblem, point: Candidate) -> tuple[Candidate, bool]:
    """The optimum with the fewest non-zero α, then the least denominators; and if it has rivals."""
    p, upper = problem, point.C * problem.upper
    rows = np.flatnonzero((p.shortfall(point) == 0) & (p.lower < upper) & (p.ridge == 0))
    pulls = (p.basis[rows].T if p.l1 else p.basis[np.ix_(rows, rows)]) * p.signs[rows]
    sums = [p.signs[rows]] * p.free_b + [p.signs[rows] ** 2] * (p.total is not None)
    equations = np.vstack([pulls, *sums])
    if not len(rows) or np.linalg.matrix_rank(equations.astype(float)) == len(rows):
        return point, False
    found = dict(_visit(point.alpha[rows], p.lower[rows], upper[rows], *_reduced(equations)))
    corners = [at for at, is_corner in found.items() if is_corner]
    middle = np.array(corners, dtype=object).sum(axis=0) / Fraction(len(corners))
    alpha = point.alpha.copy()
    alpha[rows] = min([*corners, middle], key=_complexity)
    return point._replace(alpha=alpha), len(found) > 1


def _complexity(alpha: Any) -> tuple[Any, ...]:
    """Of equally simple ones, that which uses the earlier rows comes first."""
    denominator = math.lcm(*(Fraction(a).denominator for a in alpha))
    return sum(map(bool, alpha)), denominator, sum(map(abs, alpha)), [-abs(a) for a in alpha]


def _pivoted(table: Array, row: int, column: int) -> Array:
    """The same equations, with this column's unknown in this row alone."""
    scaled = table[row] / Fraction(table[row, column])
    table = table - np.outer(table[:, column], scaled)
    table[row] = scaled
    return table


def _reduced(table: Array) -> tuple[Array, tuple[int, ...]]:
    """Independent equations, and the unknown that each is solved for."""
    solved = {}
    for row in range(len(table)):
        if table[row].any():
            solved[row] = int(np.flatnonzero(table[row])[0])
            table = _pivoted(table, row, solved[row])
    return table[list(solved)], tuple(solved.values())


def _visit(
    alpha: Array, lower: Array, upper: Array, table: Array, basis: tuple[int, ...]
) -> Iterator[tuple[tuple[Any, ...], bool]]:
    """The points on the way from α to a corner, and then the other corners, marked as such."""
    queue: list[Any] = [((), 0, tuple(alpha), basis, table, None)]
    seen, tried, order = {(tuple(alpha), frozenset(basis))}, 0, count(1)
    while queue and tried < MOST_PIVOTS:
        *_, at, basis, table, pivot = heapq.heappop(queue)
        table = table if pivot is None else _pivoted(table, *pivot)
        others = [j for j in range(len(at)) if j not in basis]
        loose = [j for j in others if lower[j] < at[j] < upper[j]]
        yield at, not loose
        for j in loose[:1] or others:
            tried += not loose
            for sign in 1, -1:
                step = {i: -sign * a for i, a in zip(basis, table[:, j], strict=True) if a}
                step[j] = sign
                rooms = {i: ((upper if d > 0 else lower)[i] - at[i]) / d for i, d in step.items()}
                length = min(rooms.values())
                if length == math.inf:  # no bound stops it, so any length shows another optimum
                    yield tuple(a + step.get(i, 0) for i, a in enumerate(at)), False
                    continue
                moved = tuple(a + length * step[i] if i in step else a for i, a in enumerate(at))
                for i in (i for i in rooms if rooms[i] == length):
                    new = tuple(j if k == i else k for k in basis)
                    if (moved, frozenset(new)) not in seen:
                        seen.add((moved, frozenset(new)))
                        rank = (len(loose) and len(loose) - 1, _complexity(moved))
                        pivot = None if i == j else (basis.index(i), j)
                        heapq.heappush(queue, (rank, next(order), moved, new, table, pivot))
