"""Formulations from the literature as a researcher writes them, each with a plain cvxpy reference.

``papers`` has 23, ``zoo`` the references for svmforms' own, and ``unseen`` those that were written
after the solvers had been tuned.
"""

from tests.literature import papers, zoo
from tests.literature.cases import CASES, Case

__all__ = ["CASES", "Case", "papers", "zoo"]
