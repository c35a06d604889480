"""Sequential minimal optimisation, for kernels and for wide dense data."""
