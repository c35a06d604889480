"""Three jobs that a new user brings, from start to finish, with the wrong turns on the way."""

from dataclasses import dataclass
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import svmforms as sf
from svmforms.estimators import SVMClassifier


def test_a_lecture_on_the_heart_data(data_folder):
    heart = pd.read_csv(data_folder / "Heart.csv", index_col=0)
    form, X, y = sf.CSVC(), heart.drop(columns="AHD"), heart["AHD"]
    with pytest.raises(ValueError, match=r"frame.drop\(columns='AHD'\)"):
        form.solve(heart, "AHD")
    with pytest.raises(ValueError, match=r"'ChestPain', 'Thal'.*get_dummies"):
        form.solve(X, y)
    with pytest.raises(ValueError, match=r"\(index 167, 193, 288, 303\) \(column 'Ca'\)"):
        form.solve(pd.get_dummies(X), y)
    table = pd.get_dummies(X.dropna())
    with pytest.raises(ValueError, match=r"y.loc\[X.index\]"):
        form.solve(table, y)
    y = y.loc[table.index]
    with pytest.raises(sf.NotSeparableError, match=r"^[^\n]* and 12 more\) in this error"):
        sf.HardMargin().solve(table, y)
    with pytest.raises(ValueError, match="use a classifier"):
        sf.EpsilonSVR().solve(table, y)

    solution = form.solve(table, y)
    assert solution.to_frame().index.equals(table.index)
    patients = pd.get_dummies(X.head(2))
    with pytest.raises(ValueError, match="reindex the columns with fill_value=0"):
        solution.predict(patients)
    patients = patients.reindex(columns=table.columns, fill_value=0)
    assert solution.predict(patients).tolist() == ["No", "Yes"]

    scaled = (table - table.mean()) / table.std()
    peer = SVC(kernel="linear", tol=1e-9).fit(scaled, y)
    assert form.solve(scaled, y).w == pytest.approx(peer.coef_[0], abs=1e-4)


@pytest.mark.parametrize(
    "data",
    [
        lambda column: (column([1, np.nan, 3]).to_frame(), [1, 2, 3]),
        lambda column: (column([1, "two", 3]).to_frame(), [1, 2, 3]),
        lambda column: ([1, 2, 3], column([1, np.inf, 3])),
        lambda column: ([1, 2, 3], [1, 2, 3], column([1, -1, 1])),
    ],
)
def test_a_bad_row_is_named_by_its_index_too(data):
    with pytest.raises(ValueError, match=r"rows? 1 \(index Bo\)"):
        sf.EpsilonSVR().solve(*data(lambda values: pd.Series(values, ["Al", "Bo", "Cy"])))


# On paper: w = (1, −1), b = −1 and α = (½, ½, 1, 0).
HOMEWORK = [[0, 0], [2, 2], [2, 0], [3, 0]], ["no", "no", "yes", "yes"]


def test_homework_that_is_right():
    alpha = [Fraction(1, 2), Fraction(1, 2), 1, 0]
    report = sf.HardMargin().check(*HOMEWORK, w=[1, -1], b=-1, alpha=alpha)
    assert report.ok and not report.notes
    assert list(sf.HardMargin().solve(*HOMEWORK).exact().alpha) == alpha


@pytest.mark.parametrize("form", [sf.HardMargin(), sf.CSVC(10)], ids=repr)
@pytest.mark.parametrize(
    ("answer", "hint"),
    [
        ({"w": [1, -1], "b": 1}, "−b for b"),
        ({"w": [-1, 1], "b": 1}, "y = +1 is the class yes"),
        ({"w": [2, -2], "b": -2}, "the factor 0.5"),
        ({"w": [0.707, -0.707], "b": -0.707}, "the factor 1.414"),
        ({"alpha": [-0.5, -0.5, 1, 0]}, "|α| for α"),
        ({"w": [1, -1], "b": -1, "alpha": [1, 1, 2, 0]}, "lost the ½"),
        ({"w": [1.001, -1], "b": -1}, "rounded"),
    ],
)
def test_homework_with_a_usual_slip(form, answer, hint):
    report = form.check(*HOMEWORK, **answer)
    assert not report.ok
    assert hint in str(report)


def test_homework_that_overlooks_a_point_gets_the_point_and_no_excuse():
    report = sf.HardMargin().check(*HOMEWORK, w=[1, 0], b=-1, alpha=[0.5, 0, 0.5, 0])
    assert report.primal_feasibility.worst.tolist() == [1]
    assert (
        report.notes[0] == "b is right; w and α are not: row 1 has y·f = −1, and needs at least 1."
    )
    assert "It is the answer to" not in str(report)  # y missing from K would give it too, by chance


def test_a_zero_gap_beside_a_failure_is_explained():
    assert "rescaled" in str(sf.HardMargin().check(*HOMEWORK, w=[2, -2], b=-2))


@dataclass(frozen=True)
class EvenMargins(sf.Classification):
    """C-SVC with a price on the variance of the margins."""

    C: float = 1.0
    price: float = 1.0

    def state_primal(self, data, f):
        spread = cp.square(f.margins - cp.Variable(name="centre"))
        costs = self.C * cp.pos(1 - f.margins) + self.price * spread
        return sf.Program(cp.Minimize(f.norm2 / 2 + data.weights @ costs))


def test_a_new_formulation_cross_validated_against_c_svc():
    X, y = sf.datasets.moons(45, noise=0.4)
    kernel = sf.RBF(1.0)
    table = sf.tune(EvenMargins(kernel=kernel), X, y, {"price": [0, 5]}, cv=3).table
    plain = cross_val_score(SVMClassifier(sf.CSVC(kernel=kernel)), X, y, cv=3)
    assert table["mean_score"][0] == pytest.approx(plain.mean())
    assert plain == pytest.approx(cross_val_score(SVC(gamma=1.0), X, y, cv=3))
    assert table["support"][0] < table["support"][1] == 30
