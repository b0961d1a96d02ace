"""Making sure that the open runs save, however the program is stopped."""

import atexit
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

_STOPS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
_closers: dict[Path, Callable[[], None]] = {}  # by the folder of each open run


def opened(folder: Path, close: Callable[[], None]) -> None:
    """While any run is open, SIGTERM and a closed terminal act as Ctrl-C does."""
    _closers[folder.resolve()] = close
    _replace_handlers((signal.SIG_DFL, _ignore), _interrupt)


def closed(folder: Path) -> None:
    _closers.pop(folder.resolve(), None)
    _replace_handlers((_interrupt, _ignore), _interrupt if _closers else signal.SIG_DFL)


def close_any_in(folder: Path) -> None:
    """A notebook's cell that is run again takes over from its last run."""
    _closers.get(folder.resolve(), lambda: None)()


@atexit.register
def _close_all() -> None:
    for close in [*_closers.values()]:
        close()


def _interrupt(_signal: int, _frame: object) -> None:
    _replace_handlers((_interrupt,), _ignore)  # a terminal that closes may send two
    raise KeyboardInterrupt


def _ignore(_signal: int, _frame: object) -> None:
    """The run is saving already."""


def _replace_handlers(present: tuple[Any, ...], handler: Any) -> None:
    """Any other is the program's own, as under nohup, and stays."""
    if threading.current_thread() is threading.main_thread():
        for kind in _STOPS:
            if signal.getsignal(kind) in present:
                signal.signal(kind, handler)
