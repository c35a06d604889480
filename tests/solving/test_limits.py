"""One row past a stated limit is refused before memory is spent, and the README states it."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import svmforms as sf
from svmforms.solvers.simplex import overlap
from svmforms.solving import ranges

RBF_SVC = sf.CSVC(kernel=sf.RBF())
LIMITS = {
    "a side": (5000, lambda *data: RBF_SVC.solve(*data, side="dual")),
    "a statement alone": (5000, sf.zoo.RobustSVC(kernel=sf.RBF()).solve),
    "overlap": (6000, lambda *data: sf.valid_ranges(*data, kernel=sf.Spline())),
    "interior": (9000, lambda *data: RBF_SVC.solve(*data, solver="interior")),
    "clipped": (10_000, sf.CSVC(kernel=sf.Clipped(sf.Sigmoid())).solve),
    "convexity": (20_000, sf.CSVC(kernel=sf.Sigmoid()).solve),
    "kernel path": (10_000, lambda *data: sf.c_path(RBF_SVC, *data)),
    "linear path": (50_000, lambda *data: sf.c_path(sf.CSVC(), *data)),
}


@pytest.mark.parametrize(("limit", "attempt"), LIMITS.values(), ids=LIMITS)
def test_one_row_too_many(limit, attempt):
    data = sf.datasets.moons(limit + 1)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"{limit:,}"):
            attempt(*data)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert f"| {limit:,} |" in (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


def test_fractions_up_to_their_limit_and_no_further():
    x = np.arange(101)
    assert sf.HardMargin().solve(x[:100], x[:100] >= 50).exact().b == -99
    with pytest.raises(sf.NotRationalError, match="100"):
        sf.HardMargin().solve(x, x >= 50).exact()


@pytest.mark.parametrize(("form", "high"), [(sf.NuSVC(0.9), 0.5), (sf.BudgetSVC(5000), 4000)])
def test_a_limit_does_not_hide_a_parameter_that_is_too_large(form, high):
    X, y = sf.datasets.moons(8000)[0], np.arange(8000) % 4 == 0
    with pytest.raises(sf.ParameterRangeError, match="lower end may be higher") as caught:
        form.with_params(kernel=sf.Polynomial(16, 0.1)).solve(X, y)
    assert caught.value.valid_range.high == high


def test_past_the_overlaps_limit_a_solve_still_works_and_a_sample_diagnoses(monkeypatch):
    monkeypatch.setattr(overlap, "LARGEST_FACTOR", 100)
    monkeypatch.setattr(ranges, "SAMPLE", 100)
    X, noisy = sf.datasets.overlapping(200, distance=1)
    K, kernel = X @ X.T, sf.Precomputed()
    assert sf.BudgetSVC(0.01, kernel=kernel).solve(K, X[:, 0] > 0).certified
    with pytest.raises(sf.NotSeparableError) as caught:
        sf.HardMargin(kernel=kernel).solve(K, noisy)
    assert caught.value.witness.positive @ X == pytest.approx(caught.value.witness.negative @ X)
    with pytest.raises(sf.ParameterRangeError) as caught:
        sf.BudgetSVC(1, kernel=kernel).solve(K, noisy)
    assert 1 < caught.value.valid_range.low < sf.valid_ranges(X, noisy).B.low


def test_a_kernel_for_each_of_many_classes_is_refused():
    X, y = np.random.default_rng(0).normal(size=(700, 8)), np.arange(700) % 25
    with pytest.raises(ValueError, match=r"25 functions have 17,525 coordinates.*16,000"):
        sf.zoo.CrammerSinger(kernel=sf.RBF()).solve(X, y)
