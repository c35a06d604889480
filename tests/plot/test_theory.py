"""The pictures of geometry and optimality, against closed forms and other libraries."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.path import Path
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

import svmforms as sf
from svmforms import plot, zoo
from svmforms.arrays import Named
from tests.plot.reading import (
    HAT,
    SEPARABLE,
    THREE,
    X,
    distance_to_curve,
    dots,
    drawn,
    legend,
    lines,
    same_points,
    y,
)

WEIGHTS = np.arange(40) % 3
CLASSIFIERS = [sf.CSVC(2), sf.HingeSVC(3), sf.NuSVC(0.6), sf.BudgetSVC(22), sf.SparseSVC()]
CLASSIFIERS += [sf.PenalizedSVC(loss, 2) for loss in ("deviance", "square", "huberized")]
CLASSIFIERS += [sf.HardMargin(kernel=sf.RBF(5)), zoo.PinballSVC(), zoo.SVDD(0.3)]
REGRESSIONS = [sf.EpsilonSVR(), sf.PenalizedSVR(sf.losses.Huber(0.2), 2)]
REGRESSIONS += [zoo.NuSVR(), zoo.QuantileRegression(tau=0.8)]


def off_curve(ax):
    """How far each point is from the nearest allowed curve, as a share of the axes."""
    size = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    curves = lines(ax, "allowed")
    return np.min([distance_to_curve(dots(ax) / size, curve / size) for curve in curves], axis=0)


@pytest.mark.parametrize("form", CLASSIFIERS + REGRESSIONS, ids=repr)
def test_optimal_points_lie_on_the_kkt_curve(form):
    data = {"regression": HAT, "classification": (X, y), "unlabelled": (X, None)}[form.task]
    ax = plot.kkt(form.solve(*data, WEIGHTS))
    assert len(lines(ax, "allowed")) == 1
    assert len(dots(ax)) == np.count_nonzero(WEIGHTS)
    assert off_curve(ax).max() < 1e-3
    assert "hold" in ax.get_title()


def test_a_wrong_multiplier_is_off_the_curve_and_survives_thinning():
    sol = sf.CSVC().solve(*sf.datasets.overlapping(4000))
    alpha = sol.alpha.copy()
    alpha[np.argsort(sol.data.y * sol.fitted)[-5:]] = 0.5
    ax = plot.kkt(replace(sol, multipliers=Named({"alpha": alpha})))
    assert np.count_nonzero(off_curve(ax) > 0.1) == 5


def test_a_rough_answer_says_so():
    rough = {"solver": "OSQP", "solver_options": {"max_iter": 25, "eps_abs": 1, "eps_rel": 1}}
    title = plot.kkt(sf.CSVC().solve(X, y, side="dual", raw=True, **rough)).get_title()
    assert "FAIL" in title
    assert "NOT certified" in title


def test_each_class_gets_its_own_cap():
    @dataclass(frozen=True)
    class Costly(sf.CSVC):
        def state_primal(self, data, f):
            return super().state_primal(replace(data, weights=np.where(data.y > 0, 3.0, 1.0)), f)

    ax = plot.kkt(Costly().solve(X, y))
    assert sorted(curve[:, 1].max() for curve in lines(ax, "allowed")) == [1, 3]


def test_without_a_lowering_there_is_no_curve():
    sol = zoo.CrammerSinger(2).solve(*THREE)
    ax = plot.kkt(sol)
    assert not lines(ax, "allowed")
    assert drawn(ax, "violating")[:, 1] == pytest.approx(2)
    assert drawn(ax, "margin")[:, 0] == pytest.approx(1)


def test_weak_duality_draws_the_textbook_objectives():
    sol = sf.EpsilonSVR(2, 0.1).solve(HAT[0], HAT[1] + 1)
    ax, target = plot.weak_duality(sol), HAT[1] + 1
    (t, primal), (s, dual) = drawn(ax, "primal").T, drawn(ax, "dual").T
    loss = np.maximum(np.abs(target - np.outer(t, sol.fitted)) - 0.1, 0).sum(axis=1)
    assert primal == pytest.approx(t**2 * sol.norm**2 / 2 + 2 * loss)
    gain = target @ sol.dual_coef - 0.1 * np.abs(sol.dual_coef).sum()
    assert dual == pytest.approx(s * gain - s**2 * sol.norm**2 / 2)
    assert s.max() == 1


@pytest.mark.parametrize("form", [sf.HardMargin(), sf.HingeSVC(3), sf.PenalizedSVC("huberized")])
def test_the_two_objectives_touch_at_the_optimum(form):
    sol = form.solve(*SEPARABLE)
    ax = plot.weak_duality(sol)
    assert drawn(ax, "primal")[:, 1].min() == pytest.approx(sol.primal_objective)
    assert drawn(ax, "dual")[:, 1].max() == pytest.approx(sol.primal_objective)


def test_primal_against_dual():
    primal, dual = (sf.CSVC(C).solve(X, y, side=s) for C, s in ((1, "primal"), (2, "dual")))
    assert same_points(dots(plot.primal_dual(primal, dual)), np.c_[primal.alpha, dual.alpha])
    ax = plot.primal_dual(primal, dual, what="f")
    assert same_points(dots(ax), np.c_[primal.fitted, dual.fitted])


@pytest.mark.parametrize("form", [sf.CSVC(), sf.BudgetSVC(3), sf.HardMargin()], ids=repr)
def test_the_bounds_close(form):
    sol = form.solve(*SEPARABLE, solver="interior", record=True)
    ax = plot.convergence(sol)
    sides = [drawn(ax, side)[:, 1] - sol.primal_objective for side in ("primal", "dual")]
    sign = -1 if isinstance(form, sf.BudgetSVC) else 1
    assert min((sign * sides[0]).min(), (-sign * sides[1]).min()) > -1e-9
    gaps = drawn(plot.convergence({"run": sol}), "gap")[:, 1]
    assert gaps[-1] < 1e-8 < gaps[0]


def test_comparison_has_a_row_for_each_run():
    runs = sf.compare(sf.CSVC(), X, y, solvers="CLARABEL")
    ax = plot.comparison(runs)
    assert drawn(ax, "gap")[:, 0] == pytest.approx(runs.to_frame()["gap"], abs=3e-16)
    assert ax.get_yticklabels()[2].get_text().startswith("dual, CLARABEL")


@pytest.mark.parametrize("extra", [0, 3])
def test_the_closest_points_are_a_margin_apart(extra):
    points = np.c_[SEPARABLE[0], np.random.default_rng(0).normal(size=(30, extra))]
    sol = sf.HardMargin().solve(points, SEPARABLE[1])
    ax = plot.hulls(sol)
    ends = drawn(ax, "closest")
    assert np.linalg.norm(ends[1] - ends[0]) == pytest.approx(sol.margin_width)
    for end, hull in zip(ends, lines(ax, "hull"), strict=True):
        assert distance_to_curve(end[None], hull) < 1e-3


def test_hulls_agree_with_qhull():
    for sign, hull in zip((-1, 1), lines(plot.hulls(X, y), "hull"), strict=True):
        own = X[y == sign]
        assert same_points(np.unique(hull, axis=0), own[ConvexHull(own).vertices])


@pytest.mark.parametrize("nu", [None, 0.15])
def test_the_witness_is_in_both_hulls(nu):
    ax = plot.hulls(X, y, nu=nu)
    (witness,) = drawn(ax, "witness")
    assert [Path(hull).contains_point(witness) for hull in lines(ax, "hull")] == [True, True]


@settings(max_examples=6)
@given(st.floats(0.5, 0.8), st.floats(0, 6))
def test_reduced_hulls_reach_as_far_as_a_linear_program(nu, angle):
    ax = plot.hulls(X, y, WEIGHTS, nu=nu, legend=False, ax=Figure().add_subplot())
    direction = np.array([np.cos(angle), np.sin(angle)])
    for sign, hull, end in zip((-1, 1), lines(ax, "hull"), drawn(ax, "closest"), strict=True):
        caps = 2 * WEIGHTS * (y == sign) / (nu * WEIGHTS.sum())
        best = linprog(X @ direction, A_eq=np.ones((1, 40)), b_eq=[1], bounds=np.c_[0 * caps, caps])
        assert (hull @ direction).min() == pytest.approx(best.fun, abs=1e-3)
        assert distance_to_curve(end[None], hull) < 1e-3


def test_hulls_of_one_point_and_of_points_on_a_line():
    ax = plot.hulls([0, 1, 2, 5], list("aaab"))
    assert drawn(ax, "closest") == pytest.approx(np.array([[2, 0], [5, 0]]))


def test_every_separator_separates():
    points, labels = SEPARABLE
    found = lines(plot.separators(points, labels, count=5), "separator")
    assert len(found) == 5
    for line in found:
        step = line[-1] - line[0]
        assert abs(np.sign((points - line[0]) @ [step[1], -step[0]]) @ labels) == len(labels)


def test_the_distance_from_a_hyperplane():
    ax = plot.hyperplane([3, 4], -5, point=[5, 5])
    assert drawn(ax, "boundary") @ [3, 4] == pytest.approx(5)
    assert drawn(ax, "distance")[1] == pytest.approx([1.4, 0.2])
    assert legend(ax)[-2].endswith("= 6")


def test_losses_and_kernels_have_their_formulas():
    hinge, deviance, square, huberized = (c[:, 1] for c in lines(plot.losses(), "loss"))
    m = np.linspace(-2.5, 2.5, len(hinge))
    assert hinge == pytest.approx(np.maximum(1 - m, 0))
    assert deviance == pytest.approx(np.log1p(np.exp(-m)))
    assert square == pytest.approx((1 - m) ** 2)
    assert huberized == pytest.approx(np.where(m < -1, -4 * m, hinge**2))
    assert legend(plot.losses("regression")) == ["ε-insensitive(ε = 1)", "Huber(M = 1)"]
    x, K = drawn(plot.kernels(sf.Polynomial(2, 5), z=2), "kernel").T
    assert pytest.approx((10 * x + 1) ** 2) == K


def test_the_architecture_names_each_support_vector():
    sol = sf.HardMargin().solve([[0], [2], [3]], [-1, 1, 1])
    texts = [text.get_text() for text in plot.architecture(sol).texts]
    assert texts[:4] == ["K(x₀, x)", "−0.5", "K(x₁, x)", "+0.5"]
