"""The league's critic: from the full state, a value for every seat."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.jit.structs import Floats
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_policies.features.layout import column_names
from tapisserie_policies.features.route_lookup import route_lookup
from tapisserie_training.network.critic_features import COUNT_ROWS, write_critic_features
from tapisserie_training.network.critic_layout import LUCK, TRUE_SEAT
from tapisserie_training.network.interface import device_of
from tapisserie_training.network.precision import reduced_precision, steady_rows

EMPTY_SEAT_LOGIT = -30.0
_SEAT_COLUMNS = list(column_names(TRUE_SEAT))
SEAT_FEATURES, LUCK_FEATURES = len(_SEAT_COLUMNS), len(list(column_names(LUCK)))
_IS_FIXED = _SEAT_COLUMNS.index("is_fixed")


class Positions(NamedTuple):
    seats: Tensor  # [game, seat, feature]; the first feature is 0 for an empty seat
    luck: Tensor  # [game, feature]

    def to(self, device: torch.device) -> "Positions":
        return Positions(self.seats.to(device), self.luck.to(device))


class Values(NamedTuple):
    """[game, seat]. The first is exactly the mean of the second over the faces of the die."""

    before_roll: Tensor
    after_roll: Tensor


def blank_positions(*games: int, seats: int) -> Positions:
    arrays = (
        np.zeros((*games, seats, SEAT_FEATURES), np.float32),
        np.zeros((*games, LUCK_FEATURES), np.float32),
    )
    return Positions(*map(torch.from_numpy, arrays))


def positions_of(batch: BatchEnv, fixed_seats: NDArray[np.bool_] | bool = False) -> Positions:
    positions = blank_positions(len(batch), seats=batch.options.players)
    write_positions(batch, fixed_seats, positions.seats.numpy(), positions.luck.numpy())
    return positions


def write_positions(
    batch: BatchEnv, fixed_seats: NDArray[np.bool_] | bool, seats: Floats, luck: Floats
) -> None:
    """Fill in zeros, which have a row for each game and for each seat in use.

    `fixed_seats` [game, seat] marks seats that play otherwise, and so have other prospects.
    """
    games = batch.raw_games()  # what each seat knows is in no `state`
    routes = route_lookup(games.options.board, games.options.exact_roll)
    scratch = np.empty((COUNT_ROWS, EPISODES), np.int64)
    write_critic_features(routes, games.data, games.state(games.rows), scratch, seats, luck)
    seats[:, :, _IS_FIXED] = fixed_seats


class Critic(nn.Module):
    """A privileged critic. A value is the discounted chance of winning, plus other rewards."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.seat = nn.Linear(SEAT_FEATURES, width)
        self.table = nn.Linear(width, width, bias=False)
        self.mixed = nn.Linear(width, width)
        self.value = nn.Linear(width, 3)
        self.luck = nn.Linear(LUCK_FEATURES, width, bias=False)
        nn.init.zeros_(self.luck.weight)

    def values(self, batch: BatchEnv) -> Tensor:
        """[game, seat], by absolute seat."""
        return self.forward(positions_of(batch).to(device_of(self))).after_roll

    def forward(self, positions: Positions) -> Values:
        seats, rolls = steady_rows(positions.seats), positions.luck
        seated = seats[:, :, :1]
        alone = self.seat(seats).relu_()
        table = self.table(
            (alone * seated).sum(1, keepdim=True) / seated.sum(1, keepdim=True).clamp(min=1)
        )
        hidden = self.mixed(alone).add_(table).relu_()[: len(rolls)].float()
        # Advantages are small differences of values, so the last step keeps full precision.
        with reduced_precision(hidden.device, wanted=False):
            seated = positions.seats[:, :, 0]
            strength, haste, extra = self.value(hidden).unbind(2)
            probs = (strength + EMPTY_SEAT_LOGIT * (1 - seated)).softmax(1)
            before = (probs * haste.sigmoid() + 0.1 * extra) * seated
            luck = (hidden * self.luck(rolls)[:, None]).sum(2)
            return Values(before, before + 0.05 * luck * seated)
