"""What the lab says about its results is true, and nothing leaks from its test rows."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_curve
from sklearn.svm import SVC

from tests.notebooks.running import run

pytestmark = pytest.mark.notebooks


@pytest.fixture(scope="module")
def nb():
    return run(13)


def test_the_table_has_text_gaps_and_unlike_units(nb):
    assert list(nb.X.select_dtypes("number")) == nb.numbers
    assert list(nb.X.columns[nb.X.isna().any()]) == ["moisture", "resin"]
    assert "'resin', 'shift'" in nb.refusal
    assert nb.y_train.value_counts().to_dict() == {"passed": 415, "rejected": 185}
    assert nb.spreads.loc["std", "pressure"] > 2000 * nb.spreads.loc["std", "moisture"]
    assert nb.prepared.shape == (600, 10)
    assert nb.prepared["resin_nan"].eq(nb.X_train["resin"].isna()).all()


def test_the_preparation_learns_from_the_training_rows_alone(nb):
    assert nb.X_train.index.intersection(nb.X_test.index).empty
    imputer, scaler = nb.best["prepare"].named_transformers_["numbers"]
    train = nb.X_train[nb.numbers]
    np.testing.assert_allclose(imputer.statistics_, train.median())
    np.testing.assert_allclose(scaler.mean_, train.fillna(train.median()).mean())
    assert not np.allclose(scaler.mean_, nb.X[nb.numbers].mean())


def test_a_new_word_gets_zeros(nb):
    row = nb.best["prepare"].transform(nb.X_test[:1].assign(resin="acrylic"))
    assert row.filter(like="resin").to_numpy().tolist() == [[0, 0, 0, 0]]


def test_the_cross_validated_errors(nb):
    errors = nb.cv_errors
    assert errors.size == 20
    assert 21 < errors.loc["Linear()"].min() < 22
    np.testing.assert_allclose(errors.drop("Linear()")[0.01], 185 / 6)
    np.testing.assert_allclose(np.sort(errors, axis=None)[:2], [63 / 6, 65 / 6])
    assert errors.loc["RBF(gamma=0.1)", 1] == pytest.approx(65 / 6)
    assert nb.chosen.formulation == nb.sf.CSVC(100, kernel=nb.sf.RBF(0.01))
    assert nb.chosen.certified


def test_the_test_error_and_libsvm_agree(nb):
    peer = clone(nb.best).set_params(svm=SVC(C=100, gamma=0.01, tol=1e-6))
    assert list(peer.fit(nb.X_train, nb.y_train).predict(nb.X_test)) == list(nb.predicted)
    assert nb.confusion.to_numpy().tolist() == [[133, 6], [17, 44]]
    assert nb.test_error == 0.115
    assert np.round(nb.interval, 2).tolist() == [0.08, 0.17]


@pytest.mark.parametrize(("name", "area", "caught"), [("linear", 0.842, 0.6), ("RBF", 0.945, 0.9)])
def test_the_roc_curves(nb, name, area, caught):
    f, bad = nb.searches[name].decision_function(nb.X_test), nb.y_test == "rejected"
    assert np.mean(f[bad][:, None] > f[~bad]) == pytest.approx(area, abs=5e-4)
    assert nb.areas[name] == pytest.approx(area, abs=5e-4)
    false, true, _ = roc_curve(bad, f)
    assert true[false <= 0.1].max() == pytest.approx(caught, abs=0.02)


def test_what_the_solutions_say(nb):
    assert nb.unscaled_error > 0.2
    assert np.median(nb.sf.RBF(0.01)(nb.seen.to_numpy())) < 1e-6
    assert nb.threshold < 0
    assert nb.flagged["passed"] > 2 * np.mean(nb.held_out[nb.y_train == "passed"] >= 0)
