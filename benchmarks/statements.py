"""Statements of one's own, solved and certified, against the same problems in plain cvxpy."""

import tracemalloc
import warnings
from functools import partial

import numpy as np

import svmforms as sf
from benchmarks.harness import table, timed, verdict
from tests.literature import CASES
from tests.statements import route_of

RBF = sf.RBF(1 / 12)
PATIENCE = 15.0
# A statement whose dual is a box, and the built-in that has as many rows and the same kind of loss
BOXES = {
    "TwoC": sf.CSVC(),
    "NoIntercept": sf.CSVC(),
    "Prior": sf.CSVC(),
    "PinballSVC": sf.CSVC(),
    "Reject": sf.EpsilonSVR(),
    "QuantileRegression": sf.EpsilonSVR(),
    "AsymmetricTube": sf.EpsilonSVR(),
    "InsensitivePinball": sf.EpsilonSVR(),
    "NuSVR": sf.EpsilonSVR(),
    "Expectile": sf.PenalizedSVR("huber"),
    "Proximal": sf.PenalizedSVC("square"),
    "LSSVM": sf.PenalizedSVC("square"),
}


def _solver(case, N, kernel=None):
    X, y, extra = case.data(N)
    form = case.form.with_params(kernel=kernel or sf.Linear())
    return partial(form.solve, X, y, **extra)


def _plain(case, N, kernel, limit):
    X, y, extra = case.data(N)
    problem = case.plain(X, y, np.ones(N), extra, kernel)
    with warnings.catch_warnings(action="ignore"):
        problem.solve("CLARABEL", time_limit=limit)
    return problem


def against_cvxpy(N, kernel=None):
    """Plain cvxpy runs Clarabel at its default tolerances, and checks nothing.

    It is stopped after ``PATIENCE`` seconds or 12 times our time, which understates the speed-up.
    """
    for name, case in CASES.items():
        if kernel and not case.takes_kernel:
            continue
        solve = _solver(case, N, kernel)
        solve()  # compiles, and builds any graph
        ours, solution = timed(solve)
        limit = max(PATIENCE, 12 * ours) if kernel else np.inf
        theirs, problem = timed(partial(_plain, case, N, kernel, limit))
        stopped = theirs > limit
        assert stopped or np.isclose(solution.primal_objective, problem.value, rtol=1e-5), name
        ended = "stopped" if stopped else "solved"
        yield name, route_of(solution), ours, f"{solution.gap:.0e}", ended, theirs, theirs / ours


def against_built_ins(N, kernel=None):
    for name, built_in in BOXES.items():
        case = CASES[name]
        if kernel and not case.takes_kernel:
            continue
        X, y, _ = CASES["Expectile" if built_in.task == "regression" else "TwoC"].data(N)
        theirs = timed(partial(built_in.with_params(kernel=kernel or sf.Linear()).solve, X, y))[0]
        ours = timed(_solver(case, N, kernel))[0]
        yield name, type(built_in).__name__, ours, theirs, ours / theirs


def _peak(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def at_scale():
    for name in (name for name in CASES if name != "Laplacian"):  # its graph takes minutes to build
        small, large = (_solver(CASES[name], N) for N in (30_000, 300_000))
        seconds = [timed(solve)[0] for solve in (small, large)]
        memory = [_peak(solve) for solve in (small, large)]
        yield name, seconds[1], seconds[1] / seconds[0], memory[1], memory[1] / memory[0]


def run():
    header = ("statement", "route", "s", "gap", "plain cvxpy", "s", "speed-up")
    rows = table("30,000 rows, linear", header, against_cvxpy(30_000))
    verdict([row[-1] for row in rows], "25, and each at least 3")
    rows = table("60 rows, linear", header, against_cvxpy(60))
    verdict([1 / row[-1] for row in rows], "at most 1.5 times as long")
    for N, kernel in (20_000, None), (2000, RBF):
        columns = ("statement", "built-in", "s", "built-in, s", "ratio")
        rows = table(
            f"A box, {N:,} rows, {kernel or 'linear'}", columns, against_built_ins(N, kernel)
        )
        verdict([row[-1] for row in rows], "at most 2")
    peak = _peak(_solver(CASES["TwoC"], 30_000, RBF))
    print(f"\nTwoC with RBF at 30,000 rows allocates at most {peak:.0f} MB. Target: 2,000.")
    rows = table("300,000 rows", ("statement", "s", "over 30,000", "MB", "over 30,000"), at_scale())
    verdict([row[2] for row in rows], "about 10")
    rows = table("1,500 rows, RBF", header, against_cvxpy(1500, RBF))
    verdict([row[-1] for row in rows], "100, and each at least 10")
