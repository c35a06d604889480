"""Rings, counts, labels and the other options, against the solution and worked examples."""

import re
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text

import svmforms as sf
from svmforms import plot, zoo
from svmforms.plot.canvas import keys_of
from svmforms.plot.machines import tie_depth
from tests.literature import papers
from tests.plot.reading import HAT, SEPARABLE, THREE, X, dots, drawn, legend, same_points, y

SOL = sf.CSVC().solve(X, y)


def counted(ax):
    counts = (re.search(r" \(([\d,]+)\)$", label) for _, label in keys_of(ax))
    return sum(int(count[1].replace(",", "")) for count in counts if count)


def written(ax):
    return {text.get_text(): tuple(text.xy) for text in ax.texts if text.get_gid() == "label"}


def painted(ax, gid, probes):
    (region,) = (patch.get_path() for patch in ax.patches if patch.get_gid() == gid)
    return region.contains_points(probes)


@settings(max_examples=12, derandomize=True)
@given(st.integers(0, 99), st.sampled_from(["hinge", "square", "huberized"]), st.booleans())
def test_the_rings_are_the_support_and_the_counts_add_up(seed, loss, several):
    points, labels = (sf.datasets.three_classes if several else sf.datasets.overlapping)(
        30, seed=seed
    )
    form, weights = sf.PenalizedSVC(loss), np.arange(30) % 5
    sol = (sf.OneVsOne(form) if several else form).solve(points, labels, weights)
    ax = plot.boundary(sol, legend=False, ax=Figure().add_subplot())
    assert same_points(drawn(ax, "support"), points[sol.support])
    assert counted(ax) == 24


def test_the_counts_add_up_under_a_rule_and_in_a_sample():
    assert counted(plot.boundary(papers.Twin().solve(X, y))) == 40
    points, labels = sf.datasets.three_classes(3000, noise=1.2)
    sol = sf.OneVsOne(sf.CSVC()).solve(points, labels)
    ax = plot.boundary(sol)
    assert counted(ax) == 3000
    assert f"misclassified ({np.sum(sol.predict(points) != labels)})" in legend(ax)
    assert len(drawn(ax, "support")) < len(sol.support)
    assert f"drawn, {len(drawn(ax, 'support'))} of them ringed" in ax.get_title()


def test_a_point_on_the_margin_without_a_multiplier_has_no_ring():
    # The first two are the hulls' closest points, so they alone carry w.
    points = np.array([[-1.0, 0], [1, 0], [1, 2]])
    ax = plot.boundary(sf.HardMargin().solve(points, [-1, 1, 1]))
    assert same_points(drawn(ax, "margin"), points)
    assert same_points(drawn(ax, "support"), points[:2])


def test_every_picture_of_a_solution_rings_its_support():
    fit, hard = sf.EpsilonSVR(kernel=sf.RBF(0.1)).solve(*HAT), sf.HardMargin().solve(*SEPARABLE)
    assert same_points(drawn(plot.tube(fit), "support"), np.column_stack(HAT)[fit.support])
    assert same_points(drawn(plot.hulls(hard), "support"), SEPARABLE[0][hard.support])
    for ax in (plot.kkt(SOL), plot.primal_dual(SOL, SOL)):
        assert np.sort(drawn(ax, "support")[:, 1]) == pytest.approx(np.sort(SOL.alpha)[-11:])
    sol = zoo.UniversumSVC().solve(X, y, universum=X[:9] / 2)
    expected = np.vstack([X[sol.support], (X[:9] / 2)[sol.at_coef != 0]])
    assert same_points(drawn(plot.boundary(sol), "support"), expected)


def test_few_support_vectors_and_highlights_survive_thinning():
    points, labels = sf.datasets.overlapping(5000, distance=5)
    sol = sf.CSVC().solve(points, labels)
    ax = plot.boundary(sol, highlight=range(20))
    assert len(sol.categories.violating) > 20
    assert same_points(drawn(ax, "support"), points[sol.support])
    assert same_points(drawn(ax, "highlight"), points[:20])


