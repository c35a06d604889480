"""When a Gram matrix is worth its memory: the more often it is read, the larger it may be."""

from enum import IntEnum


class Use(IntEnum):
    """Each use of a Gram matrix, with the most points for which it is computed once and kept."""

    ANY = 600
    SMO = 1500
    REPEATED_SMO = 4000  # a ridge or a budget, which reads each row many times
    BAND = 6000  # a subproblem: 290 MB
    MANY_SOLVES = 8000  # 512 MB
    NEWTON = 12_000  # factors and conjugate gradients: 1.15 GB
