"""Data as users hold it gives the result of a clean array."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import svmforms as sf
from tests.support import SIDES, assert_close, assert_same_optimum

X, y = sf.datasets.overlapping(30)
X = np.round(4 * X)  # whole numbers, which every type below holds exactly
WEIGHTS = 1 + np.arange(30) % 3

HOLDERS = {
    "lists": np.ndarray.tolist,
    "int8": lambda X: X.astype(np.int8),
    "float32": lambda X: X.astype(np.float32),
    "objects": lambda X: X.astype(object),
    "column-major": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "frame": pd.DataFrame,
    "nullable frame": lambda X: pd.DataFrame(X).convert_dtypes(),
    "csr matrix": sparse.csr_matrix,
    "csc ints": lambda X: sparse.csc_array(X.astype(int)),
    "coo": sparse.coo_array,
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
@pytest.mark.parametrize("kernel", [sf.Linear(), sf.RBF()], ids=["linear", "rbf"])
def test_any_table(hold, kernel):
    form = sf.CSVC(kernel=kernel)
    expected = form.solve(X, y)
    for side in [None, *SIDES]:
        solution = form.solve(hold(X), y, side=side)
        assert_same_optimum(solution, expected)
    assert_close(solution.decision_function(hold(X)), expected.fitted)


@pytest.mark.parametrize(
    "labels",
    [
        y > 0,
        (y + 1) // 2,
        (y + 5).astype(np.uint8),
        y[:, None],
        np.where(y > 0, "yes", "no"),
        np.where(y > 0, "yes", "no").tolist(),
        pd.Series(np.where(y > 0, "yes", "no")),
        pd.Series(np.where(y > 0, "yes", "no"), dtype="category"),
        pd.DataFrame({"ill": y > 0}),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_any_two_labels(labels):
    expected, solution = sf.CSVC().solve(X, y), sf.CSVC().solve(X, labels)
    assert_same_optimum(solution, expected)
    right = solution.predict(X) == np.ravel(labels)
    assert np.flatnonzero(~right).tolist() == expected.categories.misclassified.tolist()


@pytest.mark.parametrize("hold", [list, pd.Series, lambda v: v[:, None], np.float32])
def test_any_targets_and_weights(hold):
    targets = X @ [2, -1] + y
    expected = sf.EpsilonSVR().solve(X, targets, WEIGHTS)
    assert_same_optimum(sf.EpsilonSVR().solve(X, hold(targets), hold(WEIGHTS)), expected)


def test_dummies_beside_numbers():
    frame = pd.get_dummies(pd.DataFrame({"x": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")}))
    expected = sf.CSVC().solve(frame.to_numpy(dtype=float), y)
    assert_same_optimum(sf.CSVC().solve(frame, y), expected)


def test_one_new_point():
    frame = pd.DataFrame(X, columns=["a", "b"])
    solution = sf.CSVC().solve(frame, y)
    for point in (X[3], list(X[3]), frame.iloc[3], frame.iloc[[3]]):
        assert solution.decision_function(point) == pytest.approx([solution.fitted[3]])


def test_series_whose_rows_are_in_another_order_are_refused():
    frame = pd.DataFrame(X).assign(y=y, weight=WEIGHTS)
    shuffled = frame.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="y has the rows of X in another order"):
        sf.CSVC().solve(shuffled[[0, 1]], frame.y)
    with pytest.raises(ValueError, match="sample_weight has the rows of X in another order"):
        sf.CSVC().solve(shuffled[[0, 1]], shuffled.y, frame.weight)
    assert_close(sf.CSVC().solve(shuffled[[0, 1]], shuffled.y).w, sf.CSVC().solve(X, y).w)


@pytest.mark.parametrize("side", [None, *SIDES])
def test_the_callers_arrays_are_neither_changed_nor_relied_on(side):
    data = X + 100, y.astype(float), WEIGHTS.astype(float)
    solution = sf.EpsilonSVR(kernel=sf.RBF()).solve(*data, side=side)
    table = solution.to_frame()
    for array, original in zip(data, (X + 100, y, WEIGHTS), strict=True):
        assert np.array_equal(array, original)
        array[:] = 0
    assert solution.to_frame().equals(table)
    assert_close(solution.predict(X + 100), table.f)
    assert np.array_equal(solution.X, X + 100)


def test_repeated_sparse_entries_are_summed_in_a_copy():
    halves = (X.repeat(2, axis=1).ravel() / 2, np.tile([0, 0, 1, 1], 30), 4 * np.arange(31))
    matrix = sparse.csr_array(halves)
    assert_close(
        sf.CSVC(kernel=sf.RBF()).solve(matrix, y).fitted,
        sf.CSVC(kernel=sf.RBF()).solve(X, y).fitted,
    )
    assert matrix.nnz == 120


def test_an_arrow_table():
    X, y = sf.datasets.moons()
    table = pa.table({"a": X[:, 0], "b": X[:, 1]})
    sol = sf.CSVC().solve(table, y)
    assert sol.data.columns == ("a", "b")
    assert list(sol.predict(table.slice(0, 3))) == list(sf.CSVC().solve(X, y).predict(X[:3]))


def test_a_missing_value_as_a_column_name():
    X, y = sf.datasets.moons()
    frame = pd.DataFrame(X, columns=[1.0, np.nan])
    sol = pickle.loads(pickle.dumps(sf.CSVC().solve(frame, y)))
    assert list(sol.predict(frame)) == list(sol.predict(X))
    with pytest.raises(ValueError, match="reordered"):
        sol.predict(frame.iloc[:, ::-1])
