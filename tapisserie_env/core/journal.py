"""Whole histories for a batch of games, whose own logs keep only the latest events."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.events import Entry, Event, as_seen, logged_since
from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Integers


class SeatHistory(list[Event]):
    """A list of every `Event` of a game, as one seat saw it.

    Its attribute `since_choice` lists the latest events, from the seat's last unforced move on.
    """

    def __init__(self, events: Iterable[Event] = (), chose_at: int = 0) -> None:
        super().__init__(events)
        self.since_choice = self[chose_at:]


class Journal:
    """Every deal and move of `games` must go through it."""

    def __init__(self, games: Games) -> None:
        self.games = games
        self._entries: dict[int, list[Entry]] = {}
        self._told: dict[int, defaultdict[int, list[Event]]] = {}  # by game, then by seat
        self._chose_at = np.zeros((len(games), games.options.players), np.int64)

    def deal(self, rows: Integers) -> None:
        self.games.deal(rows)
        self._chose_at[rows] = 0
        for row in rows.tolist():
            self._entries[row] = logged_since(self.games, 0, row)
            self._told[row] = defaultdict(list)

    def play(self, rows: Integers, actions: Integers) -> NDArray[np.float64]:
        games, seats = self.games, self.games.to_act(rows)
        chooses = np.count_nonzero(games.masks(rows), axis=1) > 1
        self._chose_at[rows[chooses], seats[chooses]] = games.records["logged"][rows[chooses]]
        rewards = games.play(rows, actions)
        for row in rows.tolist():
            self._entries[row] += logged_since(games, len(self._entries[row]), row)
        return rewards

    def history(self, row: int, seat: int) -> SeatHistory:
        told = self._told[row][seat]
        told += [as_seen(entry, seat) for entry in self._entries[row][len(told) :]]
        return SeatHistory(told, self._chose_at[row, seat])
