"""The lifted picture, against the feature map and the plane's equation."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial import ConvexHull

import svmforms as sf
from svmforms import plot
from svmforms.plot.lifting import _section, lifted
from tests.plot.reading import same_points

X, y = sf.datasets.circles(60)
H = np.c_[X, (X**2).sum(axis=1)]
BOWL = sf.CSVC(10, kernel=sf.FeatureMap(lambda X: np.c_[X, (X**2).sum(axis=1)]))


def solid(ax, *gids):
    found = np.hstack([line.get_data_3d() for line in ax.lines if line.get_gid() in gids]).T
    return found[np.isfinite(found).all(axis=1)]


def test_the_rings_are_lifted_and_their_boundary_lies_in_the_plane():
    sol = BOWL.solve(pd.DataFrame(X, columns=["a", "$b$"]), y)
    ax = lifted(sol)
    assert same_points(solid(ax, "inside", "points", "violating"), H)
    assert same_points(solid(ax, "support"), H[sol.support])
    curve = solid(ax, "boundary")
    assert curve[:, 2] == pytest.approx((curve[:, :2] ** 2).sum(axis=1))
    assert curve @ sol.w + sol.b == pytest.approx(0, abs=2e-3)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_zlabel()) == ("a", r"\$b\$", "h₃(x)")
    ax.figure.draw_without_rendering()


def test_three_columns_need_no_map_and_panels_are_solid():
    sol = sf.CSVC(10).solve(sparse.csr_array(H), y)
    (ax,) = plot.panels([sol], lifted, names=["p", "q", "r"])
    assert same_points(solid(ax, "support"), H[sol.support])
    assert ax.get_zlabel() == "r"


def test_a_plane_through_the_middle_of_a_cube_is_a_regular_hexagon():
    corners = _section(np.array([[0.0, 2]] * 3), np.ones(3), -3)
    assert corners.sum(axis=1) == pytest.approx([3] * 6)
    sides = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1)
    assert sides == pytest.approx(2**0.5)
    assert ConvexHull(corners[:, :2]).volume == pytest.approx(3)


def test_refusals_name_the_cause_and_leave_no_figure():
    sol = BOWL.solve(X, y)
    refusals = {
        "three explicit": lambda: lifted(sf.CSVC(kernel=sf.RBF()).solve(X, y)),
        "FeatureMap": lambda: lifted(sf.CSVC().solve(X, y)),
        "two classes": lambda: lifted(sf.EpsilonSVR().solve(H, X[:, 0])),
        "list of three": lambda: lifted(sol, names="abc"),
        "3-D axes": lambda: lifted(sol, ax=Figure().add_subplot()),
    }
    for cause, call in refusals.items():
        with pytest.raises(ValueError, match=cause):
            call()
    assert plt.get_fignums() == []
