"""Each stated error bound holds against exact fractions or 80 digits, and is not idle."""

from decimal import Decimal, localcontext
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import svmforms as sf
from svmforms.precision import digits, floats

seeds = st.integers(0, 10**6)
fractions = np.frompyfunc(Fraction, 1, 1)


def wild(rng, *shape):
    return rng.normal(size=shape) * 10.0 ** rng.integers(-8, 9, shape)


@given(seeds)
def test_a_total_is_within_its_bound(seed):
    terms = wild(np.random.default_rng(seed), 300)
    terms = np.append(terms, -terms.sum())  # so that only the plain sum's error is left
    value, error = floats.total(terms)
    true = fractions(terms).sum()
    assert abs(Fraction(value) - true) <= error < 1e-6 * abs(true)


@given(seeds, st.sampled_from([np.asarray, sparse.csr_array]))
def test_a_product_is_within_its_bound(seed, held):
    rng = np.random.default_rng(seed)
    A, x = wild(rng, 7, 40) * (rng.random((7, 40)) < 0.6), wild(rng, 40)
    high, low, error = floats.product(held(A), x)
    assert (abs(fractions(high) + fractions(low) - fractions(A) @ fractions(x)) <= error).all()
    assert (error <= 1e-20 * (abs(A) @ abs(x))).all()


def spline(a, b):
    t = max(min(a, b), 0)
    return 1 + a * b + a * b * t - (a + b) * t**2 / 2 + t**3 / 3


def fourier(a, b):
    return 0.5 + sum(mpmath.cos(2 * mpmath.pi * k * (a - b) / 7) for k in (1, 2, 3))


def rbf(gamma):
    return lambda x, z: mpmath.exp(-gamma * sum((x - z) ** 2))


KERNELS = {  # the kernel, its formula, the columns, and the sharp bound for each unit of Σ|c|‖φ‖
    "rbf": (sf.RBF(0.3), rbf(0.3), 3, 1e-17),
    "narrow rbf": (sf.RBF(8.0), rbf(8.0), 30, 1e-16),
    "cubic": (sf.Polynomial(3, 1e-3), lambda x, z: (1e-3 * (x @ z) + 1) ** 3, 60, 1e-16),
    "sum": (sf.RBF(0.3) + 3 * sf.Linear(), lambda x, z: rbf(0.3)(x, z) + 3 * (x @ z), 3, 1e-16),
    "product": (
        sf.RBF(0.3) * sf.Polynomial(2),
        lambda x, z: rbf(0.3)(x, z) * (x @ z + 1) ** 2,
        3,
        1e-16,
    ),
    "spline": (sf.Spline(0.0), lambda x, z: spline(x[0], z[0]) * spline(x[1], z[1]), 2, 1e-12),
    "fourier": (
        sf.Fourier(3, 7.0),
        lambda x, z: fourier(x[0], z[0]) * fourier(x[1], z[1]),
        2,
        1e-12,
    ),
}


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("shape", ["plain", "clusters", "sentinel", "sparse"])
def test_a_kernels_values_are_within_their_bounds(name, shape):
    (kernel, formula, n, sharp), rng = KERNELS[name], np.random.default_rng(0)
    X, c = rng.normal(size=(24, n)), 1e6 * rng.normal(size=24)
    X[1] = X[0] + 0.01
    if shape == "sparse":
        X *= rng.random(X.shape) < (0.025 if n > 20 else 0.5)
    elif shape != "plain" and "rbf" in name:
        X[:12] += 41.5 if shape == "clusters" else 0
        X[5, 0] = 1e13 if shape == "sentinel" else X[5, 0]
    given = sparse.csr_array(X) if shape == "sparse" else X
    space = sf.CSVC(kernel=kernel).prepare(given, c > 0).space
    high, low, error = space.sharp_values(c, np.arange(24), given)
    with digits.working(300):
        long = space.kernel.long_pairing(X)(X) @ digits.long(c)
    with mpmath.workdps(80):
        points = np.frompyfunc(mpmath.mpf, 1, 1)(X)
        true = np.array([[formula(x, z) for z in points] for x in points]) @ c
        assert (abs(true - space.values(c)) <= space.error(c)).all()
        assert (abs(true - high - low) <= error).all()
        assert (
            max(abs(mpmath.mpf(f"{a:.80e}") / b - 1) for a, b in zip(long, true, strict=True))
            < 1e-50
        )
    assert (error <= sharp * space.lengths * (abs(c) @ space.lengths)).all()


def test_centring_counts_among_the_errors():
    X = np.r_[1e8 + np.random.default_rng(0).normal(size=(40, 1)) * 1e5, [[1e-3]]]
    space, w = sf.CSVC().prepare(X, np.arange(41) % 2).space, np.array([1 / 3])
    high, low, error = space.sharp_values(w, np.arange(41), X)
    with localcontext(prec=80):
        true = (Decimal(X[-1, 0]) - Decimal(space.origin[0])) * Decimal(w[0])
        assert 1e-12 < abs(true - Decimal(high[-1]) - Decimal(low[-1])) <= error[-1]
