"""Linear C-SVC and SVR against the faster of LIBLINEAR and ReHLine."""

import warnings

import numpy as np
from rehline import plq_Ridge_Classifier, plq_Ridge_Regressor
from sklearn.svm import LinearSVC, LinearSVR

import svmforms as sf
from benchmarks.harness import table, timed, verdict
from benchmarks.problems import REGRESSION, TARGETS, problem

EPSILON = 0.1
TUNED_ON = [
    *("heart_scale", "svmguide1", "spambase", "phoneme", "magic04", "letter", "usps"),
    *("a9a", "w8a", "polarity", "abalone", "california", "dense 50000x50", "sparse 20000x50000"),
]


def peers(name, C):
    if name in REGRESSION:
        loss = {"name": "svr", "epsilon": EPSILON}
        return LinearSVR(C=C, epsilon=EPSILON, random_state=0), plq_Ridge_Regressor(loss, C=C)
    return LinearSVC(C=C, loss="hinge", random_state=0), plq_Ridge_Classifier({"name": "svm"}, C=C)


def peer_gap(model, X, y, solution):
    """How far the textbook objective at the peer's (w, b) lies above the optimum."""
    w = np.ravel(model.coef_)
    f = X @ w + np.ravel(model.intercept_)
    loss = np.abs(y - f) - EPSILON if solution.data.task == "regression" else 1 - y * f
    upper = w @ w / 2 + solution.formulation.C * np.maximum(loss, 0).sum()
    return (upper - solution.dual_objective) / upper


def measure(name, C):
    X, y = problem(name)
    form = sf.EpsilonSVR(C, EPSILON) if name in REGRESSION else sf.CSVC(C)
    ours, solution = timed(lambda: form.solve(X, y, tol=1e-9))
    row = [name, C, solution.route.solver, ours, f"{solution.gap:.0e}"]
    for peer in peers(name, C):
        with warnings.catch_warnings(action="ignore"):  # they often stop at their iteration limit
            seconds, model = timed(lambda peer=peer: peer.fit(X, y))
        row += [seconds, f"{peer_gap(model, X, y, solution):.0e}"]
    return [*row, min(row[5], row[7]) / ours]


def run(which=("unseen", "tuned")):
    header = [
        "data",
        "C",
        "solver",
        "s",
        "gap",
        "LIBLINEAR s",
        "gap",
        "ReHLine s",
        "gap",
        "speed-up",
    ]
    for title in which:
        names = TARGETS if title == "unseen" else TUNED_ON
        cases = (measure(name, C) for name in names for C in (0.1, 1, 10))
        rows = table(f"Linear C-SVC and SVR: {title} data", header, cases)
        verdict([row[-1] for row in rows], "a geometric mean of 4")
