"""Stating a formulation in its own symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, ClassVar, Protocol

from svmforms.data import Data, Task
from svmforms.kernels import Kernel, Linear
from svmforms.lagrangian.agreement import agree
from svmforms.lagrangian.constants import Constants
from svmforms.lagrangian.derivation import DerivedDual
from svmforms.lagrangian.glossary import Function
from svmforms.lagrangian.known import Known
from svmforms.lagrangian.local_names import noting_arrays
from svmforms.lagrangian.notation import Math, commas, name, sentence, words
from svmforms.lagrangian.pages import Notation, Section
from svmforms.lagrangian.printing import Writer
from svmforms.lagrangian.reading import Reader, names_in
from svmforms.lagrangian.sums import Sums
from svmforms.lagrangian.symbols import same
from svmforms.lagrangian.tracing import (
    parameter_names,
    traced_data,
    traced_parameters,
)
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program

_ALL_PLAIN = "The statement needs plain numbers, so parameters appear as values."
_PLAIN_DATA = "The statement needs plain data, so numbers computed from them appear as values."
_SPENT = " into a plain number, whose value appears. NumPy's functions keep names."


class Form(Protocol):
    """What is needed of a formulation, which is a dataclass of its parameters."""

    task: ClassVar[Task]

    @property
    def kernel(self) -> Kernel: ...

    @property
    def states_dual(self) -> bool: ...

    def whole_primal(self, data: Data, f: DecisionFunction) -> Program: ...

    def whole_dual(self, data: Data, gram: Gram) -> Program: ...

    def read(self, X: Any, y: Any, sample_weight: Any, extra: Mapping[str, Any]) -> Data: ...


class Symbolic:
    """A formulation's ``primal``, read with the names of its parameters and of the data.

    ``make`` gives a new f. A statement is the user's code, which may do what a named value can't
    follow. So a named statement is used only if it agrees with the plain one, and ``notes`` say
    which names were lost.
    """

    def __init__(self, form: Form, data: Data, make: Callable[[], DecisionFunction]) -> None:
        self.form, self.data, self.constants = form, data, Constants(data)
        self._notes: list[Math] = []
        self.f = f = make()
        plain = self._plain("whole_primal", f)
        self.constants.functions = dict(self._functions(f))
        self.primal = self._read("whole_primal", plain, make)

    def written_dual(self, make: Callable[[], Gram]) -> Reader:
        """``state_dual``, in the same symbols."""
        return self._read("whole_dual", self._plain("whole_dual", make()), make)

    def _plain(self, side: str, argument: Any) -> Program:
        with noting_arrays(self.form, self.constants.arrays):
            program = getattr(self.form, side)(self.data, argument)
        self.constants.take([*names_in(program), *parameter_names(self.form), *self.data.extra])
        return program

    def _read(self, side: str, plain: Program, make: Callable[[], Any]) -> Reader:
        """The statement with all the names that it can bear: all, or all but one thing's."""
        if self.constants.arrays:
            self._forget_products(side, make)
        symbols, named = self.constants, traced_data(self.data, self.constants)
        parameters = list(parameter_names(self.form))
        attempts = [(named, None), (named, "kernel"), (self.data, "kernel")]
        for data, without in [*attempts, *((named, key) for key in parameters)]:
            symbols.spent = [name(without)] if without in parameters else []
            with suppress(Exception):
                form = traced_parameters(self.form, symbols, without)
                if agree(traced := getattr(form, side)(data, make()), plain):
                    break
        else:
            self._notes.append(words(_ALL_PLAIN))
            return Reader(plain, symbols)
        if data is not named:
            self._notes.append(words(_PLAIN_DATA))
        if spent := list(dict.fromkeys(symbols.spent)):
            self._notes.append(sentence("The statement turns ", commas(spent), _SPENT))
        return Reader(traced, symbols)

    def _forget_products(self, side: str, make: Callable[[], Any]) -> None:
        """Keep the name in ``cost = C * a`` from going to a, which at C = 1 has the same value."""
        scratch, found = Constants(self.data), list[tuple[str, Any]]()
        scratch.functions = self.constants.functions
        form, data = traced_parameters(self.form, scratch), traced_data(self.data, scratch)
        with suppress(Exception), noting_arrays(self.form, found):
            getattr(form, side)(data, make())
        products = {key for key, x in found if isinstance(x, Known) and not x.product.is_symbol}
        self.constants.arrays = [pair for pair in self.constants.arrays if pair[0] not in products]

    def _functions(self, f: DecisionFunction) -> Iterator[tuple[str, Function]]:
        def described(kernel: Any) -> str | None:
            return None if kernel in (None, Linear()) else getattr(kernel, "__name__", repr(kernel))

        def rows_of(array: Any, otherwise: str) -> str:
            extras = self.data.extra.arrays
            keys = [key for key in extras if same(extras[key], array)]
            return f"the points in {keys[0]}" if keys else otherwise

        several = len(f.point_sets) > 1
        about = {
            f"U{k if k > 1 else ''}": rows_of(
                points, f"the further points of set {k}" if several else "the further points"
            )
            for k, points in enumerate(f.point_sets, 1)
        }
        yield "", (main := Function(described(self.form.kernel), about))
        for key, (X, kernel) in f.requests.items():
            suffix = f"_{key}"
            if X is not None:
                own = {"X": rows_of(X, f"the points of the function {key}")}
                yield suffix, Function(described(kernel), own, suffix, suffix)
            elif kernel is not None:
                yield suffix, Function(described(kernel), about, "", suffix)
            else:
                yield suffix, main

    def notes(self) -> list[Section]:
        """What a reader has to be warned of."""
        return [Section(note) for note in dict.fromkeys(self._notes)]

    def writer(self, notation: Notation, dual: DerivedDual | Reader | None) -> Writer:
        """A writer that knows what each variable and multiplier is that the user did not name."""
        meanings: dict[str, Math] = {}
        letters = "".join(key for key in self.constants.taken - {"i", "j"} if len(key) == 1)
        N = self.data.N
        writer = Sums(meanings, N, used=letters) if notation == "sums" else Writer(meanings, N)
        for key in (x.name for x in self.primal.unknowns.values()):
            part = {"w": "weights", "b": "intercept"}.get(key[0])
            if part and key[1:] in self.constants.functions:
                function = f"function {key[2:]}" if key[1:] else "decision function"
                meanings[key] = words(f"the {part} of the {function}")
        for reader in (self.primal, dual) if isinstance(dual, Reader) else (self.primal,):
            meanings |= {key: words(role) for key, role in reader.roles.items()}
        statement = self.primal.statement
        if isinstance(dual, DerivedDual):
            statement = dual.lagrangian.primal
            for key, (role, formula) in dual.roles.items():
                meanings[key] = sentence(role, writer.relation(formula))
        for c in (c for c in statement.constraints if c.added):
            meanings[c.name] = sentence("the multiplier of ", c.written(writer))
        return writer
