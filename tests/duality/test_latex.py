"""A formulation shows its primal and dual in a notebook, without data and in its own names."""

import re
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import svmforms as sf
from svmforms import zoo
from svmforms.lagrangian.notation import name
from tests.duality.support import WEIGHTS, X, loss_form, y

FORMS = [
    sf.HardMargin(),
    sf.CSVC(7.25, kernel=sf.Precomputed()),
    sf.BudgetSVC(7.25),
    sf.NuSVC(0.725),
    sf.HingeSVC(7.25),
    sf.SparseSVC(7.25),
    *map(sf.PenalizedSVC, ["hinge", "deviance", "square", "squared_hinge", "huberized"]),
    sf.EpsilonSVR(7.25, 7.25),
    sf.PenalizedSVR(sf.losses.EpsilonInsensitive(7.25)),
    sf.PenalizedSVR(sf.losses.Huber(7.25)),
    *(getattr(zoo, entry)() for entry in zoo.__all__),
]


def assert_well_formed(latex):
    bare = re.sub(r"\\[\\_$%&#{}]", "", latex)
    assert bare.count("$") == 2 and not set(bare) & set("%#\0")
    depth = np.cumsum([(c == "{") - (c == "}") for c in bare])
    assert depth.min() == 0 == depth[-1]
    assert not re.search(r"\\text\{[^}]*[_^\\&<>]", bare)


@pytest.mark.parametrize("form", FORMS, ids=repr)
def test_both_sides_in_symbols(form):
    latex = form._repr_latex_()
    assert_well_formed(latex)
    body = latex[latex.index(r"\text{Primal}") : latex.index(r"\text{Symbols}")]
    assert ("depend on the data" in body) == isinstance(form, zoo.OrdinalSVM)
    body = body.split("Parts of this")[0]
    assert r"\text{Dual" in body
    assert not re.search(r"\d\.\d(?!ex)|23|plain number", body)


def test_c_svc_reads_like_the_slide():
    latex = sf.CSVC(kernel=sf.RBF(0.5))._repr_latex_()
    for part in [
        r"\frac{1}{2} \lVert w \rVert^2 + C \mathbf{1}^{\top} z",
        r"y \circ (\Phi w + b \mathbf{1}) \ge \mathbf{1} - z",
        r"(y \circ \alpha)^{\top} K (y \circ \alpha)",
        r"0 \le \alpha \le C \mathbf{1}",
    ]:
        assert part in latex


def test_a_class_attribute_is_a_parameter_too():
    class Plain(sf.Classification):
        tau = 0.725

        def state_primal(self, data, f):
            return sf.Program(cp.Minimize(self.tau * f.norm2), alpha=f.margins >= 1)

    assert r"\frac{1}{4 \tau}" in Plain()._repr_latex_()


def test_the_dual_shown_is_the_one_that_was_written():
    class Doubled(sf.CSVC):
        def state_dual(self, data, gram):
            alpha = cp.Variable(data.N, name="alpha")
            return sf.Program(cp.Maximize(cp.sum(alpha)), z=alpha <= 2 * self.C)

    assert r"\alpha \le 2 C \mathbf{1}" in Doubled()._repr_latex_()


@pytest.mark.parametrize(
    ("identifier", "text", "tex"),
    [
        ("lam", "λ", r"\lambda"),
        ("alpha_star", "α*", r"\alpha^{*}"),
        ("lambda_", "λ", r"\lambda"),
        ("mu2_plus", "μ₂⁺", r"\mu_{2}^{+}"),
        ("C_pos", "C_pos", r"C_{\mathrm{pos}}"),
        ("cost", "cost", r"\mathrm{cost}"),
        ("max_cost", "max_cost", r"\text{max}\_\text{cost}"),
    ],
)
def test_names(identifier, text, tex):
    assert (name(identifier).text, name(identifier).tex) == (text, tex)


def test_names_stay_text():
    hostile = r"<b>$5_% & #{\end}^~"

    @dataclass(frozen=True)
    class My_Form(sf.Classification):
        max_cost: float = 2.0
        label: str = hostile

        def state_primal(self, data, f):
            z = cp.Variable(data.N, name=hostile, nonneg=True)
            objective = cp.Minimize(f.norm2 + self.max_cost * cp.sum(z))
            return sf.Program(objective, **{hostile + "!": f.margins >= 1 - z})

    derivation = sf.derive_dual(My_Form(), [[0], [1]], [0, 1])
    assert hostile in repr(derivation)
    for latex in (My_Form()._repr_latex_(), derivation._repr_latex_()):
        assert_well_formed(latex)
        assert r"\end}" not in latex and "<b>" not in latex
        assert r"\text{max}\_\text{cost}" in latex


def test_a_statement_that_needs_its_own_data_falls_back_to_the_repr():
    class Particular(sf.Classification):
        def state_primal(self, data, f):
            return sf.Program(cp.Minimize(cp.abs(f.w[data.columns.index("age")])))

    assert Particular()._repr_latex_() is None
    with pytest.raises(ValueError, match=r"can't be stated on made-up data.*form.latex\(X, y\)"):
        Particular().latex()
    frame = pd.DataFrame({"size": [0.0, 1.0], "age": [1.0, 0.0]})
    assert r"\lvert w[1] \rvert" in Particular().latex(frame, [0, 1])


def test_latex_is_what_a_notebook_shows():
    form = zoo.RobustSVC()
    assert form._repr_latex_() == rf"$\displaystyle {form.latex()}$"


def test_latex_takes_weights_and_extra_arrays_with_the_data():
    assert r"\le C s" in sf.CSVC().latex(X, y, WEIGHTS)
    assert "universum" in zoo.UniversumSVC().latex(X, y, universum=X[:3])
    with pytest.raises(TypeError, match="together with X"):
        zoo.UniversumSVC().latex(universum=X[:3])


def test_a_number_times_the_ones_is_not_a_longer_number():
    latex = sf.PenalizedSVC("huberized").latex() + zoo.DWD().latex()
    assert r"4 \cdot \mathbf{1}" in latex and r"2 \cdot \mathbf{1}^{\top}" in latex
    assert not re.search(r"\d\}* *\\mathbf\{1\}", latex)


def test_a_statement_outside_the_class_shows_its_primal():
    latex = loss_form(lambda p, d, f: cp.quad_over_lin(f.w, f.b)).latex()
    assert "Primal" in latex and "No dual is stated" in latex
