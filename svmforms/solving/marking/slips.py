"""The usual slips. One is named only if it leads to the answer, and no other way does."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import Certificate
from svmforms.kernels import Precomputed
from svmforms.problems.margin import MarginProblem
from svmforms.solvers import box as solvers
from svmforms.solvers import policy
from svmforms.solvers.monitor import Monitor
from svmforms.solving.job import Job
from svmforms.solving.marking.candidate import PRIMAL_PARTS
from svmforms.solving.marking.optima import (
    BoxOptima,
    Multipliers,
    Optima,
    Written,
    alpha_span,
    fits,
    named_multipliers,
)
from svmforms.spaces import FeatureSpace, feature_space

HALF, HALF_IN_DUAL, BALANCE, MEAN, LABELS, CAP = range(6)
IN_THE_PROBLEM = {
    HALF: "It is the answer to a problem that has lost the ½ before ‖w‖².",
    HALF_IN_DUAL: "It is the answer to a problem that has lost the ½ before ‖w‖².",
    BALANCE: "It is the answer to a dual that has dropped {balance} = 0, as if b were 0.",
    MEAN: "It is the answer to a problem with C/N in the place of C.",
    LABELS: "It is the answer to a dual with y missing from the Gram matrix, yᵢyⱼK(xᵢ, xⱼ).",
    CAP: "It is the answer to a dual that has forgotten the cap on α.",
}
SEVERAL = "More than one of the usual slips leads to this answer, so none is named."
NO_CAP = 100  # times any α in sight: a cap that keeps a dual bounded, and that no answer reaches
ON_PAPER = 20  # points, among which one may be overlooked
SOLVED = 1e-8  # the gap to which a problem with a slip must be solved


class Misreading(NamedTuple):
    """A slip in writing the answer down, and the factor that undoes it in each part."""

    words: str
    factors: dict[str, Any]

    def undone(self, written: Written) -> Written:
        return {name: span.times(self.factors.get(name, 1)) for name, span in written.items()}


class Slips:
    """Explains wrong answers to one problem, whose true ``optima`` these are."""

    def __init__(self, job: Job, optima: Optima) -> None:
        self.job, self.optima = job, optima
        self._slipped: Callable[..., _Slipped] = cache(_Slipped)

    def named(self, written: Written) -> list[str]:
        """What is common to all the explanations by one or two slips, in words."""
        factor = self._factor(written)
        multipliers = {name: written[name] for name in written if name not in PRIMAL_PARTS}
        found = self._explanations(written) + [{words} for words in factor]
        if not found and 0 < len(multipliers) < len(written) and not fits(self.optima, multipliers):
            found = self._explanations(multipliers)  # w and b may have gone wrong in other ways
        if not found:
            return []
        if self._overlooks_points(written):
            found.append(set())
        return sorted(set.intersection(*found)) or factor or [SEVERAL]

    def _overlooks_points(self, written: Written) -> bool:
        """Whether that leads to the answer too: any points with α = 0, or without α any one."""
        if not isinstance(self.optima, BoxOptima):
            return False
        box, support = self.optima.answer.box, self.optima.multipliers.nearest(None).any(axis=0)
        if alpha := alpha_span(box, written):
            choices = [(np.abs(alpha.centre) <= alpha.radius).all(axis=0)]
        else:
            choices = (
                list(np.eye(box.data.N, dtype=bool)[support]) if box.data.N <= ON_PAPER else []
            )
        return any(
            fits(self._slipped(self.optima, (), tuple(np.flatnonzero(rows))), written)
            for rows in choices
            if (rows & support).any() and len(np.unique(box.problem.signs[:, ~rows])) == 2
        )

    def _explanations(self, written: Written) -> list[set[str]]:
        """Each set of slips that leads to the answer, and needs all its members."""
        tube = self.job.form.task == "regression"
        balance = "Σ (α* − α)" if tube else "Σ α y"
        found: list[set[str]] = []
        slips: list[Any] = [*self._misreadings(written), *self._in_the_problem(written)]
        for chosen in (*combinations(slips, 1), *combinations(slips, 2)):
            misread = [slip for slip in chosen if isinstance(slip, Misreading)]
            changes = tuple(slip for slip in chosen if slip not in misread)
            words = {slip.words for slip in misread}
            words |= {IN_THE_PROBLEM[slip].format(balance=balance) for slip in changes}
            mended, parts = written, [name for slip in misread for name in slip.factors]
            clash = len(words) < len(chosen) or len(set(parts)) < len(parts)
            if clash or any(fewer <= words for fewer in found):
                continue
            for slip in misread:
                mended = slip.undone(mended)
            if fits(self._slipped(self.optima, changes) if changes else self.optima, mended):
                found.append(words)
        return found

    def _misreadings(self, written: Written) -> Iterator[Misreading]:
        data, multipliers = self.job.training.data, written.keys() - set(PRIMAL_PARTS)
        if "b" in written:
            yield Misreading("It has −b for b: here f = w·x + b.", {"b": -1})
        if data.task == "classification" and "w" in written and data.classes is not None:
            second = f"here y = +1 is the class {data.classes[1]}"
            yield Misreading(f"The signs of w and b are reversed: {second}.", {"w": -1, "b": -1})
        if data.task == "classification" and np.shape(written.get("alpha", [0])[0]) == data.y.shape:
            yield Misreading("α carries y's sign: here take |α| for α.", {"alpha": data.y})
        if multipliers and not isinstance(self.optima, BoxOptima):
            for k in 2, 0.5:
                yield Misreading(f"It is optimal with α times {k}.", dict.fromkeys(multipliers, k))

    def _factor(self, written: Written) -> list[str]:
        """The words for a boundary that is right, with a w of the wrong length."""
        if "w" not in written or not (w := written["w"].centre).any():
            return []
        k = float(np.linalg.norm(self.optima.nearest({"w": written["w"]})["w"]) / np.linalg.norm(w))
        what = (
            "boundary is right, but w and b need"
            if "b" in written
            else "direction is right, but w needs"
        )
        slip = Misreading(f"The {what} the factor {k:.6g}.", {"w": k, "b": k})
        telling = k > 0 and (w.size > 1 or "b" in written) and not written["w"].holds(k * w)
        return [slip.words] if telling and fits(self.optima, slip.undone(written)) else []

    def _in_the_problem(self, written: Written) -> Iterator[int]:
        """The slips that this problem has room for, less those that the answer's α rules out."""
        if not isinstance(self.optima, BoxOptima) or not self.job.training.has_origin:
            return
        box = self.optima.answer.box
        problem, alpha = box.problem, alpha_span(box, written)
        capped = problem.loss == "box" and np.isfinite(problem.upper).all()
        if problem.total is not None:  # a slip often leaves a ν form no margin, and so no answer
            return
        yield from (HALF, HALF_IN_DUAL)
        if not problem.balance:
            yield BALANCE
        if capped and hasattr(self.job.form, "C"):
            yield MEAN
        if box.data.task == "classification":
            yield LABELS
        if capped and (alpha is None or (np.abs(alpha.centre) > problem.upper).any()):
            yield CAP


