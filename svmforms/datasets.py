"""Seeded toy problems for teaching. Each returns (X, y), and in arrays two classes are ±1."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from svmforms.arrays import Array, frozen
from svmforms.errors import NON_NEGATIVE, require

if TYPE_CHECKING:
    import pandas as pd

Sample = tuple[Array, Array]

DIAGONAL = np.array([0.8, 0.6])  # the direction in which the two blobs lie apart


def separable(N: int = 40, *, gap: float = 1.0, seed: int = 0) -> Sample:
    """Two blobs in the plane, with an empty band of width ``gap`` between them."""
    require("gap", gap)
    X, y = overlapping(N, distance=2.0, seed=seed)
    for sign in (-1, 1):
        nearest = (sign * X[y == sign] @ DIAGONAL).min()
        X[y == sign] += sign * (gap / 2 - nearest) * DIAGONAL
    return X, y


def overlapping(N: int = 100, *, distance: float = 2.0, seed: int = 0) -> Sample:
    """Two unit Gaussians in the plane, whose means are ``distance`` apart."""
    require("distance", distance, NON_NEGATIVE)
    return _signed(*_blobs(N, np.outer([-0.5, 0.5], distance * DIAGONAL), 1.0, seed))


def moons(N: int = 100, *, noise: float = 0.15, seed: int = 0) -> Sample:
    """Two interlocking half circles, which no line separates."""
    from sklearn.datasets import make_moons

    return _signed(*make_moons(_count(N, 2), noise=noise, random_state=seed))


def circles(N: int = 100, *, noise: float = 0.1, seed: int = 0) -> Sample:
    """A ring of +1 inside a ring of −1, which a quadratic kernel separates."""
    from sklearn.datasets import make_circles

    return _signed(*make_circles(_count(N, 2), noise=noise, factor=0.4, random_state=seed))


def xor(N: int = 100, *, noise: float = 0.4, seed: int = 0) -> Sample:
    """Four blobs at (±1, ±1), each labelled with the product of its centre's coordinates."""
    require("noise", noise, NON_NEGATIVE)
    X, blob = _blobs(N, np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]]), noise, seed)
    return _signed(X, blob % 2)


def three_classes(N: int = 90, *, noise: float = 0.8, seed: int = 0) -> Sample:
    """Three blobs at the corners of a triangle, labelled 0, 1 and 2."""
    require("noise", noise, NON_NEGATIVE)
    return _blobs(N, np.array([[-(3**0.5), -1], [3**0.5, -1], [0, 2]]), noise, seed)


def mexican_hat(N: int = 100, *, noise: float = 0.0, seed: int = 0) -> Sample:
    """y = sin|x| / |x| plus Gaussian noise, at N evenly spaced points of [−10, 10]."""
    return _hat(np.linspace(-10, 10, _count(N, 2))[:, None], noise, seed)


def mexican_hat_2d(N: int = 400, *, noise: float = 0.0, seed: int = 0) -> Sample:
    """y = sin‖x‖ / ‖x‖ plus Gaussian noise, on a √N × √N lattice over [−10, 10]²."""
    side = round(_count(N, 4) ** 0.5)
    if side**2 != N:
        raise ValueError(f"N must be a square number, such as {side**2}, but it is {N}.")
    return _hat(_lattice(-10, 10, side), noise, seed)


