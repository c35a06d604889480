"""``form.check`` accepts an optimum, and says what is wrong with anything else."""

import numpy as np
import pytest
from sklearn.svm import SVC

import svmforms as sf
from tests.support import FORMS, KERNEL_FORMS, each, real_data

X, y = sf.datasets.overlapping(40)
FORM = sf.CSVC(2.0)


@pytest.fixture(scope="module")
def best():
    return FORM.solve(X, y)


def alphas(solution, factor=1.0):
    names = ["alpha", "alpha_star"] if solution.data.task == "regression" else ["alpha"]
    return {name: factor * solution.multipliers[name] for name in names}


@pytest.mark.parametrize("scaled", [True, False], ids=["scaled", "raw"])
@each(FORMS)
def test_each_kind_of_candidate(form, scaled):
    X, y = real_data(form.task, scaled)
    data = X, y, np.arange(len(y)) % 3
    solution = form.solve(*data)
    for factor, right in [(1.0, True), (0.98, False)]:
        w, b, alpha = factor * solution.w, factor * solution.b, alphas(solution, factor)
        for candidate in [{"w": w, "b": b}, {"w": w}, alpha, {"w": w, "b": b, **alpha}]:
            report = form.check(*data, **candidate)
            assert report.ok == right, (list(candidate), report)
            assert right or report.failed


@each(KERNEL_FORMS)
def test_a_kernels_candidate_is_alpha(form):
    form, data = form.with_params(kernel=sf.RBF()), real_data(form.task, scaled=False, step=3)
    solution = form.solve(*data)
    assert form.check(*data, **alphas(solution)).ok
    assert form.check(*data, b=solution.b, **alphas(solution)).ok
    assert not form.check(*data, b=solution.b + 0.01, **alphas(solution)).ok
    assert not form.check(*data, **alphas(solution, 0.98)).ok


def test_a_plane_through_the_margin_is_infeasible():
    x, labels = [0, 1, 3, 4], [-1, -1, 1, 1]
    report = sf.HardMargin().check(x, labels, w=[1], b=-1.5)
    assert "primal feasibility" in report.failed
    assert report.primal_feasibility.worst.tolist() == [1]
    assert report.primal_feasibility.residual == pytest.approx(0.5)


@pytest.mark.parametrize("value", [-0.1, 2.1])
def test_alpha_outside_its_box_is_infeasible(best, value):
    alpha = best.alpha.copy()
    alpha[7] = value
    report = FORM.check(X, y, w=best.w, b=best.b, alpha=alpha)
    assert report.dual_feasibility.worst.tolist() == [7]
    assert "rows 7" in str(report)


def test_a_w_that_alpha_does_not_give_is_not_stationary(best):
    report = FORM.check(X, y, w=best.w + np.array([0, 0.1]), b=best.b, alpha=best.alpha)
    assert not report.stationarity.ok
    assert report.dual_feasibility.ok
    assert "features 1" in str(report)


def test_a_wrong_intercept_breaks_complementary_slackness_alone(best):
    report = FORM.check(X, y, w=best.w, b=best.b + 1e-3, alpha=best.alpha)
    assert report.failed == ("complementary slackness",)
    assert sorted(report.complementary_slackness.worst) == best.categories.margin.tolist()
    assert "not optimal, by complementary slackness" in str(report)


def test_rows_are_numbered_as_passed(best):
    alpha = np.r_[0.5, best.alpha]
    data = np.r_[X[:1], X], np.r_[1, y], np.r_[0, np.ones(len(y))]
    assert FORM.check(*data, alpha=alpha).dual_feasibility.worst.tolist() == [0]
    alpha[[0, 9]] = 0, -1
    assert FORM.check(*data, alpha=alpha).dual_feasibility.worst.tolist() == [9]


def test_the_slides_doubled_alpha_is_caught():
    X, y = sf.datasets.separable()
    solution = sf.HardMargin().solve(X, y)
    report = sf.HardMargin().check(X, y, w=solution.w, b=solution.b, alpha=2 * solution.alpha)
    assert report.failed == ("stationarity",)


def test_scikit_learn_passes_at_its_own_tolerance_only():
    X, y = real_data("classification")
    peer = SVC(kernel="linear", C=2).fit(X, y)
    assert FORM.check(X, y, w=peer.coef_, b=peer.intercept_, tol=1e-2).ok
    assert not FORM.check(X, y, w=peer.coef_, b=peer.intercept_).ok


def test_the_notes_say_what_was_filled_in(best):
    assert "α was not given" in str(FORM.check(X, y, w=best.w, b=best.b))
    assert "w was not given" in str(FORM.check(X, y, alpha=best.alpha))
    assert "b was not given" in str(FORM.check(X, y, w=best.w))


@pytest.mark.parametrize(
    ("form", "candidate", "message"),
    [
        (FORM, {}, "Pass a candidate"),
        (FORM, {"b": 1}, "Pass a candidate"),
        (FORM, {"w": [1, 2, 3]}, "w has 3 entries, but there are 2"),
        (FORM, {"w": [1, np.nan]}, "w has missing values"),
        (FORM, {"w": [1, 2], "b": [1, 2]}, "b must be one number"),
        (FORM, {"alpha": [1, 2]}, "40 rows but alpha has 2"),
        (sf.CSVC(kernel=sf.RBF()), {"w": [1, 2]}, "Pass alpha, not w"),
        (sf.EpsilonSVR(), {"alpha": np.zeros(40)}, "alpha_star and alpha"),
    ],
)
def test_a_malformed_candidate(form, candidate, message):
    with pytest.raises(ValueError, match=message):
        form.check(X, y, **candidate)
