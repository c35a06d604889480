"""What a lecturer does, in order. Each check is given the same open notebook."""

import re
import time

import numpy as np
from playwright.sync_api import expect

from tests.browser.lab import ROOT, middle

SQUARE = """import numpy as np, svmforms as sf
X, y = np.array([[0.0, 0], [0, 4], [4, 0], [4, 4]]), np.array(["<i>$a$", "<i>$a$", "b", "b"])
explorer = sf.plot.explore(X, y, formulations=[sf.HardMargin(), sf.CSVC()])
explorer"""

LONG_SOLVE = """import numpy as np, svmforms as sf
random = np.random.default_rng(0)
X, y = random.normal(size=(60_000, 20)), random.integers(2, size=60_000)
print("started")
sf.CSVC(100, kernel=sf.RBF()).solve(X, y)"""

ENDLESS = """import dataclasses, time, svmforms as sf
@dataclasses.dataclass(frozen=True)
class Endless(sf.CSVC):
    def state_primal(self, data, f):
        for _ in range(600):
            time.sleep(0.05)
            sf.runtime.clock.check()
explorer = sf.plot.explore(formulations=[sf.CSVC(), Endless()])
explorer"""


def assert_fits(book):
    room = book.page.locator(".jp-WindowedPanel-outer").bounding_box()
    widget = book.page.locator(".svmforms-explorer")
    width, height = widget.evaluate("e => [e.scrollWidth, e.scrollHeight]")
    assert height <= room["height"], f"{height} pixels high, in {room['height']}"
    assert widget.bounding_box()["x"] + width <= room["x"] + room["width"]
    assert width <= widget.bounding_box()["width"] + 1, "it scrolls sideways"


def slider(book):
    return middle(book.page.locator(".svmforms-explorer .noUi-handle").first)


def the_snippet_in_the_docs_shows_the_widget(book):
    page = (ROOT / "docs/explorer.md").read_text(encoding="utf-8")
    book.show(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    for words in ("Certified", "primal objective", "dual objective", "margin width", "Drag"):
        expect(book.output).to_contain_text(words)
    assert book.board.locator("img").evaluate("e => e.naturalWidth") > 0
    assert_fits(book)


def a_hard_margin_is_explained(book):
    book.choose("formulation", "HardMargin")
    book.settle("failed")
    expect(book.verdict).to_contain_text("Choose CSVC in the formulation menu")
    assert_fits(book)


def settings_outlast_the_data(book):
    book.choose("formulation", "CSVC")
    book.choose("kernel", "Polynomial")
    book.settle()
    x, y = slider(book)
    book.hold((x, y), (x + 25, y))
    book.page.mouse.up()
    book.settle()
    before = book.value("repr(explorer.solution.formulation)")
    assert book.value("explorer.solution.formulation.C") > 1
    for toy in ("Mexican hat", "three classes"):
        book.choose("data", toy)
        book.settle()
        assert_fits(book)
    assert book.value("repr(explorer.solution.formulation.formulation)") == before


def a_busy_kernel_leaves_nothing_certified(book):
    # Holding the interpreter's lock keeps every thread of the kernel from answering.
    book.page.evaluate("""() => { jupyterapp.shell.currentWidget.sessionContext.session.kernel
        .requestExecute({ code: "sum(range(2 * 10**8))", silent: true }) }""")
    book.choose("kernel", "RBF")
    assert "Not solved yet" in book.verdict.inner_text()
    book.settle()


def each_gesture_edits_the_points(book):
    mouse, keyboard = book.page.mouse, book.page.keyboard
    book.show(SQUARE)
    expect(book.board).to_contain_text("margin width = 4")
    assert np.allclose(book.mark(2), book.pixel(4, 0), atol=1)

    book.choose("new points", "class b")
    mouse.click(*book.pixel(3, 2))
    book.settle()
    assert np.allclose(book.value("explorer.X[4]"), [3, 2], atol=0.03)
    assert book.value("explorer.y[4]") == "b"

    book.hold(book.mark(4), book.pixel(2, 2))
    book.settle()  # it is solved before the button is let go
    assert np.isclose(book.value("explorer.solution.margin_width"), 2, atol=0.03)
    mouse.up()
    book.settle()

    mouse.click(*book.mark(4))
    book.settle()
    assert book.value("explorer.y[4]") == "<i>$a$"

    mouse.click(*book.mark(0), button="right")
    book.settle()
    expect(book.page.locator(".lm-Menu")).to_have_count(0)
    keyboard.down("Shift")
    mouse.click(*book.mark(3))
    keyboard.up("Shift")
    book.settle()
    assert book.value("explorer.X") == [[0, 4], [4, 0], [4, 4]]
    assert book.value("X") == [[0, 0], [0, 4], [4, 0], [4, 4]]

    book.hold(book.mark(1), book.pixel(7, 0))
    mouse.up()
    book.settle()
    assert np.allclose(book.value("explorer.X[1]"), [7, 0], atol=0.03)
    assert book.value("explorer.figure.axes[0].get_xlim()[1]") > 7


def a_drag_sets_a_regressions_y(book):
    book.show("(explorer := sf.plot.explore(*sf.datasets.mexican_hat(21)))")
    book.choose("kernel", "RBF")
    book.settle()
    book.hold(book.mark(3), book.pixel(-6.5, 0.8))
    book.page.mouse.up()
    book.settle()
    assert np.allclose(book.value("[explorer.X[3, 0], explorer.y[3]]"), [-6.5, 0.8], atol=0.07)


def a_click_sets_y_over_two_features(book):
    book.show("(explorer := sf.plot.explore(*sf.datasets.mexican_hat_2d(49)))")
    book.choose("kernel", "RBF")
    book.settle()
    book.page.get_by_label("new y").fill("0.75")
    book.page.mouse.click(*book.mark(8))
    book.settle()
    assert book.value("explorer.y[8]") == 0.75


def a_held_slider_withdraws_the_verdict(book):
    book.show("(explorer := sf.plot.explore(*sf.datasets.overlapping(600)))")
    x, y = slider(book)
    book.hold((x, y), (x - 40, y))
    assert book.value("explorer.solution.formulation.C") == 1
    assert "Not solved yet" in book.verdict.inner_text()
    book.page.mouse.up()
    expect(book.verdict).to_contain_text("Certified")
    assert book.value("explorer.solution.formulation.C") < 1


def the_stop_button_stops_the_explorer(book):
    book.show(ENDLESS)
    book.choose("formulation", "Endless")
    time.sleep(1)
    assert "Not solved yet" in book.verdict.inner_text()
    book.stop()
    expect(book.verdict).to_contain_text("Stopped", timeout=5000)
    assert book.value("explorer.solution") is None
    book.choose("formulation", "CSVC")
    book.settle()


def the_stop_button_stops_a_long_solve(book):
    book.run(LONG_SOLVE)
    expect(book.output).to_contain_text("started")
    time.sleep(5)
    book.stop()
    pressed = time.monotonic()
    expect(book.output).to_contain_text("SolveInterrupted", timeout=5000)
    print(f"  SolveInterrupted was on the screen after {time.monotonic() - pressed:.1f} s")


CHECKS = [
    the_snippet_in_the_docs_shows_the_widget,
    a_hard_margin_is_explained,
    settings_outlast_the_data,
    a_busy_kernel_leaves_nothing_certified,
    each_gesture_edits_the_points,
    a_drag_sets_a_regressions_y,
    a_click_sets_y_over_two_features,
    a_held_slider_withdraws_the_verdict,
    the_stop_button_stops_a_long_solve,
    the_stop_button_stops_the_explorer,
]
