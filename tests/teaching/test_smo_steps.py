"""SMO's steps against arithmetic by hand, and against ``solve``."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse

import svmforms as sf
from svmforms.teaching.smo_steps import smo

X, y = np.array([[3.0, 3], [4, 3], [1, 1], [2, 2]]), np.array([1, 1, -1, -1])
NOISY = sf.datasets.overlapping(24)


def test_three_steps_worked_by_hand():
    first, second, third = smo(sf.CSVC(0.5), X, y, pairs=[(0, 2), (3, 2), (0, 3)])
    # η = 18 + 2 − 2·6, and α₂ = 0 − (−1 − 1)/8. Then w·x₀ = 3, so b = −2.
    assert (first.pair, first.eta, first.L, first.H) == ((0, 2), 8, 0, 0.5)
    assert (first.errors.tolist(), first.kernel.tolist()) == ([-1, 1], [18, 2, 6])
    assert first.unclipped == first.clipped == 0.25
    assert (first.after.w.tolist(), first.after.b) == ([0.5, 0.5], -2)
    # Row 3 is on the boundary, so the primal is ¼ + ½·1, and the dual ½ − ¼.
    assert (first.after.primal_objective, first.after.dual_objective) == approx((0.75, 0.25))
    assert first.after.gap == approx(2 / 3)
    # Equal labels keep α₂ + α₃ = ¼. With E₃ = 1, E₂ = 0 and η = 2, α₂ would be ¼ − ½.
    assert second.before is first.after
    assert (second.L, second.H, second.unclipped, second.clipped) == (0, 0.25, -0.25, 0)
    assert (second.after.alpha.tolist(), second.after.b) == ([0.25, 0, 0, 0.25], -2)
    # E₀ = −3/2 and E₃ = 0, so α₃ would be ¼ + ¾. Both end at C, and b is between −2 and −3.
    assert (third.unclipped, third.clipped, third.intercepts.tolist()) == (1, 0.5, [-2, -3])
    assert (third.after.b, third.after.gap) == (-2.5, approx(0, abs=1e-14))
    assert "18 + 2 − 2·6" in repr(first)
    assert "0.25 + (−1)·(1 − 0)/2" in repr(second)
    assert "−0.25 into [0, 0.25]" in second._repr_html_()


def test_the_table_has_a_row_a_step_and_says_whether_it_is_done():
    steps = smo(sf.CSVC(0.5), X, y, pairs=[(0, 2)])
    title, _, row = repr(steps).splitlines()
    assert title.endswith("1 step: α is not optimal yet")
    assert " ".join(row.split()) == "1 0 2 8 0 0.5 0.25 0.25 0.25 −2 0.75 0.25 0.6667"
    long = smo(sf.CSVC(), X, y, pairs=[(0, 3)] * 40)
    assert long.converged
    assert len(repr(long).splitlines()) == 33


def test_the_default_pair_is_the_worst_violator_and_its_best_partner():
    form, (A, t) = sf.CSVC(kernel=sf.RBF(0.5)), NOISY
    K = np.exp(-0.5 * ((A[:, None] - A) ** 2).sum(axis=2))
    for step in smo(form, A, t, max_steps=15):
        alpha, (i, j) = step.before.alpha, step.pair
        r = t - K @ (alpha * t)
        rises, falls = (np.where(t == s, alpha < 1, alpha > 0) for s in (1, -1))
        gain = falls * np.maximum(r[i] - r, 0) ** 2 / np.maximum(2 - 2 * K[i], 1e-12)
        assert rises[i]
        assert r[i] == approx(r[rises].max(), abs=1e-4)
        assert gain[j] == approx(gain.max(), rel=1e-3)


@pytest.mark.parametrize(
    ("form", "data"),
    [
        (sf.CSVC(), NOISY),
        (sf.CSVC(0.01), NOISY),
        (sf.CSVC(3, kernel=sf.RBF()), (*NOISY, np.arange(24) % 3)),
        (sf.CSVC(0.1, kernel=sf.Polynomial(2)), NOISY),
        (sf.CSVC(kernel=sf.Precomputed()), (X @ X.T, y, [1, 0, 1, 2])),
        (sf.HardMargin(), sf.datasets.separable(20)),
        (sf.HardMargin(), (X + 1e6, y)),
        (sf.CSVC(), (sparse.csr_array(X), y)),
        (sf.CSVC(), (pd.DataFrame(X, columns=["a", "b"]), ["yes", "yes", "no", "no"])),
    ],
    ids=lambda part: "" if isinstance(part, tuple) else repr(part),
)
def test_it_ends_where_solve_does(form, data):
    steps, sol = smo(form, *data, tol=1e-9), form.solve(*data)
    assert steps.converged
    assert steps.end.gap < 1e-7
    assert steps.end.alpha == approx(sol.alpha, abs=1e-6)
    assert steps.end.dual_objective == approx(sol.dual_objective)
    assert steps.end.solution().kkt().ok
    assert (steps.end.w is None) == ("w" not in sol.variables)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_any_pair_keeps_alpha_feasible_and_raises_the_dual(seed):
    rng = np.random.default_rng(seed)
    A, t = rng.integers(0, 3, (6, 2)), np.array([1, -1] * 3)  # points often repeat
    weights, pairs = rng.integers(1, 4, 6), [rng.permutation(6)[:2] for _ in range(12)]
    for step in smo(sf.CSVC(0.3), A, t, weights, pairs=pairs):
        before, after = step.before, step.after
        w = (after.alpha * t) @ A
        hinge = np.maximum(1 - t * (A @ w + after.b), 0)
        assert ((after.alpha >= 0) & (after.alpha <= 0.3 * weights)).all()
        assert after.alpha @ t == approx(0, abs=1e-14)
        assert after.dual_objective == approx(after.alpha.sum() - w @ w / 2)
        assert after.primal_objective == approx(w @ w / 2 + 0.3 * weights @ hinge)
        assert after.dual_objective >= before.dual_objective - 1e-14
        assert step.errors == approx((A @ before.w + before.b - t)[list(step.pair)])


def test_repeated_points_go_to_an_end_or_stay():
    stay, go = smo(sf.CSVC(2), [0, 0, 0, 1], [1, 1, -1, 1], pairs=[(0, 1), (0, 2)])
    assert (stay.eta, stay.unclipped, stay.after.alpha.any()) == (0, 0, False)
    assert (go.eta, go.unclipped, go.after.alpha.tolist()) == (0, np.inf, [2, 0, 2, 0])
    # The midpoint of bᵢ and bⱼ is 0, but the other rows need b = 1.
    assert (go.after.b, go.after.gap) == (1, 0)
    assert "η = 0" in repr(go)


def test_a_chosen_start_and_results_that_stay_as_they_are():
    points, start = X.copy(), np.array([0.25, 0, 0.25, 0])
    steps = smo(sf.CSVC(0.5), points, y, alpha=start, b=-2, pairs=[(3, 2)])
    points[:] = 0
    assert start.tolist() == [0.25, 0, 0.25, 0]
    assert steps[0].errors.tolist() == [1, 0]
    assert pickle.loads(pickle.dumps(steps)).end.solution().fitted == approx(
        [-0.5, -0.25, -1.5, -1]
    )
    with pytest.raises(ValueError, match="read-only"):
        steps[0].after.alpha[0] = 1
    assert len(smo(sf.HardMargin(), X, y, alpha=[1, 0, 0, 1])) == 0


def test_refusals():
    refusals = {
        "CSVC and HardMargin": lambda: smo(sf.NuSVC(), X, y),
        "with their b": lambda: smo(sf.CSVC(intercept=False), X, y),
        "not separable": lambda: smo(sf.HardMargin(), *NOISY),
        "1,000 rows": lambda: smo(sf.CSVC(), *sf.datasets.moons(1001)),
        "up to 10,000": lambda: smo(sf.CSVC(), X, y, max_steps=10**9),
        r"holds \(1, 1\)": lambda: smo(sf.CSVC(), X, y, pairs=[(1, 1)]),
        r"holds \(1, 4\)": lambda: smo(sf.CSVC(), X, y, pairs=[(1, 4)]),
        "holds 0": lambda: smo(sf.CSVC(), X, y, pairs=(0, 2)),
        "positive weight": lambda: smo(sf.CSVC(), X, y, [0, 1, 1, 1], pairs=[(0, 2)]),
        r"alpha\[0\] must lie in \[0, 1\]": lambda: smo(sf.CSVC(), X, y, alpha=[2, 0, 2, 0]),
        "Σαy = 0": lambda: smo(sf.CSVC(), X, y, alpha=[1, 0, 0, 0]),
    }
    for cause, call in refusals.items():
        with pytest.raises(ValueError, match=cause):
            call()
