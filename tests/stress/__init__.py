"""Seeded random problems, judged by code that shares nothing with the library.

``python -m tests.stress`` runs 20,000 of them, and ``python -m tests.stress 500 510`` a range.
"""
