"""What is drawn is checked against the decision function and the data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import svmforms as sf
from svmforms import plot, zoo
from tests.plot.reading import HAT, SEPARABLE, THREE, X, dots, drawn, legend, same_points, y

WIDE = np.c_[X, np.random.default_rng(0).normal(size=(len(X), 3)) * [3, 1, 1]]


@pytest.mark.parametrize(
    "form",
    [sf.CSVC(), sf.NuSVC(0.6), sf.BudgetSVC(20), sf.CSVC(kernel=sf.RBF(0.5)), zoo.RobustSVC()],
    ids=repr,
)
def test_curves_and_marks_follow_the_solution(form):
    sol = form.solve(X, y)
    ax = plot.boundary(sol)
    assert np.abs(sol.decision_function(drawn(ax, "boundary"))).max() < 0.01 * sol.level
    edges = sol.decision_function(drawn(ax, "margins")) / sol.level
    assert set(np.round(edges, 2)) == {-1, 1}
    for name in ("inside", "margin", "violating", "misclassified"):
        assert same_points(drawn(ax, name), X[getattr(sol.categories, name)])
    assert ax.get_aspect() == 1
    wrong = len(sol.categories.misclassified)
    assert f"misclassified ({wrong})" in legend(ax)
    right = len(sol.categories.violating) - wrong
    assert f"violating the margin,\nnot misclassified ({right})" in legend(ax)


@settings(max_examples=10)
@given(st.floats(-3, 3), st.floats(0, 6), st.sampled_from([0, 1e6]))
def test_slacks_run_along_w_to_the_points_own_margin(exponent, angle, offset):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    scale = 10**exponent
    sol = sf.CSVC(scale**-2).solve(scale * (X @ turn + offset), y)
    ax = plot.boundary(sol, legend=False, ax=Figure().add_subplot())
    starts, ends = drawn(ax, "slack").reshape(-1, 2, 2).transpose(1, 0, 2)
    rows = sol.categories.violating
    assert sol.decision_function(ends) == pytest.approx(y[rows], abs=1e-6)
    lengths = np.linalg.norm(ends - starts, axis=1)
    assert lengths == pytest.approx(sol.slack[rows] / sol.norm, rel=1e-5)


def test_the_width_arrow_spans_the_margin():
    sol = sf.HardMargin().solve(*SEPARABLE)
    (arrow,) = plot.boundary(sol, width=True).texts
    ends = np.array([arrow.xyann, arrow.xy])
    assert sol.decision_function(ends) == pytest.approx([-1, 1])
    assert np.linalg.norm(ends[1] - ends[0]) == pytest.approx(2 / np.linalg.norm(sol.w))


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_matrix, pd.DataFrame])
def test_many_features_are_projected_with_their_true_distances(held):
    sol = sf.CSVC().solve(held(WIDE), y)
    points, unit = dots(plot.boundary(sol)), sol.w / np.linalg.norm(sol.w)
    assert np.sort(points[:, 0]) == pytest.approx(np.sort(WIDE @ unit + sol.b / sol.norm))
    across = WIDE - np.outer(WIDE @ unit, unit)
    assert points[:, 1].var(ddof=1) == pytest.approx(np.linalg.eigvalsh(np.cov(across.T))[-1])


@pytest.mark.parametrize(
    ("kernel", "points", "axis"),
    [(sf.RBF(), WIDE, 0), (sf.Precomputed(), X @ X.T, 0), (sf.RBF(), X[:, 0], 1)],
)
def test_other_views_show_f_itself(kernel, points, axis):
    sol = sf.CSVC(kernel=kernel).solve(points, y)
    ax = plot.boundary(sol)
    assert np.sort(dots(ax)[:, axis]) == pytest.approx(np.sort(sol.decision_function(points)))
    assert set(np.round(drawn(ax, "margins")[:, axis], 9)) == {-1, 1}


def test_a_slice_holds_the_other_features_at_their_means():
    frame = pd.DataFrame(WIDE + 5, columns=list("abcde"))
    sol, lda = sf.CSVC().solve(frame, y), LinearDiscriminantAnalysis().fit(frame, y)
    ax = plot.boundary(sol, features=("b", 0), others={"LDA": lda})
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "a")
    assert "means" in ax.get_title()
    for gid, model in (("boundary", sol), ("other", lda)):
        line = pd.DataFrame(drawn(ax, gid), columns=["b", "a"]).assign(**frame.mean()[2:])
        assert model.decision_function(line[frame.columns]) == pytest.approx(0, abs=1e-9)


def test_unlike_scales_are_admitted():
    ax = plot.boundary(sf.CSVC().solve(X * [1, 1000], y))
    assert ax.get_aspect() == "auto"
    assert "scales differ" in ax.get_title()


def test_a_constant_classifier_is_explained():
    ax = plot.boundary(sf.SparseSVC(10).solve(X, y))
    assert "w = 0" in ax.get_title()
    assert len(drawn(ax, "boundary")) == 0


def test_rows_without_weight_are_left_out():
    weights = np.arange(len(y)) % 4
    assert same_points(dots(plot.boundary(sf.CSVC().solve(X, y, weights))), X[weights > 0])


def test_a_class_without_weight_is_left_out():
    points, labels = THREE
    ax = plot.boundary(sf.OneVsOne(sf.CSVC()).solve(points, labels, labels > 0))
    assert same_points(dots(ax), points[labels > 0])


def test_svdd_draws_its_ball():
    sol = zoo.SVDD(0.2).solve(X)
    radii = np.linalg.norm(drawn(plot.boundary(sol), "boundary") - sol.w, axis=1)
    assert radii == pytest.approx(sol.margin_width / 2, rel=1e-3)


@pytest.mark.parametrize(
    "form",
    [sf.OneVsOne(sf.NuSVC(0.5)), sf.OneVsRest(sf.CSVC(kernel=sf.RBF())), zoo.CrammerSinger()],
    ids=repr,
)
def test_regions_are_where_each_class_is_predicted(form):
    sol = form.solve(*THREE)
    ax = plot.boundary(sol)
    probes = np.random.default_rng(0).uniform(-2.5, 2.5, (300, 2))
    regions = [patch.get_path() for patch in ax.patches if patch.get_gid() == "region"]
    painted = np.array([region.contains_points(probes) for region in regions])
    assert (painted == (sol.predict(probes) == np.arange(3)[:, None])).mean() > 0.995
    assert same_points(drawn(ax, "misclassified"), THREE[0][sol.predict(THREE[0]) != THREE[1]])
    edge = drawn(ax, "margins")
    assert np.linalg.norm(drawn(ax, "margin")[:, None] - edge, axis=2).min(axis=1).max() < 0.1


def test_multiclass_slacks_end_on_a_margin():
    sol = sf.OneVsOne(sf.CSVC()).solve(*THREE)
    ends = drawn(plot.boundary(sol, slacks=True), "slack")[1::2]
    assert np.abs(np.abs(sol.binary_decision_function(ends)) - 1).min(axis=1).max() < 1e-9


def test_multiclass_in_many_dimensions_shows_least_margins():
    points, labels = np.c_[THREE[0], THREE[0] ** 2], THREE[1]
    sol, least = sf.OneVsOne(sf.CSVC()).solve(points, labels), np.full(len(labels), np.inf)
    for key, part in sol.solutions.items():
        np.minimum.at(least, sol.rows(key), part.data.y * part.fitted)
    shown = dots(plot.boundary(sol))
    assert same_points(np.c_[shown[:, 0], np.round(shown[:, 1])], np.c_[least, labels])


def test_the_tube_is_epsilon_about_f():
    sol = sf.EpsilonSVR(epsilon=0.15, kernel=sf.RBF(0.02)).solve(*HAT)
    ax = plot.tube(sol, truth=np.sin)
    for points in (drawn(ax, "tube"), drawn(ax, "margin"), drawn(ax, "slack")[1::2]):
        assert len(points)
        assert np.abs(points[:, 1] - sol.predict(points[:, 0])) == pytest.approx(0.15)
    assert f"{len(sol.support)} support vectors" in ax.get_title()


def test_with_several_features_the_tube_is_about_the_diagonal():
    target = WIDE[:, 0] + WIDE[:, 4]
    sol = sf.EpsilonSVR(epsilon=0.5).solve(X, target)
    ax = plot.tube(sol)
    assert same_points(dots(ax), np.c_[sol.predict(X), target])
    assert np.abs(np.diff(drawn(ax, "tube"))) == pytest.approx(0.5)


def test_the_surface_carries_the_support_vectors():
    points, heights = sf.datasets.mexican_hat_2d(64)
    sol = sf.EpsilonSVR(kernel=sf.RBF(0.1)).solve(points, heights)
    (line,) = (line for line in plot.surface(sol).lines if line.get_gid() == "support")
    assert np.transpose(line.get_data_3d()) == pytest.approx(np.c_[points, heights][sol.support])
    with pytest.raises(ValueError, match="3-D axes"):
        plot.surface(sol, ax=Figure().add_subplot())


def test_large_data_are_thinned_and_may_be_passed_in(monkeypatch):
    monkeypatch.setattr("svmforms.statement.training.KEPT_ENTRIES", 1000)
    points, labels = sf.datasets.overlapping(5000)
    sol = sf.CSVC().solve(points, labels)
    with pytest.raises(ValueError, match="X="):
        plot.boundary(sol)
    for wrong in (points[::-1], points[:100]):
        with pytest.raises(ValueError, match="training points"):
            plot.boundary(sol, wrong)
    ax = plot.boundary(sol, points)
    assert 1000 <= len(dots(ax)) <= 1100
    assert f"{len(dots(ax)):,} points are drawn" in ax.get_title()
    assert same_points(drawn(ax, "margin"), points[sol.categories.margin])
    right = len(sol.categories.violating) - len(sol.categories.misclassified)
    assert f"violating the margin,\nnot misclassified ({right:,})" in legend(ax)
    assert len(drawn(plot.kkt(sol), "allowed"))


@pytest.mark.parametrize("fit", [SVC(kernel="linear").fit, sf.CSVC().solve])
def test_another_model_with_its_columns_in_another_order(fit):
    X, y = sf.datasets.overlapping(60)
    frame = pd.DataFrame({"a": 3 * X[:, 0] + 5, "b": X[:, 1]})
    other = fit(frame[["b", "a"]], y)
    ax = plot.boundary(sf.CSVC().solve(frame, y), others={"other": other})
    (line,) = [line for line in ax.lines if line.get_gid() == "other"]
    drawn = pd.DataFrame(line.get_xydata(), columns=["a", "b"])
    assert np.abs(other.decision_function(drawn[["b", "a"]])).max() < 1e-6


def test_another_model_without_a_decision_function():
    other = KNeighborsClassifier(1).fit([[-1, 0], [1, 0]], ["left", "right"])
    ax = plot.boundary(sf.CSVC().solve(*sf.datasets.overlapping(60)), others={"1-NN": other})
    (line,) = [line for line in ax.lines if line.get_gid() == "other"]
    assert np.abs(line.get_xdata()).max() < 0.1
