"""What the league asks of a critic, which sees every card."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.core.games import Games
from tapisserie_env.kernel.state import NOBODY
from tapisserie_training.architectures.interface import device_of

RETURN, WIN = 0, 1
"""The outlooks: the shaped and discounted return, and the plain chance of winning."""

FixedSeats = NDArray[np.bool_] | bool  # [game, seat]: who plays otherwise, with other prospects


class Values(NamedTuple):
    """[game, seat, outlook]. The first is exactly the mean of the second over the die's faces."""

    before_roll: Tensor
    after_roll: Tensor


class Critic(nn.Module, ABC):
    """`forward` takes the arrays of `read`, as tensors, and returns `Values`."""

    outlooks: int  # how many it has
    bears_bfloat16 = False

    def values(self, batch: BatchEnv) -> Tensor:
        """[game, seat], by absolute seat."""
        return unless_won(self.assess(batch.raw_games(), False).after_roll[:, :, RETURN], batch)

    @staticmethod
    @abstractmethod
    def read(games: Games, fixed_seats: FixedSeats) -> Sequence[NDArray[Any]]:
        """Arrays that go by game. Those of games with as many players can be joined."""

    def judge(self, positions: Sequence[NDArray[Any]]) -> Values:
        found: Values = self(*(torch.from_numpy(each).to(device_of(self)) for each in positions))
        return found

    def assess(self, games: Games, fixed_seats: FixedSeats) -> Values:
        return self.judge(self.read(games, fixed_seats))


def unless_won(values: Tensor, batch: BatchEnv) -> Tensor:
    """A game that is won has nothing more to pay, and no critic has learned from one."""
    return values * torch.from_numpy(batch.winners == NOBODY).to(values)[:, None]
