"""What a statement's own code calls the arrays that it computes."""

from __future__ import annotations

import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np
from scipy import sparse

from svmforms.lagrangian.known import Known

_INSTALLED = ("<frozen", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


@contextmanager
def noting_arrays(form: Any, found: list[tuple[str, Any]]) -> Iterator[None]:
    """Add pairs of a name and an array: local variables, and functions with what they return.

    It watches the modules of the formulation's classes, and any code that is not a library's.
    """
    modules = {kind.__module__ for kind in type(form).__mro__}

    def is_own(frame: FrameType) -> bool:
        module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        library = file.startswith(_INSTALLED) or module.startswith("svmforms.")
        return module in modules or not library

    def watch(frame: FrameType, event: str, result: Any) -> None:
        if event == "return" and is_own(frame):
            named = [*frame.f_locals.items(), (frame.f_code.co_name, result)]
            found[:0] = [  # a caller returns later, and its names come first
                (key.strip("_"), value)
                for key, value in named
                if key.strip("_").isidentifier()
                and (isinstance(value, np.ndarray | Known) or sparse.issparse(value))
            ]

    if sys.getprofile() is not None:  # a profiler is running, which could not be put back
        yield
        return
    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)
