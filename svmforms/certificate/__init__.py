"""Bounds, KKT residuals and categories, recomputed in NumPy from the data."""

from svmforms.certificate.categories import Categories
from svmforms.certificate.estimates import Certificate, certify, relative_gap
from svmforms.certificate.report import Condition, KKTReport, Residual
from svmforms.certificate.residuals import kkt_residuals

__all__ = [
    "Categories",
    "Certificate",
    "Condition",
    "KKTReport",
    "Residual",
    "certify",
    "kkt_residuals",
    "relative_gap",
]
