"""Affine expressions in matrix notation, with common factors drawn out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from svmforms.lagrangian import notation
from svmforms.lagrangian.affine import Affine, Applied, Block, Chain, Term, Unknown, applied
from svmforms.lagrangian.atoms import EUCLIDEAN, write_atom, write_norm
from svmforms.lagrangian.glossary import N, gram_matrix
from svmforms.lagrangian.notation import (
    ELEMENTWISE,
    ONES,
    POWER,
    PRODUCT,
    Math,
    beside,
    by_entry,
    norm,
    picked,
    signed_sum,
)
from svmforms.lagrangian.operators import Multiply, Rearrange, Scale, Spread, Total, inner_product
from svmforms.lagrangian.symbols import HALF, ONE, TWO, Product, Symbol

Combination = tuple[Symbol, Affine]  # A and c of Aᵀc = Σ cᵢφ(xᵢ), for the features A of some points


@dataclass(frozen=True)
class Writer:
    """Writes formulas about ``N`` points, with ``meanings`` for the names that were made up."""

    meanings: Mapping[str, Math] = field(default_factory=dict)
    N: int = 0

    def name(self, key: str) -> Math:
        """A variable or a multiplier, as a whole."""
        symbol = notation.name(key)
        return symbol.means(self.meanings[key]) if key in self.meanings else symbol

    def line(self, *sides: Affine) -> Writer:
        """The writer for expressions that stand in one line, and so must share any indices."""
        return self

    def relation(self, *parts: Any) -> Math:
        """Expressions with signs between them, such as ``low, "≤", x, "≤", high``."""
        result, *sides = map(self.line(*parts[::2]).show, parts[::2])
        for sign, side in zip(parts[1::2], sides, strict=True):
            result = notation.relation(result, sign, side)
        return result

    def show(self, x: Affine) -> Math:
        """The formula, with a positive term first if it has one."""
        groups: dict[object, list[Term]] = {}
        for term in _without_entr(x).terms:
            groups.setdefault(_kin(term), []).append(term)
        return signed_sum([self._group(terms) for terms in groups.values()])

    def times(self, a: Affine, b: Affine) -> Math:
        """The elementwise product."""
        left, right = self.show(a).at(POWER), self.show(b).at(POWER)
        return by_entry(left, right) if a.shape else beside(left, right)

    def squared_norm(self, x: Affine) -> Math:
        """‖x‖², or cᵀKc when x is Φᵀc, which shows that only inner products matter."""
        parts = combinations(x)
        if len(parts) != 1 and not in_kernel(parts):
            return norm(self.show(x.unsigned), "²", "^2").using(EUCLIDEAN)
        signs = [c.negative for _, c in parts]
        parts = [(A, c.unsigned) for A, c in parts]
        terms = []
        for i, first in enumerate(parts):
            terms.append((False, self._gram(first, first)))
            for j in range(i + 1, len(parts)):
                terms.append((signs[i] != signs[j], beside(TWO.math, self._gram(first, parts[j]))))
        return signed_sum(terms)

    def euclidean(self, x: Affine) -> Math | None:
        """‖x‖₂ as the root of cᵀKc, if x is made of a kernel's features."""
        if not in_kernel(combinations(x)):
            return None
        return notation.raised(self.squared_norm(x), HALF.math)

    def _gram(self, first: Combination, second: Combination) -> Math:
        """⟨Aᵀc, Bᵀd⟩."""
        (A, c), (B, d) = first, second
        K, left, right = gram_matrix(A, B), self.show(c), self.show(d).at(POWER)
        return inner_product(left, beside(K, right), c.shape)

    def _combination(self, A: Symbol, c: Affine, key: Math | None) -> Math:
        """Aᵀc, or those of its entries that a ``key`` picks."""
        matrix = picked(A.math, notation.commas([Math(":", ":"), key])) if key else A.math
        return beside(matrix.T, self.show(c).at(PRODUCT))

    def _constant(self, product: Product) -> Math:
        return product.math

    def _block(self, block: Block) -> Math:
        if block is None:
            return ONE.math
        return write_atom(block, self) if isinstance(block, Applied) else self.name(block.name)

    def _group(self, terms: list[Term]) -> tuple[bool, Math]:
        sizes, head = {abs(term.coefficient) for term in terms}, _head(terms[0])
        size = sizes.pop() if len(sizes) == 1 else ONE
        negative = all(term.coefficient.number < 0 for term in terms)
        if len(terms) == 1 and isinstance(next(iter(head), None), Scale) and not terms[0].block:
            whole = terms[0].elementwise
            if whole is not None:
                return negative, self._constant(abs(whole))
        if head:
            unit = (-size if negative else size) ** -1
            inner = tuple(Term(t.coefficient * unit, t.chain[len(head) :], t.block) for t in terms)
            body = self._mapped(head, Affine(head[-1].source, inner))
        else:
            body = self._block(terms[0].block)
        if body.text == "1" and body != ONES:
            return negative, size.math
        if size == ONE:
            return negative, body
        factor = size.math
        if factor.level < PRODUCT:  # a fraction needs brackets in text alone
            bracketed = factor.at(PRODUCT)
            bare = factor.level == ELEMENTWISE and factor.tex.startswith(r"\frac")
            text = factor.text if factor.text == "½" else bracketed.text
            factor = replace(bracketed, text=text, tex=factor.tex if bare else bracketed.tex)
        return negative, beside(factor, body.at(ELEMENTWISE))

    def _counts_points(self, head: Chain, x: Affine) -> bool:
        """Whether it sums one number over the points, as 1ᵀ1 does."""
        return head == (Total((self.N,), ()),) and isinstance(x.outermost, Spread)

    def _mapped(self, head: Chain, x: Affine) -> Math:
        outer, block = head[0], x.sole
        if isinstance(outer, Spread) and x == Affine.constant(ONE):
            return ONES
        if self._counts_points(head, x):
            each = x.inside()
            return beside(N, self.show(each).at(PRODUCT)) if each != Affine.constant(ONE) else N
        if isinstance(head[-1], Total) and isinstance(block, Applied):
            if block.function == "square":
                return self.squared_norm(block.arguments[0])
            if block.function == "abs":
                return write_norm(replace(block, function="norm1"), self.show(block.arguments[0]))
            if block.function == "product":
                a, b = map(self.show, block.arguments)
                return inner_product(a, b, block.shape)
        if len(head) == 2 and isinstance(head[1], Scale):
            if isinstance(x.outermost, Spread) and x.blocks:  # aᵀ(b·1) is b·1ᵀa
                total = inner_product(ONES, head[1].factor.math, outer.source)
                return beside(self.show(x.inside()).at(POWER), total)
            return inner_product(head[1].factor.math, self.show(x), outer.source)
        if isinstance(outer, Scale) and isinstance(x.outermost, Spread) and x.blocks:  # μs
            return beside(self.show(x.inside()).at(POWER), outer.factor.math.at(ELEMENTWISE))
        if len(x.shape) == 1 and (A := features_combined(outer)):
            return self._combination(A, x, None)
        picks = isinstance(outer, Rearrange) and len(x.shape) == 1 and outer.key
        if picks and len(parts := combinations(x)) == 1:
            return self._combination(*parts[0], picks)
        return outer.write(self.show(x))


