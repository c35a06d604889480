"""``form.check`` as a marker: rounded answers, its remarks, and the slips that it names."""

from dataclasses import dataclass
from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC, SVR

import svmforms as sf
from svmforms import zoo
from tests.solving import students
from tests.support import FORMS, each

HARD = sf.HardMargin()
# On paper: w = (2/3, 2/3), b = −1 and α = (4/9, 2/9, 2/9).
THIRDS = [[0, 0], [3, 0], [0, 3]], [-1, 1, 1]
# Every point is on the margin, and α = (t, ½ − t, t, ½ − t) is optimal for any t from 0 to ½.
SQUARE = [[0, 0], [0, 1], [2, 0], [2, 1]], [-1, -1, 1, 1]


@dataclass(frozen=True)
class Capped(sf.Classification):
    """C-SVC with a constraint that never binds, but keeps its dual from being a box."""

    C: float = 1.0

    def state_primal(self, data, f):
        z = cp.Variable(data.N, name="z")
        objective = cp.Minimize(f.norm2 / 2 + self.C * data.weights @ z)
        return sf.Program(objective, alpha=f.margins >= 1 - z, beta=z >= 0, mu=f.w <= 9)


SOFT = pytest.mark.parametrize("soft", [sf.CSVC, Capped])


def test_a_rounded_answer_passes_and_its_neighbours_fail():
    right = {"w": [0.67, 0.67], "b": -1, "alpha": [0.44, 0.22, 0.22]}
    report = HARD.check(*THIRDS, **right, decimals=2)
    assert report.ok and not report.failed and str(report).startswith("Right to 2 decimals")
    for name, value in [("w", [0.67, 0.66]), ("b", -1.01), ("alpha", [0.45, 0.22, 0.22])]:
        report = HARD.check(*THIRDS, **right | {name: value}, decimals=2)
        assert not report.ok and report.wrong == (name,)
        assert str(report).startswith("Not right to 2 decimals")


@pytest.mark.parametrize(
    ("w", "decimals", "ok"),
    [(2 / 3, 2, True), (0.667, 2, True), (0.664, 2, False), (1, 0, True), (0.66666668, 8, False)],
)
def test_both_are_rounded(w, decimals, ok):
    assert HARD.check(*THIRDS, w=[w, w], decimals=decimals).ok == ok


@pytest.mark.parametrize(
    ("alpha", "ok"), [(0.11, False), (0.12, True), (0.13, True), (0.14, False)]
)
def test_a_half_may_round_either_way(alpha, ok):
    assert HARD.check([0, 4], [-1, 1], alpha=[alpha, alpha], decimals=2).ok == ok  # α = 1/8


@SOFT
def test_any_optimal_alpha_may_be_rounded(soft):
    def ok(*alpha):
        return soft(0.4).check(*SQUARE, w=[1, 0], b=-1, alpha=alpha, decimals=2).ok

    assert ok(0.33, 0.17, 0.33, 0.17) and ok(0.1, 0.4, 0.1, 0.4)
    assert not ok(0.33, 0.17, 0.17, 0.33)  # each entry alone is that of an optimum
    assert not ok(0.09, 0.41, 0.09, 0.41)


@SOFT
@pytest.mark.parametrize(("b", "ok"), [(-1.01, False), (-1, True), (0.67, True), (0.68, False)])
def test_any_optimal_b_may_be_rounded(soft, b, ok):
    # Both α are at the cap, so w = 1/3, and b lies from −1 to 2/3.
    assert soft(1 / 3).check([0, 1], [-1, 1], w=0.33, b=b, decimals=2).ok == ok


def test_any_optimal_w_of_a_linear_program_may_be_rounded():
    twice = [[10, 10], [12, 12]], [-1, 1]  # any w ≥ 0 with the sum 1 is optimal
    assert sf.SparseSVC(0.01).check(*twice, w=[0.33, 0.67], b=-11, decimals=2).ok
    assert not sf.SparseSVC(0.01).check(*twice, w=[0.33, 0.69], b=-11, decimals=2).ok
    assert not sf.SparseSVC(0.01).check(*twice, w=[-0.1, 1.1], b=-11, decimals=2).ok


