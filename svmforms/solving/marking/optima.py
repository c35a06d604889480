"""Every optimum of a problem, and the one that is nearest to an answer.

From one optimum, the others are reached by the steps that keep the KKT conditions: those are
linear, so the nearest takes a linear program. Any optimal (w, b) goes with any optimal multipliers.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import linalg, sparse

from svmforms.arrays import Array, Matrix
from svmforms.certificate import Certificate
from svmforms.certificate.categories import ON_THE_EDGE
from svmforms.problems.margin import MarginProblem
from svmforms.solvers.simplex import highs
from svmforms.solving.box_answer import BoxAnswer
from svmforms.solving.cone_answer import ConeAnswer
from svmforms.solving.marking.candidate import PRIMAL_PARTS
from svmforms.solving.results import losses_of
from svmforms.statement.boxes import Box

FLAT = 1e-11  # of the largest eigenvalue: a smaller one's direction does not move f
FAR = 1e12  # radii from one optimum, where float64 could not tell another's digits
TIE = 1e-6  # of the last decimal: nearer than this to a half, a number may round either way


class Span(NamedTuple):
    """The numbers that a written one may stand for."""

    centre: Array
    radius: Any

    @classmethod
    def rounding_to(cls, value: Array, decimals: int) -> Span:
        """Those that round to what ``value`` does. A half may go up or down."""
        units, half = value * 10.0**decimals, 0.5 + TIE
        low, high = np.ceil(units - half) - half, np.floor(units + half) + half
        return cls(*(part / 2 / 10.0**decimals for part in (high + low, high - low)))

    def times(self, k: Any) -> Span:
        """Each number multiplied by k."""
        return Span(k * self.centre, np.abs(k) * self.radius)

    def holds(self, value: Any) -> bool:
        """Whether every entry of ``value`` is among them."""
        return bool(np.all(np.abs(value - self.centre) <= self.radius))


Written = Mapping[str, Span]


class Optima(Protocol):
    """The optima of one problem."""

    def nearest(self, written: Written) -> dict[str, Any]:
        """The parts of one optimum that lie in these spans, if any optimum's do."""


def fits(optima: Optima, written: Written) -> bool:
    """Whether some optimum lies in all the spans."""
    nearest = optima.nearest(written)
    return all(span.holds(nearest[name]) for name, span in written.items())


def _step(lack: Span, M: Matrix, box: tuple[Array, Array], A: Matrix, rows: Any) -> Array:
    """The d in ``box``, with Ad between ``rows``, for which Md misses by the fewest radii."""
    M, (m, n) = sparse.csr_array(M), A.shape
    moved = np.diff(M.indptr) > 0
    if not moved.any() or lack.holds(0) or not Span(lack.centre, FAR * lack.radius).holds(0):
        return np.zeros(n)
    centre, radius = (np.broadcast_to(part, moved.shape)[moved] for part in lack)
    M, radius, none = M[moved], radius[:, None] / radius.max(), np.full(len(centre), np.inf)
    table = sparse.block_array([[sparse.csr_array(A), None], [M, radius], [M, -radius]])
    low, high = (np.broadcast_to(end, m) for end in rows)
    limits = np.r_[low, centre, -none], np.r_[high, none, centre]
    box = np.r_[np.minimum(box[0], 0), 0], np.r_[np.maximum(box[1], 0), np.inf]
    found = highs.minimise(np.eye(1, n + 1, n)[0], box, table, limits)
    assert found is not None
    return found.x[:n]


class Multipliers:
    """The optimal α of a margin problem. Only those on the margin can move, and f must not."""

    def __init__(self, problem: MarginProblem, certificate: Certificate) -> None:
        self.problem, self.certificate = problem, certificate

    def nearest(self, wanted: Span | None) -> Array:
        """The α, of shape (blocks, N), that is nearest to these."""
        problem, qp = self.problem, self.certificate.box
        (beta, _, b, values), used = self.certificate.point, problem.used
        unit = problem.lam * problem.signs.ravel()[used]  # α = unit·β
        edge = ON_THE_EDGE * qp.reach(b) + 64 * self.certificate.noise
        rows = np.flatnonzero((np.abs(qp.residuals(values, b)) <= edge) & (not qp.smooth))
        if wanted is not None and len(rows):
            centre, radius = (problem.rows(part)[used] for part in wanted)
            lack = Span((centre / unit - beta)[rows], radius[rows] / problem.lam)
            sizes, ways = linalg.eigh(qp.space.gram(qp.points(rows)))
            groups = qp.group[rows] == np.arange(len(qp.sums))[:, None]
            A = np.r_[ways[:, sizes > FLAT * sizes[-1]].T, groups]
            box, beta = ((qp.lo - beta)[rows], (qp.hi - beta)[rows]), beta.copy()
            beta[rows] += _step(lack, sparse.eye_array(len(rows)), box, A, (0, 0))
        alpha = problem.rows(0.0)
        alpha[used] = unit * beta
        return alpha.reshape(problem.signs.shape)


