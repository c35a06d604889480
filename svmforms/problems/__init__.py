"""The numeric forms of a statement, from the most general to the fastest.

``cone_program`` holds any convex statement. ``elimination`` removes its slacks, which leaves the
``saddle`` form: losses with a shared part. Where nothing is shared but ‖w‖² and the intercept, that
is a ``margin`` problem, whose dual is a ``box``. ``lowerings`` gives the built-ins' directly.
"""

from svmforms.problems.box import BoxQP, Point
from svmforms.problems.variants import Budgeted, Logistic, SparseLP

__all__ = ["BoxQP", "Budgeted", "Logistic", "Point", "SparseLP"]
