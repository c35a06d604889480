"""Data, formulations and checks that the tests of derived duals share."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import pytest

import svmforms as sf
from svmforms import zoo
from tests.literature import CASES

X, y = sf.datasets.overlapping(16, seed=0)
y = np.where(y == y.max(), 1.0, -1.0)
TARGET = X[:, 0] + np.sin(3 * X[:, 1])
WEIGHTS = 1.0 + np.arange(16) % 3
GROUP = np.arange(16) % 2


@dataclass(frozen=True)
class Stated(sf.Classification):
    """Any statement, given as a function of the parameters, the data and f."""

    statement: Any = None
    C: float = 2.0
    tau: float = 0.25

    def state_primal(self, data, f):
        return self.statement(self, data, f)

    def __repr__(self):
        return "Stated()"


def loss_form(loss):
    return Stated(lambda p, data, f: sf.Program(cp.Minimize(f.norm2 / 2 + loss(p, data, f))))


def lines(page):
    """The rows of a page but for its legend, each as one line."""
    rows = [row for section in page.sections[:-1] for row in section.rows]
    return [" ".join(" ".join(cell.text for cell in row).split()) for row in rows]


def legend(page):
    return {symbol.text: meaning.text for symbol, meaning in page.sections[-1].rows}


def hinge(f):
    return cp.pos(1 - f.margins)


def assert_solves(primal, optimum, variables, multipliers):
    """The variables are feasible and reach the optimum, and the multipliers prove it."""
    sense = 1 if isinstance(primal.objective, cp.Minimize) else -1
    close = pytest.approx(optimum, rel=2e-5, abs=2e-5)
    for variable, value in zip(primal.variables.values(), variables.values(), strict=True):
        assert value == pytest.approx(variable.project(value), abs=1e-5)
        variable.save_value(value)
    assert primal.objective.value == close
    lagrangian = sense * primal.objective.expr
    for key, constraint in primal.constraints.items():
        assert np.max(constraint.violation()) < 1e-5
        m = primal.scattered(multipliers)[key]
        if isinstance(constraint, cp.SOC):
            t, x = constraint.args
            constraint = cp.norm(x, axis=constraint.axis) <= t
        if isinstance(constraint, cp.constraints.Inequality):
            assert np.min(m) > -1e-6
            m = np.maximum(m, 0)
        lagrangian += cp.sum(cp.multiply(m, constraint.expr))
    if primal.constraints:  # the second term keeps rounding from making L unbounded
        near = sum(cp.sum_squares(x - x.value) for x in primal.variables.values())
        assert sense * cp.Problem(cp.Minimize(lagrangian + near)).solve("CLARABEL") == close


def assert_dual_of(form, X, y, sample_weight=None, solver="CLARABEL", **extra):
    primal = form.primal(X, y, sample_weight, **extra)
    optimum = primal.problem.solve("CLARABEL")
    assert primal.problem.status == "optimal"
    derivation = sf.derive_dual(form, X, y, sample_weight, **extra)
    options = {"eps_abs": 1e-9, "eps_rel": 1e-9} if solver == "OSQP" else {}
    assert derivation.problem.solve(solver, **options) == pytest.approx(optimum, rel=1e-6, abs=1e-6)
    assert_solves(primal, optimum, *derivation.recover())
    return derivation


class Entry(NamedTuple):
    """A formulation with data that suit it."""

    form: sf.Formulation
    X: Any = X
    y: Any = y
    extra: Mapping = MappingProxyType({})
    takes_kernel: bool = True

    def with_kernel(self):
        """With an RBF kernel, if it takes one."""
        return self.form.with_params(kernel=sf.RBF(0.2)) if self.takes_kernel else self.form


@dataclass(frozen=True)
class Rows(sf.MultiRegression):
    """Several targets, with one tube for all of them."""

    C: float = 1.0
    epsilon: float = 0.3

    def state_primal(self, data, f):
        loss = cp.pos(cp.norm(data.y - f.values, axis=1) - self.epsilon)
        return sf.Program(cp.Minimize(f.norm2 / 2 + self.C * data.weights @ loss))


LOSS_NAMES = ["hinge", "deviance", "square", "squared_hinge", "huberized"]
BUILT_IN = {
    "HardMargin": Entry(sf.HardMargin(), y=np.sign(X[:, 0])),
    "CSVC": Entry(sf.CSVC(2.0)),
    "BudgetSVC": Entry(sf.BudgetSVC(12.0)),
    "NuSVC": Entry(sf.NuSVC(0.8)),
    "HingeSVC": Entry(sf.HingeSVC(3.0)),
    "SparseSVC": Entry(sf.SparseSVC(), takes_kernel=False),
    **{loss: Entry(sf.PenalizedSVC(loss, 0.7)) for loss in LOSS_NAMES},
    "EpsilonSVR": Entry(sf.EpsilonSVR(), y=TARGET),
    "PenalizedSVR": Entry(sf.PenalizedSVR(), y=TARGET),
    "huber": Entry(sf.PenalizedSVR("huber"), y=TARGET),
}
# What CASES lacks
OTHERS = {
    "zoo.DWD": Entry(zoo.DWD()),
    "zoo.MultipleKernelSVC": Entry(zoo.MultipleKernelSVC(others=[sf.RBF(1.0)])),
    "zoo.OrdinalSVM": Entry(zoo.OrdinalSVM(), y=np.digitize(TARGET, [-1, 0, 1])),
    "zoo.RankSVM": Entry(zoo.RankSVM(), X, None, {"pairs": [(0, 1), (2, 3), (5, 1), (7, 9)]}),
    "zoo.UniversumSVC": Entry(zoo.UniversumSVC(), extra={"universum": X[:5] / 2}),
    "Rows": Entry(Rows(), y=np.c_[TARGET, X[:, 1]]),
}
LITERATURE = {
    key: Entry(case.form, *case.data(16), case.takes_kernel) for key, case in CASES.items()
}
ENTRIES = BUILT_IN | OTHERS | LITERATURE
