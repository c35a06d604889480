"""A picture shows what the formulation's own rule predicts."""

import numpy as np
import pytest

import svmforms as sf
from svmforms import plot, zoo
from tests.literature import CASES, natural, papers
from tests.plot.reading import THREE, X, dots, drawn, legend, same_points, y

RANKS = np.digitize(X.sum(axis=1), [-1.5, 0, 1.5])
TASK = np.arange(40) % 2


@pytest.mark.parametrize(
    ("form", "margins"), [(papers.MKL(second=sf.RBF(1.0)), True), (papers.Twin(), False)]
)
def test_the_boundary_is_where_the_score_is_zero(form, margins):
    solution = form.solve(X, y)
    ax = plot.boundary(solution)
    assert np.median(abs(solution.decision_function(drawn(ax, "boundary")))) < 2e-3
    assert bool(len(drawn(ax, "margins"))) == margins
    assert same_points(drawn(ax, "misclassified"), X[solution.predict(X) != y])


def test_one_task_at_a_time_or_each_point_at_its_score():
    solution = papers.MultiTask().solve(X, y, task=TASK)
    ax = plot.boundary(solution, task=1)
    assert abs(solution.decision_function(drawn(ax, "boundary"), task=1)).max() < 1e-6
    assert same_points(dots(ax), X[TASK == 1]) and "task = 1" in ax.get_title()
    assert np.allclose(np.sort(dots(plot.boundary(solution))[:, 0]), np.sort(solution.fitted))
    assert "area" in legend(plot.roc(solution, X, y, task=TASK))[0]
    for arguments, cause in [({"features": (0, 1)}, "task=1"), ({"task": TASK}, "one value")]:
        with pytest.raises(ValueError, match=cause):
            plot.boundary(solution, **arguments)


def test_where_it_abstains():
    solution = papers.Reject(C=0.1).solve(X, y)
    ax = plot.boundary(solution)
    assert abs(abs(solution.decision_function(drawn(ax, "boundary"))) - 0.5).max() < 0.02
    assert "abstains" in legend(ax)


def test_the_points_of_f_at_are_drawn():
    solution = zoo.UniversumSVC().solve(X, y, universum=X[:5] / 2)
    assert same_points(drawn(plot.boundary(solution), "at"), X[:5] / 2)


def test_ranks():
    solution = zoo.OrdinalSVM().solve(X, RANKS)
    ax = plot.boundary(solution)
    apart = abs(
        solution.decision_function(drawn(ax, "boundary"))[:, None] - solution.variables["theta"]
    )
    assert apart.min(axis=1).max() < 0.05 and len(set(apart.argmin(axis=1))) == 3
    assert "rank 3" in legend(ax)
    f, predicted = drawn(plot.tube(solution), "f").T
    assert np.array_equal(predicted, np.digitize(f, solution.variables["theta"]))


def test_several_classes_by_a_rule():
    class Wary(zoo.CrammerSinger):
        def state_prediction(self, data, f):
            return np.where(np.diff(np.sort(f.values))[:, -1] > 0.5, f.values.argmax(axis=1), -1)

    assert "abstains" in legend(plot.boundary(Wary().solve(*THREE)))
    scheme = sf.OneVsRest(papers.MultiTask()).solve(*THREE, task=np.arange(45) % 2)
    assert len(dots(plot.boundary(scheme, task=0))) == 23 and len(dots(plot.boundary(scheme))) == 45


def test_several_targets_and_several_predictions():
    Y = np.c_[np.sin(X[:, 0]), X[:, 1]]
    solution = natural.MultiOutput().solve(X[:, 0], Y)
    x, f = drawn(plot.tube(solution, target=1), "f").T
    assert np.allclose(f, solution.predict(x)[:, 1])
    assert (
        len(
            [
                line
                for line in plot.tube(natural.Quantiles().solve(X[:, 0], Y[:, 0])).lines
                if line.get_gid() == "f"
            ]
        )
        == 3
    )


@pytest.mark.parametrize("name", CASES)
def test_each_model_of_the_literature_tunes_and_plots(name):
    form, (X, y, extra) = CASES[name].form, CASES[name].data(80)
    if form.task == "unlabelled":
        solution = form.solve(X)
    else:
        solution = sf.tune(form, X, y, cv=2, **extra).best
    assert len(dots(plot.panels([solution])[0])) == 80
