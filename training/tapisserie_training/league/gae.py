"""Credit for each seat, carried back along a game's own line of decisions."""

import torch
from torch import Tensor


def advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    ended: Tensor,
    discount: float,
    trace: float,
) -> Tensor:
    """Generalised advantages [step, game, seat]: every seat has one at every step, whoever moved.

    `next_values` are those of the position that each step led to: zero after a win, and the last
    position's after a truncation. Where they are taken before the next roll and `values` after
    it, the luck of the dice cancels and the mean stays the same. `ended` is [step, game].
    """
    surprises = rewards + discount * next_values - values
    found, later = torch.empty_like(surprises), torch.zeros_like(surprises[0])
    for step in reversed(range(len(surprises))):
        later = found[step] = surprises[step] + discount * trace * later * ~ended[step, :, None]
    return found
