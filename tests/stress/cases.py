"""The problems: each formulation, on data of every shape, scale and defect."""

from dataclasses import dataclass, field, replace

import numpy as np

import svmforms as sf

KINDS = [
    *("hard", "c", "c", "hinge", "nu", "budget", "l1", "deviance", "square", "squared_hinge"),
    *("huberized", "svr", "svr", "insensitive", "huber"),
]
ZOO = [
    *("one_class", "svdd", "nu_svr", "quantile", "pinball", "least_squares"),
    *("elastic_net", "fair", "robust", "svm_plus", "crammer_singer"),
]
REGRESSIONS = ("svr", "insensitive", "huber", "nu_svr", "quantile")
TWISTS = ("outlier", "sentinel", "clusters", "discrete", "corner", "heavy row", "tiny")
CORNERS = [(2**-5, 2**-15), (2**15, 2**-15), (2**-5, 8), (2**15, 8), (2**11, 2**-5), (1, 2**-15)]


@dataclass
class Case:
    kind: str
    X: np.ndarray
    y: np.ndarray
    s: np.ndarray  # weights
    kernel: tuple
    p: float  # C, λ, ν or B
    width: float  # ε, M, or a zoo model's second parameter
    options: dict
    sparse: bool
    twist: str = ""
    extra: dict = field(default_factory=dict)


