"""Pairs of classes that are solved as one batch."""

import pickle
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import SVC

import svmforms as sf
from svmforms.multiclass import together
from svmforms.multiclass.parts import Deferred
from svmforms.problems import lowerings
from svmforms.runtime import lanes
from svmforms.solvers import policy
from svmforms.solvers.smo import class_pairs
from tests.stress.cases import Case
from tests.stress.optimum import optimum
from tests.user_forms import blobs

RBF = sf.RBF(0.5)
KERNELS = {
    ("rbf", 0.5, 0): RBF,
    ("linear", 0, 0): sf.Linear(),
    ("poly", 1, 2): sf.Polynomial(2, 1, 1),
}


def deferred(solution):
    return [isinstance(part, Deferred) for part in solution.parts.known]


def test_forty_classes_agree_with_libsvm_and_build_no_solution(monkeypatch):
    monkeypatch.setattr(together.Together, "solution", None)
    X, y = blobs(600, 40)
    found = sf.OneVsOne(sf.CSVC(3, kernel=RBF)).solve(X, y)
    peer = SVC(C=3, gamma=0.5, tol=1e-10, decision_function_shape="ovo").fit(X, y)
    assert all(deferred(found)) and found.proved and 0 < found.gap < 1e-9
    assert_allclose(found.binary_decision_function(X), -peer.decision_function(X), atol=1e-4)
    assert_array_equal(found.support, np.sort(peer.support_))
    assert len(found.to_frame()) == 780 and "certified optimal" in str(found)


@given(
    st.integers(0, 10_000),
    st.sampled_from(list(KERNELS)),
    st.sampled_from([0.01, 1, 1e3]),
    st.sampled_from([0, 1e-3]),
)
@settings(max_examples=40)
def test_the_bounds_hold_to_fifty_digits_even_for_a_spoilt_answer(seed, kernel, C, spoilt):
    (X, y), rng, proofs = blobs(15, 3, seed), np.random.default_rng(seed), []
    X, s, prove = X + 100 * (seed % 2), rng.uniform(0.3, 3, 15), together.prove

    def solve(space, members, pairs, batch, done, solve=class_pairs.solve):
        beta, values, steps = solve(space, members, pairs, batch, done)
        if spoilt:
            beta = beta * (1 - spoilt * rng.random(len(beta)))
            for rows in map(slice, batch.ends[:-1], batch.ends[1:]):
                values[rows] = space.gram(batch.points[rows]) @ beta[rows]
        return beta, values, steps

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(class_pairs, "solve", solve)
        patch.setattr(together, "prove", lambda *a: proofs.append(prove(*a)) or proofs[0])
        found = sf.OneVsOne(sf.CSVC(C, kernel=KERNELS[kernel])).solve(X, y, s)
    assert not (spoilt and any(deferred(found)))
    for p, (a, b) in enumerate(found.keys()):
        rows = (y == a) | (y == b)
        case = Case("c", X[rows], 2.0 * (y[rows] == b) - 1, s[rows], kernel, C, 0.0, {}, False)
        with localcontext(prec=150):
            value, error, _ = optimum(case)
            assert Decimal(proofs[0].lower[p]) <= value + error
            assert value - error <= Decimal(proofs[0].upper[p])


@pytest.mark.parametrize("form", [sf.CSVC(2), sf.HingeSVC(0.3, kernel=RBF)], ids=repr)
def test_a_pair_that_is_built_later_is_the_one_that_was_certified(form):
    X, y = blobs(90, 5)
    s, kept = np.arange(90) % 4 * 1.0, X.copy()
    found = sf.OneVsOne(form).solve(X, y, s)
    X[:] = 0
    stored = pickle.loads(pickle.dumps(found))
    assert all(deferred(found)) and found.parts[3] is found.parts[3]
    for j, key in enumerate(found.keys()):
        rows, part, known = found.rows(key), stored[key], found.parts.known[j]
        alone = form.solve(kept[rows], y[rows], s[rows])
        assert part.certified and part.kkt().ok and part.route.reason == "many pairs"
        assert_allclose(part.alpha, alone.alpha, atol=1e-9)
        assert_array_equal(known.support, alone.support)
        assert known.primal_objective == pytest.approx(alone.primal_objective, rel=1e-9)
        f = found.binary_decision_function(kept)[:, j]
        assert_allclose(f, alone.decision_function(kept), atol=1e-9)


@pytest.mark.parametrize("kernel", [sf.Linear(), RBF], ids=repr)
def test_pairs_from_a_batch_and_pairs_alone_make_one_classifier(kernel, monkeypatch):
    X, y = blobs(90, 6)
    form, y = sf.OneVsOne(sf.CSVC(kernel=kernel)), np.minimum(y, 4)
    whole = form.solve(X, y)
    monkeypatch.setattr(policy, "largest_in_a_batch", lambda *_: 30)
    mixed = form.solve(X, y)
    assert sum(deferred(mixed)) == 6 and all(deferred(whole))
    assert_allclose(mixed.decision_function(X), whole.decision_function(X), atol=1e-9)


def test_the_statement_judges_a_batch_too(monkeypatch):
    monkeypatch.setattr(
        sf.CSVC, "_lowering", lambda f, data: lowerings.c_svc(f.with_params(C=2), data)
    )
    with pytest.raises(sf.NotCertifiedError, match="the statement itself disagrees"):
        sf.OneVsOne(sf.CSVC(1)).solve(*blobs())


def test_numpy_and_compiled_code_agree_to_the_last_bit(monkeypatch):
    found = []
    for rent in np.inf, -1:
        monkeypatch.setattr(lanes, "RENT", rent)
        found.append(sf.OneVsOne(sf.CSVC(kernel=RBF)).solve(*blobs()).parts.known[0].batch.beta)
    assert found[0].any() and np.array_equal(*found)
