"""Reading a statement's expressions: is it convex, and does a kernel mean anything in it?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import cvxpy as cp
import numpy as np
import qdldl
from scipy import sparse

from svmforms.arrays import Array, Matrix, eigenvalue_rounding
from svmforms.statement.evaluation import evaluate
from svmforms.statement.function import DecisionFunction
from svmforms.statement.program import Program, written

# A term such as pos(w − 5) or huber(w) ignores w's direction at some sizes, so many are tried.
SIZES = (1e-12, 1e-6, 1.0, 1.0, 1e6, 1e12, 1e24, 1e24)
# cvxpy builds these from other atoms, so only a number in the formula gives each away.
APPROXIMATIONS = {0.02301291**0.5: "log_normcdf", 3.62887: "loggamma"}


def holds(expression: cp.Expression, variable: cp.Variable) -> bool:
    """Whether the variable occurs in the expression."""
    return any(found is variable for found in expression.variables())


def terms(expression: cp.Expression) -> Iterator[cp.Expression]:
    """Every subexpression, innermost first."""
    for arg in expression.args:
        yield from terms(arg)
    yield expression


def _parts(program: Program) -> Iterator[tuple[str, cp.Expression | cp.Constraint]]:
    yield "the objective", program.objective
    yield from ((f"the constraint {name}", part) for name, part in program.constraints.items())


def approximation(program: Program) -> str | None:
    """The name of an atom in the statement that cvxpy only approximates."""
    for constant in program.problem.constants():
        value = constant.value
        first = (value.data if sparse.issparse(value) else value).flat[:1]
        if constant.size < 50 and first.size and float(first[0]) in APPROXIMATIONS:
            return APPROXIMATIONS[float(first[0])]
    return None


def require_convex(program: Program, owner: str, integers: bool = False) -> None:
    """Raise, naming the innermost term at fault, unless cvxpy's rules prove the problem convex.

    With ``integers``, it need only be convex once its whole-number variables are relaxed.
    """
    if not isinstance(program, Program):
        raise TypeError(
            f"{owner} must return sf.Program(objective, name=constraint, ...), not {program!r}."
        )
    names = Counter(variable.name() for variable in program.problem.variables())
    for variable in program.problem.variables():
        if (variable.attributes["boolean"] or variable.attributes["integer"]) and not integers:
            raise ValueError(
                f"{owner} is not convex: the variable {variable} takes whole values, so no dual "
                f"can prove an optimum. form.primal(X, y).problem hands it to an integer solver."
            )
        if variable.is_complex():
            raise ValueError(f"{owner} has the complex variable {variable}. Use two real ones.")
        if names[variable.name()] > 1:
            raise ValueError(
                f"{owner} has two variables named {variable.name()!r}. Rename one: w, b and f "
                f"belong to the decision function."
            )
    for where, part in _parts(program):
        if part.is_dcp():
            continue
        for term in (term for arg in part.args for term in terms(arg) if not term.is_dcp()):
            inner = " and ".join(
                arg.curvature.lower() for arg in term.args if not arg.is_constant()
            )
            raise ValueError(
                f"{owner} is not convex by cvxpy's rules (DCP): in {where}, the term "
                f"{written(term)} is neither convex nor concave, given that its parts are {inner}. "
                f"Restate that term."
            )
        term = next((arg for arg in part.args if not arg.is_affine()), part.args[0])
        raise ValueError(
            f"{owner} is not convex: in {where}, {written(part)}, the term {written(term)} is "
            f"{term.curvature.lower()}. Minimise convex terms or maximise concave ones, and "
            f"constrain only by convex ≤ concave or affine == affine."
        )


def require_semidefinite(P: Matrix, owner: str) -> None:
    """Raise unless the objective's Hessian is semidefinite, which ``assume_PSD`` takes on trust."""
    diagonal = P.diagonal()
    tolerance = eigenvalue_rounding(len(diagonal), np.abs(P.data).max(initial=0))
    if (2 * diagonal + tolerance >= abs(P).sum(axis=1)).all():  # as for squares and graphs
        return
    # The pivots have the signs of the eigenvalues.
    raised = sparse.triu(P + tolerance * sparse.eye_array(len(diagonal)), format="csc")
    if not (qdldl.Solver(raised, upper=True).factors()[1] > 0).all():
        raise ValueError(
            f"{owner} is not convex: a quad_form in its objective has a matrix that is declared "
            f"positive semidefinite, and is not. Drop the matrix's negative eigenvalues."
        )


