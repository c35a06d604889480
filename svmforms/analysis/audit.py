"""How near optimal a fitted scikit-learn model is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from svmforms.analysis.foreign import Machine, machines, unwrapped
from svmforms.arrays import Array
from svmforms.certificate import KKTReport
from svmforms.certificate.report import DEFAULT_TOL
from svmforms.display import Table, Tabular, listed
from svmforms.errors import IndefiniteKernelError, require
from svmforms.formulations.base import Formulation
from svmforms.multiclass.sharing import Part
from svmforms.problems.lowerings import TUBE
from svmforms.runtime.threads import own_threads
from svmforms.solution import Solution
from svmforms.solving.check import check_candidate
from svmforms.solving.job import Job
from svmforms.solving.options import Options

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Tabular):
    """A model's answer, set against the textbook problem that its parameters name.

    Attributes
    ----------
    formulation, optimum
        That problem, and its certified solution.
    gap
        The relative duality gap of the model's own w, b and α. ``LinearSVC`` keeps no α, so the
        optimum's stands in, and the gap is how far its objective lies above the optimal one.
    distance
        ‖(w, b) − (w*, b*)‖ / ‖(w*, b*)‖, with b* the nearest optimal intercept.
    disagreements
        The training rows that the optimum classifies otherwise.
    own_gap
        For ``LinearSVC``, its gap in the problem that LIBLINEAR solves, with b in the penalty.
    """

    model: str
    formulation: Formulation
    optimum: Solution
    gap: float
    distance: float
    disagreements: Array
    own_gap: float | None
    notes: tuple[str, ...]
    _report: KKTReport

    def kkt(self, tol: float | None = None) -> KKTReport:
        """The KKT conditions one by one, at the audit's tolerance or at ``tol``."""
        if tol is None:
            return self._report
        require("tol", tol)
        return replace(self._report, tol=tol)

    @property
    def ok(self) -> bool:
        """Whether the model is optimal to the audit's tolerance."""
        return self._report.ok

    @property
    def failed(self) -> tuple[str, ...]:
        """The names of the KKT conditions that fail."""
        return self._report.failed

    def to_frame(self) -> pd.DataFrame:
        """A table with one row for each KKT condition."""
        import pandas as pd

        rows = {c.name: (c.residual, c.ok, c.worst) for c in self._report.conditions}
        return pd.DataFrame.from_dict(rows, "index", columns=["residual", "holds", "rows"])

    def _table(self) -> Table:
        rows = [("duality gap", f"{self.gap:.1e}")]
        for condition in self._report.conditions:
            where = f" at rows {listed(condition.worst.tolist())}" if len(condition.worst) else ""
            verdict = "holds" if condition.ok else f"FAILS by {condition.residual:.1e}{where}"
            rows.append((condition.name, verdict))
        rows.append(("distance from the optimum", f"{self.distance:.1e} of ‖(w, b)‖"))
        if self.optimum.data.task == "classification":
            rows.append(("training predictions changed", str(len(self.disagreements))))
        verdict = f"{'optimal' if self.ok else 'not optimal'} to {self._report.tol:g}"
        return Table(f"{self.model} as {self.formulation!r}: {verdict}", rows, notes=self.notes)


@dataclass(frozen=True, eq=False, repr=False)
class MulticlassAudit(Tabular):
    """An ``Audit`` for each pair of classes, or for each class of a ``LinearSVC``."""

    audits: Mapping[Any, Audit]

    def __getitem__(self, key: Any) -> Audit:
        return self.audits[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.audits)

    def __len__(self) -> int:
        return len(self.audits)

    @property
    def gap(self) -> float:
        """The worst of the gaps."""
        return max(audit.gap for audit in self.audits.values())

    @property
    def distance(self) -> float:
        """The worst of the distances."""
        return max(audit.distance for audit in self.audits.values())

    @property
    def ok(self) -> bool:
        """Whether every machine is optimal."""
        return all(audit.ok for audit in self.audits.values())

    @property
    def failed(self) -> tuple[str, ...]:
        """The KKT conditions that fail in any machine."""
        return tuple(dict.fromkeys(name for a in self.audits.values() for name in a.failed))

    def to_frame(self) -> pd.DataFrame:
        """A table with one row for each machine."""
        import pandas as pd

        rows = [(key, a.gap, a.distance, a.ok, a.failed) for key, a in self.audits.items()]
        return pd.DataFrame(rows, columns=["machine", "gap", "distance", "ok", "failed"])

    def _table(self) -> Table:
        rows = [
            (str(key), f"{a.gap:.1e}", f"{a.distance:.1e}", ", ".join(a.failed))
            for key, a in self.audits.items()
        ]
        worst = max(self.audits.values(), key=lambda audit: audit.gap)
        title = f"{worst.model} with {len(self)} machines: {'' if self.ok else 'not '}optimal"
        notes = [f"Of the machine with the largest gap: {' '.join(worst.notes)}"] * bool(
            worst.notes
        )
        return Table(title, rows, ("machine", "gap", "distance", "fails"), notes)