@each([*FORMS, sf.CSVC(intercept=False), sf.CSVC(kernel=sf.RBF(1)), zoo.FairSVC()])
def test_every_kind_of_formulation_is_marked(form):
    X, y = sf.datasets.separable(24)
    y = X[:, 0] + y if form.task == "regression" else y
    extra = {"group": np.arange(24) % 2} if isinstance(form, zoo.FairSVC) else {}
    data = X, y, np.r_[0, np.ones(23)]
    best = form.solve(*data, **extra)
    parts = {name: best.multipliers[name] for name in best.multipliers if name.startswith("alpha")}
    parts |= {"b": best.b} | ({"w": best.w} if form.kernel.explicit else {})
    rounded = {name: np.round(value, 3) for name, value in parts.items()}
    assert form.check(*data, **rounded, **extra, decimals=3).ok
    for name in parts.keys() - {"b"}:
        wrong = rounded | {name: rounded[name] + 0.002 * np.eye(len(rounded[name]))[-1]}
        assert name in form.check(*data, **wrong, **extra, decimals=3).wrong
    assert not form.check(
        *data, **rounded | {"alpha": np.r_[1, rounded["alpha"][1:]]}, **extra, decimals=3
    )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 3))
def test_another_solvers_optimum_passes_when_rounded(seed, decimals):
    X, y, C = students.problem(seed)
    found = students.answer(X, y, min(C, 3))
    rounded = {name: np.round(value, decimals) for name, value in found.items()}
    assert sf.CSVC(min(C, 3)).check(X, y, **rounded, decimals=decimals).ok
    rounded["w"] = rounded["w"] + [0, 2 * 10.0**-decimals]
    assert not sf.CSVC(min(C, 3)).check(X, y, **rounded, decimals=decimals).ok


@pytest.mark.parametrize(
    "w", [["2/3", "2 / 3"], "(2/3, 2/3)", [2 / 3, "2/3"], pd.Series(["2/3", "2/3"], dtype="string")]
)
def test_fractions_as_text(w):
    assert HARD.check(*THIRDS, w=w, b="−1", alpha=["4/9", "2/9", "2/9"]).ok


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"b": "1 1/2"}, "b has the text '1 1/2'"),
        ({"b": "1/0"}, "b has the text"),
        ({"decimals": 0.01}, "decimals must be a whole number"),
        ({"decimals": 12}, "from 0 to 8"),
    ],
)
def test_bad_input(more, message):
    with pytest.raises(ValueError, match=message):
        HARD.check(*THIRDS, w=[1, 1], **more)


LINE, TUBE = ([0, 2, 3], [-1, 1, 1]), ([0, 1, 2], [0, 2, 2])


@pytest.mark.parametrize(
    ("form", "data", "answer", "remark"),
    [
        (
            HARD,
            LINE,
            {"w": 1, "b": -2},
            "w is right; b is not: row 1 has y·f = 0, and needs at least 1.",
        ),
        (HARD, LINE, {"alpha": [1, 0.5, 0]}, "α is not right: Σ α y is −0.5, and must be 0."),
        (
            HARD,
            LINE,
            {"alpha": [0.5, 1, -0.5]},
            "α is not right: row 2 has α = −0.5, which is below 0.",
        ),
        (
            sf.CSVC(0.25),
            LINE,
            {"alpha": [0.5, 0.5, 0]},
            "row 0 has α = 0.5, which is above its cap of 0.25.",
        ),
        (
            sf.CSVC(),
            LINE,
            {"w": 0.5, "b": -1},
            "b is right; w is not: the objective is 1.625, and it can be 0.5.",
        ),
        (
            HARD,
            LINE,
            {"w": 1, "b": -1, "alpha": [0.5, 0, 0.5]},
            "w and b are right; α is not: the multipliers give w = (1.5), and not (1).",
        ),
        (
            HARD,
            LINE,
            {"b": -1, "alpha": [0.4, 0.2, 0.2]},
            "b is right; α is not: row 2 has y·f = 2, and needs exactly 1, since its α is 0.2.",
        ),
        (
            sf.EpsilonSVR(10, 0.5),
            TUBE,
            {"w": 1, "b": 1},
            "w is right; b is not: row 0 has f − y = 1, and needs exactly 0.5.",
        ),
        (HARD, THIRDS, {"w": [0.67, 0.67], "b": -1}, "It is right when rounded to 2 decimals."),
    ],
)
def test_the_remark(form, data, answer, remark):
    report = form.check(*data, **answer)
    assert not report.ok and remark in report.notes[0]


