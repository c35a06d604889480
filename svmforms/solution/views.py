"""A ``Solution`` laid out for reading: as a summary, and as a table with a row for each point."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from svmforms.display import Table, listed
from svmforms.solution.labels import as_labels, predicted
from svmforms.statement.zones import least_margins

if TYPE_CHECKING:
    import pandas as pd


def summary(solution: Any) -> Table:
    """The objectives, the function, the counts of points and the route."""
    rows = [("primal objective", f"{solution.primal_objective:.12g}")]
    gap = f"{solution.gap:.1e}" + ("" if solution.proved else " (an estimate: no bound is proved)")
    rows += [("dual objective", f"{solution.dual_objective:.12g}"), ("gap", gap)]
    rows += _one_function(solution) if solution.f.ndim == 1 else _several_functions(solution)
    scalars = {k: v for k, v in solution.variables.items() if k != "b" and np.ndim(v) == 0}
    rows += [(name, f"{value:.6g}") for name, value in scalars.items()]
    band, width = solution.formulation.width(solution)
    rows.append((band, f"{width:.6g}"))
    rows.append(
        (
            "support vectors",
            f"{len(solution.support)} of {solution.data.N}{other_support(solution)[1]}",
        )
    )
    meanings = solution.categories.meanings
    if "misclassified" in meanings:
        del meanings["degenerate"]
    for name, meaning in meanings.items():
        rows.append((name, f"{len(getattr(solution.categories, name))} ({meaning})"))
    rows.append(("route", str(solution.route)))
    verdict = "certified optimal" if solution.proved else "optimal by its KKT residuals"
    title = f"{solution.formulation!r}: {verdict if solution.certified else 'NOT certified'}"
    return Table(title, rows, notes=solution.notes)


def other_support(solution: Any) -> tuple[int, str]:
    """How many points of ``f.at`` have a coefficient in f, and that in words."""
    coef = getattr(solution, "at_coef", None)
    if coef is None:
        return 0, ""
    used = int(np.count_nonzero(coef.reshape(len(coef), -1).any(axis=1)))
    return used, f", and {used:,} of {len(coef):,} other points"


def _one_function(solution: Any) -> list[tuple[str, str]]:
    rows = []
    if solution.classes is not None:
        rows.append(("classes", "{} is −1, {} is +1".format(*solution.classes)))
    if "w" in solution.variables:
        rows.append(("w", _weights_in_words(solution)))
    low, high = solution.b_interval
    anywhere = f" (anywhere in [{low:.6g}, {high:.6g}])" if low < high else ""
    return [*rows, ("b", f"{solution.b:.6g}{anywhere}")]


def _several_functions(solution: Any) -> list[tuple[str, str]]:
    classes = solution.classes
    rows = [] if classes is None else [("classes", listed(classes.tolist()))]
    if "w" in solution.variables:
        each = "target" if classes is None else "class"
        rows.append(("w", "{} × {}, a column for each {}".format(*solution.w.shape, each)))
    return [*rows, ("b", listed([f"{b:.6g}" for b in solution.b]))]


def _weights_in_words(solution: Any) -> str:
    columns = solution.data.columns or ()
    names = [f"{name}: " for name in columns] if len(columns) == len(solution.w) else []
    shown = [f"{names[j] if names else ''}{value:.6g}" for j, value in enumerate(solution.w[:6])]
    return listed(shown + [""] * (len(solution.w) - len(shown)))


def point_frame(solution: Any) -> pd.DataFrame:
    """Each training point's label, f, multipliers, slack, weight and category."""
    import pandas as pd

    data, categories, f = solution.data, solution.categories, solution.fitted
    y, classes, own = data.y, data.classes, solution.predicted
    table = {} if data.task == "unlabelled" else {"y": as_labels(data, y)}
    if own is not None or not (solution.missing or data.task == "regression"):
        table["predicted"] = predicted(data, f) if own is None else as_labels(data, own)
    table |= {"f": solution.f} | ({} if own is None else {"score": f})
    if classes is not None:
        table["margin"] = least_margins(y, f)
    elif data.task == "regression" and y.shape == f.shape:
        table["residual"] = y - f
    table |= {name: solution.multipliers[name] for name in _shown_multipliers(solution)}
    table |= {"dual_coef": solution.dual_coef, "slack": solution.slack}
    table |= {"weight": data.weights, "category": categories.labels()}
    for name in list(categories.meanings)[3:]:
        table[name] = np.isin(np.arange(data.N), getattr(categories, name))
    columns = {}
    for name, values in table.items():
        if values.ndim == 1:
            columns[name] = values
        else:
            by_class = classes is not None and values.shape == f.shape
            names = classes if by_class else range(values.shape[1])
            columns |= {f"{name}[{k}]": v for k, v in zip(names, values.T, strict=True)}
    return pd.DataFrame(columns, index=data.index)


def _shown_multipliers(solution: Any) -> list[str]:
    """α and α*, or failing those, every multiplier with an entry for each point."""
    named, N = solution.multipliers.items(), solution.data.N
    by_point = [name for name, value in named if np.ndim(value) in (1, 2) and len(value) == N]
    return [name for name in ("alpha_star", "alpha") if name in by_point] or by_point
