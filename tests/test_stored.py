"""Results that the first release pickled open whole, and predict what they predicted then."""

import pickle

import numpy as np
import pytest

import svmforms as sf


@pytest.fixture(scope="module")
def stored(data_folder):
    return pickle.loads((data_folder.parent / "cases/stored-0dc0335.pickle").read_bytes())


def test_scores_and_members_are_unchanged(stored):
    assert len(stored) == 27
    for entry in stored:
        result = entry["result"]
        score = getattr(result, "decision_function", result.predict)
        np.testing.assert_allclose(score(entry["points"]), entry["scores"], rtol=1e-12, atol=1e-12)
        for name, value in entry["members"].items():
            np.testing.assert_array_equal(getattr(result, name), value)


def test_every_member_and_report_works(stored):
    results = [getattr(entry["result"], "solution_", entry["result"]) for entry in stored]
    for solution in (part for result in results for part in getattr(result, "parts", [result])):
        assert isinstance(solution, sf.Solution)
        for name in dir(solution):
            hasattr(solution, name)  # only a member that has no meaning here may raise
        assert vars(solution).keys() >= vars(sf.CSVC().solve([0, 1], [0, 1])).keys() - {"missing"}
        assert solution.certified and solution.kkt().ok and solution.missing is None
        assert len(solution.to_frame()) == len(solution.fitted)
        assert type(solution.formulation).__name__ in solution._repr_html_()
        assert repr(pickle.loads(pickle.dumps(solution))) == repr(solution)
