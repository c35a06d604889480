"""Formulations that have only a primal, as a user would write them."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import svmforms as sf


def stating(statement, base=sf.Classification, **parameters):
    """The formulation whose primal is ``statement(data, f)``."""
    methods = {"state_primal": lambda self, data, f: statement(data, f)}
    return dataclass(frozen=True)(type("Custom", (base,), methods))(**parameters)


def primal_only(form):
    """The same formulation without its dual and its direct lowering, so that it is read."""
    kind = type(form)
    bare = dataclass(frozen=True)(type("Bare", (kind,), {"state_primal": kind.state_primal}))
    return bare(**vars(form))


def hinge(data, f):
    return data.weights @ cp.pos(1 - f.margins)


def penalised(penalty, loss=hinge, base=sf.Classification, **parameters):
    """A statement in loss form, with no constraints."""

    def statement(data, f):
        return sf.Program(cp.Minimize(penalty(f) + loss(data, f)))

    return stating(statement, base, **parameters)


def ridge(f):
    return f.norm2 / 2


def sample(N=40, n=3, seed=0):
    """Points, overlapping labels ±1, real targets, and whole weights of which some are zero."""
    rng = np.random.default_rng(seed)
    y = np.resize([1.0, -1.0], N)
    X = rng.normal(size=(N, n)) + 0.6 * y[:, None]
    weights = np.r_[1, 2, rng.integers(0, 4, N - 4), 0, 0].astype(float)
    return X, y, X[:, 0] + rng.normal(size=N) / 2, weights


def route_of(solution):
    """The word box or band, or the name of the general solver."""
    route = solution.route
    if route.side != "both":
        return route.solver
    return "band" if route.reason.startswith("it has") else "box"
