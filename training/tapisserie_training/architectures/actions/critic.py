"""The critic of `architecture = "actions"`: from the full state, a value for every seat."""

import numpy as np
from torch import Tensor, nn

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Floats
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_policies.features.layout import column_names
from tapisserie_policies.features.route_lookup import ROUTE_LOOKUPS
from tapisserie_training.architectures.actions.critic_features import (
    COUNT_ROWS,
    write_critic_features,
)
from tapisserie_training.architectures.actions.critic_layout import LUCK, TRUE_SEAT
from tapisserie_training.architectures.critics import Critic, FixedSeats, Values
from tapisserie_training.architectures.precision import reduced_precision, steady_rows

_SEAT_COLUMNS = list(column_names(TRUE_SEAT))
SEAT_FEATURES, LUCK_FEATURES = len(_SEAT_COLUMNS), len(list(column_names(LUCK)))
_IS_FIXED = _SEAT_COLUMNS.index("is_fixed")


class ActionCritic(Critic):
    """It reads sums over each seat's episodes."""

    outlooks, bears_bfloat16 = 1, True

    def __init__(self, width: int) -> None:
        super().__init__()
        self.seat = nn.Linear(SEAT_FEATURES, width)
        self.table = nn.Linear(width, width, bias=False)
        self.mixed = nn.Linear(width, width)
        self.value = nn.Linear(width, 3)
        self.luck = nn.Linear(LUCK_FEATURES, width, bias=False)
        nn.init.zeros_(self.luck.weight)

    @staticmethod
    def read(games: Games, fixed_seats: FixedSeats) -> tuple[Floats, Floats]:
        seats = np.zeros((len(games), games.options.players, SEAT_FEATURES), np.float32)
        rolls = np.zeros((len(games), LUCK_FEATURES), np.float32)
        routes = ROUTE_LOOKUPS.of_games(games, games.rows)
        scratch = np.empty((COUNT_ROWS, EPISODES), np.int64)
        write_critic_features(*routes, games.data, games.state(games.rows), scratch, seats, rolls)
        seats[:, :, _IS_FIXED] = fixed_seats
        return seats, rolls

    def forward(self, seats: Tensor, rolls: Tensor) -> Values:
        alone = self.seat(steady_rows(seats)).relu_()
        table = self.table(alone.mean(1, keepdim=True))
        hidden = self.mixed(alone).add_(table).relu_()[: len(rolls)].float()
        # Advantages are small differences of values, so the last step keeps full precision.
        with reduced_precision(hidden.device, wanted=False):
            strength, haste, extra = self.value(hidden).split(1, dim=2)
            before = strength.softmax(1) * haste.sigmoid() + 0.1 * extra
            luck = (hidden * self.luck(rolls)[:, None]).sum(2, keepdim=True)
            return Values(before, before + 0.05 * luck)
