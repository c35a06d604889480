"""The base class for each kind of target: two classes, real numbers, several classes or none."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np

from svmforms.arrays import Array, Matrix, Named, as_objects, shifted
from svmforms.certificate import KKTReport
from svmforms.data import Data, read_data
from svmforms.errors import NotCertifiedError, SolveInterrupted
from svmforms.formulations.base import Formulation
from svmforms.kernels import FeatureMap, Kernel
from svmforms.solution import Solution
from svmforms.solving.job import Job
from svmforms.solving.marking.candidate import read_function
from svmforms.solving.options import Options
from svmforms.spaces import FeatureSpace
from svmforms.statement.training import Training


class Classification(Formulation):
    """A formulation for two classes. Its statements see y as ±1."""

    task = "classification"


class Regression(Formulation):
    """A formulation for real targets. With ``needs_y = False``, a y that is left out is zeros."""

    task = "regression"
    needs_y: ClassVar[bool] = True

    def width(self, solution: Solution) -> tuple[str, float]:
        return "tube width", 2 * solution.level

    def read(self, X: Any, y: Any, sample_weight: Any, extra: Mapping[str, Any]) -> Data:
        if y is None and not self.needs_y:
            y = np.zeros(X.shape[0] if hasattr(X, "shape") else len(X))
        kinds = {"objects": self.kernel.takes_objects, "several": isinstance(self, MultiRegression)}
        return read_data(X, y, sample_weight, self.task, extra, **kinds)


class MultiRegression(Regression):
    """A formulation for several real targets. y, ``f.w``, ``f.b`` and f have a column for each."""


class Multiclass(Formulation):
    """A formulation with one decision function for each class, of which the largest wins.

    Its statements see y as indices into ``data.classes``, and an f with a column for each class.
    """

    task = "multiclass"

    def width(self, solution: Solution) -> tuple[str, float]:
        # The margin of classes j and k is 2·level/‖wⱼ − wₖ‖ wide.
        assert solution.classes is not None
        if "w" in solution.variables:
            inner = solution.w.T @ solution.w
        else:
            inner = solution.dual_coef.T @ (solution.f - solution.b)
        apart = np.sqrt(max((inner.diagonal() + inner.diagonal()[:, None] - 2 * inner).max(), 0))
        return "narrowest margin", float(2 * solution.level / apart) if apart else np.inf


class Unlabelled(Formulation):
    """A formulation without labels, which draws a boundary around the points.

    Its statements see y as ones. The decision function is w·φ(x) + b − threshold(x), and a point
    is inside where that is not negative.
    """

    task = "unlabelled"

    def threshold(self, kernel: Kernel, X: Matrix) -> Array:
        """What w·φ(x) + b has to reach at each point. ``kernel`` has its defaults filled in."""
        return np.zeros(X.shape[0])

    def width(self, solution: Solution) -> tuple[str, float]:
        distance = -solution.b / solution.norm if solution.norm else np.inf
        return "distance from the origin", distance

    def translated(self, w: Array, b: float, shift: Array) -> tuple[Array, float] | None:
        """The optimal w and b once every φ(x) has moved by ``shift``, if nothing else changes.

        A formulation that says so is solved around the points' centre when they lie far out.
        """
        return None

    def solve_prepared(
        self, training: Training, options: Options | None = None, started: float | None = None
    ) -> Solution:
        centre = None if options and options.raw else self._far_centre(training)
        if centre is None:
            return super().solve_prepared(training, options, started)
        near, moved = self._around(centre, training)
        solve = partial(near.solve_prepared, moved, options, started)
        return _amended(solve, partial(self._moved_back, centre, training.space.kernel.explicit))

    def _check_prepared(
        self, training: Training, w: Any, b: Any, alphas: Mapping[str, Any], tol: float
    ) -> KKTReport:
        """Far out, the candidate is moved to the centre by its distance from the optimum."""
        centre = self._far_centre(training)
        if centre is None:
            return super()._check_prepared(training, w, b, alphas, tol)
        w, b = read_function(Job(self, training), w, b)
        near, moved = self._around(centre, training)
        best = near.solve_prepared(moved, Options(progress=False))
        far = self._moved_back(centre, True, best)
        # The two are moved alike, so that the move's own rounding cancels.
        own: Any = self.translated(far.w if w is None else w, far.b if b is None else b, -centre)
        right: Any = self.translated(far.w, far.b, -centre)
        w = None if w is None else best.w + (own[0] - right[0])
        b = None if b is None else best.b + (own[1] - right[1])
        return near._check_prepared(moved, w, b, alphas, tol)

    def _around(self, centre: Array, training: Training) -> tuple[Unlabelled, Training]:
        near = replace(self, kernel=FeatureMap(_Centred(training.space.kernel, centre)))
        return near, Training.of(training.given, near.kernel)

    def _far_centre(self, training: Training) -> Array | None:
        """The features' centre, if it is so far out that ‖φ(x)‖² rounds their spread away."""
        space = training.space
        if not isinstance(space, FeatureSpace):
            return None
        far = space.origin @ space.origin > 1e4 * space.diagonal.mean()
        return space.origin if far and self.translated(0 * space.origin, 0, space.origin) else None

    def _moved_back(self, centre: Array, explicit: bool, near: Solution) -> Solution:
        """The solution in the user's coordinates. Its predictor stays centred, for its digits."""
        moved = self.translated(near.w, near.b, centre)
        assert moved is not None
        w, b = moved
        low, high = (b + (end - near.b) for end in near.b_interval)
        variables = {**near.variables, "w": w, "b": b}
        if not explicit:
            del variables["w"]
        return replace(
            near, formulation=self, b=b, b_interval=(low, high), variables=Named(variables),
            norm=float(np.linalg.norm(w)),
        )  # fmt: skip


@dataclass(frozen=True, eq=False)
class _Centred:
    """The feature map φ(x) − centre."""

    kernel: Kernel
    centre: Array = field(repr=False)

    def __call__(self, X: Matrix) -> Matrix:
        points = as_objects(X) if isinstance(X, list) else X
        return shifted(self.kernel.features(points), self.centre)


def _amended(solve: Callable[[], Solution], amend: Callable[[Solution], Solution]) -> Solution:
    """The result of ``solve`` after ``amend``, even if it comes inside an error."""
    try:
        return amend(solve())
    except NotCertifiedError as error:
        error.args = (str(error), error.solution and amend(error.solution))
        raise
    except SolveInterrupted as error:
        later = error.args[1]
        error.args = (str(error), cache(lambda: amend(later())))
        raise
