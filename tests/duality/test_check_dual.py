"""check_dual passes right duals, and finds a small counterexample to each kind of slip."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest

import svmforms as sf

BUILT_IN = [
    sf.HardMargin(),
    sf.CSVC(),
    sf.CSVC(C=1e4, kernel=sf.RBF(0.5)),
    sf.BudgetSVC(),
    sf.NuSVC(),
    sf.NuSVC(1.0, kernel=sf.Precomputed()),
    sf.HingeSVC(),
    sf.SparseSVC(),
    *map(sf.PenalizedSVC, ["deviance", "square", "squared_hinge", "huberized"]),
    sf.EpsilonSVR(),
    sf.PenalizedSVR(),
    sf.PenalizedSVR("huber"),
]


@pytest.mark.parametrize("form", BUILT_IN, ids=repr)
def test_every_built_in_passes(form):
    verdict = sf.check_dual(form, trials=20 if isinstance(form, sf.NuSVC) else 12)
    assert verdict.ok and verdict and verdict.counterexample is None
    assert f"agrees with its primal on {verdict.tested} random" in repr(verdict)


def test_rounding_outside_the_entropys_domain_is_no_counterexample():
    assert sf.check_dual(sf.PenalizedSVC("deviance"), seed=2)


@dataclass(frozen=True)
class Slipped(sf.Classification):
    """A soft margin with a cost for each row, whose dual makes the named slip."""

    slip: str = ""
    C: float = 1.0
    lam: float = 1.0

    def state_primal(self, data, f):
        z = cp.Variable(data.N, name="z")
        price = self.C * data.weights * (1 + data.extra["cost"])
        objective = cp.Minimize(self.lam * f.norm2 / 2 + price @ z)
        return sf.Program(objective, alpha=f.margins >= 1 - z, beta=z >= 0)

    def state_dual(self, data, gram):
        def unless(slip, right, wrong):
            return wrong if self.slip == slip else right

        variable = cp.Variable(data.N, name="alpha")
        alpha = variable * unless("negated α", 1, -1) * unless("rescaled α", 1, self.C)
        norm2 = gram.norm2(cp.multiply(unless("no y", data.y, 1), alpha))
        norm2 = norm2 * unless("no ½", 0.5, 1) / unless("no λ", self.lam, 1)
        g = unless("flipped sum", 1, -1) * cp.sum(alpha) - unless("flipped square", 1, -1) * norm2
        cap = unless("C²", self.C, self.C**2) * unless("no weights", data.weights, 1)
        constraints = {
            "no balance": data.y @ alpha == 0,
            "no floor": alpha >= 0,
            "no cap": alpha <= cap * (1 + unless("no cost", data.extra["cost"], 0)),
        }
        kept = {key[3:]: c for key, c in constraints.items() if key != self.slip}
        return sf.Program(unless("minimised", cp.Maximize(g), cp.Minimize(-g)), **kept)


def test_the_dual_without_a_slip_passes():
    assert sf.check_dual(Slipped(), trials=12)
    assert sf.check_dual(Slipped(), trials=6, cost=[0.5, 4.0], n_features=4)


@pytest.mark.parametrize(
    ("slip", "reason"),
    [
        ("no ½", "falls short"),
        ("no λ", "factor"),
        ("C²", "factor"),
        ("no y", "sign"),
        ("no weights", "bound"),
        ("no cost", "too tight"),
        ("flipped sum", "falls short"),
        ("flipped square", "not convex"),
        ("minimised", "minus the primal's"),
        ("no balance", "forgotten constraint"),
        ("no floor", "forgotten constraint"),
        ("no cap", "forgotten constraint"),
        ("negated α", "not the multiplier"),
        ("rescaled α", "not the multiplier"),
    ],
)
def test_catches_a_slip_with_a_small_counterexample(slip, reason):
    verdict = sf.check_dual(Slipped(slip))
    found = verdict.counterexample
    assert not verdict and not verdict.ok
    assert reason in found.reason and reason in repr(verdict)
    assert len(found.X) <= 4 and found.X.shape[1] <= 2
    # It keeps only the complications that the slip needs.
    assert (found.sample_weight is not None) == (slip == "no weights")
    assert found.form.lam != 1 or slip != "no λ"
    assert found.form.C != 1 or slip not in ("C²", "rescaled α")

    data = (found.X, found.y, found.sample_weight)
    assert found.form.primal(*data, **found.extra).problem.solve() == pytest.approx(
        found.primal, 1e-3
    )
    if reason not in ("not convex", "not the multiplier"):
        dual = found.form.dual(*data, **found.extra).problem.solve("CLARABEL")
        assert dual == pytest.approx(found.dual, abs=1e-6)
        assert dual != pytest.approx(found.primal, rel=1e-5)


def test_catches_swapped_multipliers_that_leave_the_value_alone():
    @dataclass(frozen=True)
    class Swapped(sf.EpsilonSVR):
        def state_dual(self, data, gram):
            up, down = (cp.Variable(data.N, name=n, nonneg=True) for n in ("alpha", "alpha_star"))
            g = data.y @ (up - down) - self.epsilon * cp.sum(up + down) - gram.norm2(up - down) / 2
            cap = self.C * data.weights
            return sf.Program(cp.Maximize(g), b=cp.sum(up - down) == 0, u=up <= cap, l=down <= cap)

    found = sf.check_dual(Swapped()).counterexample
    assert found.primal == pytest.approx(found.dual, rel=1e-6)
    assert "swapped names" in found.reason


def test_varies_a_parameter_inside_a_loss():
    @dataclass(frozen=True)
    class UnitHuber(sf.losses.Huber):
        def dual(self, alpha, weights):
            return sf.losses.Huber(1.0).dual(alpha, weights)

    assert sf.check_dual(sf.PenalizedSVR(UnitHuber())).counterexample.form.loss.M != 1


def test_the_same_seed_gives_the_same_verdict():
    assert repr(sf.check_dual(Slipped("no cap"), seed=3)) == repr(
        sf.check_dual(Slipped("no cap"), seed=3)
    )


def test_refuses_to_pass_what_it_could_not_test():
    class Infeasible(sf.CSVC):
        state_dual = sf.CSVC.state_dual

        def state_primal(self, data, f):
            return sf.Program(cp.Minimize(f.norm2), low=f.b >= 1, high=f.b <= 0)

    with pytest.raises(ValueError, match=r"Only 0 of 6.*primal was infeasible"):
        sf.check_dual(Infeasible(), trials=6)


def test_a_primal_that_is_not_convex_is_not_the_duals_fault():
    class Concave(sf.CSVC):
        state_dual = sf.CSVC.state_dual

        def state_primal(self, data, f):
            return sf.Program(cp.Maximize(f.norm2), alpha=f.margins >= 1)

    with pytest.raises(ValueError, match="not convex"):
        sf.check_dual(Concave(), trials=5)


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"no state_dual.*derive_dual"):
        sf.check_dual(sf.zoo.PinballSVC())
    with pytest.raises(TypeError, match="'trails' is not an option"):
        sf.check_dual(sf.CSVC(), trails=10)
    with pytest.raises(TypeError, match="cots"):
        sf.check_dual(sf.CSVC(), cots=np.ones(3))
    with pytest.raises(ValueError, match="trials"):
        sf.check_dual(sf.CSVC(), trials=0)


@dataclass(frozen=True)
class Further(sf.Classification):
    """A soft margin with further points, a graph and priced pairs, whose dual makes a slip."""

    slip: str = ""
    C: float = 1.0

    def state_primal(self, data, f):
        U, W = data.extra.whole("U"), data.extra.graph("W")
        above, below, price = data.extra.pairs("pairs", "price")
        hinge, ranking = cp.pos(1 - f.margins), cp.pos(1 - f.values[above] + f.values[below])
        loss = (self.C * data.weights + W.sum(axis=1)) @ hinge + price @ ranking
        return sf.Program(
            cp.Minimize(f.norm2 / 2 + loss), alpha=hinge, gamma=ranking, mu=f.at(U) <= 0
        )

    def state_dual(self, data, gram):
        U, W = data.extra.whole("U"), data.extra.graph("W")
        above, below, price = data.extra.pairs("pairs", "price")
        sizes = {"alpha": data.N, "gamma": len(price), "mu": len(U)}
        alpha, gamma, mu = (cp.Variable(n, name=key, nonneg=True) for key, n in sizes.items())
        rows = np.eye(data.N)
        pulls = cp.multiply(data.y, alpha) + (rows[above] - rows[below]).T @ gamma
        c = cp.hstack([pulls, mu if self.slip == "points" else -mu])
        return sf.Program(
            cp.Maximize(cp.sum(alpha) + cp.sum(gamma) - gram.norm2(c) / 2),
            b=cp.sum(c) == 0,
            z=alpha <= self.C * data.weights + W.sum(axis=1) * (self.slip != "graph"),
            t=gamma <= (1 if self.slip == "pairs" else price),
        )


def test_a_dual_with_further_points_a_graph_and_pairs():
    assert sf.check_dual(Further(kernel=sf.RBF(0.5)), trials=8)
    examples = {"U": np.ones((2, 4)), "W": np.ones((3, 3)), "pairs": [(0, 1)], "price": [0.5, 2.0]}
    assert sf.check_dual(Further(), trials=6, **examples)
    assert "K_{Z Z}" in Further(kernel=sf.RBF(0.5)).latex()


@pytest.mark.parametrize("slip", ["points", "graph", "pairs"])
def test_each_kind_of_extra_array_shrinks_with_its_problem(slip):
    found = sf.check_dual(Further(slip)).counterexample
    N, n = found.X.shape
    U, W, pairs, price = (found.extra[key] for key in ("U", "W", "pairs", "price"))
    assert N <= 3 and U.shape[1] == n and W.shape == (N, N)
    assert pairs.max() < N and len(price) == len(pairs)
    data = (found.X, found.y, found.sample_weight)
    assert found.form.solve(*data, **found.extra).primal_objective == pytest.approx(
        found.primal, rel=1e-6
    )


def test_several_targets_and_no_intercept():
    class Ridge(sf.MultiRegression):
        def state_primal(self, data, f):
            r = cp.Variable(data.y.shape, name="r")
            loss = cp.sum(data.weights @ cp.square(r))
            return sf.Program(cp.Minimize((f.norm2 + loss) / 2), beta=data.y - f.values == r)

        def state_dual(self, data, gram):
            assert data.y.shape[1] == 2
            beta = cp.Variable(data.y.shape, name="beta")
            squares = cp.sum((1 / data.weights) @ cp.square(beta)) + gram.norm2(beta)
            g = cp.sum(cp.multiply(data.y, beta)) - squares / 2
            return sf.Program(cp.Maximize(g), b=cp.sum(beta, axis=0) == 0)

    assert sf.check_dual(Ridge(), trials=6)
    assert sf.check_dual(sf.CSVC(intercept=False), trials=6)
