"""The papers' statements that pass their data by a trick, written as they are meant."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import sparse

import svmforms as sf
from tests.literature import papers


@dataclass(frozen=True)
class Laplacian(sf.Classification):
    """Belkin, Niyogi and Sindhwani, with a graph on the rows."""

    C: float = 1.0
    gI: float = 0.02

    def state_primal(self, data, f):
        i, j, weight = sparse.find(sparse.triu(data.extra.graph("W")))
        smooth = weight @ cp.square(f.values[i] - f.values[j])
        loss = data.weights @ cp.pos(1 - f.margins)
        return sf.Program(cp.Minimize(f.norm2 / 2 + self.gI * smooth + self.C * loss))


@dataclass(frozen=True)
class Transductive(sf.Classification):
    """The same, with a graph on the rows and on unlabelled points."""

    C: float = 1.0
    gI: float = 0.02

    def state_primal(self, data, f):
        U = data.extra.whole("unlabelled")
        edges = papers.incidence(np.vstack([data.X, U]))
        smooth = cp.sum_squares(edges @ cp.hstack([f.values, f.at(U)]))
        loss = data.weights @ cp.pos(1 - f.margins)
        return sf.Program(cp.Minimize(f.norm2 / 2 + self.gI * smooth + self.C * loss))


@dataclass(frozen=True)
class MultiOutput(sf.MultiRegression):
    C: float = 1.0
    epsilon: float = 0.3

    def state_primal(self, data, f):
        loss = cp.pos(cp.norm(data.y - f.values, axis=1) - self.epsilon)
        return sf.Program(cp.Minimize(f.norm2 / 2 + self.C * data.weights @ loss), alpha=loss)


class Quantiles(papers.NonCrossing):
    def state_prediction(self, data, f):
        return np.column_stack([f.another("lo").values, f.values, f.another("hi").values])
