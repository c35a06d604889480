"""Exercises have what they promise, by a check that shares no code with the library."""

import numpy as np
import pytest
from sklearn.svm import SVC, SVR

import svmforms as sf
from svmforms.teaching import exercise
from tests.support import each

SQUARE = sf.Polynomial(2)
FORMS = [sf.HardMargin(), sf.CSVC(1), sf.EpsilonSVR(2, 0.5), sf.HardMargin(kernel=SQUARE)]


def gram(task):
    K = task.X @ task.X.T
    return K if task.formulation.kernel.explicit else (K + 1) ** 2


def peer(task):
    """LIBSVM's signed multipliers and b."""
    form, coef = task.formulation, np.zeros(len(task.y))
    options = {"kernel": "precomputed", "C": getattr(form, "C", 1e6), "tol": 1e-9}
    model = SVR(epsilon=form.epsilon, **options) if form.task == "regression" else SVC(**options)
    model.fit(gram(task), task.y)
    coef[model.support_] = model.dual_coef_[0]
    return coef, model.intercept_[0]


def on_the_edge_and_free(task):
    form, answer = task.formulation, task.answer
    f, size = gram(task) @ answer.dual_coef + answer.b, abs(answer.dual_coef)
    on = abs(task.y - f) == form.epsilon if form.task == "regression" else task.y * f == 1
    return on, (size > 0) & (size < getattr(form, "C", np.inf))


@pytest.mark.parametrize("seed", [0, 7, 20270104])
@each([*FORMS, sf.CSVC(10, kernel=SQUARE)])
def test_the_answer_is_small_unique_and_right(form, seed):
    task = exercise(form, seed=seed)
    assert task.formulation == form and task.X.dtype.kind == task.y.dtype.kind == "i"
    assert len(np.unique(task.X, axis=0)) == 6
    coef, b = peer(task)
    assert task.answer.dual_coef.astype(float) == pytest.approx(coef, abs=1e-5)
    assert float(task.answer.b) == pytest.approx(b, abs=1e-5)
    assert max(value.denominator for value in [task.answer.b, *task.answer.dual_coef]) <= 50
    on, free = on_the_edge_and_free(task)
    assert free.any() and list(on) == list(free)
    # Affinely independent points on the margin leave α no room.
    assert np.linalg.matrix_rank(gram(task)[np.ix_(on, on)] + 1) == on.sum()
    assert task.answer.slack.any() or getattr(form, "C", np.inf) >= 10


@each(FORMS)
def test_a_degenerate_point_on_request(form):
    task = exercise(form, seed=1, degenerate=True)
    on, free = on_the_edge_and_free(task)
    assert (on & ~free).any()
    assert task.answer.dual_coef.astype(float) == pytest.approx(peer(task)[0], abs=1e-4)


def test_a_seed_fixes_the_problem_and_others_differ():
    def points(seed):
        task = exercise(sf.CSVC(), seed)
        return frozenset(map(tuple, np.c_[task.X, task.y].tolist()))

    assert points(3) == points(3)
    assert len(set(map(points, range(20)))) == 20


def test_the_question_hides_the_answer_and_marks_it():
    task = exercise(sf.HardMargin(), seed=2, n_points=9, n_features=3)
    assert task.X.shape == (9, 3)
    assert str(task).startswith("Find w, b, α for HardMargin()") and "=" not in str(task)
    w, b = list(map(str, task.answer.w)), task.answer.b
    assert task.check(w=w, b=b).ok and task.check(w=w, b=b + 1, decimals=2).wrong == ("b",)
    assert task.worked().answer.b == b


@pytest.mark.parametrize(
    ("form", "options", "message"),
    [
        (sf.CSVC(kernel=sf.RBF()), {}, "irrational"),
        (sf.zoo.SVDD(), {}, "two classes or one target"),
        (sf.CSVC(), {"n_points": 500}, "n_points must be a whole number from 4 to 20"),
        (sf.CSVC(), {"seed": "s123"}, "seed must be a whole number"),
    ],
)
def test_what_cannot_be_set_is_refused(form, options, message):
    with pytest.raises(ValueError, match=message):
        exercise(form, **options)
