"""Lagrange duals of convex programs, derived in symbols.

The algebra: ``reading`` turns a cvxpy statement into ``affine`` expressions, ``slacks`` gives each
nonlinear function a variable of its own, ``elimination`` minimises the Lagrangian with the table
in ``conjugates``, and ``derivation`` turns the result back into cvxpy.

The display: ``tracing`` keeps the user's names, ``printing`` and ``sums`` write formulas in the two
notations, ``steps`` and ``both_sides`` lay the work out, and ``pages`` adds the legend.
"""

from svmforms.lagrangian.both_sides import describe
from svmforms.lagrangian.constants import NotDerivableError
from svmforms.lagrangian.derivation import DerivedDual, derive
from svmforms.lagrangian.pages import Notation, inline

__all__ = ["DerivedDual", "NotDerivableError", "Notation", "derive", "describe", "inline"]
