"""Mehrotra's interior-point method for a ``Part``, and Newton's method on the face it finds."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.solvers.saddle.jordan import Interior, on_faces
from svmforms.solvers.saddle.newton import Newton, Solve
from svmforms.solvers.saddle.part import Iterate, Part

MOST_STEPS, MOST_POLISHES = 100, 25
TO_THE_WALL = 0.99  # the share of the longest step that is taken
POLISHED = 3e-14  # a relative residual that is only rounding
PROMISING = 1e-12  # and one that the certificate may still accept
TRUSTED = 4.0  # the change in a smooth loss's argument over which its quadratic model holds
SOFTEST, STIFFEST = 1e-8, 1e6  # W on a face, in its own units, where it should be 0 and ∞

Watch = Callable[[Array, float], None]


class Path:
    """Follows s∘z = μ·weights towards μ = 0, and calls ``watch(x, gap)`` at each step.

    It starts from x = 0, or from where an ``earlier`` path on other rows has got to. The weights
    are the products at the start, which is therefore on the path.
    """

    start: Iterate
    point: Iterate
    weights: Array

    def __init__(self, part: Part, watch: Watch, earlier: Path | None = None) -> None:
        self.part, self.newton, self.watch = part, Newton(part), watch
        start = _centred(part, np.zeros(len(part.q)) if earlier is None else earlier.point.x)
        if earlier is not None:  # the rows that it has too go on from there, a step further in
            old, now, then = earlier.part, earlier.point, earlier.start
            start.beta[part.lasting] = now.beta[old.lasting]
            push = np.sqrt(now.s @ now.z / earlier.weights.sum())
            for new, last, first in zip(start[2:], now[2:], then[2:], strict=True):
                new[part.lasting_cones] = (last + push * first)[old.lasting_cones]
        self.start = self.point = self.previous = start
        self.weights, self.infeasibility, self.steps = start.s * start.z, 1.0, 0
        for group in part.groups:
            e, weights = group.of(part.identity), group.of(self.weights)
            weights[:] = e * weights.sum(axis=0) / e.sum(axis=0)

    def _step(self, solve: Solve, stiffen: Callable, lacks: tuple, h: Array) -> Iterate:
        """The step that mends the equations, with ds = h − W dz."""
        part = self.part
        dx, dbeta = solve(-lacks[0], -lacks[1] - part.Nt @ (h - stiffen(lacks[2])))
        dz = lacks[2] + part.N @ dbeta
        return Iterate(dx, dbeta, h - stiffen(dz), dz)

    def _trusted(self, point: Iterate, step: Iterate) -> float:
        """The share of a step over which the smooth losses' models can be believed."""
        part, length = self.part, 1.0
        for term in part.smooth:
            rho, change = part.D.times(point.x) - part.t, part.D.times(step.x)
            room = TRUSTED + np.abs(rho[term.places])
            length = min(length, 1 / (np.abs(change[term.places]) / room).max(initial=1))
        return length

    @property
    def size(self) -> float:
        """The size of the objective's terms."""
        part, (x, beta, _, _) = self.part, self.point
        return float(x @ part.curve(x) + np.abs(beta) @ np.abs(part.t) + abs(part.q @ x))

    def follow(self, tol: float) -> bool:
        """Go on until the gap is within ``tol`` of the objective. Returns whether it got there."""
        part = self.part
        while self.steps < MOST_STEPS and len(part.z0):
            point = self.point
            floor = 1e-8 * self.weights.sum()  # an optimum of zero has no relative gap
            if self.infeasibility <= tol and point.s @ point.z <= tol * max(self.size, floor):
                return True
            *lacks, d = part.residuals(point)
            cones = Interior(part.linear, part.groups, point.s, point.z)
            solve, stiffen = self.newton.at(d, cones.stiffness), cones.stiffness.operator()

            # Predict: head for μ = 0, and see how far that gets.
            step = self._step(solve, stiffen, tuple(lacks), -point.s)
            length, mu = cones.longest(step.s, step.z), point.s @ point.z
            predicted = (point.s + length * step.s) @ (point.z + length * step.z)

            # Correct: aim for a μ that is the smaller the better the prediction went.
            aim = (predicted / mu) ** 3 * mu / self.weights.sum() * self.weights
            step = self._step(solve, stiffen, tuple(lacks), cones.correction(aim) - point.s)
            length = TO_THE_WALL * min(cones.longest(step.s, step.z), self._trusted(point, step))
            if not (length > 1e-6 and np.isfinite(step.x).all() and mu < 1e4 * self.weights.sum()):
                return False
            self.previous, self.point = point, _moved(point, step, length)
            self.infeasibility, self.steps = self.infeasibility * (1 - length), self.steps + 1
            self.watch(self.point.x, max(self.infeasibility, mu / (mu + self.size)))
        return not len(part.z0)

    def polished(self) -> tuple[Iterate, bool]:
        """The optimum on the nearest face, with exact zeros in s and z, and if it was reached."""
        part, point, linear = self.part, self.point, slice(self.part.linear)
        s_size, z_size = part.sizes
        share = np.clip(self.size / self.weights.sum(), 1e-8, 1) if len(z_size) else 1.0
        z_size = z_size * share
        v = point.z / z_size - point.s / s_size
        # Of s and z, the one that fell faster in the last step is on its way to zero.
        stays = (point.z / self.previous.z)[linear] > (point.s / self.previous.s)[linear]
        v[linear] = np.where(stays, (point.z / z_size)[linear], -(point.s / s_size)[linear])
        softest, stiffest = np.full(len(v), SOFTEST), np.full(len(v), STIFFEST)
        stiffest[: part.bounds] = 1 / EPS
        best, least, face, setbacks = point, np.inf, None, 0
        for _ in range(MOST_POLISHES):
            s, z, W = on_faces(part.groups, v, s_size / z_size, softest, stiffest)
            point = self._on_bounds(point._replace(s=s * s_size, z=z * z_size))
            *lacks, d = part.residuals(point)
            lacks[2][np.abs(lacks[2]) <= 4 * EPS * (np.abs(part.z0) + np.abs(point.z))] = 0
            error = self._error(point, lacks, d, share)
            setbacks += not error < least / 2
            if error < least:
                best, least = point, error
            patience = 0 if least <= POLISHED else 3 + 9 * len(part.smooth)
            if not error > 16 * EPS or setbacks > patience:
                break
            curved = (part.groups and error > 1e-11) or part.smooth
            if curved or not np.array_equal(W.linear, face):  # type: ignore[arg-type]
                face, solve, stiffen = W.linear, self.newton.at(d, W), W.operator()
            step = self._step(solve, stiffen, tuple(lacks), np.zeros(len(v)))
            point = _moved(point, step, self._trusted(point, step))
            v = point.z / z_size - point.s / s_size
            self.watch(point.x, least)
        return best, least <= PROMISING

    def _on_bounds(self, point: Iterate) -> Iterate:
        """The point with β exactly on each bound whose z is zero."""
        part, beta = self.part, np.clip(point.beta, self.part.lo, self.part.hi)
        (floors, ceilings), there = part.bounded, point.z[: part.bounds] == 0
        floored, capped = floors[there[: len(floors)]], ceilings[there[len(floors) :]]
        beta[floored], beta[capped] = part.lo[floored], part.hi[capped]
        return point._replace(beta=beta)

    def _error(self, point: Iterate, lacks: list[Array], d: Array, share: float) -> float:
        """The largest of the equations' residuals, each against the size of its terms."""
        part, (x, beta, s, z) = self.part, point
        root = np.sqrt(np.abs(part.P if part.P.ndim == 1 else part.P.diagonal()))
        curved = root * (root * np.abs(x) if part.P.ndim == 1 else np.linalg.norm(root * x))
        beta_size = np.abs(beta) + 0.01 * share * part.units.beta
        sizes = (
            curved + np.abs(part.q) + part.D.bound(beta_size) + 1e-300,
            part.units.rho + np.abs(part.t) + np.abs(part.Nt @ s) + d * beta_size,
            np.abs(z) + share * part.sizes[1],
        )
        pairs = zip(lacks, sizes, strict=True)
        return float(np.max([(np.abs(lack) / size).max(initial=0) for lack, size in pairs]))


def _moved(point: Iterate, step: Iterate, length: float) -> Iterate:
    return Iterate(*(old + length * change for old, change in zip(point, step, strict=True)))


def _centred(part: Part, x: Array) -> Iterate:
    """A start at x. Each bound has the room that x leaves it, and a price that is as much less."""
    (floors, ceilings), bounds = part.bounded, slice(part.bounds)
    (s_size, z_size), rho = part.sizes, part.D.times(x) - part.t
    s, z, beta = s_size * part.identity, z_size * part.identity, np.zeros(len(part.t))
    s[bounds] += np.maximum(np.append(-rho[floors], rho[ceilings]), 0)
    z[bounds] *= s_size[bounds] / s[bounds]
    rows = np.append(floors, ceilings)
    width, total = (part.hi - part.lo)[rows], np.bincount(rows, z[bounds], len(beta))[rows]
    z[bounds] *= np.where(width < np.inf, width / total, 1)  # the two walls' distances add up
    beta[ceilings] = part.hi[ceilings] - z[len(floors) : part.bounds]
    beta[floors] = part.lo[floors] + z[: len(floors)]
    return Iterate(x, beta, s, z)
