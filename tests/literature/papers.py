"""Twenty-three formulations from the literature."""

from dataclasses import dataclass
from functools import lru_cache

import cvxpy as cp
import numpy as np
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import PolynomialFeatures

import svmforms as sf
from tests.literature.cases import FEATURES, case, half, hinge, linear


@dataclass(frozen=True)
class TwoC(sf.Classification):
    Cp: float = 2.0
    Cm: float = 0.5

    def state_primal(self, data, f):
        cost = np.where(data.y > 0, self.Cp, self.Cm) * data.weights
        z = cp.Variable(data.N, name="z")
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + cost @ z), alpha=f.margins >= 1 - z, beta=z >= 0
        )


@case(TwoC())
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    return cp.Problem(cp.Minimize(half(w) + hinge(s * np.where(y > 0, p.Cp, p.Cm), m)))


@dataclass(frozen=True)
class NoIntercept(sf.Classification):
    C: float = 1.0

    def state_primal(self, data, f):
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ cp.pos(1 - f.margins)), nob=f.b == 0
        )


@case(NoIntercept())
def _(p, X, y, s):
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(half(w) + p.C * hinge(s, cp.multiply(y, X @ w))))


@dataclass(frozen=True)
class Proximal(sf.Classification):
    C: float = 1.0

    def state_primal(self, data, f):
        return sf.Program(
            cp.Minimize(
                (f.norm2 + cp.square(f.b)) / 2
                + self.C / 2 * data.weights @ cp.square(1 - f.margins)
            )
        )


@case(Proximal())
def _(p, X, y, s):
    w, b, m = linear(X, y)
    return cp.Problem(cp.Minimize(half(w) + b**2 / 2 + p.C / 2 * s @ cp.square(1 - m)))


@dataclass(frozen=True)
class Reject(sf.Classification):
    """Bartlett-Wegkamp double hinge."""

    C: float = 1.0
    d: float = 0.25

    def state_primal(self, data, f):
        z = cp.Variable(data.N, name="z")
        a = (1 - self.d) / self.d
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ z),
            alpha=z >= 1 - f.margins,
            gamma=z >= 1 - a * f.margins,
            beta=z >= 0,
        )

    def state_prediction(self, data, f):
        return np.sign(f.values) * (abs(f.values) > 0.5)


@case(Reject())
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    return cp.Problem(
        cp.Minimize(half(w) + p.C * s @ cp.maximum(0, 1 - m, 1 - (1 - p.d) / p.d * m))
    )


@dataclass(frozen=True)
class Prior(sf.Classification):
    w0: tuple = (1.0,) * FEATURES
    C: float = 1.0

    def state_primal(self, data, f):
        pull = cp.sum_squares(f.w - np.array(self.w0)[: data.n]) / 2
        return sf.Program(cp.Minimize(pull + self.C * data.weights @ cp.pos(1 - f.margins)))


@case(Prior(), takes_kernel=False)
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    return cp.Problem(cp.Minimize(half(w - np.array(p.w0)) + p.C * hinge(s, m)))


@dataclass(frozen=True)
class Expectile(sf.Regression):
    C: float = 1.0
    tau: float = 0.8

    def state_primal(self, data, f):
        r = data.y - f.values
        loss = self.tau * cp.square(cp.pos(r)) + (1 - self.tau) * cp.square(cp.neg(r))
        return sf.Program(cp.Minimize(f.norm2 / 2 + self.C * data.weights @ loss))


@case(Expectile(), "numbers")
def _(p, X, y, s):
    w, _b, f = linear(X)
    return cp.Problem(
        cp.Minimize(
            half(w) + p.C * s @ (p.tau * cp.pos(y - f) ** 2 + (1 - p.tau) * cp.pos(f - y) ** 2)
        )
    )


@dataclass(frozen=True)
class CVaR(sf.Classification):
    """Takeda-Sugiyama, convex range."""

    nu: float = 0.6

    def state_primal(self, data, f):
        rho = cp.Variable(name="rho")
        tail = data.weights @ cp.pos(rho - f.margins) / (self.nu * data.total_weight)
        return sf.Program(cp.Minimize(-rho + tail), kappa=f.norm <= 1)


@case(CVaR())
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    rho = cp.Variable()
    return cp.Problem(cp.Minimize(-rho + s @ cp.pos(rho - m) / (p.nu * s.sum())), [cp.norm(w) <= 1])


@dataclass(frozen=True)
class NeymanPearson(sf.Classification):
    C: float = 100.0
    level: float = 0.2

    def state_primal(self, data, f):
        P, Q = data.weights * (data.y > 0), data.weights * (data.y < 0)
        loss = cp.pos(1 - f.margins)
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + self.C * P @ loss / P.sum()),
            mu=Q @ loss / Q.sum() <= self.level,
        )


