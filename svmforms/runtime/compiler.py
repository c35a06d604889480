"""numba, which is slow to load. So a module of compiled loops is imported only on first use."""

import sys
from collections.abc import Callable
from threading import Lock
from typing import Any

import numba
from numba.core import event
from numba.extending import overload

from svmforms.runtime import lanes

NOTICE = "svmforms is compiling its loops. That takes a few seconds, once after installing."
EXACTLY = {"nnan", "ninf", "nsz"}  # the liberties that change no finite result
_registering = Lock()


def compiled(function: Callable[..., Any], liberties: Any = True) -> Any:
    """Compile on first call, release the GIL, and keep the machine code for later processes."""
    shared: Any = {"fastmath": EXACTLY, "error_model": "numpy"}
    with _registering:
        while lanes.unregistered:
            called, body = lanes.unregistered.pop()
            overload(called, shared, strict=False)(lambda *types, body=body: body)
    options: Any = shared | {"nogil": True, "fastmath": liberties}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written to
        return numba.njit(**options)(function)


class _Notice(event.Listener):
    """Says so the first time that a process waits. Loading from the cache is no such event."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("svmforms"):
            self.given = True
            print(NOTICE, file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
