"""SVM formulations as cvxpy problems, primal and dual, with results that prove themselves."""

from importlib import import_module
from types import ModuleType

from svmforms import datasets, losses, zoo
from svmforms.analysis.audit import audit
from svmforms.analysis.compare import compare
from svmforms.analysis.equivalent import NotUniqueWarning, equivalent, equivalents
from svmforms.analysis.path import c_path
from svmforms.analysis.ranges import valid_ranges
from svmforms.analysis.sweep import sweep
from svmforms.analysis.tune import tune
from svmforms.certificate import Categories, KKTReport
from svmforms.data import Data
from svmforms.duality import check_dual, derive_dual
from svmforms.errors import (
    IndefiniteKernelError,
    Interval,
    NotCertifiedError,
    NotSeparableError,
    ParameterRangeError,
    SolveInterrupted,
    require,
)
from svmforms.formulations.base import Formulation
from svmforms.formulations.budget import BudgetSVC
from svmforms.formulations.c_svc import CSVC
from svmforms.formulations.epsilon_svr import EpsilonSVR
from svmforms.formulations.hard_margin import HardMargin
from svmforms.formulations.hinge import HingeSVC
from svmforms.formulations.intercept import OptionalIntercept
from svmforms.formulations.nu_svc import NuSVC
from svmforms.formulations.penalized import PenalizedSVC, PenalizedSVR
from svmforms.formulations.sparse_svc import SparseSVC
from svmforms.formulations.tasks import (
    Classification,
    Multiclass,
    MultiRegression,
    Regression,
    Unlabelled,
)
from svmforms.kernels import (
    RBF,
    Clipped,
    Columns,
    FeatureMap,
    Fourier,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    Sigmoid,
    Spline,
)
from svmforms.lagrangian import NotDerivableError
from svmforms.multiclass import OneVsOne, OneVsRest
from svmforms.rational import ExactSolution, NotRationalError
from svmforms.sensitivity import derivative, leave_one_out
from svmforms.solution import Solution
from svmforms.solution.rules import NewRows, TrainedFunction
from svmforms.statement.function import DecisionFunction, Gram
from svmforms.statement.program import Program
from svmforms.statement.training import Training

__all__ = [
    "CSVC",
    "RBF",
    "BudgetSVC",
    "Categories",
    "Classification",
    "Clipped",
    "Columns",
    "Data",
    "DecisionFunction",
    "EpsilonSVR",
    "ExactSolution",
    "FeatureMap",
    "Formulation",
    "Fourier",
    "Gram",
    "HardMargin",
    "HingeSVC",
    "IndefiniteKernelError",
    "Interval",
    "KKTReport",
    "Kernel",
    "Linear",
    "MultiRegression",
    "Multiclass",
    "NewRows",
    "NotCertifiedError",
    "NotDerivableError",
    "NotRationalError",
    "NotSeparableError",
    "NotUniqueWarning",
    "NuSVC",
    "OneVsOne",
    "OneVsRest",
    "OptionalIntercept",
    "ParameterRangeError",
    "PenalizedSVC",
    "PenalizedSVR",
    "Polynomial",
    "Precomputed",
    "Program",
    "Regression",
    "Sigmoid",
    "Solution",
    "SolveInterrupted",
    "SparseSVC",
    "Spline",
    "TrainedFunction",
    "Training",
    "Unlabelled",
    "audit",
    "c_path",
    "check_dual",
    "compare",
    "datasets",
    "derivative",
    "derive_dual",
    "equivalent",
    "equivalents",
    "leave_one_out",
    "losses",
    "require",
    "sweep",
    "tune",
    "valid_ranges",
    "zoo",
]


def __getattr__(name: str) -> ModuleType:
    """The parts that are loaded on first use, as two of them need matplotlib and scikit-learn."""
    if name in ("plot", "estimators", "teaching"):
        return import_module(f"svmforms.{name}")
    raise AttributeError(f"module 'svmforms' has no attribute {name!r}")