@case(NeymanPearson())
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    P, Q = s * (y > 0), s * (y < 0)
    return cp.Problem(
        cp.Minimize(half(w) + p.C * hinge(P / P.sum(), m)), [hinge(Q / Q.sum(), m) <= p.level]
    )


@dataclass(frozen=True)
class DWD(sf.Classification):
    C: float = 10.0

    def state_primal(self, data, f):
        z = cp.Variable(data.N, name="z")
        return sf.Program(
            cp.Minimize(data.weights @ (cp.inv_pos(f.margins + z) + self.C * z)),
            beta=z >= 0,
            kappa=f.norm <= 1,
        )


@case(DWD())
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    z = cp.Variable(len(y), nonneg=True)
    return cp.Problem(cp.Minimize(s @ (cp.inv_pos(m + z) + p.C * z)), [cp.norm(w) <= 1])


@dataclass(frozen=True)
class LDM(sf.Classification):
    """Zhang-Zhou."""

    C: float = 1.0
    lam1: float = 4.0
    lam2: float = 1.0

    def state_primal(self, data, f):
        p = data.weights / data.total_weight
        mean = p @ f.margins
        var = p @ cp.square(f.margins - mean)
        return sf.Program(
            cp.Minimize(
                f.norm2 / 2
                + self.lam1 * var
                - self.lam2 * mean
                + self.C * data.weights @ cp.pos(1 - f.margins)
            )
        )


@case(LDM())
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    q, mean = s / s.sum(), cp.Variable()
    return cp.Problem(
        cp.Minimize(half(w) + p.lam1 * q @ cp.square(m - mean) - p.lam2 * mean + p.C * hinge(s, m)),
        [mean == q @ m],
    )


def groups(n):
    return [slice(k, min(k + 3, n)) for k in range(0, n, 3)]


@dataclass(frozen=True)
class GroupLasso(sf.Classification):
    lam: float = 0.1

    def state_primal(self, data, f):
        pen = sum(cp.norm(f.w[g]) for g in groups(data.n))
        return sf.Program(
            cp.Minimize(self.lam * pen + data.weights @ cp.pos(1 - f.margins) / data.total_weight)
        )


@case(GroupLasso(), takes_kernel=False)
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    return cp.Problem(
        cp.Minimize(p.lam * sum(cp.norm(w[g]) for g in groups(w.size)) + hinge(s / s.sum(), m))
    )


@dataclass(frozen=True)
class Fused(sf.Classification):
    l1: float = 0.01
    l2: float = 0.02

    def state_primal(self, data, f):
        pen = self.l1 * cp.norm1(f.w) + self.l2 * cp.norm1(cp.diff(f.w))
        return sf.Program(
            cp.Minimize(pen + data.weights @ cp.pos(1 - f.margins) / data.total_weight)
        )


@case(Fused(), takes_kernel=False)
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    return cp.Problem(
        cp.Minimize(p.l1 * cp.norm1(w) + p.l2 * cp.norm1(cp.diff(w)) + hinge(s / s.sum(), m))
    )


@dataclass(frozen=True)
class SignConstrained(sf.Classification):
    C: float = 1.0

    def state_primal(self, data, f):
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + self.C * data.weights @ cp.pos(1 - f.margins)), mu=f.w >= 0
        )


@case(SignConstrained(), takes_kernel=False)
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    return cp.Problem(cp.Minimize(half(w) + p.C * hinge(s, m)), [w >= 0])


