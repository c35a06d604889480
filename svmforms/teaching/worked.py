"""A small problem solved as on paper, with the numbers in every step."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from svmforms.arrays import Array
from svmforms.formulations.base import Formulation, require_formulation
from svmforms.lagrangian.breaking import points
from svmforms.lagrangian.notation import (
    ATOM,
    NOTHING,
    Math,
    call,
    commas,
    fill,
    join,
    name,
    norm,
    over,
    primed,
    raised,
    relation,
    sentence,
    words,
)
from svmforms.lagrangian.pages import QUAD, TEXT_WIDTH, Row, Section
from svmforms.teaching.sheets import Sheet, data_table
from svmforms.teaching.working import DIGITS, Working, combination, figure, vector

MOST_POINTS, MOST_FEATURES = 20, 10
WRITTEN_OUT = 8  # points up to which the dual's every term is shown
IN_A_LINE = 3
B, RHO, W, TWO = name("b"), name("rho"), name("w"), figure(2)
NORM2 = norm(W, "²", "^2")


def worked(form: Formulation, X: Any, y: Any, sample_weight: Any = None, **extra: Any) -> Worked:
    """The worked solution of a small problem, from its Gram matrix to its KKT check.

    It prints as text, shows in a notebook, and gives its source by ``latex()``. Its numbers are
    fractions where the answer has short ones, and else decimals.

    Parameters
    ----------
    form
        A formulation whose dual is quadratic over a box, such as ``HardMargin``, ``CSVC``,
        ``NuSVC`` or ``EpsilonSVR``, with any kernel.
    X, y, sample_weight, **extra
        The data, as for ``solve``: at most 20 points, and 10 features.
    """
    require_formulation(form, "worked")
    data = form.read(X, y, sample_weight, extra)
    if data.N > MOST_POINTS or (data.n > MOST_FEATURES and not form.kernel.precomputed):
        raise ValueError(
            f"A worked solution takes at most {MOST_POINTS} points and {MOST_FEATURES} features, "
            f"and this problem has {data.N} and {data.n}. For more, see solve(X, y).exact()."
        )
    return Worked(Working.of(form.solve(X, y, sample_weight, **extra)))


def _equal(*sides: Math) -> Math:
    return reduce(lambda left, right: relation(left, "=", right), sides)


def _listed(label: str, items: list[Math]) -> list[Row]:
    """A few items to a line, so that none is broken."""
    starts = range(0, len(items), IN_A_LINE)
    return [(words("" if k else label), commas(items[k : k + IN_A_LINE])) for k in starts]


def _at(symbol: Math, row: int) -> Math:
    """The symbol with a row's number beneath it."""
    index, below = name(f"x{row}"), symbol.text.rstrip("*′")
    text = below + index.text[1:] + symbol.text[len(below) :]
    return Math(text, symbol.tex + index.tex[1:])


