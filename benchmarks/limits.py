"""Each stated limit at its full size, and each route at ten times its usual size.

Every case has a process of its own, under a cap on memory and on time.
"""

import resource
import subprocess
import sys
import time

import numpy as np
from scipy.spatial.distance import cdist

import svmforms as sf
from benchmarks.clock import PowerLoss
from benchmarks.harness import table
from benchmarks.problems import classes, problem

GIGABYTES, SECONDS = 12, 400
RBF = sf.RBF(0.125)


def laplacian(A, B):
    return np.exp(-0.3 * cdist(A, B))


def solving(form, **options):
    return lambda X, y: form.solve(X, y, **options)


def path(form):
    return lambda X, y: sf.c_path(form, X, y)


# What is called, and on which generated data
CASES = {
    "a kernel through cvxpy": (solving(sf.CSVC(kernel=RBF), side="dual"), "curve 5000x8"),
    "a kernel without a box": (solving(sf.zoo.CrammerSinger(kernel=RBF)), "curve 5000x8"),
    "the same with four classes": (
        lambda X, y: sf.zoo.CrammerSinger(kernel=RBF).solve(X, y + (X[:, 3] > 0)),
        "curve 3990x8",
    ),
    "a kernel function": (solving(sf.CSVC(kernel=laplacian)), "curve 20000x8"),
    "the same with a side: refused": (
        solving(sf.CSVC(kernel=laplacian), side="dual"),
        "curve 20000x8",
    ),
    "Precomputed, X included": (
        lambda X, y: sf.CSVC(kernel=sf.Precomputed()).solve(RBF(X), y),
        "curve 20000x8",
    ),
    "Clipped": (solving(sf.CSVC(kernel=sf.Clipped(sf.Sigmoid(0.1, 0)))), "curve 10000x8"),
    "c_path, a kernel": (path(sf.CSVC(kernel=RBF)), "curve 10000x8"),
    "c_path, linear": (path(sf.CSVC()), "dense 50000x10"),
    "exact": (lambda X, y: sf.CSVC().solve(np.round(4 * X), y).exact(), "dense 100x5"),
    "interior with a kernel": (solving(sf.CSVC(kernel=RBF), solver="interior"), "curve 9000x8"),
    "the ranges, a kernel": (
        lambda X, y: sf.valid_ranges(X, y, kernel=sf.Polynomial(4)),
        "curve 6000x8",
    ),
    "interior": (solving(sf.CSVC()), "dense 3000000x50"),
    "interior, the deviance with a kernel": (
        solving(sf.PenalizedSVC("deviance", kernel=RBF)),
        "curve 20000x8",
    ),
    "smo": (solving(sf.CSVC(kernel=RBF)), "curve 200000x8"),
    "smo, Spline on sparse data": (
        lambda X, y: sf.CSVC(kernel=sf.Spline()).solve(X[:, 5000:], y),
        "sparse 3000x50000",
    ),
    "coordinate": (solving(sf.CSVC()), "sparse 200000x500000"),
    "simplex": (solving(sf.SparseSVC(0.005)), "dense 200000x50"),
    "a band": (solving(sf.zoo.ElasticNetSVC()), "dense 1000000x12"),
    "whole to Clarabel": (solving(PowerLoss()), "dense 30000x12"),
    "1,000 classes": (
        lambda X, y: sf.OneVsOne(sf.CSVC(kernel=sf.RBF(0.025))).solve(*classes(1000)),
        "dense 30000x20",
    ),
}


def alone(name):
    resource.setrlimit(resource.RLIMIT_DATA, (GIGABYTES * 10**9,) * 2)
    call, data = CASES[name]
    X, y = problem(data)
    started = time.perf_counter()
    try:
        call(X, y)
        outcome = "answered"
    except (ValueError, MemoryError, sf.NotCertifiedError) as error:
        outcome = type(error).__name__
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(outcome, f"{time.perf_counter() - started:.3g}", f"{peak:.2g}")


def measure(name):
    command = [sys.executable, "-m", "benchmarks.limits", name]
    try:
        said = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS).stdout
    except subprocess.TimeoutExpired:
        said = "stopped – –"
    return name, CASES[name][1], *(said.split() or ["crashed", "–", "–"])


def run(names=CASES):
    title = f"Limits, within {GIGABYTES} GB and {SECONDS} s"
    table(title, ("work", "data", "outcome", "s", "peak GB"), map(measure, names))


if __name__ == "__main__":
    alone(sys.argv[1])
