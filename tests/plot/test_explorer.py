"""The explorer, driven through its widgets."""

from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial import Delaunay

import svmforms as sf
from svmforms import plot, zoo
from svmforms.plot.explorer.points import Points
from tests.plot.reading import HAT, THREE, X, drawn, y

SQUARE = np.array([[0, 0], [0, 4], [4, 0], [4, 4]]), np.array(["a", "a", "b", "b"])


@pytest.fixture(autouse=True)
def _render_only_on_request(request, monkeypatch):
    """Rendering takes most of a redraw's time."""
    if "rendered" not in request.fixturenames:
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *args, **options: None)


@pytest.fixture
def rendered():
    pass


def verdict(explorer):
    return explorer.board.scene["verdict"]


def act(explorer, gesture, row=None, at=()):
    """Send what the browser sends."""
    name = None if row is None else explorer.board.scene["marks"][row][0]
    message = {"gesture": gesture, "stamp": gesture, "name": name, "at": list(at)}
    explorer.board._handle_custom_msg(message, [])
    assert explorer.board.answered == gesture


def test_sliders_reach_the_solution_and_the_picture(rendered):
    explorer = plot.explore(X, y)
    before = bytes(explorer.board.scene["png"])
    explorer.kernel.menu.label = "RBF"
    explorer.kernel.sliders["gamma"].value = 2
    explorer.formulation.sliders["C"].value = 5
    expected = sf.CSVC(5, kernel=sf.RBF(2)).solve(X, y)
    assert explorer.solution.formulation == expected.formulation
    curve = drawn(explorer.figure.axes[0], "boundary")
    assert np.abs(expected.decision_function(curve)).max() < 0.02
    rows, alpha = drawn(explorer.figure.axes[1], "multipliers").T
    assert sorted(rows) == list(range(40))
    assert np.allclose(alpha, expected.alpha[rows.astype(int)])
    assert before != bytes(explorer.board.scene["png"])
    assert plt.get_fignums() == []


def test_a_range_error_is_a_sentence_and_clears():
    explorer = plot.explore(THREE[0], np.array(["<a>", "b", "c"])[THREE[1]])
    explorer.formulation.menu.label = "NuSVC"
    explorer.formulation.sliders["nu"].value = 0.01
    assert explorer.solution is None
    assert "Move the ν slider right, to between" in verdict(explorer)
    assert "<a>" in verdict(explorer)
    assert len(drawn(explorer.figure.axes[0], "boundary")) == 0
    explorer.formulation.sliders["nu"].value = 0.7
    assert explorer.solution.formulation == sf.OneVsOne(sf.NuSVC(0.7))
    assert "Certified" in verdict(explorer)


def test_a_redraw_keeps_nothing_of_the_last_picture(rendered):
    explorer = plot.explore()
    first = bytes(explorer.board.scene["png"])
    for toy in ("three classes", "Mexican hat"):
        explorer.toy.value = toy
    assert isinstance(explorer.solution.formulation, sf.EpsilonSVR)
    assert not explorer.figure.axes[0].patches
    assert explorer.figure.axes[0].get_ylim()[1] < 1.5
    explorer.toy.value = "overlapping"
    assert bytes(explorer.board.scene["png"]) == first


@pytest.mark.parametrize(
    ("data", "choice", "refused"),
    [
        ((X, y), "formulation", ["HardMargin"]),
        (HAT, "formulation", []),
        (HAT, "kernel", ["Sigmoid"]),
    ],
)
def test_every_menu_entry_starts_from_a_setting_that_works(data, choice, refused):
    explorer, failed = plot.explore(*data), []
    menu = getattr(explorer, choice).menu
    for label, _ in menu.options:
        menu.label = label
        failed += [label] * (explorer.solution is None)
    assert failed == refused


def test_your_own_formulation_gets_sliders():
    @dataclass(frozen=True)
    class Mine(zoo.FairSVC):
        flag: bool = False

    explorer = plot.explore(X, y, formulations=[Mine(bound=0.3)], group=np.arange(40) % 2)
    assert list(explorer.formulation.sliders) == ["C", "bound", "intercept", "flag"]
    explorer.formulation.sliders["flag"].value = True
    assert explorer.solution.formulation == Mine(bound=0.3, flag=True)


