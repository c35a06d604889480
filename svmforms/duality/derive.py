"""The derivation of a formulation's dual."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import cvxpy as cp

from svmforms.arrays import Named
from svmforms.formulations.base import Formulation, require_formulation
from svmforms.lagrangian import DerivedDual, Notation, stand_ins
from svmforms.lagrangian.notation import words
from svmforms.lagrangian.pages import Layout, Page, Section
from svmforms.lagrangian.printing import Writer
from svmforms.lagrangian.steps import dual_rows, kkt, steps
from svmforms.lagrangian.symbolic import Symbolic
from svmforms.statement.admission import admitted
from svmforms.statement.program import Program
from svmforms.statement.training import Training


@dataclass(frozen=True, repr=False)
class Derivation(Page):
    """The steps from a primal to its dual, and the KKT conditions.

    It prints as text, shows as LaTeX in a notebook, and gives that source as ``latex()``. So do its
    parts ``dual`` and ``kkt``.
    """

    dual: Page
    kkt: Page
    _solvable: Callable[[], DerivedDual]

    @property
    def program(self) -> Program:
        """The dual by name: ``program["alpha"]`` is the variable for the primal's ``alpha``."""
        return self._solvable().program

    @property
    def problem(self) -> cp.Problem:
        """The dual as a plain cvxpy problem. Its optimal value is the primal's."""
        return self.program.problem

    def recover(self) -> tuple[Named, Named]:
        """The primal's variables and multipliers by name, once ``problem`` has been solved."""
        if self.problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            raise ValueError(
                f"The dual has no solution to read (its status is {self.problem.status}). "
                f"Call .problem.solve() first, and check that it finds an optimum."
            )
        derived, constraints = self._solvable(), self.program.constraints.items()
        variables, multipliers = derived.recover(
            {key: variable.value for key, variable in self.program.variables.items()},
            {key: c.dual_value for key, c in constraints if c.dual_value is not None},
        )
        return Named(variables), Named(derived.reader.program.gathered(multipliers))


def derive_dual(
    form: Formulation,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    notation: Notation = "matrices",
    **extra: Any,
) -> Derivation:
    """Derive the dual of ``form.state_primal``: g(α) = min over x of L(x, α).

    It forms the Lagrangian and minimises it over each variable: by a zero gradient, by a dual norm
    or by a conjugate. Then it eliminates the multipliers of bounds, and substitutes. Piecewise
    linear terms such as ``cp.pos`` get named slacks first. A ``state_dual`` is not consulted.

    Parameters
    ----------
    form
        A formulation whose primal is made of piecewise linear functions, squares, powers, norms,
        exponentials and logarithms.
    X, y, sample_weight, **extra
        The data, as for ``solve``. Rows of weight zero are left out.
    notation
        ``"matrices"``, or ``"sums"`` for sums over i and j.

    Raises
    ------
    NotDerivableError
        A ``ValueError`` that names the term for which there is no rule.
    """
    require_formulation(form, "derive_dual")
    given = form.read(X, y, sample_weight, extra)
    # A copy, since a kernel's features are computed only when the problem is asked for.
    training = Training.of(replace(given, X=given.X.copy()), form.kernel)
    statement = admitted(form, training, to_solve=False)
    stated = Symbolic(form, training.data, stand_ins.for_display(statement))
    derived = DerivedDual(stated.primal)

    @cache
    def solvable() -> DerivedDual:
        if not stand_ins.serve(statement):
            return derived
        with_features = Symbolic(form, training.data, statement.training.decision_function)
        return DerivedDual(with_features.primal)

    def page(sections: Callable[[Writer], list[Section]]) -> Layout:
        return lambda notation: [*sections(stated.writer(notation, derived)), *stated.notes()]

    title = Section(words(f"The dual of {form!r}"))
    return Derivation(
        page(lambda writer: [title, *steps(derived, writer), kkt(derived, writer)]),
        notation,
        Page(page(lambda writer: [Section(words("Dual"), dual_rows(derived, writer))]), notation),
        Page(page(lambda writer: [kkt(derived, writer)]), notation),
        solvable,
    )
