"""The derivative of a cone program's optimum, from the polish's system on its active face."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from svmforms.arrays import EPS, Array, Matrix, dense
from svmforms.problems.cone_program import ConeProgram
from svmforms.sensitivity.motion import AGREE, Motion, Moved, Reshaped, rate
from svmforms.solvers.conic import completion, faces
from svmforms.solving import search
from svmforms.solving.answer import Answer, Trained
from svmforms.solving.cone_answer import ConeAnswer
from svmforms.solving.job import Job
from svmforms.statement.admission import admitted
from svmforms.statement.function import LinkedFunction
from svmforms.statement.reading import Reading
from svmforms.statement.standard_form import StandardForm
from svmforms.statement.training import Training

NEAR = 1e-3  # of h: a row that leaves its cone within so short a step marks a breakpoint
SEVERAL = "Several functions are optimal, so f has no derivative."
ROUGH = "The polish could not tell which constraints are active, so f's derivative is not known."


def as_cone(job: Job, answer: Answer) -> ConeAnswer:
    """The job's optimum as an answer to its cone program."""
    found = (
        answer if isinstance(answer, ConeAnswer) else search.optimum(job, job.cone(smooth=False))
    )
    assert isinstance(found, ConeAnswer)
    return found


def restated(reading: Reading, form: Any, training: Training) -> Reading:
    """Another formulation, or other data, read in the same way and with w of the same length."""
    functions, standard = reading.statement.functions, reading.standard
    sizes = {f.name: f.w.shape[0] for f in functions if not f.training.space.kernel.explicit}
    statement = admitted(form, training, sizes=sizes)
    if [f.w.shape for f in statement.functions] != [f.w.shape for f in functions]:
        raise Reshaped
    own = StandardForm(
        statement.program, statement.functions, standard.smooth, reading.pins, standard.anchor
    )
    return Reading(statement, own, reading.pins, reading.anchor)


def conditions(program: ConeProgram, xi: Array, z: Array) -> tuple[Array, Array, float]:
    """The Lagrangian's gradient in ξ, the slack s, and the Lagrangian itself."""
    program = program.tangent(xi)
    s, bent = program.b - program.A @ xi, program.P @ xi
    value = xi @ (bent / 2 + program.q) + program.offset - z @ s
    return bent + program.q + z @ program.A, s, float(value)


class Step(NamedTuple):
    """dξ and the optimal value's rate, with what ``Motion`` says of them."""

    xi: Array
    objective: float
    valid: bool
    unique: bool


def motion(
    answer: ConeAnswer, cases: Sequence[tuple[Any, Training]], h: float, generic: bool
) -> Motion:
    """The motion towards ``cases``, which are the formulation and its data at θ ± h.

    If θ is ``generic``, it is known to be no breakpoint, so every tight constraint stays so.
    """
    answer, (low, high) = answer.settled, answer.interval
    problem, program, verdict = answer.problem, answer.reading.program, answer.verdict
    ends = [restated(answer.reading, *case) for case in cases]
    if any((e.program.cones, e.program.A.shape) != (program.cones, program.A.shape) for e in ends):
        raise Reshaped
    features, corners = _features_rates(answer, ends, h), [verdict.x]
    if wide := bool(np.any(low < high)):  # b is its interval's middle, and moves as the ends do
        run, b = problem.run_at(answer.scaling, verdict.x, verdict.z), problem.tie.links[0].w.stop
        found = completion.extremes(run.program, run.verdict, np.arange(b), b)
        corners = [x * answer.scaling.columns for x in found if x is not None] or corners
    steps = [
        _step(answer, x, ends, features, h, generic and not wide, generic or wide) for x in corners
    ]
    dxi, objective, valid, unique = zip(*steps, strict=True)
    moved = _moved(answer, ends, features, np.mean(dxi, axis=0), h)
    value = answer.reading.standard.sign * objective[0]
    if not answer.polished:
        return Motion(value, moved, True, ROUGH)
    return Motion(value, moved, all(valid), None if all(unique) else SEVERAL)


Factors = tuple[Array, Array]  # A and B, for the change ABᵀ of a function's features


def _features_rates(answer: ConeAnswer, ends: list[Reading], h: float) -> list[Factors]:
    """How each function's features Φ change with θ.

    A kernel fixes them only up to a rotation, so any dΦ will do that changes KC as the kernel does,
    where w = ΦᵀC. The one used has the rank of C.
    """
    functions, found = answer.statement.functions, []
    for k, f in enumerate(functions):
        others = [end.statement.functions[k].training for end in ends]
        if all(other.space is f.training.space for other in others):
            found.append((np.zeros((f.variable.shape[0], 0)), np.zeros((f.w.shape[0], 0))))
        elif f.training.space.kernel.explicit:
            change = rate([other.matrix(centred=False) for other in others], h)
            found.append((change, sparse.eye_array(f.w.shape[0])))
        else:
            alike = [
                t
                for g, t in zip(functions, answer.functions, strict=True)
                if g.training is f.training
            ]
            C, W = (np.column_stack([getattr(t, name) for t in alike]) for name in ("coef", "w"))
            change = rate([_kernel_times(other, C) for other in others], h)
            inverse = linalg.pinvh(W.T @ W, rtol=1e-12)
            A = change - _kernel_times(f.training, C) @ inverse @ (C.T @ change) / 2
            found.append((A, W @ inverse))
    return found


