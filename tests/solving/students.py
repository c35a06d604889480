"""A student who solves the dual in plain cvxpy, with any of the usual slips."""

import cvxpy as cp
import numpy as np

WORDS = {
    "half": "½",
    "half in dual": "½",
    "balance": "dropped",
    "mean": "C/N",
    "labels": "Gram",
    "cap": "forgotten",
    "sign of b": "−b for b",
}


def problem(seed):
    """A few points with whole coordinates, and a C."""
    rng = np.random.default_rng(seed)
    N = rng.integers(4, 8)
    y = rng.permutation(np.r_[-1, 1, rng.choice([-1, 1], N - 2)])
    return rng.integers(-2, 4, (N, 2)) + y[:, None], y, rng.choice([0.25, 0.5, 1, 2, np.inf])


def answer(X, y, C, slips=()):
    """w, b and α, or None if that dual has no optimum."""
    alpha, cap = cp.Variable(len(y)), C / len(y) if "mean" in slips else C
    cap = np.inf if "cap" in slips else cap
    price = 0.25 if "half" in slips else 1 if "half in dual" in slips else 0.5
    v = X.T @ (alpha if "labels" in slips else cp.multiply(y, alpha))
    limits = [alpha >= 0, alpha <= min(cap, 1e4)] + [y @ alpha == 0] * ("balance" not in slips)
    dual = cp.Problem(cp.Maximize(cp.sum(alpha) - price * cp.sum_squares(v)), limits)
    dual.solve(cp.HIGHS, qp_regularization_value=0, time_limit=1)
    if dual.status != "optimal" or alpha.value.max() > 50:
        return None
    a = np.where(alpha.value > 1e-9, alpha.value, 0)
    w, free = X.T @ (a * y) / (2 if "half" in slips else 1), (a > 0) & (a < cap - 1e-9)
    if "balance" in slips or not free.any():
        return {"w": w, "alpha": a} | ({"b": 0.0} if "balance" in slips else {})
    b = (y - X @ w)[free][0]
    return {"w": w, "b": -b if "sign of b" in slips else b, "alpha": a}


def named(report):
    """The words of the slips that a report names."""
    notes = " ".join(report.notes[1:])
    return {word for word in [*WORDS.values(), "reversed", "y's sign"] if word in notes}
