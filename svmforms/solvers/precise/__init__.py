"""A box's optimum with as many digits as it takes, where those of float64 have run out."""
