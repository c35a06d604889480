"""The formula for a NumPy operation on named values."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmforms.lagrangian import notation
from svmforms.lagrangian.notation import DOT, ELEMENTWISE, ONES, POWER, PRODUCT, Math, beside, fill
from svmforms.lagrangian.symbols import HALF, TWO

# NumPy's names for Python's operators
ALIASES = {"mul": "multiply", "truediv": "divide", "sub": "subtract", "neg": "negative"}
ALIASES |= {"pow": "power", "abs": "absolute", "eq": "equal", "ne": "not_equal"}
ALIASES |= {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
ALIASES |= {"and": "bitwise_and", "or": "bitwise_or"}
_SIGNS = {"equal": "=", "not_equal": "≠", "less": "<", "less_equal": "≤"}
_SIGNS |= {"greater": ">", "greater_equal": "≥"}
_NOT = Math("¬", r"\lnot").means("not: it turns 0 into 1, and 1 into 0")
_IVERSON = fill("[#]", "[#]", DOT).means("1 where the condition in the brackets holds, else 0")


def formula(function: str, parts: list[Math], inputs: Any, options: dict[str, Math]) -> Math:
    """``function`` of the ``inputs``, whose formulas are ``parts``."""
    a, b = parts[0], parts[-1]
    if not options and (special := _special(function, a, b, inputs)):
        return special
    keywords = [fill("#=#", "#{=}#", notation.words(key), value) for key, value in options.items()]
    symbol = notation.upright(function).means("NumPy's function of this name")
    return notation.call(symbol, *parts, *keywords)


def _special(function: str, a: Math, b: Math, inputs: Any) -> Math | None:
    """The operations that have a sign in mathematics."""
    vector = np.ndim(inputs[0]) == 1
    if function in ("add", "subtract"):
        signs = ("# + #", "# + #") if function == "add" else ("# − #", "# - #")
        return fill(*signs, a, b.at(ELEMENTWISE), level=notation.SUM)
    if function in _SIGNS:
        return fill("[#]", "[#]", notation.relation(a, _SIGNS[function], b)).using(_IVERSON)
    if function == "invert" and inputs[0].dtype == bool:
        return fill("##", "# #", _NOT, a.at(POWER), level=ELEMENTWISE)
    if function == "multiply":
        return notation.by_entry(a.at(POWER), b.at(POWER))
    if function == "divide":
        return notation.over(a, b)
    if function in ("matmul", "dot"):
        return beside(a.T if vector else a.at(PRODUCT), b.at(PRODUCT))
    if function == "sum" and vector:
        return beside(ONES.T, a.at(PRODUCT))
    if function == "getitem":
        return notation.picked(a, b)
    if function == "absolute":
        return notation.absolute(a)
    power = {"sqrt": HALF.math, "square": TWO.math, "power": b}.get(function)
    return power and notation.raised(a, power)
