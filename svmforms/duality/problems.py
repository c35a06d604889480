"""The random problems on which a dual is tested, and the ways to make one smaller."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from svmforms.arrays import Array, dense
from svmforms.data import Extras
from svmforms.formulations.base import Formulation
from svmforms.kernels import Kernel, Linear
from svmforms.lagrangian import stand_ins
from svmforms.lagrangian.examples import GUESSES, MadeUp, random_problem
from svmforms.statement.training import Training

FEWEST_ROWS, MOST_ROWS = 2, 14
FACTORS = (0.03, 0.1, 0.3, 0.5, 0.7, 1.5, 2.0, 3.0, 10.0)


@dataclass(frozen=True, eq=False)
class Problem:
    """A formulation and its data. ``kinds`` says how each extra array is read, as in ``MadeUp``."""

    form: Formulation
    X: Array
    y: Array | None
    sample_weight: Array | None
    extra: Mapping[str, Array]
    kinds: Mapping[str, str] = field(kw_only=True, repr=False)

    def prepare(self) -> Training:
        """The data as the statements see it."""
        X = self.X @ self.X.T if self.form.kernel.precomputed else self.X
        return self.form.prepare(X, self.y, self.sample_weight, **self.extra)

    def rows(self, kept: Array) -> Problem:
        """The problem on some of its rows."""
        y, weights = (None if v is None else v[kept] for v in (self.y, self.sample_weight))
        cut = Extras(self.extra, len(self.X)).subset(kept)

        def part(name: str, kind: str) -> Array:
            if kind.startswith("along "):
                return cut.pairs(kind.removeprefix("along "), name)[-1]
            if kind == "pairs":
                return np.column_stack(cut.pairs(name))
            return {"rows": cut.__getitem__, "graph": cut.graph, "whole": cut.whole}[kind](name)

        extra = {name: part(name, kind) for name, kind in self.kinds.items()}
        return replace(self, X=self.X[kept], y=y, sample_weight=weights, extra=extra)

    def without_column(self, j: int) -> Problem:
        """The problem without a feature, which further points lose too."""
        extra = {
            name: np.delete(values, j, axis=-1)
            for name, values in self.extra.items()
            if self.kinds[name] == "whole" and values.shape[-1] == self.X.shape[1]
        }
        return replace(self, X=np.delete(self.X, j, axis=1), extra={**self.extra, **extra})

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
            smaller = self.rows(np.delete(np.arange(N), i))
            if all(len(values) for values in smaller.extra.values()):  # a pair is left
                yield smaller
        for j in range(n if n > 1 else 0):
            yield self.without_column(j)


def parameters(owner: Any) -> dict[str, float]:
    """The real parameters, by the names that ``with_params`` takes. Kernels are left alone."""
    found = {}
    for each in fields(owner):
        value = getattr(owner, each.name)
        if not each.init or isinstance(value, Kernel) or each.type in (int, "int"):
            continue
        if isinstance(value, Real) and not isinstance(value, bool):
            found[each.name] = float(value)
        elif is_dataclass(value):
            found |= {f"{each.name}__{name}": inner for name, inner in parameters(value).items()}
    return found


def problems(
    form: Formulation, count: int, seed: int, n: int | None, examples: Mapping[str, Any]
) -> Iterator[Problem]:
    """Problems of growing size. Most have weights, and parameters other than the given ones."""
    rng = np.random.default_rng(seed)
    examples = {name: np.asarray(dense(values)) for name, values in examples.items()}
    for name, pool in examples.items():
        if not (pool.ndim and len(pool)):
            raise TypeError(f"{name!r} is not an option of check_dual, nor an array of examples.")
    guess, kinds, width = _guess(form, n, examples)
    if any(kinds[name] == "whole" and pool.shape[-1] == width for name, pool in examples.items()):
        n = width  # further points have the columns of X
    for i, N in enumerate(np.linspace(FEWEST_ROWS + 1, MOST_ROWS, count).round().astype(int)):
        X, y = random_problem(rng, form, N, n or int(rng.integers(1, 4)))
        weights = rng.choice([0.5, 1.0, 2.0, 3.0], N) if i % 3 else None
        extra = MadeUp(X, guess, rng, examples)
        for name, kind in kinds.items():
            extra.make(name, kind)
        varied = _varied(form, rng) if i % 4 else form
        labels = None if form.task == "unlabelled" else y
        yield Problem(varied, X, labels, weights, extra.arrays, kinds=kinds)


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


def _guess(
    form: Formulation, n: int | None, examples: Mapping[str, Array]
) -> tuple[Sequence[int], dict[str, str], int]:
    """A guess at the extra arrays, how the primal asks for each, and an n with which it runs."""
    rng = np.random.default_rng(0)
    widths = [n] if n else [2, *(pool.shape[-1] for pool in examples.values())]
    for guess, width in product(GUESSES, widths):
        X, y = random_problem(rng, form, 20, width)
        data = replace(form.read(X, y, None, {}), extra=(extra := MadeUp(X, guess, rng, examples)))
        with suppress(Exception), np.errstate(all="raise"):
            form.state_primal(data, stand_ins.function(data, Linear()))
            break
    else:  # the first real problem reports what the statement lacks
        return GUESSES[0], dict.fromkeys(examples, "rows"), 0
    if unread := sorted(examples.keys() - extra.kinds.keys()):
        raise TypeError(
            f"{unread} is not an option of check_dual, nor an array that {form!r} reads."
        )
    return guess, extra.kinds, width
