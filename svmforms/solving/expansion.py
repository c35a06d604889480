"""A trained function as a sum over the points: w = Σ cᵢφ(xᵢ), from each point's pull on f."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg

from svmforms.arrays import EPS, Array, frozen
from svmforms.certificate.verdict import HEADROOM
from svmforms.precision.floats import U
from svmforms.solving.answer import Trained
from svmforms.spaces import FeatureSpace
from svmforms.statement.function import LinkedFunction


class Expansion(NamedTuple):
    """A function, and whether its coefficients give its w.

    ``noise`` is the usual rounding in f. With a kernel, ``drift`` is how far the true kernel puts f
    from the solver's, and ``doubt`` is how far that can move the optimal value.
    """

    trained: Trained
    expands: bool
    drift: Array | None = None
    doubt: float = 0.0
    noise: float = 0.0

    @property
    def worst_drift(self) -> float:
        """The largest drift at any point."""
        return 0.0 if self.drift is None else float(np.nan_to_num(self.drift.max(), nan=np.inf))


def expansion(
    f: LinkedFunction,
    w: Array,
    b: Array,
    level: Array | None,
    values: Array,
    pull: Array,
    error: float,
    sharp: bool,
) -> Expansion:
    """The function with these variables. ``level`` is f at the features' origin, if known."""
    space, features = f.training.space, f.space
    assert features is not None
    coef = _multiple(pull, features, w, error)
    if space.explicit:
        predictor = space.predictor(w, frozen(b + features.origin @ w if level is None else level))
        trained = Trained(predictor, w, frozen(b), pull if coef is None else coef)
        return Expansion(
            trained, coef is not None, noise=32 * EPS * (features.scale @ abs(w)).max()
        )

    def by_kernel(coef: Array) -> Expansion:
        sums = np.apply_along_axis(space.values, 0, coef)
        level = frozen(b if f.training.has_origin else (values - sums).mean(axis=0))
        noise = 32 * np.apply_along_axis(space.noise, 0, coef)
        drift = np.maximum(np.abs(sums + level - values) - noise, 0) / (np.abs(values).max() or 1.0)
        columns = (part.reshape(space.N, -1).T for part in (coef, sums, values - level, pull))
        doubt = sum(_doubt(f, sharp, *column) for column in zip(*columns, strict=True))
        trained = Trained(space.predictor(coef, level), w, level, coef)
        return Expansion(trained, True, drift, float(doubt), float(noise.mean()))

    found = None if coef is None else by_kernel(coef)
    if found is None or not found.worst_drift <= 1e-9:  # the multipliers don't determine w
        solved = by_kernel(linalg.lstsq(features.X.T, w, lapack_driver="gelsy")[0])
        found = solved if found is None or solved.worst_drift < found.worst_drift else found
    return found


def _doubt(
    f: LinkedFunction, sharp: bool, coef: Array, sums: Array, aim: Array, pull: Array
) -> float:
    """What the points' pulls make of the true kernel's ``sums`` missing their ``aim``."""
    space, points = f.training.space, np.flatnonzero(pull)
    high, low, error = sums[points], 0.0, space.error(coef)[points]
    if sharp and len(points) and coef.any():
        high, low, error = space.sharp_values(coef, points, f.training.data.X)
    missed, pull = high - aim[points] + low, pull[points]
    return HEADROOM * abs(pull @ missed) + np.abs(pull) @ (error + U * np.abs(aim[points]))


def _multiple(pull: Array, features: FeatureSpace, w: Array, error: float) -> Array | None:
    """The c with w = Σ cᵢφ(xᵢ) that is a multiple of ``pull``, if there is one to this error.

    Stationarity provides one if the statement sees only ‖w‖ and f, and ‖w‖ has a price.
    """
    X, origin, size = features.X, features.origin, np.abs(pull)
    v = X.T @ pull + np.multiply.outer(origin, pull.sum(axis=0))
    terms = abs(X).T @ size + np.multiply.outer(np.abs(origin), size.sum(axis=0))
    noise = max(100 * error, 1e-12) * terms
    along, length = (w * v).sum(axis=0), (w * w).sum(axis=0)
    priced = along > 64 * EPS * (np.abs(w) * terms).sum(axis=0)
    price = np.divide(along, length, out=np.ones(np.shape(along)), where=priced)
    close = np.abs(v - price * w) <= noise + 1e-6 * price * np.abs(w).max(axis=0)
    return pull / price + 0.0 if close.all() else None
