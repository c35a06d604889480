"""Breaking a long formula into lines: at a terminal's columns, and at a paper's text width."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import accumulate

# The widths of LaTeX's signs in points, for a 10 pt font, with the space around them.
_WIDE = r"\le \ge \ne \in = < > \sum \Rightarrow \log \exp \nabla \partial \quad"
_POINTS = dict.fromkeys(_WIDE.split(), 15.0) | dict.fromkeys(["+", "-"], 12.5)
_POINTS |= dict.fromkeys([r"\circ", r"\cdot", r"\sqrt", r"\times"], 10.0)
_POINTS |= dict.fromkeys([*"{}^_ ", r"\text", r"\mathrm", r"\mathbf", r"\frac"], 0.0)
_POINTS |= dict.fromkeys([*"()[],.il", r"\,", r"\;", r"\Bigl", r"\Bigr"], 3.9)

# How bad it is to start a line with each of these. Each open bracket around it adds 2.
_STARTS = {"⇒": 0, r"\quad": 0} | dict.fromkeys(["=", "≤", "≥", r"\le", r"\ge"], 1)
_STARTS |= dict.fromkeys("+−-", 2)
_PROSE, _AFTER_COMMA, _ELSEWHERE = 1, 3, 12


def points(tex: str) -> float:
    """About how wide LaTeX sets it, and rather more than less."""
    total = sum(prose.count(" ") * 3.4 for prose in re.findall(r"\\text\{[^}]*", tex))
    for sign in re.findall(r"\\[A-Za-z]+|\\?.", tex):
        total += _POINTS.get(sign, 8.5 if sign.isupper() else 5.0 if len(sign) == 1 else 6.5)
    return total


def text_lines(text: str, columns: float) -> list[str]:
    """The text in lines of at most so many columns, as far as it has spaces."""
    return _filled(re.split(r"(?<=\S)(?= +\S)", text), len, columns)


def tex_lines(tex: str, width: float) -> list[str]:
    """The source in lines of at most this ``width`` in points. No line breaks within braces."""
    if points(tex) <= width:
        return [tex]
    tex = re.sub(r"\\text\{[^}]*", lambda prose: prose[0].replace(" ", r" } \text{"), tex)
    pieces = [""]
    for piece in re.split(r"(?= )", tex.replace(r"\text{}", "")):
        bare = re.sub(r"\\[{}]", "", pieces[-1])
        if bare.count("{") > bare.count("}") or not bare.strip():
            pieces[-1] += piece
        else:
            pieces.append(piece)
    return [re.sub(r" \} \\text\{", " ", line) for line in _filled(pieces, points, width)]


def _filled(pieces: list[str], measure: Callable[[str], float], width: float) -> list[str]:
    """Each line ends at the best place beyond its first third, and of equals at the last."""
    depths = list(accumulate(sum(map(p.count, "([")) - sum(map(p.count, ")]")) for p in pieces))
    ends = [0.0, *accumulate(map(measure, pieces))]

    def badness(k: int) -> int:
        before, after = pieces[k - 1].strip(), pieces[k].strip()
        prose = before.endswith(" }") or (re.search("[a-z]{2}[,:]?$", before) and after.isalpha())
        usual = _PROSE if prose else _AFTER_COMMA if before.endswith((",", r",\;")) else _ELSEWHERE
        return _STARTS.get(after, usual) + 2 * depths[k - 1]

    lines, start = [], 0
    while ends[-1] - ends[start] > width and start + 1 < len(pieces):
        fitting = [k for k in range(start + 1, len(pieces)) if ends[k] - ends[start] <= width]
        late = [k for k in fitting if ends[k] - ends[start] > width / 3] or fitting or [start + 1]
        end = min(reversed(late), key=badness)
        lines.append("".join(pieces[start:end]).strip())
        start = end
    return [*lines, "".join(pieces[start:]).strip()]
