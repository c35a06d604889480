"""A million rows, a kernel on 50,000 points, and the first solve of a new process."""

import os
import subprocess
import sys
import tempfile
import tracemalloc

import numpy as np

import svmforms as sf
from benchmarks.harness import table, timed
from benchmarks.problems import problem

PEAK = """
import resource, svmforms as sf
from benchmarks.problems import problem
solution = sf.CSVC(kernel=sf.RBF()).solve(*problem("curve 50000x8"), tol=1e-9)
print(solution.route.seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""
POINTS = (
    "import numpy as np; X = np.random.default_rng(0).normal(size=(2000, 5)); y = X.prod(1) > 0"
)
OURS = "import svmforms as sf; sf.CSVC(kernel=sf.RBF()).solve(X, y)"
THEIRS = "import cvxpy; from sklearn.svm import SVC; SVC().fit(X, y)"


def process(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, check=True, capture_output=True
    ).stdout


def just_installed(code):
    with tempfile.TemporaryDirectory() as empty:
        return process(f"{POINTS}; {code}", NUMBA_CACHE_DIR=empty)


def rows():
    sf.CSVC(100, kernel=sf.RBF()).solve(*problem("curve 4000x8"))  # compile the loops
    seconds, gigabytes = map(float, process(PEAK).split())  # first, while this process is small
    yield f"50,000 × 8, RBF ({seconds:.1f} s): peak memory in GB", gigabytes, "under 2"
    ours, theirs = (timed(lambda c=c: just_installed(c), 4)[0] for c in (OURS, THEIRS))
    yield f"A new process ({ours:.2f} s): time over the peers'", ours / theirs, "at most 2"

    X, y = problem("dense 1000000x50")
    one_pass, _ = timed(lambda: X @ np.ones(50))
    whole, _ = timed(lambda: sf.CSVC().solve(X, y, tol=1e-9), 2)
    tenth, _ = timed(lambda: sf.CSVC().solve(X[:100_000], y[:100_000], tol=1e-9))
    yield f"1,000,000 × 50 ({whole:.2f} s): time in passes of X @ w", whole / one_pass, "at most 60"
    yield "The same: time over that of 100,000 rows", whole / tenth, "at most 12"
    tracemalloc.start()
    sf.CSVC().solve(X, y, tol=1e-9)
    yield (
        "The same: extra memory over X's",
        tracemalloc.get_traced_memory()[1] / X.nbytes,
        "under 1.5",
    )
    tracemalloc.stop()


def run():
    table("Scale and start-up", ["work", "measured", "target"], rows())
