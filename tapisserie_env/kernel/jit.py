"""How the kernel is compiled and cached.

`compiled` marks a function that only compiled code calls. `entry` marks one that Python calls:
it is compiled on first use, with all its callees linked in, and cached on disk.
"""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from tapisserie_env.squares import Kind

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing compiled allocates, so reference counts are off; nothing divides by zero.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Make `function` callable from compiled code."""
    return register_jitable(**_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """The same, and merged into its caller by the optimiser: for a hot function with few."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def pasted(function: Function) -> Function:
    """The same, merged before it is compiled: for a thin layer over the rules.

    Numba optimises all callees again with each caller, so each layer less saves seconds.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def entry(function: Function) -> Function:
    """Compile `function` for calls from Python. It runs without the GIL and checks no bounds."""
    # Numba names a cache file after the function and watches only that function's own file.
    # A digest of every possible callee in the name makes an edit anywhere a cache miss.
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
        dispatcher.enable_caching()
    _announcer.entries.add(dispatcher)
    return cast(Function, dispatcher)


@functools.cache
def _digest(folder: Path) -> str:
    """A digest of all that an entry in `folder` may use: its folder, the kernel and `Kind`."""
    settings = (list(Kind), getattr(numba.config, "BOUNDSCHECK", None))
    digest = hashlib.sha256(repr(settings).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")) + sorted(folder.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


class _Announcer(event.Listener):
    """Says once why the program pauses. A load from the cache raises no compile event."""

    def __init__(self) -> None:
        self.entries: set[object] = set()
        self.spoken = False

    def on_start(self, event: Any) -> None:
        if not self.spoken and event.data["dispatcher"] in self.entries:
            self.spoken = True
            print(
                "tapisserie: compiling the game for this machine; it takes some seconds, "
                "and is cached where a folder is writable",
                file=sys.stderr,
                flush=True,
            )

    def on_end(self, event: Any) -> None:
        """Nothing to add: the program goes on."""


_announcer = _Announcer()
event.register("numba:compile", _announcer)