show = Writer().show


def features_combined(operator: object) -> Symbol | None:
    """A, if the map is c ↦ Aᵀc for the features A of some points."""
    if not isinstance(operator, Multiply) or len(operator.source) != len(operator.target):
        return None
    A = operator.matrix.transpose_of
    return A if operator.left and A and A.points else None


def combinations(x: Affine) -> list[Combination]:
    """x as a sum of Aᵀc, or nothing if it has any other term."""
    groups: dict[Symbol, list[Term]] = {}
    for term in x.terms:
        if not (term.chain and (A := features_combined(term.chain[0]))):
            return []
        groups.setdefault(A, []).append(term)
    return [(A, Affine(x.shape, tuple(terms)).inside()) for A, terms in groups.items()]


def in_kernel(parts: list[Combination]) -> bool:
    """Whether they all combine the features of one kernel."""
    kernels = {A.points and A.points.kernel for A, _ in parts}
    return len(kernels) == 1 and None not in kernels


def as_product(constant: Affine) -> Product:
    """A constant expression as one factor: itself if it is a product, or else in brackets."""
    if not constant.terms:
        return Product(Fraction(0))
    products = [term.elementwise for term in constant.terms if term.elementwise]
    arrays = {product.split()[1] for product in products}
    if len(products) < len(constant.terms) or len(arrays) > 1:
        return Product.of(show(constant), constant.value())
    if len(products) == 1:
        return products[0]
    sign = -ONE if constant.negative else ONE
    addends = sorted((sign * p.split()[0] for p in products), key=lambda p: len(p.powers))
    total = Affine((), tuple(Term(addend, (), None) for addend in addends))
    symbol = Symbol(show(total), sum(addend.value for addend in addends), addends=tuple(addends))
    return sign * Product.only(symbol) * arrays.pop()


def _without_entr(x: Affine) -> Affine:
    """entr(u) is −u∘log u, whose sign joins those of the other terms."""
    spelled = {
        block: -applied("product", block.arguments[0], applied("log", block.arguments[0]))
        for block in x.blocks
        if isinstance(block, Applied) and block.function == "entr"
    }
    return x.substituted(spelled) if spelled else x


def _head(term: Term) -> Chain:
    """The outermost map, where a sum of weighted entries counts as one: aᵀx."""
    kinds = tuple(map(type, term.chain[:2]))
    plain_sum = term.block is None and tuple(map(type, term.chain[2:])) == (Spread,)
    return term.chain[: 2 if kinds == (Total, Scale) and not plain_sum else 1]


def _kin(term: Term) -> object:
    """What terms must share to stand in one pair of brackets."""
    head = _head(term)
    if not head or isinstance(head[0], Spread):
        return term
    if isinstance(head[0], Total):
        return (head, abs(term.coefficient)) if isinstance(term.block, Unknown) else term
    return head if term.block is not None or isinstance(head[0], Rearrange) else term
