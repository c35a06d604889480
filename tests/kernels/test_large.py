"""Kernels on many points: their memory, their refusals and their arithmetic."""

import tracemalloc
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import svmforms as sf
from benchmarks.problems import problem
from svmforms.kernels.exponential import exp_in_place
from svmforms.spaces import factor


def peak(call):
    call()  # imports and compilation
    tracemalloc.start()
    call()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


def test_a_precomputed_matrix_is_copied_once_and_comes_through_its_test_unchanged():
    X, y = problem("curve 5000x4")
    K, form = sf.RBF(0.2)(X), sf.CSVC(kernel=sf.Precomputed())
    K = (K + K.T) / 2
    assert peak(lambda: form.prepare(K, y)) < 1.4 * K.nbytes
    assert_array_equal(form.prepare(K, y).space.K, K)


def test_a_side_is_refused_before_a_kernel_function_is_called():
    calls = []
    with pytest.raises(ValueError, match="limit is 5,000 rows"):
        sf.CSVC(kernel=lambda A, B: calls.append(A)).solve(*problem("curve 6000x4"), side="dual")
    assert not calls


def test_a_spline_keeps_sparse_data_sparse():
    X = sparse.random_array((400, 5000), density=5e-4, format="csr", rng=0)
    form, y = sf.CSVC(kernel=sf.Spline()), np.arange(400) % 2
    assert peak(lambda: form.solve(X, y)) < 0.5 * 8 * 400 * 5000


@given(st.integers(0, 1000), st.sampled_from([None, 0.0, 0.5]))
def test_a_spline_is_the_same_on_sparse_data(seed, origin):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(9, 4)) + np.array([0, 0, 3, 3])) * (rng.random((9, 4)) < 0.4)
    S, kernel = sparse.csr_array(X), sf.Spline(origin)
    for A, B in (S, S), (X, S), (S, X):
        assert_allclose(kernel(A[:5], B), kernel(X[:5], X), rtol=1e-13)
    fitted = kernel.fit(S, np.ones(9))
    assert_allclose(fitted.diagonal(S), kernel(X).diagonal(), rtol=1e-13)


@pytest.mark.parametrize("flaw", [None, 3, 45])
def test_a_factor_by_panels_is_lapacks(flaw, monkeypatch):
    A = np.random.default_rng(0).normal(size=(50, 80))
    H = A @ A.T
    if flaw:
        H[flaw, flaw] = 0
    expected, failed = factor.cholesky(np.asfortranarray(H))
    monkeypatch.setattr(factor, "AT_ONCE", 0)
    monkeypatch.setattr(factor, "PANEL", 16)
    U, at = factor.cholesky(np.asfortranarray(np.triu(H)))
    assert at == failed == (flaw + 1 if flaw else 0)
    assert flaw or np.allclose(np.triu(U), np.triu(expected), atol=1e-12)


def test_the_compiled_exp_is_within_two_roundings():
    rng = np.random.default_rng(0)
    x = np.r_[-(10 ** rng.uniform(-18, 2.8, 5000)), 0, 1e-13, -np.log(2) / 2, -700]
    values = np.r_[x, -1e200]
    exp_in_place(values, -700.0)
    with mpmath.workdps(40):
        errors = [abs(v / mpmath.exp(e) - 1) for v, e in zip(values[:-1], x, strict=True)]
    assert max(errors) < 2 * 2**-53 and values[-1] == values[-2]


@given(st.integers(0, 1000), st.sampled_from([None, 0.3]), st.sampled_from([1e-3, 1, 50]))
def test_a_splines_errors_are_within_their_bounds(seed, origin, scale):
    X = scale * np.random.default_rng(seed).normal(size=(5, 3))
    kernel, rows = sf.Spline(origin).fit(X, np.ones(5)), np.arange(5)
    exactly = np.vectorize(Fraction, otypes=[object])
    u = exactly(X) - exactly(kernel.origin)
    u, v, t = u[:, None], u, np.maximum(np.minimum(u[:, None], u), 0)
    true = (1 + u * v * (1 + t) - (u + v) * t**2 * Fraction(1, 2) + t**3 * Fraction(1, 3)).prod(2)
    high, low, error, _ = kernel.sharp_tiles(X)(rows, rows)
    lengths, rounding = np.sqrt(kernel.diagonal(X)), np.sqrt(kernel.rounding(X))
    assert (abs(exactly(high) + exactly(low) - true) <= error * np.outer(lengths, lengths)).all()
    assert (abs(exactly(kernel(X)) - true) <= 2**-53 * np.outer(rounding, rounding)).all()


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="longdouble has no more digits")
def test_a_spline_on_the_mexican_hat_needs_no_more_than_split_sums():
    solution = sf.EpsilonSVR(1, 0.03, kernel=sf.Spline()).solve(*sf.datasets.mexican_hat_2d(900))
    assert solution.proved and solution.route.polish == "active set"
