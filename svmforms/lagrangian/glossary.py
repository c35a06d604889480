"""The symbols that every statement shares, and what they mean."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from svmforms.data import Task
from svmforms.lagrangian.notation import (
    Math,
    beside,
    call,
    fill,
    name,
    primed,
    relation,
    sentence,
    upright,
    words,
)
from svmforms.lagrangian.symbols import Points, Symbol

RESERVED = ("X", "x", "y", "N", "n", "K", "Phi", "phi", "L", "I", "Y", "U", "Z", "i", "j")

N = name("N").means("the number of points")
n = name("n").means("the number of columns of the data")
LAGRANGIAN = name("L").means("the Lagrangian")
DIAG = upright("diag").means("the diagonal of a matrix")
OWN_CLASS = name("Y").means("has a row for each point, with 1 in the column of its class, else 0")
TARGETS: dict[Task, str] = {
    "classification": "the labels, each plus or minus 1",
    "regression": "the targets",
    "multiclass": "each point's class, as a number from 0 on",
    "unlabelled": "all ones, since there are no labels",
}


def points(letter: str, suffix: str, about: str) -> tuple[Math, Points]:
    """X and its rows x, or the like. ``about`` says which points these are."""
    matrix = name(letter + suffix).means(f"the matrix whose rows are {about}")
    primes = 0 if letter == "X" else int(letter[1:] or 1)
    row = primed(name(f"x{suffix}"), primes)
    return matrix, Points(row.means(f"with an index, one of {about}"), matrix, letter == "X")


@dataclass(frozen=True)
class Function:
    """What a decision function is a function of.

    ``kernel`` is None if it is linear. ``about`` says which points X, U, U2 and so on are. The
    names of its own points and of its own kernel have a suffix.
    """

    kernel: str | None
    about: Mapping[str, str]
    points_suffix: str = ""
    kernel_suffix: str = ""

    @classmethod
    def unknown(cls, suffix: str) -> Function:
        """One of which only the name is known."""
        return cls(f"of the function {suffix[1:]}", {}, suffix, suffix)

    @property
    def diagonal(self) -> Math:
        """K(xᵢ, xᵢ) for each point."""
        matrix, rows = self.features("X")
        return call(DIAG, rows.kernel or beside(matrix, matrix.T))

    def features(self, letter: str) -> tuple[Math, Points]:
        """The matrix of features at the points that have this letter: X itself, or a kernel's Φ."""
        usual = {"X": "the points", "Z": "the points and then the further points"}
        about = self.about.get(letter) or usual.get(letter, "the further points")
        X, rows = points(letter, self.points_suffix if letter == "X" else "", about)
        if self.kernel is None:
            return X, rows
        phi, Phi, K = (name(stem + self.kernel_suffix) for stem in ("phi", "Phi", "K"))
        phi = phi.means(f"the feature map of the kernel {self.kernel}")
        K = K.means(f"the kernel {self.kernel}; without arguments, its Gram matrix on the points")
        meaning = words(f"the matrix whose rows are the features of {about}")
        if rows.training:
            gram = relation(K, "=", beside(Phi, Phi.T))
            Phi = Phi.means(meaning, ", so that ", gram)
        else:
            Phi = _subscripted(Phi, X).means(meaning, ", under ", K)
        return Phi, Points(rows.point, X, rows.training, phi, K)


def gram_matrix(A: Symbol, B: Symbol) -> Math:
    """ABᵀ for two matrices of features: XXᵀ, K, or a block of K such as K_XU."""
    assert A.points and B.points
    K, rows, columns = A.points.kernel, A.points.matrix, B.points.matrix
    if K is None:
        return beside(A.math, B.math.T)
    if A.points.training and B.points.training:
        return K
    block = _subscripted(K, fill("##", "# #", rows, columns))
    return block.means(sentence(K, " between each row of ", rows, " and each of ", columns))


def _subscripted(symbol: Math, subscript: Math) -> Math:
    return fill("#_#", "{#}_{#}" if "_" in symbol.tex else "#_{#}", symbol, subscript)
