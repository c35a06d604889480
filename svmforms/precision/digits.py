"""Arrays of numbers with as many digits as are asked for, by MPFR."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

import gmpy2
import numpy as np

from svmforms.arrays import Matrix, dense

exp, cos = (np.frompyfunc(function, 1, 1) for function in (gmpy2.exp, gmpy2.cos))
pi = gmpy2.const_pi


def working(bits: int) -> AbstractContextManager[Any]:
    """Round to this many bits, in this thread."""
    return gmpy2.context(precision=bits)


def long(values: Matrix) -> Any:
    """Floats, exactly as they are, as numbers of the working precision."""
    return np.frompyfunc(gmpy2.mpfr, 1, 1)(dense(values))
