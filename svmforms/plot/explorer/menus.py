"""What the menus offer, and where the sliders start and end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from svmforms import datasets
from svmforms.formulations.base import Formulation
from svmforms.formulations.budget import BudgetSVC
from svmforms.formulations.c_svc import CSVC
from svmforms.formulations.epsilon_svr import EpsilonSVR
from svmforms.formulations.hard_margin import HardMargin
from svmforms.formulations.hinge import HingeSVC
from svmforms.formulations.nu_svc import NuSVC
from svmforms.formulations.penalized import PenalizedSVC, PenalizedSVR
from svmforms.formulations.sparse_svc import SparseSVC
from svmforms.kernels import RBF, Clipped, Fourier, Linear, Polynomial, Sigmoid, Spline, as_kernel
from svmforms.losses import EpsilonInsensitive, Huber
from svmforms.plot.explorer.controls import Ranges
from svmforms.plot.explorer.points import Points

TOYS: dict[str, Callable[[], Any]] = {
    "overlapping": lambda: datasets.overlapping(50),
    "separable": datasets.separable,
    "moons": lambda: datasets.moons(50),
    "circles": lambda: datasets.circles(50),
    "xor": lambda: datasets.xor(50),
    "three classes": lambda: datasets.three_classes(60),
    "Mexican hat": lambda: datasets.mexican_hat(60, noise=0.08),
}


def toys_for(formulations: Sequence[Formulation]) -> list[str]:
    """The toy problems that suit some of these formulations, with the one to start from first."""
    *labelled, hat = TOYS
    tasks = [form.task for form in formulations]
    if tasks and "regression" not in tasks:
        return labelled
    return [hat, *labelled] if tasks[:1] == ["regression"] else [*labelled, hat]


def ranges_for(points: Points) -> Ranges:
    """The parameters whose sliders are linear."""
    ranges: Ranges = {"nu": (0.01, 1, 0.01), "B": (0, points.N, points.N / 200)}
    ranges |= {"tau": (0, 1, 0.01), "degree": (1, 8, 1), "order": (1, 20, 1), "coef0": (-2, 2, 0.1)}
    if points.quantity:
        ranges["epsilon"] = (0, 2 * _size(points), _size(points) / 50)
    return ranges


def formulations_for(points: Points) -> list[Formulation]:
    """The built-in formulations for this kind of y."""
    if points.quantity:
        return _regressions(_size(points))
    return _classifiers(np.unique(points.labels, return_counts=True)[1])


def kernels_for(points: Points, given: Sequence[Any], forms: Sequence[Formulation]) -> list[Any]:
    """The menu of kernels, with each default γ worked out so that a slider can start from it."""
    fitted: Any = RBF().fit(points.matrix, np.ones(points.N))
    gamma = float(f"{fitted.gamma:.1g}")
    own = [form.kernel for form in forms if form.kernel != Linear()]
    usual = [Linear(), RBF(), Polynomial(3, gamma), Sigmoid(gamma), Clipped(Sigmoid(gamma))]
    offered = map(as_kernel, given or [*own, *usual, Spline(), Fourier(3)])
    return [RBF(gamma) if kernel == RBF() else kernel for kernel in offered]


def _size(points: Points) -> float:
    """The spread of a regression's y, to one digit."""
    return float(f"{points.labels.std():.1g}") or 1.0


def _classifiers(counts: Any) -> list[Formulation]:
    """ν and B start well below the most that the smallest class allows."""
    B = 1.3 * counts.min()
    nu = float(f"{B / (counts.min() + counts.max()):.2g}")
    losses = ("deviance", "square", "squared_hinge", "huberized")
    slides = [CSVC(), HardMargin(), NuSVC(nu), BudgetSVC(round(B)), HingeSVC(), SparseSVC()]
    return [*slides, *map(PenalizedSVC, losses)]


def _regressions(size: float) -> list[Formulation]:
    losses = (EpsilonInsensitive(size / 5), Huber(size / 5))
    return [EpsilonSVR(10 * size, size / 5), *(PenalizedSVR(loss, 0.1) for loss in losses)]
