"""Formulations from the literature, each written with public names alone, as yours would be."""

from svmforms.zoo.crammer_singer import CrammerSinger
from svmforms.zoo.distance_weighted import DWD
from svmforms.zoo.elastic_net import ElasticNetSVC
from svmforms.zoo.fair import FairSVC
from svmforms.zoo.least_squares import LSSVM
from svmforms.zoo.multiple_kernels import MultipleKernelSVC
from svmforms.zoo.nu_svr import NuSVR
from svmforms.zoo.one_class import OneClassSVM
from svmforms.zoo.ordinal import OrdinalSVM
from svmforms.zoo.pinball import PinballSVC
from svmforms.zoo.quantile import QuantileRegression
from svmforms.zoo.ranking import RankSVM
from svmforms.zoo.robust import RobustSVC
from svmforms.zoo.svdd import SVDD
from svmforms.zoo.svm_plus import SVMPlus
from svmforms.zoo.universum import UniversumSVC

__all__ = [
    "DWD",
    "LSSVM",
    "SVDD",
    "CrammerSinger",
    "ElasticNetSVC",
    "FairSVC",
    "MultipleKernelSVC",
    "NuSVR",
    "OneClassSVM",
    "OrdinalSVM",
    "PinballSVC",
    "QuantileRegression",
    "RankSVM",
    "RobustSVC",
    "SVMPlus",
    "UniversumSVC",
]
