"""Worked solutions, against problems that were solved on paper."""

import re
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import svmforms as sf
from svmforms import zoo
from svmforms.teaching import exercise, worked

PAPER = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
TUBE = [0, 1, 2, 4], [0, 2, 2, 1]


def lines(sheet):
    return [" ".join(line.split()) for line in str(sheet).splitlines()]


def test_every_step_has_its_numbers():
    expected = [
        "x₁ 0 8 4 6",
        "maximise α₀ + α₁ + α₂ + α₃ − 1/2·(8α₁² + 4α₂² + 9α₃² − 8α₁α₂ − 12α₁α₃ + 12α₂α₃)",
        "subject to −α₀ − α₁ + α₂ + α₃ = 0",
        "at the floor α₃ = 0",
        "row 0 b = −1",
        "row 1 −8α₁ + 4α₂ + b = −1",
        "row 2 −4α₁ + 4α₂ + b = 1",
        "α₀ = 1/2, α₁ = 1/2, α₂ = 1",
        "w = −1/2·(0, 0) − 1/2·(2, 2) + (2, 0) = (1, −1)",
        "The margin's width is 2/‖w‖ ≈ 1.414.",
        "α₃ = 0 needs y₃f(x₃) ≥ 1 and has 2",
        "no gap both objectives are 1",
    ]
    found = lines(worked(sf.HardMargin(), *PAPER))
    assert [line for line in expected if line not in found] == []


def test_what_is_not_unique_is_said():
    assert "These are the simplest" in str(worked(sf.EpsilonSVR(10, 0.5), [0, 1, 2], [0, 2, 2]))
    assert "for any −1 ≤ b ≤ 2/3" in str(worked(sf.CSVC(1 / 3), [0, 1], [-1, 1]))
    assert not re.search("simplest|for any", str(worked(sf.HardMargin(), *PAPER)))


def test_an_irrational_answer_is_in_decimals():
    found = lines(worked(sf.HardMargin(kernel=sf.RBF(1)), [0, 1], [-1, 1]))
    assert "α₀ = 1.582, α₁ = 1.582" in found and "b = 0" in found  # 1/(1 − 1/e)


def python(formula):
    """A printed formula as an expression, in which α₀* is s0 and α₀ is a0."""
    text = formula.translate(str.maketrans("₀₁₂₃₄₅₆₇₈₉−·ρ", "0123456789-*r"))
    text = re.sub(r"α(\d+)", r"a\1", re.sub(r"α(\d+)\*", r"s\1", text))
    return re.sub(r"(?<=\d) ?(?=[asrb])", "*", text)


SMALL = [sf.CSVC(0.5), sf.NuSVC(0.4), sf.HingeSVC(2), sf.PenalizedSVC("squared_hinge")]
SMALL += [sf.CSVC(intercept=False), sf.CSVC(2, kernel=sf.Polynomial(2)), sf.EpsilonSVR(2, 0.5)]
SMALL += [sf.PenalizedSVR(sf.losses.Huber(1)), sf.CSVC(3, kernel=sf.RBF(0.2)), zoo.NuSVR()]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(SMALL), st.integers(0, 10**6))
def test_the_printed_equations_and_checks_hold_at_the_printed_solution(form, seed):
    rng, y = np.random.default_rng(seed), np.array([-1, -1, -1, 1, 1, 1])
    X = rng.integers(-2, 2, (6, 2)) + 2 * y[:, None]
    sheet = worked(form, X, rng.integers(-3, 4, 6) if form.task == "regression" else y)
    steps = {part[0]: part for part in re.sub(r"\n {5,}", " ", str(sheet)).split("\n\n")}
    values = re.findall(r"(\w+) = ([-\d/.e]+)", python(steps["5"].partition("\n")[2]))
    known = {name: float(Fraction(value)) for name, value in values}
    near = 2e-2 if "digits" in lines(sheet)[0] else 1e-9
    for line in steps["4"].splitlines()[1:]:
        left, right = python(re.split(r"  +", line.strip(), maxsplit=1)[1]).split("=")
        assert eval(left, known) == pytest.approx(eval(right), abs=near)
    checks = re.findall(r"([=≥≤]) (\S+) +and has +(\S+)", steps["7"])
    assert len(checks) >= 6
    for sign, limit, value in checks:
        excess = eval(python(value)) - eval(python(limit))
        assert {"=": abs(excess), "≥": -excess, "≤": excess}[sign] <= near


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    X, y = sf.datasets.overlapping(20)
    table = pd.DataFrame(PAPER[0], columns=["50%", "a_b"]), ["#否", "#否", "$&", "$&"]
    sheets = [worked(form, *(TUBE if form.task == "regression" else table)) for form in SMALL]
    sheets += [worked(sf.CSVC(), X, y), worked(sf.EpsilonSVR(), X.round(1), y, np.arange(20) % 3)]
    sheets += [worked(sf.CSVC(kernel=sf.Precomputed()), np.eye(3), [0, 1, 1]), exercise(sf.CSVC())]
    body = "\\clearpage\n".join(sheet.latex() for sheet in sheets)
    source = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "key.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "key.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout


@pytest.mark.parametrize(
    ("form", "data", "message"),
    [
        (sf.CSVC(), sf.datasets.overlapping(22), "at most 20 points"),
        (sf.SparseSVC(), PAPER, "quadratic dual over a box"),
        (sf.PenalizedSVC("deviance"), PAPER, "quadratic dual over a box"),
    ],
)
def test_what_cannot_be_worked_on_paper_is_refused(form, data, message):
    with pytest.raises(ValueError, match=message):
        worked(form, *data)
