"""A formulation's primal and dual on one page, with or without data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from svmforms.data import Data
from svmforms.lagrangian import stand_ins
from svmforms.lagrangian.constants import NotDerivableError
from svmforms.lagrangian.derivation import DerivedDual
from svmforms.lagrangian.examples import GUESSES, MadeUp, random_problem
from svmforms.lagrangian.notation import words
from svmforms.lagrangian.pages import Layout, Notation, Page, Section
from svmforms.lagrangian.reading import Reader
from svmforms.lagrangian.steps import dual_rows
from svmforms.lagrangian.symbolic import Form, Symbolic
from svmforms.statement.admission import admitted
from svmforms.statement.function import DecisionFunction
from svmforms.statement.training import Training

SIZES = (23, 6), (29, 4)  # N and n of made-up data. No likely constant equals such an N.
_EXAMPLE = Section(
    words(
        f"Parts of this depend on the data, and are shown for an example of {SIZES[0][0]} points "
        f"with {SIZES[0][1]} columns."
    )
)


def describe(form: Form, training: Training | None, notation: Notation) -> Page:
    """The primal, and the dual that was written or else the derived one.

    Raises
    ------
    ValueError
        If there is no ``training``, and the formulation can't be stated on made-up data.
    """
    if training is not None:
        make = stand_ins.for_display(admitted(form, training, to_solve=False))
        return Page(_both_sides(form, training.data, make), notation)
    errors = []
    for guess in GUESSES:
        try:
            write = _made_up(form, guess, *SIZES[0])
            break
        except Exception as error:  # the user's code may fail in any way on data it did not expect
            errors.append(error)
    else:
        raise ValueError(
            f"{type(form).__name__} can't be stated on made-up data, where it raises "
            f"{errors[0]!r}. Pass data that suit it, as in form.latex(X, y)."
        ) from errors[0]
    with suppress(Exception):
        other = _made_up(form, guess, *SIZES[1])
        if repr(Page(other, "matrices")) == repr(Page(write, "matrices")):
            return Page(write, notation)
    return Page(lambda notation: [*write(notation), _EXAMPLE], notation)


def _made_up(form: Form, guess: Sequence[int], N: int, n: int) -> Layout:
    rng = np.random.default_rng(N)
    X, y = random_problem(rng, form, N, n)
    if form.task == "regression":  # these serve as ranks too
        y = (y.argsort(axis=0).argsort(axis=0) * n // N).astype(float)
    data = replace(form.read(X, y, None, {}), extra=MadeUp(X, guess, rng, {}))
    with np.errstate(all="raise"):
        return _both_sides(form, data, lambda: stand_ins.function(data, form.kernel))


def _both_sides(form: Form, data: Data, make: Callable[[], DecisionFunction]) -> Layout:
    stated = Symbolic(form, data, make)
    primal = stated.primal.statement
    dual: DerivedDual | Reader | None = None
    if form.states_dual:
        dual = stated.written_dual(lambda: stand_ins.gram(stated.f))
    else:
        with suppress(NotDerivableError):
            dual = DerivedDual(stated.primal)

    def write(notation: Notation) -> list[Section]:
        writer = stated.writer(notation, dual)
        if isinstance(dual, Reader):
            section = Section(words("Dual"), dual.statement.boxed_rows(writer))
        elif dual is not None:
            section = Section(words("Dual, derived"), dual_rows(dual, writer))
        else:
            section = Section(words("No dual is stated, and derive_dual says why none is derived."))
        first = Section(words("Primal"), primal.labelled_rows(writer))
        return [Section(words(repr(form))), first, section, *stated.notes()]

    return write
