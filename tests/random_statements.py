"""Seeded random statements on raw data, against the same problem in plain cvxpy.

Each draws a loss, a penalty, a constraint, a spelling and weights. ``python -m
tests.random_statements`` runs 5,000 of them, and two numbers after that name a range of seeds.
"""

import sys
import warnings
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
from joblib import Parallel, delayed
from scipy import sparse

import svmforms as sf
from tests.statements import route_of, stating
from tests.stress.cases import points

AGREE = 1e-6  # what plain cvxpy's own answers are good for

# A loss is a function of the margins m, or of the residuals r. A list is the largest of its lines.
LOSSES = {
    "classification": {
        "hinge": lambda m, v: [1 - m, 0],
        "pinball": lambda m, v: [1 - m, 0.3 * (m - 1)],
        "double hinge": lambda m, v: [1 - m, 1 - 3 * m, 0],
        "nu": lambda m, v: [v.level - m, 0],
        "robust": lambda m, v: [1 - m + 0.1 * cp.norm(v.w), 0],
        "squared hinge": lambda m, v: cp.square(cp.pos(1 - m)),
        "hinge and its square": lambda m, v: cp.pos(1 - m) + cp.square(cp.pos(1 - m)),
        "square": lambda m, v: cp.square(1 - m),
        "huberized": lambda m, v: cp.huber(cp.pos(1 - m), 1.5),
        "logistic": lambda m, v: cp.logistic(-m),
        "exponential": lambda m, v: cp.exp(-m),
        "variance": lambda m, v: cp.pos(1 - m) + 0.2 * cp.square(m - cp.mean(m)),
    },
    "regression": {
        "insensitive": lambda r, v: [r - 0.3, -r - 0.3, 0],
        "nested": lambda r, v: cp.pos(cp.abs(r) - 0.3),
        "absolute": lambda r, v: cp.abs(r),
        "quantile": lambda r, v: [0.8 * r, -0.2 * r],
        "nu": lambda r, v: [r + v.level, v.level - r, 0],
        "huber": lambda r, v: cp.huber(r, 0.5),
        "square": lambda r, v: cp.square(r),
        "squared insensitive": lambda r, v: cp.square(cp.pos(cp.abs(r) - 0.3)),
        "expectile": lambda r, v: 0.8 * cp.square(cp.pos(r)) + 0.2 * cp.square(cp.neg(r)),
        "pairs": lambda r, v: [r[1:] - r[:-1], 0],
    },
    "multiclass": {
        "worst rival": lambda m, v: cp.max(v.rivals - m, axis=1),
        "every rival": lambda m, v: cp.sum(cp.pos(v.rivals - m), axis=1),
    },
}
ROUND = {  # these see only ‖w‖, so they take a kernel
    "ridge": lambda w, b: cp.sum_squares(w) / 2,
    "ridge and b": lambda w, b: cp.sum_squares(w) / 2 + cp.sum_squares(b),
    "norm": lambda w, b: cp.norm(cp.vec(w, "F")),
}
PENALTIES = ROUND | {
    "lasso": lambda w, b: cp.sum(cp.abs(w)),
    "elastic": lambda w, b: cp.norm1(cp.vec(w, "F")) + cp.sum_squares(w),
    "groups": lambda w, b: sum(cp.norm(cp.vec(w[k : k + 2], "F")) for k in range(0, w.shape[0], 2)),
    "largest": lambda w, b: cp.max(cp.abs(w)),
    "prior": lambda w, b: cp.sum_squares(w - 0.01),
    "smooth": lambda w, b: cp.quad_form(cp.vec(w, "F"), np.eye(w.size) + 0.5),
    "nuclear": lambda w, b: cp.normNuc(cp.reshape(w, (2 - w.size % 2, -1), "F")),
}
FREE = {  # and so do these
    "none": lambda v: None,
    "no intercept": lambda v: v.b == 0,
    "ball": lambda v: cp.norm(cp.vec(v.w, "F")) <= v.size,
    "fair": lambda v: cp.abs(cp.mean(v.f[::2]) - cp.mean(v.f[1::2])) <= 0.01,
    "capped values": lambda v: v.f <= v.top,
}
CONSTRAINTS = FREE | {
    "signs": lambda v: v.w >= 0,
    "bounds": lambda v: cp.abs(v.w) <= v.size / 2,
    "diamond": lambda v: cp.sum(cp.abs(v.w)) <= v.size,
    "balanced": lambda v: cp.sum(v.w) == 0,
}
SPELLINGS = ["atoms", "slack", "signed slack", "named", "by hand", "in halves", "maximised"]
BASES = {
    "classification": sf.Classification,
    "regression": sf.Regression,
    "multiclass": sf.Multiclass,
}


