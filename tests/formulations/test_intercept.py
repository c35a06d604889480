"""``intercept=False``, against plain cvxpy and LIBLINEAR."""

import pickle
from dataclasses import dataclass, fields
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import LinearSVC

import svmforms as sf
from svmforms import zoo
from tests.statements import hinge, sample

X, y, target, weights = sample(40)
X, target = X + np.array([0, 4, 0]), target + 3
EXTRA = {zoo.FairSVC: {"group": y * X[:, 0] > 0}, zoo.SVMPlus: {"privileged": X**2}}
EXTRA[zoo.UniversumSVC] = {"universum": X[:5] + 1}
FORMS = [
    *(sf.CSVC(2), sf.HingeSVC(2), sf.NuSVC(0.8), sf.BudgetSVC(40), sf.SparseSVC(), sf.EpsilonSVR()),
    *map(sf.PenalizedSVC, ["hinge", "deviance", "square", "squared_hinge", "huberized"]),
    *map(sf.PenalizedSVR, ["epsilon_insensitive", "huber"]),
    *(
        kind()
        for name in zoo.__all__
        if issubclass(kind := getattr(zoo, name), sf.OptionalIntercept)
    ),
]
KERNEL_FORMS = [sf.HardMargin(), *(f for f in FORMS[:13] if not isinstance(f, sf.SparseSVC))]


@pytest.mark.parametrize(
    "form", FORMS + [form.with_params(kernel=sf.RBF(0.5)) for form in KERNEL_FORMS], ids=repr
)
def test_it_is_the_primal_with_b_held_at_zero(form):
    data, extra = (
        (X, target if form.task == "regression" else y, weights),
        EXTRA.get(type(form), {}),
    )
    primal, through_origin = form.primal(*data, **extra), form.with_params(intercept=False)
    pinned = cp.Problem(primal.objective, [*primal.problem.constraints, primal["b"] == 0])
    value = pytest.approx(pinned.solve("CLARABEL"), rel=2e-6)
    solution = through_origin.solve(*data, **extra)
    assert solution.primal_objective == value and solution.b == 0 and solution.kkt().ok
    assert solution.primal_objective != pytest.approx(form.solve(*data, **extra).primal_objective)
    assert_allclose(solution.decision_function(X), solution.fitted, atol=1e-8)
    if form.states_dual:
        assert "b" not in through_origin.dual(*data).constraints
        for side in "primal", "dual":
            other = through_origin.solve(*data, side=side)
            assert_allclose(other.fitted, solution.fitted, atol=1e-6)
            assert other.multipliers["anchor"] == pytest.approx(
                solution.multipliers["anchor"], abs=1e-6
            )


def test_against_liblinear():
    peer = LinearSVC(C=2, loss="hinge", fit_intercept=False, tol=1e-10, max_iter=10**6).fit(X, y)
    form = sf.CSVC(2, intercept=False)
    solution = form.solve(X, y)
    assert_allclose(solution.w, peer.coef_[0], atol=1e-7)
    assert form.check(X, y, w=solution.w, alpha=solution.alpha).ok
    assert not form.check(X, y, w=sf.CSVC(2).solve(X, y).w, b=1).ok
    several = sf.OneVsOne(form).solve(X, np.arange(40) % 3)
    assert (
        all(part.b == 0 for part in several.parts)
        and not several.binary_decision_function(0 * X).any()
    )


def test_in_fractions():
    exact = sf.HardMargin(intercept=False).solve([[2, 1], [-3, 0], [1, 3]], [1, -1, 1]).exact()
    assert (exact.w.tolist(), exact.b) == ([Fraction(2, 5), Fraction(1, 5)], 0)
    assert "anchor = 1/5" in repr(exact)


def test_classes_that_only_an_intercept_separates():
    points, labels = np.array([[1.0], [3.0]]), np.array([-1, 1])
    with pytest.raises(sf.NotSeparableError, match="through the origin") as refused:
        sf.HardMargin(intercept=False).solve(points, labels)
    witness = refused.value.witness
    assert [*witness.positive @ points, *witness.negative @ points] == pytest.approx([0.75, 0.75])
    # The least total hinge is that of w = 1/3.
    assert tuple(sf.valid_ranges(points, labels, intercept=False).B) == pytest.approx((4 / 3, 2))
    for form in sf.BudgetSVC(1.3), sf.BudgetSVC(2), sf.NuSVC(0.6):
        with pytest.raises(sf.ParameterRangeError):
            form.with_params(intercept=False).solve(points, labels)
    assert sf.NuSVC(0.9, intercept=False).solve([1.0, 2, 3, 0.5], [1, 1, 1, -1]).certified


def test_a_subclass_keeps_the_option():
    @dataclass(frozen=True)
    class Mine(sf.CSVC):
        def state_primal(self, data, f):
            return sf.Program(cp.Minimize(f.norm2 / 2 + hinge(data, f)))

    form = pickle.loads(pickle.dumps(sf.CSVC(intercept=False)))
    assert_allclose(Mine(intercept=False).solve(X, y).w, form.solve(X, y).w, atol=1e-9)
    assert repr(form) == "CSVC(C=1.0, intercept=False)" and repr(sf.CSVC()) == "CSVC(C=1.0)"
    assert [field.name for field in fields(Mine) if not field.kw_only] == ["C"]


def test_what_needs_b_says_so():
    form = sf.CSVC(intercept=False)
    with pytest.raises(TypeError, match="use sweep"):
        sf.c_path(form, X, y)
    with pytest.raises(ValueError, match="only with an intercept"):
        sf.equivalents(form.solve(X, y))
    with pytest.raises(TypeError, match="True or False"):
        sf.CSVC(intercept="no")