def points(rng, N, n):
    X = rng.normal(size=(N, n))
    shape = rng.choice(["plain", "plain", "grid", "binary", "copies", "collinear", "tails"])
    if shape == "grid":
        return np.round(1.5 * X)
    if shape == "binary":
        return 1.0 * (X > 0.7)
    if shape == "copies":
        return X[rng.integers(0, max(2, N // 3), N)]
    if shape == "collinear":
        return np.c_[X, X[:, :1], X.sum(axis=1), np.ones(N)]
    return X * np.exp(rng.normal(size=(N, n))) if shape == "tails" else X


def draw(seed):
    """A plain problem, which may then become one of the zoo's, and may be given a twist."""
    rng, case = np.random.default_rng([seed, 1]), plain(seed)
    case = from_the_zoo(rng, case) if rng.random() < 0.2 else case
    return twisted(rng, case) if rng.random() < 0.35 else case


def from_the_zoo(rng, case):
    kinds = [kind for kind in ZOO if (kind in REGRESSIONS) == (case.kind in REGRESSIONS)]
    kind, N, y = rng.choice(kinds), len(case.y), case.y
    width, kernel, extra = rng.uniform(0.05, 0.95), case.kernel, {}
    if kind == "elastic_net" or (kind in ZOO[6:] and N > 200):  # a kernel's cone program is cubic
        kernel = ("linear", *kernel[1:])
    if kind == "one_class":  # a linear one is refused around the origin
        kernel = ("rbf", 10 ** rng.uniform(-1.5, 1.5) / (case.X.var(axis=0).sum() or 1), 2)
    if kind == "fair":
        extra = {"group": rng.integers(0, 2, N)}
    if kind == "svm_plus":
        extra = {"privileged": rng.normal(size=(N, 2))}
    if kind == "crammer_singer":
        y = np.where(y > 0, 0, rng.integers(1, 3, N))
    p = 10 ** rng.uniform(-2, 2)
    return replace(case, kind=kind, y=y, kernel=kernel, p=p, width=width, options={}, extra=extra)


def twisted(rng, case):
    X, y, s, (name, gamma, degree), p = (
        case.X.copy(),
        case.y.copy(),
        case.s.copy(),
        case.kernel,
        case.p,
    )
    twist, (N, n) = rng.choice(TWISTS), X.shape
    row, column, spread = rng.integers(N), rng.integers(n), X.std(axis=0)
    if twist == "outlier":
        X[row] += spread * rng.normal(size=n) * 10 ** rng.uniform(1, 2 if name == "poly" else 5)
    elif twist == "sentinel" and case.kind in REGRESSIONS:
        y[row] = rng.choice([-9999, 999999999, 1e12, 1e20])
    elif twist == "sentinel" and name != "poly":
        X[row, column] = rng.choice([-9999, 999999999, 1e13])
    elif twist == "clusters" and name != "poly":
        X[rng.random(N) < 0.5] += spread * 10 ** rng.uniform(1, 3)
    elif twist == "discrete":
        X = np.round((X - X[0]) / (spread + (spread == 0)) / 1.5) * spread
    elif twist == "corner" and case.kind in ("c", "svr", "pinball", "quantile", "nu_svr"):
        X = (X - X.mean(axis=0)) / (spread + (spread == 0))
        name, (p, gamma) = "rbf", CORNERS[rng.integers(len(CORNERS))]
        case = replace(case, options={})
    elif twist == "heavy row" and case.kind not in ("nu", "budget"):
        s[row] = 10 ** rng.uniform(3, 9)
    elif twist == "tiny" and name == "linear":
        X *= 1e-6
    else:
        return case
    return replace(case, X=X, y=y, s=s, kernel=(name, gamma, degree), p=p, twist=twist)


def plain(seed):
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    sizes = [rng.integers(4, 12), rng.integers(12, 120), rng.integers(260, 1500)]
    N = int(rng.choice(sizes, p=[0.3, 0.64, 0.06]))
    X = points(rng, N, int(rng.choice([1, 2, 3, 5, 12, 40])))
    n = X.shape[1]
    f = X @ rng.normal(size=n) / np.sqrt(n) + rng.choice([1e-9, 0.1, 0.5, 3]) * rng.normal(size=N)
    s = [np.ones(N), rng.integers(0, 4, N) * 1.0, np.exp(1.5 * rng.normal(size=N))][rng.integers(3)]
    s[[f.argmin(), f.argmax()]] = 1
    unit = 10 ** rng.uniform(-3, 4) if rng.random() < 0.3 else 1.0
    if kind in REGRESSIONS:
        y = unit * (np.round(f) if rng.random() < 0.2 else f) + rng.choice([0, 0, 1000])
    else:
        y, unit = np.where(f > np.quantile(f, rng.choice([0.5, 0.5, 0.8, 0.97])), 1.0, -1.0), 1.0

    name = "linear" if kind == "l1" else rng.choice(["linear", "linear", "rbf", "rbf", "poly"])
    scale = rng.choice(["unit", "unit", "all", "mixed", "offset"]) if name != "poly" else "unit"
    if scale == "all":
        X = X * 10 ** rng.uniform(-3, 3)
    elif scale == "mixed":
        X = X * 10 ** rng.uniform(-3, 3, n)
    elif scale == "offset":
        X = X + 10 ** rng.uniform(0, 5, n)
    gamma = 10 ** rng.uniform(-1.5, 1.5 if name == "rbf" else 0) / (
        (X - X[0]).var(axis=0).sum() or 1
    )
    kernel = (name, gamma, int(rng.integers(2, 4)))

    most = 2 * min(s[y > 0].sum(), s[y < 0].sum())
    p = 10 ** rng.uniform(-3, 3)
    p = {
        "nu": rng.choice([rng.uniform(0.05, 1.1), 1], p=[0.9, 0.1]) * most / s.sum(),
        "budget": rng.choice([rng.uniform(0.02, 1.1), 0], p=[0.95, 0.05]) * most,
        "l1": 10 ** rng.uniform(-4, 0),
        "svr": p * unit,
        "insensitive": p / unit,
    }.get(kind, p)
    width = unit * rng.choice([0.01, 0.1, 0.5, 3] + [0] * (kind != "huber"))
    p = min(p, 1) if kind == "nu" else p
    return Case(kind, X, y, s, kernel, p, width, route(rng, kind, name, N), rng.random() < 0.1)


def route(rng, kind, kernel, N):
    routes = [{"side": "primal"}, {"side": "dual"}] if N < 200 else []
    if kind != "l1":
        routes += [{"solver": "interior"}] * (N < 700 or kernel == "linear")
    if kind not in ("l1", "deviance"):
        routes += [{"solver": "smo"}] + [{"solver": "coordinate"}] * (kernel == "linear")
    return routes[rng.integers(len(routes))] if routes and rng.random() < 0.4 else {}


def formulation(case):
    name, gamma, degree = case.kernel
    kernel = {"linear": sf.Linear(), "rbf": sf.RBF(gamma), "poly": sf.Polynomial(degree, gamma)}
    p, width = case.p, case.width
    make = {
        "hard": sf.HardMargin,
        "c": lambda: sf.CSVC(p),
        "hinge": lambda: sf.HingeSVC(p),
        "nu": lambda: sf.NuSVC(p),
        "budget": lambda: sf.BudgetSVC(p),
        "l1": lambda: sf.SparseSVC(p),
        "svr": lambda: sf.EpsilonSVR(p, width),
        "insensitive": lambda: sf.PenalizedSVR(sf.losses.EpsilonInsensitive(width), p),
        "huber": lambda: sf.PenalizedSVR(sf.losses.Huber(width), p),
        "one_class": lambda: sf.zoo.OneClassSVM(width),
        "svdd": lambda: sf.zoo.SVDD(width),
        "nu_svr": lambda: sf.zoo.NuSVR(p, width),
        "quantile": lambda: sf.zoo.QuantileRegression(p, width),
        "pinball": lambda: sf.zoo.PinballSVC(p, width),
        "least_squares": lambda: sf.zoo.LSSVM(p),
        "elastic_net": lambda: sf.zoo.ElasticNetSVC(width, p),
        "fair": lambda: sf.zoo.FairSVC(p, width),
        "robust": lambda: sf.zoo.RobustSVC(p, width / 3),
        "svm_plus": lambda: sf.zoo.SVMPlus(p, width),
        "crammer_singer": lambda: sf.zoo.CrammerSinger(p),
    }.get(case.kind, lambda: sf.PenalizedSVC(case.kind, p))
    return make().with_params(kernel=kernel[name])
