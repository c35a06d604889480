"""Formulations and solutions as values: immutable, picklable and readable."""

import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest

import svmforms as sf
from tests.support import FORMS, each, real_data


def arrays_of(solution):
    named = [*solution.variables.values(), *solution.multipliers.values()]
    plain = [solution.dual_coef, solution.slack, solution.fitted, solution.categories.margin]
    return [value for value in named + plain if np.ndim(value)]


@pytest.mark.parametrize("side", [None, "dual"])
@each([*FORMS, sf.CSVC(kernel=sf.RBF())])
def test_a_solution_pickles_and_stays_read_only(form, side):
    X, y = real_data(form.task, step=3)
    solution = form.solve(X, y, side=side)
    copy = pickle.loads(pickle.dumps(solution))
    assert (copy.formulation, hash(copy.formulation)) == (form, hash(form))
    assert (str(copy), str(copy.kkt())) == (str(solution), str(solution.kkt()))
    assert np.array_equal(copy.decision_function(X), solution.decision_function(X))
    assert not any(array.flags.writeable for array in arrays_of(solution) + arrays_of(copy))


def test_nothing_can_be_assigned():
    solution = sf.CSVC().solve(*sf.datasets.overlapping())
    with pytest.raises(FrozenInstanceError):
        solution.b = 0
    with pytest.raises(FrozenInstanceError):
        solution.formulation.C = 2
    with pytest.raises(TypeError):
        solution.variables["w"] = 0


def test_the_categories_by_hand():
    solution = sf.CSVC(1).solve([-3, -1, 1, 3, 0.5, 0.4], [0, 0, 1, 1, 0, 1], [1, 9, 9, 1, 1, 1])
    assert (*solution.w, solution.b, solution.margin_width) == pytest.approx((1, 0, 2))
    table = solution.to_frame()
    assert table.category.tolist() == ["inside", "margin", "margin", "inside", *["violating"] * 2]
    assert solution.categories.misclassified.tolist() == [4]
    assert solution.support.tolist() == [1, 2, 4, 5]
    assert table.slack.tolist() == pytest.approx([0, 0, 0, 0, 1.5, 0.6])


def test_a_margin_point_without_a_multiplier_is_degenerate():
    solution = sf.HardMargin().solve([[-1, 0], [1, 0], [1, 1]], [-1, 1, 1])
    assert solution.categories.margin.tolist() == [0, 1, 2]
    assert solution.categories.degenerate.tolist() == [2]


def test_the_tube_by_hand():
    solution = sf.EpsilonSVR(10, 0.5).solve([0, 1, 2, 3, 4], [0, 1, 9, 3, 4], [9, 1, 0.01, 1, 9])
    assert (*solution.w, solution.b, solution.margin_width) == pytest.approx((0.75, 0.5, 1))
    assert solution.categories.labels().tolist() == [
        "margin", "inside", "violating", "inside", "margin"
    ]  # fmt: skip
    assert (solution.alpha_star[2], solution.alpha[2]) == (0.1, 0)


def test_the_boundary_itself_predicts_the_second_class():
    assert sf.HardMargin().solve([-1, 1], ["no", "yes"]).predict([0]).tolist() == ["yes"]


def test_names_survive_and_stay_text():
    X, y = sf.datasets.overlapping(20)
    frame = pd.DataFrame(X, columns=["<b>cost", "$x_1$"], index=list("abcdefghijklmnopqrst"))
    solution = sf.CSVC().solve(frame, np.where(y > 0, ">50K", "<=50K"))
    assert solution.to_frame().index.equals(frame.index)
    for text in ("CSVC(C=1.0): certified optimal", "<b>cost", "<=50K is −1", "gap"):
        assert text in str(solution)
    assert "&lt;b&gt;cost" in solution._repr_html_()
    assert "<=50K" not in solution._repr_html_()
    assert "complementary slackness" in solution.kkt()._repr_html_()


def test_asking_for_what_is_not_there_lists_what_is():
    solution = sf.CSVC().solve(*sf.datasets.overlapping())
    with pytest.raises(KeyError, match="'w', 'b', 'z'"):
        solution.variables["rho"]
    with pytest.raises(AttributeError, match="no multiplier named 'alpha_star'"):
        _ = solution.alpha_star
