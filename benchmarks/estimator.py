"""The estimators and ``tune`` on small tables, against scikit-learn's own."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, SVR

import svmforms as sf
from benchmarks.harness import table, timed, verdict
from benchmarks.problems import REGRESSION, problem
from svmforms.estimators import SVMClassifier, SVMRegressor
from svmforms.runtime import lanes

DATA = ("modeldata/credit_data", "modeldata/cells", "AER/CollegeDistance")
C = np.logspace(-1, 2, 10)


def measure(name, N):
    X, y = problem(name, N)
    gamma = np.logspace(-1, 1, 5) / X.shape[1]
    ours, peer = (SVMRegressor(), SVR()) if name in REGRESSION else (SVMClassifier(), SVC())
    form = (sf.EpsilonSVR if name in REGRESSION else sf.CSVC)(kernel=sf.RBF())
    fits = [timed(lambda model=model: model.fit(X, y), most=30)[0] for model in (ours, peer)]
    tuning = timed(lambda: sf.tune(form, X, y, {"C": C, "kernel__gamma": gamma}))[0]
    search = timed(lambda: GridSearchCV(peer, {"C": C, "gamma": gamma}).fit(X, y))[0]
    return name, N, *fits, fits[1] / fits[0], tuning, search, search / tuning


def run():
    lanes.hurry()  # as in any process that has been solving for half a second
    measure(DATA[0], 100)
    header = ("data", "N", "fit", "peer", "speed-up", "tune", "GridSearchCV", "speed-up")
    cases = (measure(name, N) for name in DATA for N in (100, 250, 500))
    rows = table("Small tables, RBF: seconds", header, cases)
    for column in (4, 7):
        verdict([row[column] for row in rows], "none below 1")
