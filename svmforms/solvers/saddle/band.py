"""Only a band of rows, near their kinks, needs the interior-point method.

A sample of the losses shows roughly where the optimum is. Each loss that is far from its kink there
is held on its piece, which is linear or quadratic, and the rest are solved exactly. That is the
optimum of the whole if no held loss has changed its piece. Otherwise the band grows.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmforms.arrays import EPS, Array, row_lengths
from svmforms.problems.saddle import Saddle
from svmforms.problems.tie import Tie
from svmforms.solvers import policy
from svmforms.solvers.saddle.part import Design, Iterate, Part, plus
from svmforms.solvers.saddle.path import Path, Watch
from svmforms.solvers.saddle.units import expected_units

# Relative gaps: the sample's, the wide band's, and those at which the narrow band is polished
SAMPLED, NEARER, TOLERANCES = 1e-2, 1e-3, (1e-8, 1e-11, 1e-14)
UNCLEAR = 1e-7  # a distance from a kink that the polish may yet take away


class Found(NamedTuple):
    """x, β for every row, and the limits' z with their multipliers s."""

    x: Array
    beta: Array
    s: Array
    z: Array


class Choice(NamedTuple):
    """The rows that are ``kept``. The others have β ``held``, or are on a ``curved`` piece.

    ``width`` is how far the optimum may be, as a share of the sizes to expect.
    """

    kept: Array
    held: Array
    curved: Array
    width: float


