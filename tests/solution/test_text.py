"""Labels and column names that hold <, $ and _ stay text in every table and every picture."""

import re
from html import unescape

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.svm import SVC

import svmforms as sf
from svmforms import plot

# Read as mathematics, each of these fails to parse. A leading _ hides an entry from a legend.
COLUMNS = [r"_<i>$\a$", r"<u> $x_$"]
LABELS = pd.Series([r"<s>$\b$", r"_<q>$_$", r"c<p>$^$"]).to_numpy()

points, classes = sf.datasets.three_classes(24, noise=0.3)
X = pd.DataFrame(points.round(1), columns=COLUMNS)
MANY, y = LABELS[classes], LABELS[classes % 2]
FORM = sf.CSVC()


def solved():
    return FORM.solve(X, y)


def swept():
    return sf.sweep(FORM, X, y, C=[0.1, 1])


def regression(columns=COLUMNS):
    return sf.EpsilonSVR().solve(X[columns], X[COLUMNS[1]])


TABLES = {
    "solution": solved,
    "check": lambda: FORM.check(X, y, w=-solved().w, b=-solved().b),
    "exact": lambda: solved().exact(),
    "one against one": lambda: sf.OneVsOne(FORM).solve(X, MANY),
    "one against the rest": lambda: sf.OneVsRest(FORM).solve(X, MANY),
    "all at once": lambda: sf.zoo.CrammerSinger().solve(X, MANY),
    "audit": lambda: sf.audit(SVC(kernel="linear").fit(X, MANY), X, MANY),
    "sweep": swept,
    "path": lambda: sf.c_path(FORM, X, y, C_max=1),
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_tables(make):
    result = make()
    html = result._repr_html_()
    assert not re.search("<[iusqp]>[ $]", html)
    assert "mathjax_ignore" in html
    for name in [*COLUMNS, *LABELS]:
        assert (name in repr(result)) == (name in unescape(html))


PICTURES = {
    "points": (lambda: plot.points(X, MANY), [*COLUMNS, *LABELS]),
    "separators": (lambda: plot.separators(X, y), [*COLUMNS, *LABELS[:2]]),
    "hulls": (lambda: plot.hulls(X, y), [*COLUMNS, *LABELS[:2]]),
    "surface": (lambda: plot.surface(solved()), COLUMNS),
    "tube": (lambda: plot.tube(regression(COLUMNS[:1])), COLUMNS[:1]),
    "kkt": (lambda: plot.kkt(solved()), LABELS[:2]),
    "architecture": (lambda: plot.architecture(solved()), []),
    "coefficients": (lambda: plot.coefficients(swept()), COLUMNS),
    "c_path": (lambda: plot.c_path(sf.c_path(FORM, X, y, C_max=1)), []),
    "roc": (lambda: plot.roc({COLUMNS[0]: solved()}, X, y), COLUMNS[:1]),
    "many classes": (lambda: plot.boundary(sf.OneVsOne(FORM).solve(X.assign(z=1), MANY)), LABELS),
}


@pytest.mark.parametrize(("draw", "names"), PICTURES.values(), ids=PICTURES)
def test_pictures(draw, names):
    figure = draw().figure
    figure.draw_without_rendering()
    shown = " ".join(text.get_text() for text in figure.findobj(Text)).replace(r"\$", "$")
    plt.close(figure)
    assert [name for name in names if name not in shown] == []