def audit(
    model: Any, X: Any, y: Any, sample_weight: Any = None, *, tol: float = DEFAULT_TOL
) -> Audit | MulticlassAudit:
    """The true duality gap of a fitted scikit-learn model, and the KKT conditions that it fails.

    Parameters
    ----------
    model
        A fitted ``SVC``, ``NuSVC``, ``SVR`` or ``LinearSVC``, alone or at the end of a pipeline or
        a refitted search. With more than two classes, each of its machines is audited.
    X, y, sample_weight
        What it was fitted on. Class weights are read from the model.
    tol
        The relative tolerance at which each condition is judged.
    """
    require("tol", tol)
    model, X = unwrapped(model, X, y)
    with own_threads():
        audits = {m.key: _audited(model, m, tol) for m in machines(model, X, y, sample_weight)}
    return MulticlassAudit(audits) if len(audits) > 1 else next(iter(audits.values()))


def _audited(model: Any, machine: Machine, tol: float) -> Audit:
    _, form, X, y, weights, candidate, notes = machine
    try:
        training = form.prepare(X, y, weights)
    except IndefiniteKernelError as error:
        message = f"This model has no duality gap, and may sit at a local optimum. {error}"
        raise IndefiniteKernelError(message, error.eigenvalue) from None
    if len(getattr(model, "classes_", ())) > 2:  # the machines need not each keep a copy of X
        training = Part(training.given, training.space)
    job, space = Job(form, training), training.space
    optimum = form.solve_prepared(training, Options(progress=False))
    w, b = candidate.get("w"), float(candidate["b"])
    alphas = {
        name: candidate.get(name, optimum.multipliers[name])
        for name in TUBE
        if name in optimum.multipliers
    }
    report = check_candidate(job, w, b, alphas, tol, hints=False)

    own_gap = None
    if w is None:
        pull = (
            alphas["alpha_star"] - alphas["alpha"]
            if len(alphas) == 2
            else training.given.y * alphas["alpha"]
        )
        w = space.combine(pull[training.rows])
    else:
        own_gap, note = _liblinear_note(model, machine, optimum)
        notes += (note,)
    best = optimum.predictor.w if space.explicit else optimum.dual_coef[training.rows]  # type: ignore[union-attr]
    apart = abs(space.inner(w - best, w - best, space.values(w - best)))
    distance = _distance(apart, b, optimum)
    if own_gap is None and not report.ok:
        notes += (_libsvm_note(model, distance),)
    f = space.values(w) + b - space.intercept(w, 0.0)
    differs = (f >= 0) != (optimum.fitted[training.rows] >= 0)
    rows = training.rows[differs & (form.task == "classification")]
    assert report.gap is not None
    name = type(model).__name__
    return Audit(name, form, optimum, report.gap, distance, rows, own_gap, notes, report)


def _distance(apart: float, b: float, optimum: Solution) -> float:
    """The relative distance of (w, b) from the optimum, given ‖w − w*‖²."""
    nearest = np.clip(b, *optimum.b_interval)
    return float(np.sqrt(apart + (b - nearest) ** 2) / (np.hypot(optimum.norm, nearest) or 1.0))


def _libsvm_note(model: Any, distance: float) -> str:
    if model.fit_status_:
        return f"LIBSVM stopped at max_iter = {model.max_iter}, before it had converged."
    cause = (
        "The model is that near the optimum. Its gap can be far larger, since each point that it "
        "leaves just past the margin costs C times that slack."
        if distance <= 10 * model.tol
        else "A distance far above that suggests unscaled features, or data or weights that it was "
        "not fitted on."
    )
    return f"LIBSVM stops at tol = {model.tol:g}, and holds K in single precision. {cause}"


def _liblinear_note(model: Any, machine: Machine, optimum: Solution) -> tuple[float, str]:
    """The model's gap in the problem that LIBLINEAR solves, and how that problem differs."""
    _, form, X, _, weights, candidate, _ = machine
    scaling, y = model.intercept_scaling * model.fit_intercept, optimum.data.y
    column, w = np.full((len(y), 1), float(scaling)), candidate["w"]
    w = np.append(w, candidate["b"] / (scaling or 1))
    join = sparse.block_array if sparse.issparse(X) else np.block
    # With each point mirrored into the other class, the free intercept is zero at an optimum.
    mirrored = join([[X, column], [-X, -column]]), np.r_[y, -y], np.r_[weights, weights] / 2
    own = form.solve(*mirrored, progress=False)
    gap = form.check(*mirrored, w=w, b=0.0, alpha=own.alpha).gap
    assert gap is not None
    shift = _distance(float(np.sum((own.w[:-1] - optimum.w) ** 2)), scaling * own.w[-1], optimum)
    cause = (
        f"LinearSVC penalises the intercept: it adds ½(b/{scaling:g})² to the textbook objective, "
        f"which pulls b towards 0 (here b = {candidate['b']:.6g}, and the optimum's is "
        f"{optimum.b:.6g}). Centring X or raising intercept_scaling weakens the pull."
        if scaling
        else f"fit_intercept=False holds b at 0, where the optimum's is {optimum.b:.6g}."
    )
    return gap, (
        f"{cause} Solved exactly, its own problem is at a distance of {shift:.1e} from the "
        f"textbook optimum. In that problem the model's gap is {gap:.1e}."
    )
