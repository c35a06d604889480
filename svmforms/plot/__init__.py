"""Pictures fit for a slide. Each function takes ``ax=``, returns the axes and sets no style."""

from svmforms.plot.candidates import candidate
from svmforms.plot.classifiers import boundary
from svmforms.plot.convex import hulls
from svmforms.plot.geometry import hyperplane, points, separators
from svmforms.plot.grids import panels
from svmforms.plot.ingredients import architecture, kernels, losses
from svmforms.plot.interactive import explore
from svmforms.plot.lifting import lifted
from svmforms.plot.paths import c_path, coefficients
from svmforms.plot.prices import price
from svmforms.plot.regression import surface, tube
from svmforms.plot.selection import grid, roc, validation
from svmforms.plot.slackness import kkt, weak_duality
from svmforms.plot.solving import comparison, convergence, primal_dual
from svmforms.plot.steps import smo_step

__all__ = [
    "architecture",
    "boundary",
    "c_path",
    "candidate",
    "coefficients",
    "comparison",
    "convergence",
    "explore",
    "grid",
    "hulls",
    "hyperplane",
    "kernels",
    "kkt",
    "lifted",
    "losses",
    "panels",
    "points",
    "price",
    "primal_dual",
    "roc",
    "separators",
    "smo_step",
    "surface",
    "tube",
    "validation",
    "weak_duality",
]
