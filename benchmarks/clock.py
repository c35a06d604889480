"""How long after its time limit, or after Ctrl-C, a long solve ends."""

import signal
import subprocess
import sys
import time
import warnings
from dataclasses import dataclass

import cvxpy as cp

import svmforms as sf
from benchmarks.harness import table
from benchmarks.problems import problem

RBF = sf.RBF()


@dataclass(frozen=True)
class PowerLoss(sf.Classification):
    """A statement that goes whole to Clarabel."""

    def state_primal(self, data, f):
        losses = cp.exp(cp.pos(1 - f.margins)) + cp.log_sum_exp(f.w)
        return sf.Program(cp.Minimize(f.norm2 + data.weights @ losses))


CASES = {
    "SMO": (sf.CSVC(kernel=RBF), "curve 200000x8", {}),
    "SMO, large C": (sf.CSVC(1e4, kernel=RBF), "curve 20000x8", {}),
    "SMO, ν": (sf.NuSVC(kernel=RBF), "curve 100000x8", {}),
    "conjugate gradients": (sf.PenalizedSVC("square", 1e-3, kernel=RBF), "curve 40000x8", {}),
    "Newton, kernel": (sf.PenalizedSVC("deviance", 1e-2, kernel=RBF), "curve 20000x8", {}),
    "interior, kernel": (sf.CSVC(kernel=RBF), "curve 8000x8", {"solver": "interior"}),
    "interior, linear": (sf.CSVC(), "dense 20000x2500", {}),
    "coordinate": (sf.CSVC(100), "sparse 200000x200000", {}),
    "simplex": (sf.SparseSVC(1e-4), "dense 20000x600", {}),
    "separability": (sf.HardMargin(), "dense 20000x600", {}),
    "band": (sf.zoo.ElasticNetSVC(1e-4, 1e-4), "dense 100000x400", {}),
    "band, kernel": (sf.zoo.CrammerSinger(kernel=RBF), "curve 2500x8", {}),
    "Clarabel, any statement": (PowerLoss(), "dense 100000x20", {}),
    "Clarabel, a dual": (sf.CSVC(kernel=RBF), "curve 3000x8", {"side": "dual"}),
}


def late(name, seconds):
    """The seconds by which a time limit, and then Ctrl-C, are overrun, and the gap at the limit."""
    form, data, options = CASES[name]
    X, y = problem(data)
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        solution = form.solve(X, y, time_limit=seconds, **options)
    limit, started = time.perf_counter() - started - seconds, time.perf_counter()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    press = f"import os, time; time.sleep({seconds}); os.kill(os.getppid(), {signal.SIGINT:d})"
    with subprocess.Popen([sys.executable, "-S", "-c", press]):
        try:
            form.solve(X, y, **options)
            time.sleep(seconds)
        except KeyboardInterrupt:
            return name, data, seconds, solution.gap, limit, time.perf_counter() - started - seconds


def run(names=CASES):
    sf.CSVC(100, kernel=RBF).solve(*problem("curve 4000x8"))  # load the compiled loops
    sf.CSVC().solve(*problem("sparse 2000x5000"))
    header = ("route", "data", "after s", "gap", "past the limit s", "past Ctrl-C s")
    rows = table("The clock", header, (late(name, s) for name in names for s in (1, 3)))
    print(f"\nAt most {max(max(row[-2:]) for row in rows):.2f} s late. Target: 1 s.")