def test_a_b_that_is_slightly_off_is_blamed_alone():
    data, alpha = ([0, 1, 2, 3], [-1, 1, -1, 1]), [5 / 9, 1, 1, 5 / 9]
    report = sf.CSVC(1).check(*data, w=[2 / 3], b=-0.98, alpha=alpha, tol=1e-2)
    assert report.wrong == ("b",) and "gap" not in " ".join(report.notes)


SLIPS = [(slip,) for slip in students.WORDS] + [
    pair for pair in combinations(students.WORDS, 2) if pair != ("half", "half in dual")
]


@pytest.mark.parametrize("slips", SLIPS, ids=" and ".join)
def test_a_slip_that_was_not_made_is_never_named(slips):
    for seed in SLIPS.index(slips), 100 + SLIPS.index(slips):
        X, y, C = students.problem(seed)
        if answer := students.answer(X, y, min(C, 3), slips):
            rounded = {name: np.round(value, 2) for name, value in answer.items()}
            report = sf.CSVC(min(C, 3)).check(X, y, **rounded, decimals=2)
            assert students.named(report) <= {students.WORDS[slip] for slip in slips}


POINTS = np.array([[0, 1], [1, 3], [3, 2], [4, 4], [2, 2], [5, 1]]), np.array([-1, -1, 1, 1, 1, -1])


@pytest.mark.parametrize(
    "slips",
    [*SLIPS[:5], ("half", "balance"), ("mean", "balance"), ("half", "sign of b")],
    ids=" and ".join,
)
def test_each_slip_is_named(slips):
    report = sf.CSVC(2).check(*POINTS, **students.answer(*POINTS, 2, slips))
    assert students.named(report) == {students.WORDS[slip] for slip in slips}


def test_a_forgotten_cap_is_named_alone_and_with_a_lost_half():
    assert students.named(sf.CSVC(0.25).check(*LINE, alpha=[0.5, 0.5, 0])) == {"forgotten"}
    report = sf.CSVC(0.25).check(*LINE, w=1, b=-1, alpha=[1, 1, 0])
    assert students.named(report) == {"forgotten", "½"}


def test_slips_in_regression_and_with_a_kernel():
    x, y = sf.datasets.mexican_hat(20, noise=0.1)
    pull, peer = np.zeros(20), SVR(C=5 / 20, gamma=1, tol=1e-3).fit(np.reshape(x, (-1, 1)), y)
    pull[peer.support_] = peer.dual_coef_[0]
    alphas = {"alpha_star": np.maximum(pull, 0), "alpha": np.maximum(-pull, 0)}
    assert students.named(sf.EpsilonSVR(5, kernel=sf.RBF(1)).check(x, y, **alphas)) == {"C/N"}


def test_a_solver_that_stopped_at_its_tolerance_is_told_just_that():
    X, y = sf.datasets.moons(80, noise=0.3)
    alpha, peer = np.zeros(80), SVC(C=3, gamma=1).fit(X, y)
    alpha[peer.support_] = np.abs(peer.dual_coef_[0])
    report = sf.CSVC(3, kernel=sf.RBF(1)).check(X, y, alpha=alpha, b=peer.intercept_)
    assert not report.ok
    assert "stops at its own tolerance" in report.notes[0] and len(report.notes) == 2
    assert "tolerance" not in str(sf.CSVC(4, kernel=sf.RBF(1)).check(X, y, alpha=alpha))


@each([sf.CSVC(), sf.CSVC(kernel=sf.RBF(1)), Capped()])
@pytest.mark.parametrize("decimals", [None, 2])
def test_the_answer_of_a_solver_that_diverged(form, decimals):
    assert not form.check(*THIRDS, alpha=[3e200, 1e200, 1e200], decimals=decimals).ok
