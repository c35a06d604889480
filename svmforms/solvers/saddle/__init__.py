"""Losses with a shared part, by an interior-point method on the band of rows that matter.

``band`` chooses the rows, ``part`` is the problem in those alone, and ``path`` solves it. Each step
is one system of ``newton``, in the geometry that ``jordan`` gives the cones.
"""
