"""The numbers that are read off a solution, for the primal's side and for the dual's."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.display import listed
from svmforms.multiclass import MulticlassSolution
from svmforms.plot import cloud

MOST_PAIRS = 3  # as many lines as fit beneath the picture


def multipliers(sol: Any) -> tuple[str, Array]:
    """What the dual has for each point, and its name."""
    if isinstance(sol, MulticlassSolution):
        largest = np.zeros(sol.data.N)
        for pair, part in sol.solutions.items():
            name, values = multipliers(part)
            np.maximum.at(largest, sol.rows(pair), values)
        return f"largest {name} in any pair", largest
    values, name = cloud.multipliers(sol)
    return name, values.reshape(sol.data.N, -1)[:, 0]


def sides(sol: Any) -> tuple[list[str], list[str]]:
    """The lines beneath the primal's picture, and those beneath the dual's."""
    if not isinstance(sol, MulticlassSolution):
        return _primal(sol), _dual(sol)
    primal, dual = [], []
    for pair in sol.keys()[:MOST_PAIRS]:
        name = "{} v. {}: ".format(*pair)
        primal.append(name + ",  ".join(_primal(sol[pair])))
        dual.append(name + _dual(sol[pair])[0])
    if len(sol) > MOST_PAIRS:
        dual[-1] += f" ({MOST_PAIRS} of {len(sol)} pairs)"
    return primal, dual


def verdict(sol: Any) -> str:
    """What is known of a certified solution."""
    if not sol.proved:
        return "Optimal by its KKT residuals. The two objectives are estimates."
    return f"Certified optimal: the two objectives meet, with a relative gap of {sol.gap:.1g}."


def _primal(sol: Any) -> list[str]:
    explicit = "w" in sol.variables and sol.w.ndim == 1
    w = f"w = {_numbers(sol.w)}" if explicit else f"‖w‖ = {sol.norm:.4g}"
    band, width = sol.formulation.width(sol)
    b = _numbers(sol.b) + " (not unique)" * bool(np.any(np.less(*sol.b_interval)))
    return [
        f"primal objective = {sol.primal_objective:.6g}",
        f"{w},  b = {b},  {band} = {width:.4g}",
    ]


def _dual(sol: Any) -> list[str]:
    name, values = multipliers(sol)
    sums = {"α": {"Σα": values}, "α* − α": {"Σ(α* − α)": values}}.get(name, {})
    if name == "α" and sol.data.task == "classification":
        sums["Σαy"] = values * sol.data.y
    facts = [f"{label} = {_sum(terms):.4g}" for label, terms in sums.items()]
    return [f"dual objective = {sol.dual_objective:.6g}", ",  ".join(facts)]


def _sum(terms: Array) -> float:
    """The sum, or 0 if it is only what rounding has left."""
    return terms.sum() if abs(terms.sum()) > 1e-9 * np.abs(terms).sum() else 0.0


def _numbers(values: Any) -> str:
    text = listed(np.ravel(values) + 0.0, 3, "{:.4g}".format)
    return text if np.size(values) == 1 else f"({text})"
