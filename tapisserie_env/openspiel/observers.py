"""What a player knows, in the two forms that OpenSpiel asks for.

Each shows what is public, what is the player's own, or both.
"""

import struct

import numpy as np

from tapisserie_env.core.events import as_seen
from tapisserie_env.kernel.state import NOBODY
from tapisserie_env.layout import fields, offset_of
from tapisserie_env.openspiel.state import TapisserieState

_FIRST_PRIVATE = offset_of("hand")


class TensorObserver:
    """The env's observation, with its memory. The open table alone is as player 0 sees it."""

    def __init__(self, length: int, public: bool = True, private: bool = True) -> None:
        self._private = private
        self._part = slice(0 if public else _FIRST_PRIVATE, None if private else _FIRST_PRIVATE)
        self.tensor = np.zeros(length, np.float32)[self._part]
        self.dict = {"observation": self.tensor}

    def set_from(self, state: TapisserieState, player: int) -> None:
        self.tensor[:] = state.seen_by(player if self._private else 0)["observation"][self._part]

    def string_from(self, state: TapisserieState, player: int) -> str:
        self.set_from(state, player)
        who = f"player {player}" if self._private else "table"
        return f"{who}: {self.tensor.astype(np.int8).tobytes().hex()}"


class InformationStateObserver:
    """Perfect recall, as text: the player's hand, then every event as it saw it."""

    tensor = None

    def __init__(self, public: bool = True, private: bool = True) -> None:
        self.dict: dict[str, None] = {}
        self._public, self._private = public, private
        self._told: dict[int, tuple[bytes, str]] = {}  # by observer: the last log, and its text

    def set_from(self, state: TapisserieState, player: int) -> None:
        """There is no tensor, since a game's history has no small bound."""

    def string_from(self, state: TapisserieState, player: int) -> str:
        if not self._private:
            return "table" + self._events(state.log, NOBODY)
        hand = fields(state.seen_by(player)["observation"])["hand"].nonzero()[0].tolist()
        return f"player {player} holds {hand}" + self._events(state.log, player)

    def _events(self, log: bytes, observer: int) -> str:
        told, text = self._told.get(observer, (b"", ""))
        if not log.startswith(told):
            told, text = b"", ""
        for entry in struct.iter_unpack("4b", log[len(told) :]):
            event = as_seen(entry, observer)
            if self._public or event != as_seen(entry, NOBODY):
                text += "\n" + " ".join(str(part) for part in event if part is not None)
        self._told[observer] = log, text
        return text
