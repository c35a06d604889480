"""Kernels as immutable values that can be added, multiplied and scaled."""

from svmforms.kernels.base import Kernel, Pairing
from svmforms.kernels.custom import Clipped, Columns, FeatureMap, Function, Precomputed, as_kernel
from svmforms.kernels.series import Fourier, Spline
from svmforms.kernels.standard import RBF, Linear, Polynomial, Sigmoid

__all__ = [
    "RBF",
    "Clipped",
    "Columns",
    "FeatureMap",
    "Fourier",
    "Function",
    "Kernel",
    "Linear",
    "Pairing",
    "Polynomial",
    "Precomputed",
    "Sigmoid",
    "Spline",
    "as_kernel",
]
