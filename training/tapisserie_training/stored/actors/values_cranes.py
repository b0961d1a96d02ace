"""A crane only moves the pawn on, so it is worth less than the best stop that it can lead to.

A learned score does not keep to that, and the seat then hops between cranes for ever. Within the
bound, the best crane of any loop offers a stop that beats them all, and so every turn ends.
"""

import torch
from torch import Tensor

from tapisserie_env.board import Kind
from tapisserie_training.graph import GraphInput

MARGIN = 0.05
_FAR = 2e4  # from any score


def with_cranes_bounded(landings: Tensor, seen: GraphInput) -> Tensor:
    """[row, square]. Those of lions are left as they are."""
    is_crane, is_lion = (seen.kinds == kind.value for kind in (Kind.CRANE, Kind.LION))
    stops = torch.where(is_crane | is_lion, -_FAR, landings.detach())
    stops = torch.where(is_lion, stops.amax(1, keepdim=True), stops)
    best = _best_from_each(stops, seen)
    bounds = best.clamp(min=-_FAR / 4) - MARGIN  # a crane may lead to cranes alone
    return torch.where(is_crane, torch.minimum(landings, bounds), landings)


def _best_from_each(stops: Tensor, seen: GraphInput) -> Tensor:
    """[row, square]: the best end of any roll from there."""
    limits = 2 * _FAR * seen._stored("walks").amax(2) - _FAR
    by_board = stops.reshape(limits.shape[0], -1, 1, stops.shape[1])
    return torch.minimum(by_board, limits[:, None]).amax(3).reshape(stops.shape)