class Worked(Sheet):
    """A worked solution. Its ``answer`` is the ``ExactSolution``, or else the ``Solution``."""

    def __init__(self, working: Working) -> None:
        self._working, self.answer = working, working.answer
        self._problem, self._alpha = p, alpha = working.problem, working.point.alpha
        self._tube, self._N = working.solution.data.task == "regression", len(working.rows)
        self._rows = np.tile(working.rows, p.blocks)
        letters = [primed(name("alpha"), k) for k in range(p.blocks)]
        if self._tube and p.blocks == 2 and (p.signs[: self._N] > 0).all():
            letters = [name("alpha_star"), name("alpha")]
        self._names = [_at(letter, row) for letter in letters for row in working.rows]
        self._used = np.flatnonzero(p.lower < p.upper)
        self._free = (p.lower < alpha) & (alpha < p.upper)

    def _sections(self) -> list[Section]:
        work = self._working
        title = f"{work.solution.formulation!r}" + f", to {DIGITS} digits" * (not work.exact)
        X = work.X[:, : 0 if work.solution.formulation.kernel.precomputed else None]
        return [
            data_table(words(title), work.rows, X, work.y),
            *self._gram(),
            self._dual(),
            self._active_set(),
            self._equations(),
            self._solved(),
            self._function(),
            *self._checks(),
        ]

    def _gram(self) -> Iterator[Section]:
        K, rows = self._problem.basis[: self._N, : self._N], self._working.rows.tolist()
        entry = Math("Kᵢⱼ = K(xᵢ, xⱼ)", "K_{ij} = K(x_i, x_j)")
        labels, size = [_at(name("x"), row) for row in rows], np.abs(K).max()
        cells = [labels, *([figure(value, size) for value in line] for line in K)]
        widest = max(points(cell.tex) for line in cells for cell in line)
        columns = max(1, int((TEXT_WIDTH - 4 * QUAD) // (widest + QUAD)))
        for first in range(0, self._N, columns):
            lines = zip([NOTHING, *labels], cells, strict=True)
            table = [(label, *line[first : first + columns]) for label, line in lines]
            heading = sentence("1. The Gram matrix, ", entry)
            yield Section(words("and its next columns") if first else heading, table)

    def _sum(self, coefficients: Array, rows: Any) -> list[tuple[Any, Math | None]]:
        return [(coefficients[k], self._names[k]) for k in rows]

    def _pulls(self) -> list[Math]:
        """Each point's Σ sα, by which it enters w."""
        sums = (self._used[self._used % self._N == i] for i in range(self._N))
        return [combination(self._sum(self._problem.signs, rows)) for rows in sums]

    def _dual(self) -> Section:
        p, N, used = self._problem, self._N, self._used
        terms = self._sum(p.targets, used)
        terms += [(-p.ridge[k] / 2, raised(self._names[k], TWO)) for k in used]
        own, signs = self._names, p.signs
        letter, general = name("alpha"), ("αᵢαⱼyᵢyⱼ", r"\alpha_i \alpha_j y_i y_j")
        rows: list[Row] = []
        if p.blocks > 1 or self._tube:
            own, signs = [_at(name("c"), row) for row in self._working.rows], p.signs**2
            general = "cᵢcⱼ", "c_i c_j"
            rows = _listed("where", list(map(_equal, own, self._pulls())))
        quadratic = Math(f"Σᵢⱼ {general[0]}Kᵢⱼ", rf"\sum_{{i,j}} {general[1]} K_{{ij}}")
        if N <= WRITTEN_OUT:
            Q = p.basis * np.outer(signs, signs)
            squares = [(Q[i, i], raised(own[i], TWO)) for i in range(N)]
            pairs = [
                (2 * Q[i, j], fill("##", "# #", own[i], own[j]))
                for i in range(N)
                for j in range(i + 1, N)
            ]
            quadratic = fill("(#)", "(#)", combination(squares + pairs))
        limits = [_equal(combination(self._sum(k, used)), figure(to)) for k, to in self._totals()]
        limits.append(commas([self._bounds(k, self._names[k]) for k in used]))
        if len({(p.lower[k], p.upper[k]) for k in used}) == 1:
            limits[-1] = sentence(self._bounds(used[0], letter), " for every multiplier")
        rows += zip([words("subject to"), *[NOTHING] * len(limits)], limits, strict=False)
        objective = combination([*terms, (-1 / (2 * p.lam), quadratic)])
        return Section(words("2. The dual"), [(words("maximise"), objective), *rows])

    def _totals(self) -> list[tuple[Array, Any]]:
        """The dual's equations, each as its coefficients and its right side."""
        p = self._problem
        return [(p.signs, p.balance)] * p.free_b + [(p.signs**2, p.total)] * (p.total is not None)

    def _bounds(self, k: Any, symbol: Math) -> Math:
        lower, upper = self._problem.lower[k], self._problem.upper[k]
        if math.isinf(lower) and math.isinf(upper):
            return sentence(symbol, " has no bounds")
        shown = symbol if math.isinf(lower) else relation(figure(lower), "≤", symbol)
        return shown if math.isinf(upper) else relation(shown, "≤", figure(upper))

    def _values(self, rows: Any) -> list[Math]:
        return [_equal(self._names[k], figure(self._alpha[k])) for k in rows]

    def _active_set(self) -> Section:
        p, used = self._problem, self._used
        groups = {"at the floor": self._alpha <= p.lower, "at the cap": self._alpha >= p.upper}
        rows = [row for n, m in groups.items() for row in _listed(n, self._values(used[m[used]]))]
        rows += _listed("free", [self._names[k] for k in used[self._free[used]]])
        heading = "3. Guess which multipliers are at a bound. Step 7 proves the guess."
        return Section(words(heading), rows)

    def _equations(self) -> Section:
        """f(xᵢ) at each free row and the dual's equations, with what is known on the right."""
        p, free, known = self._problem, np.flatnonzero(self._free), self._alpha * ~self._free
        rows = []
        for k in free:
            slopes = p.basis[k] * p.signs / p.lam
            slopes[k] += p.signs[k] * p.ridge[k]
            more = [(int(p.free_b), B), (-p.signs[k] * (p.total is not None), RHO)]
            right = figure(
                p.signs[k] * p.targets[k] - slopes @ known, np.abs(slopes) @ np.abs(known)
            )
            left = combination(self._sum(slopes, free) + more)
            rows.append((words(f"row {self._rows[k]}"), _equal(left, right)))
        for slopes, total in self._totals() if len(free) else ():
            right = figure(total - slopes @ known, np.abs(known).sum())
            rows.append((words("the dual"), _equal(combination(self._sum(slopes, free)), right)))
        edge = "the tube's edge" if self._tube else "the margin"
        why = "is its loss's slope" if p.ridge.any() else f"puts its point on {edge}"
        heading = f"A free multiplier {why}, which gives an equation."
        return Section(
            words(f"4. {heading if rows else 'None is free, so there are no equations.'}"), rows
        )

    def _solved(self) -> Section:
        work, (low, high) = self._working, self.answer.b_interval
        rows = [row[1:] for row in _listed("", self._values(np.flatnonzero(self._free)))]
        rows.append((_equal(B, figure(work.point.b, np.abs(self.answer.fitted).max())),))
        if self._problem.total is not None:
            rows.append((_equal(RHO, figure(work.point.rho)),))
        if low < high:
            between = relation(relation(figure(low), "≤", B), "≤", figure(high))
            rows.append((sentence("This is the middle: step 7 holds for any ", between, "."),))
        if work.exact and work.exact.several_alphas:
            rows.append((words("Other multipliers are optimal too. These are the simplest."),))
        return Section(words("5. Solve"), rows)

    def _function(self) -> Section:
        work, p, answer = self._working, self._problem, self.answer
        coef, features = p.coef(work.point).reshape(-1, self._N).sum(axis=0), work.features
        f, norm2 = call(name("f"), name("x")), p.norm2(work.point)
        if features is None:
            K = [call(name("K"), _at(name("x"), row), name("x")) for row in work.rows]
            rows = [_equal(f, combination([*zip(coef, K, strict=True), (work.point.b, None)]))]
            if terms := getattr(work.exact, "coefficients", None):
                rows.append(_equal(f, combination((k, _monomial(e)) for e, k in terms.items())))
        else:
            vectors = [vector(x).at(ATOM) for x in features]
            rows = [_equal(W, combination(zip(coef, vectors, strict=True)), vector(answer.w))]
        rows.append(_equal(NORM2, figure(norm2, np.abs(coef) @ np.abs(answer.fitted[work.rows]))))
        if self._tube:
            rows.append(sentence("The tube's width is ", figure(2 * answer.level), "."))
        elif np.ptp(work.solution.fitted) > 1e-9 * work.solution.level:
            width = over(figure(2 * answer.level), norm(W))
            value = figure(float(work.solution.margin_width))
            rows.append(
                sentence("The margin's width is ", join(" ≈ ", r" \approx ", [width, value]), ".")
            )
        return Section(words("6. The function"), [(row,) for row in rows])

    def _checks(self) -> Iterator[Section]:
        work, p, alpha = self._working, self._problem, self._alpha
        f, size = p.values(work.point) + work.point.b, np.abs(self.answer.fitted).max()
        due, y = p.targets + work.point.rho - p.ridge * alpha, np.tile(work.y, p.blocks)
        rows = []
        for k in self._used:
            sign = "=" if self._free[k] else "≥" if alpha[k] <= p.lower[k] else "≤"
            own, at = _at(name("y"), self._rows[k]), call(name("f"), _at(name("x"), self._rows[k]))
            s, score = p.signs[k], fill("##", "# #", own, at)
            value, limit = s * f[k], due[k]
            if self._tube:  # s·f ≥ m is s·(y − f) ≤ s·y − m
                score = combination([(1, own), (-1, at)] if s > 0 else [(1, at), (-1, own)])
                value, limit, sign = s * y[k] - value, s * y[k] - limit, _TURNED[sign]
            elif s != y[k]:
                score = combination([(-1, score)])
            needs = relation(score, sign, figure(limit, size))
            rows.append(
                (*self._values([k]), words("needs"), needs, words("and has"), figure(value, size))
            )
        for first in range(0, len(rows), MOST_POINTS):
            heading = "7. Primal feasibility and complementary slackness"
            yield Section(
                words("and the other side" if first else heading), rows[first:][:MOST_POINTS]
            )
        sums = [
            _equal(
                combination((k * a, None) for k, a in zip(slopes, alpha, strict=True)),
                figure(total),
            )
            for slopes, total in self._totals()
        ]
        objective = self.answer.objective if work.exact else work.solution.primal_objective
        rest = [(words("dual feasibility"), words("each multiplier is within its bounds"))]
        rest += [(NOTHING, each) for each in sums]
        rest.append((words("stationarity"), sentence("step 6 forms ", name("f"), " from them")))
        rest.append((words("no gap"), sentence("both objectives are ", figure(objective))))
        yield Section(words("8. The other KKT conditions"), rest)


_TURNED = {"=": "=", "≥": "≤", "≤": "≥"}


def _monomial(powers: tuple[int, ...]) -> Math | None:
    """The product of x's coordinates x⁽¹⁾, x⁽²⁾ and so on, to these powers."""
    letters = [name("x")] if len(powers) == 1 else list(map(_coordinate, range(len(powers))))
    factors = [raised(x, figure(k)) for x, k in zip(letters, powers, strict=True) if k]
    return join("", " ", factors) if factors else None


def _coordinate(j: int) -> Math:
    return Math(f"x[{j}]", f"x[{j}]")
