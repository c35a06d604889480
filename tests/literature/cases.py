"""A formulation with its data and its reference, and what the references have in common."""

from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import svmforms as sf

FEATURES = 12
CASES = {}


@dataclass(frozen=True)
class Case:
    """``reference(form, X, y, weights, **extra)`` is the same problem in plain cvxpy.

    It takes explicit features. If it has ``needs_points``, it is also given the points themselves.
    """

    form: sf.Formulation
    reference: Callable
    target: str = "two classes"
    extra: Callable = lambda X, y: {}
    takes_kernel: bool = True
    needs_points: bool = False

    def data(self, N, seed=0):
        """X, y and the extra arrays."""
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(N, FEATURES))
        t = X[:, :4] @ [1.0, 0.8, -0.6, 0.5] + 0.7 * rng.normal(size=N) + 0.3
        scores = X[:, :2] @ [[1.5, -1, -1], [0, 1.3, -1.3]] + rng.normal(size=(N, 3))
        y = {
            "two classes": np.where(t > 0, 1, -1),
            "numbers": t,
            "ranks": np.digitize(t, [-1, 0.3, 1.5]),
            "three classes": scores.argmax(axis=1),
            "none": np.ones(N),
        }[self.target]
        return X + 2 * (self.target == "none"), y, self.extra(X, y)

    def plain(self, X, y, weights, extra, kernel=None):
        """The reference problem. A kernel's features are a factor of its Gram matrix."""
        features = X if kernel is None else factor(kernel(X))
        points = {"points": X} if self.needs_points else {}
        return self.reference(self.form, features, y, weights, **extra, **points)


def case(form, *args, **kwargs):
    """Register the decorated function as the reference for ``form``."""

    def register(reference):
        CASES[type(form).__name__] = Case(form, reference, *args, **kwargs)
        return reference

    return register


def factor(K):
    values, vectors = np.linalg.eigh(K)
    kept = values > 1e-12 * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept])


def linear(X, y=1):
    """w, b and y∘(Xw + b)."""
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return w, b, cp.multiply(y, X @ w + b)


def half(w):
    return cp.sum_squares(w) / 2


def hinge(weights, margins):
    return weights @ cp.pos(1 - margins)


def minimise(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))
