"""Which route and solver suit a problem, judged by its shape. Every such threshold is here."""

from __future__ import annotations

import numpy as np

from svmforms.arrays import Array, row_lengths
from svmforms.problems import BoxQP, Budgeted, Logistic, SparseLP
from svmforms.problems.saddle import Saddle
from svmforms.problems.tie import Tie
from svmforms.spaces import FeatureSpace, GramSpace, Space, Use

NAMES = ("interior", "smo", "coordinate", "simplex")  # of svmforms' own solvers

# A box
BY_HAND = 40  # points up to which the interior-point method takes any problem
CLASSROOM = 250  # and up to which it takes all but a kernel's plain box, and pivots stay in NumPy
LECTURE = 2500  # and up to which SMO starts in NumPy, if it has not been compiled yet
FEW_FEATURES = 1000  # for the interior-point method, given twice as many points
DENSE_FEATURES = 3000  # and given three times as many, or columns of very different sizes

# Pivots
SETTLED = 1e-11  # of the margin's level: a violation that is left, even if it is not rounding
SMALL_BASIS = 300  # rows that are let in one by one, before a factor of all free rows is taken
PIVOTS_PER_ROW = 50  # after which they are taken to be going round in circles

# Linear systems
LARGEST_FACTOR = 9000  # rows or columns of a matrix that is factored: 650 MB
LARGEST_QR = 2e7  # entries
QUICK_FACTOR = 400  # rows past which conjugate gradients are quicker, where they converge well

# Losses with a shared part
LOSS_TERMS = 16  # variables in a row that is one loss, and not a sum of many
LARGEST_LOSS = 300  # rows of a semidefinite cone, or multipliers under one cap
MOST_LONG_CONES = 100  # each of which costs two more solves a step
DENSE_ROWS = 2**21  # entries of the rows' matrix that is multiplied out
LARGEST_DENSE = 16_000  # rows of a step's matrix (2 GB), where Clarabel would find no zeros either
MANY_VARIABLES = 100  # from which it can pay to factor a matrix of the rows' size, not theirs
MORE_ROWS = 1.5  # rows for each variable, up to which it does
WIDEST_BAND = 0.6  # of the losses, beyond which all are taken
LONG_CONE = 16  # rows of a second-order cone that is kept out of the losses' blocks
SHARED = 40  # limits in which a multiplier appears, if it is kept out of them too
SMALL_CONE_PROGRAM = 6000  # rows times variables, up to which Clarabel is quicker on curved cones

# Clarabel
LAST_RESORT = 100_000  # entries of a box problem that it is given when the others have failed

# Many digits
PRECISE_WORK = 5e7  # operations, which take about ten seconds
KERNEL_VALUE = 30  # operations that one costs, besides those for each column of X

# A failed candidate is searched for the usual slips up to these sizes
HINTED_POINTS, HINTED_ENTRIES = 1000, 50_000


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
    if (CLASSROOM if space.explicit or isinstance(qp, Budgeted) else BY_HAND) >= space.N:
        return "interior", "few points"
    if space.explicit and space.size <= FEW_FEATURES and 2 * space.size <= space.N:
        return "interior", "more points than features"
    if (
        isinstance(space, FeatureSpace)
        and not space.sparse
        and min(space.N, space.size) <= DENSE_FEATURES
    ):
        if 3 * space.size <= space.N:
            return "interior", "more points than features"
        if space.uneven:
            return "interior", "columns of very different sizes"
    if not isinstance(space, FeatureSpace):
        return "smo", "a kernel"
    if space.sparse or space.N > Use.BAND:
        return "coordinate", "sparse or wide data"
    return "smo", "wide data with a small Gram matrix"


def pivots(qp: BoxQP) -> bool:
    """Whether this problem, or the one that it is part of, is polished by compiled pivots."""
    if qp.parent:
        return pivots(qp.parent[0])
    return not (qp.space.explicit or qp.smooth) and qp.space.N > CLASSROOM


def exchanged(qp: BoxQP) -> int:
    """The largest band on which moving many rows at once is tried before compiled pivots."""
    if qp.parent:
        return exchanged(qp.parent[0])
    return 4 * SMALL_BASIS if qp.space.N <= LECTURE else SMALL_BASIS


def suits_bare_smo(space: Space) -> bool:
    """Whether SMO alone is the quickest way to a gap within the tolerance, short of exactness."""
    return isinstance(space, GramSpace) and space.N > BY_HAND


def largest_in_a_batch(space: Space, sizes: Array) -> int:
    """The most points of a pair of classes that is solved with others, if they have these sizes."""
    if len(sizes) < 3 or not space.kernel.semidefinite or sizes @ sizes > Use.MANY_SOLVES**2:
        return 0
    return CLASSROOM if space.explicit else Use.REPEATED_SMO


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


