"""The pictures of a step, a candidate and a price show the numbers that were worked by hand."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx

import svmforms as sf
from svmforms.plot.candidates import candidate
from svmforms.plot.prices import price as draw_price
from svmforms.plot.steps import smo_step
from svmforms.teaching.prices import price
from svmforms.teaching.smo_steps import smo
from tests.plot.reading import drawn, same_points
from tests.teaching.test_prices import HardTube

X, y = np.array([[3.0, 3], [4, 3], [1, 1], [2, 2]]), np.array([1, 1, -1, -1])


def levels(ax, gid, w=(1, 1)):
    """The values of w·x on some lines."""
    return sorted(set(np.round(drawn(ax, gid) @ w, 6)))


def test_a_clipped_step():
    step = smo(sf.CSVC(0.5), X, y, pairs=[(0, 2), (3, 2)])[1]
    given = Figure().subplots(1, 3)
    data, box, gap = smo_step(step, ax=given)
    assert [data, box, gap] == list(given)
    assert plt.get_fignums() == []
    assert same_points(drawn(data, "pair"), X[2:])
    assert levels(data, "margins") == [4]  # w = (¼, ¼) and b = −2, where before w was (½, ½)
    assert levels(data, "other") == [4]
    marks = drawn(box, "before", "unclipped", "after")
    assert marks == approx(np.array([[0, 0.25], [0.5, -0.25], [0.25, 0]]))
    assert same_points(drawn(box, "segment"), marks[[0, 2]])
    assert levels(box, "line") == [0.25]
    assert drawn(gap, "dual")[:, 1] == approx([0, 0.25, 0.4375])


@pytest.mark.parametrize(
    ("form", "points"),
    [
        (sf.HardMargin(), X),
        (sf.CSVC(), [0, 1, 0, 0]),
        (sf.CSVC(kernel=sf.RBF()), np.c_[X, X]),
        (sf.CSVC(kernel=sf.Precomputed()), X @ X.T),
    ],
    ids=["no caps", "repeated", "four features", "precomputed"],
)
def test_any_step_keeps_its_move_in_view(form, points):
    step = smo(form, points, y, pairs=[(0, 2)])[0]
    data, box, _ = smo_step(step, ax=Figure().subplots(1, 3), legend=False)
    low, high = box.get_xlim()
    assert low < 0 < step.clipped < high < 5 * step.clipped
    assert len(drawn(data, "pair")) == 2


def test_a_candidate_is_drawn_as_given_with_its_failing_rows():
    # y·f is 1.5, 2.5, 2.5 and 0.5: row 3 violates the margin, and row 0 has α = 1 but is clear.
    ax = candidate(sf.HardMargin(), X, y, w=[1, 1], b=-4.5, optimum=True)
    assert (levels(ax, "boundary"), levels(ax, "margins")) == ([4.5], [3.5, 5.5])
    assert levels(ax, "other") == [5]
    assert same_points(drawn(ax, "primal feasibility"), X[[3]])
    assert same_points(drawn(ax, "complementary slackness"), X[[0]])
    loose = candidate(sf.HardMargin(), X, y, w=[1, 1], b=-4.5, tol=0.6)
    assert not len(drawn(loose, "primal feasibility", "complementary slackness"))


def test_an_infeasible_alpha_is_not_repaired():
    ax = candidate(sf.CSVC(kernel=sf.Polynomial(1)), X, y, alpha=[0, 0, 0, 0.5], b=5)
    assert "Σ α y = 0" in " ".join(ax.get_title().split())
    ax = candidate(sf.CSVC(0.5), X, y, alpha=[1, 0, 0, 0.5], b=-10)  # w = (2, 2)
    assert levels(ax, "boundary") == [5]
    assert same_points(drawn(ax, "dual feasibility"), X[[0]])


@pytest.mark.parametrize("form", [sf.CSVC(intercept=False), sf.zoo.ElasticNetSVC()], ids=repr)
def test_a_candidate_keeps_its_own_b_without_a_box(form):
    assert levels(candidate(form, X, y, w=[1, 1], b=-4.5), "boundary") == [4.5]


def test_a_candidate_for_a_kernel_and_for_a_tube():
    form = sf.CSVC(kernel=sf.RBF(0.5))
    ax = candidate(form, X, y, alpha=[1, 0, 0, 1], b=0)
    assert levels(ax, "boundary") == approx([5] * len(levels(ax, "boundary")), abs=1e-2)
    assert "all KKT" in candidate(form, X, y, alpha=form.solve(X, y).alpha).get_title()
    zeros = {"alpha": [0, 0, 0], "alpha_star": [0, 0, 0]}
    ax = candidate(sf.EpsilonSVR(1, 0.5), [0, 1, 2], [0, 1, 5], w=[1], b=0, **zeros)
    assert levels(ax, "margins", (-1, 1)) == [-0.5, 0.5]
    assert same_points(drawn(ax, "complementary slackness"), np.array([[2.0, 5]]))


def test_a_price_is_a_tangent_and_moves_the_boundary():
    # w = (1 + δ/2)(1, 1), and the boundary is at x₁ + x₂ = 4 + 2/(2 + δ).
    values, data = draw_price(price(sf.HardMargin(), X, y, 0, deltas=[-0.5, 2]))
    assert drawn(values, "values") == approx(np.array([[-0.5, 0.75**2], [2, 4]]))
    assert drawn(values, "tangent") == approx(np.array([[-0.5, 0.5], [2, 3]]))
    assert (levels(data, "boundary"), levels(data, "other")) == ([5], [4.5, 5.333333])
    assert same_points(drawn(data, "row"), X[[0]])
    values, _ = draw_price(price(HardTube(), [0, 1], [0, 4], 1, deltas=[1, 3]))
    assert drawn(values, "infeasible")[:, 0] == [3]


def test_refusals_leave_no_figure():
    steps, form = smo(sf.CSVC(), X, y), sf.CSVC()
    refusals = {
        r"\[k\]": lambda: smo_step(steps),
        "3 panels": lambda: smo_step(steps[0], ax=Figure().add_subplot()),
        "no feature 5": lambda: smo_step(steps[0], features=(0, 5)),
        "teaching.price": lambda: draw_price(steps),
        "Pass a candidate": lambda: candidate(form, X, y),
        "Pass alpha, not w": lambda: candidate(sf.CSVC(kernel=sf.RBF()), X, y, w=[1, 1]),
        "features=": lambda: candidate(form, np.c_[X, X], y, w=[1, 0, 0, 1], optimum=True),
        "two classes or one target": lambda: candidate(sf.zoo.SVDD(), X, None, w=[1, 1]),
    }
    for cause, call in refusals.items():
        with pytest.raises((ValueError, TypeError), match=cause):
            call()
    assert plt.get_fignums() == []
