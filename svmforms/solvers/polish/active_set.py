"""An active-set method for a ``BoxQP`` whose solution is nearly known."""

from __future__ import annotations

import numpy as np

from svmforms.arrays import EPS, Array, either
from svmforms.certificate.estimates import residual_noise
from svmforms.problems import BoxQP
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.systems import System, factorise

WORK = 3e11  # floating-point operations allowed for moving one bound at a time

State = tuple[Array, Array, Array]


class ActiveSet:
    """Holds (β, w, b) and the set of free rows, whose residuals it keeps at zero."""

    def __init__(self, qp: BoxQP, beta: Array, w: Array, b: Array, monitor: Monitor) -> None:
        self.qp, self.monitor = qp, monitor
        self.slop = 16.0  # in rounding errors: as much as the free rows were left with
        self._restart((beta, w, b))

    def _restart(self, state: State) -> None:
        self.beta, w, self.b = state
        self.w = w if self.qp.space.explicit else self.qp.combine(self.beta)
        self.free = (self.qp.lo < self.beta) & (self.beta < self.qp.hi)

    def all_at_once(self) -> bool:
        """Whether moving many bounds at a time reached the optimum. Either way β ends feasible."""
        start = (self.beta, self.w, self.b)
        if self._exchange():
            return True
        beta = self.qp.feasible(self.beta)
        better = np.isfinite(beta).all() and self._dual(beta) >= self._dual(start[0])
        self._restart((beta, self.w, self.b) if better else start)
        return False

    def _exchange(self) -> bool:
        """Solve on the free rows, then move every row that asks. Fast, if it settles."""
        qp, fewest, setbacks = self.qp, np.inf, 0
        for _ in range(20):
            rows, system = self._factorised(spread_out=True)
            (beta, self.w, self.b), r = self._stationary(rows, system)
            self.beta, bound = self._clipped(beta)
            entering = self._excess(r) > 0
            entering[system.independent] = False
            changes = int(np.count_nonzero(np.abs(beta - self.beta) > self._rounding(beta)))
            if not np.isfinite(r).all():
                return False
            if not changes and not entering.any():
                # A shared correction never quite reaches rows whose multipliers are all but zero.
                shared = not qp.smooth and len(system.independent) > qp.space.size + len(qp.sums)
                return not shared or bool(np.abs(r[rows]).max() < 1e-11 * qp.reach(self.b))
            if (entering & self.free).any() and not changes:
                return False  # the free rows' equations contradict each other
            changes += int(np.count_nonzero(entering))
            setbacks += changes >= fewest
            if setbacks > 2 or not changes < 2 * fewest + 10:
                return False
            fewest = min(fewest, changes)
            self.free = (self.free & ~bound) | entering
            if not qp.space.explicit:
                self.w = qp.combine(self.beta)
        return False

    def one_at_a_time(self, patience: int | None = None) -> bool:
        """Raise the dual at every step, and stop at the first bound in the way."""
        qp = self.qp
        if patience is None:
            rank = min(int(self.free.sum()), qp.space.size) + 1
            patience = min(200 + 10 * len(qp), int(WORK / (rank**3 + 100 * rank**2)))
        for _ in range(patience):
            size = qp.reach(self.b) * np.abs(self.beta).sum()
            if qp.space.norm2_noise(self.w) > 1e-3 * size and not qp.scale_free:
                return False  # the kernel's rounding has swamped the objective
            rows, system = self._factorised()
            self.free[:] = False
            self.free[system.independent] = True
            (beta, w, b), r = self._stationary(rows, system)
            if not np.isfinite(r).all():
                return False
            if self._advance((beta - self.beta, w - self.w, b - self.b), 1.0):
                continue
            self.beta, self.w, self.b = self._clipped(beta)[0], w, b
            excess = np.where(self.free, -np.inf, self._excess(r))
            j = int(excess.argmax())
            if excess[j] <= 0:
                return True
            # Move βⱼ while the free rows keep their residuals at zero.
            dbeta = np.zeros(len(qp))
            dbeta[j] = np.sign(r[j])
            drift = qp.space.combine(qp.per_point(dbeta))
            lack = -np.bincount(qp.group, dbeta, len(qp.sums))[: len(qp.sums)]
            moves, dw, db = system.solve(np.zeros(len(rows)), drift, lack)
            dbeta[rows] += moves
            curvature = qp.space.inner(dw, dw, qp.space.values(dw)) + qp.d @ dbeta**2
            self.free[j] = True
            length = abs(r[j]) / curvature if curvature > 0 else np.inf
            if self._advance((dbeta, dw, db), length) is None:
                return False
        return False

    def _advance(self, step: State, length: float) -> bool | None:
        """Go ``length`` along the step. Say whether a bound came first, or None if nothing ends."""
        qp, (dbeta, dw, db) = self.qp, step
        moving = np.flatnonzero(np.abs(dbeta) > 1e-13 * np.abs(dbeta).max())
        walls = np.where(dbeta > 0, qp.hi, qp.lo)[moving]
        ahead = np.abs(walls - self.beta[moving])
        # A row may overshoot by rounding, or an anchor on its bound would block every step.
        limits = (ahead + self._rounding(self.beta)[moving]) / np.abs(dbeta[moving])
        blocked = bool(len(moving) and limits.min() < length)
        if blocked:
            k = int(limits.argmin())
            length = ahead[k] / abs(dbeta[moving[k]])
        if not np.isfinite(length):
            return None
        self.beta = np.clip(self.beta + length * dbeta, qp.lo, qp.hi)
        if blocked:
            self.beta[moving[k]], self.free[moving[k]] = walls[k], False
        self.w = self.w + length * dw if qp.space.explicit else qp.combine(self.beta)
        self.b = self.b + length * db
        return blocked

    def _factorised(self, spread_out: bool = False) -> tuple[Array, System]:
        qp = self.qp
        self.monitor.pivots += 1
        self.monitor.check("polish")
        for g, members in enumerate(qp.members):
            if not self.free[members].any():
                self.free[self._anchor(g)] = True
        rows = np.flatnonzero(self.free)
        ridge = qp.d[rows]
        if spread_out and not qp.smooth and len(rows) > 2 * qp.space.size + 50:
            # Far more free rows than features: share the correction among them, by their room.
            room = np.minimum(self.beta - qp.lo, qp.hi - self.beta)[rows]
            ridge = 1e-8 * qp.reach(self.b) / np.maximum(room, 1e-6 * room.max() + 1e-300)
        return rows, factorise(qp, rows, ridge)

    def _anchor(self, g: int) -> int:
        """The row that should fix the intercept of a group that has no free row."""
        qp = self.qp
        r = self._residuals(self.beta, self.w, self.b)
        up, down = (qp.group == g) & (self.beta < qp.hi), (qp.group == g) & (self.beta > qp.lo)
        if up.any() and (qp.shortfall(self.beta)[g] >= 0 or not down.any()):
            return int(np.where(up, r, -np.inf).argmax())
        return int(np.where(down, r, np.inf).argmin())

    def _stationary(self, rows: Array, system: System) -> tuple[State, Array]:
        """The optimum over the free rows if they had no bounds, refined; and its residuals."""
        qp, beta, w, b = self.qp, self.beta.copy(), self.w, self.b
        previous = np.inf
        for done in range(9):
            r = self._residuals(beta, w, b)
            error = (np.abs(r) / residual_noise(qp, w, b))[system.independent].max(initial=0)
            lack = qp.shortfall(beta)
            worst = (
                max(error, np.abs(lack).max(initial=0) / (EPS * np.abs(beta).sum() + 1e-300))
                if done
                else np.inf
            )
            if done == 8 or (done >= 2 and not 4 < worst < previous / 4):
                break
            previous = worst
            dbeta, dw, db = system.solve(r[rows], qp.combine(beta) - w, lack)
            beta[rows] += dbeta
            w, b = w + dw if qp.space.explicit else qp.combine(beta), b + db
        self.slop = max(16, min(2 * error, 400))
        return (beta, w, b), r

    def _residuals(self, beta: Array, w: Array, b: Array) -> Array:
        return self.qp.residuals(self.qp.space.values(w), b) - self.qp.d * beta

    def _excess(self, r: Array) -> Array:
        """Each row's violation beyond what rounding explains."""
        noise = residual_noise(self.qp, self.w, self.b)
        return self.qp.violations(self.beta, r) - self.slop * noise

    def _clipped(self, beta: Array) -> tuple[Array, Array]:
        """β with whatever is past a bound, or within rounding of one, put on it; and where."""
        qp = self.qp
        above, below = beta - qp.lo, qp.hi - beta
        bound = np.minimum(above, below) <= self._rounding(beta)
        return either(bound, either(above < below, qp.lo, qp.hi), beta), bound

    def _rounding(self, beta: Array) -> Array:
        return 2e-15 * float(np.abs(beta).sum()) * self.qp.per_row(self.qp.space.shares)

    def _dual(self, beta: Array) -> float:
        v = self.qp.combine(beta)
        return self.qp.gain(beta) - self.qp.space.inner(v, v, self.qp.space.values(v)) / 2
