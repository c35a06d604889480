"""Checking somebody's own candidate for the optimum."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import KKTReport, Residual, certify
from svmforms.certificate.report import DUAL, PRIMAL
from svmforms.data import read_numbers
from svmforms.errors import require
from svmforms.formulations.lowered import Lowered
from svmforms.formulations.options import Options
from svmforms.formulations.routes import solve_lowered
from svmforms.problems import SparseLP
from svmforms.spaces import FeatureSpace

BY_HAND = 1000  # up to this many rows, a failed candidate is searched for the usual slips
ROUNDED = 1e-2  # the residuals that an answer written with three digits leaves


def check_candidate(
    lowered: Lowered, w: Any, b: Any, alphas: Mapping[str, Any], tol: float, hints: bool = True
) -> KKTReport:
    """The KKT report for (w, b), or α, or both, in the formulation's own units.

    With ``hints``, the notes say which slip on paper would explain a failure.
    """
    require("tol", tol)
    training, problem, notes = lowered.training, lowered.problem, []
    given = {name: value for name, value in alphas.items() if value is not None}
    if (w is None and not given) or (given and set(given) != set(problem.names)):
        names = " and ".join(problem.names)
        raise ValueError(f"Pass a candidate: w and b, or {names}, or both, as keywords.")
    w = None if w is None else _read_w(lowered, w)
    mine = w is not None, bool(given)
    if not given or (w is None and isinstance(lowered.qp, SparseLP)):
        # An optimal w satisfies the conditions with any optimal α, and the other way round.
        optimum = solve_lowered(lowered, Options())
        notes.append(f"{'w' if given else 'α'} was not given, so an optimal one stands in for it.")
        w = optimum.w if given else w
        given = given or {name: optimum.multipliers[name] for name in problem.names}
    elif w is None:
        notes.append("w was not given, so it is formed from α.")
    alpha = np.array([read_numbers(given[name], name, training.given.N) for name in problem.names])
    if b is None:
        notes.append("b was not given, so the best one for this w is used.")
    elif np.size(b) != 1:
        raise ValueError(f"b must be one number, but it has {np.size(b)} entries.")
    else:
        b = float(read_numbers(np.ravel(b), "b", 1)[0])
    report = _report(lowered, w, b, alpha, tol)
    if hints and not report.ok and training.given.N <= BY_HAND:
        for slip, w_fixed, b_fixed, alpha_fixed in _slips(lowered, w, b, alpha, *mine):
            if _report(lowered, w_fixed, b_fixed, alpha_fixed, tol).ok:
                notes.append(slip)
                break
        if tol < ROUNDED and not replace(report, tol=ROUNDED).failed:
            notes.append(
                f"All hold to tol={ROUNDED}. If the numbers are rounded, give more digits."
            )
    if report.failed and report.gap is not None and report.gap <= tol:
        notes.append("The gap is small because it is that of a rescaled or repaired candidate.")
    return replace(report, notes=tuple(notes))


def _slips(
    lowered: Lowered, w: Array | None, b: float | None, alpha: Array, my_w: bool, my_alpha: bool
) -> Iterator[tuple[str, Array | None, float | None, Array]]:
    """The mistakes that are often made on paper, each with the candidate that undoes it."""

    def times(k: float) -> tuple[Array | None, float | None]:
        return k * w if my_w and w is not None else w, None if b is None else k * b

    if b:
        yield "It is optimal with −b for b: here f = w·x + b.", w, -b, alpha
    classes = lowered.training.given.classes
    if classes is not None:
        second = f"y = +1 is the class {classes[1]}"
        yield f"It is optimal with the signs of w and b reversed: here {second}.", *times(-1), alpha
    if my_alpha:
        yield "It is optimal with |α| for α: here α does not carry y's sign.", w, b, np.abs(alpha)
        for k in 2.0, 0.5:
            yield f"It is optimal with α times {k:g}: check the ½ before ‖w‖².", w, b, k * alpha
    if my_w and w is not None and w.any():
        k = float(np.linalg.norm(_formed_w(lowered, alpha)) / np.linalg.norm(w))
        yield f"The boundary is right, but w and b need the factor {k:.6g}.", *times(k), alpha


def _report(
    lowered: Lowered, w: Array | None, b: float | None, alpha: Array, tol: float
) -> KKTReport:
    b = None if b is None else _centred(lowered, b, w, alpha)
    with np.errstate(all="ignore"):
        point = lowered.point(alpha[:, lowered.training.rows], w, b)
        certificate = certify(lowered.qp, *point[:3])
        residuals = lowered.residuals(certificate) + _scales(lowered, w, alpha)
    return KKTReport(residuals, lowered.gap(certificate), tol)


def _read_w(lowered: Lowered, w: Any) -> Array:
    space = lowered.qp.space
    if not space.kernel.explicit:
        raise ValueError(f"With {space.kernel!r} the features are not explicit. Pass alpha, not w.")
    if np.size(w) != space.size:
        raise ValueError(f"w has {np.size(w)} entries, but there are {space.size} features.")
    return read_numbers(np.ravel(w), "w", space.size)


def _centred(lowered: Lowered, b: float, w: Array | None, alpha: Array) -> float:
    """The intercept that goes with the space's own values."""
    space = lowered.qp.space
    if isinstance(space, FeatureSpace) and space.origin.any():
        b += space.origin @ (_formed_w(lowered, alpha) if w is None else w)
    return b - lowered.problem.offset


def _formed_w(lowered: Lowered, alpha: Array) -> Array:
    """The w that stationarity gives for α."""
    w = lowered.point(alpha[:, lowered.training.rows]).w
    return w / (np.linalg.norm(w) or 1.0) if lowered.maximises_margin else w


def _scales(lowered: Lowered, w: Array | None, alpha: Array) -> tuple[Residual, ...]:
    """The conditions that the conversion to the numeric form would hide."""
    weights, size = lowered.training.given.weights, np.abs(alpha).max() or 1.0
    extra = []
    if not weights.all():
        stray = np.abs(alpha).max(axis=0) * (weights == 0) / size
        extra.append(Residual(DUAL, "α = 0 where the weight is 0", stray, "rows"))
    if lowered.problem.budget is not None:
        mu = (alpha[0, weights > 0] / weights[weights > 0]).max()
        off = abs(alpha.sum() - 1 - mu * lowered.problem.budget) / max(alpha.sum(), 1)
        extra.append(Residual(DUAL, "Σ α = 1 + μB", np.array([off])))
        if w is not None:
            extra.append(Residual(PRIMAL, "‖w‖ = 1", np.abs([np.linalg.norm(w) - 1])))
    return tuple(extra)
