"""Products and quotients with a price that may be a multiplier, in symbols and as cvxpy's cones."""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from svmforms.lagrangian.affine import Affine, applied
from svmforms.lagrangian.printing import as_product


def times(a: Affine, b: Affine) -> Affine:
    """a∘b."""
    if a.blocks and b.blocks:
        product = applied("product", a.unsigned, b.unsigned)
        return product if a.negative == b.negative else -product
    return a.times(as_product(b)) if a.blocks else b.times(as_product(a))


def ratio(a: Affine, c: Affine) -> Affine:
    """a/c."""
    if positive(c):
        return a.times(as_product(c) ** -1)
    quotient = applied("quotient", a.unsigned, c)
    return -quotient if a.negative else quotient


def positive(c: Affine) -> bool:
    """Whether it is a constant with no zero or negative entry."""
    return not c.blocks and bool(np.all(c.value() > 0))


def below_mean(z: cp.Expression, x: cp.Expression, y: cp.Expression, a: float) -> cp.Constraint:
    """|z| ≤ xᵃy¹⁻ᵃ for each entry. More solvers take the second-order cone that a = ½ gives."""
    z, x, y = (cp.vec(each, order="F") for each in (z, x, y))
    return cp.SOC(x + y, cp.vstack([2 * z, x - y])) if a == 0.5 else cp.PowCone3D(x, y, z, a)


def entropy_below(a: cp.Expression, b: cp.Expression, t: cp.Expression) -> cp.Constraint:
    """a log(a/b) ≤ t for each entry.

    Not ``cp.rel_entr``, whose value is infinite when rounding leaves a just outside its domain.
    """
    return cp.ExpCone(*(cp.vec(each, order="F") for each in (-t, a, b)))
