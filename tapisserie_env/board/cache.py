"""Caches of what is worked out for a board. Their bound follows the number of boards in use.

Under a fixed bound, a batch with a few more boards would push out each one before it came round.
"""

import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")

_LARGEST_BATCH = 0  # no object has this id
_boards_in_use = {_LARGEST_BATCH: 0}  # by the id of what holds them


def hold_boards(holder: object, count: int) -> None:
    """Every cache leaves room for so many more boards, for as long as `holder` lives."""
    _boards_in_use[id(holder)] = count
    weakref.finalize(holder, _boards_in_use.pop, id(holder))


def note_batch(boards: int) -> None:
    """Observations may come back when their games are gone, as those of a dataset do."""
    _boards_in_use[_LARGEST_BATCH] = max(_boards_in_use[_LARGEST_BATCH], boards)


def boards_in_use() -> int:
    return sum(_boards_in_use.values())


class BoardCache(dict[tuple[Hashable, ...], Value]):
    """`build` with a memory, in two generations: what a whole generation has not used goes."""

    def __init__(self, build: Callable[..., Value], least: int) -> None:
        self._build, self._least, self._room = build, least, least
        self._older: dict[tuple[Hashable, ...], Value] = {}

    def __call__(self, *key: Any) -> Value:
        return self[key]

    def __missing__(self, key: tuple[Hashable, ...]) -> Value:
        found = self._older.pop(key, None)
        value = self._build(*key) if found is None else found
        if len(self) >= self._room:
            self._room = max(self._least, boards_in_use())
        if len(self) >= self._room:
            self._older = self.copy()
            self.clear()
        self[key] = value
        return value


def cached_by_board(least: int) -> Callable[[Callable[..., Value]], BoardCache[Value]]:
    """It keeps up to twice the boards in use, or twice `least`."""
    return lambda build: BoardCache(build, least)
