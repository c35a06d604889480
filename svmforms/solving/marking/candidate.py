"""Reading somebody's own w, b and multipliers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from svmforms.arrays import Array
from svmforms.certificate import Residual
from svmforms.certificate.report import DUAL
from svmforms.data import read_numbers
from svmforms.internals.of_cvxpy import kind_of
from svmforms.problems.lowerings import TUBE
from svmforms.solving.job import Job
from svmforms.statement.reader import LINEAR_CONSTRAINTS

LARGEST = 1e300  # entry of a candidate. A thin margin's α can be far beyond what data may hold.
PRIMAL_PARTS = ("w", "b")


class Candidate(NamedTuple):
    """What the user gave, in the formulation's own units, on the rows of positive weight."""

    w: Array | None
    b: Any
    multipliers: dict[str, Array]

    @classmethod
    def of(cls, parts: Mapping[str, Any]) -> Candidate:
        """The one with these ``parts``."""
        multipliers = {name: parts[name] for name in parts if name not in PRIMAL_PARTS}
        return cls(parts.get("w"), parts.get("b"), multipliers)

    @property
    def parts(self) -> dict[str, Array]:
        """All that was given, by name."""
        named = {"w": self.w, "b": self.b} | self.multipliers
        return {name: np.asarray(value) for name, value in named.items() if value is not None}


def read_candidate(
    job: Job, w: Any, b: Any, multipliers: Mapping[str, Any]
) -> tuple[Candidate, tuple[Residual, ...]]:
    """The candidate, and how far its multipliers are from zero on the rows without weight."""
    given = {name: value for name, value in multipliers.items() if value is not None}
    if w is None and not given:
        names = list(job.statement.program.constraints) or ["alpha"]
        raise ValueError(f"Pass a candidate: w and b, or multipliers from {names}, or both.")
    if job.box and job.form.task == "regression" and given and given.keys() < set(TUBE):
        raise ValueError("Pass both alpha_star and alpha, since f depends on their difference.")
    read = {name: _read_multiplier(job, name, value) for name, value in given.items()}
    given = job.statement.program.scattered({name: value for name, (value, _) in read.items()})
    strays = tuple(stray for _, stray in read.values() if stray is not None)
    return Candidate(*read_function(job, w, b), given), strays


def _untyped(value: Any, name: str) -> Any:
    """Numbers for any text, such as "2/5", "−0.4" or "(2/5, 4/5)"."""

    def number(entry: Any) -> Any:
        if not isinstance(entry, str):
            return entry
        top, slash, bottom = entry.replace("−", "-").replace(" /", "/").partition("/")
        try:
            return float(top) / float(bottom if slash else 1)
        except (ValueError, ZeroDivisionError):
            raise ValueError(
                f"{name} has the text {entry!r}. Write a number as '0.4' or '2/5'."
            ) from None

    if isinstance(value, str):
        value = value.strip("([]) ").split(",")
    if value is None or np.asarray(value).dtype.kind not in "OU":
        return value
    return np.frompyfunc(number, 1, 1)(np.asarray(value, dtype=object))


def _entries(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    """An array of this shape, or of its size if that is a vector's."""
    if len(shape) == 2 and np.shape(value) != shape:
        raise ValueError(f"{name} must have the shape {shape}, but it has {np.shape(value)}.")
    return read_numbers(np.ravel(value), name, int(np.prod(shape)), LARGEST).reshape(shape)


def read_function(job: Job, w: Any, b: Any) -> tuple[Array | None, Any]:
    """A candidate's w and b as arrays of the statement's shapes, where they are given."""
    f, kernel = job.statement.functions[0], job.training.space.kernel
    w, b = _untyped(w, "w"), _untyped(b, "b")
    if w is not None and not kernel.explicit:
        raise ValueError(f"With {kernel!r} the features are not explicit. Pass alpha, not w.")
    if w is not None and f.w.ndim == 1 and np.size(w) != f.w.size:
        raise ValueError(f"w has {np.size(w)} entries, but there are {f.w.size} features.")
    if b is not None and np.size(b) != f.b.size:
        wanted = f"have one entry for each of {f.b.size} classes" if f.b.shape else "be one number"
        raise ValueError(f"b must {wanted}, but it has {np.size(b)} entries.")
    w, b = (
        None if value is None else _entries(value, v.name(), v.shape)
        for value, v in ((w, f.w), (b, f.b))
    )
    return w, b


def no_such_multiplier(job: Job, name: str) -> ValueError:
    names = list(job.statement.program.gathered(dict.fromkeys(job.statement.program.constraints)))
    return ValueError(
        f"{job.statement.owner} has no equation or inequality named {name!r}. Pass "
        f"multipliers={{name: values}} with names from {names}."
    )


def _read_multiplier(job: Job, name: str, value: Any) -> tuple[Array, Residual | None]:
    """The multiplier's entries, and how far it is from zero on the rows without weight."""
    training, program, value = job.training, job.statement.program, _untyped(value, name)
    linear = {n: c for n, c in program.constraints.items() if kind_of(c) in LINEAR_CONSTRAINTS}
    blanks = program.gathered({n: np.broadcast_to(0.0, c.shape) for n, c in linear.items()})
    if name not in blanks and (name not in TUBE or name in program.constraints or not job.box):
        raise no_such_multiplier(job, name)
    shape = blanks[name].shape if name in blanks else (training.data.N,)
    by_point = shape[:1] == (training.data.N,) and np.shape(value)[:1] != shape[:1]
    if training.data is training.given or not by_point:
        return _entries(value, name, shape), None
    table = _entries(value, name, (training.given.N, *shape[1:]))
    largest = np.abs(table).reshape(len(table), -1).max(axis=1)
    stray = largest * (training.given.weights == 0) / (largest.max() or 1.0)
    formula = f"{'α' if name == 'alpha' else name} = 0 where the weight is 0"
    return table[training.rows], Residual(DUAL, formula, stray, "rows")
