"""Stopping a run at a point where it can save."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_STOPS = ("SIGINT", "SIGTERM", "SIGBREAK")  # the last is Windows' alone


@contextlib.contextmanager
def polite_interrupts() -> Iterator[threading.Event]:
    """Ctrl-C, SIGTERM or SIGHUP sets the event. A second Ctrl-C or SIGTERM stops at once."""
    asked = threading.Event()

    def note(_signal: int, _frame: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    handlers = {getattr(signal, name): note for name in _STOPS if hasattr(signal, name)}
    # A terminal that closes may send two hang-ups. Under nohup, they must stay ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        handlers[signal.SIGHUP] = lambda _signal, _frame: asked.set()
    if threading.current_thread() is not threading.main_thread():
        handlers.clear()
    before = {kind: signal.signal(kind, handler) for kind, handler in handlers.items()}
    try:
        yield asked
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)
