"""What every picture promises: its axes, its text, its legend and its refusals."""

import inspect
import io
import re
from html import unescape

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import svmforms as sf
from svmforms import plot
from tests.plot.reading import HAT, SEPARABLE, THREE, X, dots, legend, same_points, y

COLUMNS, LABELS = ["_cost $a$", r"<b> $\frac$"], np.array(["$1 < $2", "_b", "c_$"])


def svg_texts(figure):
    """The strings in a picture. Mathematics would be set glyph by glyph, and so be missing."""
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := io.StringIO(), format="svg")
    return [unescape(text) for text in re.findall(r">([^<]+)</text>", file.getvalue())]


def test_every_function_draws_on_the_given_axes_and_touches_nothing_else():
    sol, fit = sf.CSVC().solve(X, y, record=True), sf.EpsilonSVR().solve(X, X[:, 0])
    path = sf.c_path(sf.CSVC(), X, y, C_max=0.1)
    tuning = sf.tune(sf.CSVC(kernel=sf.RBF()), X, y, {"C": [1], "kernel__gamma": [1]}, cv=2)
    calls = dict.fromkeys(["boundary", "kkt", "weak_duality", "convergence"], (sol,))
    calls |= {"architecture": (sol,), "primal_dual": (sol, sol), "roc": (sol, X, y)}
    calls |= {"tube": (fit,), "surface": (fit,), "losses": (), "kernels": ()}
    calls |= dict.fromkeys(["points", "hulls", "separators"], SEPARABLE)
    calls |= {"c_path": (path,), "coefficients": (path,), "hyperplane": ([1, 2],)}
    calls |= {"grid": (tuning,), "validation": (tuning,)}
    calls |= {"comparison": (sf.compare(sf.CSVC(), X, y, solvers=[]),)}
    calls |= {
        "lifted": (sf.CSVC().solve(np.c_[X, X[:, 0] ** 2], y),),
        "candidate": (sf.CSVC(), X, y),
    }
    assert set(calls) == set(plot.__all__) - {"panels", "smo_step", "price", "explore"}
    style = dict(mpl.rcParams)
    for name, arguments in calls.items():
        ax = Figure().add_subplot(projection="3d" if name in ("surface", "lifted") else None)
        function = getattr(plot, name)
        bare = {"legend": False} if "legend" in inspect.signature(function).parameters else {}
        bare |= {"w": [1, 1]} if name == "candidate" else {}
        assert function(*arguments, ax=ax, **bare) is ax
        assert ax.has_data()
        assert ax.get_legend() is None
    assert dict(mpl.rcParams) == style
    assert plt.get_fignums() == []


def test_labels_and_column_names_stay_text():
    frame = pd.DataFrame(X, columns=COLUMNS)
    sol = sf.CSVC().solve(frame, LABELS[(y > 0) * 1])
    texts = svg_texts(plot.boundary(sol, others={"_$w$": ([1, 1], 0)}).figure)
    assert {*COLUMNS, "$1 < $2 (y = −1)", "_b (y = +1)", "_$w$"} <= set(texts)
    texts = svg_texts(plot.panels({"_$title$": sol})[0].figure)
    assert {"_$title$", "$1 < $2 (y = −1)", "_b (y = +1)"} <= set(texts)
    several = sf.OneVsOne(sf.CSVC()).solve(THREE[0][:, 0], LABELS[THREE[1]])
    assert set(LABELS) <= set(svg_texts(plot.boundary(several).figure))


def test_shapes_and_dashes_repeat_what_colours_say():
    ax = plot.points(np.arange(24.0).reshape(12, 2), np.arange(12))
    keys = ax.get_legend().legend_handles
    assert len({key.get_marker() for key in keys[:10]}) == 10
    assert len({(key.get_marker(), key.get_markerfacecolor()) for key in keys}) == 12
    curves = plot.losses().get_legend().legend_handles[1:]
    assert len({curve.get_linestyle() for curve in curves}) == 4


def test_the_marks_stay_visible_in_a_dark_style():
    with plt.style.context("dark_background"):
        ax = plot.tube(sf.EpsilonSVR().solve(*HAT))
    assert ax.get_facecolor() == ax.get_legend().get_frame().get_facecolor() == (1, 1, 1, 1)


def test_points_take_a_quantity_for_the_vertical_axis():
    assert same_points(dots(plot.points(*HAT)), np.column_stack(HAT))


@pytest.mark.parametrize("own", [True, False])
def test_the_legend_is_in_the_figure_and_off_the_data(own):
    ax = plot.boundary(sf.CSVC().solve(X, y), ax=None if own else plt.subplots(1, 2)[1][0])
    ax.figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert ax.figure.bbox.contains(*box.min)
    assert ax.figure.bbox.contains(*box.max)
    assert not box.overlaps(ax.get_window_extent())
    assert "on the margin (2)" in legend(ax)


def test_panels_share_one_legend_and_do_not_collide():
    axes = plot.panels([[sf.CSVC(C).solve(X, y)] for C in (0.01, 10)])
    figure = axes[0].figure
    figure.draw_without_rendering()
    (shared,) = figure.legends
    assert [text.get_text() for text in shared.get_texts()].count("on the margin") == 1
    top, bottom = (ax.get_tightbbox() for ax in axes)
    assert figure.bbox.y1 > top.y1 > top.y0 > bottom.y1 > bottom.y0 > shared.get_window_extent().y1


def test_refusals_name_the_cause_and_leave_no_figure():
    sol, curved = (sf.CSVC(kernel=k).solve(X, y) for k in (sf.Linear(), sf.RBF()))
    wide, several = sf.CSVC().solve(np.c_[X, X], y), sf.OneVsOne(sf.CSVC()).solve(*THREE)
    refusals = {
        r"form\.solve": lambda: plot.boundary(sf.CSVC()),
        r"plot\.tube": lambda: plot.boundary(sf.EpsilonSVR().solve(*HAT)),
        r"plot\.boundary": lambda: plot.tube(sol),
        r"sol\[\(0, 1\)\]": lambda: plot.kkt(several),
        "straight margins": lambda: plot.boundary(curved, slacks=True),
        "margin_width": lambda: plot.boundary(curved, width=True),
        "no feature 'age'": lambda: plot.boundary(wide, features=("age", 1)),
        "2 different features": lambda: plot.boundary(wide, features=(1, 1)),
        "features=": lambda: plot.boundary(wide, others={"other": wide}),
        "record=True": lambda: plot.convergence(sol),
        "same points": lambda: plot.primal_dual(sol, sf.CSVC().solve(*SEPARABLE)),
        r"plot\.convergence": lambda: plot.weak_duality(sf.NuSVC(0.7).solve(X, y)),
        r"hulls\(X, y\)": lambda: plot.hulls(curved),
        "out of range": lambda: plot.hulls(X[:30], np.arange(30) < 5, nu=0.9),
        "not separable": lambda: plot.separators(X, y),
        "w is zero": lambda: plot.hyperplane([0, 0]),
        "a picture each": lambda: plot.losses(["hinge", "huber"]),
        "as many in every row": lambda: plot.panels([[sol], [sol, sol]]),
        "result of tune": lambda: plot.grid(sol),
    }
    for cause, call in refusals.items():
        with pytest.raises((ValueError, TypeError), match=cause):
            call()
    assert plt.get_fignums() == []
