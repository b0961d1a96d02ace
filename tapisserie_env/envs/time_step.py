"""The result of a step of `BatchEnv`."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.options import Settings
from tapisserie_env.utils.arguments import whole_number
from tapisserie_env.utils.errors import InputError


class Endings(NamedTuple):
    """Copies of the games that ended in a step."""

    numbers: list[int]
    games: Games
    settings: Settings


@dataclass(eq=False, slots=True)
class TimeStep:
    """What `BatchEnv.step` returns. Each array has a row for each game.

    If a game ended in this step, its rewards and flags are those of the old game, and the rest is
    that of the game that was dealt in its place.
    """

    observation: NDArray[Any]  #: what the seat to act sees
    action_mask: Bytes  #: 1 for each of its legal actions
    to_act: Integers  #: the seat that must choose next
    rewards: NDArray[np.float64]  #: [game, seat]
    terminated: NDArray[np.bool_]  #: whether somebody won in this step
    truncated: NDArray[np.bool_]  #: whether the game was cut short in this step
    illegal: NDArray[np.bool_]  #: where illegal_action="random" replaced the action
    _endings: Endings | None = field(default=None, repr=False)

    def final_observation(self, game: int, seat: int) -> dict[str, NDArray[Any]]:
        """What `seat` last saw of the game that ended in this step."""
        endings, row = self._ending(game)
        seat = whole_number(seat, "seat", 0, endings.games.options.players - 1)
        return endings.games.observe_one(row, seat, endings.settings.memory, endings.settings)

    def final_state(self, game: int) -> NDArray[Any]:
        """The last `state` of the game that ended in this step."""
        endings, row = self._ending(game)
        state: Bytes = endings.games.state(endings.games.rows[row : row + 1])[0]
        return state.astype(endings.settings.dtype, copy=False)

    def _ending(self, game: int) -> tuple[Endings, int]:
        game = whole_number(game, "game", 0, len(self.to_act) - 1)
        if self._endings is None or game not in self._endings.numbers:
            raise InputError(f"game {game} did not end in this step")
        return self._endings, self._endings.numbers.index(game)
