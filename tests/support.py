"""What the tests of the built-in formulations share: forms, data, routes and assertions."""

from functools import cache

import numpy as np
import pytest
from sklearn import datasets

import svmforms as sf
from svmforms.solvers import box
from tests.hard_cases import standardise

CLASSIFIERS = [
    sf.HardMargin(),
    sf.CSVC(2.0),
    sf.BudgetSVC(10.0),
    sf.NuSVC(0.3),
    sf.HingeSVC(0.3),
    sf.SparseSVC(0.01),
    *(
        sf.PenalizedSVC(loss, 0.7)
        for loss in ("hinge", "deviance", "square", "squared_hinge", "huberized")
    ),
]
REGRESSORS = [
    sf.EpsilonSVR(10.0, 10.0),
    sf.PenalizedSVR(sf.losses.EpsilonInsensitive(10.0), 0.1),
    sf.PenalizedSVR(sf.losses.Huber(30.0), 0.1),
]
FORMS = CLASSIFIERS + REGRESSORS
KERNEL_FORMS = [form for form in FORMS if not isinstance(form, sf.SparseSVC)]

SIDES = ["primal", "dual"]
OWN_SOLVERS = [None, *box.SOLVERS]  # None is the default choice


def takes(solver, form):
    """Whether one of ``OWN_SOLVERS`` is meant for this formulation."""
    if solver is None or isinstance(form, sf.SparseSVC):
        return solver is None
    if solver == "coordinate" and not form.kernel.explicit:
        return False
    return solver == "interior" or getattr(form, "loss", None) != sf.losses.Deviance()


def name_of(form):
    """A test's id."""
    loss = getattr(form, "loss", None)
    return type(form).__name__ + (f"-{type(loss).__name__}" if loss else "")


def each(forms):
    """Run a test for each of these, as ``form``."""
    return pytest.mark.parametrize("form", forms, ids=name_of)


@cache
def real_data(task, scaled=True, step=2):
    """Every ``step``-th wine (one cultivar against the rest), or as many diabetes patients."""
    if task == "regression":
        X, y = (part[:178] for part in datasets.load_diabetes(return_X_y=True, scaled=False))
    else:
        X, cultivar = datasets.load_wine(return_X_y=True)
        y = np.where(cultivar == 1, 1.0, -1.0)
    X, y = (standardise(X) if scaled else X)[::step].copy(), y[::step].copy()
    X.flags.writeable = y.flags.writeable = False  # so that any write to a caller's array fails
    return X, y


def formulation(params):
    """The formulation that the ``params`` of a hard case describe."""
    kernel = {
        "linear": sf.Linear,
        "rbf": lambda: sf.RBF(params["gamma"]),
        "poly": lambda: sf.Polynomial(params["degree"], params["gamma"], params["coef0"]),
        "sigmoid": lambda: sf.Sigmoid(params["gamma"], params["coef0"]),
    }[params.get("kernel", "linear")]()
    kind = {"csvc": sf.CSVC, "hard": sf.HardMargin, "nu": sf.NuSVC, "svr": sf.EpsilonSVR}
    numbers = {name: params[name] for name in ("C", "nu", "epsilon") if name in params}
    return kind[params["model"]](**numbers, kernel=kernel)


def diagnosis(params):
    """The error that a hard case must raise, or None if it has a solution."""
    if params["expect"] == "solvable" or params["model"] == "svr":  # a flat fit is still a fit
        return None
    if params["expect"] == "nonconvex":
        return sf.IndefiniteKernelError
    return sf.NotSeparableError if params["model"] == "hard" else sf.ParameterRangeError


def assert_optimal(solution, gap=1e-10):
    assert solution.certified
    assert solution.gap <= gap
    assert solution.kkt().ok, solution.kkt()


def assert_close(found, expected, tol=1e-7):
    """Equal, relative to the largest expected entry."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=tol * (np.abs(expected).max() or 1))


def assert_same_optimum(found, expected):
    assert found.primal_objective == pytest.approx(expected.primal_objective, rel=1e-9, abs=0)
    assert_close(found.fitted, expected.fitted)
    assert found.categories.labels().tolist() == expected.categories.labels().tolist()
