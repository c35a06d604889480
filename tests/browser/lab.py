"""A JupyterLab of our own on localhost, and a notebook in it that Chromium drives."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from ast import literal_eval
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
WINDOW = {"width": 1366, "height": 650}
PATIENCE = 90  # seconds, which a first solve may need to compile

expect.set_options(timeout=1000 * PATIENCE)


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return found


@contextmanager
def server(folder):
    """The address of a new JupyterLab, whose settings and files are all in ``folder``."""
    token, log = secrets.token_hex(), folder / "server.log"
    places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    own = {name: str(folder / name) for name in places}
    own |= {"JUPYTER_TOKEN": token, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
    command += ["--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with log.open("w") as out:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | own, stderr=out)

    def started():
        assert process.poll() is None, log.read_text()
        return "is running at" in log.read_text() and list(folder.glob("*/jpserver-*.json"))

    try:
        port = json.loads(until(started, "JupyterLab")[0].read_text())["port"]
        yield f"http://127.0.0.1:{port}", token
    finally:
        process.terminate()
        process.wait()


@contextmanager
def notebook(folder):
    """An empty notebook, open in a window that can reach nothing but its server."""
    chromium = shutil.which("chromium") or sys.exit("Install Chromium: it is not on the PATH.")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [nbformat.v4.new_code_cell()]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "test.ipynb")
    with server(folder) as (address, token), sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        page = browser.new_page(viewport=WINDOW)
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(f"{address}/lab/tree/test.ipynb?token={token}")
        page.get_by_text("| Idle").wait_for()
        page.get_by_role("button", name="No", exact=True).click()  # to the offer of news
        yield Notebook(page)
        browser.close()


class Notebook:
    """One cell, its output, and a way to ask the kernel without touching either."""

    def __init__(self, page):
        self.page = page
        self.output = page.locator(".jp-Cell-outputArea").first
        self.board = page.locator(".svmforms-board")
        self.verdict = self.board.locator(".verdict")

    def run(self, code):
        """Paste the code in the cell and run it."""
        self.page.locator(".jp-Cell .cm-content").first.fill(code)
        self.page.keyboard.press("Control+Enter")

    def show(self, code):
        """Run code that shows an explorer, and scroll to that."""
        self.page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
        expect(self.board).to_have_count(0)
        self.run(code)
        self.settle()
        self.page.locator(".svmforms-explorer").evaluate("e => e.scrollIntoView({block: 'center'})")

    def settle(self, state="solved"):
        expect(self.board).to_have_attribute("data-state", state)

    def value(self, expression):
        """An expression's value in the kernel, by way of JSON."""
        ask = """async (asked) => {
            const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
            const request = { code: "", silent: true, user_expressions: { asked } };
            return (await kernel.requestExecute(request).done).content.user_expressions.asked;
        }"""
        dumped = f"__import__('json').dumps({expression}, default=lambda array: array.tolist())"
        reply = self.page.evaluate(ask, dumped)
        assert reply["status"] == "ok", reply
        return json.loads(literal_eval(reply["data"]["text/plain"]))

    def choose(self, menu, entry):
        self.page.get_by_label(menu, exact=True).select_option(label=entry)

    def stop(self):
        self.page.locator("[data-command='notebook:interrupt-kernel']").first.click()

    def mark(self, row):
        """The middle of a row's mark, in the window."""
        return middle(self.board.locator(".mark").nth(row))

    def pixel(self, x, y):
        """Where matplotlib has drawn a place of the data, in the window."""
        across, up = self.value(f"explorer.figure.axes[0].transData.transform(({x}, {y}))")
        width, height = self.value("explorer.figure.bbox.size")
        box = self.board.locator("img").bounding_box()
        return box["x"] + box["width"] * across / width, box["y"] + box["height"] * (
            1 - up / height
        )

    def hold(self, start, end):
        """Drag without letting go."""
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=6)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
