"""The explorer, driven through its widgets."""

from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
import pytest

import svmforms as sf
from svmforms import plot, zoo
from tests.plot.reading import HAT, THREE, X, drawn, y


def test_sliders_reach_the_solution_and_the_picture():
    explorer = plot.explore(X, y)
    before = bytes(explorer.image.value)
    explorer.kernel.menu.label = "RBF"
    explorer.kernel.sliders["gamma"].value = 2
    explorer.formulation.sliders["C"].value = 5
    expected = sf.CSVC(5, kernel=sf.RBF(2)).solve(X, y)
    assert explorer.solution.formulation == expected.formulation
    curve = drawn(explorer.figure.axes[0], "boundary")
    assert np.abs(expected.decision_function(curve)).max() < 0.02
    counts = [text.get_text() for text in explorer.figure.legends[0].get_texts()]
    assert f"on the margin ({len(expected.categories.margin)})" in counts
    assert before != bytes(explorer.image.value)
    assert plt.get_fignums() == []


def test_a_range_error_is_a_sentence_and_clears():
    explorer = plot.explore(THREE[0], np.array(["<a>", "b", "c"])[THREE[1]])
    explorer.formulation.menu.label = "NuSVC"
    explorer.formulation.sliders["nu"].value = 0.01
    assert explorer.solution is None
    assert "Choose nu in" in explorer.message.value
    assert "&lt;a&gt;" in explorer.message.value
    assert len(drawn(explorer.figure.axes[0], "boundary")) == 0
    explorer.formulation.sliders["nu"].value = 0.7
    assert explorer.solution.formulation == sf.OneVsOne(sf.NuSVC(0.7))
    assert "Certified" in explorer.message.value


def test_a_redraw_keeps_nothing_of_the_last_picture():
    explorer = plot.explore()
    first = bytes(explorer.image.value)
    for toy in ("three classes", "Mexican hat"):
        explorer.toy.value = toy
    assert isinstance(explorer.solution.formulation, sf.EpsilonSVR)
    assert not explorer.figure.axes[0].patches
    assert explorer.figure.axes[0].get_ylim()[1] < 1.5
    explorer.toy.value = "overlapping"
    assert bytes(explorer.image.value) == first


@pytest.mark.parametrize(
    ("data", "choice", "refused"),
    [
        ((X, y), "formulation", ["HardMargin"]),
        (HAT, "formulation", []),
        (HAT, "kernel", ["Sigmoid"]),
    ],
)
def test_every_menu_entry_starts_from_a_setting_that_works(data, choice, refused, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *args, **options: None)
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
