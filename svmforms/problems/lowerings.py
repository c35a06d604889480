"""The built-in formulations' margin problems, written out, since reading them would take longer.

Nothing here is believed: each answer is put back into its statement, and the tests compare each
lowering with what the reader finds. Where there is none, the statement is read.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from svmforms import losses
from svmforms.arrays import Array
from svmforms.data import Data
from svmforms.problems.margin import MarginProblem, margins, tube

TUBE = ("alpha_star", "alpha")
ANCHOR = "anchor"  # the multiplier of b = 0


class Primal(NamedTuple):
    """A solution's y, f and slack at each point, the margin's level, and w if it is explicit."""

    y: Array
    f: Array
    slack: Array
    level: float
    w: Any


class Dual(NamedTuple):
    """Each block's α, what that lacks of its cap, Σ αsφ(x), and the ``Primal`` for it."""

    alpha: Array
    room: Array
    v: Array
    primal: Primal


class Lowering(NamedTuple):
    """A margin problem, and how to give its solution the statement's names.

    ``level`` is y·f on the margin, or the tube's half-width. ``names`` are those of the blocks' α.
    If the statement has only their difference, that is called ``net``.
    """

    problem: MarginProblem
    variables: Callable[[Primal], Mapping[str, Any]] = lambda primal: {}
    multipliers: Callable[[Dual], Mapping[str, Any]] = lambda dual: {}
    level: float = 1.0
    names: tuple[str, ...] = ("alpha",)
    net: str | None = None


def _slack(primal: Primal) -> dict[str, Any]:
    return {"z": primal.slack}


def _floor(dual: Dual) -> dict[str, Any]:
    return {"beta": dual.room[0]}


def _margins(primal: Primal) -> dict[str, Any]:
    return {"m": primal.y * primal.f}


def _b(form: Any) -> dict[str, float]:
    return {"b_price": 0.0 if form.intercept else np.inf}


def hard_margin(form: Any, data: Data) -> Lowering:
    """The box [0, ∞)."""
    return Lowering(margins(data, upper=np.inf, **_b(form)))


def c_svc(form: Any, data: Data) -> Lowering:
    """The box [0, C]."""
    return Lowering(margins(data, upper=form.C * data.weights, **_b(form)), _slack, _floor)


def hinge(form: Any, data: Data) -> Lowering:
    """The box [0, 1], with λ."""
    return Lowering(margins(data, upper=data.weights, lam=form.lam, **_b(form)), _margins)


def nu_svc(form: Any, data: Data) -> Lowering | None:
    """Within ν's range ρ > 0, so that Σα ≥ ν holds with equality."""
    if not form.intercept:
        return None
    return Lowering(
        margins(data, 0.0, upper=data.weights / data.total_weight, total=form.nu),
        lambda primal: {"rho": primal.level, "z": primal.slack},
        lambda dual: _floor(dual) | {"delta": 0.0},
        level=0.0,
    )


def budget(form: Any, data: Data) -> Lowering | None:
    """C-SVC at the C that spends the budget."""
    if not form.intercept:
        return None

    def multipliers(dual: Dual) -> dict[str, Any]:
        mu = (dual.alpha[0] / data.weights).max()
        beta = dual.room[0] if form.B else np.maximum(mu * data.weights - dual.alpha[0], 0)
        return {"kappa": dual.primal.level, "beta": beta, "mu": mu}

    return Lowering(
        margins(data, upper=data.weights, budget=form.B),
        lambda primal: {"M": primal.level, "xi": primal.slack, "z": primal.slack / primal.level},
        multipliers,
    )


def sparse_svc(form: Any, data: Data) -> Lowering | None:
    """The linear program."""
    if not form.intercept:
        return None

    def multipliers(dual: Dual) -> dict[str, Any]:
        w, lam = dual.primal.w, form.lam
        v = np.where(w == 0, np.clip(dual.v, -lam, lam), lam * np.sign(w))
        return _floor(dual) | {"mu_plus": (lam + v) / 2, "mu_minus": (lam - v) / 2}

    return Lowering(
        margins(data, upper=data.weights / data.total_weight, lam=form.lam, penalty="l1"),
        lambda primal: {"t": np.abs(primal.w), "z": primal.slack},
        multipliers,
    )


def epsilon_svr(form: Any, data: Data) -> Lowering:
    """The box [0, C] on each side of the tube."""
    return Lowering(
        tube(data, form.epsilon, upper=form.C * data.weights, **_b(form)),
        lambda p: {"u": p.slack * (p.y > p.f), "l": p.slack * (p.y < p.f)},
        lambda dual: {"eta_star": dual.room[0], "eta": dual.room[1]},
        form.epsilon,
        TUBE,
    )


def penalized_svc(form: Any, data: Data) -> Lowering | None:
    """The box and the ridge that are the loss's conjugate. A loss of one's own is read."""
    s = data.weights
    rows: dict[type, dict[str, Any]] = {
        losses.Hinge: {"upper": s},
        losses.Deviance: {"upper": s, "loss": "logistic", "target": 0.0},
        losses.Square: {"lower": -np.inf, "upper": np.inf, "ridge": 0.5 / s},
        losses.SquaredHinge: {"upper": np.inf, "ridge": 0.5 / s},
        losses.Huberized: {"upper": 4 * s, "ridge": 0.5 / s},
    }
    found = rows.get(type(form.loss))
    return Lowering(margins(data, lam=form.lam, **found, **_b(form)), _margins) if found else None


def penalized_svr(form: Any, data: Data) -> Lowering | None:
    """As for classification. Huber's tube is its quadratic zone."""
    loss, s = form.loss, data.weights
    if type(loss) is losses.EpsilonInsensitive:
        problem, level = tube(data, loss.epsilon, upper=s, **_b(form)), loss.epsilon
    elif type(loss) is losses.Huber:
        problem, level = tube(data, upper=loss.M * s, ridge=1 / s, **_b(form)), loss.M
    else:
        return None
    return Lowering(
        replace(problem, lam=form.lam),
        lambda primal: {"r": primal.y - primal.f},
        lambda dual: {"beta": dual.alpha[0] - dual.alpha[1]},
        level,
        TUBE,
        net="beta",
    )
