"""How the kernel is compiled and cached.

`compiled` marks a function that only compiled code calls. `entry` marks one that Python calls:
it is compiled on first use, with all its callees linked in, and cached on disk. A large callee of
several entries is `shared`, and so is cached too.
"""

import contextlib
import sys
from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from tapisserie_env.jit.cache import ForgivingCache, source_digest
from tapisserie_env.jit.callees import CalleeCompiler
from tapisserie_env.utils.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing compiled allocates, so reference counts are off; nothing divides by zero.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CALLEE = _OPTIONS | {"pipeline_class": CalleeCompiler}
_packages = {"tapisserie_env"}  # those that hold compiled code, and so may hold a callee


def compiled(function: Function) -> Function:
    """Make `function` callable from compiled code."""
    return register_jitable(**_CALLEE)(_noted(function))


def inlined(function: Function) -> Function:
    """The same, and merged into its caller by the optimiser: for a hot function with few."""
    return register_jitable(forceinline=True, **_CALLEE)(_noted(function))


def summing(function: Function) -> Function:
    """The same, and free to add its floats in any order, so that its loop can use vectors."""
    # Optimised by itself, so that the order is the same in any caller.
    options = _OPTIONS | {"forceinline": True, "fastmath": {"reassoc", "contract"}}
    return register_jitable(**options)(_noted(function))


def pasted(function: Function) -> Function:
    """The same, merged before it is compiled: for a thin layer over the rules.

    Numba optimises all callees again with each caller, so each layer less saves seconds.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(_noted(function)))


def shared(function: Function) -> Function:
    """The same, and cached, so that each later entry only links it in.

    To merge it into its callers would gain little speed, and take a quarter longer to compile.
    """
    return _dispatcher(function, no_cpython_wrapper=True)


def announced(subject: str) -> Callable[[Function], Function]:
    """Over an entry or a shared function that is slow to compile: what to call it meanwhile."""

    def noted(dispatcher: Function) -> Function:
        _announcer.subjects[dispatcher] = subject
        return dispatcher

    return noted


def entry(function: Function) -> Function:
    """Compile `function` for calls from Python. It runs without the GIL and checks no bounds."""
    return _dispatcher(function, nogil=True)


class BriefEntry(Generic[Function]):
    """The same, as `call`, for work so short that the call itself is a third of its cost.

    It keeps the GIL and checks no types: every call must pass the types of the first.
    """

    def __init__(self, function: Function) -> None:
        self._dispatcher: Any = _dispatcher(function, nogil=False)
        self.call = cast(Function, self._first_call)

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)


def _dispatcher(function: Function, **options: Any) -> Function:
    if getattr(numba.config, "DISABLE_JIT", False):
        return cast(Function, _refuse_to_interpret)
    # Numba names a cache file after the function and watches only that function's own file.
    # A digest of every possible callee in the name makes an edit anywhere a cache miss.
    _noted(function).__qualname__ += "_" + source_digest(function.__module__, _packages)
    dispatcher: Any = numba.njit(**options, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
        dispatcher._cache = ForgivingCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


def _noted(function: Function) -> Function:
    _packages.add(function.__module__.partition(".")[0])
    return function


def _refuse_to_interpret(*_arguments: object) -> NoReturn:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but the game uses machine instructions that only compiled "
        "code can run: unset that variable"
    )


class _Announcer(event.Listener):
    """Says why the program pauses. A load from the cache raises no compile event."""

    def __init__(self) -> None:
        self.subjects: dict[object, str] = {}
        self._spoken: set[str] = set()

    def on_start(self, event: Any) -> None:
        subject = self.subjects.get(event.data["dispatcher"])
        if subject and subject not in self._spoken:
            self._spoken.add(subject)
            print(f"tapisserie: compiling {subject} for this machine", file=sys.stderr, flush=True)

    def on_end(self, event: Any) -> None:
        """Nothing to add: the program goes on."""


_announcer = _Announcer()
event.register("numba:compile", _announcer)