@dataclass(frozen=True)
class SMM(sf.Classification):
    """Support matrix machine."""

    C: float = 1.0
    tau: float = 3.0

    def state_primal(self, data, f):
        W = cp.reshape(f.w, (2, data.n // 2), order="C")
        return sf.Program(
            cp.Minimize(
                f.norm2 / 2
                + self.tau * cp.normNuc(W)
                + self.C * data.weights @ cp.pos(1 - f.margins)
            )
        )


@case(SMM(), takes_kernel=False)
def _(p, X, y, s):
    w, _b, m = linear(X, y)
    return cp.Problem(
        cp.Minimize(
            half(w)
            + p.tau * cp.normNuc(cp.reshape(w, (2, w.size // 2), order="C"))
            + p.C * hinge(s, m)
        )
    )


def mask(X, y):
    return {"free": np.arange(len(y)) % 4 == 0}


@dataclass(frozen=True)
class Universum(sf.Classification):
    C: float = 1.0
    Cu: float = 0.3
    epsilon: float = 0.1

    def state_primal(self, data, f):
        U = data.extra["free"].astype(bool)
        loss = self.C * data.weights[~U] @ cp.pos(1 - f.margins[~U])
        loss += self.Cu * data.weights[U] @ cp.pos(cp.abs(f.values[U]) - self.epsilon)
        return sf.Program(cp.Minimize(f.norm2 / 2 + loss))


@case(Universum(), extra=mask)
def _(p, X, y, s, free):
    w, b, m = linear(X[~free], y[~free])
    return cp.Problem(
        cp.Minimize(
            half(w)
            + p.C * hinge(s[~free], m)
            + p.Cu * s[free] @ cp.pos(cp.abs(X[free] @ w + b) - p.epsilon)
        )
    )


def incidence(X):
    """A row for each edge of the graph of five nearest neighbours, which is built only once."""
    return _incidence(X.tobytes(), X.shape)


@lru_cache(2)
def _incidence(entries, shape):
    X = np.frombuffer(entries).reshape(shape)
    A = kneighbors_graph(X, 5)
    i, j = sparse.triu(A + A.T).nonzero()
    e = np.arange(len(i))
    return sparse.csr_array(
        (np.r_[np.ones(len(i)), -np.ones(len(i))], (np.r_[e, e], np.r_[i, j])),
        shape=(len(i), X.shape[0]),
    )


@dataclass(frozen=True)
class Laplacian(sf.Classification):
    C: float = 1.0
    gI: float = 0.02

    def state_primal(self, data, f):
        cost = data.weights * ~data.extra["free"].astype(bool)
        smooth = cp.sum_squares(incidence(data.X) @ f.values)
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + self.gI * smooth + self.C * cost @ cp.pos(1 - f.margins))
        )


@case(Laplacian(), extra=mask, needs_points=True)
def _(p, X, y, s, free, points):
    w, _b, m = linear(X[~free], y[~free])
    G = incidence(points) @ X
    return cp.Problem(
        cp.Minimize(
            half(w) + p.gI * cp.quad_form(w, cp.psd_wrap(G.T @ G)) + p.C * hinge(s[~free], m)
        )
    )


@dataclass(frozen=True)
class Ordinal(sf.Regression):
    """Chu-Keerthi, explicit order."""

    C: float = 1.0

    def state_primal(self, data, f):
        y, K = data.y.astype(int), int(data.y.max())
        theta = cp.Variable(K, name="theta")
        lo, hi = y > 0, y < K
        loss = data.weights[lo] @ cp.pos(1 - f.values[lo] + theta[y[lo] - 1])
        loss += data.weights[hi] @ cp.pos(1 + f.values[hi] - theta[y[hi]])
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + self.C * loss), order=cp.diff(theta) >= 0, nob=f.b == 0
        )

    def state_prediction(self, data, f):
        return np.searchsorted(f.variables["theta"], f.values)


@case(Ordinal(), "ranks")
def _(p, X, y, s):
    K = y.max()
    w, th, lo, hi = cp.Variable(X.shape[1]), cp.Variable(K), y > 0, y < K
    loss = hinge(s[lo], X[lo] @ w - th[y[lo] - 1]) + hinge(s[hi], th[y[hi]] - X[hi] @ w)
    return cp.Problem(cp.Minimize(half(w) + p.C * loss), [cp.diff(th) >= 0])


@dataclass(frozen=True)
class Twin(sf.Classification):
    """TBSVM, both planes in one statement."""

    C: float = 1.0
    lam: float = 0.1

    def state_primal(self, data, f):
        g = f.another("minus")
        P, Q = data.weights * (data.y > 0), data.weights * (data.y < 0)
        one = P @ cp.square(f.values) / 2 + self.C * Q @ cp.pos(1 + f.values)
        two = Q @ cp.square(g.values) / 2 + self.C * P @ cp.pos(1 - g.values)
        return sf.Program(cp.Minimize(one + two + self.lam * (f.norm2 + g.norm2) / 2))

    def state_score(self, data, f):
        g = f.another("minus")
        return abs(g.values) / g.norm - abs(f.values) / f.norm


@case(Twin())
def _(p, X, y, s):
    total = 0
    for c in 1, -1:
        w, _b, f = linear(X)
        total += (
            s[y == c] @ cp.square(f[y == c]) / 2
            + p.C * hinge(s[y != c], -c * f[y != c])
            + p.lam * half(w)
        )
    return cp.Problem(cp.Minimize(total))


@dataclass(frozen=True)
class WestonWatkins(sf.Multiclass):
    C: float = 1.0

    def state_primal(self, data, f):
        wrong = 1 - np.eye(len(data.classes))[data.y]
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + self.C * cp.sum(data.weights @ cp.pos(2 * wrong - f.margins)))
        )


