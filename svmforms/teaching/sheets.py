"""Sheets to hand out, which print as text, show in a notebook and export LaTeX."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from svmforms.lagrangian.notation import Math, name, words
from svmforms.lagrangian.pages import Section, inline
from svmforms.teaching.working import figure, vector


class Sheet:
    """Shows its ``_sections()``."""

    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def _displays(self) -> list[str]:
        return [rf"\begin{{aligned}}{part.tex()}\end{{aligned}}" for part in self._sections()]

    def latex(self) -> str:
        """The source, to go in the body of a LaTeX document that uses ``amsmath``."""
        lines = (
            f"\\begin{{flalign*}}\n& {each} &\n\\end{{flalign*}}\n" for each in self._displays()
        )
        return "".join(lines)

    def __repr__(self) -> str:
        return "\n\n".join(section.text() for section in self._sections())

    def _repr_latex_(self) -> str:
        gap = " \\\\[2ex]\n& "
        return inline(rf"\begin{{aligned}}& {gap.join(self._displays())}\end{{aligned}}")


def data_table(heading: Math, rows: Iterable[int], X: Any, y: Any) -> Section:
    """A line for each point."""
    lines = zip(map(figure, map(int, rows)), map(vector, X), map(figure, y), strict=True)
    return Section(heading, [(words("row"), name("x"), name("y")), *lines])
