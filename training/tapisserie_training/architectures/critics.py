"""What the league asks of a critic: one that sees every card, or the actor itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.state import NOBODY
from tapisserie_training.architectures.decisions import Decisions
from tapisserie_training.architectures.interface import device_of

RETURN, WIN = 0, 1
"""The outlooks: the shaped and discounted return, and the plain chance of winning."""

FixedSeats = NDArray[np.bool_] | bool  # [game, seat]: who plays otherwise, with other prospects


class Values(NamedTuple):
    """[game, seat, outlook]. The first is exactly the mean of the second over the die's faces."""

    before_roll: Tensor
    after_roll: Tensor


class Critic(nn.Module, ABC):
    outlooks: int  # how many it has
    bears_bfloat16 = False

    @abstractmethod
    def assess(self, games: Games, fixed_seats: FixedSeats) -> Values: ...

    def values(self, batch: BatchEnv) -> Tensor:
        """[game, seat], by absolute seat."""
        return unless_won(self.assess(batch.raw_games(), False).after_roll[:, :, RETURN], batch)


class PrivilegedCritic(Critic):
    """`forward` takes the arrays of `read`, as tensors, and returns `Values`."""

    @staticmethod
    @abstractmethod
    def read(games: Games, fixed_seats: FixedSeats) -> Sequence[NDArray[Any]]:
        """Arrays that go by game. Those of games with as many players can be joined."""

    def judge(self, positions: Sequence[NDArray[Any]]) -> Values:
        found: Values = self(*(torch.from_numpy(each).to(device_of(self)) for each in positions))
        return found

    def assess(self, games: Games, fixed_seats: FixedSeats) -> Values:
        return self.judge(self.read(games, fixed_seats))


class OwnValues(NamedTuple):
    """[..., outlook]: a mover's value as its decision unfolds. Each is the mean of the next."""

    before_roll: Floats
    before_choice: Floats
    chosen: Floats
    answered: Floats  # once an ask has hit or missed


class Appraised(Protocol):
    """Decisions that an `ActorAsCritic` has looked at."""

    @property
    def logits(self) -> Tensor:
        """By candidate."""

    def values(self, actions: Integers, holders: Bytes) -> OwnValues: ...


class ActorAsCritic(Critic):
    """An actor whose scores are values. This has no weights, and sees what each seat sees."""

    outlooks = 2
    actor: Any

    def __init__(self, actor: nn.Module) -> None:
        super().__init__()
        vars(self)["actor"] = actor  # no submodule, or its weights would be saved and trained twice

    @abstractmethod
    def appraise(self, decisions: Decisions) -> Appraised: ...


def unless_won(values: Tensor, batch: BatchEnv) -> Tensor:
    """A game that is won has nothing more to pay, and no critic has learned from one."""
    return values * torch.from_numpy(batch.winners == NOBODY).to(values)[:, None]
