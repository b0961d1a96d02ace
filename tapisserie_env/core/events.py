"""A game's history as data, for each seat."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tapisserie_env.core.games import Games
from tapisserie_env.kernel.log import NO_VALUE, value_seen
from tapisserie_env.kernel.state import LOG_LENGTH, NOBODY, Happening

Entry = tuple[int, int, int, int]  # a line of the kernel's log, secrets included

_VALUE_NAMES = {
    "die": (Happening.ROLL,),
    "square": (Happening.MOVE, Happening.JUMP, Happening.SEND),
    "card": (Happening.HIT, Happening.MISS, Happening.DRAW, Happening.CROW),
    "episode": (Happening.PLACE, Happening.LAY, Happening.DOG),
}
VALUE_NAME = {kind: name for name, kinds in _VALUE_NAMES.items() for kind in kinds}


class Event(NamedTuple):
    """Something that `seat` did, maybe to `other`. What is unused or was hidden is None."""

    kind: str
    seat: int
    other: int | None = None
    die: int | None = None
    square: int | None = None
    card: int | None = None
    episode: int | None = None


class History:
    """The events of one game, worked out on demand from its actions, so that play pays nothing."""

    def __init__(self, start: Games, dealt: bool, reseeds: Mapping[int, int] | None = None) -> None:
        """`start` must stay as it is. `reseeds` has the seed that took over before an action."""
        self._start, self._dealt, self._reseeds = start, dealt, dict(reseeds or {})
        self._replay: Games | None = None
        self._replayed = 0
        self._entries: list[Entry] = []
        self._told: dict[int, list[Event]] = {}  # by observer, as front ends ask after every move

    def branch(self, played: int, seed: int | None) -> "History":
        """For a clone that is made after so many actions."""
        reseeds = self._reseeds if seed is None else self._reseeds | {played: seed}
        return History(self._start, self._dealt, reseeds)

    def events(self, played: Sequence[int], seat: int | None) -> list[Event]:
        if self._replay is None:
            self._replay = self._start.copy()
            self._entries = logged_since(self._replay, 0) if self._dealt else []
        for action in played[self._replayed :]:
            if self._replayed in self._reseeds:
                self._replay.seed(self._reseeds[self._replayed])
            self._entries += logged_play(self._replay, action)
            self._replayed += 1
        observer = NOBODY if seat is None else seat
        told = self._told.setdefault(observer, [])
        told += [as_seen(entry, observer) for entry in self._entries[len(told) :]]
        return told.copy()


def logged_play(games: Games, action: int) -> list[Entry]:
    """Play a legal action in a lone game, and return what happened."""
    before = int(games.records["logged"][0])
    games.play(games.rows, np.array([action], np.int64))
    return logged_since(games, before)


def logged_since(games: Games, first: int, row: int = 0) -> list[Entry]:
    record = games.records[row]
    slots = np.arange(first, record["logged"]) % LOG_LENGTH
    return [
        (kind, seat, other, value) for kind, seat, other, value in record["log"][slots].tolist()
    ]


def as_seen(entry: Entry, observer: int) -> Event:
    kind, seat, other, _ = entry
    happening = Happening(kind)
    value = value_seen(*entry, observer)
    named = {} if value == NO_VALUE else {VALUE_NAME[happening]: value}
    return Event(happening.name.lower(), seat, None if other == NOBODY else other, **named)
