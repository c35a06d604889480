"""What must hold for every certified result."""

import time
from decimal import Decimal, localcontext

import numpy as np
from scipy import sparse

import svmforms as sf
from tests.stress import optimum, textbook
from tests.stress.cases import REGRESSIONS, ZOO, formulation
from tests.stress.digits import DIGITS, exactly

TOL, CLOSE = 1e-8, 1e-6
HANG = 20.0  # seconds
HINGES = ("hard", "c", "hinge", "nu", "budget", "l1", "svr", "insensitive", "one_class", "svdd")


def has_many_digits(sol):
    return hasattr(sol.predictor, "bits")


def judge_objectives(case, sol):
    """The solution's own numbers bear out its certificate."""
    primal, dual = textbook.objectives(case, sol)
    if case.kind in ("c", "svr") and primal - dual > TOL * primal:  # C magnifies f's last digits
        primal = min(primal, *(textbook.objectives(case, sol, 0.1**k)[0] for k in range(9, 15)))
    allowed = TOL * max(abs(primal), abs(dual)) + textbook.rounding(case, sol)
    assert abs(primal - dual) <= allowed, f"the gap is {float(abs(1 - dual / primal)):.1e}"
    assert abs(sol.primal_objective - primal) <= allowed, "the objective is misreported"


def judge_digits(case, sol):
    """Where floats can't give f, its long coefficients do, and they are the multipliers'."""
    rows, f = np.arange(0, len(case.y), len(case.y) // 10 + 1), sol.predictor
    with localcontext(prec=DIGITS):
        *coef, b = (exactly(a) / exactly(d) for a, d in map(_ratio, [*f.coef, f.b]))
        true = (optimum.gram(case.kernel, case.X[rows], f.points) @ coef + b).astype(float)
    if sol.data.task != "unlabelled":
        assert np.allclose(true, sol.fitted[rows], 1e-9, 1e-9 * _level(case, sol)), (
            "f is not the kernel's"
        )


def _ratio(number):
    return (Decimal(int(part)) for part in number.as_integer_ratio())


def _level(case, sol):
    """What a change in f is measured against."""
    if case.kind in REGRESSIONS:
        spread = np.abs(case.y - np.median(case.y[case.s > 0]))[case.s > 0]
        return np.median(spread[spread > 0]) + abs(sol.level) if spread.any() else 1.0
    return abs(sol.level) or abs(sol.b) + sol.norm**2


def judge_bounds(case, sol):
    """The true optimum lies between the bounds, with no tolerance, and has this f."""
    with localcontext(prec=DIGITS):
        value, error, true = optimum.optimum(case)
        low, high = sorted(exactly([sol.dual_objective, sol.primal_objective]))
        if sol.proved:
            assert low <= value + 10 * error, f"the optimum is {low - value:.1e} below its bounds"
            assert value - 10 * error <= high, f"the optimum is {value - high:.1e} above its bounds"
        if true is None:
            return
        if case.kernel[0] == "linear":
            f = exactly(case.X[case.s > 0]) @ exactly(sol.w)
        else:
            f = exactly(sol.fitted[case.s > 0])
        if case.kind == "svdd" and case.kernel[0] != "linear":
            f += optimum.gram(case.kernel, *[case.X[case.s > 0]] * 2).diagonal() / 2
        true = true.reshape(f.shape)
        middle = np.argsort(true, axis=0)[len(f) // 2]
        f, true = (part - np.take_along_axis(part, middle[None], 0) for part in (f, true))
        off, true = np.abs(f - true).astype(float), np.abs(true).astype(float)
    rounding = 1e-13 * (
        abs(np.max(sol.b)) + np.abs(sol.dual_coef).sum() * (case.kernel[0] == "rbf")
    )
    assert (
        off <= CLOSE * (_level(case, sol) + true) + rounding * (not has_many_digits(sol))
    ).all(), f"f is off by {off.max():.1e}"


def judge_categories(case, sol):
    categories, used = sol.categories, case.s > 0
    if case.kind in REGRESSIONS and case.kind != "nu_svr":  # whose Σ(α + α*) is fixed
        assert not (sol.alpha * sol.alpha_star).any(), "α and α* are both positive"
    if case.kind in (*HINGES, "nu_svr", "squared_hinge", "huberized", "elastic_net"):
        assert not np.isin(sol.support, categories.inside).any(), "α > 0 inside"
    if case.kind in HINGES and used[categories.violating].any():
        share = (sol.alpha + sol.multipliers.get("alpha_star", 0)) / np.where(used, case.s, np.nan)
        assert np.nanmin(share[categories.violating]) >= np.nanmax(share) * (1 - 1e-13), (
            "α < cap past the margin"
        )
    if case.kind in REGRESSIONS:
        return
    labels, some = sol.predict(case.X), range(0, len(used), len(used) // 12 + 1)
    assert all(sol.predict(case.X[[i]])[0] == labels[i] for i in some), (
        "a label depends on its batch"
    )
    outside = labels != (1 if sol.classes is None else case.y)
    expected = categories.violating if sol.classes is None else categories.misclassified
    assert np.array_equal(np.flatnonzero(outside & used), expected[used[expected]]), "predict"


def judge(case, sol):
    """Raise unless the result is right. Returns whether its bounds were compared to 50 digits."""
    if has_many_digits(sol):
        judge_digits(case, sol)
    elif case.kind not in ZOO:
        judge_objectives(case, sol)
    judge_categories(case, sol)
    assert sol.kkt().ok, f"{sol.kkt().failed} fails"
    if optimum.is_small(case):
        judge_bounds(case, sol)
    if len(case.y) < 200:
        own = {n: sol.multipliers[n] for n in ("alpha", "alpha_star") if n in sol.multipliers}
        own |= {"b": sol.b} | ({"w": sol.w} if "w" in sol.variables else {})
        report = sol.formulation.check(_as_given(case), case.y, case.s, **own, **case.extra)
        assert report.ok, f"check rejects its own answer: {report.failed}"
    return optimum.is_small(case) and sol.proved


def _as_given(case):
    return sparse.csr_matrix(case.X) if case.sparse else case.X


def solve(case):
    return formulation(case).solve(_as_given(case), case.y, case.s, **case.options, **case.extra)


def outcome(case):
    """Certified (perhaps "to 50 digits"), refused, not certified, or a fault in capitals."""
    started = time.process_time()
    try:
        sol = solve(case)
        if time.process_time() - started > HANG:
            return "HANG", ""
        return "certified", "to 50 digits" if judge(case, sol) else ""
    except (sf.NotSeparableError, sf.ParameterRangeError) as error:
        return ("refused", "") if textbook.refusal_is_right(case) else ("WRONG", str(error))
    except sf.NotCertifiedError as error:
        return "HANG" if time.process_time() - started > HANG else "not certified", str(error)
    except AssertionError as error:
        return "WRONG", str(error)
    except Exception as error:
        return "CRASH", repr(error)
