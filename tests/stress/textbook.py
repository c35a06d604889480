"""The built-ins' objectives and ranges, straight from the textbook."""

import numpy as np
from scipy import optimize, special

from tests.stress.cases import REGRESSIONS


def gram(case):
    """In extended precision, where the platform has it."""
    (name, gamma, degree), X = case.kernel, case.X.astype(np.longdouble)
    if name == "rbf":
        return np.exp(-gamma * sum((column[:, None] - column) ** 2 for column in X.T))
    return (gamma * X @ X.T + 1) ** degree


def objectives(case, sol, stretch=0.0):
    """The textbook's primal and dual objectives at the solution, whose feasibility is asserted.

    Any (w, b) bounds the optimum, so f may be stretched about y's middle to clear the margin.
    """
    kind, y, p, width, used = case.kind, case.y, case.p, case.width, case.s > 0
    s, alpha = np.where(used, case.s, 1e-300), sol.alpha.astype(np.longdouble)
    c = sol.alpha_star - alpha if kind in REGRESSIONS else alpha * y
    assert abs(c.sum()) <= 1e-11 * np.abs(c).sum() and not c[~used].any(), "Σαy = 0"
    if case.kernel[0] == "linear":
        X, w = case.X.astype(np.longdouble), sol.w.astype(np.longdouble)
        v = c @ (X - np.median(X, axis=0))
        f, w2, v2 = X @ w + sol.b, w @ w, v @ v
    else:
        K = gram(case)
        f, v2 = K @ sol.dual_coef, c @ K @ c
        f, w2 = f + sol.b, sol.dual_coef @ f
    f, w2 = f + stretch * (f - np.median(y) * (kind in REGRESSIONS)), w2 * (1 + stretch) ** 2
    m, r, N = y * f, np.abs(y - f) * used, s.sum()
    a, hinge = (np.abs(c) if kind in REGRESSIONS else alpha) / s, np.maximum(1 - m, 0)
    caps = {"c": p, "svr": p, "nu": 1 / N, "l1": 1 / N, "huberized": 4, "huber": width}
    free = ("hard", "budget", "square", "squared_hinge")
    assert kind in free or a.max() <= caps.get(kind, 1) * (1 + 1e-13), "α ≤ cap"
    assert kind == "square" or a.min() >= 0, "α ≥ 0"
    if kind == "hard":
        return w2 / 2 / m[used].min() ** 2, alpha.sum() - v2 / 2
    if kind == "nu":
        rho = sol.variables["rho"]
        assert rho > 0 and abs(alpha.sum() - p) < 1e-11 * p, "Σα = ν"
        return w2 / 2 - p * rho + s @ np.maximum(rho - m, 0) / N, -v2 / 2
    if kind == "budget":
        M = sol.variables["M"]
        assert s @ np.maximum(M - m - last_digits(case, sol), 0) <= M * (p + 1e-7 * N), "Σz ≤ B"
        return M / np.sqrt(w2), np.sqrt(v2) / (alpha.sum() - a.max() * p)
    if kind == "l1":
        return p * np.abs(w).sum() + s @ hinge / N, alpha.sum() * p / max(p, np.abs(v).max())
    level = (y - np.median(y)) * c / s
    parabola = a - a**2 / 4
    share = np.clip(a, 0, 1).astype(float)
    loss, g = {
        "deviance": (np.logaddexp(0, -m), special.entr(share) - special.xlog1py(1 - share, -share)),
        "square": ((1 - m) ** 2, parabola),
        "squared_hinge": (hinge**2, parabola),
        "huberized": (np.where(m < -1, -4 * m, hinge**2), parabola),
        "svr": (np.maximum(r - width, 0), level - width * a),
        "insensitive": (np.maximum(r - width, 0), level - width * a),
        "huber": (np.where(r < width, r**2 / 2, width * r - width**2 / 2), level - a**2 / 2),
    }.get(kind, (hinge, a))
    C, lam = (p, 1) if kind in ("c", "svr") else (1, p)
    return C * s @ loss + lam * w2 / 2, s @ g - v2 / (2 * lam)


def last_digits(case, sol):
    """How far rounding b and the coefficients to float64 can move each row's f."""
    linear = case.kernel[0] == "linear"
    terms = np.abs(case.X) @ np.abs(sol.w) if linear else np.abs(gram(case)) @ np.abs(sol.dual_coef)
    return 2 * np.finfo(float).eps * (terms + abs(sol.b))


def rounding(case, sol):
    """What that can add to the objective."""
    price = {"c": case.p, "svr": case.p, "nu": 1 / case.s.sum(), "l1": 1 / case.s.sum()}
    near = np.abs(sol.alpha) + np.abs(sol.multipliers.get("alpha_star", 0))
    if case.kind in (*price, "hinge", "insensitive"):
        near[sol.categories.margin] = price.get(case.kind, 1) * case.s[sol.categories.margin]
    return near @ last_digits(case, sol)


def least_budget(case):
    """min Σ s(1 − m)₊, by a linear program in an orthonormal basis of the features."""
    X, y, s = (part[case.s > 0] for part in (case.X, case.y, case.s))
    name, _, degree = case.kernel
    if name == "rbf":
        ids = np.unique(X + 0.0, axis=0, return_inverse=True)[1].ravel()
        return 2 * np.minimum(np.bincount(ids, s * (y > 0)), np.bincount(ids, s * (y < 0))).sum()
    basis = X = np.c_[np.ones(len(X)), (X - X[0]) / (np.ptp(X, axis=0) + 1e-300)]
    for power in range(degree if name == "poly" else 1):
        basis = (basis[:, :, None] * X[:, None]).reshape(len(X), -1) if power else basis
        U, values, _ = np.linalg.svd(basis, full_matrices=False)
        basis = U[:, values > 1e-10 * values[0]]
    A = (y[:, None] * basis).T * np.sqrt(len(y))
    return -optimize.linprog(-np.ones(len(y)), A_eq=A, b_eq=0 * A[:, 0], bounds=np.c_[0 * s, s]).fun


def refusal_is_right(case):
    s, least = case.s, least_budget(case)
    if case.kind == "hard":
        return least > 0
    asked = case.p * s.sum() if case.kind == "nu" else case.p
    most = 2 * min(s[case.y > 0].sum(), s[case.y < 0].sum())
    return asked <= least * (1 + 1e-6) or asked >= most * (1 - 1e-12)
