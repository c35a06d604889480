"""Choosing between models: validation curves, the parameter grid and ROC curves."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from svmforms.analysis.tune import Tuning
from svmforms.arrays import Array
from svmforms.data import read_labels
from svmforms.plot.canvas import (
    GUIDE,
    INK,
    RED,
    STAR,
    Canvas,
    colour,
    described,
    marker,
    plain,
    stroke,
    symbol,
)
from svmforms.plot.cloud import require_result
from svmforms.plot.views import scale_for
from svmforms.solution import Solution

MOST_NUMBERED = 10  # cells a side that have room for their values


def validation(
    tuning: Tuning, x: str | None = None, *, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """The validation error against one parameter, with a curve for each setting of the others.

    The band is one standard error over the folds. A setting that failed leaves a hole.

    Parameters
    ----------
    x
        The parameter on the horizontal axis. The default is the one with most values.
    """
    require_result(tuning, Tuning, "validation", "tune")
    (x,), levels = _chosen(tuning, [x]), _levels(tuning)
    scores, measure = _measured(tuning)
    numeric = all(isinstance(value, Real) for value in levels[x])
    position = {_text(value, 17): value if numeric else k for k, value in enumerate(levels[x])}
    curves: dict[str, list[tuple[float, int]]] = {}
    for cell, setting in enumerate(tuning.settings):
        rest = {name: setting[name] for name in setting if name != x and len(levels[name]) > 1}
        if x in setting:
            curves.setdefault(_words(rest), []).append((position[_text(setting[x], 17)], cell))

    canvas, folds = Canvas(ax), scores.shape[1]
    for k, (name, curve) in enumerate(curves.items()):
        at, cells = map(list, zip(*sorted(curve), strict=True))
        mean = scores[cells].mean(axis=1)
        style = stroke(k) | {"marker": marker(k), "ms": 6, "gid": "curve"}
        canvas.line(at, mean, name or "mean", **style)
        if folds > 1:
            error = scores[cells].std(axis=1, ddof=1) / np.sqrt(folds)
            canvas.ax.fill_between(at, mean - error, mean + error, fc=colour(k), alpha=0.12)
        if tuning.best_index in cells:
            best = cells.index(tuning.best_index)
            canvas.ax.plot(at[best], mean[best], gid="best", **STAR)
    if folds > 1:
        canvas.key("± one standard error", color=INK, alpha=0.12, linewidth=10)
    canvas.key("best", **STAR)
    if numeric:
        canvas.ax.set_xscale(scale_for(np.array(levels[x])))
    else:
        canvas.ax.set_xticks(range(len(levels[x])), [plain(_text(v)) for v in levels[x]])
    return canvas.finish(_title(tuning), symbol(x), measure, legend)


def grid(
    tuning: Tuning,
    x: str | None = None,
    y: str | None = None,
    *,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The validation error over two parameters, such as C and γ, as a heat map.

    Bright is good. Each cell holds the best over any further parameters, or a dash if it failed.

    Parameters
    ----------
    x, y
        The parameters on the axes. The defaults are those with most values.
    """
    require_result(tuning, Tuning, "grid", "tune")
    (x, y), levels = _chosen(tuning, [x, y]), _levels(tuning)
    scores, measure = _measured(tuning)
    keys = {name: [_text(value, 17) for value in levels[name]] for name in (x, y)}
    table, merit = np.full((len(keys[y]), len(keys[x])), np.nan), tuning.scores.mean(axis=1)
    canvas = Canvas(ax)
    for cell in np.argsort(np.nan_to_num(merit, nan=-np.inf)):  # the best is written last
        setting = tuning.settings[cell]
        if x in setting and y in setting:
            row, column = (keys[name].index(_text(setting[name], 17)) for name in (y, x))
            table[row, column] = scores[cell].mean()
            if cell == tuning.best_index:
                frame = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]]) / 2 + [[column], [row]]
                canvas.line(*frame, color=RED, linewidth=3.5, clip_on=False, gid="best")

    colours = "cividis" if measure == tuning.scoring else "cividis_r"
    image = canvas.ax.imshow(table, cmap=colours, origin="lower", aspect="auto")
    if max(table.shape) <= MOST_NUMBERED:
        for (row, column), value in np.ndenumerate(table):
            failed = np.isnan(value)
            text = "–" if failed else f"{value:.3f}" if abs(value) < 10 else f"{value:.3g}"
            shade = INK if failed or sum(image.to_rgba(value)[:3]) > 1.45 else "white"
            canvas.ax.text(
                column, row, text, color=shade, ha="center", va="center", **canvas.font()
            )
    for name, axis in ((x, canvas.ax.xaxis), (y, canvas.ax.yaxis)):
        ticks = range(0, len(keys[name]), -(-len(keys[name]) // MOST_NUMBERED))
        axis.set_ticks(ticks, [plain(_text(levels[name][k])) for k in ticks])
    if legend:
        bar = canvas.ax.figure.colorbar(image, ax=canvas.ax)
        bar.set_label(plain(measure), **canvas.font(14))
        bar.ax.tick_params(labelsize=canvas.ax.get_xticklabels()[0].get_fontsize())
    return canvas.finish(_title(tuning), symbol(x), symbol(y), False)


def _levels(tuning: Tuning) -> dict[str, list[Any]]:
    """Each parameter's distinct values, in order if they are numbers."""
    found: dict[str, dict[str, Any]] = {}
    for setting in tuning.settings:
        for name, value in setting.items():
            found.setdefault(name, {})[_text(value, 17)] = value
    levels = {name: list(values.values()) for name, values in found.items()}
    return {k: sorted(v) if all(isinstance(e, Real) for e in v) else v for k, v in levels.items()}


def _chosen(tuning: Tuning, wanted: list[str | None]) -> list[str]:
    """The parameters for the axes, with those of most values filling in for None."""
    levels = _levels(tuning)
    spare = sorted(set(levels) - set(wanted), key=lambda name: (-len(levels[name]), name))
    chosen = [name or (spare.pop(0) if spare else "") for name in wanted]
    if len(set(chosen) & set(levels)) < len(wanted):
        raise ValueError(
            f"This picture needs {len(wanted)} of the tuned parameters, which are {list(levels)}, "
            f"but it has {[name for name in chosen if name]}. For one, use plot.validation."
        )
    return chosen


def _measured(tuning: Tuning) -> tuple[Array, str]:
    """The scores as errors, where the score has an error that people know, and their name."""
    if tuning.scoring == "accuracy":
        return 1 - tuning.scores, "error rate"
    if tuning.scoring.startswith("neg_"):
        return -tuning.scores, tuning.scoring[4:].replace("_", " ")
    return tuning.scores, tuning.scoring


def _text(value: Any, digits: int = 3) -> str:
    if isinstance(value, Real):
        return (
            f"{value:,.0f}" if digits == 3 and 1e3 <= float(value) < 1e6 else f"{value:.{digits}g}"
        )
    return value if isinstance(value, str) else described(value) if digits == 3 else repr(value)


def _words(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{symbol(name)} = {_text(value)}" for name, value in setting.items())


def _title(tuning: Tuning) -> str:
    splits = tuning.scores.shape[1]
    method = "One held-out set" if splits == 1 else f"Cross-validation on {splits} splits"
    return f"{method}\nbest: {described(tuning.best.formulation)}"


def roc(
    models: Any, X: Any, y: Any, *, legend: bool = True, ax: Axes | None = None, **extra: Any
) -> Axes:
    """ROC curves on (X, y), by scikit-learn's ``RocCurveDisplay``. The later label is positive.

    Parameters
    ----------
    models
        A solution, or a dictionary by name of solutions and fitted scikit-learn classifiers.
    **extra
        The rows' extra arrays, for the solutions whose score reads them.
    """
    from sklearn.metrics import RocCurveDisplay

    if not isinstance(models, Mapping):
        models = {described(getattr(models, "formulation", models)): models}
    y = read_labels(y, X.shape[0] if hasattr(X, "shape") else len(X))
    classes = np.unique(y).tolist()
    if len(classes) != 2:
        raise ValueError(f"A ROC curve needs two classes, but y has {len(classes)}.")
    scores = [_positive_scores(name, model, X, classes, extra) for name, model in models.items()]
    canvas = Canvas(ax)
    for k, name in enumerate(models):
        shown = RocCurveDisplay.from_predictions(y == classes[1], scores[k], ax=canvas.ax)
        shown.line_.set(label="_curve", gid="roc", **stroke(k))
        canvas.ax.get_legend().remove()
        canvas.key(str(name), f" (area {shown.roc_auc:.3f})", **stroke(k))
    canvas.line([0, 1], [0, 1], "chance", **GUIDE)
    title = f"ROC on {len(y):,} points, with {classes[1]} as positive"
    return canvas.finish(title, "false positive rate", "true positive rate", legend)


def _positive_scores(
    name: Any, model: Any, X: Any, classes: list[Any], extra: Mapping[str, Any]
) -> Array:
    known = np.ravel(getattr(model, "classes_", getattr(model, "classes", ()))).tolist()
    if known != classes:
        raise ValueError(f"{name} must be a classifier fitted on y's classes, which are {classes}.")
    if isinstance(model, Solution):
        model.require_whole_score()
    scores = getattr(model, "decision_function", None) or model.predict_proba
    own = model.data.extra if isinstance(model, Solution) else ()
    found = scores(X, **{k: v for k, v in extra.items() if k in own})
    return found.reshape(len(found), -1)[:, -1]
