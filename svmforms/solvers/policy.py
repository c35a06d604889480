"""Which of svmforms' own solvers suits a problem, judged by its shape."""

from __future__ import annotations

import sys

from svmforms.problems import BoxQP, Budgeted, Logistic, SparseLP
from svmforms.solvers.systems import LARGEST_FACTOR
from svmforms.spaces import FeatureSpace, Use

CLASSROOM = 250  # points up to which no solve waits for the compiler
LECTURE = 1000  # and up to which none does, until the wait would have paid for itself

_forgone = 0.0  # roughly the seconds that this process has lost by doing without the compiler


def choices(qp: BoxQP) -> list[tuple[str, str]]:
    """The solvers to try, best first, each with the reason."""
    if isinstance(qp, SparseLP):
        return [("simplex", "a linear program")]
    first, reason = _first_choice(qp)
    others = [name for name in ("interior", "smo") if name != first and not _objection(name, qp)]
    return [(first, reason), *((name, f"{first} fell short") for name in others)]


def _first_choice(qp: BoxQP) -> tuple[str, str]:
    space = qp.space
    if isinstance(qp, Logistic) or qp.quadratic:
        return "interior", "a smooth loss that uses every point"
    if space.N <= CLASSROOM:
        return "interior", "few points"
    if space.explicit and space.size <= 1000 and 2 * space.size <= space.N:
        return "interior", "more points than features"
    if isinstance(space, FeatureSpace) and not space.sparse and min(space.N, space.size) <= 3000:
        if 3 * space.size <= space.N:
            return "interior", "more points than features"
        if space.uneven:
            return "interior", "columns of very different sizes"
    if not (isinstance(space, FeatureSpace) and space.sparse) and _quicker_uncompiled(space.N):
        return "interior", "quicker than waiting for the compiler"
    if not isinstance(space, FeatureSpace):
        return "smo", "a kernel"
    if space.sparse or space.N > 6000:
        return "coordinate", "sparse or wide data"
    return "smo", "wide data with a small Gram matrix"


def _quicker_uncompiled(N: int) -> bool:
    """SMO is ten times faster, but takes half a second to load and some seconds to compile."""
    global _forgone
    if N > LECTURE or _forgone > 1 or "svmforms.solvers.smo.loops" in sys.modules:
        return False
    _forgone += 0.3 * (N / 1000) ** 2
    return True


def gram_use(qp: BoxQP, name: str) -> Use:
    """How much use the named solver makes of a stored Gram matrix."""
    if name == "interior":
        return Use.NEWTON
    return Use.REPEATED_SMO if qp.smooth or (isinstance(qp, Budgeted) and qp.budget) else Use.SMO


def _objection(name: str, qp: BoxQP) -> str | None:
    """Why the named solver cannot take this problem."""
    space = qp.space
    if (name == "simplex") != isinstance(qp, SparseLP):
        return "'simplex' solves the ℓ₁ linear program, and the others do not"
    if name in ("smo", "coordinate") and isinstance(qp, Logistic):
        return "it needs a quadratic dual, which the deviance lacks"
    if name == "coordinate" and not space.explicit:
        return "it needs explicit features, and 'smo' is its counterpart for kernels"
    factored = min(len(qp), space.size) if space.explicit else len(qp)
    if name == "interior" and not qp.smooth and factored > LARGEST_FACTOR:
        return f"it would factor a matrix of {factored:,} rows, and the limit is {LARGEST_FACTOR:,}"
    return None


def require_suitable(name: str, qp: BoxQP) -> None:
    """Raise if the named solver cannot take this problem."""
    if objection := _objection(name, qp):
        raise ValueError(
            f"solver={name!r} can't take this problem: {objection}. "
            f"Leave the solver out to have a suitable one chosen."
        )
