"""What svmforms takes from inside cvxpy. ``tests/test_internals.py`` fails if any of it changes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.atom import Atom
from cvxpy.expressions.leaf import Leaf
from cvxpy.reductions.dcp2cone.dcp2cone import Dcp2Cone
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from cvxpy.settings import SOLUTION_PRESENT

__all__ = ["SOLUTION_PRESENT", "Atom", "Leaf"]

# The classes that are not named after the function or the operator that makes them
KINDS = {
    "AddExpression": "add",
    "NegExpression": "negate",
    "MulExpression": "matmul",
    "DivExpression": "divide",
    "Sum": "sum",
    "Promote": "promote",
    "Hstack": "hstack",
    "Vstack": "vstack",
    "Concatenate": "concatenate",
    "diag_vec": "diag",
    "diag_mat": "diag",
    "special_index": "index",
    "HuberAtom": "huber",
    "QuadForm": "quad_form",
    "Pnorm": "norm",
    "Power": "power",
}


def kind_of(part: cp.Expression | cp.Constraint) -> str:
    """An atom's or a constraint's name. An atom that only asserts a property is a ``"wrap"``."""
    name = type(part).__name__.removesuffix("Approx")
    return "wrap" if name.endswith("_wrap") else KINDS.get(name, name)


def is_linear(e: cp.Expression) -> bool:
    """Whether it is an atom that is linear in its arguments."""
    return isinstance(e, AffAtom) and e.is_atom_affine()


def assign(variable: cp.Variable, value: Any) -> None:
    """Set a variable's value, even one that its attributes would refuse."""
    variable.save_value(value)


def sparse_entries(variable: cp.Variable) -> tuple[Any, ...]:
    """The index of the entries that a variable with a ``sparsity`` may use."""
    return tuple(variable.sparse_idx)


def as_cones(
    e: Atom, args: list[cp.Expression], whole: bool
) -> tuple[cp.Expression, list[cp.Constraint]]:
    """The atom of these arguments, as an affine expression with cone constraints.

    Its exponent stays as it was given, where cvxpy would round it to a fraction. With ``whole``,
    a fractional power is one power cone. cvxpy's tree of second-order cones suits more solvers, but
    is degenerate at zero.
    """
    fractional = whole and kind_of(e) == "power" and e.p.value % 1 and e.p.value != 0.5
    if not (getattr(e, "approx_error", 0) or fractional):
        atom = e.copy(args)
    elif kind_of(e) == "power":
        atom = cp.power(args[0], e.p.value, approx=False)
    elif kind_of(e) == "norm":
        atom = cp.pnorm(args[0], e.original_p, e.axis, e.keepdims, approx=False)
    else:
        atom = cp.geo_mean(args[0], e.p, approx=False)
    return Dcp2Cone().canonicalize_tree(atom, False)


def clarabel_settings(options: Mapping[str, Any]) -> Any:
    """Clarabel's settings from ``solver_options``, as cvxpy reads them."""
    options = dict(options)
    return CLARABEL.parse_solver_opts(options.pop("verbose", False), options)


def clarabel_status(status: Any) -> str:
    """cvxpy's word for Clarabel's status."""
    return CLARABEL.STATUS_MAP.get(str(status), "solver error")
