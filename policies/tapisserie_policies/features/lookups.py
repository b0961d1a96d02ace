"""What is worked out once for a board, kept for many boards within a bound."""

import functools
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board import Board, load_board
from tapisserie_env.board.cache import BoardCache, boards_in_use
from tapisserie_env.board.plans import board_from, plan_keys
from tapisserie_env.core.games import Games
from tapisserie_env.envs.buffer_pool import BufferPool
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.layout import offset_of, plan_width

MAZES = 4096  # of each size, unless more are in use
FEW_ROWS = 64  # any cache has room for their boards

_EXACT_ROLL = offset_of("exact_roll")
_NO_TABLES: Bytes = np.empty((0, 0), np.int8)
Build = Callable[[Board, bool], Bytes]  # takes `exact_roll`


class Found(NamedTuple):
    """Row i of a batch has `tables[slots[i]]`."""

    tables: Bytes
    slots: Integers


class Lookups:
    """One kind of table, for each board and rule of walking that is asked for."""

    def __init__(self, build: Build) -> None:
        self._of_board = BoardCache(lambda *key: build(*key)[None], FEW_ROWS)
        self._shelf = functools.cache(lambda _plan_bytes: _Shelf(build))

    def of_board(self, board: Board, exact_roll: bool) -> Bytes:
        """Its table, as the only row."""
        tables: Bytes = self._of_board[board, exact_roll]
        return tables

    def of_games(self, games: Games, rows: Integers) -> Found:
        options = games.options
        if options.mazes and len(rows):
            return self._shelf(options.plan_bytes).find(games.plans[rows], options.exact_roll)
        return Found(
            self.of_board(options.board, options.exact_roll), np.zeros(len(rows), np.int64)
        )

    def of_observations(self, observations: Bytes) -> Found:
        """On the board, and by the rule, that each shows."""
        is_exact, rows = observations[:, _EXACT_ROLL] != 0, len(observations)
        if rows and (shown := plan_width(observations.shape[1])):
            return self._shelf(shown).find(observations[:, -shown:], is_exact)
        board = load_board()
        if (exact_rows := np.count_nonzero(is_exact)) in (0, rows):
            return Found(self.of_board(board, bool(exact_rows == rows)), np.zeros(rows, np.int64))
        both = np.concatenate([self.of_board(board, False), self.of_board(board, True)])
        return Found(both, is_exact.astype(np.int64))


def make_room_for(observations: Bytes) -> None:
    """Before a batch is taken in parts, so that the caches hear of all its boards."""
    rows, shown = len(observations), plan_width(observations.shape[1])
    if shown and rows > FEW_ROWS and rows > boards_in_use():
        plan_keys(observations[:, -shown:], observations[:, _EXACT_ROLL] != 0)


class _Shelf:
    """The tables of boards of one size. A full one is left for a new one.

    Nothing that has a reader is written over, so a thread may go on with what it has found.
    """

    def __init__(self, build: Build) -> None:
        self._build, self._lock = build, threading.Lock()
        self._slots: dict[bytes, int] = {}
        self._tables = _NO_TABLES

    def find(self, plans: Bytes, is_exact: NDArray[np.bool_] | bool) -> Found:
        keys = plan_keys(plans, is_exact)
        with self._lock:
            slots = list(map(self._slots.get, keys))
            if None in slots:
                self._add([*dict.fromkeys(keys)])
                slots = list(map(self._slots.get, keys))
            return Found(self._tables, np.full(len(plans), slots, np.int64))

    def _add(self, wanted: list[bytes]) -> None:
        for key in [key for key in wanted if key not in self._slots]:
            table = self._build(board_from(key[1:]), bool(key[0]))
            if len(self._slots) == len(self._tables):
                self._move(wanted, table.shape)
            self._tables[len(self._slots)] = table
            self._slots[key] = len(self._slots)

    def _move(self, wanted: list[bytes], shape: tuple[int, ...]) -> None:
        """It grows to twice the boards in use, so that each table is built at most about twice."""
        room = max(MAZES, 2 * boards_in_use())
        kept = [*self._slots] if len(self._slots) < room else [*self._slots.keys() & wanted]
        size = min(room, 4 * (len(kept) + len(wanted)))
        rows = [self._tables[self._slots[key]] for key in kept]
        if size == len(self._tables):  # its memory then comes back, unless someone is reading it
            rows = [row.copy() for row in rows]
        else:
            self._memory = BufferPool((size, *shape))
        self._slots, self._tables = {}, _NO_TABLES
        tables = self._memory.take()
        for slot, row in enumerate(rows):
            tables[slot] = row
        self._tables, self._slots = tables, {key: slot for slot, key in enumerate(kept)}
