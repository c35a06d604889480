"""How each nonlinear function is written."""

from __future__ import annotations

from typing import TYPE_CHECKING

from svmforms.lagrangian.affine import Applied
from svmforms.lagrangian.notation import (
    DOT,
    POWER,
    PRODUCT,
    ZERO,
    Math,
    absolute,
    beside,
    call,
    fill,
    norm,
    number,
    over,
    raised,
    upright,
)

if TYPE_CHECKING:
    from svmforms.lagrangian.printing import Writer

_TEMPLATES = {
    "exp": ("exp#", r"\exp#"),
    "log": ("log#", r"\log#"),
    "logistic": ("log(1 + exp#)", r"\log(1 + \exp#)"),
}
_POSITIVE = fill("(#)₊", "(#)_+", DOT).means("the positive part of each entry: 0 if it is negative")
EUCLIDEAN = norm(DOT).means("the Euclidean norm: the root of the sum of the entries' squares")
_NORMS = {
    "norm1": ("₁", "_1", "the sum of the entries' absolute values"),
    "norm_inf": ("∞", r"_\infty", "the largest absolute value of an entry"),
    "frobenius": ("_F", r"_{\mathrm{F}}", "the Euclidean norm of all a matrix's entries"),
    "normNuc": ("_*", "_*", "the nuclear norm: the sum of a matrix's singular values"),
    "sigma_max": ("_op", r"_{\mathrm{op}}", "the spectral norm: a matrix's largest singular value"),
}
_CALLS = {
    "maximum": (
        "max",
        "the largest of its arguments, entry by entry, or of one argument's entries",
    ),
    "minimum": ("min", "the least of its arguments, entry by entry, or of one argument's entries"),
    "norm": ("norm", "the Euclidean norm"),
    "norm_inf": ("maxabs", "the largest absolute value"),
    "huber": ("huber", "the square, which goes on along its tangents beyond ± the second argument"),
    "sum_largest": (
        "sum_largest",
        "the sum of as many largest entries as its second argument says",
    ),
    "log_sum_exp": ("lse", "the logarithm of the sum of the entries' exponentials"),
    "softmax": ("softmax", "the entries' exponentials, divided by their sum"),
    "sign": ("sign", "the sign of each entry"),
}
_CALLS |= {"max": _CALLS["maximum"], "min": _CALLS["minimum"]}


def write_atom(block: Applied, writer: Writer) -> Math:
    """The function of its arguments."""
    function, argument = block.function, block.arguments[0]
    if function == "product":
        return writer.times(*block.arguments)
    x, *others = map(writer.show, block.arguments)
    parameters = [parameter.math for parameter in block.parameters]
    if function == "maximum" and others == [ZERO]:
        return fill("#₊", "#_+", x.bracketed).using(_POSITIVE)
    if function in _TEMPLATES:
        return fill(*_TEMPLATES[function], x.bracketed)
    if function == "abs":
        return absolute(x)
    if function in ("square", "power", "even_power"):
        return raised(x, parameters[0] if parameters else number(2))
    if function == "quotient":
        return over(x, others[0])
    if function == "quad_form":
        return beside(beside(x.T, parameters[0].at(PRODUCT)), x.at(POWER))
    if function in ("norm", *_NORMS) and block.axis is None:
        euclidean = function == "norm" and block.parameters[0].value == 2
        return (euclidean and writer.euclidean(argument)) or write_norm(block, x)
    word, meaning = _CALLS.get(function, (function, "cvxpy's function of this name"))
    prefix, where = {None: ("", ""), 0: ("col", "column"), 1: ("row", "row")}[block.axis]
    symbol = upright(prefix + word).means(f"for each {where}, {meaning}" if where else meaning)
    return call(symbol, x, *others, *([] if function == "norm" else parameters))


def write_norm(block: Applied, x: Math) -> Math:
    """‖x‖, with the subscript of this block's norm."""
    function = block.function
    if function == "norm":
        p = block.parameters[0].math
        if p.text != "2":
            marks = f"_{p.at(POWER).text}", f"_{{{p.tex}}}"
            return norm(x, *marks).using(norm(DOT, *marks).means("the p-norm for p = ", p))
        if len(block.arguments[0].shape) < 2 or block.axis is not None:
            return norm(x, "₂", "_2").using(norm(DOT, "₂", "_2").means("the Euclidean norm"))
        function = "frobenius"
    text, tex, meaning = _NORMS[function]
    return norm(x, text, tex).using(norm(DOT, text, tex).means(meaning))