def test_every_mark_stands_out_from_every_region():
    def luminance(colour):  # as WCAG 2 defines it, which asks for a ratio of 3
        parts = np.array(to_rgb(colour))
        linear = np.where(parts < 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    ax = plot.boundary(SOL)
    edges = [line.get_mec() for line in ax.lines if line.get_gid() in ("inside", "points")]
    paper = min(luminance(patch.get_facecolor()) for patch in ax.patches)
    assert paper / max(map(luminance, edges)) > 3


@pytest.mark.parametrize("points", [X, np.repeat(X[:8], 3, axis=0)], ids=["apart", "copies"])
def test_labels_name_their_points_and_do_not_collide(points):
    ax = plot.boundary(sf.CSVC().solve(points, y[: len(points)]), labels="rows")
    assert written(ax) == {str(row): tuple(point) for row, point in enumerate(points)}
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in ax.texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert not any(box.count_contains(ax.transData.transform(points)) for box in boxes)


def test_multipliers_worked_by_hand():
    sol = sf.HardMargin().solve([[0, 0], [2, 0], [0, 2], [5, 5]], [-1, 1, 1, 1])
    texts = plot.boundary(sol, labels="alpha").texts
    assert [(t.get_text(), *t.xy) for t in texts] == [("1", 0, 0), ("0.5", 2, 0), ("0.5", 0, 2)]
    assert written(plot.kkt(sol, labels="alpha", highlight=-1)) == {"0": pytest.approx((9, 0))}
    fit = sf.EpsilonSVR(10, 0.5).solve([0, 1, 2], [0, 1, 2])  # w = ½ = 2(α* − α) at x = 2
    assert written(plot.tube(fit, labels="alpha")) == {"−0.25": (0, 0), "0.25": (2, 2)}


def test_among_many_points_the_support_vectors_are_labelled():
    points, labels = sf.datasets.three_classes(90)
    sol = sf.OneVsOne(sf.CSVC()).solve(np.c_[points, points], labels)
    assert list(written(plot.boundary(sol, labels="rows"))) == list(map(str, sol.support))


@pytest.mark.parametrize("rows", [[3, 7], (7, 3), pd.Series(np.isin(np.arange(40), [3, 7]))])
def test_highlights_take_rows_or_a_mask(rows):
    ax = plot.points(X, y, highlight=rows, labels="rows")
    assert same_points(drawn(ax, "highlight"), X[[3, 7]])
    assert list(written(ax)) == ["3", "7"]
    assert "rows 3, 7" in legend(ax)


def test_plain_is_the_classes_and_the_boundary():
    ax = plot.boundary(SOL, plain=True)
    assert legend(ax) == ["class −1", "class +1", "boundary, f = 0"]
    assert same_points(drawn(ax, "points"), X)
    assert "support" not in ax.get_title()
    assert legend(plot.tube(sf.EpsilonSVR().solve(*HAT), plain=True)) == ["f(x)"]
    ax = plot.boundary(zoo.CrammerSinger().solve(*THREE), plain=True)
    assert legend(ax) == ["class 0", "class 1", "class 2", "boundary"]
    assert same_points(dots(ax), THREE[0])


@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF(0.5)])
def test_each_level_is_written_where_f_has_that_value(kernel):
    sol = sf.CSVC(kernel=kernel).solve(X, y)
    texts = plot.boundary(sol, graded=True).texts
    values = [float(text.get_text().replace("−", "-")) for text in texts]
    assert len(values) >= 4
    places = [text.get_position() for text in texts]
    assert sol.decision_function(places) == pytest.approx(values, abs=0.01)


@pytest.mark.parametrize("scheme", [sf.OneVsOne, sf.OneVsRest])
def test_the_machines_and_where_they_do_not_decide(scheme):
    sol = scheme(sf.CSVC()).solve(*sf.datasets.three_classes(30))
    ax = plot.boundary(sol, machines=True)
    found = [line.get_xydata() for line in ax.lines if line.get_gid() == "machine"]
    for line, part in zip(found, sol.parts, strict=True):
        assert line @ part.w + part.b == pytest.approx(0, abs=1e-9)
    probes = np.random.default_rng(0).uniform(-2, 2, (2000, 2))
    yes = sol.binary_decision_function(probes) > 0
    cycle = (yes[:, 0] == yes[:, 2]) & (yes[:, 0] != yes[:, 1])
    expected = cycle if scheme is sf.OneVsOne else yes.sum(axis=1) != 1
    assert np.sum(painted(ax, "undecided", probes) != expected) < 0.05 * expected.sum()


@pytest.mark.parametrize("k", [3, 4, 6])
def test_ties_agree_with_counting_the_votes(k):
    pairs = np.array(list(combinations(range(k), 2)))
    f = np.random.default_rng(k).normal(size=(500, len(pairs)))
    votes = np.sort([np.bincount(np.where(row > 0, *pairs.T[::-1]), minlength=k) for row in f])
    signs = (np.eye(k)[pairs[:, 1]] - np.eye(k)[pairs[:, 0]]).T
    assert np.array_equal(tie_depth(signs, f) > 0, votes[:, -1] == votes[:, -2])


def test_steep_losses_leave_the_picture():
    assert 3.5 < plot.losses().get_ylim()[1] < 4
    assert plot.losses("square").get_ylim()[1] > 3.5**2
    assert plot.losses(top=2).get_ylim()[1] == 2


def test_refusals_name_the_cause_and_leave_no_figure():
    several, many = sf.OneVsOne(sf.CSVC()), sf.CSVC().solve(*sf.datasets.overlapping(300))
    vote, six = several.solve(*THREE), several.solve(X, np.arange(40) % 6)
    wide = several.solve(X[:, 0], np.arange(40) % 3)
    weighted = sf.CSVC().solve(X, y, np.arange(40))
    refusals = {
        '"rows" or "alpha"': lambda: plot.boundary(SOL, labels=y),
        "highlight=rows": lambda: plot.boundary(many, labels="alpha"),
        r"sol\[a, b\]": lambda: plot.boundary(vote, labels="alpha"),
        "Data alone": lambda: plot.points(X, y, labels="alpha"),
        "from 0 to 39": lambda: plot.boundary(SOL, highlight=40),
        "mask of 40": lambda: plot.kkt(SOL, highlight=[0.5]),
        "weight zero": lambda: plot.boundary(weighted, highlight=0),
        "at most 3 names": lambda: plot.boundary(SOL, highlight=dict.fromkeys("abcd", 0)),
        "leaves out the margins": lambda: plot.boundary(SOL, plain=True, width=True),
        "graded=True is for two": lambda: plot.boundary(vote, graded=True),
        "single problem": lambda: plot.boundary(SOL, machines=True),
        "15 machines": lambda: plot.boundary(six, machines=True),
        "needs a plane": lambda: plot.boundary(wide, machines=True),
        "top": lambda: plot.losses(top=0),
    }
    for cause, call in refusals.items():
        with pytest.raises(ValueError, match=cause):
            call()
    assert plt.get_fignums() == []
