"""The explorer's redraw at 200 points, and single pictures of 50,000 points."""

import io
import time

import matplotlib.pyplot as plt
import numpy as np

import svmforms as sf
from benchmarks.harness import table, timed
from svmforms import datasets, plot

TARGET = 0.2  # seconds, from a slider's move to the finished PNG
KERNELS = ("Linear", "RBF", "Polynomial", "Clipped(Sigmoid)", "Spline", "Fourier")


def _moves(explorer, formulations):
    """The seconds of each redraw, as each formulation's first slider visits three places."""
    for label in formulations:
        explorer.formulation.menu.label = label
        slider = next(iter(explorer.formulation.sliders.values()))
        for factor in (0.8, 1.25, 1.25) if label in ("NuSVC", "BudgetSVC") else (0.1, 10, 10):
            started = time.perf_counter()
            slider.value *= factor
            yield time.perf_counter() - started
            assert explorer.solution is not None, explorer.error
        slider.value /= 1.25 if label in ("NuSVC", "BudgetSVC") else 10


def _redraws():
    classifiers = ("CSVC", "NuSVC", "BudgetSVC", "PenalizedSVC(Deviance)")
    problems = {
        "two classes": (datasets.moons(200, noise=0.25), classifiers),
        "three classes": (datasets.three_classes(200), classifiers[:2]),
        "regression": (datasets.mexican_hat(200, noise=0.1), ("EpsilonSVR", "PenalizedSVR(Huber)")),
    }
    for name, (data, formulations) in problems.items():
        explorer = plot.explore(*data)
        for kernel in KERNELS:
            explorer.kernel.menu.label = kernel
            seconds = list(_moves(explorer, formulations))
            late = sum(taken > TARGET for taken in seconds)
            yield name, kernel, len(seconds), float(np.median(seconds)), max(seconds), late


def _rendered(draw, *arguments):
    figure = draw(*arguments).figure
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


def _large():
    X, y = datasets.overlapping(50_000)
    classifier, regression = sf.CSVC().solve(X, y), sf.EpsilonSVR().solve(X[:, 0], X.sum(axis=1))
    pictures = [(plot.boundary, classifier), (plot.kkt, classifier), (plot.tube, regression)]
    for draw, sol in pictures:
        yield draw.__name__, timed(lambda draw=draw, sol=sol: _rendered(draw, sol))[0]


def run():
    header = ("data", "kernel", "redraws", "median s", "slowest s", "over target")
    rows = table("Explorer: solve, draw and encode at 200 points", header, _redraws())
    print(f"\nSlowest redraw {max(row[-2] for row in rows):.3g} s. Target: under {TARGET} s.")
    table("One picture of 50,000 points, as a PNG", ("picture", "seconds"), _large())
