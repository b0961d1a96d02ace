"""What positions and moves are worth, by the rewards and the critic of one iteration."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_env.kernel.state import NOBODY
from tapisserie_training.architectures.critics import Critic
from tapisserie_training.config.league import LeagueSettings

CRITIC_ROWS = 2048  # positions at once: a power of two, which `steady_rows` leaves as it is


@dataclass(frozen=True)
class Valuation:
    """Its arrays end with an axis of outlooks. Only the return is shaped and discounted."""

    critic: Critic
    settings: LeagueSettings
    lay_reward: float

    def values(self, games: Games, fixed_seats: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """[game, seat, outlook], before the roll and after it."""
        found = []
        for start in range(0, len(games), CRITIC_ROWS):
            rows = slice(start, start + CRITIC_ROWS)
            found.append(self.critic.assess(games.holding(games.data[rows]), fixed_seats[rows]))
        before, after = (torch.cat(parts).cpu().numpy() for parts in zip(*found, strict=True))
        return before, after if self.settings.cancel_dice else before

    def rewards(self, paid: NDArray[np.float64]) -> Floats:
        """From those of `reward="episodes"`, where a lay pays less than a win."""
        won, laid = paid >= 1, paid % 1 > 0
        both = np.stack([won + self.lay_reward * laid, won], axis=-1, dtype=np.float32)
        return both[..., : self.critic.outlooks]

    def discounts_and_costs(self, table: int) -> tuple[Floats, Floats]:
        """Of one step."""
        both = np.array([self.settings.discount_and_time_cost(table), (1, 0)], np.float32)
        return both[: self.critic.outlooks, 0], both[: self.critic.outlooks, 1]

    def of_moves(
        self, games: Games, fixed_seats: NDArray[np.bool_], actions: Integers, table: int
    ) -> Floats:
        """[game, outlook]: what each action is worth to the seat that plays it, as it now does."""
        movers = games.rows, games.to_act(games.rows)
        rewards = self.rewards(games.play(games.rows, actions)[movers])
        is_undecided = games.winners(games.rows) == NOBODY
        following = self.values(games, fixed_seats)[0][movers] * is_undecided[:, None]
        discounts, costs = self.discounts_and_costs(table)
        worth: Floats = rewards - costs + discounts * following
        return worth
