"""Runs a notebook as a student would, who tries each exercise and then opens its solution."""

import json
import re
import sys
import types
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "notebooks"
SOLUTION = re.compile(r"<details>.*?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def cells(path):
    """Each cell's type, source and tags."""
    return [
        (cell["cell_type"], "".join(cell["source"]), cell["metadata"].get("tags", []))
        for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]
    ]


@cache
def run(number):
    """The notebook's variables. Each check must fail on its starter, and pass on its solution."""
    import matplotlib.pyplot as plt
    from IPython.core.interactiveshell import InteractiveShell

    (path,) = FOLDER.glob(f"{number:02}-*.ipynb")
    module, main = types.ModuleType("notebook"), sys.modules["__main__"]
    shell, check = InteractiveShell(user_module=module), None
    sys.modules["__main__"] = main

    def value(source):
        outcome = shell.run_cell(source)
        plt.close("all")
        outcome.raise_error()
        return outcome.result

    for kind, source, tags in cells(path):
        if kind == "code" and "check" in tags:
            assert check is None, "The exercise before this one has no solution."
            check = source
            assert not value(check), f"The starter passes already:\n{check}"
        elif kind == "code":
            value(source)
        elif check and (solution := SOLUTION.search(source)):
            value(solution[1])
            assert value(check), f"The solution fails:\n{check}"
            check = None
    assert check is None, "The last exercise has no solution."
    return module
