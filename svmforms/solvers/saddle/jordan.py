"""Inequalities, second-order cones and semidefinite cones, through their eigenvalues.

A vector of each kind splits into components, one for each pair (i, j) of its eigenvalues. All that
an interior-point method needs is to multiply each component by some g(λᵢ, λⱼ). The scaling below is
Nesterov and Todd's. Cones of one kind and size are held together, in the columns of an array.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmforms.arrays import Array
from svmforms.problems.cones import triangle

Multiplier = Callable[[Array, Array], Array]


class SecondOrder:
    """(t, u), whose eigenvalues are t ± ‖u‖."""

    def __init__(self, v: Array) -> None:
        norm = np.sqrt(np.einsum("ij,ij->j", v[1:], v[1:]))
        self.axis = v[1:] / (norm + 1e-300)
        self.high, self.low = v[0] + norm, v[0] - norm

    @staticmethod
    def identity(length: int) -> Array:
        """The vector whose eigenvalues are all 1."""
        return np.eye(length, 1)

    def function(self, g: Callable[[Array], Array]) -> Array:
        """The vector with g(λ) for each λ."""
        high, low = g(self.high) / 2, g(self.low) / 2
        return np.concatenate([(high + low)[None], (high - low) * self.axis])

    def weights(self, g: Multiplier) -> tuple[Array, Array, Array]:
        """g at both eigenvalues, and between them."""
        return g(self.high, self.high), g(self.low, self.low), g(self.high, self.low)

    def operator(self, g: Multiplier) -> Callable[[Array], Array]:
        """What multiplies each component of a vector by g."""
        high, low, rest = self.weights(g)
        mean, half = (high + low) / 2, (high - low) / 2

        def apply(v: Array) -> Array:
            along, out = np.einsum("ij,ij->j", self.axis, v[1:]), rest * v
            out[0] = mean * v[0] + half * along
            out[1:] += (half * v[0] + (mean - rest) * along) * self.axis
            return out

        return apply

    def matrix(self, g: Multiplier) -> Array:
        """That operator's entries, in an array of shape (length, length, cones)."""
        apply, (length, count) = self.operator(g), self.axis.shape
        return np.array([apply(e[:, None].repeat(count, 1)) for e in np.eye(length + 1)])


class Semidefinite:
    """A symmetric matrix, held as its triangle."""

    def __init__(self, v: Array) -> None:
        self.places, self.factors = triangle(len(v))
        self.eigenvalues, self.U = np.linalg.eigh(self._square(np.nan_to_num(v)))
        self.low = self.eigenvalues[:, 0]

    @staticmethod
    def identity(length: int) -> Array:
        """The identity matrix."""
        return np.isin(np.arange(length), triangle(length)[0].diagonal())[:, None] * 1.0

    def _square(self, v: Array) -> Array:
        return v.swapaxes(-1, -2)[..., self.places] * self.factors

    def _triangle(self, M: Array) -> Array:
        i, j = np.tril_indices(M.shape[-1])
        return (M / self.factors)[..., i, j].swapaxes(-1, -2)

    def function(self, g: Callable[[Array], Array]) -> Array:
        """The matrix with g(λ) for each λ."""
        return self._triangle(self.U * g(self.eigenvalues)[:, None] @ self.U.mT)

    def operator(self, g: Multiplier) -> Callable[[Array], Array]:
        """What multiplies each component of a vector by g."""
        U, G = self.U, g(self.eigenvalues[:, :, None], self.eigenvalues[:, None])
        return lambda v: self._triangle(U @ (G * (U.mT @ self._square(v) @ U)) @ U.mT)

    def matrix(self, g: Multiplier) -> Array:
        """That operator's entries, in an array of shape (length, length, cones)."""
        return self.operator(g)(np.eye(self.places.max() + 1)[:, :, None])


Frame = SecondOrder | Semidefinite
FRAMES: dict[str, type[Frame]] = {"soc": SecondOrder, "psd": Semidefinite}


class Group(NamedTuple):
    """Curved cones of one kind and size, and where their rows are in a long vector."""

    frame: type[Frame]
    rows: slice
    length: int

    def of(self, v: Array) -> Array:
        """Their entries, with a column for each cone."""
        return v[self.rows].reshape(self.length, -1)


