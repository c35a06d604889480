"""The slides' notation: sums over i and j in the place of vectors and matrices."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from svmforms.lagrangian import glossary
from svmforms.lagrangian.affine import Affine, Applied, Block, Chain, Unknown
from svmforms.lagrangian.notation import (
    ATOM,
    ELEMENTWISE,
    ONES,
    PRODUCT,
    Math,
    beside,
    call,
    fill,
    over,
    picked,
)
from svmforms.lagrangian.operators import Multiply, Operator, Rearrange, Scale, Spread, Total
from svmforms.lagrangian.printing import Combination, Writer, combinations, features_combined
from svmforms.lagrangian.symbols import ONE, Points, Product, Shape, Symbol

_FOR_POINTS, _FOR_OTHERS = "ijh", "kpmrtlvuaeo"
_SUBSCRIPTS = dict(zip(_FOR_POINTS + _FOR_OTHERS, "ᵢⱼₕₖₚₘᵣₜₗᵥᵤₐₑₒ", strict=True))
_FREE = "; where there is no sum over it, the line holds for each of its values"
_I_AND_J = Math("i, j", r"i,\, j").means("each an index with ", glossary.N, f" values{_FREE}")
_ELEMENTWISE = {"abs", "exp", "log", "logistic", "entr", "square", "power", "even_power", "sign"}
_ELEMENTWISE |= {"maximum", "minimum", "huber", "product", "quotient"}


@dataclass(frozen=True)
class Sums(Writer):
    """Writes the entry ``at`` some indices, one for each axis that is longer than 1.

    With no indices it writes the whole, in which each sum is a Σ. Vectors in feature space, such as
    w, stay whole, and so does whatever has no formula for one entry. An axis of length ``N`` gets
    i or j, and no index is a letter that is ``used``, for a name or by a sum around it.
    """

    at: str = ""
    used: str = ""

    def line(self, *sides: Affine) -> Writer:
        shape = np.broadcast_shapes(*(side.shape for side in sides))
        heads = [term.chain[0] for side in sides for term in side.terms if term.chain]
        of_features = len(shape) == 1 and any(map(features_combined, heads))
        return self if of_features or not all(map(_has_entries, sides)) else self._over(shape)

    def times(self, a: Affine, b: Affine) -> Math:
        if not self.at:
            return super().times(a, b)
        return beside(self.show(a).at(PRODUCT), self.show(b).at(PRODUCT))

    def _over(self, shape: Shape) -> Sums:
        """The writer at new indices for this shape."""
        used = self.used
        for size in (size for size in shape if size > 1):
            choices = _FOR_POINTS * (size == self.N) + _FOR_OTHERS + _FOR_POINTS
            used += next(letter for letter in choices if letter not in used)
        return replace(self, at=used[len(self.used) :], used=used)

    def _index(self, letter: str) -> Math:
        index = Math(_SUBSCRIPTS[letter], letter)
        if letter in "ij":
            return index.using(_I_AND_J)
        return index.using(Math(letter, letter).means(f"an index of entries{_FREE}"))

    def _entry(self, array: Math, letters: str) -> Math:
        if not letters:
            return array
        plain = array.level == ATOM and ("_" not in array.tex or array.tex[-1] in ")]")
        array, indices = array if plain else array.bracketed, map(self._index, letters)
        return fill("##", "#_{#}", array, reduce(lambda a, b: fill("##", "##", a, b), indices))

    def _sum(self, letters: str, body: Math) -> Math:
        for index in map(self._index, reversed(letters)):
            body = fill("Σ# #", r"\sum_{#} #", index, body.at(ELEMENTWISE), level=ELEMENTWISE)
        return body

    def _features(self, points: Points, letter: str) -> Math:
        """xᵢ or φ(xᵢ)."""
        point = self._entry(points.point, letter)
        return call(points.phi, point) if points.phi else point

    def _constant(self, product: Product) -> Math:
        if not self.at:
            return product.math
        powers = [
            (Symbol(self._array(s, self.at), 0.0) if np.ndim(s.value) else s, p)
            for s, p in sorted(product.powers, key=lambda item: np.ndim(item[0].value))
        ]
        return Product(product.number, tuple(powers)).math

    def _array(self, array: Symbol, letters: str) -> Math:
        if array.transpose_of:
            return self._entry(array.transpose_of.math, letters[::-1])
        return self._entry(array.math, letters)

    def _block(self, block: Block) -> Math:
        whole = super()._block(block)
        return self._entry(whole, self.at) if isinstance(block, Unknown) else whole

    def _mapped(self, head: Chain, x: Affine) -> Math:
        outer = head[0]
        if isinstance(outer, Total) and self._is_summed(head, x):
            each = self._over(x.shape)
            return self._sum(each.at, each._mapped(head[1:], x) if head[1:] else each.show(x))
        if not self.at:
            return super()._mapped(head, x)
        if isinstance(outer, Scale):
            return self._scaled(outer.factor, x)
        if isinstance(outer, Multiply):
            return self._multiplied(outer, x)
        if isinstance(outer, Rearrange):
            return replace(self, at=self.at[::-1]).show(x)
        return replace(self, at="").show(x)

    def _is_summed(self, head: Chain, x: Affine) -> bool:
        """Whether a total is written with Σ. That of w's squares or sizes is a norm."""
        block = x.sole
        if self._counts_points(head, x):
            return False
        if math.prod(x.shape) == 1 or not (_has_entries(x) and all(map(_is_entrywise, head[1:]))):
            return False
        if head[1:] or not isinstance(block, Applied):
            return True
        if any(map(combinations, block.arguments)):
            return False
        return block.function not in ("square", "abs") or x.shape[0] == self.N

    def _scaled(self, factor: Product, x: Affine) -> Math:
        entry = self.show(x)
        if all(power < 0 for _, power in factor.powers):
            return over(entry, self._constant(factor**-1))
        if x == Affine.constant(ONE, x.shape):
            return self._constant(factor)
        factors = [self._constant(factor).at(PRODUCT), entry.at(PRODUCT)]
        label_last = isinstance(x.sole, Unknown) and factor.math.text == "y"  # αᵢyᵢ, as on slides
        return beside(*(factors[::-1] if label_last else factors))

    def _multiplied(self, operator: Multiply, x: Affine) -> Math:
        A, order = operator.matrix, 1 if operator.left else -1
        rows, columns = A.value.shape[::order]
        if A.points and operator.left and len(x.shape) == len(operator.target) == 1:
            return beside(replace(self, at="").show(x).T, self._features(A.points, self.at))
        # On the right it is the same, with the order of all indices reversed.
        at, summed = self.at[::order], self._over((columns,))
        own, rest = at[: rows > 1], at[rows > 1 :]
        entry = replace(summed, at=(summed.at + rest)[::order]).show(x)
        if A.math not in (ONES, ONES.T):
            entry = beside(self._array(A, (own + summed.at)[::order]), entry.at(PRODUCT))
        return self._sum(summed.at, entry)

    def _combination(self, A: Symbol, c: Affine, key: Math | None) -> Math:
        if not (A.points and c.shape[0] > 1 and _has_entries(c)):
            return super()._combination(A, c, key)
        each = self._over(c.shape)
        features = self._features(A.points, each.at)
        features = picked(features, key) if key else features
        return self._sum(each.at, beside(each.show(c).at(PRODUCT), features))

    def _gram(self, first: Combination, second: Combination) -> Math:
        (A, c), (B, d) = first, second
        if not (A.points and B.points and all(x.shape[0] > 1 and _has_entries(x) for x in (c, d))):
            return super()._gram(first, second)
        each = self._over((c.shape[0], *d.shape))
        i, j, k = each.at[0], each.at[1], each.at[2:]
        at_i, at_j = replace(each, at=i + k)._factors(c), replace(each, at=j + k)._factors(d)
        factors = [factor for pair in zip(at_i, at_j, strict=True) for factor in pair if factor]
        left, right = self._entry(A.points.point, i), self._entry(B.points.point, j)
        K = call(A.points.kernel, left, right) if A.points.kernel else beside(left.T, right)
        return self._sum(each.at, reduce(beside, [*factors, K]))

    def _factors(self, c: Affine) -> tuple[Math, Math | None]:
        """αᵢ and yᵢ of y∘α."""
        if not isinstance(scale := c.outermost, Scale):
            return self.show(c).at(PRODUCT), None
        return self.show(c.inside()).at(PRODUCT), self._constant(scale.factor).at(PRODUCT)


def _is_entrywise(operator: Operator) -> bool:
    if isinstance(operator, Scale):
        return all(np.shape(s.value) == operator.source for s, _ in operator.factor.powers)
    return not isinstance(operator, Rearrange) or operator.transposes


def _has_entries(x: Affine) -> bool:
    """Whether there is a formula for one entry."""

    def has(chain: Chain, block: Block) -> bool:
        for operator in chain:
            of_points = isinstance(operator, Multiply) and operator.matrix.points and operator.left
            if isinstance(operator, Spread | Total) or (of_points and len(operator.target) == 1):
                return True  # what it is applied to is written whole
            if not _is_entrywise(operator):
                return False
        if not isinstance(block, Applied) or not block.shape:
            return True
        return block.function in _ELEMENTWISE and all(map(_has_entries, block.arguments))

    return all(has(term.chain, term.block) for term in x.terms)
