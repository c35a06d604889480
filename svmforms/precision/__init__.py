"""Arithmetic with known errors: ``floats`` within float64, and ``digits`` beyond it."""
