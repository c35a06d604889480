"""Every Python block of the README and the docs runs, and every link between them resolves."""

import re
import sys
import types
from pathlib import Path

import pytest

import svmforms as sf

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    # Dataclasses and pickle look a class's module up by name.
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        padding = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback names the line
        exec(compile(padding + block[1], str(page), "exec"), vars(module))
    plt.close("all")


@each_page
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def public_names(module):
    own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    names = {name for name in getattr(module, "__all__", own) if not name.startswith("_")}
    return {name for name in names if not isinstance(getattr(module, name), types.ModuleType)}


@pytest.mark.parametrize(
    "part", ["", "losses", "datasets", "estimators", "zoo", "plot", "teaching"]
)
def test_the_api_page_has_every_public_name_and_no_other(part):
    top, *sections = (ROOT / "docs/api.md").read_text(encoding="utf-8").split("\n## svmforms.")
    text = next(s for s in sections if s.startswith(part)) if part else top
    tables = re.findall(r"^\| Name .*?(?=\n\n|\Z)", text, re.MULTILINE | re.DOTALL)
    cells = re.findall(r"^\| (`.*?) \|", "\n".join(tables), re.MULTILINE)
    documented = set(re.findall(r"(?:^|, )`(\w+)", ", ".join(cells)))
    assert documented == public_names(getattr(sf, part) if part else sf)


def test_the_api_page_has_every_option_of_solve():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in sf.Formulation.solve.__kwdefaults__ if f"`{name}`" not in text] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = [f"(docs/{page.name})" for page in ROOT.glob("docs/*.md")]
    assert [page for page in pages if page not in readme] == []