def _kernel_times(training: Training, C: Array) -> Array:
    if training.space.explicit:
        features = training.matrix(centred=False)
        return features @ (features.T @ C)
    return np.apply_along_axis(training.space.values, 0, C)


def _step(
    answer: ConeAnswer, x: Array, ends: list[Reading], features: list[Factors], h: float,
    generic: bool, tight: bool,
) -> Step:  # fmt: skip
    """The step from the optimum x. With ``tight``, rows that are active at no price stay so."""
    problem, z, scaling = answer.problem, answer.verdict.z, answer.scaling
    program, standard, tie = answer.reading.program, answer.reading.standard, problem.tie
    xi = tie @ x
    slope, room, value = zip(*(conditions(end.program, xi, z) for end in ends), strict=True)
    gradient, carried, turned = np.mean(slope, axis=0), np.zeros(len(xi)), np.zeros(len(xi))
    for f, (A, B) in zip(answer.statement.functions, features, strict=True):
        values, w = (standard.span(v.name()).reshape(v.shape, order="F") for v in (f.variable, f.w))
        carried[values], turned[w] = A @ (B.T @ xi[w]), B @ (A.T @ gradient[values])
    curvature = np.zeros(len(xi))
    for term in program.smooth:
        curvature[term.places] += term.derivatives(xi[term.places])[2]
    P = (program.P + sparse.diags_array(curvature)).tocsr()
    q, b = rate(slope, h) + P @ carried + turned, rate(room, h) - program.A @ carried
    changes = scaling.apply(tie.multiplied_out(replace(program, P=P, q=q, b=b, smooth=())))

    s = (program.b - program.A @ xi) * scaling.rows
    at = replace(answer.verdict, s=s, z=scaling.scaled(x, z)[1])
    cones, linear = program.cones, slice(program.cones.linear)
    active = np.arange(cones.linear) < cones.zero
    active |= s[linear] < np.maximum(at.z[linear], 1e-11 * tight) * (tight | (at.z[linear] > 1e-11))
    found = faces.rates(changes, at, active)

    def stays(v: Array, dv: Array, dual: bool) -> bool:
        allowed = cones.distance(v, dual) + 1e3 * EPS * (1 + np.abs(v))
        allowed += NEAR * h * (AGREE * np.abs(dv).max(initial=0) + 1e3 * EPS / h)
        return all((cones.distance(v + k * NEAR * h * dv, dual) <= allowed).all() for k in (1, -1))

    noise = 1e3 * EPS * max(np.abs(at.z).max(initial=1), np.abs(x / scaling.columns).max()) / h
    valid = found.off <= AGREE * found.size + noise
    valid &= generic or (
        stays(s, changes.b - changes.A @ found.x, False) and stays(at.z, found.z, True)
    )
    dxi, other = (tie @ (dx * scaling.columns) + carried for dx in (found.x, found.other))
    own, unit = slice(tie.values), answer.sizes["f"]
    unique = np.abs(dxi - other)[own].max() <= 1e-3 * (found.size + noise) * unit
    return Step(dxi, float(rate(value, h) + gradient @ carried), bool(valid), bool(unique))


def _moved(
    answer: ConeAnswer, ends: list[Reading], features: list[Factors], dxi: Array, h: float
) -> tuple[Moved, Moved]:
    rates, functions = answer.reading.standard.variables(dxi), answer.statement.functions
    coefs = [
        _coefficients_rate(f, trained, rates[f.w.name()], factors)
        for f, trained, factors in zip(functions, answer.functions, features, strict=True)
    ]

    def at(step: float, end: Reading) -> Moved:
        values, found = {name: v + step * rates[name] for name, v in answer.values.items()}, []
        for f, trained, dcoef in zip(end.statement.functions, answer.functions, coefs, strict=True):
            w, space, coef = values[f.w.name()], f.training.space, trained.coef + step * dcoef
            vector = w if space.kernel.explicit else _vector(f.training, coef)
            sums = np.apply_along_axis(space.values, 0, vector)
            level = (values[f.variable.name()] - sums).mean(axis=0)
            found.append(Trained(space.predictor(vector, level), w, values[f.b.name()], coef))
        return Moved(found, values)

    return at(-h, ends[0]), at(h, ends[1])


def _vector(training: Training, coef: Array) -> Array:
    """Σ coefᵢφ(xᵢ) as its space holds it."""
    return training.matrix(centred=False).T @ coef if training.space.explicit else coef


def _coefficients_rate(f: LinkedFunction, trained: Trained, dw: Array, change: Factors) -> Matrix:
    """dc, from w = Φᵀc."""
    if f.training.space.kernel.explicit:
        return 0.0
    aim = dw - change[1] @ (change[0].T @ trained.coef)
    return linalg.lstsq(dense(f.training.matrix(centred=False)).T, aim, lapack_driver="gelsy")[0]
