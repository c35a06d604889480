"""Sweeps, against solves from scratch."""

import numpy as np
import pandas as pd
import pytest

import svmforms as sf
from tests.hard_cases import blobs
from tests.support import assert_close, assert_optimal

X, y = blobs(25, 35)


@pytest.mark.parametrize(
    ("form", "name", "values"),
    [
        (sf.CSVC(), "C", [10, 0.01, 1]),
        (sf.CSVC(kernel=sf.RBF()), "kernel__gamma", np.array([0.1, 3, 1])),
        (sf.CSVC(), "kernel", [sf.RBF(), sf.Linear(), sf.Polynomial(2), sf.Polynomial(3)]),
        (sf.NuSVC(kernel=sf.RBF()), "nu", (0.2, 0.7)),
        (sf.BudgetSVC(), "B", range(25, 40, 7)),
        (sf.SparseSVC(), "lam", pd.Series([0.01, 0.1, 1])),
        (sf.PenalizedSVC(), "loss", ["hinge", "deviance", "square", "huberized"]),
        (sf.EpsilonSVR(), "epsilon", [0, 0.5, 2]),
        (sf.PenalizedSVR("huber"), "loss__M", [0.1, 1]),
        (sf.zoo.ElasticNetSVC(), "kernel", [sf.Linear()]),
        (sf.zoo.OneClassSVM(kernel=sf.RBF()), "nu", [0.2, 0.5]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_value_is_the_solve_from_scratch(form, name, values):
    weights = np.arange(60) % 3
    swept = sf.sweep(form, X, y, weights, **{name: values})
    assert swept.parameter == name and list(swept.values) == list(values)
    for value, solution in zip(values, swept, strict=True):
        fresh = form.with_params(**{name: value}).solve(X, y, weights)
        assert solution.certified and solution.formulation == fresh.formulation
        assert solution.primal_objective == pytest.approx(fresh.primal_objective, rel=1e-8)
    assert len(swept.to_frame()) == len(repr(swept).splitlines()) - 2 == len(values)


def test_the_l1_path_has_exact_zeros():
    points = pd.DataFrame([[-1, 0.3], [1, 0.1], [-2, -0.2], [2, 0.4]], columns=["a", "b"])
    swept = sf.sweep(sf.SparseSVC(), points, [-1, 1, -1, 1], lam=[0.1, 1, 2])
    # The loss falls by 3/2 per unit of w up to w = 1/2, and then by 1/2 up to w = 1.
    assert_close(swept.w, [[1, 0], [0.5, 0], [0, 0]], 1e-14)
    assert swept.to_frame()["features"].tolist() == [1, 1, 0]
    assert swept.columns == ("a", "b")
    assert swept.at(0.3 / 3) is swept[0]


def test_each_solve_starts_from_its_neighbour(monkeypatch):
    starts, solve = [], sf.CSVC.solve_prepared

    def spy(form, training, options):
        starts.append(options.warm_start and options.warm_start.formulation.C)
        return solve(form, training, options)

    monkeypatch.setattr(sf.CSVC, "solve_prepared", spy)
    sf.sweep(sf.CSVC(), X, y, C=[3, 1, 2])
    assert starts == [None, 1, 2]


def test_a_value_out_of_range_is_reported_and_not_fatal():
    swept = sf.sweep(sf.NuSVC(), X, y, nu=[0.01, 0.6, 0.99])
    assert_optimal(swept[1])
    assert np.isnan(swept.w[[0, 2]]).all() and np.isfinite(swept.w[1]).all()
    assert swept.to_frame()["error"].notna().tolist() == [True, False, True]
    assert "No solution at 0.99" in repr(swept)
    with pytest.raises(sf.ParameterRangeError):
        swept[0]
    with pytest.raises(sf.ParameterRangeError):
        sf.sweep(sf.NuSVC(), X, y, nu=[0.01, 0.99])


def test_the_options_of_solve_apply():
    swept = sf.sweep(sf.CSVC(), X, y, C=[0.1, 1], side="dual", solver="OSQP")
    assert [(s.route.side, s.route.solver) for s in swept] == [("dual", "OSQP")] * 2
    rough = sf.sweep(
        sf.CSVC(), X, y, C=[1], solver="OSQP", solver_options={"max_iter": 5}, raw=True
    )
    assert "NOT certified" in repr(rough)


def test_a_function_for_each_class():
    swept = sf.sweep(sf.zoo.CrammerSinger(), *sf.datasets.three_classes(30), C=[0.1, 1])
    assert swept.w.shape == (2, 2, 3) and swept.to_frame()["features"].tolist() == [2, 2]


def test_extra_arrays_reach_the_statement():
    group = X[:, 0] > 0
    swept = sf.sweep(sf.zoo.FairSVC(), X, y, C=[0.1, 1], group=group)
    assert_close(swept[1].fitted, sf.zoo.FairSVC(C=1).solve(X, y, group=group).fitted, 1e-6)


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({}, "Name one parameter"),
        ({"gamma": [1, 2]}, "Name one parameter"),
        ({"C": [1], "kernel__gamma": [1]}, "use tune"),
        ({"C": 1.0}, "list of one or more"),
        ({"C": []}, "list of one or more"),
        ({"C": [1, -1]}, "C must lie in"),
        ({"kernel__degree": [1]}, "no parameter 'degree'"),
        ({"C": [1], "weights": np.ones(60)}, "not an option"),
    ],
)
def test_refusals(named, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sf.sweep(sf.CSVC(kernel=sf.RBF()), X, y, **named)
