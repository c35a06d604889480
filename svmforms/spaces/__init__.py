"""The training points in feature space, held as features, as a Gram matrix or as a kernel."""

from svmforms.spaces.base import Space
from svmforms.spaces.choose import feature_space
from svmforms.spaces.features import FeatureSpace
from svmforms.spaces.gram import GramSpace, KernelSpace
from svmforms.spaces.storage import Use

__all__ = ["FeatureSpace", "GramSpace", "KernelSpace", "Space", "Use", "feature_space"]
