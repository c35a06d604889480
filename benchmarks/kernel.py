"""Kernel C-SVC, ν-SVC, SVR and prediction against LIBSVM and scikit-learn-intelex."""

import numpy as np
import sklearn.svm
import sklearnex.svm

import svmforms as sf
from benchmarks.harness import table, timed, verdict
from benchmarks.problems import REGRESSION, TARGETS, problem

# The data, the model, its C or ν, and γ in units of 1/(n·var).
SETTINGS = [(1, 1), (10, 1), (100, 0.3)]
CASES = [
    (name, "SVR" if name in REGRESSION else "SVC", *SETTINGS[(k + turn) % 3])
    for k, name in enumerate(TARGETS)
    for turn in (0, 1)
] + [("carData/Wells", "NuSVC", 0.8, 3), ("modeldata/cells", "NuSVC", 0.4, 1)]
TUNED_ON = [
    ("heart_scale", "SVC", 1, 1),
    ("svmguide1", "SVC", 1, 1),
    ("svmguide3", "SVC", 100, 0.3),
    ("spambase", "SVC", 1, 0.3),
    ("spambase", "SVC", 10, 1),
    ("spambase", "SVC", 100, 3),
    ("phoneme", "SVC", 10, 1),
    ("phoneme", "SVC", 1000, 3),
    ("usps", "SVC", 10, 1),
    ("letter", "SVC", 10, 1),
    ("magic04", "SVC", 0.1, 3),
    ("magic04", "SVC", 10, 1),
    ("curve 10000x8", "SVC", 3, 1),
    ("a9a", "SVC", 1, 1),
    ("spambase", "NuSVC", 0.2, 1),
    ("phoneme", "NuSVC", 0.4, 3),
    ("usps", "NuSVC", 0.1, 1),
    ("boston", "SVR", 10, 1),
    ("abalone", "SVR", 1, 1),
    ("abalone", "SVR", 100, 1),
    ("california", "SVR", 1, 1),
]
ROWS = 15_000  # of a public table


def contenders(name, model, value, relative_gamma):
    X, y = problem(name, ROWS)
    X = X.toarray() if name == "a9a" else X  # the quickest format for all three
    gamma = relative_gamma / (X.shape[1] * X.var())
    form = {"SVC": sf.CSVC, "NuSVC": sf.NuSVC, "SVR": sf.EpsilonSVR}[model]
    options = {"nu" if model == "NuSVC" else "C": value, "gamma": gamma, "cache_size": 4000}
    peers = [getattr(library, model)(**options) for library in (sklearn.svm, sklearnex.svm)]
    return X, y, form(value, kernel=sf.RBF(gamma)), peers


def fitting(case):
    X, y, form, peers = contenders(*case)
    ours, solution = timed(lambda: form.solve(X, y, tol=1e-9))
    row = [*case, ours, f"{solution.gap:.0e}"]
    for peer in peers:
        seconds, model = timed(lambda peer=peer: peer.fit(X, y))
        row += [seconds, f"{sf.audit(model, X, y).gap:.0e}"]
    return [*row, min(row[6], row[8]) / ours]


def predicting(case):
    X, y, form, (_, peer) = contenders(*case)
    solution, model, queries = form.solve(X, y), peer.fit(X, y), np.resize(X, (20_000, X.shape[1]))
    ours, theirs = (timed(lambda m=m: m.predict(queries))[0] for m in (solution, model))
    return [case[0], len(solution.support), ours, theirs, theirs / ours]


def run(which=("unseen", "tuned")):
    fitting(CASES[1])  # load the compiled loops
    header = ["data", "model", "C or ν", "γ·n·var", "s", "gap"]
    header += ["LIBSVM s", "gap", "intelex s", "gap", "speed-up"]
    for title in which:
        cases = map(fitting, CASES if title == "unseen" else TUNED_ON)
        rows = table(f"RBF kernel: {title} data", header, cases)
        verdict([row[-1] for row in rows], "a geometric mean of 3")
    header = ["data", "support vectors", "s", "intelex s", "speed-up"]
    rows = table("Predicting 20,000 points", header, map(predicting, CASES[2::7]))
    verdict([row[-1] for row in rows], "none below 1")
