"""Parameters and data that remember their names as a statement computes with them.

``self.C * data.weights`` is an ordinary array by the time that cvxpy sees it. A ``Known`` stands in
for each: NumPy and Python treat it as its value, and cvxpy as a constant, which keeps its formula.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from numbers import Real
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmforms.lagrangian import glossary, notation
from svmforms.lagrangian.formulas import ALIASES, formula
from svmforms.lagrangian.notation import ONES, PRODUCT, Math
from svmforms.lagrangian.symbols import ONE, Product

if TYPE_CHECKING:
    from svmforms.lagrangian.constants import Constants

# An array's formula gives way to a name beyond so many characters, and sooner in an index or if it
# is that of a matrix that has a name.
LONGEST, BRIEF = 32, 12
_UNCHANGED = ("astype", "copy", "toarray", "asarray", "positive")
_ABOUT_SHAPE = ("shape", "ndim", "size", "ones_like", "zeros_like", "empty_like")


class Known(cp.Constant):
    """A ``plain`` value, and what it is in the ``symbols`` of its page.

    That is a product, or a formula that is too long to stand in others, or None if it is neither.
    """

    def __init__(self, plain: Any, symbols: Constants, origin: Product | Math | None) -> None:
        numeric = sparse.issparse(plain) or np.asarray(plain).dtype.kind in "biuf"
        super().__init__(plain if numeric else np.zeros(np.shape(plain)))
        self.plain, self.symbols, self._origin = plain, symbols, origin

    @property
    def product(self) -> Product:
        """Its formula. If it has no short one, it gets a name when that is first needed."""
        if not isinstance(self._origin, Product):
            self._origin = Product.only(self.symbols.computed(self.plain, self._origin))
        return self._origin

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.plain, dtype=dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        function = getattr(ufunc, method)
        label = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return self.traced(label, function, inputs, options)

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        return self.traced(function.__name__, function, inputs, options)

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_") or attribute == "plain":
            raise AttributeError(attribute)
        found = getattr(self.plain, attribute)
        return _method(attribute).__get__(self) if callable(found) else found

    def __getitem__(self, key: Any) -> Any:
        return self.traced("getitem", operator.getitem, (self, key), {})

    def __setitem__(self, key: Any, value: Any) -> None:
        changed, symbols = self.plain.copy(), self.symbols
        changed[_plain(key)] = _plain(value)
        self.__dict__.clear()  # cvxpy has cached the old value's signs
        Known.__init__(self, changed, symbols, None)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.plain)

    def __len__(self) -> int:
        return len(self.plain)

    def __bool__(self) -> bool:
        return bool(self.plain)

    def __float__(self) -> float:
        self._spend()
        return float(self.plain)

    def __int__(self) -> int:
        self._spend()
        return int(self.plain)

    def _spend(self) -> None:
        if self.product.powers:
            self.symbols.spent.append(self.product.math)

    def __index__(self) -> int:
        return operator.index(self.plain)

    @property
    def T(self) -> Known:
        """The transpose."""
        if self.ndim < 2:
            return self
        return Known(self.plain.T, self.symbols, Product.only(self.product.symbol().T))

    def traced(self, function: str, compute: Callable[..., Any], inputs: Any, options: Any) -> Any:
        """Compute on the plain values, among which is this one, and attach the formula."""
        result = compute(*_plain(tuple(inputs)), **{key: _plain(v) for key, v in options.items()})
        several = isinstance(result, tuple) and all(map(_is_numeric, result))
        if function in _ABOUT_SHAPE or not (several or _is_numeric(result)):
            return result
        function, symbols = ALIASES.get(function, function), self.symbols
        if not several and (product := _arithmetic(function, inputs, result, symbols)):
            return Known(result, symbols, product)
        index = function == "getitem"
        parts = [written(x, symbols, index and i > 0) for i, x in enumerate(inputs)]
        keywords = {key: written(value, symbols) for key, value in options.items()}
        whole = formula(function, parts, inputs, keywords)
        if several:
            entries = (notation.picked(whole, notation.number(i)) for i in range(len(result)))
            return tuple(Known(x, symbols, entry) for x, entry in zip(result, entries, strict=True))
        limit = BRIEF if np.ndim(result) == 2 and symbols.names_of(result) else LONGEST
        short = len(whole.text) <= limit or not np.ndim(result)
        return Known(result, symbols, Product.of(whole, result) if short else whole)


class Count(int):
    """N: an ``int`` for use in shapes, which keeps its name when it divides or scales."""

    known: Known

    @classmethod
    def of(cls, N: int, symbols: Constants) -> Count:
        """The number of rows."""
        count = cls(N)
        count.known = Known(N, symbols, Product.of(glossary.N, N))
        return count

    def __truediv__(self, other: Any) -> Any:
        return self.known / other

    def __rtruediv__(self, other: Any) -> Any:
        return other / self.known

    def __mul__(self, other: Any) -> Any:
        return self.known * other if isinstance(other, float) else int(self) * other

    __rmul__ = __mul__


def _is_numeric(value: Any) -> bool:
    return isinstance(value, Real | np.ndarray | np.generic) or sparse.issparse(value)


def _plain(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, Count):
        return int(value)
    return value.plain if isinstance(value, Known) else value


def _product(value: Any, symbols: Constants) -> Product | None:
    value = value.known if isinstance(value, Count) else value
    if isinstance(value, Known):
        return value.product
    if isinstance(value, Real):
        return Product.literal(float(value)) if math.isfinite(value) else None
    if _is_numeric(value) and value.dtype.kind in "biuf":
        return symbols.unnamed(value)
    return Product.only(symbols.computed(value)) if getattr(value, "ndim", 0) else None


def written(value: Any, symbols: Constants, index: bool = False) -> Math:
    """The formula for an operand, or for an ``index``."""
    if isinstance(value, slice):
        ends = [value.start, value.stop] + ([] if value.step is None else [value.step])
        text = ":".join("" if end is None else str(operator.index(end)) for end in ends)
        return Math(text, text.replace(":", "{:}"))
    if isinstance(value, list | tuple) and not (index and isinstance(value, list)):
        parts = notation.commas([written(x, symbols, index) for x in value] or [notation.NOTHING])
        return parts if index else notation.fill("(#)", "(#)", parts)
    if index and isinstance(value, list | np.ndarray):
        return symbols.computed(np.asarray(_plain(value))).math
    product = None if isinstance(value, bool) else _product(value, symbols)
    if product is None:
        return notation.words(getattr(value, "__name__", str(value)))
    if index and np.ndim(value) and len(product.math.text) > BRIEF:
        return symbols.computed(value.plain, product.math).math
    if np.ndim(value) and not product.split()[1].powers:
        return ONES if product == ONE else notation.beside(product.math.at(PRODUCT), ONES)
    return product.math


def _arithmetic(function: str, inputs: Any, result: Any, symbols: Constants) -> Product | None:
    """The result as a product of its operands' symbols, so that factors can cancel later."""
    first = inputs[0]
    if isinstance(first, Known):
        uniform = not first.product.split()[1].powers
        kept = function in _UNCHANGED and np.shape(result) == first.shape
        if kept and (function != "astype" or np.array_equal(result, first.plain)):
            return first.product
        if function in ("getitem", "flatten", "reshape") and uniform:
            return first.product
        if function == "negative":
            return -first.product
        by_row = symbols.data and first.shape == (symbols.data.N,)
        if function == "sum" and by_row and first.product == ONE:
            return Product.of(glossary.N, first.size)
    if function not in ("multiply", "divide"):
        return None
    a, b = (_product(x, symbols) for x in inputs)
    if a is None or b is None:
        return None
    shapes = [np.shape(s.value) for s, _ in (*a.powers, *b.powers)]
    if any(shape not in ((), np.shape(result)) for shape in shapes):
        return None
    return a * b if function == "multiply" else a * b**-1 if b.number else None