class _Rotation:
    """Looks for a term that changes when the features are rotated."""

    def __init__(self, program: Program, functions: Sequence[DecisionFunction]) -> None:
        self.program, self.weights = program, [f.w for f in functions]
        self.lengths = {id(vars(f).get(name)) for f in functions for name in ("norm", "norm2")}

    @cached_property
    def pairs(self) -> list[tuple[dict[str, Array], dict[str, Array]]]:
        """Values for the variables, before and after w is mirrored."""
        rng, found = np.random.default_rng(0), []
        others = {v.name(): rng.uniform(1, 2, v.shape) for v in self.program.problem.variables()}
        mirror = rng.normal(size=self.weights[0].shape[0])
        mirror /= np.linalg.norm(mirror)
        for size in SIZES:
            drawn = {w.name(): size * rng.normal(size=w.shape) for w in self.weights}
            turned = {
                key: w - 2 * np.multiply.outer(mirror, mirror @ w) for key, w in drawn.items()
            }
            found.append((others | drawn, others | turned))
        return found

    def blind(self, term: cp.Expression) -> bool:
        with np.errstate(all="ignore"):
            before, after = np.array(
                [[evaluate(term, v) for v in pair] for pair in self.pairs]
            ).swapaxes(0, 1)
        return bool(np.allclose(before, after, 1e-11, 0))

    def search(self, term: cp.Expression) -> tuple[cp.Expression | None, bool]:
        """The term at fault, and whether w's coordinates still show in this one."""
        if isinstance(term, cp.Variable):
            return None, any(term is w for w in self.weights)
        if id(term) in self.lengths:
            return None, False
        if isinstance(term, cp.transforms.indicator):
            return next((term for c in term.args if self.in_part(c) is not None), None), False
        found = [self.search(arg) for arg in term.args]
        fault = next((fault for fault, _ in found if fault is not None), None)
        if fault is not None or not any(shows for _, shows in found):
            return fault, False
        if self.blind(term):
            return None, False
        return (None, True) if term.is_quadratic() else (term, False)  # squares may yet be summed

    def in_part(self, part: cp.Expression | cp.Constraint) -> cp.Expression | None:
        args = part.args
        if isinstance(part, cp.SOC):
            args = [args[0], cp.norm(args[1], 2, axis=part.axis if args[1].ndim == 2 else None)]
        faults = (part if shows else fault for fault, shows in map(self.search, args))
        return next((fault for fault in faults if fault is not None), None)


def coordinate_use(program: Program, functions: Sequence[DecisionFunction]) -> str | None:
    """A term that changes when the features are rotated, or None if only ‖w‖₂ and f matter."""
    rotation = _Rotation(program, functions)
    for where, part in _parts(program):
        if (fault := rotation.in_part(part)) is not None:
            return f"{written(fault)} in {where}"
    return None


def require_kernel_valid(
    program: Program, functions: Sequence[DecisionFunction], kernel: object, owner: str
) -> None:
    """Raise if the statement needs the coordinates of w, which this kernel does not fix."""
    use = coordinate_use(program, functions)
    if use:
        raise ValueError(
            f"{owner} can't take the kernel {kernel!r}: {use} depends on the coordinates of the "
            f"features, and a kernel fixes only their inner products. Use w through f.values, "
            f"f.norm and f.norm2 alone, or pass the features as a FeatureMap."
        )
