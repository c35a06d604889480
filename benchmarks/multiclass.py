"""One-versus-one on USPS and letter, against LIBSVM and scikit-learn-intelex."""

import numpy as np
from sklearn.svm import SVC

import svmforms as sf
from benchmarks.harness import load, table, timed, verdict
from benchmarks.problems import classes

C, MANY = 10, "100 classes"


def measure(name):
    from sklearnex.svm import SVC as IntelSVC

    (X, y), (X_test, y_test) = (
        (classes(100, seed) for seed in (1, 2))
        if name == MANY
        else (load(name), load(name, "_test"))
    )
    gamma = 1 / X.var(axis=0).sum()
    ours = sf.OneVsOne(sf.CSVC(C, kernel=sf.RBF(gamma)))
    fits = [ours.solve, SVC(C=C, gamma=gamma).fit, IntelSVC(C=C, gamma=gamma).fit]
    cells, totals, errors = [], [], []
    for fit in fits:
        fitting, model = timed(lambda fit=fit: fit(X, y), budget=2, most=3)
        predicting, labels = timed(lambda model=model: model.predict(X_test))
        cells.append(f"{fitting:.3g} + {predicting:.3g}")
        totals.append(fitting + predicting)
        errors.append(str(np.count_nonzero(labels != y_test)))
    return name, *cells, " / ".join(errors), min(totals[1:]) / totals[0]


def run():
    header = ("data", "svmforms", "LIBSVM", "intelex", "test errors", "speed-up")
    title = f"One-versus-one, RBF, C = {C}: seconds to fit + to predict"
    rows = table(title, header, map(measure, ("usps", "letter", MANY)))
    verdict([row[-1] for row in rows], "2")
