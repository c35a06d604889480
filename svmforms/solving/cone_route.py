"""The route for any other statement: its losses on a band, or its cone program as a whole."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmforms.arrays import EPS, Array
from svmforms.certificate.verdict import HEADROOM, ROUNDING, judge
from svmforms.problems.cone_program import ConeProgram
from svmforms.problems.scaling import Scaling
from svmforms.problems.tie import Tie
from svmforms.route import Route
from svmforms.solvers.conic import completion, faces
from svmforms.solvers.monitor import Monitor
from svmforms.solvers.saddle.band import Band, Found
from svmforms.solving.answer import Attempt, Named, Run
from svmforms.solving.cone_answer import ConeAnswer
from svmforms.solving.options import Options
from svmforms.statement.reading import Reading


@dataclass(frozen=True, eq=False)
class ConeProblem:
    """A statement with all its features, in standard form.

    Without ``centred``, the features keep their offsets.
    """

    reading: Reading
    centred: bool = True

    @cached_property
    def tie(self) -> Tie:
        """ξ = Tx."""
        return self.reading.tie(self.centred)

    @cached_property
    def program(self) -> ConeProgram:
        """The cone program in x, as a general solver takes it."""
        return self.tie.multiplied_out(self.reading.program)

    @cached_property
    def _sizes(self) -> Scaling:
        """The sizes to expect of ξ and of the rows."""
        program, tied = self.reading.program, np.zeros(len(self.reading.program.q))
        for f in self.reading.statement.functions:
            assert f.space is not None
            tied[self.reading.standard.span(f.w.name())] = np.tile(f.space.scale**2, f.b.size)
            tied[self.reading.standard.span(f.b.name())] = 1
        return Scaling.expected(program, tied)

    def judged(self, x: Array, z: Array, polished: bool = True) -> ConeAnswer:
        """The answer (x, z), from the matrices as they were read."""
        tie, program, sizes = self.tie, self.reading.program, self._sizes
        sizes = replace(sizes, columns=sizes.columns[tie.values :])
        program = program.tangent(tie @ x) if program.smooth else program
        return ConeAnswer(
            self, sizes, judge(tie.applied_to(program), x, z, sizes.columns), polished
        )

    def from_run(self, run: Run, polished: bool = False) -> ConeAnswer:
        """A general solver's answer."""
        return ConeAnswer(self, run.scaling, run.verdict.unscaled(run.scaling), polished, run)

    def run_at(self, scaling: Scaling, x: Array, z: Array) -> Run:
        """(x, z) judged in these units."""
        program = scaling.apply(self.program)
        return Run(scaling, program, judge(program, *scaling.scaled(x, z)))

    def attempts(self, options: Options, monitor: Monitor, reason: str) -> Iterator[Attempt]:
        """The interior-point method's answers, with the ``reason`` for choosing it."""
        elimination, sizes = self.reading.elimination, self._sizes
        saddle, reason = elimination.saddle, "named" if options.solver else reason
        reason += "; it takes no warm start" if options.warm_start is not None else ""
        monitor.route = Route("both", "interior", reason, polish="active set")

        def watch(x: Array, gap: float) -> None:
            monitor.best = lambda: self._better_than_zero(self._at(x))
            monitor.iterations, monitor.gap = monitor.iterations + 1, gap
            monitor.check("interior point")

        band = Band(saddle, self.tie, sizes.columns[elimination.shared], sizes.cost, watch)
        for found in band.answers():
            route = replace(monitor.route, iterations=monitor.iterations)
            yield Attempt(self._from_saddle(found), route)

    def at_stop(self, latest: ConeAnswer | None, monitor: Monitor) -> ConeAnswer:
        """The better of the ``latest`` answer and w = 0."""
        if latest is not None and not latest.verdict.proved:
            shared, values = self.reading.elimination.shared, self.tie.values
            latest = self._at(latest.verdict.x[shared[values:] - values])
        return self._better_than_zero(latest)

    def _better_than_zero(self, latest: ConeAnswer | None) -> ConeAnswer:
        zero = self._at(np.zeros(len(self.reading.elimination.shared) - self.tie.values))
        return min(filter(None, [latest, zero]), key=lambda each: each.verdict.upper)

    def _at(self, x: Array) -> ConeAnswer:
        """What x proves with multipliers of zero, since an iterate's own are not yet feasible."""
        elimination, saddle = self.reading.elimination, self.reading.elimination.saddle
        beta = np.nan_to_num(saddle.response(saddle.R @ (self.tie @ x) - saddle.t), False, 0, 0, 0)
        x = self._variables(Found(x, beta, *np.zeros((2, len(saddle.limits.z0)))))
        answer = self.judged(x, elimination.multipliers(np.clip(0, saddle.lo, saddle.hi)), False)
        verdict = answer.verdict
        upper = verdict.upper if verdict.primal.max(initial=0) <= ROUNDING else np.inf
        lower = verdict.lower - HEADROOM * verdict.leftover if verdict.proved else -np.inf
        return replace(answer, verdict=replace(verdict, upper=upper, lower=lower, leftover=0.0))

    def _variables(self, found: Found) -> Array:
        noise, own = 16 * EPS * self._sizes.columns[0], slice(self.tie.links[-1].own.stop)
        xi = self.reading.elimination.variables(self.tie @ found.x, found.beta, found.s, noise)
        x = xi[self.tie.values :]
        x[own] = found.x[own]
        return x

    def _from_saddle(self, found: Found) -> ConeAnswer:
        elimination = self.reading.elimination
        found = found._replace(beta=elimination.netted(found.beta))
        z = elimination.multipliers(found.beta)
        z[elimination.saddle.limits.rows] = found.z
        return self.judged(self._variables(found), z)

    def candidate(
        self, variables: Named, multipliers: Named, around: ConeAnswer | None = None
    ) -> ConeAnswer:
        """The rest is found by small programs of its own."""
        reading, standard = self.reading, self.reading.standard
        if around is None:
            scaling, x, z = Scaling.of(self.program), 0 * self.program.q, 0 * self.program.b
        else:
            scaling, x, z = around.scaling, around.verdict.x, around.verdict.z
        _, program, known = self.run_at(scaling, x, z)
        xi, z = self.tie @ x + reading.start, z.copy()
        held, priced = np.zeros(len(xi), dtype=bool), np.zeros(len(z), dtype=bool)
        for name in standard.names & variables.keys():
            xi[standard.span(name)] = np.ravel(variables[name], order="F")
            held[standard.span(name)] = True
        x, held = (xi - reading.start)[standard.values :], held[standard.values :]
        kept = held & held.all()  # among an atom's own variables, a held slack might be infeasible
        for link in self.tie.links:
            if link.back is not None:
                b = link.w.stop
                x[b] = x[b] - link.back @ x[link.w] if held[b] else known.x[b] * scaling.columns[b]
            kept[link.w], kept[link.w.stop] = True, held[link.w.stop]
        for name, rows in standard.rows.items():
            if name in multipliers and len(rows) and rows[0] < program.cones.linear:
                z[rows], priced[rows] = np.ravel(multipliers[name], order="F"), True
        x, z = scaling.scaled(x, z)
        x = completion.with_variables(program, x, kept) if held.any() else x
        # Multipliers are completed around the optimum if it is known, lest a wrong w skew them.
        if priced.any() or not z.any():
            z = completion.with_multipliers(program, known.x if known.z.any() else x, z, priced)
        return self.from_run(Run(scaling, program, judge(program, x, z)))

    def polished(
        self, rough: ConeAnswer, effort: int, monitor: Monitor
    ) -> tuple[ConeAnswer, str | None]:
        """The best of up to ``effort`` guesses at the active rows."""
        assert rough.run is not None
        _, program, verdict = rough.run
        # Far from the optimum one round is worth a try, since an optimum of zero looks like that.
        rounds = effort if verdict.imbalance < 1e-2 else 1
        found = faces.polish(program, verdict, rounds)
        if found is not verdict:
            return self.from_run(rough.run._replace(verdict=found), True), "active set"
        trimmed = self.from_run(rough.run._replace(verdict=faces.trimmed(program, verdict)))
        good = program.polyhedral or trimmed.error <= max(rough.error, 1e-9)
        return trimmed if good else rough, None
