"""The lock that keeps two threads from stepping the same games at once."""

from _thread import RLock
from typing import Any


class GameLock(RLock):  # type: ignore[misc]
    """The kernel checks an action and plays it without the GIL. A copy gets a lock of its own."""

    def __reduce__(self) -> tuple[Any, ...]:
        return GameLock, ()
