"""The fractions that floating-point input stands for, and kernels evaluated on them."""

from __future__ import annotations

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from svmforms.arrays import EPS, Array, Matrix, dense
from svmforms.kernels import Function, Kernel, Linear, Polynomial, Spline
from svmforms.kernels.base import Product, Scaled, Sum

DIGITS = 10  # a decimal with more is taken for a measurement, or a rounded irrational
COINCIDENCE = 1e-5  # the chance that an arbitrary float passes for a fraction


class NotRationalError(ValueError):
    """The problem has no answer in fractions, or none that can be found. The message says why."""


def fraction(value: float, name: str, scale: float = 0.0) -> Any:
    """The short decimal or simple fraction that ``value`` stands for: 0.1 is 1/10, and 1/3 is 1/3.

    ``scale`` is the size of the numbers that it was computed from. An infinite bound stays a float.
    """
    value = float(value)
    if math.isinf(value):
        return value
    if value.is_integer() and abs(value) < 2**53:
        return Fraction(value)
    if abs(value) <= 2 * EPS * scale:
        return Fraction(0)
    for size in (abs(value), max(abs(value), scale)):
        rounding = 2 * EPS * size
        decimal = round(Fraction(value), DIGITS - 1 - math.floor(math.log10(size)))
        largest = math.ceil(math.sqrt(COINCIDENCE / max(rounding, 1e-300)))
        for candidate in (decimal, Fraction(value).limit_denominator(largest)):
            if abs(candidate - Fraction(value)) <= rounding:
                return candidate
    raise NotRationalError(
        f"{value!r} in {name} is neither a short decimal nor a simple fraction. Round such "
        f"numbers first, as np.round(np.asarray(X, dtype=float), 2) does, and solve again."
    )


def fractions(values: Any, name: str, scale: float = 0.0) -> Array:
    """``fraction`` of each entry, as an array of objects.

    An entry may carry the rounding error of the largest, as those of ``np.linspace`` do.
    """
    values = dense(values)
    scale = 2 * max(scale, np.abs(values[np.isfinite(values)]).max(initial=0))
    return np.vectorize(lambda v: fraction(v, name, scale), otypes=[object])(values)


def positive_part(values: Array) -> Array:
    """max(values, 0), still in fractions."""
    return values * (values > 0)


def exact_features(kernel: Kernel, X: Matrix) -> Array:
    """φ(x) for each row, for an explicit kernel."""
    return fractions(kernel.features(X), "X" if kernel == Linear() else "the features")


def exact_gram(kernel: Kernel, A: Matrix, B: Matrix) -> Array:
    """K between the rows of A and B, for a fitted kernel."""
    match kernel:
        case Sum(first, second):
            return exact_gram(first, A, B) + exact_gram(second, A, B)
        case Product(first, second):
            return exact_gram(first, A, B) * exact_gram(second, A, B)
        case Scaled(inner, factor):
            return fraction(factor, "the kernel's factor") * exact_gram(inner, A, B)
        case Polynomial(degree, gamma, coef0):
            products = fraction(gamma, "gamma") * exact_gram(Linear(), A, B)
            return (products + fraction(coef0, "coef0")) ** degree
        case Spline(origin):
            start = fractions(np.asarray(origin), "the spline's origin")
            u, v = (fractions(A, "X") - start)[:, None], fractions(B, "X") - start
            t = positive_part(np.minimum(u, v))
            return (1 + u * v * (1 + t) + t * t * (t / 3 - (u + v) / 2)).prod(axis=2)
    if kernel.explicit:
        return exact_features(kernel, A) @ exact_features(kernel, B).T
    if isinstance(kernel, Function) or kernel.precomputed:
        return fractions(kernel.matrix(A, B), "the kernel's values")
    raise NotRationalError(
        f"The values of {kernel!r} are irrational, so the answer is too. Fractions need a linear, "
        f"polynomial or spline kernel, or one of your own with rational values."
    )


def monomials(kernel: Polynomial, X: Matrix, coef: Array) -> dict[tuple[int, ...], Fraction]:
    """Σ coefᵢ K(xᵢ, x) multiplied out: each monomial's coefficient, by its exponents."""
    n, constant = X.shape[1], fraction(kernel.coef0, "coef0")
    base = np.c_[np.full(len(coef), constant), fraction(kernel.gamma, "gamma") * fractions(X, "X")]
    terms = {}
    for factors in combinations_with_replacement(range(n + 1), kernel.degree):
        powers = Counter(factors)
        ways = math.factorial(kernel.degree) // math.prod(map(math.factorial, powers.values()))
        terms[tuple(powers[j + 1] for j in range(n))] = ways * (
            coef @ base[:, factors].prod(axis=1)
        )
    return terms
