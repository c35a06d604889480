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
ROWS = 15_000


def contenders(name, model, value, relative_gamma):
    X, y = problem(name, ROWS)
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


def run():
    fitting(CASES[1])  # load the compiled loops
    header = ["data", "model", "C or ν", "γ·n·var", "s", "gap"]
    header += ["LIBSVM s", "gap", "intelex s", "gap", "speed-up"]
    rows = table("RBF kernel", header, map(fitting, CASES))
    verdict([row[-1] for row in rows], "a geometric mean of 3")
    header = ["data", "support vectors", "s", "intelex s", "speed-up"]
    rows = table("Predicting 20,000 points", header, map(predicting, CASES[2::7]))
    verdict([row[-1] for row in rows], "none below 1")
