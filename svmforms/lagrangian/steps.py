"""A derivation laid out step by step, as on a blackboard."""

from __future__ import annotations

from dataclasses import replace

from svmforms.lagrangian.affine import Affine, Applied, applied
from svmforms.lagrangian.atoms import write_norm
from svmforms.lagrangian.conjugates import Norm
from svmforms.lagrangian.derivation import DerivedDual
from svmforms.lagrangian.elimination import Bend, Lagrangian
from svmforms.lagrangian.glossary import LAGRANGIAN
from svmforms.lagrangian.notation import (
    DOT,
    NOTHING,
    SUM,
    ZERO,
    Math,
    fill,
    relation,
    sentence,
    words,
)
from svmforms.lagrangian.pages import Row, Section
from svmforms.lagrangian.perspectives import positive, times
from svmforms.lagrangian.printing import Writer
from svmforms.lagrangian.statement import Constraint, boxes, labelled, tidied


def dual_rows(derived: DerivedDual, writer: Writer) -> list[Row]:
    """The dual problem, with its constraints as a book would give them."""
    dual = derived.statement
    tidy = [tidied(constraint) for constraint in dual.constraints]
    return replace(dual, constraints=tidy).boxed_rows(writer)


def steps(derived: DerivedDual, writer: Writer) -> list[Section]:
    """From the primal as it was stated to the dual."""
    primal, lagrangian = derived.primal, derived.lagrangian
    heading = words("Primal, with the multiplier of each constraint")
    sections = [Section(heading, primal.labelled_rows(writer))]
    changes = ["as a minimum"] if primal.maximises else []
    if derived.roles:
        changes.append("with slack variables")
    if changes:
        heading = words(f"The same problem {', '.join(changes)}")
        sections.append(Section(heading, lagrangian.primal.labelled_rows(writer)))
    sections.append(Section(words("Form the Lagrangian"), _lagrangian(lagrangian, writer)))
    sections += [_conjugation(Bend.of(c, lagrangian.slopes), writer) for c in lagrangian.curves]
    if gradients := _gradients(lagrangian, writer):
        other = "other " if lagrangian.curves else ""
        sections.append(
            Section(words(f"Set its gradient in each {other}variable to zero"), gradients)
        )
    if lagrangian.removed:
        sections.append(Section(words("Eliminate multipliers"), _eliminations(lagrangian, writer)))
    sign = ", with its sign changed back" if primal.maximises else ""
    heading = words(f"Substitute, which gives the dual{sign}")
    return [*sections, Section(heading, dual_rows(derived, writer))]


def _lagrangian(lagrangian: Lagrangian, writer: Writer) -> list[Row]:
    rows: list[Row] = [
        (relation(LAGRANGIAN, "=", NOTHING), writer.show(lagrangian.primal.objective))
    ]
    for constraint, m in lagrangian.multipliers.items():
        excess = constraint.excess
        templates = ("− #", "{} - #") if excess.negative else ("+ #", "{} + #")
        term = applied("product", Affine.of(m), excess.unsigned).total()
        rows.append((NOTHING, fill(*templates, writer.show(term))))
    return rows


def _conjugation(bend: Bend, writer: Writer) -> Section:
    """The step that minimises L over a curve's argument, and the fact that it rests on."""
    curve, pull, price = bend
    h = Affine.of(curve.block).times(curve.sign)
    if isinstance(curve, Norm):
        dual = curve.dual(pull).sole
        assert isinstance(dual, Applied)
        norms = [write_norm(block, DOT) for block in (curve.block, dual)]
        fact = sentence(": the dual norm of ", norms[0], " is ", norms[1])
    else:
        fact = sentence(", by the conjugate of ", writer.relation(h))
    terms = times(price, h).total() - times(curve.x, pull).total()
    rows = [
        (words("its terms"), writer.show(terms)),
        (words("their infimum"), writer.show(bend.least)),
        *labelled("if", [(each,) for each in boxes([*map(tidied, bend.domain)], writer)]),
    ]
    if bend.domain:
        rows.append((words("and otherwise"), Math("−∞", r"{-}\infty")))
    if not (positive(price) or isinstance(curve, Norm)):
        rows.append((NOTHING, words("A quotient by zero stands for its limit.")))
    return Section(sentence("Minimise ", LAGRANGIAN, " over ", writer.show(curve.x), fact), rows)


def _thus(premise: Math, conclusion: Math) -> Math:
    return fill("#  ⇒  #", r"# \quad \Rightarrow \; #", premise, conclusion, level=SUM)


def _gradients(lagrangian: Lagrangian, writer: Writer) -> list[Row]:
    rows: list[Row] = []
    curved = {curve.variable for curve in lagrangian.curves}
    for x in (x for x in lagrangian.primal.unknowns if x not in curved):
        gradient = lagrangian.gradient(x)
        line = writer.line(Affine.of(x), gradient)
        derivative = fill("∂#/∂#", r"\partial # / \partial #", LAGRANGIAN, line.show(Affine.of(x)))
        row = relation(relation(derivative, "=", line.show(gradient)), "=", ZERO)
        if x in lagrangian.minimisers:
            row = _thus(row, writer.relation(Affine.of(x), "=", lagrangian.minimiser(x)))
        rows.append((row,))
    return rows


def _eliminations(lagrangian: Lagrangian, writer: Writer) -> list[Row]:
    rows: list[Row] = []
    for constraint, m in lagrangian.multipliers.items():
        if (formula := lagrangian.removed.get(m)) is None:
            continue
        row = writer.relation(Affine.of(m), "=", formula)
        if m in lagrangian.idle:
            row = sentence(row, ", since ", constraint.written(writer), " holds without it")
        elif (m, formula) in lagrangian.tight.values():
            row = sentence(row, ", since a larger one gains nothing")
        elif constraint.sign == "≤":
            row = relation(row, "≥", ZERO)
            if formula.blocks:
                bound = tidied(Constraint(m.name, Affine(m.shape), "≤", formula))
                row = _thus(row, *boxes([bound], writer))
        rows.append((row,))
    return rows


def kkt(derived: DerivedDual, writer: Writer) -> Section:
    """The conditions that hold at the optimum, and nowhere else."""
    lagrangian = derived.lagrangian
    constraints = lagrangian.primal.constraints
    removed = {m: lagrangian.removed.get(m) for m in lagrangian.multipliers.values()}
    formulas = {x: f for x, f in (lagrangian.minimisers | removed).items() if f is not None}
    products = [
        applied("product", lagrangian.multiplier(c), c.right - c.left)
        for c in constraints
        if c.sign == "≤" and lagrangian.multiplier(c).terms
    ]
    groups = {
        "primal feasibility": [c.written(writer) for c in constraints],
        "dual feasibility": boxes([tidied(c) for c in derived.statement.constraints], writer),
        "zero gradient": [
            *(writer.relation(*curve.attained(u, c)) for curve, u, c in lagrangian.bends),
            *(writer.relation(Affine.of(x), "=", formula) for x, formula in formulas.items()),
        ],
        "complementary slackness": [writer.relation(x, "=", Affine(())) for x in products],
    }
    rows = [row for key, group in groups.items() for row in labelled(key, [(x,) for x in group])]
    return Section(words("KKT conditions"), rows)
