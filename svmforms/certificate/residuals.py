"""The KKT residuals of the numeric form.

Each is relative to the scale of its own quantity, after allowing for rounding. A point's slack is
taken as the least that its margin needs, so a soft margin is always primal feasible.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmforms.arrays import EPS, Array, either
from svmforms.certificate.estimates import ROUNDING, Certificate
from svmforms.certificate.report import DUAL, PRIMAL, SLACKNESS, STATIONARITY, Residual
from svmforms.problems import Budgeted, Logistic, SparseLP
from svmforms.spaces import FeatureSpace


def kkt_residuals(certificate: Certificate, signs: Array, tube: bool) -> Iterator[Residual]:
    """Every condition's residuals, for the candidate exactly as it was given, with α = signs∘β.

    With ``tube``, the formulas are those of a regression.
    """
    whole, (all_beta, _, b, values) = certificate.box, certificate.point
    reach, all_noise = whole.reach(b), ROUNDING * certificate.noise
    # Only a row that is out of its box, or contradicts its multiplier, has any residual.
    suspect = ~(certificate.violations <= all_noise) | (all_beta < whole.lo) | (all_beta > whole.hi)
    rows = np.flatnonzero(suspect | isinstance(whole, Logistic))
    points, beta, noise, signs = whole.points(rows), all_beta[rows], all_noise[rows], signs[rows]
    parts = {name: getattr(whole, name)[rows] for name in ("t", "lo", "hi", "d", "group")}
    qp = replace(whole, samples=points, **parts)
    size = np.minimum((np.abs(all_beta).max() or 1.0) * qp.space.shares[points], qp.hi - qp.lo)
    r, size = qp.residuals(values, b), size + 1e-300

    def by_row(condition: str, formula: str, residual: Array) -> Residual:
        worst = np.zeros(qp.space.N, np.float32)
        np.maximum.at(worst, points, residual.astype(np.float32))
        return Residual(condition, formula, worst, "rows")

    above, below = (r - noise) / reach, (-r - noise) / reach
    unbounded = isinstance(certificate.problem, Budgeted) and certificate.problem.budget == 0
    if unbounded:
        yield by_row(PRIMAL, "y f(x) ≥ 1", either(qp.t > 0, above, below))
    else:
        formula = "|y − f(x)| ≤ ε + slack" if tube else "y f(x) ≥ level − slack"
        yield Residual(PRIMAL, f"{formula}, slack ≥ 0", np.zeros(1))

    yield by_row(DUAL, "α within its bounds", np.maximum(qp.lo - beta, beta - qp.hi) / size)
    lack, mass = whole.shortfall(all_beta), float(np.abs(all_beta).sum()) or 1.0
    balance = "Σ (α* − α)" if tube else "Σ α y"
    formula = f"{balance} = 0" if abs(qp.sums.sum()) <= EPS * mass else f"{balance} at its total"
    if len(lack):
        yield Residual(DUAL, formula, np.abs([lack.sum()]) / mass)
    if len(lack) == 2:
        yield Residual(DUAL, "Σ α at its total (ν)", np.abs(np.diff(lack)) / mass)

    yield from _weights(certificate, "Σ (α* − α) x" if tube else "Σ α y x")
    if whole.smooth:
        off = np.maximum(qp.response(r - noise) - beta, beta - qp.response(r + noise))
        yield by_row(STATIONARITY, "α = the slope of the loss", off / size)
        beyond = r - qp.d * beta if whole.d[0] else np.zeros_like(r)
        above, below = (beyond - noise) / reach, (-beyond - noise) / reach
    rising = np.minimum((qp.hi - beta) / size, above)
    falling = np.minimum((beta - qp.lo) / size, below)
    positive = signs > 0
    clear, past = (
        ("inside the tube", "outside the tube")
        if tube
        else ("clear of the margin", "violating the margin")
    )
    yield by_row(SLACKNESS, f"{clear} ⇒ α at its floor", either(positive, falling, rising))
    if not unbounded:
        yield by_row(SLACKNESS, f"{past} ⇒ α at its cap", either(positive, rising, falling))
    if isinstance(certificate.problem, Budgeted) and not unbounded:
        budget, weights = certificate.problem.budget, certificate.problem.weights
        over = certificate.problem.spent(values, b) - budget
        yield Residual(PRIMAL, "Σ z ≤ B", np.maximum([over - weights @ all_noise], 0) / budget)
        yield Residual(
            SLACKNESS, "μ (B − Σ z) = 0", np.maximum([-over - weights @ all_noise], 0) / budget
        )


def _weights(certificate: Certificate, v_formula: str) -> Iterator[Residual]:
    """What ties w to the multipliers."""
    qp, (beta, w, b, _) = certificate.problem, certificate.point
    space = qp.space
    v = certificate.v if np.array_equal(beta, certificate.feasible) else qp.combine(beta)
    if not isinstance(space, FeatureSpace):
        distance = float(np.abs(v - w).max() / (np.abs(w).max() or 1.0))
        yield Residual(STATIONARITY, f"w = {v_formula}", np.array([distance]))
        return
    noise = ROUNDING * EPS * space.scale * np.abs(beta).sum()
    if isinstance(qp, SparseLP):
        yield Residual(DUAL, f"|{v_formula}| ≤ λ", np.maximum(np.abs(v) - noise - 1, 0), "features")
        used = np.abs(w) * space.scale
        off = np.clip(np.abs(v - np.sign(w)) - noise, 0, used / max(used.max(), qp.reach(b)))
        yield Residual(STATIONARITY, f"w ≠ 0 ⇒ {v_formula} = λ sign w", off, "features")
        return
    # Where w is all but zero, an entry is measured by what it does to f, or by its own terms.
    least = np.minimum(qp.reach(b) / space.divisor, space.scale * np.abs(beta).sum())
    size = np.maximum(max(np.abs(w).max(), np.abs(v).max(), 1e-300), least)
    off = np.maximum(np.abs(v - w) - noise, 0) / size
    yield Residual(STATIONARITY, f"w = {v_formula}", off, "features")


def blur(certificate: Certificate) -> float:
    """How uncertain the rows on the margin are, against the most that f can vary at all.

    Where f is nearly constant, residuals that are tiny beside the margin may still decide w.
    """
    qp, (beta, _, b, values) = certificate.problem, certificate.point
    if certificate.evidence or qp.smooth or np.ptp(values) > 1e-6 * qp.reach(b):
        return 0.0
    spread = np.abs(beta).sum() * qp.space.spread
    doubts = certificate.violations + certificate.noise
    contested = np.count_nonzero(doubts > 0) > len(b)  # one row in each group only sets b
    return float(doubts.max() / spread) if contested and spread > 0 and values.any() else 0.0
