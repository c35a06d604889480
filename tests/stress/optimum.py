"""Each formulation's optimum on a small problem, from its textbook dual, to 50 digits."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np

from tests.stress.digits import INFINITY, exactly, minimise

LARGEST = 14  # rows of positive weight


class Optimum(NamedTuple):
    """The optimal value with its error, and f − b at each point where that is unique."""

    value: Decimal
    error: Decimal
    f: np.ndarray | None


def is_small(case):
    """The robust model's dual is no quadratic program."""
    rows = np.count_nonzero(case.s) * (2 if case.kind == "crammer_singer" else 1)
    many_bounds = case.kind in ("l1", "elastic_net") and case.X.shape[1] > 15
    return rows <= LARGEST and case.kind != "robust" and not many_bounds


def gram(kernel, A, B):
    (name, gamma, degree), A, B = kernel, exactly(A), exactly(B)
    if name == "rbf":
        return np.exp(-Decimal(float(gamma)) * ((A[:, None] - B) ** 2).sum(axis=2))
    return A @ B.T if name == "linear" else (Decimal(float(gamma)) * A @ B.T + 1) ** degree


def optimum(case):
    """Maximise gainᵀx − ½xᵀ(SᵀKS/λ + D)x over a box and equations. Sx is the points' pull."""
    used, kind = case.s > 0, case.kind
    X, y, s = (exactly(part[used]) for part in (case.X, case.y, case.s))
    p, width, K, N = exactly(case.p), exactly(case.width), gram(case.kernel, X, X), len(y)
    one, zero, eye = exactly(np.ones(N)), exactly(np.zeros(N)), exactly(np.eye(N))
    S, gain, lo, hi, lam, D, curved = eye * y, one, zero, p * s, 1, 0, None
    equations, balance, centre = [], 0, 0

    def more(count, gains, low, high):
        """Further variables, which pull on no point."""
        nonlocal S, gain, lo, hi
        S = np.c_[S, exactly(np.zeros((len(S), count)))]
        gain, lo, hi = (
            np.r_[a, exactly(np.full(count, b, object))]
            for a, b in ((gain, gains), (lo, low), (hi, high))
        )

    if kind in (
        "hinge",
        "deviance",
        "square",
        "squared_hinge",
        "huberized",
        "insensitive",
        "huber",
    ):
        lam, hi = p, s
    if kind in ("svr", "insensitive", "nu_svr"):
        epsilon = 0 if kind == "nu_svr" else width
        S, gain, lo, hi = np.c_[eye, -eye], np.r_[y, -y] - epsilon, np.r_[lo, lo], np.r_[hi, hi]
        equations += [(np.r_[one, one], p * width * s.sum())] * (kind == "nu_svr")
    elif kind == "huber":
        S, gain, lo, hi, D = eye, y, -width * s, width * s, np.diag(1 / s)
    elif kind == "quantile":
        S, gain, lo, hi = eye, y, (width - 1) * p * s, width * p * s
    elif kind in ("square", "squared_hinge", "huberized", "least_squares"):
        D = np.diag(1 / (s * (p if kind == "least_squares" else 2)))
        hi, lo = (
            4 * s if kind == "huberized" else one * INFINITY,
            -one * INFINITY if "square" in kind and "hinge" not in kind else lo,
        )
    elif kind == "deviance":
        gain = zero

        def curved(x):
            a, b = (np.array([v.ln() for v in share]) for share in (x / s, 1 - x / s))
            return x @ a + (s - x) @ b, a - b, 1 / x + 1 / (s - x)

    elif kind == "pinball":
        lo = -width * hi
    elif kind == "hard" or (kind == "budget" and not p):
        hi = one * INFINITY
    elif kind == "budget":  # α + room = C·s, and C costs B
        hi = one * INFINITY
        more(N, 0, 0, INFINITY)
        more(1, -p, 0, INFINITY)
        equations += [(row, 0) for row in np.c_[eye, eye, -s]]
    elif kind == "nu":  # a ν within rounding of its upper end stands for that end
        gain, hi = zero, s / s.sum()
        equations += [(one, min(p, 2 * min(hi[y > 0].sum(), hi[y < 0].sum())))]
    elif kind in ("one_class", "svdd"):
        S, hi, balance = eye, s / (width * s.sum()), 1
        gain = K.diagonal() / 2 if kind == "svdd" else zero
    elif kind in ("l1", "elastic_net"):  # u is the part of Σαyx that the ℓ₁ penalty takes up
        n, radius = X.shape[1], p if kind == "l1" else width
        hi = s / s.sum() if kind == "l1" else s
        more(n, 0, -radius, radius)
        left = np.c_[X.T * y, -exactly(np.eye(n))]
        K, D = 0 * K, 0 if kind == "l1" else left.T @ left / p
        equations += [(row, 0) for row in left] * (kind == "l1")
    elif kind == "fair":
        members = (np.unique(group := case.extra["group"][used])[:, None] == group) * s
        contrast = (members / members.sum(axis=1, keepdims=True) - s / s.sum()).T
        more(2 * contrast.shape[1], -width, 0, INFINITY)
        S[:, N:] = np.c_[-contrast, contrast]
    elif kind == "svm_plus":  # the second function's pull is α + β − C·s
        hi, Z = one * INFINITY, exactly(case.extra["privileged"][used])
        more(N, 0, 0, INFINITY)
        both, G = np.c_[eye, eye], Z @ Z.T / width
        D, gain, centre = both.T @ G @ both, gain + p * s @ G @ both, p * p * s @ G @ s / 2
        equations += [(np.r_[one, one], p * s.sum())]
    elif kind == "crammer_singer":  # a multiplier for each point and class, in rows
        own = exactly(y[:, None] == np.unique(y))
        k = own.shape[1]
        each = np.kron(eye, exactly(np.ones(k)))
        S = own.reshape(-1, 1) * each.repeat(k, axis=0) - exactly(np.eye(N * k))
        K, gain = np.kron(K, exactly(np.eye(k))), 1 - own.ravel()
        lo, hi = 0 * gain, (0 * gain + 1) * INFINITY
        equations += [
            *zip(each, p * s, strict=True),
            *((S[c::k].sum(axis=0), 0) for c in range(k - 1)),
        ]
    equations += [(S.sum(axis=0), balance)] * (kind != "crammer_singer")

    E, e = (exactly(np.array(part, dtype=object)) for part in zip(*equations, strict=True))
    value, x, error = minimise(S.T @ K @ S / lam + D, -gain, E, e, lo, hi, curved)
    value, f = -value - centre, K @ S @ x / lam
    if kind == "budget":
        M = 1 / (2 * value).sqrt()
        return Optimum(M, M * error / value, M * f)
    return Optimum(
        value, error, X @ left @ x / p if kind == "elastic_net" else None if kind == "l1" else f
    )
