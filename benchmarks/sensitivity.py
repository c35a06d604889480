"""Leave-one-out against a LIBSVM fit for each row, and a derivative against a solve."""

import numpy as np
from sklearn.svm import SVC, SVR, NuSVC

import svmforms as sf
from benchmarks.harness import load, standardised, table, timed, verdict
from tests.literature.papers import TwoC

N, REFITS = 1000, 25
SETS = ["spambase", "phoneme", "magic04", "svmguide1", "svmguide3", "abalone", "california"]


def cases():
    for name in SETS:
        X, y = load(name)
        rows = np.random.default_rng(0).permutation(len(y))[:N]
        X, y, gamma = standardised(X[rows]), y[rows], 1 / X.shape[1]
        rbf = {"kernel": sf.RBF(gamma)}
        if len(set(y)) > 2:
            y = standardised(y)
            yield name, "SVR, linear", sf.EpsilonSVR(), SVR(kernel="linear"), X, y
            yield name, "SVR, RBF", sf.EpsilonSVR(**rbf), SVR(gamma=gamma), X, y
            continue
        yield name, "C-SVC, linear", sf.CSVC(), SVC(kernel="linear"), X, y
        for C in 1, 100:
            yield name, f"C-SVC, RBF, C = {C}", sf.CSVC(C, **rbf), SVC(C=C, gamma=gamma), X, y
        yield name, "ν-SVC, RBF", sf.NuSVC(0.45, **rbf), NuSVC(nu=0.45, gamma=gamma), X, y
        yield name, "own statement, RBF", TwoC(1.0, 1.0, **rbf), SVC(gamma=gamma), X, y


def measure(case):
    name, kind, form, peer, X, y = case
    ours, found = timed(lambda: sf.leave_one_out(form, X, y, progress=False))
    refits, _ = timed(
        lambda: [peer.fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(REFITS)]
    )
    solve, solution = timed(lambda: form.solve(X, y))
    derivative, _ = timed(lambda: sf.derivative(solution, row=int(solution.support[0])))
    theirs, solves = refits * N / REFITS, int(np.sum(found.ways == "solve"))
    return name, kind, solves, ours, theirs, theirs / ours, derivative / solve


def run():
    header = ("data", "model", "solves", "svmforms", "LIBSVM", "speed-up", "derivative / solve")
    rows = table(f"Leave-one-out on {N} rows: seconds", header, map(measure, cases()))
    for kind in dict.fromkeys(row[1] for row in rows):
        print(f"\n{kind}:", end="")
        verdict([row[5] for row in rows if row[1] == kind], "10")
