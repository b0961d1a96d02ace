"""The critic of "graph" and "episodes": it reads what each seat has of each episode.

A soft maximum over each face of the die also gives the luck of a roll. Beside the shaped return it
learns the plain chance of winning, whose λ-returns in self-play teach the actor's `win_chance`.
"""

import torch
from torch import Tensor, nn

from tapisserie_policies.features.privileged.layout import RANKED_PLACES
from tapisserie_policies.features.privileged.view import COLUMNS, read_positions
from tapisserie_training.architectures.critics import Critic, Values
from tapisserie_training.architectures.precision import reduced_precision, steady_rows

_SEAT, _HOLDING, _FACE = map(len, COLUMNS.values())
_LANDINGS = COLUMNS["faces"].index("next_to_lion")  # the columns before it are somewhere to stop
_LARGEST_WORTH = 12.0  # of a landing, which is raised to an exponent
_PROSPECT_SCALE = 0.1


class EpisodeCritic(Critic):
    """A seat's prospects are a soft maximum over where each face of the die lets it stop.

    Their mean is part of its strength, and the face that it rolled, less that mean, is its luck.
    """

    outlooks, bears_bfloat16 = 2, True
    read = staticmethod(read_positions)

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        # Without a bias, a blank holding adds nothing to its seat.
        self.holding = nn.Sequential(
            nn.Linear(_HOLDING, half, bias=False),
            nn.ReLU(inplace=True),
            nn.Linear(half, half, bias=False),
            nn.ReLU(inplace=True),
        )
        self.seat = nn.Linear(_SEAT + half, width)
        self.table = nn.Linear(width, width, bias=False)
        self.mixed = nn.Linear(width, width)
        self.place = nn.Linear(half, 1, bias=False)
        self.worth = nn.Linear(width, _FACE)
        self.value = nn.Linear(width, 4)
        for weights in (*self.holding.parameters(), self.seat.weight, self.mixed.weight):
            nn.init.kaiming_normal_(weights, a=1)

    def forward(self, seats: Tensor, holdings: Tensor, faces: Tensor, rolls: Tensor) -> Values:
        games = seats.shape[0]
        held = self.holding(steady_rows(holdings))
        alone = self.seat(torch.cat([steady_rows(seats), held.sum(2)], dim=2)).relu_()
        table = self.table(alone.mean(1, keepdim=True))
        hidden = self.mixed(alone).add_(table).relu_()
        places = self.place(held)[:games, :, :RANKED_PLACES, 0].float()
        # Advantages are small differences of values, so the last steps keep full precision.
        with reduced_precision(hidden.device, wanted=False):
            hidden = hidden[:games].float()
            worth = self.worth(hidden) + nn.functional.pad(places, (0, _FACE - RANKED_PLACES))
            prospects = _PROSPECT_SCALE * _prospects(worth, faces)
            strength, haste, extra, stakes = self.value(hidden).unbind(2)
            prospects = prospects * (2 * stakes.sigmoid())[:, :, None]
            chance = (strength + prospects.mean(2)).softmax(1)
            # To first order, so that the mean over the faces is exact.
            luck = (prospects * rolls).sum(2)
            lucky = chance * (1 + luck - (chance * luck).sum(1, keepdim=True))
            kept, extra = haste.sigmoid(), 0.1 * extra
            return Values(*(torch.stack([win * kept + extra, win], 2) for win in (chance, lucky)))


def _prospects(worth: Tensor, faces: Tensor) -> Tensor:
    """[game, seat, face]. To stop nowhere that matters is worth 0."""
    worth = worth[:, :, None]
    landings = worth[..., :_LANDINGS].clamp(max=_LARGEST_WORTH).exp() * faces[..., :_LANDINGS]
    return landings.sum(3).log1p() + (worth[..., _LANDINGS:] * faces[..., _LANDINGS:]).sum(3)
