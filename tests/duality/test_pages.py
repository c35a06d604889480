"""A page can be read by someone who hasn't seen the code, in a terminal and on paper."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import svmforms as sf
from svmforms import zoo
from svmforms.lagrangian import describe
from svmforms.lagrangian.breaking import tex_lines, text_lines
from svmforms.lagrangian.notation import name
from svmforms.lagrangian.pages import Page
from svmforms.lagrangian.tracing import parameter_names
from tests.duality.support import (
    ENTRIES,
    WEIGHTS,
    X,
    assert_dual_of,
    hinge,
    legend,
    lines,
    loss_form,
    y,
)

# What any reader of mathematics knows. Every other sign and letter has to be explained.
COMMON = r"""\frac \sqrt \sum \top \le \ge \ne \in \infty \partial \log \exp \lvert \rvert \rVert
    \rangle \cdot \Bigl \Bigr \quad \Rightarrow \, \; \_"""
SYMBOL = re.compile(
    r"\\mathbf\{1\}|_\+|(?:\\mathrm\{\w+\}|\\[A-Za-z]+|\\.|[A-Za-z])'*"
    r"(?:_\{(?:\d+|\\mathrm\{\w+\}|[A-Z ]+)\})?(?:\^\{[*+-]\})?"
)


def symbols_in(tex):
    return set(SYMBOL.findall(re.sub(r"\\text\{[^}]*\}", " ", tex))) - set(COMMON.split())


@cache
def pages(key):
    """Between them they have both notations, a kernel and none, weights and none, data and none."""
    form, X, y, extra, _ = entry = ENTRIES[key]
    derivation = sf.derive_dual(entry.with_kernel(), X, y, WEIGHTS, **extra)
    in_sums = sf.derive_dual(form, X, y, notation="sums", **extra)
    found = [derivation, derivation.dual, in_sums, describe(form, None, "matrices")]
    return [Page(lambda _, laid=page.sections[:-1]: laid, "matrices") for page in found]


def test_the_catalogue_has_the_whole_zoo():
    forms = {type(entry.form) for entry in ENTRIES.values()}
    assert {getattr(zoo, key) for key in zoo.__all__} <= forms


@pytest.mark.parametrize("key", ENTRIES)
def test_every_symbol_is_defined_and_every_line_fits(key):
    form, X, y, extra, _ = ENTRIES[key]
    primal = form.primal(X, y, **extra)
    given = [*parameter_names(form), *primal.constraints, *primal.variables]
    own = [word for word in given if not re.fullmatch(r"[wb](_\w+)?|var\d+", word)]
    named = {symbol for word in own for symbol in symbols_in(name(word).tex)}
    for page in pages(key):
        *body, symbols = page.sections
        defined = {each for symbol, _ in symbols.rows for each in symbols_in(symbol.tex)}
        cells = [cell for s in (*body, symbols) for row in [(s.heading,), *s.rows] for cell in row]
        used = {each for cell in cells for each in symbols_in(cell.tex)}
        assert len(used) > 3 and not used - named - defined
        assert len(legend(page)) == len(symbols.rows)
        assert max(map(len, repr(page).splitlines())) <= 100


@pytest.mark.parametrize("key", ENTRIES)
def test_parameters_keep_their_names(key):
    form = ENTRIES[key].form
    for page in pages(key)[::3]:
        shown = " ".join(lines(page))
        assert all(name(word).text in shown for word in parameter_names(form))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_every_page_compiles_within_the_text_width(tmp_path):
    odd = r"<b>$5_% & #{\end}^~|λ"
    z = cp.Variable(16, name=odd, nonneg=True)
    named = sf.derive_dual(loss_form(lambda p, d, f: cp.sum(cp.maximum(z, 1 - f.margins))), X, y)
    sources = [named.latex(), *(page.latex() for key in ENTRIES for page in pages(key))]
    # As the manual says, a long one can be let run over several pages.
    outer = re.sub(r"^\\begin\{aligned\}|\\end\{aligned\}$", "", pages("NonCrossing")[0].latex())
    (tmp_path / "all.tex").write_text(
        "\\documentclass{article}\\usepackage{amsmath}\\begin{document}\n"
        f"\\allowdisplaybreaks\\begin{{align*}}{outer}\\end{{align*}}\\typeout{{SINGLES}}\n"
        + "".join(f"\\[\n{source}\n\\]\n\n" for source in sources)
        + "\\end{document}\n",
        encoding="utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    assert r"Overfull \hbox" not in run.stdout
    assert "Overfull" not in run.stdout.split("SINGLES")[0]


def test_breaking_a_line_loses_nothing():
    for section in pages("NonCrossing")[2].sections:
        for cell in (cell for row in section.rows for cell in row):
            assert " ".join(text_lines(cell.text, 30)).split() == cell.text.split()
            broken = tex_lines(cell.tex, 120)
            assert all(line.count("{") == line.count("}") for line in broken)
            signs = [re.sub(r"\\text|[{} ]", "", tex) for tex in ("".join(broken), cell.tex)]
            assert signs[0] == signs[1]
    assert text_lines("aaaa + (bb + cc) − dddd + ee", 20) == ["aaaa + (bb + cc)", "− dddd + ee"]


def test_computed_arrays_are_explained():
    def page(key):
        form, X, y, extra, _ = ENTRIES[key]
        return sf.derive_dual(form, X, y, **extra).dual

    assert lines(page("CrammerSinger"))[0].startswith("maximise ⟨1 − Y, α⟩")
    assert lines(page("SVDD"))[0] == "maximise ½·diag(XXᵀ)ᵀα − ½αᵀXXᵀα"
    assert legend(page("FairSVC"))["members"] == "[unique(group)[:, None] = group]"
    assert "contrast" in legend(page("FairSVC"))
    assert lines(page("zoo.RankSVM"))[-1] == "0 ≤ α ≤ C·1"
    assert legend(page("zoo.RankSVM"))["below"] == "the row numbers in column 2 of pairs"
    assert "rows and N columns" in legend(page("Laplacian"))["incidence"]


@pytest.mark.parametrize("C", [1.0, 2.0])
def test_a_parameter_times_an_array_with_no_formula_keeps_its_name(C):
    def loss(p, data, f):
        cost = p.C * np.linspace(1, 2, 16)
        return cost @ hinge(f)

    page = assert_dual_of(loss_form(loss).with_params(C=C), X, y).dual
    assert lines(page)[-1] == "0 ≤ α ≤ Cc"
    assert legend(page)["c"] == "a vector of N numbers that the statement computes"


@dataclass(frozen=True)
class Smooth(sf.Classification):
    C: float = 1.0
    lam: float = 0.1

    def state_primal(self, data, f):
        W = data.extra.graph("W")
        i, j = W.nonzero()
        rough = W[i, j] @ cp.square(f.values[i] - f.values[j])
        loss = self.C * data.weights @ hinge(f)
        return sf.Program(cp.Minimize(f.norm2 + self.lam * rough + loss))


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
def test_a_graph_keeps_its_name(held):
    W = np.eye(16, k=1) + 2 * np.eye(16, k=-3)
    assert "W" in legend(assert_dual_of(Smooth(), X, y, np.arange(16) % 5, W=held(W)))
    assert "each two points" in legend(describe(Smooth(), None, "sums"))["W"]


def test_a_page_from_made_up_data_says_if_it_depends_on_them():
    assert "depend on the data" in repr(pages("GroupLasso")[-1])
    assert "depend on the data" not in repr(pages("SMM")[-1])