def mouldings(N: int = 600, *, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """A made-up factory's log of N plastic parts, with text columns and gaps, drawn by ``seed``.

    A part tends to be "rejected", and not "passed", if its melt is too hot or too cold, its
    pressure is low, its resin is damp or it is nylon. The shift has no effect. About one in twelve
    entries of ``moisture`` and of ``resin`` is missing, at random.
    """
    import pandas as pd

    rng = np.random.default_rng(seed)
    heat, push, damp = rng.normal(size=(3, _count(N, 2)))
    resin = rng.choice(["ABS", "nylon", "polyester"], N, p=[0.5, 0.3, 0.2])
    log_odds = 2.5 * heat**2 - 3 * push + 1.5 * damp + 2 * (resin == "nylon") - 5
    X = pd.DataFrame(
        {
            "temperature": np.round(250 + 8 * heat, 1),  # °C
            "pressure": np.round(900 + 120 * push),  # bar
            "moisture": np.round(0.1 * np.exp(0.3 * damp), 3),  # per cent
            "resin": resin,
            "shift": rng.choice(["day", "evening", "night"], N),
        }
    )
    for column in ("moisture", "resin"):
        X[column] = X[column].mask(rng.random(N) < 1 / 12)
    rejected = rng.random(N) < special.expit(log_odds)
    return X, pd.Series(np.where(rejected, "rejected", "passed"), name="result")


def gaussian_mixture(N: int = 200, *, seed: int = 0) -> Sample:
    """A sample of ``GaussianMixture()``, whose Bayes rule is the same for every seed here."""
    return GaussianMixture().sample(N, seed=seed)


@dataclass(frozen=True)
class GaussianMixture:
    """Two equally likely classes, each an even mixture of ten Gaussians with variance 1/5.

    The centres are drawn once, by ``seed``, from unit Gaussians at (1, 0) for −1 and (0, 1) for
    +1. This is the recipe for the mixture data in The Elements of Statistical Learning.
    """

    seed: int = 0
    variance = 0.2

    @property
    def centres(self) -> Array:
        """An array of shape (2, 10, 2): those of class −1, then those of class +1."""
        return frozen(np.random.default_rng(self.seed).normal(np.eye(2)[:, None], size=(2, 10, 2)))

    def sample(self, N: int = 200, *, seed: int = 0) -> Sample:
        """N points, half from each class."""
        rng = np.random.default_rng([self.seed, seed, 1])  # not the stream that drew the centres
        labels = np.arange(_count(N, 2)) % 2
        X = rng.normal(self.centres[labels, rng.integers(10, size=N)], self.variance**0.5)
        return _signed(X, labels)

    def log_odds(self, X: Any) -> Array:
        """log P(+1 | x)/P(−1 | x) for each row. Its zero contour is the Bayes boundary."""
        negative, positive = self._log_densities(X)
        return positive - negative

    def probability(self, X: Any) -> Array:
        """P(y = +1 | x) for each row."""
        return special.expit(self.log_odds(X))

    def bayes_rule(self, X: Any) -> Array:
        """The likelier class for each row. No classifier has a lower error."""
        return np.where(self.log_odds(X) >= 0, 1, -1)

    def error(self, rule: Any) -> float:
        """The probability that ``rule(X) ≥ 0`` is the wrong class, integrated on a lattice.

        ``rule`` is a function such as a solution's ``decision_function``.
        """
        grid = _lattice(self.centres.min() - 2.5, self.centres.max() + 2.5, 160)
        negative, positive = np.exp(self._log_densities(grid))
        wrong = np.where(np.ravel(rule(grid)) >= 0, negative, positive)
        return float(wrong.sum() / (negative + positive).sum())

    @property
    def bayes_error(self) -> float:
        """The error of the Bayes rule."""
        return self.error(self.log_odds)

    def _log_densities(self, X: Any) -> Array:
        """Each class's log density at each row, up to one constant."""
        X = np.atleast_2d(np.asarray(X, dtype=float))
        if X.shape[1:] != (2,):
            raise ValueError(f"X must have two columns, but its shape is {X.shape}.")
        distances = ((X - self.centres[:, :, None]) ** 2).sum(axis=-1)
        return special.logsumexp(-distances / (2 * self.variance), axis=1)


def _count(N: int, least: int) -> int:
    if not isinstance(N, Integral) or least > N:
        raise ValueError(f"N must be a whole number of at least {least}, but it is {N!r}.")
    return N


def _blobs(N: int, centres: Array, spread: float, seed: int) -> Sample:
    from sklearn.datasets import make_blobs

    N = _count(N, len(centres))
    return make_blobs(N, centers=centres, cluster_std=spread, random_state=seed)


def _signed(X: Array, labels: Array) -> Sample:
    return X, 2 * labels - 1


def _lattice(low: float, high: float, side: int) -> Array:
    axis = np.linspace(low, high, side)
    return np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)


def _hat(X: Array, noise: float, seed: int) -> Sample:
    require("noise", noise, NON_NEGATIVE)
    y = np.sinc(np.linalg.norm(X, axis=1) / np.pi)
    return X, y + noise * np.random.default_rng(seed).normal(size=len(y))
