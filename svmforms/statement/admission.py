"""Calling ``state_primal``, and refusing a statement that would not mean what it says."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, proxy

from svmforms.data import Data
from svmforms.kernels import Linear
from svmforms.precision.floats import total
from svmforms.statement.function import FeaturesNeeded, LinkedFunction
from svmforms.statement.inspection import approximation, holds, require_convex, require_kernel_valid
from svmforms.statement.program import Program
from svmforms.statement.training import Training

_shared_functions: WeakKeyDictionary[Training, dict[bool, LinkedFunction]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Statement:
    """A formulation's primal on some data, with the values of its ``functions`` as variables."""

    form: Any
    training: Training
    program: Program
    functions: list[LinkedFunction]
    trusted: bool = False

    @property
    def owner(self) -> str:
        """The formulation's name, for messages."""
        return type(self.form).__name__

    @cached_property
    def named(self) -> list[str]:
        """Each function's w and b, and the variables to which the statement gave a name."""
        own = [v.name() for f in self.functions for v in (f.w, f.b)]
        hidden = {*own, *(f.variable.name() for f in self.functions)}
        stated = self.program.variables.items()
        return own + [n for n, v in stated if n not in hidden and n != f"var{v.id}"]

    @cached_property
    def approximation(self) -> str | None:
        """The name of an atom in it that cvxpy only approximates."""
        return None if self.trusted else approximation(self.program)

    @property
    def explicit(self) -> bool:
        """Whether every function has its features."""
        return all(f.space is not None for f in self.functions)


class _Watched(Data):
    """Data that notes what a statement read of it."""

    @cached_property
    def read(self) -> set[str]:
        return set()

    @property
    def total_weight(self) -> float:  # knowing the sum is not weighting the rows
        return total(vars(self)["weights"])[0]

    @property
    def n(self) -> int:
        return vars(self)["X"].shape[1]

    def __getattribute__(self, name: str) -> Any:
        if name in ("X", "weights"):
            self.read.add(name)
        return super().__getattribute__(name)


def trusted(form: Any, training: Training, explicit: bool = False) -> Statement:
    """A built-in's primal, which needs none of the checks. All on these data share one f."""
    known = _shared_functions.setdefault(training, {})
    if explicit not in known:
        known[explicit] = LinkedFunction(proxy(training), explicit)
    f = known[explicit]
    return Statement(form, training, form.whole_primal(training.data, f), [f], trusted=True)


def admitted(
    form: Any,
    training: Training,
    explicit: bool = False,
    to_solve: bool = True,
    sizes: Mapping[str, int] | None = None,
) -> Statement:
    """The primal, refused if it is not convex, or gives its kernel no meaning.

    If it is ``to_solve``, it must also use f and the weights, and have no whole-number variable.
    A kernel's features are computed only if they are asked for, here or by the statement. Its
    training gains the points at which it asks for f. See ``LinkedFunction`` for ``sizes``.
    """
    owner, kernel = type(form).__name__, training.space.kernel
    data = _Watched(*(getattr(training.labelled.data, part.name) for part in fields(Data)))
    f = LinkedFunction(training, explicit, sizes=sizes)
    try:
        program = form.whole_primal(data, f)
    except FeaturesNeeded:
        return admitted(form, training, True, to_solve)
    except ValueError:
        if not kernel.explicit and f.w.shape[0] != data.n:  # did it expect X's columns?
            plain = LinkedFunction(training, explicit, sizes={"": data.n})
            require_kernel_valid(form.whole_primal(data, plain), [plain], kernel, owner)
        raise
    functions = f.family
    if lacking := [points for g in functions for points in g.lacking]:
        if training.labelled is not training:
            raise ValueError(
                f"{owner}.state_primal asks for f at other points each time that it runs. Give its "
                f"random numbers a seed, or pass the points to solve."
            )
        return admitted(form, training.with_points(lacking), explicit, to_solve, sizes)
    require_convex(program, f"{owner}.state_primal", integers=not to_solve)
    if to_solve:
        _require_function(program, functions, owner)
    for each in functions:
        if not each.training.space.kernel.explicit:
            alike = [g for g in functions if g.training is each.training]
            require_kernel_valid(program, alike, each.training.space.kernel, owner)
        if each.b.name() in program.variables:
            each.training.require_origin(owner)
    if kernel != Linear() and "X" in data.read and f.variable.name() not in program.variables:
        raise ValueError(
            f"{owner}.state_primal reads data.X and never f.values, so it would ignore {kernel!r} "
            f"in training. Write f.values for data.X @ f.w + f.b."
        )
    unweighted = to_solve and "weights" not in data.read and (data.weights != 1).any()
    if unweighted and _counts_rows(program, f):
        raise ValueError(
            f"{owner}.state_primal never reads data.weights, so it would ignore sample_weight. "
            f"Weight each point's cost, as in data.weights @ z."
        )
    if not form.states_rule:  # which may read the rest
        training.labelled.require_extras_read(owner)
    return Statement(form, training, program, functions)


def _require_function(program: Program, functions: list[LinkedFunction], owner: str) -> None:
    """Raise unless the variables that predict are the ones that the statement optimises."""
    f, own = functions[0], {v.name(): v for g in functions for v in (g.variable, g.w, g.b)}
    foreign = [name for name, v in program.variables.items() if own.get(name, v) is not v]
    if foreign or not any(v.name() in program.variables for v in (f.variable, f.w)):
        cause = f"has a variable {foreign[0]!r} of its own" if foreign else "never uses f"
        raise ValueError(
            f"{owner}.state_primal {cause}, but it is f that predicts. Write f.w and f.b for the "
            f"weights and the intercept, f.values for X @ w + b, and f.margins for y times that."
        )


def _counts_rows(program: Program, f: LinkedFunction) -> bool:
    """Whether a repeated row could matter, as it can't if each row only adds its own constraint."""
    by_row = [v for v in program.problem.variables() if v.shape[:1] == f.y.shape[:1]]
    parts = [program.objective.expr, *program.constraints.values()]
    pooled = [part for part in parts if part.shape[:1] != f.y.shape[:1]]
    return any(holds(part, v) for part in pooled for v in [*by_row, f.variable] if v is not f.w)


def textbook_primal(form: Any, training: Training) -> Program:
    """The primal with f = Xw + b written out."""
    training = admitted(form, training, to_solve=False).training
    return form.whole_primal(training.labelled.data, training.decision_function())