def alpha_span(box: Box, written: Written) -> Span | None:
    """The written multipliers as the box's α, if there are any."""
    given = {name: span for name, span in written.items() if name not in PRIMAL_PARTS}
    if not given:
        return None
    ends: Any = [
        box.alpha({name: centre + sign * radius for name, (centre, radius) in given.items()})
        for sign in (-1, 1)
    ]
    width = np.abs(ends[1] - ends[0])
    return Span((ends[0] + ends[1]) / 2, np.maximum(width, TIE * width.max()) / 2)


def named_multipliers(box: Box, alpha: Array) -> dict[str, Any]:
    """The box's α under each name that a candidate may give it."""
    pull = (box.problem.signs * alpha).sum(axis=0)
    return losses_of(box.data, pull) | box.linear_multipliers(alpha)


class BoxOptima:
    """Those of a margin problem with the penalty ½‖w‖², in which w is unique."""

    def __init__(self, answer: BoxAnswer) -> None:
        self.answer = answer
        self.multipliers = Multipliers(answer.box.problem, answer.certificate)

    def nearest(self, written: Written) -> dict[str, Any]:
        box, (low, high) = self.answer.box, self.answer.interval
        b = np.clip(written["b"].centre if "b" in written else low, low, high)
        alpha = self.multipliers.nearest(alpha_span(box, written))
        return named_multipliers(box, alpha) | {"w": self.answer.values["w"], "b": b}


class ConeOptima:
    """Those of any statement. What lies in a curved cone is taken to be unique."""

    def __init__(self, answer: ConeAnswer) -> None:
        self.answer, self.standard = answer, answer.reading.standard
        self.scaling, self.program, self.at = answer.run or answer.problem.run_at(
            answer.scaling, answer.verdict.x, answer.verdict.z
        )
        cones, rows = self.program.cones, np.arange(len(self.at.z))
        self.curved, self.equations = rows >= cones.linear, rows < cones.zero
        self.priced = self.at.z > np.maximum(self.at.s, 0)

    def nearest(self, written: Written) -> dict[str, Any]:
        primal = {name: span for name, span in written.items() if name in PRIMAL_PARTS}
        dual = {name: span for name, span in written.items() if name not in primal}
        return (self._variables(primal) if primal else {}) | (self._prices(dual) if dual else {})

    def _variables(self, written: Written) -> dict[str, Any]:
        """A step may not change the curved part of the objective, nor any row that has a price."""
        program, standard, columns = self.program, self.standard, self.scaling.columns
        out = sparse.lil_array(sparse.diags_array(columns))
        for link in self.answer.problem.tie.links:
            if link.back is not None:
                out[link.w.stop, link.w] = link.back * columns[link.w]
        places = {name: standard.span(name) - standard.values for name in written}
        tight = self.priced | self.equations | self.curved
        A, still = sparse.vstack([program.A, program.P]), np.zeros(len(columns))
        low, high = np.where(tight, 0, -np.inf), np.where(tight, 0, np.maximum(self.at.s, 0))
        limits = (still - np.inf, still + np.inf), A, (np.r_[low, still], np.r_[high, still])
        return _moved(self.answer.values, written, out.tocsr(), places, limits)

    def _prices(self, written: Written) -> dict[str, Any]:
        """A step may not change the Lagrangian's gradient, nor price a row that has room."""
        (s, z), edge = (self.at.s, self.at.z), ON_THE_EDGE * np.abs(self.program.b).max(initial=1)
        held = self.curved | ((s > edge) & ~self.priced & ~self.equations)
        box = np.where(held, 0, np.where(self.equations, -np.inf, -z)), np.where(held, 0, np.inf)
        unit = 1 / self.scaling.scaled(self.at.x, np.ones(len(z)))[1]
        out, limits = sparse.diags_array(unit, format="csr"), (box, self.program.A.T, (0, 0))
        return _moved(self.answer.multipliers, written, out, self.standard.rows, limits)


def _moved(now: Any, written: Written, out: Matrix, places: Any, limits: Any) -> dict[str, Any]:
    """The values ``now`` after the best step, which changes each by its ``places`` of ``out``."""
    lacks, radii = zip(
        *(
            np.broadcast_arrays(span.centre - now[name], span.radius)
            for name, span in written.items()
        ),
        strict=True,
    )
    lack = Span(*(np.concatenate([np.ravel(a, "F") for a in part]) for part in (lacks, radii)))
    change = out @ _step(lack, out[np.concatenate([places[name] for name in written])], *limits)
    return {
        name: now[name] + change[places[name]].reshape(np.shape(now[name]), order="F")
        for name in written
    }
