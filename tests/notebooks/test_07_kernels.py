"""What notebook 7 says about its results."""

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import svmforms as sf
from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture(scope="module")
def nb():
    return run(7)


def test_a_plane_separates_the_lifted_rings(nb):
    assert np.all(nb.y_rings * (nb.bowl(nb.X_rings) @ nb.lifted.w + nb.lifted.b) > 0)


def test_the_kernel_stands_in_for_its_features(nb):
    H = nb.h(nb.X_rings)
    assert np.allclose(H @ H.T, (nb.X_rings @ nb.X_rings.T + 1) ** 2)
    assert np.allclose(nb.mapped.fitted, nb.quadratic.fitted)


def test_only_the_sigmoid_fails_mercers_condition(nb):
    positive, negative = nb.mercer.to_numpy().T
    assert positive[0] == 6 and positive[1] > 50
    assert (negative > 0).tolist() == [False, False, True]
    with pytest.raises(sf.IndefiniteKernelError):
        sf.CSVC(kernel=nb.candidates[2]).solve(nb.X_rings, nb.y_rings)


def test_the_representer_theorem_needs_the_euclidean_penalty(nb):
    assert np.linalg.matrix_rank(nb.h(nb.four)) == 4
    hinge, deviance, sparse = nb.outside.values()
    assert max(hinge, deviance) < 1e-8 and sparse > 0.1


def test_the_network_computes_f(nb):
    X, sol = nb.X_rings, nb.bumps
    units = np.exp(-((X[:, None] - X[sol.support]) ** 2).sum(axis=2))
    assert np.allclose(units @ (sol.alpha * nb.y_rings)[sol.support] + sol.b, sol.fitted)


def test_the_true_errors(nb):
    found = [nb.errors["linear"], nb.errors["RBF"], nb.mixture.bayes_error, nb.chosen_error]
    assert found == approx([0.229, 0.177, 0.165, 0.213], abs=5e-4)
    assert np.array_equal(nb.narrow.predict(nb.X), nb.y)
    assert nb.narrow_error > nb.errors["linear"]


def test_a_large_c_hurts_a_narrow_kernel_most(nb):
    assert (nb.curves.min() < nb.mixture.bayes_error + 0.03).all()
    assert np.all(np.diff(nb.curves.loc[1000] - nb.curves.min()) > 0)


def test_a_smaller_best_c_is_a_tendency_and_no_rule(nb):
    best = nb.best_C
    assert nb.curves.idxmin().tolist() == [100, 1, 0.3, 0.3]
    assert (best.idxmax(axis=1) == 0.1).sum() == 4
    assert best.loc[0, 0.5] == best.loc[0, 1] == best.loc[0, 5]
    assert best.loc[3].idxmax() == 5
    assert (best.max() / best.min()).max() == approx(1000)


def test_the_path_holds_every_solution(nb):
    assert np.allclose(nb.path.at(1).fitted, nb.fits["RBF"].fitted)
    violating = [len(nb.path.at(C).categories.violating) for C in (0.03, 1, 1000)]
    assert violating[0] > 190 and violating[0] > violating[1] > violating[2]


def test_the_test_rows_reverse_the_order_of_the_kernels(nb):
    train, test = (
        np.array([roc_auc_score(y, model.decision_function(X)) for model in nb.models.values()])
        for X, y in [(nb.train, nb.y_train), (nb.test, nb.y_test)]
    )
    assert np.all(np.diff(train) > 0) and train[-1] > 0.999
    assert test[1] > test[0] > test[2] > test[3]
    assert test[:2] == approx([0.89, 0.91], abs=5e-3)