def obstacle(saddle: Saddle, tie: Tie) -> str | None:
    """Why these losses must go whole to a general solver, if they must."""
    cones, variables = saddle.limits.cones, len(saddle.q) - tie.values
    own = tie.links[-1].own.stop
    if variables - own > max(own, MANY_VARIABLES):
        return f"its losses share {variables - own:,} variables besides w and b"
    is_dense = all(isinstance(link.Z, np.ndarray) for link in tie.links)
    if factored(saddle, tie) > (LARGEST_DENSE if is_dense else LARGEST_FACTOR):
        return f"w has {own:,} entries"
    widest = max(row_lengths(saddle.limits.N).max(initial=0), max(cones.psd, default=0) ** 2 // 2)
    if widest > LARGEST_LOSS or sum(length > LONG_CONE for length in cones.soc) > MOST_LONG_CONES:
        return "its cones are too large to be losses"
    return None


def factored(saddle: Saddle, tie: Tie) -> int:
    """The size of a step's matrix: x's, or the losses' if each entry of w is curved and alone."""
    P, R, variables = tie.in_x(saddle.P), saddle.R, len(saddle.q) - tie.values
    if variables <= LARGEST_FACTOR or P is None or P.nnz > np.count_nonzero(P.diagonal()):
        return variables
    w = np.concatenate([np.arange(link.w.start, link.w.stop) for link in tie.links])
    own = row_lengths(R[:, tie.values + w]) > 0
    alone = (saddle.boxed & (saddle.lengths == 1) & (saddle.d == 0))[own].all()
    rows = int((~own).sum())
    return rows if alone and P.diagonal()[w].all() and 0 < rows <= variables / 4 else variables


def quicker_whole(saddle: Saddle, tie: Tie) -> bool:
    """Whether Clarabel is tried first. Its answers prove nothing about a semidefinite cone."""
    cones, variables = saddle.limits.cones, len(saddle.q) - tie.values
    small = len(saddle.t) * variables <= SMALL_CONE_PROGRAM
    return small and len(saddle.limits.z0) > 0 and not (cones.psd or saddle.smooth)


def sample_and_band(losses: int, others: int, variables: int) -> tuple[int, int]:
    """How many losses to sample and how many to solve exactly, or zeros to solve them all.

    A sample of s leaves an error of about √(variables/s) in each margin, which the band must cover.
    """
    if variables > max(MANY_VARIABLES, losses / 10):  # a kernel's f needs every point
        return (losses, int(0.4 * losses)) if losses > 2 * max(others - variables, 600) else (0, 0)
    sample = int((losses * np.sqrt(variables)) ** (2 / 3))
    band = int(2.2 * losses * np.sqrt(variables / max(sample, 1)))
    return (sample, band) if sample + band + 2 * others < 0.6 * losses - 500 else (0, 0)


def folds(squares: int, variables: int) -> bool:
    """Whether squared losses are added up into one matrix, and not kept as rows."""
    return squares > max(variables / 4, MANY_VARIABLES)


def last_resort(space: Space, relaxed: bool) -> bool:
    """Whether slower routes are worth trying once a box's solvers have failed.

    They always are for a ``relaxed`` box, which may just have left out a constraint that matters.
    """
    return relaxed or space.N * space.size <= LAST_RESORT


def hinted(space: Space, boxed: bool) -> bool:
    """Whether several more candidates can be checked. Without a box, each takes Clarabel."""
    return space.N <= HINTED_POINTS and (boxed or space.N * space.size <= HINTED_ENTRIES)


def narrowest_band(losses: int, variables: int) -> int:
    """How many losses to solve exactly once the optimum is nearly known."""
    return min(20 * variables + losses // 100, losses // 3)


def worth_many_digits(qp: BoxQP, beta: Array, columns: int) -> bool:
    """Whether the precise solver takes this problem, and might finish from this β on such an X."""
    used, free = int(np.count_nonzero(beta)), int(np.count_nonzero((qp.lo < beta) & (beta < qp.hi)))
    if isinstance(qp, Budgeted):
        free -= int(np.count_nonzero(np.abs(beta) >= qp.implied_C(beta) * qp.weights))
    kernel = qp.space.kernel
    columns = qp.space.size if kernel.explicit else columns * kernel.semidefinite
    work = (used + 20) * qp.space.N * (KERNEL_VALUE + columns) + min(free, qp.space.size + 2) ** 3
    return not isinstance(qp, Logistic | SparseLP) and work < PRECISE_WORK
