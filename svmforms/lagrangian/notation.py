"""Mathematics written twice at once: as text for a terminal and as LaTeX for a notebook."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

# How tightly a formula binds, which decides where it needs brackets.
SUM, ELEMENTWISE, PRODUCT, POWER, ATOM = range(5)

_LETTERS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_GREEK = dict(zip(_LETTERS.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True))
_SHORT = {"lam": "lambda", "lamb": "lambda", "lmbda": "lambda", "eps": "epsilon"}
_SHORT |= {letter: word for word, letter in _GREEK.items()}
_MARKS = {"star": ("*", "*"), "plus": ("⁺", "+"), "minus": ("⁻", "-")}
# KaTeX and MathJax disagree about escapes inside \text, and agree about these in mathematics.
_ESCAPES = {sign: "\\" + sign for sign in "_$%&#{}"}
_ESCAPES |= {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "<": "{ < }", ">": "{ > }"}
_ESCAPES |= {"|": r"\vert "} | {letter: f"\\{word} " for word, letter in _GREEK.items()}
LONG = 40  # characters, beyond which a formula stays out of a root or a fraction, so it can break


@dataclass(frozen=True)
class Math:
    """A formula, and how tightly it binds.

    ``legend`` pairs each symbol in it with its meaning. It passes into every formula that is built
    from this one, so a page knows just which symbols it has to explain.
    """

    text: str
    tex: str
    level: int = ATOM
    legend: tuple[tuple[Math, Math], ...] = field(default=(), compare=False)

    def at(self, level: int) -> Math:
        """The formula, in brackets if it binds more loosely than ``level``."""
        return self if self.level >= level else self.bracketed

    @property
    def bracketed(self) -> Math:
        """The formula in brackets of its own height."""
        tall = r"\frac" in self.tex or r"\sum" in self.tex
        return fill("(#)", r"\Bigl(#\Bigr)" if tall else "(#)", self)

    @property
    def T(self) -> Math:
        """The transpose."""
        return _superscript(self, "ᵀ", r"\top")

    def means(self, *meaning: str | Math) -> Math:
        """The same symbol, with a line for the legend."""
        return replace(self, legend=((self, sentence(*meaning)),))

    def using(self, *others: Math) -> Math:
        """The same formula, which also needs the legend of these."""
        lines = [line for part in (self, *others) for line in part.legend]
        return replace(self, legend=tuple(dict.fromkeys(lines)))


def fill(text: str, tex: str, *parts: Math, level: int = ATOM) -> Math:
    """Two templates, with each ``#`` replaced by the next part."""

    def filled(template: str, pieces: Iterable[str]) -> str:
        return "".join(a + b for a, b in zip(template.split("#"), [*pieces, ""], strict=True))

    text, tex = filled(text, (p.text for p in parts)), filled(tex, (p.tex for p in parts))
    return Math(text, tex, level).using(*parts)


def join(text: str, tex: str, parts: Sequence[Math], level: int = SUM) -> Math:
    """The parts with a separator between them."""
    if len(parts) == 1:
        return parts[0]
    return fill(text.join("#" * len(parts)), tex.join("#" * len(parts)), *parts, level=level)


def commas(parts: Sequence[Math]) -> Math:
    """A list."""
    # Not a backslash and a space: that is a macro, and MathJax refuses macros in long formulas.
    return join(", ", r",\; ", parts)


def signed_sum(parts: Sequence[tuple[bool, Math]]) -> Math:
    """The sum of formulas, each with a flag for whether it is subtracted."""
    if not parts:
        return ZERO
    first = next((i for i, (negative, _) in enumerate(parts) if not negative), 0)
    (negative, result), rest = parts[first], [*parts[:first], *parts[first + 1 :]]
    if negative:
        result = fill("−#", "{-}#", result.at(ELEMENTWISE), level=SUM)
    for negative, part in rest:
        templates = ("# − #", "# - #") if negative else ("# + #", "# + #")
        result = fill(*templates, result, part.at(ELEMENTWISE), level=SUM)
    return result


def beside(left: Math, right: Math) -> Math:
    """A product. A dot keeps digits and words from running together, as in 4·1."""
    word = re.search(r"[A-Za-z][a-z\d]$|_\w+$", left.text) or re.match(
        r"[A-Za-z][a-z]|\w_", right.text
    )
    digit = right.text[0].isdigit()
    dot = "·" if digit or (word and left.text[-1] != "ᵀ") else ""
    gap = r"\, " if word else " "
    if digit and (right.tex[0].isdigit() or re.search(r"\d\}*$", left.tex)):
        gap = r" \cdot "
    dot = " " if right.text[0] == "Σ" and right.level == ELEMENTWISE else dot
    return join(dot, gap, [left, right], min(right.level, PRODUCT))


def by_entry(*factors: Math) -> Math:
    """The elementwise product."""
    product = join("∘", r" \circ ", factors, ELEMENTWISE)
    return product.using(_CIRCLE) if factors[1:] else product


