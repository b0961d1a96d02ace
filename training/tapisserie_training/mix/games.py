"""A batch whose games share only their number of players and their size of board."""

from typing import Any, Self

import numpy as np

from tapisserie_env import BatchEnv
from tapisserie_env.core import positions
from tapisserie_env.core.games import Games, build_rules_array
from tapisserie_env.envs.time_step import TimeStep
from tapisserie_env.jit.structs import Bytes, Integers, aligned_rows, offset_in
from tapisserie_env.kernel import entries
from tapisserie_env.kernel.state import RULES
from tapisserie_env.options import Options, make_options
from tapisserie_training.mix.shares import RULES as DRAWN
from tapisserie_training.mix.shares import Mix

_WITHOUT_A_BOARD = offset_in(RULES, "kind")  # all that a game on a maze reads of its rules


class MixedGames(Games):
    """Its rules array has a row for each game."""

    def __init__(self, size: int, table: Options, reward: str, mix: Mix) -> None:
        super().__init__(size, table, reward)
        self.rules_array = aligned_rows(size, RULES.itemsize)
        self.rules, self._mix = size * [table], mix

    def __reduce__(self) -> tuple[Any, ...]:
        made_from = len(self), self.options, self.reward, self._mix
        return MixedGames, made_from, (self.data, self.rules)

    def __setstate__(self, state: Any) -> None:
        self.data[:], self.rules = state

    def copy(self) -> Self:
        """To be stored, and not played on: it shares the rules array."""
        twin = super().copy()
        twin.rules = self.rules.copy()
        return twin

    def deal(self, rows: Integers) -> None:
        plans = b""
        for row in rows.tolist():
            chance = np.random.default_rng(self.records["rng"][row])
            options, plan = self._mix.draw(self.options, chance)
            self.set_rules(row, options)
            plans += plan
        entries.deal_rows(self.rules_array, self.data, rows)
        self.put_on_mazes(rows, plans)

    def set_rules(self, row: int, options: Options) -> None:
        rules: Bytes = build_rules_array(options, self.reward)
        self.rules_array[row, :_WITHOUT_A_BOARD], self.rules[row] = (
            rules[0, :_WITHOUT_A_BOARD],
            options,
        )

    def alone(self, row: int) -> Games:
        return Games(1, self.rules[row], self.reward).holding(self.data[row : row + 1])


class MixedEnv(BatchEnv):
    """`options` are those of the table, and each position has those of its game."""

    def __init__(self, size: int, mix: Mix, **keywords: Any) -> None:
        super().__init__(size, **keywords)
        self._games = self._mixed = MixedGames(size, self.options, self._settings.reward, mix)

    def step(self, actions: Any, out: TimeStep | None = None, *, games: Any = None) -> TimeStep:
        """By the path that reads each game's own rules."""
        return super().step(actions, out, games=self._games.rows if games is None else games)

    def snapshot(self, game: int) -> dict[str, Any]:
        return positions.snapshot(self._mixed.alone(game), 0)

    def restore(self, game: int, position: dict[str, Any]) -> None:
        drawn = {name: position["options"][name] for name in DRAWN}
        self._mixed.set_rules(game, make_options(**self.options.keywords() | drawn))
        positions.restore(self._mixed.alone(game), 0, position)