@case(WestonWatkins(), "three classes")
def _(p, X, y, s):
    K = y.max() + 1
    W, b = cp.Variable((X.shape[1], K)), cp.Variable(K)
    loss = sum(
        s[y == c] @ cp.pos(2 - X[y == c] @ (W[:, c] - W[:, k]) - b[c] + b[k])
        for c in range(K)
        for k in range(K)
        if k != c
    )
    return cp.Problem(cp.Minimize(half(W) + p.C * loss))


@dataclass(frozen=True)
class MultiTask(sf.Classification):
    """Evgeniou-Pontil."""

    C: float = 1.0
    mu: float = 2.0

    def state_primal(self, data, f):
        total = f.norm2 / 2
        for t in np.unique(data.extra["task"]):
            v, rows = f.another(f"t{int(t)}"), data.extra["task"] == t
            total += self.mu * v.norm2 / 2 + self.C * data.weights[rows] @ cp.pos(
                1 - f.margins[rows] - v.margins[rows]
            )
        return sf.Program(cp.Minimize(total), nob=f.b == 0)

    def state_score(self, data, f):
        task = data.extra["task"]
        return f.values + sum((task == t) * f.another(f"t{t}").values for t in np.unique(task))


@case(MultiTask(), extra=lambda X, y: {"task": np.arange(len(y)) % 3})
def _(p, X, y, s, task):
    w0 = cp.Variable(X.shape[1])
    total = half(w0)
    for t in np.unique(task):
        v, b, r = cp.Variable(X.shape[1]), cp.Variable(), task == t
        total += p.mu * half(v) + p.C * hinge(s[r], cp.multiply(y[r], X[r] @ (w0 + v) + b))
    return cp.Problem(cp.Minimize(total))


@dataclass(frozen=True)
class MKL(sf.Classification):
    """Bach, Lanckriet, Jordan."""

    C: float = 1.0
    second: object = sf.Polynomial(degree=2, gamma=0.1)

    def state_primal(self, data, f):
        g = f.another("g", kernel=self.second)
        loss = data.weights @ cp.pos(1 - f.margins - g.margins)
        return sf.Program(cp.Minimize(cp.square(f.norm + g.norm) / 2 + self.C * loss), nob=g.b == 0)

    def state_score(self, data, f):
        return f.values + f.another("g").values


@case(MKL(), needs_points=True)
def _(p, X, y, s, points):
    poly = PolynomialFeatures(2).fit(points)
    e = poly.powers_
    G = poly.transform(points) * np.sqrt(np.where((e.max(1) == 1), 2, 1) * 0.1 ** e.sum(1))
    w, _b, m = linear(X, y)
    v = cp.Variable(G.shape[1])
    return cp.Problem(
        cp.Minimize(
            cp.square(cp.norm(w) + cp.norm(v)) / 2 + p.C * hinge(s, m + cp.multiply(y, G @ v))
        )
    )


@dataclass(frozen=True)
class NonCrossing(sf.Regression):
    """Takeuchi et al."""

    C: float = 1.0

    def state_primal(self, data, f):
        lo, hi = f.another("lo"), f.another("hi")
        total = 0
        for g, tau in (lo, 0.4), (f, 0.5), (hi, 0.6):
            r = data.y - g.values
            total += g.norm2 / 2 + self.C * data.weights @ cp.maximum(tau * r, (tau - 1) * r)
        return sf.Program(
            cp.Minimize(total), below=lo.values <= f.values, above=f.values <= hi.values
        )


@case(NonCrossing(), "numbers")
def _(p, X, y, s):
    total, fs = 0, []
    for tau in 0.4, 0.5, 0.6:
        w, _b, f = linear(X)
        total += half(w) + p.C * s @ cp.maximum(tau * (y - f), (tau - 1) * (y - f))
        fs.append(f)
    return cp.Problem(cp.Minimize(total), [fs[0] <= fs[1], fs[1] <= fs[2]])


@dataclass(frozen=True)
class MultiOutput(sf.Regression):
    """M-SVR, with the second target as an extra."""

    C: float = 1.0
    epsilon: float = 0.3

    def state_primal(self, data, f):
        g = f.another("y2")
        R = cp.vstack([data.y - f.values, data.extra["y2"] - g.values])
        return sf.Program(
            cp.Minimize(
                (f.norm2 + g.norm2) / 2
                + self.C * data.weights @ cp.pos(cp.norm(R, axis=0) - self.epsilon)
            )
        )


@case(MultiOutput(), "numbers", lambda X, y: {"y2": X[:, 1] + 0.3 * np.sin(37 * y)})
def _(p, X, y, s, y2):
    (w, _, f), (v, _, g) = linear(X), linear(X)
    return cp.Problem(
        cp.Minimize(
            half(w)
            + half(v)
            + p.C * s @ cp.pos(cp.norm(cp.vstack([y - f, y2 - g]), axis=0) - p.epsilon)
        )
    )
