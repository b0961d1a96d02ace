"""Generalised advantage estimation (Schulman et al., 2015), for every seat at once."""

import torch
from torch import Tensor


def gae(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    ended: Tensor,
    discount: float,
    gae_lambda: float,
) -> Tensor:
    """Advantages [step, game, seat]: every seat has one at every step, whoever moved.

    `next_values` are those of the position that each step led to: zero after a win, and the last
    position's after a truncation. Where they are taken before the next roll and `values` after
    it, the luck of the dice cancels and the mean stays the same. `ended` is [step, game].
    """
    td_errors = rewards + discount * next_values - values
    found, later = torch.empty_like(td_errors), torch.zeros_like(td_errors[0])
    for step in reversed(range(len(td_errors))):
        later = found[step] = (
            td_errors[step] + discount * gae_lambda * later * ~ended[step, :, None]
        )
    return found
