"""Every call besides the bare solve, at three sizes, against its nearest peer or the solve."""

import _thread
import io
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, LinearSVC

import svmforms as sf
from benchmarks.harness import table, timed
from svmforms import plot, zoo
from svmforms.estimators import SVMClassifier

SIZES = (100, 5_000, 50_000)
LIMIT = 15.0  # seconds, after which a call is interrupted
CS = [0.01, 0.1, 1, 10]


class Problem:
    """N points in ten dimensions, with a curved boundary and a little noise.

    A ``flaw`` makes one class 1% of the points, repeats each point about 50 times, or spreads the
    columns' scales from 0.01 to 10,000.
    """

    def __init__(self, N: int, kernel: sf.Kernel, flaw: str = "") -> None:
        rng = np.random.default_rng(31415)
        X = rng.normal(size=(N, 10)).round(3)
        f = X[:, 0] + 0.7 * X[:, 1] + 0.4 * X[:, 0] * X[:, 1] + 0.2 * rng.normal(size=N)
        rows = rng.integers(max(N // 50, 10), size=N) if flaw == "repeated" else np.arange(N)
        self.X, self.f = X[rows], f[rows]
        if flaw == "raw":
            self.X = (self.X + 3) * np.geomspace(0.01, 1e4, 10)
        self.y = self.f > np.quantile(self.f, 0.99 if flaw == "rare" else 0.5)
        self.classes = np.digitize(self.f, [-0.7, 0, 0.7])
        self.data, self.kernel, self.form = (self.X, self.y), kernel, sf.CSVC(kernel=kernel)

    def peer(self) -> Any:
        return LinearSVC(loss="hinge") if self.kernel == sf.Linear() else SVC()

    def solve(self) -> None:
        self.sol = self.form.solve(*self.data)

    def fit_peer(self) -> None:
        self.fitted_peer = self.peer().fit(*self.data)


Call = Callable[[Problem], Any]
PEERS: dict[str, Call] = {
    "solve": Problem.solve,
    "peer's fit": Problem.fit_peer,
    "peer's fit, 4 classes": lambda p: p.peer().fit(p.X, p.classes),
    "peer's predict": lambda p: p.fitted_peer.predict(p.X),
    "`GridSearchCV`": lambda p: GridSearchCV(p.peer(), {"C": CS}, cv=3).fit(*p.data),
    "a scatter plot": lambda p: _png(plt.subplots()[1].scatter(*p.X.T[:2], c=p.y)),
}


class Case(NamedTuple):
    name: str
    call: Call
    against: str = "solve"
    kernel: sf.Kernel = sf.Linear()
    flaw: str = ""
    most: int = SIZES[-1]


def _png(artist: Any) -> None:
    artist.figure.savefig(io.BytesIO(), format="png")
    plt.close(artist.figure)


def _reports(p: Problem) -> Any:
    return str(p.sol.kkt()), str(p.sol), p.sol._repr_html_(), p.sol.to_frame()


def _check(p: Problem) -> Any:
    return p.form.check(*p.data, alpha=p.sol.alpha, b=p.sol.b)


def _ranges(p: Problem) -> Any:
    return sf.valid_ranges(*p.data), sf.equivalents(p.sol)


def _path(p: Problem) -> Any:
    return sf.c_path(p.form, *p.data, C_max=1)


def _tune(p: Problem) -> Any:
    return sf.tune(p.form, *p.data, {"C": CS}, cv=3)


def _one_vs_one(p: Problem) -> Any:
    return sf.OneVsOne(p.form).solve(p.X, p.classes)


def _one_vs_rest(p: Problem) -> Any:
    return sf.OneVsRest(p.form).solve(p.X, p.classes)


def _estimator(p: Problem) -> Any:
    return SVMClassifier(p.form).fit(*p.data)


def _boxed_zoo(p: Problem) -> Any:
    data = {"classification": p.data, "regression": (p.X, p.f), "unlabelled": (p.X + 3,)}
    forms = (
        zoo.LSSVM,
        zoo.PinballSVC,
        zoo.NuSVR,
        zoo.QuantileRegression,
        zoo.OneClassSVM,
        zoo.SVDD,
    )
    return [form(kernel=p.kernel).solve(*data[form.task]) for form in forms]


def _banded_zoo(p: Problem) -> Any:
    forms = [
        (zoo.ElasticNetSVC(), {}),
        (zoo.RobustSVC(), {}),
        (zoo.FairSVC(), {"group": p.X[:, 1] > 0}),
        (zoo.SVMPlus(), {"privileged": p.f[:, None] ** 2}),
    ]
    return [form.solve(*p.data, **extra) for form, extra in forms]


RBF, MIDDLE = sf.RBF(), SIZES[1]
CASES = [
    Case("`kkt`, `to_frame` and the displays", _reports),
    Case("`check`", _check),
    Case("`check`", _check, kernel=RBF),
    Case("`predict`", lambda p: p.sol.predict(p.X), "peer's predict"),
    Case("`predict`", lambda p: p.sol.predict(p.X), "peer's predict", RBF, most=MIDDLE),
    Case("`valid_ranges` and `equivalents`", _ranges),
    Case("`valid_ranges` and `equivalents`", _ranges, flaw="repeated"),
    Case("`compare`, 1 s a run", lambda p: sf.compare(p.form, *p.data, time_limit=1)),
    Case("`c_path` to C = 1", _path, most=MIDDLE),
    Case("`c_path` to C = 1", _path, flaw="rare"),
    Case("`c_path` to C = 1", _path, flaw="repeated"),
    Case("`c_path` to C = 1", _path, flaw="raw", most=MIDDLE),
    Case("`c_path` to C = 1", _path, kernel=RBF),
    Case("`sweep`, 4 values", lambda p: sf.sweep(p.form, *p.data, C=CS), flaw="raw"),
    Case("`tune`, 4 values × 3 folds", _tune, "`GridSearchCV`"),
    Case("`tune`, 4 values × 3 folds", _tune, "`GridSearchCV`", RBF, most=MIDDLE),
    Case("`OneVsOne`", _one_vs_one, "peer's fit, 4 classes", RBF, most=MIDDLE),
    Case("`OneVsRest`", _one_vs_rest, "peer's fit, 4 classes"),
    Case("`SVMClassifier.fit`", _estimator, "peer's fit", RBF, "rare"),
    Case("`audit`", lambda p: sf.audit(p.fitted_peer, *p.data), "peer's fit"),
    Case("`audit`", lambda p: sf.audit(p.fitted_peer, *p.data), "peer's fit", RBF, most=MIDDLE),
    Case("`derive_dual`", lambda p: str(sf.derive_dual(p.form, *p.data))),
    Case("`derive_dual`", lambda p: str(sf.derive_dual(p.form, *p.data)), kernel=RBF),
    Case("`exact`", lambda p: p.sol.exact()),
    Case("zoo: the six whose dual is a box", _boxed_zoo),
    Case("zoo: four on a band", _banded_zoo),
    Case("zoo: `CrammerSinger`", lambda p: zoo.CrammerSinger().solve(p.X, p.classes), most=MIDDLE),
    Case("`plot.boundary`", lambda p: _png(plot.boundary(p.sol)), "a scatter plot"),
    Case("`plot.kkt`", lambda p: _png(plot.kkt(p.sol)), "a scatter plot", RBF),
    Case("`plot.hulls`", lambda p: _png(plot.hulls(p.X[:, :2], p.y, nu=0.5)), "a scatter plot"),
]  # fmt: skip

_problem = cache(Problem)


def _seconds(call: Call, problem: Problem) -> float:
    """The call's time, or infinity if it passes the limit."""
    alarm = threading.Timer(LIMIT, _thread.interrupt_main)
    alarm.start()
    try:
        return timed(partial(call, problem), budget=0.1, most=5)[0]
    except KeyboardInterrupt:
        alarm.join(0.1)
        if alarm.is_alive():  # the user's own Ctrl-C
            raise
        return np.inf
    finally:
        alarm.cancel()


@cache
def _yardstick(name: str, problem: Problem) -> float:
    """The peer's time. This also leaves the fitted models ready, so that no call is charged."""
    if name != "solve":
        _yardstick("peer's fit" if name == "peer's predict" else "solve", problem)
    return _seconds(PEERS[name], problem)


def _cell(case: Case, N: int) -> str:
    if case.most < N:
        return "–"
    problem = _problem(N, case.kernel, case.flaw)
    yardstick = _yardstick(case.against, problem)
    try:
        seconds = _seconds(case.call, problem)
    except ValueError as error:
        if "limit is" not in str(error) and not isinstance(error, sf.NotRationalError):
            raise
        return "refused"
    if seconds == np.inf:
        return f"over {LIMIT:g} s"
    return f"{_figure(seconds * 1000)} ms, {_figure(seconds / yardstick)}×"


def _figure(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _rows() -> Iterator[list[str]]:
    for case in CASES:
        notes = ["linear" if case.kernel.explicit else "RBF", *filter(None, [case.flaw])]
        yield [case.name, ", ".join(notes), case.against, *(_cell(case, N) for N in SIZES)]


def run() -> None:
    with warnings.catch_warnings(action="ignore"):  # the peers' warnings that they stopped early
        warm = Problem(1200, RBF)  # loads the compiled loops, matplotlib and pandas
        warm.solve(), _one_vs_one(warm), _path(Problem(300, sf.Linear(), "raw"))
        _path(warm), _reports(warm), _png(plot.kkt(warm.sol))
        header = ["call", "data", "against", *(f"N = {N:,}" for N in SIZES)]
        table(
            "Everything else: the time, and its ratio to a peer's or to one C-SVC solve's",
            header,
            _rows(),
        )
    print(
        "\nThe peer is `LinearSVC(loss='hinge')` or `SVC()`. The data have ten features, "
        "with three decimals. Rare: one class is 1%. Repeated: each point about 50 times. "
        "Raw: scales from 0.01 to 10,000. Refused: past a stated limit, at once. "
        "A dash was not run."
    )