def test_both_sides_show_the_numbers_worked_out_by_hand():
    # The margins are x₁ = 1 and x₁ = 5, so w = (1/2, 0), b = −3/2, and each α is ‖w‖²/2.
    scene = plot.explore([[1, 0], [5, 0], [9, 1]], [0, 1, 1]).board.scene
    assert scene["primal"] == [
        "primal objective = 0.125",
        "w = (0.5, 0),  b = -1.5,  margin width = 4",
    ]
    assert scene["dual"] == ["dual objective = 0.125", "Σα = 0.25,  Σαy = 0"]
    tips = ["row 0: α = 0.125", "row 1: α = 0.125", "row 2: α = 0"]
    assert [mark[1:] for mark in scene["marks"]] == [
        [1, 0, tips[0]],
        [5, 0, tips[1]],
        [9, 1, tips[2]],
    ]


@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_each_gesture_edits_a_copy(kind):
    X, y = kind(SQUARE[0] * 1.0), SQUARE[1].copy()
    explorer = plot.explore(X, y, formulations=[sf.HardMargin()])
    explorer.new_class.label = "class b"
    act(explorer, "add", at=(3, 2))
    assert explorer.solution.margin_width == pytest.approx(3)
    act(explorer, "drop", 4, (1, 2))
    assert explorer.solution.margin_width == pytest.approx(1)
    act(explorer, "relabel", 4)
    assert explorer.solution.margin_width == pytest.approx(3)
    act(explorer, "remove", 0)
    explorer.y[:] = "a"
    assert np.array(explorer.X).tolist() == [[0, 4], [4, 0], [4, 4], [1, 2]]
    assert explorer.y.tolist() == ["a", "b", "b", "a"]
    assert (sparse.csr_array(X).toarray() == SQUARE[0]).all() and (y == SQUARE[1]).all()


def test_a_frame_keeps_its_columns():
    frame = pd.DataFrame(SQUARE[0], [9, 8, 7, 6], ["$a$", "b"])
    explorer = plot.explore(frame, pd.Series(SQUARE[1], frame.index))
    act(explorer, "add", at=(0.5, 1))
    assert explorer.X["$a$"].tolist() == [0, 0, 4, 4, 0.5]
    with pytest.raises(ValueError, match="another order"):
        plot.explore(frame, pd.Series(SQUARE[1], frame.index[::-1]))


def test_a_late_gesture_never_hits_another_point():
    explorer = plot.explore(*SQUARE)
    message = {"gesture": "remove", "stamp": "", "name": explorer.board.scene["marks"][0][0]}
    for _ in range(2):
        explorer.board._handle_custom_msg(message, [])
    assert explorer.X.tolist() == SQUARE[0][1:].tolist()


def test_the_axes_hold_still_until_a_point_is_dropped():
    explorer = plot.explore(*SQUARE)
    frame = explorer.board.scene["frame"]
    act(explorer, "drag", 3, (9, 4))
    assert explorer.board.scene["frame"] == frame
    act(explorer, "drop", 3, (9, 4))
    assert explorer.board.scene["frame"]["x"][1] > 9


@pytest.mark.parametrize(
    ("labels", "form", "last"),
    [
        ([0, 0, 1, 1], sf.CSVC(), 1),
        ([0, 1, 2, 2], sf.CSVC(), 2),
        ([0, 1, 2, 3], sf.EpsilonSVR(), 0.5),
        (None, zoo.SVDD(kernel=sf.RBF(1)), None),
    ],
)
def test_on_one_feature_only_a_regression_reads_the_height(labels, form, last):
    explorer = plot.explore([0, 1, 2, 3], labels, formulations=[form])
    act(explorer, "drop", 3, (7, 0.5))
    assert explorer.solution.data.X.ravel().tolist() == [0, 1, 2, 7]
    assert (explorer.y if labels is None else explorer.y[3]) == last


def test_a_regression_on_two_features_takes_y_from_the_box():
    explorer = plot.explore(SQUARE[0], [0.5, 1, 2, 3])
    explorer.new_value.value = 7.5
    act(explorer, "add", at=(2, 3))
    act(explorer, "relabel", 0)
    act(explorer, "drop", 1, (1, 5))
    assert explorer.solution.data.y.tolist() == [7.5, 1, 2, 3, 7.5]
    assert explorer.X[[1, 4]].tolist() == [[1, 5], [2, 3]]


