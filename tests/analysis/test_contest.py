"""``tune`` with several formulations and several scorers."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, cross_validate

import svmforms as sf
from svmforms import zoo
from svmforms.estimators import SVMClassifier
from tests.literature import papers
from tests.statements import sample

X, y, target, _ = sample(60)
FORMS = {"hinge": sf.CSVC(), "squares": zoo.LSSVM(kernel=sf.RBF(0.3)), "twin": papers.Twin()}


def test_one_table_on_the_same_folds():
    cv, scoring = KFold(3, shuffle=True, random_state=np.random.RandomState(0)), ["roc_auc", "f1"]
    tuned = pickle.loads(
        pickle.dumps(sf.tune(FORMS, X, y, {"C": [0.01, 1]}, cv=cv, scoring=scoring))
    )
    folds = list(KFold(3, shuffle=True, random_state=np.random.RandomState(0)).split(X))
    assert len(tuned.table) == 6
    for row in tuned.table.itertuples():
        model = SVMClassifier(FORMS[row.formulation].with_params(C=row.C))
        peer = cross_validate(model, X, y, cv=folds, scoring=scoring)
        assert_allclose([row.mean_score, row.mean_f1], [peer[f"test_{s}"].mean() for s in scoring])
    best, leaders = tuned.best_params, tuned.leaders
    assert tuned.best.formulation == FORMS[best["formulation"]].with_params(C=best["C"])
    expected = tuned.table.groupby("formulation")["mean_score"].max().sort_values(ascending=False)
    assert_allclose(leaders["mean_score"], expected)
    assert all(word in repr(tuned) for word in [*FORMS, *scoring, "3 more"])
    assert len(sf.plot.validation(tuned, "C").get_legend().get_texts()) == 5


def test_each_has_its_own_grid_and_its_own_extra_arrays():
    forms = {"plain": sf.CSVC(), "fair": zoo.FairSVC(), "tasks": papers.MultiTask()}
    extra = {"group": X[:, 0] > 0, "task": np.arange(60) % 2}
    tuned = sf.tune(forms, X, y, {"fair": {"bound": [0.01, 1]}}, cv=3, **extra)
    assert [setting["formulation"] for setting in tuned.settings] == [
        "plain",
        "fair",
        "fair",
        "tasks",
    ]
    alone = sf.tune(zoo.FairSVC(), X, y, {"bound": [0.01, 1]}, cv=3, group=extra["group"])
    assert_allclose(tuned.scores[1:3], alone.scores)
    with pytest.raises(TypeError, match="grupo"):
        sf.tune(forms, X, y, cv=3, grupo=y, **extra)


def test_ranks_against_classes():
    ranks = np.digitize(target, [-0.5, 0.5])
    forms = {
        "ordinal": zoo.OrdinalSVM(),
        "pairs": sf.OneVsOne(sf.CSVC()),
        "joint": zoo.CrammerSinger(),
    }
    with pytest.raises(ValueError, match="scored differently"):
        sf.tune(forms, X, ranks)
    tuned = sf.tune(
        forms, X, ranks, cv=3, scoring={"right": "accuracy", "off": "neg_mean_absolute_error"}
    )
    assert_allclose(tuned.scores[1], sf.tune(forms["pairs"], X, ranks, cv=3).scores[0])
    assert (tuned.table["mean_off"] <= tuned.table["mean_score"] - 1 + 1e-12).all()


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="no parameter 'lam'") as refused:
        sf.tune(FORMS, X, y, {"lam": [1]})
    assert "own grid" in refused.value.__notes__[0]
    with pytest.raises(ValueError, match="'hing'"):
        sf.tune(FORMS, X, y, {"hing": {"C": [1]}})
    with pytest.raises(ValueError, match="same name"):
        sf.tune(FORMS, X, y, scoring=["f1", "f1"])
