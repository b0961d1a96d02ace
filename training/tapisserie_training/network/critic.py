"""The league's critic: from the full state, a value for every seat."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.jit.structs import Integers
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import SEATS
from tapisserie_policies.features.route_lookup import route_lookup
from tapisserie_training.network.critic_features import COUNT_ROWS, write_critic_features
from tapisserie_training.network.critic_layout import LUCK, TRUE_SEAT
from tapisserie_training.network.precision import reduced_precision

EMPTY_SEAT_LOGIT = -30.0
SEAT_FEATURES, LUCK_FEATURES = TRUE_SEAT.itemsize // 4, LUCK.itemsize // 4  # all are float32


class Positions(NamedTuple):
    seats: Tensor  # [game, seat, feature]; the first feature is 0 for an empty seat
    luck: Tensor  # [game, feature]


class Values(NamedTuple):
    """[game, seat]. The first is exactly the mean of the second over the faces of the die."""

    before_roll: Tensor
    after_roll: Tensor


def positions_of(
    batch: BatchEnv, rows: Integers | None = None, fixed_seats: NDArray[np.bool_] | bool = False
) -> Positions:
    """`fixed_seats` [game, seat] marks seats that play otherwise, and so have other prospects."""
    games = batch.raw_games()  # what each seat knows is in no `state`
    rows = games.rows if rows is None else rows
    seats = np.zeros((len(rows), SEATS, SEAT_FEATURES), np.float32)
    luck = np.zeros((len(rows), LUCK_FEATURES), np.float32)
    routes = route_lookup(games.options.board, games.options.exact_roll)
    scratch = np.zeros((COUNT_ROWS, EPISODES), np.int64)
    write_critic_features(routes, games.data, rows, games.state(rows), scratch, seats, luck)
    named = seats.view(TRUE_SEAT)[:, :, 0]
    named["is_fixed"] = named["seated"] * fixed_seats
    return Positions(torch.from_numpy(seats), torch.from_numpy(luck))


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
        device = self.value.weight.device
        positions = Positions(*(part.to(device) for part in positions_of(batch)))
        return self.forward(positions).after_roll[:, : batch.options.players]

    def forward(self, positions: Positions) -> Values:
        seated = positions.seats[:, :, :1]
        alone = self.seat(positions.seats).relu_() * seated
        table = self.table(alone.sum(1, keepdim=True) / seated.sum(1, keepdim=True))
        hidden = (self.mixed(alone) + table).relu_().float()
        # Advantages are small differences of values, so the last step keeps full precision.
        with reduced_precision(hidden.device, wanted=False):
            seated = seated[:, :, 0].float()
            strength, haste, extra = self.value(hidden).unbind(2)
            probs = (strength + EMPTY_SEAT_LOGIT * (1 - seated)).softmax(1)
            before = (probs * haste.sigmoid() + 0.1 * extra) * seated
            luck = (hidden * self.luck(positions.luck.float())[:, None]).sum(2)
            return Values(before, before + 0.05 * luck * seated)
