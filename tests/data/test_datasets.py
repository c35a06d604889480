"""The toy problems have the properties that they are taught with."""

import numpy as np
import pytest

import svmforms as sf
from svmforms import datasets

RANDOM = ["separable", "overlapping", "moons", "circles", "xor", "three_classes"]


@pytest.mark.parametrize("name", [*RANDOM, "gaussian_mixture"])
def test_a_seed_fixes_the_sample(name):
    make = getattr(datasets, name)
    X, y = make(31, seed=1)
    assert X.shape == (31, 2)
    assert set(y) == ({0, 1, 2} if name == "three_classes" else {-1, 1})
    assert np.array_equal(X, make(31, seed=1)[0])
    assert not np.array_equal(X, make(31, seed=2)[0])
    with pytest.raises(ValueError, match="N must be a whole number"):
        make(1)


@pytest.mark.parametrize("seed", range(4))
def test_the_separable_blobs_leave_their_gap(seed):
    X, y = datasets.separable(gap=0.5, seed=seed)
    assert sf.HardMargin().solve(X, y).margin_width >= 0.5 - 1e-12


@pytest.mark.parametrize("name", ["overlapping", "moons", "circles", "xor"])
def test_no_line_separates(name):
    assert not sf.valid_ranges(*getattr(datasets, name)()).separable


def test_a_quadratic_kernel_separates_the_circles():
    assert sf.valid_ranges(*datasets.circles(), kernel=sf.Polynomial(2)).separable


def test_the_bayes_error_matches_a_large_sample():
    mixture = datasets.GaussianMixture()
    X, y = mixture.sample(40_000)
    assert np.mean(mixture.bayes_rule(X) != y) == pytest.approx(mixture.bayes_error, abs=0.008)
    likely = mixture.probability(X) > 0.7
    assert np.mean(y[likely] > 0) == pytest.approx(mixture.probability(X[likely]).mean(), abs=0.01)
    line = sf.CSVC().solve(X[:200], y[:200])
    assert mixture.bayes_error < mixture.error(line.decision_function) < 0.5


@pytest.mark.parametrize(("make", "n"), [(datasets.mexican_hat, 1), (datasets.mexican_hat_2d, 2)])
def test_the_hats(make, n):
    X, y = make(100)
    radius = np.linalg.norm(X, axis=1)
    assert (X.shape, X.min(), X.max()) == ((100, n), -10, 10)
    np.testing.assert_allclose(y, np.sin(radius) / radius)
    assert np.std(make(100, noise=0.1)[1] - y) == pytest.approx(0.1, rel=0.2)


def test_a_lattice_needs_a_square_number():
    with pytest.raises(ValueError, match="square number, such as 100"):
        datasets.mexican_hat_2d(99)


def test_a_seed_fixes_the_mouldings():
    X, y = datasets.mouldings(31, seed=1)
    assert X.shape == (31, 5) and set(y) == {"passed", "rejected"}
    assert X.join(y).equals(datasets.mouldings(31, seed=1)[0].join(y))
    assert not X.equals(datasets.mouldings(31, seed=2)[0])
    with pytest.raises(ValueError, match="N must be a whole number"):
        datasets.mouldings(1)


def test_the_mouldings_have_their_gaps_and_their_causes():
    X, y = datasets.mouldings(20_000)
    assert X.isna().mean().tolist() == pytest.approx([0, 0, 1 / 12, 1 / 12, 0], abs=0.006)
    rejected = y == "rejected"
    cold, hot = X["temperature"] < 240, X["temperature"] > 260
    for cause in (cold, hot, X["pressure"] < 800, X["moisture"] > 0.13, X["resin"] == "nylon"):
        assert rejected[cause].mean() > rejected[~cause].mean() + 0.1
    assert np.ptp(rejected.groupby(X["shift"]).mean()) < 0.02