@dataclass
class Case:
    task: str
    loss: str
    penalty: str
    constraint: str
    spelling: str
    X: np.ndarray
    y: np.ndarray
    s: np.ndarray  # weights
    C: float
    gamma: float | None  # of an RBF kernel
    sparse: bool

    def __str__(self):
        names = self.task, self.loss, self.penalty, self.constraint, self.spelling
        return f"{', '.join(names)}, {self.X.shape}, C = {self.C:.2g}" + ", RBF" * bool(self.gamma)


def draw(seed):
    rng = np.random.default_rng(seed)

    def one(of, first=0.0):
        return list(of)[0 if rng.random() < first else rng.integers(len(of))]

    task, kernel = rng.choice(list(LOSSES), p=[0.55, 0.35, 0.1]), rng.random() < 0.2
    loss = one(LOSSES[task])
    most = 300 if kernel or loss == "variance" else 9000  # plain cvxpy needs an N × N block
    sizes = [rng.integers(8, 20), rng.integers(20, 200), rng.integers(200, most)]
    N = int(rng.choice(sizes, p=[0.2, 0.72, 0.08]))
    X = points(rng, N, int(rng.choice([1, 2, 3, 5, 12])))
    n = X.shape[1]
    f = X @ rng.normal(size=n) / np.sqrt(n) + rng.choice([0.1, 0.5, 2]) * rng.normal(size=N)
    s = [np.ones(N), rng.integers(0, 4, N) * 1.0, np.exp(rng.normal(size=N))][rng.integers(3)]
    s[np.argsort(f)[[0, 1, N // 2, -2, -1]]] = 1
    y = {
        "classification": np.where(f > np.quantile(f, rng.choice([0.5, 0.5, 0.8])), 1.0, -1.0),
        "regression": f + rng.choice([0, 0, 0, 1000]),
        "multiclass": np.digitize(f, np.quantile(f, [0.3, 0.7])),
    }[task]
    scale = rng.choice(["unit", "unit", "all", "mixed", "offset"])
    factors = {"all": 10 ** rng.uniform(-2, 2), "mixed": 10 ** rng.uniform(-2, 3, n)}
    X = X * factors.get(scale, 1) + (scale == "offset") * 10 ** rng.uniform(0, 3, n)
    gamma = 10 ** rng.uniform(-1, 1) / ((X - X[0]).var(axis=0).sum() or 1) if kernel else None
    parts = one(ROUND if kernel else PENALTIES, 0.35), one(FREE if kernel else CONSTRAINTS, 0.4)
    if loss == "nu" and task == "classification":  # a penalty of degree one leaves it unbounded
        parts = "ridge", parts[1]
    C, spelling = 10 ** rng.uniform(-2, 2), one(SPELLINGS)
    return Case(task, loss, *parts, spelling, X, y, s, C, gamma, rng.random() < 0.1)


def problem(case, w, b, f, y, s, spelling):
    """The objective, the constraints by name, and the margin's level if that is a variable."""
    v = SimpleNamespace(w=w, b=b, f=f, level=cp.Variable(name="level"), top=abs(y).max() + 0.5)
    v.size, constraints = 1 if case.gamma else 0.5 / (case.X.std() or 1), {}
    if case.task == "multiclass":
        v.rivals = 1 - np.eye(3)[y]
        u = cp.outer(f[np.arange(len(y)), y], np.ones(3)) - f
    else:
        u = cp.multiply(y, f) if case.task == "classification" else y - f
    if spelling == "named":
        named = cp.Variable(u.shape, name="u")
        u, constraints["alpha"] = named, named == u
    loss = LOSSES[case.task][case.loss](u, v)
    if isinstance(loss, list) and "slack" in spelling:
        signed = spelling == "signed slack" and isinstance(loss[-1], int)
        z = cp.Variable(loss[0].shape, name="z", nonneg=signed)
        constraints |= {
            f"line{k}": z >= line for k, line in enumerate(loss[: -1 if signed else None])
        }
        loss = z
    elif isinstance(loss, list):
        loss = cp.maximum(*loss)
    cost, half = case.C * s[: loss.size], loss.size // 2
    total = (
        cost[:half] @ loss[:half] + cost[half:] @ loss[half:]
        if spelling == "in halves"
        else cost @ loss
    )
    if case.loss == "nu":  # a share at which no constant f can gain without limit
        share = (
            min(s[y > 0].sum(), s[y < 0].sum()) if case.task == "classification" else s.sum() / 2
        )
        total -= 0.9 * case.C * share * v.level
    if (constraint := CONSTRAINTS[case.constraint](v)) is not None:
        constraints["mu"] = constraint
    return total + PENALTIES[case.penalty](w, b), constraints, v.level


def formulation(case):
    def statement(data, f):
        values = f.values
        if case.spelling == "by hand" and not case.gamma and case.task != "multiclass":
            values = data.X @ f.w + f.b
        total, constraints, _ = problem(case, f.w, f.b, values, data.y, data.weights, case.spelling)
        objective = cp.Maximize(-total) if case.spelling == "maximised" else cp.Minimize(total)
        return sf.Program(objective, **constraints)

    kernel = sf.RBF(case.gamma) if case.gamma else sf.Linear()
    return stating(statement, BASES[case.task], kernel=kernel)


class Plain:
    """The same problem without svmforms, in atoms alone so that any w and b have a value."""

    def __init__(self, case):
        self.case, self.used = case, case.s > 0
        X, y, s = (part[self.used] for part in (case.X, case.y, case.s))
        if case.gamma:
            values, U = np.linalg.eigh(np.exp(-case.gamma * ((X[:, None] - X) ** 2).sum(axis=2)))
            X = U * np.sqrt(np.maximum(values, 0))
        self.X, columns = X, (3,) if case.task == "multiclass" else ()
        self.w, self.b = cp.Variable((X.shape[1], *columns)), cp.Variable(columns)
        self.f = cp.Variable((len(y), *columns))
        self.total, self.constraints, self.level = problem(
            case, self.w, self.b, self.f, y, s, "atoms"
        )

    def solve(self):
        """The optimal value by Clarabel, and the true objective at its answer if feasible."""
        b = cp.outer(np.ones(len(self.X)), self.b) if self.b.shape else self.b
        plain = cp.Problem(
            cp.Minimize(self.total), [self.f == self.X @ self.w + b, *self.constraints.values()]
        )
        try:
            plain.solve(
                "CLARABEL",
                canon_backend="SCIPY",
                tol_gap_abs=1e-10,
                tol_gap_rel=1e-10,
                tol_feas=1e-10,
            )
        except cp.SolverError:
            return np.nan, np.inf
        if self.w.value is None:
            return np.nan, np.inf
        return plain.solution.opt_val, self.value(self.w.value, self.b.value, self.level.value, 0)

    def value(self, w, b, level, leeway):
        """The objective at a point, which is infinite if that breaks a constraint."""
        self.w.value, self.b.value, self.level.value, self.f.value = (
            w,
            b,
            level or 0,
            self.X @ w + b,
        )
        size = 1 + np.abs(self.f.value).max()
        broken = any(np.max(c.violation()) > leeway * size for c in self.constraints.values())
        return np.inf if broken else float(self.total.value)

    def at(self, solution):
        """The objective at svmforms' answer."""
        w = self.X.T @ solution.dual_coef[self.used] if self.case.gamma else solution.w
        return self.value(w, solution.b, solution.variables.get("level"), 1e-9)


def outcome(seed):
    """The route, and "agrees", "better" if plain cvxpy falls short, or a fault in capitals."""
    case = draw(seed)
    try:
        X = sparse.csr_matrix(case.X) if case.sparse else case.X
        solution = formulation(case).solve(X, case.y, case.s)
    except sf.NotCertifiedError as error:
        return "none", "NOT CERTIFIED", str(error)
    except Exception as error:
        return "none", "CRASH", repr(error)
    sign, plain = -1 if case.spelling == "maximised" else 1, Plain(case)
    ours, bound = sign * solution.primal_objective, sign * solution.dual_objective
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        (theirs, attained), true = plain.solve(), plain.at(solution)
    allowed = AGREE * max(abs(ours), 1e-3 * case.C)
    route = route_of(solution)
    if not (abs(true - ours) <= allowed and bound <= attained + allowed and solution.kkt().ok):
        return route, "WRONG", f"{ours=}, {true=}, {bound=}, {attained=}"
    if abs(ours - theirs) <= allowed:
        return route, "agrees", solution.route.reason
    return route, "better" if ours < attained else "DISAGREES", f"{ours=}, {theirs=}, {attained=}"


def main(first=0, last=5000):
    counts, seeds = Counter(), range(first, last)
    outcomes = Parallel(-1, return_as="generator")(map(delayed(outcome), seeds))
    for seed, (route, verdict, detail) in zip(seeds, outcomes, strict=True):
        counts[route, verdict] += 1
        if verdict != "agrees":
            print(seed, draw(seed), verdict, detail[:200], flush=True)
    for (route, verdict), count in sorted(counts.items()):
        print(f"{route:10}{verdict:15}{count:6}")
    return any(verdict.isupper() for _, verdict in counts)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