class _Slipped:
    """The ``Optima`` of a problem with some slips, and perhaps without some points."""

    def __init__(
        self, true: BoxOptima, slips: tuple[int, ...], without: tuple[int, ...] = ()
    ) -> None:
        self.true, self.slips, self.without, self.box = true, slips, without, true.answer.box
        self.training = true.answer.statement.training

    @cached_property
    def problem(self) -> MarginProblem:
        problem, slips = self.box.problem, self.slips
        upper = (
            np.inf if CAP in slips else problem.upper / (self.box.data.N if MEAN in slips else 1)
        )
        if not np.any(problem.ridge):
            sizes = [self.true.multipliers.nearest(None), np.nan_to_num(problem.upper, posinf=0)]
            upper = np.minimum(upper, NO_CAP * max(np.max(size) for size in sizes))
        upper = np.where(np.isin(np.arange(self.box.data.N), self.without), problem.lower, upper)
        lam = problem.lam * (2 if HALF in slips else 0.5 if HALF_IN_DUAL in slips else 1)
        if BALANCE in slips:
            targets = problem.targets + problem.signs * problem.offset
            problem = replace(problem, b_price=np.inf, targets=targets, offset=0.0)
        return replace(problem, upper=upper, lam=lam)

    @cached_property
    def certificate(self) -> Certificate:
        space, y = self.training.space, self.box.data.y
        if LABELS in self.slips:
            K = space.with_constant(0.0).gram() * np.outer(y, y)
            space = feature_space(Precomputed(), K, np.ones(len(K)))
        qp = self.problem.on(space)
        return solvers.solve(qp, next(iter(policy.choices(qp)))[0], None, Monitor(qp))

    def nearest(self, written: Written) -> dict[str, Any]:
        problem, space, wanted = self.problem, self.training.space, alpha_span(self.box, written)
        if not self._may_have(wanted) or not self.certificate.gap <= SOLVED:
            return dict.fromkeys(written, np.nan)
        alpha = Multipliers(problem, self.certificate).nearest(wanted)
        lam = problem.lam * (2 if HALF_IN_DUAL in self.slips else 1)
        coef, found = (problem.signs * alpha).sum(axis=0) / lam, named_multipliers(self.box, alpha)
        if isinstance(space, FeatureSpace):
            found["w"] = space.combine(coef) + coef.sum() * space.origin
        if "b" in written:
            found["b"] = np.clip(written["b"].centre, *self._intercepts(coef))
        return found

    def _may_have(self, alpha: Any) -> bool:
        """Whether this α is feasible, which saves most of the solves."""
        if alpha is None:
            return True
        problem, (centre, radius) = self.problem, alpha
        off = abs((problem.signs * centre).sum() - problem.balance)
        inside = (problem.lower - radius <= centre) & (centre <= problem.upper + radius)
        return bool(inside.all() and (BALANCE in self.slips or off <= radius.sum()))

    def _intercepts(self, coef: Array) -> tuple[Any, ...]:
        """Where b may be. After a slip in the dual alone, each support vector gives another b."""
        if {HALF_IN_DUAL, LABELS} & set(self.slips):
            return -np.inf, np.inf
        if BALANCE in self.slips:
            return 0.0, 0.0
        space, (beta, w, b, values) = self.training.space, self.certificate.point
        low, high = self.certificate.box.intercept_range(beta, values)
        ends = np.minimum(low, b).mean(), np.maximum(high, b).mean()
        return tuple(space.intercept(w, end) + self.problem.offset for end in ends)
