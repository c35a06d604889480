"""Pages of formulas, which print as text, show as LaTeX, and end with a legend of their symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, get_args

from svmforms.lagrangian.breaking import points, tex_lines, text_lines
from svmforms.lagrangian.notation import Math, words

Notation = Literal["matrices", "sums"]
Row = tuple[Math, ...]

COLUMNS = 100  # of a terminal
TEXT_WIDTH, QUAD = 345.0, 10.0  # in points, of LaTeX's article class


@dataclass(frozen=True)
class _Medium:
    """A table has this ``width``, with a ``gap`` between columns. A broken cell ``hangs``."""

    measure: Callable[[str], float]
    lines: Callable[[str, float], list[str]]
    width: float
    gap: float
    hangs: str

    def fitted(self, rows: list[list[str]]) -> Iterator[list[str]]:
        """The rows, with the cells of the widest column broken to fit."""
        widths = [max(map(self.measure, column)) for column in zip_longest(*rows, fillvalue="")]
        for row in rows:
            j = widths.index(max(widths))
            room = self.width - self.gap * len(widths) - (sum(widths) - widths[j])
            first, *rest = self.lines(row[j], room) if row[j:] else [""]
            yield [*row[:j], first, *row[j + 1 :]]
            yield from ([*[""] * j, self.hangs + line] for line in rest)


_TEXT = _Medium(len, text_lines, COLUMNS - 4, 2, "  ")
_TEX = _Medium(points, tex_lines, TEXT_WIDTH - QUAD, QUAD, r"\quad {} ")


@dataclass(frozen=True)
class Section:
    """A heading, and beneath it rows of formulas in aligned columns."""

    heading: Math
    rows: Sequence[Row] = ()

    def text(self) -> str:
        """For a terminal."""
        rows = list(_TEXT.fitted([[cell.text for cell in row] for row in self.rows]))
        widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
        lines = [("    " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
        return "\n".join([*text_lines(self.heading.text, COLUMNS), *lines])

    def tex(self) -> str:
        """Rows of an ``aligned`` environment."""
        lines = [f"& {line}" for line in tex_lines(self.heading.tex, TEXT_WIDTH)]
        if self.rows:
            rows = _TEX.fitted([[cell.tex for cell in row] for row in self.rows])
            lines.append(rf"& \quad {_aligned(['& ' + ' && '.join(row) for row in rows])}")
        return " \\\\\n".join(lines)


Layout = Callable[[Notation], list[Section]]


def _aligned(lines: Sequence[str], gap: str = "") -> str:
    return "\\begin{aligned}\n" + f" \\\\{gap}\n".join(lines) + "\n\\end{aligned}"


def legend(sections: Sequence[Section]) -> Section:
    """The symbols in the order in which they appear, and then those that their meanings use."""
    formulas = [cell for s in sections for row in [(s.heading,), *s.rows] for cell in row]
    meanings: dict[Math, Math] = {}
    for formula in formulas:  # which grows on the way
        for symbol, meaning in formula.legend:
            if symbol not in meanings:
                meanings[symbol] = meaning
                formulas += [symbol, meaning]
    return Section(words("Symbols"), list(meanings.items()))


@dataclass(frozen=True, repr=False)
class Page:
    """Formulas that print as text and show as LaTeX in a notebook, in this ``notation``."""

    _write: Layout
    notation: Notation

    def __post_init__(self) -> None:
        if self.notation not in get_args(Notation):
            raise ValueError(f"notation must be 'matrices' or 'sums', but it is {self.notation!r}.")

    @property
    def sections(self) -> list[Section]:
        """All that is on the page."""
        sections = self._write(self.notation)
        return [*sections, legend(sections)]

    def latex(self, notation: Notation | None = None) -> str:
        r"""The LaTeX source, to go between ``\[`` and ``\]``. It needs ``amsmath`` alone."""
        page = Page(self._write, notation or self.notation)
        return _aligned([section.tex() for section in page.sections], "[1.5ex]")

    def __repr__(self) -> str:
        return "\n\n".join(section.text() for section in self.sections)

    def _repr_latex_(self) -> str:
        return inline(self.latex())


def inline(latex: str) -> str:
    """A page's source as a notebook takes it."""
    return rf"$\displaystyle {latex}$"
