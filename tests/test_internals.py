"""The undocumented names of cvxpy and scikit-learn still mean what svmforms takes them to."""

import ast
from pathlib import Path

import clarabel
import cvxpy as cp
import numpy as np
import pytest
from sklearn import clone, config_context
from sklearn.metrics import get_scorer
from sklearn.svm import SVC

import svmforms as sf
from svmforms.internals import of_cvxpy, of_sklearn

x, M = cp.Variable(3), cp.Variable((3, 3))
KINDS = {
    "add": [x + x],
    "negate": [-x],
    "matmul": [np.eye(3) @ x],
    "multiply": [cp.multiply([1, 2, 3], x)],
    "divide": [x / 2],
    "sum": [cp.sum(x)],
    "promote": [(x + cp.Variable()).args[1]],
    "hstack": [cp.hstack([x, x])],
    "vstack": [cp.vstack([x, x])],
    "concatenate": [cp.concatenate([x, x])],
    "diag": [cp.diag(x), cp.diag(M)],
    "index": [x[1:], x[[0, 2]]],
    "transpose": [M.T],
    "reshape": [cp.vec(M, "F")],
    "upper_tri": [cp.upper_tri(M)],
    "cumsum": [cp.cumsum(x)],
    "broadcast_to": [cp.broadcast_to(x, (2, 3))],
    "wrap": [cp.psd_wrap(M)],
    "huber": [cp.huber(x)],
    "quad_form": [cp.quad_form(x, np.eye(3))],
    "quad_over_lin": [cp.sum_squares(x)],
    "norm": [cp.norm(x), cp.pnorm(x, 3, approx=False)],
    "norm1": [cp.norm1(x)],
    "norm_inf": [cp.norm_inf(x)],
    "power": [cp.square(x), cp.power(x, 1.5, approx=False)],
    "maximum": [cp.pos(x)],
    "minimum": [cp.minimum(x, 0)],
    "max": [cp.max(x)],
    "min": [cp.min(x)],
    "abs": [cp.abs(x)],
    "logistic": [cp.logistic(x)],
    "exp": [cp.exp(x)],
    "sum_largest": [cp.sum_largest(x, 2)],
    "Equality": [x == 0],
    "Inequality": [x <= 0],
    "PSD": [M >> 0],
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_atom_has_its_kind(kind):
    assert {of_cvxpy.kind_of(part) for part in KINDS[kind]} == {kind}


def test_every_renamed_class_is_covered():
    assert set(of_cvxpy.KINDS.values()) <= KINDS.keys()


def test_the_classes_of_expressions():
    assert isinstance(x, of_cvxpy.Leaf) and isinstance(cp.abs(x), of_cvxpy.Atom)
    assert of_cvxpy.is_linear(cp.sum(x)) and not of_cvxpy.is_linear(cp.abs(x))


def test_a_variable_takes_a_value_that_its_attributes_refuse():
    of_cvxpy.assign(signed := cp.Variable(nonneg=True), np.array(-1.0))
    assert signed.value == -1
    pattern = cp.Variable((2, 2), sparsity=([0, 1], [1, 1]))
    assert np.array_equal(of_cvxpy.sparse_entries(pattern), [[0, 1], [1, 1]])


@pytest.mark.parametrize(
    ("atom", "value"),
    [
        (lambda v: cp.sum(cp.power(v, np.pi)).args[0], 2**np.pi),
        (lambda v: cp.pnorm(v, np.pi), 2 * 3 ** (1 / np.pi)),
    ],
)
def test_an_atom_becomes_cones_with_its_exact_exponent(atom, value):
    bound, cones = of_cvxpy.as_cones(atom(x), [x], False)
    found = cp.Problem(cp.Minimize(cp.max(bound)), [*cones, x == 2]).solve("CLARABEL")
    assert found == pytest.approx(value, rel=1e-7)
    assert any(isinstance(cone, cp.PowCone3D) for cone in cones)


def test_clarabels_settings_and_statuses():
    assert of_cvxpy.clarabel_settings({"max_iter": 7}).max_iter == 7
    assert of_cvxpy.clarabel_status(clarabel.SolverStatus.PrimalInfeasible) == cp.INFEASIBLE
    assert of_cvxpy.clarabel_status(clarabel.SolverStatus.Solved) in of_cvxpy.SOLUTION_PRESENT


def test_scikit_learns_gamma_requests_and_scorers():
    X, y = sf.datasets.moons()
    model = SVC().fit(X, y)
    assert of_sklearn.fitted_gamma(model) == pytest.approx(1 / (2 * X.var()))
    with config_context(enable_metadata_routing=True):
        routing = model.get_metadata_routing()
        routing.fit.add_request(param="cost", alias=True)
        of_sklearn.keep_requests(model, routing)
        assert clone(model).get_metadata_routing().fit.requests["cost"] is True
    assert of_sklearn.takes_weights(get_scorer("r2"))
    assert not of_sklearn.takes_weights(get_scorer("neg_max_error"))


def test_no_other_module_imports_from_inside_cvxpy():
    for path in Path(sf.__file__).parent.rglob("*.py"):
        imports = [
            n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)
        ]
        inner = [n.module for n in imports if n.module.startswith("cvxpy.") or "._" in n.module]
        assert path.parent.name == "internals" or not inner, path
