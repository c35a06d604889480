"""Formulations, scorers and data for the tests of tools that must take any.

Worker processes import this module, so it leaves out the slow imports of the tests themselves.
"""

import multiprocessing
import os
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from threadpoolctl import threadpool_info

import svmforms as sf


@dataclass(frozen=True)
class Pinball(sf.Classification):
    """Only a primal. With τ = 0 it is C-SVC."""

    C: float = 1.0
    tau: float = 0.5

    def state_primal(self, data, f):
        z = cp.Variable(data.N, name="z")
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ z),
            alpha=f.margins >= 1 - z,
            beta=self.tau * (f.margins - 1) <= z,
        )


@dataclass(frozen=True)
class Costed(sf.Classification):
    """C-SVC with an extra array ``cost`` that acts as weights do."""

    C: float = 1.0

    def state_primal(self, data, f):
        z = cp.Variable(data.N, name="z")
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + self.C * (data.weights * data.extra["cost"]) @ z),
            alpha=f.margins >= 1 - z,
            beta=z >= 0,
        )


@dataclass(frozen=True)
class Ridge(sf.Regression):
    """Only a primal, with a closed-form answer."""

    lam: float = 1.0

    def state_primal(self, data, f):
        r = cp.Variable(data.N, name="r")
        return sf.Program(
            cp.Minimize(data.weights @ cp.square(r) + self.lam * f.norm2),
            beta=data.y - f.values == r,
        )


@dataclass(frozen=True)
class Watched(sf.CSVC):
    """C-SVC that calls ``hook(self, data)`` as each solve begins."""

    hook: object = None

    def check_range(self, training):
        self.hook(self, training.data)


def blobs(N=60, k=4, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(N) % k
    angle = 2 * np.pi * y / k
    return 2 * np.c_[np.cos(angle), np.sin(angle)] + rng.normal(size=(N, 2)), y


def mean_f(fitted, X, y, sample_weight=None):
    """A score that any change in the solution moves, as accuracy would not."""
    return np.average(
        np.tanh(fitted.decision_function(X).reshape(len(y), -1)[:, 0]), weights=sample_weight
    )


def blas_limit(_):
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def note_process(folder, form, data):
    (folder / str(os.getpid())).touch()


def die_once(folder, form, data):
    """Kill the process that starts the fourth solve, as a machine failing would."""
    for turn in range(4):
        try:
            with open(folder / str(turn), "x") as file:
                file.write(str(os.getpid()))
        except FileExistsError:
            continue
        if turn == 3 and multiprocessing.parent_process():
            os._exit(1)
        return
