"""Where the learner plays: one batch of games, or with a `mix` one for each size of table."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tapisserie_env import BatchEnv
from tapisserie_env.options import Options
from tapisserie_training.actor_critic import SeatStates
from tapisserie_training.config import Config
from tapisserie_training.mix.games import MixedEnv
from tapisserie_training.opponents import Opponents

__all__ = ["Table", "Tables"]

TURNS_A_SEAT = 500  # unless the game says otherwise: a game that stalls teaches nothing more
AT_ONCE = 3  # tables of a mix: more would make each call of the network too small


class Table(NamedTuple):
    """A batch of games, with its other players and the learner's state in each seat."""

    games: BatchEnv
    opponents: Opponents
    states: SeatStates


class Tables:
    """Every `Table` of a run. To iterate over it gives each one."""

    def __init__(self, config: Config, memory: bool, seat: Callable[[BatchEnv], Table]) -> None:
        """`seat` deals a batch, and gives it its players."""
        shown: dict[str, Any] = {"memory": memory, "observation": "standard", "reward": "progress"}

        def game(options: Options) -> dict[str, Any]:
            return {**options.keywords(), **shown, **turn_limit(config, options.players)}

        self._seed, self._tables, chances = config.seed, [], []
        if config.mix:
            size = math.ceil(config.games / AT_ONCE)
            for options, share in config.drawn.tables():
                # A common table has copies, so that none is played twice in an iteration.
                for _ in range(copies := math.ceil(AT_ONCE * share)):
                    self._tables.append(seat(MixedEnv(size, config.drawn, **game(options))))
                    chances.append(AT_ONCE * share / copies)
        else:
            self._tables, chances = [seat(BatchEnv(config.games, **game(config.options)))], [1.0]
        self._totals = np.cumsum(chances)

    def __iter__(self) -> Iterator[Table]:
        return iter(self._tables)

    def parts(self) -> dict[str, Any]:
        """Each table's games, opponents and states by name, for `keep_for_each_process`."""
        return {
            f"{name}{number or ''}": part
            for number, table in enumerate(self)
            for name, part in table._asdict().items()
        }

    def draw(self, decisions: int) -> list[Table]:
        """The tables to play after so many decisions. They are the same in each process."""
        lot = np.random.default_rng([self._seed, decisions]).random()
        marks = lot + np.arange(round(self._totals[-1]))
        return [self._tables[each] for each in self._totals[:-1].searchsorted(marks, "right")]


def turn_limit(config: Config, players: int) -> dict[str, int]:
    return {"max_turns": config.game.get("max_turns", TURNS_A_SEAT * players)}
