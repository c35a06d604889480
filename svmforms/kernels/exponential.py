"""exp in place. NumPy's is five times slower in float64, unless the processor has AVX-512."""

import math
from functools import partial

import numpy as np

from svmforms.arrays import Array
from svmforms.runtime.compiler import EXACTLY, compiled

SERIES = tuple(1 / math.factorial(k) for k in range(13, 1, -1))
ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in a float's last bits
LOG_2 = (0.6931471803691238, 1.9082149292705877e-10)  # the first has 21 bits to spare


@partial(compiled, liberties={*EXACTLY, "contract"})
def exp_in_place(values: Array, least: float) -> None:
    """x ← exp(max(x, least)) to within two roundings, as 2ᵏ·exp(r) with |r| ≤ ½ log 2."""
    for i in range(len(values)):
        x = max(values[i], least)
        rounded = np.float64(x * (1 / math.log(2)) + ROUNDER)
        k = rounded - ROUNDER
        r, series = (x - k * LOG_2[0]) - k * LOG_2[1], 0.0
        for term in SERIES:
            series = series * r + term
        power = np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)
        values[i] = (1 + (r + r * r * series)) * power
