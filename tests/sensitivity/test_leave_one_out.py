"""Leave-one-out, against solves on the other rows, LIBSVM and a closed form."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC

import svmforms as sf
from svmforms import zoo
from svmforms.solvers.nearby import Nearby
from tests.literature import CASES
from tests.statements import sample

X, y, target, weights = sample(24)
BOXES = [
    *(
        sf.CSVC(),
        sf.CSVC(1e-3),
        sf.CSVC(intercept=False),
        sf.NuSVC(0.53),
        sf.EpsilonSVR(epsilon=0.3),
    ),
    *(sf.PenalizedSVC("huberized"), sf.PenalizedSVR("huber"), zoo.NuSVR(), zoo.OneClassSVM(0.4)),
    *(zoo.SVDD(0.3), CASES["Proximal"].form),
]


def assert_exact(form, X, y, weights=None, **extra):
    found = sf.leave_one_out(form, X, y, weights, **extra)
    for i in range(len(X)):
        rest = [None if part is None else np.delete(part, i, 0) for part in (X, y, weights)]
        other = form.solve(*rest, **{name: np.delete(v, i, 0) for name, v in extra.items()})
        own = {name: v[[i]] for name, v in extra.items()}
        assert_allclose(found.fitted[i], other.decision_function(X[[i]], **own)[0], atol=1e-7)
        if form.task != "regression" and abs(found.fitted[i]).min() > 1e-7:
            assert found.predicted[i] == other.predict(X[[i]], **own)[0]
    return found


@pytest.mark.parametrize("form", BOXES, ids=repr)
@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF(0.4)], ids=repr)
def test_a_box_takes_no_solve(form, kernel):
    labels = target if form.task == "regression" else y
    assert "solve" not in assert_exact(form.with_params(kernel=kernel), X + 2, labels, weights).ways


@pytest.mark.parametrize(
    "name",
    [
        "Reject",
        "Prior",
        "Universum",
        "SignConstrained",
        "MultiTask",
        "MKL",
        "Ordinal",
        "CrammerSinger",
    ],
)
def test_other_models_are_free_where_nothing_pulls(name):
    X, y, extra = CASES[name].data(30, seed=1)
    found = assert_exact(CASES[name].form, X[:, : 12 if name == "Prior" else 3], y, **extra)
    assert (
        "free" in found.ways
        and not np.isin(np.flatnonzero(found.ways == "free"), found.solution.support).any()
    )


@dataclass(frozen=True)
class Balanced(sf.Classification):
    """Each class has the same total cost, so a row that leaves makes its class's others dearer."""

    signed: bool = False

    def state_primal(self, data, f):
        cost = (
            9
            * data.weights
            / np.where(data.y > 0, *(data.weights @ (data.y == s) for s in (1, -1)))
        )
        sign = {"mu": f.w >= 0} if self.signed else {}
        return sf.Program(cp.Minimize(f.norm2 / 2 + cost @ cp.pos(1 - f.margins)), **sign)


@pytest.mark.parametrize(
    "form",
    [
        Balanced(),
        Balanced(True),
        sf.SparseSVC(),
        sf.CSVC(kernel=sf.RBF()),
        sf.PenalizedSVC("deviance"),
    ],
    ids=repr,
)
def test_a_row_that_changes_the_others_is_never_free(form):
    found = assert_exact(form, X, y)
    assert "free" not in found.ways and ("depends on" in repr(found)) == (form.kernel == sf.RBF())


def test_against_libsvm():
    X, y = sf.datasets.moons(120, seed=1)
    found = sf.leave_one_out(sf.CSVC(5, kernel=sf.RBF(2.0)), X, np.where(y > 0, "b", "a"))
    peer = cross_val_predict(
        SVC(C=5, gamma=2.0, tol=1e-9), X, y, cv=LeaveOneOut(), method="decision_function"
    )
    assert_allclose(found.fitted, peer, atol=1e-4)
    assert found.error == np.mean(np.sign(peer) != y) > 0
    assert_array_equal(np.flatnonzero(found.ways == "path"), found.solution.support)


def test_least_squares_has_a_closed_form():
    K, ones = sf.RBF(0.4)(X) + np.eye(24) / 3, np.ones((1, 24))
    inverse = np.linalg.inv(np.block([[K, ones.T], [ones, 0]]))
    residuals = (inverse @ [*y, 0] / inverse.diagonal())[:24]
    found = sf.leave_one_out(zoo.LSSVM(3, kernel=sf.RBF(0.4)), X, y)
    assert_allclose(found.fitted, y - residuals, atol=1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_ties_and_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-2, 3, (12, 2)), rng.permutation([-1, 1] * 6)
    kernel = [sf.Linear(), sf.RBF(0.5), sf.Polynomial(2)][seed % 3]
    form = [sf.CSVC(rng.choice([0.05, 1, 30])), sf.EpsilonSVR(epsilon=rng.choice([0, 0.5]))][
        seed % 2
    ]
    assert_exact(form.with_params(kernel=kernel), X, y, rng.integers(1, 3, 12))


def test_a_path_that_goes_astray_is_not_believed(monkeypatch):
    follow = Nearby._follow

    def astray(*arguments):
        beta, b, r = follow(*arguments)
        return beta, b + 1e-6, r

    monkeypatch.setattr(Nearby, "_follow", astray)
    assert "path" not in assert_exact(sf.HardMargin(kernel=sf.RBF(1.0)), X, y).ways


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="class empty") as refused:
        sf.leave_one_out(sf.CSVC(), [0.0, 1, 2], [0, 0, 1])
    assert refused.value.__notes__ == ["This is without row 2."]
    with pytest.raises(TypeError, match="LeaveOneOut"):
        sf.leave_one_out(sf.OneVsOne(sf.CSVC()), X, y)
