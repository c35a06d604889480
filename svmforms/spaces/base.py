"""What solvers and certificates may ask of the training points."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from svmforms.arrays import Array, Matrix, typical
from svmforms.kernels import Kernel
from svmforms.precision.floats import Split
from svmforms.predictors import Predictor
from svmforms.spaces.storage import Use

OUTSIZED = 30  # times the usual size, past which an entry or a row has a scale of its own


class Space(ABC):
    """The points φ(x₁), …, φ(x_N).

    A vector w of this space is an array of length ``size``: its coordinates where the features are
    explicit, and otherwise its coefficients c in w = Σ cᵢ φ(xᵢ). Either kind adds and scales as
    an array does, so an algorithm written with the methods below serves both.
    """

    kernel: Kernel
    N: int
    size: int
    explicit: bool  # whether a vector is held as coordinates
    diagonal: Any  # the array of ‖φ(xᵢ)‖², which a subclass may compute on first use

    @abstractmethod
    def combine(self, coef: Array, points: Array | None = None) -> Array:
        """The vector Σ coefᵢ φ(xᵢ), over all points or over ``points``."""

    @abstractmethod
    def values(self, w: Array, points: Array | None = None) -> Array:
        """⟨w, φ(xᵢ)⟩, for all points or for ``points``."""

    @abstractmethod
    def inner(self, u: Array, w: Array, values: Array) -> float:
        """⟨u, w⟩, given the ``values`` of w."""

    @abstractmethod
    def norm2_near(self, v: Array, w: Array, values: Array) -> float:
        """‖v‖², or a bound just above it, given the ``values`` of a vector w that is near v."""

    @abstractmethod
    def noise(self, w: Array) -> Array:
        """The usual size of the rounding error in each of ``values(w)``."""

    @abstractmethod
    def error(self, w: Array) -> Array:
        """A bound on how far each of ``values(w)`` is from that of the true features or kernel."""

    @abstractmethod
    def sharp_values(self, w: Array, points: Array, X: Matrix | None) -> Split:
        """``values`` with more digits. X holds the points, if this is their kernel's own space."""

    @property
    def jitter(self) -> float:
        """What was added to the diagonal of a Gram matrix that had only float32's precision."""
        return 0.0

    @cached_property
    def lengths(self) -> Array:
        """‖φ(xᵢ)‖."""
        return np.sqrt(np.abs(self.diagonal))

    @property
    def spread(self) -> float:
        """The largest squared distance from the first point."""
        inner = self.values(self.combine(np.ones(1), np.zeros(1, dtype=int)))
        return float((self.diagonal - 2 * inner + inner[0]).max())

    @cached_property
    def shares(self) -> Array:
        """1 for most points. An outsized one needs only this share of a coefficient to move w."""
        usual = OUTSIZED * typical(self.lengths) or 1.0
        return usual / np.maximum(self.lengths, usual)

    @abstractmethod
    def norm2_noise(self, w: Array) -> float:
        """The size of the error in ‖w‖² that comes from rounding the kernel's values."""

    @abstractmethod
    def gram(self, points: Array | None = None) -> Array:
        """A new array with the Gram matrix of all points, or of ``points``."""

    def held_for(self, use: Use) -> Space:
        """This space, with its Gram matrix stored if it needs one and that pays."""
        return self

    @abstractmethod
    def restrict(self, points: Array) -> Space:
        """The space of ``points`` alone, which may repeat."""

    @abstractmethod
    def split(self, rest: Array, points: Array, part: Space) -> tuple[Space, Array, Array | float]:
        """``part``, the space of ``points``, ready for repeated use; and ``rest`` seen from it.

        That is a vector of the smaller space, plus the values of whatever it cannot express.
        """

    @abstractmethod
    def with_constant(self, c: float) -> Space:
        """The points with their offsets and one more feature, √c, for a model with no free b."""

    @abstractmethod
    def predictor(self, w: Array, b: float | Array) -> Predictor:
        """The function ⟨w, φ(x)⟩ + b of new points."""

    @abstractmethod
    def intercept(self, w: Array, b: float) -> float:
        """The intercept that goes with unshifted features, given the one that goes with values."""
