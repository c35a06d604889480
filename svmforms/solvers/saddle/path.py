"""Mehrotra's interior-point method for a ``Part``, and Newton's method on the face that it finds."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.solvers.saddle.jordan import Interior, on_faces
from svmforms.solvers.saddle.newton import Newton, Solve
from svmforms.solvers.saddle.part import Iterate, Part

MOST_STEPS, MOST_POLISHES = 100, 25
TO_THE_WALL = 0.99  # the share of the longest step that is taken
TRUSTED = 4.0  # the change in a smooth loss's argument over which its quadratic model holds
SOFTEST, STIFFEST = 1e-8, 1e6  # W on a face, in its own units, where it should be 0 and ∞


class Path:
    """Follows s∘z = μ·weights towards μ = 0, from ``x``. It calls ``watch(x)`` at each step.

    The weights are the products of the sizes to expect, so the start is on the path.
    """

    def __init__(self, part: Part, x: Array, watch: Callable[[Array], None]) -> None:
        self.part, self.newton, self.watch = part, Newton(part), watch
        (floors, ceilings), e = part.bounded, part.identity
        s, z = (size * e for size in part.sizes)
        rho, beta = part.D.times(x) - part.t, np.zeros(len(part.t))
        beta[ceilings] = part.hi[ceilings] - part.units.beta[ceilings]
        beta[floors] = part.lo[floors] + part.units.beta[floors]
        s[: part.bounds] += np.maximum(np.append(-rho[floors], rho[ceilings]), 0)
        self.point = self.previous = Iterate(x, beta, s, z)
        self.weights, self.infeasibility, self.steps = s * z, 1.0, 0
        self.mean = 1 / np.where(e > 0, self.weights, part.sizes[0] * part.sizes[1])
        self.mean /= self.mean @ self.weights or 1.0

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
            length, mu = cones.longest(step.s, step.z), self.mean @ (point.s * point.z)
            predicted = self.mean @ ((point.s + length * step.s) * (point.z + length * step.z))

            # Correct: aim for a μ that is the smaller the better the prediction went.
            aim = (predicted / mu) ** 3 * mu * self.weights
            step = self._step(solve, stiffen, tuple(lacks), cones.correction(aim) - point.s)
            length = TO_THE_WALL * min(cones.longest(step.s, step.z), self._trusted(point, step))
            if not (length > 1e-6 and np.isfinite(step.x).all()):
                return False
            self.previous, self.point = point, _moved(point, step, length)
            self.infeasibility, self.steps = self.infeasibility * (1 - length), self.steps + 1
            self.watch(self.point.x)
        return not len(part.z0)

    def polished(self) -> Iterate:
        """The optimum on the nearest face, with exact zeros in s and z, if Newton's steps settle."""
        part, point, linear = self.part, self.point, slice(self.part.linear)
        s_size, z_size = part.sizes
        z_size = z_size * np.clip(self.size / (self.weights.sum() or 1.0), 1e-8, 1)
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
            error = self._error(point, lacks, z_size)
            setbacks += not error < least / 2
            if error < least:
                best, least = point, error
            if not error > 8 * EPS or setbacks > (0 if least < 1e-14 else 3 + 9 * len(part.smooth)):
                break
            curved = (part.groups and error > 1e-11) or part.smooth
            if curved or not np.array_equal(W.linear, face):  # type: ignore[arg-type]
                face, solve, stiffen = W.linear, self.newton.at(d, W), W.operator()
            step = self._step(solve, stiffen, tuple(lacks), np.zeros(len(v)))
            point = _moved(point, step, self._trusted(point, step))
            v = point.z / z_size - point.s / s_size
            self.watch(point.x)
        return best

    def _on_bounds(self, point: Iterate) -> Iterate:
        """The point with β exactly on each bound whose z is zero."""
        part, beta = self.part, np.clip(point.beta, self.part.lo, self.part.hi)
        (floors, ceilings), there = part.bounded, point.z[: part.bounds] == 0
        floored, capped = floors[there[: len(floors)]], ceilings[there[len(floors) :]]
        beta[floored], beta[capped] = part.lo[floored], part.hi[capped]
        return point._replace(beta=beta)

    def _error(self, point: Iterate, lacks: list[Array], z_size: Array) -> float:
        """The largest of the equations' residuals, each against the size of its terms."""
        part, (x, beta, _, z) = self.part, point
        forces = np.abs(part.curve(x)) + np.abs(part.q) + part.D.bound(np.abs(beta))
        of_beta = np.abs(lacks[1]) / (part.units.rho + np.abs(part.t) + np.abs(part.Nt @ point.s))
        for term in part.smooth:
            of_beta[term.places] *= np.abs(beta[term.places]) / term.prices
        parts = np.abs(lacks[0]) / (forces + 1e-300), of_beta, np.abs(lacks[2]) / (z_size + abs(z))
        return float(np.max([each.max(initial=0) for each in parts]))


def _moved(point: Iterate, step: Iterate, length: float) -> Iterate:
    return Iterate(*(old + length * change for old, change in zip(point, step, strict=True)))
