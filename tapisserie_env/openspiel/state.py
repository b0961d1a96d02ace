"""OpenSpiel's `State`. A chance node deals, and another follows each decision and plays it.

Chance is sampled: such a node has one outcome, and draws fresh dice, so clones part ways there.
With `fixed_dice`, only the deal draws any.
"""

import json
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray

from tapisserie_env.core import positions
from tapisserie_env.core.events import Entry, logged_play, logged_since
from tapisserie_env.core.games import Games
from tapisserie_env.kernel.log import value_seen
from tapisserie_env.kernel.state import NOBODY
from tapisserie_env.utils.arguments import whole_number
from tapisserie_env.utils.errors import InputError

CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


class TapisserieState(pyspiel.State):  # type: ignore[misc]
    """It holds only numbers and bytes, since OpenSpiel clones by `deepcopy`."""

    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self._row = b""  # the kernel's game; empty before the deal
        self.log = b""  # every entry of the kernel's log, by player and not by seat
        self._first = 0  # the player in seat 0, which is the observer's after resampling
        self._player = CHANCE
        self._chosen = 0  # the action that a chance node is about to play

    # OpenSpiel's own ways ask the game for the state of its dice, which a Python one cannot give.
    def __reduce__(self) -> tuple[Any, ...]:
        return _deserialised, (self.get_game(), self.serialize())

    def __copy__(self) -> "TapisserieState":
        twin: TapisserieState = self.clone()
        return twin

    def __deepcopy__(self, _memo: dict[int, Any]) -> "TapisserieState":
        return self.__copy__()

    def current_player(self) -> int:
        return self._player

    def is_terminal(self) -> bool:
        return self._player == TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(0, 1.0)]

    def returns(self) -> list[float]:
        players = self.num_players()
        winner = self._games().records["winner"][0] if self.is_terminal() else NOBODY
        if winner == NOBODY:
            return [0.0] * players
        winner = self._player_in(int(winner))
        return [1.0 if player == winner else -1 / (players - 1) for player in range(players)]

    def resample_from_infostate(
        self, player: int, sampler: Callable[[], float]
    ) -> "TapisserieState":
        """A state that `player` cannot tell from this one, and that owes nothing to its secrets."""
        if self._player < 0:
            raise InputError("only a state in which a player is to act can be resampled")
        games = self.get_game().determinized(self.seen_by(player), int(sampler() * 2**53))
        for count in ("turn", "extra_rolls"):
            games.records[count] = self._games().records[count]
        state: TapisserieState = self.clone()
        state._first, state.log = player, b""
        entries: list[Entry] = list(struct.iter_unpack("4b", self.log))
        state._note([(*entry[:3], value_seen(*entry, player)) for entry in entries])
        state.hold(games)
        return state

    def __str__(self) -> str:
        if not self._row:
            return "before the deal"
        position = positions.snapshot(self._games(), 0, memory=False)
        del position["options"], position["rng"]
        chosen = self._chosen if self._player == CHANCE else None
        return json.dumps({"player_in_seat_0": self._first, "chosen": chosen} | position)

    def seen_by(self, player: int) -> dict[str, NDArray[Any]]:
        """The env's observation, which is all zeros before the deal."""
        players = self.num_players()
        seat = (whole_number(player, "player", 0, players - 1) - self._first) % players
        seen = self._games().observe_one(0, seat)
        return seen if self._row else {key: np.zeros_like(array) for key, array in seen.items()}

    def hold(self, games: Games) -> None:
        self._row = games.data.tobytes()
        is_over = games.over(games.rows)[0]
        self._player = TERMINAL if is_over else self._player_in(int(games.to_act(games.rows)[0]))

    def _legal_actions(self, player: int) -> list[int]:
        legal: list[int] = self.seen_by(player)["action_mask"].nonzero()[0].tolist()
        return legal

    def _apply_action(self, action: int) -> None:
        games = self._games()
        if self._player != CHANCE:
            self._check(games, action)
            self._player, self._chosen = CHANCE, action
            return
        if not (self._row and self.get_game().fixed_dice):
            games.seed(self.get_game().next_seed())
        if self._row:
            entries = logged_play(games, self._chosen)
        else:
            games.deal(games.rows)
            entries = logged_since(games, 0)
        by_player = self._player_in
        self._note([(kind, by_player(a), by_player(b), value) for kind, a, b, value in entries])
        self.hold(games)

    def _check(self, games: Games, action: int) -> None:
        try:
            games.checked(games.rows, [action])
        except InputError as error:
            if self.get_game().fixed_dice:
                raise
            raise InputError(
                f"{error}. A search that plays a line again, as MCTSBot does, meets other dice "
                "unless the game has the parameter fixed_dice"
            ) from None

    def _action_to_string(self, player: int, action: int) -> str:
        if player == CHANCE:
            return "chance"
        named = self.get_game().undealt.actions.decode(action)._asdict().items()
        return ", ".join(f"{name} {value}" for name, value in named if value is not None)

    def _games(self) -> Games:
        games: Games = self.get_game().undealt.copy()
        if self._row:
            games.data[0] = np.frombuffer(self._row, np.int8)
        return games

    def _player_in(self, seat: int) -> int:
        return NOBODY if seat == NOBODY else int((seat + self._first) % self.num_players())

    def _note(self, entries: list[Entry]) -> None:
        self.log += np.array(entries).astype(np.int8).tobytes()


def _deserialised(game: Any, text: str) -> TapisserieState:
    state: TapisserieState = game.deserialize_state(text)
    return state
