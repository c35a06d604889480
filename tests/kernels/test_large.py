"""Kernels on many points: their memory, their refusals and their arithmetic."""

import tracemalloc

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
