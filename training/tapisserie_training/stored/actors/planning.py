"""Planning on the board: a few soft steps of value iteration (Tamar et al., 2016).

To land on a square is worth the square's own worth, and a gated share of what lies *ahead*: what
a roll from there is worth. Each hop works that out again, and so sees one roll further.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tapisserie_training.graph.inputs import LIMIT, GraphInput

CHANNELS = 8
GAIN = 4  # on a square's worth, so that a hop soon tells the best end from the sum of them all


class Plan(NamedTuple):
    by_square: Tensor  # [row, square]: a logit
    under_pawns: Tensor  # [row, seat, channel]: what lies ahead of each
    this_roll: Tensor  # [row, channel]: the last hop's term for `ends`, as if they were one face's
    ahead: Tensor  # [row, square, channel]


def plan(
    seen: GraphInput, table: Tensor, labels: Tensor, mix: Tensor, ends: Tensor, hops: int
) -> Plan:
    """`table` [row, label, 2, channel] has worths and gates, and `labels` [row, square] index it.

    `mix` [row, 2, channel] weighs what a landing is worth, and what lies ahead, into a logit.
    """
    is_labelled = labels[:, None] == torch.arange(table.shape[1], device=labels.device)[:, None]
    by_label = torch.cat([GAIN * table[:, :, 0], table[:, :, 1].sigmoid()], 2).transpose(1, 2)
    worth, gates = (by_label @ is_labelled.to(table.dtype)).split(CHANNELS, 1)
    landing, ahead, this_roll = worth, torch.zeros_like(worth), torch.zeros_like(mix[:, 0])
    for hop in range(hops):
        if hop == hops - 1:
            this_roll = (landing.clamp(-LIMIT, LIMIT).exp() @ ends[..., None])[:, :, 0].log()
        ahead = _hop(seen, landing)
        landing = worth + gates * ahead
    by_square = (mix.flatten(1)[:, None] @ torch.cat([landing, ahead], 1))[:, 0]
    ahead = ahead.transpose(1, 2)
    return Plan(by_square, seen.square @ ahead, this_roll, ahead)


def one_roll(seen: GraphInput, worths: Tensor, labels: Tensor) -> Tensor:
    """[row, channel, square]: what a roll is worth, from `worths` [row, channel, label]."""
    return _hop(seen, GAIN * worths.gather(2, labels[:, None].expand(-1, worths.shape[1], -1)))


def _hop(seen: GraphInput, by_channel: Tensor) -> Tensor:
    return seen.hop(by_channel.transpose(1, 2)).transpose(1, 2)
