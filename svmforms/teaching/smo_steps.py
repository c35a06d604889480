"""Sequential minimal optimisation one step at a time, in α, as the textbook has it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from svmforms.arrays import EPS, Array, frozen
from svmforms.certificate import certify
from svmforms.data import read_numbers
from svmforms.errors import FINITE, require
from svmforms.formulations.c_svc import CSVC
from svmforms.formulations.hard_margin import HardMargin
from svmforms.solvers.smo.stored_gram import improve
from svmforms.solving.job import Job
from svmforms.statement.training import Training
from svmforms.teaching.smo_results import State, Step, Steps

MOST_POINTS, MOST_STEPS = 1000, 10_000  # each step keeps its own α


def smo(
    form: CSVC | HardMargin,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    pairs: Iterable[tuple[int, int]] | None = None,
    alpha: Any = None,
    b: float = 0.0,
    tol: float = 1e-6,
    max_steps: int = 1000,
) -> Steps:
    """SMO's steps: αⱼ ← αⱼ + yⱼ(Eᵢ − Eⱼ)/η, clipped into [L, H], and αᵢ keeps Σαy = 0.

    Parameters
    ----------
    form
        ``CSVC`` or ``HardMargin``, with any kernel.
    X, y, sample_weight
        The data, as for ``solve``, with at most 1,000 rows. A row's cap on α is C times its weight.
    pairs
        The rows (i, j) of each step. Exactly these steps are taken. By default i is the row that
        violates its condition most, and j the partner that gains most, as in ``solver="smo"``.
    alpha, b
        The start, which is zero by default. α must lie within its caps, with Σαy = 0.
    tol
        α counts as optimal once no pair that could move has errors further apart than this.
    max_steps
        The most steps to take without ``pairs``, up to 10,000.

    Raises
    ------
    NotSeparableError
        If a hard margin has no solution, so that α would grow for ever.
    """
    if type(form) not in (CSVC, HardMargin) or not form.intercept:
        raise ValueError(
            f"smo shows the steps for CSVC and HardMargin with their b, but it was given {form!r}. "
            f'For another formulation, solve(X, y, solver="smo", record=True) keeps the objectives.'
        )
    require("b", b, FINITE)
    require("tol", tol)
    data = form.read(X, y, sample_weight, {})
    if data.N > MOST_POINTS:
        raise ValueError(
            f"smo takes up to {MOST_POINTS:,} rows, but X has {data.N:,}. Take a sample of them."
        )
    training = Training.of(replace(data, X=data.X.copy()), form.kernel)  # the steps keep it
    chosen = None if pairs is None else [_read_pair(pair, training) for pair in pairs]
    most = max_steps if chosen is None else len(chosen)
    if not isinstance(most, Integral) or not 0 <= most <= MOST_STEPS:
        raise ValueError(f"smo takes a whole number of steps up to {MOST_STEPS:,}, not {most!r}.")
    form.diagnose(training)

    run = _Run(form, training, alpha, b, tol, most)
    for k in range(most):
        pair = run.best_pair() if chosen is None else chosen[k]
        if pair is None:
            break
        run.step(*pair)
    return Steps(tuple(run.steps), run.state, run.optimal)


def _read_pair(pair: Any, training: Training) -> tuple[int, int]:
    """Two rows as they were passed, as places among the rows of positive weight."""
    rows = pair if np.shape(pair) == (2,) else ()
    if len({k for k in rows if isinstance(k, Integral) and k in training.rows}) != 2:
        raise ValueError(
            f"pairs must be a list such as [(0, 2), (1, 2)], each of two different rows from 0 to "
            f"{training.given.N - 1} that have a positive weight, but it holds {pair!r}."
        )
    i, j = np.searchsorted(training.rows, list(pair))
    return int(i), int(j)


class _Run:
    """α on the rows of positive weight, and the steps that have led to it."""

    def __init__(
        self, form: Any, training: Training, alpha: Any, b: float, tol: float, most: int
    ) -> None:
        problem, space, X = Job(form, training).box, training.space, training.given.X
        assert problem is not None
        self.form, self.training, self.problem, self.qp = form, training, problem, problem.qp
        self.y, self.caps, self.tol = training.data.y, self.qp.hi - self.qp.lo, tol
        # Centred features give the same steps with more digits. The arithmetic shows the plain K.
        self.K = space.gram()
        self.plain_K = space.kernel.matrix(X, X)[np.ix_(training.rows, training.rows)]
        self.steps: list[Step] = []
        self.objectives = np.empty((most + 1, 2))
        self._move_to(np.zeros(space.N) if alpha is None else self._read_start(alpha))
        self.state = self._state(b, 0)

    def _read_start(self, alpha: Any) -> Array:
        training = self.training
        alpha, caps = read_numbers(alpha, "alpha", training.given.N), training.expand(self.caps)
        if len(outside := np.flatnonzero((alpha < 0) | (alpha > caps * (1 + 4 * EPS)))):
            k = outside[0]
            raise ValueError(f"alpha[{k}] must lie in [0, {caps[k]:g}], but it is {alpha[k]:g}.")
        if abs(total := alpha @ training.given.y) > 1e-12 * alpha.sum():
            raise ValueError(
                f"alpha must have Σαy = 0, which each step keeps, but it is {total:g}."
            )
        return np.minimum(alpha, caps)[training.rows]

    def _move_to(self, alpha: Array) -> None:
        """Take this α, with its w, its f − b, and the range of b that the KKT conditions allow."""
        space, beta = self.training.space, self.y * alpha
        self.alpha, self.w = alpha, self.qp.combine(beta)
        self.values, self.shift = space.values(self.w), space.intercept(self.w, 0.0)
        self.least_b, self.most_b = (
            np.ravel(self.qp.intercept_range(beta, self.values)) + self.shift
        )
        self.optimal = bool(self.least_b - self.most_b <= self.tol)

    def _state(self, b: float, steps: int) -> State:
        with np.errstate(all="ignore"):
            found = certify(self.qp, self.y * self.alpha, self.w, np.array([b - self.shift]))
        self.objectives[steps] = found.upper, found.lower
        w = frozen(self.w + 0.0) if self.training.space.kernel.explicit else None
        alpha = frozen(self.training.expand(self.alpha))
        return State(alpha, w, float(b), found.upper, found.lower, self.form, self.training)

    def best_pair(self) -> tuple[int, int] | None:
        """The pair that the library's solver would move next, if any is worth moving."""
        trail, beta = np.empty((1, 4)), self.y * self.alpha
        taken = improve(self.qp, None, self.K, beta, self.values.copy(), self.tol, 1.0, 1, trail)[0]
        return (int(trail[0, 0]), int(trail[0, 1])) if taken else None

    def step(self, i: int, j: int) -> None:
        """Maximise the dual over αᵢ and αⱼ."""
        pair, K, before = [i, j], self.K, self.state
        (ai, aj), (yi, yj), (Ci, Cj) = self.alpha[pair], self.y[pair], self.caps[pair]
        Ei, Ej = self.values[pair] + (before.b - self.shift) - self.y[pair]
        eta = K[i, i] + K[j, j] - 2 * K[i, j]
        eta = eta if eta > 8 * EPS * (abs(K[i, i]) + abs(K[j, j])) else 0.0
        if yi == yj:
            L, H = max(0, ai + aj - Ci), min(Cj, ai + aj)
        else:
            L, H = max(0, aj - ai), min(Cj, Ci + aj - ai)
        slope = yj * (Ei - Ej)
        if eta:
            unclipped = aj + slope / eta
        else:  # the two points coincide, and the dual is straight: go uphill to the end
            unclipped = np.sign(slope) * np.inf if abs(slope) > self.tol else aj
        clipped = min(max(unclipped, L), H)
        if clipped == np.inf:
            raise ValueError("Two points of opposite classes all but coincide. Use CSVC.")

        new, rounding = np.array([ai + yi * yj * (aj - clipped), clipped]), 4 * EPS * (ai + aj)
        alpha, caps = self.alpha.copy(), self.caps[pair]
        at_cap = new >= caps * (1 - 4 * EPS) - rounding  # or a bound would be missed by rounding
        alpha[pair] = np.where(new <= rounding, 0.0, np.where(at_cap, caps, new))
        self._move_to(alpha)
        intercepts = self.y[pair] - self.values[pair] + self.shift
        b, reason = self._new_b(pair, intercepts)

        number, rows = len(self.steps) + 1, self.training.rows[pair].tolist()
        self.state = self._state(b, number)
        step = Step(
            number=number,
            pair=(rows[0], rows[1]),
            before=before,
            after=self.state,
            labels=frozen([yi, yj]),
            caps=frozen(caps),
            errors=frozen([Ei, Ej]),
            kernel=frozen(self.plain_K[[i, j, i], [i, j, j]]),
            eta=float(eta),
            L=float(L),
            H=float(H),
            unclipped=float(unclipped),
            clipped=float(alpha[j]),
            intercepts=frozen(intercepts),
            b_reason=reason,
            objectives=frozen(self.objectives[: number + 1]),
        )
        self.steps.append(step)

    def _new_b(self, pair: list[int], intercepts: Array) -> tuple[float, str]:
        """Platt's b, and the reason for it."""
        for k, row, b in zip("ᵢⱼ", pair, intercepts, strict=True):
            if 0 < self.alpha[row] < self.caps[row]:
                return b, f"b{k}, since 0 < α{k} < C{k}"
        middle, (low, high) = intercepts.mean(), sorted([self.least_b, self.most_b])
        if self.optimal and not low <= middle <= high:  # no later step would mend it
            return min(max(middle, low), high), "the optimal b nearest (bᵢ + bⱼ)/2"
        return middle, "(bᵢ + bⱼ)/2: both α are at bounds"
