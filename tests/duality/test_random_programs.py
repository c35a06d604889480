"""Derived duals of seeded random programs, against the primal solved directly."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import svmforms as sf
from svmforms.lagrangian import derive
from svmforms.lagrangian.statement import tidied
from tests.duality.support import assert_solves


def random_program(rng, conic):
    """A feasible and bounded LP or QP in up to four blocks, of any of the shapes and atoms.

    If it is ``conic``, it has norms and smooth functions too, anywhere.
    """
    shapes = [(), (1,), (3,), (3,), (4,), (3, 2)]
    pick = lambda options: options[rng.integers(len(options))]  # noqa: E731
    blocks = [cp.Variable(pick(shapes), name=f"x{i}") for i in range(rng.integers(1, 5))]

    named = [cp.Constant(pick([-1.0, 0.0, 0.5, 1.0, 3.0]), name=key) for key in ("C", "tau")]

    def mapped(x, shape):
        if x.shape in (shape, ()) and rng.random() < 0.8:
            factor = pick([1, -1, 2.5, rng.integers(-1, 3, shape), *named, *named])
            return cp.multiply(factor, x + np.zeros(shape))
        if x.ndim == 2 and shape == (3,):
            return pick([x[:, 0], cp.sum(x, axis=1), x @ rng.normal(size=2)])
        A = rng.normal(size=(int(np.prod(shape)), x.size))
        return cp.reshape(A @ cp.vec(x, order="F"), shape, order=pick("FC"))

    def affine():
        shape = pick(blocks).shape
        return sum(mapped(pick(blocks), shape) for _ in range(rng.integers(1, 4)))

    def kinked():
        x = affine() + rng.normal()
        return pick([cp.pos, cp.abs, cp.neg, cp.max, lambda x: cp.maximum(x, -2 * x, 0.5)])(x)

    def curved():
        x = pick([pick(blocks), affine() / 3 + rng.normal()])
        positive = x - np.min(x.value) + 1
        column = cp.vec(x, order="F")
        matrix = cp.reshape(x, (x.shape[0] if x.ndim else 1, -1), order="F")
        options = [
            lambda: cp.norm(column),
            lambda: cp.pnorm(column, pick([1.5, 3])),
            lambda: cp.norm(matrix, axis=pick([0, 1])),
            lambda: pick([cp.normNuc, cp.sigma_max])(matrix),
            lambda: cp.norm(column[:1]) + cp.norm(column[-2:]),
            lambda: pick([cp.exp, cp.logistic, cp.square, cp.sum_squares, cp.huber])(x),
            lambda: cp.log_sum_exp(matrix, axis=pick([None, 0, 1])),
            lambda: cp.power(x, 4),
            lambda: cp.power(positive, pick([-2, -1, 1.5, 3])),
            lambda: -pick([cp.log, cp.log1p, cp.entr, cp.sqrt])(positive),
            lambda: cp.power(cp.pos(x), 1.5),
            lambda: cp.square(cp.norm(column) + cp.sum(cp.abs(x))),
            lambda: pick([cp.pos, cp.exp, cp.max])(curved() / 4 - 1),
            lambda: cp.abs(cp.norm(column)) + cp.inv_pos(cp.sqrt(cp.sum(positive))),
        ]
        return pick(options)()

    def convex():
        if conic:
            term = curved()
            return cp.sum(cp.multiply(rng.integers(1, 3, term.shape), term))
        x = affine() + rng.normal()
        term = pick([kinked(), cp.square(x), cp.huber(x, 0.5), cp.square(cp.pos(x)), x])
        return cp.sum(cp.multiply(rng.integers(0, 3, term.shape), term))

    for x in blocks:
        x.value = rng.uniform(0.1, 1, x.shape)
    objective, constraints = convex() + convex(), []
    for x in blocks:  # each is boxed or priced, so that the optimum is finite
        style = rng.integers(4)
        if style == 0:
            objective += cp.sum(cp.multiply(rng.uniform(1, 2, x.shape), cp.square(x)))
            constraints += [x >= 0] * rng.integers(2)
        elif style == 1:
            objective += cp.sum_squares(x - 1)
        else:
            constraints += [x >= 0, x <= 2] if style == 2 else [cp.abs(x) <= 2]
    for _ in range(rng.integers(4)):  # each holds at the blocks' present values
        x, k = affine(), curved() if conic else kinked()
        constraints.append(pick([x == x.value, x >= x.value - 0.3, *[k <= k.value + 0.3] * 2]))
    goal = pick([cp.Minimize(objective), cp.Maximize(-objective)])
    return sf.Program(goal, **{f"m{i}": c for i, c in enumerate(constraints)})


def assert_derives(primal):
    optimum = primal.problem.solve("CLARABEL")
    derived = derive(primal)
    dual = derived.program
    tight = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-10)
    assert dual.problem.solve("CLARABEL", **tight) == pytest.approx(optimum, rel=1e-6, abs=1e-6)
    variables = {key: x.value for key, x in dual.variables.items()}
    multipliers = {k: c.dual_value for k, c in dual.constraints.items() if c.dual_value is not None}
    assert_solves(primal, optimum, *derived.recover(variables, multipliers))
    return derived


@pytest.mark.parametrize("conic", [False, True])
@settings(max_examples=35, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_random_statements(conic, seed):
    rng = np.random.default_rng(seed)
    dual = assert_derives(random_program(rng, conic)).statement
    # What is shown is a rearrangement of what is solved.
    point = {m: rng.normal(size=m.shape) for m in dual.unknowns}
    for constraint in (c for c in dual.constraints if tidied(c) is not c):
        solved, shown = (c.excess.value(point) for c in (constraint, tidied(constraint)))
        solved, shown = (v / (np.abs(v).max() or 1) for v in (solved, shown))
        assert np.allclose(shown, solved) or (
            constraint.sign == "=" and np.allclose(shown, -solved)
        )
