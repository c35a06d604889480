"""The derivation of a formulation's dual."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from svmforms.arrays import Named
from svmforms.formulations.base import Formulation
from svmforms.lagrangian import DerivedDual
from svmforms.lagrangian.notation import Page, Section, words
from svmforms.lagrangian.steps import dual_rows, kkt, steps
from svmforms.lagrangian.symbolic import Symbolic
from svmforms.statement.admission import admitted
from svmforms.statement.program import Program


@dataclass(frozen=True, repr=False)
class Derivation(Page):
    """The steps from a primal to its dual, and the KKT conditions.

    It prints as text, shows as LaTeX in a notebook, and gives that source as ``latex()``. So do its
    parts ``dual`` and ``kkt``.
    """

    dual: Page
    kkt: Page
    _derived: DerivedDual

    @property
    def program(self) -> Program:
        """The dual by name: ``program["alpha"]`` is the variable for the primal's ``alpha``."""
        return self._derived.program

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
        constraints = self.program.constraints.items()
        variables, multipliers = self._derived.recover(
            {key: variable.value for key, variable in self.program.variables.items()},
            {key: c.dual_value for key, c in constraints if c.dual_value is not None},
        )
        return Named(variables), Named(multipliers)


def derive_dual(
    form: Formulation, X: Any, y: Any = None, sample_weight: Any = None, **extra: Any
) -> Derivation:
    """Derive the dual of ``form.state_primal``: g(α) = min over x of L(x, α).

    It forms the Lagrangian, sets each variable's gradient to zero, eliminates the multipliers of
    bounds, and substitutes. Piecewise linear terms such as ``cp.pos`` get named slacks first.
    A ``state_dual`` that the formulation may have is not consulted.

    Parameters
    ----------
    form
        A formulation whose primal is a linear or a convex quadratic program.
    X, y, sample_weight, **extra
        The data, as for ``solve``. Rows of weight zero are left out.

    Raises
    ------
    NotDerivableError
        A ``ValueError`` that names the term that is outside that class.
    """
    require_formulation(form, "derive_dual")
    training = form.prepare(X, y, sample_weight, **extra)
    function = admitted(form, training, to_solve=False).training.decision_function
    stated = Symbolic(type(form).whole_primal, form, training.data, function, form.kernel)
    derived, legend = DerivedDual(stated.reader), stated.legend()
    conditions = kkt(derived)
    return Derivation(
        [Section(words(f"The dual of {form!r}")), *steps(derived), conditions, *legend],
        Page([Section(words("Dual"), dual_rows(derived)), *legend]),
        Page([conditions, *legend]),
        derived,
    )


def require_formulation(form: Any, caller: str) -> None:
    """Raise unless ``form`` is an instance of a formulation."""
    if not isinstance(form, Formulation):
        raise TypeError(f"{caller} needs a formulation such as CSVC(C=1.0), but got {form!r}.")
