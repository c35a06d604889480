"""Formulations from the literature as a researcher writes them, each with a plain cvxpy reference.

``papers`` has 23, ``zoo`` the references for svmforms' own, and ``unseen`` six that the solvers
were not tuned on.
"""

from tests.literature import papers, unseen, zoo
from tests.literature.cases import CASES, Case

__all__ = ["CASES", "Case", "papers", "unseen", "zoo"]
