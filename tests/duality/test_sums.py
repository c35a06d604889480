"""The slides' notation says what the matrix notation says."""

import numpy as np
import pytest

import svmforms as sf
from svmforms.lagrangian.notation import name
from svmforms.lagrangian.tracing import parameter_names
from tests.duality.printed import evaluate, sides
from tests.duality.support import ENTRIES, WEIGHTS, X, lines, y

RBF = sf.RBF(0.5)


def test_c_svc_reads_like_the_slide():
    derivation = sf.derive_dual(sf.CSVC(kernel=RBF), X, y, notation="sums")
    assert lines(derivation.dual) == [
        "maximise Σᵢ αᵢ − ½ Σᵢ Σⱼ αᵢαⱼyᵢyⱼK(xᵢ, xⱼ)",
        "over α",
        "subject to Σᵢ αᵢyᵢ = 0",
        "0 ≤ αᵢ ≤ C",
    ]
    assert "subject to yᵢ(wᵀφ(xᵢ) + b) ≥ 1 − zᵢ (α)" in lines(derivation)
    slide = r"\sum_{i} \sum_{j} \alpha_{i} \alpha_{j} y_{i} y_{j} K(x_{i},\; x_{j})"
    assert slide in derivation.latex() and slide in sf.CSVC(kernel=RBF).latex(notation="sums")
    assert slide not in derivation.latex("matrices")


def test_a_term_with_no_formula_for_one_entry_keeps_its_matrices():
    form, X, y, extra, _ = ENTRIES["zoo.RankSVM"]
    objective, *_, box = lines(sf.derive_dual(form, X, y, notation="sums", **extra).dual)
    assert objective.startswith("maximise Σₖ αₖ − ½(I[above]ᵀα − I[below]ᵀα)ᵀXXᵀ")
    assert box == "0 ≤ αₖ ≤ C"


def test_an_unknown_notation_is_refused():
    for call in (sf.CSVC().latex, lambda **option: sf.derive_dual(sf.CSVC(), X, y, **option)):
        with pytest.raises(ValueError, match="'matrices' or 'sums'"):
            call(notation="slides")


def symbols(form, data, derivation, rng):
    """A value for each symbol. The kernels and the unknowns are made up."""
    values = {"X": data.X, "x": data.X, "y": data.y, "s": data.weights, "N": data.N}
    owners = [form, getattr(form, "loss", None)]
    for key in parameter_names(form):
        values[name(key).text] = next(getattr(o, key) for o in owners if hasattr(o, key))
    lagrangian = derivation._solvable().lagrangian
    for x in [*lagrangian.primal.unknowns, *lagrangian.multipliers.values()]:
        values[name(x.name).text] = rng.uniform(0.1, 0.4, x.shape)
    U = values["x′"] = values["U"] = data.extra.arrays.get("universum", data.X)
    for mark in ("", "₁"):
        size = len(values.get(f"w{mark}", []))
        A = rng.normal(size=(data.n, size))
        phi = values[f"φ{mark}()"] = lambda x, A=A: np.tanh(x @ A)
        values[f"K{mark}()"] = lambda a, b, phi=phi: phi(a) @ phi(b)
        values |= {
            f"φ{mark}": None,
            f"Φ{mark}": phi(data.X),
            f"K{mark}": phi(data.X) @ phi(data.X).T,
        }
    values["Φ_U"] = values["φ()"](U)
    values |= {"K_XU": values["Φ"] @ values["Φ_U"].T, "K_UU": values["Φ_U"] @ values["Φ_U"].T}
    if data.task == "multiclass":
        values["Y"] = np.eye(3)[data.y]
    return values


@pytest.mark.parametrize(
    ("key", "kernel"),
    [
        *((key, False) for key in ["BudgetSVC", "NuSVC", "SparseSVC", "huber", "GroupLasso"]),
        *((key, False) for key in ["ElasticNetSVC", "SVDD", "CrammerSinger", "Twin", "Prior"]),
        *((key, True) for key in ["CSVC", "deviance", "EpsilonSVR", "RobustSVC", "zoo.DWD", "LDM"]),
        *((key, True) for key in ["zoo.UniversumSVC", "zoo.MultipleKernelSVC", "PinballSVC"]),
    ],
)
def test_every_line_has_the_same_value_in_both_notations(key, kernel):
    entry = ENTRIES[key]
    form = entry.with_kernel() if kernel else entry.form
    given = (form, entry.X, entry.y, WEIGHTS)
    matrices, sums = (
        sf.derive_dual(*given, notation=n, **entry.extra) for n in ("matrices", "sums")
    )
    data = form.prepare(*given[1:], **entry.extra).data
    values = symbols(form, data, matrices, np.random.default_rng(0))
    pairs = [
        (first.text, second.text)
        for one, other in zip(matrices.sections[:-1], sums.sections[:-1], strict=True)
        for rows in zip(one.rows, other.rows, strict=True)
        for first, second in zip(*rows, strict=True)
        if first != second
    ]
    assert len(pairs) > 10
    for pair in pairs:
        for first, second in zip(*map(sides, pair), strict=True):
            a, b = np.broadcast_arrays(evaluate(first, values), evaluate(second, values))
            assert a == pytest.approx(b, rel=1e-10, abs=1e-12), (first, second)