class Band:
    """Solves a saddle problem.

    ``sizes`` are those to expect of its variables ξ, and ``cost`` that of one point's loss.
    """

    def __init__(self, saddle: Saddle, tie: Tie, sizes: Array, cost: float, watch: Watch) -> None:
        self.saddle, self.tie, self.watch, self._sizes = saddle, tie, watch, sizes
        R, self.n = saddle.R, len(saddle.q) - tie.values
        on_values = np.append(R.indices, tie.values)[R.indptr[:-1]] < tie.values
        pointwise = on_values & (saddle.lengths > 0) & (saddle.lengths <= policy.LOSS_TERMS)
        self.units = expected_units(saddle, tie, pointwise, sizes, cost)
        # A square is the same at every x. So is a loss without a price, or without a variable.
        squares = saddle.boxed & (saddle.d > 0) & np.isinf(saddle.lo) & np.isinf(saddle.hi)
        self.folded = squares & policy.folds(squares.sum(), self.n)
        self.held = np.where(saddle.lengths == 0, saddle.response(-saddle.t), saddle.lo)
        fixed = saddle.boxed & ((saddle.lengths == 0) | (saddle.lo == saddle.hi))
        fixed &= np.isfinite(self.held)
        self.held[~fixed], self.open = 0, ~(fixed | self.folded)
        kinked = np.isfinite(saddle.lo) | np.isfinite(saddle.hi)
        self.losses = np.flatnonzero(self.open & saddle.boxed & pointwise & kinked)
        self.lasting = np.ones(len(kinked), dtype=bool)
        self.lasting[self.losses] = False
        self.hard = ~self.lasting & (saddle.hi - saddle.lo == np.inf) & (saddle.d == 0)
        self._load = 0.0  # the sum of the constraints' β, as last seen
        self._bearing = np.zeros(len(kinked), dtype=bool)  # these are in every further band

    def _quadratic(self, rows: Array) -> tuple[Array, Array]:
        """The Hessian in x of these rows' squares, and their slope in ξ at zero."""
        R, t, d = self.saddle.R[rows], self.saddle.t[rows], self.saddle.d[rows]
        return _mirrored(Design(R, self.tie, often=False).around(1 / d)), -(t / d) @ R

    @cached_property
    def _fixed(self) -> tuple[Array, Array]:
        """P in x and q in ξ, with the squares that are folded into them."""
        P, q, tie = self.saddle.P, self.saddle.q, self.tie
        part = tie.in_x(P)
        H = None if part is None else part.diagonal()
        if H is None or np.count_nonzero(H) < P.nnz:
            H = _mirrored(tie.around(P))
        if not self.folded.any():
            return H, q
        more, slope = self._quadratic(np.flatnonzero(self.folded))
        return plus(H, more), q + slope

    def _part(
        self,
        kept: Array,
        held: Array,
        curved: Array | None = None,
        width: float = 1.0,
        **changes: Array,
    ) -> Part:
        """The problem in the rows ``kept``, with the others ``held`` or on a ``curved`` piece."""
        saddle, rows, (P, q) = self.saddle, np.flatnonzero(kept), self._fixed
        if curved is not None and curved.any():
            more, slope = self._quadratic(np.flatnonzero(curved))
            P, q = plus(P, more), q + slope
        place, N = np.cumsum(kept) - 1, saddle.limits.N
        N = sparse.csr_array((N.data, place[N.indices], N.indptr), (N.shape[0], len(rows)))
        given = {"t": saddle.t, "d": saddle.d, "lo": saddle.lo, "hi": saddle.hi}
        given |= {"rho": self.units.rho, "beta": self.units.beta} | changes
        t, d, lo, hi, rho, beta = (values[rows] for values in given.values())
        q, D = self.tie.pulled_back(q + held @ saddle.R), Design(saddle.R[rows], self.tie)
        smooth = tuple(term._replace(places=place[term.places]) for term in saddle.smooth)
        hard, limits = self.hard[rows], saddle.limits._replace(N=N)
        if self._load and hard.any():  # the constraints that are left must bear it all
            beta[hard] *= max(4 * self._load / beta[hard].sum(), 1e-3)
        rho *= np.where(hard, max(width, 0.1), width)  # a tie at a constraint says little of x
        units = self.units._replace(rho=rho, beta=beta)
        return Part(P, q, D, t, d, lo, hi, limits, smooth, units, self.lasting[rows])

    def _from_a_sample(self, count: int) -> Path:
        """x for ``count`` of the losses, each of which stands for its share of the others."""
        saddle, losses, kept = self.saddle, self.losses, self.open.copy()
        sample = losses[np.random.default_rng(0).choice(len(losses), count, False, shuffle=False)]
        kept[losses], kept[sample] = False, True
        # A loss without a flat side is sampled about its middle, which keeps the two sides even.
        rest, centred = self.held.copy(), losses[saddle.two_sided[losses] & (saddle.d[losses] == 0)]
        rest[centred] = np.nan_to_num((saddle.lo[centred] + saddle.hi[centred]) / 2, posinf=0)
        weight, beta = len(losses) / count, self.units.beta.copy()
        lo, hi, d = saddle.lo.copy(), saddle.hi.copy(), saddle.d.copy()
        for bound in lo, hi:
            bound[sample] = rest[sample] + weight * (bound[sample] - rest[sample])
        d[sample], beta[sample], rest[sample] = d[sample] / weight, beta[sample] * weight, 0
        path = Path(self._part(kept, rest, d=d, lo=lo, hi=hi, beta=beta), self.watch)
        path.follow(SAMPLED)
        self._remember(kept, path)
        return path

    def _remember(self, kept: Array, path: Path) -> None:
        """Keep the constraints that bore most in every later band, lest x escape past them."""
        hard = np.flatnonzero(kept & self.hard)
        load = np.abs(path.point.beta[self.hard[kept]]) / self.units.beta[hard]
        self._load = float(np.abs(path.point.beta[self.hard[kept]]).sum())
        self._bearing[hard[np.argsort(-load)[: 10 * self.n]]] = True

    def _rho(self, x: Array) -> Array:
        return self.saddle.R @ (self.tie @ x) - self.saddle.t

    @cached_property
    def _leverage(self) -> Array:
        """How far each loss's ρ moves when x does, which is further for an outlying point."""
        moves = abs(self.saddle.R) @ (abs(self.tie) @ self._sizes[self.tie.values :])
        return moves[self.losses] * (self.units.rho[self.losses] / moves[self.losses]).mean()

    def _distance(self, rho: Array) -> Array:
        """How far each loss is from a kink. A broken constraint is at it."""
        saddle, losses = self.saddle, self.losses
        rho, d, lo, hi = rho[losses], saddle.d[losses], saddle.lo[losses], saddle.hi[losses]
        distance = np.fmin(np.abs(rho - d * lo), np.abs(rho - d * hi)) if d.any() else np.abs(rho)
        distance[(((rho > 0) & (hi == np.inf)) | ((rho < 0) & (lo == -np.inf))) & (d == 0)] = 0
        return distance / self._leverage

    def answers(self) -> Iterator[Found]:
        """The optimum, and then ever more careful tries at it."""
        losses = len(self.losses)
        sample, count = policy.sample_and_band(losses, self.open.sum() - losses, self.n)
        last, least, rough = self._from_a_sample(sample) if sample else None, 0, sample < losses
        whole = last if sample == losses else None
        while last is not None and count < policy.WIDEST_BAND * losses:
            choice = self._around(last.point.x, count)
            path, missed = Path(self._part(*choice), self.watch, last), self.losses
            if path.follow(NEARER if rough else TOLERANCES[0]):
                missed = self._missed(choice, path.point.x)
                self._remember(choice.kept, path)
            if not (len(missed) or rough):
                yield from self._polished(path, choice)
                break
            if len(missed) > count / 2:  # the band was too narrow to hold x in place
                count *= 2
            else:
                self._bearing[missed] = True
                last, least = path, 2 * least or policy.narrowest_band(losses, self.n)
                count, rough = max(least, 12 * len(missed), count * bool(whole)), False
        choice = Choice(self.open, self.held, np.zeros(len(self.open), dtype=bool), 1.0)
        path = whole or Path(self._part(*choice), self.watch)
        yield from self._polished(path, choice)

    def _polished(self, path: Path, choice: Choice) -> Iterator[Found]:
        """Each polish that settles, ever further along the path, and the last one in any case."""
        for tol in TOLERANCES:
            further = path.follow(tol) and tol != TOLERANCES[-1] and len(path.part.z0)
            point, settled = path.polished()
            if settled or not further:
                yield self._found(path.part, point, choice)
            if not further:
                return

    def _around(self, x: Array, count: int) -> Choice:
        """The ``count`` losses that are nearest their kinks at x, with the rest on their pieces."""
        saddle, rho = self.saddle, self._rho(x)
        distance = self._distance(rho)
        width = np.partition(distance, count)[count]
        far = self.losses[(distance > width) & ~self._bearing[self.losses]]
        kept, held, curved = self.open.copy(), self.held.copy(), np.zeros(len(rho), dtype=bool)
        kept[far], held[far] = False, saddle.response(rho, far)
        curved[far] = (saddle.lo[far] < held[far]) & (held[far] < saddle.hi[far])
        held[curved] = 0
        return Choice(kept, held, curved, float(np.clip(width, 1e-4, 1)))

    def _missed(self, choice: Choice, x: Array) -> Array:
        """The losses that are held, and would change their piece at x."""
        saddle, far = self.saddle, self.losses[~choice.kept[self.losses]]
        rho = self._rho(x)
        far = far[np.abs(rho[far]) > UNCLEAR * self.units.rho[far]]
        beta = saddle.response(rho, far)
        inside = (saddle.lo[far] < beta) & (beta < saddle.hi[far])
        return far[np.where(choice.curved[far], ~inside, beta != choice.held[far])]

    def _at_origin(self, part: Part, point: Iterate) -> bool:
        """Whether x is only the rounding error of the sum that gives it."""
        curvature = part.P if part.P.ndim == 1 else part.P.diagonal()
        terms = part.D.bound(np.abs(point.beta)) / np.where(curvature > 0, curvature, np.inf)
        sizes = self._sizes[self.tie.values :]
        return bool((np.abs(point.x) <= 16 * EPS * sizes * (4 + (terms / sizes).max())).all())

    def _found(self, part: Part, point: Iterate, choice: Choice) -> Found:
        """A part's solution among all the rows."""
        kept, held, curved, _ = choice
        saddle, x, beta, R = self.saddle, point.x.copy(), held.copy(), part.D.R
        at_origin = self._at_origin(part, point)
        x *= not at_origin
        # A row that fixes one variable, as |w| does at its kink, fixes it exactly.
        single = np.flatnonzero((row_lengths(R) == 1) & (part.d == 0) & (part.Nt @ point.s == 0))
        single = single[~np.isin(single, [k for term in part.smooth for k in term.places])]
        columns, entries = R.indices[R.indptr[single]] - self.tie.values, R.data[R.indptr[single]]
        own = (columns >= 0) & ~np.isin(columns, self.tie.moved)
        x[columns[own]] = (part.t[single] / entries)[own] + 0.0
        beta[kept], curved = point.beta, curved | self.folded
        if curved.any():
            beta[curved] = saddle.response(self._rho(x), np.flatnonzero(curved))
        s, z = np.empty((2, len(part.order)))
        s[part.order], z[part.order] = point.s[part.bounds :], point.z[part.bounds :]
        if at_origin:  # where nothing else shows how small a rounding error is
            for values, unit in (s, self.units.s), (beta, self.units.beta):
                values[np.abs(values) <= 64 * EPS * unit] = 0
        return Found(x, beta, s, z)


def _mirrored(H: Array) -> Array:
    """The symmetric matrix with this lower triangle."""
    return np.where(np.tri(len(H), dtype=bool), H, H.T)
