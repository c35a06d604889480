"""The random problems on which a dual is tested, and the ways to make one smaller."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from svmforms.arrays import Array, dense
from svmforms.formulations.base import Formulation
from svmforms.kernels import Kernel
from svmforms.lagrangian.examples import random_problem, with_made_up_extras
from svmforms.statement.training import Training

FEWEST_ROWS, MOST_ROWS = 2, 14
FACTORS = (0.03, 0.1, 0.3, 0.5, 0.7, 1.5, 2.0, 3.0, 10.0)


@dataclass(frozen=True, eq=False)
class Problem:
    """A formulation and its data."""

    form: Formulation
    X: Array
    y: Array | None
    sample_weight: Array | None
    extra: Mapping[str, Array]

    def prepare(self) -> Training:
        """The data as the statements see it."""
        X = self.X @ self.X.T if self.form.kernel.precomputed else self.X
        return self.form.prepare(X, self.y, self.sample_weight, **self.extra)

    def rows(self, kept: Array) -> Problem:
        """The problem on some of its rows."""
        y, weights = (None if v is None else v[kept] for v in (self.y, self.sample_weight))
        extra = {name: values[kept] for name, values in self.extra.items()}
        return Problem(self.form, self.X[kept], y, weights, extra)

    def simpler(self, original: Formulation) -> Iterator[Problem]:
        """Problems with a row or a column fewer, no weights, or a parameter as in ``original``."""
        N, n = self.X.shape
        if self.sample_weight is not None:
            yield replace(self, sample_weight=None)
        current = parameters(self.form)
        for name, value in parameters(original).items():
            if current[name] != value:
                with suppress(ValueError):
                    yield replace(self, form=self.form.with_params(**{name: value}))
        for i in range(N if N > FEWEST_ROWS else 0):
            yield self.rows(np.delete(np.arange(N), i))
        for j in range(n if n > 1 else 0):
            yield replace(self, X=np.delete(self.X, j, axis=1))


def parameters(owner: Any) -> dict[str, float]:
    """The real parameters, by the names that ``with_params`` takes. Kernels are left alone."""
    found = {}
    for field in fields(owner):
        value = getattr(owner, field.name)
        if not field.init or isinstance(value, Kernel) or field.type in (int, "int"):
            continue
        if isinstance(value, Real) and not isinstance(value, bool):
            found[field.name] = float(value)
        elif is_dataclass(value):
            found |= {f"{field.name}__{name}": inner for name, inner in parameters(value).items()}
    return found


def problems(
    form: Formulation, count: int, seed: int, n: int | None, examples: Mapping[str, Any]
) -> Iterator[Problem]:
    """Problems of growing size. Most have weights, and parameters other than the given ones."""
    rng = np.random.default_rng(seed)
    pools = _extra_pools(form, n or 2, examples)
    for i, N in enumerate(np.linspace(FEWEST_ROWS + 1, MOST_ROWS, count).round().astype(int)):
        X, y = random_problem(rng, form.task, N, n or int(rng.integers(1, 4)))
        weights = rng.choice([0.5, 1.0, 2.0, 3.0], N) if i % 3 else None
        extra = {name: pool[rng.integers(len(pool), size=N)] for name, pool in pools.items()}
        varied = _varied(form, rng) if i % 4 else form
        yield Problem(varied, X, None if form.task == "unlabelled" else y, weights, extra)


def _varied(form: Formulation, rng: np.random.Generator) -> Formulation:
    """Other parameters, as far as the formulation's own validation allows."""
    for name, value in parameters(form).items():
        for factor in rng.permutation(FACTORS):
            # Where the given value is extreme or zero, one near 1 shows more.
            base = value if value and rng.random() < 0.5 else np.copysign(1.0, value)
            with suppress(ValueError):
                form = form.with_params(**{name: float(f"{base * factor:.3g}")})
                break
    return form


def _extra_pools(form: Formulation, n: int, examples: Mapping[str, Any]) -> dict[str, Array]:
    """For each extra array, rows to draw from: the user's examples, or else made-up ones."""
    rng, N = np.random.default_rng(0), 20
    given = {name: np.asarray(dense(values)) for name, values in examples.items()}
    for name, pool in given.items():
        if not (pool.ndim and len(pool)):
            raise TypeError(f"{name!r} is not an option of check_dual, nor an array of examples.")
    extra = {name: pool[np.arange(N) % len(pool)] for name, pool in given.items()}
    training = Problem(form, *random_problem(rng, form.task, N, n), None, extra).prepare()
    for data in with_made_up_extras(training.data):
        # If no guess suits the statement, the first real problem reports what it lacks.
        with suppress(Exception), np.errstate(all="raise"):
            form.state_primal(data, training.decision_function())
            break
    else:
        return given
    if unread := sorted(data.extra.unread):
        raise TypeError(
            f"{unread} is not an option of check_dual, nor an array that {form!r} reads."
        )
    return data.extra.arrays | given