class Stiffness(NamedTuple):
    """How s answers to z in a step: ds = h − W dz.

    W is ``linear`` for the inequalities. For each group it is a frame with its multiplier.
    """

    linear: Array
    curved: list[tuple[Group, Frame, Multiplier]]

    def operator(self) -> Callable[[Array], Array]:
        """dz ↦ W dz."""
        parts = [(group, frame.operator(g)) for group, frame, g in self.curved]
        return lambda v: _joined(
            self.linear * v[: len(self.linear)], [apply(group.of(v)) for group, apply in parts]
        )


def _joined(linear: Array, curved: list[Array]) -> Array:
    return np.concatenate([linear, *(part.ravel() for part in curved)]) if curved else linear


class _Scaled:
    """One group at a point inside it, with the scaling that takes both s and z to the same λ."""

    def __init__(self, group: Group, s: Array, z: Array) -> None:
        self.group, frame = group, group.frame
        root = frame(group.of(s)).operator(lambda a, b: np.sqrt(a * b))
        self.w = frame(root(frame(root(group.of(z))).function(lambda a: 1 / np.sqrt(a))))
        self.of_z = self.w.operator(lambda a, b: np.sqrt(a * b))
        self.of_s = self.w.operator(lambda a, b: 1 / np.sqrt(a * b))
        self.lam = frame(self.of_z(group.of(z)))
        self.relative = self.lam.operator(lambda a, b: 1 / np.sqrt(a * b))

    def steepest(self, ds: Array, dz: Array) -> float:
        self.steps = self.of_s(self.group.of(ds)), self.of_z(self.group.of(dz))
        return min(self.group.frame(self.relative(step)).low.min() for step in self.steps)

    def correction(self, aim: Array) -> Array:
        ds, dz = self.steps
        product = self.group.frame(ds).operator(lambda a, b: (a + b) / 2)(dz)
        return self.of_z(self.lam.operator(lambda a, b: 2 / (a + b))(self.group.of(aim) - product))


class Interior:
    """A point (s, z) inside the cones, of which the first ``linear`` rows are inequalities."""

    def __init__(self, linear: int, groups: list[Group], s: Array, z: Array) -> None:
        self.rows = slice(linear)
        self.s, self.z, self.curved = s[:linear], z[:linear], [_Scaled(g, s, z) for g in groups]

    @cached_property
    def stiffness(self) -> Stiffness:
        """W, which takes z to s."""
        return Stiffness(self.s / self.z, [(c.group, c.w, np.multiply) for c in self.curved])

    def longest(self, ds: Array, dz: Array) -> float:
        """The longest step, up to 1, that stays in the cones."""
        self.steps = ds[self.rows], dz[self.rows]
        rates = [(self.steps[0] / self.s).min(initial=-1), (self.steps[1] / self.z).min(initial=-1)]
        return -1 / float(np.min(rates + [cone.steepest(ds, dz) for cone in self.curved]))

    def correction(self, aim: Array) -> Array:
        """What to add to ds for s∘z to reach ``aim``, after the step last given to ``longest``."""
        linear = (aim[self.rows] - self.steps[0] * self.steps[1]) / self.z
        return _joined(linear, [cone.correction(aim) for cone in self.curved])


def on_faces(
    groups: list[Group], v: Array, ratio: Array, softest: Array, stiffest: Array
) -> tuple[Array, Array, Stiffness]:
    """v as z − s with both in the cones and s∘z = 0, and the W that keeps them so to first order.

    That W is 0 where s = 0, and infinite where z = 0. It is kept between ``softest`` and
    ``stiffest``, and then multiplied by ``ratio``.
    """
    linear = slice(groups[0].rows.start if groups else len(v))
    frames = [group.frame(group.of(v)) for group in groups]
    z, s = (
        _joined(part(v[linear]), [frame.function(part) for frame in frames])
        for part in (lambda a: np.maximum(a, 0), lambda a: np.maximum(-a, 0))
    )

    def multiplier(group: Group) -> Multiplier:
        shape = (-1,) if group.frame is SecondOrder else (-1, 1, 1)
        low, high, unit = (group.of(u)[0].reshape(shape) for u in (softest, stiffest, ratio))

        def g(a: Array, b: Array) -> Array:
            above, below = np.maximum(a, 0) + np.maximum(b, 0), np.minimum(a, 0) + np.minimum(b, 0)
            return unit * np.clip((1e-300 - below) / (above + 1e-300), low, high)

        return g

    W = np.where(v[linear] > 0, softest[linear], stiffest[linear]) * ratio[linear]
    curved = [(group, f, multiplier(group)) for group, f in zip(groups, frames, strict=True)]
    return s, z, Stiffness(W, curved)
