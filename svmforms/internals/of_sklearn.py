"""What svmforms takes from inside scikit-learn. ``tests/test_internals.py`` guards it."""

from __future__ import annotations

from inspect import Parameter, signature
from typing import Any


def fitted_gamma(model: Any) -> float:
    """What a LIBSVM model's ``gamma="scale"`` came to."""
    return float(model._gamma)


def keep_requests(estimator: Any, routing: Any) -> None:
    """Store an estimator's metadata requests where ``clone`` carries them over."""
    estimator._metadata_request = routing


def takes_weights(scorer: Any) -> bool:
    """Whether a scorer, or a function that serves as one, accepts ``sample_weight``."""
    if hasattr(scorer, "_accept_sample_weight"):
        return scorer._accept_sample_weight()
    parameters = signature(scorer).parameters.values()
    return any(p.name == "sample_weight" or p.kind is Parameter.VAR_KEYWORD for p in parameters)
