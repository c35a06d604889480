"""The zoo in plain cvxpy."""

import cvxpy as cp
import numpy as np

from svmforms import zoo
from tests.literature.cases import case, half, hinge, linear, minimise


@case(zoo.LSSVM())
def _(p, X, y, s):
    w, _, m = linear(X, y)
    return minimise(half(w) + p.C / 2 * s @ cp.square(1 - m))


@case(zoo.PinballSVC())
def _(p, X, y, s):
    w, _, m = linear(X, y)
    return minimise(half(w) + p.C * s @ cp.maximum(1 - m, p.tau * (m - 1)))


@case(zoo.ElasticNetSVC(), takes_kernel=False)
def _(p, X, y, s):
    w, _, m = linear(X, y)
    return minimise(p.l1 * cp.norm1(w) + p.l2 * half(w) + hinge(s, m))


@case(zoo.RobustSVC())
def _(p, X, y, s):
    w, _, m = linear(X, y)
    return minimise(half(w) + p.C * hinge(s, m - p.radius * cp.norm(w)))


@case(zoo.FairSVC(), extra=lambda X, y: {"group": X[:, 0] > 0})
def _(p, X, y, s, group):
    w, _, m = linear(X, y)
    means = np.array([np.average(X, 0, s * (group == g)) - np.average(X, 0, s) for g in (0, 1)])
    return minimise(half(w) + p.C * hinge(s, m), cp.abs(means @ w) <= p.bound)


@case(zoo.SVMPlus(), extra=lambda X, y: {"privileged": np.c_[y * X[:, 0], y * X[:, 1], X[:, 5]]})
def _(p, X, y, s, privileged):
    (w, _, m), (v, _, g) = linear(X, y), linear(privileged)
    return minimise(half(w) + p.gamma * half(v) + p.C * s @ g, m >= 1 - g, g >= 0)


@case(zoo.NuSVR(), "numbers")
def _(p, X, y, s):
    (w, _, f), epsilon = linear(X), cp.Variable()
    return minimise(
        half(w) + p.C * (p.nu * s.sum() * epsilon + s @ cp.pos(cp.abs(y - f) - epsilon))
    )


@case(zoo.QuantileRegression(), "numbers")
def _(p, X, y, s):
    w, _, f = linear(X)
    return minimise(half(w) + p.C * s @ cp.maximum(p.tau * (y - f), (p.tau - 1) * (y - f)))


@case(zoo.OneClassSVM(), "none")
def _(p, X, y, s):
    w, b, f = linear(X)
    return minimise(half(w) + b + s @ cp.pos(-f) / (p.nu * s.sum()))


@case(zoo.SVDD(), "none")
def _(p, X, y, s):
    w, b, f = linear(X)
    return minimise(half(w) + b + s @ cp.pos((X**2).sum(axis=1) / 2 - f) / (p.nu * s.sum()))


@case(zoo.CrammerSinger(), "three classes")
def _(p, X, y, s):
    W, b, total = cp.Variable((X.shape[1], 3)), cp.Variable(3), 0
    for c in range(3):
        rivals = [1 - X[y == c] @ (W[:, c] - W[:, k]) - b[c] + b[k] for k in range(3) if k != c]
        total += s[y == c] @ cp.maximum(0, *rivals)
    return minimise(half(W) + p.C * total, cp.sum(b) == 0)
