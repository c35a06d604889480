"""Choosing among a cone program's optima as a box's polish does: α∘α* = 0, and b in the middle."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from svmforms.certificate.verdict import judge
from svmforms.solvers.conic import completion, faces

if TYPE_CHECKING:
    from svmforms.solving.cone_answer import ConeAnswer


def settled(answer: ConeAnswer) -> tuple[ConeAnswer, tuple[float, float] | None]:
    """The conventional optimum, and b's interval if that has any width."""
    answer = _netted(answer)
    return _in_the_middle(answer) if _may_slide(answer) else (answer, None)


def _as_good(found: ConeAnswer, answer: ConeAnswer) -> ConeAnswer:
    good = found.verdict.proved and found.verdict.error <= max(answer.verdict.error, faces.EXACT)
    return replace(found, sharp=answer.sharp, estimated=answer.estimated) if good else answer


def _netted(answer: ConeAnswer) -> ConeAnswer:
    """α and α* each less what they share. On a tube of no width only their difference is unique."""
    reading, z = answer.reading, answer.verdict.z
    pair = [reading.standard.rows.get(name, np.empty(0)) for name in ("alpha", "alpha_star")]
    if any(len(rows) != reading.statement.training.data.N for rows in pair):
        return answer
    rows, elimination = np.array(pair), reading.elimination
    shared = np.maximum(z[rows].min(axis=0), 0)
    if not shared.any():
        return answer
    before, after = np.full((2, len(z)), np.nan)
    before[rows], after[rows] = z[rows], z[rows] - shared
    old, new = (np.add(*elimination.from_multipliers(z)) for z in (before, after))
    z = z + elimination.slope(np.nan_to_num(new - old))
    z[rows] = after[rows]
    return _as_good(answer.problem.judged(answer.verdict.x, z), answer)


def _may_slide(answer: ConeAnswer) -> bool:
    """Whether b might not be unique, so that its interval is worth two linear programs."""
    reading, f = answer.reading, answer.values["f"]
    program, standard, data = reading.program, reading.standard, reading.statement.training.data
    A, b, owned = program.A, standard.span("b")[0], reading.owners[1] >= 0
    in_a_cone = (A.indices[A.indptr[program.cones.linear] :] < f.size).any()
    fixed, curved = b in A.indices[A.indptr[program.fixing]], program.P.diagonal() > 0
    squared = curved[b] or answer.xi[owned & curved].any()
    if f.ndim == 2 or program.smooth or in_a_cone or fixed or squared:
        return False
    # A free point on the margin pins it. If the margin's level can move, it takes one on each side.
    zone, tolerance, at_bound, _ = answer.places
    free = (np.abs(np.maximum(zone.up, zone.down)) <= tolerance) & ~at_bound
    sides = np.sign(data.y - f if data.task == "regression" else data.y)[free]
    shared = len(reading.elimination.shared) > standard.unknowns or standard.values > f.size
    return len(set(sides)) < (2 if shared else 1)


def _in_the_middle(answer: ConeAnswer) -> tuple[ConeAnswer, tuple[float, float] | None]:
    problem, b, link = answer.problem, answer.functions[0].b, answer.problem.tie.links[0]
    run = answer.run or problem.run_at(answer.scaling, answer.verdict.x, answer.verdict.z)
    (scaling, program, verdict), level = run, link.w.stop
    ends = completion.extremes(program, verdict, np.arange(level), level)
    low, high = (
        limit if end is None else b + float((end - verdict.x)[level] * scaling.columns[level])
        for end, limit in zip(ends, (-np.inf, np.inf), strict=True)
    )
    if high - low <= np.min(answer.places.tolerance):
        return answer, None
    finite = [end for end in ends if end is not None] or [verdict.x]
    middle = judge(program, np.mean(finite, axis=0), verdict.z)
    middle = middle if faces.exact(middle) else faces.polish(program, middle, 2)
    return _as_good(problem.from_run(run._replace(verdict=middle), True), answer), (low, high)
