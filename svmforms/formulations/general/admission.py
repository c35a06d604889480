"""Calling ``state_primal``, and refusing a statement that would not mean what it says."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from svmforms.arrays import shifted
from svmforms.data import Data
from svmforms.formulations.general.inspection import holds, require_convex, require_kernel_valid
from svmforms.kernels import Linear
from svmforms.spaces import FeatureSpace
from svmforms.statement.program import DecisionFunction, LinkedFunction, Program
from svmforms.statement.training import Training


@dataclass(frozen=True, eq=False)
class Function:
    """One decision function of a statement, with its points and their explicit features."""

    f: DecisionFunction
    training: Training
    features: FeatureSpace


class _Watched(Data):
    """Data that notes what a statement read of it."""

    @cached_property
    def read(self) -> set[str]:
        return set()

    @property
    def total_weight(self) -> float:  # knowing the sum is not weighting the rows
        return float(vars(self)["weights"].sum())

    @property
    def n(self) -> int:
        return vars(self)["X"].shape[1]

    def __getattribute__(self, name: str) -> Any:
        if name in ("X", "weights"):
            self.read.add(name)
        return super().__getattribute__(name)


def _linked(training: Training, made: list[Function], name: str = "") -> DecisionFunction:
    def beside(name: str, X: Any, kernel: Any) -> DecisionFunction:
        return _linked(training.beside(X, kernel), made, name)

    features = training.features(centred=False)
    f = LinkedFunction(
        shifted(features.X, -features.origin),
        training.data.y,
        classes=training.classes,
        name=name,
        beside=beside,
    )
    made.append(Function(f, training, features))
    return f


def state(form: Any, training: Training, watch_weights: bool) -> tuple[Program, list[Function]]:
    """The primal in linked functions, refused if it is not convex or its kernel has no meaning."""
    owner, kernel = type(form).__name__, training.space.kernel
    data = _Watched(*(getattr(training.data, part.name) for part in fields(Data)))
    functions: list[Function] = []
    f = _linked(training, functions)
    try:
        program = form.state_primal(data, f)
    except ValueError:
        if not kernel.explicit and f.features.shape[1] != data.n:  # did it expect X's columns?
            plain = LinkedFunction(data.X, data.y, classes=training.classes, beside=f._beside)
            require_kernel_valid(form.state_primal(data, plain), [plain], kernel, owner)
        raise
    require_convex(program, f"{owner}.state_primal")
    for function in functions:
        if not function.features.kernel.explicit:
            alike = [each.f for each in functions if each.training is function.training]
            require_kernel_valid(program, alike, function.features.kernel, owner)
        if function.f.unknowns[1].name() in program.variables:
            function.training.require_origin(owner)
    if kernel != Linear() and "X" in data.read and f.values.name() not in program.variables:
        raise ValueError(
            f"{owner}.state_primal reads data.X and never f.values, so it would ignore {kernel!r} "
            f"in training. Write f.values for data.X @ f.w + f.b."
        )
    if (
        watch_weights
        and "weights" not in data.read
        and (data.weights != 1).any()
        and _counts_rows(program, f)
    ):
        raise ValueError(
            f"{owner}.state_primal never reads data.weights, so it would ignore sample_weight. "
            f"Weight each point's cost, as in data.weights @ z."
        )
    return program, functions


def _counts_rows(program: Program, f: DecisionFunction) -> bool:
    """Whether a repeated row could matter, as it can't if each row only adds its own constraint."""
    by_row = [v for v in program.problem.variables() if v.shape[:1] == f.y.shape]
    parts = [program.objective.expr, *program.constraints.values()]
    pooled = [part for part in parts if part.shape[:1] != f.y.shape]
    return any(holds(part, v) for part in pooled for v in by_row if v is not f.unknowns[0])


def textbook_primal(form: Any, training: Training) -> Program:
    """The primal with f = Xw + b written out."""
    state(form, training, watch_weights=False)
    return form.state_primal(training.data, training.decision_function())
