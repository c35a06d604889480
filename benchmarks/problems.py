"""The problems that the benchmarks solve: real data sets, and generated ones."""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.harness import load, standardised
from benchmarks.tables import UNSEEN, public_table

TWO_CLASSES = {"usps": lambda y: y >= 5, "letter": lambda y: y >= np.unique(y)[13]}
AS_THEY_ARE = {"usps", "heart_scale"}
SPARSE = {"a9a", "w8a"}
TARGETS = dict(UNSEEN[0] + UNSEEN[1])
REGRESSION = {"abalone", "california", "boston", *dict(UNSEEN[1])}


@cache
def problem(name: str, rows: int = 40_000) -> tuple[Any, np.ndarray]:
    """A data set with standardised features, and labels ±1 or standardised targets.

    ``"dense 1000x20"``, ``"sparse 1000x5000"`` and ``"curve 1000x5"`` name generated ones, and
    ``"ISLR/Default"`` so many ``rows`` of a public table.
    """
    if "/" in name:
        X, y = public_table(name, TARGETS[name], rows, scale=True, regression=name in REGRESSION)
        return X, standardised(y) if name in REGRESSION else 1.0 * y
    if " " in name:
        kind, shape = name.split()
        return GENERATORS[kind](*map(int, shape.split("x")))
    X, y = load(name)
    if name in SPARSE:
        X = sparse.csr_matrix(X)
    elif sparse.issparse(X):  # word counts, as rows of unit length
        X = sparse.csr_matrix(X.multiply(1 / np.sqrt(X.power(2).sum(axis=1))))
    elif name not in AS_THEY_ARE:
        X = standardised(X)
    if name in REGRESSION:
        return X, standardised(y.astype(float))
    return X, np.where(TWO_CLASSES.get(name, lambda y: y == y.max())(y), 1.0, -1.0)


def classes(k: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Thirty points around each of k centres, which are the same for every seed."""
    y, centres = np.arange(30 * k) % k, np.random.default_rng(k).normal(size=(k, 20))
    return centres[y] + np.random.default_rng(seed).normal(size=(len(y), 20)), y


def _noisy_labels(f: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(standardised(f) + 0.4 * rng.normal(size=len(f)) > 0, 1.0, -1.0)


def _dense(N: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, n))
    return X, _noisy_labels(X @ rng.normal(size=n), rng)


def _sparse(N: int, n: int) -> tuple[Any, np.ndarray]:
    """Sixty words a row, drawn by Zipf's law."""
    rng = np.random.default_rng(0)
    columns = (n ** rng.random(60 * N)).astype(np.int32) - 1
    values = rng.random(60 * N) * np.log(columns + 2.0) / 25
    X = sparse.csr_matrix((values, (np.repeat(np.arange(N), 60), columns)), shape=(N, n))
    return X, _noisy_labels(X @ rng.normal(size=n), rng)


def _curve(N: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, n))
    return X, _noisy_labels(np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2], rng)


GENERATORS = {"dense": _dense, "sparse": _sparse, "curve": _curve}
