"""Menus, sliders and points that solve and redraw as they move."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets
import numpy as np

from svmforms.errors import NotCertifiedError
from svmforms.formulations.base import Formulation
from svmforms.multiclass import OneVsOne
from svmforms.plot.cloud import MOST_SHOWN
from svmforms.plot.explorer import menus, readings
from svmforms.plot.explorer.board import Board
from svmforms.plot.explorer.controls import Choice
from svmforms.plot.explorer.failures import explained
from svmforms.plot.explorer.picture import Picture
from svmforms.plot.explorer.points import Points

MOST_LIVE = 500  # with more points, a drag is solved for when it ends, not while it lasts
NO_EDITING = f"Editing needs one or two features, and at most {MOST_SHOWN:,} points."


class Explorer(widgets.VBox):
    """The widget that ``explore`` returns.

    Attributes
    ----------
    solution
        The certified solution on show. It is None during a solve, and after one that failed.
    error
        What the last solve raised, or None.
    figure
        The picture on show.
    toy, formulation, kernel
        The menu of toy problems, and the two ``Choice``s with their ``menu`` and ``sliders``.
    new_class, new_value
        The label that a new point gets, in classification and in regression on two features.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        formulations: Sequence[Any] | None,
        kernels: Sequence[Any] | None,
        extra: dict[str, Any],
    ) -> None:
        self._formulations, self._kernels = list(formulations or ()), list(kernels or ())
        for form in self._formulations:
            if not isinstance(form, Formulation):
                raise TypeError(f"formulations must be a list such as [CSVC()], but has {form!r}.")
        if X is not None and y is None and not self._formulations:
            raise ValueError("y is missing: the explorer needs one value for each row of X.")
        if X is None and not (y is None and extra.get("sample_weight") is None):
            raise ValueError("X is missing: y and sample_weight can't go with the toy problems.")
        self._extra, self._picture, self.board = extra, Picture(), Board()
        self.figure = self._picture.figure
        self.solution: Any = None
        self.error: BaseException | None = None

        self.toy = widgets.Dropdown(options=menus.toys_for(self._formulations), description="data")
        self._points = self._read(*(menus.TOYS[self.toy.value]() if X is None else (X, y)))
        self._live = self._points.N <= MOST_LIVE
        self.formulation = Choice("formulation", self.redraw, self._live)
        self.kernel = Choice("kernel", self.redraw, self._live)
        self.new_class = widgets.Dropdown(description="new points").add_class("pen")
        self.new_value = widgets.FloatText(description="new y", continuous_update=True)
        self.new_value.add_class("pen")
        self.gestures = widgets.HTML().add_class("gestures")
        top = [self.toy] * (X is None) + [self.new_class, self.new_value, self.gestures]
        super().__init__([widgets.HBox(top), self.formulation.box, self.kernel.box, self.board])
        self.add_class("svmforms-explorer")
        self.toy.observe(self._change_toy, "value")
        self.board.on_msg(lambda _, message, buffers: self._edit(**message))
        self._start()

    @property
    def X(self) -> Any:
        """The points, with every edit so far."""
        return self._points.X

    @property
    def y(self) -> Any:
        """Their labels, with every edit so far."""
        return self._points.y

    def redraw(self, still: bool = False) -> None:
        """Solve with the present settings, and show the result or why there is none.

        Parameters
        ----------
        still
            Keep the limits of the axes, so that a point that is being dragged stays in the hand.
        """
        self._withdraw()
        form = None
        try:
            changes = {f"kernel__{name}": value for name, value in self.kernel.settings.items()}
            changes |= self.formulation.settings | {"kernel": self.kernel.chosen}
            form = self.formulation.chosen.with_params(**changes)
            sol = self._solve(form)
            self._picture.show(self._points, sol, still)
            self._publish(sol, readings.verdict(sol))
        except (Exception, KeyboardInterrupt) as error:
            self.error = error
            self._picture.show_failure(self._points, form, error, still)
            choices = self.formulation, self.kernel
            self._publish(None, explained(error, self._points, *choices, self._picture.starred))
            if not isinstance(error, ValueError | NotCertifiedError):
                raise  # a bug needs its traceback, and an interrupt must stop the caller too

    def __repr__(self) -> str:
        return "The svmforms explorer, which needs a running notebook."

    def _withdraw(self) -> None:
        """Disown the result before anything changes, as an interrupt can come at any line."""
        self.solution, self.error, self.board.solving = None, None, True

    def _solve(self, form: Formulation) -> Any:
        several = form.task == "classification" and len(np.unique(self._points.labels)) > 2
        scheme: Any = OneVsOne(form) if several else form
        sol = scheme.solve(self.X, self.y, **{"progress": False} | self._extra)
        if not sol.certified:  # as after time_limit= or raw=
            raise NotCertifiedError("The solve ended before its result was certified.", sol)
        return sol

    def _publish(self, sol: Any, verdict: str) -> None:
        """Send the browser the picture, with all that belongs to it."""
        primal, dual = ([], []) if sol is None else readings.sides(sol)
        dropdowns = [self.toy, self.formulation.menu, self.kernel.menu]
        sliders = [*self.formulation.sliders.values(), *self.kernel.sliders.values()]
        scene = {
            "serial": self.board.scene.get("serial", 0) + 1,
            "state": "failed" if sol is None else "solved",
            "verdict": verdict,
            "primal": primal,
            "dual": dual,
            "png": self._picture.png(),
            "frame": self._picture.frame(),
            "marks": self._marks(sol),
            "live": self._live,
            "controls": [[menu.model_id, "index", menu.index] for menu in dropdowns]
            + [[slider.model_id, "value", slider.value] for slider in sliders],
        }
        self._offer_gestures()
        with self.board.hold_sync():
            self.board.scene, self.board.solving, self.solution = scene, False, sol

    def _marks(self, sol: Any) -> list[list[Any]]:
        """The name, place and tooltip of each point that can be edited."""
        points, places = self._points, self._picture.places
        if places is None:
            return []
        tips = [f"row {row}" for row in range(points.N)]
        if sol is not None:
            name, values = readings.multipliers(sol)
            tips = [f"{tip}: {name} = {value:.4g}" for tip, value in zip(tips, values, strict=True)]
        rows = np.flatnonzero(points.weights)
        return [[points.names[row], *places[row].tolist(), tips[row]] for row in rows]

    def _offer_gestures(self) -> None:
        """Say what the pointer can do here, and show the controls that go with that."""
        points, editable = self._points, self._picture.places is not None
        by_value = editable and points.relabellable and points.quantity
        by_class = editable and points.relabellable and not points.quantity
        gestures = {
            "<b>Drag</b> a point to move it.": True,
            "<b>Click</b> it to change its class.": by_class,
            "<b>Click</b> it to give it the new y.": by_value,
            "<b>Shift-click</b> or right-click it to remove it.": points.resizable,
            "<b>Click an empty spot</b> to add one.": points.resizable,
        }
        possible = " ".join(text for text, on in gestures.items() if on)
        self.gestures.value = possible if editable else NO_EDITING
        self.new_class.layout.display = None if by_class and points.resizable else "none"
        self.new_value.layout.display = None if by_value else "none"

    def _edit(self, gesture: str, stamp: str, name: Any = None, at: Sequence[float] = ()) -> None:
        """Act on a message from the board."""
        points, at = self._points, at[: self._picture.free]
        row = points.names.index(name) if name in points.names else None  # None if it has gone
        try:
            self._withdraw()
            if gesture == "add" and points.resizable:
                k = self.new_class.index
                points.add(at, self.new_value.value if k is None else points.classes[k])
                self.formulation.offer(self._offered, menus.ranges_for(points))
            elif gesture in ("drag", "drop") and row is not None:
                points.move(row, at)
            elif gesture == "relabel" and row is not None and points.relabellable:
                points.relabel(row, self.new_value.value)
            elif gesture == "remove" and row is not None and points.resizable:
                points.remove(row)
            self.redraw(still=gesture == "drag")
        finally:
            self.board.answered = stamp

    def _read(self, X: Any, y: Any) -> Points:
        return Points(X, y, {form.task for form in self._formulations}, self._extra)

    def _change_toy(self, change: Any) -> None:
        self._withdraw()
        self._points = self._read(*menus.TOYS[change.new]())
        self._start()

    def _start(self) -> None:
        """Fit the menus to new data, and solve."""
        points, ranges = self._points, menus.ranges_for(self._points)
        self._offered = self._formulations or menus.formulations_for(points)
        self.formulation.offer(self._offered, ranges)
        self.kernel.offer(menus.kernels_for(points, self._kernels, self._formulations), ranges)
        self.new_class.options = [(f"class {label}", k) for k, label in enumerate(points.classes)]
        self.new_class.index = 0 if len(points.classes) else None
        self.redraw()