def over(top: Math, bottom: Math) -> Math:
    """A quotient."""
    slash = join("/", " / ", [top.at(PRODUCT), bottom.at(POWER)], ELEMENTWISE)
    tex = slash.tex if len(top.text) > LONG else rf"\frac{{{top.tex}}}{{{bottom.tex}}}"
    return replace(slash, text="½" if slash.text == "1/2" else slash.text, tex=tex)


def raised(base: Math, power: Math) -> Math:
    """A power."""
    if power.text == "1":
        return base
    if power.text == "½" and len(base.text) <= LONG:
        return Math(f"√{base.at(ATOM).text}", rf"\sqrt{{{base.tex}}}", POWER).using(base)
    tex = re.sub(r"\\frac\{(\d+)\}\{(\d+)\}", r"\1/\2", power.tex)
    text = {"2": "²", "½": "^½"}.get(power.text, f"^{power.at(ATOM).text}")
    return _superscript(base, text, tex).using(power)


def _superscript(base: Math, text: str, tex: str) -> Math:
    base = base.at(ATOM)
    below = f"{{{base.tex}}}" if re.search(r"[\^'].*(?<!\))$", base.tex) else base.tex
    return Math(base.text + text, f"{below}^{{{tex}}}", POWER).using(base)


def primed(symbol: Math, count: int) -> Math:
    """x′, x′′ and so on."""
    tex = f"{{{symbol.tex}}}" if "^" in symbol.tex else symbol.tex
    return Math(symbol.text + "′" * count, tex + "'" * count) if count else symbol


def picked(array: Math, key: Math) -> Math:
    """Some entries of an array."""
    bracketed = key.text[0] + key.text[-1] == "[]" and key.text.count("[") == 1
    template = "##" if bracketed else "#[#]"
    return fill(template, template, array.at(ATOM), key).using(_PICKED)


def absolute(x: Math) -> Math:
    """|x|."""
    return fill("|#|", r"\lvert # \rvert", x)


def norm(x: Math, text: str = "", tex: str = "") -> Math:
    """‖x‖, with a subscript or a power."""
    return fill("‖#‖#", r"\lVert # \rVert#", x, Math(text, tex), level=POWER)


def call(function: Math, *arguments: Math) -> Math:
    """A function of some arguments."""
    return fill("##", "##", function, commas(arguments).bracketed)


def relation(left: Math, sign: str, right: Math) -> Math:
    """An equation or an inequality, with a ``sign`` out of = ≠ ≤ ≥ < >."""
    tex = {"=": "=", "≠": r"\ne", "≤": r"\le", "≥": r"\ge", "<": "<", ">": ">"}[sign]
    return fill(f"# {sign} #", f"# {tex} #", left, right, level=SUM)


def number(value: float | Fraction) -> Math:
    """A number, to six digits."""
    text = f"{float(value):g}"
    tex = re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text).replace("inf", r"\infty")
    return Math(text.replace("-", "−"), tex, SUM if value < 0 else ATOM)


def words(text: str) -> Math:
    """Text, which stays text whatever it holds."""
    pieces = re.split(f"([{re.escape(''.join(_ESCAPES))}])", re.sub(r"\s", " ", text))
    return Math(text, "".join(_ESCAPES.get(p, rf"\text{{{p}}}") for p in pieces if p))


def upright(word: str) -> Math:
    """A word within a formula."""
    return Math(word, rf"\mathrm{{{word}}}") if re.fullmatch(r"[A-Za-z\d]+", word) else words(word)


def name(identifier: str) -> Math:
    """A name as a book would set it: ``alpha_star`` is α*, ``lam2`` is λ₂ and ``cost`` a word."""
    parts = re.fullmatch(
        r"([^\W\d_]+)(?:_?(\d+)|_([A-Za-z\d]+?))??(?:_(star|plus|minus))?_?", identifier
    )
    stem = parts and _SHORT.get(parts[1], parts[1])
    if not parts or not stem or not (stem in _GREEK or (len(stem) == 1 and stem.isascii())):
        return upright(identifier)
    digits, word, mark = parts[2], parts[3], parts[4]
    if word in _MARKS and not mark:
        word, mark = None, word
    text, tex = (_GREEK[stem], f"\\{stem}") if stem in _GREEK else (stem, stem)
    if digits:
        text, tex = text + "".join("₀₁₂₃₄₅₆₇₈₉"[int(d)] for d in digits), f"{tex}_{{{digits}}}"
    if word:
        text, tex = f"{text}_{word}", f"{tex}_{{{upright(word).tex}}}"
    if mark:
        text, tex = text + _MARKS[mark][0], f"{tex}^{{{_MARKS[mark][1]}}}"
    return Math(text, tex)


def sentence(*parts: str | Math) -> Math:
    """Prose with formulas in it."""
    return join("", " ", [words(part) if isinstance(part, str) else part for part in parts])


ZERO, NOTHING, DOT = number(0), Math("", ""), Math("·", r"\cdot")
ONES = Math("1", r"\mathbf{1}").means("all ones, where a vector or a matrix is due")
_CIRCLE = Math("∘", r"\circ").means(
    "the product entry by entry, which is also how /, functions and inequalities act"
)
_PICKED = Math("·[·]", r"\cdot[\cdot]").means(
    "the entries at the given places, counted from 0, or where a condition holds"
)
