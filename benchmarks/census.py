"""Ordinary problems on public tables, raw and scaled, against scikit-learn at its defaults.

The solvers were tuned on the ``SEEN`` tables, and never on the ``UNSEEN`` ones.
"""

import multiprocessing
import random
import time
import warnings

import numpy as np
from sklearn import svm

import svmforms as sf
from benchmarks.harness import table
from benchmarks.tables import SEEN, UNSEEN, public_table

CORNERS = [(2**-5, 2**-15), (2**15, 2**-15), (2**-5, 8), (2**15, 8), (2**11, 2**-5), (1, 2**-15)]
PATIENCE, NEGLIGIBLE = 10, 0.02  # seconds: at which a peer is stopped, and that nobody notices


def default_gamma(X):
    return 1 / (X.shape[1] * X.var())


def problems(classes, targets):
    """Each problem's name, our formulation, the peer, X and y."""
    draw = random.Random(1)
    for name, target in classes:
        X, y = public_table(name, target, 40000, scale=draw.random() < 0.3)
        C = draw.choice([2**-5, 1, 1, 2**5])
        yield f"{name} linear C={C}", sf.CSVC(C), svm.LinearSVC(C=C, loss="hinge"), X, y
        for scale in (False, True):
            X, y = public_table(name, target, 5000, scale)
            rbf, label = sf.RBF(default_gamma(X)), f"{name} {'scaled' if scale else 'raw'}"
            yield f"{label} RBF", sf.CSVC(kernel=rbf), svm.SVC(), X, y
        for C, g in draw.sample(CORNERS, 2):
            pair = sf.CSVC(C, kernel=sf.RBF(g)), svm.SVC(C=C, gamma=g)
            yield f"{label} RBF C={C} gamma={g:.3g}", *pair, X[:4000], y[:4000]
        nu, cubic = min((y > 0).mean(), (y < 0).mean()) * 1.6, sf.Polynomial(3, rbf.gamma, 0)
        one_class = sf.zoo.OneClassSVM(0.05, kernel=rbf), svm.OneClassSVM(nu=0.05)
        others = [
            (f"{label} cubic", sf.CSVC(kernel=cubic), svm.SVC(kernel="poly"), X, y),
            (f"{label} nu", sf.NuSVC(nu, kernel=rbf), svm.NuSVC(nu=nu), X, y),
            (f"{label} one class", *one_class, X, None),
        ]
        yield draw.choice(others)
    for name, target in targets:
        X, y = public_table(name, target, 40000, draw.random() < 0.5, regression=True)
        yield f"{name} linear SVR", sf.EpsilonSVR(), svm.LinearSVR(epsilon=0.1), X, y
        X, y = public_table(name, target, 6000, draw.random() < 0.6, regression=True)
        ours = sf.EpsilonSVR(100, kernel=sf.RBF(default_gamma(X)))
        yield f"{name} RBF SVR", ours, svm.SVR(C=100), X, y


def generated(seed):
    rng = np.random.default_rng(seed)
    for N in (3000, 7000):
        X, y = rng.normal(size=(N, 2)) * [0.1, 1], rng.random(N) < 0.1
        yield f"a buried class, {N} rows", sf.CSVC(kernel=sf.RBF(1)), svm.SVC(gamma=1), X, y
    y = np.arange(3000) % 100
    X = rng.normal(size=(100, 20))[y] + rng.normal(size=(3000, 20))
    yield "100 classes", sf.OneVsOne(sf.CSVC(kernel=sf.RBF(0.025))), svm.SVC(gamma=0.025), X, y
    x, peer = rng.random((2000, 1)), svm.SVR(C=1e4, epsilon=0, gamma=0.01)
    yield "y = x with no tube", sf.EpsilonSVR(1e4, 0, kernel=sf.RBF(0.01)), peer, x, x[:, 0]


def _serve(pipe):
    warnings.simplefilter("ignore")
    for _, form, _, X, y in list(generated(9))[::2]:  # so that no problem pays for the compiler
        form.solve(X, y)
    while True:
        pipe.send("ready")
        call, X, y = pipe.recv()
        try:
            for _ in range(2):  # the second call counts, unless the first was long
                started = time.perf_counter()
                call(X, y)
                if (seconds := time.perf_counter() - started) > 1:
                    break
            pipe.send(seconds)
        except Exception as error:
            pipe.send(type(error).__name__)


class Worker:
    """A process that times calls, and is replaced when one overruns."""

    process = None

    def seconds(self, call, X, y, limit):
        if self.process is None:
            context = multiprocessing.get_context("spawn")
            self.pipe, theirs = context.Pipe()
            self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
            self.process.start()
        self.pipe.recv()
        self.pipe.send((call, X, y))
        if self.pipe.poll(limit):
            return self.pipe.recv()
        self.process.kill()
        self.process = None
        return "stopped"


def measure(worker, name, form, peer, X, y):
    theirs = worker.seconds(peer.fit, X, y, PATIENCE)
    theirs = float(PATIENCE) if isinstance(theirs, str) else theirs
    ours = worker.seconds(form.solve, X, y, min(max(20 * theirs, 5), 30))
    return name, theirs, ours, "–" if isinstance(ours, str) else theirs / ours


def summary(rows):
    """A problem without a certified answer counts as over five times slower."""
    answered = [row for row in rows if not isinstance(row[2], str)]
    ratios, failed = np.array([row[3] for row in answered]), len(rows) - len(answered)
    noticed = np.array([ratio for _, _, ours, ratio in answered if ours > NEGLIGIBLE])
    return (
        f"{len(answered)} of {len(rows)} certified, at a geometric mean of "
        f"{np.exp(np.log(ratios).mean()):.2f}×. {(noticed < 1 / 2).sum() + failed} are over 2× "
        f"slower, and {(noticed < 1 / 5).sum() + failed} over 5×. Target: all, at 3×; at most "
        f"{len(rows) // 20}, and none."
    )


def run(which=("seen", "unseen")):
    worker = Worker()
    for seed, (title, tables) in enumerate({"seen": SEEN, "unseen": UNSEEN}.items()):
        if title in which:
            measured = (measure(worker, *each) for each in [*problems(*tables), *generated(seed)])
            header = ("problem", "scikit-learn s", "s", "speed-up")
            print("\n" + summary(table(f"The census: {title} tables", header, measured)))
    if worker.process:
        worker.process.kill()