def test_only_the_gestures_that_work_are_offered():
    wide = plot.explore(np.c_[X, X[:, 0] ** 2], y)
    assert wide.solution.certified and wide.board.scene["marks"] == []
    assert "Drag" not in wide.gestures.value
    weighted = plot.explore(*SQUARE, sample_weight=[0, 1, 2, 3])
    act(weighted, "remove", 0)
    act(weighted, "drop", 0, (1, 4))
    assert weighted.solution.X.tolist() == [[0, 0], [1, 4], [4, 0], [4, 4]]
    assert "Drag" in weighted.gestures.value and "remove" not in weighted.gestures.value
    with pytest.raises(ValueError, match="X is missing"):
        plot.explore(sample_weight=np.ones(50))


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("amlr"), st.integers(0, 9), st.floats(-9, 9))))
def test_any_edits_keep_each_point_with_its_label_and_name(edits):
    points = Points(*SQUARE, set(), {})
    plain = [[*x, label, name] for x, label, name in zip(*SQUARE, points.names, strict=True)]
    for edit, row, at in edits:
        row %= len(plain)
        if edit == "a":
            points.add([at, -at], "b")
            plain.append([at, -at, "b", points.names[-1]])
        elif edit == "m":
            points.move(row, [at, 1])
            plain[row][:2] = at, 1
        elif edit == "l":
            points.relabel(row, 0)
            plain[row][2] = "ab"[plain[row][2] == "a"]
        else:
            points.remove(row)
            plain = plain[:row] + plain[row + 1 :] or plain
    assert [[*x, *rest] for x, *rest in zip(points.X, points.y, points.names, strict=True)] == plain
    assert len(set(points.names)) == len(points.weights) == len(plain)


def test_settings_outlast_the_data():
    explorer = plot.explore()
    explorer.formulation.menu.label, explorer.kernel.menu.label = "BudgetSVC", "RBF"
    explorer.formulation.sliders["B"].value, explorer.kernel.sliders["gamma"].value = 12, 2
    for toy in ("separable", "Mexican hat", "moons"):
        explorer.toy.value = toy
        assert explorer.solution.formulation.kernel == sf.RBF(2)
    act(explorer, "add", at=(0, 0))
    assert explorer.solution.formulation == sf.BudgetSVC(12, kernel=sf.RBF(2))
    assert explorer.formulation.sliders["B"].max >= len(explorer.X)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), ZeroDivisionError("oops")])
@pytest.mark.parametrize("where", ["svmforms.CSVC.solve", "svmforms.plot.explorer.picture.picture"])
def test_nothing_is_certified_during_a_solve_or_after_an_exception(where, error, monkeypatch):
    explorer, during = plot.explore(X, y), []

    def fail(*args, **options):
        during.append((explorer.solution, explorer.board.solving))
        raise error

    monkeypatch.setattr(where, fail)
    with pytest.raises(type(error)):
        explorer.formulation.sliders["C"].value = 3
    scene = explorer.board.scene
    assert during == [(None, True)]
    assert (explorer.solution, explorer.error, scene["state"]) == (None, error, "failed")
    assert scene["primal"] == scene["dual"] == [] and "Certified" not in scene["verdict"]
    assert len(drawn(explorer.figure.axes[0], "boundary")) == 0 and len(scene["marks"]) == 40


def test_an_uncertified_answer_is_not_shown():
    explorer = plot.explore(X, y, solver="OSQP", raw=True, tol=1e-14)
    assert explorer.solution is None and not explorer.error.solution.certified
    assert verdict(explorer).startswith("No answer could be certified")


@pytest.mark.parametrize("data", [(X, y), sf.datasets.three_classes(45, noise=2)])
def test_a_hard_margins_star_lies_in_two_hulls(data):
    explorer = plot.explore(*data, formulations=[sf.HardMargin(), sf.CSVC()])
    (star,) = drawn(explorer.figure.axes[0], "witness")
    hulls = [Delaunay(data[0][data[1] == label]) for label in np.unique(data[1])]
    assert sum(hull.find_simplex(star, tol=1e-9) >= 0 for hull in hulls) >= 2
    assert "the star marks" in verdict(explorer)
    assert "Choose CSVC in the formulation menu" in verdict(explorer)


def test_advice_names_only_what_is_on_the_screen_and_works():
    alone = plot.explore(X, y, formulations=[sf.HardMargin()], kernels=[sf.Polynomial(2)])
    assert verdict(alone).endswith("both classes. Drag the classes apart.")
    assert "star" not in verdict(alone)
    assert len(drawn(alone.figure.axes[0], "witness")) == 0

    explorer = plot.explore(*HAT)
    explorer.kernel.menu.label = "Sigmoid"
    assert verdict(explorer).endswith("Choose Clipped(Sigmoid) in the kernel menu.")

    # Two points of each class: B_max = 2·min(N₊, N₋) = 4.
    explorer = plot.explore(*SQUARE, formulations=[sf.BudgetSVC(4)])
    assert verdict(explorer).endswith("Move the B slider left, to between 0 and 4.")
    for row in (2, 3):
        act(explorer, "relabel", row)
    assert verdict(explorer).startswith("All the points are in one class")
