"""Formulations that the solvers were not tuned on."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import svmforms as sf
from tests.literature.cases import case, half, hinge, linear, minimise


@dataclass(frozen=True)
class AsymmetricTube(sf.Regression):
    """Support vector regression with a width and a price for each side of the tube."""

    def state_primal(self, data, f):
        over, under = cp.Variable(data.N, name="over"), cp.Variable(data.N, name="under")
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + data.weights @ (2 * over + under / 2)),
            high=f.values - data.y <= 0.1 + over,
            low=data.y - f.values <= 0.4 + under,
            signs=cp.hstack([over, under]) >= 0,
        )


@case(AsymmetricTube(), "numbers")
def _(p, X, y, s):
    w, _, f = linear(X)
    return minimise(half(w) + s @ (2 * cp.pos(f - y - 0.1) + cp.pos(y - f - 0.4) / 2))


@dataclass(frozen=True)
class InsensitivePinball(sf.Classification):
    """The pinball loss with a zone that costs nothing."""

    def state_primal(self, data, f):
        u = 1 - f.margins
        loss = cp.maximum(u - 0.1, -0.4 * u - 0.1, 0)
        return sf.Program(cp.Minimize(f.norm2 / 2 + data.weights @ loss))


@case(InsensitivePinball())
def _(p, X, y, s):
    w, _, m = linear(X, y)
    return minimise(half(w) + s @ cp.maximum(0.9 - m, 0.4 * m - 0.5, 0))


@dataclass(frozen=True)
class Ivanov(sf.Classification):
    """The least hinge loss within a ball."""

    def state_primal(self, data, f):
        return sf.Program(cp.Minimize(data.weights @ cp.pos(1 - f.margins)), ball=f.norm <= 1.5)


@case(Ivanov())
def _(p, X, y, s):
    w, _, m = linear(X, y)
    return minimise(hinge(s, m), cp.norm(w) <= 1.5)


@dataclass(frozen=True)
class HuberLasso(sf.Regression):
    def state_primal(self, data, f):
        loss = data.weights @ cp.huber(data.y - f.values, 0.8) / data.total_weight
        return sf.Program(cp.Minimize(loss + 0.02 * cp.norm1(f.w)))


@case(HuberLasso(), "numbers", takes_kernel=False)
def _(p, X, y, s):
    w, _, f = linear(X)
    return minimise(s @ cp.huber(y - f, 0.8) / s.sum() + 0.02 * cp.norm1(w))


@dataclass(frozen=True)
class CalibratedLogistic(sf.Classification):
    """Logistic regression whose mean score is held at zero."""

    def state_primal(self, data, f):
        loss = data.weights @ cp.logistic(-f.margins)
        return sf.Program(cp.Minimize(f.norm2 / 2 + loss), mean=data.weights @ f.values == 0)


@case(CalibratedLogistic())
def _(p, X, y, s):
    w, _, f = linear(X)
    return minimise(half(w) + s @ cp.logistic(-cp.multiply(y, f)), s @ f == 0)


def _pairs(y):
    """Each point with the one a third of the way further up the order."""
    order, step = np.argsort(y), len(y) // 3
    return order[step:], order[:-step]


@dataclass(frozen=True)
class RankSVM(sf.Regression):
    def state_primal(self, data, f):
        above, below = _pairs(data.y)
        loss = cp.sum(cp.pos(1 - f.values[above] + f.values[below]))
        return sf.Program(cp.Minimize(f.norm2 / 2 + loss))


@case(RankSVM(), "numbers")
def _(p, X, y, s):
    w, (above, below) = cp.Variable(X.shape[1]), _pairs(y)
    return minimise(half(w) + cp.sum(cp.pos(1 - (X[above] - X[below]) @ w)))
