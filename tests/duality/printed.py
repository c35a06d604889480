"""Evaluating a formula from its printed text, with code that shares nothing with the library.

It knows both notations, and turns each into Python.
"""

import re
from dataclasses import dataclass
from itertools import count

import numpy as np

INDICES = dict(zip("ᵢⱼₕₖₚₘ", "ijhkpm", strict=True))
NORMS = {"²": "np.sum({}**2)", "₂": "np.sqrt(np.sum({}**2))", "₁": "np.sum(abs({}))"}
NORMS |= {"∞": "np.max(abs({}))", "_3": "np.sum(abs({})**3)**(1/3)"}
NORMS |= {"_(3/2)": "np.sum(abs({})**1.5)**(1/1.5)"}
FUNCTIONS = {"log": np.log, "exp": np.exp, "diag": np.diag, "max": np.maximum, "sign": np.sign}
FUNCTIONS |= {"huber": lambda x, M: np.where(abs(x) <= M, x**2, 2 * M * abs(x) - M**2)}
FUNCTIONS |= {
    "lse": lambda x: np.log(np.exp(x).sum()),
    "softmax": lambda x: np.exp(x) / np.exp(x).sum(),
}


@dataclass
class Ones:
    """scale·1ᵀ."""

    scale: float = 1.0


def times(a, b):
    if isinstance(a, Ones):
        return a.scale * np.sum(b, axis=0)
    if isinstance(b, Ones):
        return np.asarray(a)[:, None] if np.ndim(a) else Ones(a)
    return a @ b if np.ndim(a) and np.ndim(b) else a * b


def times_ones(a):
    return a.sum(axis=1) if np.ndim(a) == 2 else a


def each(entry):
    """The entries at 0, 1, 2 and so on, for as long as there are any."""
    found = []
    for i in count():
        try:
            found.append(entry(i))
        except IndexError:
            if not found:
                raise
            return np.array(found)


class Parser:
    def __init__(self, text, names):
        self.rest, self.free, self.bars = text, set(), ""
        self.names = sorted([*names, *FUNCTIONS], key=len, reverse=True)

    def take(self, *options):
        self.rest = self.rest.lstrip()
        found = next((option for option in options if self.rest.startswith(option)), None)
        self.rest = self.rest.removeprefix(found or "")
        return found

    def expect(self, sign):
        assert self.take(sign), f"{sign} is due at {self.rest!r}"

    def sum(self):
        source = "-" * bool(self.take("−")) + self.product()
        while sign := self.take("+", "−"):
            source += sign.replace("−", "-") + self.product()
        return f"({source})"

    def product(self):
        source = self.factor()
        while self.take("") == "" and self.rest[:1] not in f"+−),]⟩<>{self.bars[-1:]}":
            sign, factor = self.take("·", "∘", "/"), self.factor()
            if sign == "·" and factor == "1":
                source = f"times_ones({source})"
            elif sign in ("∘", "/"):
                source = f"({source}{sign.replace('∘', '*')}{factor})"
            else:
                source = f"times({source}, {factor})"
        return source

    def factor(self):
        if self.take("Σ"):
            index = INDICES[self.take(*INDICES)]
            body = self.product()
            self.free.discard(index)
            return f"each(lambda {index}: {body}).sum(axis=0)"
        if self.take("√"):
            return f"np.sqrt({self.factor()})"
        source = self.primary()
        while True:
            if found := re.match(f"[{''.join(INDICES)}]+", self.rest):
                letters = [INDICES[letter] for letter in self.take(found[0])]
                self.free.update(letters)
                source += f"[{', '.join(letters)}]"
            elif found := re.match(r"\[[\d:, ]+\]", self.rest):
                source += self.take(found[0])
            elif self.take("^"):
                source = f"({source}**{self.primary()})"
            elif mark := self.take("ᵀ", "²", "₊"):
                source = {"ᵀ": "np.transpose({})", "²": "({}**2)", "₊": "np.maximum({}, 0)"}[
                    mark
                ].format(source)
            else:
                return source

    def primary(self):
        if self.take("1ᵀ"):
            return "Ones()"
        if found := re.match(r"[\d.]+|½", self.rest):
            return self.take(found[0]).replace("½", "0.5")
        if self.take("("):
            return self.closed(")")
        if self.take("⟨"):
            return f"np.sum({self.closed(',')} * {self.closed('⟩')})"
        if self.take("["):
            return f"(1.0 * ({self.sum()} {self.take('<', '>')} {self.closed(']')}))"
        if self.take("|"):
            return f"abs({self.closed('|')})"
        if self.take("‖"):
            inner = self.closed("‖")
            return NORMS[self.take(*NORMS)].format(inner)
        name = self.take(*self.names)
        assert name, f"an unknown symbol at {self.rest!r}"
        if name in FUNCTIONS:
            function = f"FUNCTIONS[{name!r}]"
        elif name[0] in "Kφ" and self.rest.startswith("(x"):
            function = f"values[{name + '()'!r}]"
        else:
            return f"values[{name!r}]"
        self.expect("(")
        arguments = [self.sum()]
        while self.take(","):
            arguments.append(self.sum())
        self.expect(")")
        return f"{function}({', '.join(arguments)})"

    def closed(self, bracket):
        self.bars += bracket
        source, self.bars = self.sum(), self.bars[:-1]
        self.expect(bracket)
        return source


def evaluate(text, values):
    """The value of an expression, with an axis for each free index.

    ``values`` has each symbol's array, and under ``"K()"`` and ``"φ()"`` those functions.
    """
    parser = Parser(text, values)
    source = parser.sum()
    assert not parser.rest, f"{parser.rest!r} is left over from {text!r}"
    for index in reversed([index for index in INDICES.values() if index in parser.free]):
        source = f"each(lambda {index}: {source})"
    value = eval(source, globals() | {"values": values})
    return value.scale if isinstance(value, Ones) else value


def sides(line):
    """The expressions in a line of a page, without its words and derivatives."""
    line = re.sub(r"∂L/∂\S+ =| holds without it|, since a larger one gains nothing", "", line)
    parts = re.split(r" [=≤≥] |⇒|, that is |, since ", line)
    return [part.strip().removeprefix("+") for part in parts]