def _method(method: str) -> Callable[..., Any]:
    def compute(plain: Any, *inputs: Any, **options: Any) -> Any:
        owner = np.float64(plain) if isinstance(plain, int | float) else plain
        return getattr(owner, method)(*inputs, **options)

    return lambda *inputs, **options: inputs[0].traced(method, compute, inputs, options)


def _operator(function: str, reflected: bool) -> Callable[..., Any]:
    def method(self: Known, *others: Any) -> Any:
        if any(isinstance(x, cp.Expression) and not isinstance(x, Known) for x in others):
            return getattr(cp.Constant, f"__{'r' * reflected}{function}__")(self, *others)
        inputs = (*others, self) if reflected else (self, *others)
        return self.traced(function, getattr(operator, f"__{function}__"), inputs, {})

    return method


for _name in ("add", "sub", "mul", "truediv", "matmul", "pow", "floordiv", "mod", "and", "or"):
    setattr(Known, f"__{_name}__", _operator(_name, reflected=False))
    setattr(Known, f"__r{_name}__", _operator(_name, reflected=True))
for _name in ("neg", "abs", "invert", "eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Known, f"__{_name}__", _operator(_name, reflected=False))
for _name in ("sum", "mean", "max", "min", "std", "var", "prod", "copy", "reshape", "flatten"):
    setattr(Known, _name, _method(_name))  # in the place of cvxpy's methods of these names
