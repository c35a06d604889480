"""Stating a problem in its own symbols, and showing it without any data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from dataclasses import fields
from typing import Any

import numpy as np

from svmforms.data import Data, Task, read_data, read_matrix
from svmforms.internals.of_cvxpy import assign
from svmforms.kernels import Kernel, Linear
from svmforms.lagrangian.constants import NotDerivableError, feature_names
from svmforms.lagrangian.derivation import DerivedDual
from svmforms.lagrangian.examples import random_problem, with_made_up_extras
from svmforms.lagrangian.known import SPENT
from svmforms.lagrangian.notation import (
    Math,
    Page,
    Section,
    beside,
    commas,
    relation,
    sentence,
    words,
)
from svmforms.lagrangian.reading import Reader
from svmforms.lagrangian.steps import dual_rows
from svmforms.lagrangian.tracing import traced_data, traced_parameters
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program

State = Callable[[Any, Data, Any], Program]  # of parameters, data, and f or a Gram


class Symbolic:
    """A statement read with the names of its ``parameters`` (a dataclass) and of the data.

    ``make`` gives a new third argument for ``state``. A statement is the user's code, which may do
    what a named value can't follow. So the named statement is used only if it agrees with the plain
    one. Otherwise the plain one is read, and the ``legend`` says so.
    """

    def __init__(
        self,
        state: State,
        parameters: Any,
        data: Data,
        make: Callable[[], DecisionFunction | Gram],
        kernel: Kernel,
    ) -> None:
        f = make()
        program = state(parameters, data, f)
        self.kernels = _kernels(f, kernel)
        taken = {*program.variables, *program.constraints, *data.extra}
        named = traced_data(data, taken | {field.name for field in fields(parameters)})
        self.notes = [words("The statement needs plain numbers, so parameters appear as values.")]
        spent: list[Math] = []
        context = copy_context()
        context.run(SPENT.set, spent)
        with suppress(Exception):
            traced = context.run(state, traced_parameters(parameters), named, make())
            if _agree(traced, program):
                program, self.notes = traced, _notes(named, spent)
        self.reader = Reader(program, data, self.kernels)

    def legend(self) -> list[Section]:
        """What the symbols are that the user did not choose."""
        notes = [*dict.fromkeys(self.notes + self.reader.constants.notes)]
        for suffix, kernel in self.kernels.items():
            features, gram = feature_names(suffix)
            product = relation(gram, "=", beside(features, features.T))
            holds = f" holds the features of {kernel!r} in its rows, and "
            notes.append(sentence(features, holds, product, "."))
        if unnamed := self.reader.constants.unnamed:
            arrays = commas([symbol.math for symbol in unnamed])
            notes.append(sentence("Arrays that the statement computes: ", arrays, "."))
        return [Section(note) for note in notes]


def _kernels(f: DecisionFunction | Gram, kernel: Kernel) -> dict[str, Any]:
    """The kernel of each function that is not linear, by the suffix of its variables' names."""
    kernels: dict[str, Any] = {"": kernel}
    if isinstance(f, DecisionFunction):
        for name, (X, own) in f.requests.items():
            kernels[f"_{name}"] = own or (kernel if X is None else None)
    return {suffix: each for suffix, each in kernels.items() if each not in (None, Linear())}


def _notes(named: Any, spent: list[Math]) -> list[Math]:
    notes = []
    if named.weights.product.powers:
        notes.append(sentence(named.weights.product.math, " holds the sample weights."))
    if spent:
        advice = " into a plain number, whose value appears. NumPy's functions keep names."
        notes.append(sentence("The statement turns ", commas([*dict.fromkeys(spent)]), advice))
    return notes


def _agree(first: Program, second: Program) -> bool:
    """Whether two statements take the same values at a random point."""

    def values(program: Program) -> Iterator[Any]:
        rng = np.random.default_rng(0)
        for variable in program.problem.variables():
            assign(variable, rng.uniform(0.1, 0.9, variable.shape))
        with np.errstate(all="ignore"):
            yield program.objective.value
            for constraint in program.constraints.values():
                yield from (side.value for side in constraint.args)
        for variable in program.problem.variables():
            assign(variable, None)

    pairs = zip(list(values(first)), list(values(second)), strict=True)
    return all(np.allclose(a, b, rtol=1e-9, atol=0, equal_nan=True) for a, b in pairs)


def describe(
    parameters: Any, primal: State, dual: State | None, *, task: Task, kernel: Kernel, title: str
) -> str | None:
    """A primal and its dual in LaTeX, or None if they can't be stated on made-up data.

    A dual that is not given is derived.
    """
    X, y = random_problem(np.random.default_rng(0), task, N=23, n=5)
    for data in with_made_up_extras(read_data(X, y, None, task)):
        # The user's code may need particular data, and a notebook then shows the plain repr.
        with suppress(Exception), np.errstate(all="raise"):
            sections = _both_sides(parameters, primal, dual, data, kernel)
            return Page([Section(words(title)), *sections])._repr_latex_()
    return None


def _both_sides(
    parameters: Any, primal: State, dual: State | None, data: Data, kernel: Kernel
) -> list[Section]:
    def function(name: str = "", X: Any = None, kernel: Any = None) -> DecisionFunction:
        # Formulas don't depend on the features' values, so X stands in for those of any kernel.
        features = data.X if X is None else read_matrix(X)
        classes = len(np.unique(data.y)) if data.task == "multiclass" else None
        return DecisionFunction(features, data.y, columns=classes, name=name, beside=function)

    stated = Symbolic(primal, parameters, data, function, kernel)
    sections = [Section(words("Primal"), stated.reader.statement.labelled_rows())]
    if dual is not None:
        written = Symbolic(dual, parameters, data, lambda: Gram(lambda: data.X), kernel)
        written.reader.constants.continue_from(stated.reader.constants)
        written.notes, written.kernels = stated.notes + written.notes, stated.kernels
        sections.append(Section(words("Dual"), written.reader.statement.boxed_rows()))
        return [*sections, *written.legend()]
    try:
        sections.append(Section(words("Dual, derived"), dual_rows(DerivedDual(stated.reader))))
    except NotDerivableError:
        sections.append(Section(words("No dual is stated, and only an LP's or a QP's is derived.")))
    return [*sections, *stated.legend()]
